"""The kernel's parameters as C would have them, in the place of MLIR's descriptors.

MLIR passes a memref as two pointers, an offset, and an extent and a stride for each axis. All but
one pointer and the open extents follow from the type, so they become constants and products.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

from cgra.frontend.kernel import StridedLayout
from cgra.frontend.mlir.signature import MlirSignature, NamedValue
from cgra.frontend.mlir.types import MlirType
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import quote


def replace_descriptors(function: Function, signature: MlirSignature) -> None:
    """Each old parameter becomes an instruction. Arrays never overlap, and extents come last."""
    old = iter(_named_parameters(function))
    parameters = []
    extents = []
    lines: list[str] = []
    for each in signature.parameters:
        name = _local(each.name)
        if each.type.is_array:
            parameters.append(Value("ptr", name, ("noalias",)))
            extents += [Value("i32", _local(each.extent_name(a))) for a in each.type.open_axes]
            lines += _descriptor(each, old)
        else:
            scalar = next(old)
            parameters.append(scalar._replace(text=name))
            lines.append(f"{scalar.text} = bitcast {scalar.type} {name} to {scalar.type}")
    function.parameters = [*parameters, *extents]
    function.blocks[0].instructions[:0] = map(IrInstruction, lines)


def _named_parameters(function: Function) -> list[Value]:
    """LLVM wants numbered values in order, so these get names."""
    names = {each.text: f"%descriptor.{each.text[1:]}" for each in function.parameters}
    for block in function.blocks:
        block.instructions = [
            IrInstruction(re.sub(r"%\d+", lambda old: names.get(old[0], old[0]), each.text))
            for each in block.instructions
        ]
    return [each._replace(text=names[each.text]) for each in function.parameters]


def _descriptor(array: NamedValue, old: Iterator[Value]) -> Iterator[str]:
    type = array.type
    allocated, aligned, offset = (next(old).text for _ in range(3))
    sizes = [next(old).text for _ in type.shape]
    strides = [next(old).text for _ in type.shape]
    yield from (
        f"{each} = bitcast ptr {_local(array.name)} to ptr" for each in (allocated, aligned)
    )
    yield f"{offset} = add i64 0, {type.offset or 0}"
    for axis, extent in enumerate(type.shape):
        given = f"zext nneg i32 {_local(array.extent_name(axis))} to i64"
        yield f"{sizes[axis]} = {given if extent is None else f'add i64 0, {extent}'}"
    yield from _strides(type.strides or (None,) * len(sizes), sizes, strides)


def _strides(stated: Sequence[int | None], sizes: list[str], strides: list[str]) -> Iterator[str]:
    """The open ones are as `StridedLayout` says, for the data is laid out by that."""
    span = "1"
    for size, stride, value in zip(sizes, strides, stated, strict=True):
        if value is None:
            continue
        yield f"{stride} = add i64 0, {value}"
        yield f"{stride}.span = mul nuw nsw i64 {size}, {value}"
        if span == "1":
            span = f"{stride}.span"
        else:
            yield f"{stride}.longer = icmp ugt i64 {stride}.span, {span}"
            yield f"{stride}.most = select i1 {stride}.longer, i64 {stride}.span, i64 {span}"
            span = f"{stride}.most"
    for size, stride, value in reversed(list(zip(sizes, strides, stated, strict=True))):
        if value is None:
            yield f"{stride} = add i64 0, {span}"
            yield f"{stride}.span = mul nuw nsw i64 {size}, {stride}"
            span = f"{stride}.span"


def descriptions(
    signature: MlirSignature, extents: Mapping[str, tuple[str, ...]]
) -> dict[str, dict[str, Any]]:
    """For a `Translation`. `extents` has the formulas for the outputs' shapes."""
    found: dict[str, dict[str, Any]] = {}
    for each in signature.parameters:
        type = each.type
        fields = found[each.name] = {"element": type.element}
        if type.is_array:
            fields |= {"shape": (*type.shape, *type.inner), "is_exact": True}
            fields |= {"layout": _layout(type), "default": None if type.open_axes else {}}
        if each.name in extents:
            fields |= {"extents": extents[each.name], "default": {"fill": "zeros"}}
        for axis in type.open_axes:
            found[each.extent_name(axis)] = {"extent_of": (each.name, axis)}
    return found


def _layout(type: MlirType) -> StridedLayout | None:
    """None where the elements lie as in C. It counts the parts of vectors and complex numbers."""
    is_dense = all(stride is None for stride in type.strides[:-1])
    if is_dense and type.strides[-1:] in ((), (None,), (1,)) and not type.offset:
        return None
    parts = prod(type.inner)
    strides = [stride and stride * parts for stride in type.strides]
    return StridedLayout((*strides, *(1 for _ in type.inner)), (type.offset or 0) * parts)


def _local(name: str) -> str:
    return f"%{quote(name)}"
