"""One run's `report.html`."""

from collections.abc import Iterator
from importlib import resources

from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.models.sequenced.instructions import decode
from cgra.report.gain import SLOWER, main_loop, ranked, spent, why_idle
from cgra.report.kept import kept_in_words
from cgra.report.layers import agreement_words, layer_table
from cgra.report.markup import Markup, document, prose, table, tag, tiles
from cgra.report.numbers import percent
from cgra.report.pictures.cycles import cycles_drawing
from cgra.report.pictures.drawing import Drawing
from cgra.report.pictures.gallery import kernel_drawings, loop_drawings, memory_drawings
from cgra.report.pictures.svg import to_svg
from cgra.report.source import Sources
from cgra.report.summary import (
    anchor,
    headline,
    kept,
    limits,
    loop_table,
    small_print,
    upgrade_table,
    verdict,
)

_TITLES = {
    "graph": "Dataflow graph",
    "schedule": "Modulo schedule",
    "use": "PE and link use, once the pipeline is full",
    "cycles": "Where the array's cycles go",
}
# A picture shrinks to its panel down to this. Any smaller could not be read, so it scrolls.
_LEAST_SCALE = 0.75
# An 8×8 array is whole at this scale in a window that is 720 pixels high.
_LEAST_ARRAY_SCALE = 0.62
_ZOOM = (
    ("-", "\N{MINUS SIGN}", "zoom out"),
    ("+", "+", "zoom in"),
    ("0", "fit", "show the whole picture"),
)


def run_report(result: JobResult) -> str:
    title = f"{result.function} on {result.model.name}"
    sources = Sources(result)
    scripts = resources.files("cgra.report")
    order = ranked(result)
    opened = main_loop(result) or next(iter(order), None)
    loops = [_loop(result, loop, sources, rank, loop is opened) for rank, loop in enumerate(order)]
    body = [
        tag("header", *_top(result, title)),
        *loops,
        tag("p", class_="focused", aria_hidden="true"),
    ]
    return document(title, body, scripts / "zoom.js", scripts / "run.js")


def _top(result: JobResult, title: str) -> Iterator[Markup]:
    tone, name, sentence = verdict(result)
    settings = "".join(f", {key}={value}" for key, value in result.job.overrides.items())
    size = f"{result.fabric.rows}×{result.fabric.cols} PEs{settings}"
    yield tag("h1", title, " ", tag("small", size))
    yield tag("p", tag("b", name), " ", prose(sentence), class_=f"verdict {tone}", id="verdict")
    yield tiles(headline(result))
    if note := small_print(result):
        yield tag("p", prose(note), id="small-print")
    if found := limits(result):
        yield tag("p", tag("b", "What limits it."), " ", prose(" ".join(found)), id="limit")
    if found := kept(result):
        yield tag("p", tag("b", "What the search kept."), " ", prose(" ".join(found)), id="kept")
    drawings = kernel_drawings(result)
    if not drawings and result.cycles and len(result.mapped_loops) > 1:
        drawings["cycles"] = cycles_drawing(result.cycle_split)
    if drawings:
        yield tag("div", *(_panel(name, each) for name, each in drawings.items()), class_="panels")
    if result.layers:
        yield tag("div", layer_table(result), class_="scroll")
    if words := agreement_words(result):
        yield tag("p", f"On the CPU: {words}.", class_="note")
    if result.loops:
        yield tag("div", loop_table(result, linked=True), class_="scroll")
    if result.cycles:
        note = "The array's cycles include launch, configuration and transfer."
        yield tag("p", note, class_="note")
    if drawings := memory_drawings(result):
        panels = tag("div", *(_panel(*each) for each in drawings.items()), class_="panels")
        yield tag(
            "section", tag("h2", "Memory and DMA"), upgrade_table(result), panels, id="memory"
        )


def _loop(result: JobResult, loop: LoopResult, sources: Sources, rank: int, opened: bool) -> Markup:
    """The top of the page speaks for a kernel's only loop."""
    drawings = loop_drawings(loop, result.fabric)
    several = len(result.loops) > 1
    changes = kept_in_words(loop)
    decisions = tag("ul", *(tag("li", decision) for decision in loop.decisions), class_="note")
    figures = [_panel(name, drawings[name]) for name in ("use", "cycles") if name in drawings]
    return tag(
        "details",
        tag("summary", f"{loop.name} ", tag("small", _state(result, loop))),
        tag("p", prose(loop.explanation)) if several or loop.reason else "",
        tag("p", "What the search kept: ", prose(changes)) if several and changes else "",
        _linked_panels(loop, sources, drawings),
        tag("div", *figures, class_="panels"),
        *_program(loop),
        tag("h3", "Every change that was weighed") if loop.decisions else "",
        decisions,
        class_="loop",
        id=anchor(rank),
        open="" if opened else None,
    )


def _program(loop: LoopResult) -> list[Markup]:
    """A row for each instruction, and a column for each PE that has work."""
    if loop.program is None or loop.fabric is None:
        return []
    pes = sorted({pe for row in loop.program.words for pe, word in enumerate(row) if word})
    header = ["", "part", *(f"PE {list(loop.fabric.units[pe].pe)}" for pe in pes)]
    lines = zip(loop.program.parts, loop.program.words, strict=True)
    rows = [
        [number, part, *(str(decode(words[pe])) if words[pe] else "" for pe in pes)]
        for number, (part, words) in enumerate(lines)
    ]
    return [tag("h3", "Program"), tag("div", table(header, rows), class_="scroll")]


def _state(result: JobResult, loop: LoopResult) -> str:
    parts = [f"II {loop.ii}" if loop.ii else "on the host"]
    if loop.ii:
        parts += [f"length {loop.length}", f"{percent(loop.pe_use)} of issue slots used"]
    if loop.unroll > 1:
        parts.append(f"unrolled {loop.unroll} times")
    if loop.depth > 1:
        parts.append(f"{loop.depth} levels of its nest")
    if loop.entered is False:
        parts.append(why_idle(result, loop))
    elif spent(loop):
        parts.append(f"{spent(loop):,} cycles")
    if loop.is_slower:
        parts.append(SLOWER)
    return ", ".join(parts)


def _linked_panels(loop: LoopResult, sources: Sources, drawings: dict[str, Drawing]) -> Markup:
    """All that a choice lights up. They share one screen, so that it shows in each of them."""
    listing = tag("div", sources.listing(loop), class_="listing scroll")
    panels = [tag("figure", tag("figcaption", "Source"), listing, class_="source")]
    if not drawings:
        return tag("div", *panels, class_="linked")
    prompt = "Choose an op or a source line to light up its node, line and routes."
    panels.insert(0, tag("p", prompt, class_="chosen-op", aria_live="polite"))
    for name in ("graph", "schedule"):
        if name in drawings:
            panels.append(_zoomable(name, drawings[name], _LEAST_SCALE, _TITLES[name]))
    if "array" not in drawings:
        return tag("div", *panels, class_="linked")
    array = drawings["array"]
    panels.append(_zoomable("array", array, _LEAST_ARRAY_SCALE, *_stepper(loop.ii or 1)))
    return tag("div", *panels, class_="linked mapped", style=f"--array: {array.width + 22:.0f}px")


def _picture(drawing: Drawing, least: float) -> Markup:
    sizes = f"--width: {drawing.width * least:.0f}px; --height: {drawing.height * least:.0f}px"
    return tag("div", to_svg(drawing), class_="scroll fit", style=sizes)


def _panel(name: str, drawing: Drawing) -> Markup:
    caption = tag("figcaption", _TITLES.get(name, drawing.title))
    return tag("figure", caption, _picture(drawing, _LEAST_SCALE), class_=name)


def _zoomable(name: str, drawing: Drawing, least: float, *title: object) -> Markup:
    buttons = [
        tag("button", text, data_zoom=key, aria_label=meaning, title=meaning)
        for key, text, meaning in _ZOOM
    ]
    wide = "give this picture all the room"
    buttons.append(
        tag("button", "⤢", data_zoom="wide", aria_label=wide, title=wide, aria_pressed="false")
    )
    caption = tag("figcaption", tag("span", *title), tag("span", *buttons))
    return tag("figure", caption, _picture(drawing, least), class_=f"{name} zoomable")


def _stepper(ii: int) -> list[object]:
    off = "" if ii == 1 else None
    # On Back, a browser would restore the slider but not the context that goes with it.
    slider = {"type": "range", "max": ii - 1, "value": 0, "autocomplete": "off"}
    return [
        "Array, context ",
        tag("output", 0),
        f" (II {ii}) ",
        tag("button", "◀", data_step=-1, aria_label="previous context", disabled=off),
        tag("input", **slider, aria_label="context", disabled=off),
        tag("button", "▶", data_step=1, aria_label="next context", disabled=off),
    ]
