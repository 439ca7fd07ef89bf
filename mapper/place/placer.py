"""One run of the placer and router, whose state lives in the C core.

The algorithm is negotiated congestion, for ops as well as routes. `native/negotiation.c` has its
main loop. This side starts, resumes, copies and reads a run, and decides nothing.
"""

import weakref
from array import array
from collections.abc import Sequence
from ctypes import addressof, byref, c_int64
from typing import NamedTuple, Self

from cgra.mapper.graph.snapshot import Snapshot
from cgra.mapper.graph.timing import earliest, remaining
from cgra.mapper.place.native.library import core
from cgra.mapper.place.native.records import PlacerRequest, PlacerStatus, TilingTables
from cgra.mapper.place.tables import CoreGraph, address, filled, integers, site_sets, table
from cgra.mapper.place.tiling import Tiling
from cgra.mapper.place.weights import Weights

_UNPLACED = -1


class Start(NamedTuple):
    """How a run places its ops for the first time.

    `upward` goes from the graph's outputs back to its inputs. `clustered` first gives each op a
    home to stay near. With a `tiling`, one tile is mapped and then repeated.
    """

    upward: bool = False
    clustered: bool = False
    tiling: Tiling | None = None


class Meetings(NamedTuple):
    """The chances that accesses meet in a bank, as `native/placer.h` describes them."""

    ops: "array[int]"
    access_of: "array[int]"
    chances: "array[int]"
    period: int


class GraphAtIi:
    """A problem with its timing at one II, which the recurrences must fit."""

    def __init__(self, graph: CoreGraph, ii: int) -> None:
        problem = graph.problem
        self.graph = graph
        self.ii = ii
        self.earliest = integers(earliest(problem, ii))
        self.remaining = integers(remaining(problem, ii))
        self.shortest = max(map(sum, zip(self.earliest, problem.latency, strict=True)), default=1)

    def placer(self, seed: int, weights: Weights, start: Start) -> "Placer":
        """A run with nothing placed."""
        tiling, tiling_arrays = self._tiling_tables(start.tiling) if start.tiling else (None, [])
        request, arrays = filled(
            PlacerRequest,
            ii=self.ii,
            seed=seed,
            weights=integers(weights),
            earliest=self.earliest,
            remaining=self.remaining,
            shortest=self.shortest,
            upward=start.upward,
            clustered=start.clustered,
            tiling=0 if tiling is None else addressof(tiling),
        )
        handle = core().placer_new(self.graph.handle, byref(request))
        return Placer(self, handle, [arrays, tiling, tiling_arrays])

    def _tiling_tables(self, tiling: Tiling) -> tuple[TilingTables, list["array[int]"]]:
        return filled(
            TilingTables,
            sites=site_sets([tiling.sites], self.graph.stride),
            tile_count=len(tiling.ops),
            shifts=integers(tiling.shifts),
            ops_per_tile=len(tiling.ops[0]),
            ops=table(tiling.ops),
        )


class Placer:
    """A placement with its routes, which may have conflicts, and which can be improved further.

    Only one thread may use it at a time. `arrays` are those that the core's state points to.
    """

    def __init__(self, at_ii: GraphAtIi, handle: int, arrays: Sequence[object]) -> None:
        self.at_ii = at_ii
        self.status = PlacerStatus()
        self._handle = handle
        self._arrays = arrays
        weakref.finalize(self, core().placer_free, handle).atexit = False
        self.run_until(0)

    @property
    def is_mapped(self) -> bool:
        return not self.status.pending and not self.status.conflicts

    @property
    def ii(self) -> int:
        return self.at_ii.ii

    @property
    def length(self) -> int:
        return int(self.status.length)

    @property
    def start(self) -> int:
        """The first issue time, which may be negative."""
        return c_int64(self.status.start).value

    def run_until(self, steps: int) -> bool:
        """Go on until it is a mapping, or has made this many steps since it began."""
        core().placer_run(self._handle, steps, byref(self.status))
        return self.is_mapped

    def copy(self, seed: int) -> "Placer":
        return Placer(self.at_ii, core().placer_copy(self._handle, seed), self._arrays)

    def confined(self, start: int, length: int) -> Self:
        """Itself, with all ops kept within `length` cycles from now on."""
        core().placer_confine(self._handle, start, start + length)
        self.run_until(0)
        return self

    def move_accesses(self, meetings: Meetings, moves: int, price: int) -> None:
        """Move some that meet others in a bank. From now on a certain meeting costs `price`."""
        tables = meetings.ops, meetings.access_of, meetings.chances
        if not any(each is meetings for each in self._arrays):
            self._arrays = [*self._arrays, meetings]
        core().placer_move_accesses(
            self._handle, moves, len(meetings.ops), meetings.period, price, *map(address, tables)
        )

    def legal_part(self) -> Snapshot:
        """What is left without the ops that are in conflict."""
        rest = self.copy(seed=self.status.steps)
        core().placer_withdraw(rest._handle)
        rest.run_until(0)
        return rest.snapshot()

    def places(self) -> tuple["array[int]", "array[int]"]:
        """Each op's site, and its issue time."""
        sites = integers([0]) * len(self.at_ii.earliest)
        times = integers(sites)
        core().placer_places(self._handle, address(sites), address(times))
        return sites, times

    def snapshot(self) -> Snapshot:
        edges = self.at_ii.graph.problem.precedences
        ends = array("q", [0]) * len(edges)
        spots = array("q", [0]) * core().placer_paths(self._handle, address(ends), None)
        core().placer_paths(self._handle, address(ends), address(spots))
        paths = {
            edge: spots[start:end].tolist()
            for edge, start, end in zip(edges, [0, *ends], ends, strict=False)
            if end > start
        }
        places = enumerate(zip(*self.places(), strict=True))
        placed = {op: place for op, place in places if place[0] != _UNPLACED}
        return Snapshot(self.at_ii.ii, placed, paths, self.length)
