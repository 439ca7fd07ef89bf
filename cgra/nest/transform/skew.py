"""Skewing: two loops run along the diagonals of their rectangle, as a wavefront.

If `a[i][j]` needs `a[i - 1][j]` and `a[i][j - 1]`, both loops carry a recurrence. But all points
with the same `w = j + i` are independent. So the inner loop first counts `w` in place of `j`, which
changes no order, and then changes places with the outer one:

    for (w) for (i, where j = w - i is within its bounds) B(i, w - i);
"""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from cgra.nest.ranges import fitting
from cgra.nest.symbols import symbol
from cgra.nest.transform.perfect_pair import counting_like, require_swappable, whole_inner_loop
from cgra.nest.transform.step import Surroundings, Transformation
from cgra.nest.tree import Body, CountedLoop, NestError, Statement, renamed

# So that it fits the narrowest index. Stencils need 1 or 2.
_MAX_FACTOR = 127


@dataclass(frozen=True)
class Skew(Transformation):
    """Run two loops as a wavefront, on which each row is `factor` steps behind the one before."""

    factor: Annotated[int, Field(ge=1, le=_MAX_FACTOR)] = 1

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        inner = whole_inner_loop(loop, surroundings)
        for each in (loop, inner):
            if abs(each.step) != 1 or each.remainder_of or each.limits:
                raise NestError(f"{each.origin} does not run through its whole range in steps of 1")
        if loop.index in inner.bound_symbols:
            raise NestError(f"the bounds of {inner.origin} change with the loop round it")
        if loop.type != inner.type:
            raise NestError(f"the indices of {loop.origin} and {inner.origin} differ in type")
        lag = self.factor * loop.step * inner.step
        skewed = _skewed(inner, loop, lag, surroundings)
        require_swappable(loop, skewed, surroundings)
        waves = replace(
            counting_like(loop, skewed),
            start=inner.start + loop.start * lag,
            stop=inner.stop + (loop.stop - loop.step) * lag,
        )
        for value in (loop.start * lag, loop.stop * lag, waves.start, waves.stop):
            surroundings.check(fitting(value, loop.type))
        column = symbol(skewed.index) - symbol(loop.index) * lag
        limits = ((column - inner.start) * inner.step, (inner.stop - column) * inner.step - 1)
        return *before, replace(waves, body=(replace(counting_like(skewed, loop), limits=limits),))


def _skewed(
    inner: CountedLoop, outer: CountedLoop, lag: int, surroundings: Surroundings
) -> CountedLoop:
    """The same iterations in the same order, with an index that is `lag` times the outer's more."""
    wave, shift, column = (surroundings.new_variable(inner.index) for _ in range(3))
    type = inner.type
    distance = symbol(outer.index) * lag
    return replace(
        inner,
        index=wave,
        start=inner.start + distance,
        stop=inner.stop + distance,
        body=(
            Statement(shift, type, f"mul nsw {type} {outer.index}, {lag}"),
            Statement(column, type, f"sub nsw {type} {wave}, {shift}"),
            *renamed(inner.body, {inner.index: column}, {inner.index: symbol(wave) - distance}),
        ),
    )
