"""The roofline (Williams, Waterman and Patterson): ops in a cycle against ops for each byte moved.

No kernel lies above the roof. Its slope is the DMA's rate, and its top an op on each PE a cycle.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import atan2, ceil, degrees, floor, log10
from typing import NamedTuple

from cgra.flow.result import JobResult
from cgra.report.gain import ranked
from cgra.report.numbers import short
from cgra.report.pictures.drawing import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    RULE,
    WHITE,
    Box,
    Drawing,
    Line,
    Shape,
    Text,
    Xy,
    clipped,
    footnote,
)
from cgra.sim.scratchpad import beat_bytes
from cgra.wording import counted

# In pixels, chosen by eye. The points' names stand in a column to the right of the plot.
_WIDTH = 570
_LEFT = 52
_RIGHT = 420
_TOP = 10
_BOTTOM = 200
_MARKER = 14
_ROW = 31
_LONGEST_NAME = 18
_MOST_LOOPS = 6
# The axes reach at least so many times beyond the points and the roof's corner.
_MARGIN = 1.6
# The slope is long enough for its label if it rises so many times.
_LEAST_SLOPE = 12
_NOTE = "Ops are the mapped graphs', with those for addresses. Cycles include the host's."


class RoofPoint(NamedTuple):
    """A loop or the whole kernel. `intensity` is in ops a byte, and `rate` in ops a cycle."""

    name: str
    intensity: float
    rate: float


@dataclass(frozen=True)
class _LogAxis:
    """Values from `low` to `high` lie at the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        share = log10(value / self.low) / log10(self.high / self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        powers = range(floor(log10(self.low)), ceil(log10(self.high)) + 1)
        digits = (1, 2, 5) if len(powers) <= 4 else (1,)
        values = (digit * 10.0**power for power in powers for digit in digits)
        return [value for value in values if self.low <= value <= self.high]


def roof_points(result: JobResult) -> list[RoofPoint]:
    """The whole kernel, and then its costliest loops. One that moves no byte has no place."""
    loops = [loop for loop in ranked(result) if loop.launches]
    ops = sum(loop.events["ops"] for loop in loops)
    found = [
        RoofPoint(loop.name, loop.events["ops"] / bytes, loop.events["ops"] / loop.total_cycles)
        for loop in loops
        if (bytes := loop.dma_bytes) and loop.total_cycles and loop.events["ops"]
    ]
    if not (ops and result.dma_bytes and result.total_cycles):
        return []
    whole = RoofPoint("whole kernel", ops / result.dma_bytes, ops / result.total_cycles)
    return [whole, *found[:_MOST_LOOPS]] if len(loops) > 1 else [whole]


def roofline_drawing(result: JobResult) -> Drawing:
    points = roof_points(result)
    pes = len(result.fabric.units)
    beat = beat_bytes(result.fabric)
    intensities = [pes / beat, *(point.intensity for point in points)]
    low = min(min(intensities) / _MARGIN**2, pes / beat / _LEAST_SLOPE)
    x = _LogAxis(low, max(intensities) * _MARGIN**3, _LEFT, _RIGHT)
    lowest = min([x.low * beat, *(point.rate / _MARGIN for point in points)])
    y = _LogAxis(lowest, pes * _MARGIN, _BOTTOM, _TOP)
    foot = x.start, y.at(x.low * beat)
    corner = x.at(pes / beat), y.at(pes)
    shapes = [*_grid(x, y), Line([foot, corner, (x.end, corner[1])], INK, 2)]
    shapes.append(Text(x.end - 4, corner[1] - 9, counted(pes, "PE"), 11, "end"))
    slope = f"DMA, {counted(beat, 'byte')} a cycle"
    angle = degrees(atan2(foot[1] - corner[1], corner[0] - foot[0]))
    middle = (foot[0] + corner[0]) / 2 - 7, (foot[1] + corner[1]) / 2 - 8
    shapes.append(Text(*middle, slope, 11, turn=angle))
    # The whole kernel is drawn last, on top.
    for number, point in reversed(list(enumerate(points))):
        tip = f"{point.name}: {short(point.intensity)} ops a byte, {short(point.rate)} ops a cycle"
        shapes += _marker((x.at(point.intensity), y.at(point.rate)), number, tip)
        row = _TOP + 6 + _ROW * number
        shapes += _marker((_RIGHT + 16, row), number, tip)
        shapes.append(Text(_RIGHT + 28, row, clipped(point.name, _LONGEST_NAME), 11, "start"))
        # Markers may hide one another.
        place = f"{short(point.rate)} at {short(point.intensity)}"
        shapes.append(Text(_RIGHT + 28, row + 13, place, 10, "start", MUTED))
    note, bottom = footnote(_NOTE, _BOTTOM + 48, _WIDTH)
    return Drawing("Roofline", _WIDTH, bottom, [*shapes, *note])


def _grid(x: _LogAxis, y: _LogAxis) -> Iterator[Shape]:
    for value in x.ticks():
        yield Line([(x.at(value), _TOP), (x.at(value), _BOTTOM)], RULE, 0.5)
        yield Text(x.at(value), _BOTTOM + 10, short(value), 11, fill=MUTED)
    for value in y.ticks():
        yield Line([(_LEFT, y.at(value)), (_RIGHT, y.at(value))], RULE, 0.5)
        yield Text(_LEFT - 5, y.at(value), short(value), 11, "end", MUTED)
    yield Text((_LEFT + _RIGHT) / 2, _BOTTOM + 27, "ops for each byte of DMA", 11)
    yield Text(10, (_TOP + _BOTTOM) / 2, "ops in a cycle", 11, turn=90)


def _marker(centre: Xy, number: int, tip: str) -> Iterator[Shape]:
    """A small square for the whole kernel, and a numbered disc for a loop."""
    x, y = centre
    size = _MARKER if number else _MARKER * 0.6
    place = x - size / 2, y - size / 2, size, size
    if number:
        yield Box(*place, BLUE, WHITE, radius=size / 2, tip=tip)
        yield Text(x, y, str(number), 10, fill=WHITE, bold=True, tip=tip)
    else:
        yield Box(*place, ORANGE, INK, tip=tip)
