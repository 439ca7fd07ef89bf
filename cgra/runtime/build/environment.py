"""Finds where a program could tell that the array has no errno, no flags and only the usual mode.

A launch says which of these its loop would have used on the CPU, and the host program says when
it reads them. support_environment.c refuses the launch when the two meet.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cgra.frontend.cfg import Cfg, ModuleCopy, control_flow
from cgra.frontend.kernel import Kernel
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module
from cgra.llvmir.syntax import NAME
from cgra.runtime.build.instrumenting import callee, insert_before, is_call, library_functions

DECLARATIONS = (
    "declare void @cgra_computes_floats(i64)",
    "declare void @cgra_may_set_errno(i64)",
    "declare void @cgra_reads_errno()",
    "declare void @cgra_reads_flags(i32)",
    "declare void @cgra_sets_flags(i32)",
)

# A program that has none of these can neither change the mode nor read errno or the flags.
_INVOLVED = re.compile(
    r"@(fe(set|get|test|hold|update|enable)\w*|__errno_location|perror|v?err|v?warn)\("
    r"|@llvm\.[\w.]*(mxcsr|fpcr|fpsr|rounding|fpenv|fpmode|_register)| asm |%m"
)
_ARITHMETIC = (
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fcmp"),
    *("fptrunc", "fpext", "fptosi", "fptoui", "sitofp", "uitofp"),
)
_FLOAT = re.compile(rf"\b({'|'.join(FLOATS)})\b")
_ONLY_BITS = re.compile(r"((llvm|cgra)\.)?(fabs|copysign|is\.fpclass|dbg|fake\.use).*")
_SETS_NO_ERRNO = re.compile(
    r"((llvm|cgra)\.)?(f?m(in|ax)|floor|ceil|trunc|round|rint|nearbyint|fma|fmuladd|fpto).*"
)
_PRINTS_ERRNO = re.compile(r"perror|v?err|v?warn")
_PRINTS = re.compile(r"\w*printf\w*|v?syslog|error")
_SAVES_FLAGS = re.compile(r"@(fegetenv|feholdexcept|feupdateenv)\(|stmxcsr|fn?stsw|fpsr")
_RESTORES_FLAGS = ("fesetenv", "llvm.x86.sse.ldmxcsr")
# The position of the argument that says which flags a function is about.
_READS_FLAGS = {"fetestexcept": 0, "fegetexceptflag": 1}
_SETS_FLAGS = {"feclearexcept": 0, "feraiseexcept": 0, "fesetexceptflag": 1}


@dataclass(frozen=True)
class _Effects:
    """What a loop does on the CPU besides its work on memory."""

    computes_floats: bool
    sets_errno: bool


def guard_launches(host: Module, kernel: Kernel) -> None:
    if not _INVOLVED.search(kernel.ir):
        return
    function = host.functions[kernel.symbol]
    source = ModuleCopy(kernel)
    effects = {
        launch: _effects(_with_callees(instructions, source.module))
        for launch, instructions in _offloaded(function, source.cfg)
    }
    errno = _ErrnoUses(host)
    errno.report_reads()
    insert_before(host, _flag_reports)
    for block in function.blocks:
        block.instructions = [
            new for old in block.instructions for new in _guarded(old, effects, errno)
        ]


def _guarded(
    call: IrInstruction, effects: dict[str, _Effects], errno: "_ErrnoUses"
) -> Iterator[IrInstruction]:
    loop = effects.get(callee(call))
    index = callee(call).rpartition(".")[2]
    if loop and loop.computes_floats:
        yield IrInstruction(f"call void @cgra_computes_floats(i64 {index})")
    yield call
    if loop and loop.sets_errno:
        yield IrInstruction(f"call void @cgra_may_set_errno(i64 {index})")
        if errno.escapes:
            yield IrInstruction("call void @cgra_reads_errno()")


def _offloaded(host: Function, source: Cfg) -> Iterator[tuple[str, list[IrInstruction]]]:
    """Each launch, and the instructions of the loop that the block before it used to enter."""
    graph = control_flow(host)
    entered = {source.preheader(loop): loop for loop in source.loops if loop.natural}
    for block in host.blocks:
        for launch in filter(_is_launch, map(callee, block.instructions)):
            [preheader] = graph.pred[block.label]
            blocks = source.in_order(entered[preheader].blocks)
            yield launch, [each for inside in blocks for each in inside.instructions]


def _is_launch(symbol: str) -> bool:
    return symbol.startswith("cgra.loop.")


def _with_callees(instructions: list[IrInstruction], module: Module) -> Iterator[IrInstruction]:
    """A custom op is still a call, so its body takes the call's place."""
    for instruction in instructions:
        function = module.functions.get(callee(instruction))
        if function and function.blocks:
            yield from _with_callees(list(function.instructions()), module)
        else:
            yield instruction


def _effects(instructions: Iterable[IrInstruction]) -> _Effects:
    computes_floats = sets_errno = False
    for each in instructions:
        takes_floats = is_call(each) and any(_FLOAT.search(value.type) for value in each.operands)
        is_maths = takes_floats and not _ONLY_BITS.fullmatch(callee(each))
        computes_floats |= is_maths or each.opcode in _ARITHMETIC
        sets_errno |= is_maths and not _SETS_NO_ERRNO.fullmatch(callee(each))
        sets_errno |= each.opcode == "frem"
    return _Effects(computes_floats, sets_errno)


def _flag_reports(instruction: IrInstruction) -> Iterator[str]:
    name = callee(instruction)
    if name in _READS_FLAGS:
        yield f"call void @cgra_reads_flags({instruction.operands[_READS_FLAGS[name]]})"
    elif name in _SETS_FLAGS:
        yield f"call void @cgra_sets_flags({instruction.operands[_SETS_FLAGS[name]]})"
    elif name in _RESTORES_FLAGS:
        yield "call void @cgra_sets_flags(i32 -1)"
    elif is_call(instruction) and _SAVES_FLAGS.search(instruction.text):
        yield "call void @cgra_reads_flags(i32 -1)"


class _ErrnoUses:
    """Where a program reads errno. If its address `escapes`, that may be anywhere."""

    def __init__(self, module: Module) -> None:
        self._reads: set[IrInstruction] = set()
        self._module = module
        self._library = library_functions(module)
        self.escapes = False
        self._has_format = any("%m" in each.initial for each in module.variables.values())
        for function in module.functions.values():
            self._search(function)

    def report_reads(self) -> None:
        report = ["call void @cgra_reads_errno()"]
        insert_before(self._module, lambda each: report if each in self._reads else [])

    def _search(self, function: Function) -> None:
        pointers = {i.result for i in function.instructions() if callee(i) == "__errno_location"}
        for each in function.instructions():
            if callee(each) in self._library and self._prints_errno(callee(each)):
                self._reads.add(each)
            elif pointers and not each.opcode.startswith("#"):
                self._note_use(each, pointers.intersection(re.findall(f"%{NAME}", each.text)))

    def _note_use(self, instruction: IrInstruction, pointers: set[str]) -> None:
        if not pointers - {instruction.result}:
            return
        if instruction.opcode == "load":
            self._reads.add(instruction)
        elif instruction.opcode != "store" or instruction.operands[0].type == "ptr":
            self.escapes = True

    def _prints_errno(self, name: str) -> bool:
        return bool(_PRINTS_ERRNO.fullmatch(name) or (self._has_format and _PRINTS.fullmatch(name)))
