"""Computes several scalar values at once, each in a lane of one word.

This is superword-level parallelism (Larsen and Amarasinghe), from the uses upwards. Where the same
op makes all the values, it becomes one packed op on their packed operands, and so on up to loaded
words. Values that have nothing in common stay scalar, and shuffles gather them.

C computes in `int`, so a lane holds only some bits of each value. That is enough for sums, products
and logic, whose high bits never reach the low ones. A compare or a right shift needs the whole
value, so its range must fit the lane. If it does not, the op runs in lanes of twice the width.
"""

from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.formulas import TRUE
from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.table import OPS, opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.verify import type_of
from cgra.passes.lanes.fields import BitRange, ScalarFacts, column
from cgra.passes.lanes.fixed_point import saturated, scaled_product
from cgra.passes.lanes.masks import LOGIC, MaskPacker
from cgra.passes.lanes.twins import packed_twin
from cgra.passes.lanes.words import MissingOpError, WordBuilder

Parts = tuple[BitRange, ...]


# Above this depth values are gathered, which keeps the recursion within Python's stack.
_MOST_DEPTH = 100


class LanePacker:
    """Builds packed words for scalar values. The scalar nodes stay, for any other users."""

    def __init__(self, facts: ScalarFacts, words: WordBuilder) -> None:
        self._facts = facts
        self._words = words
        self._known: dict[tuple[Parts, int], Operand] = {}
        self._depth = 0
        self.masks = MaskPacker(facts, words, self.word)
        # Words that a later iteration reads. Each has a name before it has a value.
        self._carried: dict[tuple[Parts, int], str] = {}

    def values(self, uses: Sequence[Operand], lane: int) -> Operand:
        """A word with the low bits of each value."""
        return self.word([BitRange(use) for use in uses], lane)

    def word(self, wanted: Sequence[BitRange], lane: int) -> Operand:
        parts = tuple(self._facts.origin(part, lane) for part in wanted)
        if (parts, lane) not in self._known:
            found = None
            if len(set(parts)) > 1 and lane in self._words.lanes and self._depth < _MOST_DEPTH:
                self._depth += 1
                with suppress(MissingOpError):
                    found = self._computed(parts, lane)
                self._depth -= 1
            self._known[parts, lane] = found or self._words.gather(parts, lane)
        return self._known[parts, lane]

    def close_recurrences(self) -> None:
        """Gives the carried words their values. Call it last."""
        new = self._words.new
        closed = 0
        while closed < len(self._carried):
            (parts, lane), name = list(self._carried.items())[closed]
            value = self.word(parts, lane)
            new.nodes.append(Node(name, opcode("mov", self._words.type), (value,), place=new.place))
            closed += 1

    def _computed(self, parts: Parts, lane: int) -> Operand | None:
        if all(part.value.distance and not is_staged(part.value) for part in parts):
            return self._from_earlier(parts, lane)
        if found := self._extended(parts, lane) or self._scaled(parts, lane):
            return found
        nodes = self._alike(parts)
        if nodes is None:
            return None
        name = nodes[0].opcode.name
        if name in (*LOGIC, "select"):
            found = self._bitwise(nodes, [part.offset for part in parts], lane)
        elif any(part.offset for part in parts):
            return self._upper_halves(parts, lane)
        elif not any(node.predicate for node in nodes):
            found = self._saturated(parts, lane) or self._arithmetic(nodes, lane)
        else:
            found = self._arithmetic(nodes, lane)
        if found is None:
            return self._in_double_lanes(parts, lane) if name != "select" else None
        if not any(node.predicate for node in nodes):
            return found
        runs = self.masks.computed([node.predicate or Operand(TRUE) for node in nodes], lane)
        return runs and self._words.plain("and", found, runs)

    def _alike(self, parts: Parts) -> list[Node] | None:
        """A node for each value, all with one opcode.

        Folding may have taken the op from a few, as from `x + 0`. They get it back.
        """
        producers = [self._facts.producer(part.value) for part in parts]
        tally = Tally(node.opcode for node in producers if node)
        if not tally or 2 * max(tally.values()) < len(parts):
            return None
        code = max(tally, key=lambda each: (tally[each], each.name == "select"))
        model = next(node for node in producers if node and node.opcode == code)
        nodes = []
        for part, node in zip(parts, producers, strict=True):
            if node is None or node.opcode != code:
                node = self._doing_nothing(model, part.value)
            if node is None:
                return None
            nodes.append(self._in_order_of(model, node))
        return nodes

    def _doing_nothing(self, model: Node, value: Operand) -> Node | None:
        """The model's op, with operands that make it give the value."""
        code = model.opcode
        if code.body or type_of(self._facts.dfg, value) != code.type:
            return None
        if not is_staged(model.operands[-1]):
            return None
        if code.name == "select":
            return Node("", code, (Operand(TRUE), value, model.operands[2]))
        neutral = OPS[code.name].right_identity
        if neutral is None:
            return None
        return Node("", code, (value, Operand(const(code.type, neutral))))

    def _in_order_of(self, model: Node, node: Node) -> Node:
        """Code that was unrolled by hand may have a commutative op's operands either way round."""
        if node.opcode.body or not OPS[node.opcode.name].commutative:
            return node

        def kind(use: Operand) -> object:
            ops, (word, _) = self._facts.source_word(use, min(self._words.lanes))
            if isinstance(word.source, str):
                return ops, self._facts.dfg.by_name[word.source].arrays, word.distance
            return None

        wanted = list(map(kind, model.operands))
        if wanted[0] != wanted[1] and list(map(kind, node.operands)) == wanted[::-1]:
            return replace(node, operands=node.operands[::-1])
        return node

    def _from_earlier(self, parts: Parts, lane: int) -> Operand | None:
        """Values that are carried round the loop stay packed on their way."""
        uses = [part.value for part in parts]
        distance = uses[0].distance
        now = tuple(BitRange(Operand(part.value.source), part.offset) for part in parts)
        if any(use.distance != distance for use in uses):
            return None
        if (now, lane) not in self._carried:
            self._carried[now, lane] = self._words.new.names.fresh("mov")
        initial = []
        for iteration in range(distance):
            firsts = [BitRange(Operand(use.initial[iteration]), offset) for use, offset in parts]
            first = self._words.immediate(dict(enumerate(firsts)), lane).source
            assert isinstance(first, Scalar)
            initial.append(first)
        return Operand(self._carried[now, lane], distance, tuple(initial))

    def _extended(self, parts: Parts, lane: int) -> Operand | None:
        """Values that are extensions of narrower ones."""
        half = lane // 2
        if half not in self._words.lanes or any(part.offset for part in parts):
            return None
        narrow = [self._facts.origin(part, half) for part in parts]
        sign = self._facts.sign([part.value for part in parts], half)
        if not sign or any(a == b for a, b in zip(narrow, parts, strict=True)):
            return None
        value, start = narrow[0]
        is_in_a_row = narrow == [BitRange(value, start + half * at) for at in range(len(parts))]
        if is_in_a_row and start == self._words.bits // 2:
            word = self._words.in_word(narrow[0]).value
            return self._words.packed("extend", half, word, condition=f"{sign}high")
        return self._words.packed("extend", half, self.word(narrow, half), condition=f"{sign}low")

    def _in_double_lanes(self, parts: Parts, lane: int, how: str = "wrap") -> Operand | None:
        """Computes the values in two words, and joins those."""
        if any(self._facts.bits(part.value) < 2 * lane for part in parts):
            return None
        if how == "wrap" and 2 * lane not in self._words.lanes:
            return None
        return self._words.narrowed(
            [self.word(each, 2 * lane) for each in self._words.halves(parts, lane)], lane, how
        )

    def _upper_halves(self, parts: Parts, lane: int) -> Operand | None:
        """Bits 8 to 15 of sums, say."""
        if 2 * lane not in self._words.lanes or any(part.offset != lane for part in parts):
            return None
        shift = self._words.immediate(
            dict.fromkeys(range(self._words.bits // lane // 2), BitRange(self._words.number(lane))),
            2 * lane,
        )
        halves = self._words.halves([part.value for part in parts], lane)
        wide = [self.values(each, 2 * lane) for each in halves]
        shifted = [self._words.packed("lshr", 2 * lane, word, shift) for word in wide]
        return self._words.narrowed(shifted, lane, "wrap")

    def _bitwise(self, nodes: list[Node], offsets: list[int], lane: int) -> Operand | None:
        def operand(index: int) -> Operand:
            return self.word(list(map(BitRange, column(nodes, index), offsets)), lane)

        name = nodes[0].opcode.name
        if name != "select":
            return self._words.plain(name, operand(0), operand(1))
        tests = column(nodes, 0)
        if len(set(tests)) == 1:
            return self._words.plain("select", tests[0], operand(1), operand(2))
        mask = self.masks.computed(tests, lane)
        return mask and self._words.packed("select", lane, mask, operand(1), operand(2))

    def _arithmetic(self, nodes: list[Node], lane: int) -> Operand | None:
        code = nodes[0].opcode
        name = code.name
        if name in ("zext", "sext") and code.on == "i1":
            mask = self.masks.computed(column(nodes, 0), lane)
            if mask is None or name == "sext":
                return mask
            return self._words.plain("and", mask, self._words.ones(lane, len(nodes)))
        if name == "abs" and (found := self._distance(nodes, lane)):
            return found
        if (twin := packed_twin(self._facts, nodes, lane)) is None:
            return None
        columns = (column(nodes, index) for index in range(len(nodes[0].operands)))
        return self._words.packed(twin, lane, *(self.values(each, lane) for each in columns))

    def _distance(self, nodes: list[Node], lane: int) -> Operand | None:
        """`abs(a - b)` is the greater less the smaller, which needs no bit more than they do."""
        differences = self._facts.all_made_by(column(nodes, 0), "sub")
        if differences is None or self._facts.bits(nodes[0].operands[0]) <= lane:
            return None
        a, b = column(differences, 0), column(differences, 1)
        if not (sign := self._facts.sign(a + b, lane)):
            return None
        operands = self.values(a, lane), self.values(b, lane)
        ends = (self._words.packed(sign + end, lane, *operands) for end in ("max", "min"))
        return self._words.packed("sub", lane, *ends)

    def _saturated(self, parts: Parts, lane: int) -> Operand | None:
        facts = self._facts
        for sign in "su":
            found = [saturated(facts, part.value, lane, sign == "s") for part in parts]
            inner = [each for each in found if each]
            if len(inner) < len(parts) or facts.bits(inner[0]) <= lane:
                continue
            for name in ("add", "sub"):
                nodes = self._facts.all_made_by(inner, name)
                columns = [column(nodes, index) for index in (0, 1)] if nodes else []
                has_room = facts.bits(inner[0]) > lane + 1
                if nodes and has_room and facts.fits(columns[0] + columns[1], lane, sign == "s"):
                    operands = (self.values(each, lane) for each in columns)
                    return self._words.packed(f"{sign}{name}_sat", lane, *operands)
            unclamped = tuple(map(BitRange, inner))
            if product := self._scaled(unclamped, lane, sign):
                return product
            if facts.fits(inner, 2 * lane, signed=True):
                return self._in_double_lanes(unclamped, lane, f"{sign}sat")
        return None

    def _scaled(self, parts: Parts, lane: int, clamped: str = "") -> Operand | None:
        """`clamped` is the sign of the range that the products are to be clamped to."""
        found = [scaled_product(self._facts, part, lane) for part in parts]
        products = [each for each in found if each and (each.is_exact or not clamped)]
        if len(products) < len(parts) or len({(p.shift, p.rounds) for p in products}) > 1:
            return None
        a, b = [each.a for each in products], [each.b for each in products]
        sign = clamped or self._facts.sign(a + b, lane)
        if (
            not sign
            or not self._facts.fits(a + b, lane, sign == "s")
            or not self._words.has("scale")
        ):
            return None
        condition = 2 * sign + "round" * products[0].rounds + "sat" * bool(clamped)
        operands = self.values(a, lane), self.values(b, lane), self._words.number(products[0].shift)
        return self._words.packed("scale", lane, *operands, condition=condition)
