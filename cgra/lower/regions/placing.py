"""The stage of lowering that gives a graph its regions, and points its accesses at them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.analysis.polynomial import Polynomial, Varying
from cgra.dfg.edit.editor import FreshNames, remove_dead
from cgra.dfg.formulas import TRUE, apply
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.table import effect
from cgra.dfg.pieces import whole
from cgra.dfg.regions import MOST_DIMENSIONS, Extent, MemoryRegion
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import PTR, bits
from cgra.dfg.verify import type_of
from cgra.lower.narrow.ranges import Ranges
from cgra.lower.regions.activity import Activities
from cgra.lower.regions.neighbours import grouped
from cgra.lower.regions.packing import PackedGroup, access_size, alignment_of
from cgra.lower.regions.stacks import stacked
from cgra.models.fabric import Fabric

# Each launch compares its regions in pairs, so a graph with more keeps its objects whole.
_MOST_REGIONS = 256
# A range of indices that is wider than any object says nothing.
_WIDEST_RANGE = 1 << 31
# Where transfers are free, a gap is skipped if it holds a whole word of this size.
_USUAL_BEAT = 8


def place_in_regions(dfg: Dfg, fabric: Fabric) -> Dfg:
    """Orders must have been found by now: packed addresses no longer show which accesses meet."""
    if not fabric.has_scratchpad or dfg.host_addresses or dfg.regions:
        return dfg
    finder = _RegionFinder(dfg, fabric)
    regions = tuple(dict.fromkeys(finder.regions()))
    if len(regions) > _MOST_REGIONS:
        return dfg

    def placed(node: Node) -> Node:
        if node.name not in finder.addresses:
            return node
        return replace(node, operands=(Operand(finder.addresses[node.name]), *node.operands[1:]))

    return remove_dead(replace(dfg, nodes=tuple(map(placed, dfg.nodes)), regions=regions))


class _RegionFinder:
    def __init__(self, dfg: Dfg, fabric: Fabric) -> None:
        self._dfg = dfg
        self._gap = fabric.costs.dma_bytes_per_cycle or _USUAL_BEAT
        self._affine = Affine(dfg)
        self._activities = Activities(self._affine)
        self._names = FreshNames(dfg)
        self.addresses: dict[str, Counter | Scalar] = {}

    def regions(self) -> Iterator[MemoryRegion]:
        alike = defaultdict[tuple[str, tuple[Polynomial, ...]], list[tuple[Node, Polynomial]]](list)
        for node in filter(is_access, self._dfg.nodes):
            address = node.operands[0]
            form = self._affine.form(address)
            steps = self._affine.steps(form)
            is_whole = bits(type_of(self._dfg, address)) == 64
            if steps and len(steps) <= MOST_DIMENSIONS and len(node.arrays) == 1 and is_whole:
                alike[node.arrays[0], steps].append((node, form.start))
            else:
                yield from self._unpacked(node, form)
        for (array, steps), starts in alike.items():
            yield from self._packed(array, starts, steps)

    def _packed(
        self, array: str, starts: Sequence[tuple[Node, Polynomial]], steps: tuple[Polynomial, ...]
    ) -> Iterator[MemoryRegion]:
        def live_in(role: str, type: str) -> LiveIn:
            return LiveIn(self._names.fresh(f"{array}.{role}"), type)

        for group in stacked(grouped(starts, steps)):
            packed = PackedGroup(group, self._affine, self._activities, self._gap, live_in)
            self.addresses |= packed.addresses()
            yield packed.region()

    def _unpacked(self, node: Node, address: Polynomial) -> Iterator[MemoryRegion]:
        arrays = node.arrays or [array.name for array in self._dfg.arrays]
        extent = self._reach(node, address) if len(arrays) == 1 else None
        writes = effect(node.opcode) == "writes"
        alignment = alignment_of([node])
        for array in arrays:
            yield MemoryRegion(array, "writes" if writes else "reads", extent, alignment=alignment)

    def _reach(self, node: Node, address: Polynomial) -> Extent | None:
        """The bytes that an indirect access can reach, where its indices are bounded."""
        if self._looks_at_pointers or bits(type_of(self._dfg, node.operands[0])) < 64:
            return None
        use = node.operands[0]
        if isinstance(use.source, Counter) and len(self._dfg.counts) == use.distance == 1:
            return self._reach_with_odd_start(node, use.source, use.initial[0])
        low = high = 0
        for atom in {atom for atom in address.atoms() if isinstance(atom, Varying)}:
            scale = address.factor_of(atom).constant
            bounds = self._bounds(atom)
            if scale is None or bounds is None:
                return None
            low += min(scale * bound for bound in bounds)
            high += max(scale * bound for bound in bounds)
            address -= Polynomial.of(atom) * scale
        span = self._affine.span(address)
        if span is None or span.is_exact != TRUE or high - low > _WIDEST_RANGE:
            return None
        bytes = apply("add", apply("sub", span.most, span.least), high - low + access_size(node))
        return Extent(apply("add", span.least, low), bytes)

    def _reach_with_odd_start(self, node: Node, later: Counter, first: Scalar) -> Extent | None:
        """For a counter whose first address is off its line, as that of a partial word is."""
        invariant = self._affine.invariant
        step = invariant(later.steps[0])
        span = self._affine.span(self._affine.form(Operand(later)) - step)
        if span is None or self._dfg.exit is not None or not 0 < (step.constant or 0) < 1 << 16:
            return None
        off_line = (invariant(whole(first)) - invariant(whole(later.start)) + step).scalar()
        moved = apply("add", span.least, off_line)
        low = apply("smin", span.least, moved)
        high = apply("add", apply("smax", span.most, moved), access_size(node))
        return Extent(low, apply("sub", high, low))

    def _bounds(self, atom: Varying) -> tuple[int, int] | None:
        source = atom.operand.source
        if not isinstance(source, str) or source not in self._dfg.by_name:
            return None
        low, high = self._ranges.range(atom.operand)
        if low < 0 and not atom.signed:
            return 0, (1 << bits(type_of(self._dfg, atom.operand))) - 1
        return low, high

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self._dfg, 64)

    @cached_property
    def _looks_at_pointers(self) -> bool:
        """Only in a whole object does every pointer have an address in the scratchpad."""
        dfg = self._dfg
        tests = (node for node in dfg.nodes if node.opcode.name in ("icmp", "umin", "umax"))
        types = [out.type for out in dfg.live_outs] + [node.opcode.on for node in tests]
        return PTR in types
