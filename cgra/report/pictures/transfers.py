"""The bytes that DMA moves for each array."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cgra.flow.result import JobResult
from cgra.report.numbers import percent, short
from cgra.report.pictures.drawing import (
    GREEN,
    MUTED,
    PURPLE,
    SKY,
    WHITE,
    Box,
    Drawing,
    Shape,
    Text,
    clipped,
    footnote,
    legend,
)

# In pixels, chosen by eye.
_WIDTH = 570
_LEFT = 130
_BAR = 300
_TOP = 22
_ROW = 26
_LONGEST_NAME = 17
_MOST_ROWS = 9
_WAYS = {
    "fetched": (GREEN, "fetched"),
    "written_back": (PURPLE, "written back"),
    "moved": (SKY, "moved within the scratchpad"),
}
_NOTE = "'Again' is the share of the bytes fetched or written back that had moved before."


def transfers_drawing(result: JobResult) -> Drawing:
    rows = _rows(result)
    scale = _BAR / _bytes(max(rows.values(), key=_bytes))
    shapes: list[Shape] = [Text(_WIDTH - 6, 12, "again", 11, "end", MUTED)]
    for index, (name, counts) in enumerate(rows.items()):
        shapes += _row(name, counts, _TOP + (index + 0.5) * _ROW, scale)
    entries = [
        (Box(0, 0, 12, 12, colour), f"{meaning} {short(bytes)}")
        for way, (colour, meaning) in _WAYS.items()
        if (bytes := sum(counts[way] for counts in rows.values()))
    ]
    key, bottom = legend(entries, _TOP + len(rows) * _ROW + 14, _WIDTH)
    note, bottom = footnote(_NOTE, bottom + 4, _WIDTH)
    return Drawing("Traffic by array, in bytes", _WIDTH, bottom, [*shapes, *key, *note])


def _bytes(counts: Counter[str]) -> int:
    return sum(counts[way] for way in _WAYS)


def _rows(result: JobResult) -> dict[str, Counter[str]]:
    """Over all loops, by the arrays' names. The largest is first, and the smallest share a row."""
    arrays = defaultdict[str, Counter[str]](Counter)
    for totals in (loop.totals for loop in result.loops if loop.totals):
        for each in totals.traffic:
            arrays[each.array].update({way: getattr(each, way) for way in (*_WAYS, "repeated")})
        # A loop that follows pointers moves all objects as one block.
        named = sum(each.fetched + each.written_back for each in totals.traffic)
        if totals.dma_bytes > named:
            arrays["all objects, in or out"]["fetched"] += totals.dma_bytes - named
    rows = sorted(arrays.items(), key=lambda row: -_bytes(row[1]))
    if len(rows) > _MOST_ROWS:
        rest = [counts for _, counts in rows[_MOST_ROWS - 1 :]]
        rows[_MOST_ROWS - 1 :] = [(f"{len(rest)} more arrays", sum(rest, Counter[str]()))]
    return dict(rows)


def _row(name: str, counts: Counter[str], middle: float, scale: float) -> Iterator[Shape]:
    yield Text(_LEFT - 8, middle, clipped(name, _LONGEST_NAME), 11, "end", tip=name)
    end = float(_LEFT)
    for way, (colour, meaning) in _WAYS.items():
        if counts[way]:
            tip = f"{name}: {counts[way]:,} bytes {meaning}"
            data: dict[str, str | float] = {"array": name, "way": way, "bytes": counts[way]}
            width = counts[way] * scale
            yield Box(end, middle - 9, width, 18, colour, WHITE, 0.5, tip=tip, data=data)
            end += width
    yield Text(end + 4, middle, short(_bytes(counts)), 11, "start")
    again = counts["repeated"] / (counts["fetched"] + counts["written_back"] or 1)
    yield Text(_WIDTH - 6, middle, percent(again), 11, "end")
