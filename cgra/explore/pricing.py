"""Predicts a design's figures from bounds, with no graph built and nothing mapped.

Each run so far has left the op counts of its graphs. On another design those counts give a lower
bound on each loop's II, as the mapper's ResMII does, and the run's cycles are scaled by how that
bound has moved. The bound is not rounded up, since the tuner would choose another unroll factor.

A run says most about designs like its own, so the prediction is a mean over the nearest few. Every
new run thus corrects the predictions round it. They only choose what is run, and are never shown.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from cgra.explore.demand import KernelDemand, LoopDemand
from cgra.explore.design import DesignProposal, MeasuredDesign, figures_of
from cgra.explore.editing import class_of
from cgra.explore.figures import AREA, CYCLES, ENERGY, Figures, mean, over_kernels, ratio
from cgra.models.fabric import Fabric
from cgra.models.pattern import parse_pattern

# All of these are assumed, and not fitted.
_NEIGHBOURS = 3
# Unrolling cannot divide an iteration's time without end.
_LEAST_II = 0.5
# II grows by this power of the factor by which a design has fewer links, or fewer registers.
_ROUTING_POWER = 0.25
# A launch is cut into pieces. This share of the cycles is added for each halving of its room.
_PER_HALVING = 0.15
# A graph that needs more contexts than there are gives way to one that is less unrolled.
_CONTEXTS_POWER = 0.5
# A difference in width or lanes changes the graphs, and counts as so many doublings of a resource.
_OTHER_GRAPHS = 3.0


class PricedDesign(NamedTuple):
    """A proposal with the figures that it is expected to have."""

    proposal: DesignProposal
    figures: Figures


class _Resources:
    """What the bounds need to know of a design."""

    def __init__(self, design: DesignProposal) -> None:
        fabric = design.fabric
        self.fabric = fabric
        self.prices = design.model.energy
        self.sites = {op: frozenset(units) for op, units in fabric.units_with.items()}
        pes = len(fabric.units)
        roles = Counter(signal.role for signal in fabric.signals)
        self.links = 1 + roles["link"] / pes
        self.registers = 1 + roles["register"] / pes
        memory = fabric.memory
        counts: dict[str, float] = {}
        for op, units in self.sites.items():
            counts[class_of(op)] = max(counts.get(class_of(op), 0), 1 + len(units))
        counts |= {"PEs": pes**2, "links": self.links, "registers": self.registers}
        counts |= {"contexts": fabric.contexts, "banks": memory.banks or 2 * len(memory.ports) + 1}
        counts["bytes"] = math.sqrt(memory.size or 1)
        self._position = {name: math.log2(count) for name, count in counts.items()}

    def distance(self, other: "_Resources") -> float:
        """Squared, in doublings."""
        names = sorted(self._position.keys() | other._position.keys())
        apart = sum((self._position.get(n, 0) - other._position.get(n, 0)) ** 2 for n in names)
        if (self.fabric.width, self.fabric.lanes) != (other.fabric.width, other.fabric.lanes):
            apart += _OTHER_GRAPHS**2
        return apart

    def bound(self, loop: LoopDemand) -> float:
        """Infinite if an op is missing."""
        needs = Counter[frozenset[int]]()
        for op, count in _fused(loop, self.fabric).items():
            if op not in self.sites:
                return math.inf
            needs[self.sites[op]] += count
        confined = (sum(n for other, n in needs.items() if other <= at) / len(at) for at in needs)
        memory = self.fabric.memory
        accesses = loop.ops.get("load", 0) + loop.ops.get("store", 0)
        return max(
            *confined,
            needs.total() / len(self.fabric.units),
            accesses / max(len(memory.ports), 1),
            accesses / (memory.banks or math.inf),
            loop.rec_mii if loop.rec_mii > 1 else _LEAST_II,
        )


class _Run(NamedTuple):
    resources: _Resources
    demand: KernelDemand
    figures: Figures
    bounds: tuple[float, ...]


class DesignPricer:
    """Predicts the figures of designs from those that have run."""

    def __init__(self, designs: Sequence[MeasuredDesign]) -> None:
        self._weights = designs[0].weights
        self._needed_bytes = designs[0].needed_bytes
        self._measured = [_Resources(design.proposal) for design in designs]
        self._runs: dict[str, dict[int, _Run]] = {run: {} for run in self._weights}
        for index, (design, resources) in enumerate(zip(designs, self._measured, strict=True)):
            for run, outcome in design.outcomes.items():
                if outcome.has_totals:
                    demand = design.demands[run]
                    bounds = tuple(map(resources.bound, demand.loops))
                    self._runs[run][index] = _Run(resources, demand, figures_of(outcome), bounds)

    def price(self, design: DesignProposal) -> Figures | None:
        """None if it lacks an op that every run of some kernel has used."""
        resources = _Resources(design)
        distances = [resources.distance(other) for other in self._measured]
        area = {AREA: sum(design.area(self._needed_bytes).values())}
        kernels = []
        for runs in self._runs.values():
            found: list[Figures] = []
            nearness = []
            for index in sorted(runs, key=distances.__getitem__):
                if len(found) < _NEIGHBOURS and (figures := _scaled(runs[index], resources)):
                    found.append(figures)
                    nearness.append(1 / (distances[index] + 0.01) ** 2)
            if not found:
                return None
            names = [name for name in found[0] if all(name in each for each in found)]
            kernels.append({n: mean([each[n] for each in found], nearness) for n in names} | area)
        return over_kernels(kernels, list(self._weights.values()))


@cache
def _steps(pattern: str) -> Mapping[str, int]:
    return Counter(step.op for step in parse_pattern(pattern).steps)


def _fused(loop: LoopDemand, fabric: Fabric) -> Counter[str]:
    """The loop's ops once it uses the fabric's compound ops, the longest first as `fuse` does."""
    ops = Counter(loop.ops)
    for name, pattern in sorted(fabric.compounds.items(), key=lambda item: -item[1].count("(")):
        if name in fabric.units_with:
            steps = _steps(pattern)
            count = min(loop.patterns.get(pattern, 0), *(ops[op] // n for op, n in steps.items()))
            ops.subtract({op: n * count for op, n in steps.items()})
            ops[name] += count
    return +ops


def _scaled(run: _Run, design: _Resources) -> Figures | None:
    if run.resources.fabric.width > design.fabric.width:
        return None
    before = run.figures
    array = _array_cycles(run, design)
    if array == math.inf:
        return None
    cycles = before[CYCLES] + array - before["cycles"]
    room = design.fabric.memory.size or math.inf
    cycles *= 1 + _PER_HALVING * math.log2(max(run.demand.peak_bytes / room, 1))
    pe_cycles = array * len(design.fabric.units)
    pe_cycles -= before["cycles"] * len(run.resources.fabric.units)
    idle = pe_cycles * (design.prices.pe_cycle + design.prices.context)
    energy = max(before[ENERGY] + idle, before[ENERGY] / 2)
    slower = cycles / before[CYCLES]
    hungrier = ratio(energy, before[ENERGY])
    factors = {CYCLES: slower, "total_time_us": slower, "cycles": ratio(array, before["cycles"])}
    factors |= {"speedup": 1 / slower, "calls_per_second": 1 / slower}
    factors |= {ENERGY: hungrier, "energy_pj": hungrier, "energy_ratio": 1 / hungrier}
    return {name: value * factors.get(name, 1) for name, value in before.items()}


def _array_cycles(run: _Run, design: _Resources) -> float:
    fabric = design.fabric
    own = run.resources
    used_registers = 1 + max((count for _, count in run.demand.registers), default=0)
    poorer = own.links / design.links
    poorer *= max(min(used_registers, own.registers) / design.registers, 1)
    fewer_banks = (own.fabric.memory.banks or 0) / (fabric.memory.banks or math.inf)
    more_ports = len(fabric.memory.ports) / max(len(own.fabric.memory.ports), 1)
    cycles = run.figures["cycles"]
    for loop, own_bound in zip(run.demand.loops, run.bounds, strict=True):
        bound = design.bound(loop)
        if bound == math.inf:
            return math.inf
        ii = bound * max(loop.ii / own_bound * poorer**_ROUTING_POWER, min(loop.ii / own_bound, 1))
        ii *= max(ii / fabric.contexts, 1) ** _CONTEXTS_POWER
        cycles += (ii - loop.ii) * (
            loop.iterations + loop.loads * fabric.costs.configure_per_context
        )
        cycles += loop.stalls * (fewer_banks * math.sqrt(more_ports) - 1)
    # However fast the array is, its data has to arrive.
    return max(cycles, min(run.demand.dma_cycles, run.figures["cycles"]))
