"""Reads MLIR's generic form, as `mlir-opt` prints it: one op a line, and regions indented.

The user's text has a syntax for each op, which changes between versions. This form has one for
all, so only `mlir-opt` ever parses the user's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cgra.llvmir.syntax import quote, unquote
from cgra.llvmir.syntax import split as split_brackets

# The file of every location that we hand on.
FILE = "cgra.mlir"

_OP = re.compile(r' *(?:(%[^ =]+) = )?"([\w.]+)"\(([^)]*)\)')
_POSITION = re.compile(r'"(?:<stdin>|cgra\.mlir)":(\d+):(\d+)')
_TOP_LEVEL = re.compile(r'  (%\S+ = )?"')
# Stands for `->` while brackets are counted.
_ARROW = "\0"


class FilePosition(NamedTuple):
    """A place in the user's file. Both count from 1, and the column counts bytes."""

    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f'loc("{FILE}":{self.line}:{self.column})'


class GenericOp(NamedTuple):
    """The first line of an op. Only one without regions has its types and position there."""

    result: str
    name: str
    operands: list[str]
    line: str

    @property
    def types(self) -> tuple[list[str], list[str]]:
        """Of the operands, and of the results."""
        return function_type(self.line[self.line.rindex(" : (") + 3 : self.line.rindex(" loc(")])

    @property
    def position(self) -> FilePosition:
        return position_of(self.line) or FilePosition()


@dataclass(frozen=True)
class TopLevelOp:
    """A function, a global or whatever else stands in the module, as its lines."""

    lines: list[str]

    @property
    def name(self) -> str:
        op = read_op(self.lines[0])
        return op.name if op else ""

    @property
    def symbol(self) -> str:
        return unquote(self.attribute("sym_name"))

    @property
    def has_body(self) -> bool:
        return len(self.lines) > 2

    @property
    def position(self) -> FilePosition:
        return position_of(self.lines[-1]) or FilePosition()

    @property
    def arguments(self) -> list[str]:
        """Those of a function's entry block, each as `%name: type loc(...)`."""
        label = self.lines[1].strip()
        return split(label[len("^bb0(") : -len("):")]) if label.startswith("^bb0(") else []

    def attribute(self, key: str) -> str:
        """Attributes stand before the regions or, in older versions, after them."""
        for line in (self.lines[0], self.lines[-1]):
            if found := re.search(rf"[{{ ]{key} = ", line):
                value = split(line[found.end() :])[0]
                return value[: value.index('"', 1) + 1] if value.startswith('"') else value
        return ""

    def private_lines(self) -> list[str]:
        """A function that is private is dropped unless the kernel calls it."""
        if self.name != "func.func" or self.attribute("sym_visibility"):
            return self.lines
        lines = list(self.lines)
        at = 0 if "sym_name = " in lines[0] else -1
        lines[at] = lines[at].replace("sym_name = ", 'sym_visibility = "private", sym_name = ', 1)
        return lines

    def ops(self) -> Iterator[GenericOp]:
        """Those directly in its body."""
        return filter(None, (read_op(line) for line in self.lines if line[3:5] in (' "', " %")))


def read_op(line: str) -> GenericOp | None:
    found = _OP.match(line)
    return GenericOp(found[1] or "", found[2], split(found[3]), line) if found else None


def top_level_ops(text: str) -> list[TopLevelOp]:
    ops: list[TopLevelOp] = []
    for line in text.split("\n"):
        if _TOP_LEVEL.match(line):
            ops.append(TopLevelOp([line]))
        elif ops and line.startswith("  "):
            ops[-1].lines.append(line)
    return ops


def position_of(line: str) -> FilePosition | None:
    """Of an op that was inlined or fused, the first place that it came from."""
    found = _POSITION.search(line, max(line.rfind(" loc("), 0))
    return FilePosition(int(found[1]), int(found[2])) if found else None


def with_plain_positions(lines: list[str]) -> list[str]:
    """Each op has one. An op that has none, as in `linalg.matmul`, takes that of what follows."""
    plain = []
    position = FilePosition()
    for line in reversed(lines):
        if line.endswith(")") and " loc(" in line:
            position = position_of(line) or position
            line = f"{line[: line.rindex(' loc(')]} {position}"
        plain.append(line.replace('"<stdin>"', f'"{FILE}"'))
    return plain[::-1]


def split(text: str, separator: str = ",") -> list[str]:
    """At each separator outside all brackets and quotes."""
    pieces = split_brackets(text.replace("->", _ARROW), separator)
    return [piece.replace(_ARROW, "->") for piece in pieces]


def as_string(text: str) -> str:
    """In quotes, for MLIR or for LLVM, whose escapes are the same."""
    return '"' + quote(text).strip('"') + '"'


def function_type(text: str) -> tuple[list[str], list[str]]:
    inputs, _, results = split(text, " ")
    return split(inputs[1:-1]), split(results[1:-1]) if results.startswith("(") else [results]
