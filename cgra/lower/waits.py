"""Chooses how many idle iterations each jump of an irregular nest waits.

A modulo schedule gives every iteration the II of the slowest recurrence. In a sparse product, the
end of a row leads through two loads to the end of the next, which takes five times as long as an
element does. If the jump to the next row waits k iterations, that recurrence spans k + 1 of them.
The inner loop then keeps its own II, and the rest is paid once for each row.

The aim is the II that the graph would have with the longest waits. Each jump in turn, the most
frequent first, gets the shortest wait that keeps that II. So time is spent where it is rarest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, permutations
from math import ceil

from cgra.dfg.analysis.dependences import Dependences, is_access
from cgra.dfg.control import ControlFlow
from cgra.dfg.edit.editor import substitute
from cgra.dfg.edit.tokens import with_predicated_tests
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect
from cgra.dfg.scalars import Scalar
from cgra.lower.copies import COPIES
from cgra.lower.remembering import remembered
from cgra.models.fabric import Fabric

# Each value that waits takes a register for each iteration. A judgement, as are the next two.
_MAX_WAIT = 8
# The share of the slots that a graph with this many routes can expect to fill.
_OCCUPANCY = 0.9
# The iterations of a row for which one launch is worth most.
_SHORT_ROW = 4


@remembered
def with_waits(dfg: Dfg, fabric: Fabric) -> Dfg:
    """The graph with its carriers turned into distances. Any other graph stays as it is."""
    if dfg.control is None or not any(jump.carriers for jump in dfg.control.jumps):
        return dfg
    dfg = with_predicated_tests(dfg)
    assert dfg.control is not None
    control = _Recurrences(dfg, dfg.control, fabric).with_shortest_waits()
    values = {
        name: _later(dfg.by_name[name], jump.wait)
        for jump in control.jumps
        for name in jump.carriers
    }
    jumps = tuple(jump._replace(carriers=()) for jump in control.jumps)
    return substitute(replace(dfg, control=replace(control, jumps=jumps)), values)


def _later(carrier: Node, wait: int) -> Operand:
    """No token arrives in the first idle iterations, so the values in them are never used."""
    [use] = carrier.operands
    if isinstance(use.source, Scalar) and not use.distance:
        return use
    nothing = Const(carrier.opcode.type, 0)
    return Operand(use.source, use.distance + wait, (*use.initial, *[nothing] * wait))


class _Recurrences:
    """The graph's dependences, with the distances that given waits would leave them."""

    def __init__(self, dfg: Dfg, control: ControlFlow, fabric: Fabric) -> None:
        self._dfg = dfg
        self._control = control
        self._fabric = fabric
        self._latency = {node.name: self._latency_of(node) for node in dfg.nodes}
        self._meetings = list(self._find_meetings())
        self._data_edges = list(dfg.edges())

    def with_shortest_waits(self) -> ControlFlow:
        longest = [_MAX_WAIT if jump.carriers else 0 for jump in self._control.jumps]
        lowest = next(ii for ii in count(self._resource_bound()) if self._fits(ii, longest))
        choices = {ii: self._shortest_waits(ii, longest) for ii in (lowest, lowest + 1)}
        # One more cycle in each iteration may save a whole idle iteration in each short row.
        first = next(at for at, wait in enumerate(longest) if wait)
        ii = min(choices, key=lambda ii: ii * (_SHORT_ROW + choices[ii][first]))
        return self._with(choices[ii])

    def _shortest_waits(self, ii: int, longest: list[int]) -> list[int]:
        waits = longest.copy()
        for at, most in enumerate(longest):
            waits[at] = bisect_left(range(most), True, key=partial(self._fits_with, ii, waits, at))
        return waits

    def _fits_with(self, ii: int, waits: list[int], at: int, wait: int) -> bool:
        return self._fits(ii, [*waits[:at], wait, *waits[at + 1 :]])

    def _with(self, waits: Sequence[int]) -> ControlFlow:
        pairs = zip(self._control.jumps, waits, strict=True)
        return replace(self._control, jumps=tuple(jump._replace(wait=n) for jump, n in pairs))

    def _fits(self, ii: int, waits: Sequence[int]) -> bool:
        """Whether no cycle takes longer than its distance allows, by Bellman and Ford."""
        position = {name: at for at, name in enumerate(self._latency)}
        edges = sorted(
            (position[a], position[b], cycles - ii * distance)
            for a, b, cycles, distance in self._edges(waits)
        )
        times = [0] * len(position)
        # A sweep follows a path until it leads back, and no simple path does so twice to one op.
        turns = len({target for source, target, _ in edges if target <= source})
        for _ in range(turns + 2):
            is_settled = True
            for source, target, delay in edges:
                if times[source] + delay > times[target]:
                    times[target] = times[source] + delay
                    is_settled = False
            if is_settled:
                return True
        return False

    def _edges(self, waits: Sequence[int]) -> Iterator[tuple[str, str, int, int]]:
        """Each with its source, its target, the cycles that it takes and its distance."""
        dfg = self._dfg
        control = self._with(waits)
        waiting = {name: jump.wait for jump in control.jumps for name in jump.carriers}
        for source, target, _, distance in self._data_edges:
            yield source, target, self._latency[source], distance + waiting.get(target, 0)
        for before, after, by_address in self._meetings:
            found = control.distance(before.name, after.name, least=min(by_address, 1))
            if found is not None:
                cycles = int(effect(before.opcode) == "writes")
                yield before.name, after.name, cycles, max(found, by_address)
        for node in dfg.nodes:
            if dfg.exit and effect(node.opcode) == "writes":
                yield dfg.exit, node.name, self._latency[dfg.exit], 1

    def _find_meetings(self) -> Iterator[tuple[Node, Node, int]]:
        by_address = Dependences(replace(self._dfg, control=None))
        for before, after in permutations(filter(is_access, self._dfg.nodes), 2):
            has_store = "writes" in (effect(before.opcode), effect(after.opcode))
            if has_store and (distance := by_address.distance(before, after)) is not None:
                yield before, after, distance

    def _resource_bound(self) -> int:
        fabric = self._fabric
        ops = [node.opcode.name for node in self._dfg.nodes if node.opcode.name not in COPIES]
        users = Counter(frozenset(fabric.units_with[op]) for op in ops if op in fabric.units_with)
        bounds = [number / len(units) for units, number in users.items() if units]
        return ceil(max(1, len(ops) / (len(fabric.units) * _OCCUPANCY), *bounds))

    def _latency_of(self, node: Node) -> int:
        op = node.opcode.name
        units = [self._fabric.units[unit] for unit in self._fabric.units_with.get(op, ())]
        return 0 if op in COPIES else min((unit.ops[op].latency for unit in units), default=1)
