"""Narrows the live-ins that narrow data is compared with, such as the bounds of an activation.

`max(x, low)` on bytes needs wide lanes only because `low` is an `int`. In practice it fits a byte,
so the host clamps it, and each launch checks that this changes no result.
"""

from collections import Counter as Tally
from dataclasses import replace

from cgra.dfg.formulas import all_of, apply, compare
from cgra.dfg.graph import Assumption, Dfg, Node, Operand
from cgra.dfg.ops.intervals import limits
from cgra.dfg.scalars import Derived, LiveIn
from cgra.passes.lanes.fields import ScalarFacts

# A clamp has two bounds, and the second sees narrow data only once the first is narrow.
_ROUNDS = 2


def narrow_thresholds(dfg: Dfg, lanes: tuple[int, ...]) -> Dfg:
    if not dfg.speculative:
        return dfg
    for _ in range(_ROUNDS):
        facts = ScalarFacts(dfg)
        found = {node.name: each for node in dfg.nodes if (each := _narrowed(node, facts, lanes))}
        uses = Tally(assumption for _, assumption in found.values())
        # A bound that only one op has cannot be in several lanes.
        nodes = {name: node for name, (node, assumption) in found.items() if uses[assumption] > 1}
        if not nodes:
            break
        assumptions = (*dfg.assumptions, *(each for each, count in uses.items() if count > 1))
        every = tuple(nodes.get(node.name, node) for node in dfg.nodes)
        dfg = replace(dfg, nodes=every, assumptions=assumptions)
    return dfg


def _narrowed(
    node: Node, facts: ScalarFacts, lanes: tuple[int, ...]
) -> tuple[Node, Assumption] | None:
    name = node.opcode.name
    if name not in ("smin", "smax", "icmp"):
        return None
    for at, use in enumerate(node.operands):
        bound = use.source
        data = node.operands[1 - at]
        if use.distance or not isinstance(bound, LiveIn | Derived):
            continue
        lane = next((each for each in lanes if facts.sign([data], each)), None)
        if lane is None or lane >= facts.bits(data) or facts.sign([data, use], lane):
            return None
        low, high = limits(lane, facts.sign([data], lane) == "s")
        tests = {"smax": compare("sle", bound, high), "smin": compare("sge", bound, low)}
        holds = tests.get(name) or all_of(tests.values())
        clamped = Operand(apply("smin", apply("smax", bound, low), high))
        operands = (data, clamped) if at else (clamped, data)
        text = (
            f"the bound at {node.place or 'a compare'} is within the range of its {lane}-bit data"
        )
        return replace(node, operands=operands), Assumption(holds, text)
    return None
