"""The commands that map and simulate. Each loads the flow only once it is called."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgra.cli import options as o
from cgra.cli.console import command, progress, tell
from cgra.errors import InputError

if TYPE_CHECKING:
    from cgra.cli.batch import Write
    from cgra.flow.formats.log_writer import LogWriter
    from cgra.flow.result import JobResult
    from cgra.flow.store.out_folder import OutFolder

Say = Callable[[str], None]


@o.with_config_options(o.FOR_RUNNING)
def run(
    configs: Annotated[
        list[Path], typer.Argument(metavar="CONFIG...", help="A run config, or a bare kernel.")
    ],
    given: o.ConfigOptions,
    as_json: o.Json = False,
    out: o.Out = None,
    table: o.Table = None,
    verbose: o.Verbose = False,
    no_cache: o.NoCache = False,
    record: o.Record = None,
    print_passes: o.PrintPasses = False,
    check_passes: o.CheckPasses = False,
    trace: o.Trace = None,
    trace_cycles: o.TraceCycles = o.DEFAULT_TRACE_CYCLES,
) -> None:
    """Map, simulate, and compare with the CPU."""
    from cgra.cli.batch import Batch
    from cgra.cli.folders import out_folders
    from cgra.flow.compiling import compile_job
    from cgra.flow.config.job import load_job
    from cgra.flow.guessing import with_example_args
    from cgra.flow.options import RunOptions
    from cgra.flow.running import run_job, runnable
    from cgra.flow.store.cache import Cache

    cache = Cache.default(not no_cache)

    def work(path: Path, say: Say) -> "JobResult":
        job = load_job(path, overrides)
        kernel = None
        if job.is_bare:
            kernel = runnable(job, compile_job(job, cache))
            bare = job
            job = with_example_args(job, kernel)
            if job is not bare:
                init = command("cgra", "init", path)
                tell("note", f"arguments are made up; {init} prints them to edit")
        result = run_job(job, RunOptions(cache, say, log, check_passes), kernel)
        return _with_passes_printed(result, print_passes)

    with out_folders(
        out, configs, given.settings, (record, *(trace or ()), *(table or ()))
    ) as folders:
        o.require_apart(configs, record)
        overrides = given.overrides()
        write = _writer_with_traces(configs, trace, trace_cycles)
        tables = o.table_files(table, configs)
        with _recording(record) as log:
            Batch(configs, as_json, folders, verbose, tables).run(work, write)


@o.with_config_options(o.FOR_MAPPING)
def map(
    inputs: o.Inputs,
    given: o.ConfigOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the mapping.")
    ] = None,
    as_json: o.Json = False,
    out: o.Out = None,
    verbose: o.Verbose = False,
    no_cache: o.NoCache = False,
    record: o.Record = None,
    print_passes: o.PrintPasses = False,
) -> None:
    """Map only."""
    from cgra.cli.batch import Batch, write_outputs
    from cgra.cli.folders import out_folders
    from cgra.files import write_whole
    from cgra.flow.config.job import load_job
    from cgra.flow.map_only import map_job
    from cgra.flow.options import RunOptions
    from cgra.flow.store.cache import Cache

    def work(path: Path, say: Say) -> "JobResult":
        options = RunOptions(Cache.default(not no_cache), say, log)
        return _with_passes_printed(map_job(load_job(path, overrides), options), print_passes)

    def write(result: "JobResult", folder: "OutFolder | None") -> None:
        write_outputs(result, folder)
        if output and result.mapped_loops:
            from cgra.flow.formats.saved_mapping import mapping_text

            write_whole(output, mapping_text(result, output))

    with out_folders(out, inputs, given.settings, (output, record)) as folders:
        o.require_apart(inputs, output, record)
        if output:
            _require_one(inputs, "-o")
        overrides = given.overrides()
        with _recording(record) as log:
            Batch(inputs, as_json, folders, verbose).run(work, write)


@o.with_config_options(o.FOR_SIMULATING)
def sim(
    files: o.SavedFiles,
    given: o.ConfigOptions,
    as_json: o.Json = False,
    out: o.Out = None,
    table: o.Table = None,
    verbose: o.Verbose = False,
    no_cache: o.NoCache = False,
    trace: o.Trace = None,
    trace_cycles: o.TraceCycles = o.DEFAULT_TRACE_CYCLES,
) -> None:
    """Simulate a saved mapping, and compare with the CPU."""
    from cgra.cli.batch import Batch
    from cgra.cli.folders import out_folders
    from cgra.flow.options import RunOptions
    from cgra.flow.rerun.simulating import simulate_saved
    from cgra.flow.store.cache import Cache

    def work(path: Path, say: Say) -> "JobResult":
        return simulate_saved(path, overrides, RunOptions(Cache.default(not no_cache), say))

    with out_folders(out, files, given.settings, (*(trace or ()), *(table or ()))) as folders:
        overrides = given.overrides()
        write = _writer_with_traces(files, trace, trace_cycles)
        Batch(files, as_json, folders, verbose, o.table_files(table, files)).run(work, write)


def check(files: o.SavedFiles, as_json: o.Json = False) -> None:
    """Check that a saved mapping is legal."""
    from cgra.cli.batch import Batch
    from cgra.flow.formats.saved_mapping import load_mapping

    Batch(files, as_json).run(lambda path, say: load_mapping(path))


def replay(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="What --record wrote.")],
    solve: Annotated[
        bool, typer.Option("--solve", help="Repeat the solver calls, and compare the answers.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Rebuild and check the mappings of a recorded log."""
    from cgra.cli.batch import Batch, worst
    from cgra.flow.formats.log_reader import read_log
    from cgra.flow.rerun.replay import checked, solve_again

    recordings = read_log(log)
    results = [checked(recording) for recording in recordings]
    for result in results:
        Batch([log], as_json).show(result)
    if solve:
        with progress() as say:
            summary = solve_again(recordings, say)
        tell("note", summary)
    raise typer.Exit(worst([result.exit_code for result in results] or [3]))


@contextmanager
def _recording(path: Path | None) -> Iterator["LogWriter | None"]:
    """The log is written even after an error, since it then makes the bug report."""
    if path is None:
        yield None
        return
    from cgra.files import write_whole
    from cgra.flow.formats.log_writer import LogWriter
    from cgra.flow.store.cache import this_solver

    log = LogWriter(this_solver())
    try:
        yield log
    finally:
        if log.has_begun:
            write_whole(path, log.text())


def _writer_with_traces(inputs: Sequence[Path], files: list[Path] | None, cycles: str) -> "Write":
    from cgra.cli.batch import write_outputs

    if not files and cycles == o.DEFAULT_TRACE_CYCLES:
        return write_outputs
    from cgra.flow.debug.tracing import parse_window, write_traces

    window = parse_window(cycles)
    if files:
        _require_one(inputs, "--trace")
        o.require_apart(inputs, *files)

    def write(result: "JobResult", folder: "OutFolder | None") -> None:
        write_outputs(result, folder)
        write_traces(result, files or (), window)

    return write


def _require_one(inputs: Sequence[Path], option: str) -> None:
    if len(inputs) > 1:
        raise InputError(f"{option} names one file, but there are {len(inputs)} inputs", "give one")


def _with_passes_printed(result: "JobResult", wanted: bool) -> "JobResult":
    from cgra.cli.table import print_stages

    if wanted:
        print_stages(result)
    return result
