"""An exploration's `report.html`."""

from collections.abc import Iterator

from cgra.cost.area import AREA_NOTE
from cgra.explore.changes import changes, outline
from cgra.explore.design import MeasuredDesign
from cgra.explore.figures import AREA, COSTS, CYCLES, ENERGY, ratio
from cgra.explore.findings import ExploreFindings
from cgra.report.markup import Markup, document, section, table, tag, tiles
from cgra.report.numbers import short, times
from cgra.report.pictures.array import fabric_drawing
from cgra.report.pictures.svg import to_svg
from cgra.sweep.outcome import PointOutcome
from cgra.wording import counted

_NAMES = {CYCLES: "total cycles", AREA: "gates", ENERGY: "total pJ", "speedup": "speed-up"}


def explore_report(found: ExploreFindings) -> str:
    title = f"Exploration {found.plan.path.name}"
    size = f"{counted(len(found.plan.runs), 'kernel')}, {counted(len(found.designs), 'design')}"
    body = [
        tag("h1", title, " ", tag("small", size)),
        *_verdict(found),
        *_pictures(found),
        *(_design(found, design) for design in found.shown),
        _all_designs(found),
    ]
    return document(title, body)


def _verdict(found: ExploreFindings) -> Iterator[Markup]:
    for mismatch in found.mismatches:
        yield tag("p", tag("b", "mismatch"), " ", mismatch, class_="verdict bad")
    if found.best is None:
        yield tag("p", found.shortfall, class_="verdict partial", id="verdict")
        return
    best = found.best
    aims = found.plan.aims
    limits = " and ".join(
        f"{name} {'≤' if name in COSTS else '≥'} {limit:,.10g}"
        for name, limit in aims.limits.items()
    )
    within = f" with {limits}" if limits else ""
    words = f" is the best by {aims.minimise[0]}{within}: {outline(best.model)}"
    yield tag("p", tag("b", best.name), words, class_="verdict good", id="verdict")
    yield tiles(
        [
            (times(best.figures["speedup"]), "speed-up over the CPU"),
            (short(best.figures[CYCLES]), "total cycles"),
            (short(best.figures[AREA]), "gates"),
        ]
    )
    yield tag("p", found.comparison.speedup_note, id="small-print")


def _pictures(found: ExploreFindings) -> Iterator[Markup]:
    drawings = found.drawings()
    if not drawings:
        return
    panels = [
        tag("figure", tag("figcaption", each.title), to_svg(each), class_="fit", id=name)
        for name, each in drawings.items()
        if name.startswith("pareto")
    ]
    note = (
        "Each design here ran every kernel and matched the CPU. Means have the file's weights. "
        f"Area is an {AREA_NOTE}."
    )
    yield section("The front", note, tag("div", *panels, class_="panels"))
    bars = tag("div", to_svg(drawings["speedup-cpu"]), class_="whole", id="speedup")
    yield section("Speed-up", "Each kernel over the CPU alone, with the host's work counted.", bars)


def _design(found: ExploreFindings, design: MeasuredDesign) -> Markup:
    start = found.start
    picture = tag("figure", to_svg(fabric_drawing(design.proposal.fabric)), class_="fit")
    changed = table(["changed", "the start", "this design"], changes(start.model, design.model))
    bought = table(["bought", "the start", "this design", "ratio"], _bought(found, design))
    parts = (tag("div", each, class_="scroll table") for each in (changed, bought))
    held_out = found.held_out.get(design.number, {}).items()
    left = (tag("p", f"Held out, {run}: {each.reason}") for run, each in held_out if each.reason)
    note = f"From {design.proposal.origin}."
    return section(
        f"{design.name}: {outline(design.model)}", note, picture, *parts, *left, id=design.name
    )


def _bought(found: ExploreFindings, design: MeasuredDesign) -> Iterator[list[object]]:
    start = found.start
    for name, words in _NAMES.items():
        yield _row(words, start.figures.get(name), design.figures[name])
    before = start.proposal.area(start.needed_bytes)
    for part, gates in design.proposal.area(design.needed_bytes).items():
        yield _row(f"gates of {part}", before[part], gates)
    for run, outcome in design.outcomes.items():
        yield _cycles_row(f"cycles of {run}", start.outcomes[run], outcome)
    for run, outcome in found.held_out.get(design.number, {}).items():
        yield _cycles_row(f"cycles of {run}, held out", found.held_out[start.number][run], outcome)


def _cycles_row(what: str, before: PointOutcome, after: PointOutcome) -> list[object]:
    return _row(what, *(o.figure(CYCLES) if o.has_totals else None for o in (before, after)))


def _row(what: str, before: float | None, after: float | None) -> list[object]:
    return [what, before, after, ratio(after, before) if before and after else None]


def _all_designs(found: ExploreFindings) -> Markup:
    rows = []
    for row in found.rows:
        place = "front" if row["front"] else "beaten" if row["within_limits"] else "beyond a limit"
        figures = (row[name] for name in _NAMES)
        rows.append([row["design"], row["outline"], *figures, row["origin"], row["fault"] or place])
    note = f"In the order in which they ran. {found.priced:,} proposals were priced by bounds."
    listed = table(["design", "outline", *_NAMES.values(), "from", "note"], rows, id="designs")
    return section("All designs", note, tag("div", listed, class_="scroll table"))
