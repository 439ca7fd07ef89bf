"""The picture of a Pareto front."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgra.report.numbers import short, times
from cgra.report.pictures.drawing import (
    BLUE,
    INK,
    MUTED,
    RED,
    RULE,
    WHITE,
    Box,
    Drawing,
    Line,
    Shape,
    ShapeGroup,
    Text,
    Xy,
    clipped,
    footnote,
    legend,
    text_width,
)
from cgra.sweep.comparison import Design, DesignComparison
from cgra.sweep.spread import spread
from cgra.wording import counted

# In pixels, chosen by eye.
_WIDTH = 576
_LEFT = 68
_RIGHT = 560
_TOP = 12
_BOTTOM = 340
# With more designs than these, only those on the front get a name, or a number.
_MOST_NAMED = 12
_MOST_NUMBERED = 40
_MOST_LINES = 10
_COSTS = {
    "area": "area in NAND2 gates, estimated",
    "energy": "total energy in pJ, geometric mean, estimated",
}
_ON_FRONT = Box(0, 0, 12, 12, BLUE, WHITE)
_BEATEN = Box(0, 0, 9, 9, "#d0d7de", MUTED, radius=4.5)
_BEYOND = replace(_BEATEN, fill=WHITE)
_NUMBERED_SIDE = 16


@dataclass(frozen=True)
class _Axis:
    """Logarithmic, so that equal ratios are equal steps."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float) -> "_Axis":
        low = min(values, default=1)
        high = max(values, default=1)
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


def pareto_drawing(comparison: DesignComparison, cost: str) -> Drawing:
    """`cost` is `area` or `energy`."""
    known = {
        d: (getattr(d, cost), d.time) for d in comparison.designs if d.time and getattr(d, cost)
    }
    across = _Axis.over([x for x, _ in known.values()], _LEFT, _RIGHT)
    down = _Axis.over([y for _, y in known.values()], _BOTTOM, _TOP)
    places = {design: (across.at(x), down.at(y)) for design, (x, y) in known.items()}
    front = comparison.front(cost)
    time = comparison.time_name
    shapes = _frame(across, down, _cost_title(comparison, cost), f"{time}, geometric mean")
    limit = comparison.limit_on(cost)
    limit_line = []
    if limit and across.low < limit < across.high:
        limit_line = [
            Line([(across.at(limit), _TOP), (across.at(limit), _BOTTOM)], INK, dashed=True)
        ]
    shapes += limit_line
    if steps := _staircase([places[design] for design in front]):
        shapes.append(Line(steps, BLUE, 1.5))
    on_front = set(front)
    # The front is placed first, so that it is the others that make way.
    ordered = sorted(places, key=lambda design: design not in on_front)
    numbered = on_front if len(places) > _MOST_NUMBERED else set(places)
    beyond = {design for design in places if not comparison.is_within_limits(design)}
    kinds = dict.fromkeys(front, _ON_FRONT) | dict.fromkeys(beyond, _BEYOND)
    looks = [_look(design, kinds.get(design, _BEATEN), design in numbered) for design in ordered]
    wanted = [
        (places[d], (look.width, look.height)) for d, look in zip(ordered, looks, strict=True)
    ]
    spots = spread(wanted, (_LEFT, _TOP), (_RIGHT, _BOTTOM))
    moved = [(places[d], spot) for d, spot in zip(ordered, spots, strict=True) if spot != places[d]]
    shapes += [Line(ends, INK) for ends in moved]
    for design, look, (x, y) in reversed(list(zip(ordered, looks, spots, strict=True))):
        parts: list[Shape] = [replace(look, x=x - look.width / 2, y=y - look.height / 2)]
        if design in numbered:
            parts.append(
                Text(x, y, str(design.number), 10, fill=WHITE if design in on_front else INK)
            )
        shapes.append(_marker(design, parts, design in on_front, cost, time))
    entries: list[tuple[Shape, str]] = [
        (_ON_FRONT, "on the front"),
        (_BEATEN, "beaten"),
    ]
    if beyond:
        entries.append((_BEYOND, "beyond a limit"))
    if limit and limit_line:
        entries.append((Line([], INK, dashed=True), f"the limit, {short(limit)}"))
    if any(design.on_host for design in places):
        entries.append((_outlined(Box(0, 0, 12, 12)), "a loop is on the host"))
    if moved:
        entries.append((Line([], INK), "moved aside from the line's other end"))
    key, bottom = legend(entries, _BOTTOM + 58, _WIDTH)
    names, bottom = _names(list(places) if len(places) <= _MOST_NAMED else front, bottom + 4)
    notes = [comparison.left_out_note]
    if missing := len(comparison.designs) - len(places):
        notes.append(
            f"Not plotted, since a kernel has no figure there: {counted(missing, 'design')}."
        )
    note, bottom = footnote(" ".join(notes).strip(), bottom, _WIDTH)
    title = f"Pareto front of {time} against {cost}"
    return Drawing(title, _WIDTH, bottom, [*shapes, *key, *names, *note])


def _cost_title(comparison: DesignComparison, cost: str) -> str:
    with_host = cost == "area" and comparison.adds_host_area
    return _COSTS[cost] + (", with the host" if with_host else "")


def _names(designs: list[Design], top: float) -> tuple[list[Shape], float]:
    """What the numbers stand for, so that the figure can be read by itself."""
    labels = [clipped(design.label, 80) for design in designs]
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


def _outlined(look: Box) -> Box:
    return replace(look, stroke=RED, thickness=2, dashed=True)


def _look(design: Design, look: Box, numbered: bool) -> Box:
    if design.on_host:
        look = _outlined(look)
    if not numbered:
        return look
    width = max(_NUMBERED_SIDE, text_width(str(design.number), 10) + 4)
    radius = _NUMBERED_SIDE / 2 if look.radius else 0
    return replace(look, width=width, height=_NUMBERED_SIDE, radius=radius)


def _marker(design: Design, parts: list[Shape], on_front: bool, cost: str, time: str) -> ShapeGroup:
    figures = f"{time} {short(design.time or 0)}, {cost} {short(getattr(design, cost))}"
    if design.speedup:
        figures += f", speed-up {times(design.speedup)}"
    left = f"a loop is on the host: {', '.join(design.on_host)}" if design.on_host else ""
    tip = "\n".join(filter(None, (design.label, figures, left)))
    data: dict[str, str | float] = {"design": design.number}
    return ShapeGroup(parts, tip=tip, data=data | {"kind": "front" if on_front else "beaten"})
