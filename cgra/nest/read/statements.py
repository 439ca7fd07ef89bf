"""Which instructions a nest may hold, and the statement that each becomes."""

import re

from cgra.llvmir.instruction import BINARY, CASTS, IrInstruction
from cgra.llvmir.module import Module
from cgra.llvmir.syntax import unquote
from cgra.nest.tree import LoopOrigin, NestError, Statement

_PURE = (*BINARY, *CASTS, "icmp", "fcmp", "fneg", "freeze", "select", "getelementptr")
_HINTS = ("@llvm.assume", "@llvm.experimental.noalias.", "@llvm.lifetime.")
# These promise something of one iteration or one inlined call, which a new order would break.
_SCOPED_METADATA = re.compile(r", !(alias\.scope|noalias|llvm\.access\.group) !\d+")


def statement_of(
    instruction: IrInstruction, module: Module, origin: LoopOrigin
) -> Statement | None:
    """None for a hint to the optimiser. Raises NestError for what cannot change its order."""
    opcode = instruction.opcode
    if opcode in ("load", "store"):
        if instruction.flags:
            raise NestError(f"{origin} has a volatile or atomic access")
    elif opcode == "call":
        if instruction.detail.startswith(_HINTS):
            return None
        if not (_is_pure_call(instruction, module) or filled_bytes(instruction, module)):
            callee = unquote(instruction.detail[1:]).removeprefix("llvm.").partition(".")[0]
            raise NestError(f"{origin} calls '{callee or 'asm'}', which may have any effect")
    elif opcode not in _PURE:
        raise NestError(f"{origin} has the instruction '{opcode}'")
    text = instruction.text.removeprefix(f"{instruction.result} = ")
    return Statement(instruction.result, instruction.type, _SCOPED_METADATA.sub("", text))


def filled_bytes(call: IrInstruction, module: Module) -> int:
    """How many bytes it sets without reading any that can change, as an initialiser does."""
    if call.opcode != "call" or not call.detail.startswith(("@llvm.memset.", "@llvm.memcpy.")):
        return 0
    _, source, size, is_volatile = call.operands
    table = module.variables.get(unquote(source.text[1:])) if source.text[0] == "@" else None
    is_fixed = source.type != "ptr" or (table is not None and table.constant)
    return (
        int(size.text) if is_fixed and size.text.isdecimal() and is_volatile.text == "false" else 0
    )


def _is_pure_call(call: IrInstruction, module: Module) -> bool:
    name = unquote(call.detail[1:]) if call.detail.startswith("@") else ""
    if name not in module.functions:
        return False
    words = [*module.functions[name].suffix, *re.findall(r"#\d+", call.text)]
    starts = tuple(f"attributes {word} = " for word in words)
    attributes = " ".join([*words, *(line for line in module.lines if line.startswith(starts))])
    return "memory(none)" in attributes and "willreturn" in attributes
