"""Unroll-and-jam: several iterations of an outer loop share one run of the loops within it.

    for (i) { A(i); for (j) B(i, j); C(i); }

becomes, with a factor of 2,

    for (i += 2) { A(i); A(i + 1); for (j) { B(i, j); B(i + 1, j); } C(i); C(i + 1); }

and then the loop as it was, for what is left over. Each copy has variables of its own, so a sum is
added up in the same order as before. The copies share their loads, and their recurrences overlap.
`lockstep.py` says when that is legal, and what becomes of triangles.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from cgra.limits import MAX_UNROLL
from cgra.nest.transform.lockstep import Lockstep, parts_of
from cgra.nest.transform.step import (
    ALWAYS_SHOWN,
    DependenceError,
    Surroundings,
    Transformation,
)
from cgra.nest.tree import Body, CountedLoop, Item, NestError

# Enough for a stencil of 5 by 5 points.
_LAGS_TRIED = (1, 2)


@dataclass(frozen=True)
class UnrollAndJam(Transformation):
    """Do `factor` iterations of an outer loop side by side, in one run of its inner loops."""

    factor: Annotated[int, Field(ge=2, le=MAX_UNROLL)] = field(default=2, metadata=ALWAYS_SHOWN)
    lag: Annotated[int, Field(ge=0, le=MAX_UNROLL)] | None = None

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        group = self._lockstep(loop, surroundings)
        names = [group.names_of(number) for number in range(self.factor)]
        indices = [group.index_of(number, names[number]) for number in range(1, self.factor)]
        bodies = [group.body_of(number, each) for number, each in enumerate(names)]
        return *before, *group.loops_with((*indices, *_jammed(bodies)))

    def _lockstep(self, loop: CountedLoop, surroundings: Surroundings) -> Lockstep:
        try:
            return Lockstep(loop, self.factor, self.lag or 0, surroundings)
        except DependenceError as error:
            if self.lag is None and error.dependence.directions == "<>":
                for lag in _LAGS_TRIED:
                    with suppress(NestError):
                        return Lockstep(loop, self.factor, lag, surroundings)
            raise


def _jammed(bodies: Sequence[Body]) -> Iterator[Item]:
    for part in parts_of(bodies[0]):
        items = [body[position] for body in bodies for position in part]
        if loops := [item for item in items if isinstance(item, CountedLoop)]:
            yield replace(
                loops[0],
                body=tuple(_jammed([each.body for each in loops])),
                carried=frozenset().union(*(each.carried for each in loops)),
                copies=loops[0].copies * len(loops),
            )
        else:
            yield from items
