"""The LLVM meaning of floating-point ops at `f16` and `bf16`.

As on a CPU without these types, an op widens its operands to `f32`, computes there, and rounds its
result. For sums, products, quotients and roots that is the correctly rounded result, since `f32`
has more than twice their digits. The conversions are written out, so they need no library.
"""

import struct
from dataclasses import replace

from cgra.dfg.ops.integer import LlvmMeaning
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import Op, Opcode
from cgra.dfg.types import Type, exponent_bias, fraction_bits, is_small_float, llvm_type

_DOUBLE_FRACTION = fraction_bits("f64")
_DOUBLE_BIAS = exponent_bias("f64")
_DOUBLE_INFINITY = 0x7FF << _DOUBLE_FRACTION


def at_small_floats_too(op: Op) -> Op:
    assert op.llvm is not None
    return replace(op, llvm=_by_way_of_single(op, op.llvm))


def _by_way_of_single(op: Op, meaning: LlvmMeaning) -> LlvmMeaning:
    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        if not is_small_float(code.type) and not is_small_float(code.on):
            return meaning(out, code, args)
        types = [code.type if letter == "T" else code.on for letter in op.signature[: op.arity]]
        singles = [
            _widened(out, arg, type) if is_small_float(type) else arg
            for arg, type in zip(args, types, strict=True)
        ]
        single = replace(code, type=_computed_in(code.type), on=_computed_in(code.on))
        is_resize = op.name in ("fpext", "fptrunc")
        if is_resize and is_small_float(code.type):
            # From `f64` there is one rounding, and none to `f32` before it.
            return _rounded(out, singles[0], code.on, code.type)
        if is_resize and single.type == single.on:
            return singles[0]
        result = meaning(out, single, singles)
        return _rounded(out, result, "f32", code.type) if is_small_float(code.type) else result

    return emit


def _computed_in(type: Type) -> Type:
    return "f32" if is_small_float(type) else type


def _infinity(type: Type) -> int:
    return 2 * exponent_bias(type) + 1 << fraction_bits(type)


def _power_of_two(exponent: int) -> str:
    return f"0x{struct.pack('>d', 2.0**exponent).hex()}"


def _widened(out: Emitter, value: str, type: Type) -> str:
    """The fields move into place, and a product mends the exponent, of subnormal numbers too."""
    word = out.resize(out.value(f"bitcast {llvm_type(type)} {value} to i16"), 16, 32)
    if type == "bf16":
        return out.value(f"bitcast i32 {out.value(f'shl i32 {word}, 16')} to float")
    size = out.value(f"and i32 {word}, 32767")
    sign = out.value(f"shl i32 {out.value(f'xor i32 {word}, {size}')}, 16")
    moved = out.value(f"shl i32 {size}, {fraction_bits('f32') - fraction_bits(type)}")
    factor = _power_of_two(exponent_bias("f32") - exponent_bias(type))
    scaled = out.value(f"fmul float {out.value(f'bitcast i32 {moved} to float')}, {factor}")
    finite = out.value(f"bitcast float {scaled} to i32")
    special = out.value(f"or i32 {moved}, {_infinity('f32')}")
    is_finite = out.value(f"icmp ult i32 {size}, {_infinity(type)}")
    whole = out.value(f"or i32 {out.select(is_finite, 'i32', finite, special)}, {sign}")
    return out.value(f"bitcast i32 {whole} to float")


def _rounded(out: Emitter, value: str, source: Type, type: Type) -> str:
    """Adding a large number and taking it off again leaves a multiple of that number's last bit."""
    if source == "f32":
        value = out.value(f"fpext float {value} to double")
    dropped = _DOUBLE_FRACTION - fraction_bits(type)
    bias = exponent_bias(type)
    word = out.value(f"bitcast double {value} to i64")
    size = out.value(f"and i64 {word}, {(1 << 63) - 1}")

    def bounded(how: str, given: str, exponent: int) -> str:
        bound = str(_DOUBLE_BIAS + exponent << _DOUBLE_FRACTION)
        return out.call(f"llvm.{how}.i64", "i64", [("i64", given), ("i64", bound)])

    capped = bounded("umin", size, bias + 1)
    binade = bounded("umax", out.value(f"and i64 {capped}, {_DOUBLE_INFINITY}"), 1 - bias)
    large = out.value(f"add i64 {binade}, {dropped << _DOUBLE_FRACTION}")
    number, large = (out.value(f"bitcast i64 {each} to double") for each in (capped, large))
    nearest = out.value(f"fsub double {out.value(f'fadd double {number}, {large}')}, {large}")
    rebiased = out.value(f"fmul double {nearest}, {_power_of_two(bias - _DOUBLE_BIAS)}")
    fields = out.value(f"lshr i64 {out.value(f'bitcast double {rebiased} to i64')}, {dropped}")
    payload = out.value(f"and i64 {out.value(f'lshr i64 {size}, {dropped}')}, 32767")
    is_nan = out.value(f"icmp ugt i64 {size}, {_DOUBLE_INFINITY}")
    nan = out.value(f"or i64 {payload}, {_infinity(type) | 1 << fraction_bits(type) - 1}")
    sign = out.value(f"and i64 {out.value(f'lshr i64 {word}, 48')}, 32768")
    whole = out.value(f"or i64 {out.select(is_nan, 'i64', nan, fields)}, {sign}")
    return out.value(f"bitcast i16 {out.resize(whole, 64, 16)} to {llvm_type(type)}")
