"""Turns what a builder collected into a graph's nodes: no phis, nothing dead, and final names."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.custom_names import written_name
from cgra.dfg.ops.table import effect, opcode
from cgra.dfg.scalars import Scalar
from cgra.frontend.lift.builder import FALSE, TRUE, GraphBuilder, Ref


class Finished(NamedTuple):
    """A graph's nodes, an operand for each result, and the name that each builder's node got."""

    nodes: tuple[Node, ...]
    results: list[Operand]
    names: dict[str, str]


def finish(builder: GraphBuilder, results: Sequence[Ref], taken: Collection[str] = ()) -> Finished:
    """The stores and all that they and `results` need. No node gets a name in `taken`."""
    _break_rotations(builder)
    operands = [_dissolve(builder, ref) for ref in results]
    nodes = {name: _rewired(builder, node) for name, node in builder.nodes.items()}
    nodes = _live(nodes, operands)
    nodes = _live(_one_polarity(nodes, builder.opposites, operands), operands)
    names = {}
    for number, node in enumerate(nodes.values()):
        separator = "_" if node.opcode.name[-1].isdigit() else ""
        name = f"{written_name(node.opcode.name)}{separator}{number}"
        names[node.name] = f"{name}_" if name in taken else name

    def renamed(operand: Operand) -> Operand:
        source = operand.source
        return replace(operand, source=names[source]) if isinstance(source, str) else operand

    final = (
        replace(
            node,
            name=names[node.name],
            operands=tuple(map(renamed, node.operands)),
            predicate=node.predicate and renamed(node.predicate),
        )
        for node in nodes.values()
    )
    return Finished(tuple(final), [renamed(operand) for operand in operands], names)


def _break_rotations(builder: GraphBuilder) -> None:
    """Phis that only feed each other, as in a swap, need one node to pass the values through."""
    settled: set[Ref] = set()
    for start in builder.carries:
        path: set[Ref] = set()
        ref: Ref = start
        while isinstance(ref, str) and ref in builder.carries and ref not in settled:
            carry = builder.carries[ref]
            path.add(ref)
            if carry.next in path:
                carry.next = builder.node(opcode("mov", carry.type), carry.next)
            ref = carry.next
        settled |= path


def _dissolve(builder: GraphBuilder, ref: Ref) -> Operand:
    initial: list[Scalar] = []
    while isinstance(ref, str) and ref in builder.carries:
        initial.append(builder.carries[ref].initial)
        ref = builder.carries[ref].next
    if all(value == ref for value in initial):
        return Operand(ref)
    return Operand(ref, len(initial), tuple(initial))


def _rewired(builder: GraphBuilder, node: Node) -> Node:
    return replace(
        node,
        operands=tuple(_dissolve(builder, operand.source) for operand in node.operands),
        predicate=node.predicate and _dissolve(builder, node.predicate.source),
    )


def _live(nodes: dict[str, Node], results: Sequence[Operand]) -> dict[str, Node]:
    pending = [operand.source for operand in results]
    pending += [name for name, node in nodes.items() if effect(node.opcode) == "writes"]
    live = set()
    while pending:
        if isinstance(name := pending.pop(), str) and name not in live:
            live.add(name)
            pending += [operand.source for operand in nodes[name].inputs]
    return {name: node for name, node in nodes.items() if name in live}


def _one_polarity(
    nodes: dict[str, Node], opposites: dict[str, str], results: Sequence[Operand]
) -> dict[str, Node]:
    """Where a test and its negation are both computed, let the users of one take the other."""
    nodes = dict(nodes)
    kept = {operand.source for operand in results}
    positions = {name: float(at) for at, name in enumerate(nodes)}
    users = defaultdict(set)
    for node in nodes.values():
        for operand in node.inputs:
            users[operand.source].add(node.name)
    for negation, test in opposites.items():
        if negation not in nodes or test not in nodes:
            continue
        choices = [(negation, test)]
        if nodes[negation].opcode.name != "xor":
            choices.append((test, negation))
        for dropped, other in choices:
            flipped = [_flip(nodes[user], dropped, other) for user in users[dropped]]
            # The exit keeps its plain `or`, in which the trip count is looked for.
            hides_exit = any(
                user in kept and nodes[user].opcode.name == "or" for user in users[dropped]
            )
            if dropped not in kept and not hides_exit and all(flipped):
                nodes |= {node.name: node for node in flipped if node}
                users[other] |= users.pop(dropped)
                positions[other] = min(positions[other], positions[dropped])
                break
    return dict(sorted(nodes.items(), key=lambda item: positions[item[0]]))


def _flip(user: Node, test: str, opposite: str) -> Node | None:
    """The same value from the opposite test, if one op can give it."""
    uses = [at for at, operand in enumerate(user.inputs) if operand.source == test]
    if len(uses) > 1 or user.inputs[uses[0]].distance:
        return None
    if user.opcode.name == "select" and uses == [0]:
        arms = (user.operands[2], user.operands[1])
    elif user.opcode.name == "and":
        arms = (Operand(FALSE), user.operands[1 - uses[0]])
    elif user.opcode.name == "or":
        arms = (user.operands[1 - uses[0]], Operand(TRUE))
    else:
        return None
    code = opcode("select", user.opcode.type)
    return replace(user, opcode=code, operands=(Operand(opposite), *arms), flags=())
