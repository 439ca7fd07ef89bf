"""Undoes the compiler's reuse of loads in a flattened nest.

The compiler loads a row's first elements before its loop and carries later ones along. In a
flattened nest that costs a load and a select each, and hides the pattern from other passes.
"""

from dataclasses import dataclass, replace

from cgra.dfg.edit.editor import remove_dead
from cgra.dfg.edit.rows import restarts, scalar_forms
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.table import effect
from cgra.passes.context import PassContext


@dataclass(frozen=True)
class Reload:
    """In a flattened nest, load again what the compiler carries along a row."""

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        nodes = dict(dfg.by_name)
        pending = list(restarts(dfg))
        # A select may carry another, which has to become a load first.
        while found := [load for node in pending if (load := _as_load(node, nodes, context))]:
            nodes |= {load.name: load for load in found}
            pending = [node for node in pending if nodes[node.name] is node]
        return dfg if nodes == dfg.by_name else remove_dead(replace(dfg, nodes=(*nodes.values(),)))


def _as_load(select: Node, nodes: dict[str, Node], context: PassContext) -> Node | None:
    """`start ? x[row][0] : the x[row][i + 1] of the iteration before` is `x[row][i]`."""
    _, fresh, carried = select.operands
    first = _stream(fresh.source, nodes, context)
    ahead = _stream(carried.source, nodes, context)
    if fresh.distance or first is None or ahead is None or first.steps[:-1] != ahead.steps[:-1]:
        return None
    form = scalar_forms(context.dfg).invariant
    if (form(ahead.start) - form(ahead.steps[-1]) - form(first.start)).terms:
        return None
    address = Operand(replace(ahead, start=first.start))
    return replace(nodes[str(carried.source)], name=select.name, operands=(address,))


def _stream(source: object, nodes: dict[str, Node], context: PassContext) -> Counter | None:
    """The addresses of a load from arrays that the loop does not write."""
    load = nodes[source] if isinstance(source, str) else None
    if load is None or effect(load.opcode) != "reads" or load.predicate or context.may_change(load):
        return None
    address = load.operands[0]
    return address.source if isinstance(address.source, Counter) and not address.distance else None
