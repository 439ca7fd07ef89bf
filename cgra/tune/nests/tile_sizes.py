"""Chooses the tiles of a nest whose other steps are settled, by the estimate of its traffic.

The busiest innermost loop chooses first. Whether tiles are legal depends on which loops they cut,
and hardly on their sizes, so only the best sizes for each choice of loops are put to the test.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil
from typing import NamedTuple

from cgra.nest.applying import Application
from cgra.nest.tree import LoopNest
from cgra.passes.pipeline import schedule_in
from cgra.tune.nests.estimate import Factors, NestEstimator
from cgra.tune.nests.levels import Level
from cgra.tune.nests.traffic import ByLevel

# Tiles of more loops than a matrix product has seldom fit a scratchpad.
_MOST_LOOPS = 3
# Of an outer loop, in jammed iterations. An innermost loop is cut into so many equal parts.
_SIZES = (1, 2, 3, 4, 6, 8, 16, 32)
_PARTS = (2, 3, 4, 6, 8, 16, 32, 64)
_SHORTEST_LAUNCH = 12
# The share of a nest's cycles that tiles must save. They may cost further loops, by distribution.
_LEAST_GAIN = 0.05
_MOST_TESTS = 4


class TileChoice(NamedTuple):
    """Steps that follow the jams, and the nest's estimated cycles with them."""

    steps: tuple[str, ...]
    cycles: float


def best_tiling(
    nest: LoopNest, jam_steps: Sequence[str], estimator: NestEstimator, factors: Factors
) -> TileChoice:
    """`jam_steps` give the nest its `factors`."""
    best = TileChoice((), estimator.cycles_with_transfers(factors))
    least_gain = _LEAST_GAIN * best.cycles
    busiest = sorted(estimator.traffic, key=lambda chain: -chain[-1].iterations)
    # The chains down to each loop that has a step. A step changes the levels of those round it.
    tiled: list[tuple[Level, ...]] = []
    jammed = None
    for chain in busiest:
        if estimator.moving(chain, factors, {}) < least_gain:
            continue
        for saved, sizes in _best_sizes(chain, estimator, factors)[:_MOST_TESTS]:
            above = chain[: len(chain) - len(sizes) + 1]
            if saved < least_gain or any(_are_related(above, other) for other in tiled):
                continue
            step = _step(sizes)
            # A test of the jammed nest is slow, and hardly ever passes where this one fails.
            if _after(nest, [step]).body == nest.body:
                continue
            jammed = jammed or _after(nest, jam_steps)
            if _after(jammed, [step]).body != jammed.body:
                tiled.append(above)
                best = TileChoice((*best.steps, step), best.cycles - saved)
                break
    return best


def _best_sizes(
    chain: tuple[Level, ...], estimator: NestEstimator, factors: Factors
) -> list[tuple[float, ByLevel]]:
    """For each choice of loops to cut, the cycles saved and the sizes, with the best first."""
    untiled = estimator.moving(chain, factors, {})
    best: dict[tuple[bool, ...], tuple[float, ByLevel]] = {}
    for sizes in _candidates(chain, factors):
        saved = untiled - estimator.moving(chain, factors, sizes)
        cut = tuple(map(bool, sizes.values()))
        if cut not in best or saved > best[cut][0]:
            best[cut] = saved, sizes
    return sorted(best.values(), key=lambda each: -each[0])


def _candidates(chain: tuple[Level, ...], factors: Factors) -> Iterator[ByLevel]:
    """Sizes for the last few levels, of which an inner one is cut. Large tiles come first."""
    for depth in range(2, min(len(chain), _MOST_LOOPS) + 1):
        band = chain[-depth:]
        for sizes in product(*(_sizes(level, factors.get(level, 1)) for level in band)):
            if any(sizes[1:]):
                yield dict(zip(band, sizes, strict=True))


def _sizes(level: Level, factor: int) -> list[int]:
    trips = max(visit.trips for visit in level.visits) // factor
    if level.inner:
        return [0, *(size for size in reversed(_SIZES) if size < trips)]
    return [0, *(ceil(trips / parts) for parts in _PARTS if trips >= parts * _SHORTEST_LAUNCH)]


def _step(sizes: ByLevel) -> str:
    named = zip(("first", "second", "third"), sizes.values(), strict=False)
    options = ",".join(f"{name}={size}" for name, size in named)
    return f"tile({options},{next(iter(sizes)).address})"


def _are_related(first: Sequence[Level], second: Sequence[Level]) -> bool:
    """Whether one's last loop is round the other's, or goes by the same address."""
    return first[-1] in second or second[-1] in first or first[-1].address == second[-1].address


def _after(nest: LoopNest, calls: Sequence[str]) -> LoopNest:
    for step in schedule_in(",".join(calls)):
        nest = Application(nest, 0, step.transformation).nest
    return nest
