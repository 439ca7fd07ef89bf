"""The picture of a Pareto front."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgra.explore.comparison import Comparison, Design
from cgra.report.drawing import (
    BLUE,
    INK,
    MUTED,
    RED,
    RULE,
    WHITE,
    Box,
    Drawing,
    Group,
    Line,
    Shape,
    Text,
    Xy,
    clipped,
    legend,
    short,
    text_width,
)
from cgra.wording import counted

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 620, 68, 604, 12, 340
# With more designs than these, only those on the front get a name, or a number.
_MOST_NAMED, _MOST_NUMBERED, _MOST_LINES = 12, 40, 10
_COSTS = {
    "area": "area in NAND2 gates, estimated",
    "energy": "energy in pJ, geometric mean, estimated",
}
_ON_FRONT = Box(0, 0, 12, 12, BLUE, WHITE)
_BEATEN = Box(0, 0, 9, 9, "#8c959f", WHITE, radius=4.5)
_PARTIAL = Box(0, 0, 11, 11, "none", RED, 2, radius=5.5)
_LABEL_OFFSETS = ((1, -1), (-1, 1), (1, 1), (-1, -1), (1, 0), (-1, 0), (0, -1.6), (0, 1.6))


@dataclass(frozen=True)
class _Axis:
    """Logarithmic, so that equal ratios are equal steps."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float) -> "_Axis":
        low, high = min(values, default=1), max(values, default=1)
        margin = max((high / low) ** 0.08, 1.03)
        return cls(low / margin, high * margin, start, end)

    def at(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        """The roundest numbers of which at least four are in range, thinned to fit."""
        decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        ladders = [range(100, 1000, step) for step in (100, 50, 20, 10, 5, 2, 1)]
        for ladder in ([100], [100, 200, 500], [100, 150, 200, 300, 500, 700], *ladders):
            values = [step * 10.0 ** (decade - 2) for decade in decades for step in ladder]
            inside = [value for value in values if self.low <= value <= self.high]
            if len(inside) >= 4:
                break
        return inside[:: math.ceil(len(inside) / 9) or 1]


def pareto_drawing(comparison: Comparison, cost: str) -> Drawing:
    """`cost` is `area` or `energy`."""
    known = {
        d: (getattr(d, cost), d.time) for d in comparison.designs if d.time and getattr(d, cost)
    }
    across = _Axis.over([x for x, _ in known.values()], _LEFT, _RIGHT)
    down = _Axis.over([y for _, y in known.values()], _BOTTOM, _TOP)
    places = {design: (across.at(x), down.at(y)) for design, (x, y) in known.items()}
    front = comparison.front(cost)
    time = "cycles" if comparison.simulated else "II"
    shapes = _frame(across, down, _COSTS[cost], f"{time}, geometric mean")
    if steps := _staircase([places[design] for design in front]):
        shapes.append(Line(steps, BLUE, 1.5))
    on_front = set(front)
    for design in sorted(places, key=on_front.__contains__):
        shapes.append(_marker(design, places[design], design in on_front, cost, time))
    shapes += _labels(places, on_front)
    entries = [
        (_ON_FRONT, "on the front"),
        (_BEATEN, "beaten"),
        (_PARTIAL, "a loop is on the host"),
    ]
    key, bottom = legend(entries, _BOTTOM + 58, _WIDTH)
    names, bottom = _names(list(places) if len(places) <= _MOST_NAMED else front, bottom + 4)
    if missing := len(comparison.designs) - len(places):
        note = f"Not plotted, since a kernel fails there: {counted(missing, 'design')}."
        names.append(Text(8, bottom, note, 11, "start", MUTED))
    title = f"Pareto front of {time} against {cost}"
    return Drawing(title, _WIDTH, bottom + 10, [*shapes, *key, *names])


def _names(designs: list[Design], top: float) -> tuple[list[Shape], float]:
    """What the numbers stand for, so that the figure can be read by itself."""
    labels = [clipped(design.label, 88) for design in designs]
    columns = max(1, int(_WIDTH / max((text_width(text, 11) + 12 for text in labels), default=1)))
    if len(labels) > (room := columns * _MOST_LINES):
        labels[room - 1 :] = [f"and {len(labels) - room + 1} more"]
    lines = math.ceil(len(labels) / columns)
    return [
        Text(8 + index // lines * _WIDTH / columns, top + index % lines * 16, text, 11, "start")
        for index, text in enumerate(labels)
    ], top + lines * 16


def _frame(across: _Axis, down: _Axis, x_title: str, y_title: str) -> list[Shape]:
    shapes: list[Shape] = [
        Box(_LEFT, _TOP, _RIGHT - _LEFT, _BOTTOM - _TOP, WHITE, MUTED),
        Text((_LEFT + _RIGHT) / 2, _BOTTOM + 34, x_title),
        Text(12, (_TOP + _BOTTOM) / 2, y_title, turn=90),
    ]
    for tick in across.ticks():
        x = across.at(tick)
        shapes.append(Line([(x, _TOP), (x, _BOTTOM)], RULE, 0.5))
        shapes.append(Text(x, _BOTTOM + 13, short(tick), 11, fill=MUTED))
    for tick in down.ticks():
        y = down.at(tick)
        shapes.append(Line([(_LEFT, y), (_RIGHT, y)], RULE, 0.5))
        shapes.append(Text(_LEFT - 6, y, short(tick), 11, "end", MUTED))
    return shapes


def _staircase(corners: list[Xy]) -> list[Xy]:
    pairs = itertools.pairwise(corners)
    return [
        point
        for (x, y), (next_x, next_y) in pairs
        for point in ((x, y), (next_x, y), (next_x, next_y))
    ]


def _marker(design: Design, place: Xy, on_front: bool, cost: str, time: str) -> Group:
    look = _ON_FRONT if on_front else _PARTIAL if design.fault else _BEATEN
    box = replace(look, x=place[0] - look.width / 2, y=place[1] - look.height / 2)
    figures = f"{time} {short(design.time or 0)}, {cost} {short(getattr(design, cost))}"
    kind = "front" if on_front else "host" if design.fault else "beaten"
    tip = "\n".join(filter(None, (design.label, figures, design.fault)))
    return Group([box], tip=tip, data={"design": design.number, "kind": kind})


def _labels(places: dict[Design, Xy], front: set[Design]) -> list[Shape]:
    """Each design's number goes where it covers nothing. The front's are placed first."""
    taken = {cell for x, y in places.values() for cell in _cells(x, y, 8, 8)}
    shapes: list[Shape] = []
    numbered = [design for design in places if design in front or len(places) <= _MOST_NUMBERED]
    for design in sorted(numbered, key=lambda design: design not in front):
        text, (x, y) = str(design.number), places[design]
        width = text_width(text, 11)
        for right, below in _LABEL_OFFSETS:
            spot = x + right * (9 + width / 2), y + below * 9
            if taken.isdisjoint(cells := _cells(*spot, width, 9)):
                taken |= cells
                bold = design in front
                shapes.append(Text(*spot, text, 11, fill=INK if bold else MUTED, bold=bold))
                break
    return shapes


def _cells(x: float, y: float, width: float, height: float) -> set[tuple[int, int]]:
    """The squares, 3 pixels wide, under a box with this centre."""
    columns = range(int((x - width / 2) // 3), int((x + width / 2) // 3) + 1)
    rows = range(int((y - height / 2) // 3), int((y + height / 2) // 3) + 1)
    return set(itertools.product(columns, rows))
