"""Quantising and dequantising, which mostly decide how other layers store and read their data."""

from dataclasses import replace

import numpy as np

from cgra.frontend.onnx.builder import NetworkBuilder, NetworkNode, Value
from cgra.frontend.onnx.layers.elementwise import pending_of
from cgra.frontend.onnx.tensors import BYTES, FLOAT, Array, Buffer, Constant, Tensor


def quantise(builder: NetworkBuilder, node: NetworkNode) -> Tensor:
    scale, zero = _one_coding(builder, node)
    type = builder.samples[node.outputs[0]].dtype
    coded = Tensor(Buffer(type, 1), (), (), scale=scale, zero=zero)
    value = builder.value(node.inputs[0])
    if not (isinstance(value, Tensor) and value.is_coded_like(coded)):
        value = builder.write(pending_of(builder, node), node.outputs[0], coded)
    # To the network these are plain bytes, until a node says again what they stand for.
    return replace(value, scale=1.0, zero=0)


def dequantise(builder: NetworkBuilder, node: NetworkNode) -> Value:
    value = builder.settled(node.inputs[0])
    if isinstance(value, Tensor):
        scale, zero = _one_coding(builder, node)
        return replace(value, scale=scale, zero=zero)
    scales, zeros = _coding(builder, node)
    if node.attributes.get("block_size"):
        return Constant(builder.samples[node.outputs[0]])
    shape = [1] * value.values.ndim
    if max(scales.size, zeros.size) > 1:
        shape[node.attributes.get("axis", 1)] = -1
    scales = np.broadcast_to(scales.reshape(shape), value.shape)
    values = np.asarray((value.values.astype(float) - zeros.reshape(shape)) * scales)
    codes = None
    if -1 not in shape and value.values.dtype in BYTES:
        codes = replace(Tensor.of(value.values), scale=scales.item(0), zero=int(zeros.item()))
    return Constant(values, scales, codes)


def cast(builder: NetworkBuilder, node: NetworkNode) -> Value:
    """A byte is read as the float of its value anyway."""
    before, after = (builder.samples[names[0]].dtype for names in (node.inputs, node.outputs))
    if before != after and not (before in BYTES and after == FLOAT):
        raise builder.refusal(node, f"it casts {before} to {after}, and only bytes to floats work")
    return builder.value(node.inputs[0])


def _coding(builder: NetworkBuilder, node: NetworkNode) -> tuple[Array, Array]:
    scales = builder.constant(node, 1, "the scale").values.astype(float)
    zeros = builder.optional(node, 2, "the zero point")
    if not np.isfinite(scales).all():
        raise builder.refusal(node, "its scale is not finite", "calibrate the network again")
    return scales, np.zeros(1) if zeros is None else zeros.astype(float)


def _one_coding(builder: NetworkBuilder, node: NetworkNode) -> tuple[float, int]:
    scales, zeros = map(np.unique, _coding(builder, node))
    if scales.size > 1 or zeros.size > 1:
        raise builder.refusal(
            node, "its data has a scale for each channel", "quantise only weights by channel"
        )
    if scales.item() <= 0:
        raise builder.refusal(
            node, f"its scale is {scales.item():g}", "calibrate the network again"
        )
    return scales.item(), int(zeros.item())
