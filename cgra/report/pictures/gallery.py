"""All the pictures of one run."""

from typing import TYPE_CHECKING

from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.models.fabric import Fabric
from cgra.report.gain import shown_cost, spare_copies
from cgra.report.headroom import has_transfers
from cgra.report.pictures.array import array_drawing, use_drawing
from cgra.report.pictures.breakdown import energy_drawing, layers_drawing, time_drawing
from cgra.report.pictures.cycles import cycles_drawing
from cgra.report.pictures.drawing import Drawing, only_context
from cgra.report.pictures.graph import graph_drawing
from cgra.report.pictures.roofline import roof_points, roofline_drawing
from cgra.report.pictures.schedule import schedule_drawing
from cgra.report.pictures.timeline import timeline_drawing
from cgra.report.pictures.transfers import transfers_drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def kernel_drawings(result: JobResult, captioned: bool = False) -> dict[str, Drawing]:
    """The comparisons with the CPU, where there are any."""
    if shown_cost(result) is None:
        return {}
    found = {"time": time_drawing(result, captioned), "energy": energy_drawing(result, captioned)}
    if result.layers:
        found["layers"] = layers_drawing(result, captioned)
    return found


def memory_drawings(result: JobResult) -> dict[str, Drawing]:
    """What the DMA did, where it did anything."""
    if not has_transfers(result):
        return {}
    found = {"timeline": timeline_drawing(result), "traffic": transfers_drawing(result)}
    if roof_points(result):
        found["roofline"] = roofline_drawing(result)
    return found


def loop_drawings(loop: LoopResult, fabric: Fabric) -> dict[str, Drawing]:
    """A loop on the host has at most a graph, and one that did not run has no cycles."""
    found = {}
    if loop.graph:
        found["graph"] = graph_drawing(loop.graph, loop.recurrence)
    if loop.graph and loop.mapping:
        found["array"] = array_drawing(loop.graph, fabric, loop.mapping)
        found["schedule"] = schedule_drawing(loop.graph, fabric, loop.mapping)
        found["use"] = use_drawing(loop.graph, fabric, loop.mapping, loop.statistics)
    if loop.cycles:
        found["cycles"] = cycles_drawing(loop.cycle_split)
    return found


def figures(result: JobResult) -> "dict[str, Figure]":
    """With several loops, each name starts with its loop's, and `cycles` alone is their sum."""
    from cgra.report.pictures.plot import to_figure

    drawings = kernel_drawings(result, captioned=True) | memory_drawings(result)
    if result.cycles:
        drawings["cycles"] = cycles_drawing(result.cycle_split)
    spare = spare_copies(result)
    for loop in (loop for loop in result.loops if loop.name not in spare):
        prefix = f"{loop.name}-" if len(result.loops) > 1 else ""
        for name, drawing in loop_drawings(loop, result.fabric).items():
            if name != "array":
                drawings[prefix + name] = drawing
                continue
            for context in range(loop.ii or 0):
                drawings[f"{prefix}array-{context}"] = only_context(drawing, context)
    return {name: to_figure(drawing) for name, drawing in drawings.items()}
