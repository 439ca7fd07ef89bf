"""The conversions that LLVM's code generators call for `half` and `bfloat`.

A CPU without these types computes in `float`, and calls its compiler's run-time library to get
there and back. Few systems have all of that library, so a program brings these along. They do as
IEEE 754 says, to nearest with ties to even, and the usual case is the shortest path.
"""

import re

from cgra.llvmir.floats import BFLOAT, DOUBLE, FLOAT, HALF, FloatType

# How the names of the run-time library spell each type.
_LETTERS = {HALF: "hf", BFLOAT: "bf", FLOAT: "sf", DOUBLE: "df"}

_EXTEND_HALF = """
define weak float @__extendhfsf2(half %x) nounwind {
entry:
  %short = bitcast half %x to i16
  %word = zext i16 %short to i32
  %size = and i32 %word, 32767
  %top = xor i32 %word, %size
  %sign = shl i32 %top, 16
  %moved = shl i32 %size, 13
  %above_least = sub i32 %size, 1024
  %is_normal = icmp ult i32 %above_least, 30720
  %rebiased = add i32 %moved, 939524096
  br i1 %is_normal, label %done, label %rare
rare:
  %is_finite = icmp ult i32 %size, 1024
  %special = or i32 %moved, 2139095040
  br i1 %is_finite, label %subnormal, label %done
subnormal:
  %units = uitofp i32 %size to float
  %value = fmul float %units, 0x3E70000000000000
  %scaled = bitcast float %value to i32
  br label %done
done:
  %bits = phi i32 [%rebiased, %entry], [%special, %rare], [%scaled, %subnormal]
  %signed = or i32 %bits, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}
"""


def with_conversions(ir: str) -> str:
    """The module, with those that its types may need and that it does not have."""
    definitions = {}
    for small in (HALF, BFLOAT):
        if small.name in ir and re.search(rf"[ (]{small.name}[ ,)\n]", ir):
            for large in (FLOAT, DOUBLE):
                symbol = f"__trunc{_LETTERS[large]}{_LETTERS[small]}2"
                definitions[symbol] = _truncation(symbol, large, small)
            if small is HALF:
                definitions["__extendhfsf2"] = _EXTEND_HALF
    return ir + "".join(text for symbol, text in definitions.items() if f"@{symbol}(" not in ir)


def _truncation(symbol: str, large: FloatType, small: FloatType) -> str:
    """To round, add just under half a unit and the last bit that stays; the carry does the rest."""
    word = f"i{large.bits}"
    dropped = large.fraction - small.fraction
    rebias = large.bias - small.bias
    least_normal = rebias + 1 << large.fraction
    overflows = large.bias + small.bias + 1 << large.fraction
    return f"""
define weak {small.name} @{symbol}({large.name} %x) nounwind {{
entry:
  %word = bitcast {large.name} %x to {word}
  %size = and {word} %word, {(1 << large.bits - 1) - 1}
  %above_least = sub {word} %size, {least_normal}
  %is_normal = icmp ult {word} %above_least, {overflows - least_normal}
  br i1 %is_normal, label %normal, label %rare
normal:
  %kept = lshr {word} %size, {dropped}
  %last = and {word} %kept, 1
  %raised = add {word} %size, {(1 << dropped - 1) - 1 - (rebias << large.fraction)}
  %carried = add {word} %raised, %last
  %rounded = lshr {word} %carried, {dropped}
  br label %done
rare:
  %is_small = icmp ult {word} %size, {least_normal}
  br i1 %is_small, label %subnormal, label %special
special:
  %is_nan = icmp ugt {word} %size, {large.infinity}
  %payload = lshr {word} %size, {dropped}
  %fraction = and {word} %payload, {(1 << small.fraction) - 1}
  %quiet = or {word} %fraction, {small.infinity | 1 << small.fraction - 1}
  %beyond = select i1 %is_nan, {word} %quiet, {word} {small.infinity}
  br label %done
subnormal:
  %field = lshr {word} %size, {large.fraction}
  %is_zero = icmp eq {word} %field, 0
  %exponent = select i1 %is_zero, {word} 1, {word} %field
  %below = sub {word} %exponent, 1
  %stripped = shl {word} %below, {large.fraction}
  %digits = sub {word} %size, %stripped
  %distance = sub {word} {dropped + rebias + 1}, %exponent
  %is_far = icmp ugt {word} %distance, {large.bits - 1}
  %shift = select i1 %is_far, {word} {large.bits - 1}, {word} %distance
  %unit = shl {word} 1, %shift
  %tie = lshr {word} %unit, 1
  %units = lshr {word} %digits, %shift
  %odd = and {word} %units, 1
  %near = add {word} %digits, %tie
  %under = sub {word} %near, 1
  %tipped = add {word} %under, %odd
  %tiny = lshr {word} %tipped, %shift
  br label %done
done:
  %bits = phi {word} [%rounded, %normal], [%beyond, %special], [%tiny, %subnormal]
  %top = lshr {word} %word, {large.bits - 16}
  %sign = and {word} %top, 32768
  %signed = or {word} %bits, %sign
  %short = trunc {word} %signed to i16
  %result = bitcast i16 %short to {small.name}
  ret {small.name} %result
}}
"""
