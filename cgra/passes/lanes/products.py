"""Reads the terms of a sum as products of narrow values, which dot products can compute."""

from dataclasses import replace
from typing import NamedTuple

from cgra.dfg.edit.editor import Additions, remove_dead
from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.formulas import TRUE
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.intervals import is_inside, limits
from cgra.dfg.ops.opcode import Range
from cgra.dfg.scalars import const
from cgra.passes.context import PassContext
from cgra.passes.lanes.fields import ScalarFacts, constant
from cgra.passes.lanes.words import WordBuilder

ALWAYS = Operand(TRUE)


class Factor(NamedTuple):
    """One side of a product: a narrow value, plus an `offset` that the host knows."""

    value: Operand
    offset: Operand | None = None


ONE = Factor(Operand(const("i64", 1)))


class Product(NamedTuple):
    """A term of a sum, as `x * y` where the `condition` holds and else 0.

    A `negated` one is subtracted. `at` is its place among the sum's terms.
    """

    at: int
    x: Factor
    y: Factor
    negated: bool
    condition: Operand = ALWAYS


def product_range(a: Range, b: Range) -> Range:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


class ProductReader:
    """Finds the factors of a graph's values."""

    def __init__(self, facts: ScalarFacts, words: WordBuilder) -> None:
        self._facts = facts
        self._words = words

    def lane_for(self, *columns: list[Operand]) -> int | None:
        """The narrowest lane that all columns fit, each with a sign of its own."""
        narrowest = min(self._facts.bits(use) for column in columns for use in column)
        lanes = (lane for lane in self._words.lanes if lane <= narrowest)
        return next((n for n in lanes if all(self._facts.sign(c, n) for c in columns)), None)

    def product(self, at: int, term: Operand, negated: bool) -> Product:
        """A term that is no product is one with 1."""
        value, condition = term, ALWAYS
        select = self._facts.made_by(term, "select")
        if select and constant(select.operands[2]) == 0:
            condition, value, _ = select.operands
        node = self._facts.producer(value)
        if node and node.predicate and condition == ALWAYS:
            condition = node.predicate
            node = replace(node, predicate=None)
        is_extended = node is not None and node.opcode.name in ("sext", "zext")
        if (
            factors := self._extended_factors(node) if is_extended else self._factors(node)
        ) is None:
            factors, condition = (term, ONE.value), ALWAYS
        x, y = factors
        if negated and (number := constant(y)) is not None:
            y, negated = Operand(const("i64", -number)), False
        # Taking an offset out is exact only where the product wraps as the sum does.
        may_split = not is_extended and self._facts.bits(term) <= self._words.bits
        sides = (self._without_offset(each) if may_split else Factor(each) for each in (x, y))
        first, second = sorted(sides, key=self._rank)
        return Product(at, first, second, negated, condition)

    def _factors(self, node: Node | None) -> tuple[Operand, Operand] | None:
        if node is None or node.predicate or node.opcode.name not in ("mul", "shl"):
            return None
        x, y = node.operands
        if node.opcode.name == "mul":
            return x, y
        count = constant(y)
        if count is None or not 0 <= count < min(self._facts.bits(x), max(self._words.lanes)):
            return None
        return x, Operand(const("i64", 1 << count))

    def _extended_factors(self, extension: Node | None) -> tuple[Operand, Operand] | None:
        """Those of a product that cannot wrap before it is extended."""
        if extension is None or extension.predicate:
            return None
        (product,) = extension.operands
        if (factors := self._factors(self._facts.producer(product))) is None:
            return None
        room = limits(self._facts.bits(product), signed=extension.opcode.name == "sext")
        return factors if is_inside(product_range(*map(self._facts.range, factors)), room) else None

    def _without_offset(self, use: Operand) -> Factor:
        if (node := self._facts.made_by(use, "add", "sub")) is None:
            return Factor(use)
        value, offset = node.operands
        if node.opcode.name == "add" and is_staged(value):
            value, offset = offset, value
        lane = self.lane_for([value])
        if lane is None or not is_staged(offset) or self._facts.sign([use], lane):
            return Factor(use)
        if node.opcode.name == "sub":
            offset = self._words.new.op(node.opcode, Operand(const(node.opcode.type, 0)), offset)
        return Factor(value, offset)

    def _rank(self, factor: Factor) -> tuple[int, int, tuple[str, ...]]:
        """Orders a product's sides. The first decides the lanes, so it should lie in a word."""
        _, (word, _) = self._facts.source_word(factor.value, min(self._words.lanes))
        if not isinstance(word.source, str):
            return 0, 0, ()
        arrays = self._facts.dfg.by_name[word.source].arrays
        return -self._facts.bits(word), self.lane_for([factor.value]) or 64, arrays


def with_conditions_on_terms(context: PassContext) -> Dfg:
    """Turns `c ? sum + x * y : sum` into `sum + (c ? x * y : 0)`, so that the sum is one tree."""
    dfg = context.dfg
    facts = ScalarFacts(dfg)
    reader = ProductReader(facts, WordBuilder(dfg, context.fabric))
    new = Additions(dfg)

    def rewritten(node: Node) -> Node:
        if node.opcode.name != "select" or node.predicate:
            return node
        test, chosen, before = node.operands
        add = facts.made_by(chosen, "add")
        if add is None or before not in add.operands or not context.has_one_use(add.name):
            return node
        term = add.operands[1 - add.operands.index(before)]
        _, x, y, *_ = reader.product(0, term, negated=False)
        if reader.lane_for([x.value], [y.value]) is None:
            return node
        new.place = node.place
        masked = new.op(node.opcode, test, term, Operand(const(node.opcode.type, 0)))
        return replace(node, opcode=add.opcode, operands=(before, masked), flags=())

    changed = replace(dfg, nodes=tuple(map(rewritten, dfg.nodes)))
    return remove_dead(new.into(changed)) if new.nodes else dfg
