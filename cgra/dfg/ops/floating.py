"""The floating-point rows of the op table.

Every op is total, and only a NaN's sign and payload are left open. `minnum` and `maxnum` give
their first operand when the two compare equal. A conversion to an integer that does not fit
gives the most negative 32- or 64-bit number, truncated, as x86 does. The `_sat`
conversions give the nearest number that fits, and 0 for a NaN.
"""

import ctypes
import ctypes.util
import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from cgra.dfg.ops.integer import LlvmMeaning, NumpyMeaning, instruction
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import IfFitting, NumpyFunction, Op, Opcode
from cgra.dfg.ops.small_floats import at_small_floats_too
from cgra.dfg.types import (
    Floats,
    Words,
    as_floats,
    as_signed,
    bits,
    from_floats,
    is_float,
    llvm_type,
    mask,
)

# The outcomes for which a condition holds: less, equal, greater, unordered.
_ORDERED = {"eq": "e", "gt": "g", "ge": "ge", "lt": "l", "le": "le", "ne": "lg"}
_OUTCOMES = (
    {f"o{name}": outcomes for name, outcomes in _ORDERED.items()}
    | {f"u{name}": outcomes + "u" for name, outcomes in _ORDERED.items()}
    | {"ord": "leg", "uno": "u"}
)

_LIBM_UNARY = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
    *("atanh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc"),
)
_LIBM_BINARY = ("pow", "atan2", "hypot", "fdim", "remainder")


@cache
def _libm() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("m"))


def _floating(function: Callable[..., Any]) -> NumpyMeaning:
    return lambda code: (
        lambda *words: from_floats(function(*[as_floats(w, code.on) for w in words]), code.type)
    )


def _intrinsic(name: str) -> LlvmMeaning:
    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        return out.call(f"llvm.{name}.{code.type}", type, [(type, arg) for arg in args])

    return emit


def _conversion(name: str) -> LlvmMeaning:
    return lambda out, code, args: out.value(
        f"{name} {llvm_type(code.on)} {args[0]} to {llvm_type(code.type)}"
    )


def _arithmetic(name: str, function: Callable[..., Any], **traits: Any) -> Op:
    return Op(name, "float", "TT>T", _floating(function), instruction(name), **traits)


def _builtin(
    name: str, arity: int, function: Callable[..., Any], *c_functions: str, **traits: Any
) -> Op:
    """An op that numpy and an LLVM intrinsic both give exactly.

    The intrinsic has the name of the first C function, which by default is the op's own.
    """
    c_functions = c_functions or (name,)
    meanings = _floating(function), _intrinsic(c_functions[0])
    return Op(name, "float", "T" * arity + ">T", *meanings, c_functions=c_functions, **traits)


def _library(name: str, arity: int, function: str = "", **traits: Any) -> Op:
    """An op that the C library defines, since numpy's versions round differently."""
    function = function or name

    def symbol(code: Opcode) -> str:
        return function + ("" if code.type == "f64" else "f")

    def build(code: Opcode) -> NumpyFunction:
        number = ctypes.c_double if code.type == "f64" else ctypes.c_float
        native = ctypes.CFUNCTYPE(number, *[number] * arity)((symbol(code), _libm()))

        def call(*operands: Floats) -> Floats:
            # As Python's floats, signalling NaNs would turn quiet, and `pow` tells the two apart.
            rows = np.stack(np.broadcast_arrays(*operands), axis=-1).reshape(-1, arity)
            results = [native(*map(number.from_buffer_copy, row[:, None])) for row in rows]
            return np.array(results, float).reshape(np.broadcast(*operands).shape)

        return _floating(call)(code)

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        return out.call(symbol(code), type, [(type, arg) for arg in args])

    traits |= {"c_functions": (function,), "calls_libm": True}
    return Op(name, "float", "T" * arity + ">T", build, emit, **traits)


def _extreme(name: str, beats: Callable[..., Any], condition: str) -> Op:
    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        a, b = args
        better = out.value(f"fcmp {condition} {type} {b}, {a}")
        missing = out.value(f"fcmp uno {type} {a}, {a}")
        return out.select(out.value(f"or i1 {better}, {missing}"), type, b, a)

    meaning = _floating(lambda a, b: np.where(beats(b, a) | np.isnan(a), b, a))
    return Op(
        name,
        "float",
        "TT>T",
        meaning,
        emit,
        intrinsics=(name,),
        identity=math.nan,
        energy_class="float_add",
    )


def _ordered_extreme(name: str, least: bool, ignores_nan: bool) -> Op:
    """IEEE 754-2019's kind, for which -0 is less than +0."""

    def choose(a: Any, b: Any) -> Any:
        is_lower = (b < a) | ((b == a) & np.signbit(b))
        takes_b = np.where(np.isnan(a), ignores_nan, is_lower == least)
        return np.where(np.where(np.isnan(b), not ignores_nan, takes_b), b, a)

    identity = math.nan if ignores_nan else math.inf if least else -math.inf
    return Op(
        name,
        "float",
        "TT>T",
        _floating(choose),
        _intrinsic(name),
        intrinsics=(name,),
        commutative=True,
        identity=identity,
        energy_class="float_add",
    )


def _of_signs(name: str, arity: int, function: Callable[..., Any], **traits: Any) -> Op:
    """An op on the sign bit, which leaves even a NaN's other bits as they are.

    `function` takes that bit and the operands, as integers.
    """

    def build(code: Opcode) -> NumpyFunction:
        top = np.uint64(1 << bits(code.type) - 1)
        return lambda *words: function(top, *words) & np.uint64(mask(code.type))

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        word = f"i{bits(code.type)}"
        a, *others = (out.value(f"bitcast {type} {arg} to {word}") for arg in args)
        top = -(1 << bits(code.type) - 1)
        result = out.value(
            f"xor {word} {a}, {top}" if name == "fneg" else f"and {word} {a}, {~top}"
        )
        for b in others:
            result = out.value(f"or {word} {result}, {out.value(f'and {word} {b}, {top}')}")
        return out.value(f"bitcast {word} {result} to {type}")

    return Op(name, "float", "T" * arity + ">T", build, emit, energy_class="int", **traits)


def _integer_power(code: Opcode) -> NumpyFunction:
    """By squaring, from the exponent's lowest bit up, as compilers' run-time libraries do."""

    def run(bases: Words, exponents: Words) -> Words:
        square = as_floats(bases, code.type)
        signed = as_signed(exponents, code.on)
        product = np.ones_like(square)
        for bit in range(bits(code.on)):
            product = np.where(np.abs(signed) >> bit & 1, product * square, product)
            square = square * square
        return from_floats(np.where(signed < 0, 1 / product, product), code.type)

    return run


def _emit_integer_power(out: Emitter, code: Opcode, args: list[str]) -> str:
    type = llvm_type(code.type)
    square, exponent = args
    size = out.call("llvm.abs.i32", "i32", [("i32", exponent), ("i1", "false")])
    product = "1.0"
    for bit in range(bits(code.on)):
        is_set = out.resize(out.value(f"lshr i32 {size}, {bit}"), 32, 1)
        product = out.select(is_set, type, out.value(f"fmul {type} {product}, {square}"), product)
        square = out.value(f"fmul {type} {square}, {square}")
    is_negative = out.value(f"icmp slt i32 {exponent}, 0")
    return out.select(is_negative, type, out.value(f"fdiv {type} 1.0, {product}"), product)


def _gives_an_integer(code: Opcode) -> bool:
    return is_float(code.on) and not is_float(code.type)


def _saturating(name: str) -> Op:
    def build(code: Opcode) -> NumpyFunction:
        least = -(1 << bits(code.type) - 1) if name == "fptosi" else 0
        end = least + (1 << bits(code.type))
        whole = np.int64 if least else np.uint64

        def run(words: Words) -> Words:
            values = np.nan_to_num(as_floats(words, code.on).astype(np.float64))
            # The greatest integer may be no double, but the one after it is.
            fitting = np.where(values < end, np.maximum(values, least), 0).astype(whole)
            clamped: Words = np.where(values < end, fitting, whole(end - 1)).view(np.uint64)
            return clamped & np.uint64(mask(code.type))

        return run

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        return out.call(f"llvm.{name}.sat.{type}.{code.on}", type, [(llvm_type(code.on), args[0])])

    return Op(
        f"{name}_sat",
        "float",
        "S>T",
        build,
        emit,
        types=_gives_an_integer,
        energy_class="float_add",
    )


def _compare(code: Opcode) -> NumpyFunction:
    truth = np.array([outcome in _OUTCOMES[code.condition] for outcome in "uleg"], np.uint64)

    def run(left: Words, right: Words) -> Words:
        a, b = as_floats(left, code.on), as_floats(right, code.on)
        result: Words = truth[(a < b) + 2 * (a == b) + 3 * (a > b)]
        return result

    return run


def _resize(name: str, is_right_way: Callable[[int, int], bool]) -> Op:
    def exists(code: Opcode) -> bool:
        both_floats = is_float(code.on) and is_float(code.type)
        return both_floats and is_right_way(bits(code.on), bits(code.type))

    return Op(
        name,
        "float",
        "S>T",
        _floating(lambda value: value),
        _conversion(name),
        types=exists,
        energy_class="float_add",
    )


def _to_integer(name: str) -> Op:
    def carrier(code: Opcode) -> int:
        """The width of the signed conversion that the result is cut from."""
        sign_bit = 1 if name == "fptoui" else 0
        return 32 if bits(code.type) + sign_bit <= 32 else 64

    def has_top_half(code: Opcode) -> bool:
        return name == "fptoui" and bits(code.type) == 64

    def build(code: Opcode) -> NumpyFunction:
        limit = 2.0 ** (carrier(code) - 1)

        def run(words: Words) -> Words:
            values = as_floats(words, code.on).astype(np.float64)
            if has_top_half(code):
                values = np.where(values >= limit, values - 2 * limit, values)
            fitting = np.where(np.abs(values) < limit, values, -limit)
            return fitting.astype(np.int64).view(np.uint64) & np.uint64(mask(code.type))

        return run

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        width = carrier(code)
        [value] = args
        limit = 1 << (width - 1)
        if code.on == "f32":
            value = out.value(f"fpext float {value} to double")
        if has_top_half(code):
            high = out.value(f"fcmp oge double {value}, {limit}.0")
            lowered = out.value(f"fsub double {value}, {2 * limit}.0")
            value = out.select(high, "double", lowered, value)
        magnitude = out.call("llvm.fabs.f64", "double", [("double", value)])
        fits = out.value(f"fcmp olt double {magnitude}, {limit}.0")
        fitting = out.select(fits, "double", value, f"-{limit}.0")
        return out.resize(out.value(f"fptosi double {fitting} to i{width}"), width, bits(code.type))

    return Op(
        name,
        "float",
        "S>T",
        build,
        emit,
        types=_gives_an_integer,
        energy_class="float_add",
    )


def _from_integer(name: str, narrowing: IfFitting) -> Op:
    def build(code: Opcode) -> NumpyFunction:
        target = np.float64 if code.type == "f64" else np.float32

        def run(words: Words) -> Words:
            low = words & np.uint64(mask(code.on))
            numbers = as_signed(words, code.on) if name == "sitofp" else low
            return from_floats(numbers.astype(target), code.type)

        return run

    return Op(
        name,
        "float",
        "S>T",
        build,
        _conversion(name),
        types=lambda code: is_float(code.type) and not is_float(code.on),
        narrowing=narrowing,
        energy_class="float_add",
    )


_SIGN_OPS = (
    _of_signs("fneg", 1, lambda top, a: a ^ top),
    _of_signs("fabs", 1, lambda top, a: a & ~top, c_functions=("fabs",)),
    _of_signs("copysign", 2, lambda top, a, b: a & ~top | b & top, c_functions=("copysign",)),
)
_COMPUTING_OPS = (
    _arithmetic("fadd", np.add, commutative=True, identity=-0.0, energy_class="float_add"),
    _arithmetic("fsub", np.subtract, inverse_of="fadd", energy_class="float_add"),
    _arithmetic("fmul", np.multiply, commutative=True, identity=1.0, energy_class="float_mul"),
    _arithmetic("fdiv", np.divide),
    _library("frem", 2, "fmod"),
    _library("fma", 3, made_of=("fmul", "fadd")),
    Op(
        "fcmp",
        "float",
        "SS>b",
        _compare,
        instruction("fcmp"),
        conditions=tuple(_OUTCOMES),
        energy_class="float_add",
    ),
    _extreme("minnum", np.less, "olt"),
    _extreme("maxnum", np.greater, "ogt"),
    _ordered_extreme("minimum", least=True, ignores_nan=False),
    _ordered_extreme("maximum", least=False, ignores_nan=False),
    _ordered_extreme("minimumnum", least=True, ignores_nan=True),
    _ordered_extreme("maximumnum", least=False, ignores_nan=True),
    Op(
        "powi",
        "float",
        "TS>T",
        _integer_power,
        _emit_integer_power,
        types=lambda code: is_float(code.type) and code.on == "i32",
    ),
    _builtin("sqrt", 1, np.sqrt),
    _builtin("floor", 1, np.floor, energy_class="float_add"),
    _builtin("ceil", 1, np.ceil, energy_class="float_add"),
    _builtin("ftrunc", 1, np.trunc, "trunc", energy_class="float_add"),
    _builtin("rint", 1, np.rint, "rint", "nearbyint", "roundeven", energy_class="float_add"),
    _library("round", 1, energy_class="float_add"),
    _resize("fpext", operator.lt),
    _resize("fptrunc", operator.gt),
    _to_integer("fptosi"),
    _to_integer("fptoui"),
    _saturating("fptosi"),
    _saturating("fptoui"),
    _from_integer("sitofp", IfFitting("sitofp", "uitofp")),
    _from_integer("uitofp", IfFitting(None, "uitofp")),
    *(_library(name, 1) for name in _LIBM_UNARY),
    *(_library(name, 2) for name in _LIBM_BINARY),
)
FLOAT_OPS = (*map(at_small_floats_too, _COMPUTING_OPS), *_SIGN_OPS)
