"""The region of a group of neighbours, and their addresses once it lies packed.

Each level that moves the accesses is one dimension of the region. A level whose step leaves no gap
worth skipping only makes the rows longer. For `a[i][j]` over 4 × 8 of a matrix of 100 × 100 ints:

    in the host's memory     a + 400 i + 4 j       4 rows of 32 bytes, with a stride of 400
    in the scratchpad        base + pitch i + 4 j

The runtime chooses `base` and `pitch` for each launch. The pitch is 32 in a buffer of the region's
own, and more where it lies inside a larger one that is there already.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import combinations
from math import prod
from typing import NamedTuple

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.formulas import FALSE, apply, compare
from cgra.dfg.graph import Counter, Node
from cgra.dfg.ops.table import effect
from cgra.dfg.regions import Dimension, Extent, MemoryRegion
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import PTR, size
from cgra.lower.regions.activity import Activities, Activity, IndexRange
from cgra.lower.regions.neighbours import Neighbours, Position

_WIDEST_ALIGNMENT = 8


class _Access(NamedTuple):
    node: Node
    position: Position
    activity: Activity


class _Axis(NamedTuple):
    """How one level moves the accesses: by `copies` times `unit` bytes in each step."""

    level: int
    unit: Polynomial
    copies: int

    def place(self, access: _Access, index: Polynomial) -> Polynomial:
        """In units from the group's origin."""
        return index * self.copies + int(access.position.steps[self.level] * self.copies)


def access_size(node: Node) -> int:
    return size(node.opcode.on if effect(node.opcode) == "writes" else node.opcode.type)


def alignment_of(nodes: Iterable[Node]) -> int:
    return min(max(access_size(node) & -access_size(node) for node in nodes), _WIDEST_ALIGNMENT)


class PackedGroup:
    """The packed form of some neighbours. Gaps of fewer than `gap` bytes move with the data."""

    def __init__(
        self,
        group: Neighbours,
        affine: Affine,
        activities: Activities,
        gap: int,
        live_in: Callable[[str, str], LiveIn],
    ) -> None:
        self._group = group
        self._affine = affine
        moves_in_rows = bool(group.steps[affine.levels - 1].terms)
        # The level of a stack's rows has one iteration.
        one = Polynomial.of(1)
        stack = (IndexRange(Polynomial(), one, one),) * (len(group.steps) - affine.levels)
        self._accesses = [
            _Access(node, position, activities.of(node, moves_in_rows) + stack)
            for node, position in group.members
        ]
        # The axes within a row, and the others, and whether no two steps in a row overlap.
        self._inner: list[_Axis] = []
        self._outer: list[_Axis] = []
        self._is_apart = True
        levels = enumerate(activities.always + stack)
        self._sort_axes([each.end - self._idle_at(level) for level, each in levels], gap)
        self._base = live_in("base", PTR)
        self._pitches = [live_in("pitch", "i64") for _ in self._outer]
        self._low = self._extreme("smin", (self._row_ends(each)[0] for each in self._accesses))
        self._lows = [
            self._extreme("smin", (_ends(axis, each)[0] for each in self._accesses))
            for axis in self._outer
        ]

    def region(self) -> MemoryRegion:
        nodes = [access.node for access in self._accesses]
        high = self._extreme("smax", (self._row_ends(each)[1] for each in self._accesses))
        start = self._group.origin + self._low
        volume = high - self._low
        dimensions = []
        for axis, low, pitch in zip(self._outer, self._lows, self._pitches, strict=True):
            last = self._extreme("smax", (_ends(axis, each)[1] for each in self._accesses))
            start += axis.unit * low
            volume *= last - low + 1
            dimensions.append(Dimension((last - low + 1).scalar(), axis.unit.scalar(), pitch))
        effects = {effect(node.opcode) for node in nodes}
        return MemoryRegion(
            array=nodes[0].arrays[0],
            use="writes" if "writes" in effects else "reads",
            extent=Extent(start.scalar(PTR), (high - self._low).scalar(), tuple(dimensions)),
            base=self._base,
            filled=FALSE if "reads" in effects else self._fills(volume),
            alignment=alignment_of(nodes),
        )

    def addresses(self) -> dict[str, Counter | Scalar]:
        """Each access's address in the scratchpad, by the node's name."""
        steps = list(self._group.steps)
        for axis, pitch in zip(self._outer, self._pitches, strict=True):
            steps[axis.level] = Polynomial.of(pitch) * axis.copies
        scalars = tuple(step.scalar(PTR) for step in steps[: self._affine.levels])
        moves = any(step.terms for step in steps[: self._affine.levels])
        starts = ((each.node.name, self._start(each).scalar(PTR)) for each in self._accesses)
        return {name: Counter(PTR, start, scalars) if moves else start for name, start in starts}

    def _start(self, access: _Access) -> Polynomial:
        zero = Polynomial()
        start = Polynomial.of(self._base) + access.position.bytes - self._low
        for axis in self._inner:
            start += axis.unit * axis.place(access, zero)
        for axis, low, pitch in zip(self._outer, self._lows, self._pitches, strict=True):
            start += Polynomial.of(pitch) * (axis.place(access, zero) - low)
        return start

    def _idle_at(self, level: int) -> int:
        """The first iterations that all accesses sit out. They must not close a gap in the rows."""
        return min(each.activity[level].first.constant or 0 for each in self._accesses)

    def _sort_axes(self, counts: list[Polynomial], gap: int) -> None:
        """From the shortest step up, each axis that continues the row joins it."""
        group = self._group
        axes = []
        for level, step in enumerate(group.steps):
            if step.terms:
                copies = group.copies(level)
                unit = step.divided(copies)
                assert unit is not None
                axes.append(_Axis(level, unit, copies))
        axes.sort(key=lambda axis: (axis.unit.constant is None, abs(axis.unit.offset)))
        ends = [_bytes_of(access) for access in self._accesses]
        least = max(end.stop for end in ends) - min(end.start for end in ends)
        width = Polynomial.of(least)
        for axis in axes:
            is_constant = axis.unit.constant is not None
            length = axis.unit * _sign(axis)
            spare = (length - width).constant
            if spare == 0 or (is_constant and length.offset - least < gap):
                self._inner.append(axis)
                self._is_apart &= spare is not None and spare >= 0
                places = [axis.place(each, Polynomial()).offset for each in self._accesses]
                reach = (counts[axis.level] - 1) * axis.copies + max(places) - min(places)
                width += length * reach
                least = width.constant or least
            else:
                self._outer.append(axis)

    def _row_ends(self, access: _Access) -> tuple[Polynomial, Polynomial]:
        """Its first byte in a row, and the one after its last."""
        bytes = _bytes_of(access)
        low = Polynomial.of(bytes.start)
        high = Polynomial.of(bytes.stop)
        for axis in self._inner:
            first, last = _ends(axis, access)[:: _sign(axis)]
            low += axis.unit * first
            high += axis.unit * last
        return low, high

    def _extreme(self, op: str, values: Iterable[Polynomial]) -> Polynomial:
        """The `smin` or `smax`. Values that differ by a constant need no op."""
        choose = min if op == "smin" else max
        offsets: dict[Polynomial, int] = {}
        for value in values:
            varying = value - value.offset
            offsets[varying] = choose(offsets.get(varying, value.offset), value.offset)
        candidates = [varying + offset for varying, offset in offsets.items()]
        if len(candidates) == 1:
            return candidates[0]
        scalars = [each.scalar() for each in candidates]
        # In pairs, which keeps the expression shallow.
        while len(scalars) > 1:
            pairs = (scalars[at : at + 2] for at in range(0, len(scalars), 2))
            scalars = [reduce(lambda a, b: apply(op, a, b), pair) for pair in pairs]
        return self._affine.invariant(scalars[0])

    def _fills(self, volume: Polynomial) -> Scalar:
        """Stores that never meet fill the region if they store as many bytes as it has."""
        if self._affine.dfg.exit is not None or not self._is_apart:
            return FALSE
        if any(self._may_meet(*pair) for pair in combinations(self._accesses, 2)):
            return FALSE
        moving = {axis.level for axis in (*self._inner, *self._outer)}
        stored = Polynomial()
        for access in self._accesses:
            trips = []
            for level, indices in enumerate(access.activity):
                if level in moving:
                    trips.append(indices.certain)
                elif indices.certain != self._affine.counts[level]:
                    return FALSE
            stored += prod(trips, start=Polynomial.of(access_size(access.node)))
        missing = volume - stored
        return compare("eq", missing.scalar(), 0) if stored.terms else FALSE

    def _may_meet(self, one: _Access, other: _Access) -> bool:
        first, second = _bytes_of(one), _bytes_of(other)
        steps = list(zip(one.position.steps, other.position.steps, strict=True))
        levels = self._affine.levels
        in_one_row = all((a - b).denominator == 1 for a, b in steps[:levels])
        in_one_row &= all(a == b for a, b in steps[levels:])
        return in_one_row and first.start < second.stop and second.start < first.stop


def _bytes_of(access: _Access) -> range:
    return range(access.position.bytes, access.position.bytes + access_size(access.node))


def _sign(axis: _Axis) -> int:
    return -1 if (axis.unit.constant or 0) < 0 else 1


def _ends(axis: _Axis, access: _Access) -> tuple[Polynomial, Polynomial]:
    """Its first and last place along the axis."""
    indices = access.activity[axis.level]
    return axis.place(access, indices.first), axis.place(access, indices.end - 1)
