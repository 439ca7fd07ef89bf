"""Turns IR for the machine that runs the kernel into IR for a RISC-V host."""

import re
from collections.abc import Iterator, Set

from cgra.cost.host.compile.indices import IndexRule, find_indices, narrow_indices
from cgra.cost.host.compile.wide_slots import widen_slots
from cgra.cost.host.record import NotCostedError
from cgra.frontend.kernel import Kernel
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module, Variable
from cgra.llvmir.reader import read_module
from cgra.llvmir.syntax import NAME, quote, unquote
from cgra.models.hosts.schema import Host
from cgra.runtime.build.entry import call_of
from cgra.runtime.native.layout import PARAMETER_BYTES, PARAMETERS

# The function that calls the kernel, and the symbol of the place where it leaves the result.
START = "cgra.start"
RESULT = "cgra.result"

_GLOBAL = re.compile(rf"@({NAME})")
_ADDRESS_TAKEN = re.compile(rf"@((?>{NAME}))(?!\()")
_INDIRECT_CALL = re.compile(rf"(?:call|invoke) [^@\n]* %{NAME}\(")
_NOT_FOR_RISCV = {
    r"\bx86_fp80\b|\bfp128\b": "it computes with `long double`",
    r"@llvm\.(x86|aarch64)\.": "it uses another processor's intrinsics",
    r'\basm [\w ]*"(?!cgra\.|")': "it has inline assembly",
    r"@llvm\.va_start": "it defines a function with a variable number of arguments",
    r"@llvm\.threadlocal": "it uses a thread-local variable",
}
# What came from the other target, or from options that the user would not give for speed.
_SETTINGS = re.compile(
    r' (optsize|minsize|ssp|sspstrong|sspreq|null_pointer_is_valid|uwtable(\(\w+\))?)(?= )| "'
    r'(target-cpu|target-features|tune-cpu|frame-pointer)"="[^"]*"'
)
_FUSABLE = ("fadd", "fsub", "fmul")


def pruned(module: Module, symbol: str) -> Module:
    """Only what the function may reach, and no inline assembly or constructors."""
    texts = {name: str(each) for name, each in module.functions.items()}
    texts |= {name: each.initial for name, each in module.variables.items()}
    aliases = {line: found[1] for line in module.lines if (found := _GLOBAL.match(line))}
    texts |= {unquote(name): line for line, name in aliases.items()}
    kept = set(_reached(texts, {symbol}))
    pointed_to = set[str]()
    if any(_INDIRECT_CALL.search(texts[name]) for name in kept):
        taken = set(map(unquote, _ADDRESS_TAKEN.findall("\n".join(texts.values()))))
        pointed_to = {name for name, each in module.functions.items() if each.blocks} & taken
        kept = set(_reached(texts, kept | pointed_to))
    lines = [line for line in module.lines if not line.startswith("module asm")]
    variables = {name: each for name, each in module.variables.items() if name in kept}
    return Module(
        [line for line in lines if line not in aliases or unquote(aliases[line]) in kept],
        dict(module.types),
        variables | _keeping(pointed_to),
        {name: each for name, each in module.functions.items() if name in kept},
        dict(module.metadata),
    )


def _keeping(functions: Set[str]) -> dict[str, Variable]:
    """A table of them, as the compiler cannot see that the run's data points to them."""
    listed = ", ".join(f"ptr @{quote(name)}" for name in sorted(functions))
    table = Variable("cgra.kept", ["constant"], f"[{len(functions)} x ptr]", f"[{listed}]", [])
    return {table.symbol: table} if functions else {}


def _reached(texts: dict[str, str], roots: Set[str]) -> Iterator[str]:
    seen = set(roots)
    pending = list(roots)
    while pending:
        yield (name := pending.pop())
        named = set(map(unquote, _GLOBAL.findall(texts[name]))) & texts.keys()
        pending += named - seen
        seen |= named


def retargeted(
    module: Module, kernel: Kernel, host: Host, rule: IndexRule, indices: Set[str] = frozenset()
) -> str:
    """Edits `module`. Indices get 32 bits: those by the `rule`, and the kernel function's own."""
    _require_portable(module)
    for function in module.functions.values():
        known = indices if function.symbol == kernel.symbol else set()
        narrow_indices(function, find_indices(function, rule) | known)
        if host.fused_multiply_add:
            _allow_fusing(function)
    if host.width == 32:
        widen_slots(module)
    drop_settings(module)
    module.lines = [line for line in module.lines if not line.startswith("target ")]
    _share_globals(module, kernel)
    _add_start(module, module.functions[kernel.symbol], host)
    return str(module)


def _require_portable(module: Module) -> None:
    code = "\n".join(str(each) for each in module.functions.values() if each.blocks)
    for pattern, reason in _NOT_FOR_RISCV.items():
        if re.search(pattern, code):
            raise NotCostedError(reason)


def _allow_fusing(function: Function) -> None:
    for block in function.blocks:
        for at, old in enumerate(block.instructions):
            if old.opcode in _FUSABLE:
                text = old.text.replace(f"= {old.opcode} ", f"= {old.opcode} contract ", 1)
                block.instructions[at] = IrInstruction(text)


def drop_settings(module: Module) -> None:
    for at, line in enumerate(module.lines):
        if line.startswith("attributes "):
            # IR from `clang -O0` has both words on every function.
            if " optnone " in line:
                line = line.replace(" optnone ", " ").replace(" noinline ", " ")
            module.lines[at] = _SETTINGS.sub("", line).replace("{", '{ "cgra"', 1)
    for name, node in module.metadata.items():
        if "emissionKind: " in node:
            lines_only = re.sub(r"emissionKind: \w+", "emissionKind: DebugDirectivesOnly", node)
            module.metadata[name] = lines_only


def _share_globals(module: Module, kernel: Kernel) -> None:
    """A variable is the run's own. A constant stays in the code, where the compiler can read it."""
    placed = {each.symbol for each in kernel.globals}
    for symbol, variable in module.variables.items():
        if symbol in placed and not variable.constant:
            aligned = [item for item in variable.suffix if item.startswith("align ")]
            prefix = ["external dso_local global"]
            module.variables[symbol] = Variable(symbol, prefix, variable.type, "", aligned)


def _add_start(module: Module, kernel: Function, host: Host) -> None:
    """The optimiser assumes nothing of a weak function, so it is neither inlined nor dropped."""
    linkages = ("internal", "private", "linkonce", "weak", "available_externally")
    kernel.prefix = ["weak", *(word for word in kernel.prefix if not word.startswith(linkages))]
    lines = [f"define void @{START}() {{"]
    arguments = []
    for number, parameter in enumerate(kernel.named_parameters):
        place = f"inttoptr (i64 {(PARAMETERS + PARAMETER_BYTES * number) % 2**host.width} to ptr)"
        lines.append(f"  %given.{number} = load {parameter.type}, ptr {place}, align 8")
        arguments.append(parameter._replace(text=f"%given.{number}"))
    if kernel.return_type == "void":
        lines.append(f"  {call_of(kernel, arguments)}")
    else:
        lines.append(f"  %result = {call_of(kernel, arguments)}")
        lines.append(f"  store {kernel.return_type} %result, ptr @{RESULT}")
    if kernel.return_type == "ptr" and host.width == 32:
        slot = f"ptr elementtype(i64) @{RESULT}"
        lines.append(f'  call void asm sideeffect "cgra.complete $0", "*m"({slot})')
    module.functions |= read_module("\n".join([*lines, "  ret void", "}"])).functions
    module.variables[RESULT] = Variable(RESULT, ["external dso_local global"], "[0 x i64]", "", [])
