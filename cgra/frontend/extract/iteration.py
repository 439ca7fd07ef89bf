"""Builds one iteration of a loop, or of a counted nest that runs as one loop.

This is if-conversion. The blocks are visited in order, each with the predicate under which it runs.
A phi that joins branches becomes a select. A phi at a loop's header becomes a value that is carried
from the iteration before, and what it carries is filled in last, when all values exist.

In a nest, every iteration runs the innermost body. Effects before an inner loop happen in that
loop's first iteration, and those after it in its last, as the graph's level tests say. Pure ops
just run every time.
"""

from collections.abc import Iterable, Mapping, Sequence

from cgra.dfg.graph import Counter
from cgra.dfg.levels import LevelTest
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const, derive
from cgra.dfg.types import PTR
from cgra.frontend.extract.body import NestBody
from cgra.frontend.extract.nest import Nest
from cgra.frontend.extract.trip_counts import count_trips, step_of
from cgra.frontend.lift.builder import FALSE, TRUE, Ref
from cgra.frontend.lift.calls import written_pointer
from cgra.frontend.lift.predication import Decisions, Edge
from cgra.frontend.lift.values import graph_type
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Block


class Iteration(NestBody):
    """The ops of one iteration of a loop or a counted nest, with its branches as predicates."""

    def __init__(self, nest: Nest, shared: Iterable[tuple[str, str]]) -> None:
        super().__init__(nest, shared)
        self._nest = nest
        self.lifter.values |= {
            test.text: TRUE if taken else FALSE for test, taken in nest.guards.items()
        }
        self.decisions = Decisions(nest.region, self._builder, self.lifter.value)
        self._depth = len(nest.levels)
        self._open_phis: list[tuple[str, IrInstruction, int]] = []
        if self._depth > 1:
            self.trips = [count_trips(nest, level, self.lifter) for level in range(self._depth)]
        for label in nest.region.order:
            self._lift(nest.cfg.blocks[label])
        self._close()

    def exit(self) -> Ref:
        outcomes = dict.fromkeys(self._nest.exits, TRUE)
        return self.decisions.decide("i1", outcomes, FALSE) or FALSE

    def exits_taken(self) -> Sequence[Ref]:
        return self.decisions.first_exits(self._nest.exits)

    def _lift(self, block: Block) -> None:
        nest = self._nest
        level = self._nest.level_of(block.label)
        predicate = self.decisions.predicate(block.label)
        if block.label == nest.levels[level].header:
            for phi in block.phis:
                with self.lifter.at(phi):
                    self.lifter.values[phi.result] = self._open(phi, level)
        else:
            self.lifter.lift_phis(self.decisions, block)
        is_early = nest.is_before_inner_loop(block.label)
        for instruction in block.instructions[len(block.phis) : -1]:
            if is_early:
                self._lift_early(instruction, predicate, level + 1)
            else:
                self._lift_one(instruction, predicate)
        if self.trips and block.label == nest.exit(level)[0]:
            with self.lifter.at(block.terminator):
                self.decisions.tests[block.label] = (self._is_last(level), nest.exit(level)[1])

    def _lift_early(self, instruction: IrInstruction, predicate: Ref, inner: int) -> None:
        """A load is repeated if the nest cannot change what it reads, and is held otherwise."""
        holds = instruction.opcode == "load" and self._may_be_written(instruction.operands[0])
        if holds or written_pointer(instruction):
            predicate = self._builder.both(predicate, self._is_first(inner))
        self._lift_one(instruction, predicate)
        if holds:
            type = graph_type(instruction.type)
            loaded = self._result(instruction)
            before = self._builder.carry(type, Const(type, 0))
            held = self._builder.select(type, self._is_first(inner), loaded, before)
            self.lifter.values[instruction.result] = self._builder.carries[before].next = held

    def _may_be_written(self, pointer: Value) -> bool:
        blocks = self._nest.cfg.in_order(self._nest.region.order)
        targets = filter(None, (written_pointer(i) for b in blocks for i in b.instructions))
        read = self._groups_of(pointer)
        return any(not read or not hit or read & hit for hit in map(self._groups_of, targets))

    def _groups_of(self, pointer: Value) -> set[str]:
        return {self.groups.get(name, name) for name in self.lifter.arrays(pointer)}

    def _open(self, phi: IrInstruction, level: int) -> Ref:
        type = graph_type(phi.type)
        origin, initial = self._origin(phi, level)
        is_counted = self.trips and origin == level
        if is_counted and (step := step_of(self._nest, phi, self.lifter, self.trips)):
            return self._induction(self.lifter.value(initial), level, step, type == PTR)
        carry = self._builder.carry(type, Const(type, 0) if origin else self.lifter.scalar(initial))
        self._open_phis.append((carry, phi, origin))
        if origin == 0:
            return carry
        return self._builder.select(type, self._is_first(origin), self.lifter.value(initial), carry)

    def _origin(self, phi: IrInstruction, level: int) -> tuple[int, Value]:
        """The outermost level over which the phi runs on, as a sum over a whole matrix does."""
        nest = self._nest
        following = self._nest.following(phi)
        initial = nest.initial(phi)
        while (
            level
            and following
            and nest.cfg.homes.get(initial.text) == nest.levels[level - 1].header
        ):
            outer = nest.cfg.definitions[initial.text]
            if outer.opcode != "phi" or nest.following(outer) != following:
                break
            level = level - 1
            initial = nest.initial(outer)
        return level, initial

    def _induction(self, initial: Ref, level: int, step: Scalar, is_pointer: bool) -> Ref:
        zero = Const(step.type, 0)
        steps = tuple(step if each == level else zero for each in range(self._depth))
        if is_pointer:
            code = opcode("getelementptr", PTR, step.type)
            return self._builder.op(code, initial, Counter(step.type, zero, steps), Const(PTR, 1))
        if isinstance(initial, Counter):
            return Counter(step.type, initial.start, (*initial.steps[:level], *steps[level:]))
        if isinstance(initial, str):
            return self._builder.op(
                opcode("add", step.type), initial, Counter(step.type, zero, steps)
            )
        return Counter(step.type, initial, steps)

    def _is_first(self, level: int) -> Ref:
        return self._builder.level_test(LevelTest("first", level))

    def _is_last(self, level: int) -> Ref:
        """The outermost level may run in pieces, so its end is a plain test of its counter."""
        if level:
            return self._builder.level_test(LevelTest("last", level))
        index = self._induction(Const("i64", 0), level, Const("i64", 1), is_pointer=False)
        last = derive(opcode("add", "i64"), self.trips[level].count, const("i64", -1))
        return self._builder.op(opcode("icmp", "i1", "i64", "eq"), index, last)

    def _close(self) -> None:
        """Say what each carry takes into the next iteration, by the back edge that leads there."""
        self._close_cells()
        for carry, phi, origin in self._open_phis:
            level = self._nest.level_of(self._nest.cfg.homes[phi.result])
            with self.lifter.at(phi):
                edges = self._nest.back_edges(level)
                own = {edge: self.lifter.wanted(phi.incoming[edge[0]]) for edge in edges}
                onward = self._edges(origin, level, next(iter(own.values()), None))
                held = self._edges(level + 1, self._depth, self._result(phi))
                self._set_next(carry, own | onward | held)

    def _set_next(self, name: str, outcomes: Mapping[Edge, Ref | None]) -> None:
        carry = self._builder.carries[name]
        carry.next = self.decisions.decide(carry.type, outcomes) or carry.initial

    def _edges(self, first: int, end: int, outcome: Ref | None) -> dict[Edge, Ref | None]:
        return {edge: outcome for at in range(first, end) for edge in self._nest.back_edges(at)}

    def _result(self, instruction: IrInstruction) -> Ref:
        return self.lifter.value(Value(instruction.type, instruction.result))
