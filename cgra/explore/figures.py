"""The figures by which designs are compared, and what limits and fronts mean in them."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

Figures = Mapping[str, float]

AREA = "area_gates"
CYCLES = "total_cycles"
ENERGY = "total_energy_pj_estimate"
# Less is better, and a limit is the most that is allowed. They are columns of a sweep's results.
COSTS = (CYCLES, ENERGY, AREA, "cycles", "host_cycles", "energy_pj", "dma_bytes", "total_time_us")
# More is better, and a limit is the least.
GAINS = ("speedup", "energy_ratio", "offloaded", "calls_per_second")
FIGURES = (*COSTS, *GAINS)
# Of two designs that promise about the same, the smaller is run: a tenth of area is worth 0.5%.
TIE_BREAK = 0.05
# Keeps a ratio finite where a figure is 0.
_TINY = 1e-9


def mean(values: Sequence[float], weights: Sequence[float]) -> float:
    """Geometric, so that no kernel counts for more by being long. With a 0, it is arithmetic."""
    if min(values) <= 0:
        return fmean(values, weights)
    logs = math.fsum(map(operator.mul, map(math.log, values), weights))
    geometric = math.exp(logs / math.fsum(weights))
    # Rounding must not take the mean of equal values past a limit that they meet.
    return min(max(geometric, min(values)), max(values))


def over_kernels(kernels: Sequence[Figures], weights: Sequence[float]) -> dict[str, float]:
    """The means of the figures that all have. The area is the largest that a kernel needs."""
    known = [name for name in kernels[0] if all(name in each for each in kernels)]
    means = {name: mean([each[name] for each in kernels], weights) for name in known}
    return means | {AREA: max(each[AREA] for each in kernels)}


def ratio(value: float, other: float) -> float:
    return max(value, _TINY) / max(other, _TINY)


@dataclass(frozen=True)
class Aims:
    """The figures to minimise, the most important first, and the limits on any figure."""

    minimise: tuple[str, ...]
    limits: Figures

    @property
    def axes(self) -> tuple[str, ...]:
        """Those of the front. Area is always one, so that hardware has to buy something."""
        return tuple(dict.fromkeys((*self.minimise, AREA)))

    def with_more_area(self, factor: float) -> "Aims":
        more = {AREA: self.limits[AREA] * factor} if AREA in self.limits else {}
        return Aims(self.minimise, {**self.limits, **more})

    def place(self, figures: Figures) -> tuple[float, ...]:
        return tuple(figures[name] for name in self.axes)

    def misses(self, figures: Figures) -> dict[str, float]:
        """For each limit that is not met, the factor by which it is missed."""
        factors = {
            name: ratio(figures[name], limit) if name in COSTS else ratio(limit, figures[name])
            for name, limit in self.limits.items()
        }
        return {name: factor for name, factor in factors.items() if factor > 1}

    def excess(self, figures: Figures) -> float:
        """0 within the limits."""
        return sum(factor - 1 for factor in self.misses(figures).values())

    def beats(self, figures: Figures, other: Figures) -> bool:
        """Whether it is at least as good on every axis."""
        return all(figures[name] <= other[name] for name in self.axes)

    def advance(self, figures: Figures, front: Sequence[Figures]) -> float:
        """The factor by which it could get worse on every axis before the front beats it."""
        leads = (max(ratio(each[name], figures[name]) for name in self.axes) for each in front)
        return min(leads, default=1.0)
