"""What the iterations of all kinds of nest share: lifted instructions, and memory that is held."""

from collections.abc import Iterable, Sequence
from itertools import islice

from cgra.dfg.analysis.trip_counts import Trips
from cgra.frontend.extract.held_memory import Held
from cgra.frontend.extract.nest import Nest
from cgra.frontend.lift.builder import Ref
from cgra.frontend.lift.lifter import Lifter
from cgra.frontend.lift.live_ins import MemoryCell, group_names
from cgra.frontend.lift.values import graph_type
from cgra.llvmir.instruction import IrInstruction, Value


class NestBody:
    """The ops of one iteration of a nest's graph, as they are collected.

    `trips` has each level's count in a counted nest, and is empty for any other.

    `cells` has what each accumulator that the host holds has at the end of the iteration.
    `made` has the nodes that came of each instruction.
    """

    def __init__(self, nest: Nest, shared: Iterable[tuple[str, str]]) -> None:
        self.groups = group_names(shared)
        self.lifter = Lifter(nest.cfg, nest.blocks)
        self._builder = self.lifter.builder
        self.held = Held(nest, self.lifter.live_ins, self.groups)
        self.lifter.early = self.held.early
        self._cells_before = {
            cell: self._open_cell(cell) for cell in dict.fromkeys(self.held.cells.values())
        }
        self.cells: dict[MemoryCell, Ref] = dict(self._cells_before)
        self.trips: list[Trips] = []
        self.made: dict[IrInstruction, list[str]] = {}

    def exit(self) -> Ref:
        """True in the last iteration of a graph that has no `trips`."""
        raise NotImplementedError

    def exits_taken(self) -> Sequence[Ref]:
        """For each of the nest's exits but the last, true if it is the first that is taken."""
        raise NotImplementedError

    def result(self, value: Value) -> Ref:
        """A value of the nest, as the code after it reads it."""
        return self.lifter.value(value)

    def _open_cell(self, cell: MemoryCell) -> str:
        first = self.lifter.live_ins.cell(cell, self.lifter.arrays(cell.base)[0])
        return self._builder.carry(first.type, first)

    def _close_cells(self) -> None:
        for cell, carry in self._cells_before.items():
            self._builder.carries[carry].next = self.cells[cell]

    def _lift_one(self, instruction: IrInstruction, predicate: Ref) -> None:
        if (cell := self.held.cells.get(instruction)) is None:
            nodes = self._builder.nodes
            known = len(nodes)
            self.lifter.lift(instruction, predicate)
            self.made[instruction] = list(islice(reversed(nodes), len(nodes) - known))
        elif instruction.opcode == "load":
            self.lifter.values[instruction.result] = self.cells[cell]
        else:
            with self.lifter.at(instruction):
                type = graph_type(cell.type)
                stored = self.lifter.value(instruction.operands[0])
                self.cells[cell] = self._builder.select(type, predicate, stored, self.cells[cell])
