"""Convolutions and matrix products."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending
from cgra.frontend.onnx.layers.copying import copy
from cgra.frontend.onnx.layers.weighted import Filters, channel_by_channel, dot_products
from cgra.frontend.onnx.layers.windows import SlidingWindow, channels_last
from cgra.frontend.onnx.loops import Axis, axes_over, element, merged, nest
from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.scaling import INT32_MAX, Output, centred, from_integer, from_real, real
from cgra.frontend.onnx.tensors import Array, Constant, Tensor


def convolution(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    source = builder.tensor(node.inputs[0])
    given = builder.constant(node, 1, "the weights")
    count, channels, *taps = given.shape
    groups = node.attributes.get("group", 1)
    window = SlidingWindow.of(builder, node, source.shape[2:], tuple(taps))
    weights = _rearranged(given, lambda each: np.moveaxis(each, 1, -1).reshape(count, -1))

    def write(output: Output, filters: Filters) -> None:
        staged = window.staged(builder.program, source, filters.coding_of(source), border=0)
        positions = window.position_axes(staged, output.tensor)
        if channels == 1 and count == groups > 1:
            routine = Routine("depthwise")
            axes = window.tap_axes(staged, count)
            body = channel_by_channel(routine, staged, filters, output, positions, axes)
        else:
            routine = Routine("convolve")
            axes = [
                *window.tap_axes(staged, channels),
                Axis("c", channels, {"in": 1, "weights": 1}),
            ]
            body = dot_products(routine, staged, filters, output, positions, axes, groups, channels)
        builder.program.call(routine, body)

    layout = Tensor.new(builder.shape_of(node), order=channels_last(len(source.shape)))
    return _with_weights(
        node, source, weights, builder.optional(node, 2, "the bias"), layout, write
    )


def gemm(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    left = builder.tensor(node.inputs[0])
    right = builder.settled(node.inputs[1])
    if node.attributes.get("transA"):
        left = left.permuted((1, 0))
    if node.attributes.get("transB"):
        right = right.permuted((1, 0)) if isinstance(right, Tensor) else _transposed(right)
    product = _product(builder, node, left, right)
    gain = node.attributes.get("alpha", 1.0)
    bias = builder.optional(node, 2, "the bias")
    if bias is None and gain == 1:
        return product
    offsets = 0.0 if bias is None else bias * node.attributes.get("beta", 1.0)
    if fused := with_affine(product, np.asarray(gain), np.asarray(offsets)):
        return fused
    why = "with `alpha` or a bias, B must be constant and the bias the same in each row"
    raise builder.refusal(node, why, "write it as MatMul, Mul and Add")


def matrix_product(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    return _product(builder, node, builder.tensor(node.inputs[0]), builder.settled(node.inputs[1]))


def with_affine(pending: Pending, gain: Array, offset: Array) -> Pending | None:
    """The layer with `x * gain + offset` after it, if both vary with its channels alone."""
    old = pending.affine
    is_clamped = np.isfinite([pending.low, pending.high]).any()
    if old is None or is_clamped or np.broadcast(gain, offset).ndim > len(pending.shape):
        return None
    if np.broadcast_shapes(gain.shape, offset.shape, pending.shape) != pending.shape:
        return None
    channels = pending.view.offsets() % len(old.gain)
    new = ChannelAffine(np.zeros(len(old.gain)), np.zeros(len(old.gain)))
    for of_channel, given in zip(new, (gain, offset), strict=True):
        of_channel[channels] = given
        if not np.all(of_channel[channels] == given):
            return None
    return replace(
        pending,
        affine=ChannelAffine(old.gain * new.gain, old.offset * new.gain + new.offset),
        amplification=pending.amplification * float(np.abs(new.gain).max()),
    )


def _product(
    builder: NetworkBuilder, node: NetworkNode, left: Tensor, right: Tensor | Constant
) -> Pending:
    if not isinstance(right, Constant):
        return _product_of_tensors(builder, node, left, right)
    if len(right.shape) != 2:
        return _product_of_tensors(builder, node, left, right.as_tensor())

    def write(output: Output, filters: Filters) -> None:
        source = left
        if not left.is_coded_like(filters.coding_of(left)):
            source = Tensor.new(left.shape)
            copy(builder.program, left, Output(source))
        rows = axes_over({"in": source, "out": output.tensor}, range(len(left.shape) - 1))
        taps = [Axis("k", left.shape[-1], {"in": source.strides[-1], "weights": 1})]
        routine = Routine("dense")
        builder.program.call(routine, dot_products(routine, source, filters, output, rows, taps))

    layout = Tensor.new(builder.shape_of(node))
    return _with_weights(node, left, _transposed(right), None, layout, write)


def _transposed(weights: Constant) -> Constant:
    return _rearranged(weights, np.transpose)


def _rearranged(weights: Constant, how: Callable[[Array], Array]) -> Constant:
    return Constant(how(weights.values), None if weights.scales is None else how(weights.scales))


def _with_weights(
    node: NetworkNode,
    source: Tensor,
    weights: Constant,
    bias: Array | None,
    layout: Tensor,
    write: Callable[[Output, Filters], None],
) -> Pending:
    """`weights` has a row for each filter."""
    count, row = weights.shape

    def write_with(output: Output, affine: ChannelAffine | None) -> None:
        assert affine is not None
        write(output, Filters.of(source, weights, affine))

    return Pending(
        node,
        layout,
        write_with,
        layout,
        affine=ChannelAffine(
            np.ones(count), np.zeros(count) if bias is None else bias.astype(float)
        ),
        multiply_adds=layout.size * row,
        amplification=float(np.abs(weights.values).sum(axis=1).max()),
    )


def _product_of_tensors(
    builder: NetworkBuilder, node: NetworkNode, a: Tensor, b: Tensor
) -> Pending:
    """As numpy's `matmul`: a vector is a matrix of one row or column, and batches broadcast."""
    if len(a.shape) == 1:
        a = a.broadcast((1, *a.shape))
    if len(b.shape) == 1:
        b = b.broadcast((1, *b.shape)).permuted((1, 0))
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    rows, depth = a.shape[-2:]
    columns = b.shape[-1]
    a = a.broadcast((*batch, rows, depth))
    b = b.broadcast((*batch, depth, columns))

    def write(output: Output, _: ChannelAffine | None) -> None:
        routine = Routine("multiply_matrices")
        routine.reads("a", a)
        routine.reads("b", b)
        routine.writes("out", output.tensor)
        whole = Tensor.new((*batch, rows, columns))
        outer = axes_over({"out": whole, "a": a, "b": b}, range(len(batch)), "n")
        outer += merged([Axis("i", rows, {"a": a.strides[-2], "out": columns})])
        outer += merged([Axis("j", columns, {"b": b.strides[-1], "out": 1})])
        inner = merged([Axis("k", depth, {"a": a.strides[-1], "b": b.strides[-2]})])
        largest = depth * a.reach * b.reach if a.is_quantised and b.is_quantised else None
        if largest is not None and largest <= INT32_MAX:
            start, read = "int32_t sum = 0;", centred
            result = from_integer(routine, output, a.scale * b.scale, largest)("sum", "")
        else:
            start, read = "float sum = 0;", real
            result = from_real(routine, output, "sum")
        x = read(routine, "a", a, element("a", [*outer, *inner]))
        y = read(routine, "b", b, element("b", [*outer, *inner]))
        body = [start, *nest(inner, [f"sum += {x} * {y};"]), f"{element('out', outer)} = {result};"]
        builder.program.call(routine, nest(outer, body))

    layout = Tensor.new(builder.shape_of(node))
    products = layout.size * depth
    return Pending(node, layout, write, layout, multiply_adds=products, amplification=depth)
