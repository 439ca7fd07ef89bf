"""The commands that look at loops without mapping them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cgra.cli import options as o
from cgra.cli.console import tell
from cgra.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from cgra.dfg.formats.dot import Dialect
    from cgra.flow.result import JobResult

_OUTPUT = "Write .dot, .svg, .png, .ll, .txt, or .json with the fabric for your own mapper."


@o.with_config_options(o.FOR_GRAPHS)
def dfg(
    input: o.Input,
    given: o.ConfigOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    stage: Annotated[
        Literal["source", "lowered"],
        typer.Option(help="As the front end gives them, or as the mapper gets them."),
    ] = "lowered",
    dialect: Annotated[
        Literal["cgra", "cgraomp", "cgra-me"] | None,
        typer.Option(help="Of DOT. With cgraomp, a .json file gets the address generators."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print what a .json file would get, on one line.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write graph.txt, .dot and .svg here.")
    ] = None,
    no_cache: o.NoCache = False,
    print_passes: o.PrintPasses = False,
) -> None:
    """Print each loop's dataflow graph, or write it to a file."""
    from cgra.cli.folders import out_folders
    from cgra.cli.table import print_stages, warn
    from cgra.files import write_whole
    from cgra.flow.config.job import load_job
    from cgra.flow.formats.graph_export import exported, require_graph_format
    from cgra.flow.map_only import chosen_graphs
    from cgra.flow.options import RunOptions
    from cgra.flow.store.cache import Cache

    in_out = [out / f"graph{suffix}" for suffix in (".txt", ".dot", ".svg")] if out else []
    with out_folders(out, [input], given.settings, [output]) as folders:
        if output:
            require_graph_format(output)
        o.require_apart([input], output, *in_out)
        if as_json and (output or out):
            raise InputError(
                f"--json prints, and {'-o' if output else '--out'} writes", "drop one of the two"
            )
        job = load_job(input, given.overrides())
        result = chosen_graphs(job, RunOptions(Cache.default(not no_cache)), stage)
        warn(result)
        if print_passes:
            print_stages(result)
        _require_graphs(result, stage)
        if output:
            for file, content in _files(result, output, dialect or "cgra"):
                write_whole(file, content)
        for folder in folders:
            files = (each for first in in_out for each in _files(result, first, dialect or "cgra"))
            folder.write({file.name: content for file, content in files})
    if not (output or out):
        printed = ".json" if as_json else ".dot" if dialect else ".txt"
        for content in exported(result, printed, dialect or "cgra"):
            print(json.dumps(json.loads(content)) if as_json else content.decode())


def _require_graphs(result: "JobResult", stage: str) -> None:
    if not result.graphs:
        unlowered = result.loops and stage == "lowered"
        raise UnsupportedError(
            f"{result.job.name}: no loop of '{result.function}' has a graph",
            "`--stage source` shows those that only this model cannot run" if unlowered else "",
        )


def _files(result: "JobResult", first: Path, dialect: "Dialect") -> Iterator[tuple[Path, bytes]]:
    """Where a file holds one graph, the further loops get numbered files."""
    from cgra.flow.formats.graph_export import exported, require_graph_format

    contents = exported(result, require_graph_format(first), dialect)
    for number, (content, graph) in enumerate(zip(contents, result.graphs, strict=False), 1):
        file = first.with_stem(f"{first.stem}-{number}") if number > 1 else first
        yield file, content
        if number > 1:
            tell("note", f"{graph.name} is in {file}")


@o.with_config_options(o.FOR_KERNELS)
def verify(
    input: o.Input,
    given: o.ConfigOptions,
    as_json: o.Json = False,
    no_cache: o.NoCache = False,
) -> None:
    """Say for each loop whether the model can run it, and why not."""
    from cgra.flow.config.job import load_job
    from cgra.flow.options import RunOptions
    from cgra.flow.store.cache import Cache
    from cgra.flow.verifying import verify_job

    job = load_job(input, given.overrides())
    report = verify_job(job, RunOptions(Cache.default(not no_cache)))
    print(json.dumps(report.to_json()) if as_json else report.text())
    raise typer.Exit(report.exit_code)
