"""What a nest touches of each array: the range of bytes, and the rows.

Two pointers may lead to one array. If every offset from both is known, the host can tell from their
footprints whether they overlap, so the dependences may take them as apart.

`a[i * n + j]` is not affine, and nothing in `a[i][j]` says that `j` stays within a row. So an
offset is split into subscripts at the strides of its indices, which is known as delinearisation.
Two accesses then meet only if all their subscripts do, provided that each stays within its row.
The host checks that too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.ranges import highest, leading_sign, lowest, never_negative
from cgra.nest.symbols import factors, is_affine, product, slope
from cgra.nest.tree import (
    ArrayAccess,
    CountedLoop,
    Item,
    LoopNest,
    Statement,
    accesses_in,
    rewritten,
    walk_with_loops,
)


class _Reference(NamedTuple):
    """An access whose offset is known, with the loops round it."""

    access: ArrayAccess
    offset: Polynomial
    loops: tuple[CountedLoop, ...]


def with_footprints(nest: LoopNest) -> LoopNest:
    references = _references(nest)
    written = {each.array for each in accesses_in(nest.body) if each.writes}
    unsure = (each for each in accesses_in(nest.body) if each.offset is None or not each.is_exact)
    inexact = frozenset(each.array for each in unsure if each.array)
    # The others may well fail their test, so `require_order` adds those that a step needs.
    apart = [
        pair
        for pair in combinations((each for each in references if each not in inexact), 2)
        if written.intersection(pair) and not are_distinct_objects(nest, *pair)
    ]
    conditions = list(nest.conditions)
    footprints = defaultdict[str, list[tuple[Polynomial, Polynomial]]](list)
    for array in references:
        for access, offset, loops in references[array]:
            first = lowest(offset, loops)
            last = highest(offset + (access.size - 1), loops)
            footprints[array].append((first.value, last.value))
            conditions += first.conditions + last.conditions
    nest = replace(
        nest,
        apart=tuple(apart),
        inexact=inexact,
        footprints={array: tuple(dict.fromkeys(ends)) for array, ends in footprints.items()},
        conditions=tuple(conditions),
    )
    for array in references:
        if array in written:
            nest = _with_rows(nest, array, references[array])
    return nest


def are_distinct_objects(nest: LoopNest, first: str, second: str) -> bool:
    """Whether a store to one can never change the other."""
    pair = {first, second}
    # An argument had its value before the kernel's local arrays existed.
    is_older = bool(pair & nest.arguments and pair & nest.local_arrays)
    return first != second and (pair <= nest.objects or is_older or bool(pair & nest.constants))


def _references(nest: LoopNest) -> dict[str, list[_Reference]]:
    """Those of the arrays of which every offset is known."""
    found = defaultdict[str, list[_Reference]](list)
    for item, loops in walk_with_loops(nest.body):
        access = item.access if isinstance(item, Statement) else None
        if access and access.array and access.offset is not None:
            found[access.array].append(_Reference(access, access.offset, loops))
    irregular = {each.array for each in accesses_in(nest.body) if each.offset is None}
    return {array: listed for array, listed in found.items() if array not in irregular}


def _with_rows(nest: LoopNest, array: str, references: Sequence[_Reference]) -> LoopNest:
    strides = _row_strides(references)
    subscripts: dict[int, tuple[Polynomial, ...]] = {}
    conditions: list[Polynomial] = []
    for access, offset, loops in references:
        rows = []
        for stride in strides:
            row, offset = _divided(offset, stride, loops)
            rows.append(row)
            conditions += never_negative(offset, loops)
            conditions += never_negative(stride - offset - access.size, loops)
        subscripts[id(access)] = (*rows, offset)
        indices = {loop.index for loop in loops}
        if not all(is_affine(each, indices) for each in (*rows, offset)):
            return nest
    if not strides or any((each.constant or 0) < 0 for each in conditions):
        return nest

    def split(item: Item) -> Item:
        if isinstance(item, Statement) and item.access and item.access.array == array:
            return replace(
                item, access=replace(item.access, subscripts=subscripts[id(item.access)])
            )
        return item

    row_conditions = {**nest.row_conditions, array: tuple(conditions)}
    return replace(nest, body=rewritten(nest.body, split), row_conditions=row_conditions)


def _row_strides(references: Sequence[_Reference]) -> list[Polynomial]:
    """The strides that are single terms and longer than an element, longest first."""

    def strides() -> Iterator[Polynomial]:
        element = min(each.access.size for each in references)
        for _, offset, loops in references:
            for gain in (slope(offset, loop.index) for loop in loops):
                if len(gain.terms) == 1 and (gain.constant is None or abs(gain.offset) > element):
                    yield gain * leading_sign(gain)

    def length(stride: Polynomial) -> tuple[int, int]:
        ((monomial, coefficient),) = stride.terms.items()
        return len(monomial), coefficient

    # The diagonal `a[j][j]` has a stride of its own, a little longer than the far more common row.
    kept: list[Polynomial] = []
    for stride, _ in Counter(strides()).most_common():
        if not any(_is_near(stride.offset, each.offset) for each in kept):
            kept.append(stride)
    return sorted(kept, key=length, reverse=True)


def _is_near(first: int, second: int) -> bool:
    return abs(abs(first) - second) < second // 4


def _divided(
    offset: Polynomial, stride: Polynomial, loops: Sequence[CountedLoop]
) -> tuple[Polynomial, Polynomial]:
    """The row, and the offset within it. Any split is sound, since the host checks the result."""
    ((divisor, size),) = stride.terms.items()
    needed = Counter(factors(divisor))
    row = Polynomial()
    for monomial, coefficient in offset.terms.items():
        present = Counter(factors(monomial))
        if monomial and needed <= present and coefficient % size == 0:
            row += product(list((present - needed).elements()), coefficient // size)
        elif monomial and not divisor and _is_near(coefficient, size):
            row += product(factors(monomial), 1 if coefficient > 0 else -1)
    # `a[i + 1][j - 1]` has one constant for both subscripts, and `a[i * n + n - 1 - j]` one `n`.
    rest = offset - row * stride
    least = lowest(rest, loops).value
    if divisor:
        row += min(least.terms.get(divisor, 0) // size, 0)
    else:
        row += round(rest.offset / size) if least.constant is None else least.offset // size
    return row, offset - row * stride
