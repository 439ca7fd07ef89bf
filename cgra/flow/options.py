"""How a job is carried out, as opposed to what it is. None of this changes a mapping."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cgra.flow.store.cache import Cache

if TYPE_CHECKING:
    from cgra.flow.formats.log_writer import LogWriter
    from cgra.runtime.memo import CpuMemo


@dataclass(frozen=True)
class RunOptions:
    """The cache, the progress line and the log that a job uses, and its extra checks.

    `check_passes` runs the graph after each pass on the CPU, in its loop's place. Jobs that run
    one kernel on many arrays share a `cpu_memo`.
    """

    cache: Cache = field(default_factory=Cache)
    progress: Callable[[str], None] | None = None
    log: "LogWriter | None" = None
    check_passes: bool = False
    cpu_memo: "CpuMemo | None" = None

    def say(self, text: str) -> None:
        if self.progress:
            self.progress(text)
