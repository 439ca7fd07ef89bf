"""What a PE of a sequenced array can be told to do, and OpenEdgeCGRA's word for it.

| bits | 31:28 | 27:24 | 23:19 | 18:17    | 16           | 15:13 | 12:0      |
|      | A     | B     | op    | register | write enable | flags | immediate |
"""

from dataclasses import dataclass
from enum import IntEnum

from cgra.errors import CheckError

WORD_BYTES = 4
REGISTERS = 4
IMMEDIATE_BITS = 13
# A branch's target has five bits.
MOST_INSTRUCTIONS = 32


class Mnemonic(IntEnum):
    """An op of the instruction set, by the chip's name for it."""

    NOP = 0
    SADD = 1
    SSUB = 2
    SMUL = 3
    FXPMUL = 4
    SLT = 5  # shift left
    SRT = 6  # shift right, logically
    SRA = 7
    LAND = 8
    LOR = 9
    LXOR = 10
    LNAND = 11
    LNOR = 12
    LXNOR = 13
    BSFA = 14  # A if the sign flag is set, else B
    BZFA = 15  # A if the zero flag is set, else B
    BEQ = 16
    BNE = 17
    BLT = 18
    BGE = 19
    JUMP = 20  # to A + B
    LWD = 21  # load at the column's read pointer, and add the immediate to it
    SWD = 22  # store A at the column's write pointer, and add the immediate to it
    LWI = 23  # load at B
    SWI = 24  # store A at B
    EXIT = 25


class OperandSource(IntEnum):
    """Where an operand comes from. A direction is the output of the neighbour there."""

    ZERO = 0
    SELF = 1
    LEFT = 2
    RIGHT = 3
    TOP = 4
    BOTTOM = 5
    R0 = 6
    R1 = 7
    R2 = 8
    R3 = 9
    IMMEDIATE = 10


# The rows and columns from a PE to each output that it can read.
OUTPUTS = {
    OperandSource.SELF: (0, 0),
    OperandSource.LEFT: (0, -1),
    OperandSource.RIGHT: (0, 1),
    OperandSource.TOP: (-1, 0),
    OperandSource.BOTTOM: (1, 0),
}
BRANCHES = frozenset({Mnemonic.BEQ, Mnemonic.BNE, Mnemonic.BLT, Mnemonic.BGE})
SELECTS = frozenset({Mnemonic.BSFA, Mnemonic.BZFA})
LOADS = frozenset({Mnemonic.LWD, Mnemonic.LWI})
STORES = frozenset({Mnemonic.SWD, Mnemonic.SWI})
STREAMED = frozenset({Mnemonic.LWD, Mnemonic.SWD})
ACCESSES = LOADS | STORES

# The op that a model must give a PE for it to have the mnemonic. Every PE has the others.
MODEL_OPS = {
    Mnemonic.SADD: "add",
    Mnemonic.SSUB: "sub",
    Mnemonic.SMUL: "mul",
    Mnemonic.FXPMUL: "mul",
    Mnemonic.SLT: "shl",
    Mnemonic.SRT: "lshr",
    Mnemonic.SRA: "ashr",
    Mnemonic.LAND: "and",
    Mnemonic.LOR: "or",
    Mnemonic.LXOR: "xor",
    Mnemonic.LNAND: "and",
    Mnemonic.LNOR: "or",
    Mnemonic.LXNOR: "xor",
    Mnemonic.BSFA: "select",
    Mnemonic.BZFA: "select",
    Mnemonic.LWD: "load",
    Mnemonic.LWI: "load",
    Mnemonic.SWD: "store",
    Mnemonic.SWI: "store",
}


@dataclass(frozen=True)
class PeInstruction:
    """One PE's part of an instruction. Every op but NOP overwrites the PE's output.

    The result also goes to `register`, if there is one. A select tests the output that `flags`
    names. The one `immediate` is also a branch's target, and the step of a stream in bytes.
    """

    op: Mnemonic = Mnemonic.NOP
    a: OperandSource = OperandSource.ZERO
    b: OperandSource = OperandSource.ZERO
    register: int | None = None
    flags: OperandSource = OperandSource.SELF
    immediate: int = 0

    def __str__(self) -> str:
        a, b = (
            str(self.immediate) if source is OperandSource.IMMEDIATE else source.name.lower()
            for source in (self.a, self.b)
        )
        forms = {
            Mnemonic.NOP: "",
            Mnemonic.EXIT: "",
            Mnemonic.LWD: f"{self.immediate:+}",
            Mnemonic.SWD: f"{a}, {self.immediate:+}",
            Mnemonic.LWI: f"[{b}]",
            Mnemonic.SWI: f"{a}, [{b}]",
            **dict.fromkeys(BRANCHES, f"{a}, {b} to {self.immediate}"),
            **dict.fromkeys(SELECTS, f"{a}, {b} on {self.flags.name.lower()}"),
        }
        kept = "" if self.register is None else f" > r{self.register}"
        return f"{self.op.name} {forms.get(self.op, f'{a}, {b}')}".strip() + kept


def fits_immediate(number: int, bits: int = IMMEDIATE_BITS) -> bool:
    return -(1 << bits - 1) <= number < 1 << bits - 1


def encode(instruction: PeInstruction) -> int:
    if not fits_immediate(instruction.immediate):
        raise CheckError(f"the immediate of '{instruction}' needs more than {IMMEDIATE_BITS} bits")
    written = 0 if instruction.register is None else instruction.register << 1 | 1
    return (
        instruction.a << 28
        | instruction.b << 24
        | instruction.op << 19
        | written << 16
        | (instruction.flags - OperandSource.SELF) << 13
        | instruction.immediate % (1 << IMMEDIATE_BITS)
    )


def decode(word: int) -> PeInstruction:
    """Raises ValueError for a word that `encode` does not give."""
    sign = 1 << IMMEDIATE_BITS - 1
    flags = OperandSource((word >> 13 & 7) + OperandSource.SELF)
    if flags not in OUTPUTS:
        raise ValueError(f"{word:#010x} takes its flags from no output")
    return PeInstruction(
        op=Mnemonic(word >> 19 & 31),
        a=OperandSource(word >> 28),
        b=OperandSource(word >> 24 & 15),
        register=word >> 17 & 3 if word >> 16 & 1 else None,
        flags=flags,
        immediate=(word % (2 * sign) ^ sign) - sign,
    )
