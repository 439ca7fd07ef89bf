"""Edits at the start and end of a counted nest's rows. A row is one run of its innermost level."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.edit.editor import Additions, map_operands, substitute
from cgra.dfg.formulas import TRUE
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.levels import LevelTest, level_test_in, level_tests
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.verify import type_of


def index(levels: int, start: int = 0, step: int = 1) -> Operand:
    """A counter that moves with the innermost level alone."""
    steps = (*[const("i64", 0)] * (levels - 1), const("i64", step))
    return Operand(Counter("i64", const("i64", start), steps))


def tested(test: LevelTest | Scalar, new: Additions) -> Operand:
    """The operand for a test, or for its known outcome."""
    if isinstance(test, LevelTest):
        return new.op(test.opcode, Operand(test.operand))
    return Operand(test)


def index_comparison(test: LevelTest, new: Additions) -> Operand:
    """An `at` or `from` as a plain op."""
    code = opcode("icmp", "i1", "i64", "eq" if test.kind == "at" else "uge")
    return new.op(code, index(test.level + 1), Operand(test.column))


def replace_level_tests(dfg: Dfg, change: Callable[[LevelTest, Additions], Operand | None]) -> Dfg:
    """A test stays where `change` gives None."""
    new = Additions(dfg)
    values = {}
    for name, test in level_tests(dfg).items():
        new.place = dfg.by_name[name].place
        if (value := change(test, new)) is not None:
            values[name] = value
    return substitute(new.into(dfg), values) if values else dfg


def restarts(dfg: Dfg) -> Iterator[Node]:
    """The phis of a nest's innermost level: a fresh value in each row, and then a carried one."""
    row_start = LevelTest("first", len(dfg.counts) - 1)
    for node in dfg.nodes:
        is_select = node.opcode.name == "select" and node.predicate is None
        is_carried = is_select and node.operands[2].distance == 1
        if is_carried and level_test_in(dfg, node.operands[0]) == row_start:
            yield node


def in_single_steps(dfg: Dfg, spared: Collection[str]) -> Dfg:
    """The graph with no value carried further than one iteration, and none from an immediate.

    Such values can then be held through idle iterations in the middle of the nest. The start of
    an outer level becomes one too, since it must wait for the row's first real iteration.
    """

    def after_last(test: LevelTest, new: Additions) -> Operand | None:
        if test.kind != "first" or test.level == len(dfg.counts) - 1:
            return None
        return Operand(tested(LevelTest("last", test.level), new).source, 1, (TRUE,))

    dfg = replace_level_tests(dfg, after_last)
    new = Additions(dfg)

    def stepped(use: Operand) -> Operand:
        if not use.distance or use.source in spared:
            return use
        code = opcode("mov", type_of(dfg, use))
        source = use.source
        if not isinstance(source, str):
            source = new.op(code, Operand(source)).source
        for initial in reversed(use.initial[1:]):
            source = new.op(code, Operand(source, 1, (initial,))).source
        return Operand(source, 1, use.initial[:1])

    return new.into(map_operands(dfg, stepped))


def scalar_forms(dfg: Dfg) -> Affine:
    """The affine analysis of immediates alone, which is much quicker."""
    return Affine(replace(dfg, nodes=(), live_outs=()))
