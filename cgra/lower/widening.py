"""Uses a model's widening multiply for products of sign-extended values, which saves the `sext`s.

An unsigned product has nothing to gain, since `zext` takes no op.
"""

from dataclasses import replace

from cgra.dfg.analysis.trip_counts import defining
from cgra.dfg.edit.editor import remove_dead
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.table import opcode
from cgra.models.fabric import Fabric


def use_widening_products(dfg: Dfg, fabric: Fabric) -> Dfg:
    if "smul_wide" not in fabric.units_with:
        return dfg
    return remove_dead(replace(dfg, nodes=tuple(_widening(dfg, node) for node in dfg.nodes)))


def _widening(dfg: Dfg, node: Node) -> Node:
    if node.opcode.name != "mul":
        return node
    a, b = (defining(dfg, use) for use in node.operands)
    if not (a and b and a.opcode.name == "sext" and a.opcode == b.opcode):
        return node
    code = opcode("smul_wide", node.opcode.type, a.opcode.on)
    return replace(node, opcode=code, operands=(*a.operands, *b.operands), flags=())
