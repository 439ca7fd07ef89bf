"""Reads an array from a .npy file, or from CSV or text."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgra.errors import InputError
from cgra.files import read_text
from cgra.limits import MAX_ARRAY_BYTES
from cgra.runtime.inputs import Data

_REAL = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I)
_INTEGER = re.compile(r"[-+]?(\d{1,300}|0x[0-9a-f]{1,200})", re.I)
_DAMAGED = re.compile(r"[-+.(]*\d|#|(n/?a|null|none|true|false)$", re.I)
# A spreadsheet's errors, such as #N/A and #DIV/0!, are no comments.
_COMMENT = re.compile(r"(^|\s)#(?![A-Z/0]+[!?]|N/A).*")
_DELIMITERS = ";\t,"
# Words, and integers that would lose digits among reals or a sign among integers.
_NOT_PLAIN = re.compile(r"[^-+.,;eE0-9 \t\n]|(?<![.\d])\d{16}|-0(?![.\d])")
_SAMPLE_LINES = 1000


class _Row(NamedTuple):
    line: int
    cells: list[str]
    delimited: bool


def read_array(path: Path) -> Data:
    """Text gives Python's numbers, so that no digit is lost before the type is known."""
    if path.suffix.lower() in (".npz", ".xlsx", ".xls", ".mat", ".pkl"):
        raise InputError(f"{path}: this kind of file is not read", "save it as .npy or CSV")
    return _read_npy(path) if path.suffix.lower() == ".npy" else _read_table(path)


def _read_npy(path: Path) -> Data:
    try:
        data: Data = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {str(error.strerror).lower()}") from None
    except Exception as error:  # A damaged header can raise whatever Python's parser does.
        raise InputError(f"{path} is not a .npy file of numbers: {error!s:.200}") from None
    if data.nbytes > MAX_ARRAY_BYTES:
        raise InputError(f"{path} has {data.nbytes:,} bytes, and the limit is {MAX_ARRAY_BYTES:,}")
    return np.asarray(data)


def _read_table(path: Path) -> Data:
    lines = read_text(path).split("\n")
    if len(lines) > _SAMPLE_LINES and (plain := _read_plain(path, lines)) is not None:
        return plain
    if not (rows := _data_rows(path, lines)):
        raise InputError(f"{path} has no numbers")
    data = np.array([_number(path, row, cell) for row in rows for cell in row.cells], object)
    width = len(rows[0].cells)
    odd = next((row for row in rows if len(row.cells) != width), None)
    if odd is not None and any(row.delimited for row in rows):
        raise InputError(
            f"{path}:{odd.line}: this row has {len(odd.cells)} values, "
            f"but line {rows[0].line} has {width}",
            "fill every cell, with a point for decimals and no thousands separator",
        )
    return data if odd or width == 1 or len(rows) == 1 else data.reshape(-1, width)


def _read_plain(path: Path, lines: list[str]) -> Data | None:
    """A long table with nothing but ordinary numbers under its headings, read at numpy's speed."""
    if not (sample := _data_rows(path, lines[:_SAMPLE_LINES])):
        return None
    body = lines[sample[0].line - 1 :]
    if _NOT_PLAIN.search(text := "\n".join(body)):
        return None
    delimiter = next((each for each in _DELIMITERS if each in body[0].strip()), None)
    dtype = np.float64 if re.search("[.eE]", text) else np.int64
    try:
        data = np.loadtxt(body, dtype, delimiter=delimiter)
    except ValueError:
        return None
    return data.astype(object)


def _data_rows(path: Path, lines: list[str]) -> list[_Row]:
    rows = [row for number, line in enumerate(lines, 1) if (row := _row(path, number, line)).cells]
    return rows[_headings(rows) :]


def _row(path: Path, number: int, line: str) -> _Row:
    line = _COMMENT.sub("", line).replace("\N{MINUS SIGN}", "-")
    delimiter = next((each for each in _DELIMITERS if each in line.strip()), None)
    if delimiter is None:
        return _Row(number, [word.strip('"') for word in line.split()], False)
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path}:{number}: {error}") from None
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return _Row(number, cells, True)


def _headings(rows: list[_Row]) -> int:
    """How many rows are a title or column names. Data with a bad cell is neither."""
    width = len(rows[-1].cells) if rows else 0
    count = next((at for at, row in enumerate(rows) if not _is_heading(row, width)), len(rows))
    if not any(cell for row in rows[:count] for cell in row.cells):
        return 0
    if width == 1 and 0 < count < len(rows) and rows[count - 1].line + 1 == rows[count].line:
        last = rows[count - 1].cells
        return count - (last == [""] or any(map(_REAL.fullmatch, last)))
    return count


def _is_heading(row: _Row, width: int) -> bool:
    words = [cell for cell in row.cells if cell]
    if words and (_DAMAGED.match(words[0]) or _REAL.fullmatch(words[0])):
        return False
    numbers = sum(bool(_REAL.fullmatch(word)) for word in words)
    return not numbers or len(row.cells) != width or numbers < len(words) - 1


def _number(path: Path, row: _Row, cell: str) -> int | float:
    if _INTEGER.fullmatch(cell) and cell != "-0":
        return int(cell, 16 if "x" in cell.lower() else 10)
    if _REAL.fullmatch(cell):
        return float(cell)
    if not cell:
        raise InputError(f"{path}:{row.line}: value {row.cells.index('') + 1} is empty")
    separated = re.search(r"\d[,'\s]\d", cell)
    hint = "write numbers with a point for decimals and no thousands separator" if separated else ""
    raise InputError(f"{path}:{row.line}: {cell!r:.60} is not a number", hint)
