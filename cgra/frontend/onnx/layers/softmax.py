"""Softmax and its logarithm, in three passes over each row: maximum, sum and results."""

from collections.abc import Sequence
from math import frexp, prod

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending
from cgra.frontend.onnx.loops import Axis, Lines, axes_over, element, nest
from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.scaling import Output, clamped, from_real, real
from cgra.frontend.onnx.tensors import Tensor

# Before this version, a row is the axis with all those after it.
_ONE_AXIS_SINCE = 13
# The table's entries have so many bits after the point, and a row's sum of them has to fit 31.
_FRACTION_BITS = 20
_LONGEST_INTEGER_ROW = 2047
# The results' scale for which the shift still fits a 64-bit product.
_INTEGER_SCALES = (2.0**-16, 1.0)


def softmax(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    source = builder.tensor(node.inputs[0])
    rank = len(source.shape)
    is_one_axis = node.attributes.get("opset", node.opset) >= _ONE_AXIS_SINCE
    first = node.attributes.get("axis", -1 if is_one_axis else 1) % rank
    row = [first] if is_one_axis else range(first, rank)

    def write(output: Output, _: ChannelAffine | None) -> None:
        routine = Routine("softmax")
        routine.reads("in", source)
        routine.writes("out", output.tensor)
        arrays = {"in": source, "out": output.tensor}
        outer = axes_over(arrays, (axis for axis in source.order if axis not in row))
        inner = axes_over(arrays, (axis for axis in source.order if axis in row), "k")
        if node.op == "Softmax" and _suits_integers(source, output.tensor, inner):
            body = _in_integers(routine, source, output, outer, inner)
        else:
            body = _in_floats(routine, source, output, outer, inner, node.op == "LogSoftmax")
        builder.program.call(routine, nest(outer, body))

    layout = Tensor.new(source.shape, order=source.order)
    return Pending(node, layout, write, layout)


def _suits_integers(source: Tensor, target: Tensor, row: Sequence[Axis]) -> bool:
    least, most = _INTEGER_SCALES
    is_short = prod(axis.trips for axis in row) <= _LONGEST_INTEGER_ROW
    return (
        source.is_quantised and target.is_quantised and is_short and least <= target.scale <= most
    )


def _in_integers(
    routine: Routine, source: Tensor, output: Output, outer: Sequence[Axis], row: Sequence[Axis]
) -> Lines:
    """A byte lies at most 255 below its row's maximum, so a table has every power."""
    powers = np.exp(-source.scale * np.arange(256)) * 2**_FRACTION_BITS
    routine.table("powers", np.rint(powers).astype(np.int32))
    # The sum is at least the maximum's own power, so the quotient has at most 31 bits.
    shift = 29 + _FRACTION_BITS + frexp(output.tensor.scale)[1]
    whole = round(2**shift / output.tensor.scale)
    value = element("in", [*outer, *row])
    power = f"powers[(uint8_t)(most - {value})]"
    steps = f"(int32_t)(((int64_t){power} * share + {1 << shift - 1}) >> {shift})"
    result = clamped(routine, output, f"{steps} + {routine.number('zero', output.tensor.zero)}")
    return [
        f"int32_t most = {np.iinfo(source.type).min};",
        *nest(row, [f"most = larger(most, {value});"]),
        "int32_t sum = 0;",
        *nest(row, [f"sum += {power};"]),
        f"int32_t share = {whole} / sum;",
        *nest(row, [f"{element('out', [*outer, *row])} = {result};"]),
    ]


def _in_floats(
    routine: Routine,
    source: Tensor,
    output: Output,
    outer: Sequence[Axis],
    row: Sequence[Axis],
    is_logarithm: bool,
) -> Lines:
    value = real(routine, "in", source, element("in", [*outer, *row]))
    target = element("out", [*outer, *row])
    power = f"expf({value} - most)"
    adding = f"sum += {power};"
    share, result = "1 / sum", f"{power} * share"
    if is_logarithm:
        share, result = "logf(sum)", f"{value} - most - share"
    elif not output.tensor.is_quantised:
        # The powers wait in the results' place, and so are computed once.
        adding, result = f"sum += {target} = {power};", f"{target} * share"
    return [
        "float most = -INFINITY;",
        *nest(row, [f"most = fmaxf(most, {value});"]),
        "float sum = 0;",
        *nest(row, [adding]),
        f"float share = {share};",
        *nest(row, [f"{target} = {from_real(routine, output, result)};"]),
    ]
