"""Where in its row an op of a counted nest runs. A row is one run of the innermost level."""

from typing import NamedTuple

from cgra.dfg.analysis.trip_counts import Test, alternatives
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.levels import LevelTest, level_test_in
from cgra.dfg.ops.opcode import Const


class RowWindow(NamedTuple):
    """The bounds on the innermost index between which an op may run. None is no bound.

    `at_end` says that it runs only in a row's last iteration.
    """

    first: int = 0
    last: int | None = None
    at_end: bool = False

    @property
    def at_start(self) -> bool:
        return self.last == 0


def row_window(dfg: Dfg, node: Node) -> RowWindow:
    """From the level tests that the op stands under."""
    window = RowWindow()
    if node.predicate is None or len(dfg.counts) < 2:
        return window
    for skip in alternatives(dfg, Test(node.predicate, False)):
        if not skip.wanted and (test := level_test_in(dfg, skip.value)):
            window = _narrowed(window, test)
    return window


def _narrowed(window: RowWindow, test: LevelTest) -> RowWindow:
    if test.kind == "last":
        return window._replace(at_end=True)
    if not isinstance(test.column, Const):
        return window
    last = window.last if test.kind == "from" else test.column.bits
    return window._replace(first=max(window.first, test.column.bits), last=last)
