"""Interleaving: several iterations of an outer loop take turns in one copy of the inner loop.

    for (i) { s = A(i); for (j) s = B(i, j, s); C(i, s); }

becomes, with a factor of 2,

    for (i += 2) {
      s0 = A(i); s1 = A(i + 1);
      for (j) for (turn = 0; turn < 2; turn++) { s0 = B(i + turn, j, s0); swap(s0, s1); }
      C(i, s0); C(i + 1, s1);
    }

The order is that of unroll-and-jam, but the graph does not grow. Once the two inner loops are
flattened, a recurrence has `factor` iterations to come round. In hardware this is called C-slowing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from cgra.limits import MAX_UNROLL
from cgra.llvmir.instruction import Value
from cgra.nest.liveness import needed_by, slice_of
from cgra.nest.transform.lockstep import Lockstep
from cgra.nest.transform.step import ALWAYS_SHOWN, Surroundings, Transformation
from cgra.nest.tree import (
    Body,
    CountedLoop,
    Item,
    NestError,
    accesses_in,
    assigned_in,
    copy_of,
    loops_in,
    read_in,
)


@dataclass(frozen=True)
class Interleave(Transformation):
    """Let `factor` iterations of an outer loop take turns, to hide the inner loop's recurrence."""

    factor: Annotated[int, Field(ge=2, le=MAX_UNROLL)] = field(default=2, metadata=ALWAYS_SHOWN)

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        if len(loops_in(loop.body)) > 1:
            raise NestError(f"{loop.origin} has more than one loop within it")
        group = Lockstep(loop, self.factor, 0, surroundings)
        body = group.members.body
        at, inner = next(each for each in enumerate(body) if isinstance(each[1], CountedLoop))
        assert isinstance(inner, CountedLoop)
        numbers = range(self.factor)
        names = [group.names_of(number) for number in numbers]
        bodies = [group.body_of(number, names[number]) for number in numbers]
        recomputed, rotated = _state(body[:at], inner, loop.carried)
        rings = [[each.get(name, name) for each in names] for name in rotated]
        state = frozenset(name for ring in rings for name in ring)
        turn = (*recomputed, *inner.body, *_rotation(rings, surroundings))
        turns = replace(
            group.members, body=turn, carried=state, origin=inner.origin, copies=inner.copies
        )
        rows = replace(inner, body=(turns.with_work_of([inner]),), carried=state)
        # The turns have used the first member's variables.
        recomputed_first = slice_of(bodies[0][:at], assigned_in(recomputed))
        return *before, *group.loops_with(
            (
                *(group.index_of(number, names[number]) for number in numbers[1:]),
                *(item for each in bodies for item in each[:at]),
                rows,
                *recomputed_first,
                *(item for each in bodies for item in each[at + 1 :]),
            )
        )


def _state(
    opening: Body, inner: CountedLoop, outer_state: frozenset[str]
) -> tuple[Body, list[str]]:
    """The code that each turn repeats, and the variables that go round with the turns.

    What comes from the index alone is computed again, so that addresses stay affine.
    """
    given = (needed_by(inner.body) & assigned_in(opening)) - inner.carried

    def is_cheap(name: str) -> bool:
        code = slice_of(opening, {name})
        is_plain = not accesses_in(code) and not loops_in(code)
        return is_plain and not (assigned_in(code) & inner.carried or read_in(code) & outer_state)

    cheap = set(filter(is_cheap, given))
    return slice_of(opening, cheap), sorted((given - cheap) | inner.carried)


def _rotation(rings: Sequence[Sequence[str]], surroundings: Surroundings) -> Iterator[Item]:
    for ring in rings:
        held = surroundings.new_variable(ring[0])
        type = surroundings.nest.variables[held]
        for target, source in pairwise([held, *ring, held]):
            yield copy_of(target, Value(type, source))
