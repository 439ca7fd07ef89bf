"""The commands that look at loops without mapping them."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from cgra.cli import options as o
from cgra.cli.console import tell
from cgra.errors import InputError, UnsupportedError

_OUTPUT = "Write .dot, .svg, .png, .ll, .txt, or .json with the fabric for your own mapper."


def dfg(
    input: o.Input,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    stage: Annotated[
        Literal["source", "lowered"],
        typer.Option(help="As the front end gives them, or as the mapper gets them."),
    ] = "lowered",
    dialect: Annotated[
        Literal["cgra", "cgraomp"] | None,
        typer.Option(help="Of DOT. With cgraomp, a .json file gets the address generators."),
    ] = None,
    model: o.Model = None,
    function: o.Function = None,
    settings: o.Set = None,
    unroll: o.Unroll = None,
    passes: o.Passes = None,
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
    from cgra.cli.table import print_stages, warn
    from cgra.flow.cache import Cache
    from cgra.flow.export import exported, require_graph_format
    from cgra.flow.job import load_job
    from cgra.flow.mapping import graphs_of
    from cgra.flow.options import RunOptions

    files = [out / f"graph{suffix}" for suffix in (".txt", ".dot", ".svg")] if out else []
    suffixes = {file: require_graph_format(file) for file in (output, *files) if file}
    o.require_apart([input], *suffixes)
    if as_json and suffixes:
        raise InputError(
            f"--json prints, and {'-o' if output else '--out'} writes", "drop one of the two"
        )
    overrides = o.overrides(settings, model=model, function=function, unroll=unroll, passes=passes)
    result = graphs_of(load_job(input, overrides), RunOptions(Cache.default(not no_cache)), stage)
    warn(result)
    if print_passes:
        print_stages(result)
    if not result.graphs:
        unlowered = result.loops and stage == "lowered"
        raise UnsupportedError(
            f"{input}: no loop of '{result.function}' has a graph",
            "`--stage source` shows those that only this model cannot run" if unlowered else "",
        )
    for file, suffix in suffixes.items():
        _write(file, exported(result, suffix, dialect or "cgra"), [g.name for g in result.graphs])
    if not suffixes:
        printed = ".json" if as_json else ".dot" if dialect else ".txt"
        for content in exported(result, printed, dialect or "cgra"):
            print(json.dumps(json.loads(content)) if as_json else content.decode())


def _write(first: Path, contents: list[bytes], loops: list[str]) -> None:
    from cgra.files import write_whole

    for number, (content, loop) in enumerate(zip(contents, loops, strict=False), 1):
        file = first.with_stem(f"{first.stem}-{number}") if number > 1 else first
        write_whole(file, content)
        if number > 1:
            tell("note", f"{loop} is in {file}")


def verify(
    input: o.Input,
    model: o.Model = None,
    function: o.Function = None,
    settings: o.Set = None,
    as_json: o.Json = False,
    no_cache: o.NoCache = False,
) -> None:
    """Say for each loop whether the model can run it, and why not."""
    from cgra.flow.cache import Cache
    from cgra.flow.job import load_job
    from cgra.flow.options import RunOptions
    from cgra.flow.verifying import verify_job

    job = load_job(input, o.overrides(settings, model=model, function=function))
    report = verify_job(job, RunOptions(Cache.default(not no_cache)))
    print(json.dumps(report.to_json()) if as_json else report.text())
    raise typer.Exit(report.exit_code)
