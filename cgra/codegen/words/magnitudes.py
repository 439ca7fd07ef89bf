"""An interval for each value, which says where a mask or a test for overflow is needless.

Carried values start from their initial values and grow until nothing changes. A bound that still
moves goes to the next power of two, which is where bitwise recurrences settle, and later to the
end of its type. This is widening with thresholds.
"""

from itertools import count

from cgra.codegen.words.word import WORD_BITS
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.intervals import hull, kept, whole
from cgra.dfg.ops.opcode import Range
from cgra.dfg.ops.table import result_range
from cgra.dfg.types import bits
from cgra.lower.narrow.ranges import Ranges

# A value takes a round for each recurrence that it passes on its way, and few pass more.
_ROUNDS_BY_POWERS = 6


class Magnitudes:
    """The signed interval of each operand of a graph, in its own type."""

    def __init__(self, dfg: Dfg) -> None:
        self._immediates = Ranges(dfg, WORD_BITS)
        self._ranges: dict[str, Range] = {}
        nodes = [node for node in dfg.nodes if bits(node.opcode.type)]
        for round in count():
            if not sum(self._grows(node, round) for node in nodes):
                break

    def of(self, use: Operand) -> Range:
        if not isinstance(use.source, str):
            return self._immediates.range(use)
        known = [self._ranges[use.source]] if use.source in self._ranges else []
        return hull([*known, *(self._immediates.range(Operand(each)) for each in use.initial)])

    def _grows(self, node: Node, round: int) -> bool:
        type = node.opcode.type
        found = result_range(node.opcode, [self.of(operand) for operand in node.operands])
        before = self._ranges.get(node.name)
        low, high = hull([found, before or found, (0, 0) if node.predicate else found])
        if (low, high) == before:
            return False
        if before and round > _ROUNDS_BY_POWERS:
            low = low if low == before[0] else whole(type)[0]
            high = high if high == before[1] else whole(type)[1]
        elif before:
            low = 0 if low >= 0 else -(1 << (~low).bit_length())
            high = (1 << max(high, 0).bit_length()) - 1
        self._ranges[node.name] = kept((low, high), type)
        return True
