"""The first op whose value on the array is not the one that its graph gives.

The run is repeated, and each launch is given to the graph's interpreter too. Only a launch that
ends otherwise there is simulated cycle by cycle, with each issued op compared with its node's
value in that iteration. The first to differ is the cause, since all later ones may only follow it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cgra.dfg.edit.editor import map_operands
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.interpret import Interpretation, interpret
from cgra.dfg.manifest import parameters
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect, operand_types
from cgra.dfg.pieces import marks_in
from cgra.dfg.scalars import Derived, LiveIn, Scalar, const, scalar_value
from cgra.dfg.types import Type, mask
from cgra.dfg.upper_words import words_of_result
from cgra.flow.debug.broken_promise import broken_promise
from cgra.flow.debug.watching import watch_until
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.limits import MAX_DIAGNOSED_OPS
from cgra.models.fabric import Fabric
from cgra.runtime.request import Recorded, Request
from cgra.sim.cycle import Cycle, Issue
from cgra.sim.launch import Launch, copy_of
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.trace import shown_number

Finding = dict[str, Any]


def first_wrong_op(result: JobResult, request: Request) -> Finding:
    """Runs the request again, and each launch in the interpreter too, until one differs."""
    found: list[Finding] = []
    launches = [0] * len(result.mapped_loops)
    budget = MAX_DIAGNOSED_OPS

    def compare(launch: Recorded) -> bool:
        nonlocal budget
        loop = result.mapped_loops[launch.loop]
        if loop.graph is None or (iterations := budget // len(loop.graph.nodes)) == 0:
            return True
        graph = _for_piece(loop.graph, launch.launch)
        compared = _Launch(loop, graph, result.fabric, launch, request.seed, iterations)
        budget -= compared.expected.iterations * len(loop.graph.nodes)
        if finding := compared.finding():
            found.append({"loop": loop.name, "launch": launches[launch.loop], **finding})
        launches[launch.loop] += 1
        return bool(found)

    watch_until(request, compare)
    unplaced = f"no single op differs among the first {MAX_DIAGNOSED_OPS - budget:,} that run"
    return found[0] if found else {"message": unplaced}


def _for_piece(graph: Dfg, launch: Launch) -> Dfg:
    """A graph means its whole loop, so what the host changes at a cut is taken from the launch."""
    if not marks_in(scalars := (*graph.counts, *parameters(graph))):
        return graph
    words = zip(scalars, (*launch.counts, *launch.parameters), strict=True)
    given = {each: const(each.type, word) for each, word in words if marks_in([each])}

    def known(scalar: Scalar) -> Scalar:
        return given.get(scalar, scalar)

    def changed(use: Operand) -> Operand:
        source = use.source
        if isinstance(source, Counter):
            source = Counter(source.type, known(source.start), tuple(map(known, source.steps)))
        elif not isinstance(source, str):
            source = known(source)
        return Operand(source, use.distance, tuple(map(known, use.initial)))

    return replace(map_operands(graph, changed), counts=tuple(map(known, graph.counts)))


@dataclass(frozen=True)
class _Mismatch:
    what: str
    type: Type | None
    graph: int
    array: int


class _Launch:
    def __init__(
        self,
        loop: LoopResult,
        graph: Dfg,
        fabric: Fabric,
        recorded: Recorded,
        seed: int,
        iterations: int,
    ) -> None:
        self._loop = loop
        self._graph = graph
        self._fabric = fabric
        self._recorded = recorded
        self._seed = seed
        self._memory = copy_of(recorded.launch).segments
        self.expected: Interpretation = interpret(
            graph, recorded.live_ins, self._memory, max_iterations=iterations, record=True
        )

    def finding(self) -> Finding | None:
        if self._ends_alike():
            return None
        promise = self._graph.promise
        if promise and (meeting := broken_promise(self._graph, self.expected)):
            fix = "remove the pragma, or give `omp simd` a safelen that holds"
            message = f"the promise of {promise.text} is false: {meeting}; {fix}"
            return {"stage": "pragma", "message": message}
        if self._loop.configuration is None:
            return {
                "message": f"the program of {self._loop.name} does not give its graph's results"
            }
        found: list[Finding] = []

        def observe(cycle: Cycle) -> None:
            for issue in cycle.issues:
                if not found and (mismatch := self._compare(issue)):
                    found.append(self._described(issue, cycle, mismatch))

        configuration = self._loop.configuration
        launch = copy_of(self._recorded.launch)
        cycles = self.expected.iterations * configuration.ii + configuration.length
        short = replace(launch, max_cycles=min(launch.max_cycles, cycles))
        NativeEngine(self._fabric, configuration, self._seed).run([short], observe)
        return found[0] if found else None

    def _ends_alike(self) -> bool:
        outcome = self._recorded.outcome
        expected = self.expected
        names = [out.name for out in self._graph.live_outs]
        outs = [
            (outcome.live_outs[at], result >> lowest_bit, self._graph.live_outs[at])
            for position, result in enumerate(expected.live_outs)
            for at, lowest_bit in words_of_result(names, position)
        ]
        memories = zip(self._recorded.after, self._memory, strict=True)
        return (
            outcome.fault is None
            and (outcome.iterations == expected.iterations or self._loop.program is not None)
            and all(
                not (a ^ b) & mask(self._type(out.value)) & mask(out.type) for a, b, out in outs
            )
            and all(np.array_equal(after, segment.data) for after, segment in memories)
        )

    def _type(self, operand: Operand) -> Type:
        return self._graph.by_name[str(operand.source)].opcode.type

    def _compare(self, issue: Issue) -> _Mismatch | None:
        node = self._graph.by_name.get(issue.instruction.name)
        values = self.expected.values.get(issue.instruction.name, ())
        if node is None or issue.iteration >= len(values):
            return None
        checks = [_Mismatch("its result", node.opcode.type, values[issue.iteration], issue.result)]
        if effect(node.opcode) == "writes":
            checks = self._store_checks(node, issue)
        return next((each for each in checks if _differs(each)), None)

    def _store_checks(self, node: Node, issue: Issue) -> list[_Mismatch]:
        def wanted(operand: Operand, on_array: int) -> int:
            word = _word(operand, issue.iteration, self.expected.values, self._recorded.live_ins)
            return on_array if word is None else word

        active = wanted(node.predicate, issue.active) & 1 if node.predicate else 1
        names = ("its address", "the value that it stores")
        operands = zip(
            names, operand_types(node.opcode), node.operands, issue.operands, strict=False
        )
        stored = [_Mismatch(name, type, wanted(o, word), word) for name, type, o, word in operands]
        return [_Mismatch("its predicate", "i1", active, issue.active), *(stored if active else ())]

    def _described(self, issue: Issue, cycle: Cycle, mismatch: _Mismatch) -> Finding:
        node = self._graph.by_name[issue.instruction.name]
        row, col = self._fabric.units[issue.instruction.unit].pe
        graph, array = (shown_number(w, mismatch.type) for w in (mismatch.graph, mismatch.array))
        place = node.place or self._loop.name
        time = cycle.number + cycle.stalls
        return {
            "op": node.name,
            "place": place,
            "iteration": issue.iteration,
            "pe": [row, col],
            "cycle": time,
            "graph": graph,
            "array": array,
            "message": f"{place}: the first op that differs is {node.name} ({node.opcode.name}) in "
            f"iteration {issue.iteration}, on PE [{row}, {col}] at cycle {time} of its launch: "
            f"{mismatch.what} is {array} on the array and {graph} in the graph",
        }


def _differs(check: _Mismatch) -> bool:
    """As text, so that any NaN equals any NaN."""
    return check.graph != check.array and (
        shown_number(check.graph, check.type) != shown_number(check.array, check.type)
    )


def _word(
    operand: Operand,
    iteration: int,
    values: Mapping[str, Sequence[int]],
    live_ins: Mapping[str, int],
) -> int | None:
    """None for what an address generator gives."""
    source = operand.initial[iteration] if iteration < operand.distance else operand.source
    if isinstance(source, str):
        return values[source][iteration - operand.distance]
    return scalar_value(source, live_ins) if isinstance(source, Const | LiveIn | Derived) else None
