"""What results, graphs and models show in a notebook: no script, and no style sheet."""

from cgra.cost.area import estimate_area
from cgra.dfg.graph import Dfg
from cgra.flow.result import JobResult
from cgra.models.fabric import Fabric
from cgra.models.schema import Model
from cgra.report.gain import main_loop
from cgra.report.layers import layer_table
from cgra.report.markup import Markup, join, prose, tag
from cgra.report.numbers import short
from cgra.report.pictures.array import fabric_drawing
from cgra.report.pictures.drawing import Drawing, only_context
from cgra.report.pictures.gallery import kernel_drawings, loop_drawings, memory_drawings
from cgra.report.pictures.graph import graph_drawing
from cgra.report.pictures.svg import to_svg
from cgra.report.summary import headline, kept, limits, loop_table, small_print, verdict
from cgra.wording import counted


def result_html(result: JobResult) -> str:
    """The summary, and the pictures of the loop with the most cycles."""
    _, name, sentence = verdict(result)
    changes = kept(result)
    parts = [
        tag("p", tag("b", f"{result.function} on {result.model.name}: {name}."), " ", sentence),
        tag("p", " · ".join(" ".join(figure) for figure in headline(result))),
        tag("p", prose(note)) if (note := small_print(result)) else "",
        tag("p", prose(" ".join(limits(result)))),
        tag("p", "What the search kept: ", " ".join(changes)) if changes else "",
        *(folded(drawing, True) for drawing in kernel_drawings(result).values()),
        layer_table(result) if result.layers else loop_table(result),
        *(folded(drawing, False) for drawing in memory_drawings(result).values()),
    ]
    if loop := main_loop(result):
        drawings = loop_drawings(loop, result.fabric)
        drawings["array"] = only_context(drawings["array"], 0)
        parts += [folded(drawing, name == "use") for name, drawing in drawings.items()]
    return str(join(parts))


def graph_html(dfg: Dfg) -> str:
    caption = tag("p", tag("b", dfg.name), f": {counted(len(dfg.nodes), 'op')}")
    return str(join([caption, _scrolling(graph_drawing(dfg))]))


def model_html(model: Model, fabric: Fabric) -> str:
    facts = (
        f": {fabric.rows}×{fabric.cols} PEs, {fabric.width} bits wide, "
        f"{counted(fabric.contexts, 'context')}, "
        f"about {short(sum(estimate_area(fabric, model.area).values()))} gates"
    )
    return str(join([tag("p", tag("b", model.name), facts), _scrolling(fabric_drawing(fabric))]))


def folded(drawing: Drawing, opened: bool) -> Markup:
    summary = tag("summary", drawing.title)
    return tag("details", summary, _scrolling(drawing), open="" if opened else None)


def _scrolling(drawing: Drawing) -> Markup:
    return tag("div", to_svg(drawing), style="overflow: auto")
