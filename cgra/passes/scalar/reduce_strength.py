"""Keeps divisions by constants off the divider, which is often slow and seldom pipelined."""

from dataclasses import dataclass

from cgra.dfg.edit.bodies import expand_nodes
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.opcode import Body, Const
from cgra.dfg.ops.table import OPS, effect
from cgra.lower.expand.expansion import body_in
from cgra.lower.usable import usable_ops
from cgra.passes.context import PassContext, Regional


@dataclass(frozen=True)
class ReduceStrength(Regional):
    """Turn divisions and remainders by constants into multiplications and shifts."""

    def regions(self, dfg: Dfg, context: PassContext) -> list[str]:
        return [node.name for node in dfg.nodes if _without_divider(node, context)]

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        covered = (node for node in dfg.nodes if self.covers(node.name))
        bodies = {node.name: _without_divider(node, context) for node in covered}
        if not any(bodies.values()):
            return dfg
        return expand_nodes(dfg, lambda node: bodies.get(node.name))


def _without_divider(node: Node, context: PassContext) -> Body | None:
    """Lowering does the same for a model that has no divider."""
    fabric = context.fabric
    if effect(node.opcode) != "divides" or node.opcode.name not in fabric.units_with:
        return None
    divisor = node.operands[1]
    if divisor.distance or not isinstance(divisor.source, Const) or not divisor.source.bits:
        return None
    dividers = {name for name, op in OPS.items() if op.effect == "divides"}
    return body_in(usable_ops(fabric) - dividers, node, fabric.width)
