"""The commands that write files for hardware."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgra.cli import options as o
from cgra.cli.console import command, progress, tell

if TYPE_CHECKING:
    from cgra.flow.result import JobResult


def _writing(summary: str, backend_name: str | None) -> Callable[..., None]:
    """A command for the back end of this name, or else for the model's own."""

    @o.with_config_options(o.FOR_RUNNING)
    def write_hardware(
        config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A run config.")],
        out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")],
        given: o.ConfigOptions,
        as_json: o.Json = False,
        no_cache: o.NoCache = False,
    ) -> None:
        from cgra.cli.batch import Batch
        from cgra.cli.folders import out_folders
        from cgra.flow.config.job import load_job
        from cgra.flow.hardware.registry import backend_for
        from cgra.flow.options import RunOptions
        from cgra.flow.store.cache import Cache

        def work(path: Path, say: Callable[[str], None]) -> "JobResult":
            job = load_job(path, overrides)
            options = RunOptions(Cache.default(not no_cache), say)
            return backend_for(job.model, backend_name).run(job, options)

        def write(result: "JobResult", _: object) -> None:
            backend = backend_for(result.model, backend_name)
            if result.exit_code or not result.mapped_loops:
                folder.give_up(result.status, result.reason)
                tell("note", f"no {backend.name} was written to {out}")
                return
            with progress() as say:
                say(f"writing {backend.name}")
                written = backend.files(result)
                folder.write(written.files)
            start = f"{command(*written.command, out)} " if written.command else f"{out}: "
            tell("note", start + written.note)

        with out_folders(out, [config], given.settings) as (folder,):
            overrides = given.overrides()
            Batch([config], as_json, [folder]).run(work, write)

    write_hardware.__doc__ = summary
    return write_hardware


build = _writing("Write the files with which the model's hardware runs the kernel.", None)
rtl = _writing("Write the array as Verilog, the kernel as a bitstream, and a testbench.", "Verilog")
