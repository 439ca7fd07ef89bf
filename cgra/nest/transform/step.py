"""What a transformation of nests is, which loops it acts on, and how it checks its legality."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.limits import MAX_NEST_STATEMENTS
from cgra.llvmir.syntax import suffixed
from cgra.nest.dependences import AccessSite, Dependence, carried_dependences, may_overlap
from cgra.nest.ranges import never_negative
from cgra.nest.tree import (
    ArrayAccess,
    Assignment,
    Body,
    Branch,
    CountedLoop,
    LoopNest,
    NestError,
    Statement,
    walk,
)

# Marks an option that a pipeline's text spells out even at its default.
ALWAYS_SHOWN = {"shown": True}


class DependenceError(NestError):
    """A step would reverse this `dependence`."""

    def __init__(self, dependence: Dependence, nest: LoopNest) -> None:
        super().__init__(_explained(dependence, nest))
        self.dependence = dependence


class Surroundings:
    """What a transformation sees of the nest round its loop, and may add to it.

    `outer` are the loops round it. `nest` gains new variables and further checks.
    """

    def __init__(self, nest: LoopNest, outer: tuple[CountedLoop, ...]) -> None:
        self.nest = nest
        self.outer = outer

    def new_variable(self, like: str, type: str = "") -> str:
        """With a name like that variable's, and by default with its type."""
        variables = self.nest.variables
        names = (suffixed(like, f"cgra.{number}") for number in count(len(variables)))
        name = next(name for name in names if name not in variables)
        self.nest = replace(self.nest, variables={**variables, name: type or variables[like]})
        return name

    def only_if(self, condition: Polynomial, body: Body) -> Body:
        """Code that runs the body unless the condition is negative."""
        if condition.constant is not None:
            return body if condition.offset >= 0 else ()
        value, holds = self.new_variable("%room", "i64"), self.new_variable("%holds", "i1")
        test = Statement(holds, "i1", f"icmp sge i64 {value}, 0")
        return Assignment(value, "i64", condition), test, Branch(holds, body, ())

    def check(self, conditions: Iterable[Polynomial]) -> None:
        """Has the host make sure that none of these is negative, whenever the loop is reached."""
        checks = (check for each in conditions for check in never_negative(each, self.outer))
        self.nest = replace(self.nest, conditions=(*self.nest.conditions, *checks))

    def keeps_apart(self, loop: CountedLoop, first: AccessSite, second: AccessSite) -> bool:
        """Whether two accesses never meet in one iteration of the loop. It may add a check."""
        nest: LoopNest | None = self.nest
        while nest and may_overlap(nest, (*self.outer, loop), first, second):
            nest = _with_check_against(first.access, second.access, nest)
        self.nest = nest or self.nest
        return nest is not None

    def require_order(
        self,
        loop: CountedLoop,
        is_reversed: Callable[[Dependence], bool],
        within: int | None = None,
        inside: tuple[CountedLoop, ...] = (),
    ) -> None:
        """Raises NestError if the new order reverses a dependence that the loop carries.

        An array is taken by rows, or an inexact one as apart from another, only where that removes
        such a dependence, as it costs a check.
        `inside` are further loops between `outer` and this one.
        """
        nest = self.nest
        outer = self.outer + inside
        while True:
            found = next(filter(is_reversed, carried_dependences(nest, outer, loop, within)), None)
            if found is None:
                break
            checked = _with_check_against(found.source.access, found.sink.access, nest)
            if checked is None:
                raise DependenceError(found, nest)
            nest = checked
        self.nest = nest


@dataclass(frozen=True)
class Transformation:
    """A step of a pipeline that changes the loops of one `level`, or the one `at` a line."""

    level: Annotated[int, Field(ge=1)] | None = field(default=None, kw_only=True)
    at: Annotated[int, Field(ge=1)] | None = field(default=None, kw_only=True)

    usual_level: ClassVar[int] = 2

    @property
    def target(self) -> str:
        """The loops that it is for, in words."""
        level = self.level or (None if self.at else self.usual_level)
        conditions = [f"of level {level}" if level else "", f"at line {self.at}" if self.at else ""]
        return " ".join(["loop", *filter(None, conditions)])

    def is_for(self, loop: CountedLoop) -> bool:
        if self.at is None:
            return loop.level == (self.level or self.usual_level)
        is_there = any(place.line == self.at for place in loop.origin.frames[:1])
        return is_there and self.level in (None, loop.level)

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        """What takes the place of the loop and of the items `before` it. May raise NestError."""
        raise NotImplementedError


class NestStep(NamedTuple):
    """A transformation, with its `call` as a pipeline spells it."""

    call: str
    transformation: Transformation


def require_selected(loop: CountedLoop) -> None:
    if not loop.origin.selected:
        raise NestError(f"{loop.origin} is not among those to offload")


def require_room(body: Body, copies: int) -> None:
    if copies * sum(1 for _ in walk(body)) > MAX_NEST_STATEMENTS:
        raise NestError(f"the nest would pass the limit of {MAX_NEST_STATEMENTS:,} statements")


def _with_check_against(first: ArrayAccess, second: ArrayAccess, nest: LoopNest) -> LoopNest | None:
    """With a further check by the host, if there is one that may keep the two accesses apart."""
    if first.array is None or second.array is None:
        return None
    if first.array != second.array:
        return replace(nest, apart=(*nest.apart, (first.array, second.array)))
    if first.array in nest.row_conditions and first.array not in nest.by_rows:
        return replace(nest, by_rows=nest.by_rows | {first.array})
    return None


def _explained(dependence: Dependence, nest: LoopNest) -> str:
    source = dependence.source.access
    sink = dependence.sink.access
    first, second = (
        f"the {'store' if each.writes else 'load'}{f' at {each.place}' if each.place else ''}"
        for each in (source, sink)
    )
    if source.array is None or sink.array is None:
        return f"{first} and {second} may meet, as a pointer changes within the nest"
    name = nest.name_of(source.array)
    if source.offset is None or sink.offset is None or not (source.is_exact and sink.is_exact):
        return f"{first} and {second} may meet, as a subscript of '{name}' is not affine"
    directions = ", ".join(dependence.directions)
    return f"{second} depends on {first} through '{name}', with direction ({directions})"
