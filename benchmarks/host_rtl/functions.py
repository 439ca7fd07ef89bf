"""The library functions that are priced, with everyday arguments and the results that they owe."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

F32, F64 = np.float32, np.float64
I32, U32, I64, U64 = np.int32, np.uint32, np.int64, np.uint64

ANY = (-100, 100)
POSITIVE = (0.01, 100)
UNIT = (-1, 1)
SMALL = (-4, 4)
DIVIDENDS = (0, 2**48)
DIVISORS = (1, 2**24)


@dataclass(frozen=True)
class Function:
    """A function of numbers. Each parameter is a type, and the range that it is drawn from."""

    name: str
    parameters: tuple
    result: type
    meaning: Callable
    # Applied to what the function returns, where only a part of that is defined.
    reading: Callable = field(default=lambda value: value)


ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
ARITHMETIC |= {"div": operator.truediv}
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
OF_ONE = {
    POSITIVE: ("sqrt", "cbrt", "log", "log2", "log10", "log1p"),
    ANY: ("floor", "ceil", "trunc", "fabs"),
    SMALL: ("exp", "exp2", "expm1", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf"),
    UNIT: ("asin", "acos", "atanh", "asinh", "erfc"),
}
OF_TWO = {"fmin": min, "fmax": max, "fmod": math.fmod, "atan2": math.atan2, "hypot": math.hypot}
OF_TWO |= {"copysign": math.copysign, "remainder": math.remainder}
OF_TWO["fdim"] = lambda a, b: max(a - b, 0.0)


def soft_float(kind):
    """What the compiler calls in place of the instructions that a core lacks."""
    mode = "sf" if kind is F32 else "df"
    pair = ((kind, ANY),) * 2
    for name, meaning in ARITHMETIC.items():
        yield Function(f"__{name}{mode}3", pair, kind, meaning)
    for name in COMPARISONS:
        test = getattr(operator, name)
        yield Function(f"__{name}{mode}2", pair, I32, test, lambda sign, test=test: test(sign, 0))
    yield Function(f"__unord{mode}2", pair, I32, lambda a, b: 0)
    for size, signed, unsigned in (("si", I32, U32), ("di", I64, U64)):
        yield Function(f"__fix{mode}{size}", ((kind, ANY),), signed, math.trunc)
        yield Function(f"__fixuns{mode}{size}", ((kind, POSITIVE),), unsigned, math.trunc)
        yield Function(f"__float{size}{mode}", ((signed, (-1000, 1000)),), kind, float)
        yield Function(f"__floatun{size}{mode}", ((unsigned, (0, 1000)),), kind, float)
    yield Function(f"__powi{mode}2", ((kind, SMALL), (I32, (2, 6))), kind, pow)


def libm(kind):
    suffix = "f" if kind is F32 else ""
    for bounds, names in OF_ONE.items():
        for name in names:
            yield Function(name + suffix, ((kind, bounds),), kind, getattr(math, name))
    for name in ("round", "rint", "nearbyint"):
        yield Function(name + suffix, ((kind, ANY),), kind, round)
    for name in ("lround", "lrint"):
        yield Function(name + suffix, ((kind, ANY),), I32, round)
    for name, meaning in OF_TWO.items():
        yield Function(name + suffix, ((kind, ANY),) * 2, kind, meaning)
    yield Function(f"pow{suffix}", ((kind, POSITIVE), (kind, SMALL)), kind, math.pow)
    yield Function(f"ldexp{suffix}", ((kind, ANY), (I32, SMALL)), kind, math.ldexp)
    yield Function(f"fma{suffix}", ((kind, POSITIVE),) * 3, kind, lambda a, b, c: a * b + c)


def long_integers():
    for prefix, kind in (("__", I64), ("__u", U64)):
        operands = ((kind, DIVIDENDS), (kind, DIVISORS))
        yield Function(f"{prefix}divdi3", operands, kind, operator.floordiv)
        yield Function(f"{prefix}moddi3", operands, kind, operator.mod)
    for name in ("__lshrdi3", "__ashrdi3"):
        yield Function(name, ((I64, DIVIDENDS), (I32, (0, 64))), I64, operator.rshift)
    yield Function("__ashldi3", ((I64, DIVISORS), (I32, (0, 38))), I64, operator.lshift)


def functions_for(host):
    for kind in (F32, F64):
        yield from libm(kind)
    if host.float_width < 32:
        yield from soft_float(F32)
    elif host.width == 32:
        yield from conversions_of_long_integers(F32)
    if host.float_width < 64:
        yield from soft_float(F64)
        yield Function("__extendsfdf2", ((F32, ANY),), F64, float)
        yield Function("__truncdfsf2", ((F64, ANY),), F32, float)
    elif host.width == 32:
        yield from conversions_of_long_integers(F64)
    if host.width == 32:
        yield from long_integers()
    # A power to an integer has no instruction in any core.
    for kind, width in ((F32, 32), (F64, 64)):
        if host.float_width >= width:
            yield from (each for each in soft_float(kind) if "powi" in each.name)


def conversions_of_long_integers(kind):
    """An FPU of a 32-bit core converts only integers of 32 bits."""
    for function in soft_float(kind):
        if {function.result, function.parameters[0][0]} & {I64, U64}:
            yield function
