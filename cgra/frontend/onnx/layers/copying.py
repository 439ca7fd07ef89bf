"""Copies elements from one view to another, and converts them on the way if they differ."""

from collections.abc import Callable

import numpy as np

from cgra.frontend.onnx.loops import axes_over, element, nest
from cgra.frontend.onnx.program import Program, Routine
from cgra.frontend.onnx.scaling import Output, from_real, real
from cgra.frontend.onnx.tensors import Array, Tensor

_SHORTEST_ROW = 4


def copy(program: Program, source: Tensor, output: Output) -> None:
    target = output.tensor
    if source.is_quantised and target.is_quantised:
        by_table(program, source, output, lambda values: values)
        return
    routine = Routine("convert" if source.type != target.type else "copy")
    each_element(
        program,
        routine,
        source,
        target,
        lambda value: from_real(routine, output, real(routine, "in", source, value)),
    )


def by_table(
    program: Program, source: Tensor, output: Output, function: Callable[[Array], Array]
) -> None:
    """Any function from bytes to bytes has just 256 results."""
    target = output.tensor
    codes = np.arange(256, dtype=np.uint8).view(source.type)
    with np.errstate(all="ignore"):
        results = function((codes.astype(float) - source.zero) * source.scale)
        # A NaN becomes the least byte, as it does in a conversion.
        steps = np.rint(np.where(np.isnan(results), -np.inf, results) / target.scale) + target.zero
    table = np.clip(steps, *output.codes).astype(target.type)
    if np.array_equal(table, codes):
        each_element(program, Routine("copy"), source, target, lambda value: value)
        return
    routine = Routine("look_up")
    routine.table("table", table)
    each_element(program, routine, source, target, lambda value: f"table[(uint8_t){value}]")


def each_element(
    program: Program, routine: Routine, source: Tensor, target: Tensor, result: Callable[[str], str]
) -> None:
    routine.reads("in", source)
    routine.writes("out", target)
    # The longest axis goes innermost if the fastest is as short as an image's colours.
    axes = axes_over({"out": target, "in": source}, target.order)
    if len(axes) > 1 and axes[-1].trips < min(_SHORTEST_ROW, axes[-2].trips):
        axes[-2:] = axes[-1], axes[-2]
    body = [f"{element('out', axes)} = {result(element('in', axes))};"]
    program.call(routine, nest(axes, body))
