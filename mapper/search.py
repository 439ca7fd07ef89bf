"""The anytime search: any legal mapping first, then a lower II, then a shorter schedule.

Trying each II from the bound upwards would spend the most on the lowest, which are the least likely
to work. So the search climbs in growing strides, with a quick try at each II, until it has a
mapping to fall back on. It then bisects the IIs that it skipped, gives the one below the best
growing allowances, shortens the schedule, and at last spreads the accesses over the banks. It
can be stopped at any point.

A failed try proves nothing. Only a bound makes an II optimal or a loop impossible.

The numbers below steer effort and never legality. They are rules of thumb, and
`benchmarks/mapping.py` is the measure of a change to one.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile

from cgra.dfg.graph import Dfg
from cgra.mapper.answer import WORK_PER_SECOND, Bounds, Cause, MapAnswer, MapOptions, Status
from cgra.mapper.attempt import Attempt, quick_allowance
from cgra.mapper.bounds.lifetimes import proof_against
from cgra.mapper.bounds.limit import Limit
from cgra.mapper.bounds.mii import bounds_of, raised
from cgra.mapper.checker import check
from cgra.mapper.clock import Clock, OutOfTimeError
from cgra.mapper.effort import Effort
from cgra.mapper.graph.problem import Problem
from cgra.mapper.graph.snapshot import Snapshot
from cgra.mapper.place.native.library import core
from cgra.mapper.place.placer import Placer
from cgra.mapper.place.tables import CoreGraph
from cgra.mapper.realise import realise
from cgra.mapper.shortening import Shortener
from cgra.models.fabric import Fabric
from cgra.wording import counted

# Nominal seconds to build the routing graph and the bounds, and to realise and check the mapping.
_SETUP_COST_PER_SIGNAL = 1e-5
_SETUP_COST_PER_OP = 8e-5

# The climb's strides are 1, 1, 2, 3, 5, 8 and so on, and longer where a try ended far from a
# mapping. Each further climb has a larger allowance.
_FIRST_STRIDE = 0.5
_STRIDE_GROWTH = 1.6
_CLIMB_GROWTH = 4
# Even a quick try takes a while on a large graph, so its climb starts at an easy II.
_OPS_FOR_EASY_START = 500
_EASY_START = 1.5

# The nominal seconds that may go to a lower II at the default time limit: some, and more per op.
_IMPROVE_WORK = 0.2
_IMPROVE_WORK_PER_OP = 1e-3
_IMPROVE_GROWTH = 2
# One II less gains 1/II, so above this II the effort falls with the gain, to a few quick tries.
_II_FOR_FULL_EFFORT = 10
_LEAST_TRIES = 4
# An II at which this many conflicts stay, and one more for so many ops, gets this part of it.
_HOPELESS_CONFLICTS = 4
_OPS_PER_HOPELESS_CONFLICT = 50
_SHARE_IF_HOPELESS = 0.3
# From this allowance on, CP-SAT gets half. A proof about one recurrence gets at least the other.
_ALLOWANCE_FOR_SAT = 1.0
_ALLOWANCE_TO_REFUTE = 0.1

# Shortening gets the work of so many quick tries, and at least these nominal seconds. A graph that
# gives structure only is never launched, so no cycles depend on its length.
_TRIES_TO_SHORTEN = 0.5
_LEAST_WORK_TO_SHORTEN = 0.03
_LEAST_WORK_IF_STRUCTURAL = 0.0015

# Spreading accesses over the banks gets the work of so many quick tries, within these seconds.
_TRIES_TO_SPREAD = 15
_LEAST_WORK_TO_SPREAD = 0.05
_MOST_WORK_TO_SPREAD = 0.2

# A placer keeps a price for each vertex in each context. This many take about a gigabyte.
_MOST_PRICES = 1 << 25

_UNKNOWN_BOUNDS = Bounds(
    res_mii=1,
    rec_mii=1,
    lower=1,
    cause="unknown",
    explanation="The time ran out before the bounds were known.",
    recurrence=(),
    critical_path=1,
)


def map_dfg(
    dfg: Dfg,
    fabric: Fabric,
    options: MapOptions | None = None,
    progress: Callable[[str], None] | None = None,
) -> MapAnswer:
    """Map a lowered or structure-only graph. The time limit or Ctrl-C gives the best so far."""
    options = options or MapOptions()
    # The first use on a machine builds the core, which is no part of any search.
    core()
    with _collector_paused():
        return _map(dfg, fabric, options, progress)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The tables are many small objects in no cycle. Looking for one took a third of their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _map(
    dfg: Dfg, fabric: Fabric, options: MapOptions, progress: Callable[[str], None] | None
) -> MapAnswer:
    clock = Clock(options.time_limit)
    effort = Effort(clock)
    try:
        search = _Search(Problem(dfg, fabric, options.pins, clock), options, effort, progress)
    except OutOfTimeError:
        reason = _out_of_time(options)
        return MapAnswer("not-found", None, _UNKNOWN_BOUNDS, clock.seconds, reason, cut_short=True)
    cut_short = False
    try:
        search.run()
    except OutOfTimeError:
        cut_short = True
    except KeyboardInterrupt:
        if search.best is None:
            raise
        cut_short = True
    mapping = None
    status: Status = "impossible" if search.lowest > search.highest else "not-found"
    if search.best is not None:
        status = "mapped"
        mapping = realise(search.problem, search.snapshot(search.best))
        check(dfg, fabric, mapping)
    return MapAnswer(
        status, mapping, search.bounds, clock.seconds, search.reason(), cut_short, effort.spent
    )


def _out_of_time(options: MapOptions) -> str:
    if options.method == "exact":
        return (
            "CP-SAT alone found no mapping within its limits of work and size, and none was proved "
            "impossible; use `mapper.method: auto`, or for a small graph raise mapper.time_limit"
        )
    if options.first_only:
        return "a quick try found no mapping, and none was proved impossible"
    return (
        f"no mapping was found in the time allowed ({options.time_limit:g} s), and none was proved "
        "impossible; raise mapper.time_limit, or give the model more registers, links or PEs"
    )


class _Search:
    """The state of one search: the bounds, an attempt for each II tried, and the best so far."""

    def __init__(
        self,
        problem: Problem,
        options: MapOptions,
        effort: Effort,
        progress: Callable[[str], None] | None,
    ) -> None:
        self.problem = problem
        self.options = options
        self.effort = effort
        self.bounds = bounds_of(problem)
        limits = (problem.fabric.contexts, options.max_ii, options.ii)
        self.highest = min(limit for limit in limits if limit is not None)
        self.best: Placer | Snapshot | None = None
        self._say = progress or (lambda text: None)
        self._attempts: dict[int, Attempt] = {}
        self._work = options.time_limit * WORK_PER_SECOND if options.work is None else options.work
        self._quick = quick_allowance(problem)
        # Whoever raises the time limit wants it used, so work on the II grows faster than it.
        self._generosity = max(self._work / (MapOptions.time_limit * WORK_PER_SECOND), 1) ** 2
        self._highest_to_try = min(self.highest, _MOST_PRICES // problem.network.size)
        self._proofs_tried: set[int] = set()
        effort.spent += _SETUP_COST_PER_SIGNAL * len(problem.fabric.signals)
        effort.spent += _SETUP_COST_PER_OP * len(problem.ops)

    @property
    def lowest(self) -> int:
        return max(self.bounds.lower, self.options.ii or 1)

    @cached_property
    def _graph(self) -> CoreGraph:
        return CoreGraph(self.problem)

    @staticmethod
    def snapshot(found: Placer | Snapshot) -> Snapshot:
        return found.snapshot() if isinstance(found, Placer) else found

    def run(self) -> None:
        if self.options.method == "exact":
            self._solve_exactly()
            return
        self._find()
        if self.best is not None and not self.options.first_only:
            self._lower_ii()
            self._shorten(self.best)
            self._spread(self.best)

    def reason(self) -> str:
        """Why there is no mapping, or why its II is not known to be the lowest."""
        bounds = self.bounds
        fabric = self.problem.fabric
        best = self.best
        if best is not None:
            if best.ii == bounds.lower:
                return ""
            if self.options.ii is not None:
                return f"II {best.ii} was asked for"
            return f"II {best.ii - 1} was neither found nor proved impossible in the time allowed"
        if self._highest_to_try < self.lowest <= self.highest:
            return (
                f"II {self.lowest} is too high to search on so large an array, where the limit is "
                f"{self._highest_to_try}; use a smaller array"
            )
        if self.lowest <= self.highest:
            return _out_of_time(self.options)
        if bounds.first_cause is Cause.WIRING:
            return f"proved impossible at any II. {bounds.explanation}"
        contexts = counted(fabric.contexts, "context")
        room = f"model '{fabric.name}' has {contexts} (`contexts` sets that)"
        if self.highest < fabric.contexts:
            room = f"at most {self.highest} was asked for"
        needs = f"II {self.lowest} or more" if self.lowest == bounds.lower else f"II {self.lowest}"
        return f"proved impossible: the loop needs {needs}, and {room}. {bounds.explanation}"

    def _solve_exactly(self) -> None:
        from cgra.mapper.sat.alone import ExactAlone

        if self.lowest <= self.highest:
            self._disprove(self.bounds.lower)
        iis = range(self.lowest, self.highest + 1)
        at_bound = self.lowest == self.bounds.lower
        exact = ExactAlone(self.problem, iis, at_bound, self.effort, self._work, self.options.seed)
        for step in exact.steps(self._say):
            if isinstance(step, Limit):
                self.bounds = raised(self.bounds, step)
            else:
                self.best = step

    def _find(self) -> None:
        """Climb from the bound in growing strides. If nothing gives, climb again more slowly."""
        allowance = self._quick
        ii = self.lowest
        if len(self.problem.ops) >= _OPS_FOR_EASY_START and not self.options.first_only:
            ii = max(min(int(ii * _EASY_START), self._highest_to_try), ii)
        while self.effort.spent < self._work:
            stride = _FIRST_STRIDE
            tried = False
            while ii <= self._highest_to_try and (left := self._work - self.effort.spent) > 0:
                if not self._attempt(ii).exhausted:
                    tried = True
                    if self._try(ii, min(allowance, left)):
                        return
                share_in_conflict = min(self._attempt(ii).conflicts / len(self.problem.ops), 1)
                stride = max(stride * _STRIDE_GROWTH, ii * share_in_conflict)
                onward = min(ii + max(int(stride), 1), self._highest_to_try)
                ii = max(onward, ii + 1) if self.lowest <= ii else self.lowest
            if not tried or self.options.first_only:
                return
            allowance *= _CLIMB_GROWTH
            ii = self.lowest

    def _lower_ii(self) -> None:
        """Bisect the IIs that the climb skipped, then press on the one below the best."""
        allowance = self._quick
        start = self.effort.spent
        while self.best is not None and (left := self._work - self.effort.spent) > 0:
            below = range(self.best.ii - 1, self.lowest - 1, -1)
            if skipped := list(takewhile(lambda ii: ii not in self._attempts, below)):
                self._try(skipped[len(skipped) // 2], min(self._quick, left))
                start = self.effort.spent
                continue
            ii = next((ii for ii in below if not self._attempt(ii).exhausted), None)
            if ii is None:
                return
            left = min(left, start + self._worth(ii) - self.effort.spent)
            if left <= 0:
                if not self._refute(ii):
                    return
            elif self._try(ii, min(allowance, left)):
                start = self.effort.spent
            else:
                allowance *= _IMPROVE_GROWTH

    def _worth(self, ii: int) -> float:
        """The work that an II deserves, by what it would gain and how near its runs have come."""
        ops = len(self.problem.ops)
        work = _IMPROVE_WORK + _IMPROVE_WORK_PER_OP * ops
        work = max(work * min(_II_FOR_FULL_EFFORT / ii, 1), _LEAST_TRIES * self._quick)
        if self._attempt(ii).conflicts > _HOPELESS_CONFLICTS + ops / _OPS_PER_HOPELESS_CONFLICT:
            work *= _SHARE_IF_HOPELESS
        return work * self._generosity

    def _try(self, ii: int, allowance: float) -> bool:
        best = f", best so far {self.best.ii}" if self.best else ""
        self._say(f"trying II {ii} (bound {self.bounds.lower}{best})")
        attempt = self._attempt(ii)
        is_long = allowance >= max(_ALLOWANCE_FOR_SAT, _CLIMB_GROWTH**2 * self._quick)
        found: Placer | Snapshot | None = attempt.place(allowance / 2 if is_long else allowance)
        if found is None and self._disprove(ii):
            return False
        if found is None and is_long and not self._refute(ii):
            found = attempt.solve(allowance / 2)
        if found is not None:
            self.best = found
        return found is not None

    def _disprove(self, ii: int) -> bool:
        """The quick proofs that hold for any schedule, once for each bound."""
        if ii != self.bounds.lower or ii in self._proofs_tried:
            return False
        self._proofs_tried.add(ii)
        return self._raise(proof_against(self.problem, ii))

    def _refute(self, ii: int) -> bool:
        left = min(self._work - self.effort.spent, max(self._worth(ii) / 2, _ALLOWANCE_TO_REFUTE))
        return ii == self.bounds.lower and self._raise(self._attempt(ii).refute(left))

    def _raise(self, limit: Limit | None) -> bool:
        if limit is not None:
            self.bounds = raised(self.bounds, limit)
        return limit is not None

    def _shorten(self, best: Placer | Snapshot) -> None:
        work = self.options.shorten
        if work is None:
            is_structural = self.problem.dfg.structural
            least = _LEAST_WORK_IF_STRUCTURAL if is_structural else _LEAST_WORK_TO_SHORTEN
            work = max(self._quick * _TRIES_TO_SHORTEN, least)
            work = min(work, self._work - self.effort.spent)
        self._say(f"II {best.ii}, shortening a schedule of {best.length} cycles")
        at_ii = self._attempt(best.ii).at_ii
        shortener = Shortener(at_ii, self.effort, self.options.seed, self._quick)
        for shorter in shortener.shorter_ones(best, work):
            self.best = shorter

    def _spread(self, best: Placer | Snapshot) -> None:
        accesses = self.options.accesses
        # What CP-SAT found has no placer to copy.
        if accesses is None or not isinstance(best, Placer):
            return
        from cgra.mapper.spreading import Spreader

        self._say(f"II {best.ii}, spreading the accesses over the banks")
        work = max(self._quick * _TRIES_TO_SPREAD, _LEAST_WORK_TO_SPREAD)
        work = min(work, _MOST_WORK_TO_SPREAD, self._work - self.effort.spent)
        spreader = Spreader(best.at_ii, accesses, self.effort, self.options.seed, self._quick)
        for better in spreader.better_ones(best, work):
            self.best = better

    def _attempt(self, ii: int) -> Attempt:
        if ii not in self._attempts:
            self._attempts[ii] = Attempt(self._graph, ii, self.effort, self.options.seed)
        return self._attempts[ii]
