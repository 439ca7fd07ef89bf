"""What a kernel knows of the neural network that it came from. All of it is plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StoredTensor:
    """Where a tensor lies: in the argument or global `variable`, with strides in elements.

    An element `q` stands for `scale * (q - zero)`.
    """

    variable: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    scale: float = 1.0
    zero: int = 0


@dataclass(frozen=True)
class Layer:
    """One node of the network with those that are fused into it, such as its activation.

    Its calls stand on `lines` of the C. It reads `inputs`, and its `result` is the network's
    tensor `output`, whose numpy type is `output_type`. An element of that is a sum whose weights
    add up to at most `amplification` in magnitude; for a layer with no sums that is 0.
    The calls on `tiled_lines` take dot products of bytes with several filters at once.
    """

    name: str
    op: str
    lines: tuple[int, ...]
    inputs: tuple[StoredTensor, ...]
    result: StoredTensor
    output: str
    output_type: str
    multiply_adds: int = 0
    amplification: float = 0.0
    tiled_lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class Network:
    """The layers in the order in which they run, and the C that they became."""

    layers: tuple[Layer, ...]
    text: str
