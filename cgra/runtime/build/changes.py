"""Prepares a program for support_changes.c, which finds changed pages by write-protecting them.

A system call that writes to a protected page gets no signal: it fails. So the memory that a
library call may hand to the system is opened before the call.
"""

import re
from collections.abc import Iterator

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module
from cgra.runtime.build.instrumenting import (
    PointerUses,
    callee,
    insert_before,
    is_call,
    library_functions,
)

DECLARATIONS = ("declare void @cgra_lend(ptr, i64, i64)",)

# These make no system call with the program's memory.
_WRITES_ITSELF = re.compile(
    r"llvm\..*|cgra_copy|mem.*|bzero|st[rp].*|v?sn?printf|(__isoc\d+_)?(v?[fs]?scanf|strto.*)"
    r"|fgets|(__)?getline|(__)?getdelim|qsort|(frexp|modf|sincos|remquo)[fl]?"
    r"|time|gettimeofday|clock_gettime"
)
# These reach memory by pointers that they keep or find there, or they interfere with the signal.
_UNTRACKABLE = re.compile(
    r"p?readv\w*|recvm?msg|aio_\w+|ioctl|syscall|setv?buf(fer)?|.*(basic_filebuf|fstream).*"
    r"|(__sysv_|bsd_)?signal|sig(action|procmask|altstack|set|block)|pthread_(create|sigmask)"
    r"|v?fork|clone|thrd_create|mprotect|madvise|(make|set|swap)context"
)


def is_trackable(module: Module) -> bool:
    texts = [variable.initial for variable in module.variables.values()]
    texts += [
        instruction.text
        for function in module.functions.values()
        for instruction in function.instructions()
        if not _sets_no_buffer(instruction)
    ]
    used = library_functions(module).intersection(re.findall(r"@(\w+)", "\n".join(texts)))
    return not any(map(_UNTRACKABLE.fullmatch, used))


def lend_to_the_system(module: Module) -> None:
    accesses = PointerUses(module)

    def loans(instruction: IrInstruction) -> Iterator[str]:
        if is_call(instruction) and not _WRITES_ITSELF.fullmatch(callee(instruction)):
            for pointer, writes, _ in accesses.of(instruction):
                if writes:
                    yield f"call void @cgra_lend(ptr {pointer}, {_extent(instruction)})"

    insert_before(module, loans)


def _sets_no_buffer(instruction: IrInstruction) -> bool:
    sets = callee(instruction) in ("setbuf", "setvbuf")
    return sets and [each.text for each in instruction.operands[1:2]] == ["null"]


def _extent(call: IrInstruction) -> str:
    """The size and the count of what it writes. A count of -1 stands for the whole object."""
    types = [operand.type for operand in call.operands]
    if callee(call) == "fread" and types[1:3] == ["i64", "i64"]:
        return f"{call.operands[1]}, {call.operands[2]}"
    if callee(call) in ("read", "pread", "pread64") and types[2:3] == ["i64"]:
        return f"i64 1, {call.operands[2]}"
    return "i64 1, i64 -1"
