"""Checks a program's words against its array. It trusts nothing that the code generator says."""

from collections.abc import Iterator

from cgra.errors import CheckError
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import (
    BRANCHES,
    MODEL_OPS,
    Mnemonic,
    OperandSource,
    PeInstruction,
    fits_immediate,
)
from cgra.models.sequenced.program import SequencedProgram


def check_program(program: SequencedProgram, fabric: Fabric, name: str) -> None:
    """Whether the array can load and run it. Only a run tells what it computes."""
    try:
        problem = next(_problems(program, fabric), None)
    except ValueError as error:
        problem = f"has a word that is no instruction: {error}"
    if problem:
        raise CheckError(f"the program of {name} {problem}")


def _problems(program: SequencedProgram, fabric: Fabric) -> Iterator[str]:
    assert fabric.sequencer is not None
    least = fabric.sequencer.least_instructions
    if not least <= program.length <= fabric.contexts:
        yield f"has {program.length} instructions, and the array takes {least} to {fabric.contexts}"
    lines = program.instructions
    if not any(each.op is Mnemonic.EXIT for line in lines for each in line):
        yield "has no exit"
    for number, line in enumerate(lines):
        if len(line) != len(fabric.units):
            yield f"has {len(line)} words in instruction {number}, for {len(fabric.units)} PEs"
        if sum(each.op in BRANCHES for each in line) > 1:
            yield f"has several branches in instruction {number}"
        for pe, instruction in enumerate(line):
            for problem in _of_instruction(instruction, pe, program, fabric):
                place = f"instruction {number} on PE {list(fabric.units[pe].pe)}"
                yield f"has '{instruction}' in {place}, {problem}"


def _of_instruction(
    instruction: PeInstruction, pe: int, program: SequencedProgram, fabric: Fabric
) -> Iterator[str]:
    op = instruction.op
    if op in MODEL_OPS and MODEL_OPS[op] not in fabric.units[pe].ops:
        yield "which lacks that op"
    sources = (instruction.a, instruction.b)
    read = [each - OperandSource.R0 for each in sources if each is not OperandSource.IMMEDIATE]
    written = [] if instruction.register is None else [instruction.register]
    if max(read + written, default=-1) >= register_count(fabric):
        yield "which lacks that register"
    if op in BRANCHES and not 0 <= instruction.immediate < program.length:
        yield "whose target is outside the program"
    if OperandSource.IMMEDIATE in sources and not fits_immediate(
        instruction.immediate, fabric.immediate_bits
    ):
        yield f"whose constant needs more than {fabric.immediate_bits} bits"
    pointers = {Mnemonic.LWD: program.read_pointers, Mnemonic.SWD: program.write_pointers}
    if op in pointers and pointers[op][pe % fabric.cols] is None:
        yield "whose pointer no launch sets"


def register_count(fabric: Fabric) -> int:
    """Of each PE."""
    return sum(signal.role == "register" for signal in fabric.signals) // len(fabric.units)
