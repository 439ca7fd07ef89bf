"""A nest as an immutable tree of counted loops, branches and statements.

The tree is not in SSA form. Each name of the IR is a variable that statements assign, and a phi is
a copy on each way into its block. So a transformation only has to move, repeat and rename
statements, and LLVM builds SSA form again afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.llvmir.debug_info import Place
from cgra.llvmir.instruction import Value
from cgra.llvmir.syntax import NAME
from cgra.nest.symbols import substituted, symbol, symbols_in

LOCAL = re.compile(f"%{NAME}")


class NestError(Exception):
    """A loop is no nest, or a transformation does not apply to it, for a reason that users hear."""


@dataclass(frozen=True)
class ArrayAccess:
    """A load or store of `size` bytes, `offset` bytes after the pointer `array`.

    Either is None where it is not known. `subscripts` are the offset split into rows, outermost
    first and the last in bytes. They hold only where the nest's `row_conditions` do.
    An access such as `a[x & 7]` is not exact: it touches only some of those bytes.
    """

    array: str | None
    offset: Polynomial | None
    size: int
    writes: bool
    place: str
    subscripts: tuple[Polynomial, ...] = ()
    is_exact: bool = True


@dataclass(frozen=True)
class Statement:
    """One instruction, whose `text` follows `result =` if it has a result."""

    result: str
    type: str
    text: str
    access: ArrayAccess | None = None


@dataclass(frozen=True)
class Assignment:
    """Gives an integer a polynomial's value, or a pointer that many bytes after `base`."""

    result: str
    type: str
    value: Polynomial
    base: str = ""


@dataclass(frozen=True)
class Branch:
    """An `if` with its `else`. Dependences take it that either side may run."""

    condition: str
    taken: Body
    otherwise: Body


@dataclass(frozen=True)
class LoopOrigin:
    """Where a loop stands in the source.

    `frames` are its place and the calls that it was inlined through, and `locations` the debug
    metadata of its start and end. It is `selected` if the config lets it be offloaded.
    It `is_only_child` if a selected loop is round it, counted or not, and holds no other loop.
    """

    frames: tuple[Place, ...]
    locations: tuple[str, ...]
    selected: bool
    is_only_child: bool = False

    def __str__(self) -> str:
        return f"the loop at {self.frames[0]}" if self.frames else "the loop"


@dataclass(frozen=True)
class CountedLoop:
    """A loop whose trip count is known when it starts.

    It is `for (index = start; index < stop; index += step)`, with `>` if the step is negative.

    `carried` are the other variables that an iteration hands to the next, or to the code after it.
    A loop with a `remainder_of` skips its first iterations, in as many whole groups of that size as
    there are. One with `limits` runs only the iterations in which none of them is negative.

    One iteration does `copies` of the source's, and `history` numbers the steps that changed it.
    `absorbed` has the places of the loops whose work it has taken over.
    """

    index: str
    type: str
    start: Polynomial
    stop: Polynomial
    step: int
    body: Body
    carried: frozenset[str]
    origin: LoopOrigin
    limits: tuple[Polynomial, ...] = ()
    remainder_of: int = 0
    copies: int = 1
    history: frozenset[int] = frozenset()
    absorbed: frozenset[Place] = frozenset()

    def with_work_of(self, others: Sequence[CountedLoop]) -> CountedLoop:
        places = (each.absorbed.union(each.origin.frames[:1]) for each in others)
        return replace(
            self,
            history=self.history.union(*(each.history for each in others)),
            absorbed=self.absorbed.union(*places).difference(self.origin.frames[:1]),
        )

    @property
    def direction(self) -> int:
        return 1 if self.step > 0 else -1

    @property
    def span(self) -> Polynomial:
        """How far the index has to go. It is not positive if the loop is empty."""
        return (self.stop - self.start) * self.direction

    @property
    def whole_trips(self) -> int | None:
        """The iterations from `start` to `stop`, if their number is a constant."""
        span = self.span.constant
        return None if span is None or self.limits else max(-(-span // abs(self.step)), 0)

    @property
    def trips(self) -> int | None:
        """Those of them that the loop runs."""
        whole = self.whole_trips
        return whole % self.remainder_of if whole and self.remainder_of else whole

    @property
    def bound_symbols(self) -> set[str]:
        bounds = (self.start, self.stop, *self.limits)
        return {name for each in bounds for name in symbols_in(each)} - {self.index}

    @cached_property
    def level(self) -> int:
        """1 for an innermost loop, 2 for one round those, and so on."""
        return 1 + max((inner.level for inner in loops_in(self.body)), default=0)


Item = Statement | Assignment | Branch | CountedLoop
Body = tuple[Item, ...]


@dataclass(frozen=True)
class Guard:
    """A test before the nest. If one of the conditions is negative, the nest runs as written."""

    conditions: tuple[Polynomial, ...]


Prelude = tuple[Statement | Assignment | Guard, ...]


@dataclass(frozen=True)
class HeldValue:
    """The `size` bytes at `address`, within `array`, which are loaded once before the nest."""

    address: str
    size: int
    array: str | None


@dataclass(frozen=True)
class LoopNest:
    """Loops with the code between them, and the facts that the host checks before it runs them.

    `parameters` are the values that the nest does not change, and `prelude` computes those that
    the source computes inside it. `variables` has the type of each name that the nest assigns.

    A condition is a polynomial in the parameters that must not be negative. `conditions` say that
    no index or subscript wraps round. Each array in `by_rows` also needs its `row_conditions`.
    Of the pairs of arrays in `apart`, the `footprints` must not overlap: they are the first and
    the last byte offset of each access. For arrays that are `inexact`, it is also enough that the
    two lie in different objects. No store may reach the values that are `held`.

    `objects` are apart by the rules of C, and so are the kernel's `arguments` and `local_arrays`.
    No store can reach the `constants`.
    `history` numbers the steps that have changed the nest.
    """

    body: Body
    parameters: Mapping[str, Value]
    prelude: Prelude
    variables: Mapping[str, str]
    names: Mapping[str, str]
    objects: frozenset[str] = frozenset()
    conditions: tuple[Polynomial, ...] = ()
    row_conditions: Mapping[str, tuple[Polynomial, ...]] = field(default_factory=dict)
    by_rows: frozenset[str] = frozenset()
    footprints: Mapping[str, tuple[tuple[Polynomial, Polynomial], ...]] = field(
        default_factory=dict
    )
    apart: tuple[tuple[str, str], ...] = ()
    inexact: frozenset[str] = frozenset()
    held: tuple[HeldValue, ...] = ()
    history: frozenset[int] = frozenset()
    constants: frozenset[str] = frozenset()
    arguments: frozenset[str] = frozenset()
    local_arrays: frozenset[str] = frozenset()

    def name_of(self, name: str) -> str:
        """What the source calls an array or a variable."""
        return self.names.get(name) or name[1:].strip('"').partition(".")[0]


def copy_of(result: str, value: Value) -> Statement:
    return Statement(result, value.type, f"select i1 true, {value}, {value}")


def walk(body: Body) -> Iterator[Item]:
    """Every item, in the order of the source."""
    return (item for item, _ in walk_with_loops(body))


def walk_with_loops(
    body: Body, around: tuple[CountedLoop, ...] = ()
) -> Iterator[tuple[Item, tuple[CountedLoop, ...]]]:
    """Every item with the loops round it, outermost first."""
    for item in body:
        yield item, around
        if isinstance(item, Branch):
            yield from walk_with_loops(item.taken + item.otherwise, around)
        elif isinstance(item, CountedLoop):
            yield from walk_with_loops(item.body, (*around, item))


def loops_in(body: Body) -> list[CountedLoop]:
    return [item for item in walk(body) if isinstance(item, CountedLoop)]


def accesses_in(body: Body) -> list[ArrayAccess]:
    return [item.access for item in walk(body) if isinstance(item, Statement) and item.access]


def assigned_in(body: Body) -> set[str]:
    results = {item.result for item in walk(body) if isinstance(item, Statement | Assignment)}
    return (results - {""}) | {loop.index for loop in loops_in(body)}


def read_in(body: Body) -> set[str]:
    names = set()
    for item in walk(body):
        match item:
            case Statement():
                names.update(LOCAL.findall(item.text))
            case Assignment():
                names |= symbols_in(item.value) | ({item.base} - {""})
            case Branch():
                names.add(item.condition)
            case CountedLoop():
                names |= item.bound_symbols
    return names


def rewritten(body: Body, change: Callable[[Item], Item | None]) -> Body:
    """With `change` applied to every item, innermost first. None removes the item."""

    def inside(item: Item) -> Item:
        if isinstance(item, Branch):
            taken = rewritten(item.taken, change)
            return replace(item, taken=taken, otherwise=rewritten(item.otherwise, change))
        if isinstance(item, CountedLoop):
            return replace(item, body=rewritten(item.body, change))
        return item

    return tuple(filter(None, (change(inside(item)) for item in body)))


def renamed(body: Body, names: Mapping[str, str], values: Mapping[str, Polynomial]) -> Body:
    """With other `names` for variables, and with `values` for indices in bounds and subscripts."""

    def name(old: str) -> str:
        return names.get(old, old)

    def change(item: Item) -> Item:
        match item:
            case Statement():
                text = LOCAL.sub(lambda found: name(found[0]), item.text)
                access = item.access and _moved(item.access, values)
                return Statement(name(item.result), item.type, text, access)
            case Assignment():
                moved = {old: symbol(name(old)) for old in symbols_in(item.value)} | dict(values)
                return replace(item, result=name(item.result), value=substituted(item.value, moved))
            case Branch():
                return replace(item, condition=name(item.condition))
        return replace(
            item,
            start=substituted(item.start, values),
            stop=substituted(item.stop, values),
            limits=tuple(substituted(each, values) for each in item.limits),
            carried=frozenset(map(name, item.carried)),
        )

    return rewritten(body, change)


def _moved(access: ArrayAccess, values: Mapping[str, Polynomial]) -> ArrayAccess:
    if access.offset is None or not values:
        return access
    subscripts = tuple(substituted(each, values) for each in access.subscripts)
    return replace(access, offset=substituted(access.offset, values), subscripts=subscripts)
