"""A sweep file, and the points that it asks for."""

import glob
import itertools
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cgra.documents import Document, read_yaml, validate
from cgra.errors import InputError
from cgra.flow.config.schema import MapperSettings, Paths, RunConfig, Seconds, ToleranceSettings
from cgra.foreign import refuse_foreign
from cgra.limits import MAX_SWEEP_POINTS
from cgra.models.schema import Model
from cgra.sections import Section
from cgra.spelling import spelt_sweep
from cgra.wording import suggestion

Settings = Mapping[str, Any]

_SECTIONS: Mapping[str, Any] = {
    "model": Model,
    "mapper": MapperSettings,
    "tolerance": ToleranceSettings,
}


def _choices(value: object) -> object:
    return value if isinstance(value, list) or value is None else [value]


Choices = Annotated[
    list[Any], Field(min_length=1), BeforeValidator(_choices, json_schema_input_type=Any)
]


class SweepFile(Section):
    """Kernels, and the settings to try on each. Paths are relative to this file."""

    runs: Annotated[Paths, Field(min_length=1)]
    """Run configs, DOT graphs, or globs."""
    vary: dict[str, Choices] = Field({})
    """The values of each key. Keys joined by commas move together."""
    set: dict[str, Any] = Field({})
    """Settings for every point."""
    baseline: dict[str, Any] = Field({})
    """The varied keys' values that the report compares against."""
    files: Paths = Field([])
    """Further files that the workers need, such as those that a whole program opens."""
    point_time_limit: Seconds = 600.0
    """The seconds after which a point counts as hung."""


@dataclass(frozen=True)
class Point:
    """One run of a sweep: an input under one choice of the varied keys.

    `run` is the input's path from the sweep file, and `varied` this point's own settings.
    """

    run: str
    varied: Settings


@dataclass(frozen=True)
class SweepPlan:
    """A sweep file, checked and expanded into its points.

    `fixed` applies to every point, below its own settings.
    """

    path: Path
    keys: tuple[str, ...]
    points: tuple[Point, ...]
    fixed: Settings
    baseline: Settings
    files: tuple[Path, ...]
    point_time_limit: float


def sweep_document(path: Path, schema: type[SweepFile] = SweepFile) -> Document:
    refuse_foreign(path, "give a sweep file in YAML")
    document = spelt_sweep(read_yaml(path))
    if not isinstance(document.data, dict) or "kernel" in document.data:
        raise InputError(
            f"{path}: this is not a sweep file",
            "a sweep file has lines such as `runs: [fir.yaml]` and `vary: {model.rows: [2, 4]}`",
        )
    for key in document.data:
        if key.partition(".")[0] in RunConfig.model_fields.keys() - schema.model_fields.keys():
            raise InputError(
                f"{document.where((key,))}: '{key}' is a key of a run config",
                f"give it to every run with `set: {{{key}: ...}}`",
            )
    return document


def checked_axes(document: Document, sweep: SweepFile, overrides: Settings) -> list[list[Settings]]:
    """For each entry of `vary`, the settings that it chooses among."""
    axes = [_axis(document, key, values) for key, values in sweep.vary.items()]
    _check_fixed(document, sweep, overrides, _varied_keys(document, sweep))
    return axes


def read_plan(path: Path, overrides: Settings | None = None) -> SweepPlan:
    document = sweep_document(path)
    sweep = validate(SweepFile, document.data, document.where)
    runs = matching_files(document, "runs", sweep.runs, path)
    axes = checked_axes(document, sweep, overrides or {})
    count = len(runs) * math.prod(map(len, axes))
    if count > MAX_SWEEP_POINTS:
        raise InputError(
            f"{document.where(('vary',))}: this makes {count:,} points, "
            f"and the limit is {MAX_SWEEP_POINTS:,}",
            "give fewer values, or join keys with commas so that they move together",
        )
    choices = [
        {k: v for part in parts for k, v in part.items()} for parts in itertools.product(*axes)
    ]
    return SweepPlan(
        path=path,
        keys=tuple(key for axis in axes for key in axis[0]),
        points=tuple(Point(run, varied) for run in runs for varied in choices),
        fixed={**sweep.set, **(overrides or {})},
        baseline=baseline_of(document, sweep.baseline, axes),
        files=tuple(
            path.parent / name for name in matching_files(document, "files", sweep.files, path)
        ),
        point_time_limit=sweep.point_time_limit,
    )


def shown(value: object) -> str:
    """A setting's value as it would be typed after `--set KEY=`."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def matching_files(document: Document, key: str, patterns: list[str], path: Path) -> list[str]:
    found: list[str] = []
    for index, pattern in enumerate(patterns):
        literal = os.path.isfile(path.parent / pattern)
        names = glob.glob(
            glob.escape(pattern) if literal else pattern, root_dir=path.parent, recursive=True
        )
        files = [name for name in sorted(names) if os.path.isfile(path.parent / name)]
        # `*.yaml` beside the sweep file does not mean the sweep file.
        others = [name for name in files if not (path.parent / name).samefile(path)]
        if not others:
            raise InputError(
                f"{document.where((key, index))}: no file matches '{pattern}'",
                f"paths start from the sweep file's folder, {path.parent.resolve()}",
            )
        # `..` stays, since after a symbolic link it does not cancel the name before it.
        found += (str(Path(name)) for name in others)
    return list(dict.fromkeys(found))


def _split(joined: str) -> list[str]:
    return [key.strip() for key in joined.split(",")]


def _axis(document: Document, joined: str, values: list[Any]) -> list[Settings]:
    keys = _split(joined)
    axis: dict[str, Settings] = {}
    for index, value in enumerate(values):
        row = value if len(keys) > 1 else [value]
        if not isinstance(row, list) or len(row) != len(keys):
            raise InputError(
                f"{document.where(('vary', joined, index))}: {shown(value):.80} does not give "
                f"one value to each of {', '.join(keys)}",
                f"write a list of lists, each with {len(keys)} values",
            )
        # A value that is given twice would count twice in the means.
        axis.setdefault(json.dumps(row, sort_keys=True), dict(zip(keys, row, strict=True)))
    return list(axis.values())


def _varied_keys(document: Document, sweep: SweepFile) -> tuple[str, ...]:
    keys: dict[str, None] = {}
    for joined in sweep.vary:
        place = document.where(("vary", joined))
        for key in _split(joined):
            _check_key(key, place)
            if key in keys:
                raise InputError(f"{place}: '{key}' is varied twice", "keep one of the two")
            keys[key] = None
    return tuple(keys)


def _check_fixed(
    document: Document, sweep: SweepFile, overrides: Settings, varied: tuple[str, ...]
) -> None:
    places = {key: document.where(("set", key)) for key in sweep.set}
    for key, place in (places | {key: f"setting {key}" for key in overrides}).items():
        _check_key(key, place)
        if key in varied:
            raise InputError(f"{place}: '{key}' is both set and varied", "keep one of the two")


def _check_key(key: str, place: str) -> None:
    """A misspelt key would fail every point, so it is refused before any runs."""
    first, *rest = key.split(".")
    if first not in RunConfig.model_fields:
        known = [*RunConfig.model_fields, *(f"model.{name}" for name in Model.model_fields)]
        raise InputError(f"{place}: unknown key '{key}'", suggestion(key, known))
    if first in _SECTIONS and rest:
        names = [*_SECTIONS[first].model_fields, *(["extends"] if first == "model" else [])]
        if rest[0] not in names:
            hint = suggestion(key, [f"{first}.{name}" for name in names])
            raise InputError(f"{place}: unknown key '{key}'", hint)


def baseline_of(document: Document, written: Settings, axes: list[list[Settings]]) -> Settings:
    axis_of = {key: axis for axis in axes for key in axis[0]}
    baseline: dict[str, Any] = {}
    for joined, value in written.items():
        place = document.where(("baseline", joined))
        names = _split(joined)
        row = value if len(names) > 1 and isinstance(value, list) else [value] * len(names)
        for key, wanted in itertools.zip_longest(names, row[: len(names)]):
            if key not in axis_of:
                raise InputError(f"{place}: '{key}' is not varied", suggestion(key, axis_of))
            choices = axis_of[key]
            hint = suggestion(shown(wanted), dict.fromkeys(shown(each[key]) for each in choices))
            choices = [choice for choice in choices if choice[key] == wanted]
            if not choices:
                raise InputError(f"{place}: no point has {key} = {shown(wanted)}", hint)
            axis_of |= dict.fromkeys(choices[0], choices)
            baseline[key] = wanted
    return baseline
