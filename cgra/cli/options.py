"""The arguments and options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from cgra.errors import InputError


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


_INPUT = "A run config, or a .c, .cpp, .ll, .bc, .mlir, .onnx, .dot or .xml file."
Input = Annotated[Path, typer.Argument(metavar="INPUT", help=_INPUT)]
Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help=_INPUT)]
SavedFiles = Annotated[list[Path], typer.Argument(metavar="FILE...", help="A saved mapping.")]

Model = Annotated[str | None, _option("--model", "NAME|FILE", "The array; see `cgra models`.")]
Function = Annotated[str | None, _option("--function", "NAME", "Whose loops are offloaded.")]
Set = Annotated[
    list[str] | None, _option("--set", "KEY=VALUE", "Any key of the run config: model.rows=8.")
]
Engine = Annotated[str | None, _option("--engine", "auto|numpy|native", "The simulator's engine.")]
Optimise = Annotated[
    int | None,
    typer.Option(
        "--optimise",
        "-O",
        metavar="1|2|3",
        help="Loops as written, a short search (the default), or one until the time limit.",
        show_default=False,
    ),
]
Unroll = Annotated[str | None, _option("--unroll", "N|auto", "The unroll factor.")]
Passes = Annotated[str | None, _option("--passes", "TEXT", "A pipeline (`cgra passes`), or auto.")]
Ii = Annotated[int | None, _option("--ii", "N", "Map at exactly this II.")]
Trials = Annotated[int | None, _option("--trials", "N", "Check N sets of inputs.")]
Objective = Annotated[str | None, _option("--objective", "cycles|energy", "What a search lowers.")]
Offload = Annotated[
    str | None, _option("--offload", "all|profitable", "Every loop, or only those that gain.")
]
Table = Annotated[
    list[Path] | None, _option("--table", "FILE", "Write the results as a .md or .tex table.")
]
Json = Annotated[bool, _option("--json", None, "Print one JSON object per input.")]
Out = Annotated[Path | None, _option("--out", "DIR", "Write results, mapping and report here.")]
Workers = Annotated[
    int | None, typer.Option("--workers", metavar="N", help="By default, one for each core.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use this dask cluster.")
]
NoCache = Annotated[bool, _option("--no-cache", None, "Compile and map everything anew.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Details for every input.")]
Record = Annotated[Path | None, _option("--record", "LOG", "Write a log for `cgra replay`.")]
PrintPasses = Annotated[
    bool, _option("--print-passes", None, "Print each graph after each pass, to standard error.")
]
CheckPasses = Annotated[
    bool, _option("--check-passes", None, "Name the first pass that changes a result.")
]
Trace = Annotated[
    list[Path] | None, _option("--trace", "FILE", "Write a trace: VCD for a .vcd, or else text.")
]
TraceCycles = Annotated[
    str, typer.Option("--trace-cycles", metavar="FROM:TO", help="The cycles to trace, without TO.")
]
DEFAULT_TRACE_CYCLES = "0:1000"


# The options that are short for a key of the run config, by the commands that take them.
FOR_KERNELS = {"model": Model, "function": Function}
FOR_GRAPHS = FOR_KERNELS | {"optimise": Optimise, "unroll": Unroll, "passes": Passes}
FOR_MAPPING = FOR_GRAPHS | {"ii": Ii}
FOR_SIMULATING = {"engine": Engine, "trials": Trials}
FOR_RUNNING = FOR_MAPPING | FOR_SIMULATING | {"objective": Objective, "offload": Offload}
FOR_EXPLORING = {"model": Model, "optimise": Optimise, "objective": Objective}

Command = Callable[..., None]


@dataclass(frozen=True)
class ConfigOptions:
    """What a command line says about the run config: `--set`, and the options `named` for keys."""

    settings: list[str] | None
    named: Mapping[str, str | int | None]

    def overrides(self) -> dict[str, Any]:
        """As keys of the run config."""
        from cgra.flow.config.overrides import parse_settings

        given = {key: value for key, value in self.named.items() if value is not None}
        if str(given.get("unroll")).isdecimal():
            given["unroll"] = int(given["unroll"])
        if "ii" in given:
            given["mapper.ii"] = given.pop("ii")
        return parse_settings(self.settings or ()) | given


def with_config_options(options: Mapping[str, object]) -> Callable[[Command], Command]:
    """Offers these options and `--set` in the place of a command's parameter `given`."""
    offered = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in {**options, "settings": Set}.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(settings: list[str] | None, **values: Any) -> None:
            named = {name: values.pop(name) for name in options}
            command(given=ConfigOptions(settings, named), **values)

        parameters = []
        for own in inspect.signature(command).parameters.values():
            parameters += offered if own.name == "given" else [own.replace(kind=own.KEYWORD_ONLY)]
        # typer reads a command's options from these two.
        vars(gathering)["__signature__"] = inspect.Signature(parameters)
        gathering.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathering

    return decorate


def table_files(files: list[Path] | None, inputs: Sequence[Path]) -> list[Path]:
    """What `--table` names, checked before any work is done."""
    from cgra.report.results_table import require_table_format

    for file in files or ():
        require_table_format(file)
        require_apart(inputs, file)
    return files or []


def require_apart(inputs: Iterable[Path], *outputs: Path | None) -> None:
    read = {os.path.realpath(path) for path in inputs}
    for output in outputs:
        if output and os.path.realpath(output) in read:
            raise InputError(f"{output} is an input, and would be overwritten", "write elsewhere")
