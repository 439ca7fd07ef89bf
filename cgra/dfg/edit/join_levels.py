"""Joins the levels of a nest that no counter tells apart, which is known as loop collapsing.

In `for i < n: for j < 3: a[3 * i + j] = 0`, the address moves by one element at the end of a row
as it does within one. So the nest is a single loop of `3 * n` iterations.
"""

from dataclasses import replace
from functools import partial

from cgra.dfg.edit.editor import Additions, map_operands
from cgra.dfg.edit.rows import index_comparison, replace_level_tests, scalar_forms, tested
from cgra.dfg.formulas import FALSE, TRUE, apply
from cgra.dfg.graph import Counter, Dfg, Operand
from cgra.dfg.levels import LevelTest, level_tests
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode


def join_levels(dfg: Dfg) -> Dfg:
    """A level goes if it runs once, or if nothing tests it and every counter runs on evenly."""
    for level in reversed(range(1, len(dfg.counts))):
        if dfg.counts[level] == Const("i64", 1):
            dfg = _joined(dfg, level, dropped=level)
        elif dfg.counts[level - 1] == Const("i64", 1) or _runs_on(dfg, level):
            dfg = _joined(dfg, level, dropped=level - 1)
    return dfg


def _runs_on(dfg: Dfg, level: int) -> bool:
    if any(test.level == level for test in level_tests(dfg).values()):
        return False
    form = scalar_forms(dfg).invariant
    counters = {use.source for use in dfg.uses() if isinstance(use.source, Counter)}
    for counter in counters:
        row = form(counter.steps[level]) * form(dfg.counts[level])
        jump = form(counter.steps[level - 1]) - row
        if jump.wrapped(counter.type).terms:
            return False
    return True


def _joined(dfg: Dfg, level: int, dropped: int) -> Dfg:
    def change(use: Operand) -> Operand:
        if not isinstance(counter := use.source, Counter):
            return use
        steps = counter.steps[:dropped] + counter.steps[dropped + 1 :]
        if all(isinstance(step, Const) and not step.bits for step in steps):
            return replace(use, source=counter.start)
        return replace(use, source=replace(counter, steps=steps))

    count = apply("mul", dfg.counts[level - 1], dfg.counts[level])
    counts = (*dfg.counts[: level - 1], count, *dfg.counts[level + 1 :])
    dfg = replace_level_tests(dfg, partial(_renumbered, dfg, dropped))
    return replace(map_operands(dfg, change), counts=counts)


def _renumbered(dfg: Dfg, dropped: int, test: LevelTest, new: Additions) -> Operand | None:
    """The test once a level has gone. One that would be of the outermost becomes plain ops."""
    if not isinstance(outcome := test.simplest(dfg.counts), LevelTest):
        return Operand(outcome)
    if test.is_on_index:
        return index_comparison(test, new) if len(dfg.counts) == 2 else None
    if test.level <= dropped:
        return None
    if test.level > 1:
        return tested(test._replace(level=test.level - 1), new)
    if test.kind == "first":
        return Operand(FALSE, 1, (TRUE,))
    forms = scalar_forms(dfg)
    steps = tuple(forms.period(level + 1).scalar() for level in range(forms.levels))
    iteration = Operand(Counter("i64", Const("i64", 0), steps))
    last = Operand((forms.period(0) - 1).scalar())
    return new.op(opcode("icmp", "i1", "i64", "eq"), iteration, last)
