"""Makes the tokens of an irregular nest cheaper to hand on."""

from collections import defaultdict
from dataclasses import replace

from cgra.dfg.analysis.trip_counts import OPPOSITE, defining
from cgra.dfg.edit.editor import remove_dead
from cgra.dfg.formulas import FALSE
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.scalars import Scalar


def with_predicated_tests(dfg: Dfg) -> Dfg:
    """`token and a < b` is `a < b if token`, since a false predicate gives 0.

    That takes an op off the loop's recurrence. It also saves one, if no other use keeps the test.
    """
    users: dict[object, list[Node]] = defaultdict(list)
    for node in dfg.nodes:
        for use in node.inputs:
            users[use.source].append(node)
    kept = {dfg.exit, *(out.value.source for out in dfg.live_outs)}
    nodes = dict(dfg.by_name)
    for name in dfg.by_name:
        test = defining(dfg, Operand(name))
        if test is None or test.opcode.name != "icmp" or name in kept:
            continue
        fused = [_fused(nodes[user.name], test) for user in users[name]]
        # With an immediate, a second compare needs no more routes than the `and` did.
        if all(fused) or any(isinstance(use.source, Scalar) for use in test.operands):
            nodes |= {node.name: node for node in fused if node}
    return remove_dead(replace(dfg, nodes=tuple(nodes.values())))


def _fused(user: Node, test: Node) -> Node | None:
    """The user as a predicated compare, if it joins the test or its opposite with a token."""
    tested = Operand(test.name)
    token = user.operands[-1]
    code = test.opcode
    if user.opcode.name == "and" and tested in user.operands:
        token = user.operands[1 - user.operands.index(tested)]
    elif user.opcode.name == "select" and user.operands[:2] == (tested, Operand(FALSE)):
        code = replace(code, condition=OPPOSITE[code.condition])
    else:
        return None
    if user.predicate or token.source == test.name:
        return None
    return replace(user, opcode=code, operands=test.operands, predicate=token, flags=())
