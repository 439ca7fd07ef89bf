"""Emits packed ops, and the shuffles that bring any bits into the lanes of a word."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeVar

from cgra.dfg.edit.editor import Additions
from cgra.dfg.edit.staged_immediates import combined, is_staged
from cgra.dfg.formulas import apply, resize
from cgra.dfg.graph import Dfg, Operand
from cgra.dfg.ops.packed import FROM_SECOND, SELECTOR_BITS
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import Type, bits
from cgra.dfg.verify import type_of
from cgra.models.fabric import Fabric
from cgra.passes.lanes.fields import BitRange

# A word, and for some lanes of a result the bit at which that lane lies in this word.
_Source = tuple[Operand, dict[int, int]]
_T = TypeVar("_T")


class MissingOpError(Exception):
    """The model lacks a packed op, so the work that needs it stays scalar."""


def word_bits(fabric: Fabric) -> int:
    """The widest power of two that the datapath holds."""
    return 1 << fabric.width.bit_length() - 1


class WordBuilder:
    """Adds ops on whole words to a graph. Lanes that nobody asked for hold anything."""

    def __init__(self, dfg: Dfg, fabric: Fabric) -> None:
        self._dfg = dfg
        self._fabric = fabric
        self.new = Additions(dfg)
        self.bits = word_bits(fabric)
        self.type = f"i{self.bits}"
        self.lanes = fabric.lanes

    def has(self, name: str) -> bool:
        return f"packed_{name}" in self._fabric.units_with

    def packed(self, name: str, lane: int, *operands: Operand, condition: str = "") -> Operand:
        if not self.has(name) or lane not in self.lanes:
            raise MissingOpError
        return self.new.op(opcode(f"packed_{name}", self.type, f"i{lane}", condition), *operands)

    def plain(self, name: str, *operands: Operand) -> Operand:
        return self.new.op(opcode(name, self.type), *operands)

    def number(self, value: int) -> Operand:
        return Operand(const(self.type, value))

    def ones(self, lane: int, count: int) -> Operand:
        """1 in each of the first lanes, and 0 in the rest."""
        return self.number(sum(1 << lane * index for index in range(count)))

    def resized(self, value: Operand, source: Type, target: Type, signed: bool = False) -> Operand:
        if bits(source) == bits(target):
            return value
        name = "trunc" if bits(target) < bits(source) else "sext" if signed else "zext"
        return self.new.op(opcode(name, target, source), value)

    def filled(self, test: Operand) -> Operand:
        """A word with a one-bit value in every bit."""
        if is_staged(test):
            return combined(lambda bit: resize(bit, self.type, signed=True), test)
        return self.resized(test, "i1", self.type, signed=True)

    def halves(self, items: Sequence[_T], lane: int) -> list[Sequence[_T]]:
        """The items that fill a word's double lanes, and any that are left."""
        count = self.bits // lane // 2
        return [items[start : start + count] for start in range(0, len(items), count)]

    def narrowed(self, words: list[Operand], lane: int, how: str) -> Operand:
        low, high, *_ = *words, self.number(0)
        return self.packed("narrow", lane, low, high, condition=how)

    def lane_of(self, word: Operand, lane: int, index: int) -> Operand:
        shifted = self.plain("lshr", word, self.number(lane * index)) if index else word
        return self.resized(shifted, self.type, f"i{lane}")

    def immediate(self, parts: dict[int, BitRange], lane: int) -> Operand:
        """A word that the host puts together, with each of these in the lane of its number."""

        def joined(*values: Scalar) -> Scalar:
            placed = []
            for value, (index, part) in zip(values, parts.items(), strict=True):
                low = resize(apply("lshr", value, part.offset), f"i{lane}")
                placed.append(apply("shl", resize(low, self.type), lane * index))
            return reduce(lambda a, b: apply("or", a, b), placed)

        return combined(joined, *(part.value for part in parts.values()))

    def gather(self, parts: Sequence[BitRange], lane: int) -> Operand:
        """A word with these in its lanes. It takes a shuffle for each source but one."""
        places: dict[Operand, dict[int, int]] = {}
        immediates = {at: part for at, part in enumerate(parts) if is_staged(part.value)}
        for index, part in enumerate(parts):
            if index not in immediates:
                word, offset = self.in_word(part)
                places.setdefault(word, {})[index] = offset
        if immediates:
            places[self.immediate(immediates, lane)] = {at: at * lane for at in immediates}
        sources = list(places.items())
        while len(sources) > 1:
            sources = [*sources[2:], self._shuffled(sources[0], sources[1], lane)]
        word, offsets = sources[0]
        if all(offset == index * lane for index, offset in offsets.items()):
            return word
        return self._shuffled(sources[0], (self.number(0), {}), lane)[0]

    def in_word(self, part: BitRange) -> BitRange:
        """The same bits, in a value that is as wide as a word. All new values are."""
        value, offset = part
        if isinstance(value.source, str) and value.source not in self._dfg.by_name:
            return part
        type = type_of(self._dfg, value)
        if skipped := offset - offset % self.bits:
            value = self.new.op(opcode("lshr", type), value, Operand(const(type, skipped)))
        return BitRange(self.resized(value, type, self.type), offset - skipped)

    def _shuffled(self, first: _Source, second: _Source, lane: int) -> _Source:
        """A lane that is wider than the model's moves as several of them."""
        unit = max(each for each in self.lanes if each <= lane)
        control = 0
        for (_, offsets), side in ((first, 0), (second, FROM_SECOND)):
            for index, offset in offsets.items():
                for bit in range(0, lane, unit):
                    selector = side + (offset + bit) // unit
                    control |= selector << SELECTOR_BITS * ((index * lane + bit) // unit)
        word = self.packed("shuffle", unit, first[0], second[0], self.number(control))
        return word, {index: index * lane for index in (*first[1], *second[1])}
