"""Learns how loops are launched, by running their graphs on the CPU in the loops' places."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from cgra.cost.host.costing import HostCosting
from cgra.cost.host.record import NotCostedError
from cgra.cost.workload import measured_workload
from cgra.dfg.emit import emit_loop
from cgra.dfg.formulas import choose
from cgra.dfg.graph import Dfg
from cgra.dfg.scalars import const
from cgra.errors import UnsupportedError
from cgra.frontend.extract.equal_rows import rows_guess
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.extract.loops import SourceLoop
from cgra.lower.lowering import lower
from cgra.lower.prepare import prepare
from cgra.lower.regions.profiled import profiled_manifest
from cgra.lower.waits import with_waits
from cgra.mapper.bounds.mii import find_bounds
from cgra.models.fabric import Fabric
from cgra.runtime.memo import RunMemo
from cgra.runtime.request import CpuLoop, LoopProfile, Request
from cgra.sim.residency import Turns
from cgra.tune.builder import source_graph
from cgra.tune.plan import Plans

# About what the host and the array spend on a launch, besides a cycle for each op of the graph.
_CYCLES_PER_LAUNCH = 25


class Replacement(NamedTuple):
    """A graph for `depth` levels of the loop's nest, in which the `shared` arrays are one."""

    loop: SourceLoop
    depth: int
    shared: Sequence[tuple[str, str]]
    graph: Dfg


def standing_in(
    request: Request, replacements: Sequence[Replacement], fabric: Fabric | None = None
) -> Request:
    """The request in which the CPU runs each graph in its loop's place, and the array nothing.

    With a `fabric`, the run keeps track of what its scratchpad would hold.
    """
    host = host_program(request.kernel, [(r.loop, r.depth, r.shared) for r in replacements])
    loops = [
        CpuLoop(
            r.loop.name,
            emit_loop(r.graph, f"cgra.loop.{k}", counts_as=k),
            live_ins=len(r.graph.live_ins),
            manifest=profiled_manifest(r.graph, fabric) if fabric else None,
        )
        for k, r in enumerate(replacements)
    ]
    return replace(request, host=host, loops=loops, fabric=fabric)


def _within_rows(graph: Dfg) -> Dfg:
    """A profile checks nothing. Where a guess at the rows is wrong, only one iteration is safe.

    The samples then show that the graph is of no use.
    """
    holds = rows_guess(graph)
    counts = tuple(choose(holds, count, const("i64", 1)) for count in graph.counts)
    return replace(graph, counts=counts)


class Profiler:
    """Measures the launches of a kernel's loops on its first inputs.

    `request` gives the run on the CPU. It is called only if a search needs a profile.
    """

    def __init__(
        self,
        loops: Mapping[str, SourceLoop],
        fabric: Fabric,
        request: Callable[[], Request],
        costing: HostCosting,
        memo: RunMemo,
    ) -> None:
        self._loops = loops
        self._fabric = fabric
        self._request = request
        self._costing = costing
        self._memo = memo
        self._runnable: dict[str, Dfg] | None = None
        self._shares: dict[str, float] | None = None
        self._iis: dict[str, int] = {}
        self._profiles: dict[object, dict[str, LoopProfile]] = {}

    def profile(self, name: str, plans: Plans, depth: int) -> LoopProfile:
        """How the loop is launched if its graph covers `depth` levels."""
        # The other loops stand in too, since loops that take turns share the contexts.
        depths = {
            each: self._depth_up_to(depth, each, plans) for each in self._runnable_loops(plans)
        }
        if depths.get(name) != depth:
            depths = dict.fromkeys(depths, 1) | {name: depth}
        return self._with_turns(name, self._profiles_at(depths, plans))

    def shares(self, plans: Plans) -> Mapping[str, float]:
        """Roughly each loop's share of the array's time, if each is launched on its own."""
        if self._shares is None:
            graphs = self._runnable_loops(plans)
            profiles = self._profiles_at(dict.fromkeys(graphs, 1), plans) if graphs else {}
            cycles = {name: self._cycles(name, graphs[name], profiles[name]) for name in graphs}
            whole = sum(cycles.values()) or 1
            self._shares = {name: each / whole for name, each in cycles.items()}
        return self._shares

    def note_ii(self, name: str, ii: int) -> None:
        """The loop has been built with this II, or 0 if it stays on the host."""
        self._iis[name] = ii

    def nest_cycles(self, name: str) -> Sequence[int]:
        """The CPU's cycles in the loop's nest at depth 1, 2 and so on, if they can be costed."""
        return self._nests.get(name, ())

    @cached_property
    def _nests(self) -> dict[str, list[int]]:
        try:
            nests = self._costing.nests(self._request(), self._memo)
        except NotCostedError:
            return {}
        return {name: [level.cycles for level in levels] for name, levels in nests.items()}

    def _depth_up_to(self, depth: int, name: str, plans: Plans) -> int:
        """All loops go as deep as they can without meeting another, so one run serves them all."""
        loop = self._loops[name]
        alone = 1 + len(list(takewhile(lambda level: len(level.children) == 1, loop.levels[1:])))
        depth = min(depth, alone, plans[name].max_depth or depth)
        return min(depth, loop.deepest(plans[name].shared)) if depth > 1 else 1

    def _profiles_at(self, depths: Mapping[str, int], plans: Plans) -> dict[str, LoopProfile]:
        key = tuple((each, levels, plans[each].shared) for each, levels in depths.items())
        if key not in self._profiles:
            self._profiles[key] = self._measure(depths, plans)
        return self._profiles[key]

    def _cycles(self, name: str, graph: Dfg, profile: LoopProfile) -> int:
        if not profile.samples:
            return 0
        workload = measured_workload(graph, profile)
        ii = self._expected_ii(name) or self._fabric.contexts
        return workload.iterations * ii + workload.launches * (
            _CYCLES_PER_LAUNCH + len(graph.nodes)
        )

    def _with_turns(self, name: str, profiles: Mapping[str, LoopProfile]) -> LoopProfile:
        profile = profiles[name]
        switches = [each.switches for each in profiles.values()]
        if not self._fabric.resident_contexts or max(switches) < 2:
            return profile
        iis = [
            self._expected_ii(other) if other != name and each.switches else 0
            for other, each in profiles.items()
        ]
        turns = Turns(self._fabric, profile.order, switches, iis, list(profiles).index(name))
        return replace(profile, turns=turns)

    def _expected_ii(self, name: str) -> int:
        """Until a loop is built, the MII of its source's graph stands for its II."""
        if name not in self._iis:
            assert self._runnable is not None
            mii = find_bounds(self._runnable[name], self._fabric).lower
            self._iis[name] = mii if mii <= self._fabric.contexts else 0
        return self._iis[name]

    def _measure(self, depths: Mapping[str, int], plans: Plans) -> dict[str, LoopProfile]:
        from cgra.runtime.execute import profile

        replacements = []
        for name, depth in depths.items():
            loop, plan = self._loops[name], plans[name]
            # An irregular nest's idle iterations count too.
            graph = with_waits(source_graph(loop, plan, depth), self._fabric)
            replacements.append(Replacement(loop, depth, plan.shared, _within_rows(graph)))
        profiles = profile(standing_in(self._request(), replacements, self._fabric), self._memo)
        return dict(zip(depths, profiles, strict=True))

    def _runnable_loops(self, plans: Plans) -> dict[str, Dfg]:
        if self._runnable is None:
            self._runnable = {}
            for name, loop in self._loops.items():
                if plans[name].first_only:
                    continue
                with suppress(UnsupportedError):
                    # The loop's own build starts from the prepared graph, and so shares this work.
                    graph = prepare(source_graph(loop, plans[name]), self._fabric)
                    self._runnable[name] = lower(graph, self._fabric, plans[name].assume_fit)
        return self._runnable
