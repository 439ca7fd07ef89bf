"""When the host, the array and the DMA work, over a few launches."""

from collections.abc import Iterator, Sequence

from cgra.flow.result import JobResult
from cgra.report.gain import main_loop
from cgra.report.numbers import percent
from cgra.report.pictures.drawing import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PANEL,
    PURPLE,
    RULE,
    SKY,
    WHITE,
    Box,
    Drawing,
    Line,
    Shape,
    Text,
    footnote,
    legend,
    text_width,
)
from cgra.runtime.native.layout import SpanKind
from cgra.runtime.transfers import TimelineSpan
from cgra.wording import counted

# In pixels, chosen by eye. It is as wide as two of the other pictures.
_WIDTH = 1176
_LEFT = 56
_RIGHT = 30
_TOP = 8
_LANE = 30
_THICK = 22
_THINNEST = 0.6
_MOST_TICKS = 10
# More would be too narrow to read.
_LAUNCHES = 8
_LANES = ("host", "array", "DMA")
# Each kind's lane, colour and meaning.
_KINDS = {
    SpanKind.SET_UP: ("host", ORANGE, "set up transfers"),
    SpanKind.START: ("host", INK, "configure and launch"),
    SpanKind.COMPUTE: ("array", BLUE, "run"),
    SpanKind.FETCH: ("DMA", GREEN, "↓ fetch"),
    SpanKind.WRITE_BACK: ("DMA", PURPLE, "↑ write back"),
    SpanKind.MOVE: ("DMA", SKY, "→ move within the scratchpad"),
}


def timeline_drawing(result: JobResult) -> Drawing:
    """For a run that has a total, and has counted transfers."""
    assert result.shown_trial is not None
    spans = list(result.shown_trial.timeline)
    runs = [span for span in spans if span.kind == SpanKind.COMPUTE]
    first = _first_launch(result, runs)
    shown = runs[first : first + _LAUNCHES]
    start = runs[first - 1].end if first else 0
    is_to_the_end = first + _LAUNCHES >= len(runs)
    end = max(span.end for span in spans) if is_to_the_end else shown[-1].end
    scale = (_WIDTH - _LEFT - _RIGHT) / (end - start)
    shapes = list(_axes(start, end, scale))
    kinds = set()
    for span in spans:
        if span.start < end and span.end > start:
            left = _LEFT + (max(span.start, start) - start) * scale
            right = _LEFT + (min(span.end, end) - start) * scale
            shapes += _bar(result, span, left, max(right - left, _THINNEST))
            kinds.add(span.kind)
    entries = [(Box(0, 0, 12, 12, _KINDS[kind][1]), _KINDS[kind][2]) for kind in sorted(kinds)]
    key, bottom = legend(entries, _TOP + len(_LANES) * _LANE + 36, _WIDTH)
    note, bottom = footnote(_note(result, first, len(shown)), bottom + 4, _WIDTH)
    return Drawing("Host, array and DMA over time", _WIDTH, bottom, [*shapes, *key, *note])


def _first_launch(result: JobResult, runs: Sequence[TimelineSpan]) -> int:
    """The costliest loop's first, if the record reaches that far, and early enough to fill up."""
    loop = main_loop(result)
    found = (at for at, run in enumerate(runs) if result.mapped_loops[run.loop] is loop)
    return max(min(next(found, 0), len(runs) - _LAUNCHES), 0)


def _note(result: JobResult, first: int, count: int) -> str:
    assert result.cost is not None
    totals = [loop.totals for loop in result.loops if loop.totals]
    launches = sum(each.launches for each in totals)
    which = f"Launches {first + 1:,} to {first + count:,} of {launches:,}"
    if count == launches:
        which = f"The whole run of {counted(launches, 'launch')}"
    own = result.cost.host_cycles - sum(each.transfers.host_cycles for each in totals)
    return (
        f"{which}, in cycles. The axis leaves out the host program's own instructions, which take "
        f"{percent(own / result.cost.total_cycles)} of the total while all else stands still."
    )


def _axes(start: int, end: int, scale: float) -> Iterator[Shape]:
    for row, lane in enumerate(_LANES):
        top = _TOP + row * _LANE
        yield Text(_LEFT - 8, top + _THICK / 2, lane, anchor="end")
        yield Box(_LEFT, top, (end - start) * scale, _THICK, PANEL)
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in steps if step * _MOST_TICKS >= end - start)
    bottom = _TOP + len(_LANES) * _LANE
    for cycle in range(start + -start % step, end + 1, step):
        x = _LEFT + (cycle - start) * scale
        yield Line([(x, bottom - 6), (x, bottom)], RULE)
        yield Text(x, bottom + 9, f"{cycle:,}", 11, fill=MUTED)


def _bar(result: JobResult, span: TimelineSpan, left: float, width: float) -> Iterator[Shape]:
    lane, colour, meaning = _KINDS[span.kind]
    loop = result.mapped_loops[span.loop]
    label = loop.name if lane == "array" else ""
    tip = f"{loop.name}: {meaning}"
    if lane == "DMA":
        arrays = loop.manifest.arrays
        array = arrays[span.array].name if span.array < len(arrays) else "all objects"
        label = f"{meaning[0]}{array}"
        tip += f", {counted(span.bytes, 'byte')} of {array}"
    tip += f", cycles {span.start:,} to {span.end:,}"
    top = _TOP + _LANES.index(lane) * _LANE
    # A rim would hide a thin bar.
    rim = WHITE if width > 4 else "none"
    yield Box(left, top, width, _THICK, colour, rim, 0.5, tip=tip, data={"lane": lane})
    if label and text_width(label, 11) < width:
        ink = WHITE if lane == "array" else INK
        yield Text(left + width / 2, top + _THICK / 2, label, 11, fill=ink, tip=tip)
