"""The files that `--out` writes for a result."""

import io
import json
import os
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cgra.files import real_path
from cgra.flow.config.paths import with_paths
from cgra.flow.config.schema import RunConfig
from cgra.flow.formats.saved_mapping import mapping_text
from cgra.flow.formats.serial import to_plain
from cgra.flow.result import JobResult
from cgra.flow.store.out_folder import RESULT, OutFolder, out_folder
from cgra.flow.store.reads import PROGRAM_FILES, files_read
from cgra.runtime.data.inputs import Data

Files = dict[str, str | bytes]
_MAPPING = "mapping.json"


def save_result(result: JobResult, path: Path) -> None:
    job = result.job
    settings = job.config.model_dump(exclude_unset=True), result.kernel and result.kernel.files
    with out_folder(path, job.name, files_read([job.name], settings, job.base)) as folder:
        folder.write(output_files(result, folder))


def output_files(result: JobResult, folder: OutFolder) -> Files:
    """`result.json` comes last, so a folder that has a whole result is complete."""
    from cgra.report.page import run_report

    # A mapping that this run reads is the one that it used.
    files = {} if folder.is_read(_MAPPING) else _mapping_files(result, folder.path)
    if result.shown_trial:
        files["outputs.npz"] = _npz(result.outputs)
    if result.shown_trial and result.job.config.entry:
        files["stdout.txt"] = result.shown_trial.stdout
        files |= {
            f"{PROGRAM_FILES}/{name}": data for name, data in result.shown_trial.files.items()
        }
    if result.kernel and result.kernel.network:
        files["network.c"] = result.kernel.network.text
    if result.status == "mismatch":
        files |= failing_files(result, folder)
    files["report.html"] = run_report(result)
    return files | {RESULT: json.dumps(result.to_json(), indent=1) + "\n"}


def failing_config(folder: OutFolder) -> Path:
    """Its path in the folder. A run that repeats `failing/config.yaml` leaves that as it is."""
    names = chain(["failing"], (f"failing-{number}" for number in count(2)))
    configs = (Path(name, "config.yaml") for name in names)
    return next(config for config in configs if not folder.is_read(config.as_posix()))


def failing_files(result: JobResult, folder: OutFolder) -> Files:
    """A run config with the failing inputs in files beside it, and the model written out."""
    job = result.job
    name = failing_config(folder)
    home = real_path(folder.path / name.parent)
    moved = with_paths(
        job.config.model_dump(exclude_unset=True),
        lambda file: os.path.relpath(real_path(job.base / file), home),
    )
    entries, arrays = _saved_inputs(result, name.parent.as_posix())
    config = {key: value for key, value in moved.items() if key not in ("trials", "first_trial")}
    config |= entries | {"model": to_plain(job.model)}
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None)
    return arrays | {name.as_posix(): text}


def _mapping_files(result: JobResult, folder: Path) -> Files:
    """Arrays that came from Python have no other place to be found in than `inputs/`."""
    given = result.job.config.model_dump(exclude_unset=True)
    with suppress(TypeError):
        json.dumps(given)
        return {_MAPPING: mapping_text(result, folder / _MAPPING)}
    entries, arrays = _saved_inputs(result, "inputs")
    entries = with_paths(entries, lambda name: str(real_path(folder / "inputs") / name))
    job = replace(result.job, config=RunConfig.model_validate(given | entries))
    return arrays | {_MAPPING: mapping_text(replace(result, job=job), folder / _MAPPING)}


def _saved_inputs(result: JobResult, subfolder: str) -> tuple[dict[str, Any], Files]:
    """The config's entries, and the files in `subfolder` that they name."""
    from cgra.flow.data import inputs_of
    from cgra.runtime.data.arguments import saved_inputs

    if result.kernel is None:
        return {}, {}
    (inputs,) = result.request.inputs if result.request else inputs_of(result.job, result.kernel)
    args, globals, arrays = saved_inputs(inputs)
    files: Files = {f"{subfolder}/{name}": _npy(array) for name, array in arrays.items()}
    return {"args": args, "globals": globals}, files


def _npy(array: Data) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def _npz(arrays: Mapping[str, Data]) -> bytes:
    # np.savez takes the names as keywords, and so cannot save an array that is called `file`.
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            # A network's name for a tensor must not lead out of the folder that it is unpacked in.
            member = re.sub(r"\.\.(?=[/\\])", "%2E%2E", name)
            archive.writestr(f"{member}.npy", _npy(array))
    return file.getvalue()
