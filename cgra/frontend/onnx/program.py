"""Puts the C of a network together: a function for each shape of layer, the data, and the calls.

No name from the network becomes part of it, so none needs quoting.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import isinf, isnan
from typing import NamedTuple

import numpy as np

from cgra.frontend.onnx.loops import Lines, indented
from cgra.frontend.onnx.tensors import FLOAT, Array, Buffer, Tensor, Type

FUNCTION = "network"
_VALUES_IN_A_LINE = 16

_PRELUDE = """\
#include <math.h>
#include <stdint.h>

static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t clamped(int32_t x, int32_t low, int32_t high) {
  return smaller(larger(x, low), high);
}
// sum * multiplier / 2^(32 + shift). The offset rounds it and adds the zero point.
static inline int32_t scaled(int32_t sum, int32_t multiplier, int32_t offset, int32_t shift) {
  return ((int32_t)((int64_t)sum * multiplier >> 32) + offset) >> shift;
}
"""


def c_type(type: Type) -> str:
    return "float" if type == FLOAT else f"{type.name}_t"


def literal(value: float) -> str:
    """An `int` as it is, and any other number as a `float`."""
    if isinstance(value, int):
        return str(value)
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if isnan(single):
        return "NAN"
    if isinf(single):
        return "INFINITY" if single > 0 else "-INFINITY"
    return f"{single!s}f"


class Routine:
    """One call of a C function, while its parameters are gathered.

    Extents are written into the body, and all else is passed. So layers of one shape have equal
    bodies, and become one function.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.is_tiled_for_bytes = False
        self.parameters: list[str] = []
        self.arguments: list[Tensor | str] = []
        self.read: list[Tensor] = []
        self.written: list[Tensor] = []

    def reads(self, name: str, tensor: Tensor) -> None:
        self.read.append(tensor)
        self._add(f"const {c_type(tensor.type)} *restrict {name}", tensor)

    def writes(self, name: str, tensor: Tensor) -> None:
        self.written.append(tensor)
        self._add(f"{c_type(tensor.type)} *restrict {name}", tensor)

    def table(self, name: str, values: Array) -> None:
        self._add(f"const {c_type(values.dtype)} *restrict {name}", Tensor.of(values))

    def number(self, name: str, value: float) -> str:
        self._add(f"{'int32_t' if isinstance(value, int) else 'float'} {name}", literal(value))
        return name

    def _add(self, parameter: str, argument: Tensor | str) -> None:
        if parameter not in self.parameters:
            self.parameters.append(parameter)
            self.arguments.append(argument)


class Listing(NamedTuple):
    """The C, with the line of each call and the name of each buffer in it."""

    text: str
    lines: Mapping[Routine, int]
    names: Mapping[Buffer, str]


class Program:
    """The calls of a network's function so far, in order."""

    def __init__(self) -> None:
        self.calls: dict[Routine, str] = {}
        self._functions: dict[tuple[str, tuple[str, ...]], str] = {}

    def call(self, routine: Routine, body: Lines) -> None:
        key = ", ".join(routine.parameters), tuple(body)
        name = f"{routine.kind}_{len(self._functions) + 1}"
        self.calls[routine] = self._functions.setdefault(key, name)

    def listing(self, inputs: Sequence[Buffer], outputs: Sequence[Buffer], prefix: str) -> Listing:
        """The names of the global arrays start with `prefix`."""
        names = {buffer: f"input_{at}" for at, buffer in enumerate(inputs)}
        names |= {buffer: f"output_{at}" for at, buffer in enumerate(outputs)}
        parameters = [
            f"{'const ' * (buffer in inputs)}{c_type(buffer.type)} *restrict {name}"
            for buffer, name in names.items()
        ]
        lines = _PRELUDE.splitlines()
        for (signature, body), name in self._functions.items():
            lines += ["", f"static inline void {name}({signature}) {{", *indented(list(body)), "}"]
        lines.append("")
        for buffer in self._buffers():
            if buffer not in names:
                names[buffer] = f"{prefix}{len(names)}"
                lines += _definition(buffer, names[buffer])
        lines += ["", f"void {FUNCTION}({', '.join(parameters)}) {{"]
        places = {routine: line for line, routine in enumerate(self.calls, len(lines) + 1)}
        for routine, function in self.calls.items():
            arguments = (_argument(each, names) for each in routine.arguments)
            lines.append(f"  {function}({', '.join(arguments)});")
        return Listing("\n".join([*lines, "}\n"]), places, names)

    def _buffers(self) -> Iterator[Buffer]:
        for routine in self.calls:
            yield from (each.buffer for each in routine.arguments if isinstance(each, Tensor))


def _argument(argument: Tensor | str, names: Mapping[Buffer, str]) -> str:
    if isinstance(argument, str):
        return argument
    name = names[argument.buffer]
    return f"{name} + {argument.offset}" if argument.offset else name


def _definition(buffer: Buffer, name: str) -> Lines:
    """A layer's results are not `static`, so that they are there to be compared after the run."""
    declared = f"_Alignas(4) {c_type(buffer.type)} {name}[{buffer.size}]"
    if buffer.values is None:
        start = f" = {{[0 ... {buffer.size - 1}] = {literal(buffer.fill)}}}" if buffer.fill else ""
        return [f"{declared}{start};"]
    values = list(map(literal, buffer.values.tolist()))
    starts = range(0, len(values), _VALUES_IN_A_LINE)
    rows = [", ".join(values[at : at + _VALUES_IN_A_LINE]) + "," for at in starts]
    return [f"static const {declared} = {{", *indented(rows), "};"]
