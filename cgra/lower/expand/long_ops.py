"""Products and quotients that a model has neither a unit nor a short expansion for.

They are worked out in steps, as on paper: a high product from half words, a product by shifts and
adds, a quotient bit by bit. The operands' intervals say how many steps it takes.
"""

from dataclasses import replace

from cgra.dfg.edit.editor import remove_dead, sort_nodes, substitute
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.multiword.meanings import MEANINGS
from cgra.dfg.ops.table import traits
from cgra.lower.expand.expansion import body_in
from cgra.lower.narrow.ranges import Ranges
from cgra.lower.narrow.splitting import Splitter
from cgra.lower.usable import usable_ops
from cgra.models.fabric import Fabric

_CLASSES = ("mul", "wide_mul", "div")


def expand_long_ops(dfg: Dfg, fabric: Fabric) -> Dfg:
    present = usable_ops(fabric)
    missing = [node for node in dfg.nodes if _is_long(node, present, fabric.width)]
    if not missing:
        return dfg
    splitter = Splitter(dfg, fabric, Ranges(dfg, fabric.width), lambda use: None)
    values = {node.name: splitter.split(node).operands[0] for node in missing}
    expanded = substitute(replace(dfg, nodes=(*dfg.nodes, *splitter.new.nodes)), values)
    expanded = remove_dead(sort_nodes(expanded))
    splitter.require_room(expanded)
    return expanded


def _is_long(node: Node, present: frozenset[str], width: int) -> bool:
    name = node.opcode.name
    if name in present or name not in MEANINGS or traits(node.opcode).op_class not in _CLASSES:
        return False
    return body_in(present, node, width) is None
