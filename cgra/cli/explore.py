"""`cgra explore`"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgra.cli import console, options
from cgra.errors import CgraError
from cgra.wording import counted

if TYPE_CHECKING:
    from cgra.explore.result import ExploreResult
    from cgra.explore.search import ExploreProgress


@options.with_config_options(options.FOR_EXPLORING)
def explore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sweep file with limits.")],
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="For the models, report and saved points.")
    ],
    given: options.ConfigOptions,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    table: options.Table = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object per design.")] = False,
    no_cache: options.NoCache = False,
) -> None:
    """Search for the array that runs some kernels best, within limits such as an area."""
    from cgra.explore.running import explore_folder, run_explore
    from cgra.flow.store.out_folder import OutFolder

    try:
        fixed = given.overrides()
        tables = options.table_files(table, [file])
    except CgraError:
        # The earlier models must not pass for those of this command either.
        with explore_folder(out, file, {}):
            raise
    try:
        with console.progress() as say:
            result = run_explore(
                file,
                out,
                workers=workers,
                scheduler=scheduler,
                settings=fixed,
                cache=not no_cache,
                progress=lambda now: say(_status(now)),
            )
    except KeyboardInterrupt:
        raise console.stopped_part_way() from None
    for path in tables:
        result.table().save(path)
        OutFolder(out, str(file)).adopt(path)
    for line in map(json.dumps, result.rows) if as_json else _summary(result, out):
        print(line)
    _warn(result, out)
    raise typer.Exit(result.exit_code)


def _status(now: "ExploreProgress") -> str:
    from cgra.report.numbers import short

    best = ""
    if now.best:
        cycles, gates = (short(now.best.figures[name]) for name in ("total_cycles", "area_gates"))
        best = f", the best so far has {cycles} cycles in {gates} gates"
    return f"{now.done}/{now.total} designs{best}; {now.doing}"


def _warn(result: "ExploreResult", out: Path) -> None:
    errors = [(point, outcome) for point, outcome in result.points if outcome.status == "error"]
    if errors:
        point, outcome = errors[0]
        first = f"{point.run} on design-{point.varied['design']}: {outcome.reason}"
        console.tell("warning", f"{counted(len(errors), 'point')} ended in an error, first {first}")
    for mismatch in result.mismatches:
        console.tell("mismatch", f"{mismatch}\n  its model is in {out / 'mismatch'}")
    if result.shortfall:
        saved = f"\n  it is in {out / 'nearest.yaml'}" if result.nearest else ""
        console.tell("error", result.shortfall + saved)


def _summary(result: "ExploreResult", out: Path) -> Iterator[str]:
    from cgra.explore.changes import outline
    from cgra.report.numbers import short, times
    from cgra.report.results_table import aligned

    matched = sum(not design.fault for design in result.designs)
    reused = f" ({counted(result.reused, 'point')} from an earlier run)" if result.reused else ""
    yield (
        f"{counted(len(result.designs), 'design')} run{reused}: {matched:,} match on every kernel; "
        f"{result.priced:,} priced by bounds"
    )
    axes = result.plan.aims.axes
    if result.best:
        yield "Pareto front within the limits, the best first:"
        rows = [["speed-up", *axes, "design"]]
        for design in dict.fromkeys([*result.front, result.start]):
            if not design.fault:
                figures = [
                    times(design.figures["speedup"]),
                    *(short(design.figures[n]) for n in axes),
                ]
                named = design.name if design in result.front else "(the start)"
                rows.append([*figures, f"{named}: {outline(design.model)}"])
        yield from (f"  {line}" for line in aligned(rows, left=[len(axes) + 1]))
        yield from _held_out(result, result.best.number)
        yield result.comparison.speedup_note
    models = "best.yaml, front/, " if result.best else ""
    yield f"wrote {models}report.html and the tables in {out}"


def _held_out(result: "ExploreResult", best: int) -> Iterator[str]:
    for run, outcome in result.held_out[best].items():
        both = (outcome, result.held_out[result.start.number][run])
        after, before = (
            f"{each.figure('total_cycles'):,.0f} cycles" if each.has_totals else each.status
            for each in both
        )
        why = "" if outcome.complete else f" ({outcome.reason})"
        yield f"held out: {run}: {after} on the best, {before} on the start{why}"
