"""Finds the groups of ops in a graph that one compound op could replace.

A group is a tree whose inner ops have no other user, which is what the `fuse` pass matches. Every
tree of a few ops is listed from each node towards its operands. Trees that differ only in the order
of a commutative op's operands get one spelling, so that they are counted together.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import OPS

# A widening multiply-add has four: two casts, the product and the sum.
_MOST_STEPS = 4
# A shift by a constant is only wiring, so the amount becomes part of the op.
_SHIFTS = ("shl", "lshr", "ashr")
_COPIES = ("mov", "phi")


class _Tree(NamedTuple):
    node: Node
    parts: tuple["_Tree | Operand | int", ...]

    def names(self) -> list[str]:
        inner = (part.names() for part in self.parts if isinstance(part, _Tree))
        return [self.node.name, *itertools.chain(*inner)]


def pattern_counts(dfg: Dfg, operands: int) -> dict[str, int]:
    """How often each pattern of at most so many variables occurs, with no op counted twice."""
    uses = Counter(use.source for use in dfg.uses() if isinstance(use.source, str))
    private = {
        node.name: node
        for node in dfg.nodes
        if uses[node.name] == 1 and node.predicate is None and node.name != dfg.exit
    }
    taken = defaultdict[str, set[str]](set)
    counts = Counter[str]()
    for node in reversed(dfg.nodes):
        for tree in _trees(node, private, _MOST_STEPS):
            variables: list[Operand] = []
            text = _spelt(tree, variables)
            names = tree.names()
            if len(names) > 1 and 0 < len(variables) <= operands and taken[text].isdisjoint(names):
                taken[text].update(names)
                counts[text] += 1
    return dict(counts)


def _is_fusable(node: Node) -> bool:
    op = OPS.get(node.opcode.name)
    if op is None or op.name in _COPIES or op.is_packed or op.conditions:
        return False
    return op.numpy is not None and op.effect == "none"


def _trees(node: Node, private: dict[str, Node], most_steps: int) -> Iterator[_Tree]:
    if not most_steps or not _is_fusable(node):
        return
    choices: list[list[_Tree | Operand | int]] = []
    for position, use in enumerate(node.operands):
        if position and node.opcode.name in _SHIFTS and isinstance(use.source, Const):
            choices.append([use if use.distance else use.source.bits])
        elif isinstance(use.source, str) and use.source in private and not use.distance:
            choices.append([use, *_trees(private[use.source], private, most_steps - 1)])
        else:
            choices.append([use])
    for parts in itertools.product(*choices):
        if OPS[node.opcode.name].commutative:
            parts = tuple(sorted(parts, key=_rank))
        tree = _Tree(node, parts)
        if len(tree.names()) <= most_steps:
            yield tree


def _rank(part: _Tree | Operand | int) -> tuple[int, str]:
    return (0, _spelt(part, [])) if isinstance(part, _Tree) else (1, "")


def _spelt(part: _Tree | Operand | int, variables: list[Operand]) -> str:
    """Adds the operands that it meets to `variables`."""
    if isinstance(part, _Tree):
        operands = ", ".join(_spelt(each, variables) for each in part.parts)
        return f"{part.node.opcode.name}({operands})"
    if isinstance(part, int):
        return str(part)
    if part not in variables:
        variables.append(part)
    return ascii_lowercase[variables.index(part) % len(ascii_lowercase)]
