"""The files that `--out` writes."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cgra.files import real_path, write_whole
from cgra.flow.config import RunConfig
from cgra.flow.paths import with_paths
from cgra.flow.result import Result
from cgra.flow.saved import save_mapping
from cgra.flow.serial import to_plain
from cgra.runtime.inputs import Data

FAILING = Path("failing", "config.yaml")


def write_outputs(result: Result, folder: Path) -> None:
    """`result.json` comes last, so a folder that has a new one is complete."""
    from cgra.report import run_report

    save_mapping(_with_arrays_in_files(result, folder / "inputs"), folder / "mapping.json")
    if result.lane:
        write_whole(folder / "outputs.npz", _npz(result.outputs))
    if result.lane and result.job.config.entry:
        write_whole(folder / "stdout.txt", result.lane.stdout)
        for name, content in result.lane.files.items():
            write_whole(folder / "files" / name, content)
    if result.status == "mismatch":
        write_failing(result, folder)
    write_whole(folder / "report.html", run_report(result))
    write_whole(folder / "result.json", json.dumps(result.to_json(), indent=1) + "\n")


def write_failing(result: Result, folder: Path) -> None:
    """A run config with the failing inputs in files beside it, and the model written out."""
    job, path = result.job, folder / FAILING
    moved = with_paths(
        job.config.model_dump(exclude_unset=True),
        lambda name: os.path.relpath(real_path(job.base / name), real_path(path.parent)),
    )
    config = {key: value for key, value in moved.items() if key not in ("trials", "first_trial")}
    config |= _saved_inputs(result, path.parent) | {"model": to_plain(job.model)}
    write_whole(path, yaml.safe_dump(config, sort_keys=False, default_flow_style=None))


def _with_arrays_in_files(result: Result, folder: Path) -> Result:
    """Arrays that came from Python have no other place to be found in."""
    config = result.job.config
    with suppress(TypeError):
        json.dumps(config.model_dump(exclude_unset=True))
        return result
    entries = with_paths(_saved_inputs(result, folder), lambda name: str(real_path(folder) / name))
    config = RunConfig.model_validate(config.model_dump(exclude_unset=True) | entries)
    return replace(result, job=replace(result.job, config=config))


def _saved_inputs(result: Result, folder: Path) -> dict[str, Any]:
    from cgra.flow.data import inputs_of
    from cgra.runtime.arguments import saved_inputs

    if result.kernel is None:
        return {}
    (inputs,) = result.request.inputs if result.request else inputs_of(result.job, result.kernel)
    args, globals, arrays = saved_inputs(inputs)
    for name, array in arrays.items():
        write_whole(folder / name, _npy(array))
    return {"args": args, "globals": globals}


def _npy(array: Data) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def _npz(arrays: Mapping[str, Data]) -> bytes:
    # np.savez takes the names as keywords, and so cannot save an array that is called `file`.
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            archive.writestr(f"{name}.npy", _npy(array))
    return file.getvalue()
