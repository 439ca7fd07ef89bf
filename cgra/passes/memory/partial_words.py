"""Joins accesses even though some are idle in the first iteration.

An unrolled loop does its left-over iterations first, so one word of each array is partial: it
starts before the array does. A load cannot take it from there. It takes the word that starts at the
first real element instead, and a shift puts that in its lanes, with zeros in the idle ones:

    lanes wanted:   idle  a[0]  a[1]  a[2]
    word loaded:    a[0]  a[1]  a[2]  a[3]

A store shifts the other way. It then writes past its own elements, so it is allowed only where the
next store overwrites those bytes before anything can read them. Address and shift are immediates
with an initial value, which the host works out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from cgra.dfg.analysis.dependences import is_access, may_share
from cgra.dfg.formulas import FALSE, TRUE, apply, compare, resize
from cgra.dfg.graph import Assumption, Counter, Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect
from cgra.dfg.scalars import Derived, Scalar, const
from cgra.dfg.types import size
from cgra.passes.context import PassContext
from cgra.passes.memory.access_groups import AccessGroup


def allows_partial_words(group: AccessGroup, context: PassContext) -> bool:
    dfg = context.dfg
    fabric = context.fabric
    if len(dfg.counts) != 1 or dfg.exit or fabric.stream_depth or not fabric.memory.unaligned:
        return False
    holds = has_second_iteration(dfg).holds
    if holds == FALSE or not (dfg.speculative or holds == TRUE):
        return False
    nodes = [access.node for access in group.accesses]
    addresses = [node.operands[0] for node in nodes]
    if not all(isinstance(each.source, Counter) and not each.distance for each in addresses):
        return False
    if (group.step or 0) <= 0:
        return False
    if effect(nodes[0].opcode) == "reads":
        return not context.may_change(nodes[0])
    offsets = [access.offset for access in group.accesses]
    tiling = range(offsets[0], offsets[0] + (group.step or 0), size(nodes[0].opcode.on))
    others = (node for node in dfg.nodes if is_access(node) and node not in nodes)
    is_alone = not any(may_share(dfg, nodes[0], other) for other in others)
    return is_alone and offsets == list(tiling) and start_in_order(nodes)


def has_second_iteration(dfg: Dfg) -> Assumption:
    """Then the loop itself touches bytes beyond those that the partial word reaches."""
    return Assumption(
        compare("uge", dfg.counts[0], 2), "it runs for more than one unrolled iteration"
    )


def start_in_order(nodes: Sequence[Node]) -> bool:
    """Whether all run from the second iteration on, and in the first the idle ones come first."""
    tests = [test for node in nodes if (test := _runs_at_first(node))]
    return len(tests) == len(nodes) and all(_implies(a, b) for a, b in pairwise(tests))


def skipped_bytes(neighbours: Sequence[Node]) -> Scalar:
    """Those of the word that are idle in the first iteration, unless all are."""
    tests = (_runs_at_first(node) or TRUE for node in neighbours[:-1])
    idle = (resize(apply("xor", test, 1), "i64") for test in tests)
    return apply(
        "mul", reduce(lambda a, b: apply("add", a, b), idle), size(neighbours[0].opcode.on)
    )


def moved_at_first(address: Operand, skipped: Scalar) -> Operand:
    counter = address.source
    assert isinstance(counter, Counter)
    second = replace(counter, start=apply("add", counter.start, counter.steps[0]))
    return Operand(second, 1, (apply("add", counter.start, resize(skipped, counter.type)),))


def shift_at_first(skipped: Scalar, type: str) -> Operand:
    return Operand(const(type, 0), 1, (resize(apply("shl", skipped, 3), type),))


def _runs_at_first(node: Node) -> Scalar | None:
    """None unless the access runs in all later iterations."""
    runs = node.predicate or Operand(TRUE)
    if runs.source != TRUE or runs.distance > 1:
        return None
    return runs.initial[0] if runs.distance else TRUE


def _implies(a: Scalar, b: Scalar) -> bool:
    """A copy has begun if the number of idle copies is at most its own number."""
    if a in (FALSE, b) or b == TRUE:
        return True
    if not (isinstance(a, Derived) and isinstance(b, Derived)):
        return False
    if a.opcode != b.opcode or a.opcode.condition != "ule" or a.operands[0] != b.operands[0]:
        return False
    low, high = a.operands[1], b.operands[1]
    return isinstance(low, Const) and isinstance(high, Const) and low.bits <= high.bits
