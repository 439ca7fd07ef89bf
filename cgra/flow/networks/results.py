"""A network's results by layer, and its tensors under the network's names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgra.cost.whole import KernelCost
from cgra.flow.figures import FIGURES, CostFigures
from cgra.flow.keys import ResultKey, json_of
from cgra.frontend.kernel import Kernel
from cgra.frontend.network import Layer, StoredTensor

if TYPE_CHECKING:  # It loads LLVM, which reading a result does not need.
    from cgra.frontend.extract.loops import SourceLoop

Array = NDArray[Any]


class Deviation(NamedTuple):
    """How a layer's result on the CPU differs from ONNX Runtime's, for the same input.

    `largest` and `allowed` are in steps for integers. `elements` counts those that are not equal.
    """

    largest: float
    allowed: float
    elements: int


@dataclass(frozen=True)
class LayerResult(CostFigures):
    """One layer of a network, and the names of its `loops`.

    Its `cost` has those loops and the levels round them. `deviation` is None before a run, and
    where the layer's input is beyond what can be compared, such as an infinity.
    """

    name: str
    op: str
    output: str
    shape: tuple[int, ...]
    multiply_adds: int
    loops: tuple[str, ...]
    cost: KernelCost | None = None
    deviation: Deviation | None = None

    def to_json(self) -> dict[str, Any]:
        return json_of(self, _KEYS)


def _deviation_json(layer: LayerResult) -> dict[str, float] | None:
    return layer.deviation._asdict() if layer.deviation else None


_KEYS: tuple[ResultKey[LayerResult], ...] = (
    *map(ResultKey[LayerResult], ("name", "op", "output", "multiply_adds")),
    ResultKey("shape", value=lambda layer: list(layer.shape)),
    ResultKey("loops", value=lambda layer: list(layer.loops)),
    *(
        ResultKey(name, lambda layer: layer.cost is not None)
        for name in FIGURES
        if hasattr(CostFigures, name)
    ),
    ResultKey("deviation", value=_deviation_json),
)


def layers_of(
    kernel: Kernel | None, sources: Mapping[str, "SourceLoop"]
) -> tuple[LayerResult, ...]:
    """A loop is the layer's through whose call it was inlined. Other kernels have no layers."""
    if kernel is None or kernel.network is None:
        return ()
    # A loop that the compiler has removed has no blocks, and may have no loop round it.
    placed = {name: loop for name, loop in sources.items() if loop.levels[-1].blocks}
    calls = {name: loop.cfg.frames(loop.levels[-1])[-1:] for name, loop in placed.items()}
    lines = {name: call.line for name, found in calls.items() for call in found}
    return tuple(
        LayerResult(
            layer.name,
            layer.op,
            layer.output,
            layer.result.shape,
            layer.multiply_adds,
            tuple(name for name, line in lines.items() if line in layer.lines),
        )
        for layer in kernel.network.layers
    )


def named_tensors(kernel: Kernel, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arguments and each layer's result, from the `arrays` that a run has left."""
    assert kernel.network is not None
    arguments = {each.name: arrays[each.name] for each in kernel.parameters}
    return {layer.output: result_of(layer, arrays) for layer in kernel.network.layers} | arguments


def result_of(layer: Layer, arrays: Mapping[str, Array]) -> Array:
    """With the shape and the type that the network gives it."""
    read = real_values if layer.output_type == "float32" else _elements
    return read(layer.result, arrays).astype(layer.output_type)


def real_values(tensor: StoredTensor, arrays: Mapping[str, Array]) -> Array:
    return np.asarray((_elements(tensor, arrays).astype(float) - tensor.zero) * tensor.scale)


def _elements(tensor: StoredTensor, arrays: Mapping[str, Array]) -> Array:
    flat = arrays[tensor.variable].ravel()
    strides = [stride * flat.itemsize for stride in tensor.strides]
    return np.ndarray(tensor.shape, flat.dtype, flat, tensor.offset * flat.itemsize, strides)
