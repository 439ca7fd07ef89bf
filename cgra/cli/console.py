"""Standard error: progress, warnings and errors."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

_SECONDS_BETWEEN_LINES = 5.0

# The shell's exit code for SIGINT.
_INTERRUPTED = 130


def tell(kind: str, text: object) -> None:
    sys.stdout.flush()
    print(f"{kind}: {text}", file=sys.stderr)


def command(*words: object) -> str:
    """A command for the user to paste."""
    return f"`{shlex.join(map(str, words))}`"


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A status line on a terminal. A pipe or a file gets a line now and then during long work."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda text: status.update(Text(text))
        return
    last = time.monotonic()

    def say(text: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            tell("working", text)

    yield say


def stopped_part_way() -> typer.Exit:
    """For Ctrl-C in a command that saves its points as it goes."""
    tell("stopped", "the finished points are saved; run it again for the rest")
    return typer.Exit(_INTERRUPTED)
