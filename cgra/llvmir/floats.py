"""LLVM's floating-point types of up to 64 bits, and their literals.

LLVM writes a `float` as the `double` of the same value, in hexadecimal where decimal would round.
The 16-bit types have their own bits after `0xH` or `0xR`.
"""

import struct
from typing import NamedTuple


class FloatType(NamedTuple):
    """A binary floating-point type, by its `name` in LLVM and the `short` one that users see."""

    name: str
    short: str
    bits: int
    fraction: int

    @property
    def bias(self) -> int:
        return (1 << self.bits - self.fraction - 2) - 1

    @property
    def infinity(self) -> int:
        return 2 * self.bias + 1 << self.fraction


HALF = FloatType("half", "f16", 16, 10)
BFLOAT = FloatType("bfloat", "bf16", 16, 7)
FLOAT = FloatType("float", "f32", 32, 23)
DOUBLE = FloatType("double", "f64", 64, 52)
FLOATS = {each.name: each for each in (HALF, BFLOAT, FLOAT, DOUBLE)}


def short_name(type: str) -> str:
    """`f32` for `float`. An integer or a pointer keeps its name."""
    return FLOATS[type].short if type in FLOATS else type


def float_literal(number: float) -> str:
    """Of a `double`, or of a `float` that holds the number exactly."""
    return f"0x{struct.pack('>d', number).hex()}"


def literal_value(text: str) -> float:
    """Of a `float` or a `double`."""
    return float(struct.unpack(">d", literal_bits(DOUBLE.name, text).to_bytes(8))[0])


def literal_bits(type: str, text: str) -> int:
    """A NaN keeps its sign and payload."""
    if text.startswith(("0xH", "0xR")):
        return int(text[len("0xH") :], 16)
    is_hex = text.startswith("0x")
    double = int(text, 16) if is_hex else int.from_bytes(struct.pack(">d", float(text)))
    if type == DOUBLE.name:
        return double
    narrow = FLOATS[type]
    if double & DOUBLE.infinity == DOUBLE.infinity:
        # By hand, since a conversion would quieten a NaN.
        fraction = double % (1 << DOUBLE.fraction) >> DOUBLE.fraction - narrow.fraction
        return double >> 63 << narrow.bits - 1 | narrow.infinity | fraction
    # A bfloat is the upper half of a float.
    packed = struct.pack(">e" if narrow is HALF else ">f", literal_value(text))
    return int.from_bytes(packed[: narrow.bits // 8])
