"""One set of inputs to a kernel. Running a kernel never changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Data = NDArray[Any]


@dataclass(frozen=True)
class View:
    """An array that starts `offset` bytes into a buffer or a global."""

    buffer: str
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class StridedArray:
    """An array whose elements lie `strides` elements apart in a flat buffer, from `offset` on."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @property
    def buffer_size(self) -> int:
        axes = zip(self.shape, self.strides, strict=True)
        last = sum((extent - 1) * step for extent, step in axes)
        return self.offset + (last + 1 if all(self.shape) else 0)

    def within(self, buffer: Data) -> Data:
        steps = [step * buffer.itemsize for step in self.strides]
        return as_strided(buffer[self.offset :], self.shape, steps)


@dataclass(frozen=True)
class StoredPointer:
    """A pointer member of an input, which has to be set once addresses are known.

    The pointers at field `path` of array `holder` are given as indices into array `target`.
    """

    holder: str
    path: tuple[str, ...]
    target: str


@dataclass(frozen=True)
class Inputs:
    """The arguments and globals of one trial.

    Everything is under its name in the source.
    An argument is a scalar's bits (0 for a null pointer) or a view of one of `buffers`.
    `globals` has those that are set. Inputs with edge values are `skippable`: if the CPU itself
    fails on them, that is no error. `extents` are passed after the arguments. The buffer of an
    array in `strided` is flat, and has gaps. `blank_outputs` are arrays for results that start as
    zeros, and whose shapes follow the other arguments.
    """

    arguments: Mapping[str, int | View] = field(default_factory=dict)
    buffers: Mapping[str, Data] = field(default_factory=dict)
    globals: Mapping[str, Data] = field(default_factory=dict)
    links: tuple[StoredPointer, ...] = ()
    skippable: bool = False
    extents: tuple[int, ...] = ()
    strided: Mapping[str, StridedArray] = field(default_factory=dict)
    blank_outputs: frozenset[str] = frozenset()

    def as_declared(self, name: str, buffer: Data) -> Data:
        """The array as the user gives it and gets it back."""
        return self.strided[name].within(buffer).copy() if name in self.strided else buffer
