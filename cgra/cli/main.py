"""The program: its commands, and how errors end it."""

import errno
import io
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from cgra.cli import describe, graphs, hardware, run
from cgra.cli.console import tell
from cgra.cli.explore import explore
from cgra.cli.sweep import sweep
from cgra.errors import CgraError, InputError

# EX_SOFTWARE of sysexits.h.
_OWN_FAULT = 70
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 results differ or a check fails, 2 bad input, "
    "3 nothing ran on the array.",
)
app.command()(run.run)
app.command()(run.map)
app.command()(run.sim)
app.command()(run.check)
app.command()(graphs.dfg)
app.command()(describe.models)
app.command()(describe.passes)
app.command()(graphs.verify)
app.command()(run.replay)
app.command("rtl")(hardware.rtl)
app.command("build")(hardware.build)
app.command()(sweep)
app.command()(explore)
app.command()(describe.init)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cgra {version('cgra')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run C, LLVM IR, MLIR and ONNX kernels on a simulated CGRA, and compare with the CPU."""


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is printed may be saved, and every file of ours is UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        try:
            app(arguments, prog_name="cgra")
        finally:
            with suppress(BrokenPipeError):
                sys.stdout.flush()
    except CgraError as error:
        tell("error", error)
        raise SystemExit(error.exit_code) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            _stop(f"cannot write {error.filename or 'the output'}: {str(error.strerror).lower()}")
        if isinstance(error, MemoryError):
            _stop("out of memory\n  use smaller arrays, or raise the process's memory limit")
        # Python's own exit code would say that results differ.
        traceback.print_exc()
        tell(
            "error", "this is a fault in cgra itself; `--record LOG` makes a log to report it with"
        )
        raise SystemExit(_OWN_FAULT) from None


def _stop(message: str) -> NoReturn:
    """Standard output is closed, since Python would try to write what it holds again at exit."""
    with suppress(OSError):
        sys.stdout.close()
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(InputError.exit_code) from None
