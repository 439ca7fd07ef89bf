"""Estimates what an innermost loop's data costs to move, for any jams and tiles round it.

The scratchpad keeps what was used last. So data is used again from one iteration of a loop to the
next just if all that one iteration touches fits. The outermost loop for which that holds decides:
each of its runs moves its footprint once. This is the usual working-set model of blocked nests.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf, prod
from typing import NamedTuple

from cgra.models.fabric import Fabric
from cgra.nest.tree import accesses_in
from cgra.tune.nests.levels import Level
from cgra.tune.nests.operations import NestOp
from cgra.tune.nests.work import NestWork

# For each loop that is jammed or tiled, the factor or the size. A size counts jammed iterations.
ByLevel = Mapping[Level, int]
# How many values each index takes.
Extents = Mapping[str, float]

# The rest of the scratchpad goes to alignment and to skews against the banks.
_USABLE = 0.97
# A launch that is cut keeps what it repeats in whole, if that leaves its pieces enough of the room.
_MOST_KEPT = 0.7
# About what the runtime charges the host to set up a transfer, and to look a region up.
_HOST_CYCLES_PER_TRANSFER = 30
_HOST_CYCLES_PER_REGION = 14
# Fitted to a product: a sum that waits in memory between two launches, with the host's spills.
_HOST_CYCLES_PER_KEPT_ELEMENT = 6


class LoopSpeed(NamedTuple):
    """An innermost loop's cycles if its data were in place, and those of one more launch."""

    cycles: float
    launch: float


@dataclass(frozen=True)
class _Box:
    """The accesses to one array that move alike.

    `strides` are in bytes, shortest first. The accesses lie up to `halo` steps apart along each,
    and in so many `layers` besides. Each byte makes `trips` between the memories: in, out or both.
    """

    element: int
    strides: tuple[tuple[str, int], ...]
    halo: tuple[int, ...]
    layers: int
    trips: int

    def size(self, extents: Extents) -> float:
        size: float = self.element
        reach = size
        for (index, stride), halo in zip(self.strides, self.halo, strict=True):
            count = extents.get(index, 1) + halo
            reach += stride * (count - 1)
            size = min(size * count, reach)
        return size * self.layers


class _Turn(NamedTuple):
    """A loop as it will run: the name of its index, its trips, and the values that they cover."""

    name: str
    trips: float
    values: float


class LoopTraffic:
    """The transfers of the innermost loop of one `chain` of levels."""

    def __init__(self, chain: Sequence[Level], work: NestWork, fabric: Fabric) -> None:
        self._chain = chain
        self._costs = fabric.costs
        self._room = _USABLE * (fabric.memory.size or inf)
        self._boxes = list(_boxes(chain, work))
        self._kept = len(chain[-1].loop.carried)

    def cycles(self, speed: LoopSpeed, factors: ByLevel, sizes: ByLevel) -> float:
        """What the scratchpad adds to the loop's cycles in one run of the nest."""
        turns = self._turns(factors, sizes)
        extents = _extents(turns, {level.loop.index: n for level, n in factors.items()})
        in_launch = [box.size(extents[-2]) for box in self._boxes]
        launches = prod(turn.trips for turn in turns[:-1])
        at = self._outermost_with_reuse(extents, in_launch)
        runs = prod(turn.trips for turn in turns[:at])
        fetched = [runs * box.size(extents[at]) for box in self._boxes]
        pieces = self._pieces(sum(in_launch), sum(fetched) / launches)
        moved = [size * box.trips for size, box in zip(fetched, self._boxes, strict=True)]
        transfers = pieces * sum(total / one for total, one in zip(moved, in_launch, strict=True))
        uncut = launches * turns[-1].trips / max(self._chain[-1].mean_trips, 1)
        restart = speed.launch + self._kept * self._copies(factors) * _HOST_CYCLES_PER_KEPT_ELEMENT
        added = (launches - uncut) * restart + launches * (pieces - 1) * speed.launch
        if not (rate := self._costs.dma_bytes_per_cycle):
            return added
        set_up = transfers * _HOST_CYCLES_PER_TRANSFER
        set_up += launches * pieces * len(moved) * _HOST_CYCLES_PER_REGION
        dma = sum(moved) / rate + transfers * self._costs.dma_setup
        if not self._costs.dma_overlap:
            return added + set_up + dma
        # The DMA stands still during the host's own code, and until a launch's first transfer.
        idle = (launches - uncut) * (restart - speed.launch)
        idle += launches * (speed.launch + pieces * _HOST_CYCLES_PER_TRANSFER)
        added += launches * pieces * len(moved) * _HOST_CYCLES_PER_REGION
        return max(added, max(dma, set_up) + idle - speed.cycles)

    def _copies(self, factors: ByLevel) -> int:
        return prod(factors.get(level, 1) for level in self._chain)

    def _turns(self, factors: ByLevel, sizes: ByLevel) -> list[_Turn]:
        first = next((at for at, level in enumerate(self._chain) if level in sizes), 0)
        outer: list[_Turn] = []
        inner: list[_Turn] = []
        for at, level in enumerate(self._chain):
            index = level.loop.index
            values = max(level.mean_trips, 1)
            trips = max(values / factors.get(level, 1), 1)
            if tiles := ceil(trips / (sizes.get(level) or inf)):
                outer.append(_Turn(index, tiles, values))
                trips /= tiles
                values /= tiles
            (outer if at < first else inner).append(_Turn(index, trips, values))
        return outer + inner

    def _outermost_with_reuse(self, extents: Sequence[Extents], in_launch: Sequence[float]) -> int:
        """Its position. It is the innermost loop's if no launch leaves anything for the next."""
        at = len(extents) - 2
        if not at:
            return at
        at -= 1
        streamed = self._streamed(extents, at)
        held = sum(in_launch)
        if held > self._room and held - streamed > _MOST_KEPT * self._room:
            return at + 1
        # New data comes in before the old has had its last use, and a launch earlier under overlap.
        ahead = streamed * (1.5 if self._costs.dma_overlap else 0.5)
        while at and sum(box.size(extents[at]) for box in self._boxes) + ahead <= self._room:
            at -= 1
        return at

    def _streamed(self, extents: Sequence[Extents], at: int) -> float:
        """The bytes of a launch that the one before did not touch."""
        outer = (each for each in reversed(extents[: at + 1]) if each != extents[at + 1])
        wider = next(outer, extents[at + 1])
        sizes = ((box.size(extents[at + 1]), box.size(wider)) for box in self._boxes)
        return sum(one for one, more in sizes if more > one)

    def _pieces(self, held: float, fetched: float) -> int:
        """What is not fetched stays in whole. Under overlap, the next piece needs room too."""
        copies = 2 if self._costs.dma_overlap else 1
        fetched = min(fetched, held)
        return max(ceil(copies * fetched / max(self._room - held + fetched, 1)), 1)


def _extents(turns: Sequence[_Turn], jammed: Extents) -> list[Extents]:
    """What one run of each loop covers, and last what one innermost iteration does."""
    extents = [jammed]
    for turn in reversed(turns):
        extents.insert(0, {**extents[0], turn.name: turn.values})
    return extents


def _boxes(chain: Sequence[Level], work: NestWork) -> Iterator[_Box]:
    """An element that stays the same throughout a launch is the host's to load and to store."""
    loop = chain[-1].loop
    steps = {level.loop.index: level.loop.step for level in chain}
    elements = {access.array: access.size for access in accesses_in(loop.body)}
    alike = defaultdict[tuple[str, frozenset[tuple[str, int]]], list[NestOp]](list)
    for each in work.operations(loop):
        if each.stream and each.stream.slope(loop.index):
            alike[each.stream.array, each.stream.slopes].append(each)
    for (array, slopes), accesses in alike.items():
        strides = [(index, abs(slope * steps.get(index, 0))) for index, slope in slopes]
        strides = sorted((each for each in strides if each[1]), key=lambda each: each[::-1])
        offsets = [each.stream.offset for each in accesses if each.stream]
        offsets = [each - offsets[0] for each in offsets]
        halo = []
        for _, stride in reversed(strides):
            rows = [round(each / stride) for each in offsets]
            halo.append(max(rows) - min(rows))
            offsets = [each - row * stride for each, row in zip(offsets, rows, strict=True)]
        trips = len({each.name for each in accesses})
        yield _Box(elements[array], tuple(strides), tuple(halo[::-1]), len(set(offsets)), trips)
