"""The iterations in which an access runs, as far as its predicate tells from the indices alone.

An unrolled loop starts with idle copies, whose addresses lie before the first element. Without
this analysis those bytes would move too, and no store of such a loop would count as certain.
"""

from dataclasses import dataclass, replace

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.analysis.trip_counts import defining
from cgra.dfg.formulas import TRUE, apply, resize
from cgra.dfg.graph import Counter, Node, Operand
from cgra.dfg.levels import LevelTest, level_test_in
from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import bits

# No object has so many elements, so a loop that ends on a test stays within this many trips.
_MOST_TRIPS = 1 << 32
# No launch has so many trips. With a small start and step, a counter stays far below it.
_UNREACHED = 1 << 62
_SMALL = 1 << 12


@dataclass(frozen=True)
class IndexRange:
    """The indices of one level at which an access may run: from `first` up to before `end`.

    It is certain to run at `certain` of them, if the other levels allow.
    """

    first: Polynomial
    end: Polynomial
    certain: Polynomial


Activity = tuple[IndexRange, ...]

_NONE = Polynomial()


class Activities:
    """Finds the activity of the accesses of one graph: a range of indices for each level."""

    def __init__(self, affine: Affine) -> None:
        self._affine = affine
        self._dfg = affine.dfg
        if self._dfg.exit is None:
            self.always: Activity = tuple(IndexRange(_NONE, n, n) for n in affine.counts)
        else:
            counts = self._dfg.counts or (const("i64", _MOST_TRIPS),)
            ends = (affine.invariant(apply("umin", count, _MOST_TRIPS)) for count in counts)
            self.always = tuple(IndexRange(_NONE, end, _NONE) for end in ends)
        self._unknown = tuple(replace(each, certain=_NONE) for each in self.always)

    def of(self, access: Node, moves_in_rows: bool) -> Activity:
        """`moves_in_rows` says whether its address changes with the innermost index."""
        if access.predicate is None:
            return self.always
        if not moves_in_rows and self._once_a_row(access.predicate):
            return self.always
        return self._where(access.predicate)

    def _once_a_row(self, predicate: Operand) -> bool:
        inner = len(self.always) - 1
        ends = LevelTest("first", inner), LevelTest("last", inner)
        return level_test_in(self._dfg, predicate) in ends

    def _where(self, test: Operand) -> Activity:
        if test.source == TRUE and len(self.always) == 1:
            return (self._after(test.initial),)
        node = defining(self._dfg, test)
        if node and node.opcode.name == "and":
            first, second = map(self._where, node.operands)
            return tuple(map(_common, self.always, first, second))
        if self._dfg.exit is not None:
            return self._unknown
        if (in_row := level_test_in(self._dfg, test)) and in_row.kind == "from":
            *outer, row = self.always
            turn = self._affine.invariant(apply("umin", in_row.column, row.end.scalar()))
            return (*outer, IndexRange(turn, row.end, row.end - turn))
        if node and node.opcode.name == "icmp":
            return self._compared(node)
        return self._unknown

    def _after(self, initial: tuple[Scalar, ...]) -> IndexRange:
        """For a test that has these values in the first iterations, and then holds."""
        (whole,) = self.always
        first = _NONE
        certain = whole.certain
        is_idle_so_far = TRUE
        for value in initial:
            is_idle = apply("xor", value, 1)
            is_idle_so_far = apply("and", is_idle_so_far, is_idle)
            first += self._affine.invariant(resize(is_idle_so_far, "i64"))
            if certain.terms:
                certain -= self._affine.invariant(resize(is_idle, "i64"))
        return IndexRange(first, whole.end, certain)

    def _compared(self, test: Node) -> Activity:
        """For a rising counter of one level that is compared with an invariant."""
        counter, bound = (operand.source for operand in test.operands)
        signedness, relation = test.opcode.condition[0], test.opcode.condition[1:]
        if (
            not isinstance(counter, Counter)
            or not isinstance(bound, Scalar)
            or any(operand.distance for operand in test.operands)
            or bits(test.opcode.on) != 64
            or signedness not in "su"
            or not all(map(_is_small, (counter.start, *counter.steps)))
        ):
            return self._unknown
        moving = [at for at, step in enumerate(counter.steps) if step != const(step.type, 0)]
        if len(moving) != 1:
            return self._unknown
        level = moving[0]
        whole = self.always[level]
        crossing = _crossing(counter.start, counter.steps[level], bound, signedness, relation)
        turn = self._affine.invariant(apply("umin", crossing, whole.end.scalar()))
        if relation in ("ge", "gt"):
            found = IndexRange(turn, whole.end, whole.end - turn)
        else:
            found = IndexRange(_NONE, turn, turn)
        return (*self.always[:level], found, *self.always[level + 1 :])


def _is_small(value: Scalar) -> bool:
    return isinstance(value, Const) and value.bits < _SMALL


def _crossing(start: Scalar, step: Scalar, bound: Scalar, signedness: str, relation: str) -> Scalar:
    """The first index at which the comparison differs from what it is for very low values."""
    assert isinstance(start, Const) and isinstance(step, Const)
    bound = apply(f"{signedness}min", bound, _UNREACHED)
    if relation in ("gt", "le"):
        bound = apply("add", bound, 1)
    ahead = apply("sub", apply("smax", bound, start.bits), start.bits)
    return apply("udiv", apply("add", ahead, step.bits - 1), step.bits)


def _common(whole: IndexRange, one: IndexRange, other: IndexRange) -> IndexRange:
    """Either range covers the accesses, so the first that is narrower than the level will do."""
    if other == whole:
        return one
    if one == whole:
        return other
    is_narrower = (one.first, one.end) != (whole.first, whole.end)
    return replace(one if is_narrower else other, certain=_NONE)
