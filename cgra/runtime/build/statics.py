"""The objects that exist before a run starts: the result, globals and arguments."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from cgra.runtime.data.elements import POINTER, Dtype, is_pointer, member
from cgra.runtime.data.inputs import Data, Inputs, StoredPointer, View
from cgra.runtime.native.layout import (
    ARGUMENTS,
    DATA,
    FENCE,
    TABLE,
    WIDEST_MARGIN,
    Object,
    ObjectKind,
)
from cgra.runtime.native.shared import SharedMemory, dtype_of_record

RESULT = "the return value"


@dataclass(frozen=True)
class StaticObject:
    """An array, or with no `shape` a scalar, at `address`."""

    name: str
    address: int
    dtype: Dtype
    shape: tuple[int, ...]
    constant: bool = False

    @property
    def size(self) -> int:
        return self.dtype.itemsize * prod(self.shape)

    def read(self, memory: SharedMemory) -> Data:
        return memory.read(self.address, self.size).view(self.dtype).reshape(self.shape)


class Statics:
    """Regions in order of address, each with margins like those of support_objects.c."""

    def __init__(self, earlier: Statics | None = None) -> None:
        self.regions: list[StaticObject] = list(earlier.regions) if earlier else []
        self.lows: list[int] = list(earlier.lows) if earlier else [DATA]

    @property
    def top(self) -> int:
        return self.lows[-1]

    @property
    def size(self) -> int:
        return self.top - DATA

    def add(self, region: StaticObject, alignment: int = 64) -> StaticObject:
        margin = FENCE + min(region.size, WIDEST_MARGIN)
        placed = replace(region, address=-(-(self.top + margin) // alignment) * alignment)
        self.regions.append(placed)
        self.lows.append(-(-(placed.address + placed.size + margin) // 64) * 64)
        return placed

    def write_table(self, memory: SharedMemory) -> None:
        table = np.zeros(len(self.regions), dtype_of_record(Object))
        table["low"], table["span"] = self.lows[:-1], np.diff(self.lows)
        table["address"] = [region.address for region in self.regions]
        table["size"] = [region.size for region in self.regions]
        table["kind"] = [
            ObjectKind.CONSTANT if r.constant else ObjectKind.STATIC for r in self.regions
        ]
        memory.write(TABLE, table)


class Image:
    """The initial memory of a run.

    Where one trial's inputs lie. `variables` are the globals, by their names in the source.
    """

    def __init__(
        self,
        fixed: Statics,
        variables: dict[str, StaticObject],
        inputs: Inputs,
        argv: tuple[str, ...],
    ) -> None:
        self.statics = Statics(fixed)
        self.variables = variables
        self._inputs = inputs
        self._contents: list[tuple[StaticObject, Data]] = []
        self._buffers = {name: self._add(name, data) for name, data in inputs.buffers.items()}
        self.arrays = {
            name: StaticObject(
                name, self._named(view.buffer).address + view.offset, view.dtype, view.shape
            )
            for name, view in inputs.arguments.items()
            if isinstance(view, View)
        }
        self._words = self._program_words(argv) if argv else list(self._argument_words())

    def load(self, memory: SharedMemory) -> None:
        """Call this once the globals have their initial values, which these replace."""
        globals = [(self.variables[name], data) for name, data in self._inputs.globals.items()]
        for region, data in (*self._contents, *globals):
            memory.write(region.address, data)
        for link in self._inputs.links:
            self._link(memory, link)
        memory.write(ARGUMENTS, np.array(self._words, np.uint64))

    def as_declared(self, name: str, region: StaticObject, memory: SharedMemory) -> Data:
        return self._inputs.as_declared(name, region.read(memory))

    def pointees(self) -> dict[str, StaticObject]:
        """The data that was made for stored pointers, under the pointers' names."""
        made = self._buffers.items()
        return {name[2:-1]: region for name, region in made if name.startswith("(*")}

    def _add(self, name: str, data: Data) -> StaticObject:
        region = self.statics.add(StaticObject(name, 0, data.dtype, data.shape))
        self._contents.append((region, data))
        return region

    def _named(self, name: str) -> StaticObject:
        return self._buffers.get(name) or self.variables[name]

    def _argument_words(self) -> Iterable[int]:
        for name, argument in self._inputs.arguments.items():
            yield self.arrays[name].address if isinstance(argument, View) else argument
        yield from self._inputs.extents

    def _program_words(self, argv: tuple[str, ...]) -> list[int]:
        texts = (np.frombuffer(os.fsencode(text) + b"\0", np.uint8) for text in argv)
        addresses = [self._add(f"argv[{k}]", text).address for k, text in enumerate(texts)]
        vector = self._add("argv", np.array([*addresses, 0], POINTER)).address
        return [len(argv), vector, vector + 8 * len(argv)]

    def _link(self, memory: SharedMemory, link: StoredPointer) -> None:
        holder = self._named(link.holder)
        target = self.arrays.get(link.target)
        target = target or self._named(link.target)
        data = holder.read(memory)
        pointers = member(data, link.path)
        assert is_pointer(pointers.dtype)
        pointers[...] = np.where(pointers < 0, 0, target.address + pointers * target.dtype.itemsize)
        memory.write(holder.address, data)
