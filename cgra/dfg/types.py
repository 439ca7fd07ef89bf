"""Value types, and how a value sits in a 64-bit word.

A type is its name: `i1` to `i64`, `f16`, `bf16`, `f32`, `f64`, `ptr` or `void`. A value is its bit
pattern, zero-extended. A `ptr` computes like an `i64`; the name only says that it is an address.
"""

import numpy as np
from numpy.typing import NDArray

Type = str
Words = NDArray[np.uint64]
Floats = NDArray[np.floating]

VOID = "void"
PTR = "ptr"

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_BITS = {f"i{n}": n for n in range(1, 65)} | {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
_BITS |= {PTR: 64, VOID: 0}
_LLVM_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}


def is_type(name: str) -> bool:
    return name in _BITS


def is_float(type: Type) -> bool:
    return type in _FRACTION_BITS


def is_small_float(type: Type) -> bool:
    return type in ("f16", "bf16")


def fraction_bits(type: Type) -> int:
    return _FRACTION_BITS[type]


def exponent_bias(type: Type) -> int:
    return (1 << _BITS[type] - _FRACTION_BITS[type] - 2) - 1


def bits(type: Type) -> int:
    return _BITS[type]


def size(type: Type) -> int:
    """The bytes that a load or store of this type moves."""
    return (_BITS[type] + 7) // 8


def mask(type: Type) -> int:
    return (1 << _BITS[type]) - 1


def signed_value(word: int, type: Type) -> int:
    sign = 1 << (_BITS[type] - 1)
    return (word ^ sign) - sign


def llvm_type(type: Type) -> str:
    return "i64" if type == PTR else _LLVM_FLOATS.get(type, type)


def as_signed(words: Words, type: Type) -> NDArray[np.int64]:
    spare = 64 - _BITS[type]
    return (words << np.uint64(spare)).view(np.int64) >> np.int64(spare)


def as_floats(words: Words, type: Type) -> Floats:
    """Small floats are given as the `f32` that they compute in."""
    if type == "f16":
        return words.astype(np.uint16).view(np.float16).astype(np.float32)
    if type == "bf16":
        return (words << np.uint64(16)).astype(np.uint32).view(np.float32)
    if type == "f32":
        return words.astype(np.uint32).view(np.float32)
    return words.view(np.float64)


def from_floats(values: Floats, type: Type) -> Words:
    """With one rounding, to nearest."""
    if type == "f16":
        return values.astype(np.float16).view(np.uint16).astype(np.uint64)
    if type == "bf16":
        return from_floats(_at_bfloat_precision(values), "f32") >> np.uint64(16)
    if type == "f32":
        return values.astype(np.float32, copy=False).view(np.uint32).astype(np.uint64)
    return values.astype(np.float64, copy=False).view(np.uint64)


def _at_bfloat_precision(values: Floats) -> Floats:
    doubles = values.astype(np.float64)
    exponents = np.maximum(np.frexp(doubles)[1] - 1, 1 - exponent_bias("bf16"))
    unit = np.ldexp(1.0, exponents - fraction_bits("bf16"))
    rounded: Floats = np.rint(doubles / unit) * unit
    return rounded
