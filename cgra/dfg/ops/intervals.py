"""Interval arithmetic: the rules that rows of the op table name as their `interval`.

A rule takes the opcode and an interval for each operand, and bounds the result as if nothing
wrapped. Its caller passes that through `kept`, so no rule has to think about overflow.
"""

from collections.abc import Callable, Iterable

from cgra.dfg.ops.opcode import IntervalRule, Opcode, Range
from cgra.dfg.types import Type, bits, mask


def limits(width: int, signed: bool) -> Range:
    if signed:
        half = 1 << (width - 1)
        return -half, half - 1
    return 0, (1 << width) - 1


def whole(type: Type) -> Range:
    return limits(bits(type), signed=True)


def kept(found: Range, type: Type) -> Range:
    """A result that may wrap may be anything."""
    return found if is_inside(found, whole(type)) else whole(type)


def is_inside(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)


def at_corners(function: Callable[[int, int], int]) -> IntervalRule:
    """For a function that is monotonic in each operand while the other stays fixed."""

    def rule(code: Opcode, a: Range, b: Range) -> Range:
        results = [function(x, y) for x in a for y in b]
        return min(results), max(results)

    return rule


def shifted(rule: IntervalRule) -> IntervalRule:
    """A count outside the type's width wraps, and then nothing is known."""

    def guarded(code: Opcode, value: Range, count: Range) -> Range:
        if is_inside(count, (0, bits(code.type) - 1)):
            return rule(code, value, count)
        return whole(code.type)

    return guarded


def any_operand(code: Opcode, *operands: Range) -> Range:
    return hull(operands)


def either_arm(code: Opcode, test: Range, chosen: Range, otherwise: Range) -> Range:
    return hull((chosen, otherwise))


def unsigned_minimum(code: Opcode, a: Range, b: Range) -> Range:
    return _below_a_natural(a, b) or hull((a, b))


def conjunction(code: Opcode, a: Range, b: Range) -> Range:
    return _below_a_natural(a, b) or logic(code, a, b)


def logic(code: Opcode, a: Range, b: Range) -> Range:
    """The result has no more significant bits than the operands."""
    top = 1 << max(end.bit_length() for end in (*a, *b))
    may_be_negative = a[0] < 0 or b[0] < 0
    return (-top if may_be_negative else 0), top - 1


def zero_extension(code: Opcode, a: Range) -> Range:
    return a if a[0] >= 0 else (0, mask(code.on))


def bit_count(code: Opcode, a: Range) -> Range:
    return 0, bits(code.type)


def magnitude(code: Opcode, a: Range) -> Range:
    return 0, max(map(abs, a))


def logical_shift_right(code: Opcode, value: Range, count: Range) -> Range:
    largest = value[1] if value[0] >= 0 else mask(code.type)
    return 0, largest >> count[0]


def signed_high_product(code: Opcode, a: Range, b: Range) -> Range:
    return at_corners(lambda x, y: x * y >> bits(code.type))(code, a, b)


def unsigned_high_product(code: Opcode, a: Range, b: Range) -> Range:
    return signed_high_product(code, zero_extension(code, a), zero_extension(code, b))


def signed_quotient(code: Opcode, a: Range, b: Range) -> Range:
    if b[0] < 0:
        return whole(code.type)
    divisor = max(b[0], 1)
    return min(0, -(-a[0] // divisor)), max(0, a[1] // divisor)


def unsigned_quotient(code: Opcode, a: Range, b: Range) -> Range:
    return signed_quotient(code, a, b) if a[0] >= 0 else whole(code.type)


def signed_remainder(code: Opcode, a: Range, b: Range) -> Range:
    most = max(*map(abs, b), 1) - 1
    return (-most if a[0] < 0 else 0), most


def unsigned_remainder(code: Opcode, a: Range, b: Range) -> Range:
    return (0, max(b[1] - 1, 0)) if b[0] >= 0 else whole(code.type)


def _below_a_natural(*operands: Range) -> Range | None:
    """From 0 to the top of an operand that is never negative, if there is one."""
    tops = [high for low, high in operands if low >= 0]
    return (0, min(tops)) if tops else None
