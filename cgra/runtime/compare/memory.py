"""Compares the memory of two paused runs, bit for bit."""

import ctypes
from collections.abc import Iterator
from functools import cached_property
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from cgra.runtime.build.programs import FUNCTIONS, Programs
from cgra.runtime.build.statics import RESULT, StaticObject
from cgra.runtime.compare.naming import ObjectNames
from cgra.runtime.data.elements import BYTE, is_pointer, is_real, leaves, member, spot
from cgra.runtime.data.inputs import Data
from cgra.runtime.native.layout import DATA, END, TABLE, Object, ObjectKind
from cgra.runtime.native.shared import Bytes
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.request import Difference, Tolerance

# Bytes that are compared at a time, which bounds the memory of a comparison.
_CHUNK = 1 << 16
_RECORD = ctypes.sizeof(Object)


def agree(
    cpu: Data, cgra: Data, tolerance: Tolerance | None, any_nan: bool = True
) -> NDArray[np.bool_]:
    """Which floating-point values count as equal though their bits may differ."""
    is_nan = np.isnan if any_nan else _is_default_nan
    with np.errstate(all="ignore"):
        equal: NDArray[np.bool_] = is_nan(cpu) & is_nan(cgra)
        if tolerance is not None:
            # In the values' own type, the distance and its bound could both overflow.
            ours = cpu.astype(np.longdouble)
            theirs = cgra.astype(np.longdouble)
            equal |= np.isclose(theirs, ours, tolerance.relative, tolerance.absolute)
        return equal


def _is_default_nan(values: Data) -> Data:
    """The one that arithmetic makes from numbers, with either sign."""
    word = f"u{values.itemsize}"
    return np.asarray(values.view(word) << 1 == np.array([np.nan], values.dtype).view(word) << 1)


class MemoryComparison:
    """Finds the first difference between the memories of the two sides.

    Compares at each return. What neither side has written since the last one still agrees.

    Two sides that were optimised apart may have dropped different stores to an object that was
    about to end. Without `judges_dead`, such a difference only sets `dead_differ`.
    """

    def __init__(
        self,
        programs: Programs,
        cpu: ChildProcess,
        cgra: ChildProcess,
        names: ObjectNames,
        tolerance: Tolerance | None,
        judges_dead: bool = True,
    ) -> None:
        self._programs = programs
        self._cpu = cpu
        self._cgra = cgra
        self._names = names
        self._tolerance = tolerance
        self._judges_dead = judges_dead
        self.dead_differ = False
        self.compared_bytes = 0

    def difference(self) -> Difference | None:
        control = self._cpu.control
        changes = self._changes()
        data = _within(changes, DATA, control.top)
        self.compared_bytes += min(sum(map(len, data)), control.live_bytes)
        if control.jumped != self._cgra.control.jumped:
            side = "CPU" if control.jumped else "CGRA"
            return Difference(f"only on the {side} does the kernel leave by a jump or by exit")
        if not self._same_objects(changes):
            return Difference("the two sides have allocated different heap blocks or local arrays")
        differing = [span for span in data if not self._identical(span.start, len(span))]
        parts = [part for span in differing for part in self._parts(span)]
        # The return value is object 0, and an array that differs says more.
        parts.sort(key=lambda part: part[0] == 0)
        return next(filter(None, starmap(self._in_object, parts)), None)

    def _changes(self) -> list[range]:
        """The addresses that either side may have written, in order and without overlap."""
        cpu = self._cpu.changes()
        cgra = self._cgra.changes()
        if cpu is None or cgra is None:
            return [range(TABLE, END)]
        spans: list[range] = []
        for address, size in sorted(cpu + cgra):
            if spans and address <= spans[-1].stop:
                spans[-1] = range(spans[-1].start, max(spans[-1].stop, address + size))
            else:
                spans.append(range(address, address + size))
        return spans

    def _same_objects(self, changes: list[range]) -> bool:
        count = self._cpu.control.object_count
        if count != self._cgra.control.object_count:
            return False
        for span in _within(changes, TABLE, TABLE + count * _RECORD):
            first = (span[0] - TABLE) // _RECORD
            last = (span[-1] - TABLE) // _RECORD
            cpu, cgra = (_objects(run, first, last) for run in (self._cpu, self._cgra))
            if not np.array_equal(cpu, cgra):
                return False
        return True

    def _parts(self, span: range) -> Iterator[tuple[int, int, range]]:
        """For each object that differs in the span: its index, its kind and its addresses there."""
        first, last = (self._names.owner(address) or 0 for address in (span[0], span[-1]))
        objects = _objects(self._cpu, first, last).tolist()
        for index, (address, size, kind) in enumerate(objects, first):
            if address not in self._programs.label_tables:
                for part in _within([span], address, address + size):
                    if not self._identical(part.start, len(part)):
                        yield index, kind, part

    def _identical(self, address: int, size: int) -> bool:
        for start in range(address, address + size, _CHUNK):
            length = min(_CHUNK, address + size - start)
            if self._cpu.memory.piece(start, length) != self._cgra.memory.piece(start, length):
                return False
        return True

    def _in_object(self, index: int, kind: int, part: range) -> Difference | None:
        region = self._names.region(index)
        # What is left in a dead object still shows a wrong result, where it can be judged.
        is_number = region.dtype.kind == "i" or is_real(region.dtype)
        if kind == ObjectKind.DEAD and (self._tolerance or not is_number):
            return None
        if not self._judges_dead and (kind == ObjectKind.DEAD or self._is_kernels_own(index)):
            self.dead_differ = True
            return None
        step = max(_CHUNK // region.dtype.itemsize, 1) * region.dtype.itemsize
        # A page may start or end inside an element.
        first = part.start - region.address
        end = part.stop - region.address
        first -= first % region.dtype.itemsize
        end += -end % region.dtype.itemsize
        for start in range(first, end, step):
            place = (region.address + start, min(step, end - start))
            cpu = self._cpu.memory.read(*place)
            cgra = self._cgra.memory.read(*place)
            self._excuse(region, cpu, cgra)
            for offset in np.flatnonzero(cpu != cgra).tolist():
                if found := self._at(region, start + offset):
                    return found
        return None

    def _is_kernels_own(self, index: int) -> bool:
        """Its local arrays are still on the stack when it pauses, but end as it returns."""
        found = self._cpu.object(index)
        function = self._programs.sites[found.site].function
        return found.kind == ObjectKind.STACK and function == self._programs.kernel.symbol

    def _excuse(self, region: StaticObject, cpu: Bytes, cgra: Bytes) -> None:
        """Give `cgra` the CPU's bits wherever the two values are equal all the same."""
        # Many integers look like NaN, so an object that may hold them keeps its NaNs' payloads.
        any_nan = not self._names.has_integers(region)
        for path, leaf in leaves(region.dtype):
            if is_real(leaf):
                ours, theirs = (member(side.view(region.dtype), path) for side in (cpu, cgra))
                np.copyto(theirs, ours, where=agree(ours, theirs, self._tolerance, any_nan))

    def _at(self, region: StaticObject, offset: int) -> Difference | None:
        text, start, dtype = spot(region.dtype, region.shape, offset)
        if (region.name == RESULT and "(padding byte" in text) or ".__jmpbuf[" in text:
            return None
        may_point = is_pointer(dtype) or (dtype == BYTE and self._names.has_pointers(region))
        if may_point and self._same_outside(region.address + offset):
            return None
        scalar = StaticObject("", region.address + start, dtype, ())
        values = [scalar.read(run.memory)[()] for run in (self._cpu, self._cgra)]
        cpu, cgra = (self._names.pointer(int(v)) if is_pointer(dtype) else str(v) for v in values)
        if cpu == cgra == "nan":
            cpu, cgra = (f"the NaN 0x{v.tobytes()[::-1].hex()}" for v in values)
        element = region.name + text
        return Difference(
            f"{element} is {cgra} on the CGRA but {cpu} on the CPU", element, cpu, cgra
        )

    def _same_outside(self, address: int) -> bool:
        """Whether this word points to one function on both sides, or into the C library's heap."""
        words = [run.memory.words(address & ~7, 1)[0] for run in (self._cpu, self._cgra)]
        functions = [table.get(word) for table, word in zip(self._functions, words, strict=True)]
        if any(functions):
            return functions[0] == functions[1]
        return _in_library(self._cpu, words[0]) and _in_library(self._cgra, words[1])

    @cached_property
    def _functions(self) -> list[dict[int, str]]:
        symbols = self._programs.functions
        table = ctypes.c_uint64 * len(symbols)
        tables = [table.from_address(run.library[FUNCTIONS]) for run in (self._cpu, self._cgra)]
        return [{a: name for a, name in zip(each, symbols, strict=True) if a} for each in tables]


def _within(spans: list[range], low: int, high: int) -> list[range]:
    return [part for span in spans if (part := range(max(span.start, low), min(span.stop, high)))]


def _objects(run: ChildProcess, first: int, last: int) -> NDArray[np.uint64]:
    """A row for each: its address, size and kind."""
    table = run.memory.table(Object, TABLE + first * _RECORD, last - first + 1)
    return np.column_stack([table["address"], table["size"], table["kind"]])


def _in_library(run: ChildProcess, address: int) -> bool:
    """A `FILE *` or a label is the like of any other, since it lies wherever there was room."""
    for line in run.mappings().splitlines():
        extent, permissions, *_ = line.split()
        low, high = (int(bound, 16) for bound in extent.split(b"-"))
        if permissions in (b"rw-p", b"r-xp") and 1 << 40 <= low <= address < high:
            return True
    return False
