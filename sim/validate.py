"""Refuses a configuration that the fabric has no means to hold. A wrong one passes."""

from collections import Counter
from collections.abc import Iterator

from cgra.dfg.ops.table import OPS, effect, operand_types, traits
from cgra.dfg.types import bits
from cgra.errors import CheckError
from cgra.models.configuration import Configuration, Context, Generator, Input, Instruction, Read
from cgra.models.fabric import PREDICATE, Fabric, Timing, Unit
from cgra.sim.exclusions import broken_rules


def refusal(fabric: Fabric, problem: str) -> CheckError:
    return CheckError(f"model '{fabric.name}' cannot hold this configuration: {problem}")


def validate(fabric: Fabric, configuration: Configuration) -> None:
    for problem in _problems(fabric, configuration):
        raise refusal(fabric, problem)


def inputs_of(instruction: Instruction) -> tuple[Input, ...]:
    predicate = instruction.predicate
    return instruction.operands if predicate is None else (*instruction.operands, predicate)


def timing_of(fabric: Fabric, instruction: Instruction) -> Timing:
    unit = fabric.units[instruction.unit]
    return Timing() if is_move(unit, instruction) else unit.ops[instruction.opcode.name]


def takes_result(fabric: Fabric, instruction: Instruction) -> bool:
    holds = fabric.signals[fabric.units[instruction.unit].output].holds
    return holds or effect(instruction.opcode) != "writes"


def has_counter(fabric: Fabric) -> bool:
    """Address generators count the iterations too."""
    return fabric.loop_counter or fabric.stream_depth > 0


def is_access(instruction: Instruction) -> bool:
    return effect(instruction.opcode) in ("reads", "writes")


def is_move(unit: Unit, instruction: Instruction) -> bool:
    return unit.moves and instruction.opcode.name == "mov" and not instruction.name


def _problems(fabric: Fabric, configuration: Configuration) -> Iterator[str]:
    """Each check relies on those before it, so only the first problem may be asked for."""
    if not 1 <= configuration.ii <= fabric.contexts:
        yield f"it has {configuration.ii} contexts, and the model 1 to {fabric.contexts}"
    if configuration.length < 1:
        yield f"its length is {configuration.length}"
    for number, context in enumerate(configuration.contexts):
        yield from (f"in context {number}, {problem}" for problem in _in_context(fabric, context))
    yield from _collisions(fabric, configuration)
    if fabric.exclusions:
        yield from broken_rules(fabric, configuration)
    yield from _loose_taps(fabric, configuration)


def _in_context(fabric: Fabric, context: Context) -> Iterator[str]:
    for signal, source in context.choices.items():
        if not (0 <= signal < len(fabric.signals) and 0 <= source < len(fabric.signals)):
            yield f"signal {signal} takes signal {source}, and there are {len(fabric.signals)}"
        if source not in fabric.signals[signal].inputs:
            yield f"{fabric.signals[source].name} is not an input of {fabric.signals[signal].name}"
    for instruction in context.instructions:
        if not 0 <= instruction.unit < len(fabric.units):
            yield f"there is no unit {instruction.unit}"
        name = fabric.units[instruction.unit].name
        yield from (f"{name} {problem}" for problem in _in_instruction(fabric, instruction))
    accessing = {each.unit for each in context.instructions if is_access(each)}
    for port in fabric.memory.ports:
        if len(users := sorted(accessing.intersection(port))) > 1:
            yield f"{' and '.join(fabric.units[user].name for user in users)} share a memory port"


def _in_instruction(fabric: Fabric, instruction: Instruction) -> Iterator[str]:
    unit = fabric.units[instruction.unit]
    code = instruction.opcode
    if code.name not in unit.ops and not is_move(unit, instruction):
        yield f"has no '{code.name}'"
    if code.body is None and not (code.name in OPS and _has_meaning(instruction)):
        yield f"has a '{code.name}' with no meaning, as in a graph that gives structure only"
    if fabric.bodies.get(code.name, code.body) != code.body:
        yield f"has another body for '{code.name}' than the model gives"
    if max(bits(code.type), bits(code.on)) > fabric.width:
        yield f"has {fabric.width} bits, too few for '{code.name}' from {code.on} to {code.type}"
    if traits(code).is_packed and bits(code.on) not in fabric.lanes:
        yield f"has no lanes of {bits(code.on)} bits for '{code.name}'"
    if not len(instruction.operands) == len(operand_types(code)) <= fabric.operands:
        yield f"has a '{code.name}' with {len(instruction.operands)} operands"
    if instruction.stage < 0:
        yield f"is in stage {instruction.stage}"
    initials = max(fabric.initial_values, code.name == "phi")
    for index, each in enumerate(inputs_of(instruction)):
        port = index if index < len(instruction.operands) else PREDICATE
        if isinstance(each.source, Read) and each.source.signal not in unit.readable(port):
            yield f"cannot read signal {each.source.signal}"
        if (
            isinstance(each.source, Generator)
            and (len(each.source.steps) or 1) > fabric.stream_depth
        ):
            yield f"has no address generator of {len(each.source.steps)} levels"
        if len(each.initial) > initials:
            yield f"has room for {initials} initial values, not {len(each.initial)}"


def _has_meaning(instruction: Instruction) -> bool:
    op = OPS[instruction.opcode.name]
    known_condition = instruction.opcode.condition in (op.conditions or ("",))
    return known_condition and (op.numpy is not None or is_access(instruction))


def _collisions(fabric: Fabric, configuration: Configuration) -> Iterator[str]:
    uses: Counter[tuple[str, int, int]] = Counter()
    for number, context in enumerate(configuration.contexts):
        for each in context.instructions:
            timing = timing_of(fabric, each)
            for cycle in range(number, number + (1 if timing.pipelined else timing.latency)):
                uses["ops", each.unit, cycle % configuration.ii] += 1
            if takes_result(fabric, each):
                uses["results", each.unit, (number + timing.latency - 1) % configuration.ii] += 1
    for (what, unit, number), count in uses.items():
        if count > 1:
            yield f"in context {number}, {fabric.units[unit].name} has {count} {what}"


def _loose_taps(fabric: Fabric, configuration: Configuration) -> Iterator[str]:
    results = {
        (each.unit, number)
        for number, context in enumerate(configuration.contexts)
        for each in context.instructions
        if takes_result(fabric, each)
    }
    for tap in (*configuration.live_outs, configuration.exit):
        if tap is not None and (tap.unit, tap.context) not in results:
            yield f"unit {tap.unit} is tapped in context {tap.context}, where it has no result"
