"""The rows of `results.csv` and `loops.csv`, and the table for papers."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from cgra.flow.keys import Cell, ResultKey
from cgra.flow.loop_result import LOOP_KEYS
from cgra.flow.result import RUN_KEYS
from cgra.report.results_table import MEAN, ResultsTable, TableLine
from cgra.sweep.comparison import Design, DesignComparison, MatrixCell
from cgra.sweep.outcome import LoopRow, PointOutcome
from cgra.sweep.plan import Point, shown

FORMAT = 1
Row = Mapping[str, Any]

# These keep their places, for scripts that count columns. Any other follows them by itself.
_FIRST_RESULT_COLUMNS = (
    *("status", "reason", "ii", "cycles", "loops_on_host", "energy_pj", "area_gates"),
    *("function", "model_name", "seconds"),
)
_FIRST_LOOP_COLUMNS = (
    *("loop", "on", "reason", "ops", "unroll_factor", "ii", "res_mii", "rec_mii", "lower_bound"),
    *("optimal", "bound_by", "length", "launches", "iterations", "cycles", "stalls", "cut_short"),
    *("map_seconds", "array_cycles", "entered"),
)


def _empty_row(first: Sequence[str], keys: Iterable[ResultKey[Any]]) -> dict[str, Cell]:
    return dict.fromkeys([*first, *(key.column for key in keys if key.column)])


def result_columns(varied: Sequence[str]) -> list[str]:
    # A varied `function` has its column already.
    return list(
        dict.fromkeys(["run", *varied, *_empty_row(_FIRST_RESULT_COLUMNS, RUN_KEYS), "format"])
    )


def loop_columns(varied: Sequence[str]) -> list[str]:
    return ["run", *varied, *_empty_row(_FIRST_LOOP_COLUMNS, LOOP_KEYS), "format"]


def result_row(point: Point, outcome: PointOutcome) -> Row:
    of_loops = {"ii": outcome.ii, "loops_on_host": outcome.loops_on_host}
    measured = _empty_row(_FIRST_RESULT_COLUMNS, RUN_KEYS) | outcome.cells | of_loops
    return {**measured, "run": point.run, **point.varied, "format": FORMAT}


def all_cells(loop: LoopRow) -> dict[str, Cell]:
    """With None for each figure that the loop does not have."""
    return _empty_row(_FIRST_LOOP_COLUMNS, LOOP_KEYS) | loop.cells


def loop_rows(point: Point, outcome: PointOutcome) -> list[Row]:
    return [
        {"run": point.run, **point.varied, **all_cells(loop), "format": FORMAT}
        for loop in outcome.loops
    ]


def comparison_table(
    comparison: DesignComparison, name_of: Callable[[Design], str] = attrgetter("name")
) -> ResultsTable:
    lines = []
    for each, cells in zip(comparison.designs, comparison.cells, strict=True):
        design = replace(each, name=name_of(each))
        own = [
            _kernel_line(design, kernel, cell)
            for kernel, cell in zip(comparison.kernels, cells, strict=True)
        ]
        lines += own
        if len(own) > 1 and design.time:
            lines.append(_mean_line(comparison, design, cells))
    return ResultsTable(("design", "kernel", "host"), tuple(lines))


def _kernel_line(design: Design, kernel: str, cell: MatrixCell) -> TableLine:
    notes = cell.caveats.split("; ")
    if cell.fault:
        notes.append(f"{cell.fault}: {cell.reason}")
    elif cell.on_host:
        notes.append("a loop is on the host")
    return TableLine(
        (design.name, kernel, cell.host),
        speedup=cell.speedup,
        energy_ratio=cell.energy_ratio,
        offloaded=cell.offloaded,
        cpu_cycles=cell.cpu_cycles,
        total_cycles=cell.cycles,
        total_time_us=cell.time_us,
        ii=cell.ii,
        area_gates=design.area,
        notes=tuple(filter(None, notes)),
    )


def _mean_line(
    comparison: DesignComparison, design: Design, cells: Sequence[MatrixCell]
) -> TableLine:
    caveats = [caveat for at in comparison.compared for caveat in cells[at].caveats.split("; ")]
    return TableLine(
        (design.name, MEAN, ""),
        speedup=design.speedup,
        energy_ratio=design.energy_ratio,
        offloaded=design.offloaded,
        cpu_cycles=design.cpu_cycles,
        total_cycles=design.time if comparison.simulated else None,
        ii=None if comparison.simulated else design.time,
        area_gates=design.area,
        notes=tuple(filter(None, [*caveats, comparison.left_out_note])),
    )


def to_csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return "" if value is None else shown(value)
