"""Trying several inputs in turn: what is printed and written for each, and the exit code."""

import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import typer

from cgra.cli import table
from cgra.cli.console import command, progress, tell
from cgra.errors import CgraError
from cgra.flow.result import FORMAT, Result

Work = Callable[[Path, Callable[[str], None]], Result]
_STATUS_OF_EXIT = {1: "mismatch", 2: "error", 3: "unmapped"}


@dataclass(frozen=True)
class Batch:
    inputs: Sequence[Path]
    as_json: bool = False
    out: Path | None = None
    verbose: bool = False

    def run(
        self,
        work: Work,
        afterwards: Callable[[Result], None] = lambda result: None,
    ) -> NoReturn:
        """Every input is tried, unless Ctrl-C comes first."""
        ends = []
        with _interrupts() as interrupts:
            for path, folder in zip(self.inputs, self._folders(), strict=True):
                if interrupts:
                    raise KeyboardInterrupt
                ends.append(self._try(path, folder, work, afterwards))
        if len(ends) > 1 and not self.as_json:
            counts = Counter(status for status, _ in ends).most_common()
            print(", ".join(f"{count} {status}" for status, count in counts))
        raise typer.Exit(worst([code for _, code in ends]))

    def _try(
        self, path: Path, folder: Path | None, work: Work, afterwards: Callable[[Result], None]
    ) -> tuple[str, int]:
        """The input's status and exit code."""
        try:
            with progress() as say:
                result = work(path, say)
        except CgraError as error:
            self._failed(path, error)
            return _STATUS_OF_EXIT[error.exit_code], error.exit_code
        # Files come first, since a reader such as `head` may close the output at any line.
        try:
            _save(result, folder)
            afterwards(result)
        except CgraError as error:
            tell("error", error)
            return result.status, worst([result.exit_code, error.exit_code])
        finally:
            self.show(result)
        return result.status, result.exit_code

    def show(self, result: Result) -> None:
        if self.as_json:
            table.warn(result)
            print(json.dumps(result.to_json()))
        else:
            table.show(result, self.verbose or len(self.inputs) == 1)
        sys.stdout.flush()

    def _failed(self, path: Path, error: CgraError) -> None:
        named = len(self.inputs) == 1 or str(path) in error.message
        tell("error", error if named else f"{path}: {error}")
        if self.as_json and (len(self.inputs) > 1 or error.exit_code != 2):
            status = _STATUS_OF_EXIT[error.exit_code]
            head = {"format": FORMAT, "input": str(path), "status": status}
            print(json.dumps(head | {"reason": str(error), "loops": []}))

    def _folders(self) -> list[Path | None]:
        if self.out is None or len(self.inputs) == 1:
            return [self.out] * len(self.inputs)
        names: list[str] = []
        for path in self.inputs:
            numbered = (f"{path.stem}-{number}" for number in range(2, len(self.inputs) + 2))
            names.append(next(name for name in (path.stem, *numbered) if name not in names))
        return [self.out / name for name in names]


def worst(codes: Sequence[int]) -> int:
    return min(filter(None, codes), default=0)


def _save(result: Result, folder: Path | None) -> None:
    """A failing trial is saved even without `--out`."""
    from cgra.flow.outputs import FAILING, write_failing

    if folder:
        result.save(folder)
    if result.status == "mismatch" and len(result.lanes) > 1:
        if folder is None:
            folder = Path("out", Path(result.job.name).stem)
            write_failing(result, folder)
        again = command("cgra", "run", folder / FAILING)
        tell("note", f"the failing inputs are saved; repeat them with {again}")


@contextmanager
def _interrupts() -> Iterator[list[int]]:
    """Notes each Ctrl-C, since the mapper answers one with its best mapping so far."""
    seen: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        seen.append(number)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield seen
    finally:
        signal.signal(signal.SIGINT, before)
