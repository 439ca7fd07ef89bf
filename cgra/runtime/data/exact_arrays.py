"""Arrays whose type states their rank, extents and layout, as MLIR's and a network's do."""

from dataclasses import replace

import numpy as np

from cgra.errors import InputError
from cgra.frontend.kernel import StridedLayout
from cgra.limits import MAX_ARRAY_BYTES
from cgra.runtime.data.arrays import ArrayBuilder, DeclaredEntry
from cgra.runtime.data.inputs import Data, StridedArray
from cgra.runtime.data.specs import Spec
from cgra.runtime.data.values import extents


def exact_array(maker: ArrayBuilder, slot: DeclaredEntry, spec: Spec, has_formulas: bool) -> Data:
    """The extents of one that `has_formulas` follow from other arguments, and are in `slot`."""
    if spec.view:
        raise InputError(
            f"{slot.key} cannot be a view, as this kernel's arrays never overlap",
            "give it data of its own",
        )
    if None not in slot.shape:
        return maker.make(replace(slot, fixed=True), spec)
    declared = " × ".join("?" if extent is None else str(extent) for extent in slot.shape)
    if has_formulas:
        raise InputError(f"{slot.key} would have a negative extent", "check the arguments' shapes")
    example = [16 if extent is None else extent for extent in slot.shape]
    hint = f"give each of its extents, as in {{size: {example}}}"
    if spec.size is None and spec.file is None and not np.ndim(np.array(spec.values, object)):
        raise InputError(f"{slot.key} is {declared}, and has no size", hint)
    data = maker.make(slot, spec)
    pairs = zip(slot.shape, data.shape, strict=False)
    if data.ndim != len(slot.shape) or any(stated not in (None, given) for stated, given in pairs):
        problem = f"{slot.key} is {extents(data.shape)}, but the source declares {declared}"
        raise InputError(problem, hint)
    return data


def laid_out(key: str, data: Data, layout: StridedLayout) -> tuple[StridedArray, Data]:
    """Where the elements lie, and a buffer with them there and zeros between."""
    array = StridedArray(data.shape, _strides(data.shape, layout), layout.offset)
    reach = 0
    for step, extent in sorted(zip(array.strides, array.shape, strict=True)):
        if extent > 1 and step <= reach:
            raise InputError(
                f"{key} is {extents(data.shape)}, so its strides {list(array.strides)} would put "
                "two elements in one place",
                "give it smaller extents, or pass the array that it is a view of",
            )
        reach += step * max(extent - 1, 0)
    if (size := array.buffer_size * data.itemsize) > MAX_ARRAY_BYTES:
        raise InputError(
            f"{key} needs {size:,} bytes with its strides", f"the limit is {MAX_ARRAY_BYTES:,}"
        )
    buffer = np.zeros(array.buffer_size, data.dtype)
    array.within(buffer)[...] = data
    return array, buffer


def _strides(shape: tuple[int, ...], layout: StridedLayout) -> tuple[int, ...]:
    axes = list(zip(shape, layout.strides, strict=True))
    span = max((extent * step for extent, step in axes if step is not None), default=1)
    strides = []
    for extent, step in reversed(axes):
        strides.append(span if step is None else step)
        if step is None:
            span *= extent
    return tuple(reversed(strides))
