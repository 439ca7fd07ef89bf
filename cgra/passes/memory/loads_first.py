"""Moves loads above the stores of their iteration, where a launch can check that they do not meet.

An unrolled `x[i] = x[i + k]` has a store between every two loads, so the loads cannot be joined
unless `k` is known. One test of the gap between the two streams settles it for all copies.
"""

from dataclasses import replace

from cgra.dfg.analysis.clearance import constant_reach, is_near, keeps_clear
from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.formulas import all_of, any_of, compare
from cgra.dfg.graph import Assumption, Counter, Dfg, Node
from cgra.dfg.ops.table import effect
from cgra.dfg.types import size
from cgra.passes.context import PassContext

# The varying part of a gap from a store to a load, and two bounds: the load misses the store if
# that part is at least the first, or at most the second.
_Clearance = tuple[Polynomial, int, int]


def loads_first(context: PassContext, loads: list[Node]) -> Dfg:
    dfg = context.dfg
    if not (dfg.speculative and dfg.counts):
        return dfg
    bounds: dict[Polynomial, tuple[int, int]] = {}
    moved = []
    for load in loads:
        if (clearances := _clearances(load, context)) is None:
            continue
        moved.append(load)
        for gap, above, below in clearances:
            least, most = bounds.get(gap, (above, below))
            bounds[gap] = max(least, above), min(most, below)
    if not bounds:
        return dfg
    assumptions = [_stay_clear(gap, *ends, context) for gap, ends in bounds.items()]
    nodes = (*moved, *(node for node in dfg.nodes if node not in moved))
    return replace(dfg, nodes=nodes, orders=(), assumptions=(*dfg.assumptions, *assumptions))


def _clearances(load: Node, context: PassContext) -> list[_Clearance] | None:
    """One for each store that it has to pass. None if it cannot go first."""
    address = load.operands[0]
    if not isinstance(address.source, Counter) or (
        load.predicate and not is_staged(load.predicate)
    ):
        return None
    found = []
    for store in context.dfg.nodes[: context.positions[load.name]]:
        if effect(store.opcode) != "writes" or context.dependences.distance(store, load) != 0:
            continue
        gap = context.affine.form(address) - context.affine.form(store.operands[0])
        if not gap.is_affine or gap.constant is not None:
            return None
        above, below = size(store.opcode.on), -size(load.opcode.type)
        found.append((gap - gap.offset, above - gap.offset, below - gap.offset))
    return found


def _stay_clear(gap: Polynomial, above: int, below: int, context: PassContext) -> Assumption:
    text = "no load reads what its own unrolled iteration has stored"
    if (reach := constant_reach(context.affine, gap)) and is_near(above - below):
        return Assumption(keeps_clear(gap.start, below - reach.up, above - reach.down), text)
    span = context.affine.span(gap)
    assert span is not None
    is_clear = any_of([compare("sge", span.least, above), compare("sle", span.most, below)])
    return Assumption(all_of([span.is_exact, is_clear]), text)
