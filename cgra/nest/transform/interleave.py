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
    renamed,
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
        given = (needed_by(inner.body) & assigned_in(body[:at])) - inner.carried - {inner.index}
        cheap = {name for name in given if _is_cheap(name, body[:at], loop)}
        rotated = sorted((given - cheap) | inner.carried)
        rings = [[each.get(name, name) for each in names] for name in rotated]
        state = frozenset(name for ring in rings for name in ring)
        recomputed = slice_of(body[:at], cheap)
        own = {name: surroundings.new_variable(name) for name in sorted(assigned_in(recomputed))}
        turn = (
            *renamed(recomputed, own, {}),
            *renamed(inner.body, {name: own[name] for name in cheap}, {}),
            *_rotation(rings, surroundings),
        )
        turns = replace(
            group.members, body=turn, carried=state, origin=inner.origin, copies=inner.copies
        )
        rows = replace(inner, body=(turns.with_work_of([inner]),), carried=state)
        return *before, *group.loops_with(
            (
                *(group.index_of(number, names[number]) for number in numbers[1:]),
                *(item for each in bodies for item in each[:at]),
                rows,
                *(item for each in bodies for item in each[at + 1 :]),
            )
        )


def _is_cheap(name: str, opening: Body, loop: CountedLoop) -> bool:
    """What comes from the index alone is computed in each turn, so that addresses stay affine."""
    code = slice_of(opening, {name})
    return not (accesses_in(code) or loops_in(code) or read_in(code) & loop.carried)


def _rotation(rings: Sequence[Sequence[str]], surroundings: Surroundings) -> Iterator[Item]:
    for ring in rings:
        held = surroundings.new_variable(ring[0])
        type = surroundings.nest.variables[held]
        for target, source in pairwise([held, *ring, held]):
            yield copy_of(target, Value(type, source))
