"""A global variable as C: an array of its bytes."""

import re
import struct
import textwrap

from cgra.backends.c.functions import ALIGNMENT
from cgra.backends.c.values import NotInCError, float_bits
from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.instruction import read_value
from cgra.llvmir.module import Variable
from cgra.llvmir.syntax import split

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_FLOATS = {"float": "<f", "double": "<d"}
_LINE = 100


def variable_text(variable: Variable, name: str, is_shared: bool, layout: DataLayout) -> str:
    """One that other files may share is weak, so that the user's own definition wins."""
    const = "const " * variable.constant
    label = f' __asm__("{variable.symbol}")' if is_shared else ""
    if not variable.initial:
        return f"extern {const}uint8_t {name}[]{label};"
    content = _bytes(variable.type, variable.initial, layout)
    storage = "__attribute__((weak))" if is_shared else "static"
    head = f"{storage} {const}uint8_t {name}[{max(len(content), 1)}]{label}"
    head += f" __attribute__((aligned({ALIGNMENT})))"
    listed = ", ".join(map(str, content.rstrip(b"\0") or b"\0"))
    lines = textwrap.wrap(listed, _LINE, initial_indent="  ", subsequent_indent="  ")
    return "\n".join([f"{head} = {{", *lines, "};"])


def _bytes(type: str, text: str, layout: DataLayout) -> bytes:
    size = layout.size(type)
    if text in ("zeroinitializer", "undef", "poison", "null", "false"):
        return bytes(size)
    if text.startswith('c"'):
        return _ESCAPE.sub(_escaped, text[2:-1].encode())
    if type in _FLOATS:
        return struct.pack(_FLOATS[type], float_bits(text))
    if re.fullmatch(r"i\d+", type) and re.fullmatch(r"-?\d+|true", text):
        return (int(text.replace("true", "1")) % (1 << 8 * size)).to_bytes(size, "little")
    if not sequence(type) and layout.members(type) is None:
        raise NotInCError("has a table of addresses, or of values that C has no type for")
    listed = text[2:-2] if text.startswith("<{") else text[1:-1]
    parts = [_bytes(value.type, value.text, layout) for value in map(read_value, split(listed))]
    content = b""
    for position, part in enumerate(parts):
        if offsets := layout.shape(type).offsets:
            content = content.ljust(offsets[position], b"\0")
        content += part
    return content.ljust(size, b"\0")


def _escaped(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])
