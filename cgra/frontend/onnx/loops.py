"""Writes loop nests and their subscripts as C."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from cgra.frontend.onnx.tensors import Tensor

Lines = list[str]
# The subscript of an array, by its name.
Subscripts = Callable[[str], str]

# A window of 5×5 is still written out tap by tap, as kernel libraries do.
_MOST_WRITTEN_OUT = 25


class Axis(NamedTuple):
    """One loop: the `name` of its index, its `trips`, and how far it `steps` in each array."""

    name: str
    trips: int
    steps: Mapping[str, int]


def axes_over(tensors: Mapping[str, Tensor], chosen: Iterable[int], index: str = "i") -> list[Axis]:
    """Loops over some axes of tensors that have the same extents there."""
    shape = next(iter(tensors.values())).shape
    found = merged(
        Axis(index, shape[axis], {name: each.strides[axis] for name, each in tensors.items()})
        for axis in chosen
    )
    if len(found) == 1:
        return found
    return [axis._replace(name=f"{index}{at}") for at, axis in enumerate(found)]


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """With no loop of one trip, and two as one where the outer goes on as the inner ends."""
    kept: list[Axis] = []
    for axis in axes:
        if axis.trips == 1:
            continue
        if kept and _continues(kept[-1], axis):
            axis = axis._replace(trips=kept.pop().trips * axis.trips)
        kept.append(axis)
    return kept


def _continues(outer: Axis, inner: Axis) -> bool:
    arrays = {*outer.steps, *inner.steps}
    return all(outer.steps.get(a, 0) == inner.steps.get(a, 0) * inner.trips for a in arrays)


def subscript(array: str, axes: Iterable[Axis], offset: int = 0) -> str:
    steps = ((axis.name, axis.steps.get(array, 0)) for axis in axes)
    terms = [index if step == 1 else f"{index} * {step}" for index, step in steps if step]
    if offset or not terms:
        terms.append(str(offset))
    return " + ".join(terms)


def element(array: str, axes: Iterable[Axis], offset: int = 0) -> str:
    return f"{array}[{subscript(array, axes, offset)}]"


def nest(axes: Sequence[Axis], body: Lines) -> Lines:
    for index, trips, _ in reversed(axes):
        head = f"for (int {index} = 0; {index} < {trips}; {index}++) {{"
        body = [head, *indented(body), "}"]
    return body


def indented(lines: Lines) -> Lines:
    return [f"  {line}" for line in lines]


def over_window(
    outer: Sequence[Axis], window: Sequence[Axis], statement: Callable[[Subscripts], str]
) -> Lines:
    """The statement for each tap of a window, whose subscripts also move with `outer`."""
    if prod(axis.trips for axis in window) > _MOST_WRITTEN_OUT:
        return nest(window, [statement(lambda array: subscript(array, [*outer, *window]))])

    def at(tap: tuple[int, ...]) -> Subscripts:
        def of(array: str) -> str:
            steps = (axis.steps.get(array, 0) for axis in window)
            return subscript(array, outer, sum(map(int.__mul__, tap, steps)))

        return of

    return [statement(at(tap)) for tap in product(*(range(axis.trips) for axis in window))]
