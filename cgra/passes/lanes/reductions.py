"""Packs the terms of sums into dot products, and those of minima and maxima into lanes.

Integer sums wrap, so their terms may be regrouped freely. Each term is read as a product, a plain
one as a product with 1. Terms whose factors come from one loaded word make one dot product.

A quantised network adds an offset to a factor, which then no longer fits its lane. The offset is
taken out: the sum of `(x + p) * y` is that of `x * y`, plus `p` times that of `y`.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.algebra import family, is_negated
from cgra.dfg.formulas import FALSE
from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.intervals import is_inside, limits
from cgra.dfg.ops.opcode import Range
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, bits
from cgra.passes.context import PassContext
from cgra.passes.lanes.fields import ScalarFacts, constant
from cgra.passes.lanes.lanewise import LanePacker
from cgra.passes.lanes.products import ALWAYS, ONE, Product, ProductReader, product_range
from cgra.passes.lanes.words import WordBuilder


class Summand(NamedTuple):
    """An operand of a tree of one associative op. One that is `negated` is subtracted."""

    value: Operand
    negated: bool = False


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
        self._reader = ProductReader(facts, words)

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
            if (lane := self._reader.lane_for(column)) is None or len(column) * lane != words.bits:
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
        products = [self._reader.product(at, *each) for at, each in enumerate(summands)]
        # By the offset that their sum is multiplied with.
        dots: dict[Operand | None, list[_Dot]] = {None: []}
        extra: list[Summand] = []
        taken: set[int] = set()
        for group, lane in self._dot_groups(root, products):
            if bits(type) <= self._words.bits or self._fits_word([self._dot(group, lane)]):
                self._add_dots(group, lane, type, dots)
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

    def _dot_groups(
        self, root: Node, products: list[Product]
    ) -> Iterator[tuple[list[Product], int]]:
        """The products of each dot product, and the bits of its lanes.

        Those from one word go together. Gathering the rest, such as one channel's taps of a
        depthwise convolution, still takes fewer ops than multiplying them one by one.
        """
        kinds = [(each.negated, each.x.offset, each.y.offset) for each in products]
        left = dict(enumerate(products))
        for numbers in self._by_word([each.x.value for each in products], kinds):
            for group, lane in self._in_words([products[number] for number in numbers]):
                yield group, lane
                for each in group:
                    del left[each.at]
        scattered: dict[object, list[Product]] = {}
        for at, each in left.items():
            sides = each.x.value, each.y.value
            lane_bits = self._reader.lane_for(*([side] for side in sides))
            # A shuffle on the way would make the recurrence longer.
            is_recurrent = any(self._is_recurrent(root, side) for side in sides)
            if lane_bits and constant(each.y.value) not in (1, -1) and not is_recurrent:
                scattered.setdefault((kinds[at], lane_bits), []).append(each)
        for group in scattered.values():
            yield from self._in_words(group)

    def _in_words(self, products: list[Product]) -> Iterator[tuple[list[Product], int]]:
        if lane := self._reader.lane_for(*_sides(products)):
            count = self._words.bits // lane
            for start in range(0, len(products) - 1, count):
                yield products[start : start + count], lane

    def _add_dots(
        self, group: list[Product], lane: int, type: Type, dots: dict[Operand | None, list[_Dot]]
    ) -> None:
        """`(x + p) * (y + q)` is `x * y + p * y + q * x + p * q`."""

        def add(offset: Operand | None, products: Iterable[Product]) -> None:
            dots.setdefault(offset, []).append(self._dot(list(products), lane))

        p, q = group[0].x.offset, group[0].y.offset
        add(None, group)
        if p is not None:
            add(p, (each._replace(x=each.y, y=ONE) for each in group))
        if q is not None:
            add(q, (each._replace(y=ONE) for each in group))
        if p is not None and q is not None:
            both = self._words.new.op(opcode("mul", type), p, q)
            add(both, (each._replace(x=ONE, y=ONE) for each in group))

    def _dot(self, group: list[Product], lane: int) -> _Dot:
        facts = self._facts
        words = self._words
        xs, ys = _sides(group)
        spans = list(map(product_range, map(facts.range, xs), map(facts.range, ys)))
        total = sum(min(low, 0) for low, _ in spans), sum(max(high, 0) for _, high in spans)
        x, y = self._packer.values(xs, lane), self._packer.values(ys, lane)
        conditions = [each.condition for each in group]
        conditions += [Operand(FALSE)] * (words.bits // lane - len(group))
        if set(conditions) != {ALWAYS}:
            y = words.plain("and", y, self._packer.masks.mask(conditions, lane))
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


def _sides(group: list[Product]) -> tuple[list[Operand], list[Operand]]:
    return [each.x.value for each in group], [each.y.value for each in group]


def _in_lanes(name: str, sign: str) -> str:
    """Values that extend with zeros have the same order, signed or not."""
    return f"u{name[1:]}" if sign == "u" else name
