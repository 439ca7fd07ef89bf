"""What is known at a given place in a flattened nest, such as the first iteration of a row.

A graph runs a nest as one loop: what the source does round an inner loop stands under that level's
`nest.first` or `nest.last`. Evaluating those tests for one place gives the code of that place, and
branches then run the loops. This is partial evaluation, and a test that it cannot decide simply
stays in the code.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.levels import LevelTest, level_tests
from cgra.dfg.ops.opcode import Const


class NestPoint(NamedTuple):
    """A place in the code: inside `depth` loops, and before or `after` the loops inside those."""

    depth: int
    after: bool = False


@dataclass(frozen=True)
class Facts:
    """For each level, whether it is in its first and its last iteration. None is unknown."""

    first: tuple[bool | None, ...]
    last: tuple[bool | None, ...]

    @staticmethod
    def at(point: NestPoint, levels: int) -> "Facts":
        unknown = (None,) * levels
        inside = (None,) * point.depth + (True,) * (levels - point.depth)
        return Facts(unknown, inside) if point.after else Facts(inside, unknown)

    def not_first(self, level: int) -> "Facts":
        return replace(self, first=(*self.first[:level], False, *self.first[level + 1 :]))

    def not_last(self, level: int) -> "Facts":
        return replace(self, last=(*self.last[:level], False, *self.last[level + 1 :]))

    def about(self, test: LevelTest) -> tuple[bool | None, ...]:
        """For each level, whether it is at the end that the test asks for."""
        return self.last if test.kind == "last" else self.first


class Positions:
    """Decides a graph's one-bit values from facts. Unless it `uses_facts`, only constants."""

    def __init__(self, dfg: Dfg, uses_facts: bool = True) -> None:
        self._nodes = dfg.by_name
        self._uses_facts = uses_facts
        self.tests = level_tests(dfg)
        self.levels = max(len(dfg.counts), 1)
        self.known = cache(self._known)

    def simplified(self, use: Operand, facts: Facts) -> Operand:
        """Past the selects whose tests are decided."""
        while isinstance(use.source, str) and not use.distance:
            node = self._nodes[use.source]
            if node.opcode.name != "select" or node.predicate:
                break
            if (test := self.known(node.operands[0], facts)) is None:
                break
            use = node.operands[1 if test else 2]
        return use

    def _known(self, use: Operand, facts: Facts) -> bool | None:
        if not use.distance and isinstance(use.source, Const):
            return bool(use.source.bits)
        if not self._uses_facts:
            return None
        if use.distance == 1 and isinstance(use.source, Const):
            return self._known_by_iteration(use, facts)
        if use.distance or not isinstance(use.source, str):
            return None
        if test := self.tests.get(use.source):
            return _all(facts.about(test)[test.level :])
        return self._combined(self._nodes[use.source], facts)

    def _known_by_iteration(self, use: Operand, facts: Facts) -> bool | None:
        """Of an immediate that differs in the nest's very first iteration."""
        is_first = _all(facts.first)
        if is_first is None:
            return None
        return self.known(Operand(use.initial[0] if is_first else use.source), facts)

    def _combined(self, node: Node, facts: Facts) -> bool | None:
        name = node.opcode.name
        if node.opcode.type != "i1" or node.predicate or name not in ("and", "or", "xor", "select"):
            return None
        values = [self.known(operand, facts) for operand in node.operands]
        if name == "select":
            test, chosen, otherwise = values
            if test is None:
                return chosen if chosen == otherwise else None
            return chosen if test else otherwise
        if name != "xor" and (deciding := name == "or") in values:
            return deciding
        if None in values:
            return None
        return values[0] != values[1] if name == "xor" else values[0]


def _all(values: tuple[bool | None, ...]) -> bool | None:
    if False in values:
        return False
    return None if None in values else True
