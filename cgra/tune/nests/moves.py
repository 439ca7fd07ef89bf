"""The steps that may be worth trying on a loop. Unroll-and-jam comes after them all.

A move is a function that looks at one loop and gives pipelines. It need not know whether they are
legal or whether they gain: the transformation decides the first, and the estimate the second. It
only spares them the steps that make no sense there. To have a new transformation searched, add
such a function to `MOVES`.
"""

from collections.abc import Callable, Iterator

from cgra.nest.transform.diagonal import row_to_diagonal
from cgra.nest.tree import accesses_in
from cgra.tune.nests.estimate import NestEstimator
from cgra.tune.nests.levels import Level

Move = Callable[[Level, NestEstimator], Iterator[str]]

# An outer loop that is so much longer saves enough launches to be tried innermost.
_LONGER = 1.5
_SKEW_FACTORS = (1, 2)
# Distribution may test each pair of accesses at each store. This keeps that to a few seconds.
_MOST_TESTS = 200_000


def _unroll_fully(level: Level, estimator: NestEstimator) -> Iterator[str]:
    """The loops within one level go together, or the host would get the work of those that went."""
    trips = [inner.loop.trips for inner in level.inner]
    if not trips or level.loop.level > 2 or None in trips:
        return
    ops = sum(estimator.ops(inner) * (inner.loop.trips or 0) for inner in level.inner)
    # The copies need no counters of their own, and often share loads.
    if ops <= 3 * estimator.capacity.most_ops:
        limit = max(1, *filter(None, trips), 1)
        addresses = dict.fromkeys(inner.address for inner in level.inner)
        yield ",".join(f"unroll-fully(limit={limit},{address})" for address in addresses)


def _interchange(level: Level, estimator: NestEstimator) -> Iterator[str]:
    if level.loop.level != 2:
        return
    has_recurrence = any(estimator.delays(inner).recurrence > 1 for inner in level.inner)
    if has_recurrence or any(level.mean_trips > _LONGER * each.mean_trips for each in level.inner):
        yield f"interchange({level.address})"
        if _is_quick_to_distribute(level):
            yield f"distribute({level.address}),interchange({level.address})"


def _by_columns(level: Level, estimator: NestEstimator) -> Iterator[str]:
    """A factorisation's columns jam with no corners, and their divisions can become a loop."""
    if level.loop.level == 3 and row_to_diagonal(level.loop):
        yield f"interchange({level.address})"
        yield f"interchange({level.address}),distribute({level.inner[0].address})"


def _skew(level: Level, estimator: NestEstimator) -> Iterator[str]:
    if level.loop.level == 2 and estimator.delays(level.inner[0]).recurrence > 1:
        yield from (f"skew(factor={factor},{level.address})" for factor in _SKEW_FACTORS)


def _distribute(level: Level, estimator: NestEstimator) -> Iterator[str]:
    """Apart, each inner loop can be flattened or jammed, and each part of a huge body fits."""
    is_huge = not level.inner and estimator.ops(level) > 2 * estimator.capacity.most_ops
    if (is_huge or len(level.inner) > 1) and _is_quick_to_distribute(level):
        yield f"distribute({level.address})"


def _is_quick_to_distribute(level: Level) -> bool:
    accesses = accesses_in(level.loop.body)
    cuts = len(level.inner) + sum(each.writes for each in accesses)
    return cuts * len(accesses) ** 2 <= _MOST_TESTS


def _fuse_loops(level: Level, estimator: NestEstimator) -> Iterator[str]:
    for inner in level.inner[1:]:
        yield f"fuse-loops({inner.address})"


MOVES: tuple[Move, ...] = (
    _unroll_fully,
    _interchange,
    _by_columns,
    _skew,
    _distribute,
    _fuse_loops,
)
