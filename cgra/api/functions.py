"""The command line's jobs as Python functions. docs/api.md has examples."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cgra.api.given_data import Arguments, GivenData, has_dictionaries, with_args, without_data
from cgra.api.python_terms import in_python_terms, reworded, speaking_python
from cgra.api.structs import plain_struct
from cgra.dfg.formats.dot import to_dot
from cgra.dfg.formats.text import to_text
from cgra.dfg.graph import Dfg
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import Job, load_job
from cgra.flow.config.overrides import as_written
from cgra.flow.formats.saved_mapping import load_mapping
from cgra.flow.guessing import missing_args, with_example_args
from cgra.flow.map_only import chosen_graphs, map_job
from cgra.flow.options import RunOptions
from cgra.flow.rerun.simulating import simulate_saved
from cgra.flow.result import JobResult
from cgra.flow.running import run_job, runnable
from cgra.flow.store.cache import Cache
from cgra.frontend.kernel import Kernel
from cgra.models.expand import expand
from cgra.models.fabric import Fabric
from cgra.models.load import load_model
from cgra.models.schema import Model
from cgra.models.summary import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Source = str | Path | Mapping[str, Any]
Settings = Mapping[str, Any]

# What any function has, and hardly any file's name.
_CODE = re.compile(r"[;\n]|\) *\{|func\.func ")


@dataclass(frozen=True, repr=False)
class Result(JobResult):
    """A job's result as users get it, which can also save and draw itself.

    The reports read a `JobResult`, so the methods that need them are added only here.
    `made_up` names the arguments that were not given. `dictionaries` has the outputs
    that were given as such.
    """

    made_up: tuple[str, ...] = ()
    dictionaries: Mapping[str, Any] = field(default_factory=dict)

    @property
    def outputs(self) -> Mapping[str, Any]:
        """Each array as the array's side left it, and each struct in the form that it was given."""
        return {**super().outputs, **self.dictionaries}

    @property
    def returned(self) -> Any:
        """A struct is a dictionary."""
        struct = self.shown_trial.returned_struct if self.shown_trial else None
        return super().returned if struct is None else plain_struct(struct)

    @property
    def search_notes(self) -> tuple[str, ...]:
        return tuple(in_python_terms(note) for note in super().search_notes)

    def to_json(self) -> dict[str, Any]:
        return self._plain().to_json()

    @speaking_python
    def save(self, folder: str | Path) -> None:
        """Write what `--out` writes."""
        from cgra.outputs import save_result

        save_result(self._plain(), Path(folder))

    def figures(self) -> "dict[str, Figure]":
        """The report's pictures, by name."""
        from cgra.report.pictures.gallery import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from cgra.report.notebook import result_html

        return result_html(self)

    def _plain(self) -> JobResult:
        """For files, which have arrays and text where this has dictionaries."""
        return JobResult(**{each.name: getattr(self, each.name) for each in fields(JobResult)})


@dataclass(frozen=True, repr=False)
class Array:
    """A model, and the fabric that it expands into."""

    description: Model
    fabric: Fabric

    def __repr__(self) -> str:
        return summary(self.description, self.fabric)

    def _repr_html_(self) -> str:
        from cgra.report.notebook import model_html

        return model_html(self.description, self.fabric)


@dataclass(frozen=True, repr=False)
class Graph:
    """One loop's dataflow graph."""

    dfg: Dfg

    def to_dot(self) -> str:
        return to_dot(self.dfg)

    def __repr__(self) -> str:
        return to_text(self.dfg)

    def _repr_html_(self) -> str:
        from cgra.report.notebook import graph_html

        return graph_html(self.dfg)


def run(
    source: Source,
    args: Arguments | None = None,
    *,
    model: Source | Array | None = None,
    function: str | None = None,
    settings: Settings | None = None,
    check_passes: bool = False,
    cache: bool = True,
) -> Result:
    """Map, simulate, and compare with the CPU. A mismatch is a status, not an exception.

    `source` is a run config, as a file or a dictionary, or a kernel, as a file or as text. `args`
    has numpy arrays, numbers and dictionaries by name or in order, and is never changed. What a
    kernel with no config lacks is made up. `settings` has a config's keys, with dots for nesting.
    """
    options = RunOptions(Cache.default(cache), check_passes=check_passes)
    job, compiled, given = _prepared(source, model, function, with_args(settings, args), options)
    kernel = runnable(job, compiled)
    made_up = tuple(missing_args(job, kernel)) if given.is_bare else ()
    if made_up:
        job = with_example_args(job, kernel)
    result = run_job(job, options, kernel)
    return _public(result, made_up=made_up, dictionaries=given.dictionaries(result.outputs))


def map(
    source: Source,
    *,
    model: Source | Array | None = None,
    function: str | None = None,
    settings: Settings | None = None,
    cache: bool = True,
) -> Result:
    """Map only. `source` may be a graph in DOT too."""
    options = RunOptions(Cache.default(cache))
    job, compiled, _ = _prepared(source, model, function, settings or {}, options)
    return _public(map_job(job, options, compiled))


def simulate(
    saved: str | Path,
    args: Arguments | None = None,
    *,
    settings: Settings | None = None,
    cache: bool = True,
) -> Result:
    """Simulate a saved mapping and compare with the CPU, without the solver."""
    options = RunOptions(Cache.default(cache))
    settings = with_args(settings, args)
    given = GivenData(None)
    # Only dictionaries need the kernel's types before the run.
    if has_dictionaries(list(settings.values())):
        job = load_mapping(Path(saved)).job
        given = GivenData(runnable(job, None if job.is_graph else compile_job(job, options.cache)))
    result = simulate_saved(Path(saved), given.as_entries(settings), options)
    return _public(result, dictionaries=given.dictionaries(result.outputs))


def check(saved: str | Path) -> Result:
    """Load a saved mapping. Raises CheckError if it is illegal."""
    return _public(load_mapping(Path(saved)))


def graphs(
    source: Source,
    *,
    model: Source | Array | None = None,
    function: str | None = None,
    settings: Settings | None = None,
    stage: Literal["source", "lowered"] = "lowered",
    cache: bool = True,
) -> dict[str, Graph]:
    """The graph of each loop that has one, by the loop's name."""
    options = RunOptions(Cache.default(cache))
    job, _, _ = _prepared(source, model, function, settings or {}, options)
    found = chosen_graphs(job, options, stage).graphs
    return {graph.name: Graph(graph) for graph in found}


def model(source: Source = "mesh4x4", **changes: Any) -> Array:
    """A bundled model, a model's file or a model's keys, with changes such as `rows=8`."""
    description = load_model(as_written(source), as_written(changes))
    return Array(description, expand(description))


def _public(result: JobResult, **extras: Any) -> Result:
    result = reworded(result)
    return Result(**{each.name: getattr(result, each.name) for each in fields(result)}, **extras)


def _prepared(
    source: Source,
    model: Source | Array | None,
    function: str | None,
    settings: Settings,
    options: RunOptions,
) -> tuple[Job, Kernel | None, GivenData]:
    """The job is loaded twice, since its data can be read only with the kernel's types."""
    plain = without_data(source) if isinstance(source, Mapping) else source
    job = _job(plain, model, function, without_data(settings))
    kernel = None if job.is_graph else compile_job(job, options.cache)
    assert not isinstance(kernel, Dfg), "only a graph's file gives one"
    given = GivenData(kernel, is_bare=job.is_bare or bool(_config_for_text(source)))
    config = given.as_entries(source) if isinstance(source, Mapping) else source
    return _job(config, model, function, given.as_entries(settings)), kernel, given


def _job(
    source: Source, model: Source | Array | None, function: str | None, settings: Settings | None
) -> Job:
    if isinstance(model, Array):
        model = model.description.model_dump(mode="json")
    named = {"model": model, "function": function}
    given = {key: value for key, value in named.items() if value is not None}
    return load_job(_config_for_text(source) or source, given | dict(settings or {}))


def _config_for_text(source: Source) -> dict[str, str] | None:
    if not isinstance(source, str) or not _CODE.search(source) or os.path.exists(source):
        return None
    return {"kernel": "code.mlir" if "func.func" in source else "code.c", "code": source}
