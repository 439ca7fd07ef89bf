"""Structure-only graphs from DOT: ours, CGRAOmp's and GenMap's, and CGRA-ME's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

import networkx as nx

from cgra.dfg.dot_places import Places
from cgra.dfg.graph import Dfg, Node, Operand, Order
from cgra.dfg.graphviz import Attributes, DotEdge, DotGraph
from cgra.dfg.ops import OPS
from cgra.dfg.text_values import typed_opcode
from cgra.errors import InputError
from cgra.limits import MAX_DISTANCE
from cgra.wording import suggestion

MAX_INPUTS = 4

_OTHER_NAMES = {
    "mul": ("mult",),
    "sdiv": ("div",),
    "srem": ("rem", "mod"),
    "shl": ("sl", "sll"),
    "lshr": ("sr", "srl", "shr", "shrl"),
    "ashr": ("sra", "shra"),
    "xor": ("not",),
    "icmp": ("cmp", "lt", "le", "gt", "ge", "eq", "eql", "ne"),
    "select": ("sel", "mux"),
    # GenMap's CAT joins one operand's carry bit to the other's data.
    "or": ("cat",),
    "mov": ("nop", "move", "ptrtoint", "inttoptr", "freeze"),
    "getelementptr": ("gep",),
    "br": ("switch", "ret"),
    "fma": ("fmuladd",),
    **{name: (f"f{name}",) for name in ("exp", "log", "sin", "cos", "pow", "sqrt")},
}
_OPCODES = {name: name for name in OPS} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}
# As an `opcode`, CGRA-ME's input and output are scalars; as a `type`, CGRAOmp's are streams.
_UNPLACED = ("const", "constant", "input", "output", "livein", "live_in", "liveout", "live_out")
_STREAMS = {"input": "load", "output": "store"}


@dataclass(frozen=True)
class _Link:
    source: str
    target: str
    operand: int | None
    distance: int | None
    orders: bool


def structural_graph(dot: DotGraph, places: Places, model_ops: Mapping[str, str]) -> Dfg:
    known = _OPCODES | {name.lower(): op for name, op in model_ops.items()}
    found = {name: _op(name, given, known, places) for name, given in dot.nodes.items()}
    ops = {name: op for name, op in found.items() if op is not None}
    if not ops:
        raise InputError(
            f"{places.file}: this graph has no op to place", "add one, as a [opcode=add];"
        )
    links = [_link(edge, places) for edge in numbered(dot.edges)]
    _check_unplaced(links, ops, places)
    links = [link for link in links if link.source in ops and link.target in ops]
    if all(link.distance is None and link.operand is not None for link in links):
        links = _with_back_edges(ops, links)
    inputs: dict[str, list[Operand]] = {name: [] for name in ops}
    for link in sorted(links, key=lambda link: (link.operand is None, link.operand or 0)):
        if not link.orders:
            inputs[link.target].append(Operand(link.source, link.distance or 0))
    for name, operands in inputs.items():
        if len(operands) > MAX_INPUTS:
            raise InputError(
                f"{places.node(name)} has {len(operands)} inputs, and an op takes {MAX_INPUTS}",
                "split it into several ops",
            )
    return Dfg(
        dot.name,
        tuple(Node(n, typed_opcode(ops[n]), tuple(inputs[n])) for n in _order(ops, links, places)),
        tuple(Order(k.source, k.target, k.distance or 0) for k in links if k.orders),
        structural=True,
    )


def _op(name: str, given: Attributes, known: Mapping[str, str], places: Places) -> str | None:
    """The op of a node, or None if it takes no slot."""
    kind, written = given.get("type", "").lower(), given.get("opcode", "")
    if not written and kind in _STREAMS:
        return _STREAMS[kind]
    if (written.lower() or kind) in _UNPLACED:
        return None
    if not written:
        raise InputError(
            f"{places.node(name)} has no opcode",
            f"give it one, as {name} [opcode=add]; or correct the name in its edges",
        )
    if written.lower() not in known:
        raise InputError(
            f"{places.node(name)} has the unknown opcode '{written}'", suggestion(written, known)
        )
    return known[written.lower()]


def _link(edge: DotEdge, places: Places) -> _Link:
    return _Link(
        edge.source,
        edge.target,
        _operand_number(edge, places),
        edge_number(edge, "distance", places),
        is_order(edge),
    )


def is_order(edge: DotEdge) -> bool:
    return edge.attributes.get("kind", "").lower() == "order"


def numbered(edges: Iterable[DotEdge]) -> list[DotEdge]:
    """Graphviz forgets the edges' order in the file, so our order edges carry a number."""
    return sorted(edges, key=lambda edge: edge.attributes.get("number", "").zfill(9))


def _operand_number(edge: DotEdge, places: Places) -> int | None:
    """CGRA-ME also names operands (LHS, addr, any2input), which says nothing about routing."""
    named = edge.attributes.get("operand", "").lower()
    if named.isidentifier():
        return int(named in ("rhs", "data"))
    return edge_number(edge, "operand", places)


def edge_number(edge: DotEdge, key: str, places: Places) -> int | None:
    written = edge.attributes.get(key)
    if written is None:
        return None
    if not written.isdecimal() or len(written) > 9 or int(written) > MAX_DISTANCE:
        raise InputError(
            f"{places.edge(edge.source, edge.target)} has {key}={written}",
            f"it should be a whole number from 0 to {MAX_DISTANCE}",
        )
    return int(written)


def _check_unplaced(links: list[_Link], ops: Mapping[str, str], places: Places) -> None:
    """Dropping a node that stands between two ops would lose their dependence."""
    fed = {link.target: link.source for link in links if link.source in ops}
    for link in links:
        if link.source not in ops and link.source in fed:
            raise InputError(
                f"{places.node(link.source)} is a constant, live-in or live-out, "
                f"but it reads '{fed[link.source]}' and feeds '{link.target}'",
                "give it an op's opcode, or remove one of the two edges",
            )


def _same_iteration(ops: Mapping[str, str], links: list[_Link]) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(ops)
    graph.add_edges_from((link.source, link.target) for link in links if not link.distance)
    return graph


def _with_back_edges(ops: Mapping[str, str], links: list[_Link]) -> list[_Link]:
    """CGRA-ME writes no distances: a cycle is closed at its phi, or else at its first node."""
    graph = _same_iteration(ops, links)
    cycle = {n: k for k, nodes in enumerate(nx.strongly_connected_components(graph)) for n in nodes}
    cyclic = [(a, b) for a, b in graph.edges if cycle[a] == cycle[b]]
    graph.clear_edges()
    graph.add_edges_from((a, b) for a, b in cyclic if ops[b] != "phi")
    finished = {name: at for at, name in enumerate(nx.dfs_postorder_nodes(graph))}
    back = {(a, b) for a, b in cyclic if ops[b] == "phi" or finished[a] <= finished[b]}
    return [replace(k, distance=1) if (k.source, k.target) in back else k for k in links]


def _order(ops: Mapping[str, str], links: list[_Link], places: Places) -> list[str]:
    """The file's order, as far as edges within one iteration allow."""
    graph, position = _same_iteration(ops, links), {name: at for at, name in enumerate(ops)}
    try:
        return list(nx.lexicographical_topological_sort(graph, key=position.__getitem__))
    except nx.NetworkXUnfeasible:
        _refuse_cycle([edge[0] for edge in nx.find_cycle(graph)], places)


def _refuse_cycle(names: list[str], places: Places) -> NoReturn:
    shown = names if len(names) <= 12 else [*names[:6], "...", *names[-6:]]
    raise InputError(
        f"{places.file}: the cycle {' -> '.join([*shown, names[0]])} has distance 0",
        f"mark the edge that reaches the next iteration, as {names[-1]} -> {names[0]} [distance=1]",
    )
