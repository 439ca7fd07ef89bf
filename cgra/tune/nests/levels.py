"""A nest with numbers in place of its sizes: how often each loop starts, and how long it runs.

Trip counts come from evaluating the bounds. Where they change with an outer index, as in a
triangle, that index is sampled at a few evenly spread values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.symbols import factors
from cgra.nest.tree import Body, Branch, CountedLoop, LoopNest, loops_in

# The values of a nest's parameters, and of the indices round a loop, by name.
Values = Mapping[str, int]

# Stands for a size that neither the source nor any data gives. Many factors divide it.
ASSUMED_SIZE = 240
# Of one index, and of all indices round a loop together. A prime meets every remainder in turn.
_SAMPLES_PER_INDEX = 7
_MOST_SAMPLES = 50


class LoopAddress(NamedTuple):
    """How a step of a pipeline names a loop."""

    line: int
    level: int

    def __str__(self) -> str:
        return f"level={self.level},at={self.line}"


class Visit(NamedTuple):
    """A loop starts so many `times`, each with so many `trips`."""

    times: float
    trips: int


@dataclass(frozen=True, eq=False)
class Level:
    """One loop of a nest, with its visits and the loops directly within it."""

    loop: CountedLoop
    visits: tuple[Visit, ...]
    inner: tuple[Level, ...]

    @cached_property
    def address(self) -> LoopAddress | None:
        """None without debug information."""
        frames = self.loop.origin.frames
        return LoopAddress(frames[0].line, self.loop.level) if frames else None

    @cached_property
    def bound_symbols(self) -> set[str]:
        return self.loop.bound_symbols

    @cached_property
    def starts(self) -> float:
        return sum(visit.times for visit in self.visits if visit.trips)

    @cached_property
    def iterations(self) -> float:
        return sum(visit.times * visit.trips for visit in self.visits)

    @property
    def mean_trips(self) -> float:
        return self.iterations / self.starts if self.starts else 0.0

    def left_over(self, factor: int) -> float:
        """The iterations that do not fill a group of so many."""
        return sum(visit.times * (visit.trips % factor) for visit in self.visits)


def levels_of(nest: LoopNest, values: Values) -> tuple[Level, ...]:
    """The outermost ones, for one run of the nest."""
    return _levels(nest.body, [(1.0, values)])


def chains(levels: Sequence[Level], outer: tuple[Level, ...] = ()) -> Iterator[tuple[Level, ...]]:
    """Every level, after those round it."""
    for level in levels:
        yield *outer, level
        yield from chains(level.inner, (*outer, level))


def evaluated(polynomial: Polynomial, values: Values) -> int:
    return sum(
        coefficient * prod(values.get(name, ASSUMED_SIZE) for name in factors(monomial))
        for monomial, coefficient in polynomial.terms.items()
    )


def direct_loops(body: Body) -> Iterator[CountedLoop]:
    for item in body:
        if isinstance(item, CountedLoop):
            yield item
        elif isinstance(item, Branch):
            yield from direct_loops(item.taken + item.otherwise)


def _levels(body: Body, samples: Sequence[tuple[float, Values]]) -> tuple[Level, ...]:
    return tuple(_level(loop, samples) for loop in direct_loops(body))


def _level(loop: CountedLoop, samples: Sequence[tuple[float, Values]]) -> Level:
    shapes_inner = any(loop.index in inner.bound_symbols for inner in loops_in(loop.body))
    most = min(_SAMPLES_PER_INDEX, _MOST_SAMPLES // len(samples or [0])) if shapes_inner else 1
    visits = []
    inside: list[tuple[float, Values]] = []
    for count, values in samples:
        indices = _indices(loop, values)
        visits.append(Visit(count, len(indices)))
        taken = min(max(most, 1), len(indices))
        for number in range(taken):
            index = indices[(2 * number + 1) * len(indices) // (2 * taken)]
            inside.append((count * len(indices) / taken, {**values, loop.index: index}))
    return Level(loop, tuple(visits), _levels(loop.body, inside))


def _indices(loop: CountedLoop, values: Values) -> range:
    indices = range(evaluated(loop.start, values), evaluated(loop.stop, values), loop.step)
    # Sizes come from a run's data, and a nest that is never entered may have any.
    indices = indices[: 1 << 32]
    for limit in loop.limits:
        at_first = evaluated(limit, {**values, loop.index: indices.start})
        gain = evaluated(limit, {**values, loop.index: indices.start + loop.step}) - at_first
        if gain > 0:
            indices = indices[max(-(at_first // gain), 0) :]
        elif gain < 0:
            indices = indices[: max(at_first // -gain + 1, 0)]
    if loop.remainder_of:
        indices = indices[len(indices) - len(indices) % loop.remainder_of :]
    return indices
