"""Networks with random weights, and their quantisation by ONNX Runtime's own tool."""

import logging
from math import prod

import numpy as np

from cgra.frontend.onnx.extra import onnx


class Builder:
    """Nodes are named after their op and number, and their outputs likewise."""

    def __init__(self, opset=17, seed=0):
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.inputs = []
        self.nodes = []
        self.weights = []

    def input(self, shape, name="x", type=np.float32):
        code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(type))
        self.inputs.append(onnx.helper.make_tensor_value_info(name, code, shape))
        return name

    def constant(self, values, type=np.float32):
        name = f"constant{len(self.weights)}"
        self.weights.append(onnx.numpy_helper.from_array(np.asarray(values, type), name))
        return name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def normal(self, shape, deviation=1.0):
        return self.constant(self.random.normal(0, deviation, shape))

    def node(self, op, *inputs, name=None, output=None, outputs=1, **attributes):
        name = name or f"{op.lower()}{len(self.nodes)}"
        names = [output or f"{name}:{at}" for at in range(outputs)]
        self.nodes.append(onnx.helper.make_node(op, inputs, names, name, **attributes))
        return names[0] if outputs == 1 else names

    def conv(self, x, channels, filters, taps, group=1, **attributes):
        """He's initialisation, which keeps the activations' spread from layer to layer."""
        shape = (filters, channels // group, *taps)
        weights = self.normal(shape, (2 / prod(shape[1:])) ** 0.5)
        bias = self.normal(filters, 0.1)
        return self.node("Conv", x, weights, bias, group=group, kernel_shape=taps, **attributes)

    def dense(self, x, inputs, outputs, **attributes):
        weights = self.normal((outputs, inputs), (2 / inputs) ** 0.5)
        return self.node("Gemm", x, weights, self.normal(outputs, 0.1), transB=1, **attributes)

    def relu(self, x):
        return self.node("Relu", x)

    def save(self, path, *outputs, **options):
        """Without `outputs`, the last node's. They are floats unless shape inference knows."""
        names = outputs or self.nodes[-1].output
        results = [onnx.ValueInfoProto(name=name) for name in names]
        graph = onnx.helper.make_graph(self.nodes, "test", self.inputs, results, self.weights)
        versions = [("", self.opset), ("com.microsoft", 1)]
        opsets = [onnx.helper.make_opsetid(*each) for each in versions]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)
        onnx.save(onnx.shape_inference.infer_shapes(model), path, **options)
        return path


def quantised(path, form="QDQ", data="QInt8", weights="QInt8", per_channel=True):
    """Calibrated on inputs from -1 to 1, and saved in the file's place."""
    from onnxruntime import quantization

    random = np.random.default_rng(1)
    shapes = {
        each.name: [extent.dim_value or 1 for extent in each.type.tensor_type.shape.dim]
        for each in onnx.load(path).graph.input
    }
    samples = (
        {name: random.uniform(-1, 1, shape).astype(np.float32) for name, shape in shapes.items()}
        for _ in range(8)
    )

    class Samples(quantization.CalibrationDataReader):
        def get_next(self):
            return next(samples, None)

    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            path,
            path,
            Samples(),
            quant_format=quantization.QuantFormat[form],
            activation_type=quantization.QuantType[data],
            weight_type=quantization.QuantType[weights],
            per_channel=per_channel,
        )
    finally:
        logging.disable(logging.NOTSET)
    return path


# The three below have the layers of MLPerf Tiny's models, with batch normalisation folded in.


def keyword_spotting():
    """DS-CNN, on 49 frames of 10 cepstral coefficients."""
    net = Builder()
    x = net.input([1, 1, 49, 10], "features")
    x = net.relu(net.conv(x, 1, 64, (10, 4), strides=(2, 2), pads=(4, 1, 5, 1), name="stem"))
    for block in range(1, 5):
        x = net.relu(net.conv(x, 64, 64, (3, 3), 64, pads=[1] * 4, name=f"depthwise{block}"))
        x = net.relu(net.conv(x, 64, 64, (1, 1), name=f"pointwise{block}"))
    return _classifier(net, x, (25, 5), 12)


def image_classification():
    """ResNet-8, on CIFAR-10's images."""
    net = Builder()
    x = net.input([1, 3, 32, 32], "image")
    x = net.relu(net.conv(x, 3, 16, (3, 3), pads=[1] * 4, name="stem"))
    for stack, (before, after) in enumerate([(16, 16), (16, 32), (32, 64)], 1):
        strides = [after // before] * 2
        pads = [1] * 4 if before == after else [0, 0, 1, 1]
        y = net.conv(x, before, after, (3, 3), strides=strides, pads=pads, name=f"first{stack}")
        y = net.conv(net.relu(y), after, after, (3, 3), pads=[1] * 4, name=f"second{stack}")
        if before != after:
            x = net.conv(x, before, after, (1, 1), strides=strides, name=f"shortcut{stack}")
        x = net.relu(net.node("Add", x, y, name=f"add{stack}"))
    return _classifier(net, x, (8, 8), 10)


def anomaly_detection():
    """The dense autoencoder, on five frames of 128 mel bands."""
    net = Builder()
    x = net.input([1, 640], "spectrum")
    widths = [640, 128, 128, 128, 128, 8, 128, 128, 128, 128]
    for at in range(1, len(widths)):
        x = net.relu(net.dense(x, widths[at - 1], widths[at], name=f"dense{at}"))
    net.dense(x, 128, 640, name="dense10", output="reconstruction")
    return net


def _classifier(net, x, extents, classes):
    x = net.node("AveragePool", x, kernel_shape=extents, name="pool")
    x = net.dense(net.node("Flatten", x), 64, classes, name="logits")
    net.node("Softmax", x, name="softmax", output="probabilities")
    return net
