"""How an op looks, in every picture that has it."""

import json
from collections.abc import Sequence

from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.table import OPS
from cgra.report.pictures.drawing import (
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    Box,
    Shape,
    ShapeGroup,
    Text,
    clipped,
    tint,
)

_KINDS = {
    "integer": tint(SKY, 0.35),
    "multiply, divide": tint(GREEN, 0.35),
    "floating point": tint(PURPLE, 0.4),
    "memory": tint(ORANGE, 0.55),
}
_KIND_OF_CLASS = {
    "int": "integer",
    "mul": "multiply, divide",
    "wide_mul": "multiply, divide",
    "div": "multiply, divide",
    "float": "floating point",
    "memory": "memory",
    "packed": "integer",
    "packed_mul": "multiply, divide",
}


def kind_of(op: str) -> str:
    return _KIND_OF_CLASS[OPS[op].op_class] if op in OPS else "integer"


def fill_of(op: str) -> str:
    return _KINDS[kind_of(op)]


def op_legend(dfg: Dfg) -> list[tuple[Shape, str]]:
    used = {kind_of(node.opcode.name) for node in dfg.nodes}
    return [
        (Box(0, 0, 16, 12, fill, MUTED, radius=3), k) for k, fill in _KINDS.items() if k in used
    ]


def value_data(value: str, readers: Sequence[str]) -> dict[str, str]:
    """Marks a piece of a route, which a page lights up with its op and with each reader."""
    return {"value": value, "readers": json.dumps(readers)}


def op_box(node: Node, frame: Box, detail: str = "", *, critical: bool = False) -> ShapeGroup:
    """The op's name in `frame`, with `detail` below it. A page lights it up by its name."""
    x = frame.x + frame.width / 2
    y = frame.y + frame.height / 2
    room = frame.width - 4
    stroke, thickness = (RED, 3) if critical else (MUTED, 1)
    fill = fill_of(node.opcode.name)
    size = 12 if len(node.name) * 7.2 <= room else 10
    shapes: list[Shape] = [
        Box(frame.x, frame.y, frame.width, frame.height, fill, stroke, thickness, radius=5),
        Text(x, y - 6 * bool(detail), clipped(node.name, int(room / (0.56 * size))), size),
    ]
    if detail:
        shapes.append(Text(x, y + 8, clipped(detail, int(room / 5.5)), 10, fill=INK))
    tip = ", ".join(filter(None, (f"{node.name}: {node.opcode.name}", frame.tip, node.place)))
    return ShapeGroup(shapes, tip=tip, data={"op": node.name, "line": node.place})
