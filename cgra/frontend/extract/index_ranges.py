"""Finds the 64-bit compares of an irregular nest that need only 32 bits.

LLVM widens `int` indices to 64 bits. In a counted loop their tests become the host's trip counts,
but an irregular nest makes them on the array, and a narrow one would need two words for each. An
index lies between its start and its bound, so intervals show where the low word is enough.
"""

from typing import NamedTuple

from cgra.dfg.analysis.trip_counts import OPPOSITE
from cgra.dfg.types import signed_value
from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.lift.values import constant
from cgra.llvmir.instruction import IrInstruction, Value

_WORD = 1 << 32
# Far enough from 64 bits that a sum of two such values cannot wrap.
_LARGEST = 1 << 40
# Ops from a compare back to a narrow value. Real bounds have a handful; this bounds the recursion.
_MAX_DEPTH = 12
# The tests under which an index goes on, by its step.
_GOES_ON = {1: ("ne", "slt", "ult"), -1: ("ne", "sgt", "ugt")}


class _Range(NamedTuple):
    """The least and the greatest of a value, as a signed number."""

    low: int
    high: int


class IndexRanges:
    """The intervals of a function's 64-bit integers, as far as extensions and loops bound them."""

    def __init__(self, cfg: Cfg) -> None:
        self._cfg = cfg
        self._loops = {loop.header: loop for loop in cfg.loops if loop.natural}
        self._known: dict[str, _Range | None] = {}

    def needs_only_low_word(self, compare: IrInstruction) -> bool:
        if compare.opcode != "icmp" or compare.operands[0].type != "i64":
            return False
        left, right = (self._range(value, 0) for value in compare.operands)
        if left is None or right is None:
            return False
        low = min(left.low, right.low)
        high = max(left.high, right.high)
        if compare.detail in ("eq", "ne"):
            return high - low < _WORD
        first = -_WORD // 2 if compare.detail.startswith("s") else 0
        return first <= low and high < first + _WORD

    def _range(self, value: Value, depth: int) -> _Range | None:
        if number := constant("i64", value.text):
            signed = signed_value(number.bits, "i64")
            return _bounded(_Range(signed, signed))
        definition = self._cfg.definitions.get(value.text)
        if value.text not in self._known and definition and depth < _MAX_DEPTH:
            self._known[value.text] = None  # for a value that depends on itself
            self._known[value.text] = _bounded(self._of_result(definition, depth + 1))
        return self._known.get(value.text)

    def _of_result(self, definition: IrInstruction, depth: int) -> _Range | None:
        if definition.opcode in ("sext", "zext"):
            size = 1 << int(definition.operands[0].type[1:])
            if definition.opcode == "sext":
                return _Range(-size // 2, size // 2 - 1)
            return _Range(0, (size // 2 if "nneg" in definition.flags else size) - 1)
        loop = self._loops.get(self._cfg.homes[definition.result])
        if loop and definition.opcode == "phi":
            return self._of_index(definition, loop, depth)
        if definition.opcode not in ("add", "phi"):
            return None
        parts = [each for value in definition.operands if (each := self._range(value, depth))]
        if len(parts) < len(definition.operands):
            return None
        lows, highs = zip(*parts, strict=True)
        is_sum = definition.opcode == "add"
        return _Range(sum(lows), sum(highs)) if is_sum else _Range(min(lows), max(highs))

    def _of_index(self, phi: IrInstruction, loop: Loop, depth: int) -> _Range | None:
        """For one that steps by 1 or -1, and is tested before each step takes effect."""
        cfg = self._cfg
        latch, *others = cfg.latches(loop)
        following = cfg.definitions.get(phi.incoming[latch].text)
        if others or following is None or following.opcode != "add":
            return None
        own, amount = following.operands
        step = {"1": 1, "-1": -1}.get(amount.text) if own.text == phi.result else None
        start = self._range(phi.incoming[cfg.preheader(loop)], depth)
        if step is None or start is None or not (test := self._going_on(loop, latch)):
            return None
        condition, tested, limit = test
        bound = self._range(limit, depth) if tested.text in (phi.result, following.result) else None
        if bound is None or condition not in _GOES_ON[step]:
            return None
        # An index that starts past its bound runs on for ever, unless there is another way out.
        if condition == "ne" and not self._has_one_way_out(loop):
            return None
        if condition.startswith("u") and min(start.low, bound.low) < 0:
            return None
        ahead = step if tested.text == following.result else 0
        if step > 0:
            last = bound.high - ahead
            return _Range(start.low, last if condition == "ne" else max(last, start.high))
        last = bound.low - ahead
        if condition == "ugt" and ahead and start.low == 0:
            return None  # It may step below 0, and so wrap round.
        return _Range(last if condition == "ne" else min(last, start.low), start.high)

    def _has_one_way_out(self, loop: Loop) -> bool:
        """A call may end the program."""
        cfg = self._cfg
        exits = [to for at in loop.blocks for to in cfg.graph.succ[at] if to not in loop.blocks]
        instructions = (each for at in loop.blocks for each in cfg.blocks[at].instructions)
        calls = (each.detail for each in instructions if each.opcode in ("call", "invoke"))
        return len(exits) == 1 and all(callee.startswith("@llvm.") for callee in calls)

    def _going_on(self, loop: Loop, latch: str) -> tuple[str, Value, Value] | None:
        """The compare that is true whenever the loop repeats."""
        cfg = self._cfg
        onward = loop.header
        # Splitting the back edge may have left the test one block earlier.
        if len(cfg.graph.succ[latch]) == 1 and len(cfg.graph.pred[latch]) == 1:
            onward = latch
            [latch] = cfg.graph.pred[latch]
        branch = cfg.blocks[latch].terminator
        if branch.opcode != "br" or sum(to in loop.blocks for to in branch.labels) != 1:
            return None
        test = cfg.definitions.get(branch.operands[0].text) if len(branch.labels) == 2 else None
        if test is None or test.opcode != "icmp" or test.operands[0].type != "i64":
            return None
        left, right = test.operands
        # A bound that moves could step over the index.
        if cfg.homes.get(right.text) in loop.blocks:
            return None
        return test.detail if branch.labels[0] == onward else OPPOSITE[test.detail], left, right


def _bounded(found: _Range | None) -> _Range | None:
    return found if found and -_LARGEST < found.low <= found.high < _LARGEST else None
