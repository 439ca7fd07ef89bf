"""The tasks of one loop level, and the times at which each can run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from cgra.codegen.words.word import Effect, PointerStream, ProgramWord
from cgra.models.sequenced.instructions import REGISTERS, Mnemonic

# A location is PE × PLACES + place. Place 0 is the output, then come the registers, and last the
# write port, which only the placer counts.
PLACES = REGISTERS + 2


class Role(IntEnum):
    """What a task stands for: an op, or a value that the inner loop leaves or expects."""

    OP = 0
    SOURCE = 1
    SINK = 2


class InputKind(IntEnum):
    """Where a task needs a value."""

    # In its own registers, or in an output that it sees.
    OPERAND = 0
    # In an output that it sees.
    FLAGS = 1
    # In the location of a sink.
    EXACT = 2
    # Anywhere after a loop's branch, unless the epilogue makes it.
    KEEP = 3
    # Nowhere: the source only has to run in an earlier instruction.
    ORDER = 4


@dataclass(frozen=True, eq=False)
class TaskInput:
    """A task's value of `distance` iterations ago, an invariant word, or an immediate."""

    source: Task | ProgramWord | int
    distance: int = 0
    kind: InputKind = InputKind.OPERAND

    @property
    def is_routed(self) -> bool:
        return not isinstance(self.source, int)


@dataclass(eq=False)
class Task:
    """Something that the placer gives a PE and a time.

    An op runs on one of `pes`. One that `owns_stream` shares its column's pointer with no other.
    `history` has the values that it is taken to have had, by iterations before the first.
    """

    role: Role
    op: Mnemonic = Mnemonic.NOP
    word: ProgramWord | None = None
    inputs: list[TaskInput] = field(default_factory=list)
    pes: Sequence[int] = ()
    location: int = 0
    owns_stream: bool = False
    history: dict[int, ProgramWord] = field(default_factory=dict)

    @property
    def effect(self) -> Effect | None:
        return self.word.effect if self.word else None

    @property
    def stream(self) -> PointerStream | None:
        return self.effect.stream if self.effect else None

    @property
    def operands(self) -> list[TaskInput]:
        return [each for each in self.inputs if each.kind <= InputKind.FLAGS]


class Window(NamedTuple):
    """The first and the last time at which a task may run."""

    earliest: int
    latest: int


def tightened(windows: Mapping[Task, Window], slots: int) -> dict[Task, Window] | None:
    """The windows that leave an instruction for each dependence. None if one becomes empty."""
    earliest = {task: window.earliest for task, window in windows.items()}
    latest = {task: window.latest for task, window in windows.items()}
    edges = [
        (input.source, task, 1 - input.distance * slots)
        for task in windows
        for input in task.inputs
        if isinstance(input.source, Task) and input.kind is not InputKind.KEEP
    ]
    changed = True
    while changed:
        changed = False
        for source, target, gap in edges:
            if earliest[source] + gap > earliest[target]:
                earliest[target] = earliest[source] + gap
                changed = True
        for source, target, gap in reversed(edges):
            if latest[target] - gap < latest[source]:
                latest[source] = latest[target] - gap
                changed = True
        if any(earliest[task] > latest[task] for task in windows):
            return None
    return {task: Window(earliest[task], latest[task]) for task in windows}
