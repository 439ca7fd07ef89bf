"""The lexical layer of LLVM IR as LLVM prints it: brackets, quotes and names."""

import re

NAME = r'(?:"[^"]*"|[-\w$.]+)'

# A flat array is one mark, as a string is, since a table may have a million items.
_MARKS = re.compile(r'"[^"]*"|\[[^"(\[{<>}\])]*+\]|[(\[{<>}\]), ]')
_PLAIN = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")


def split(text: str, separator: str = ",") -> list[str]:
    """Split at each comma, or each space, that stands outside all brackets and quotes."""
    pieces = []
    depth = 0
    start = 0
    for mark in _MARKS.finditer(text):
        if mark.end() - mark.start() > 1:
            continue
        character = mark[0]
        if character in "([{<":
            depth += 1
        elif character in ")]}>":
            depth -= 1
        elif character == separator and depth == 0:
            pieces.append(text[start : mark.start()].strip())
            start = mark.end()
    pieces.append(text[start:].strip())
    return [piece for piece in pieces if piece]


def words(text: str) -> list[str]:
    return split(text, " ")


def unquote(text: str) -> str:
    """The text of a string, or of a name without its `%` or `@`."""
    if not text.startswith('"'):
        return text
    raw = _ESCAPE.sub(
        lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]),
        text[1:-1].encode(),
    )
    return raw.decode(errors="replace")


def quote(name: str) -> str:
    """A name as it stands after `%` or `@`."""
    if _PLAIN.fullmatch(name):
        return name
    printable = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in name.encode()
    )
    return f'"{"".join(printable)}"'


def suffixed(local: str, suffix: str) -> str:
    return "%" + quote(f"{unquote(local[1:])}.{suffix}")
