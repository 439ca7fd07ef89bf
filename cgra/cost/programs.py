"""What a sequenced array's program cost to load, and what it did, from its instructions' counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cgra.cost.statistics import Statistics, op_energy
from cgra.cost.totals import LoopTotals
from cgra.dfg.ops.table import opcode
from cgra.models.coefficients import Energy
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import (
    ACCESSES,
    LOADS,
    MODEL_OPS,
    OUTPUTS,
    SELECTS,
    STORES,
    STREAMED,
    Mnemonic,
    OperandSource,
    PeInstruction,
)
from cgra.models.sequenced.program import SequencedProgram


def with_program_loads(
    totals: LoopTotals, program: SequencedProgram, fabric: Fabric, all_lengths: int | None = None
) -> LoopTotals:
    """The PEs load a program from the context memory, to which the host has to write it first.

    It does so once if all the kernel's programs fit there together, and else before each load.
    """
    assert fabric.sequencer is not None
    fits = all_lengths is not None and all_lengths <= fabric.contexts
    writes = min(totals.loads, 1) if fits else totals.loads
    writing = writes * program.length * len(fabric.units) * fabric.sequencer.write_cycles
    further = totals.loads * fabric.sequencer.load_cycles + writing
    return replace(
        totals, configure_cycles=totals.configure_cycles + further, writing_cycles=writing
    )


def program_statistics(
    fabric: Fabric,
    program: SequencedProgram,
    executed: Sequence[int],
    prices: Energy,
    cycles: int,
    word_pj: float,
) -> Statistics:
    """`word_pj` is the price of a word of the host's memory, in which the array works."""
    runs = Counter[PeInstruction]()
    busy = [0] * len(fabric.units)
    for instructions, times in zip(program.instructions, executed, strict=False):
        for pe, instruction in enumerate(instructions):
            if instruction.op is not Mnemonic.NOP:
                runs[instruction] += times
                busy[pe] += times
    events = dict.fromkeys(_events(PeInstruction()), 0)
    ops = Counter[str]()
    for instruction, times in runs.items():
        for kind, count in _events(instruction).items():
            events[kind] += count * times
        if not _is_move(instruction):
            ops[MODEL_OPS.get(instruction.op, "br")] += times
    events["context_reads"] = sum(executed) * len(fabric.units)
    events["pe_cycles"] = cycles * len(fabric.units)
    computing = sum(
        op_energy(prices, opcode(MODEL_OPS.get(instruction.op, "add"), "i32")) * times
        for instruction, times in runs.items()
        if instruction.op not in ACCESSES
    )
    registers = events["register_reads"] + events["register_writes"]
    return Statistics(
        ops=dict(sorted(ops.items())),
        events=events,
        unit_use=tuple(count / (cycles or 1) for count in busy),
        link_use={},
        energy_pj={
            "compute": computing + events["addresses"] * prices.int,
            "memory": events["memory_words"] * word_pj,
            "registers": registers * prices.register_access,
            "links": events["link_transfers"] * prices.link,
            "contexts": events["context_reads"] * prices.context,
            "idle": events["pe_cycles"] * prices.pe_cycle,
        },
    )


def _is_move(instruction: PeInstruction) -> bool:
    return instruction.op is Mnemonic.SADD and instruction.b is OperandSource.ZERO


def _events(instruction: PeInstruction) -> dict[str, int]:
    op = instruction.op
    sources = [instruction.a, instruction.b, *([instruction.flags] if op in SELECTS else [])]
    read = [each for each in sources if each not in (OperandSource.ZERO, OperandSource.IMMEDIATE)]
    return {
        "ops": not _is_move(instruction),
        "moves": _is_move(instruction),
        "loads": op in LOADS,
        "stores": op in STORES,
        "memory_words": op in ACCESSES,
        "addresses": op in STREAMED,
        "register_reads": len(read),
        "register_writes": 1 + (instruction.register is not None),
        "link_transfers": sum(each in OUTPUTS and each is not OperandSource.SELF for each in read),
    }
