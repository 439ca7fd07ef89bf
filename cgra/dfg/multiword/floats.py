"""Conversions between single-precision floats, as their bits, and integers of several words."""

from cgra.dfg.multiword.counts import leading_zeros
from cgra.dfg.multiword.number import Multiword

_FRACTION_BITS = 23
_EXPONENT_BITS = 8
_BIAS = 127
_SIGN = 31
# All that a positive `i32` has.
_KEPT_BITS = 31
# The bits of 2**64 + 2**63.
_END_OF_TOP_HALF = (_BIAS + 64 << _FRACTION_BITS) + (1 << _FRACTION_BITS - 1)


def to_float(number: Multiword) -> Multiword:
    """Converts the top 31 bits, which round as the whole does if the last stands for all below."""
    magnitude = abs(number)
    dropped = max(magnitude.range[1].bit_length() - _KEPT_BITS, 1)
    length = dropped + _KEPT_BITS
    zeros = leading_zeros(magnitude, length).op("umin", dropped)
    raised = (magnitude << zeros).wrapped(length, signed=False)
    is_inexact = raised.wrapped(dropped, signed=False).test("ne", 0)
    top = (raised >> dropped)[0] | is_inexact.resized(number.word_bits)
    converted = top.resized(32).cast("sitofp", "f32").cast("bitcast", "i32").resized(top.width)
    scale = top.like(dropped) - zeros << _FRACTION_BITS
    return Multiword.unsigned(converted + scale) | number.sign & 1 << _SIGN


def to_integer(float_bits: Multiword, has_top_half: bool) -> Multiword:
    """Towards 0. What does not fit 64 signed bits gives the least such number, as the op does.

    With `has_top_half`, a number from 2**63 on first loses 2**64.
    """
    power = float_bits.field(_FRACTION_BITS, _EXPONENT_BITS)[0] - _BIAS
    digits = float_bits.field(0, _FRACTION_BITS) | 1 << _FRACTION_BITS
    count = power.op("umin", 64) if has_top_half else power & 63
    magnitude = (digits << count >> _FRACTION_BITS).replaced_if(power.test("slt", 0), 0)
    is_too_large = power.test("sge", 63)
    if has_top_half:
        is_too_large &= float_bits.wrapped(32, signed=False).test("ge", _END_OF_TOP_HALF)
    return magnitude.negated_by(float_bits.sign).replaced_if(is_too_large, -1 << 63)
