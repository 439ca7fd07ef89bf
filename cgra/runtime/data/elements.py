"""C types as numpy types, and the words for a place in an array of them.

What numpy's types cannot say of a pointer, an enum or a `char` is in their metadata.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cgra.frontend.c.extents import evaluate_extent
from cgra.frontend.kernel import Element, Kernel, Parameter

Dtype = np.dtype[Any]

POINTER: Dtype = np.dtype(np.int64, metadata={"pointer": True})
BYTE: Dtype = np.dtype(np.uint8)
SCALARS: dict[str, Dtype] = {
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    "f16": np.dtype("f2"),
    "f32": np.dtype("f4"),
    "f64": np.dtype("f8"),
    "bool": np.dtype(bool),
    "ptr": POINTER,
}
REALS = ("f16", "bf16", "f32", "f64")
# The types that the checked run tells apart among an object's stores; each has a bit.
STORED = (*REALS, "i8", "i16", "i32", "i64", "ptr")


def scalar_type(name: str) -> Dtype | None:
    if name == "bf16":
        # Only kernels that have the type should wait for this import.
        from ml_dtypes import bfloat16

        dtype: Dtype = np.dtype(bfloat16)
        return dtype
    return SCALARS.get(name)


def is_real(dtype: Dtype) -> bool:
    return dtype.kind == "f" or _is_bfloat(dtype)


def _is_bfloat(dtype: Dtype) -> bool:
    return dtype.name == "bfloat16"


def real_limits(dtype: Dtype) -> "np.finfo[Any]":
    if _is_bfloat(dtype):
        from ml_dtypes import finfo

        return finfo(dtype)  # type: ignore[no-untyped-call]
    return np.finfo(dtype)


def dtype_of(element: Element) -> Dtype:
    if element.pointee:
        return np.dtype(np.int64, metadata={"pointer": True, "pointee": dtype_of(element.pointee)})
    if element.type in SCALARS and (element.constants or element.is_char):
        facts = {"constants": dict(element.constants), "char": element.is_char}
        return np.dtype(SCALARS[element.type].type, metadata=facts)
    if (scalar := scalar_type(element.type)) is not None:
        return scalar
    fields = {field.name: field for field in element.fields if field.element.size}
    if not fields:
        return np.dtype([("bytes", BYTE, (max(element.size, 1),))])
    return np.dtype(
        {
            "names": list(fields),
            "formats": [(dtype_of(field.element), field.shape) for field in fields.values()],
            "offsets": [field.offset for field in fields.values()],
            "itemsize": element.size,
        }
    )


def is_result(attributes: Iterable[str]) -> bool:
    """Whether a parameter is the hidden one through which a struct is returned."""
    return any(attribute.startswith("sret(") for attribute in attributes)


def declared(kernel: Kernel) -> dict[str, Parameter]:
    """The parameters as the source has them, where the ABI splits a struct or adds a pointer."""
    given = (
        each for each in kernel.parameters if not (is_result(each.attributes) or each.extent_of)
    )
    whole = (Parameter(p.part.name, "struct", p.part.element) if p.part else p for p in given)
    return {parameter.name: parameter for parameter in whole}


def is_integer(parameter: Parameter) -> bool:
    element = parameter.element
    return parameter.ir_type[0] == "i" and element is not None and element.type[0] in "iu"


def shape_given(parameter: Parameter, scalars: Mapping[str, int]) -> tuple[int | None, ...]:
    """Its shape when the integer arguments have these values."""
    written = [evaluate_extent(text, scalars) for text in parameter.extents]
    written += [None] * len(parameter.shape)
    return tuple(known or given for known, given in zip(parameter.shape, written, strict=False))


def c_text(value: np.ndarray[Any, Any]) -> str:
    if value.ndim:
        return "{" + ", ".join(c_text(np.asarray(each)) for each in value) + "}"
    members = [f"{name} = {c_text(value[name])}" for name in value.dtype.names or ()]
    return "{" + ", ".join(members) + "}" if members else str(value)


def is_pointer(dtype: Dtype) -> bool:
    return bool(_fact(dtype, "pointer"))


def is_char(dtype: Dtype) -> bool:
    return bool(_fact(dtype, "char"))


def pointee_of(dtype: Dtype) -> Dtype | None:
    pointee: Dtype | None = _fact(dtype, "pointee")
    return pointee


def constants_of(dtype: Dtype) -> Mapping[str, int]:
    """Those of an enum."""
    return _fact(dtype, "constants") or {}


def _fact(dtype: Dtype, key: str) -> Any:
    return dtype.metadata.get(key) if dtype.metadata else None


def bare(data: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The array for others to keep: numpy warns when it saves one with metadata.

    Its files have no `bf16`, so such numbers become `f32`, which holds them exactly.
    """
    plain = np.asarray(data.view(np.lib.format.drop_metadata(data.dtype)))
    if any(_is_bfloat(leaf) for _, leaf in leaves(data.dtype)):
        return plain.astype(_without_bfloat(plain.dtype))
    return plain


def _without_bfloat(dtype: Dtype) -> Dtype:
    if not dtype.names:
        return SCALARS["f32"] if _is_bfloat(dtype) else dtype
    members = {name: dtype[name] for name in dtype.names}
    return np.dtype([(name, _without_bfloat(m.base), m.shape) for name, m in members.items()])


def has_pointers(dtype: Dtype) -> bool:
    return any(is_pointer(leaf) for _, leaf in leaves(dtype))


def type_name(dtype: Dtype) -> str:
    if dtype.names:
        return "struct"
    if is_pointer(dtype):
        return "ptr"
    if _is_bfloat(dtype):
        return "bf16"
    return next((name for name, each in SCALARS.items() if each == dtype), str(dtype))


def leaves(dtype: Dtype) -> Iterator[tuple[tuple[str, ...], Dtype]]:
    """Each scalar member, with the field names that lead to it."""
    if not dtype.names:
        yield (), dtype
    for name in dtype.names or ():
        yield from (((name, *path), leaf) for path, leaf in leaves(dtype[name].base))


def member(data: np.ndarray[Any, Any], path: tuple[str, ...]) -> np.ndarray[Any, Any]:
    for name in path:
        data = data[name]
    return data


class Spot(NamedTuple):
    """A scalar of type `dtype` that starts at `offset`, and its subscripts and fields in C."""

    text: str
    offset: int
    dtype: Dtype


def spot(dtype: Dtype, shape: tuple[int, ...], offset: int) -> Spot:
    """What holds the byte at `offset`. Outside the array, the first subscript is out of range."""
    index, inside = divmod(offset, dtype.itemsize)
    start = offset - inside
    text = ""
    for extent in reversed(shape[1:]):
        index, subscript = divmod(index, max(extent, 1))
        text = f"[{subscript}]{text}"
    text = f"[{index}]{text}" if shape or index else text
    if not dtype.fields:
        return Spot(text, start, dtype)
    for name, (field, first, *_) in dtype.fields.items():
        if first <= inside < first + field.itemsize:
            inner = spot(field.base, field.shape, inside - first)
            return Spot(f"{text}.{name}{inner.text}", start + first + inner.offset, inner.dtype)
    return Spot(f"{text} (padding byte {inside})", offset, BYTE)
