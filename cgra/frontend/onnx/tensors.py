"""The values of a network while it is translated: views of C arrays, and constants."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Type = np.dtype[Any]
Shape = tuple[int, ...]

FLOAT: Type = np.dtype(np.float32)
BYTES: tuple[Type, ...] = (np.dtype(np.int8), np.dtype(np.uint8))


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array in the C. It is constant if it has `values`, and else starts as all `fill`."""

    type: Type
    size: int
    fill: float = 0
    values: Array | None = None


@dataclass(frozen=True)
class Tensor:
    """A view of a buffer, with the shape that the network gives it and strides in elements.

    So transposing, slicing and dequantising take no code. A byte `q` stands for
    `scale * (q - zero)`.
    """

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int = 0
    scale: float = 1.0
    zero: int = 0

    @classmethod
    def new(cls, shape: Shape, type: Type = FLOAT, order: Sequence[int] | None = None) -> Tensor:
        """With no gaps. `order` has the axes from the slowest to the fastest."""
        strides = [0] * len(shape)
        step = 1
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis] = step
            step *= shape[axis]
        return cls(Buffer(type, step), shape, tuple(strides))

    @classmethod
    def of(cls, values: Array) -> Tensor:
        buffer = Buffer(values.dtype, values.size, values=values.ravel())
        return replace(cls.new(values.shape), buffer=buffer)

    @property
    def type(self) -> Type:
        return self.buffer.type

    @property
    def is_quantised(self) -> bool:
        return self.type in BYTES

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def order(self) -> list[int]:
        """The axes from the slowest to the fastest in memory."""
        return sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis]))

    @property
    def reach(self) -> int:
        """The most that a byte can differ from the zero point."""
        limits = np.iinfo(self.type)
        return int(max(limits.max - self.zero, self.zero - limits.min))

    @property
    def is_whole_buffer(self) -> bool:
        """Whether the buffer holds just these elements, in the network's order."""
        return np.array_equal(self.offsets().ravel(), np.arange(self.buffer.size))

    def is_coded_like(self, other: Tensor) -> bool:
        return (self.type, self.scale, self.zero) == (other.type, other.scale, other.zero)

    def coded_like(self, other: Tensor, fill: float = 0) -> Tensor:
        """The same layout in a new buffer, with the type, scale and zero point of `other`."""
        buffer = Buffer(other.type, self.buffer.size, fill)
        return replace(self, buffer=buffer, scale=other.scale, zero=other.zero)

    def code_of(self, value: float) -> float:
        """The element that stands for the value, or comes nearest."""
        if not self.is_quantised:
            return value
        limits = np.iinfo(self.type)
        return int(np.clip(np.rint(value / self.scale) + self.zero, limits.min, limits.max))

    def offsets(self) -> Array:
        """Where each element lies in the buffer."""
        grids = np.indices(self.shape, sparse=True)
        steps = (grid * stride for grid, stride in zip(grids, self.strides, strict=True))
        return np.asarray(sum(steps, np.full(self.shape, self.offset)))

    def at(self, offsets: Array) -> Tensor | None:
        """The view of those elements of the buffer, unless no strides describe it."""
        first = int(offsets.flat[0])
        strides = tuple(
            int(offsets.take(1, axis).flat[0]) - first if extent > 1 else 0
            for axis, extent in enumerate(offsets.shape)
        )
        view = replace(self, shape=offsets.shape, strides=strides, offset=first)
        return view if np.array_equal(view.offsets(), offsets) else None

    def box(self, starts: Sequence[int], shape: Shape) -> Tensor:
        moved = sum(start * stride for start, stride in zip(starts, self.strides, strict=True))
        return replace(self, shape=shape, offset=self.offset + moved)

    def permuted(self, axes: Sequence[int]) -> Tensor:
        shape = tuple(self.shape[axis] for axis in axes)
        return replace(self, shape=shape, strides=tuple(self.strides[axis] for axis in axes))

    def broadcast(self, shape: Shape) -> Tensor:
        own = (s if extent > 1 else 0 for s, extent in zip(self.strides, self.shape, strict=True))
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - len(self.shape)), *own))


@dataclass(frozen=True, eq=False)
class Constant:
    """Values that are known before the run.

    If they were dequantised, `scales` has the scale of each, and `codes` the bytes that they came
    from if those have one scale and zero point.
    """

    values: Array
    scales: Array | None = None
    codes: Tensor | None = None

    @property
    def shape(self) -> Shape:
        return self.values.shape

    def as_tensor(self) -> Tensor:
        if self.codes:
            return self.codes
        return Tensor.of(self.values if self.values.dtype in BYTES else self.values.astype(FLOAT))
