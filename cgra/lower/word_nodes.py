"""Makes nodes of the word expressions that long arithmetic gives."""

from collections.abc import Container
from functools import partial

from cgra.dfg.edit.editor import Additions
from cgra.dfg.edit.staged_immediates import combined, is_staged
from cgra.dfg.graph import Operand
from cgra.dfg.multiword.products import high_product, shift_and_add
from cgra.dfg.multiword.word import WordValue, in_order
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import effect
from cgra.dfg.scalars import derive

# The host computes words that are the same in every iteration, up to expressions of this many ops.
# Scalars are trees, so longer ones that share values would grow exponentially.
_MAX_HOST_OPS = 24


class WordNodes:
    """Emits each word once, into `new`. Products that the model lacks are built on the way."""

    def __init__(self, new: Additions, present: Container[str]) -> None:
        self._new = new
        self._present = present
        self._values: dict[WordValue, Operand] = {}
        self._host_ops: dict[WordValue, int] = {}

    def value(self, result: WordValue) -> Operand:
        for word in in_order(result, self._values):
            self._values[word] = self._emitted(word)
        return self._values[result]

    def _emitted(self, word: WordValue) -> Operand:
        code = word.head
        if word.known is not None:
            return Operand(Const(word.type, word.known))
        if isinstance(code, Operand):
            return code
        operands = [self._values[each] for each in word.operands]
        size = 1 + sum(self._host_ops.get(each, 0) for each in word.operands)
        if all(map(is_staged, operands)) and size <= _MAX_HOST_OPS and effect(code) == "none":
            self._host_ops[word] = size
            return combined(partial(derive, code), *operands)
        if code.name not in self._present and (built := _product(code, *word.operands)):
            return self.value(built)
        return self._new.op(code, *operands)


def _product(code: Opcode, *factors: WordValue) -> WordValue | None:
    """A product with a constant has a shorter expansion of its own."""
    if code.name in ("smul_high", "umul_high"):
        return high_product(factors[0], factors[1], signed=code.name == "smul_high")
    if code.name == "mul" and all(each.known is None for each in factors):
        return shift_and_add(*factors)
    return None
