"""Each op's C agrees with ONNX Runtime. Many ops share a network, and so its compile."""

import numpy as np
import pytest

from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.formats.serial import from_plain, to_plain
from cgra.flow.networks.agreement import RuntimeCheck
from cgra.flow.networks.results import layers_of
from cgra.flow.result import JobResult
from cgra.flow.store.cache import Cache
from cgra.frontend.kernel import Kernel
from cgra.frontend.onnx.extra import onnx, onnxruntime
from cgra.frontend.onnx.layers.elementwise import FUNCTIONS
from cgra.frontend.onnx.ops import KNOWN_OPS
from cgra.models.expand import expand
from cgra.runtime.execute import execute
from tests.support.networks import Builder, quantised


def on_cpu(path, uncompared=0):
    """With no loop mapped. Every layer that has been compared agrees."""
    job = load_job(path, {})
    kernel = compile_job(job, Cache())
    # Or a sweep would not find the points of the run that compiled it.
    assert repr(from_plain(Kernel, to_plain(kernel), "").network) == repr(kernel.network)
    [trial] = execute(cpu_request(job, kernel, inputs_of(job, kernel))).trials
    layers, message = RuntimeCheck(job, kernel).compared(layers_of(kernel, {}), trial.outputs)
    assert not message
    result = JobResult(job, expand(job.model), kernel, (), "", layers=layers)
    assert sum(layer.deviation is None for layer in result.layers) == uncompared
    return result.with_trials((trial,), 0)


def require_same_from_end_to_end(result):
    """By the runtime alone, with nothing of the product's check."""
    session = onnxruntime.InferenceSession(result.job.kernel_path)
    inputs = {each.name: result.outputs[each.name] for each in session.get_inputs()}
    for output, expected in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        found = result.outputs[output.name]
        assert found.shape == (expected.shape or (1,)) and found.dtype == expected.dtype
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, err_msg=output.name)


def require_no_bias(result):
    """The tolerance of one step would let a wrong rounding or zero point through."""
    for layer in result.layers:
        # A mean of few bytes often lies just between two steps.
        share = 0.3 if "Pool" in layer.op or "Mean" in layer.op else 0.03
        if result.outputs[layer.output].itemsize == 1:
            assert layer.deviation.elements <= share * np.prod(layer.shape) + 1, layer


def windows():
    net = Builder()
    x = net.input([2, 6, 7, 8])
    line = net.input([1, 4, 12], "line")
    cube = net.input([1, 2, 4, 4, 4], "cube")
    pool = {"kernel_shape": (3, 2), "strides": (2, 2)}
    return net, [
        net.relu(net.conv(x, 6, 7, (3, 3), pads=(1, 0, 2, 1))),
        net.conv(x, 6, 4, (2, 3), strides=(2, 3), auto_pad="SAME_UPPER"),
        net.conv(x, 6, 2, (2, 2), auto_pad="SAME_LOWER"),
        net.conv(x, 6, 10, (3, 2), 2, dilations=(2, 3)),
        net.conv(x, 6, 6, (3, 3), 6, strides=(2, 1), pads=[1] * 4),
        net.conv(x, 6, 6, (7, 5), 6, pads=[2] * 4),
        net.conv(x, 6, 12, (1, 2), 6),
        net.conv(line, 4, 5, (3,), pads=(2, 0)),
        net.conv(cube, 2, 4, (2, 2, 2)),
        net.node("MaxPool", y := net.conv(x, 6, 8, (1, 1)), **pool, pads=(1, 1, 0, 0)),
        net.node("MaxPool", y, **pool, ceil_mode=1, dilations=(1, 2)),
        net.node("AveragePool", y, **pool, pads=(1, 1, 1, 0)),
        net.node("AveragePool", y, **pool, pads=(1, 1, 1, 0), count_include_pad=1),
        net.node("AveragePool", x, kernel_shape=(2, 3), strides=(2, 2), ceil_mode=1),
        net.node("GlobalAveragePool", y),
        net.node("GlobalMaxPool", y),
    ]


def products():
    net = Builder()
    x = net.input([3, 16])
    batch = net.input([2, 1, 3, 16], "batch")
    other = net.input([4, 16, 5], "other")
    biased = net.node("Add", net.normal(6), net.node("MatMul", batch, net.normal((16, 6))))
    return net, [
        net.dense(x, 16, 9),
        net.node("Gemm", x, net.normal((3, 4)), net.normal(4), transA=1, alpha=0.5, beta=2.0),
        net.node("Gemm", x, x, transB=1),
        net.node("Softmax", biased),
        net.node("Softmax", net.node("MatMul", batch, other), axis=1),
        net.node("MatMul", net.normal((2, 3)), x),
        net.node("Mul", batch, x),
        net.node("Add", net.node("Sigmoid", x), net.node("LeakyRelu", x, alpha=0.2)),
        net.node("Concat", x, net.dense(x, 16, 4), net.node("Sigmoid", x), axis=-1),
        net.node("Pad", net.dense(x, 16, 4), net.integers(0, 1, 2, 3)),
    ]


def elements():
    net = Builder(opset=20)
    x = net.input([2, 3, 4])
    y = net.input([3, 1], "y")
    positive = net.node("Add", net.node("Abs", x), net.constant(0.5))
    wide = net.node("Mul", x, net.constant(4))
    statistics = [net.normal(3), net.normal(3), net.normal(3), net.constant([0.5, 1, 2])]
    normalised = net.node("BatchNormalization", net.conv(x, 3, 3, (1,)), *statistics)
    gained = net.node("Div", net.conv(x, 3, 3, (2,)), net.constant([[2], [-3], [4]]))
    return net, [
        *(net.node(op, positive if op in ("Log", "Sqrt") else wide) for op in FUNCTIONS),
        *(net.node(op, x, y) for op in ("Sub", "Div", "PRelu")),
        *(net.node(op, x, y, net.normal(4)) for op in ("Max", "Min", "Sum")),
        net.node("MatMul", x, net.normal(4)),
        net.node("Gelu", wide, approximate="tanh"),
        net.node("Pow", positive, y),
        net.node("Pow", x, net.constant(2)),
        net.node("Clip", net.relu(wide), net.constant(-2), net.constant(1.5)),
        net.node("Clip", x, "", net.constant(0.25)),
        net.node("BatchNormalization", x, *statistics),
        net.node("Mul", net.relu(normalised), net.constant(-2)),
        net.node("Add", net.node("Sub", gained, net.constant(1)), net.normal(3)),
        net.node("LogSoftmax", x, axis=0),
        net.node("ReduceMean", x, net.integers(0, -1), keepdims=0),
        net.node("ReduceSum", x),
        net.node("ReduceMax", x, net.integers(1)),
        net.node("ArgMax", x, axis=1, keepdims=0),
    ]


def movements():
    net = Builder()
    x = net.input([1, 4, 4, 6])
    y = net.conv(x, 4, 4, (1, 1))
    size = net.node("Slice", net.node("Shape", y), net.integers(0), net.integers(2))
    shape = net.node("Concat", size, net.integers(-1), axis=0)
    backwards = [net.integers(*each) for each in ((-1, 1), (0, 4), (3, 2), (-2, 1))]
    return net, [
        y,
        net.dense(net.node("Flatten", y), 96, 3),
        net.node("Reshape", y, shape),
        net.node("Transpose", net.conv(x, 4, 2, (1, 1)), perm=(0, 2, 3, 1)),
        net.node("Unsqueeze", net.node("Squeeze", y, net.integers(0)), net.integers(2)),
        net.node("Identity", net.node("Dropout", net.node("Cast", x, to=onnx.TensorProto.FLOAT))),
        net.node("Slice", y, *backwards),
        *net.node("Split", y, net.integers(1, 3), axis=1, outputs=2),
        net.node("Gather", y, net.integers(3, 0, 1), axis=2),
        net.node("Resize", y, "", net.constant([1, 1, 2, 2])),
        net.node("Tile", x, net.integers(1, 1, 2, 1)),
        net.node("Expand", x, net.integers(2, 1, 1, 1)),
        net.node("DepthToSpace", y, blocksize=2),
        net.node("SpaceToDepth", y, blocksize=2),
        net.node("Pad", y, net.integers(0, 0, 1, -1, 0, 1, 0, 2), net.constant(1.5)),
        net.node("Pad", x, net.integers(0, 0, 1, 2, 0, 0, 2, 1), mode="reflect"),
    ]


def normalisations():
    net = Builder()
    x = net.input([2, 4, 3, 5])
    y = net.conv(x, 4, 4, (1, 1))
    far = net.node("Add", x, net.constant(3))
    return net, [
        net.node("LayerNormalization", far, net.normal(5)),
        net.node("LayerNormalization", y, net.normal((3, 5)), net.normal((3, 5)), axis=2),
        net.relu(net.node("InstanceNormalization", y, net.normal(4), net.normal(4), epsilon=0.1)),
        net.dense(net.node("Flatten", x), 60, 3),
    ]


def old_opset():
    net = Builder(opset=9)
    x = net.input([2, 3, 4, 2])
    return net, [
        net.node("Softmax", x),
        net.node("Clip", x, min=-0.5, max=0.25),
        net.node("Pad", x, pads=(0, 0, 1, 0, 0, 0, 0, 2), value=3.0),
        net.node("ReduceMean", x, axes=(2,)),
        net.node("Upsample", x, net.constant([1, 1, 2, 3])),
    ]


FLOAT_NETWORKS = (windows, products, elements, movements, normalisations, old_opset)


@pytest.mark.parametrize("build", FLOAT_NETWORKS)
def test_floats(build, tmp_path):
    net, outputs = build()
    require_same_from_end_to_end(on_cpu(net.save(tmp_path / "net.onnx", *outputs)))


def test_every_plain_op_is_tried():
    tried = {node.op_type for build in FLOAT_NETWORKS for node in build()[0].nodes}
    assert {op for op in KNOWN_OPS - tried if not op.startswith("Q")} == {"DequantizeLinear"}


@pytest.mark.parametrize(
    ("build", "form", "data", "weights", "per_channel"),
    [
        (windows, "QDQ", "QInt8", "QInt8", True),
        (windows, "QOperator", "QUInt8", "QUInt8", False),
        (products, "QDQ", "QUInt8", "QUInt8", False),
        (products, "QOperator", "QUInt8", "QInt8", True),
        (movements, "QDQ", "QInt8", "QInt8", False),
        (normalisations, "QDQ", "QInt8", "QInt8", False),
    ],
)
def test_as_the_runtimes_quantiser_writes_them(build, form, data, weights, per_channel, tmp_path):
    net, outputs = build()
    path = quantised(net.save(tmp_path / "net.onnx", *outputs), form, data, weights, per_channel)
    result = on_cpu(path)
    require_no_bias(result)
    heavy = [layer for layer in result.layers if layer.multiply_adds]
    assert sum(result.outputs[layer.output].itemsize == 1 for layer in heavy) > len(heavy) / 2


def test_as_tf2onnx_writes_them(tmp_path):
    """Bytes in and out, channels last between transposes, and biases and activations apart."""
    net = Builder(opset=13)

    def coding(scale, zero, type=np.int8):
        return net.constant(scale), net.constant(zero, type)

    def through_bytes(x, scale, zero=-128):
        both = coding(scale, zero)
        return net.node("DequantizeLinear", net.node("QuantizeLinear", x, *both), *both)

    def weights(shape, scales, type=np.int8, most=127):
        codes = net.constant(net.random.integers(-most, most, shape), type)
        both = coding(scales, np.zeros_like(scales), type)
        return net.node("DequantizeLinear", codes, *both, axis=0)

    scales = net.random.uniform(0.001, 0.004, 8)
    x = net.node("DequantizeLinear", net.input([1, 6, 6, 3], "in:0", np.int8), *coding(0.02, 3))
    x = net.node("Transpose", x, perm=(0, 3, 1, 2))
    filters = net.node("Transpose", weights((8, 3, 3, 3), scales), perm=(0, 3, 1, 2))
    x = net.node("Conv", x, filters, weights(8, scales * 0.02, np.int32, 3000), pads=[1] * 4)
    x = net.node("Clip", net.node("Transpose", x, perm=(0, 2, 3, 1)), *map(net.constant, (0, 6)))
    x = net.node("Transpose", through_bytes(x, 0.03), perm=(0, 3, 1, 2))
    x = through_bytes(net.node("MaxPool", x, kernel_shape=(2, 2), strides=(2, 2)), 0.03)
    x = net.node("Reshape", net.node("Transpose", x, perm=(0, 2, 3, 1)), net.integers(-1, 72))
    x = net.node("MatMul", through_bytes(x, 0.03), weights((72, 12), 0.001))
    x = net.relu(net.node("Add", x, weights(12, 0.00003, np.int32, 20000)))
    x = net.node("Softmax", through_bytes(x, 0.02))
    net.node("QuantizeLinear", x, *coding(1 / 256, -128), output="Identity:0")
    result = on_cpu(net.save(tmp_path / "net.onnx"))
    require_no_bias(result)
    assert [layer.op for layer in result.layers] == ["Conv", "MaxPool", "MatMul", "Softmax"]
    assert "float" not in result.kernel.network.text
    assert result.outputs["Identity:0"].dtype == np.int8


def test_scales_far_from_the_usual(tmp_path):
    """Factors above 1 and tiny ones, a bias that fills a word, and weights of nine bits."""
    net = Builder()
    zero = net.constant(0, np.int8)
    x = net.node("DequantizeLinear", net.input([64, 2], type=np.int8), net.constant(1), zero)
    codes = net.constant([[0, 255, 7], [201, 3, 199]], np.uint8)
    weights = net.node("DequantizeLinear", codes, net.constant(0.01), net.constant(200, np.uint8))
    outputs = []
    for scale, bias in [(1e-9, 0), (0.002, 0), (0.01, 0), (0.03, 1), (3, 0), (1e6, 1e8), (1e30, 0)]:
        y = net.node("Add", net.node("MatMul", x, weights), net.constant(bias))
        outputs.append(net.node("QuantizeLinear", y, net.constant(scale), zero))
        y = net.node("Sub", x, net.node("DequantizeLinear", "x", net.constant(0.7), zero))
        outputs.append(net.node("QuantizeLinear", y, net.constant(scale), zero))
        y = net.node("Softmax", x, axis=0)
        outputs.append(net.node("QuantizeLinear", y, net.constant(scale), zero))
    on_cpu(net.save(tmp_path / "net.onnx", *outputs))


def test_a_bias_between_two_sums_and_a_nan_before_a_clamp(tmp_path):
    net = Builder()
    zero = net.constant(0, np.int8)
    x = net.node("DequantizeLinear", net.input([16, 2], type=np.int8), net.constant(0.5), zero)
    codes = net.constant([[1, 0], [0, -1]], np.int8)
    weights = net.node("DequantizeLinear", codes, net.constant(0.25), zero)
    bias = net.constant([0.06, -0.05])
    floats, to_be_bytes = (net.node("Add", net.node("MatMul", x, weights), bias) for _ in range(2))
    outputs = [
        floats,
        net.node("QuantizeLinear", to_be_bytes, net.constant(0.02), zero),
        net.relu(net.node("Sqrt", x)),
        net.node("QuantizeLinear", net.node("Log", x), net.constant(0.1), zero),
    ]
    on_cpu(net.save(tmp_path / "net.onnx", *outputs), uncompared=1)
