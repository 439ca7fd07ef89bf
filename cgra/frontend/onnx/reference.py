"""Runs a network, or parts of it, in ONNX Runtime."""

import faulthandler
import os
import pickle
import re
import signal
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.errors import InputError
from cgra.frontend.onnx.extra import onnx, onnxruntime
from cgra.frontend.onnx.reading import shape_of
from cgra.limits import MAX_COMPILE_SECONDS

Array = NDArray[Any]

_ONLY_FATAL_MESSAGES = 4
_LONGEST_MESSAGE = 600
# From this version on, weights need not be listed among the inputs.
_LEAST_IR_VERSION = 4
# These have the data's zero point, the weights and their zero point in the same places.
_PRODUCTS = ("QLinearConv", "QLinearMatMul", "QGemm")
_DATA_ZERO = 2
_WEIGHTS = (3, 5)


class Reference:
    """A network as ONNX's own runtime computes it, node by node as the file has them."""

    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self._model = model
        self._path = path

    def samples(self) -> dict[str, Array]:
        """Every tensor for inputs of zeros, which tells all shapes, types and constants."""
        graph = self._model.graph
        zeros = {each.name: np.zeros(shape_of(each), self._type_of(each)) for each in graph.input}
        made = [name for node in graph.node for name in node.output if name]
        computed = self._run(graph.node, graph.initializer, zeros, made)
        weights = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        return weights | zeros | computed

    def of_node(self, node: onnx.NodeProto, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return self._run([node], [], inputs, filter(None, node.output))

    def layer_by_layer(
        self, inputs: Mapping[str, Array], results: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Each tensor of `results` anew, by nodes that read the others as they are given there."""
        graph = onnx.GraphProto()
        graph.CopyFrom(self._model.graph)
        taken = {name for node in graph.node for name in (*node.input, *node.output)} | {*inputs}
        prefix = "given:"
        while any(name.startswith(prefix) for name in taken):
            prefix += ":"
        for node in graph.node:
            node.input[:] = [prefix + name if name in results else name for name in node.input]
        given = {**inputs, **{prefix + name: value for name, value in results.items()}}
        return self._run(graph.node, graph.initializer, given, results)

    def _type_of(self, value: onnx.ValueInfoProto) -> np.dtype[Any]:
        try:
            return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
        except KeyError:
            raise InputError(f"{self._path}: the input '{value.name}' has no known type") from None

    def _run(
        self,
        nodes: Iterable[onnx.NodeProto],
        weights: Iterable[onnx.TensorProto],
        inputs: Mapping[str, Array],
        wanted: Iterable[str],
    ) -> dict[str, Array]:
        helper = onnx.helper
        names = list(wanted)
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for name, v in inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        model = helper.make_model(
            helper.make_graph(list(nodes), "network", declared, outputs, list(weights)),
            opset_imports=self._model.opset_import,
            ir_version=max(self._model.ir_version, _LEAST_IR_VERSION),
        )
        _avoid_saturation(model.graph)
        answer = _in_own_process(model.SerializeToString(), names, dict(inputs))
        if isinstance(answer, str):
            cause = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", answer).strip()
            raise InputError(
                f"{self._path}: ONNX Runtime cannot run this network: {cause[:_LONGEST_MESSAGE]}",
                "check `dimensions`, or export the network again",
            )
        return dict(zip(names, answer, strict=True))


def _in_own_process(model: bytes, names: list[str], inputs: dict[str, Array]) -> list[Array] | str:
    """The outputs, or why there are none. Some damaged networks make the runtime crash."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(MAX_COMPILE_SECONDS)
            with open(writing, "wb") as pipe:
                pickle.dump(_outputs(model, names, inputs), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            answer: list[Array] | str = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        answer = f"it crashes, or takes more than {MAX_COMPILE_SECONDS} s"
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return answer


def _outputs(model: bytes, names: list[str], inputs: dict[str, Array]) -> list[Array] | str:
    try:
        providers = ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model, _options(), providers, enable_fallback=0)
        return list(session.run(names, inputs))
    # The runtime's errors have no base class of their own.
    except Exception as error:
        return str(error)


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_MESSAGES
    return options


def _avoid_saturation(graph: onnx.GraphProto) -> None:
    """On x86 without VNNI, the runtime adds products of uint8 and int8 in 16 bits, and saturates.

    Its manual advises uint8 weights there. With 128 added to the zero point, they mean the same.
    """
    weights = {each.name: each for each in graph.initializer}
    for node in graph.node:
        if node.op_type not in _PRODUCTS or len(node.input) <= max(_WEIGHTS):
            continue
        found = [weights.get(node.input[at]) for at in (_DATA_ZERO, *_WEIGHTS)]
        types = [each.data_type if each else None for each in found]
        if types != [onnx.TensorProto.UINT8, onnx.TensorProto.INT8, onnx.TensorProto.INT8]:
            continue
        for at in _WEIGHTS:
            signed = weights[node.input[at]]
            node.input[at] = name = f"{signed.name}:as uint8"
            if name not in weights:
                try:
                    shifted = onnx.numpy_helper.to_array(signed).view(np.uint8) ^ np.uint8(128)
                except ValueError:
                    # The runtime will name the damaged tensor.
                    return
                weights[name] = onnx.numpy_helper.from_array(np.asarray(shifted), name)
                graph.initializer.append(weights[name])
