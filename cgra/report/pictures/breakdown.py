"""Where a kernel's time and energy go: each loop with the array, against the CPU alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cgra.flow.result import JobResult
from cgra.report.gain import gain_words, kernel_parts, part_name
from cgra.report.layers import layer_costs
from cgra.report.numbers import joules, percent, short, times
from cgra.report.pictures.drawing import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    RED,
    RULE,
    SKY,
    WHITE,
    Box,
    Drawing,
    Line,
    Shape,
    ShapeGroup,
    Text,
    clipped,
    footnote,
    legend,
    tint,
)

# In pixels, chosen by eye. Two of these pictures fit side by side in a window of 1280.
_WIDTH = 570
_LEFT = 150
_BAR = 280
_THICK = 13
_ROW = 36
_LONGEST_NAME = 20
_MOST_ROWS = 8
_MOST_LAYERS = 40
_COLOURS = {
    "host": ORANGE,
    "compute": BLUE,
    "fill_drain": SKY,
    "stalls": RED,
    "launch": INK,
    "configure": PURPLE,
    "transfer": GREEN,
    "host_working": ORANGE,
    "host_waiting": tint(ORANGE, 0.4),
    "array": BLUE,
    "configuration": PURPLE,
    "dma": GREEN,
    "main_memory": INK,
}


@dataclass(frozen=True)
class _Row:
    """What some code takes on the CPU `alone`, and the `split` of what it takes with the array.

    A loop's row has its `rank`, by which a page finds its section.
    """

    name: str
    alone: float
    split: Mapping[str, float]
    on_array: bool
    rank: int | None = None

    @property
    def total(self) -> float:
        return sum(self.split.values())


def time_drawing(result: JobResult, captioned: bool = False) -> Drawing:
    """A `captioned` picture states the speed-up too, for where it stands by itself."""
    rows = [
        _Row(part.name, part.cost.cpu_cycles, part.cycle_split, part.on == "cgra", part.rank)
        for part in kernel_parts(result)
    ]
    caption = gain_words(result) if captioned else ""
    return _drawing("Where the time goes, in cycles", _few(rows), short, "slower", caption)


def energy_drawing(result: JobResult, captioned: bool = False) -> Drawing:
    rows = [
        _Row(part.name, part.cost.cpu_energy_pj, part.cost.energy_pj, part.on == "cgra", part.rank)
        for part in kernel_parts(result)
    ]
    caption = gain_words(result) if captioned else ""
    return _drawing("Where the energy goes, estimated", _few(rows), joules, "costlier", caption)


def layers_drawing(result: JobResult, captioned: bool = False) -> Drawing:
    """A network's time under its own names, in the order in which the layers run."""
    rows = [
        _Row(
            name,
            cost.cpu_cycles,
            {"host": cost.host_alone_cycles, "array": cost.array_cycles},
            cost.array_cycles > 0,
        )
        for name, cost in layer_costs(result)
    ]
    caption = gain_words(result) if captioned else ""
    few = _few(rows, _MOST_LAYERS, "layers")
    return _drawing("Each layer's time, in cycles", few, short, "slower", caption)


def _few(rows: list[_Row], most: int = _MOST_ROWS, what: str = "loops") -> list[_Row]:
    """The last row, which is the code outside the others, stays by itself."""
    if len(rows) <= most:
        return rows
    rest = rows[most - 2 : -1]
    return [*rows[: most - 2], _summed(f"{len(rest)} more {what}", rest), rows[-1]]


def _drawing(
    title: str, parts: list[_Row], written: Callable[[float], str], worse: str, caption: str
) -> Drawing:
    whole = _summed("whole kernel", parts)
    scale = _BAR / (max(whole.alone, whole.total) or 1)
    shapes, top = footnote(caption, 12, _WIDTH)
    top -= 8
    for index, row in enumerate([whole, *parts]):
        middle = top + (index + 0.5) * _ROW
        name = clipped(row.name, _LONGEST_NAME)
        label = Text(_LEFT - 8, middle, name, 11, "end", bold=row is whole)
        ground = Box(2, middle - _ROW / 2 + 2, _WIDTH - 4, _ROW - 4)
        drawn = [ground, label, *_bars(row, middle, scale, written), *_ratio(row, middle, worse)]
        data = {"row": index} if row.rank is None else {"row": index, "rank": row.rank}
        shapes.append(ShapeGroup(drawn, tip=_tip(row, written), data=data))
    shapes.append(Line([(4, top + _ROW), (_WIDTH - 4, top + _ROW)], RULE, 0.5))
    entries = [(Box(0, 0, 12, 12, RULE), "the CPU alone")]
    entries += [
        (Box(0, 0, 12, 12, _COLOURS[key]), f"{part_name(key)} {percent(value / whole.total)}")
        for key, value in whole.split.items()
        if value
    ]
    key, bottom = legend(entries, top + (len(parts) + 1) * _ROW + 12, _WIDTH)
    return Drawing(title, _WIDTH, bottom, [*shapes, *key])


def _summed(name: str, rows: Sequence[_Row]) -> _Row:
    split: Counter[str] = Counter()
    for row in rows:
        split.update(row.split)
    on_array = any(row.on_array for row in rows)
    return _Row(name, sum(row.alone for row in rows), split, on_array)


def _tip(row: _Row, written: Callable[[float], str]) -> str:
    parts = [f"{written(value)} {part_name(key)}" for key, value in row.split.items() if value]
    return f"{row.name}: {written(row.alone)} on the CPU alone, against {' + '.join(parts) or 0}"


def _bars(
    row: _Row, middle: float, scale: float, written: Callable[[float], str]
) -> Iterator[Shape]:
    """The CPU's above, and below it the parts in the legend's order."""
    above = middle - _THICK - 1
    yield Box(_LEFT, above, row.alone * scale, _THICK, RULE)
    end = _LEFT + row.alone * scale
    yield Text(end + 4, above + _THICK / 2, written(row.alone), 11, "start", MUTED)
    end = _LEFT
    for key, value in row.split.items():
        if value:
            place = (end, middle + 1, value * scale, _THICK)
            yield Box(*place, _COLOURS[key], WHITE, 0.5, data={"part": key})
            end += value * scale
    yield Text(end + 4, middle + 1 + _THICK / 2, written(row.total), 11, "start")


def _ratio(row: _Row, middle: float, worse: str) -> Iterator[Shape]:
    right = _WIDTH - 6
    if not (row.on_array and row.total):
        yield Text(right, middle, "on the host", 11, "end", MUTED)
    elif row.total > row.alone:
        yield Text(right, middle - 7, times(row.alone / row.total), 12, "end", bold=True)
        yield Text(right, middle + 7, worse, 11, "end", bold=True)
    else:
        yield Text(right, middle, times(row.alone / row.total), 12, "end", bold=True)
