"""The command that writes Verilog."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgra.cli import options as o
from cgra.cli.console import command, progress, tell
from cgra.errors import CheckError, InputError
from cgra.wording import counted

if TYPE_CHECKING:
    from cgra.backends.verilog.testbench import Testbench
    from cgra.flow.result import JobResult


def rtl(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A run config.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")],
    model: o.Model = None,
    function: o.Function = None,
    settings: o.Set = None,
    engine: o.Engine = None,
    optimise: o.Optimise = None,
    unroll: o.Unroll = None,
    passes: o.Passes = None,
    ii: o.Ii = None,
    as_json: o.Json = False,
    no_cache: o.NoCache = False,
) -> None:
    """Write the array as Verilog, the kernel as a bitstream, and a testbench."""
    from cgra.backends.verilog.project import project_files
    from cgra.cli.batch import Batch
    from cgra.cli.folders import out_folders
    from cgra.flow.config.job import load_job
    from cgra.flow.options import RunOptions
    from cgra.flow.running import run_job
    from cgra.flow.store.cache import Cache

    named = {"model": model, "function": function, "unroll": unroll, "passes": passes}

    def work(path: Path, say: Callable[[str], None]) -> "JobResult":
        job = load_job(path, overrides)
        if job.model.sequencer:
            raise InputError(
                f"model '{job.model.name}' runs whole programs, and we have no Verilog for that",
                "`cgra build` writes the files for such a chip",
            )
        return run_job(job, RunOptions(Cache.default(not no_cache), say))

    def write(result: "JobResult", _: object) -> None:
        if result.exit_code:
            folder.give_up(result.status, result.reason)
            tell("note", f"no Verilog was written to {out}")
            return
        with progress() as say:
            say("writing Verilog")
            bench = testbench_of(result)
            folder.write(project_files(bench))
        work = f"{counted(bench.launches, 'launch')}, {counted(bench.cycles, 'cycle')}"
        tell("note", f"{command('make', '-C', out)} simulates {work}")

    with out_folders(out, [config], settings) as (folder,):
        overrides = o.overrides(settings, **named, optimise=optimise, engine=engine, ii=ii)
        Batch([config], as_json, [folder]).run(work, write)


def testbench_of(result: "JobResult") -> "Testbench":
    """Runs the kernel again, and takes down every launch."""
    from cgra.backends.verilog.layout import BitstreamLayout
    from cgra.backends.verilog.testbench import Testbench
    from cgra.runtime.execute import execute
    from cgra.runtime.request import Answer, Recorded

    loops = [(each.name, each.configuration) for each in result.mapped_loops if each.configuration]
    bench = Testbench(BitstreamLayout(result.fabric), loops)

    def watch(seen: Recorded) -> None:
        bench.add(seen.loop, seen.launch, seen.outcome, seen.after)

    answer = result.request and execute(replace(result.request, watch=watch))
    if not isinstance(answer, Answer) or answer.trials[0].verdict != "match":
        raise CheckError("a second run of the kernel does not match the CPU, as the first did")
    return bench
