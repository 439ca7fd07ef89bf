"""Ops that only move elements. Most become another view of the same buffer, and take no code.

Where each element goes is found by running the op on the elements' offsets.
"""

from dataclasses import replace

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending, Value
from cgra.frontend.onnx.layers.copying import copy
from cgra.frontend.onnx.loops import Axis, nest
from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.scaling import Output
from cgra.frontend.onnx.tensors import FLOAT, Array, Constant, Tensor

RESHAPES = ("Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# These may leave elements out, or repeat them.
SELECTIONS = (
    *("DepthToSpace", "Expand", "Gather", "Resize", "Slice", "SpaceToDepth", "Split", "Tile"),
    "Upsample",
)


def rearrange(builder: NetworkBuilder, node: NetworkNode) -> Value:
    """A transposition or a reshape, which a pending layer passes through."""
    name = node.inputs[0]
    if any(builder.readers[each] for each in node.outputs[1:] if each):
        raise builder.refusal(node, "its mask is used", "export the network for inference")

    def moved(values: Array) -> Array:
        if node.op == "Transpose":
            return values.transpose(node.attributes.get("perm"))
        return values.reshape(builder.shape_of(node))

    value = builder.value(name)
    if isinstance(value, Constant):
        return Constant(moved(value.values), None if value.scales is None else moved(value.scales))
    if isinstance(value, Pending) and (view := value.view.at(moved(value.view.offsets()))):
        return replace(value, view=view)
    source = builder.tensor(name)
    if view := source.at(moved(source.offsets())):
        return view
    in_order = Tensor.new(source.shape).coded_like(source)
    result = replace(in_order, shape=(shape := builder.shape_of(node)))
    result = replace(result, strides=Tensor.new(shape).strides)
    with builder.layer(node.name, node.op, node.outputs[0], result):
        copy(builder.program, source, Output(in_order))
    return result


def select(builder: NetworkBuilder, node: NetworkNode) -> Value:
    """Defines the outputs after the first itself."""
    if node.op in ("Resize", "Upsample"):
        mode = node.attributes.get("mode", "nearest")
        if mode != "nearest" or "crop" in node.attributes.get("coordinate_transformation_mode", ""):
            raise builder.refusal(node, "only its mode 'nearest' is known, without cropping")
    source = builder.tensor(node.inputs[0])
    others = (at for at in range(1, len(node.inputs)) if node.inputs[at])
    inputs = {node.inputs[at]: builder.constant(node, at, "the positions").values for at in others}
    # Every op takes floats, and no buffer is so large that they would round its offsets.
    inputs[node.inputs[0]] = source.offsets().astype(FLOAT)
    moved = builder.reference.of_node(node.proto, inputs)
    for name in filter(builder.readers.__getitem__, moved):
        offsets = moved[name].astype(np.int32)
        builder.define(name, source.at(offsets) or _gathered(builder, node, name, source, offsets))
    return builder.value(node.outputs[0])


def _gathered(
    builder: NetworkBuilder, node: NetworkNode, name: str, source: Tensor, offsets: Array
) -> Tensor:
    order = source.order if offsets.ndim == len(source.shape) else list(range(offsets.ndim))
    result = Tensor.new(offsets.shape, order=order).coded_like(source)
    routine = Routine("gather")
    routine.reads("in", source)
    routine.table("from", offsets.transpose(order) - np.int32(source.offset))
    routine.writes("out", result)
    with builder.layer(node.name, node.op, name, result):
        builder.program.call(routine, nest([Axis("i", result.size, {})], ["out[i] = in[from[i]];"]))
    return result


def pad(builder: NetworkBuilder, node: NetworkNode) -> Value:
    if node.attributes.get("mode", "constant") != "constant":
        return select(builder, node)
    source = builder.tensor(node.inputs[0])
    rank = len(source.shape)
    pads = builder.optional(node, 1, "the pads")
    value = builder.optional(node, 2, "the value")
    axes = builder.optional(node, 3, "the axes")
    ends = np.zeros((2, rank), int)
    given = np.reshape(node.attributes["pads"] if pads is None else pads, (2, -1))
    ends[:, slice(None) if axes is None else axes] = given
    border = float(node.attributes.get("value", 0) if value is None else value.item())
    # A negative pad cuts elements off.
    cut = np.maximum(-ends, 0)
    kept = source.box(cut[0].tolist(), tuple((source.shape - cut.sum(axis=0)).tolist()))
    if min(kept.shape, default=1) < 1:
        raise builder.refusal(node, "it cuts off all of its input")
    like = source
    if source.is_quantised and border != (source.code_of(border) - source.zero) * source.scale:
        like = Tensor.new(())
    layout = Tensor.new(builder.shape_of(node), order=source.order)
    result = layout.coded_like(like, like.code_of(border))
    inside = result.box(np.maximum(ends[0], 0).tolist(), kept.shape)
    with builder.layer(node.name, node.op, node.outputs[0], result):
        copy(builder.program, kept, Output(inside))
    return result


def concatenate(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    parts = [builder.tensor(name) for name in node.inputs]
    shape = builder.shape_of(node)
    axis = node.attributes["axis"] % len(shape)

    def write(output: Output, _: ChannelAffine | None) -> None:
        starts = [0] * len(shape)
        for part in parts:
            place = output.tensor.box(starts, part.shape)
            copy(builder.program, part, replace(output, tensor=place))
            starts[axis] += part.shape[axis]

    layout = Tensor.new(shape, order=max(parts, key=lambda part: part.size).order)
    return Pending(node, layout, write, layout)
