"""The state of a translation: the value of each tensor so far, and the layers that are written.

A layer is not written at its node. It stays *pending* while the one node that reads it may still
be fused into it: a bias, a batch normalisation, an activation and, last, the quantisation.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from cgra.errors import InputError
from cgra.frontend.onnx.extra import onnx
from cgra.frontend.onnx.program import Program, Routine
from cgra.frontend.onnx.reference import Reference
from cgra.frontend.onnx.scaling import Output
from cgra.frontend.onnx.tensors import Array, Constant, Shape, Tensor


@dataclass(frozen=True)
class NetworkNode:
    """A node of the network. One with no name of its own has that of its first output."""

    name: str
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]
    opset: int
    proto: onnx.NodeProto

    def input(self, at: int) -> str:
        """The name, or "" for an optional input that is left out."""
        return self.inputs[at] if at < len(self.inputs) else ""


class ChannelAffine(NamedTuple):
    """A `gain` and then an `offset` for each channel."""

    gain: Array
    offset: Array


@dataclass(frozen=True)
class Pending:
    """A layer that is still to be written. `write` does so, given where its result goes.

    The result is laid out as `layout`, and the network sees it as `view`. A layer with weights
    also takes an `affine` step for the channels, which are its fastest axis.
    """

    node: NetworkNode
    layout: Tensor
    write: Callable[[Output, ChannelAffine | None], None]
    view: Tensor
    low: float = -inf
    high: float = inf
    affine: ChannelAffine | None = None
    multiply_adds: int = 0
    amplification: float = 0.0

    @property
    def shape(self) -> Shape:
        return self.view.shape


@dataclass
class WrittenLayer:
    """A layer's calls, and the tensor `output` that they leave in `result`."""

    name: str
    op: str
    output: str
    result: Tensor
    multiply_adds: int = 0
    amplification: float = 0.0
    calls: list[Routine] = field(default_factory=list)


Value = Tensor | Constant | Pending


class NetworkBuilder:
    """What the translation of each node reads from and adds to.

    `samples` has every tensor from one run of the `reference`, for its shape and type. `readers`
    counts the nodes and outputs that read each.
    """

    def __init__(
        self, path: Path, reference: Reference, samples: dict[str, Array], readers: Counter[str]
    ) -> None:
        self.path = path
        self.reference = reference
        self.samples = samples
        self.readers = readers
        self.program = Program()
        self.layers: list[WrittenLayer] = []
        self._values: dict[str, Value] = {}

    def define(self, name: str, value: Value) -> None:
        self._values[name] = value
        if self.readers[name] > 1:
            self.settled(name)

    def value(self, name: str) -> Value:
        return self._values.get(name) or Constant(self.samples[name])

    def settled(self, name: str) -> Tensor | Constant:
        """A layer that is still pending is written now, with floats for its result."""
        value = self.value(name)
        if isinstance(value, Pending):
            value = self._values[name] = self.write(value, name, value.layout)
        return value

    def tensor(self, name: str) -> Tensor:
        value = self.settled(name)
        return value.as_tensor() if isinstance(value, Constant) else value

    def constant(self, node: NetworkNode, at: int, what: str) -> Constant:
        value = self.value(node.inputs[at])
        if not isinstance(value, Constant):
            raise self.refusal(node, f"{what} must be constant, and '{node.inputs[at]}' is not")
        return value

    def optional(self, node: NetworkNode, at: int, what: str) -> Array | None:
        return self.constant(node, at, what).values if node.input(at) else None

    def shape_of(self, node: NetworkNode) -> Shape:
        """That of its first output."""
        return self.samples[node.outputs[0]].shape

    def write(self, pending: Pending, output: str, coded: Tensor) -> Tensor:
        """The result has the type, scale and zero point of `coded`."""
        target = pending.layout.coded_like(coded)
        result = replace(pending.view, buffer=target.buffer, scale=target.scale, zero=target.zero)
        with self.layer(pending.node.name, pending.node.op, output, result) as layer:
            layer.multiply_adds = pending.multiply_adds
            layer.amplification = pending.amplification
            pending.write(Output(target, pending.low, pending.high), pending.affine)
        return result

    @contextmanager
    def layer(self, name: str, op: str, output: str, result: Tensor) -> Iterator[WrittenLayer]:
        """The calls that are made meanwhile are the layer's."""
        layer = WrittenLayer(name, op, output, result)
        before = len(self.program.calls)
        yield layer
        layer.calls = list(self.program.calls)[before:]
        self.layers.append(layer)

    def refusal(self, node: NetworkNode, why: str, hint: str = "") -> InputError:
        message = f"{self.path}: cannot translate the {node.op} node '{node.name}': {why}"
        return InputError(message, hint)
