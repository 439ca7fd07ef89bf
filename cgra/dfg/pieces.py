"""The marks by which a launch can run as several pieces, each a stretch of its outermost level.

A marked scalar is a `mov` with a flag. Its value is that of the whole launch, so the graph still
means the whole loop. Only the host, where it cuts a launch, gives it another value in each piece:

| flag | in the whole launch | in a piece |
|---|---|---|
| `first` | 0 | the iterations of the outermost level that earlier pieces ran |
| `count` | that level's trip count | the iterations that this piece runs |
| `carried7` | an initial value | the live-out `cgra.piece.carried7` of the piece before |

A `select` with the flag `reloaded` is an initial value that an earlier piece has loaded. Both its
arms are the value that it has otherwise, and its test has the address, or 0 if no piece has.
"""

from collections.abc import Iterable
from functools import lru_cache

from cgra.dfg.formulas import apply, choose, compare
from cgra.dfg.graph import FOR_NEXT_PIECE
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Derived, Scalar, const, derive

# The live-out which says that a loop's exit was taken, so that no piece may follow.
ENDED = f"{FOR_NEXT_PIECE}ended"
_CARRIED = "carried"
_RELOADED = "reloaded"


def marked(value: Scalar, flag: str) -> Derived:
    return Derived(opcode("mov", value.type), (value,), (flag,))


FIRST = marked(const("i64", 0), "first")


def piece_count(count: Scalar) -> Derived:
    return marked(count, "count")


def carried(initial: Scalar, number: int) -> Derived:
    return marked(initial, f"{_CARRIED}{number}")


def reloaded(address: Scalar, otherwise: Scalar) -> Derived:
    operands = compare("ne", address, 0), otherwise, otherwise
    return Derived(opcode("select", otherwise.type), operands, (_RELOADED,))


def reloads_in(scalars: Iterable[Scalar]) -> dict[Derived, Scalar]:
    """Each with its address."""
    derived = (each for each in parts_of(scalars) if isinstance(each, Derived))
    tests = {each: each.operands[0] for each in derived if each.flags == (_RELOADED,)}
    return {each: test.operands[0] for each, test in tests.items() if isinstance(test, Derived)}


def live_out_for(mark: Derived) -> str:
    """The name of the live-out that gives a carried value to the next piece."""
    return FOR_NEXT_PIECE + mark.flags[0]


def is_marked(scalar: object) -> bool:
    return isinstance(scalar, Derived) and scalar.opcode.name == "mov" and bool(scalar.flags)


def count_mark(scalars: Iterable[Scalar]) -> Derived | None:
    """The piece's count, if any of the scalars depends on it."""
    return next((mark for mark in marks_in(scalars) if mark.flags == ("count",)), None)


def is_carried(mark: Derived) -> bool:
    return mark.flags[0].startswith(_CARRIED)


def parts_of(scalars: Iterable[Scalar]) -> list[Scalar]:
    """The scalars and all that they are computed from, each once."""
    seen: dict[Scalar, None] = {}
    pending = list(scalars)
    while pending:
        if (scalar := pending.pop()) not in seen:
            seen[scalar] = None
            pending += scalar.operands if isinstance(scalar, Derived) else ()
    return list(seen)


def marks_in(scalars: Iterable[Scalar]) -> list[Derived]:
    return [each for each in parts_of(scalars) if isinstance(each, Derived) and is_marked(each)]


@lru_cache(maxsize=1 << 12)
def whole(scalar: Scalar) -> Scalar:
    """The scalar without marks, in which constants are constants again."""
    if not isinstance(scalar, Derived):
        return scalar
    operands = tuple(map(whole, scalar.operands))
    if is_marked(scalar):
        return operands[0]
    if operands == scalar.operands:
        return scalar
    if scalar.opcode.name == "select":
        return choose(*operands)
    if scalar.opcode.name in ("add", "sub", "mul", "and") and not scalar.flags:
        return apply(scalar.opcode.name, *operands)
    return derive(scalar.opcode, *operands, flags=scalar.flags)
