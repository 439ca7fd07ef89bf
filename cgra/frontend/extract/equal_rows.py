"""Counts an inner loop that starts elsewhere in each row, but has as many iterations in all.

    for (j = 0; j < half; j++) {
      k = j;
      do { ... } while ((k += 2 * half) < n);
    }

So it is in a stage of an FFT, where `n` is a multiple of the step. Nothing in the source says that,
so the first row's count is only a guess. The exit test compares two affine values, and their
extremes over the nest show whether each row ends just there. Each launch checks that.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.analysis.trip_counts import OPPOSITE, Test, Trips, alternatives, defining
from cgra.dfg.formulas import FALSE, TRUE, all_of, any_of, compare
from cgra.dfg.graph import Assumption, Dfg, Operand
from cgra.dfg.pieces import parts_of
from cgra.dfg.scalars import Derived, LiveIn, Scalar, derive
from cgra.dfg.types import PTR, Type, bits

_ROW = Polynomial.of(Index(0))
_COLUMN = Polynomial.of(Index(1))


class RowCounter(NamedTuple):
    """A value that an outer loop moves: its `start`, and its `step` from one row to the next."""

    start: Scalar
    step: Scalar


def equal_rows(
    row: Dfg, count: Scalar, rows: Scalar, counters: Mapping[LiveIn, RowCounter]
) -> Trips | None:
    """`row` has the inner loop's exit test, and `count` its trips. Both may read the `counters`.

    None unless the rows are proved equal, or the loop has a step of run-time size.
    """
    affine = Affine(row)
    if (test := _ordering(row)) is None:
        return None
    high, low = (_over_nest(affine, side, test.type, counters) for side in (test.high, test.low))
    if high is None or low is None:
        return None
    guess = _in_first_row(count, counters, {})
    outer, inner = affine.invariant(rows), affine.invariant(guess)
    space = IterationSpace((outer, inner))
    # Below this, signed and unsigned tests agree, and no value has wrapped.
    top = (1 << min(bits(test.type), 32) - 1) - 1
    gap = high - low - int(test.is_strict)
    speed = gap.factor_of(Index(1))
    at_end = gap + speed * (inner - 1 - _COLUMN)
    goes_on = space.within(gap, -top - 1, -1, (outer, inner - 1))
    holds = all_of(
        [
            space.within(high, 0, top),
            space.within(low, 0, top),
            any_of([compare("eq", guess, 1), goes_on]),
            space.within(at_end, 0, top),
        ]
    )
    if holds == TRUE:
        return Trips(guess, (), ())
    if holds == FALSE or speed.constant is not None:
        return None
    text = "the inner loop has as many iterations in every row"
    return Trips(guess, (Assumption(holds, text, "rows"),), ())


def rows_guess(dfg: Dfg) -> Scalar:
    """The test that the graph's guessed counts are right. TRUE if it has none."""
    return all_of(each.holds for each in dfg.assumptions if each.guess == "rows")


class _Ordering(NamedTuple):
    """An exit that is taken once `high` has reached `low`, or if it `is_strict` has passed it."""

    high: Operand
    low: Operand
    type: Type
    is_strict: bool


def _ordering(row: Dfg) -> _Ordering | None:
    assert row.exit is not None
    test, *others = alternatives(row, Test(Operand(row.exit), True))
    node = defining(row, test.value)
    if others or node is None or node.opcode.name != "icmp" or node.opcode.on == PTR:
        return None
    condition = node.opcode.condition if test.wanted else OPPOSITE[node.opcode.condition]
    if condition in ("eq", "ne"):
        return None
    high, low = node.operands if condition[1] == "g" else reversed(node.operands)
    return _Ordering(high, low, node.opcode.on, is_strict=condition[2] == "t")


def _over_nest(
    affine: Affine, side: Operand, type: Type, counters: Mapping[LiveIn, RowCounter]
) -> Polynomial | None:
    """The low bits of one side of the test, in the indices of both loops, if that is affine."""
    form = affine.form(side).wrapped(type)
    if (steps := affine.steps(form)) is None:
        return None
    form = form.start + steps[0] * _COLUMN
    for live_in, counter in counters.items():
        value = affine.invariant(live_in)
        [atom] = value.atoms()
        if (factor := form.factor_of(atom)).terms and bits(live_in.type) < bits(type):
            return None
        moving = affine.invariant(counter.start) + affine.invariant(counter.step) * _ROW
        form += factor * (moving - value)
    left = parts_of(atom for atom in form.atoms() if isinstance(atom, Scalar))
    return form if form.is_affine and counters.keys().isdisjoint(left) else None


def _in_first_row(
    scalar: Scalar, counters: Mapping[LiveIn, RowCounter], known: dict[Scalar, Scalar]
) -> Scalar:
    if isinstance(scalar, LiveIn) and scalar in counters:
        return counters[scalar].start
    if isinstance(scalar, Derived) and scalar not in known:
        operands = (_in_first_row(each, counters, known) for each in scalar.operands)
        known[scalar] = derive(scalar.opcode, *operands, flags=scalar.flags)
    return known.get(scalar, scalar)
