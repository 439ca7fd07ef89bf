"""Checks the translation of a network: each layer's result against ONNX Runtime's.

The runtime computes every layer from the input that this layer had in our run. So an error is found
in the layer that makes it, however little of it a later pooling or softmax lets through. And
rounding cannot build up from layer to layer, which lets the tolerance be tight.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cgra.flow.config.job import Job
from cgra.flow.networks.results import Array, Deviation, LayerResult, real_values, result_of
from cgra.frontend.kernel import Kernel
from cgra.frontend.network import Layer
from cgra.frontend.onnx.reading import read_network, shape_of
from cgra.frontend.onnx.reference import Reference

Layers = tuple[LayerResult, ...]

# The two round in their own ways, so a value near the middle of two steps may go to either.
_STEPS = 1
# For floats: of the layer's largest result; and of the largest sum that its input could give,
# which matters where the terms cancel. The runtime's own sigmoid and tanh are off by the last.
_OF_RESULT = 1e-4
_OF_SUM = 1e-6
_ABSOLUTE = 5e-7
# Above this a product may overflow, and whether a sum then does depends on its order.
_LARGEST_INPUT = 1e18


class RuntimeCheck:
    """Compares the trials of one network with ONNX Runtime."""

    def __init__(self, job: Job, kernel: Kernel) -> None:
        assert kernel.network is not None
        self._layers = kernel.network.layers
        model = read_network(job.kernel_path, job.config.dimensions)
        self._inputs = {each.name: shape_of(each) for each in model.graph.input}
        self._reference = Reference(model, job.kernel_path)

    def compared(self, layers: Layers, arrays: Mapping[str, Array]) -> tuple[Layers, str]:
        """The layers with their deviations, and a message on the first that is too large.

        `arrays` are the kernel's arguments and globals after a run.
        """
        ours = [result_of(layer, arrays) for layer in self._layers]
        inputs = {name: arrays[name].reshape(shape) for name, shape in self._inputs.items()}
        # An output that is copied into its argument is two layers' result. Others read the first.
        given = dict(reversed([(a.output, b) for a, b in zip(self._layers, ours, strict=True)]))
        theirs = self._reference.layer_by_layer(inputs, given)
        compared = []
        messages = []
        for layer, result, found in zip(self._layers, layers, ours, strict=True):
            expected = theirs[layer.output]
            deviation = _deviation(layer, found, expected, arrays)
            compared.append(replace(result, deviation=deviation))
            if deviation and deviation.largest > deviation.allowed:
                messages.append(_message(layer, found, expected, deviation))
        return tuple(compared), messages[0] if messages else ""


def _deviation(
    layer: Layer, found: Array, expected: Array, arrays: Mapping[str, Array]
) -> Deviation | None:
    inputs = [float(np.abs(real_values(each, arrays)).max()) for each in layer.inputs]
    if not all(each <= _LARGEST_INPUT for each in inputs):
        return None
    if expected.dtype == np.float32:
        finite = np.abs(expected[np.isfinite(expected)])
        largest_sum = layer.amplification * max(inputs, default=0)
        allowed = _OF_RESULT * float(finite.max(initial=0)) + _OF_SUM * largest_sum + _ABSOLUTE
    else:
        # An index has no rounding.
        allowed = _STEPS if expected.itemsize == 1 else 0
    errors = _errors(found, expected)
    return Deviation(float(errors.max()), allowed, int(np.count_nonzero(errors)))


def _errors(found: Array, expected: Array) -> Array:
    """A NaN or an infinity on one side alone counts as the largest float, which JSON can hold."""
    with np.errstate(invalid="ignore"):
        errors = np.abs(found.astype(float) - expected.astype(float))
    most = float(np.finfo(np.float32).max)
    is_same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    return np.where(is_same, 0, np.nan_to_num(errors, nan=most, posinf=most))


def _message(layer: Layer, found: Array, expected: Array, deviation: Deviation) -> str:
    at = np.unravel_index(_errors(found, expected).argmax(), found.shape)
    element = layer.output + "".join(f"[{index}]" for index in at)
    return (
        f"the {layer.op} layer '{layer.name}' disagrees with ONNX Runtime: {element} is "
        f"{found[at]!s} on the CPU and {expected[at]!s} there, and the tolerance is "
        f"{deviation.allowed:.3g}"
    )
