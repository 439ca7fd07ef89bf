"""Where a value can get to, cycle by cycle, with a set of vertices as one integer.

This is a breadth-first search that moves the whole wavefront at once: one mask and one shift follow
all the arcs of a bundle. It knows no prices. The bounds and CP-SAT's pruning use it.
"""

from cgra.mapper.clock import Clock
from cgra.mapper.graph.network import RESULT, Bundle, RoutingGraph, members
from cgra.models.fabric import Fabric

UNREACHABLE = 10_000

# The arcs that leave the vertices of a mask and all span the same gap: shift up, then down.
Shift = tuple[int, int, int]


class Wavefront:
    """The masks and shifts that move a set of vertices along the arcs, in one direction.

    A set may contain taken vertices, but only `passable` ones lead on. So the taken vertices that
    a sweep from each end touches are exactly those whose release would open a way.
    """

    def __init__(self, network: RoutingGraph, forward: bool) -> None:
        bundles = network.bundles
        if not forward:
            bundles = sorted(bundles, key=lambda bundle: -bundle.target_rank)
        shifts = [(bundle, _shift(bundle, network.sites, forward)) for bundle in bundles]
        self._within = [shift for bundle, shift in shifts if not bundle.delay]
        self._across = [
            [shift for bundle, shift in shifts if bundle.delay and bundle.at_wrap in (None, wraps)]
            for wraps in (False, True)
        ]

    def spread(self, reached: int, passable: int) -> int:
        """Add what the same cycle reaches."""
        for mask, up, down in self._within:
            reached |= (reached & mask & passable) << up >> down
        return reached

    def step(self, leaving: int, at_wrap: bool) -> int:
        """Cross a clock edge; `at_wrap` if it is the one that ends the last context."""
        reached = 0
        for mask, up, down in self._across[at_wrap]:
            reached |= (leaving & mask) << up >> down
        return reached


class Reach:
    """Both sweeps, and the cycles that a value needs between units on an empty array."""

    def __init__(self, network: RoutingGraph) -> None:
        self.network = network
        self.forward = Wavefront(network, True)
        self.backward = Wavefront(network, False)
        self._from: dict[int, list[int]] = {}

    def delays_from(self, sites: int) -> list[int]:
        """For each site, the cycles beyond the latency until it can read a result of `sites`."""
        if sites not in self._from:
            start = sites << RESULT * self.network.sites
            self._from[sites] = self._delays(start)
        return self._from[sites]

    def _delays(self, start: int) -> list[int]:
        delays = [UNREACHABLE] * self.network.sites
        sweep = self.forward
        frontier = sweep.spread(start, -1)
        seen = 0
        delay = -1
        while frontier:
            for site in members(frontier & self.network.all_sites):
                delays[site] = max(delay, 0)
            seen |= frontier
            frontier = sweep.spread(sweep.step(frontier, False), -1) & ~seen
            delay += 1
        return delays


_latest: list[Reach] = []


def reach_of(fabric: Fabric, clock: Clock) -> Reach:
    """Many graphs are mapped on one fabric in a row, so the last fabric's tables are kept."""
    known = [reach for reach in _latest if reach.network.fabric is fabric]
    _latest[:] = known = known or [Reach(RoutingGraph(fabric, clock))]
    return known[0]


def _shift(bundle: Bundle, sites: int, forward: bool) -> Shift:
    mask = bundle.sources << bundle.source_plane * sites
    span = (bundle.target_plane - bundle.source_plane) * sites + bundle.gap
    up, down = max(span, 0), max(-span, 0)
    return (mask, up, down) if forward else (mask << up >> down, down, up)
