"""Complete unrolling: a short loop becomes straight code, and the loop round it innermost.

Nothing changes its order, so no dependence forbids it.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

from pydantic import Field

from cgra.limits import MAX_UNROLL
from cgra.nest.symbols import substituted
from cgra.nest.transform.step import Surroundings, Transformation, require_room, require_selected
from cgra.nest.tree import (
    Assignment,
    Body,
    CountedLoop,
    Item,
    NestError,
    Statement,
    loops_in,
    renamed,
)


@dataclass(frozen=True)
class UnrollFully(Transformation):
    """Replace a loop of up to `limit` iterations by as many copies of its body."""

    limit: Annotated[int, Field(ge=1, le=MAX_UNROLL)] = 16

    usual_level: ClassVar[int] = 1

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        trips = loop.trips
        if surroundings.outer:
            require_selected(surroundings.outer[-1])
        elif not (loop.origin.is_only_child and self.at):
            # A loop that is not counted may have no graph, so it takes over only by request.
            raise NestError(f"no counted loop is round {loop.origin}, to run in its place")
        if trips is None:
            raise NestError(f"the trip count of {loop.origin} is not a constant")
        if trips > self.limit:
            raise NestError(f"{loop.origin} has {trips} iterations, and `limit` is {self.limit}")
        beside = loops_in(surroundings.outer[-1].body) if surroundings.outer else ()
        if loop.level == 1 and not all(map(self._goes, beside)):
            raise NestError(
                f"another loop stays beside {loop.origin}, so the host would do its work"
            )
        return *before, *unrolled(loop, surroundings)

    def _goes(self, loop: CountedLoop) -> bool:
        return self.is_for(loop) and loop.trips is not None and loop.trips <= self.limit


def unrolled(loop: CountedLoop, surroundings: Surroundings) -> Body:
    """The span must be a constant. Each copy tests the loop's limits."""
    unlimited = replace(loop, limits=())
    trips = unlimited.trips or 0
    require_room(loop.body, trips)
    first = loop.start + ((unlimited.whole_trips or 0) - trips) * loop.step
    # Another loop of the nest may count in the same variable.
    index = surroundings.new_variable(loop.index)
    advance = Statement(index, loop.type, f"add nsw {loop.type} {index}, {loop.step}")
    items: list[Item] = []
    for number in range(trips):
        values = {loop.index: first + number * loop.step}
        is_counted_on = number > 0 and not loop.limits
        start = advance if is_counted_on else Assignment(index, loop.type, values[loop.index])
        body: Body = (start, *renamed(loop.body, {loop.index: index}, values))
        for limit in loop.limits:
            body = surroundings.only_if(substituted(limit, values), body)
        items += body
    return tuple(items)
