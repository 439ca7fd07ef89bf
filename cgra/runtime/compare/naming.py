"""What the objects of a paused run are in the source: their names and types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.runtime.build.programs import Programs
from cgra.runtime.build.statics import StaticObject
from cgra.runtime.data.elements import (
    BYTE,
    REALS,
    STORED,
    Dtype,
    dtype_of,
    leaves,
    scalar_type,
    spot,
    type_name,
)
from cgra.runtime.native.layout import ARGUMENTS, DATA, TABLE, Object, ObjectKind
from cgra.runtime.process.child import ChildProcess

_FLOATS = sum(1 << STORED.index(name) for name in REALS)


def object_table(run: ChildProcess) -> NDArray[Any]:
    return run.memory.table(Object, TABLE, run.control.object_count)


class ObjectNames:
    """Names a run's objects and addresses as the source does.

    `stored` has, for each object, the bits of the types that the checked run stored in it.
    """

    def __init__(self, programs: Programs, run: ChildProcess, stored: NDArray[np.uint64]) -> None:
        self._programs = programs
        self._run = run
        self._stored = stored

    def region(self, index: int) -> StaticObject:
        """An object whose type is not known consists of bytes."""
        statics = self._run.image.statics.regions
        if index < len(statics):
            return statics[index]
        found = self._run.object(index)
        site = self._programs.sites[found.site]
        types = self._types(index)
        for region in self.arguments().values():
            members = {type_name(leaf).replace("u", "i") for _, leaf in leaves(region.dtype)}
            if (region.address, region.size) == (found.address, found.size) and types <= members:
                return region
        dtype = site.dtype if site.dtype is not None else _only(types)
        name = site.name or f"(the block allocated at {site.place or 'an unknown line'})"
        return _region(name, found.address, found.size, dtype, site.extents)

    def arguments(self) -> dict[str, StaticObject]:
        """The kernel's arrays. In a whole program each runs to the end of its object."""
        kernel = self._programs.kernel
        regions = {}
        if not kernel.entry:
            return self._run.image.arrays
        addresses = self._run.memory.words(ARGUMENTS, len(kernel.parameters))
        for parameter, address in zip(kernel.parameters, addresses, strict=True):
            if parameter.ir_type == "ptr" and (index := self.owner(address)) is not None:
                found = self._run.object(index)
                size = max(found.address + found.size - address, 0)
                dtype = dtype_of(parameter.element) if parameter.element else BYTE
                inner = tuple(extent or 0 for extent in parameter.shape[1:])
                regions[parameter.name] = _region(parameter.name, address, size, dtype, inner)
        return regions

    def owner(self, address: int) -> int | None:
        if not DATA <= address < self._run.control.top:
            return None
        low = 0
        high = self._run.control.object_count
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self._run.object(middle).low <= address else (low, middle)
        return low

    def pointer(self, address: int) -> str:
        if (index := self.owner(address)) is None:
            return hex(address) if address else "null"
        region = self.region(index)
        place = spot(region.dtype, region.shape, address - region.address).text
        return f"&{region.name}{place.partition('.')[0]}"

    def stray(self, index: int, address: int) -> str:
        """Words for an access at `address` that misses the object."""
        region = self.region(index)
        place = spot(region.dtype, region.shape, address - region.address).text.partition(".")[0]
        if self._run.object(index).kind == ObjectKind.DEAD:
            return f"{region.name}{place}, whose lifetime has ended"
        count = " × ".join(map(str, region.shape)) or "1"
        unit = "element" if count == "1" else "elements"
        return f"{region.name}{place}, but {region.name} has {count} {unit}"

    def has_pointers(self, region: StaticObject) -> bool:
        return "ptr" in self._types(self.owner(region.address) or 0)

    def has_integers(self, region: StaticObject) -> bool:
        """Whether it was written other than as floats: a `memcpy` may bring anything."""
        return bool(self._bits(self.owner(region.address) or 0) & ~_FLOATS)

    def _bits(self, index: int) -> int:
        return int(self._stored[index]) if index < len(self._stored) else 0

    def _types(self, index: int) -> set[str]:
        return {name for bit, name in enumerate(STORED) if self._bits(index) >> bit & 1}


def _only(types: set[str]) -> Dtype:
    only = scalar_type(types.pop()) if len(types) == 1 else None
    return BYTE if only is None else only


def _region(
    name: str, address: int, size: int, dtype: Dtype, inner: tuple[int, ...]
) -> StaticObject:
    if size % dtype.itemsize:
        return StaticObject(name, address, BYTE, (size,))
    count = size // dtype.itemsize
    row = int(np.prod(inner))
    return StaticObject(
        name, address, dtype, (count // row, *inner) if row and not count % row else (count,)
    )
