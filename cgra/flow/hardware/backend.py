"""What `cgra build` asks of a back end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from cgra.errors import CheckError
from cgra.flow.config.job import Job
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.models.schema import Model
from cgra.runtime.execute import execute
from cgra.runtime.request import Answer, Recorded


@dataclass(frozen=True)
class HardwareFiles:
    """The files of an output folder by their paths, and a `note` on what to do with them.

    The note follows the `command`, if there is one, to which the folder's path is added.
    """

    files: Mapping[str, str]
    note: str
    command: tuple[str, ...] = ()


class Backend(Protocol):
    """A kind of hardware for which files can be written. `name` stands in messages."""

    name: str

    def suits(self, model: Model) -> bool: ...

    def run(self, job: Job, options: RunOptions) -> JobResult:
        """Maps, simulates and compares, within whatever the hardware asks besides the model."""

    def files(self, result: JobResult) -> HardwareFiles:
        """For a result of `run` that matched."""


def watch_launches(result: JobResult, watch: Callable[[Recorded], None]) -> None:
    """Runs the kernel again, and shows each launch with its memory."""
    answer = result.request and execute(replace(result.request, watch=watch))
    if not isinstance(answer, Answer) or answer.trials[0].verdict != "match":
        raise CheckError("a second run of the kernel does not match the CPU, as the first did")
