"""The user's MLIR file: what only its text can tell, and messages that point into it."""

import re

from cgra.errors import InputError
from cgra.files import read_text
from cgra.frontend.c.clang import excerpt
from cgra.frontend.kernel import Source
from cgra.frontend.mlir.generic_form import FILE, FilePosition

LOWER_FIRST = "write it with linalg, affine, scf, arith and math, or lower it to those first"

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_LOCATION_START = re.compile(rf"{_STRING}|//.*|((?:#[\w$.]+\s*=\s*|(?<![\w%@#!$.]))loc\()")
_PARENTHESIS = re.compile(rf"{_STRING}|[()]")
_RESOURCES = re.compile(r"(?m)^\{-#")
_NAME = re.compile(r"%([A-Za-z_$.-][\w$.-]*)")
_RETURNED = re.compile(r'[\w."]+\s*\(?([^:)]*)')
_DIAGNOSTIC = re.compile(r"(?m)^(?:(.*?):(\d+):\d+: )?(?:error|LLVM ERROR): (.*)")


class MlirFile:
    """A `.mlir` file.

    `text` has blanks for the locations that it states, so that each op's is its own line.
    `resources` is the part with the data of `dense_resource`, which `mlir-opt` does not print back.
    """

    def __init__(self, source: Source) -> None:
        self.path = source.path
        written = source.stand_in.text if source.stand_in else read_text(source.path)
        self.text = _without_locations(written)
        self._lines = self.text.split("\n")
        start = _RESOURCES.search(written)
        self.resources = written[start.start() :] if start else ""

    def value_name(self, position: FilePosition) -> str:
        """That of the value which is defined there, or "" if it has only a number."""
        found = _NAME.match(self._from(position))
        return found[1] if found else ""

    def returned_names(self, position: FilePosition) -> list[str]:
        """Likewise for each operand of the `return` that stands there."""
        listed = _RETURNED.match(self._from(position))
        names = (_NAME.fullmatch(each.strip()) for each in listed[1].split(",")) if listed else ()
        return [found[1] if found else "" for found in names]

    def error(self, position: FilePosition, message: str, hint: str = "") -> InputError:
        return InputError(f"{self.path}:{position.line}: {message}", hint)

    def rejection(self, printed: str, by: str, is_as_written: bool) -> InputError:
        """From what a tool printed. Its input has this file's lines only if it `is_as_written`."""
        found = _DIAGNOSTIC.search(printed)
        if not found:
            return InputError(f"{self.path}: {by} fails on it: {excerpt(printed, 1)}")
        message = excerpt(found[3], 1)
        if found[1] != ("<stdin>" if is_as_written else FILE):
            return InputError(f"{self.path}: {message}", f"this is from {by}")
        position = FilePosition(int(found[2]))
        if message == "op was not bufferized":
            return self.error(position, f"{by} cannot lower this op on tensors", LOWER_FIRST)
        quoted = excerpt(self._from(position), 1).strip()
        return self.error(position, message, f"{by} says so of:  {quoted}" if quoted else "")

    def _from(self, position: FilePosition) -> str:
        """The text from there to the end of a long operand list."""
        text = "\n".join(self._lines[position.line - 1 : position.line + 99])
        return text.encode()[position.column - 1 :].decode(errors="replace")


def _without_locations(text: str) -> str:
    pieces = []
    done = 0
    for found in _LOCATION_START.finditer(text):
        if found[1] and found.start() >= done:
            end = _after_parentheses(text, found.end())
            if end is None:
                break
            pieces += [text[done : found.start()], re.sub(r".", " ", text[found.start() : end])]
            done = end
    return "".join([*pieces, text[done:]])


def _after_parentheses(text: str, inside: int) -> int | None:
    depth = 1
    for found in _PARENTHESIS.finditer(text, inside):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if not depth:
            return found.end()
    return None
