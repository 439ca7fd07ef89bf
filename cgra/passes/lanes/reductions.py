"""Packs the terms of sums into dot products, and those of minima and maxima into lanes.

Integer sums wrap, so their terms may be regrouped freely. Each term is read as a product, a plain
one as a product with 1. Terms whose factors come from one loaded word make one dot product.

A quantised network adds an offset to a factor, which then no longer fits its lane. The offset is
taken out: the sum of `(x + p) * y` is that of `x * y`, plus `p` times that of `y`.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.algebra import family, is_negated
from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.intervals import is_inside, limits
from cgra.dfg.ops.opcode import Range
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, bits
from cgra.passes.context import PassContext
from cgra.passes.lanes.fields import ScalarFacts, constant
from cgra.passes.lanes.lanewise import LanePacker
from cgra.passes.lanes.words import WordBuilder

_ONE = Operand(const("i64", 1))


class Summand(NamedTuple):
    """An operand of a tree of one associative op. One that is `negated` is subtracted."""

    value: Operand
    negated: bool = False


class Factor(NamedTuple):
    """One side of a product: a narrow value, plus an `offset` that a launch does not change."""

    value: Operand
    offset: Operand | None = None


class _Product(NamedTuple):
    """A summand as a product. `at` is its place among the tree's summands."""

    at: int
    x: Factor
    y: Factor
    negated: bool


class _Dot(NamedTuple):
    """The operands of one dot product, and the range of its sum before it is `negated`."""

    x: Operand
    y: Operand
    lane: int
    signs: str
    negated: bool
    range: Range


class ReductionPacker:
    """Rebuilds the trees of sums, minima and maxima whose terms lie side by side in words."""

    def __init__(
        self, context: PassContext, facts: ScalarFacts, words: WordBuilder, packer: LanePacker
    ) -> None:
        self._context = context
        self._facts = facts
        self._words = words
        self._packer = packer

    def roots(self) -> Iterator[Node]:
        inner = {
            use.source
            for node in self._context.dfg.nodes
            for use in node.operands
            if self._is_inside(node, use)
        }
        for node in self._context.dfg.nodes:
            code = family(node)
            is_reduction = code is not None and code.name in ("add", "smin", "smax", "umin", "umax")
            if is_reduction and node.name not in inner and bits(node.opcode.type) >= 8:
                yield node

    def packed(self, root: Node) -> Operand | None:
        """The root's new value. None if no terms can be packed."""
        summands = self._summands(root)
        if root.opcode.name in ("add", "sub"):
            has_dots = self._words.has("dot") and self._words.has("dot_sub")
            return self._sum(root, summands) if has_dots else None
        return self._extreme(root, [each.value for each in summands])

    def _is_inside(self, user: Node, use: Operand) -> bool:
        node = self._facts.producer(use)
        if node is None or family(node) is None or family(node) != family(user):
            return False
        return self._context.has_one_use(node.name)

    def _summands(self, root: Node) -> list[Summand]:
        found = []
        pending = [(root, False)]
        while pending:
            node, negated = pending.pop()
            for index, use in enumerate(node.operands):
                sign = negated != is_negated(node, index)
                if self._is_inside(node, use):
                    pending.append((self._facts.dfg.by_name[str(use.source)], sign))
                else:
                    found.append(Summand(use, sign))
        return found

    def _by_word(self, values: Sequence[Operand], kinds: Sequence[object]) -> Iterator[list[int]]:
        """The numbers of values of one kind that come from one word, in the order of its lanes."""
        groups: dict[object, list[tuple[int, int]]] = {}
        for number, (value, kind) in enumerate(zip(values, kinds, strict=True)):
            ops, (word, offset) = self._facts.source_word(value, min(self._words.lanes))
            groups.setdefault((kind, ops, word), []).append((offset, number))
        for group in groups.values():
            if len({offset for offset, _ in group}) > 1:
                yield [number for _, number in sorted(group)]

    def _lane_for(self, *columns: list[Operand]) -> int | None:
        """The narrowest lane that all columns fit, each with a sign of its own."""
        narrowest = min(self._facts.bits(use) for column in columns for use in column)
        lanes = (lane for lane in self._words.lanes if lane <= narrowest)
        return next((n for n in lanes if all(self._facts.sign(c, n) for c in columns)), None)

    def _is_recurrent(self, root: Node, use: Operand) -> bool:
        cycles = self._context.cycles
        return root.name in cycles and cycles.get(str(use.source)) == cycles[root.name]

    def _extreme(self, root: Node, values: list[Operand]) -> Operand | None:
        """Combines whole words lane by lane, and then the lanes of the result by halving."""
        words = self._words
        code = root.opcode
        packs: dict[tuple[int, str], list[Operand]] = {}
        taken: set[int] = set()
        for numbers in self._by_word(values, [None] * len(values)):
            column = [values[number] for number in numbers]
            if (lane := self._lane_for(column)) is None or len(column) * lane != words.bits:
                continue
            sign = self._facts.sign(column, lane)
            if words.has(_in_lanes(code.name, sign)):
                packs.setdefault((lane, sign), []).append(self._packer.values(column, lane))
                taken.update(numbers)
        results = []
        for (lane, sign), (word, *others) in packs.items():
            name = _in_lanes(code.name, sign)
            for other in others:
                word = words.packed(name, lane, word, other)
            for shift in (n for n in (32, 16, 8) if lane <= n < words.bits):
                word = words.packed(
                    name, lane, word, words.plain("lshr", word, words.number(shift))
                )
            low = words.lane_of(word, lane, 0)
            results.append(words.resized(low, f"i{lane}", code.type, sign == "s"))
        rest = [value for number, value in enumerate(values) if number not in taken]
        rest.sort(key=lambda use: self._is_recurrent(root, use))
        return reduce(lambda a, b: words.new.op(code, a, b), results + rest) if packs else None

    def _sum(self, root: Node, summands: list[Summand]) -> Operand | None:
        type = root.opcode.type
        products = [self._product(at, each, type) for at, each in enumerate(summands)]
        # By the offset that their sum is multiplied with.
        dots: dict[Operand | None, list[_Dot]] = {None: []}
        extra: list[Summand] = []
        taken: set[int] = set()
        for group, lane in self._dot_groups(products):
            if bits(type) <= self._words.bits or self._fits_word([self._dot(group, lane)]):
                extra += self._add_dots(group, lane, type, dots)
                taken.update(product.at for product in group)
        if not taken:
            return None
        rest = [each for at, each in enumerate(summands) if at not in taken]
        plain = dots.pop(None)
        for offset, chain in dots.items():
            assert offset is not None
            (total,) = self._totals(chain, type)
            extra.append(Summand(self._words.new.op(opcode("mul", type), total.value, offset)))
        rest = sorted(extra + rest, key=lambda each: self._is_recurrent(root, each.value))
        if rest and bits(type) == self._words.bits and self._may_accumulate(root, len(plain)):
            return self._chain(plain, self._added(rest, type))
        return self._added(self._totals(plain, type) + rest, type)

    def _product(self, at: int, summand: Summand, type: Type) -> _Product:
        facts = self._facts
        value, negated = summand
        extension = facts.made_by(value, "sext", "zext")
        x, y = value, _ONE
        if factors := self._factors(extension.operands[0] if extension else value):
            span = _product_range(*map(facts.range, factors))
            if extension is None or is_inside(
                span, limits(bits(extension.opcode.on), extension.opcode.name == "sext")
            ):
                x, y = factors
        if negated and (number := constant(y)) is not None:
            y, negated = Operand(const("i64", -number)), False
        may_split = extension is None and bits(type) <= self._words.bits
        sides = (self._factor(each) if may_split else Factor(each) for each in (x, y))
        first, second = sorted(sides, key=self._rank)
        return _Product(at, first, second, negated)

    def _factors(self, use: Operand) -> tuple[Operand, Operand] | None:
        if (node := self._facts.made_by(use, "mul", "shl")) is None:
            return None
        x, y = node.operands
        if node.opcode.name == "mul":
            return x, y
        count = constant(y)
        is_small = count is not None and 0 <= count < min(self._facts.bits(x), 16)
        return (x, Operand(const("i64", 1 << (count or 0)))) if is_small else None

    def _factor(self, use: Operand) -> Factor:
        if node := self._facts.made_by(use, "add", "sub"):
            value, offset = node.operands
            if node.opcode.name == "add" and is_staged(value):
                value, offset = offset, value
            lane = self._lane_for([value])
            if lane and is_staged(offset) and not self._facts.sign([use], lane):
                if node.opcode.name == "sub":
                    zero = Operand(const(node.opcode.type, 0))
                    offset = self._words.new.op(node.opcode, zero, offset)
                return Factor(value, offset)
        return Factor(use)

    def _rank(self, factor: Factor) -> tuple[int, int, tuple[str, ...]]:
        """Orders a product's sides. The first decides the lanes, so it should lie in a word."""
        _, (word, _) = self._facts.source_word(factor.value, min(self._words.lanes))
        if not isinstance(word.source, str):
            return 0, 0, ()
        arrays = self._facts.dfg.by_name[word.source].arrays
        return -self._facts.bits(word), self._lane_for([factor.value]) or 64, arrays

    def _dot_groups(self, products: list[_Product]) -> Iterator[tuple[list[_Product], int]]:
        """The products of each dot product, and the bits of its lanes."""
        kinds = [(each.negated, each.x.offset, each.y.offset) for each in products]
        for numbers in self._by_word([each.x.value for each in products], kinds):
            group = [products[number] for number in numbers]
            if lane := self._lane_for(*_sides(group)):
                count = self._words.bits // lane
                for start in range(0, len(group) - 1, count):
                    yield group[start : start + count], lane

    def _add_dots(
        self, group: list[_Product], lane: int, type: Type, dots: dict[Operand | None, list[_Dot]]
    ) -> list[Summand]:
        """Returns what is left over where both sides have an offset."""
        _, (_, p), (_, q), negated = group[0]
        one = Factor(_ONE)
        dots[None].append(self._dot(group, lane))
        if p is not None:
            sums = [each._replace(x=each.y, y=one) for each in group]
            dots.setdefault(p, []).append(self._dot(sums, lane))
        if q is not None:
            dots.setdefault(q, []).append(self._dot([e._replace(y=one) for e in group], lane))
        if p is None or q is None:
            return []
        multiply = opcode("mul", type)
        both = self._words.new.op(multiply, p, q)
        return [
            Summand(self._words.new.op(multiply, both, Operand(const(type, len(group)))), negated)
        ]

    def _dot(self, group: list[_Product], lane: int) -> _Dot:
        facts, words = self._facts, self._words
        xs, ys = _sides(group)
        spans = [
            _product_range(facts.range(x), facts.range(y)) for x, y in zip(xs, ys, strict=True)
        ]
        total = sum(low for low, _ in spans), sum(high for _, high in spans)
        x, y = self._packer.values(xs, lane), self._packer.values(ys, lane)
        if len(group) * lane < words.bits:
            y = words.plain("and", y, words.number((1 << len(group) * lane) - 1))
        signs = facts.sign(xs, lane) + facts.sign(ys, lane)
        if signs == "us":
            return _Dot(y, x, lane, "su", group[0].negated, total)
        return _Dot(x, y, lane, signs, group[0].negated, total)

    def _fits_word(self, chain: list[_Dot]) -> tuple[bool, bool] | None:
        """Whether to negate the sum, and to extend it as signed, so that a word holds it.

        Two products of 16-bit numbers reach 2**31, which fits 32 signed bits only if negated.
        """
        spans = [(-d.range[1], -d.range[0]) if d.negated else d.range for d in chain]
        low, high = map(sum, zip(*spans, strict=True))
        for signed in (False, True):
            for negate, span in ((False, (low, high)), (True, (-high, -low))):
                if is_inside(span, limits(self._words.bits, signed)):
                    return negate, signed
        return None

    def _totals(self, dots: list[_Dot], type: Type) -> list[Summand]:
        """Their sum at this type. Above a word's width, in parts that each fit a word."""
        words = self._words
        if bits(type) <= words.bits:
            return [Summand(words.resized(self._chain(dots, words.number(0)), words.type, type))]
        chains: list[list[_Dot]] = []
        for dot in dots:
            if chains and self._fits_word([*chains[-1], dot]):
                chains[-1].append(dot)
            else:
                chains.append([dot])
        totals = []
        for chain in chains:
            negate, signed = self._fits_word(chain) or (False, False)
            signed_dots = [dot._replace(negated=dot.negated != negate) for dot in chain]
            total = self._chain(signed_dots, words.number(0))
            totals.append(Summand(words.resized(total, words.type, type, signed), negate))
        return totals

    def _chain(self, dots: list[_Dot], total: Operand) -> Operand:
        for dot in dots:
            name = "dot_sub" if dot.negated else "dot"
            total = self._words.packed(name, dot.lane, dot.x, dot.y, total, condition=dot.signs)
        return total

    def _added(self, summands: list[Summand], type: Type) -> Operand:
        """The last is added last, so it may be on a recurrence."""
        new = self._words.new
        total, negated = summands[0]
        for value, is_subtracted in summands[1:]:
            if negated and not is_subtracted:
                total, negated = new.op(opcode("sub", type), value, total), False
            else:
                name = "add" if negated == is_subtracted else "sub"
                total = new.op(opcode(name, type), total, value)
        return new.op(opcode("sub", type), Operand(const(type, 0)), total) if negated else total

    def _may_accumulate(self, root: Node, dots: int) -> bool:
        """Whether the carried sum can run through the dot products without raising the II.

        That saves an addition. In a nest, the select that starts each row is on the way too.
        """
        context = self._context
        if root.name not in context.cycles:
            return True
        accesses = sum(map(is_access, context.dfg.nodes))
        least_ii = -(-accesses // max(len(context.fabric.memory.ports), 1))
        is_nest = len(context.dfg.counts) > 1
        return dots * context.latency("packed_dot") + is_nest <= least_ii


def _sides(group: list[_Product]) -> tuple[list[Operand], list[Operand]]:
    return [each.x.value for each in group], [each.y.value for each in group]


def _product_range(a: Range, b: Range) -> Range:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _in_lanes(name: str, sign: str) -> str:
    """Values that extend with zeros have the same order, signed or not."""
    return f"u{name[1:]}" if sign == "u" else name
