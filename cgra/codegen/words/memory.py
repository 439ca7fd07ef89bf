"""Loads and stores of any size and under any predicate, from ones of whole words that always run.

An access whose predicate is false goes to the spare word instead. A narrow load shifts its part out
of the word. A narrow store reads the word, merges its part in, and writes the word back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cgra.codegen.words.conditions import Condition
from cgra.codegen.words.selection import Selector
from cgra.codegen.words.word import Effect, ProgramWord, ValueBuilder
from cgra.dfg.types import Type, size
from cgra.models.sequenced.instructions import WORD_BYTES, Mnemonic

# Narrow stores may meet in one word even if their bytes, or their arrays, are different.
MERGED = "cgra.merged"


@dataclass(frozen=True)
class WordAccess:
    """The accesses of words that stand for one load or store, in order, and what a load gives."""

    parts: Sequence[ProgramWord]
    loaded: ProgramWord | None = None


class WordMemory:
    """Builds the accesses of words. With no `effect`, a load is of memory that does not change."""

    def __init__(self, builder: ValueBuilder, selector: Selector) -> None:
        self._builder = builder
        self._selector = selector

    def load(
        self,
        type: Type,
        address: ProgramWord,
        test: Condition | None,
        effect: Effect | None,
        level: int,
    ) -> WordAccess:
        target = self._target(type, address, test)
        if effect:
            whole = ProgramWord(Mnemonic.LWI, (target,), level, effect=effect)
        else:
            whole = self._builder.load(target)
        loaded = whole
        if size(type) < WORD_BYTES:
            loaded = self._builder.op(Mnemonic.SRT, whole, self._lowest_bit(address))
        loaded = self._selector.cut(loaded, type)
        if test:
            loaded = self._selector.logic.select(test, loaded, self._builder.constant(0))
        return WordAccess([whole], loaded)

    def store(
        self,
        type: Type,
        address: ProgramWord,
        value: ProgramWord,
        test: Condition | None,
        effect: Effect,
        level: int,
    ) -> WordAccess:
        op = self._builder.op
        target = self._target(type, address, test)
        if size(type) == WORD_BYTES:
            return WordAccess([ProgramWord(Mnemonic.SWI, (value, target), level, effect=effect)])
        effect = replace(effect, groups=effect.groups | {MERGED})
        old = ProgramWord(Mnemonic.LWI, (target,), level, effect=effect)
        lowest_bit = self._lowest_bit(address)
        field = op(Mnemonic.SLT, self._builder.constant(256 ** size(type) - 1), lowest_bit)
        # Setting the field's bits and then flipping some leaves two ops between load and store.
        flipped = op(Mnemonic.LXOR, op(Mnemonic.SLT, value, lowest_bit), field)
        merged = op(Mnemonic.LXOR, op(Mnemonic.LOR, old, field), flipped)
        effect = replace(effect, rank=(*effect.rank, 1))
        return WordAccess([old, ProgramWord(Mnemonic.SWI, (merged, target), level, effect=effect)])

    def _target(self, type: Type, address: ProgramWord, test: Condition | None) -> ProgramWord:
        if size(type) < WORD_BYTES:
            address = self._builder.op(Mnemonic.LAND, address, -WORD_BYTES)
        if test is None:
            return address
        return self._selector.logic.select(test, address, self._builder.spare())

    def _lowest_bit(self, address: ProgramWord) -> ProgramWord:
        """A shift takes its count modulo 32, which leaves the byte's number times 8."""
        return self._builder.op(Mnemonic.SLT, address, 3)
