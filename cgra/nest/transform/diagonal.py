"""Interchange of a triangle whose rows each end with work of their own, as a solver's do.

    for (i) { for (j < i) S(i, j); T(i); }      becomes      for (j) { T(j); for (i > j) S(i, j); }

T(i) counts as the last iteration of row i, the one on the diagonal, which is known as code sinking.
By columns, that iteration comes first. The rows below it do not wait for one another, so a Cholesky
or LU factorisation can then be jammed with no corners.
"""

from dataclasses import replace

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.liveness import without_dead_code
from cgra.nest.symbols import symbol
from cgra.nest.transform.perfect_pair import require_no_variables, require_swappable
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import Body, CountedLoop, NestError, accesses_in, renamed


def row_to_diagonal(loop: CountedLoop) -> CountedLoop | None:
    """Its first inner loop, if that ends at the diagonal and is followed by a store."""
    _, row, closing = _parts(loop)
    if row is None or not any(access.writes for access in accesses_in(closing)):
        return None
    is_plain = not any(each.limits or each.remainder_of for each in (loop, row))
    is_alike = (row.type, row.start, row.step) == (loop.type, loop.start, loop.direction)
    ends_there = row.stop == symbol(loop.index) and loop.step == row.step
    return row if is_plain and is_alike and ends_there else None


def by_columns(loop: CountedLoop, surroundings: Surroundings) -> CountedLoop:
    """The two indices change roles, so that the loops keep their lines."""
    opening, row, closing = _parts(loop)
    assert row is not None
    require_no_variables((loop, row), surroundings)
    if accesses_in(opening):
        raise NestError(f"{loop.origin} uses memory before its loop; `distribute` may split it")
    require_swappable(loop, row, surroundings)
    require_swappable(loop, _with_diagonal(loop, row, closing, surroundings), surroundings)
    names = {loop.index: row.index, row.index: loop.index}
    values = {old: symbol(new) for old, new in names.items()}
    column = replace(
        row,
        start=symbol(loop.index) + loop.step,
        stop=loop.stop,
        body=renamed(opening + row.body, names, values),
    )
    return replace(loop, body=without_dead_code((*opening, *closing, column), ()))


def _parts(loop: CountedLoop) -> tuple[Body, CountedLoop | None, Body]:
    for at, item in enumerate(loop.body):
        if isinstance(item, CountedLoop):
            return loop.body[:at], item, loop.body[at + 1 :]
    return loop.body, None, ()


def _with_diagonal(
    loop: CountedLoop, row: CountedLoop, closing: Body, surroundings: Surroundings
) -> CountedLoop:
    """The row with one more iteration, which runs the closing code. It only serves the analysis."""

    def only_where(limit: Polynomial, body: Body) -> CountedLoop:
        once = surroundings.new_variable(row.index)
        start, stop = Polynomial(), Polynomial.of(1)
        return replace(row, index=once, start=start, stop=stop, step=1, limits=(limit,), body=body)

    # After `distribute`, a loop of the closing code may have the row's index.
    column = surroundings.new_variable(row.index)
    within = renamed(row.body, {row.index: column}, {row.index: symbol(column)})
    left = (symbol(loop.index) - symbol(column)) * row.step
    body = only_where(left - 1, within), only_where(-left, closing)
    return replace(row, index=column, stop=row.stop + row.step, body=body)
