"""Layer and instance normalisation, in three passes over each row: mean, variance and results.

PyTorch's group normalisation is exported as the second, between two reshapes.
"""

from collections.abc import Mapping, Sequence
from math import prod, sqrt

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending
from cgra.frontend.onnx.loops import Axis, Lines, axes_over, element, nest
from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.scaling import Output, from_real, real
from cgra.frontend.onnx.tensors import Tensor

_DEFAULT_EPSILON = 1e-5


def normalisation(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    if any(name and builder.readers[name] for name in node.outputs[1:]):
        raise builder.refusal(node, "its mean or deviation is read", "export it for inference")
    source = builder.tensor(node.inputs[0])
    rank = len(source.shape)
    is_by_channel = node.op == "InstanceNormalization"
    first = 2 if is_by_channel else node.attributes.get("axis", -1) % rank
    epsilon = float(node.attributes.get("epsilon", _DEFAULT_EPSILON))
    gain = builder.constant(node, 1, "the scale").values
    bias = builder.optional(node, 2, "the bias")
    given = {"gain": gain} if bias is None else {"gain": gain, "bias": bias}
    tables = {
        name: values.reshape(-1, *[1] * (rank - first)) if is_by_channel else values
        for name, values in given.items()
    }
    weights = {
        name: Tensor.of(values.astype(np.float32)).broadcast(source.shape)
        for name, values in tables.items()
    }

    def write(output: Output, _: ChannelAffine | None) -> None:
        routine = Routine("normalise")
        for name, tensor in {"in": source, **weights}.items():
            routine.reads(name, tensor)
        routine.writes("out", output.tensor)
        arrays = {"in": source, "out": output.tensor, **weights}
        outer = axes_over(arrays, (axis for axis in source.order if axis < first))
        row = axes_over(arrays, (axis for axis in source.order if axis >= first), "k")
        body = _normalised_row(routine, arrays, output, outer, row, epsilon)
        builder.program.call(routine, nest(outer, body))

    # In a row of nearly equal values the mean cancels them, and the rest is divided by this root.
    root = sqrt(epsilon if epsilon > 0 else _DEFAULT_EPSILON)
    layout = Tensor.new(source.shape, order=source.order)
    return Pending(node, layout, write, layout, amplification=float(np.abs(gain).max()) / root)


def _normalised_row(
    routine: Routine,
    arrays: Mapping[str, Tensor],
    output: Output,
    outer: Sequence[Axis],
    row: Sequence[Axis],
    epsilon: float,
) -> Lines:
    axes = [*outer, *row]
    value = real(routine, "in", arrays["in"], element("in", axes))
    share = routine.number("share", 1 / prod(axis.trips for axis in row))
    result = f"({value} - mean) * inverse * {element('gain', axes)}"
    if "bias" in arrays:
        result += f" + {element('bias', axes)}"
    return [
        "float sum = 0;",
        *nest(row, [f"sum += {value};"]),
        f"float mean = sum * {share};",
        "float squares = 0;",
        *nest(row, [f"squares += ({value} - mean) * ({value} - mean);"]),
        f"float inverse = 1 / sqrtf(squares * {share} + {routine.number('epsilon', epsilon)});",
        *nest(row, [f"{element('out', axes)} = {from_real(routine, output, result)};"]),
    ]
