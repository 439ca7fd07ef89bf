"""The ops that can be translated, and what does it for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cgra.frontend.onnx.builder import NetworkBuilder, NetworkNode, Pending, Value
from cgra.frontend.onnx.layers import (
    elementwise,
    movement,
    normalising,
    pooling,
    products,
    quantising,
    softmax,
)
from cgra.frontend.onnx.tensors import BYTES, FLOAT, Constant, Tensor

Translate = Callable[[NetworkBuilder, NetworkNode], Value]

_REDUCTIONS = ("GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean", "ReduceSum")
_PLAIN: dict[str, Translate] = {
    **dict.fromkeys(elementwise.FUNCTIONS, elementwise.function),
    **dict.fromkeys(elementwise.OPERATORS, elementwise.arithmetic),
    **dict.fromkeys((*movement.RESHAPES, "Transpose"), movement.rearrange),
    **dict.fromkeys(movement.SELECTIONS, movement.select),
    **dict.fromkeys(_REDUCTIONS, pooling.reduction),
    "ArgMax": pooling.arg_max,
    "AveragePool": pooling.pool,
    "BatchNormalization": elementwise.batch_normalisation,
    "Cast": quantising.cast,
    "Clip": elementwise.clip,
    "Concat": movement.concatenate,
    "Conv": products.convolution,
    "DequantizeLinear": quantising.dequantise,
    "Gemm": products.gemm,
    "InstanceNormalization": normalising.normalisation,
    "LayerNormalization": normalising.normalisation,
    "LogSoftmax": softmax.softmax,
    "MatMul": products.matrix_product,
    "MaxPool": pooling.pool,
    "Pad": movement.pad,
    "QuantizeLinear": quantising.quantise,
    "Relu": elementwise.clip,
    "Softmax": softmax.softmax,
}
# On plain bytes these give one of their inputs, where others would wrap round.
_EXACT_ON_BYTES = ("Clip", "Concat", "Max", "MaxPool", "Min", "ReduceMax", "Relu")


class _Quantised(NamedTuple):
    """An op on bytes as the plain `op` between dequantisations and a quantisation.

    The numbers are those of its inputs. Each of the `operands` has its scale and zero point after
    it, and the result's are at `result`. A `bias` is in the units of the operands' product.
    """

    op: str
    operands: Sequence[int]
    result: int
    bias: int | None = None


_OF_ONE = ("AveragePool", "GlobalAveragePool", "LeakyRelu", "ReduceMean", "Sigmoid", "Softmax")
_QUANTISED = {
    **{f"QLinear{op}": _Quantised(op, [0], 3) for op in _OF_ONE},
    **{f"QLinear{op}": _Quantised(op, [0, 3], 6) for op in ("Add", "MatMul", "Mul")},
    "QGemm": _Quantised("Gemm", [0, 3], 7, bias=6),
    "QLinearConcat": _Quantised("Concat", [], 0),
    "QLinearConv": _Quantised("Conv", [0, 3], 6, bias=8),
}

KNOWN_OPS = frozenset({*_PLAIN, *_QUANTISED})
# They go on to the weights of a quantised layer, which need to keep their scales.
KEEPING_SCALES = frozenset({"DequantizeLinear", "Transpose", *movement.RESHAPES})


def translate_node(builder: NetworkBuilder, node: NetworkNode) -> None:
    if node.op in _QUANTISED:
        _translate_quantised(builder, node)
        return
    name = node.outputs[0]
    value = _PLAIN[node.op](builder, node)
    type = builder.samples[name].dtype
    if isinstance(value, Pending) and type != FLOAT:
        if node.op not in _EXACT_ON_BYTES or type not in BYTES:
            raise builder.refusal(node, f"it computes in {type}", "dequantise its inputs first")
        value = builder.write(value, name, Tensor.new((), type))
    builder.define(name, value)


def _translate_quantised(builder: NetworkBuilder, node: NetworkNode) -> None:
    op, operands, result, bias = _QUANTISED[node.op]
    if node.attributes.get("channels_last"):
        raise builder.refusal(node, "it has its channels last", "save it before optimising")
    operands = operands or range(2, len(node.inputs), 3)
    # No name of the network's own has a null character.
    inputs = [f"\0operand {at}" for at in operands]
    for at, name in zip(operands, inputs, strict=True):
        axis = _axis_of_filters(op, node)
        step = replace(node, inputs=node.inputs[at : at + 3], attributes={"axis": axis})
        builder.define(name, quantising.dequantise(builder, step))
    if bias and node.input(bias):
        scales = (builder.constant(node, at + 1, "the scale").values for at in operands)
        unit = np.prod(np.broadcast_arrays(*scales), axis=0, dtype=float)
        unit *= node.attributes.get("alpha", 1.0)
        inputs.append("\0bias")
        builder.define(inputs[-1], Constant(builder.constant(node, bias, "the bias").values * unit))
    value = _PLAIN[op](builder, replace(node, op=op, inputs=tuple(inputs)))
    assert isinstance(value, Pending)
    value = replace(value, node=node)
    if node.input(result):
        builder.define("\0result", value)
        step = replace(node, inputs=("\0result", *node.inputs[result : result + 2]))
        builder.define(node.outputs[0], quantising.quantise(builder, step))
    else:
        builder.define(node.outputs[0], value)


def _axis_of_filters(op: str, node: NetworkNode) -> int:
    return 0 if op == "Conv" or node.attributes.get("transB") else -1
