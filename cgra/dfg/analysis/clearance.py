"""Launch checks that two streams keep clear of each other, where only their starts are unknown.

With constant steps and counts, each such check says that the gap between the starts lies outside
an interval. In that form it is two subtractions and a compare, and all checks of the two streams
share the first. Addresses wrap as the gap does, so no overflow needs a test. A gap within the
interval has its low 32 bits there too, so it is enough to test those, which suits any host.
"""

from typing import NamedTuple

from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.formulas import TRUE, apply, compare
from cgra.dfg.scalars import Scalar

# An interval made of a few such distances is a small part of what 32 bits hold.
_FURTHEST = 1 << 26


class ConstantReach(NamedTuple):
    """How far a form gets below and above its start."""

    down: int
    up: int


def constant_reach(space: IterationSpace, form: Polynomial) -> ConstantReach | None:
    steps = space.steps(form)
    if steps is None or not space.counts:
        return None
    down = up = 0
    for step, count in zip(steps, space.counts, strict=True):
        if not step.terms:
            continue
        if step.constant is None or count.constant is None or count.constant < 1:
            return None
        moved = step.constant * (count.constant - 1)
        down += min(moved, 0)
        up += max(moved, 0)
    return ConstantReach(down, up) if is_near(up - down) else None


def is_near(distance: int) -> bool:
    return distance < _FURTHEST


def keeps_clear(gap: Polynomial, below: int, above: int) -> Scalar:
    """The test that an invariant gap is at most `below`, or at least `above`."""
    if above - below <= 1:
        return TRUE
    varying = gap - gap.offset
    below -= gap.offset
    above -= gap.offset
    # The two accesses come in either order, and their tests should share one subtraction.
    if varying.terms and varying.terms[min(varying.terms, key=repr)] < 0:
        varying, below, above = varying * -1, -above, -below
    beyond_start = apply("sub", varying.scalar("i32"), below + 1)
    return compare("uge", beyond_start, above - below - 1)
