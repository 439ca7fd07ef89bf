"""Sums of products with constant weights: the loops of convolutions and dense layers.

The filters are the outermost loop, so that their weights are fetched once, and four of them share
each load of the input.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine
from cgra.frontend.onnx.loops import Axis, Lines, element, merged, nest, over_window, subscript
from cgra.frontend.onnx.program import Routine, c_type
from cgra.frontend.onnx.scaling import (
    INT32_MAX,
    Finish,
    Output,
    from_integer,
    from_real,
    one_or_each,
)
from cgra.frontend.onnx.tensors import FLOAT, Array, Constant, Tensor, Type

# Their sums, pointers and the input fit the registers of any 32-bit CPU.
_FILTERS_AT_ONCE = 4
# A filter of two words still needs a schedule, which unrolls its loop fully.
_LONGEST_UNROLLED = 8
# A bias may be off by so much of the result's step, which keeps the result within one.
_NEGLIGIBLE_STEPS = 0.25
# So few rows or columns of a window are not worth a loop of their own.
_LONGEST_WRITTEN_OUT = 5


@dataclass(frozen=True, eq=False)
class Filters:
    """A row of `weights` and a `bias` for each filter, as the C has them.

    For an input of bytes they are integers, and a filter's sum stands for its product with its
    entry in `scales`. No sum exceeds `largest` in magnitude. `rests` has what the integers lack of
    each real bias.
    """

    weights: Array
    bias: Array
    scales: Array | None = None
    largest: int = 0
    rests: Array | None = None

    @classmethod
    def of(cls, source: Tensor, weights: Constant, affine: ChannelAffine) -> "Filters":
        """In integers where the input and the weights are quantised, and no sum can overflow."""
        if in_integers := _in_integers(source, weights, affine):
            return in_integers
        rows = weights.values * affine.gain[:, None]
        return cls(rows.astype(FLOAT), affine.offset.astype(FLOAT))

    @property
    def sum_type(self) -> Type:
        return self.bias.dtype

    def coding_of(self, source: Tensor) -> Tensor:
        """A tensor that is coded as the input has to be."""
        return Tensor.new(()) if self.scales is None else source

    def finish(self, routine: Routine, output: Output) -> Finish:
        if self.scales is None or self.rests is None:
            return lambda total, _: from_real(routine, output, total)
        target = output.tensor
        if np.abs(self.rests).max() <= _NEGLIGIBLE_STEPS * target.scale * target.is_quantised:
            return from_integer(routine, output, self.scales, self.largest)
        scale = one_or_each(routine, "scale", self.scales.astype(FLOAT))
        rest = one_or_each(routine, "rest", self.rests.astype(FLOAT))
        return lambda total, at: from_real(
            routine, output, f"(float){total} * {scale(at)} + {rest(at)}"
        )


def _in_integers(source: Tensor, weights: Constant, affine: ChannelAffine) -> Filters | None:
    steps = weights.scales
    if not source.is_quantised or steps is None or np.any(steps != steps[:, :1]):
        return None
    with np.errstate(all="ignore"):
        codes = np.rint(weights.values / steps)
        scales = steps[:, 0] * source.scale * affine.gain
        bias = np.rint(affine.offset / scales)
        rests = affine.offset - bias * scales
    largest = np.max(np.abs(bias) + np.abs(codes).sum(axis=1) * source.reach)
    # The input's zero point times the weights is a constant, so it leaves the loop.
    bias -= source.zero * codes.sum(axis=1)
    partial = np.max(np.abs(bias) + np.abs(codes).sum(axis=1) * 255)
    if not (partial <= INT32_MAX and np.abs(codes).max() <= np.iinfo(np.int16).max):
        return None
    # Weights with a zero point of their own may need nine bits.
    type = np.int8 if codes.min() >= -128 and codes.max() <= 127 else np.int16
    return Filters(codes.astype(type), bias.astype(np.int32), scales, int(largest), rests)


def _declare(routine: Routine, source: Tensor, filters: Filters, output: Output) -> Finish:
    routine.reads("in", source)
    routine.table("weights", filters.weights)
    routine.table("bias", filters.bias)
    routine.writes("out", output.tensor)
    return filters.finish(routine, output)


def dot_products(
    routine: Routine,
    source: Tensor,
    filters: Filters,
    output: Output,
    positions: Sequence[Axis],
    taps: Sequence[Axis],
    groups: int = 1,
    group_step: int = 0,
) -> Lines:
    """Each group of filters reads the input `group_step` further than the one before."""
    finish = _declare(routine, source, filters, output)
    count, row = filters.weights.shape
    routine.is_tiled_for_bytes = filters.weights.dtype == np.int8 and row > _LONGEST_UNROLLED
    count //= groups
    type = c_type(filters.sum_type)
    inner, written_out = _with_short_side_apart(merged(taps))

    def step(filters: int) -> dict[str, int]:
        return {"weights": filters * row, "bias": filters, "out": filters}

    def blocks(first: int, trips: int, width: int) -> Lines:
        group = Axis("g", groups, step(count) | {"in": group_step})
        outer = [*merged([group, Axis("f", trips, step(width))]), *merged(positions)]
        both = [*outer, *inner]
        block = list(enumerate(range(first, first + width)))
        starts = [f"{type} sum{at} = {element('bias', outer, f)};" for at, f in block]
        products = [
            f"{type} value{tap} = {element('in', both, offset)};"
            for tap, (offset, _) in enumerate(written_out)
        ]
        for at, f in block:
            weights = (element("weights", both, f * row + offset) for _, offset in written_out)
            terms = (f"value{tap} * {weight}" for tap, weight in enumerate(weights))
            products.append(f"sum{at} += {' + '.join(terms)};")
        ends = [
            f"{element('out', outer, f)} = {finish(f'sum{at}', subscript('bias', outer, f))};"
            for at, f in block
        ]
        sums = nest(inner, products)
        body = [*starts, *sums, *ends]
        return nest(outer, body) if outer else ["{", *body, "}"]

    whole, left = divmod(count, _FILTERS_AT_ONCE)
    lines = blocks(0, whole, _FILTERS_AT_ONCE) if whole else []
    return lines + (blocks(count - left, 1, left) if left else [])


def _with_short_side_apart(taps: list[Axis]) -> tuple[list[Axis], list[tuple[int, int]]]:
    """The loops over a window, and the offsets in `in` and `weights` of each tap in their body."""
    shortest = min(taps, key=lambda axis: axis.trips, default=None)
    if shortest is None or len(taps) == 1 or shortest.trips > _LONGEST_WRITTEN_OUT:
        return taps, [(0, 0)]
    steps = shortest.steps
    offsets = [(tap * steps["in"], tap * steps["weights"]) for tap in range(shortest.trips)]
    return [axis for axis in taps if axis is not shortest], offsets


def channel_by_channel(
    routine: Routine,
    source: Tensor,
    filters: Filters,
    output: Output,
    positions: Sequence[Axis],
    taps: Sequence[Axis],
) -> Lines:
    """A depthwise convolution. Its weights have their channels last too."""
    finish = _declare(routine, source, replace(filters, weights=filters.weights.T), output)
    channels = Axis("c", len(filters.bias), dict.fromkeys(("in", "weights", "bias", "out"), 1))
    outer = [*merged(positions), channels]
    sums = over_window(outer, taps, lambda at: f"sum += in[{at('in')}] * weights[{at('weights')}];")
    start = f"{c_type(filters.sum_type)} sum = bias[c];"
    return nest(outer, [start, *sums, f"{element('out', outer)} = {finish('sum', 'c')};"])
