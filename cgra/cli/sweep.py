"""`cgra sweep`"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgra.cli import console, options
from cgra.errors import CgraError
from cgra.wording import counted

if TYPE_CHECKING:
    from cgra.sweep.comparison import Design
    from cgra.sweep.outcome import PointOutcome
    from cgra.sweep.result import SweepResult
    from cgra.sweep.running import Progress

# The progress bar, in characters.
_BAR = 24
_MOST_LISTED = 10


@options.with_config_options(options.FOR_RUNNING)
def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sweep file.")],
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="For the tables, report and saved points.")
    ],
    given: options.ConfigOptions,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    table: options.Table = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object per point.")] = False,
    no_cache: options.NoCache = False,
) -> None:
    """Run kernels × models × options in parallel, and compare the designs."""
    from cgra.flow.store.out_folder import OutFolder
    from cgra.sweep.running import run_sweep
    from cgra.sweep.store import sweep_folder

    try:
        fixed = given.overrides()
        tables = options.table_files(table, [file])
    except CgraError:
        # The earlier tables must not pass for those of this command either.
        with sweep_folder(out, file, {}):
            raise
    try:
        with _progress_bar() as show:
            result = run_sweep(
                file,
                out,
                workers=workers,
                scheduler=scheduler,
                settings=fixed,
                cache=not no_cache,
                progress=show,
            )
    except KeyboardInterrupt:
        raise console.stopped_part_way() from None
    for path in tables:
        result.table().save(path)
        OutFolder(out, str(file)).adopt(path)
    _warn(result)
    if as_json:
        for note in _notes(result):
            console.tell("note", note)
    for line in map(json.dumps, result.rows) if as_json else _summary(result, out):
        print(line)
    raise typer.Exit(result.exit_code)


@contextmanager
def _progress_bar() -> Iterator[Callable[["Progress"], None]]:
    start = time.monotonic()

    def show(now: "Progress") -> None:
        nonlocal start
        left = ""
        if ran := now.done - now.ready:
            seconds = (time.monotonic() - start) / ran * (now.total - now.done)
            left = f", {timedelta(seconds=round(seconds))} left"
        elif not now.threads:
            start = time.monotonic()
        bar = ("#" * (_BAR * now.done // now.total)).ljust(_BAR, ".")
        say(f"[{bar}] {now.done}/{now.total} points{left}, {now.doing}")

    with console.progress() as say:
        yield show


def _warn(result: "SweepResult") -> None:
    causes = Counter(
        (outcome.status, point.run, reason)
        for point, outcome in zip(result.plan.points, result.outcomes, strict=True)
        for reason in _troubles(outcome)
    )
    grave_first = sorted(causes, key=lambda cause: (cause[0] != "mismatch", cause[0] != "error"))
    for status, run, reason in grave_first[:_MOST_LISTED]:
        count = causes[status, run, reason]
        kind = status if status in ("mismatch", "error") else "warning"
        console.tell(kind, f"{run}, {counted(count, 'point')}: {reason}")
    if len(causes) > _MOST_LISTED:
        console.tell("warning", f"results.csv has {len(causes) - _MOST_LISTED} more causes")


def _troubles(outcome: "PointOutcome") -> Iterator[str]:
    if not outcome.complete:
        yield outcome.reason
    if reason := outcome.text("uncosted_reason"):
        yield f"no total is known: {reason}"


def _notes(result: "SweepResult") -> Iterator[str]:
    comparison = result.comparison
    notes = (comparison.speedup_note, comparison.left_out_note, comparison.unentered_note)
    return filter(None, notes)


def _summary(result: "SweepResult", out: Path) -> Iterator[str]:
    from cgra.report.results_table import aligned

    reused = f" ({result.reused:,} from an earlier run)" if result.reused else ""
    yield f"{counted(len(result.outcomes), 'point')}{reused}: {result.tally}"
    comparison = result.comparison
    if front := comparison.front("area"):
        unit = "cycles" if comparison.simulated else "II"
        yield f"Pareto front of {unit} (geometric mean) against estimated area:"
        gains = ["speed-up", "energy ratio", "offloaded"] if comparison.simulated else []
        header = [*gains, comparison.time_name, "gates", "design"]
        lines = aligned([header, *map(_front_row, front)], left=[len(header) - 1])
        yield from (f"  {line}" for line in lines)
    yield from _notes(result)
    yield f"wrote report.html, results.csv and loops.csv in {out}"


def _front_row(design: "Design") -> list[str]:
    from cgra.report.numbers import percent, short, times

    row = [short(design.time or 0), short(design.area or 0), design.label]
    if design.speedup is None:
        return row
    energy = times(design.energy_ratio) if design.energy_ratio else "-"
    return [times(design.speedup), energy, percent(design.offloaded or 0), *row]
