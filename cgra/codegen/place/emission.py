"""Turns a placed level into instructions, by following each route back from its use."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from cgra.codegen.place.code import CodeLine
from cgra.codegen.place.level import LevelTasks
from cgra.codegen.place.placer import ALWAYS, PlacedLevel
from cgra.codegen.place.tasks import PLACES, InputKind, Role, Task, TaskInput
from cgra.codegen.words.word import Origin, ProgramWord
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import (
    OUTPUTS,
    STREAMED,
    WORD_BYTES,
    Mnemonic,
    OperandSource,
    PeInstruction,
)

# A task's result, or an invariant.
Routed = Task | ProgramWord


class Emission:
    """The instructions of one placed level, and what its locations hold between two passes.

    `entering` and `leaving` give a location's value and its age: the passes that had ended since
    its iteration began, before the one that has just ended. The next pass needs the first, and
    only the code after the loop the second.
    """

    def __init__(self, level: LevelTasks, placed: PlacedLevel, fabric: Fabric) -> None:
        self._level = level
        self._placed = placed
        self._fabric = fabric
        self._slots = placed.frame.slots
        self._instructions: dict[int, dict[int, PeInstruction]] = defaultdict(dict)
        self._writes: dict[tuple[int, int], int] = {}
        self._followed: set[tuple[Routed, int, int]] = set()
        self.entering: dict[int, tuple[Routed, int]] = {}
        self.leaving: dict[int, tuple[Routed, int]] = {}
        self.resident: dict[int, ProgramWord] = {}
        for task in level.tasks:
            self._emit(task)
        for (slot, pe), register in self._writes.items():
            instruction = self._instructions[slot].get(pe, _move(OperandSource.SELF))
            self._instructions[slot][pe] = replace(instruction, register=register)

    @property
    def overwritten(self) -> frozenset[int]:
        outputs = {pe * PLACES for line in self._instructions.values() for pe in line}
        registers = {pe * PLACES + 1 + register for (_, pe), register in self._writes.items()}
        return frozenset(outputs | registers | set(self._placed.frame.overwritten))

    def lines(self) -> list[CodeLine]:
        """With those of the inner loop. Instructions in which nothing happens are left out."""
        level = self._level
        inner = level.inner
        middle = self._placed.frame.inner_slot
        if inner is None or middle is None:
            lines = self._lines(range(self._slots), "kernel")
            lines[-1] = replace(lines[-1], iterations=1)
        else:
            before = self._lines(range(middle), "prologue" if level.level else "set-up")
            if level.level == 0 and not before:
                # The chip's own simulator ignores a branch to the first instruction.
                before = [CodeLine({}, 0, "set-up")]
            after = self._lines(range(middle + 1, self._slots), "epilogue")
            after[0] = replace(after[0], iterations=inner.peeled)
            if level.skip:
                before[-1] = self._aimed(before[-1], level.skip, len(inner.lines) + 1)
            lines = [*before, *inner.lines, *after]
        if level.level:
            lines[-1] = self._aimed(lines[-1], level.end, 1 - len(lines))
        return lines

    def _aimed(self, line: CodeLine, branch: Task, offset: int) -> CodeLine:
        pe = self._placed.pes[branch]
        aimed = replace(line.instructions[pe], immediate=offset)
        return replace(line, instructions={**line.instructions, pe: aimed})

    def _lines(self, slots: range, part: str) -> list[CodeLine]:
        level = self._level
        lines = []
        for slot in filter(self._instructions.get, slots):
            tasks = {pe: task for task, pe in self._placed.pes.items() if self._runs_in(task, slot)}
            given = {
                pe: task.word
                for pe, task in tasks.items()
                if task.word and isinstance(task.word.op, Origin)
            }
            results = {
                pe: level.results[task] for pe, task in tasks.items() if task in level.results
            }
            lines.append(CodeLine(self._instructions[slot], level.level, part, 0, given, results))
        return lines

    def _runs_in(self, task: Task, slot: int) -> bool:
        return task.role is Role.OP and self._placed.times[task] % self._slots == slot

    def _emit(self, task: Task) -> None:
        pe = self._placed.pes[task]
        time = self._placed.times[task]
        for input in task.inputs:
            if input in self._placed.routes:
                self._follow(input, time)
        if task.role is not Role.OP:
            return
        sources = [self._source_of(input, pe) for input in task.operands]
        if task.op is Mnemonic.LWI:
            sources.insert(0, OperandSource.ZERO)
        defaults = [OperandSource.ZERO, OperandSource.ZERO, OperandSource.SELF]
        a, b, flags = *sources, *defaults[len(sources) :]
        instruction = PeInstruction(task.op, a, b, flags=flags, immediate=_immediate_of(task))
        self._instructions[time % self._slots][pe] = instruction

    def _follow(self, input: TaskInput, used: int) -> None:
        """Routes of one value may join. From there on, the first one's way is taken."""
        value = input.source
        assert not isinstance(value, int)
        steps = self._placed.routes[input]
        time = used + input.distance * self._slots
        if input.kind is InputKind.KEEP:
            self.leaving[steps[0][0]] = value, time // self._slots
        else:
            self._cross(value, steps[0], time)
        for (location, time), before in pairwise(steps):
            if (value, location, time) in self._followed:
                return
            self._followed.add((value, location, time))
            pe, place = divmod(location, PLACES)
            slot = time % self._slots
            if before[1] == time:
                self._writes[slot, pe] = place - 1
                continue
            if before[0] != location:
                self._instructions[slot][pe] = _move(self._source(before[0], pe))
            self._cross(value, before, time)

    def _cross(self, value: Routed, step: tuple[int, int], time: int) -> None:
        """Notes what the instruction at `time` reads, if that comes from before its pass."""
        location, since = step
        if since == ALWAYS:
            assert isinstance(value, ProgramWord)
            self.resident[location] = value
        elif time % self._slots == 0:
            self.entering[location] = value, since // self._slots

    def _source_of(self, input: TaskInput, pe: int) -> OperandSource:
        if isinstance(input.source, int):
            return OperandSource.IMMEDIATE if input.source else OperandSource.ZERO
        return self._source(self._placed.routes[input][0][0], pe)

    def _source(self, location: int, reader: int) -> OperandSource:
        pe, place = divmod(location, PLACES)
        if place:
            return OperandSource(OperandSource.R0 + place - 1)
        rows, cols = self._fabric.rows, self._fabric.cols
        row, col = divmod(reader, cols)
        return next(
            source
            for source, (down, right) in OUTPUTS.items()
            if (row + down) % rows * cols + (col + right) % cols == pe
        )


def _move(source: OperandSource) -> PeInstruction:
    return PeInstruction(Mnemonic.SADD, source)


def _immediate_of(task: Task) -> int:
    if task.stream:
        return task.stream.step
    if task.op in STREAMED:
        return WORD_BYTES
    numbers = (input.source for input in task.inputs if isinstance(input.source, int))
    return next(filter(None, numbers), 0)
