"""The bytes that a global variable starts with, such as a table of coefficients."""

import re

from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.floats import FLOATS, literal_bits
from cgra.llvmir.module import Variable
from cgra.llvmir.syntax import split, words

_ESCAPE = re.compile(r"\\([0-9A-Fa-f]{2}|\\)")


def constant_bytes(variable: Variable, layout: DataLayout, most: int) -> bytes:
    """Empty unless it is a constant of at most `most` bytes, all of them known numbers."""
    if not (variable.constant and variable.initial) or layout.size(variable.type) > most:
        return b""
    try:
        return value_bytes(variable.type, variable.initial, layout)
    except ValueError:
        return b""


def value_bytes(type: str, text: str, layout: DataLayout) -> bytes:
    """Raises ValueError for what only the linker knows, such as an address."""
    size = layout.size(type)
    if text in ("zeroinitializer", "undef", "poison", "null", "false"):
        return bytes(size)
    if text.startswith('c"'):
        return _ESCAPE.sub(_unescaped, text[2:-1]).encode("latin-1")
    if layout.members(type) is None and not sequence(type):
        return (_number(type, text) % (1 << 8 * size)).to_bytes(size, "little")
    if type.endswith(" x i1>"):
        raise ValueError("the bits of a vector share bytes")
    contents = bytearray(size)
    listed = text[2:-2] if text.startswith("<{") else text[1:-1]
    for number, member in enumerate(split(listed.strip())):
        member_type, *value = words(member)
        part = value_bytes(member_type, " ".join(value), layout)
        offset = number * len(part) if sequence(type) else layout.shape(type).offsets[number]
        contents[offset : offset + len(part)] = part
    return bytes(contents)


def _unescaped(escape: re.Match[str]) -> str:
    return "\\" if escape[1] == "\\" else chr(int(escape[1], 16))


def _number(type: str, text: str) -> int:
    if type in FLOATS:
        return literal_bits(type, text)
    return 1 if text == "true" else int(text)
