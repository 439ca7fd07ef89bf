"""Configurations that a fabric can hold and that mean nothing, to use every part of an engine."""

import numpy as np

from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import OPS, operand_types
from cgra.dfg.types import bits
from cgra.errors import CheckError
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
from cgra.sim.decode import decode
from cgra.sim.launch import Launch, Segment
from cgra.sim.validate import takes_result, timing_of

PARAMETERS = 3
SIZE = 128


def random_opcode(rng, name, width):
    """The op at types that suit it, or None if none fits the width."""
    op = OPS[name]
    ints = [f"i{n}" for n in (1, 8, 16, 24, 32, 32, 48, 64, 64) if n <= width]
    floats = [type for type in ("f16", "bf16", "f32", "f32", "f64", "f64") if bits(type) <= width]
    pairs = [(a, b) for a in ints + floats for b in ints + floats]
    suits = {
        "zext": lambda t, s: t in ints and s in ints and bits(t) > bits(s),
        "sext": lambda t, s: t in ints and s in ints and bits(t) > bits(s),
        "trunc": lambda t, s: t in ints and s in ints and bits(t) < bits(s),
        "bitcast": lambda t, s: t != s and bits(t) == bits(s),
        "getelementptr": lambda t, s: t in ints and s in ints and bits(t) >= bits(s),
        "bswap": lambda t, s: t == s and t in ints and bits(t) % 16 == 0,
        "fpext": lambda t, s: t in floats and s in floats and bits(t) > bits(s),
        "fptrunc": lambda t, s: t in floats and s in floats and bits(t) < bits(s),
        "powi": lambda t, s: t in floats and s == "i32",
        "fptosi_sat": lambda t, s: t in ints and s in floats,
        "fptoui_sat": lambda t, s: t in ints and s in floats,
        "fptosi": lambda t, s: t in ints and s in floats,
        "fptoui": lambda t, s: t in ints and s in floats,
        "sitofp": lambda t, s: t in floats and s in ints,
        "uitofp": lambda t, s: t in floats and s in ints,
    }
    kind = floats if op.op_class == "float" else ints
    if op.is_packed:
        words = [n for n in (16, 32, 64) if n <= width]
        choices = [(f"i{word}", f"i{lane}") for word in words for lane in (8, 16) if lane < word]
    elif op.signature.endswith("b"):
        choices = [("i1", s) for s in kind]
    elif name == "store":
        choices = [("void", s) for s in kind]
    else:
        choices = [p for p in pairs if suits.get(name, lambda t, s: t == s and t in kind)(*p)]
    if not choices:
        return None
    return Opcode(name, *rng.choice(choices), rng.choice(op.conditions or ("",)))


def random_configuration(rng, fabric, floats=True, faults=True):
    """Without `faults`, accesses stay inside the arrays and no divisor is 0."""
    ii = rng.randint(1, min(4, fabric.contexts))
    contexts = [Context((), {}) for _ in range(ii)]

    def change(number, context):
        trial = [*contexts[:number], context, *contexts[number + 1 :]]
        try:
            decode(fabric, Configuration(tuple(trial), 1))
        except CheckError:
            return False
        contexts[number] = context
        return True

    for number in range(ii):
        for share in (0.8, 0.5, 0.3, 0.1):
            wired = [
                (i, s) for i, s in enumerate(fabric.signals) if s.inputs and s.role != "output"
            ]
            choices = {i: rng.choice(s.inputs) for i, s in wired if rng.random() < share}
            if change(number, Context((), choices)):
                break
        for unit in rng.sample(range(len(fabric.units)), min(len(fabric.units), 6)):
            if instruction := _instruction(rng, fabric, unit, floats, faults):
                old = contexts[number]
                change(number, Context((*old.instructions, instruction), old.choices))
    placed = [(k, each) for k, context in enumerate(contexts) for each in context.instructions]
    ends = [each.stage * ii + k + timing_of(fabric, each).latency for k, each in placed]
    taps = [Tap(each.unit, k) for k, each in placed if takes_result(fabric, each)]
    exit = rng.choice(taps) if taps and rng.random() < 0.3 else None
    return Configuration(tuple(contexts), max(ends, default=1), tuple(taps), exit)


def _instruction(rng, fabric, unit, floats, faults):
    ops = fabric.units[unit].ops
    names = [n for n in ops if n in OPS and OPS[n].llvm and (floats or OPS[n].op_class != "float")]
    accesses = [name for name in ("load", "store") if name in ops]
    names = accesses if accesses and rng.random() < 0.5 else names
    code = random_opcode(rng, rng.choice(names), fabric.width) if names else None
    if code is None:
        return None
    operands = [_input(rng, fabric, unit) for _ in operand_types(code)]
    arrays = rng.choice([(), (0,), (1, 0)]) if code.name in accesses else ()
    if not faults or rng.random() < 0.9:
        if code.name in accesses:
            operands[0] = _address(rng, fabric)
        if OPS[code.name].effect == "divides":
            operands[1] = Input(Immediate(rng.getrandbits(rng.choice((3, fabric.width))) | 1))
    if code.name == "getelementptr":
        operands[2] = Input(Immediate(1 << rng.randrange(min(bits(code.type), 6))))
    predicate = _input(rng, fabric, unit) if rng.random() < 0.25 else None
    return Instruction(unit, code, rng.randrange(3), tuple(operands), predicate, arrays, "op")


def _constant(rng, fabric):
    if rng.random() < 0.3:
        return LaunchParameter(rng.randrange(PARAMETERS))
    edges = [0, 1, 2**fabric.width - 1, 2 ** (fabric.width - 1), 0x80, rng.randrange(70)]
    return Immediate(rng.choice([*edges, *[rng.getrandbits(fabric.width)] * 6]))


def _input(rng, fabric, unit):
    readable = fabric.units[unit].inputs
    source = (
        Read(rng.choice(readable)) if readable and rng.random() < 0.7 else _constant(rng, fabric)
    )
    count = rng.randint(0, fabric.initial_values) if rng.random() < 0.3 else 0
    return Input(source, tuple(_constant(rng, fabric) for _ in range(count)))


def _address(rng, fabric):
    start = Immediate(SIZE + rng.randrange(32))
    if fabric.stream_depth:
        steps = tuple(Immediate(rng.randrange(5)) for _ in range(fabric.stream_depth))
        return Input(Generator(start, steps))
    initial = [Immediate(SIZE + rng.randrange(64)) for _ in range(fabric.initial_values)]
    return Input(start, tuple(initial))


def random_launch(rng, fabric):
    data = [np.frombuffer(rng.randbytes(SIZE - 8), np.uint8).copy() for _ in range(2)]
    segments = (Segment("a", SIZE, data[0]), Segment("b", 8, data[1][:64], writable=False))
    levels = rng.randint(1, max(fabric.stream_depth, 1))
    counts = (rng.randint(1, 12),) if levels == 1 else tuple(rng.choices((1, 2, 3), k=levels))
    parameters = tuple(rng.getrandbits(64) for _ in range(PARAMETERS))
    return Launch(counts, parameters, segments, (0, 1), 10_000)
