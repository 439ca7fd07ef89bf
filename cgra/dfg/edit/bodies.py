"""Puts the steps of a body in the place of a node."""

from collections.abc import Callable
from dataclasses import replace

from cgra.dfg.edit.editor import FreshNames, substitute
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.lookup import without_lookups
from cgra.dfg.ops.opcode import Body, Const
from cgra.dfg.ops.table import effect, opcode
from cgra.dfg.scalars import Scalar, derive

# Scalars are trees, so steps that share values would make them grow exponentially.
_MAX_FOLDED_STEPS = 10


def expand_nodes(dfg: Dfg, body_of: Callable[[Node], Body | None]) -> Dfg:
    """A body's last step takes the node's name and its predicate. Invariant steps take no node."""
    names = FreshNames(dfg)
    nodes = []
    copies = {}
    for node in dfg.nodes:
        if (body := body_of(node)) is None:
            nodes.append(node)
            continue
        nodes += _steps(node, without_lookups(body), names)
        if nodes[-1].opcode.name == "mov" and node.predicate is None:
            copies[node.name] = nodes[-1].operands[0]
    return substitute(replace(dfg, nodes=tuple(nodes)), copies)


def _steps(node: Node, body: Body, names: FreshNames) -> list[Node]:
    values = list(node.operands)
    nodes = []
    for step in body.steps:
        operands = tuple(Operand(o) if isinstance(o, Const) else values[o] for o in step.operands)
        scalars = [o.source for o in operands if isinstance(o.source, Scalar) and not o.distance]
        may_fault = effect(step.opcode) != "none"
        if len(scalars) == len(operands) and not may_fault and len(values) < _MAX_FOLDED_STEPS:
            values.append(Operand(derive(step.opcode, *scalars)))
            continue
        name = names.fresh(step.opcode.name)
        predicate = node.predicate if may_fault else None
        nodes.append(Node(name, step.opcode, operands, predicate, place=node.place))
        values.append(Operand(name))
    if nodes and values[-1] == Operand(nodes[-1].name):
        last = nodes.pop()
    else:
        last = Node("", opcode("mov", node.opcode.type), (values[-1],), place=node.place)
    return [*nodes, replace(last, name=node.name, predicate=node.predicate)]
