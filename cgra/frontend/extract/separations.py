"""Keeps, in an irregular nest, what was proved about the accesses of each innermost loop.

Alone, a loop's addresses are affine. In the nest's graph they start again from values that only
the run knows, and no analysis could tell `a[j]` of this iteration from that of the next.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations

from cgra.dfg.analysis.dependences import Dependences, may_share
from cgra.dfg.analysis.trip_counts import trip_count
from cgra.dfg.control import Separation
from cgra.dfg.ops.table import effect
from cgra.frontend.extract.partition import Partition

# Stands for never. The way round the outer loop is always shorter.
_FAR = 64


def with_separations(built: Partition, loops: Iterable[Partition]) -> Partition:
    """`loops` are the nest's innermost ones, each alone."""
    assert built.dfg.control is not None
    found = tuple(each for loop in loops for each in _separations(built, loop))
    control = replace(built.dfg.control, separations=found)
    return replace(built, dfg=replace(built.dfg, control=control))


def _separations(nest: Partition, loop: Partition) -> Iterator[Separation]:
    # Alone, the loop may take a value in memory as fixed, because each launch checks for aliases.
    # The host cannot check each run of the loop within the nest, so no proof may rest on that.
    loads = {each for each in loop.early if each.opcode == "load"}
    if not (loads <= set(nest.early) and set(loop.cells) <= set(nest.cells)):
        return
    dfg = replace(loop.dfg, arrays=())
    if (trips := trip_count(dfg)) and not trips.assumptions:
        dfg = replace(dfg, counts=(trips.count,))
    alone = Dependences(dfg)
    nodes = {
        nest.accesses[key]: dfg.by_name[name]
        for key, name in loop.accesses.items()
        if key in nest.accesses
    }
    for before, after in permutations(nodes, 2):
        pair = nodes[before], nodes[after]
        in_nest = nest.dfg.by_name[before], nest.dfg.by_name[after]
        has_store = any(effect(node.opcode) == "writes" for node in pair)
        if has_store and may_share(nest.dfg, *in_nest):
            distance = alone.distance(*pair)
            if distance != 0:
                yield Separation(before, after, distance or _FAR)
