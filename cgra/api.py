"""The command line's jobs as Python functions. docs/api.md has examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cgra.dfg.formats.dot import to_dot
from cgra.dfg.formats.text import to_text
from cgra.dfg.graph import Dfg
from cgra.flow.config.job import Job, load_job
from cgra.flow.config.overrides import as_written
from cgra.flow.formats.saved_mapping import load_mapping
from cgra.flow.map_only import chosen_graphs, map_job
from cgra.flow.options import RunOptions
from cgra.flow.rerun.simulating import simulate_saved
from cgra.flow.result import JobResult
from cgra.flow.running import run_job
from cgra.flow.store.cache import Cache
from cgra.models.expand import expand
from cgra.models.fabric import Fabric
from cgra.models.load import load_model
from cgra.models.schema import Model
from cgra.models.summary import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Source = str | Path | Mapping[str, Any]
Arguments = Mapping[str, Any] | Sequence[Any]
Settings = Mapping[str, Any]

_GIVEN_AS = "setting"


@dataclass(frozen=True, repr=False)
class Result(JobResult):
    """A job's result as users get it, which can also save and draw itself.

    The reports read a `JobResult`, so the methods that need them are added only here.
    """

    def save(self, folder: str | Path) -> None:
        """Write what `--out` writes."""
        from cgra.outputs import save_result

        save_result(self, Path(folder))

    def figures(self) -> "dict[str, Figure]":
        """The report's pictures, by name."""
        from cgra.report.pictures.gallery import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from cgra.report.notebook import result_html

        return result_html(self)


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

    `source` is a run config, as a file or a dictionary, or a kernel. `args` has numpy arrays and
    numbers by name or in order, and is never changed. `settings` has the keys that `--set` takes.
    """
    job = _job(source, model, function, _with_args(settings, args))
    return _public(run_job(job, RunOptions(Cache.default(cache), check_passes=check_passes)))


def map(
    source: Source,
    *,
    model: Source | Array | None = None,
    function: str | None = None,
    settings: Settings | None = None,
    cache: bool = True,
) -> Result:
    """Map only. `source` may be a graph in DOT too."""
    job = _job(source, model, function, settings)
    return _public(map_job(job, RunOptions(Cache.default(cache))))


def simulate(
    saved: str | Path,
    args: Arguments | None = None,
    *,
    settings: Settings | None = None,
    cache: bool = True,
) -> Result:
    """Simulate a saved mapping and compare with the CPU, without the solver."""
    options = RunOptions(Cache.default(cache))
    return _public(simulate_saved(Path(saved), _with_args(settings, args), options, _GIVEN_AS))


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
    job = _job(source, model, function, settings)
    found = chosen_graphs(job, RunOptions(Cache.default(cache)), stage).graphs
    return {graph.name: Graph(graph) for graph in found}


def model(source: Source = "mesh4x4", **changes: Any) -> Array:
    """A bundled model, a model's file or a model's keys, with changes such as `rows=8`."""
    description = load_model(as_written(source), as_written(changes), given_as=_GIVEN_AS)
    return Array(description, expand(description))


def _public(result: JobResult) -> Result:
    return Result(**{field.name: getattr(result, field.name) for field in fields(result)})


def _with_args(settings: Settings | None, args: Arguments | None) -> dict[str, Any]:
    """Arguments by name replace the config's one by one, and a list replaces them all."""
    if isinstance(args, Mapping):
        return {**(settings or {}), **{f"args.{name}": value for name, value in args.items()}}
    return {**(settings or {}), **({} if args is None else {"args": list(args)})}


def _job(
    source: Source, model: Source | Array | None, function: str | None, settings: Settings | None
) -> Job:
    if isinstance(model, Array):
        model = model.description.model_dump(mode="json")
    named = {"model": model, "function": function}
    given = {key: value for key, value in named.items() if value is not None}
    return load_job(source, given | dict(settings or {}), given_as=_GIVEN_AS)
