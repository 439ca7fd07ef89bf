"""The commands that describe a model, the passes or a kernel's signature."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from cgra.cli import options as o
from cgra.errors import InputError


def models(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A bundled model, or a model's file.")
    ] = None,
    settings: o.Set = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the bundled models, or show one."""
    from cgra.flow.config.overrides import parse_settings
    from cgra.models.expand import expand
    from cgra.models.load import bundled_models, load_model
    from cgra.models.summary import summary

    if name is None:
        if settings:
            raise InputError(
                "--set needs a model to change", "as in `cgra models mesh4x4 --set ...`"
            )
        _print_list(bundled_models(), as_json)
        return
    given = parse_settings(settings or ())
    model = load_model(name, {key.removeprefix("model."): value for key, value in given.items()})
    text = summary(model, expand(model))
    print(model.model_dump_json() if as_json else text)


def passes() -> None:
    """List the passes that --passes takes."""
    from cgra.passes.pipeline import describe_passes

    _print_list(describe_passes(), as_json=False)


@o.with_config_options(o.FOR_KERNELS)
def init(
    kernel: Annotated[
        Path, typer.Argument(metavar="KERNEL", help="A .c, .cpp, .ll, .bc, .mlir or .onnx file.")
    ],
    given: o.ConfigOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a new file, in any folder."),
    ] = None,
) -> None:
    """Print a run config for a kernel, ready to edit."""
    from cgra.files import write_whole
    from cgra.flow.template import config_template

    overrides = given.overrides()
    if output is None:
        print(config_template(kernel, overrides), end="")
    elif os.path.isfile(output):
        raise InputError(f"{output} exists, and would be overwritten", "remove it first")
    else:
        write_whole(output, config_template(kernel, overrides, output.parent))


def _print_list(descriptions: dict[str, str], as_json: bool) -> None:
    width = max(map(len, descriptions))
    for name, text in descriptions.items():
        print(
            json.dumps({"name": name, "description": text})
            if as_json
            else f"{name:{width}}  {text}"
        )
