"""Runs a graph as it is defined: one iteration after another, one node after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import prod
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cgra.dfg.graph import Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.levels import LevelTest, level_tests
from cgra.dfg.ops.table import effect, evaluate
from cgra.dfg.scalars import scalar_value
from cgra.dfg.supplied import with_defaults
from cgra.dfg.types import mask, signed_value, size
from cgra.dfg.upper_words import words_of_result
from cgra.dfg.verify import type_of


class InterpreterSegment(Protocol):
    """A stretch of memory that a graph may access, starting at the address `base`."""

    @property
    def base(self) -> int: ...
    @property
    def data(self) -> NDArray[np.uint8]: ...
    @property
    def writable(self) -> bool: ...


class GraphFault(NamedTuple):
    """The reason why a graph stopped early.

    `kind` is `assumption`, `outside`, `read-only`, `divide` or `limit`.

    `where` is a node's name, or an assumption's text.
    """

    kind: str
    where: str


@dataclass
class Interpretation:
    """The outcome of running a graph directly, with no mapping.

    `values` has each node's word in each iteration; that of a store is what it stored.
    `accesses` has the iteration, node and address of each load and store that ran.
    """

    iterations: int = 0
    live_outs: tuple[int, ...] = ()
    values: dict[str, list[int]] = field(default_factory=dict)
    fault: GraphFault | None = None
    accesses: list[tuple[int, Node, int]] = field(default_factory=list)


def interpret(
    dfg: Dfg,
    live_ins: Mapping[str, int],
    segments: Sequence[InterpreterSegment] = (),
    max_iterations: int = 1_000_000,
    record: bool = False,
) -> Interpretation:
    """The segments change in place. Only with `record` does the run keep its history."""
    machine = _Machine(dfg, live_ins, segments)
    run = machine.run(max_iterations)
    if record:
        run.values = machine.values
        run.accesses = machine.accesses
    return run


class _Machine:
    def __init__(
        self, dfg: Dfg, live_ins: Mapping[str, int], segments: Sequence[InterpreterSegment]
    ) -> None:
        self._dfg = dfg
        self._segments = segments
        self._scalar = cache(partial(scalar_value, live_ins=with_defaults(dfg, live_ins)))
        self._counts = [self._scalar(count) for count in dfg.counts]
        self._level_tests = level_tests(dfg)
        self.values: dict[str, list[int]] = {node.name: [] for node in dfg.nodes}
        self.accesses: list[tuple[int, Node, int]] = []

    def run(self, max_iterations: int) -> Interpretation:
        dfg = self._dfg
        for assumption in dfg.assumptions:
            if not self._scalar(assumption.holds):
                return Interpretation(fault=GraphFault("assumption", assumption.text))
        for iteration in range(max_iterations):
            for node in dfg.nodes:
                if isinstance(result := self._execute(node, iteration), str):
                    return Interpretation(iteration, fault=GraphFault(result, node.name))
                self.values[node.name].append(result)
            is_last = self._counts and iteration + 1 == prod(self._counts)
            if is_last or (dfg.exit is not None and self.values[dfg.exit][-1]):
                results = (self._result(at, iteration) for at in range(len(dfg.results)))
                return Interpretation(iteration + 1, tuple(results))
        return Interpretation(max_iterations, fault=GraphFault("limit", dfg.name))

    def _execute(self, node: Node, iteration: int) -> int | str:
        """The result, or the kind of fault."""
        if node.predicate and not self._read(node.predicate, iteration) & 1:
            return 0
        if test := self._level_tests.get(node.name):
            return int(self._holds(test, iteration))
        code = node.opcode
        words = [self._read(operand, iteration) for operand in node.operands]
        if effect(code) in ("reads", "writes"):
            self.accesses.append((iteration, node, words[0]))
            return self._access(node, *words)
        if effect(code) == "divides" and not words[1] & mask(code.type):
            return "divide"
        return evaluate(code, words)

    def _holds(self, test: LevelTest, iteration: int) -> bool:
        run = prod(self._counts[test.level :])
        wanted = run - 1 if test.kind == "last" else self._scalar(test.column)
        return iteration % run >= wanted if test.kind == "from" else iteration % run == wanted

    def _access(self, node: Node, address: int, stored: int | None = None) -> int | str:
        type = node.opcode.on
        for segment in self._segments:
            if 0 <= (offset := address - segment.base) <= segment.data.size - size(type):
                cell = segment.data[offset : offset + size(type)]
                if stored is None:
                    return int.from_bytes(cell.tobytes(), "little") & mask(type)
                if not segment.writable:
                    return "read-only"
                cell[:] = list((stored & mask(type)).to_bytes(size(type), "little"))
                return stored & mask(type)
        return "outside"

    def _read(self, operand: Operand, iteration: int) -> int:
        if iteration < operand.distance:
            return self._scalar(operand.initial[iteration])
        source = operand.source
        iteration = iteration - operand.distance
        if isinstance(source, str):
            return self.values[source][iteration]
        if not isinstance(source, Counter):
            return self._scalar(source)
        total = self._scalar(source.start)
        for level in reversed(range(len(source.steps))):
            iteration, index = divmod(iteration, self._counts[level]) if level else (0, iteration)
            total += index * self._scalar(source.steps[level])
        return total & mask(source.type)

    def _result(self, position: int, iteration: int) -> int:
        outs = self._dfg.live_outs
        joined = 0
        for at, lowest_bit in words_of_result((out.name for out in outs), position):
            joined |= self._extended(outs[at], iteration) << lowest_bit
        return joined & mask(outs[position].type)

    def _extended(self, out: LiveOut, iteration: int) -> int:
        word = self._read(out.value, iteration)
        number = signed_value(word, type_of(self._dfg, out.value)) if out.signed else word
        return number & mask(out.type)
