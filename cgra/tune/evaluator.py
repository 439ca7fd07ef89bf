"""Predicts the cost of pipelines: cheaply by their graphs' bounds, or exactly by mapping them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import inf

from cgra.cost.host.estimate import launch_cycles
from cgra.cost.objective import Objective, Pace
from cgra.cost.stalls import launch_accesses, least_stalls, predicted_stalls
from cgra.cost.workload import Workload, assumed_workload, measured_workload
from cgra.dfg.graph import Dfg
from cgra.dfg.manifest import manifest_of
from cgra.dfg.scalars import LiveIn
from cgra.errors import UnsupportedError
from cgra.mapper.answer import Bounds, MapAnswer, MapOptions
from cgra.mapper.bounds.mii import find_bounds
from cgra.mapper.configure import schedule_length
from cgra.passes.manager import PassResult
from cgra.passes.registry import Step
from cgra.runtime.request import LoopProfile
from cgra.tune.budget import Budget
from cgra.tune.builder import PlanBuilder, nest_steps

MapFunction = Callable[[Dfg, MapOptions], MapAnswer]

# The work of visiting one op in a pass, in the mapper's nominal seconds. Finding the bounds is
# charged as two visits. Both are rough: they only have to keep a search within its time limit.
_WORK_PER_VISIT = 2e-4
_VISITS_FOR_BOUNDS = 2


@dataclass(frozen=True)
class Tools:
    """What the search for one loop may use: the mapper, a profile by depth, and a budget.

    With no mapper, a bound counts as reached. With no profile, trip counts are assumed.
    `nest_cycles` gives the CPU's cycles in the loop's nest at depth 1, 2 and so on.
    `saved_beside` gives how many of those at a depth the nest's other loops save on their own.
    `short_work` is what a short search may spend.
    """

    options: MapOptions
    budget: Budget
    objective: Objective
    mapper: MapFunction | None = None
    profile: Callable[[int], LoopProfile] | None = None
    nest_cycles: Callable[[], Sequence[int]] = tuple
    saved_beside: Callable[[int], int] = lambda depth: 0
    progress: Callable[[str], None] = lambda text: None
    short_work: float = inf


@dataclass(eq=False)
class Candidate:
    """One lowered graph for a loop, with what is known so far of its cost.

    No mapping costs less than `bound`. `cost` is that of `answer`'s mapping, once it
    has one, and `one_trip_cost` the same if each launch ran one iteration. `work` is the most
    that the mapper was allowed for it.
    """

    result: PassResult
    dfg: Dfg
    workload: Workload
    bounds: Bounds
    bound: int
    answer: MapAnswer | None = None
    cost: int | None = None
    one_trip_cost: int = 0
    work: float = 0.0

    @property
    def ops(self) -> int:
        return len(self.dfg.nodes)

    @property
    def rank(self) -> tuple[int, int]:
        """Lower is better: first by the bound, and then by size."""
        return self.bound, self.ops

    def beats(self, other: "Candidate | None") -> bool:
        """Whether this one's mapping is the better. A tie goes to the smaller graph."""
        if self.cost is None:
            return False
        if other is None or other.cost is None:
            return True
        if (self.cost, self.ops) >= (other.cost, other.ops):
            return False
        # With no data to say when a loop's exit comes, the change must pay however soon it does.
        return (
            bool(self.dfg.counts or self.workload.samples)
            or self.one_trip_cost <= other.one_trip_cost
        )


class Evaluator:
    """Predicts the cost of candidate pipelines for one loop, and charges that to its budget.

    `obstacle` says why the last pipeline that gave no candidate failed. `cut_short` is set once
    the clock or Ctrl-C has ended something, so that the outcome may not repeat. `levels` is the
    greatest depth of any candidate: all are priced for the work of so many levels of the nest.
    """

    def __init__(self, builder: PlanBuilder, tools: Tools, levels: int = 1) -> None:
        self._levels = levels
        self.builder = builder
        self.progress = tools.progress
        self.obstacle = ""
        self.cut_short = False
        self._fabric = builder.fabric
        self._tools = tools
        self._options = tools.options
        self._budget = tools.budget
        self.objective = tools.objective
        self._candidates: dict[tuple[int, Dfg], Candidate | str] = {}
        self._pinned: dict[str, object] = {}
        self._visits_for_bounds = 0
        self._visits_charged = 0

    @property
    def work_left(self) -> float:
        self.cut_short |= self._budget.seconds_left <= 0
        if self.cut_short:
            return 0.0
        visits = self.builder.ops_visited + self._visits_for_bounds
        self._budget.work += (visits - self._visits_charged) * _WORK_PER_VISIT
        self._visits_charged = visits
        return self._budget.work_left

    def limited_to(self, work: float) -> AbstractContextManager[None]:
        """For a while, at most so much further work is left."""
        return self._budget.limited_to(min(work, self.work_left))

    def candidate(self, steps: Sequence[Step]) -> Candidate | None:
        """None if the model cannot run the graph. Pipelines that give one graph share one."""
        try:
            result = self.builder.build(steps)
        except UnsupportedError as error:
            self.obstacle = error.message
            return None
        key = result.depth, result.dfg
        if key not in self._candidates:
            try:
                self._candidates[key] = self._bounded(result)
            except UnsupportedError as error:
                self._candidates[key] = error.message
        found = self._candidates[key]
        if isinstance(found, str):
            self.obstacle = found
            return None
        return found

    def fits(self, candidate: Candidate) -> bool:
        """Whether its MII is within the model's contexts and the user's limits."""
        limits = self._fabric.contexts, self._options.ii, self._options.max_ii
        return all(limit is None or candidate.bounds.lower <= limit for limit in limits)

    def launch_bound(self, steps: Sequence[Step]) -> int:
        """What the launches alone cost at the pipeline's depth. It runs no pass."""
        plain = self.candidate(nest_steps(steps))
        if plain is None:
            return 0
        return self.objective.bound(None, plain.workload, Pace(ii=0, length=1))

    def saved_cycles(self, candidate: Candidate) -> int:
        """What its mapping saves against the CPU alone, as so many cycles of the host's work."""
        nest = self._tools.nest_cycles()[: self._levels]
        if candidate.cost is None or not nest:
            return 0
        on_cpu = Workload(launches=0, iterations=0, switches=0, host_cycles=nest[-1])
        alone = self.objective.bound(None, on_cpu, Pace(ii=0, length=0))
        return round(nest[-1] * (1 - candidate.cost / alone)) if alone else 0

    def slack(self, candidate: Candidate) -> float:
        """The share of its cost that the shortest conceivable schedule would save."""
        if candidate.answer is None or candidate.answer.mapping is None or not candidate.cost:
            return 0.0
        mapping = candidate.answer.mapping
        length = schedule_length(candidate.dfg, self._fabric, mapping)
        now = self._bound_at(candidate, Pace(mapping.ii, length))
        shortest = self._bound_at(candidate, Pace(mapping.ii, candidate.bounds.critical_path))
        return (now - shortest) / candidate.cost

    def map_fully(self, candidate: Candidate) -> None:
        """Map it just as if there were no other candidate."""
        candidate.work = inf
        self._map(candidate, self._budget.for_first_mapping(self._options))

    def map_to_beat(self, candidate: Candidate, best: Candidate | None, work: float) -> None:
        """Map it with limited work, and only at those IIs at which it could beat `best`."""
        candidate.work = work
        options = self._limited(work)
        if best is not None and best.cost is not None:
            length = candidate.bounds.critical_path
            iis = range(1, (self._options.max_ii or self._fabric.contexts) + 1)
            highest = bisect_right(
                iis, best.cost, key=lambda ii: self._bound_at(candidate, Pace(ii, length))
            )
            options = replace(options, max_ii=max(highest, 1))
        self._map(candidate, options)

    def shorten(self, candidate: Candidate, work: float) -> None:
        """Repeat its mapping up to the II that it found, and then spend `work` on the length."""
        answer = candidate.answer
        assert answer is not None and answer.mapping is not None
        options = self._limited(answer.work + work)
        if options.shorten is None and answer.work + work <= self.work_left:
            self._map(candidate, replace(options, max_ii=answer.mapping.ii, shorten=work))

    def _bound_at(self, candidate: Candidate, pace: Pace) -> int:
        return self.objective.bound(candidate.dfg, candidate.workload, pace)

    def _limited(self, work: float) -> MapOptions:
        """The clock is the same for most calls, so that caches and logs know them again."""
        seconds = min(self._options.time_limit / 2, self._budget.seconds_left)
        return replace(self._options, time_limit=seconds, work=min(work, self.work_left))

    def _bounded(self, result: PassResult) -> Candidate:
        dfg = self.builder.lowered(result)
        self._require_pinned_ops(dfg)
        self._visits_for_bounds += _VISITS_FOR_BOUNDS * len(dfg.nodes)
        bounds = find_bounds(dfg, self._fabric, self._options.pins)
        workload = self._workload(result)
        launching = workload.launches * launch_cycles(manifest_of(dfg), self.objective.host)
        workload = replace(workload, host_cycles=launching + self._outer_cycles(result.depth))
        # The first candidate is what the user asked for, so its launch is left to fail and say so.
        is_first = not self._candidates
        broken = next(filter(workload.breaks, dfg.assumptions), None) if not is_first else None
        if broken is not None:
            if result.dfg.speculative:
                return self._bounded(result.without_speculation())
            raise UnsupportedError(f"on this data it is not true that {broken.text}")
        size = self._fabric.memory.size or workload.peak_bytes
        if not is_first and result.depth > 1 and workload.peak_bytes > size:
            needed = f"{workload.peak_bytes:,} bytes"
            raise UnsupportedError(f"its least piece needs {needed} of the scratchpad's {size:,}")
        ii = max(bounds.lower, self._options.ii or 1)
        stalls = least_stalls(dfg, self._fabric, workload, ii)
        bound = self.objective.bound(dfg, workload, Pace(ii, bounds.critical_path, stalls))
        return Candidate(result, dfg, workload, bounds, bound)

    def _workload(self, result: PassResult) -> Workload:
        if self._tools.profile:
            profile = self._tools.profile(result.depth)
            if profile.samples:
                return measured_workload(result.dfg, profile)
        counted = self.builder.deepest_counted
        # Nothing is known of the levels of an irregular nest.
        unknown = (LiveIn("", "i64"),) * (max(self._levels, result.depth) - counted)
        counts = (*unknown, *(self.builder.start(counted).dfg.counts or [LiveIn("", "i64")]))
        outer_counts = counts[: -result.depth]
        source_counts = counts[-result.depth :]
        return assumed_workload(result.dfg, outer_counts, source_counts, result.unroll)

    def _outer_cycles(self, depth: int) -> int:
        """What the host spends in the levels that a deeper graph would take from it."""
        if depth >= self._levels:
            return 0
        nest = self._tools.nest_cycles()[: self._levels]
        if len(nest) <= depth:
            return 0
        saved = self._tools.saved_beside(self._levels) - self._tools.saved_beside(depth)
        return max(nest[-1] - nest[depth - 1] - saved, 0)

    def _require_pinned_ops(self, dfg: Dfg) -> None:
        """Each depth of a nest numbers its ops anew, so a name alone may be another op's."""
        for name in self._options.pins:
            node = dfg.by_name.get(name)
            op = None if node is None else (node.opcode.name, node.arrays, node.place)
            if op is None or self._pinned.setdefault(name, op) != op:
                raise UnsupportedError(f"it removes the pinned op '{name}'")

    def _map(self, candidate: Candidate, options: MapOptions) -> None:
        """The candidate keeps the best answer that it has had."""
        if self._tools.mapper is None:
            candidate.cost = candidate.bound if self.fits(candidate) else None
            return
        dfg = candidate.dfg
        workload = candidate.workload
        accesses = launch_accesses(candidate.result.dfg, dfg, self._fabric, workload)
        answer = self._tools.mapper(dfg, replace(options, accesses=accesses))
        self._budget.work += answer.work
        self.cut_short |= answer.cut_short
        mapping = answer.mapping
        if mapping is None:
            candidate.answer = candidate.answer or answer
            return
        length = schedule_length(dfg, self._fabric, mapping)
        stalls = predicted_stalls(candidate.result.dfg, mapping, self._fabric, workload)
        cost = self.objective.price(dfg, mapping, workload, Pace(mapping.ii, length, stalls))
        if candidate.cost is None or cost < candidate.cost:
            one_trip = replace(workload, iterations=workload.launches)
            candidate.answer = answer
            candidate.cost = cost
            candidate.one_trip_cost = self.objective.bound(dfg, one_trip, Pace(mapping.ii, length))
