"""What became of one innermost loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from cgra.cost.totals import LoopTotals
from cgra.cost.whole import KernelCost
from cgra.dfg.graph import Dfg
from cgra.dfg.manifest import Manifest, manifest_of
from cgra.dfg.verify import verify
from cgra.errors import CheckError
from cgra.flow.figures import FIGURES, CostFigures
from cgra.flow.keys import ResultKey, json_of
from cgra.mapper.answer import MapAnswer
from cgra.mapper.checker import check
from cgra.mapper.configure import configure, schedule_length
from cgra.mapper.mapping import Mapping
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.models.sequenced.legality import check_program
from cgra.models.sequenced.program import SequencedProgram
from cgra.passes.outcome import Stage

if TYPE_CHECKING:
    from cgra.cost.statistics import Statistics


@dataclass(frozen=True, repr=False)
class LoopResult(CostFigures):
    """The one record of an innermost loop: where it runs, its mapping, and what a run counted.

    `reason` says why a loop stays on the host. There, `has_work` is false if it leaves the host
    nothing to do, as when the compiler removed it. `entered` says whether any trial reaches the
    loop's body, on the array or on the host; it is None where that is not known. An `unprofitable`
    loop could run on the array, and `offload: profitable` left it on the host.

    `graph` is the one that the mapper was given, and covers `depth` levels of the loop's nest.
    It takes the pairs of arrays in `shared` as one object. `decisions` say what the passes kept
    and undid. A loop that was loaded has no `stages`, and the digest of the front end's graph
    instead.

    `configured` adds the `fabric`, the `length` and, unless the graph is of structure only, the
    `configuration`. `totals` and `statistics` come from a run, and so does `cost`, which
    compares the `depth` levels with the same ones on the CPU.

    On a sequenced array, a loop has a whole `program` instead of an answer and a configuration.
    Its `length` is then that program's.
    """

    name: str
    reason: str = ""
    graph: Dfg | None = None
    answer: MapAnswer | None = None
    configuration: Configuration | None = None
    depth: int = 1
    unroll: int = 1
    pipeline: str = ""
    shared: tuple[tuple[str, str], ...] = ()
    stages: tuple[Stage, ...] = ()
    decisions: tuple[str, ...] = ()
    cached: bool = False
    totals: LoopTotals | None = None
    statistics: Statistics | None = None
    length: int | None = None
    source_digest: str = ""
    entered: bool | None = None
    has_work: bool = True
    unprofitable: bool = False
    fabric: Fabric | None = None
    cost: KernelCost | None = None
    program: SequencedProgram | None = None

    @property
    def on(self) -> Literal["cgra", "host"]:
        return "host" if self.reason else "cgra"

    @property
    def is_needed(self) -> bool:
        """Whether it matters where the loop runs."""
        return self.has_work and self.entered is not False

    @property
    def mapping(self) -> Mapping | None:
        return self.answer.mapping if self.answer and not self.reason else None

    @property
    def ii(self) -> int | None:
        if self.program:
            return self.program.ii
        return self.mapping.ii if self.mapping else None

    @property
    def contexts(self) -> int:
        """How many a load of the loop writes."""
        return self.program.length if self.program else self.ii or 0

    @property
    def manifest(self) -> Manifest:
        """A program counts and steps by itself, from parameters of its own."""
        assert self.graph is not None, "the loop is on the array"
        manifest = manifest_of(self.graph)
        if self.program is None:
            return manifest
        return replace(manifest, counts=(), parameters=self.program.parameters)

    @property
    def listing(self) -> list[str]:
        return self.program.listing() if self.program else []

    @property
    def ops(self) -> int | None:
        return len(self.graph.nodes) if self.graph else None

    @property
    def res_mii(self) -> int | None:
        return self.answer.bounds.res_mii if self.answer else None

    @property
    def rec_mii(self) -> int | None:
        return self.answer.bounds.rec_mii if self.answer else None

    @property
    def lower_bound(self) -> int | None:
        return self.answer.bounds.lower if self.answer else None

    @property
    def bound_by(self) -> str:
        """The first limit that sets the lower bound."""
        return self.answer.bounds.cause if self.answer else ""

    @property
    def limits(self) -> str:
        """Every limit that sets the lower bound, as in `memory PEs, float PEs`."""
        return self.answer.bounds.names if self.answer else ""

    @property
    def recurrence(self) -> tuple[str, ...]:
        """The ops of the critical cycle."""
        return self.answer.bounds.recurrence if self.answer else ()

    @property
    def search(self) -> str | None:
        """How the mapper's search ended."""
        return self.answer.status if self.answer else None

    @property
    def optimal(self) -> bool | None:
        return self.answer.optimal if self.answer else None

    @property
    def cut_short(self) -> bool | None:
        return self.answer.cut_short if self.answer else None

    @property
    def map_seconds(self) -> float | None:
        return round(self.answer.seconds, 4) if self.answer else None

    @property
    def launches(self) -> int | None:
        return self.totals.launches if self.totals else None

    @property
    def array_iterations(self) -> int | None:
        """The mapped graph's iterations."""
        return self.totals.array_iterations if self.totals else None

    @property
    def stalls(self) -> int | None:
        return self.totals.stalls if self.totals else None

    @property
    def events(self) -> dict[str, int]:
        return dict(self.statistics.events) if self.statistics else {}

    @property
    def energy_split(self) -> dict[str, float]:
        """An estimate in pJ, by part."""
        return dict(self.statistics.energy_pj) if self.statistics else {}

    @property
    def cycles(self) -> int:
        """Simulated cycles over all launches, without what it costs to start them."""
        return self.totals.cycles if self.totals else 0

    @property
    def array_cycles(self) -> int:
        """With launch, configuration and transfer. The loops' totals add up to the result's."""
        return self.totals.total_cycles if self.totals else 0

    @property
    def dma_bytes(self) -> int | None:
        return self.totals.dma_bytes if self.totals else None

    @property
    def resident_saved_cycles(self) -> int:
        """What loading its configuration at every switch would add."""
        return self.totals.resident_saved_cycles if self.totals else 0

    @property
    def is_slower(self) -> bool:
        """Whether the loop takes more cycles on the array than on the CPU."""
        cost = self.cost
        return bool(self.launches) and cost is not None and cost.total_cycles > cost.cpu_cycles

    @property
    def iterations(self) -> int:
        """The source's iterations, whatever the unroll factor."""
        return self.totals.iterations if self.totals else 0

    @property
    def explanation(self) -> str:
        """What holds the II where it is, and what would lift it."""
        if self.program:
            return f"Its program has {self.program.outline}."
        if self.answer is None or self.reason:
            return self.reason
        if self.entered is False:
            return "These inputs never enter this loop, so its first mapping was kept."
        above = f" Above that, {self.answer.reason}." if self.answer.reason else ""
        return self.answer.bounds.explanation + above

    @property
    def cycle_split(self) -> dict[str, int]:
        totals = self.totals or LoopTotals()
        running = totals.cycles - totals.stalls
        compute = min(totals.array_iterations * (self.ii or 0), running)
        return {
            "compute": compute,
            "fill_drain": running - compute,
            "stalls": totals.stalls,
            "launch": totals.launch_cycles,
            "configure": totals.configure_cycles,
            "transfer": totals.dma_cycles,
        }

    @property
    def pe_use(self) -> float:
        """The share of issue slots that hold an op, once the pipeline is full."""
        if not (self.ops and self.ii and self.fabric):
            return 0.0
        if self.program:
            return self.program.kernel_use
        return self.ops / (self.ii * len(self.fabric.units))

    @property
    def placement(self) -> dict[str, dict[str, Any]]:
        """Each op's PE and issue time."""
        if not (self.graph and self.mapping and self.fabric):
            return {}
        found = {}
        for node in self.graph.nodes:
            placed = self.mapping.placements[node.name]
            pe = self.fabric.units[placed.unit].pe
            found[node.name] = {"op": node.opcode.name, "pe": list(pe), "time": placed.time}
        return found

    def to_json(self) -> dict[str, Any]:
        return json_of(self, LOOP_KEYS)

    def __repr__(self) -> str:
        return f"<{self.name} {'on the host' if self.reason else f'at II {self.ii}'}>"


def _searched(loop: LoopResult) -> bool:
    return loop.answer is not None


def _mapped(loop: LoopResult) -> bool:
    return loop.ii is not None


def _ran(loop: LoopResult) -> bool:
    return loop.totals is not None


def _costed(loop: LoopResult) -> bool:
    return loop.cost is not None


def _count(name: str) -> Callable[[LoopResult], object]:
    """The API gives 0 for a loop that did not run, where a table leaves the cell empty."""
    return lambda loop: getattr(loop, name) if _ran(loop) else None


LOOP_KEYS: tuple[ResultKey[LoopResult], ...] = (
    ResultKey("name", column="loop"),
    ResultKey("on", column="on"),
    ResultKey("reason", lambda loop: bool(loop.reason), column="reason"),
    ResultKey("entered", lambda loop: loop.entered is not None, column="entered"),
    ResultKey("has_work", lambda loop: not loop.has_work, column="has_work"),
    ResultKey("unprofitable", lambda loop: loop.unprofitable),
    ResultKey("ops", lambda loop: _searched(loop) or _mapped(loop), column="ops"),
    ResultKey("search", _searched),
    ResultKey("res_mii", _searched, column="res_mii"),
    ResultKey("rec_mii", _searched, column="rec_mii"),
    ResultKey("lower_bound", _searched, column="lower_bound"),
    ResultKey("bound_by", _searched, column="bound_by"),
    ResultKey("optimal", _searched, column="optimal"),
    ResultKey("map_seconds", _searched, column="map_seconds"),
    ResultKey("cut_short", _searched, column="cut_short"),
    ResultKey("cached", _searched),
    ResultKey("launches", _ran, column="launches"),
    ResultKey("iterations", _ran, _count("iterations"), column="iterations"),
    ResultKey("array_iterations", _ran),
    ResultKey("cycles", _ran, _count("cycles"), column="cycles"),
    ResultKey("", value=_count("array_cycles"), column="array_cycles"),
    ResultKey("", value="stalls", column="stalls"),
    ResultKey("cycle_split", _ran),
    ResultKey("resident_saved_cycles", _ran),
    ResultKey("events", _ran),
    ResultKey("energy_pj_estimate", _ran, "energy_split"),
    *(ResultKey(name, _costed, column=name) for name in FIGURES),
    ResultKey("total_energy_split", _costed),
    ResultKey("ii", _mapped, column="ii"),
    ResultKey("length", _mapped, column="length"),
    ResultKey("depth", _mapped),
    ResultKey("unroll", _mapped, column="unroll_factor"),
    ResultKey("passes", _mapped, "pipeline"),
    ResultKey("pe_use", _mapped),
    ResultKey("explanation", _mapped),
    ResultKey("decisions", _mapped, lambda loop: list(loop.decisions)),
    ResultKey("placement", _mapped),
    ResultKey("program", lambda loop: loop.program is not None, "listing"),
)


def configured(loop: LoopResult, fabric: Fabric) -> LoopResult:
    """The loop with what follows from its mapping, which must have passed the checker."""
    graph = loop.graph
    mapping = loop.mapping
    if loop.program:
        return replace(loop, fabric=fabric, length=loop.program.length)
    if graph is None or mapping is None:
        return loop
    configuration = None if graph.structural else configure(graph, fabric, mapping)
    length = schedule_length(graph, fabric, mapping)
    return replace(loop, fabric=fabric, configuration=configuration, length=length)


def checked_loop(loop: LoopResult, fabric: Fabric, place: str) -> LoopResult:
    """Check and configure a loop that was read from the file at `place`."""
    try:
        if loop.graph and loop.mapping:
            verify(loop.graph)
            check(loop.graph, fabric, loop.mapping)
        if loop.program:
            check_program(loop.program, fabric, loop.name)
    except CheckError as error:
        raise CheckError(f"{place}: {error.message}", error.hint) from None
    return configured(loop, fabric)
