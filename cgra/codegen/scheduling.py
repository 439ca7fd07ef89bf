"""Places a whole nest, from the innermost loop outwards.

The innermost loop is modulo-scheduled first and with a free hand, as most cycles are spent there.
That fixes where it expects its values and where it leaves them. The level round it then sees the
loop as one instruction, and is placed in the same way, with the loop's prologue and epilogue as
part of its own code. The last level is the program itself, which loads the live-ins and exits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from cgra.codegen.place.code import CodeLine
from cgra.codegen.place.emission import Emission
from cgra.codegen.place.frames import kernel_frames, outer_frame
from cgra.codegen.place.level import LevelTasks
from cgra.codegen.place.peeling import peeled
from cgra.codegen.place.placer import Frame, PlacedLevel, PlacerBudget, place_level, stall_cycles
from cgra.codegen.place.tasks import Role
from cgra.codegen.words.word import PointerStream, WordNest
from cgra.dfg.ops.opcode import Const
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import ACCESSES

# The work of one attempt for each of its tasks. A unit takes about 50 ns.
_WORK_PER_TASK = 30_000
# The first frame of an outer level has so many more instructions on each side than it must.
_SLACK = 2
# The instructions that choose between the two versions of a loop.
DISPATCH_LINES = 2


@dataclass(frozen=True)
class PlacedNest:
    """A whole program's lines. Its prologue and epilogue do `peeled` iterations of each row.

    With `short`, these lines need rows of more iterations than that, and those lines run the rest.
    """

    nest: WordNest
    lines: Sequence[CodeLine]
    peeled: int
    columns: Mapping[PointerStream, int]
    short: "PlacedNest | None" = None

    @property
    def kernel(self) -> list[CodeLine]:
        return [line for line in self.lines if line.part == "kernel"]

    @property
    def length(self) -> int:
        return len(self.lines) + (self.short.length + DISPATCH_LINES if self.short else 0)


class Scheduler:
    """Places nests on one array, and counts the work. Equal calls give equal programs."""

    def __init__(self, fabric: Fabric, seed: int) -> None:
        self._fabric = fabric
        self._seeds = count(seed << 20)
        self.work = 0

    def least_ii(self, kernel: LevelTasks) -> int:
        """From the PEs and the recurrences. It is above the array's length if none will do."""
        fabric = self._fabric
        ii = -(-len(kernel.tasks) // len(fabric.units))
        while ii <= fabric.contexts and not any(kernel_frames(kernel, ii, fabric.contexts)):
            ii += 1
        return ii

    def least_cycles(self, level: LevelTasks, instructions: int) -> int:
        """If one instruction has all ops that stall, and as many accesses as it can hide."""
        fabric = self._fabric
        assert fabric.sequencer is not None
        accesses = sum(task.op in ACCESSES for task in level.tasks)
        waits = accesses if fabric.sequencer.shared_bus else -(-accesses // fabric.cols)
        return instructions + max(waits, *(stall_cycles(t.op, fabric) - 1 for t in level.tasks))

    def program(self, kernel: LevelTasks, ii: int, effort: int = 1) -> PlacedNest | None:
        """One whose kernel has this II. `effort` multiplies the work of each attempt."""
        nest = kernel.nest
        room = self._fabric.contexts
        is_counted = bool(nest.counts) and not nest.may_exit
        if is_counted and isinstance(trips := nest.counts[-1], Const):
            return self._program(kernel, ii, trips.bits - 1, trips.bits, room, effort)
        found = self._program(kernel, ii, 1, 1, room, effort)
        return self._versioned(kernel, ii, effort) if is_counted and not found else found

    def _versioned(self, kernel: LevelTasks, ii: int, effort: int) -> PlacedNest | None:
        """A deep pipeline, and beside it a plain loop for rows too short to fill it."""
        room = self._fabric.contexts - DISPATCH_LINES
        deep = next(kernel_frames(kernel, ii, room), None)
        if deep is None:
            return None
        plain_ii = max(ii, _span(deep))
        main = self._program(kernel, ii, room, room, room - plain_ii - _least_rest(kernel), effort)
        if main is None or main.peeled == 0:
            return main
        again = LevelTasks(kernel.nest, kernel.level, self._fabric, columns=main.columns)
        for longer in range(plain_ii, plain_ii + _SLACK + 1):
            if short := self._program(again, longer, 0, 1, room - len(main.lines), effort):
                return replace(main, short=short)
        return None

    def _program(
        self,
        kernel: LevelTasks,
        ii: int,
        most_peeled: int,
        least_trips: int,
        room: int,
        effort: int,
    ) -> PlacedNest | None:
        target = self.least_cycles(kernel, ii)
        for frame in kernel_frames(kernel, ii, most_peeled):
            if ii + 2 * max(_span(frame) - ii, 0) + _least_rest(kernel) > room:
                break
            if placed := self._placed(frame, effort, target):
                return self._surrounded(kernel, placed, least_trips, room, effort)
        return None

    def _surrounded(
        self, kernel: LevelTasks, placed: PlacedLevel, least_trips: int, room: int, effort: int
    ) -> PlacedNest | None:
        fabric = self._fabric
        innermost = inner = peeled(kernel, placed, fabric, least_trips)
        for number in reversed(range(kernel.level)):
            level = LevelTasks(kernel.nest, number, fabric, inner)
            # Each level further out needs an instruction before its loop, and one after.
            outer = self._outer(level, room - len(inner.lines) - 2 * number, effort)
            if outer is None:
                return None
            if number == 0:
                lines = Emission(level, outer, fabric).lines()
                return PlacedNest(kernel.nest, lines, innermost.peeled, inner.columns)
            inner = peeled(level, outer, fabric, least_trips=1)
        raise AssertionError("a nest has a loop")

    def _outer(self, level: LevelTasks, room: int, effort: int) -> PlacedLevel | None:
        """Starts with room to spare, and takes instructions away for as long as it succeeds."""
        befores = (n for n in range(room) if outer_frame(level, n, room))
        afters = (n for n in range(room + 1) if outer_frame(level, room, n))
        least = next(befores, room), next(afters, room + 1)
        spare = room - sum(least)
        best = None
        for extra in sorted({min(spare, 2 * _SLACK), min(spare, 5 * _SLACK)}):
            sides = [least[0] + extra - extra // 2, least[1] + extra // 2]
            if spare >= 0 and (best := self._placed(outer_frame(level, *sides), effort)):
                break
        for side in (0, 1):
            while best and sides[side] > least[side]:
                sides[side] -= 1
                shorter = self._placed(outer_frame(level, *sides), effort)
                if shorter is None:
                    sides[side] += 1
                    break
                best = shorter
        return best

    def _placed(self, frame: Frame | None, effort: int, target: int = 0) -> PlacedLevel | None:
        if frame is None:
            return None
        allowance = effort * _WORK_PER_TASK * sum(task.role is Role.OP for task in frame.windows)
        given = PlacerBudget(allowance * (1 if target else 2), seed=next(self._seeds))
        if target:
            given = replace(given, polish=allowance, target_cycles=target)
        placed, work = place_level(frame, self._fabric, given)
        self.work += work
        return placed


def _span(frame: Frame) -> int:
    """The fewest instructions from an iteration's first task to its last."""
    windows = frame.windows.values()
    return max(each.earliest for each in windows) - min(each.latest for each in windows) + 1


def _least_rest(kernel: LevelTasks) -> int:
    """Each level round the kernel has an instruction before its loop, and one after."""
    return 2 * kernel.level
