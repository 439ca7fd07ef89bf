"""How far to unroll a loop so that `pack` finds whole words in it."""

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Counter, Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import bits, signed_value
from cgra.limits import MAX_UNROLL
from cgra.models.fabric import Fabric
from cgra.passes.lanes.fields import constant
from cgra.passes.lanes.words import word_bits
from cgra.passes.loop.unroll import Unroll

# The words of each array that an iteration moves, the likeliest first. One leaves memory ports
# idle in most loops, and four help where the rounding up of the II wastes much.
_WORDS = (2, 1, 4)
# Of an unrolled graph, before packing shrinks it to about a quarter.
_MOST_OPS = 600
# What runs between two rows takes slots in every iteration. So a row is unrolled further, until it
# has so many times those ops once it is packed.
ROW_OPS_PER_OTHER = 3
_LONG_FACTORS = 2


def lane_unrollings(dfg: Dfg, fabric: Fabric, between_rows: int = 0) -> list[Unroll]:
    """Those worth a try, the likeliest first. A factor of 1 packs the loop as it stands.

    In a flattened nest, only one copy keeps the ops that run `between_rows`.
    """
    if "packed_shuffle" not in fabric.units_with:
        return []
    accesses = [node for node in dfg.nodes if is_access(node)]
    narrow = [node for node in accesses if bits(node.opcode.on) in fabric.lanes]
    as_it_stands = [Unroll(1)] if len(narrow) > 1 or _splits_words(dfg) else []
    word = word_bits(fabric) // 8
    factors = set()
    for node in narrow:
        address = node.operands[0].source
        if isinstance(address, Counter) and isinstance(step := address.steps[-1], Const):
            size = abs(signed_value(step.bits, step.type))
            if 0 < size <= word:
                factors.add(word // (size & -size))
    if not factors or dfg.exit is not None:
        return as_it_stands
    # A large body may have room only to fill the words of its widest data.
    filling = dict.fromkeys([*(max(factors) * n for n in _WORDS), min(factors)])
    sizes = [n for n in filling if n * (len(dfg.nodes) - between_rows) <= _MOST_OPS]
    count = dfg.counts[-1]
    if isinstance(count, Const):
        sizes = [n for n in sizes if n <= count.bits]
        sizes.sort(key=lambda n: count.bits % n != 0)
        row_ops = max(len(dfg.nodes) - between_rows, 1)
        most = min(ROW_OPS_PER_OTHER * between_rows * max(factors) // row_ops, MAX_UNROLL)
        longer = range(max(factors) * (max(_WORDS) + 1), most + 1, max(factors))
        sizes += [n for n in longer if count.bits % n == 0][-_LONG_FACTORS:]
        found = [Unroll(n) for n in sizes]
    else:
        found = [Unroll(n, exact=n > 1) for n in sizes]
        # Only a single loop can start with a partial word.
        found += [Unroll(n) for n in sizes[:2] if len(dfg.counts) == 1]
    return list(dict.fromkeys((*found, *as_it_stands)))


def _splits_words(dfg: Dfg) -> bool:
    """Whether it shifts whole bytes out of a loaded word, as code that is packed by hand does."""
    loads = {node.name for node in dfg.nodes if is_access(node)}
    shifts = (node for node in dfg.nodes if node.opcode.name in ("lshr", "ashr"))
    counts = (constant(node.operands[1]) for node in shifts if node.operands[0].source in loads)
    return any(count and count % 8 == 0 for count in counts)
