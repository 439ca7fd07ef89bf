"""Interchange: a loop and the only loop within it change places.

In a triangle, the new outer loop covers all columns that any row has, and the new inner loop is
limited to the rows that have that column. `diagonal.py` takes the triangles of solvers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.ranges import fitting, highest, is_never_negative, lowest
from cgra.nest.symbols import slope, substituted, symbol, symbols_in
from cgra.nest.transform.diagonal import by_columns, row_to_diagonal
from cgra.nest.transform.perfect_pair import counting_like, require_swappable, whole_inner_loop
from cgra.nest.transform.step import Surroundings, Transformation
from cgra.nest.transform.sum_in_memory import has_sum, with_sum_in_memory
from cgra.nest.tree import Body, CountedLoop, NestError


@dataclass(frozen=True)
class Interchange(Transformation):
    """Swap a loop with the one within it, so that the inner loop is longer or has no recurrence."""

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        if not has_sum(loop):
            if row_to_diagonal(loop):
                return *before, by_columns(loop, surroundings)
            return *before, _swapped(loop, surroundings)
        first, middle, *last = with_sum_in_memory(loop, surroundings)
        return *before, first, _swapped(middle, surroundings), *last


def _swapped(loop: CountedLoop, surroundings: Surroundings) -> CountedLoop:
    inner = whole_inner_loop(loop, surroundings)
    rows, columns = loop, inner
    if loop.index in inner.bound_symbols:
        columns = _all_columns(loop, inner, surroundings)
        rows = _rows_of_column(loop, inner, (*surroundings.outer, columns))
    require_swappable(loop, inner, surroundings)
    return replace(counting_like(loop, columns), body=(counting_like(inner, rows),))


def _all_columns(loop: CountedLoop, inner: CountedLoop, surroundings: Surroundings) -> CountedLoop:
    is_aligned = abs(inner.step) == 1 or loop.index not in symbols_in(inner.start)
    if inner.limits or inner.remainder_of or loop.remainder_of or not is_aligned:
        raise NestError(
            f"the bounds of {inner.origin} change with the loop round it, "
            "and one of the two does not run through its whole range in steps of 1"
        )
    earliest, latest = (lowest, highest) if inner.step > 0 else (highest, lowest)
    start = earliest(inner.start, [loop]).value
    stop = latest(inner.stop, [loop]).value
    surroundings.check((*fitting(start, inner.type), *fitting(stop, inner.type)))
    return replace(inner, start=start, stop=stop)


def _rows_of_column(
    loop: CountedLoop, inner: CountedLoop, around: Sequence[CountedLoop]
) -> CountedLoop:
    column = symbol(inner.index)
    rows = loop
    for limit in (
        (column - inner.start) * inner.direction,
        (inner.stop - column) * inner.direction - 1,
    ):
        if loop.index in symbols_in(limit):
            rows = _limited(rows, limit, around)
    return rows


def _limited(loop: CountedLoop, limit: Polynomial, around: Sequence[CountedLoop]) -> CountedLoop:
    """A limit takes the place of a bound that it implies, which keeps the loop plain."""
    gain = slope(limit, loop.index).offset
    if abs(gain) == abs(loop.step) == 1:
        edge = substituted(limit, {loop.index: Polynomial()}) * -gain
        if gain == loop.step and is_never_negative((edge - loop.start) * loop.step, around):
            return replace(loop, start=edge)
        if gain != loop.step and is_never_negative((loop.stop - edge) * loop.step - 1, around):
            return replace(loop, stop=edge + loop.step)
    return replace(loop, limits=(*loop.limits, limit))
