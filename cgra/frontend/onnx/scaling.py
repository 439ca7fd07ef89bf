"""The last step of every layer: its result is clamped by its activation, and stored in its type.

Between bytes that takes only integers. The real factor from a sum to the result becomes a 32-bit
multiplier and a shift (Jacob et al., "Quantization and Training of Neural Networks for Efficient
Integer-Arithmetic-Only Inference").
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import frexp, inf

import numpy as np

from cgra.frontend.onnx.program import Routine
from cgra.frontend.onnx.tensors import FLOAT, Array, Tensor

INT32_MAX = 2**31 - 1
# The zero point is added before the shift, and has to fit 30 bits there.
_LONGEST_SHIFT = 22

# From the C of a sum, and the subscript of its scale, to the C of what is stored.
Finish = Callable[[str, str], str]


@dataclass(frozen=True)
class Output:
    """Where a layer's result goes, and the real values between which its activation keeps it."""

    tensor: Tensor
    low: float = -inf
    high: float = inf

    @property
    def codes(self) -> tuple[int, int]:
        """The least and the greatest byte."""
        return int(self.tensor.code_of(self.low)), int(self.tensor.code_of(self.high))


def real(routine: Routine, name: str, tensor: Tensor, element: str) -> str:
    """An element of the tensor as a `float`."""
    if not tensor.is_quantised:
        return element
    scale = routine.number(f"{name}_scale", tensor.scale)
    return f"({centred(routine, name, tensor, element)} * {scale})"


def centred(routine: Routine, name: str, tensor: Tensor, element: str) -> str:
    return f"({element} - {routine.number(f'{name}_zero', tensor.zero)})"


def clamped(routine: Routine, output: Output, value: str) -> str:
    low, high = output.codes
    return f"clamped({value}, {routine.number('low', low)}, {routine.number('high', high)})"


def from_real(routine: Routine, output: Output, value: str) -> str:
    tensor = output.tensor
    if not tensor.is_quantised:
        return _between(routine, value, output.low, output.high)
    # Counted from the least byte the value is positive, so the conversion rounds down.
    low, high = output.codes
    inverse = routine.number("inverse_scale", 1 / tensor.scale)
    steps = f"({value}) * {inverse} + {routine.number('rounding', tensor.zero - low + 0.5)}"
    within = _between(routine, steps, 0.0, float(high - low))
    return f"(int32_t){within} + {routine.number('least', low)}"


def _between(routine: Routine, value: str, low: float, high: float) -> str:
    if low > -inf:
        value = f"fmaxf({value}, {routine.number('low', float(low))})"
    if high < inf:
        value = f"fminf({value}, {routine.number('high', float(high))})"
    return value


def from_integer(routine: Routine, output: Output, scales: Array | float, largest: int) -> Finish:
    """For sums up to `largest` in magnitude, which stand for their products with the `scales`."""
    tensor = output.tensor
    scales = np.atleast_1d(scales)
    factors = scales / tensor.scale
    if tensor.is_quantised and np.all(factors == 1):
        zero = routine.number("zero", tensor.zero)
        return lambda total, _: clamped(routine, output, f"{total} + {zero}")
    # The largest multiplier gets 31 bits. A factor of a quarter or more needs a larger sum for it.
    shift = min(-frexp(np.abs(factors).max() * (1 + 2**-30))[1] - 1, _LONGEST_SHIFT)
    raised = max(1 - shift, 0)
    if not tensor.is_quantised or largest << raised > INT32_MAX:
        scale = one_or_each(routine, "scale", scales.astype(FLOAT))
        return lambda total, at: from_real(routine, output, f"(float)({total}) * {scale(at)}")
    multipliers = np.rint(factors * 2.0 ** (32 + shift)).astype(np.int32)
    multiplier = one_or_each(routine, "multiplier", multipliers)
    shift += raised
    routine.number("offset", (tensor.zero << shift) + (1 << shift - 1))
    routine.number("shift", shift)

    def finish(total: str, at: str) -> str:
        if raised:
            total = f"({total}) * {routine.number('raise', 1 << raised)}"
        return clamped(routine, output, f"scaled({total}, {multiplier(at)}, offset, shift)")

    return finish


def one_or_each(routine: Routine, name: str, values: Array) -> Callable[[str], str]:
    """The C for the value at a subscript. Values that are all equal need no table."""
    if np.all(values == values.flat[0]):
        routine.number(name, values.flat[0].item())
        return lambda _: name
    routine.table(name, values)
    return lambda at: f"{name}[{at}]"
