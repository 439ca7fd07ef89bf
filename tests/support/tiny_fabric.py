"""A row of PEs written out signal by signal, and shorthand for configuring it."""

from dataclasses import replace

import numpy as np

from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import OPS, opcode
from cgra.models.configuration import (
    Configuration,
    Context,
    Immediate,
    Input,
    Instruction,
    Read,
    Tap,
)
from cgra.models.fabric import Fabric, Memory, Signal, Timing, Unit
from cgra.sim.launch import Launch, Segment

PES = 4
KINDS = ("result", "output", "register", "register", "link", "latch")
BASE = 0x1000


def signal(pe, kind):
    return pe % PES * len(KINDS) + kind


def result(pe):
    return signal(pe, 0)


def output(pe):
    return signal(pe, 1)


def register(pe, number=0):
    return signal(pe, 2 + number)


def link(pe):
    """The link from this PE to the next, around the ring."""
    return signal(pe, 4)


def latch(pe):
    return signal(pe, 5)


def ring(timings=None, holds=False, rotating=False, banks=None, **fields):
    """Every unit has every op, and reads every output, its registers, the link in and its latch."""
    ops = {name: Timing() for name in OPS} | (timings or {})
    signals, units = [], []
    for pe in range(PES):
        at, file = (0, pe), (register(pe, 0), register(pe, 1))
        signals += [
            Signal(f"result{pe}", "result", at),
            Signal(f"output{pe}", "output", at, (result(pe),), holds),
            *(
                Signal(f"r{n}.{pe}", "register", at, (result(pe), link(pe - 1)), True, other)
                for n, other in enumerate(file[::-1] if rotating else (None, None))
            ),
            Signal(
                f"link{pe}", "link", at, (output(pe), *file, link(pe - 1)), to=(0, (pe + 1) % PES)
            ),
            Signal(f"latch{pe}", "latch", at, (link(pe - 1),)),
        ]
        inputs = (*map(output, range(PES)), *file, link(pe - 1), latch(pe))
        units.append(Unit(f"pe{pe}", at, ops, inputs, result(pe), output(pe), moves=True))
    memory = Memory(tuple((pe,) for pe in range(PES)), banks=banks)
    fabric = Fabric("ring", 1, PES, 64, 8, tuple(units), tuple(signals), memory, lanes=(8, 16))
    return replace(fabric, **fields)


SLOW = {"load": Timing(2), "mul": Timing(3), "udiv": Timing(2, False), "store": Timing(2)}
RINGS = {
    "plain": ring(),
    "slow": ring(SLOW, max_hops=3, width=32),
    "holding": ring(SLOW, holds=True, rotating=True, width=16, initial_values=0),
    "banked": ring(SLOW, banks=2, stream_depth=3, contexts=5),
    "shared": ring(memory=Memory(((0, 1), (2, 3)), banks=3, bank_bytes=8), width=8, contexts=1),
}


def imm(number):
    return Input(Immediate(number))


def read(signal, *initial):
    return Input(Read(signal), tuple(map(Immediate, initial)))


def op(unit, code, stage, *operands, **fields):
    code = code if isinstance(code, Opcode) else opcode(code, "i32")
    return Instruction(unit, code, stage, operands, name=f"{code.name}{unit}", **fields)


def counter(unit, start=0, step=1):
    """Gives start, start + step, ... at II 1, or at any II if outputs hold."""
    return op(unit, "add", 0, read(output(unit), (start - step) % 2**32), imm(step))


def single(*instructions, length, choices=None, **fields):
    return Configuration((Context(instructions, choices or {}),), length, **fields)


def squares():
    """Loads each word of an array, sends it over a link, and squares it."""
    return single(
        counter(0, BASE, 4),
        op(1, "load", 1, read(output(0)), arrays=(0,)),
        op(2, "mul", 2, read(link(1)), read(link(1))),
        length=3,
        choices={link(1): output(1)},
        live_outs=(Tap(2, 0),),
    )


def launch(count, *arrays, parameters=(), max_cycles=10_000, writable=True):
    """Array k is at address BASE * (k + 1), and is changed in place."""
    segments = tuple(
        Segment(f"array{k}", BASE * (k + 1), array.view(np.uint8), writable)
        for k, array in enumerate(arrays)
    )
    counts = count if isinstance(count, tuple) else (count,)
    return Launch(counts, parameters, segments, tuple(range(len(arrays))), max_cycles)
