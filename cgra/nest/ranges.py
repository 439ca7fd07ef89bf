"""The least and the greatest value of a polynomial over a nest's iterations.

From the innermost loop outwards, each index is replaced by its first or its last value, by the sign
of its coefficient. What is left is a polynomial in the parameters, which the host can compute. The
range may be too wide, and is never too narrow. Where a coefficient has parameters, as in `n * i`,
its sign becomes a condition.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.symbols import slope, substituted, symbols_in
from cgra.nest.tree import CountedLoop


class Extreme(NamedTuple):
    """One end of a range. It holds if none of the `conditions` is negative."""

    value: Polynomial
    conditions: tuple[Polynomial, ...]


def lowest(value: Polynomial, loops: Sequence[CountedLoop]) -> Extreme:
    conditions = []
    for loop in reversed(loops):
        if loop.index not in symbols_in(value):
            continue
        gain = slope(value, loop.index)
        sign = leading_sign(gain)
        conditions.append(gain * sign)
        end = loop.start if sign == loop.direction else _last(loop)
        value = substituted(value, {loop.index: end})
    return Extreme(value, tuple(conditions))


def highest(value: Polynomial, loops: Sequence[CountedLoop]) -> Extreme:
    opposite = lowest(-value, loops)
    return Extreme(-opposite.value, opposite.conditions)


def never_negative(value: Polynomial, loops: Sequence[CountedLoop]) -> tuple[Polynomial, ...]:
    """The conditions on the parameters under which it is not negative in any iteration."""
    least = lowest(value, loops)
    return (least.value, *least.conditions)


def is_never_negative(value: Polynomial, loops: Sequence[CountedLoop]) -> bool:
    """Whether the loops' bounds show that, whatever the parameters are."""
    if all(each.constant is not None and each.offset >= 0 for each in never_negative(value, loops)):
        return True
    # Within a loop, its span is positive.
    rests = (lowest(value - (loop.span - 1), loops).value.constant for loop in loops)
    return any(rest is not None and rest >= 0 for rest in rests)


def fitting(value: Polynomial, type: str) -> tuple[Polynomial, ...]:
    """The conditions under which a signed integer of the type holds the value."""
    return () if type == "i64" else within(value, 1 << int(type[1:]) - 1)


def within(value: Polynomial, limit: int) -> tuple[Polynomial, Polynomial]:
    """The conditions for -limit <= value < limit."""
    return value + limit, -value + (limit - 1)


def leading_sign(value: Polynomial) -> int:
    """The sign that it has if its parameters are large."""
    return 1 if value.terms[max(value.terms, key=len)] > 0 else -1


def _last(loop: CountedLoop) -> Polynomial:
    if loop.whole_trips is None:
        return loop.stop - loop.direction
    return loop.start + (loop.whole_trips - 1) * loop.step
