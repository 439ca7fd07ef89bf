"""Each integer op of the table on numbers of several words, and the ops that only move floats.

A value of any type is the signed number that its bits stand for, so `true` is -1.
"""

import operator
from collections.abc import Callable, Container
from dataclasses import dataclass

from cgra.dfg.multiword import counts, floats
from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.products import product
from cgra.dfg.multiword.quotients import divided
from cgra.dfg.multiword.word import WordValue
from cgra.dfg.ops.intervals import limits


@dataclass(frozen=True)
class WideOp:
    """An op as an opcode gives it, but with widths for types, since they may be above 64.

    `present` has the ops of the model that will run it.
    """

    name: str
    result_bits: int
    operand_bits: int
    condition: str = ""
    present: Container[str] = frozenset()

    def result(self, *operands: Multiword) -> Multiword:
        return MEANINGS[self.name](self, *operands).wrapped(self.result_bits)

    @property
    def is_signed(self) -> bool:
        return (self.condition or self.name)[0] != "u"

    def read(self, operand: Multiword) -> Multiword:
        return operand.wrapped(self.operand_bits, self.is_signed)

    def unsigned(self, operand: Multiword) -> Multiword:
        return operand.wrapped(self.operand_bits, signed=False)


def truth(number: Multiword) -> WordValue:
    return number[0].resized(1)


def _flag(test: WordValue, like: Multiword) -> Multiword:
    return Multiword.of([test.resized(like.word_bits, signed=True)])


def _shift(op: WideOp, value: Multiword, count: Multiword) -> Multiword:
    reach = max(32, 1 << (op.result_bits - 1).bit_length())
    by = op.unsigned(count)[0] & reach - 1
    if op.name == "shl":
        return value << by
    return (op.unsigned(value) if op.name == "lshr" else value) >> by


def _funnel(op: WideOp, high: Multiword, low: Multiword, count: Multiword) -> Multiword:
    width = op.result_bits
    by = divided(op.unsigned(count), count.like(width), op.present)[1].within((0, width - 1))[0]
    both = high << width | op.unsigned(low)
    return both << by >> width if op.name == "fshl" else both >> by


def _division(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    quotient, remainder = divided(op.read(a), op.read(b), op.present)
    return quotient if op.name.endswith("div") else remainder


def _compare(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    return _flag(op.read(a).test(op.condition[-2:], op.read(b)), a)


def _extreme(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    a, b = op.read(a), op.read(b)
    better = min if op.name.endswith("min") else max
    low, high = map(better, a.range, b.range)
    return b.replaced_if(a.test("lt" if better is min else "gt", b), a).within((low, high))


def _exact(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    """The sum, difference or product that an op such as `sadd_sat` starts from."""
    return _ARITHMETIC[op.name[1:4]](op.read(a), op.read(b))


def _overflows(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    exact = _exact(op, a, b)
    return _flag(exact.test("ne", op.read(exact)), a)


def _saturated(op: WideOp, a: Multiword, b: Multiword) -> Multiword:
    exact = _exact(op, a, b)
    kept = op.read(exact)
    limit = exact.sign ^ limits(op.result_bits, op.is_signed)[1]
    return kept.replaced_if(exact.test("ne", kept), limit)


def _counted(count: Callable[[Multiword, int], WordValue]) -> Callable[..., Multiword]:
    return lambda op, a: Multiword.of([count(op.unsigned(a), op.operand_bits)])


def _top_bit(op: WideOp) -> int:
    return -1 << op.result_bits - 1


_ARITHMETIC: dict[str, Callable[[Multiword, Multiword], Multiword]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": product,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}

MEANINGS: dict[str, Callable[..., Multiword]] = {
    **dict.fromkeys(_ARITHMETIC, lambda op, a, b: _ARITHMETIC[op.name](a, b)),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("fshl", "fshr"), _funnel),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), _division),
    **dict.fromkeys(("sext", "trunc", "bitcast", "mov", "phi"), lambda op, a: a),
    **dict.fromkeys(("smin", "smax", "umin", "umax"), _extreme),
    **dict.fromkeys(("sadd_sat", "uadd_sat", "ssub_sat", "usub_sat"), _saturated),
    **{f"{sign}{name}_overflow": _overflows for sign in "su" for name in ("add", "sub", "mul")},
    **dict.fromkeys(("smul_wide", "umul_wide"), _exact),
    **dict.fromkeys(
        ("smul_high", "umul_high"), lambda op, a, b: _exact(op, a, b) >> op.operand_bits
    ),
    "zext": lambda op, a: op.unsigned(a),
    "icmp": _compare,
    "select": lambda op, test, a, b: b.replaced_if(truth(test), a),
    "getelementptr": lambda op, base, index, scale: base + product(index, scale),
    "abs": lambda op, a: abs(a),
    "ctpop": _counted(counts.ones),
    "ctlz": _counted(counts.leading_zeros),
    "cttz": _counted(counts.trailing_zeros),
    "bswap": lambda op, a: counts.reversed_bytes(op.unsigned(a), op.operand_bits),
    "bitreverse": lambda op, a: counts.reversed_bits(op.unsigned(a), op.operand_bits),
    "fneg": lambda op, a: a ^ _top_bit(op),
    "fabs": lambda op, a: a & ~_top_bit(op),
    "copysign": lambda op, a, b: a & ~_top_bit(op) | b & _top_bit(op),
    **dict.fromkeys(("sitofp", "uitofp"), lambda op, a: floats.to_float(op.read(a))),
    "fptosi": lambda op, a: floats.to_integer(a, has_top_half=False),
    "fptoui": lambda op, a: floats.to_integer(a, has_top_half=op.result_bits == 64),
}
# These take and give single precision only, which must fit a word.
CONVERSIONS = ("sitofp", "uitofp", "fptosi", "fptoui")
