"""Packs one-bit tests into masks: words whose lanes are all ones or all zeros."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.graph import Node, Operand
from cgra.passes.lanes.fields import ZEROS, BitRange, ScalarFacts
from cgra.passes.lanes.words import MissingOpError, WordBuilder

LOGIC = ("and", "or", "xor")
# The depth of logic on tests that is packed. Shared tests are visited once for each way to them.
_MOST_TESTS = 5


class MaskPacker:
    """Builds masks from packed compares. `word` packs their operands."""

    def __init__(
        self,
        facts: ScalarFacts,
        words: WordBuilder,
        word: Callable[[Sequence[BitRange], int], Operand],
    ) -> None:
        self._facts = facts
        self._words = words
        self._word = word

    def mask(self, tests: Sequence[Operand], lane: int) -> Operand:
        """A word whose lanes are all ones where the one-bit tests hold."""
        with suppress(MissingOpError):
            if found := self.computed(tests, lane):
                return found
        filled = (self._words.filled(test) for test in tests)
        return self._words.gather(list(map(BitRange, filled)), lane)

    def computed(self, tests: Sequence[Operand], lane: int, depth: int = 0) -> Operand | None:
        """The mask, if packed ops or the host can compute it."""
        if all(map(is_staged, tests)):
            filled = map(self._words.filled, tests)
            return self._words.immediate(dict(enumerate(map(BitRange, filled))), lane)
        if compares := self._facts.all_made_by(tests, "icmp"):
            return self._compared(compares, lane)
        for name in (*LOGIC, "select"):
            if depth < _MOST_TESTS and (nodes := self._facts.all_made_by(tests, name)):
                columns = zip(*(node.operands for node in nodes), strict=True)
                found = [self.computed(each, lane, depth + 1) for each in columns]
                masks = [mask for mask in found if mask]
                if len(masks) < len(found):
                    return None
                if name == "select":
                    return self._words.packed(name, lane, *masks)
                return self._words.plain(name, *masks)
        return None

    def _compared(self, nodes: Sequence[Node], lane: int) -> Operand | None:
        """Compares in lanes that the operands fit, and then gives the mask the width asked for."""
        width = self._facts.bits(nodes[0].operands[0])
        if width < lane:
            if 2 * width != lane or width not in self._words.lanes:
                return None
            mask = self._compared(nodes, width)
            return mask and self._words.packed("extend", width, mask, condition="slow")
        found = [self._comparable(node, lane) for node in nodes]
        conditions = {each[0] for each in found if each}
        if all(found) and len(conditions) == 1:
            sides = ([each[1][side] for each in found if each] for side in (0, 1))
            operands = (self._word(side, lane) for side in sides)
            return self._words.packed("icmp", lane, *operands, condition=conditions.pop())
        if 2 * lane not in self._words.lanes or width < 2 * lane:
            return None
        halves = [self._compared(each, 2 * lane) for each in self._words.halves(nodes, lane)]
        masks = [mask for mask in halves if mask]
        return self._words.narrowed(masks, lane, "wrap") if len(masks) == len(halves) else None

    def _comparable(self, node: Node, lane: int) -> tuple[str, list[BitRange]] | None:
        """A condition, and a lane's worth of each operand, that give the compare's result."""
        facts = self._facts
        condition = node.opcode.condition
        operands = list(node.operands)
        top = facts.bits(operands[0]) - lane
        lower = (BitRange(each, offset) for each in operands for offset in range(0, top, lane))
        # Compilers compare bytes within a word by shifting them to its top.
        if top % lane == 0 and all(facts.origin(part, lane) == ZEROS for part in lower):
            return condition, [BitRange(each, top) for each in operands]
        if facts.fits(operands, lane, signed=True):
            return condition, list(map(BitRange, operands))
        if facts.fits(operands, lane, signed=False):
            return condition.replace("s", "u"), list(map(BitRange, operands))
        return None
