"""LLVM's types and constants as those of a graph, and the refusal of all that has no such form."""

import struct

import numpy as np

from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import const
from cgra.dfg.types import LLVM_FLOATS, Type, from_floats, is_float, is_small_float, is_type

_FLOATS = {theirs: ours for ours, theirs in LLVM_FLOATS.items()}
_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "undef": 0, "poison": 0}


class NotLiftableError(Exception):
    """What a loop has that no graph can hold. `place` is filled in by whoever knows it first."""

    def __init__(self, reason: str, hint: str = "", place: str = "") -> None:
        super().__init__(reason)
        self.reason, self.hint, self.place = reason, hint, place


def graph_type(type: str) -> Type:
    if type in _FLOATS or is_type(type):
        return _FLOATS.get(type, type)
    if type.startswith("<") and not type.startswith("<{"):
        raise NotLiftableError(
            f"works on vectors ({type})",
            "write it with scalars, or make the IR with -fno-vectorize -fno-slp-vectorize",
        )
    raise NotLiftableError(
        f"works on values of type {type}",
        "the array has integers of up to 64 bits, and floats of 16, 32 and 64 bits",
    )


def is_undefined(text: str) -> bool:
    return text in ("undef", "poison")


def constant(type: Type, text: str) -> Const | None:
    """None unless the text is a plain number."""
    if text in _WORDS:
        return Const(type, _WORDS[text])
    if text[0] != "-" and not text[0].isdigit():
        return None
    if not is_float(type):
        return const(type, int(text))
    if text.startswith(("0xH", "0xR")):
        return Const(type, int(text[3:], 16))
    if is_small_float(type):
        return Const(type, int(from_floats(np.array([float(text)]), type)[0]))
    # LLVM writes both kinds of float as a double, in hexadecimal where decimal would round.
    double = (
        bytes.fromhex(text[2:].zfill(16)) if text[:2] == "0x" else struct.pack(">d", float(text))
    )
    word = int.from_bytes(double)
    if type == "f64":
        return Const(type, word)
    if word >> 52 & 0x7FF == 0x7FF:  # by hand, since a conversion would quieten a NaN
        return Const(type, word >> 63 << 31 | 0xFF << 23 | word >> 29 & 0x7FFFFF)
    return Const(type, int.from_bytes(struct.pack(">f", *struct.unpack(">d", double))))
