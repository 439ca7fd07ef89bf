"""The parts of its arrays that a launch touches, and where the graph expects them to lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cgra.dfg.formulas import FALSE
from cgra.dfg.scalars import LiveIn, Scalar

# The most dimensions of a region, besides its rows' bytes. The runtime has room for so many.
MOST_DIMENSIONS = 6


@dataclass(frozen=True)
class Dimension:
    """A repetition of a region's rows: `count` times, `stride` bytes apart in the host's memory.

    Each launch is told their `pitch`, which is how far apart they lie in the scratchpad.
    """

    count: Scalar
    stride: Scalar
    pitch: LiveIn


@dataclass(frozen=True)
class Extent:
    """A row of `bytes` bytes at the host's address `start`, repeated along each dimension.

    It may reach outside its object, where only accesses that are switched off can go.
    """

    start: Scalar
    bytes: Scalar
    dimensions: tuple[Dimension, ...] = ()


@dataclass(frozen=True)
class MemoryRegion:
    """What some accesses touch of `array` in one launch: an `extent`, or else the whole object.

    A *packed* region has a `base`, which each launch is told: the scratchpad's address of the
    extent's start. Its accesses count from there, in pitches. Any other region keeps the host's
    layout, and its accesses count from the array's own pointer.

    The region is `filled` if the launch is certain to store every byte and loads none, so that
    nothing has to be fetched. Its layout keeps accesses of up to `alignment` bytes aligned.
    """

    array: str
    use: Literal["reads", "writes"]
    extent: Extent | None = None
    base: LiveIn | None = None
    filled: Scalar = FALSE
    alignment: int = 8

    def words(self) -> Iterator[Scalar]:
        """What the host computes for each launch, in the order in which the runtime takes it."""
        if self.extent:
            yield from (self.extent.start, self.extent.bytes, self.filled)
            for each in self.extent.dimensions:
                yield from (each.count, each.stride)

    def layout(self) -> Iterator[tuple[LiveIn, Scalar]]:
        """What the runtime answers, each with the value that it has in the host's own layout."""
        if self.extent and self.base:
            yield self.base, self.extent.start
            yield from ((each.pitch, each.stride) for each in self.extent.dimensions)
