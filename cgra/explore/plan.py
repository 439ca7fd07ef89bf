"""The file that `cgra explore` reads: a sweep file with a budget and aims."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, StrictInt

from cgra.dfg.ops.table import OPS
from cgra.documents import Document, validate
from cgra.errors import InputError
from cgra.explore.figures import COSTS, CYCLES, FIGURES, GAINS, Aims
from cgra.flow.config.schema import Paths, Seed
from cgra.limits import MAX_SWEEP_POINTS
from cgra.sections import AnyCase
from cgra.sweep.plan import (
    Settings,
    SweepFile,
    baseline_of,
    checked_axes,
    matching_files,
    sweep_document,
)
from cgra.wording import suggestion

TrimKind = Literal["ops", "units", "links", "registers", "memories"]
TRIM_KINDS: tuple[TrimKind, ...] = get_args(TrimKind)
# Each is one more choice for the optimiser.
_MOST_CUSTOM_OPS = 8


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
AboveZero = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ExploreFile(SweepFile):
    """Kernels, and what is asked of an array for them. Paths are relative to this file."""

    weights: dict[str, AboveZero] = Field({})
    """How much a run counts in the means; 1 by default."""
    limits: dict[str, AboveZero] = Field({})
    """The most of a cost, such as area_gates, or the least of a gain, such as speedup."""
    minimise: Annotated[Names, Field(min_length=1)] = Field([CYCLES])
    """The figures of the front. The first decides which design is the best."""
    designs: Annotated[StrictInt, Field(ge=1, le=MAX_SWEEP_POINTS)] = 24
    """How many designs are evaluated in full."""
    seed: Seed = 0
    """Seeds the optimiser."""
    held_out: Paths = Field([])
    """Run configs that steer nothing, and show what the specialisation costs."""
    custom_ops: Annotated[StrictInt, Field(ge=0, le=_MOST_CUSTOM_OPS)] = 3
    """How many mined ops the search may choose from."""
    trim: Annotated[list[Annotated[TrimKind, AnyCase]] | None, BeforeValidator(_listed)] = None
    """What may be removed where the workload does not use it. All, or with `vary` nothing."""
    keep: Names = Field([])
    """Ops and classes of the start that every design keeps, whether or not they are used."""


@dataclass(frozen=True)
class ExplorePlan:
    """The file, checked. `weights` has the runs, and `axes` the settings that `vary` gives."""

    path: Path
    weights: Mapping[str, float]
    held_out: tuple[str, ...]
    axes: tuple[list[Settings], ...]
    baseline: Settings
    fixed: Settings
    files: tuple[Path, ...]
    aims: Aims
    designs: int
    seed: int
    custom_ops: int
    trim: tuple[TrimKind, ...]
    kept_ops: frozenset[str]
    point_time_limit: float

    @property
    def runs(self) -> tuple[str, ...]:
        return tuple(self.weights)

    def fixes(self, key: str) -> bool:
        """Whether `set` or `vary` has the model's dotted key, a part of it or all round it."""
        stated = [*self.fixed, *(name for axis in self.axes for name in axis[0])]
        paths = [f"{name}." for name in stated if name != "model"]
        wanted = f"model.{key}."
        return any(wanted.startswith(path) or path.startswith(wanted) for path in paths)


def read_explore_plan(path: Path, overrides: Settings | None = None) -> ExplorePlan:
    document = sweep_document(path, ExploreFile)
    file = validate(ExploreFile, document.data, document.where)
    runs = matching_files(document, "runs", file.runs, path)
    held_out = matching_files(document, "held_out", file.held_out, path)
    runs = _without_held_out(document, runs, held_out)
    axes = checked_axes(document, file, overrides or {})
    _require_model_keys(document, file)
    _check_figures(document, file)
    files = matching_files(document, "files", file.files, path)
    default_trim = () if axes else TRIM_KINDS
    return ExplorePlan(
        path=path,
        weights=_weights(document, file, runs),
        held_out=tuple(held_out),
        axes=tuple(axes),
        baseline=baseline_of(document, file.baseline, axes),
        fixed={**file.set, **(overrides or {})},
        files=tuple(path.parent / name for name in files),
        aims=Aims(tuple(file.minimise), file.limits),
        designs=file.designs,
        seed=file.seed,
        custom_ops=file.custom_ops,
        trim=default_trim if file.trim is None else tuple(file.trim),
        kept_ops=_kept_ops(document, file.keep),
        point_time_limit=file.point_time_limit,
    )


def _without_held_out(document: Document, runs: list[str], held_out: list[str]) -> list[str]:
    if left := [run for run in runs if run not in held_out]:
        return left
    raise InputError(f"{document.where(('held_out',))}: every run is held out", "leave one in")


def _require_model_keys(document: Document, file: ExploreFile) -> None:
    for joined in file.vary:
        for key in map(str.strip, joined.split(",")):
            if key.partition(".")[0] != "model":
                raise InputError(
                    f"{document.where(('vary', joined))}: '{key}' is no part of a design",
                    "vary keys of the model here, and others with `cgra sweep`",
                )


def _check_figures(document: Document, file: ExploreFile) -> None:
    for name in file.limits:
        _require_known(document.where(("limits", name)), "figure", name, FIGURES)
    for index, name in enumerate(file.minimise):
        place = document.where(("minimise", index))
        if name in GAINS:
            raise InputError(f"{place}: more '{name}' is better", suggestion(CYCLES, COSTS))
        _require_known(place, "figure", name, COSTS)


def _require_known(place: str, what: str, name: str, choices: Iterable[str]) -> None:
    known = list(choices)
    if name not in known:
        raise InputError(f"{place}: unknown {what} '{name}'", suggestion(name, known))


def _weights(document: Document, file: ExploreFile, runs: list[str]) -> dict[str, float]:
    """A run goes by its path as in `runs`, or by its file's name."""
    weights = dict.fromkeys(runs, 1.0)
    for name, weight in file.weights.items():
        meant = [run for run in runs if str(Path(name)) in (run, os.path.basename(run))]
        if not meant:
            _require_known(document.where(("weights", name)), "run", name, runs)
        weights |= dict.fromkeys(meant, weight)
    return weights


def _kept_ops(document: Document, names: list[str]) -> frozenset[str]:
    classes: set[Any] = {op.op_class for op in OPS.values()}
    for index, name in enumerate(names):
        place = document.where(("keep", index))
        _require_known(place, "op or class", name.lower(), sorted({*classes, *OPS}))
    wanted = {name.lower() for name in names}
    return frozenset(name for name, op in OPS.items() if wanted & {name, op.op_class})
