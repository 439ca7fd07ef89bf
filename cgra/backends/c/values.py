"""LLVM's types and operands in C.

An integer is the smallest unsigned type that holds it, with zeros above, and a pointer is a
`uintptr_t`. So C's rules on signed overflow and on aliasing never apply.
"""

import math
import re
from collections.abc import Callable

from cgra.llvmir.floats import FLOATS, literal_bits, literal_value
from cgra.llvmir.instruction import IrInstruction, Value, read_expression
from cgra.llvmir.syntax import unquote

_CONTAINERS = (8, 16, 32, 64)
_ZEROS = ("null", "false", "undef", "poison", "zeroinitializer")


class NotInCError(Exception):
    """The IR has something that this translation does not cover. The message follows "it"."""


def width(type: str) -> int:
    if not re.fullmatch(r"i\d+", type) or int(type[1:]) > _CONTAINERS[-1]:
        raise NotInCError(f"computes with values of LLVM's type {type}")
    return int(type[1:])


def container(type: str) -> int:
    return next(bits for bits in _CONTAINERS if bits >= width(type))


def c_type(type: str) -> str:
    if type == "ptr":
        return "uintptr_t"
    return type if type in ("float", "double", "void") else f"uint{container(type)}_t"


def promoted(text: str, type: str) -> str:
    """In a type that C does not promote to `int`."""
    return f"(uint32_t){text}" if type != "ptr" and container(type) < 32 else text


def signed(text: str, type: str) -> str:
    if type == "ptr":
        return f"(intptr_t){text}"
    bits = container(type)
    if width(type) == bits:
        return f"(int{bits}_t){text}"
    sign = literal(1 << width(type) - 1, type)
    return f"(int{bits}_t)(({text} ^ {sign}) - {sign})"


def cut(text: str, type: str) -> str:
    """For an assignment, which by itself cuts to the container."""
    if width(type) == container(type):
        return text
    return f"({text}) & {literal(-1, type)}"


def literal(number: int, type: str) -> str:
    return f"{number % (1 << width(type))}{'ull' if container(type) == 64 else 'u'}"


def reinterpreted(text: str, source: str, target: str) -> str:
    return f"((union {{ {c_type(source)} a; {c_type(target)} b; }}){{{text}}}).b"


def identifier(name: str) -> str:
    """Of a local, a label or a symbol, without its `%` or `@`. Different names may give one."""
    return re.sub(r"\W", "_", unquote(name), flags=re.ASCII)


def linked_name(symbol: str) -> str:
    """A symbol as the linker knows it. It goes into the C text as it is, so it must be plain."""
    if not re.fullmatch(r"(?!\d)[\w$]+", symbol):
        raise NotInCError(f"has the symbol {symbol!r}, which is no name in C")
    return symbol


class CNames:
    """The C identifiers of one scope. Each has the prefix, and so is no keyword or macro."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def __getitem__(self, name: str) -> str:
        if name not in self._names:
            found = self._prefix + identifier(name)
            while found in self._taken:
                found += "_"
            self._names[name] = found
            self._taken.add(found)
        return self._names[name]


def operand(
    value: Value,
    local: Callable[[str], str],
    address: Callable[[str], str],
    expression: Callable[[IrInstruction], str],
) -> str:
    """The functions give the text of a local, of a global's address, and of an instruction."""
    text = value.text
    if text.startswith("%"):
        return local(text[1:])
    if text.startswith("@"):
        return f"(uintptr_t){address(unquote(text[1:]))}"
    if text in _ZEROS:
        return f"({c_type(value.type)})0"
    if inner := read_expression(value):
        return f"({c_type(value.type)})({expression(inner)})"
    if value.type in ("float", "double"):
        return _float_literal(text, value.type)
    return literal(1 if text == "true" else int(text), value.type)


def _float_literal(text: str, type: str) -> str:
    number = literal_value(text)
    if math.isfinite(number):
        return f"({type}){number.hex()}"
    word = f"i{FLOATS[type].bits}"
    return reinterpreted(literal(literal_bits(type, text), word), word, type)
