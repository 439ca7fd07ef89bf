"""A group of neighbouring iterations of an outer loop, brought into a shape that runs in lockstep.

The members of a group can share an inner loop only over the range that all of them have. In a
triangle, each member also has a *corner* of its own before or after that range:

    for (k = 0; k < j; k++)      becomes      for (k = 0; k < first; k++)      in lockstep
                                              for (k = first; k < j; k++)      the corner of j

Where a member needs what the one before it computes further along the row, as in Gauss-Seidel, it
runs `lag` iterations behind. That shifts its range, which again leaves corners.

Only iterations within a group change their order. A later one now overtakes an earlier one
wherever it is at an earlier iteration of a shared loop, or in a part further up the body.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.dependences import AccessSite, Dependence
from cgra.nest.ranges import is_never_negative
from cgra.nest.symbols import slope, substituted, symbol, symbols_in
from cgra.nest.transform.handover import with_early_handover
from cgra.nest.transform.step import Surroundings, require_room
from cgra.nest.transform.unroll_fully import unrolled
from cgra.nest.tree import (
    Assignment,
    Body,
    Branch,
    CountedLoop,
    Item,
    NestError,
    Statement,
    assigned_in,
    loops_in,
    read_in,
    renamed,
    rewritten,
)

# A corner stands in a branch that is always taken, since only a body's own loops are shared.
_CORNER = "true"


class Lockstep:
    """The groups of `factor` iterations of a loop. Raises NestError if they cannot share loops.

    `groups` counts them, in the loop's own index. `members` counts one group's iterations, and has
    the body that each runs.
    """

    def __init__(
        self, loop: CountedLoop, factor: int, lag: int, surroundings: Surroundings
    ) -> None:
        _require_groups(loop, factor)
        self._loop = loop
        self._factor = factor
        self._surroundings = surroundings
        self._first = symbol(loop.index)
        self._last = self._first + (factor - 1) * loop.step
        self.groups = replace(
            loop,
            stop=loop.stop - (factor - 1) * loop.step,
            step=factor * loop.step,
            limits=tuple(substituted(each, {loop.index: self._last}) for each in loop.limits),
            copies=loop.copies * factor,
        )
        self._member = member = surroundings.new_variable(loop.index)
        body = with_early_handover(loop, surroundings)
        body = renamed(body, {loop.index: member}, {loop.index: symbol(member)})
        if lag:
            body = tuple(self._lagging(item, lag) for item in body)
        body = tuple(self._split(body, (*surroundings.outer, self.groups)))
        stop = self._last + loop.direction
        self.members = replace(
            loop, index=member, start=self._first, stop=stop, limits=(), body=body
        )
        require_room(body, factor)
        self._require_own_variables()
        surroundings.require_order(self.members, _is_overtaken, inside=(self.groups,))

    def names_of(self, number: int) -> dict[str, str]:
        """New variables for one member. The first keeps those of the source."""
        body = self.members.body
        shared = self._loop.carried | {inner.index for inner in loops_in(body)}
        if not number:
            return {self._member: self._loop.index}
        private = sorted(assigned_in(body) - shared)
        return {name: self._surroundings.new_variable(name) for name in (self._member, *private)}

    def index_of(self, number: int, names: dict[str, str]) -> Statement:
        loop = self._loop
        text = f"add nsw {loop.type} {loop.index}, {number * loop.step}"
        return Statement(names[self._member], loop.type, text)

    def body_of(self, number: int, names: dict[str, str]) -> Body:
        index = self._first + number * self._loop.step
        return renamed(self.members.body, names, {self._member: index})

    def loops_with(self, body: Body) -> Body:
        """The loop over the groups, and one for the iterations that are left over."""
        body = rewritten(body, self._written_out)
        require_room(body, 1)
        remainder = replace(self._loop, remainder_of=self._factor)
        groups = replace(self.groups, body=body)
        return (groups,) if remainder.trips == 0 else (groups, remainder)

    def _lagging(self, item: Item, lag: int) -> Item:
        if not isinstance(item, CountedLoop):
            return item
        if item.level > 1 or abs(self._loop.step) != 1:
            raise NestError(f"a lag needs {self._loop.origin} to be of level 2, in steps of 1")
        shift = (symbol(self._member) - self._first) * (lag * self._loop.step * item.step)
        column = self._surroundings.new_variable(item.index)
        value = symbol(item.index) - shift
        body = renamed(item.body, {item.index: column}, {item.index: value})
        return replace(
            item,
            start=item.start + shift,
            stop=item.stop + shift,
            limits=tuple(substituted(each, {item.index: value}) for each in item.limits),
            body=(Assignment(column, item.type, value), *body),
        )

    def _split(self, body: Body, around: Sequence[CountedLoop]) -> Iterator[Item]:
        for item in body:
            if not isinstance(item, CountedLoop):
                yield item
                continue
            shared = self._shared_range(item)
            is_safe = is_never_negative(shared.span, around)
            index = symbol(item.index)
            if shared.start != item.start:
                before_stop = () if is_safe else ((item.stop - index) * item.step - 1,)
                yield Branch(_CORNER, (replace(item, stop=shared.start, limits=before_stop),), ())
            yield replace(shared, body=tuple(self._split(item.body, (*around, shared))))
            if shared.stop != item.stop:
                after_head = () if is_safe else ((index - shared.start) * item.step,)
                yield Branch(_CORNER, (replace(item, start=shared.stop, limits=after_head),), ())

    def _shared_range(self, loop: CountedLoop) -> CountedLoop:
        if self._member not in loop.bound_symbols:
            return loop
        if abs(loop.step) != 1 or loop.limits or loop.remainder_of:
            raise NestError(
                f"the bounds of {loop.origin} change with the loop round it, "
                "and it does not run through its whole range in steps of 1"
            )

        def extreme(bound: Polynomial, sign: int) -> Polynomial:
            gain = slope(bound, self._member).offset * self._loop.step * loop.step * sign
            return substituted(bound, {self._member: self._last if gain > 0 else self._first})

        return replace(loop, start=extreme(loop.start, 1), stop=extreme(loop.stop, -1))

    def _written_out(self, item: Item) -> Item | None:
        """A corner is a few iterations, which would not pay for a launch."""
        if not isinstance(item, Branch) or item.condition != _CORNER or len(item.taken) != 1:
            return item
        (corner,) = item.taken
        if not isinstance(corner, CountedLoop) or symbols_in(corner.span):
            return item
        if corner.span.offset <= 0:
            return None
        if corner.level > 1:
            return item
        return replace(item, taken=unrolled(corner, self._surroundings))

    def _require_own_variables(self) -> None:
        body = self.members.body
        if not _has_shared_innermost(body):
            raise NestError(f"{loops_in(body)[-1].origin} runs only under a condition")
        # Before the first shared loop and after the last, the members run one after the other.
        shared = [at for at, item in enumerate(body) if isinstance(item, CountedLoop)]
        opening = _used_in(body[: shared[0]])
        closing = _used_in(body[shared[-1] + 1 :])
        between = _used_in(body[shared[0] : shared[-1] + 1])
        if early := self._loop.carried & (between | (opening & closing)):
            name = self._surroundings.nest.name_of(min(early))
            origin = self._loop.origin
            raise NestError(f"each iteration of {origin} needs '{name}' from the one before")


def parts_of(body: Body) -> Iterator[list[int]]:
    """The positions in the body: each loop's alone, and those between two loops together."""

    def loop_at(position: int) -> int | None:
        return position if isinstance(body[position], CountedLoop) else None

    return (list(positions) for _, positions in groupby(range(len(body)), key=loop_at))


def _require_groups(loop: CountedLoop, factor: int) -> None:
    if loop.level == 1:
        raise NestError(f"{loop.origin} has no loop within it, so use `unroll`")
    starts_late = any(slope(each, loop.index).offset * loop.step > 0 for each in loop.limits)
    if loop.remainder_of or starts_late:
        raise NestError(f"after an earlier step, {loop.origin} runs only a part of its range")
    if loop.trips is not None and loop.trips < factor:
        raise NestError(f"{loop.origin} has fewer than {factor} iterations")
    if (factor * abs(loop.step)).bit_length() >= int(loop.type[1:]):
        raise NestError(f"the index of {loop.origin} is too narrow for {factor} steps at once")


def _used_in(body: Body) -> set[str]:
    return read_in(body) | assigned_in(body)


def _has_shared_innermost(body: Body) -> bool:
    loops = (item for item in body if isinstance(item, CountedLoop))
    return any(loop.level == 1 or _has_shared_innermost(loop.body) for loop in loops)


def _is_overtaken(dependence: Dependence) -> bool:
    source, sink = dependence.source, dependence.sink
    depth = 0
    while _part(source, depth) == _part(sink, depth):
        if not isinstance(source.loops[depth].body[source.positions[depth]], CountedLoop):
            return False
        depth += 1
        if dependence.directions[depth] != "=":
            return dependence.directions[depth] == ">"
    return _part(sink, depth) < _part(source, depth)


def _part(site: AccessSite, depth: int) -> int:
    """Which of the parts of the body of the loop at this depth the access is in."""
    parts = parts_of(site.loops[depth].body)
    return next(number for number, part in enumerate(parts) if site.positions[depth] in part)
