"""The sliding window of a convolution or a pooling, and its input with the padding in place."""

from dataclasses import dataclass
from math import prod

from cgra.frontend.onnx.builder import NetworkBuilder, NetworkNode
from cgra.frontend.onnx.layers.copying import copy
from cgra.frontend.onnx.loops import Axis
from cgra.frontend.onnx.program import Program
from cgra.frontend.onnx.scaling import Output
from cgra.frontend.onnx.tensors import Shape, Tensor


def channels_last(rank: int) -> list[int]:
    """ONNX has the channels second. Last, they make each row of a window one stretch of memory."""
    return [0, *range(2, rank), 1]


@dataclass(frozen=True)
class SlidingWindow:
    """For each spatial axis: the window's extent and movement, and the padding at both ends."""

    taps: Shape
    strides: Shape
    dilations: Shape
    before: Shape
    after: Shape
    positions: Shape

    @classmethod
    def of(
        cls, builder: NetworkBuilder, node: NetworkNode, extents: Shape, taps: Shape
    ) -> "SlidingWindow":
        rank = len(taps)
        given = node.attributes
        strides = tuple(given.get("strides") or [1] * rank)
        dilations = tuple(given.get("dilations") or [1] * rank)
        positions = builder.shape_of(node)[2:]
        mode = given.get("auto_pad", "NOTSET")
        pads = given.get("pads") if mode == "NOTSET" else None
        before = list(pads[:rank] if pads else [0] * rank)
        after = list(pads[rank:] if pads else [0] * rank)
        for axis in range(rank if mode.startswith("SAME") else 0):
            span = (positions[axis] - 1) * strides[axis] + (taps[axis] - 1) * dilations[axis] + 1
            total = max(span - extents[axis], 0)
            before[axis] = total // 2 if mode == "SAME_UPPER" else total - total // 2
            after[axis] = total - before[axis]
        return cls(taps, strides, dilations, tuple(before), tuple(after), positions)

    @property
    def size(self) -> int:
        return prod(self.taps)

    @property
    def spans(self) -> Shape:
        """From the first tap of the first position to the last of the last."""
        axes = zip(self.positions, self.strides, self.taps, self.dilations, strict=True)
        return tuple((at - 1) * stride + (taps - 1) * step + 1 for at, stride, taps, step in axes)

    def staged(self, program: Program, source: Tensor, like: Tensor, border: float) -> Tensor:
        """The input with its channels last, coded as `like`, within a `border` of that real value.

        So no tap needs a test. The border is the buffer's initial value, and is never written.
        """
        batch, channels, *extents = source.shape
        ends = (start + extent for start, extent in zip(self.before, extents, strict=True))
        shape = (batch, channels, *map(max, self.spans, ends))
        is_channels_last = channels == 1 or source.strides[1] == 1
        if shape == source.shape and is_channels_last and source.is_coded_like(like):
            return source
        layout = Tensor.new(shape, order=channels_last(len(shape)))
        whole = layout.coded_like(like, like.code_of(border))
        copy(program, source, Output(whole.box((0, 0, *self.before), source.shape)))
        return whole

    def position_axes(self, source: Tensor, target: Tensor) -> list[Axis]:
        """Over the batch and the result's pixels, in the arrays `in` and `out`."""
        axes = [Axis("n", target.shape[0], {"in": source.strides[0], "out": target.strides[0]})]
        for at, index in enumerate(self._indices):
            step = source.strides[2 + at] * self.strides[at]
            axes.append(
                Axis(index, self.positions[at], {"in": step, "out": target.strides[2 + at]})
            )
        return axes

    def tap_axes(self, source: Tensor, weights_per_tap: int = 0) -> list[Axis]:
        """Over the window, in the arrays `in` and `weights`."""
        axes = []
        for at, index in enumerate(self._indices):
            step = source.strides[2 + at] * self.dilations[at]
            weights = weights_per_tap * prod(self.taps[at + 1 :])
            axes.append(Axis(f"k{index}", self.taps[at], {"in": step, "weights": weights}))
        return axes

    @property
    def _indices(self) -> list[str]:
        rank = len(self.taps)
        return list("zyx"[-rank:]) if rank <= 3 else [f"x{axis}" for axis in range(rank)]
