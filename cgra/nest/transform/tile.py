"""Tiling: a nest runs block by block, so that a block's data is used again while it is at hand.

    for (i) for (j) B(i, j);

becomes, with sizes of 8 and 16,

    for (I += 8) for (J += 16) for (i = I; i < I + 8; i++) for (j = J; j < J + 16; j++) B(i, j);

The last tile of each loop stops at the loop's own bound, so there is no second copy of the body.

Within a tile the order stays. But a later tile of an inner loop now comes after all iterations of
the outer loop's tile. So no dependence within that may lead to an earlier inner iteration.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from cgra.nest.dependences import Dependence
from cgra.nest.ranges import highest, lowest
from cgra.nest.symbols import symbol, symbols_in
from cgra.nest.transform.step import ALWAYS_SHOWN, Surroundings, Transformation
from cgra.nest.transform.tile_band import BandMaker, band_of, nested
from cgra.nest.tree import Body, CountedLoop, NestError

# No array has more elements.
_Size = Annotated[int, Field(ge=0, le=1 << 30)]


@dataclass(frozen=True)
class TileNest(Transformation):
    """Run a loop and those within it in blocks of so many iterations; 0 leaves a loop whole."""

    first: _Size = field(default=16, metadata=ALWAYS_SHOWN)
    second: _Size | None = None
    third: _Size | None = None
    fourth: _Size | None = None

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        sizes = self._sizes(loop)
        parts = BandMaker(surroundings, len(sizes)).split(loop)
        tiled = [_tiled(band_of(part)[: len(sizes)], sizes, surroundings) for part in parts]
        if tiled == parts:
            raise NestError(f"no loop within {loop.origin} always runs and is longer than its tile")
        return *before, *tiled

    def _sizes(self, loop: CountedLoop) -> list[int]:
        """One for each loop down to the last that is cut. A single size holds for all loops."""
        inner = (self.second, self.third, self.fourth)
        if loop.level == 1:
            raise NestError(f"{loop.origin} has no loop within it")
        if all(size is None for size in inner):
            inner = (self.first, self.first, self.first)
        elif any(inner[loop.level - 1 :]):
            raise NestError(f"{loop.origin} is of level {loop.level}, and there are more sizes")
        sizes = [self.first, *(size or 0 for size in inner[: loop.level - 1])]
        if not any(sizes[1:]):
            raise NestError("a size for the outer loop alone would change no order")
        while not sizes[-1]:
            sizes.pop()
        return sizes


def _tiled(
    band: Sequence[CountedLoop], wanted: Sequence[int], surroundings: Surroundings
) -> CountedLoop:
    sizes = [
        size if _is_longer(loop, size) else 0 for loop, size in zip(band, wanted, strict=False)
    ]
    if len(band) < len(wanted) or not any(sizes[1:]):
        return band[0]
    for at, loop in enumerate(band):
        if any(inner := sizes[at + 1 :]):
            is_reversed = partial(_leads_to_an_earlier_tile, inner)
            surroundings.require_order(loop, is_reversed, sizes[at] or None, tuple(band[:at]))
    tiles: list[CountedLoop] = []
    points: list[CountedLoop] = []
    for loop, size in zip(band, sizes, strict=True):
        if size:
            tiles.append(_over_tiles(loop, size, points, surroundings))
        points.append(_within_tile(loop, tiles[-1], points) if size else loop)
    return nested([*tiles, *points], band[-1].body)


def _is_longer(loop: CountedLoop, size: int) -> bool:
    """What unroll-and-jam leaves over is too short to cut."""
    return not loop.remainder_of and (loop.trips is None or loop.trips > size)


def _leads_to_an_earlier_tile(inner_sizes: Sequence[int], dependence: Dependence) -> bool:
    inner = zip(inner_sizes, dependence.directions[1:], strict=False)
    return any(size and direction == ">" for size, direction in inner)


def _over_tiles(
    loop: CountedLoop, size: int, outer: Sequence[CountedLoop], surroundings: Surroundings
) -> CountedLoop:
    """It covers all the values that the index has in any iteration of the `outer` loops."""
    # A tile may reach past the greatest value of the loop's own index.
    index = surroundings.new_variable(loop.index, "i64")
    earliest, latest = (lowest, highest) if loop.step > 0 else (highest, lowest)
    return CountedLoop(
        index=index,
        type="i64",
        start=earliest(loop.start, outer).value,
        stop=latest(loop.stop, outer).value,
        step=size * loop.step,
        body=(),
        carried=frozenset(),
        origin=loop.origin,
        history=loop.history,
    )


def _within_tile(
    loop: CountedLoop, tiles: CountedLoop, outer: Sequence[CountedLoop]
) -> CountedLoop:
    index = symbol(loop.index)
    start = symbol(tiles.index)
    stop = start + tiles.step
    if symbols_in(loop.start) & {each.index for each in outer}:
        # Its steps need not meet the tile's start, so it keeps its own bounds.
        limits = ((index - start) * loop.direction, (stop - index) * loop.direction - 1)
        return replace(loop, limits=loop.limits + limits)
    trips = loop.whole_trips
    if trips is not None and trips * loop.step % tiles.step == 0:
        return replace(loop, start=start, stop=stop)
    limit = (loop.stop - index) * loop.direction - 1
    return replace(loop, start=start, stop=stop, limits=(*loop.limits, limit))
