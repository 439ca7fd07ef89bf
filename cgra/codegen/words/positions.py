"""What is known at a given place in a flattened nest, such as the first iteration of a row.

A graph runs a nest as one loop: what the source does round an inner loop stands under tests for
that loop's first or last iteration. Evaluating those tests for one place recovers the source's
loops, which branches then run. This is partial evaluation, and a test that it cannot decide simply
stays in the code.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from cgra.codegen.words.word import WORD_BITS
from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import bits


class LevelTest(NamedTuple):
    """A compare that gives `outcome` just in the first, or the last, iteration of a level."""

    level: int
    is_last: bool
    outcome: bool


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


def level_tests(dfg: Dfg) -> dict[str, LevelTest]:
    """By the names of their nodes."""
    if len(dfg.counts) < 2:
        return {}
    affine = Affine(dfg)
    tests = {}
    for node in dfg.nodes:
        code = node.opcode
        is_equality = code.name == "icmp" and code.condition in ("eq", "ne")
        if not is_equality or node.predicate or bits(code.on) < WORD_BITS:
            continue
        gap = affine.form(node.operands[0]) - affine.form(node.operands[1])
        for level, count in enumerate(affine.counts):
            index = Polynomial.of(Index(level))
            for is_last, wanted in ((False, index), (True, index - count + 1)):
                if not all(each.wrapped(code.on).terms for each in (gap - wanted, gap + wanted)):
                    tests[node.name] = LevelTest(level, is_last, code.condition == "eq")
    return tests


class Positions:
    """Decides a graph's one-bit values from facts. With no `tests`, it decides only constants."""

    def __init__(self, dfg: Dfg, tests: Mapping[str, LevelTest] | None) -> None:
        self._nodes = dfg.by_name
        self._tests = tests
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

    def _known(self, use: Operand, facts: Facts, looks_back: bool = True) -> bool | None:
        if not use.distance and isinstance(use.source, Const):
            return bool(use.source.bits)
        if self._tests is None:
            return None
        if use.distance == 1 and looks_back:
            outcomes = set(self._in_iteration_before(use, facts))
            return outcomes.pop() if len(outcomes) == 1 else None
        if use.distance or not isinstance(use.source, str):
            return None
        if test := self._tests.get(use.source):
            holds = (facts.last if test.is_last else facts.first)[test.level]
            return None if holds is None else holds == test.outcome
        return self._combined(self._nodes[use.source], facts, looks_back)

    def _in_iteration_before(self, use: Operand, facts: Facts) -> Iterator[bool | None]:
        """For each level that may just have stepped: those inside it then ended, and it did not."""
        for level in reversed(range(self.levels)):
            if not facts.first[level]:
                before = Facts.at(NestPoint(level + 1, after=True), self.levels).not_last(level)
                yield self.known(Operand(use.source), before, False)
            if facts.first[level] is False:
                return
        yield self.known(Operand(use.initial[0]), facts)

    def _combined(self, node: Node, facts: Facts, looks_back: bool) -> bool | None:
        name = node.opcode.name
        if node.opcode.type != "i1" or node.predicate or name not in ("and", "or", "xor", "select"):
            return None
        values = [self.known(operand, facts, looks_back) for operand in node.operands]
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
