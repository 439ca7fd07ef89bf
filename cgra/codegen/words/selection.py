"""Instruction selection: one op of a graph as ops on whole words.

A value of fewer bits stands in the low bits of its word, with zeros above. A value of one bit is a
condition, and becomes a word only where something computes with it.
"""

from collections.abc import Sequence

from cgra.codegen.words.conditions import Condition, Logic
from cgra.codegen.words.magnitudes import Magnitudes
from cgra.codegen.words.word import WORD_BITS, ProgramWord, ValueBuilder
from cgra.dfg.graph import Node, Operand
from cgra.dfg.ops.opcode import Range
from cgra.dfg.types import Type, bits, mask
from cgra.models.sequenced.instructions import Mnemonic

Selected = ProgramWord | Condition

_BITWISE = {
    "and": Mnemonic.LAND,
    "or": Mnemonic.LOR,
    "xor": Mnemonic.LXOR,
    "lshr": Mnemonic.SRT,
}
# These can carry into the bits above a narrow type.
_CARRYING = {"add": Mnemonic.SADD, "sub": Mnemonic.SSUB, "mul": Mnemonic.SMUL, "shl": Mnemonic.SLT}
_COPIES = ("mov", "phi", "bitcast", "zext")
_EXTREMES = ("smin", "smax", "umin", "umax")
# What selection builds from a model's ops, if it has selects.
COMPOSED = frozenset({*_COPIES, *_EXTREMES, "sext", "trunc", "icmp", "abs", "getelementptr"})


class Selector:
    """Builds the words for the pure ops of one graph."""

    def __init__(self, builder: ValueBuilder, magnitudes: Magnitudes) -> None:
        self._builder = builder
        self._magnitudes = magnitudes
        self.logic = Logic(builder)

    def word(self, value: Selected) -> ProgramWord:
        return value if isinstance(value, ProgramWord) else self.logic.bit(value)

    def condition(self, value: Selected) -> Condition:
        return value if isinstance(value, Condition) else self.logic.of_bit(value)

    def cut(self, word: ProgramWord, type: Type) -> ProgramWord:
        return self._builder.op(Mnemonic.LAND, word, mask(type))

    def selected(self, node: Node, values: Sequence[Selected]) -> Selected:
        """`values` are the operands'. The predicate is left to the caller."""
        code = node.opcode
        if code.name in _COPIES:
            return values[0] if code.type == code.on else self.word(values[0])
        if code.type == "i1" and (logical := self._logical(code.name, values)):
            return logical
        if code.name == "select":
            return self.logic.select(self.condition(values[0]), *map(self.word, values[1:]))
        if code.name == "sext" and code.on == "i1":
            ones, zero = map(self._builder.constant, (mask(code.type), 0))
            return self.logic.select(self.condition(values[0]), ones, zero)
        words = [self.word(value) for value in values]
        if code.name == "icmp":
            return self._compared(node, code.condition, *words)
        if code.name in _EXTREMES:
            less = self._compared(node, f"{code.name[0]}lt", *words)
            return self.logic.select(less if code.name.endswith("min") else ~less, *words)
        if code.name in _BITWISE:
            return self._builder.op(_BITWISE[code.name], *words)
        result = self._arithmetic(node, words)
        stays_clean = all(self._is_natural(use) for use in (Operand(node.name), *node.operands))
        return result if stays_clean and code.name != "trunc" else self._truncated(node, result)

    def _truncated(self, node: Node, result: ProgramWord) -> ProgramWord:
        low, high = self._magnitudes.of(node.operands[0])
        fits = node.opcode.name == "trunc" and low >= 0 and high <= mask(node.opcode.type)
        return result if fits else self.cut(result, node.opcode.type)

    def _arithmetic(self, node: Node, words: Sequence[ProgramWord]) -> ProgramWord:
        """The result, with anything above its type."""
        builder = self._builder
        code = node.opcode
        if code.name in _CARRYING:
            return builder.op(_CARRYING[code.name], *words)
        if code.name == "trunc":
            return words[0]
        if code.name == "getelementptr":
            index = self._extended(words[1], node.operands[1], code.on)
            return builder.op(Mnemonic.SADD, words[0], builder.op(Mnemonic.SMUL, index, words[2]))
        extended = self._extended(words[0], node.operands[0], code.on)
        if code.name == "ashr":
            return builder.op(Mnemonic.SRA, extended, words[1])
        if code.name == "abs":
            negated = builder.op(Mnemonic.SSUB, builder.constant(0), extended)
            return builder.select(Mnemonic.BSFA, negated, extended, extended)
        assert code.name == "sext", code
        return extended

    def _logical(self, name: str, values: Sequence[Selected]) -> Condition | None:
        logic = self.logic
        tests = [self.condition(value) for value in values]
        fixed = [value.constant if isinstance(value, ProgramWord) else None for value in values]
        if name == "and":
            return logic.both(*tests)
        if name == "or":
            return logic.either(*tests)
        if name == "xor" and 1 in fixed:
            return ~tests[1 - fixed.index(1)]
        if name == "select" and fixed[2] is not None:
            test, chosen, _ = tests
            return logic.either(~test, chosen) if fixed[2] else logic.both(test, chosen)
        if name == "select" and fixed[1] is not None:
            test, _, otherwise = tests
            return logic.either(test, otherwise) if fixed[1] else logic.both(~test, otherwise)
        return None

    def _compared(self, node: Node, condition: str, a: ProgramWord, b: ProgramWord) -> Condition:
        if condition in ("eq", "ne"):
            equal = self.logic.equal(a, b)
            return equal if condition == "eq" else ~equal
        type = node.opcode.on
        signed = condition[0] == "s"
        first, second = node.operands
        if signed:
            a = self._extended(a, first, type)
            b = self._extended(b, second, type)
        of_a = self._range(first, type, signed)
        of_b = self._range(second, type, signed)
        if condition[1:] in ("lt", "ge"):
            less = self.logic.less(a, b, (of_a, of_b), signed)
        else:
            less = self.logic.less(b, a, (of_b, of_a), signed)
        return less if condition[2] == "t" else ~less

    def _range(self, use: Operand, type: Type, extended: bool) -> Range:
        """Of the word, as a signed number."""
        if extended or bits(type) == WORD_BITS or self._is_natural(use):
            return self._magnitudes.of(use)
        return 0, mask(type)

    def _extended(self, word: ProgramWord, use: Operand, type: Type) -> ProgramWord:
        if self._is_natural(use):
            return word
        spare = WORD_BITS - bits(type)
        return self._builder.op(Mnemonic.SRA, self._builder.op(Mnemonic.SLT, word, spare), spare)

    def _is_natural(self, use: Operand) -> bool:
        return self._magnitudes.of(use)[0] >= 0
