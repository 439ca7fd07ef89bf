"""Predicts a design's figures from bounds, with no graph built and nothing mapped.

Each run so far has left the op counts of its graphs. On another design those counts give a lower
bound on each loop's II, as the mapper's ResMII does, and the run's cycles move as that bound has.
Where transfers overlap with computing, only the longer of the two counts.

A run says most about designs like its own, so the prediction is a mean over the nearest few. Every
new run thus corrects the predictions round it. They only choose what is run, and are never shown.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from cgra.explore.demand import KernelDemand, LoopDemand
from cgra.explore.design import DesignProposal, MeasuredDesign, figures_of
from cgra.explore.editing import OPTIONAL_CLASSES, class_of
from cgra.explore.figures import AREA, CYCLES, ENERGY, Figures, mean, over_kernels, ratio
from cgra.explore.sketches import DesignSketch, sketch_of
from cgra.models.fabric import Pe
from cgra.models.pattern import parse_pattern

# These were chosen by eye, from runs of the bundled workloads.
_NEIGHBOURS = 3
# Runs that lie nearer than this, in doublings, count about alike.
_NEAR = 0.3
# Unrolling cannot divide an iteration's time without end.
_LEAST_II = 0.5
# The tuner evens out the rounding of II by unrolling, up to a graph of about so many ops.
_UNROLLED_OPS = 64
# II grows by this power of the factor by which a design has fewer links, or fewer registers.
_ROUTING_POWER = 0.2
# A launch is cut into pieces. This share of the cycles is added for each halving of its room.
_PER_HALVING = 0.12
# A graph that comes near the last context gives way to one that is less unrolled.
_USABLE_CONTEXTS = 0.75
_CONTEXTS_POWER = 0.5
# A loop that would keep every bank busy stalls for this share of its cycles.
_STALLS_AT_FULL_LOAD = 0.4
# Transfers and computing overlap as in a norm of this order: fully, unless they are about equal.
_OVERLAP = 4

# What decides which graphs a kernel gets: the width, and the optional classes that it may use.
_Family = tuple[int, frozenset[str]]


class PricedDesign(NamedTuple):
    """A proposal with the figures that it is expected to have."""

    proposal: DesignProposal
    figures: Figures


class _Run:
    """One kernel's run on one design, which can be scaled to another."""

    def __init__(self, design: DesignSketch, demand: KernelDemand, figures: Figures) -> None:
        self.design = design
        self.figures = figures
        self.demand = demand
        self._bounds = [_bound(design, loop) for loop in demand.loops]
        self._registers = 1 + max((count for _, count in demand.registers), default=0)
        self._own_cycles = self._busy_cycles(design)

    def extra_cycles(self, design: DesignSketch) -> float:
        """Of the array. Infinite if the design lacks one of the run's ops."""
        return self._busy_cycles(design) - self._own_cycles

    def _busy_cycles(self, design: DesignSketch) -> float:
        own = self.design
        costs = design.frame.fabric.costs
        poorer = own.frame.links / design.frame.links
        poorer *= max(min(self._registers, own.frame.registers) / design.frame.registers, 1)
        computing = 0.0
        configuring = 0.0
        for loop, own_bound in zip(self.demand.loops, self._bounds, strict=True):
            bound = _bound(design, loop)
            if bound == math.inf:
                return math.inf
            # The slots that the mapper left empty fill up on a smaller array.
            slack = (loop.ii - own_bound) * min(bound / own_bound, 1)
            ii = _rounded(max((bound + slack) * poorer**_ROUTING_POWER, min(bound, loop.ii)), loop)
            slower = _hindrance(design, loop, ii) / _hindrance(own, loop, loop.ii)
            computing += (loop.ii * loop.iterations + loop.stalls) * ii / loop.ii * slower
            configuring += ii * loop.loads * costs.configure_per_context
        moving = self.demand.dma_cycles * ratio(
            own.frame.fabric.costs.dma_bytes_per_cycle or 1, costs.dma_bytes_per_cycle or 1
        )
        order = _OVERLAP if costs.dma_overlap else 1
        return configuring + float((computing**order + moving**order) ** (1 / order))


class _Kernel:
    """The runs of one kernel, by the index of their designs."""

    def __init__(self, runs: Mapping[int, _Run]) -> None:
        self._runs = runs
        self._peak_bytes = max((run.demand.peak_bytes for run in runs.values()), default=0)
        loops = (loop for run in runs.values() for loop in run.demand.loops)
        self._optional = OPTIONAL_CLASSES & {class_of(op) for loop in loops for op in loop.ops}
        self._families = defaultdict[_Family, list[int]](list)
        for index, run in runs.items():
            self._families[self._family(run.design)].append(index)

    def price(self, design: DesignSketch, distances: Sequence[float]) -> Figures | None:
        """From the runs that had the same choice of graphs, or else from those with less."""
        width, classes = self._family(design)
        narrower = (family for family in self._families if family[0] <= width)
        for family in sorted(narrower, key=lambda each: (-each[0], len(each[1] ^ classes))):
            found: list[Figures] = []
            nearness = []
            for index in sorted(self._families[family], key=distances.__getitem__):
                if figures := self._scaled(self._runs[index], design):
                    found.append(figures)
                    nearness.append((distances[index] + _NEAR) ** -3)
                if len(found) == _NEIGHBOURS:
                    break
            if found:
                names = [name for name in found[0] if all(name in each for each in found)]
                return {name: mean([each[name] for each in found], nearness) for name in names}
        return None

    def _family(self, design: DesignSketch) -> _Family:
        return design.frame.fabric.width, self._optional & design.classes

    def _scaled(self, run: _Run, design: DesignSketch) -> Figures | None:
        extra = run.extra_cycles(design)
        if extra == math.inf:
            return None
        before = run.figures
        array = max(before["cycles"] + extra, 0)
        cycles = before[CYCLES] + array - before["cycles"]
        cycles *= self._cutting(design) / self._cutting(run.design)
        prices = design.frame.model.energy
        pe_cycles = array * design.pes - before["cycles"] * run.design.pes
        energy = before[ENERGY] + pe_cycles * (prices.pe_cycle + prices.context)
        slower = ratio(cycles, before[CYCLES])
        hungrier = ratio(max(energy, before[ENERGY] / 2), before[ENERGY])
        factors = {CYCLES: slower, "total_time_us": slower}
        factors |= {"cycles": ratio(array, before["cycles"])}
        factors |= {"speedup": 1 / slower, "calls_per_second": 1 / slower}
        factors |= {ENERGY: hungrier, "energy_pj": hungrier, "energy_ratio": 1 / hungrier}
        return {name: value * factors.get(name, 1) for name, value in before.items()}

    def _cutting(self, design: DesignSketch) -> float:
        room = design.memory.size or math.inf
        return 1 + _PER_HALVING * math.log2(max(self._peak_bytes / room, 1))


class DesignPricer:
    """Predicts the figures that are `wanted` of designs, from those that have run."""

    def __init__(self, designs: Sequence[MeasuredDesign], wanted: Iterable[str]) -> None:
        self._weights = designs[0].weights
        self._measured = [sketch_of(design.proposal, 0) for design in designs]
        names = {CYCLES, ENERGY, "cycles", *wanted} - {AREA}
        self._kernels = []
        for run in self._weights:
            runs = {}
            for index, (design, sketch) in enumerate(zip(designs, self._measured, strict=True)):
                if (outcome := design.outcomes[run]).has_totals:
                    figures = {k: v for k, v in figures_of(outcome).items() if k in names}
                    runs[index] = _Run(sketch, design.demands[run], figures)
            self._kernels.append(_Kernel(runs))

    def distances(self, design: DesignSketch) -> list[float]:
        """To each design that has run."""
        return [math.dist(design.position, other.position) for other in self._measured]

    def price(self, design: DesignSketch) -> Figures | None:
        """None if it lacks an op that every run of some kernel has used."""
        distances = self.distances(design)
        kernels = []
        for kernel in self._kernels:
            if (figures := kernel.price(design, distances)) is None:
                return None
            kernels.append({**figures, AREA: design.area})
        return over_kernels(kernels, list(self._weights.values()))


def _bound(design: DesignSketch, loop: LoopDemand) -> float:
    """Infinite if an op is missing."""
    needs: dict[frozenset[Pe], int] = {}
    for op, count in _fused(loop, design.compounds).items():
        if (sites := design.sites.get(op)) is None:
            return math.inf
        needs[sites] = needs.get(sites, 0) + count
    confined = [sum(n for other, n in needs.items() if other <= at) / len(at) for at in needs]
    ports = min(len(design.memory.ports), design.memory.banks or math.inf)
    return max(
        *confined,
        sum(needs.values()) / design.pes,
        loop.accesses / max(ports, 1),
        loop.rec_mii if loop.rec_mii > 1 else _LEAST_II,
    )


def _rounded(ii: float, loop: LoopDemand) -> float:
    """Only half of the way, so that a step towards the next whole II is seen to help."""
    copies = max(_UNROLLED_OPS // max(sum(loop.ops.values()), 1), 1)
    return (ii + math.ceil(round(ii * copies, 1)) / copies) / 2


def _hindrance(design: DesignSketch, loop: LoopDemand, ii: float) -> float:
    """The factor that bank conflicts and a lack of contexts add to a loop's time."""
    load = loop.accesses / ii / (design.memory.banks or math.inf)
    crowding = max(ii / max(_USABLE_CONTEXTS * design.contexts, 1), 1)
    return float((1 + _STALLS_AT_FULL_LOAD * load**3) * crowding**_CONTEXTS_POWER)


@cache
def _steps(pattern: str) -> Mapping[str, int]:
    return Counter(step.op for step in parse_pattern(pattern).steps)


def _fused(loop: LoopDemand, compounds: Mapping[str, str]) -> Mapping[str, int]:
    """The loop's ops once it uses these compound ops, the longest first as `fuse` does."""
    found = [(name, pattern) for name, pattern in compounds.items() if pattern in loop.patterns]
    if not found:
        return loop.ops
    ops = dict(loop.ops)
    for name, pattern in sorted(found, key=lambda item: -item[1].count("(")):
        steps = _steps(pattern)
        count = min(loop.patterns[pattern], *(ops.get(op, 0) // n for op, n in steps.items()))
        for op, each in steps.items():
            ops[op] = ops.get(op, 0) - each * count
        ops[name] = count
    return {op: count for op, count in ops.items() if count}
