"""Unroll-and-jam: several iterations of outer loops run side by side, and share their loads.

With one access a cycle, a product of matrices waits for memory. A block of 2 × 2 results loads four
words for four multiplications, where the plain loop loads eight.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from cgra.codegen.words.homes import Homes
from cgra.dfg.graph import Counter, Dfg, Node
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import signed_value, size
from cgra.models.sequenced.instructions import WORD_BYTES

_FACTORS = (1, 2, 3, 4)
# Each copy needs a PE of its own for a multiplication, and the loads need the rest.
_MOST_COPIES = 8
# The two levels round the innermost, as in a product of matrices.
_LEVELS = 2


def jam_factors(dfg: Dfg, homes: Homes) -> Iterator[tuple[int, ...]]:
    """Factors for each level that memory allows. Values in registers may still forbid them."""
    levels = len(dfg.counts)
    if levels < 2 or dfg.live_outs:
        return
    choices = [
        [factor for factor in _FACTORS if factor == 1 or _may_jam(dfg, homes, level, factor)]
        if level >= levels - 1 - _LEVELS
        else [1]
        for level in range(levels - 1)
    ]
    for factors in product(*choices, [1]):
        if 1 < len(copies_of(factors)) <= _MOST_COPIES:
            yield factors


def copies_of(factors: Sequence[int]) -> list[tuple[int, ...]]:
    """For each copy, how far it is ahead at each level."""
    return list(product(*map(range, factors)))


def _may_jam(dfg: Dfg, homes: Homes, level: int, factor: int) -> bool:
    count = dfg.counts[level]
    if not isinstance(count, Const) or count.bits % factor:
        return False
    nodes = dfg.by_name
    if any(nodes[o.before].operands[0] != nodes[o.after].operands[0] for o in homes.orders):
        return False
    return all(
        point.depth > level and _is_apart(dfg, nodes[name], level)
        for name, point in homes.points.items()
    )


def _is_apart(dfg: Dfg, access: Node, level: int) -> bool:
    """Whether the level's iterations share no word, as each step clears all smaller ones."""
    address = access.operands[0]
    if not isinstance(address.source, Counter) or address.distance:
        return False
    moves = []
    for step, count in zip(address.source.steps, dfg.counts, strict=True):
        if not isinstance(step, Const) or (step.bits and not isinstance(count, Const)):
            return False
        trips = count.bits if isinstance(count, Const) else 1
        moves.append((abs(signed_value(step.bits, step.type)), trips))
    span = WORD_BYTES
    for stride, trips in sorted(move for move in moves if move[0]):
        if stride < span:
            return False
        span += stride * (trips - 1)
    return moves[level][0] > 0 and size(access.opcode.on) == WORD_BYTES
