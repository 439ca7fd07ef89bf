"""Expressions on single words, which simplify themselves as they are built.

Each word knows an interval for its value. Most of what makes long arithmetic cheap follows from
that: a carry that cannot happen, or the top word of a small number, is a constant, and an op with
a neutral constant is no op. Nothing is emitted until `in_order` is asked for a word, so words that
nobody reads cost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cached_property

from cgra.dfg.graph import Operand
from cgra.dfg.ops.integer import shift_mask
from cgra.dfg.ops.intervals import is_inside, whole
from cgra.dfg.ops.opcode import Const, Opcode, Range
from cgra.dfg.ops.table import OPS, evaluate, opcode, result_range
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, bits, mask, signed_value


def _operator(name: str) -> Callable[[WordValue, WordValue | int], WordValue]:
    return lambda self, other: self.op(name, other)


class WordValue:
    """A value that fits the datapath: one that is given, or an op on other words.

    `range` is read as signed, and `>>` is unsigned. Two words are equal if they are one object.
    """

    def __init__(
        self,
        type: Type,
        head: Operand | Opcode,
        operands: tuple[WordValue, ...] = (),
        range: Range | None = None,
    ) -> None:
        self.type = type
        self.head = head
        self.operands = operands
        self.range = range or whole(type)

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    @staticmethod
    def constant(type: Type, number: int) -> WordValue:
        value = const(type, number)
        return WordValue(type, Operand(value), range=(signed_value(value.bits, type),) * 2)

    @staticmethod
    def given(type: Type, value: Operand) -> WordValue:
        if isinstance(value.source, Const) and not value.distance:
            return WordValue.constant(type, value.source.bits)
        return WordValue(type, value)

    @property
    def width(self) -> int:
        return bits(self.type)

    @property
    def name(self) -> str:
        """Its op's, if it has one."""
        return self.head.name if isinstance(self.head, Opcode) else ""

    @property
    def known(self) -> int | None:
        """Its bits, if it is a constant."""
        low, high = self.range
        return low & mask(self.type) if low == high else None

    @property
    def unsigned_range(self) -> Range:
        low, high = self.range
        ones = mask(self.type)
        return (0, ones) if low < 0 <= high else (low & ones, high & ones)

    @cached_property
    def sign(self) -> WordValue:
        """All ones if negative, else 0."""
        return self if is_inside(self.range, (-1, 0)) else self.op("ashr", self.width - 1)

    def extends(self, lower: WordValue) -> bool:
        """Whether it is known to be the sign of `lower`."""
        return self is lower.sign or (self.known is not None and self.known == lower.sign.known)

    def learn(self, bounds: Range) -> None:
        """Take note of bounds that always hold."""
        low = max(self.range[0], bounds[0])
        high = min(self.range[1], bounds[1])
        if low <= high and (low, high) != self.range:
            self.range = low, high
            if low >= 0 or high < 0:
                self.__dict__.pop("sign", None)

    def like(self, value: WordValue | int) -> WordValue:
        return value if isinstance(value, WordValue) else WordValue.constant(self.type, value)

    def op(self, name: str, *others: WordValue | int) -> WordValue:
        return applied(opcode(name, self.type), self, *map(self.like, others))

    def test(self, condition: str, other: WordValue | int) -> WordValue:
        return applied(opcode("icmp", "i1", self.type, condition), self, self.like(other))

    def pick(self, chosen: WordValue, otherwise: WordValue) -> WordValue:
        return applied(opcode("select", chosen.type), self, chosen, otherwise)

    def cast(self, name: str, type: Type) -> WordValue:
        return self if type == self.type else applied(opcode(name, type, self.type), self)

    def resized(self, width: int, signed: bool = False) -> WordValue:
        if width == self.width:
            return self
        extension = "sext" if signed else "zext"
        return self.cast("trunc" if width < self.width else extension, f"i{width}")


def applied(code: Opcode, *operands: WordValue) -> WordValue:
    known = [each.known for each in operands if each.known is not None]
    if len(known) == len(operands):
        return WordValue.constant(code.type, evaluate(code, known))
    if OPS[code.name].commutative and operands[0].known is not None:
        operands = operands[::-1]
    simpler = _by_traits(code, operands)
    if simpler is None and code.name in _SIMPLER:
        simpler = _SIMPLER[code.name](code, *operands)
    return simpler or WordValue(
        code.type, code, operands, result_range(code, [o.range for o in operands])
    )


def in_order(result: WordValue, done: Container[WordValue]) -> Iterator[WordValue]:
    """The words that `result` needs, each after its operands. The caller adds each to `done`."""
    pending = [result]
    while pending:
        word = pending[-1]
        operands = word.operands if word.known is None else ()
        if missing := [each for each in operands if each not in done]:
            pending += reversed(missing)
        elif pending.pop() not in done:
            yield word


def _by_traits(code: Opcode, operands: tuple[WordValue, ...]) -> WordValue | None:
    op = OPS[code.name]
    first, last = operands[0], operands[-1]
    if op.keeps_zero and last.known == 0:
        return WordValue.constant(code.type, 0)
    if op.right_identity is not None and last.known == op.right_identity & mask(code.type):
        return first
    if op.on_equal_operands and first is last:
        return first if op.on_equal_operands == "operand" else first.like(0)
    return None


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def _and(code: Opcode, a: WordValue, b: WordValue) -> WordValue | None:
    if b.known is None or not _is_power_of_two(b.known + 1):
        return None
    if a.unsigned_range[1] <= b.known:
        return a
    if a.name == "sext" and b.known == mask(a.operands[0].type):
        return a.operands[0].resized(a.width)
    return None


def _product(code: Opcode, a: WordValue, b: WordValue) -> WordValue | None:
    if b.range[0] <= 0 or b.known is None or not _is_power_of_two(b.known):
        return None
    count = b.known.bit_length() - 1
    if code.name == "mul":
        return a << count
    if code.name == "umul_high":
        return a >> a.width - count if count else a.like(0)
    return a.op("ashr", a.width - count) if count else a.sign


def _unmasked(count: WordValue, read: int) -> WordValue:
    """An op that reads only these bits of its count needs no `and` to clear the others."""
    if count.name == "and" and (count.operands[1].known or 0) & read == read:
        return count.operands[0]
    return count


def _shift(code: Opcode, value: WordValue, count: WordValue) -> WordValue | None:
    if value.known == 0 or (code.name == "ashr" and is_inside(value.range, (-1, 0))):
        return value
    if count.known is None and (plain := _unmasked(count, shift_mask(code.type))) is not count:
        return WordValue(
            code.type, code, (value, plain), result_range(code, [value.range, count.range])
        )
    return None


def _funnel(code: Opcode, high: WordValue, low: WordValue, count: WordValue) -> WordValue | None:
    """The count is below the width."""
    width = high.width
    is_left = code.name == "fshl"
    if count.known == 0:
        return high if is_left else low
    if is_left and count.known is not None:
        return high.op("fshr", low, width - count.known)
    if is_left and low.known == 0:
        return high << count
    if not is_left and high.known == 0:
        return low >> count
    if not is_left and high.extends(low):
        return low.op("ashr", count)
    if count.known is not None and (low >> count).known == 0:
        return high << width - count.known
    if count.known is None and _is_power_of_two(width):
        return WordValue(code.type, code, (high, low, _unmasked(count, width - 1)))
    return None


def _compare(code: Opcode, a: WordValue, b: WordValue) -> WordValue | None:
    relation = code.condition[-2:]
    if a is b:
        return WordValue.constant("i1", relation in ("eq", "le", "ge"))
    ranges = (
        (a.unsigned_range, b.unsigned_range) if code.condition[0] == "u" else (a.range, b.range)
    )
    outcome = decided(relation, *ranges)
    return None if outcome is None else WordValue.constant("i1", outcome)


def decided(relation: str, a: Range, b: Range) -> bool | None:
    """The outcome of a compare such as `lt`, if it is the same for all values in the ranges."""
    possible = {"l": a[0] < b[1], "e": a[0] <= b[1] and b[0] <= a[1], "g": a[1] > b[0]}
    holding = {"eq": "e", "ne": "lg", "lt": "l", "le": "le", "gt": "g", "ge": "ge"}[relation]
    outcomes = {order in holding for order, is_possible in possible.items() if is_possible}
    return outcomes.pop() if len(outcomes) == 1 else None


def _select(
    code: Opcode, test: WordValue, chosen: WordValue, otherwise: WordValue
) -> WordValue | None:
    if test.known is not None:
        return chosen if test.known else otherwise
    is_same = chosen is otherwise or (chosen.known is not None and chosen.known == otherwise.known)
    return chosen if is_same else None


def _trunc(code: Opcode, value: WordValue) -> WordValue | None:
    if value.name in ("sext", "zext"):
        return value.operands[0].resized(bits(code.type), signed=value.name == "sext")
    return None


_SIMPLER: dict[str, Callable[..., WordValue | None]] = {
    "and": _and,
    **dict.fromkeys(("mul", "smul_high", "umul_high"), _product),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("fshl", "fshr"), _funnel),
    "icmp": _compare,
    "select": _select,
    "trunc": _trunc,
}
