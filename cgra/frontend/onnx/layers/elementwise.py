"""Ops on each element: activations, and arithmetic with broadcasting."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from cgra.frontend.onnx.builder import ChannelAffine, NetworkBuilder, NetworkNode, Pending
from cgra.frontend.onnx.layers.copying import by_table, copy, each_element
from cgra.frontend.onnx.layers.products import with_affine
from cgra.frontend.onnx.loops import axes_over, element, nest
from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.scaling import Output, centred, clamped, from_integer, from_real, real
from cgra.frontend.onnx.tensors import Array, Constant, Tensor


class ElementFunction(NamedTuple):
    """A function of one element `x`: in C, for a table, and the defaults of its attributes."""

    text: str
    values: Callable[..., Array]
    defaults: Mapping[str, float] = {}


_erf = np.vectorize(math.erf)

FUNCTIONS = {
    "Abs": ElementFunction("fabsf({x})", np.abs),
    "Ceil": ElementFunction("ceilf({x})", np.ceil),
    "Cos": ElementFunction("cosf({x})", np.cos),
    "Elu": ElementFunction(
        "{x} < 0 ? {alpha} * (expf({x}) - 1) : {x}",
        lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x),
        {"alpha": 1.0},
    ),
    "Erf": ElementFunction("erff({x})", _erf),
    "Exp": ElementFunction("expf({x})", np.exp),
    "Floor": ElementFunction("floorf({x})", np.floor),
    "Gelu": ElementFunction(
        "0.5f * {x} * (1 + erff({x} * 0.70710678f))", lambda x: 0.5 * x * (1 + _erf(x * 0.70710678))
    ),
    "HardSigmoid": ElementFunction(
        "fminf(fmaxf({alpha} * {x} + {beta}, 0), 1)",
        lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
        {"alpha": 0.2, "beta": 0.5},
    ),
    "HardSwish": ElementFunction(
        "{x} * fminf(fmaxf({x} * (1.0f / 6) + 0.5f, 0), 1)",
        lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    ),
    "LeakyRelu": ElementFunction(
        "{x} < 0 ? {alpha} * {x} : {x}",
        lambda x, alpha: np.where(x < 0, alpha * x, x),
        {"alpha": 0.01},
    ),
    "Log": ElementFunction("logf({x})", np.log),
    "Neg": ElementFunction("-{x}", np.negative),
    "Reciprocal": ElementFunction("1 / {x}", np.reciprocal),
    "Round": ElementFunction("rintf({x})", np.rint),
    "Sigmoid": ElementFunction("1 / (1 + expf(-{x}))", lambda x: 1 / (1 + np.exp(-x))),
    "Sin": ElementFunction("sinf({x})", np.sin),
    "Softplus": ElementFunction(
        "fmaxf({x}, 0) + logf(1 + expf(-fabsf({x})))", lambda x: np.logaddexp(x, 0)
    ),
    "Sqrt": ElementFunction("sqrtf({x})", np.sqrt),
    "Tanh": ElementFunction("tanhf({x})", np.tanh),
}
# What `approximate="tanh"` makes of it.
_APPROXIMATE_GELU = ElementFunction(
    "0.5f * {x} * (1 + tanhf(0.79788456f * {x} * (1 + 0.044715f * {x} * {x})))",
    lambda x: 0.5 * x * (1 + np.tanh(0.79788456 * x * (1 + 0.044715 * x * x))),
)

# The C for two operands. An op that takes more applies it from the left.
OPERATORS = {
    "Add": "({0} + {1})",
    "Div": "({0} / {1})",
    "Max": "fmaxf({0}, {1})",
    "Min": "fminf({0}, {1})",
    "Mul": "({0} * {1})",
    "Pow": "powf({0}, {1})",
    "PRelu": "({0} < 0 ? {0} * {1} : {0})",
    "Sub": "({0} - {1})",
    "Sum": "({0} + {1})",
}
# A clamp in the same layer would hide their NaN, which the runtime's clamp lets through.
_MAY_GIVE_NAN = ("Div", "Log", "Pow", "Sqrt")
# With fewer bits after the point, the rounded factors of an addition could cost a step.
_LEAST_SHIFT = 12


def function(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    source = builder.tensor(node.inputs[0])
    is_approximate = node.attributes.get("approximate") == "tanh"
    text, values, defaults = _APPROXIMATE_GELU if is_approximate else FUNCTIONS[node.op]
    given = {name: float(node.attributes.get(name, value)) for name, value in defaults.items()}

    def write(output: Output, _: ChannelAffine | None) -> None:
        if source.is_quantised and output.tensor.is_quantised:
            by_table(builder.program, source, output, lambda x: values(x, **given))
            return
        routine = Routine(node.op.lower())
        names = {name: routine.number(name, value) for name, value in given.items()}

        def result(value: str) -> str:
            x = real(routine, "in", source, value)
            return from_real(routine, output, f"({text.format(x=x, **names)})")

        each_element(builder.program, routine, source, output.tensor, result)

    layout = Tensor.new(source.shape, order=source.order)
    return Pending(node, layout, write, layout)


def pending_of(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    """The layer that makes the node's first input if that is still pending, or else a copy."""
    value = builder.value(node.inputs[0])
    if isinstance(value, Pending):
        return value
    source = builder.tensor(node.inputs[0])
    layout = Tensor.new(source.shape, order=source.order)
    return Pending(node, layout, lambda output, _: copy(builder.program, source, output), layout)


def clip(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    """Relu too."""
    bounds = [0.0 if node.op == "Relu" else -math.inf, math.inf]
    for at, name in enumerate(("min", "max")):
        given = builder.optional(node, at + 1, "a bound")
        bounds[at] = float(node.attributes.get(name, bounds[at]) if given is None else given.item())
    value = builder.value(node.inputs[0])
    if isinstance(value, Pending) and value.node.op in _MAY_GIVE_NAN:
        builder.settled(node.inputs[0])
    pending = pending_of(builder, node)
    low, high = (min(max(each, bounds[0]), bounds[1]) for each in (pending.low, pending.high))
    return replace(pending, low=low, high=high)


def batch_normalisation(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    if node.attributes.get("training_mode") or any(node.outputs[1:]):
        raise builder.refusal(node, "it is in training mode", "export the network for inference")
    shape = (-1, *[1] * (len(builder.shape_of(node)) - 2))
    scale, bias, mean, variance = (
        builder.constant(node, at, "the statistics").values.astype(float).reshape(shape)
        for at in range(1, 5)
    )
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    offset = bias - mean * gain
    value = builder.value(node.inputs[0])
    if isinstance(value, Pending) and (fused := with_affine(value, gain, offset)):
        return fused
    operands = [builder.tensor(node.inputs[0]), *(Constant(v).as_tensor() for v in (gain, offset))]
    return _broadcast(builder, node, operands, lambda x: f"{x[0]} * {x[1]} + {x[2]}")


def arithmetic(builder: NetworkBuilder, node: NetworkNode) -> Pending:
    if fused := _fused(builder, node):
        return fused
    operands = [builder.tensor(name) for name in node.inputs]
    text = OPERATORS[node.op]
    exponent = builder.value(node.inputs[-1])
    if node.op == "Pow" and isinstance(exponent, Constant) and np.all(exponent.values == 2):
        text = "({0} * {0})"
    return _broadcast(builder, node, operands, lambda values: reduce(text.format, values))


def _fused(builder: NetworkBuilder, node: NetworkNode) -> Pending | None:
    """A bias or a gain for each channel, as frameworks write them after a product."""
    if node.op not in ("Add", "Sub", "Mul", "Div"):
        return None
    first, second = map(builder.value, node.inputs)
    if node.op in ("Add", "Mul") and isinstance(first, Constant):
        first, second = second, first
    if not (isinstance(first, Pending) and isinstance(second, Constant)):
        return None
    values = second.values.astype(float)
    if node.op in ("Add", "Sub"):
        return with_affine(first, np.ones(()), values if node.op == "Add" else -values)
    if not values.all():
        return None
    return with_affine(first, values if node.op == "Mul" else 1 / values, np.zeros(()))


def _broadcast(
    builder: NetworkBuilder,
    node: NetworkNode,
    operands: Sequence[Tensor],
    in_floats: Callable[[Sequence[str]], str],
) -> Pending:
    shape = builder.shape_of(node)
    whole = [each for each in operands if each.shape == shape and each.buffer.values is None]
    layout = Tensor.new(shape, order=whole[0].order if whole else None)
    named = {f"in{at}": each.broadcast(shape) for at, each in enumerate(operands)}

    def write(output: Output, _: ChannelAffine | None) -> None:
        routine = Routine(node.op.lower())
        for name, each in named.items():
            routine.reads(name, each)
        routine.writes("out", output.tensor)
        axes = axes_over({"out": output.tensor, **named}, layout.order)
        elements = {name: element(name, axes) for name in named}
        result = _in_integers(routine, node.op, named, elements, output)
        if result is None:
            values = [real(routine, name, each, elements[name]) for name, each in named.items()]
            result = from_real(routine, output, in_floats(values))
        builder.program.call(routine, nest(axes, [f"{element('out', axes)} = {result};"]))

    is_sum = node.op in ("Add", "Sub", "Sum", "BatchNormalization")
    return Pending(node, layout, write, layout, amplification=len(operands) * is_sum)


def _in_integers(
    routine: Routine,
    op: str,
    operands: Mapping[str, Tensor],
    elements: Mapping[str, str],
    output: Output,
) -> str | None:
    target = output.tensor
    if len(operands) != 2 or not all(each.is_quantised for each in (*operands.values(), target)):
        return None
    a, b = operands.values()
    if op == "Mul":
        x, y = (centred(routine, name, each, elements[name]) for name, each in operands.items())
        return from_integer(routine, output, a.scale * b.scale, a.reach * b.reach)(f"{x} * {y}", "")
    if op not in ("Add", "Sub", "Sum"):
        return None
    factors = (a.scale / target.scale, b.scale / target.scale * (-1 if op == "Sub" else 1))
    # Each byte, each zero point and the result's own are below 256, and the sum has to fit a word.
    shift = 31 - math.frexp(256 * (2 * sum(map(abs, factors)) + 1))[1]
    if shift < _LEAST_SHIFT:
        return None
    x_gain, y_gain = (round(factor * 2**shift) for factor in factors)
    offset = (target.zero << shift) + (1 << shift - 1) - a.zero * x_gain - b.zero * y_gain
    x, y = elements.values()
    total = f"{x} * {routine.number('gain0', x_gain)} + {y} * {routine.number('gain1', y_gain)}"
    total += f" + {routine.number('offset', offset)}"
    return clamped(routine, output, f"({total}) >> {routine.number('shift', shift)}")
