"""Fusion: a loop joins the one before it, if both count alike.

An iteration of the second loop then runs before the later iterations of the first. So the fused
loop must carry no dependence from the second body to the first.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from cgra.nest.liveness import needed_by
from cgra.nest.symbols import symbol
from cgra.nest.transform.step import Surroundings, Transformation, require_selected
from cgra.nest.tree import (
    Body,
    CountedLoop,
    NestError,
    accesses_in,
    assigned_in,
    loops_in,
    renamed,
)


@dataclass(frozen=True)
class FuseLoops(Transformation):
    """Join loops that follow one another and have the same bounds, to save launches."""

    usual_level: ClassVar[int] = 1

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        earlier = [(at, item) for at, item in enumerate(before) if isinstance(item, CountedLoop)]
        if not earlier:
            raise NestError(f"no loop comes before {loop.origin} with nothing between them")
        at, first = earlier[-1]
        between = before[at + 1 :]
        _require_alike(first, between, loop, surroundings)
        second = renamed(loop.body, {loop.index: first.index}, {loop.index: symbol(first.index)})
        fused = replace(first, body=first.body + second, carried=first.carried | loop.carried)
        seam = len(first.body)
        surroundings.require_order(
            fused, lambda each: each.sink.positions[0] < seam <= each.source.positions[0]
        )
        return *before[:at], *between, fused.with_work_of([loop]) if loop.level == 1 else fused


def _require_alike(
    first: CountedLoop, between: Body, second: CountedLoop, surroundings: Surroundings
) -> None:
    if _counting(first) != _counting(second) or first.index in assigned_in(second.body):
        raise NestError(f"{first.origin} and {second.origin} do not count alike")
    require_selected(first)
    if accesses_in(between) or loops_in(between):
        raise NestError(f"memory is used between {first.origin} and {second.origin}")
    later = between + second.body
    shared = assigned_in(first.body) & (needed_by(between) | needed_by(second.body))
    shared |= assigned_in(later) & needed_by(first.body)
    shared |= assigned_in(first.body) & (assigned_in(between) | second.carried)
    shared |= first.carried & assigned_in(later)
    if shared := shared - {each.index for each in loops_in(first.body)}:
        name = surroundings.nest.name_of(min(shared))
        raise NestError(f"{second.origin} needs '{name}' from {first.origin}")


def _counting(loop: CountedLoop) -> tuple[object, ...]:
    return loop.type, loop.start, loop.stop, loop.step, loop.limits, loop.remainder_of, loop.copies
