"""The memory of the numpy engine: the trials' own arrays, read and written in place."""

import ctypes
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.abi import FaultKind
from cgra.dfg.types import Words
from cgra.sim.launch import Launch, Segment
from cgra.sim.numpy_engine.batch import Flags

Places = NDArray[np.int64]

# Where an access goes that must have no effect.
_NOWHERE = np.zeros(8, np.uint8)
_at = (ctypes.c_char * 2**57).from_address


def _allowed(launch: Launch, arrays: Sequence[int]) -> Sequence[Segment]:
    return [launch.segments[launch.arrays[array]] for array in arrays] or launch.segments


class BatchMemory:
    """One view that spans all trials' arrays, so that a single gather serves a whole batch.

    Copying the arrays side by side would make a launch cost as much as its arrays are large. A
    *place* is an offset into the view; only a `Port` makes them, and only inside an array.
    """

    def __init__(self, launches: Sequence[Launch], anywhere: bool) -> None:
        self.launches = launches
        arrays = [_NOWHERE] + [
            segment.data
            for launch in launches
            for segment in (launch.segments if anywhere else launch.named_segments)
        ]
        self._starts = {id(array): array.ctypes.data for array in arrays}
        self._low = min(self._starts.values())
        span = max(self._starts[id(array)] + array.size for array in arrays) - self._low
        self._bytes = np.frombuffer(memoryview(_at(self._low))[:span], np.uint8)
        self.nowhere = self.place(_NOWHERE)

    def place(self, array: NDArray[np.uint8]) -> int:
        return int(self._starts[id(array)] - self._low)

    def view(self, size: int) -> NDArray[Any]:
        """The `size` bytes at each place, as one number."""
        return np.ndarray((self._bytes.size - size + 1,), f"<u{size}", self._bytes, strides=(1,))


class Port:
    """Accesses of one size and direction: a row for each instruction, a column for each trial.

    Each has a window on the segment that it last went to, so that most need no search.
    """

    def __init__(
        self,
        memory: BatchMemory,
        arrays: Sequence[Sequence[int]],
        size: int,
        writes: bool,
        alignment: int,
    ) -> None:
        self._alignment = alignment
        self._memory = memory
        self._arrays = arrays
        self.size = size
        self._writes = writes
        self._pieces = [(offset, memory.view(piece)) for offset, piece in _pieces(size)]
        windows = [
            [self._window(_allowed(launch, each[:1])[0]) if each else (0, 0, 0)
             for launch in memory.launches]
            for each in arrays
        ]  # fmt: skip
        self._windows = np.array(windows, np.uint64).transpose(2, 0, 1).copy()
        self._base, self._limit, self._start = self._windows

    def locate(
        self, addresses: Words, active: Flags | None
    ) -> tuple[Places, list[tuple[int, int, FaultKind]]]:
        """The place of each access, and the row, trial and kind of each that faults."""
        offsets = addresses - self._base
        missed = offsets >= self._limit
        if self._alignment > 1:
            missed |= addresses % np.uint64(self._alignment) != 0
        offsets += self._start
        places = offsets.view(np.int64)
        if active is not None:
            places = np.where(active, places, self._memory.nowhere)
            missed &= active
        if not np.count_nonzero(missed):
            return places, []
        faults = []
        for row, trial in np.argwhere(missed).tolist():
            places[row, trial], kind = self._search(row, trial, int(addresses[row, trial]))
            faults += [(row, trial, kind)] if kind else []
        return places, faults

    def read(self, places: Places) -> NDArray[Any]:
        words: NDArray[Any] = self._pieces[0][1][places]
        for offset, view in self._pieces[1:]:
            words = words | view[places + offset].astype(np.uint64) << np.uint64(8 * offset)
        return words

    def write(self, places: Places, words: Words) -> None:
        if len(self._pieces) == 1:
            self._pieces[0][1][places] = words
            return
        # Row by row, so that of two overlapping stores the later is left whole.
        for row, (offset, view) in product(range(len(places)), self._pieces):
            view[places[row] + offset] = words[row] >> np.uint64(8 * offset)

    def _window(self, segment: Segment) -> tuple[int, int, int]:
        usable = segment.writable or not self._writes
        limit = max(segment.data.size - self.size + 1, 0) if usable else 0
        return segment.base, limit, self._memory.place(segment.data)

    def _search(self, row: int, trial: int, address: int) -> tuple[int, FaultKind | None]:
        if address % self._alignment:
            return self._memory.nowhere, "unaligned"
        for segment in _allowed(self._memory.launches[trial], self._arrays[row]):
            if 0 <= address - segment.base <= segment.data.size - self.size:
                if self._writes and not segment.writable:
                    return self._memory.nowhere, "read-only"
                self._windows[:, row, trial] = self._window(segment)
                return self._memory.place(segment.data) + address - segment.base, None
        return self._memory.nowhere, "outside"


@cache
def _pieces(size: int) -> list[tuple[int, int]]:
    """The offset and size of each power of two that makes up `size` bytes."""
    return [(size & -2 * piece, piece) for piece in (8, 4, 2, 1) if size & piece]
