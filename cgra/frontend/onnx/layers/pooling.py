"""Layers that reduce a window, or whole axes, to their sum, mean or maximum."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from math import inf, prod

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending
from cgra.frontend.onnx.layers.windows import SlidingWindow, channels_last
from cgra.frontend.onnx.loops import Axis, axes_over, element, merged, nest, over_window, subscript
from cgra.frontend.onnx.program import Program, Routine
from cgra.frontend.onnx.scaling import Output, centred, from_integer, from_real, one_or_each, real
from cgra.frontend.onnx.tensors import FLOAT, Array, Tensor


def pool(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    source = builder.tensor(node.inputs[0])
    if any(builder.readers[name] for name in node.outputs[1:] if name):
        raise builder.refusal(node, "its output of indices is used")
    window = SlidingWindow.of(
        builder, node, source.shape[2:], tuple(node.attributes["kernel_shape"])
    )
    is_maximum = node.op == "MaxPool"

    def write(output: Output, _: ChannelAffine | None) -> None:
        staged = window.staged(builder.program, source, source, -inf if is_maximum else 0)
        positions = window.position_axes(staged, output.tensor)
        channels = Axis("c", source.shape[1], {"in": 1, "out": 1})
        taps = merged(window.tap_axes(staged))
        if is_maximum:
            _maximum(builder.program, staged, output, merged([*positions, channels]), taps)
            return
        counts = _counts(window, source, bool(node.attributes.get("count_include_pad")))
        if np.any(counts != counts.flat[0]):
            for at, step in enumerate(Tensor.new(counts.shape).strides, 1):
                positions[at] = positions[at]._replace(steps={**positions[at].steps, "gain": step})
        _sum(builder.program, staged, output, merged([*positions, channels]), taps, 1 / counts)

    layout = Tensor.new(builder.shape_of(node), order=channels_last(len(source.shape)))
    return Pending(node, layout, write, layout, amplification=0 if is_maximum else 1)


def _counts(window: SlidingWindow, source: Tensor, with_padding: bool) -> Array:
    """How many taps count for the mean at each position. Those that `ceil_mode` adds never do."""
    along = []
    for axis, extent in enumerate(source.shape[2:]):
        starts = np.arange(window.positions[axis]) * window.strides[axis] - window.before[axis]
        taps = starts[:, None] + np.arange(window.taps[axis]) * window.dilations[axis]
        first = -window.before[axis] if with_padding else 0
        end = extent + window.after[axis] if with_padding else extent
        along.append(np.maximum(((taps >= first) & (taps < end)).sum(axis=1), 1))
    return np.asarray(reduce(np.multiply.outer, along))


def reduction(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    source = builder.tensor(node.inputs[0])
    reduced = _reduced_axes(builder, node, len(source.shape))
    kept = [axis for axis in source.order if axis not in reduced]
    count = prod(source.shape[axis] for axis in reduced)
    shape = tuple(1 if axis in reduced else n for axis, n in enumerate(source.shape))
    layout = Tensor.new(shape, order=source.order)
    gain = 1.0 if node.op == "ReduceSum" else 1 / count
    is_maximum = "Max" in node.op

    def write(output: Output, _: ChannelAffine | None) -> None:
        outer = axes_over({"in": source, "out": output.tensor}, kept)
        inner = axes_over({"in": source}, (axis for axis in source.order if axis in reduced), "k")
        if is_maximum:
            _maximum(builder.program, source, output, outer, inner)
        else:
            _sum(builder.program, source, output, outer, inner, np.asarray(gain))

    view = layout.at(layout.offsets().reshape(builder.shape_of(node)))
    assert view is not None, "only axes of one element are gone"
    return Pending(node, layout, write, view, amplification=0 if is_maximum else count * gain)


def _reduced_axes(builder: NetworkBuilder, node: NetworkNode, rank: int) -> set[int]:
    if node.op.startswith("Global"):
        return set(range(2, rank))
    given = builder.optional(node, 1, "the axes")
    axes = node.attributes.get("axes", []) if given is None else given.ravel().tolist()
    if axes or node.attributes.get("noop_with_empty_axes"):
        return {axis % rank for axis in axes}
    return set(range(rank))


def _sum(
    program: Program,
    source: Tensor,
    output: Output,
    outer: Sequence[Axis],
    taps: Sequence[Axis],
    gains: Array,
) -> None:
    routine = Routine("add_up")
    routine.reads("in", source)
    routine.writes("out", output.tensor)
    count = prod(axis.trips for axis in taps)
    at = subscript("gain", outer)
    if source.is_quantised:
        start = f"int32_t sum = {routine.number('start', -count * source.zero)};"
        finish = from_integer(routine, output, gains * source.scale, count * source.reach)
        result = finish("sum", at)
    else:
        start = "float sum = 0;"
        gain = one_or_each(routine, "gain", gains.astype(FLOAT))
        result = from_real(routine, output, f"sum * {gain(at)}")
    sums = over_window(outer, taps, lambda at: f"sum += in[{at('in')}];")
    program.call(routine, nest(outer, [start, *sums, f"{element('out', outer)} = {result};"]))


def _maximum(
    program: Program, source: Tensor, output: Output, outer: Sequence[Axis], taps: Sequence[Axis]
) -> None:
    routine = Routine("maximum")
    routine.reads("in", source)
    routine.writes("out", output.tensor)
    if not source.is_quantised:
        start, larger = "float most = -INFINITY;", "fmaxf"
        result = from_real(routine, output, "most")
    else:
        start, larger = f"int32_t most = {np.iinfo(source.type).min};", "larger"
        finish = from_integer(routine, output, source.scale, source.reach)
        result = finish(centred(routine, "in", source, "most"), "")
    steps = over_window(outer, taps, lambda at: f"most = {larger}(most, in[{at('in')}]);")
    program.call(routine, nest(outer, [start, *steps, f"{element('out', outer)} = {result};"]))


def arg_max(builder: NetworkBuilder, node: NetworkNode) -> Tensor:
    source = builder.tensor(node.inputs[0])
    axis = node.attributes.get("axis", 0) % len(source.shape)
    shape = tuple(1 if at == axis else n for at, n in enumerate(source.shape))
    target = Tensor.new(shape, np.dtype(np.int64))
    result = replace(Tensor.new(builder.shape_of(node)), buffer=target.buffer)
    routine = Routine("arg_max")
    routine.reads("in", source)
    routine.writes("out", target)
    outer = axes_over({"in": source, "out": target}, (at for at in source.order if at != axis))
    inner = [Axis("k", source.shape[axis], {"in": source.strides[axis]})]
    value = real(routine, "in", source, element("in", [*outer, *inner]))
    beats = ">=" if node.attributes.get("select_last_index") else ">"
    search = [f"float value = {value};", f"if (value {beats} most) most = value, best = k;"]
    body = ["float most = -INFINITY;", "int32_t best = 0;", *nest(inner, search)]
    with builder.layer(node.name, node.op, node.outputs[0], result):
        builder.program.call(routine, nest(outer, [*body, f"{element('out', outer)} = best;"]))
    return result
