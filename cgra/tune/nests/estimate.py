"""Estimates a nest's total cycles from its tree alone, in a fraction of a millisecond.

Each innermost loop gets the II that its ops and its recurrence allow, and each launch its fixed
costs. The host runs the rest. Unroll-and-jam is never carried out for this: its factors only scale
the counts, so all of them can be tried.

The estimate only ranks schedules. The search runs the best few, and believes the runs.
"""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from math import ceil, inf, prod
from typing import NamedTuple

from cgra.models.fabric import Fabric
from cgra.models.hosts.schema import Host
from cgra.models.pattern import parse_pattern
from cgra.nest.tree import LoopNest
from cgra.tune.fill import most_ops, usable_slots
from cgra.tune.nests.levels import Level, Values, chains, levels_of
from cgra.tune.nests.operations import Jam, Jams, OpCounts
from cgra.tune.nests.traffic import ByLevel, LoopSpeed, LoopTraffic
from cgra.tune.nests.work import Delays, NestWork, delays_of

# The factor by which each loop is jammed.
Factors = Mapping[Level, int]

# These are fitted to runs. `benchmarks/suites.py` measures a change to one.
_FILL_OF_PORTS = 0.95
# So many ops count as doubling the II, since a large graph reaches its bound less often.
_OPS_TO_DOUBLE = 1200
_UNROLL_FACTORS = (1, 2, 3, 4, 6, 8)
# The words of each array that one iteration of a packed loop may move.
_PACKED_WORDS = (1, 2, 4, 8)
# What it takes to notice the end of a row, in a graph that covers two levels.
_OPS_TO_FLATTEN = 3
# The host's cycles to start any launch or to go round a loop, and to hand over one value.
_HOST_CYCLES_PER_VISIT = 5
_HOST_CYCLES_PER_VALUE = 2
# A graph whose carried values take more of the registers, latches and outputs is seldom routed.
_HELD_SHARE = 0.55
# The corners of a triangle are long code, in which each op waits for the one before.
_WEIGHT_OF_CORNERS = 1.5


class Capacity:
    """What a model can do in a cycle, as far as the estimate needs it. `most_ii` caps the II.

    A search for the least energy gains nothing by transfers that hide, so it `pays_all_transfers`.
    """

    def __init__(
        self,
        fabric: Fabric,
        host: Host,
        most_ii: int | None = None,
        pays_all_transfers: bool = False,
    ) -> None:
        self.fabric = fabric
        self.pays_all_transfers = pays_all_transfers
        self.has_data_in_place = not fabric.has_scratchpad
        self.host = host
        self.most_ii = most_ii or fabric.contexts
        self.most_ops = most_ops(fabric)
        usable = (name for name in fabric.compounds if name in fabric.units_with)
        self.compounds = {name: parse_pattern(fabric.compounds[name]) for name in usable}
        self.most_held = _HELD_SHARE * sum(signal.clocked for signal in fabric.signals)
        self._slots = usable_slots(fabric)
        memory = fabric.memory
        ports = min(len(memory.ports), memory.banks or inf, len(self._units("load")))
        self._ports = max(ports, 1)

    def with_data_in_place(self) -> "Capacity":
        """Good tiles hide most transfers, so the best shape without them is worth tiling."""
        other = copy(self)
        other.has_data_in_place = True
        return other

    def lanes(self, element_bytes: int | None) -> int:
        """How many such elements a packed op works on."""
        width = 8 * (element_bytes or 0)
        return self.fabric.width // width if width in self.fabric.lanes else 1

    def latency(self, name: str) -> int:
        timing = self.fabric.units[min(self._units(name))].ops.get(name)
        return timing.latency if timing else 1

    def ops(self, counts: OpCounts) -> int:
        """Without address generators, each stream needs a counter."""
        return counts.total + (0 if self.fabric.stream_depth else counts.streams)

    def cycles(self, counts: OpCounts, extra_ops: int = 0) -> float:
        """The II that the busiest resource allows, before it is rounded up."""
        accesses = counts.by_name["load"] + counts.by_name["store"]
        limits = [(self.ops(counts) + extra_ops) / self._slots, accesses / self._ports]
        if accesses > self._ports:
            limits.append(accesses / self._ports / _FILL_OF_PORTS)
        for units in {self._units(name) for name in counts.by_name}:
            confined = (name for name in counts.by_name if self._units(name) <= units)
            limits.append(sum(counts.by_name[n] * self._busy(n) for n in confined) / len(units))
        return max(limits)

    def host_cycles(self, counts: OpCounts) -> float:
        cycles = self.host.cycles
        prices = {"load": cycles.load, "store": cycles.store, "mul": cycles.mul}
        prices |= {"fadd": cycles.float_add, "fsub": cycles.float_add, "fmul": cycles.float_mul}
        prices |= {"fdiv": cycles.float_div, "sqrt": cycles.float_sqrt}
        # The host chooses by a branch round a move, and takes that branch half of the time.
        prices["select"] = 2 * cycles.int + self.host.penalties.taken_branch // 2
        computing = sum(prices.get(name, cycles.int) * n for name, n in counts.by_name.items())
        return computing + counts.streams * cycles.int

    def _units(self, name: str) -> frozenset[int]:
        """An op that goes by another name on the array is taken to be everywhere."""
        return self._units_by_name.get(name) or self._all_units

    def _busy(self, name: str) -> int:
        timing = self.fabric.units[min(self._units(name))].ops.get(name)
        return 1 if timing is None or timing.pipelined else timing.latency

    @cached_property
    def _units_by_name(self) -> dict[str, frozenset[int]]:
        return {name: frozenset(units) for name, units in self.fabric.units_with.items()}

    @cached_property
    def _all_units(self) -> frozenset[int]:
        return frozenset(range(len(self.fabric.units)))


class Estimate(NamedTuple):
    """The cycles of one run of a nest, and the ops of its largest graph before unrolling."""

    cycles: float
    ops: int = 0

    def plus(self, other: "Estimate", share: float = 1.0) -> "Estimate":
        return Estimate(self.cycles + share * other.cycles, max(self.ops, other.ops))


class NestEstimator:
    """Estimates one nest as it stands, for any factors of unroll-and-jam."""

    def __init__(self, nest: LoopNest, values: Values, capacity: Capacity) -> None:
        self.levels = levels_of(nest, values)
        self.capacity = capacity
        self._work = NestWork(nest, values, capacity.compounds)
        self._delays: dict[Level, Delays] = {}
        self._speeds: dict[tuple[Level, Jams], LoopSpeed] = {}
        self._bodies: dict[tuple[Level, Jams], Estimate] = {}

    def estimate(self, factors: Factors) -> Estimate:
        total = Estimate(0)
        for level in self.levels:
            total = total.plus(self._level(level, (), factors))
        if self.capacity.has_data_in_place:
            return total
        return total.plus(Estimate(self.all_moving(factors)))

    def cycles_with_transfers(self, factors: Factors) -> float:
        moving = self.all_moving(factors) if self.capacity.has_data_in_place else 0
        return self.estimate(factors).cycles + moving

    def moving(self, chain: tuple[Level, ...], factors: Factors, sizes: ByLevel) -> float:
        """The cycles that the scratchpad adds to an innermost loop, in tiles of these `sizes`."""
        jammed = (level for level in chain if factors.get(level, 1) > 1)
        jams = tuple(Jam(each.loop.index, each.loop.step, factors[each]) for each in jammed)
        level = chain[-1]
        if (level, jams) not in self._speeds:
            cycles = self._innermost(level, jams).cycles / prod(jam.factor for jam in jams)
            hiding = 0 if self.capacity.pays_all_transfers else cycles
            launch = self._launch(level, jams) + self.delays(level).length
            self._speeds[level, jams] = LoopSpeed(hiding, launch)
        return self.traffic[chain].cycles(self._speeds[level, jams], factors, sizes)

    @cached_property
    def traffic(self) -> dict[tuple[Level, ...], LoopTraffic]:
        """For the chain of levels down to each innermost loop that runs."""
        busy = (each for each in chains(self.levels) if not each[-1].inner and each[-1].iterations)
        return {chain: LoopTraffic(chain, self._work, self.capacity.fabric) for chain in busy}

    def all_moving(self, factors: Factors) -> float:
        return sum(self.moving(chain, factors, {}) for chain in self.traffic)

    def delays(self, level: Level) -> Delays:
        if level not in self._delays:
            self._delays[level] = delays_of(self._work, level.loop, self.capacity.latency)
        return self._delays[level]

    def ops(self, level: Level) -> int:
        """Of an innermost loop's graph."""
        return self.capacity.ops(self._work.in_each_iteration(level.loop, ()))

    def _level(self, level: Level, jams: Jams, factors: Factors) -> Estimate:
        """As if the level ran as often as it does without the `jams` round it."""
        if not level.iterations:
            return Estimate(0)
        if not level.inner:
            return self._innermost(level, jams)
        factor = factors.get(level, 1)
        left_over = level.left_over(factor) / level.iterations
        jam = Jam(level.loop.index, level.loop.step, factor)
        total = Estimate(0)
        if left_over < 1:
            grouped = self._body(level, (*jams, jam) if factor > 1 else jams, factors)
            total = total.plus(grouped, (1 - left_over) / factor)
        return total.plus(self._body(level, jams, factors), left_over) if left_over else total

    def _body(self, level: Level, jams: Jams, factors: Factors) -> Estimate:
        if level.loop.level > 2:
            return self._by_host(level, jams, factors)
        if jams and any(self._held(each, jams) > self.capacity.most_held for each in level.inner):
            return Estimate(inf)
        if (level, jams) not in self._bodies:
            options = self._by_host(level, jams, factors), self._flattened(level, jams)
            self._bodies[level, jams] = min(options)
        return self._bodies[level, jams]

    def _held(self, level: Level, jams: Jams) -> int:
        """The values that an innermost loop keeps from one iteration to the next."""
        carried = sum(self._work.copies_of(name, jams) for name in level.loop.carried)
        counts = self._work.in_each_iteration(level.loop, jams)
        return carried + (0 if self.capacity.fabric.stream_depth else counts.streams)

    def _by_host(self, level: Level, jams: Jams, factors: Factors) -> Estimate:
        own = self.capacity.host_cycles(self._work.between_loops(level.loop, jams))
        total = Estimate(level.iterations * (own + _HOST_CYCLES_PER_VISIT))
        for inner in level.inner:
            total = total.plus(self._level(inner, jams, factors))
            for jam in jams:
                if jam.counter in inner.bound_symbols and inner.iterations:
                    others = tuple(each for each in jams if each is not jam)
                    total = total.plus(self._corners(inner, jam, others, factors))
        return total

    def _corners(self, level: Level, jam: Jam, others: Jams, factors: Factors) -> Estimate:
        """Jammed rows of a triangle share the shortest one's range, and the host runs the rest."""
        bodies = (jam.factor - 1) * jam.factor / 2 * level.starts
        if level.inner:
            return Estimate(self._level(level, others, factors).cycles * bodies / level.iterations)
        counts = self._work.in_each_iteration(level.loop, others)
        return Estimate(bodies * _WEIGHT_OF_CORNERS * self.capacity.host_cycles(counts))

    def _innermost(self, level: Level, jams: Jams) -> Estimate:
        if (level, jams) not in self._bodies:
            counts = self._work.in_each_iteration(level.loop, jams)
            launching = level.starts * self._launch(level, jams)
            fastest = self._on_array(level, jams)
            running = min(
                self._running(level, fastest, level.mean_trips, level.starts),
                self._packed(level, counts, OpCounts(Counter(), 0), level.starts),
            )
            self._bodies[level, jams] = Estimate(launching + running, self.capacity.ops(fastest))
        return self._bodies[level, jams]

    def _on_array(self, level: Level, jams: Jams) -> OpCounts:
        return min(self._work.forms_of_iteration(level.loop, jams), key=self.capacity.cycles)

    def _flattened(self, level: Level, jams: Jams) -> Estimate:
        """With both levels in one graph, the code between the loops takes slots in every turn."""
        inner, *others = level.inner
        indices = {level.loop.index, *(jam.counter for jam in jams)}
        if others or indices & inner.bound_symbols or not inner.iterations:
            return Estimate(inf)
        if inner.loop.trips is None and self._work.updates_the_same_row(inner.loop, level.loop):
            # A row might have only one element, so each load would wait for the last store.
            return Estimate(inf)
        parts = (
            self._work.in_each_iteration(inner.loop, jams),
            self._work.hoisted(inner.loop, jams),
            self._work.between_loops(level.loop, jams),
        )
        between_rows = parts[1].plus(parts[2])
        counts = self._on_array(inner, jams).plus(between_rows)
        restarted = sum(self._work.copies_of(name, jams) for name in inner.loop.carried)
        extra = _OPS_TO_FLATTEN + restarted + parts[1].total + parts[0].streams // 2
        # The caller takes one share of this for each group, but a group is no launch of its own.
        is_jammed = jams and jams[-1].counter == level.loop.index
        starts = level.starts * (jams[-1].factor if is_jammed else 1)
        running = min(
            self._running(inner, counts, inner.iterations / starts, starts, extra),
            self._packed(inner, parts[0], between_rows, starts, extra),
        )
        launching = starts * (self._launch(inner, ()) + _HOST_CYCLES_PER_VALUE * counts.streams)
        return Estimate(launching + running, self.capacity.ops(counts) + extra)

    def _launch(self, level: Level, jams: Jams) -> float:
        work = self._work
        hoisted = work.hoisted(level.loop, jams)
        values = work.in_each_iteration(level.loop, jams).streams + hoisted.streams
        values += sum(work.copies_of(name, jams) for name in level.loop.carried)
        host = self.capacity.host_cycles(hoisted) + _HOST_CYCLES_PER_VALUE * values
        return self.capacity.fabric.costs.launch + _HOST_CYCLES_PER_VISIT + host

    def _running(
        self, level: Level, counts: OpCounts, trips: float, starts: float, extra_ops: int = 0
    ) -> float:
        """The array's cycles at the best unroll factor, with one load of the configuration."""
        capacity = self.capacity
        ops = capacity.ops(counts) + extra_ops
        delays = self.delays(level)
        least = capacity.cycles(counts, extra_ops)
        # A chain of one-cycle ops, such as a sum of integers, becomes a tree when it is unrolled.
        recurrence = delays.recurrence if delays.recurrence > 1 else 0
        if recurrence and extra_ops:
            recurrence += 1  # In a flattened graph, a `select` starts it anew for each row.
        best = inf
        for factor in _UNROLL_FACTORS:
            ii = max(ceil(factor * max(least, recurrence)), 1)
            if ii > capacity.most_ii or (factor * ops > capacity.most_ops and factor > 1):
                break
            turns = (trips + (factor - 1) / 2) / factor
            launch = turns * ii * (1 + factor * ops / _OPS_TO_DOUBLE) + delays.length + 2 * ii
            best = min(best, starts * launch + ii * capacity.fabric.costs.configure_per_context)
        return best

    def _packed(
        self, level: Level, counts: OpCounts, once: OpCounts, starts: float, extra_ops: int = 0
    ) -> float:
        """The same with packed ops. However far a row is unrolled, `once` has only one copy."""
        capacity = self.capacity
        lanes = capacity.lanes(self._work.element_bytes(level.loop))
        delays = self.delays(level)
        if lanes == 1 or delays.recurrence > 1:
            return inf
        # A dot product adds what it multiplies, and a minimum or maximum needs no compare.
        counts = counts.fused("add", into="mul")
        once = once.fused("icmp", into="select")
        best = inf
        for words in _PACKED_WORDS:
            unrolled = once.plus(counts, words)
            ii = max(ceil(capacity.cycles(unrolled, extra_ops)), 1)
            is_too_large = words > 1 and words * capacity.ops(counts) > capacity.most_ops
            if ii > capacity.most_ii or is_too_large:
                break
            turns = level.starts * ceil(level.mean_trips / (words * lanes))
            running = turns * ii * (1 + (capacity.ops(unrolled) + extra_ops) / _OPS_TO_DOUBLE)
            filling = starts * (delays.length + 2 * ii)
            best = min(best, running + filling + ii * capacity.fabric.costs.configure_per_context)
        return best
