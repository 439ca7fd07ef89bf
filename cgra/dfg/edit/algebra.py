"""The ops whose operands may be regrouped, and the reductions that they form."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import OPS, traits
from cgra.dfg.scalars import const
from cgra.dfg.types import bits, from_floats, is_float

_INVERSE_NAMES = {op.inverse_of: op.name for op in OPS.values() if op.inverse_of}


def identity(code: Opcode) -> Const | None:
    """The value that leaves the other operand as it is, if the op is associative in exact maths."""
    value = traits(code).identity
    if value is None:
        return None
    if isinstance(value, str):
        top_bit = 1 << (bits(code.type) - 1)
        return const(code.type, top_bit if value == "least" else top_bit - 1)
    if is_float(code.type):
        return Const(code.type, int(from_floats(np.array([value]), code.type)[0]))
    return const(code.type, int(value))


def inverse(code: Opcode) -> Opcode:
    """The subtraction that goes with a sum."""
    return Opcode(_INVERSE_NAMES[code.name], code.type, code.type)


def neutral_of(node: Node) -> Const:
    """The identity of the node's family, which it must have."""
    code = family(node)
    neutral = identity(code) if code else None
    assert neutral is not None
    return neutral


def neutral_term(node: Node, index: int) -> Const:
    """The operand at `index` that makes the node give its other operand."""
    return Const(node.opcode.type, 0) if is_negated(node, index) else neutral_of(node)


def family(node: Node) -> Opcode | None:
    """The associative op of a tree that may hold this node. A subtraction is part of a sum."""
    code = node.opcode
    if node.predicate is not None:
        return None
    code = Opcode(traits(code).inverse_of or code.name, code.type, code.on)
    return code if identity(code) is not None else None


def is_negated(node: Node, index: int) -> bool:
    return index == 1 and bool(traits(node.opcode).inverse_of)


class Reduction(NamedTuple):
    """A value that each iteration combines with new terms, such as a running sum.

    `carried` is the result of the iteration before. It runs through `chain` to the result.
    Each link is a node and the index of its other operand, the term. The result comes first.
    """

    carried: Operand
    chain: tuple[tuple[Node, int], ...]


def reductions(dfg: Dfg) -> Iterator[Reduction]:
    """No node is in two of them."""
    taken: set[str] = set()
    carried = {edge.source for edge in dfg.edges() if edge.distance == 1}
    for root in dfg.nodes:
        if root.name in carried and root.name not in taken and family(root):
            found = _reduction(dfg, root)
            if found and taken.isdisjoint(node.name for node, _ in found.chain):
                taken.update(node.name for node, _ in found.chain)
                yield found


def _reduction(dfg: Dfg, root: Node) -> Reduction | None:
    links: dict[str, tuple[Node, int] | None] = {root.name: None}
    pending = [root]
    code = family(root)
    while pending:
        node = pending.pop()
        for index, operand in enumerate(node.operands):
            source = operand.source
            if not isinstance(source, str) or is_negated(node, index):
                continue
            if source == root.name and operand.distance == 1:
                chain = [(node, 1 - index)]
                while link := links[chain[-1][0].name]:
                    chain.append(link)
                return Reduction(operand, tuple(reversed(chain)))
            if not operand.distance and source not in links and family(dfg.by_name[source]) == code:
                links[source] = node, 1 - index
                pending.append(dfg.by_name[source])
    return None
