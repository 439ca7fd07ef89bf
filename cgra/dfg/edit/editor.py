"""Changes to a graph that keep distances, initial values, live-outs and the exit right."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import effect, opcode
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import Type
from cgra.digraph import Digraph
from cgra.errors import CheckError


class FreshNames:
    """Hands out names that no node or live-in has."""

    def __init__(self, dfg: Dfg) -> None:
        self._taken = {*dfg.by_name, *(live_in.name for live_in in dfg.live_ins)}
        self._next = len(dfg.nodes)

    def fresh(self, stem: str) -> str:
        if stem[-1].isdigit():
            stem += "_"
        while (name := f"{stem}{self._next}") in self._taken:
            self._next += 1
        self._next += 1
        self._taken.add(name)
        return name


class Additions:
    """Pure nodes that are new to a graph. Equal ones become one, and each gets `place`."""

    def __init__(self, dfg: Dfg) -> None:
        self.names = FreshNames(dfg)
        self.place = ""
        self.nodes: list[Node] = []
        self._known: dict[tuple[Opcode, tuple[Operand, ...]], Operand] = {}

    def op(self, code: Opcode, *operands: Operand) -> Operand:
        if (code, operands) not in self._known:
            name = self.names.fresh(code.name)
            self.nodes.append(Node(name, code, operands, place=self.place))
            self._known[code, operands] = Operand(name)
        return self._known[code, operands]

    def accumulator(self, type: Type, before: Scalar, step: Operand) -> Operand:
        """The sum of `before` and the steps so far, this iteration's included."""
        name = self.names.fresh("add")
        operands = Operand(name, 1, (before,)), step
        self.nodes.append(Node(name, opcode("add", type), operands, place=self.place))
        return Operand(name)

    def into(self, dfg: Dfg) -> Dfg:
        return sort_nodes(replace(dfg, nodes=(*self.nodes, *dfg.nodes))) if self.nodes else dfg


def delayed(value: Operand, use: Operand) -> Operand:
    """What `use` becomes when `value` takes the place of its source."""
    return Operand(value.source, use.distance + value.distance, use.initial + value.initial)


def map_inputs(node: Node, change: Callable[[Operand], Operand]) -> Node:
    operands = tuple(map(change, node.operands))
    predicate = node.predicate and change(node.predicate)
    if operands == node.operands and predicate == node.predicate:
        return node
    return replace(node, operands=operands, predicate=predicate)


def map_operands(dfg: Dfg, change: Callable[[Operand], Operand]) -> Dfg:
    """Change every input and every live-out's value."""
    nodes = tuple(map_inputs(node, change) for node in dfg.nodes)
    live_outs = tuple(replace(out, value=change(out.value)) for out in dfg.live_outs)
    return replace(dfg, nodes=nodes, live_outs=live_outs)


def substitute(dfg: Dfg, values: Mapping[str, Operand]) -> Dfg:
    """Drop these nodes, and let their users read the given values, which may name one another.

    A node stays, as a `mov`, if the exit needs one or its value comes round to itself.
    """
    final, kept = _resolved(values)
    if (exit := dfg.exit) is not None and exit in final:
        test = final[exit]
        if isinstance(test.source, str) and not test.distance:
            dfg = replace(dfg, exit=test.source)
        else:
            kept.add(exit)
    nodes = tuple(
        Node(n.name, opcode("mov", n.opcode.type), (values[n.name],), place=n.place)
        if n.name in kept
        else n
        for n in dfg.nodes
        if n.name in kept or n.name not in values
    )

    def change(use: Operand) -> Operand:
        source = use.source
        return delayed(final[source], use) if isinstance(source, str) and source in final else use

    return map_operands(_with_nodes(dfg, nodes), change)


def remove_dead(dfg: Dfg) -> Dfg:
    """Keep what the stores, the live-outs and the exit need."""
    pending = [dfg.exit, *(out.value.source for out in dfg.live_outs)]
    pending += [node.name for node in dfg.nodes if effect(node.opcode) == "writes"]
    live = set()
    while pending:
        if isinstance(name := pending.pop(), str) and name not in live:
            live.add(name)
            pending += [operand.source for operand in dfg.by_name[name].inputs]
    return _with_nodes(dfg, tuple(node for node in dfg.nodes if node.name in live))


def sort_nodes(dfg: Dfg) -> Dfg:
    """Move each node after those that it reads. Loads and stores keep their order."""
    position = {node.name: at for at, node in enumerate(dfg.nodes)}
    accesses = [node.name for node in dfg.nodes if is_access(node)]
    links = [(edge.source, edge.target) for edge in dfg.edges() if not edge.distance]
    graph = Digraph(position, (*links, *pairwise(accesses)))
    nodes = [dfg.by_name[name] for name in graph.topological_order(position.__getitem__)]
    if len(nodes) < len(dfg.nodes):
        raise CheckError(f"graph '{dfg.name}' has a cycle at distance 0")
    return replace(dfg, nodes=tuple(nodes))


def _with_nodes(dfg: Dfg, nodes: tuple[Node, ...]) -> Dfg:
    names = {node.name for node in nodes}
    orders = tuple(order for order in dfg.orders if {order.before, order.after} <= names)
    control = dfg.control and dfg.control.keeping(names)
    return replace(dfg, nodes=nodes, orders=orders, control=control)


def _resolved(values: Mapping[str, Operand]) -> tuple[dict[str, Operand], set[str]]:
    """Each value with no substituted name left in it, and the names that break cycles."""
    final: dict[str, Operand] = {}
    kept: set[str] = set()
    for start in values:
        path: dict[str, None] = {}
        name: object = start
        while isinstance(name, str) and name in values and name not in final:
            if name in path:
                kept.add(name)
                final[name] = Operand(name)
                break
            path[name] = None
            name = values[name].source
        for each in reversed([each for each in path if each not in kept]):
            value = values[each]
            known = final.get(value.source) if isinstance(value.source, str) else None
            final[each] = delayed(known, value) if known else value
    return final, kept
