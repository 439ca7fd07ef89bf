"""Truth values on an array that has no compare: whether some word is negative, or zero.

A difference gives `a < b` only if it does not overflow. Where the signs differ, one of them is the
answer, so the general compare is a subtraction, an exclusive or, and a select between the two. What
is known of the operands' signs saves one or two of these.
"""

from dataclasses import dataclass, replace

from cgra.codegen.words.word import WORD_BITS, ProgramWord, ValueBuilder
from cgra.dfg.ops.intervals import is_inside, limits
from cgra.dfg.ops.opcode import Range
from cgra.models.sequenced.instructions import Mnemonic

_LEAST, _MOST = limits(WORD_BITS, signed=True)
OPPOSITE_BRANCH = {
    Mnemonic.BEQ: Mnemonic.BNE,
    Mnemonic.BNE: Mnemonic.BEQ,
    Mnemonic.BLT: Mnemonic.BGE,
    Mnemonic.BGE: Mnemonic.BLT,
}


@dataclass(frozen=True)
class Condition:
    """That `word` has the flag which the select `test` reads, or if `negated` that it has not.

    `compared` are two words for which a branch finds the same, with no op. A word that `is_bit`
    is 0 or 1.
    """

    word: ProgramWord
    test: Mnemonic
    negated: bool = False
    compared: tuple[ProgramWord, ProgramWord] | None = None
    is_bit: bool = False

    def __invert__(self) -> "Condition":
        return replace(self, negated=not self.negated)


class Logic:
    """Makes conditions, combines them, and turns them into words and branches."""

    def __init__(self, builder: ValueBuilder) -> None:
        self._builder = builder

    def of_bit(self, word: ProgramWord) -> Condition:
        return Condition(word, Mnemonic.BZFA, negated=True, is_bit=True)

    def bit(self, condition: Condition) -> ProgramWord:
        builder = self._builder
        if condition.is_bit:
            return builder.op(Mnemonic.LXOR, condition.word, int(not condition.negated))
        if condition.test is Mnemonic.BSFA and not condition.negated:
            return builder.op(Mnemonic.SRT, condition.word, WORD_BITS - 1)
        return self.select(condition, builder.constant(1), builder.constant(0))

    def select(
        self, condition: Condition, chosen: ProgramWord, otherwise: ProgramWord
    ) -> ProgramWord:
        if condition.negated:
            chosen, otherwise = otherwise, chosen
        return self._builder.select(condition.test, chosen, otherwise, condition.word)

    def both(self, a: Condition, b: Condition) -> Condition:
        """One select: the word of `b`, or a constant for which `b` is false."""
        with_flag, without = (-1, 0) if b.test is Mnemonic.BSFA else (0, 1)
        false = self._builder.constant(with_flag if b.negated else without)
        return replace(b, word=self.select(a, b.word, false), compared=None)

    def either(self, a: Condition, b: Condition) -> Condition:
        return ~self.both(~a, ~b)

    def branch(self, condition: Condition, level: int) -> ProgramWord:
        """One that is taken if the condition holds."""
        op = Mnemonic.BLT if condition.test is Mnemonic.BSFA else Mnemonic.BEQ
        operands = condition.compared or (condition.word, self._builder.constant(0))
        return ProgramWord(OPPOSITE_BRANCH[op] if condition.negated else op, operands, level)

    def equal(self, a: ProgramWord, b: ProgramWord) -> Condition:
        return Condition(self._builder.op(Mnemonic.LXOR, a, b), Mnemonic.BZFA, compared=(a, b))

    def less(
        self, a: ProgramWord, b: ProgramWord, ranges: tuple[Range, Range], signed: bool
    ) -> Condition:
        """`ranges` are those of the two words as signed numbers."""
        if a.constant is not None and a.constant != (_MOST if signed else -1):
            above = self._builder.constant(a.constant + 1)
            if b.constant is None:
                return ~self.less(b, above, (ranges[1], (above.number, above.number)), signed)
        if signed or min(low for low, _ in ranges) >= 0:
            return Condition(self._signed_less(a, b, *ranges), Mnemonic.BSFA, compared=(a, b))
        return Condition(self._unsigned_less(a, b, *ranges), Mnemonic.BSFA)

    def _signed_less(self, a: ProgramWord, b: ProgramWord, of_a: Range, of_b: Range) -> ProgramWord:
        op = self._builder.op
        difference = op(Mnemonic.SSUB, a, b)
        if is_inside((of_a[0] - of_b[1], of_a[1] - of_b[0]), (_LEAST, _MOST)):
            return difference
        # An invariant is clamped before the loop, to where the difference cannot overflow.
        if of_b[0] >= 0 and a.level < b.level:
            return op(Mnemonic.SSUB, self._if_negative(a, -1, a), b)
        if of_a[0] >= 0 and b.level < a.level:
            return op(Mnemonic.SSUB, a, self._if_negative(b, 0, b))
        if of_b[0] >= 0:
            return op(Mnemonic.LOR, a, difference)
        if of_b[1] < 0:
            return op(Mnemonic.LAND, a, difference)
        if of_a[0] >= 0:
            return self._if_negative(b, 0, difference)
        return self._if_negative(op(Mnemonic.LXOR, a, b), a, difference)

    def _unsigned_less(
        self, a: ProgramWord, b: ProgramWord, of_a: Range, of_b: Range
    ) -> ProgramWord:
        op = self._builder.op
        difference = op(Mnemonic.SSUB, a, b)
        if of_b[0] >= 0 and a.level < b.level:
            return op(Mnemonic.SSUB, self._if_negative(a, _MOST, a), b)
        if of_a[0] >= 0 and b.level < a.level:
            return op(Mnemonic.SSUB, a, self._if_negative(b, _LEAST, b))
        if of_b[0] >= 0:
            return self._if_negative(a, 0, difference)
        if of_a[0] >= 0:
            return op(Mnemonic.LOR, b, difference)
        return self._if_negative(op(Mnemonic.LXOR, a, b), b, difference)

    def _if_negative(
        self, tested: ProgramWord, chosen: ProgramWord | int, otherwise: ProgramWord
    ) -> ProgramWord:
        builder = self._builder
        chosen = builder.constant(chosen) if isinstance(chosen, int) else chosen
        return builder.select(Mnemonic.BSFA, chosen, otherwise, tested)
