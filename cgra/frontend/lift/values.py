"""LLVM's types and constants as those of a graph, and the refusal of all that has no such form."""

from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, is_float, is_type, llvm_type
from cgra.llvmir.floats import FLOATS, literal_bits, short_name

_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "undef": 0, "poison": 0}


class NotLiftableError(Exception):
    """What a loop has that no graph can hold. `place` is filled in by whoever knows it first."""

    def __init__(self, reason: str, hint: str = "", place: str = "") -> None:
        super().__init__(reason)
        self.reason, self.hint, self.place = reason, hint, place


def graph_type(type: str) -> Type:
    if type in FLOATS or is_type(type):
        return short_name(type)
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
    return Const(type, literal_bits(llvm_type(type), text))
