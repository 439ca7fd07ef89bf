"""Pictures of the array: bare, with one context's ops and routes, and shaded by use."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cgra.cost.statistics import Statistics
from cgra.dfg.graph import Dfg
from cgra.dfg.ops.table import OPS
from cgra.mapper.mapping import Mapping
from cgra.models.fabric import Fabric, Pe
from cgra.report.pictures.drawing import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PANEL,
    RULE,
    WHITE,
    Box,
    Drawing,
    Line,
    Shape,
    ShapeGroup,
    Text,
    legend,
    shade,
    tint,
)
from cgra.report.pictures.grid import Grid
from cgra.report.pictures.ops import kind_of, op_box, op_legend, value_data
from cgra.report.pictures.traffic import Traffic
from cgra.wording import counted

_MEMORY_EDGE = "#9a6a00"
_HELD = Box(0, 0, 7, 7, BLUE)
_LETTERS = {"integer": "I", "multiply, divide": "M", "floating point": "F", "memory": "L"}


def fabric_drawing(fabric: Fabric) -> Drawing:
    grid = Grid(fabric)
    shapes: list[Shape] = [*grid.numbers(), *grid.wiring(MUTED)]
    for unit in fabric.units:
        kinds = {kind_of(op) for op in unit.ops}
        letters = " ".join(letter for kind, letter in _LETTERS.items() if kind in kinds)
        fill = tint(ORANGE, 0.55) if unit.has_memory else PANEL
        shapes.append(grid.square(unit.pe, fill, MUTED, ": " + " ".join(unit.ops)))
        x, y = grid.centre(unit.pe)
        if extras := " ".join(sorted({_extra_letter(op) for op in unit.ops} - {""})):
            shapes += [Text(x, y - 7, letters, 11), Text(x, y + 7, extras, 11)]
        else:
            shapes.append(Text(x, y, letters, 11))
    notes = ["I: integer, M: multiply or divide", "F: floating point, L: load and store"]
    if any(map(_extra_letter, fabric.units_with)):
        notes.append("C: custom op, P: packed lanes")
    shapes += [Text(8, grid.height + 16 * i, n, 11, "start", MUTED) for i, n in enumerate(notes)]
    return Drawing(f"Model {fabric.name}", grid.width, grid.height + 16 * len(notes) - 2, shapes)


def _extra_letter(op: str) -> str:
    if op not in OPS:
        return "C"
    return "P" if OPS[op].is_packed else ""


def array_drawing(dfg: Dfg, fabric: Fabric, mapping: Mapping) -> Drawing:
    """Every context is in the drawing, and all but the first are hidden."""
    grid = Grid(fabric)
    traffic = Traffic(dfg, fabric, mapping)
    shapes: list[Shape] = [*grid.numbers(), *grid.wiring()]
    for unit in fabric.units:
        shapes.append(grid.square(unit.pe, PANEL, _MEMORY_EDGE if unit.has_memory else RULE))
    layers: dict[int, list[Shape]] = defaultdict(list)
    for part in (_stays(grid, traffic), _ops(grid, dfg, mapping), _routes(grid, traffic)):
        for index, shape in part:
            layers[index].append(shape)
    shapes += [ShapeGroup(layers[i], i > 0, data={"context": i}) for i in range(mapping.ii)]
    entries = [
        *op_legend(dfg),
        (Line([], BLUE, 2, arrow=True), "value sent"),
        (_HELD, "value in a register"),
        (Box(0, 0, 12, 12, PANEL, _MEMORY_EDGE, radius=3), "PE that can load and store"),
    ]
    key, bottom = legend(entries, grid.height + 6, grid.width)
    return Drawing(f"{dfg.name} on {fabric.name}", grid.width, bottom, [*shapes, *key])


def _frame(grid: Grid, pe: Pe, tip: str = "") -> Box:
    square = grid.square(pe, WHITE, tip=tip)
    inset = grid.side / 24
    size = grid.side - 2 * inset, grid.side - 2 * inset - 11
    return Box(square.x + inset, square.y + inset, *size, WHITE, MUTED, 1, 5, True, tip=square.tip)


def _ops(grid: Grid, dfg: Dfg, mapping: Mapping) -> Iterator[tuple[int, Shape]]:
    for node in dfg.nodes:
        placed = mapping.placements[node.name]
        unit = grid.fabric.units[placed.unit]
        frame = _frame(grid, unit.pe, f", cycle {placed.time}")
        named = node.name.startswith(node.opcode.name)
        detail = f"t = {placed.time}" if named else node.opcode.name
        yield placed.time % mapping.ii, op_box(node, frame, detail)
        timing = unit.ops[node.opcode.name]
        for later in range(1, 1 if timing.pipelined else timing.latency):
            yield (placed.time + later) % mapping.ii, _taken(grid, unit.pe, "busy", node.name)


def _taken(grid: Grid, pe: Pe, word: str, value: str, readers: Sequence[str] = ()) -> ShapeGroup:
    x, y = grid.centre(pe)
    label = Text(x, y - 5, word, 11, fill=MUTED)
    return ShapeGroup(
        [_frame(grid, pe), label], tip=f"{word}: {value}", data=value_data(value, readers)
    )


def _stays(grid: Grid, traffic: Traffic) -> Iterator[tuple[int, Shape]]:
    found = list(traffic.stays)
    totals = Counter((stay.context, stay.pe) for stay in found if not stay.moved)
    drawn = Counter[tuple[int, Pe]]()
    for stay in found:
        if stay.moved:
            yield stay.context, _taken(grid, stay.pe, "move", stay.value, stay.readers)
            continue
        slot = (stay.context, stay.pe)
        square = grid.square(stay.pe, WHITE)
        pitch = min(9, (grid.side - 8) / totals[slot])
        x, y = square.x + 5 + pitch * drawn[slot], square.y + grid.side - 10
        drawn[slot] += 1
        tip = f"{stay.value} in {stay.signal}"
        data = value_data(stay.value, stay.readers)
        yield stay.context, Box(x, y, pitch * 7 / 9, 7, BLUE, tip=tip, data=data)


def _routes(grid: Grid, traffic: Traffic) -> Iterator[tuple[int, Shape]]:
    tracks = Counter[tuple[int, Pe, Pe]]()
    for context, value, start, end, readers in traffic.transfers:
        lines = grid.way(start, end, BLUE, 2, tracks[context, start, end])
        tracks[context, start, end] += 1
        tip = f"{value} from {list(start)} to {list(end)}"
        yield context, ShapeGroup(lines, tip=tip, data=value_data(value, readers))


def use_drawing(dfg: Dfg, fabric: Fabric, mapping: Mapping, measured: Statistics | None) -> Drawing:
    """Shares of the steady state's cycles, and of all simulated cycles where there are any."""
    grid = Grid(fabric)
    traffic = Traffic(dfg, fabric, mapping)
    busy = _busy(dfg, fabric, mapping) + Counter(stay.pe for stay in traffic.stays if stay.moved)
    shapes: list[Shape] = [*grid.numbers(), *grid.wiring()]
    for index, unit in enumerate(fabric.units):
        share = busy[unit.pe] / mapping.ii
        fill, ink = shade(share)
        tip = f": busy in {busy[unit.pe]} of {counted(mapping.ii, 'context')}"
        if measured:
            tip += f", and {measured.unit_use[index]:.0%} of all simulated cycles"
        shapes.append(grid.square(unit.pe, fill, tip=tip))
        if share:
            shapes.append(Text(*grid.centre(unit.pe), f"{share:.0%}", 12, fill=ink))
    used = {(each.context, each.start, each.end) for each in traffic.transfers}
    for (start, end), count in sorted(Counter(each[1:] for each in used).items()):
        tip = f"{list(start)} to {list(end)}: used in {count} of {counted(mapping.ii, 'context')}"
        shapes.append(
            ShapeGroup(grid.way(start, end, INK, _thickness(count / mapping.ii)), tip=tip)
        )
    entries: list[tuple[Shape, str]] = [
        (Box(0, 0, 12, 12, shade(0)[0], RULE), "idle PE"),
        (Box(0, 0, 12, 12, shade(1)[0]), "always busy"),
        (Line([], INK, _thickness(0.25)), "link used 25%"),
        (Line([], INK, _thickness(1)), "100%"),
    ]
    key, bottom = legend(entries, grid.height + 6, grid.width)
    return Drawing(f"Use of {fabric.name} by {dfg.name}", grid.width, bottom, [*shapes, *key])


def _thickness(share: float) -> float:
    return 0.5 + 2.5 * share


def _busy(dfg: Dfg, fabric: Fabric, mapping: Mapping) -> Counter[Pe]:
    busy = Counter[Pe]()
    for node in dfg.nodes:
        unit = fabric.units[mapping.placements[node.name].unit]
        timing = unit.ops[node.opcode.name]
        busy[unit.pe] += 1 if timing.pipelined else timing.latency
    return busy
