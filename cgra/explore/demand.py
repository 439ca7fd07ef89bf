"""What one run of a kernel asked of its array: enough to price other designs, and to trim this one.

A worker takes it from the graphs and mappings, and it is saved with the point.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cgra.explore.patterns import pattern_counts
from cgra.flow.formats.serial import from_plain, to_plain
from cgra.flow.loop_result import LoopResult
from cgra.flow.options import RunOptions
from cgra.flow.parcel import Parcel, run_parcel
from cgra.flow.result import JobResult
from cgra.flow.store.cache import Cache
from cgra.models.fabric import Fabric, Pe
from cgra.models.pattern import parse_pattern
from cgra.runtime.memo import CpuMemo
from cgra.sweep.outcome import PointOutcome
from cgra.sweep.point import outcome_of

_COLUMN = "demand"
# Its keys have the folder of a parcel's files, whose name changes with their content.
_cpu_memo = CpuMemo()


@dataclass(frozen=True)
class LoopDemand:
    """A loop that was launched. `ops` counts a compound op as its steps.

    `patterns` counts the groups of ops that are, or could be, one compound op.
    """

    ops: dict[str, int]
    patterns: dict[str, int]
    ii: int
    rec_mii: int
    iterations: int
    stalls: int
    loads: int
    bound_by: str

    @property
    def accesses(self) -> int:
        return self.ops.get("load", 0) + self.ops.get("store", 0)


@dataclass(frozen=True)
class KernelDemand:
    """A kernel's launched loops, and the resources that any of its mappings use.

    `links` has each with the values that cross it, `exchanges` those that one PE makes for
    another, and `registers` the most that a PE holds at once. With `contexts`, the loops stay
    loaded together.
    """

    loops: tuple[LoopDemand, ...] = ()
    ops: tuple[str, ...] = ()
    units: tuple[tuple[Pe, str], ...] = ()
    links: tuple[tuple[Pe, Pe, int], ...] = ()
    exchanges: tuple[tuple[Pe, Pe, int], ...] = ()
    registers: tuple[tuple[Pe, int], ...] = ()
    contexts: int = 1
    initial_values: int = 0
    peak_bytes: int = 0
    dma_cycles: int = 0


def run_with_demand(parcel: Parcel) -> PointOutcome:
    """On a worker. Its temporary folder lasts from point to point, and so does the cache there.

    So a worker compiles each schedule once for all designs, and runs each kernel once on the CPU.
    """
    folder = Path(tempfile.gettempdir())
    options = RunOptions(Cache(folder / "cgra-cache"), cpu_memo=_cpu_memo)
    result = run_parcel(parcel, options, folder / "cgra-files")
    outcome = outcome_of(result)
    demand = json.dumps(to_plain(demand_of(result)))
    return replace(outcome, others={**outcome.others, _COLUMN: demand})


def saved_demand(outcome: PointOutcome) -> KernelDemand:
    return from_plain(KernelDemand, json.loads(outcome.text(_COLUMN) or "{}"), "a saved point")


def demand_of(result: JobResult) -> KernelDemand:
    fabric = result.fabric
    loops = [loop for loop in result.mapped_loops if loop.mapping]
    launched = [loop for loop in loops if loop.launches]
    graphs = [loop.graph for loop in loops if loop.graph]
    totals = [loop.totals for loop in launched if loop.totals]
    placed = (each for loop in loops for each in loop.placement.values())
    links = sum((_links(loop, fabric) for loop in loops), Counter[tuple[Pe, Pe]]())
    exchanges = Counter(ends for loop in launched for ends in _exchanges(loop, fabric))
    registers = Counter[Pe]()
    for loop in loops:
        registers |= _registers(loop, fabric)
    together = sum(loop.contexts for loop in launched)
    return KernelDemand(
        loops=tuple(_loop_demand(loop, fabric) for loop in launched),
        ops=tuple(sorted({name for loop in loops for name in _plain_ops(loop, fabric)})),
        units=tuple(sorted({((each["pe"][0], each["pe"][1]), each["op"]) for each in placed})),
        links=tuple((*ends, count) for ends, count in sorted(links.items())),
        exchanges=tuple((*ends, count) for ends, count in sorted(exchanges.items())),
        registers=tuple(sorted(registers.items())),
        contexts=max([1, together, *(loop.contexts for loop in loops)]),
        initial_values=max((len(use.initial) for g in graphs for use in g.uses()), default=0),
        peak_bytes=max((each.peak_bytes for each in totals), default=0),
        dma_cycles=sum(each.transfers.busy_cycles for each in totals),
    )


def _plain_ops(loop: LoopResult, fabric: Fabric) -> Counter[str]:
    assert loop.graph is not None
    ops = Counter[str]()
    for node in loop.graph.nodes:
        name = node.opcode.name
        if name in fabric.compounds:
            ops.update(step.op for step in parse_pattern(fabric.compounds[name]).steps)
        else:
            ops[name] += 1
    return ops


def _loop_demand(loop: LoopResult, fabric: Fabric) -> LoopDemand:
    assert loop.graph is not None and loop.totals is not None
    patterns = Counter(pattern_counts(loop.graph, fabric.operands))
    names = (node.opcode.name for node in loop.graph.nodes)
    patterns.update(fabric.compounds[name] for name in names if name in fabric.compounds)
    return LoopDemand(
        ops=dict(_plain_ops(loop, fabric)),
        patterns=dict(patterns),
        ii=loop.contexts,
        rec_mii=loop.rec_mii or 1,
        iterations=loop.totals.array_iterations,
        stalls=loop.totals.stalls,
        loads=loop.totals.loads,
        bound_by=loop.limits if loop.ii == loop.lower_bound else "routing",
    )


def _links(loop: LoopResult, fabric: Fabric) -> Counter[tuple[Pe, Pe]]:
    assert loop.mapping is not None
    signals = (
        fabric.signals[hop.signal] for route in loop.mapping.routes.values() for hop in route
    )
    return Counter((each.pe, each.to) for each in signals if each.role == "link" and each.to)


def _exchanges(loop: LoopResult, fabric: Fabric) -> Iterator[tuple[Pe, Pe]]:
    assert loop.graph is not None and loop.mapping is not None
    pes = {name: fabric.units[each.unit].pe for name, each in loop.mapping.placements.items()}
    for node in loop.graph.nodes:
        for use in node.operands:
            if isinstance(use.source, str) and pes[use.source] != pes[node.name]:
                yield pes[use.source], pes[node.name]


def _registers(loop: LoopResult, fabric: Fabric) -> Counter[Pe]:
    assert loop.mapping is not None
    hops = (hop for route in loop.mapping.routes.values() for hop in route)
    held = Counter(
        (fabric.signals[hop.signal].pe, hop.time % loop.mapping.ii)
        for hop in hops
        if fabric.signals[hop.signal].role == "register"
    )
    most = Counter[Pe]()
    for (pe, _), count in held.items():
        most[pe] = max(most[pe], count)
    return most
