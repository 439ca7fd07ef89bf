"""Python's access to the memory that a run shares with it."""

import mmap
import os
from ctypes import CDLL, Structure, get_errno, sizeof
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.abi import Record
from cgra.runtime.native.layout import CONTROL, DATA, FILE_END, SCRATCHPAD, Control

_CLOSE_ON_EXEC = 1
# One system call moves less than 2 GB.
_PIECE = 1 << 30

Bytes = NDArray[np.uint8]


@cache
def dtype_of_record(type: type[Structure]) -> np.dtype[Any]:
    return np.dtype(type)


def _memory_file() -> int:
    """conda's builds of Python have no `os.memfd_create`."""
    descriptor: int = CDLL(None, use_errno=True).memfd_create(b"cgra", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(get_errno(), os.strerror(get_errno()))
    return descriptor


class SharedMemory:
    """A sparse file in memory, read and written by the addresses that the run sees."""

    def __init__(self) -> None:
        self.descriptor = _memory_file()
        os.ftruncate(self.descriptor, FILE_END - CONTROL)
        # The mappings of the objects and of the scratchpad, by their first address.
        self._windows: dict[int, Bytes] = {}

    def clear(self) -> None:
        """All is zero again, and the mappings stay."""
        os.ftruncate(self.descriptor, 0)
        os.ftruncate(self.descriptor, FILE_END - CONTROL)

    def close(self) -> None:
        os.close(self.descriptor)
        self._windows = {}

    def read(self, address: int, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        for start in range(0, size, _PIECE):
            piece = data[start : start + _PIECE].data
            os.preadv(self.descriptor, [piece], address + start - CONTROL)
        return data

    def piece(self, address: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, address - CONTROL)

    def write(self, address: int, content: NDArray[Any] | Structure) -> None:
        if isinstance(content, np.ndarray):
            data = np.ascontiguousarray(content).reshape(-1).view(np.uint8)
        else:
            data = np.frombuffer(bytes(content), np.uint8)
        for start in range(0, data.size, _PIECE):
            os.pwrite(self.descriptor, data[start : start + _PIECE].data, address + start - CONTROL)

    def words(self, address: int, count: int) -> tuple[int, ...]:
        return tuple(self.read(address, 8 * count).view(np.uint64).tolist())

    def record(self, type: type[Record], address: int, index: int = 0) -> Record:
        return type.from_buffer_copy(self.piece(address + index * sizeof(type), sizeof(type)))

    def table(self, type: type[Structure], address: int, count: int) -> NDArray[Any]:
        return self.read(address, count * sizeof(type)).view(dtype_of_record(type))

    def view(self, address: int, size: int) -> Bytes:
        """The bytes of objects or of the scratchpad themselves, not a copy."""
        if not size:
            return np.empty(0, np.uint8)
        first = SCRATCHPAD if address >= SCRATCHPAD else DATA
        start = address - first
        if first not in self._windows or start + size > self._windows[first].size:
            control = self.record(Control, CONTROL)
            length = control.scratchpad_top if first == SCRATCHPAD else control.top - DATA
            mapping = mmap.mmap(self.descriptor, length, offset=first - CONTROL)
            mapping.madvise(mmap.MADV_DONTFORK)  # No other run may reach it.
            self._windows[first] = np.frombuffer(mapping, np.uint8)
        return self._windows[first][start : start + size]
