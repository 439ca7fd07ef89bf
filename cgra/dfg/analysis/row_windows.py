"""Where in its row an op of a counted nest runs. A row is one run of the innermost level.

The graph's `counts` say how long a row is, so a test of the innermost index has a known outcome at
each place in it. This is the one module that reads such tests.
"""

from typing import NamedTuple

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.analysis.trip_counts import Test, alternatives, defining
from cgra.dfg.graph import Node, Operand
from cgra.dfg.types import bits


class RowWindow(NamedTuple):
    """The bounds on the innermost index between which an op may run. None is no bound.

    `at_end` says that it runs only in a row's last iteration, and `at_start` only after one.
    """

    first: int = 0
    last: int | None = None
    at_start: bool = False
    at_end: bool = False


def is_row_end(affine: Affine, test: Node, count_bits: int = 64) -> bool:
    """Whether an `icmp`'s operands are equal just when a row ends."""
    level = affine.levels - 1
    code = test.opcode
    if not level or code.name != "icmp" or bits(code.on) < count_bits:
        return False
    gap = affine.form(test.operands[0]) - affine.form(test.operands[1])
    gap_at_row_end = Polynomial.of(Index(level)) - affine.counts[level] + 1
    return not (gap - gap_at_row_end).wrapped(code.on).terms


def row_window(affine: Affine, node: Node) -> RowWindow:
    """From the tests that its predicate needs to be true, such as `index >= 3`."""
    window = RowWindow()
    if node.predicate is None or affine.levels == 1:
        return window
    for skip in alternatives(affine.dfg, Test(node.predicate, False)):
        if not skip.wanted and (test := defining(affine.dfg, Operand(skip.value.source))):
            window = _narrowed(window, affine, test, skip.value.distance)
    return window


def _narrowed(window: RowWindow, affine: Affine, test: Node, distance: int) -> RowWindow:
    """By a test that was true `distance` iterations ago."""
    if (test.opcode.name, bits(test.opcode.on)) != ("icmp", 64):
        return window
    condition = test.opcode.condition
    if condition == "eq" and is_row_end(affine, test):
        at_start = window.at_start or distance == 1
        window = window._replace(at_start=at_start, at_end=window.at_end or distance == 0)
    index = Polynomial.of(Index(affine.levels - 1))
    left, right = map(affine.form, test.operands)
    bound = (right - left + index).constant
    if distance or bound is None or bound < 0:
        return window
    if condition == "eq":
        return window._replace(first=max(window.first, bound), last=bound)
    if condition == "uge" and left == index:
        return window._replace(first=max(window.first, bound))
    return window
