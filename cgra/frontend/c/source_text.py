"""What only the preprocessed source can tell: files read, target regions, labels and extents."""

import codecs
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cgra.frontend.c.clang import Preprocessed, plain_path
from cgra.frontend.c.pragmas import loop_pragma
from cgra.frontend.kernel import LoopPragma, Mark

_LINE_MARKER = re.compile(rb'# (\d+) "(.*)"((?: \d)*)')
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|::|<<|>>|\S""")
# These forms of the directive only move data, and have no region of code.
_TARGET = re.compile(r"#pragma omp target\b(?!\s+(data|enter|exit|update)\b)")
_LOOP_WORDS = ("for", "while", "do")
_CLOSING = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    """A word or sign of the preprocessed source. `file` is a base name."""

    text: str
    file: str
    line: int


class SourceText:
    """The tokens of the user's own files. A pragma is one token."""

    def __init__(self, preprocessed: Preprocessed, language: str | None) -> None:
        self.language = language
        self.files = dict.fromkeys(preprocessed.files)
        self._tokens = list(self._scan(preprocessed.text))
        self._texts = [token.text for token in self._tokens]

    def marks(self) -> Iterator[Mark]:
        for at, token in enumerate(self._tokens):
            if _TARGET.match(token.text):
                yield self._mark("", at + 1)
            elif self._is_label(at):
                yield self._mark(token.text, at + 2)

    def pragmas(self) -> Iterator[LoopPragma]:
        """Those that promise independence, where the line tells which loop is meant."""
        loops = Counter((t.file, t.line) for t in self._tokens if t.text in _LOOP_WORDS)
        waiting: list[str] = []
        for at, token in enumerate(self._tokens):
            if token.text.startswith("#"):
                waiting.append(token.text)
                continue
            if waiting and token.text in _LOOP_WORDS and loops[token.file, token.line] == 1:
                found = filter(
                    None, [loop_pragma(each, token.file, token.line) for each in waiting]
                )
                yield from (each for each in found if not self._has_directive(at))
            waiting = []

    def _has_directive(self, loop: int) -> bool:
        """`ordered`, `atomic` and `scan` inside a loop each take back a part of its promise."""
        body = self._texts[loop : self._after_statement(loop)]
        return any(text.startswith("#pragma omp") for text in body)

    def extents(self, function: str, line: int, parameter: str) -> tuple[str, ...]:
        """The `4` and `n` of `int a[4][n]`, which C drops from a parameter's type."""
        for at, token in enumerate(self._tokens):
            if (token.text, token.line) == (function, line) and self._text(at + 1) == "(":
                for name in range(at + 2, self._after_group(at + 1)):
                    if self._texts[name : name + 2] == [parameter, "["]:
                        return tuple(self._bracketed(name + 1))
                    if self._texts[name : name + 3] == [parameter, ")", "["]:
                        return ("", *self._bracketed(name + 2))
        return ()

    def calls(self, function: str, file: str, line: int) -> list[list[list[str]]]:
        """The tokens of each argument of each call on that line, with inner calls first."""
        starts = self._calls.get(Token(function, file, line), [])
        return [list(self._arguments(at)) for at in sorted(starts, key=self._after_group)]

    @cached_property
    def _calls(self) -> dict[Token, list[int]]:
        """Where the bracket stands that follows each name."""
        found = defaultdict(list)
        for at, token in enumerate(self._tokens, 1):
            if self._text(at) == "(":
                found[token._replace(text=token.text.removeprefix("__builtin_"))].append(at)
        return found

    def _arguments(self, bracket: int) -> Iterator[list[str]]:
        start = at = bracket + 1
        end = self._after_group(bracket) - 1
        while at < end:
            if self._text(at) == ",":
                yield self._texts[start:at]
                start = at + 1
            at = self._after_group(at) if self._text(at) in _CLOSING else at + 1
        yield self._texts[start:end]

    def _bracketed(self, at: int) -> Iterator[str]:
        while self._text(at) == "[":
            start = at
            at = self._after_group(at)
            yield " ".join(self._texts[start + 1 : at - 1])

    def _scan(self, preprocessed: bytes) -> Iterator[Token]:
        file = ""
        line = 0
        is_users = False
        for raw in preprocessed.splitlines():
            if marker := _LINE_MARKER.fullmatch(raw):
                path = os.fsdecode(codecs.escape_decode(marker[2])[0])
                file = Path(path).name
                line = int(marker[1])
                is_users = b"3" not in marker[3] and not path.startswith("<")
                if is_users and os.path.isfile(path):
                    self.files[plain_path(path)] = None
                continue
            if is_users:
                text = raw.decode(errors="replace").strip()
                pieces = [" ".join(text.split())] if text[:1] == "#" else _TOKEN.findall(text)
                yield from (Token(piece, file, line) for piece in pieces)
            line += 1

    def _text(self, at: int) -> str:
        return self._texts[at] if at < len(self._texts) else ""

    def _is_label(self, at: int) -> bool:
        if self._text(at + 1) != ":":
            return False
        before = self._text(at - 1)
        name = self._text(at)
        starts_statement = before in (";", "{", "}", ")", ":", "else", "do") or before[:1] == "#"
        is_name = name.isidentifier() and name not in ("default", "public", "private", "protected")
        return starts_statement and is_name

    def _mark(self, label: str, start: int) -> Mark:
        first = self._tokens[start - 1]
        last = self._tokens[min(self._after_statement(start), len(self._tokens)) - 1]
        return Mark(label, first.file, first.line, last.line)

    def _after_group(self, at: int) -> int:
        """The token after the bracket that closes the one at `at`."""
        opening = self._text(at)
        depth = 0
        for index in range(at, len(self._texts)):
            if self._texts[index] == opening:
                depth += 1
            elif self._texts[index] == _CLOSING.get(opening):
                depth -= 1
            if depth == 0:
                return index + 1
        return len(self._texts)

    def _after_statement(self, at: int) -> int:
        # The `if`s and `do`s whose inner statement is being skipped.
        pending: list[str] = []
        while True:
            at = self._after_simple(self._after_heads(at, pending))
            while pending and (pending[-1] == "do" or self._text(at) != "else"):
                if pending.pop() == "do":
                    at = self._after_simple(at)  # its `while (...);`
            if not pending:
                return at
            pending.pop()
            at += 1

    def _after_heads(self, at: int, pending: list[str]) -> int:
        while True:
            text = self._text(at)
            if text in ("if", "do"):
                pending.append(text)
            if text in ("for", "while", "switch", "if"):
                at = self._after_group(at + 1)
            elif text == "do" or text[:1] == "#":
                at += 1
            elif self._is_label(at):
                at += 2
            else:
                return at

    def _after_simple(self, at: int) -> int:
        if self._text(at) == "{":
            return self._after_group(at)
        while self._text(at) not in (";", "}", ""):
            at = self._after_group(at) if self._text(at) in _CLOSING else at + 1
        return at + 1
