"""What the packer knows of scalar values: their ranges, and where their bits come from."""

from collections.abc import Sequence
from typing import NamedTuple

from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.intervals import hull, is_inside, limits, whole
from cgra.dfg.ops.opcode import Const, Range
from cgra.dfg.ops.table import effect, result_range
from cgra.dfg.scalars import Derived, Scalar
from cgra.dfg.types import VOID, bits, signed_value
from cgra.dfg.verify import type_of

# A word of eight lanes is put together by seven `or`s. Deeper trees are something else.
_MOST_ORS = 8


class BitRange(NamedTuple):
    """Some bits of a value, from bit `offset` on. Whoever uses it knows how many."""

    value: Operand
    offset: int = 0


ZEROS = BitRange(Operand(Const("i64", 0)))


def constant(use: Operand) -> int | None:
    """The operand as a signed number, if it is the same one in every iteration."""
    if isinstance(use.source, Const) and not use.distance:
        return signed_value(use.source.bits, use.source.type)
    return None


def column(nodes: Sequence[Node], index: int) -> list[Operand]:
    """One operand of each node."""
    return [node.operands[index] for node in nodes]


class ScalarFacts:
    """The ranges of a graph's integers, and the sources of their bits."""

    def __init__(self, dfg: Dfg) -> None:
        self.dfg = dfg
        self._ranges: dict[str, Range] = {}
        for node in dfg.nodes:
            if node.opcode.type != VOID:
                found = result_range(node.opcode, [self.range(each) for each in node.operands])
                self._ranges[node.name] = hull([found, (0, 0)]) if node.predicate else found

    def bits(self, use: Operand) -> int:
        return bits(type_of(self.dfg, use))

    def range(self, use: Operand) -> Range:
        return hull(map(self._range, (use.source, *use.initial)))

    def fits(self, uses: list[Operand], width: int, signed: bool) -> bool:
        """Whether each value is the extension of its low bits."""
        return all(is_inside(self.range(use), limits(width, signed)) for use in uses)

    def sign(self, uses: list[Operand], width: int) -> str:
        """How the low bits extend to all these values: "u", "s", or "" if they do not."""
        if self.fits(uses, width, signed=False):
            return "u"
        return "s" if self.fits(uses, width, signed=True) else ""

    def producer(self, use: Operand) -> Node | None:
        """The node that computes the operand in this iteration, if it has no effect."""
        if use.distance or not isinstance(use.source, str):
            return None
        node = self.dfg.by_name[use.source]
        return node if effect(node.opcode) == "none" else None

    def made_by(self, use: Operand, *ops: str) -> Node | None:
        """The producer, if it is one of these ops and has no predicate."""
        node = self.producer(use)
        return node if node and node.opcode.name in ops and not node.predicate else None

    def all_made_by(self, uses: Sequence[Operand], name: str) -> list[Node] | None:
        """The producers, if all are this op at one type."""
        nodes = [node for use in uses if (node := self.made_by(use, name))]
        is_alike = len(nodes) == len(uses) and len({node.opcode for node in nodes}) == 1
        return nodes if is_alike else None

    def origin(self, part: BitRange, width: int, ors: int = _MOST_ORS) -> BitRange:
        """The same bits, before all the casts, shifts and masks that only move them."""
        while (earlier := self._moved_from(part, width, ors)) is not None:
            part = earlier
        return part

    def source_word(self, use: Operand, width: int) -> tuple[tuple[str, ...], BitRange]:
        """The ops on a way back from a value to loaded bits, and those bits.

        Values with the same ops, and bits of one word, are likely to be lanes of one packed value.
        """
        ops: list[str] = []
        while True:
            part = BitRange(use)
            if self.bits(use) >= width:
                part = self.origin(part, width)
            node = self.producer(part.value)
            # The shift of a partial first word stands for its load.
            if node is None or (node.opcode.name == "shl" and node.operands[1].distance):
                return tuple(ops), part
            varying = [each for each in node.operands if not is_staged(each)]
            if not varying:
                return tuple(ops), part
            # Unrolling masks only the copies that may be idle, which says nothing of the value.
            if not (node.opcode.name == "select" and is_staged(node.operands[0])):
                ops.append(node.opcode.name)
            use = min(varying, key=lambda each: each.distance)

    def _range(self, source: str | Scalar | Counter) -> Range:
        if isinstance(source, str):
            return self._ranges.get(source) or whole(self.dfg.by_name[source].opcode.type)
        if isinstance(source, Const):
            return (signed_value(source.bits, source.type),) * 2
        if isinstance(source, Derived):
            return result_range(source.opcode, [self._range(each) for each in source.operands])
        return whole(source.type)

    def _moved_from(self, part: BitRange, width: int, ors: int) -> BitRange | None:
        node = self.made_by(part.value, "trunc", "zext", "sext", "shl", "lshr", "ashr", "and", "or")
        if node is None:
            return None
        name = node.opcode.name
        first, last = node.operands[0], node.operands[-1]
        offset = part.offset
        if name == "or":
            return self._either(node, offset, width, ors - 1) if ors else None
        if name in ("and", "shl", "lshr", "ashr"):
            if (number := constant(last)) is None:
                return None
            if name == "and":
                kept = number >> offset & (1 << width) - 1
                return {0: ZEROS, (1 << width) - 1: BitRange(first, offset)}.get(kept)
            if number % width or not 0 <= number < self.bits(first):
                return None
            offset += -number if name == "shl" else number
        if offset >= 0 and offset + width <= self.bits(first):
            return BitRange(first, offset)
        is_outside = offset < 0 or offset >= self.bits(first)
        return ZEROS if is_outside and name in ("zext", "shl", "lshr") else None

    def _either(self, node: Node, offset: int, width: int, ors: int) -> BitRange | None:
        a, b = (self.origin(BitRange(each, offset), width, ors) for each in node.operands)
        if a == ZEROS:
            return b
        return a if b == ZEROS else None
