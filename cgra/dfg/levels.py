"""The tests with which the graph of a counted nest says where in the nest an iteration is.

Flattening makes one loop of several. What the source does before an inner loop then stands under
`nest.first` of that level, what it does after it under `nest.last`, and the loop's phis are selects
on `nest.first`. These ops take their meaning from the graph's `counts`, as a counter does, and only
lowering turns them into arithmetic. So every pass can read the nest from the graph.

A row is one run of the innermost level. A pass that changes `counts` must rewrite these tests.
"""

from typing import NamedTuple

from cgra.dfg.formulas import TRUE, compare
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import LEVEL_TEST, is_level_test, opcode
from cgra.dfg.scalars import Scalar, const

_ZERO = const("i64", 0)
_ONE = const("i64", 1)


class LevelTest(NamedTuple):
    """A test of an iteration's place in a run of `level`, which is not the outermost.

    `first` and `last` hold in one iteration of the run, with all levels inside at that end too.
    `at` and `from` exist for the innermost level, and compare its index with `column`. They come
    of idle iterations at the start of a row.
    """

    kind: str
    level: int
    column: Scalar = _ZERO

    @property
    def is_on_index(self) -> bool:
        return self.kind in ("at", "from")

    @property
    def opcode(self) -> Opcode:
        return opcode(LEVEL_TEST.name, "i1", "i64", self.kind)

    @property
    def operand(self) -> Scalar:
        return self.column if self.is_on_index else const("i64", self.level)

    def simplest(self, counts: tuple[Scalar, ...]) -> "LevelTest | Scalar":
        """Its outcome if that never changes, and else `first` or `last` where one will do."""
        if all(count == _ONE for count in counts[self.level :]):
            return compare("eq", self.column, 0)
        if not self.is_on_index or not isinstance(self.column, Const):
            return self
        if self.column == _ZERO:
            return LevelTest("first", self.level) if self.kind == "at" else TRUE
        row = counts[-1]
        if not isinstance(row, Const) or self.column.bits < row.bits - 1:
            return self
        return LevelTest("last", self.level) if self.column.bits < row.bits else const("i1", 0)


def level_test(dfg: Dfg, node: Node) -> LevelTest | None:
    """What the node tests, if it is such an op."""
    if not is_level_test(node.opcode):
        return None
    kind = node.opcode.condition
    operand = node.operands[0].source
    assert isinstance(operand, Scalar)
    if kind in ("at", "from"):
        return LevelTest(kind, len(dfg.counts) - 1, operand)
    assert isinstance(operand, Const)
    return LevelTest(kind, operand.bits)


def level_tests(dfg: Dfg) -> dict[str, LevelTest]:
    """By the names of their nodes."""
    return {node.name: test for node in dfg.nodes if (test := level_test(dfg, node))}


def level_test_in(dfg: Dfg, use: Operand) -> LevelTest | None:
    """The test that an operand reads, if it does so within one iteration."""
    if use.distance or not isinstance(use.source, str):
        return None
    return level_test(dfg, dfg.by_name[use.source])
