"""Keeps, in an irregular nest, what was proved about the accesses of each innermost loop.

Alone, a loop's addresses are affine. In the nest's graph they start again from values that only
the run knows, and no analysis could tell `a[j]` of this iteration from that of the next.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations, product

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import Dependences, may_share
from cgra.dfg.analysis.trip_counts import trip_count
from cgra.dfg.control import Separation
from cgra.dfg.ops.table import effect
from cgra.frontend.extract.partition import Partition

# Stands for never. The way round the outer loop is always shorter.
_FAR = 64


class LoopProofs:
    """What the dependence analysis proves of an innermost loop alone, with no check at launch."""

    def __init__(self, loop: Partition) -> None:
        self._loop = loop
        # Even that two pointers lead to different objects holds only if the nest's graph says so.
        self._dfg = replace(loop.dfg, arrays=())
        if (trips := trip_count(self._dfg)) and not trips.assumptions:
            self._dfg = replace(self._dfg, counts=(trips.count,))
        self._dependences = Dependences(self._dfg)

    def has_carried_order(self) -> bool:
        """Whether a load may read what the iteration before has stored."""
        dfg = self._loop.dfg
        stores = (node for node in dfg.nodes if effect(node.opcode) == "writes")
        loads = (node for node in dfg.nodes if effect(node.opcode) == "reads")
        return any(
            may_share(dfg, store, load) and self._dependences.distance(store, load) == 1
            for store, load in product(stores, loads)
        )

    def are_lost_in(self, counted: Partition) -> bool:
        """Whether a counted nest would make a load wait for a store that it is proved to miss.

        So it is when rows start at places from data, which leaves their addresses not affine.
        """
        dfg = counted.dfg
        kept = [each for each in self.separations(counted) if each.distance > 1]
        pairs = [(dfg.by_name[each.before], dfg.by_name[each.after]) for each in kept]
        pairs = [pair for pair in pairs if effect(pair[1].opcode) == "reads"]
        if not pairs:
            return False
        form = Affine(dfg, speculative=True).form
        return any(not form(node.operands[0]).is_affine for pair in pairs for node in pair)

    def separations(self, nest: Partition) -> Iterator[Separation]:
        loop = self._loop
        # Alone, the loop may take a value in memory as fixed, since each launch checks for aliases.
        # The host cannot check each run of the loop in the nest, so no proof may rest on that.
        loads = {each for each in loop.early if each.opcode == "load"}
        if not (loads <= set(nest.early) and set(loop.cells) <= set(nest.cells)):
            return
        alone = {
            nest.dfg.by_name[nest.accesses[key]]: self._dfg.by_name[name]
            for key, name in loop.accesses.items()
            if key in nest.accesses
        }
        for before, after in permutations(alone, 2):
            has_store = "writes" in (effect(before.opcode), effect(after.opcode))
            if has_store and may_share(nest.dfg, before, after):
                distance = self._dependences.distance(alone[before], alone[after])
                if distance != 0:
                    yield Separation(before.name, after.name, distance or _FAR)


def with_separations(nest: Partition, loops: Iterable[LoopProofs]) -> Partition:
    assert nest.dfg.control is not None
    found = tuple(each for loop in loops for each in loop.separations(nest))
    control = replace(nest.dfg.control, separations=found)
    return replace(nest, dfg=replace(nest.dfg, control=control))
