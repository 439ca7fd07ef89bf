"""The prologue and the epilogue of a pipelined loop, as words of the level round it.

In pass k of the kernel, a task in stage s works on iteration k - s. The first pass in which all
have an iteration is number `stages - 1`, and the prologue does the work of those before. The last
pass is the one whose branch tests the last iteration, and the epilogue does what later stages still
owe. Both are plain code, which is simplified and placed afresh together with its surroundings.

No access stands in a stage before the branch's, so none runs for an iteration that does not exist.
Other ops may, and their results are dropped.
"""

from collections.abc import Callable
from dataclasses import replace

from cgra.codegen.place.code import InnerLoop
from cgra.codegen.place.emission import Emission, Routed
from cgra.codegen.place.level import LevelTasks
from cgra.codegen.place.placer import PlacedLevel
from cgra.codegen.place.tasks import Task, TaskInput
from cgra.codegen.words.conditions import OPPOSITE_BRANCH
from cgra.codegen.words.word import Origin, ProgramWord
from cgra.models.fabric import Fabric


def peeled(level: LevelTasks, placed: PlacedLevel, fabric: Fabric, least_trips: int) -> InnerLoop:
    """The loop has at least `least_trips` iterations, of which it may peel no more."""
    return _Peeler(level, placed, fabric).inner_loop(least_trips)


class _Peeler:
    """Iterations count from 0 in the prologue, and so that the last is 0 in the epilogue."""

    def __init__(self, level: LevelTasks, placed: PlacedLevel, fabric: Fabric) -> None:
        self._level = level
        self._placed = placed
        self._cols = fabric.cols
        self._builder = level.nest.builder
        self._emission = Emission(level, placed, fabric)
        self._stages = {task: time // placed.frame.slots for task, time in placed.times.items()}
        self._first_pass = max(self._stages.values())
        self._last_pass = self._stages[level.end]
        self._made: dict[tuple[Task, int, bool], ProgramWord] = {}
        self._held = self._emission.entering | self._emission.leaving
        self._left = {held: location for location, held in self._held.items()}

    def inner_loop(self, least_trips: int) -> InnerLoop:
        level = self._level
        emission = self._emission
        count = self._first_pass - self._last_pass
        assert count <= least_trips
        skip = None
        if count == least_trips:
            operands = self._operands(level.end, count - 1, self._early)
            skip = ProgramWord(OPPOSITE_BRANCH[level.end.op], operands, level.level - 1)
        needed = self._held if skip else emission.entering
        columns = {
            task.stream: pe % self._cols for task, pe in self._placed.pes.items() if task.stream
        }
        return InnerLoop(
            lines=emission.lines(),
            expected={location: self._on_entry(*held) for location, held in needed.items()},
            resident=emission.resident,
            overwritten=emission.overwritten,
            effects=self._effects(),
            peeled=count,
            skip=skip,
            lasts={last: self._read(input, 0, self._late) for last, input in level.kept.items()},
            columns=level.inner.columns if level.inner else columns,
        )

    def _accesses(self) -> list[Task]:
        """Those that have to run. A stream's loads do, to move its pointer."""
        return [task for task in self._level.tasks if task.effect]

    def _effects(self) -> list[ProgramWord]:
        words = []
        for task in self._accesses():
            stage = self._stages[task]
            words += [self._early(task, at) for at in range(self._first_pass - stage)]
            words += [self._late(task, -back) for back in range(stage - self._last_pass)]
        return words

    def _on_entry(self, value: Routed, age: int) -> ProgramWord:
        return (
            value
            if isinstance(value, ProgramWord)
            else self._early(value, self._first_pass - 1 - age)
        )

    def _early(self, task: Task, iteration: int) -> ProgramWord:
        if iteration < 0:
            return task.history[-iteration]
        if (task, iteration, False) not in self._made:
            operands = self._operands(task, iteration, self._early)
            self._made[task, iteration, False] = self._instance(task, iteration, operands, False)
        return self._made[task, iteration, False]

    def _late(self, task: Task, iteration: int) -> ProgramWord:
        if (task, iteration, True) not in self._made:
            age = self._last_pass - iteration
            if self._stages[task] <= age:
                word = ProgramWord(
                    Origin.LEFT, level=self._level.level - 1, number=self._left[task, age]
                )
            else:
                operands = self._operands(task, iteration, self._late)
                word = self._instance(task, iteration, operands, True)
            self._made[task, iteration, True] = word
        return self._made[task, iteration, True]

    def _operands(
        self, task: Task, iteration: int, word_of: Callable[[Task, int], ProgramWord]
    ) -> tuple[ProgramWord, ...]:
        return tuple(self._read(input, iteration, word_of) for input in task.operands)

    def _read(
        self, input: TaskInput, iteration: int, word_of: Callable[[Task, int], ProgramWord]
    ) -> ProgramWord:
        if isinstance(input.source, int):
            return self._builder.constant(input.source)
        if isinstance(input.source, ProgramWord):
            return input.source
        return word_of(input.source, iteration - input.distance)

    def _instance(
        self, task: Task, iteration: int, operands: tuple[ProgramWord, ...], late: bool
    ) -> ProgramWord:
        """An access keeps the order that it had in the pipeline."""
        if task.word is None:
            return operands[0]
        if task.effect is None:
            return self._builder.again(task.op, operands)
        time = self._placed.times[task] + iteration * self._placed.frame.slots
        effect = replace(task.effect, rank=(time,), after=late)
        return ProgramWord(task.op, operands, self._level.level - 1, effect=effect)
