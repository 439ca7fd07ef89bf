"""Our own DOT dialect. It holds all of a graph, with values written as in the text form."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from cgra.dfg.formats.dot_structure import edge_number, is_order, numbered
from cgra.dfg.formats.dot_tokens import Places
from cgra.dfg.formats.graphviz import Attributes, DotEdge, DotGraph, label, quoted, statement
from cgra.dfg.formats.text import FORMAT, declarations, from_statements, results
from cgra.dfg.formats.text_values import (
    WORD,
    Printer,
    body_text,
    expected_types,
    name_text,
    names_text,
    opcode_text,
    types_text,
)
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.table import OPS
from cgra.errors import InputError

_COLOURS = {
    "int": "#e8eef7",
    "mul": "#fde7c7",
    "wide_mul": "#fde7c7",
    "div": "#f9d2cf",
    "float": "#e6dcf2",
    "memory": "#d5edd5",
    "packed": "#cfe3f7",
    "packed_mul": "#fbd9a5",
}
_CUSTOM_COLOUR = "#fbf3bd"
_CARRIED = {"style": "dashed", "color": "#b03a2e", "fontcolor": "#b03a2e", "constraint": "false"}
_LABEL_WIDTH = 40


def own_dot(dfg: Dfg, notes: Mapping[str, str]) -> str:
    printer = Printer(dfg.live_ins)
    header = [f"graph {name_text(dfg.name)}", *declarations(dfg, printer), *results(dfg, printer)]
    loop = "" if dfg.structural else "\n    ".join(header)
    lines = [
        statement("graph", cgra_format=FORMAT, loop=loop),
        statement("node", shape="box", style="rounded,filled", fontname="Helvetica", fontsize=11),
        statement("edge", fontname="Helvetica", fontsize=9),
        *(_node(dfg, node, printer, notes.get(node.name, "")) for node in dfg.nodes),
        *(line for node in dfg.nodes for line in _edges(node, printer)),
        *(
            statement(
                f"{quoted(order.before)} -> {quoted(order.after)}",
                kind="order",
                number=number,
                distance=order.distance or "",
                style="dotted",
                arrowhead="empty",
                **({"constraint": "false", "xlabel": order.distance} if order.distance else {}),
            )
            for number, order in enumerate(dfg.orders)
        ),
    ]
    return "".join((f"digraph {quoted(dfg.name)} {{\n", *(f"  {x}\n" for x in lines), "}\n"))


def _slots(node: Node) -> Iterator[tuple[str, Operand, str | None]]:
    """Each input's name on an edge, the input, and the type that it should have."""
    typed = zip(node.operands, expected_types(node.opcode), strict=False)
    yield from ((str(index), *pair) for index, pair in enumerate(typed))
    if node.predicate is not None:
        yield "predicate", node.predicate, "i1"


def _key(slot: str) -> str:
    return slot if slot == "predicate" else f"operand{slot}"


def _node(dfg: Dfg, node: Node, printer: Printer, note: str) -> str:
    code = node.opcode
    immediates = {
        _key(slot): printer.operand(operand, type)
        for slot, operand, type in _slots(node)
        if not isinstance(operand.source, str)
    }
    roles = ["exit"] if dfg.exit == node.name else []
    roles += [f"live-out {out.name}" for out in dfg.live_outs if out.value.source == node.name]
    shown = (
        node.name,
        opcode_text(replace(code, body=None), typed=not dfg.structural),
        *immediates.values(),
        *roles,
        note,
    )
    return statement(
        quoted(node.name),
        opcode=code.name,
        condition=code.condition,
        datatype="" if dfg.structural else types_text(code),
        body=body_text(code.body) if code.body else "",
        flags=" ".join(node.flags),
        **immediates,
        arrays=names_text(node.arrays),
        place=node.place and name_text(node.place),
        label=label(_shortened(line) for line in shown if line),
        fillcolor=_COLOURS[OPS[code.name].op_class] if code.name in OPS else _CUSTOM_COLOUR,
    )


def _shortened(line: str) -> str:
    return line if len(line) <= _LABEL_WIDTH else line[: _LABEL_WIDTH - 3] + "..."


def _edges(node: Node, printer: Printer) -> Iterator[str]:
    for slot, operand, type in _slots(node):
        if isinstance(operand.source, str):
            yield statement(
                f"{quoted(operand.source)} -> {quoted(node.name)}",
                operand=slot,
                distance=operand.distance or "",
                initial=printer.scalars(operand.initial, type),
                arrowhead="odot" if slot == "predicate" else "",
                **(_CARRIED | {"xlabel": str(operand.distance)} if operand.distance else {}),
            )


def typed_graph(dot: DotGraph, places: Places) -> Dfg:
    """Put the attributes back together as statements of the text form. Nothing is verified."""
    incoming: dict[str, list[DotEdge]] = {name: [] for name in dot.nodes}
    for edge in dot.edges:
        if not is_order(edge):
            incoming[edge.target].append(edge)
    orders = [
        (f"order {_source(edge, places)} before %{name_text(edge.target)}", places.file)
        for edge in numbered(dot.edges)
        if is_order(edge)
    ]
    header = [(line, f"{places.file}: loop") for line in dot.attributes["loop"].split("\n")]
    nodes = [
        (_node_statement(name, given, incoming[name], places), places.node(name))
        for name, given in dot.nodes.items()
    ]
    return from_statements((*header, *nodes, *orders))


def _source(edge: DotEdge, places: Places) -> str:
    return f"%{name_text(edge.source)}@{edge_number(edge, 'distance', places) or 0}"


def _node_statement(name: str, given: Attributes, edges: list[DotEdge], places: Places) -> str:
    place = places.node(name)
    if "opcode" not in given:
        raise InputError(f"{place} has no opcode", "give it one, or correct the name in its edges")
    inputs = {key: text for key, text in given.items() if key.startswith(("operand", "predicate"))}
    for edge in edges:
        key = _key(edge.attributes.get("operand", ""))
        initial = edge.attributes.get("initial")
        if key in inputs:
            raise InputError(f"{place} is given {key} twice", "keep one of the two")
        inputs[key] = _source(edge, places) + (f"[{initial}]" if initial else "")
    predicate = inputs.pop("predicate", "")
    keys = [_key(str(index)) for index in range(len(inputs))]
    if missing := [key for key in keys if key not in inputs]:
        raise InputError(
            f"{place} has no {missing[0]}", "number its inputs from 0, as a -> b [operand=0]"
        )
    code = (name_text(given["opcode"], WORD), given.get("condition"), given.get("datatype"))
    parts = (
        f"%{name_text(name)} = {'.'.join(filter(None, code))}{given.get('body', '')}",
        given.get("flags"),
        ", ".join(inputs[key] for key in keys),
        predicate and f"if {predicate}",
        "arrays" in given and f"in {given['arrays']}",
        "place" in given and f"at {given['place']}",
    )
    return " ".join(part for part in parts if part)
