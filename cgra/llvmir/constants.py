"""The bytes of a constant global variable, such as a table of coefficients."""

import re
import struct

from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.module import Variable
from cgra.llvmir.syntax import split, words

_ESCAPE = re.compile(r"\\([0-9A-Fa-f]{2}|\\)")


def constant_bytes(variable: Variable, layout: DataLayout, most: int) -> bytes:
    """Empty unless it is a constant of at most `most` bytes, all of them known numbers."""
    if not (variable.constant and variable.initial) or layout.size(variable.type) > most:
        return b""
    try:
        return _bytes(variable.type, variable.initial, layout)
    except ValueError:
        return b""


def _bytes(type: str, text: str, layout: DataLayout) -> bytes:
    """Raises ValueError for what only the linker knows, such as an address."""
    size = layout.size(type)
    if text in ("zeroinitializer", "undef", "poison"):
        return bytes(size)
    if text.startswith('c"'):
        return _ESCAPE.sub(_unescaped, text[2:-1]).encode("latin-1")
    if layout.members(type) is None and not sequence(type):
        return _number(type, text, size)
    contents = bytearray(size)
    listed = text[2:-2] if text.startswith("<{") else text[1:-1]
    for number, member in enumerate(split(listed.strip())):
        member_type, *value = words(member)
        part = _bytes(member_type, " ".join(value), layout)
        offset = number * len(part) if sequence(type) else layout.shape(type).offsets[number]
        contents[offset : offset + len(part)] = part
    return bytes(contents)


def _unescaped(escape: re.Match[str]) -> str:
    return "\\" if escape[1] == "\\" else chr(int(escape[1], 16))


def _number(type: str, text: str, size: int) -> bytes:
    if type in ("half", "bfloat"):
        return int(text[len("0xH") :], 16).to_bytes(size, "little")
    if type not in ("float", "double"):
        return (int(text) % (1 << 8 * size)).to_bytes(size, "little")
    # LLVM writes a float as the double of the same value.
    is_hex = text.startswith("0x")
    double = int(text, 16).to_bytes(8, "little") if is_hex else struct.pack("<d", float(text))
    return double if type == "double" else struct.pack("<f", *struct.unpack("<d", double))
