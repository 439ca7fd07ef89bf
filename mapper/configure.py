"""From a checked mapping to the configuration that is loaded into the array.

A mapping describes one iteration, and a configuration II cycles of the steady state. So time is
folded: what happens at cycle t goes into context t mod II. An op also keeps its stage, t div II,
which tells the array when to leave it idle while the pipeline fills and drains.
"""

from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.manifest import parameters, segments_of
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar
from cgra.errors import InputError
from cgra.mapper.mapping import Hop, Mapping
from cgra.models.configuration import (
    Configuration,
    Context,
    Generator,
    Immediate,
    Input,
    Instruction,
    LaunchParameter,
    Read,
    Tap,
)
from cgra.models.fabric import Fabric


def schedule_length(dfg: Dfg, fabric: Fabric, mapping: Mapping) -> int:
    """The cycles from the first issue of an iteration to its last result."""
    places = [(mapping.placements[node.name], node.opcode.name) for node in dfg.nodes]
    return max((at.time + fabric.units[at.unit].ops[op].latency for at, op in places), default=1)


def configure(dfg: Dfg, fabric: Fabric, mapping: Mapping) -> Configuration:
    if dfg.structural:
        raise InputError(f"{dfg.name}: this graph gives structure only, so it cannot be run")
    contexts = _Contexts(dfg, fabric, mapping)
    for node in dfg.nodes:
        contexts.add_op(node)
        for hop in mapping.routes.get(node.name, ()):
            contexts.add_hop(node, hop)

    def tap(name: str) -> Tap:
        return Tap(mapping.placements[name].unit, mapping.placements[name].time % mapping.ii)

    return Configuration(
        contexts=contexts.finished(),
        length=schedule_length(dfg, fabric, mapping),
        live_outs=tuple(tap(str(out.value.source)) for out in dfg.live_outs),
        exit=None if dfg.exit is None else tap(dfg.exit),
    )


class _Contexts:
    """The contexts while they are filled: instructions, and the input that each signal selects."""

    def __init__(self, dfg: Dfg, fabric: Fabric, mapping: Mapping) -> None:
        self._fabric = fabric
        self._mapping = mapping
        self._parameters = {scalar: index for index, scalar in enumerate(parameters(dfg))}
        self._arrays = segments_of(dfg)
        self._movers = {unit.result: index for index, unit in enumerate(fabric.units)}
        self._instructions: list[list[Instruction]] = [[] for _ in range(mapping.ii)]
        self._choices: list[dict[int, int]] = [{} for _ in range(mapping.ii)]

    def finished(self) -> tuple[Context, ...]:
        return tuple(
            Context(tuple(sorted(issued, key=lambda each: each.unit)), dict(sorted(chosen.items())))
            for issued, chosen in zip(self._instructions, self._choices, strict=True)
        )

    def add_op(self, node: Node) -> None:
        at = self._mapping.placements[node.name]
        stage, context = divmod(at.time, self._mapping.ii)
        inputs = list(map(self._input, node.inputs, self._mapping.reads.get(node.name, ())))
        predicate = None if node.predicate is None else inputs.pop()
        arrays = tuple(entry for name in node.arrays for entry in self._arrays[name])
        self._instructions[context].append(
            Instruction(
                at.unit, node.opcode, stage, tuple(inputs), predicate, arrays, node.name, node.place
            )
        )

    def add_hop(self, node: Node, hop: Hop) -> None:
        signal = self._fabric.signals[hop.signal]
        ii = self._mapping.ii
        if hop.signal in self._movers:
            stage, context = divmod(hop.time, ii)
            move = opcode("mov", node.opcode.type)
            source = Input(Read(hop.source))
            self._instructions[context].append(
                Instruction(self._movers[hop.signal], move, stage, (source,))
            )
            return
        turns = signal.rotates_from is not None and hop.time % ii == 0
        keeps_from = signal.rotates_from if turns else hop.signal
        # A signal that holds keeps its value when nothing is selected.
        if not (signal.holds and hop.source == keeps_from):
            selected_at = hop.time - 1 if signal.clocked else hop.time
            self._choices[selected_at % ii][hop.signal] = hop.source

    def _input(self, operand: Operand, signal: int | None) -> Input:
        source = operand.source
        initial = tuple(map(self._fixed, operand.initial))
        if isinstance(source, str):
            assert signal is not None
            return Input(Read(signal), initial)
        if isinstance(source, Counter):
            steps = tuple(map(self._fixed, source.steps))
            return Input(Generator(self._fixed(source.start), steps), initial)
        return Input(self._fixed(source), initial)

    def _fixed(self, scalar: Scalar) -> Immediate | LaunchParameter:
        if isinstance(scalar, Const):
            return Immediate(scalar.bits)
        return LaunchParameter(self._parameters[scalar])
