"""Makes the array that one entry of `args:` or `globals:` describes."""

from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path

import numpy as np

from cgra.errors import InputError
from cgra.limits import MAX_ARRAY_BYTES, MAX_INPUT_BYTES
from cgra.runtime.data.elements import (
    POINTER,
    SCALARS,
    Dtype,
    is_pointer,
    is_real,
    leaves,
    pointee_of,
    scalar_type,
    type_name,
)
from cgra.runtime.data.inputs import Data, StoredPointer
from cgra.runtime.data.specs import Spec
from cgra.runtime.data.values import Shape, extents, filled, typed
from cgra.wording import suggestion

_MAX_DIMENSIONS = 16


@dataclass(frozen=True)
class DeclaredEntry:
    """What the source says of an entry, which the config calls `key`.

    The data goes to field `path` of array `holder`. It has exactly `shape` if that is `fixed`.
    `usual` is its shape where the config gives none.
    """

    key: str
    holder: str
    dtype: Dtype | None
    shape: tuple[int | None, ...]
    fixed: bool
    path: tuple[str, ...] = ()
    usual: tuple[int | None, ...] = ()

    @property
    def pointee(self) -> str:
        """The name of the buffer that is made for its pointers to point into."""
        return pointee_name(self.holder, self.path)


def pointee_name(holder: str, path: tuple[str, ...]) -> str:
    return f"(*{'.'.join((holder, *path))})"


@dataclass
class ArrayBuilder:
    """Builds the arrays of one trial from their entries in the config.

    `buffers` and `links` collect what stored pointers need, the links under their keys.
    """

    seed: int
    trial: int
    base: Path
    buffers: dict[str, Data] = field(default_factory=dict)
    links: list[tuple[str, StoredPointer]] = field(default_factory=list)
    _bytes: int = 0

    def make(self, slot: DeclaredEntry, spec: Spec) -> Data:
        if spec.bits is not None:
            raise InputError(f"{slot.key}: 'bits' is only for scalar arguments", "use 'values'")
        if slot.dtype is not None and is_pointer(slot.dtype):
            return self._pointers(slot, spec)
        if spec.view or spec.into:
            word = "view" if spec.view else "into"
            raise InputError(f"{slot.key}: '{word}' is for pointers, and this is not one")
        expected = (None if slot.fixed else spec.size) or slot.usual or slot.shape
        given = spec.values
        if spec.file is not None:
            known = None if slot.dtype is None and not spec.type else element_type(slot, spec)
            from cgra.runtime.data.data_files import read_array

            given = read_array(self.base / spec.file, spec, known, expected)
        dtype = element_type(slot, spec, given)
        if spec.null or (spec.fields is not None and not dtype.names):
            what = "is empty" if spec.null else "has 'fields', but is not a struct"
            raise InputError(f"{slot.key} {what}", f"give it values of type {type_name(dtype)}")
        if given is not None:
            key = f"{slot.key}: {spec.file}" if spec.file else slot.key
            return self._given(slot, spec, typed(key, given, dtype, expected))
        shape = self._shape(slot, spec, dtype, None)
        if dtype.names:
            return self._structs(slot, spec, np.zeros(shape, dtype))
        return filled(slot.key, spec, dtype, shape, self.seed, self.trial)

    def _given(self, slot: DeclaredEntry, spec: Spec, data: Data) -> Data:
        shape = self._shape(slot, spec, data.dtype, data.shape if data.ndim else None)
        if data.ndim and data.size == prod(shape) and _same_layout(data.shape, shape):
            return data.reshape(shape)
        result = np.zeros(shape, data.dtype)
        if not data.ndim or (slot.path and data.shape == shape[-data.ndim :]):
            result[...] = data
        else:
            wanted = "the source declares" if slot.fixed else "'size' is"
            raise InputError(
                f"{slot.key} has {extents(data.shape)} values, but {wanted} {extents(shape)}"
            )
        return result

    def _shape(self, slot: DeclaredEntry, spec: Spec, dtype: Dtype, given: Shape | None) -> Shape:
        declared = tuple(extent for extent in slot.shape if extent is not None)
        whole = _whole(slot.usual or slot.shape)
        stated = tuple(spec.size) if spec.size is not None else None
        if slot.fixed and stated is not None and not _restates(stated, declared):
            raise InputError(
                f"{slot.key}: 'size' is {extents(stated)}, but the source declares "
                f"{extents(declared) if declared else 'a single value'}",
                "leave 'size' out",
            )
        shape = whole if slot.fixed else next((s for s in (stated, given) if s is not None), whole)
        if shape is None:
            example = "{size: 1, values: 0}" if spec.values is not None else "{size: 100}"
            raise InputError(
                f"{slot.key} is a pointer, and the source does not say to how many elements",
                f"give it a size, as in {example}, or a list of values",
            )
        _check_rows(slot, shape)
        self._count(slot, shape, dtype)
        return shape

    def _count(self, slot: DeclaredEntry, shape: Shape, dtype: Dtype) -> None:
        size = prod(extent or 1 for extent in shape) * dtype.itemsize
        self._bytes += 0 if slot.path else size
        if len(shape) > _MAX_DIMENSIONS:
            raise InputError(f"{slot.key} has more than {_MAX_DIMENSIONS} dimensions")
        if size > MAX_ARRAY_BYTES or self._bytes > MAX_INPUT_BYTES:
            raise InputError(
                f"{slot.key} needs {size:,} bytes",
                f"the limit is {MAX_ARRAY_BYTES:,} for one array and {MAX_INPUT_BYTES:,} for all",
            )

    def _structs(self, slot: DeclaredEntry, spec: Spec, data: Data) -> Data:
        names = data.dtype.names or ()
        fields = spec.fields or {}
        for name in fields:
            if name not in names:
                raise _no_field(slot, name, names)
        others = Spec(fill=spec.fill, range=spec.range)
        for name in names:
            part = data[name]
            key = f"{slot.key}.fields.{name}"
            path = (*slot.path, name)
            inner = DeclaredEntry(key, slot.holder, data.dtype[name].base, part.shape, True, path)
            part[...] = self.make(inner, fields.get(name, others))
        return data

    def _pointers(self, slot: DeclaredEntry, spec: Spec) -> Data:
        """Stored pointers: null, or indices into the array that their link names, or -1."""
        target = spec.into or spec.view
        numbers = replace(slot, dtype=SCALARS["i64"])
        if spec.into:
            if spec.values is None and not (spec.file or spec.range or spec.fill):
                raise InputError(f"{slot.key}: 'into' needs indices: 'values', 'file' or 'range'")
            indices = self.make(numbers, spec.model_copy(update={"into": None}))
        elif not spec.view and _describes_data(slot, spec):
            target = slot.pointee
            indices = self._rows(slot, spec)
        elif spec.values in (None, 0):
            indices = self.make(numbers, Spec(size=spec.size, values=spec.offset))
        else:
            raise InputError(
                f"{slot.key} holds pointers, and {spec.values!r:.60} is not one",
                "give 'size' or a list for new data, or 'view' or 'into' for another array",
            )
        if target:
            self.links.append((slot.key, StoredPointer(slot.holder, slot.path, target)))
        return indices.view(POINTER)

    def _rows(self, slot: DeclaredEntry, spec: Spec) -> Data:
        """New data, with a pointer to each of its rows."""
        dtype = None if slot.dtype is None else pointee_of(slot.dtype)
        data = self.make(DeclaredEntry(slot.key, slot.pointee, dtype, (None, None), False), spec)
        self.buffers[slot.pointee] = data
        shape = tuple(extent or 0 for extent in slot.shape) if slot.fixed else data.shape[:1]
        count = prod(shape)
        if count != 1 and data.shape[: len(shape)] != shape:
            raise InputError(
                f"{slot.key} has {extents(shape)} pointers, but its data is {extents(data.shape)}",
                f"give it a row for each, as in size: {[*shape, 16]}",
            )
        return (np.arange(count) * (data.size // max(count, 1))).reshape(shape)


def _describes_data(slot: DeclaredEntry, spec: Spec) -> bool:
    """Whether an entry for stored pointers speaks of what they point to."""
    if spec.type or spec.file or spec.fields is not None or isinstance(spec.values, str | bytes):
        return True
    if spec.size is not None and (slot.fixed or len(spec.size) > len(slot.shape)):
        return True
    return bool(np.ndim(np.array(spec.values, object)))


def _no_field(slot: DeclaredEntry, name: str, names: tuple[str, ...]) -> InputError:
    for shared in names:
        if name in shared.strip("()").split(","):
            return InputError(
                f"{slot.key}: '{name}' is a bit-field, which cannot be given by itself",
                f"give the bytes that it shares, as in {{'{shared}': {{fields: {{bytes: 0}}}}}}",
            )
    return InputError(f"{slot.key} has no field '{name}'", suggestion(name, names))


def _whole(shape: tuple[int | None, ...]) -> Shape | None:
    known = tuple(extent for extent in shape if extent is not None)
    return known if len(known) == len(shape) else None


def element_type(slot: DeclaredEntry, spec: Spec, given: object = None) -> Dtype:
    """'type' may change the source's sign, give a small float's bits, or stand in for a struct."""
    source = slot.dtype
    if spec.type is None:
        if source is not None:
            return source
        is_numpy = isinstance(given, np.ndarray | np.generic)
        if is_numpy and (known := scalar_type(type_name(np.asarray(given).dtype))) is not None:
            return known
        raise InputError(
            f"{slot.key}: the source does not give the type of its elements",
            "add it, as in {type: i32, size: 100}",
        )
    stated = scalar_type(spec.type)
    assert stated is not None
    if source is None or (source.names and not slot.fixed and _only(source, stated)):
        return stated
    is_bit_pattern = is_real(source) and source.itemsize == 2 and not is_real(stated)
    is_same_kind = stated == source if is_real(source) else not is_real(stated)
    if source.names or source.itemsize != stated.itemsize or not (is_same_kind or is_bit_pattern):
        raise InputError(
            f"{slot.key}: 'type' is {spec.type}, but the source has {type_name(source)}",
            "leave 'type' out",
        )
    return stated


def _only(struct: Dtype, scalar: Dtype) -> bool:
    return struct.names == ("bytes",) or all(leaf == scalar for _, leaf in leaves(struct))


def _check_rows(slot: DeclaredEntry, shape: Shape) -> None:
    if len(shape) == len(slot.shape):
        for given, declared in zip(shape[1:], slot.shape[1:], strict=True):
            if declared not in (None, given):
                raise InputError(
                    f"{slot.key} is {extents(shape)}, but the source declares "
                    + "".join(f"[{extent or ''}]" for extent in slot.shape)
                )


def _restates(stated: Shape, declared: Shape) -> bool:
    """A field's `size` leaves out the extents of the array of structs."""
    return prod(stated) == prod(declared) or stated == declared[len(declared) - len(stated) :]


def _same_layout(first: Shape, second: Shape) -> bool:
    """A flat list may take any shape, but a table that has to be transposed is a mistake."""
    long = [[extent for extent in shape if extent != 1] for shape in (first, second)]
    return len(long[0]) != len(long[1]) or long[0] == long[1]
