"""Collects the tasks of one level of a nest from its words.

A phi is no task. Its users read the task that makes its next value, an iteration back, and its
first value becomes that task's history.
"""

from collections.abc import Mapping, Sequence
from itertools import permutations

from cgra.codegen.place.code import InnerLoop
from cgra.codegen.place.tasks import InputKind, Role, Task, TaskInput
from cgra.codegen.words.word import Origin, PointerStream, ProgramWord, WordNest, may_meet
from cgra.errors import UnsupportedError
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import (
    BRANCHES,
    MODEL_OPS,
    SELECTS,
    STREAMED,
    Mnemonic,
    fits_immediate,
)


class LevelTasks:
    """The tasks of the loop at `level`, or of the program round all loops at level 0.

    `end` is the loop's branch, or the program's exit. `kept` has the input that stands for each
    word which is needed after the loop. `columns` fixes the columns of streams.
    """

    def __init__(
        self,
        nest: WordNest,
        level: int,
        fabric: Fabric,
        inner: InnerLoop | None = None,
        columns: Mapping[PointerStream, int] | None = None,
    ) -> None:
        self.nest = nest
        self.level = level
        self.inner = inner
        self._fabric = fabric
        self._columns = inner.columns if inner else columns or {}
        self._of_word: dict[ProgramWord, Task] = {}
        self._of_phi: dict[ProgramWord, TaskInput] = {}
        self._open_phis: set[ProgramWord] = set()
        self._unfilled: list[tuple[Task, Sequence[ProgramWord]]] = []
        self.tasks: list[Task] = []
        self.residents: set[Task] = set()
        self.results: dict[Task, int] = {}
        loop = nest.loops[level]
        self.effects = [self._task(word) for word in (*loop.effects, *self._inner_effects())]
        self.end = self._task(loop.branch) if loop.branch else self._op(Mnemonic.EXIT, ())
        self.skip = self._task(inner.skip) if inner and inner.skip else None
        self._add_sinks()
        if level == 0:
            for index, word in enumerate(nest.live_outs):
                self.results[self._op(Mnemonic.SWD, [word])] = index
        lasts = [w for w in nest.words() if w.op is Origin.LAST and w.level == level - 1]
        self.kept = {last: self._input(last.operands[0], InputKind.KEEP) for last in lasts}
        self._fill()
        self.end.inputs += [each for each in self.kept.values() if isinstance(each.source, Task)]
        self._add_orders()
        # Sources then come before their users, so that windows settle in few rounds.
        self.tasks.reverse()

    def _inner_effects(self) -> Sequence[ProgramWord]:
        return self.inner.effects if self.inner else ()

    def _add_sinks(self) -> None:
        if self.inner is None:
            return
        for location, word in (*self.inner.expected.items(), *self.inner.resident.items()):
            stays = location in self.inner.resident
            word = self._resolved(word)
            if self._is_small(word) and not stays:
                input = TaskInput(self._op(Mnemonic.SADD, [word]), kind=InputKind.EXACT)
            else:
                input = self._input(word, InputKind.EXACT)
            self.tasks.append(Task(Role.SINK, inputs=[input], location=location))
            if stays:
                self.residents.add(self.tasks[-1])

    def _add_orders(self) -> None:
        orders = list(self.nest.orders) if self.inner is None else []
        if self.inner:
            words = [task.word for task in self.effects if task.word]
            pairs = permutations(words, 2)
            orders = [
                (a, b, 0) for a, b in pairs if self._rank(a) < self._rank(b) and may_meet(a, b)
            ]
        for before, after, distance in orders:
            if before is not after:
                order = TaskInput(self._of_word[before], distance, InputKind.ORDER)
                self._of_word[after].inputs.append(order)

    def _rank(self, access: ProgramWord) -> tuple[int, ...]:
        """The prologue and the epilogue stand nearest to their loop."""
        assert access.effect is not None
        distance = 1 if access in self._inner_effects() else 2
        return distance if access.effect.after else -distance, *access.effect.rank

    def _resolved(self, word: ProgramWord) -> ProgramWord:
        if self.inner and word in self.inner.lasts:
            return self._resolved(self.inner.lasts[word])
        return word

    def _is_small(self, word: ProgramWord) -> bool:
        bits = self._fabric.immediate_bits
        return word.constant is not None and fits_immediate(word.constant, bits)

    def _input(self, word: ProgramWord, kind: InputKind) -> TaskInput:
        word = self._resolved(word)
        if word.level < self.level:
            return TaskInput(word, kind=kind)
        if word.op is Origin.PHI:
            carried = self._carried(word)
            return TaskInput(carried.source, carried.distance, kind)
        if self._is_small(word):
            return TaskInput(self._op(Mnemonic.SADD, [word]), kind=kind)
        return TaskInput(self._task(word), kind=kind)

    def _carried(self, phi: ProgramWord) -> TaskInput:
        """A task has one history. A phi that wants another, or has no task, gets a copy."""
        if phi not in self._of_phi:
            assert phi.next is not None
            first = phi.operands[0]
            following = self._resolved(phi.next)
            self._open_phis.add(phi)
            has_task = following.level == self.level and following not in self._open_phis
            input = self._input(following, InputKind.OPERAND) if has_task else None
            self._open_phis.remove(phi)
            source = input and input.source
            distance = input.distance + 1 if input else 1
            if not isinstance(source, Task) or source.history.get(distance, first) is not first:
                source = self._op(Mnemonic.SADD, [following])
                distance = 1
            source.history[distance] = first
            self._of_phi[phi] = TaskInput(source, distance)
        return self._of_phi[phi]

    def _task(self, word: ProgramWord) -> Task:
        if word not in self._of_word:
            if word.op is Origin.LEFT:
                task = Task(Role.SOURCE, word=word, location=word.number)
                self.tasks.append(task)
            elif isinstance(word.op, Origin):
                task = self._op(Mnemonic.LWD, (), word)
            else:
                task = self._op(word.op, word.operands, word)
            self._of_word[word] = task
        return self._of_word[word]

    def _op(
        self, op: Mnemonic, operands: Sequence[ProgramWord], word: ProgramWord | None = None
    ) -> Task:
        """An addition with one operand is a copy."""
        stream = word.effect.stream if word and word.effect else None
        task = Task(Role.OP, op, word, pes=self._pes(op, stream))
        task.owns_stream = stream is not None and self.inner is None
        self.tasks.append(task)
        self._unfilled.append((task, operands))
        return task

    def _fill(self) -> None:
        while self._unfilled:
            task, operands = self._unfilled.pop()
            has_immediate = task.op not in BRANCHES | STREAMED
            taken = None
            for position, operand in enumerate(map(self._resolved, operands)):
                is_free = has_immediate and taken in (None, operand.constant)
                if task.op in SELECTS and position == 2:
                    task.inputs.append(self._input(operand, InputKind.FLAGS))
                elif operand.constant == 0 or (is_free and self._is_small(operand)):
                    task.inputs.append(TaskInput(operand.number))
                    taken = operand.number or taken
                else:
                    task.inputs.append(self._input(operand, InputKind.OPERAND))

    def _pes(self, op: Mnemonic, stream: PointerStream | None) -> list[int]:
        fabric = self._fabric
        name = MODEL_OPS.get(op, "add")
        if name not in fabric.units_with:
            raise UnsupportedError(
                f"{self.nest.name}: this loop needs '{name}', "
                f"and no PE of model '{fabric.name}' has it",
                f"add it to the model, for example:  ops: {{{name}: {{at: all}}}}",
            )
        pes = [fabric.units[unit].pe for unit in fabric.units_with[name]]
        columns = set(range(fabric.cols))
        if stream:
            columns = {self._columns[stream]} if stream in self._columns else columns - {0}
        elif op in STREAMED:
            columns -= {col for each, col in self._columns.items() if each.op is op}
        return [row * fabric.cols + col for row, col in pes if col in columns]
