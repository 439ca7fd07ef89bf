"""Structs as plain dictionaries: into entries of `args`, and back out of a run's outputs.

A list of dictionaries is an array of structs. A member that is a pointer has what it points to.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cgra.errors import InputError
from cgra.runtime.data.arrays import pointee_name
from cgra.runtime.data.elements import Dtype, is_pointer, pointee_of
from cgra.runtime.data.inputs import Data
from cgra.runtime.data.specs import Spec
from cgra.wording import suggestion


def is_struct_value(value: object, dtype: Dtype | None) -> bool:
    """`{"size": 8}` is an entry already, unless the struct has several members and it names all."""
    members = _members(dtype)
    while isinstance(value, list | tuple) and value:
        value = value[0]
        if isinstance(value, Mapping):
            return bool(members)
    if not members or not isinstance(value, Mapping):
        return False
    is_entry = value.keys() <= Spec.model_fields.keys()
    return not is_entry or (len(members) > 1 and value.keys() == set(members))


def as_entry(key: str, value: Any, dtype: Dtype, needs_size: bool) -> dict[str, Any]:
    """As in a C initialiser, the members that are left out are zero or null.

    A struct `needs_size` where a pointer leads to it, as the source then does not say how many.
    """
    structs = np.array(value, object)
    if not all(isinstance(each, Mapping) for each in structs.flat):
        raise InputError(f"{key}: some of its structs are not dictionaries, or its rows differ")
    first: Mapping[str, Any] = structs.flat[0]
    if any(each.keys() != first.keys() for each in structs.flat):
        raise InputError(f"{key}: its dictionaries have different keys", "give each the same")
    struct = _struct_of(dtype)
    fields = {}
    for name in first:
        if name not in (struct.names or ()):
            raise InputError(f"{key} has no member '{name}'", suggestion(name, struct.names or ()))
        member = struct[name].base
        column = _column(value, name)
        if is_struct_value(column, member):
            column = as_entry(f"{key}.{name}", column, member, is_pointer(member))
        fields[name] = column
    size = {"size": list(structs.shape) or [1]} if needs_size else {}
    return {**size, "fill": "zeros", "fields": fields}


def _column(structs: Any, name: str) -> Any:
    if isinstance(structs, Mapping):
        return structs[name]
    return [_column(each, name) for each in structs]


def _struct_of(dtype: Dtype) -> Dtype:
    pointee = pointee_of(dtype)
    return dtype if pointee is None else pointee


def _members(dtype: Dtype | None) -> tuple[str, ...]:
    return () if dtype is None else _struct_of(dtype).names or ()


def as_dictionaries(name: str, dtype: Dtype, outputs: Mapping[str, Data], is_list: bool) -> Any:
    """The output `name`, whose type in the source is `dtype`."""
    value = _objects(outputs[name], dtype, name, (), outputs).tolist()
    return value[0] if isinstance(value, list) and not is_list else value


def plain_struct(struct: Data) -> Any:
    """One that is returned."""
    return _objects(struct, struct.dtype, "", (), {}).tolist()


def _objects(
    data: Data, dtype: Dtype, holder: str, path: tuple[str, ...], outputs: Mapping[str, Data]
) -> Data:
    """An array of the same shape, of dictionaries or of what pointers lead to."""
    if is_pointer(dtype):
        return _pointed_to(data, dtype, pointee_name(holder, path), outputs)
    if not dtype.names:
        return data
    members = {
        name: _objects(data[name], dtype[name].base, holder, (*path, name), outputs)
        for name in dtype.names
    }
    structs = np.empty(data.shape, object)
    for index in np.ndindex(data.shape):
        structs[index] = {name: _plain(each[(*index, ...)]) for name, each in members.items()}
    return structs


def _pointed_to(pointers: Data, dtype: Dtype, holder: str, outputs: Mapping[str, Data]) -> Data:
    """The data that was made for a member is an output of its own, with a row for each pointer."""
    rows = outputs.get(holder.removeprefix("(*").removesuffix(")"))
    if rows is not None and (pointee := pointee_of(dtype)) is not None:
        rows = _objects(rows, pointee, holder, (), outputs)
    found = np.empty(pointers.shape, object)
    for index in np.ndindex(pointers.shape):
        if rows is None or not pointers[index]:
            found[index] = int(pointers[index]) or None
            continue
        row = _plain(rows if pointers.size == 1 else rows[(*index, ...)])
        found[index] = row[0] if isinstance(row, list) and len(row) == 1 else row
    return found


def _plain(data: Data) -> Any:
    """Only numbers stay an array."""
    return data if data.ndim and data.dtype != object else data.tolist()
