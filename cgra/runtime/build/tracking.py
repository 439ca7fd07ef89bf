"""Moves a program's variables to where the runtime can see them, as a linker or loader might.

No instruction that computes anything is changed.
"""

import re
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from cgra.frontend.c.symbols import source_name
from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.floats import short_name
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function, Module, Variable
from cgra.llvmir.syntax import NAME, quote, unquote
from cgra.runtime.build.statics import StaticObject
from cgra.runtime.data.elements import Dtype, scalar_type
from cgra.runtime.native.layout import control_field

DECLARATIONS = (
    "declare ptr @cgra_stack(i64, i64, i64, i64)",
    "declare ptr @cgra_stack_mark()",
    "declare void @cgra_stack_release(ptr)",
    "declare void @cgra_copy(ptr, ptr, i64)",
)
# These hold addresses of code and of the machine's stack, which differ between programs.
_MACHINE_STATE = re.compile(r"__jmp_buf_tag|__va_list")
_ALLOCATORS = re.compile(r"@(\w*alloc|\w*memalign|strdup|_Zn[wa]m\w*)")


class Site(NamedTuple):
    """A place in the source. That of a local variable has its name and, if it is plain, type."""

    place: str = ""
    name: str = ""
    dtype: Dtype | None = None
    extents: tuple[int, ...] = ()
    # The symbol of the function that has the local variable.
    function: str = ""


class Sites:
    """Numbers sites, so that native code can name one with a word."""

    def __init__(self) -> None:
        self._numbers = {Site(): 0}
        self._sites = [Site()]

    def number(self, site: Site) -> int:
        if site not in self._numbers:
            self._numbers[site] = len(self._sites)
            self._sites.append(site)
        return self._numbers[site]

    def __getitem__(self, number: int) -> Site:
        return self._sites[number] if number < len(self._sites) else Site()

    def mark(self, place: str) -> IrInstruction:
        """An instruction that records where the program is."""
        target = control_field("site")
        return IrInstruction(f"store volatile i64 {self.number(Site(place))}, {target}")


def movable(module: Module) -> list[Variable]:
    """The globals, except those that a table of relative offsets ties to the code."""
    tied = {
        unquote(name)
        for variable in module.variables.values()
        if "ptrtoint" in variable.initial and "trunc" in variable.initial
        for name in re.findall(rf"@({NAME})", variable.initial)
    }
    variables = module.variables.values()
    return [v for v in variables if v.initial and v.symbol not in tied and v.symbol[:5] != "llvm."]


def alignment(text: str) -> int:
    stated = re.search(r"\balign (\d+)", text)
    return int(stated[1]) if stated else 16


def move_globals(module: Module, regions: Mapping[str, StaticObject]) -> list[str]:
    """Leave each global for the linker to place. Returns the code that gives it its first value."""
    code = []
    for symbol in regions.keys() & module.variables.keys():
        variable = module.variables[symbol]
        first = f"cgra.first.{symbol}"
        aligned = [item for item in variable.suffix if item.startswith("align ")]
        module.variables[symbol] = Variable(symbol, ["external global"], variable.type, "", aligned)
        if variable.initial != "zeroinitializer":
            module.variables[first] = Variable(
                first, ["private constant"], variable.type, variable.initial, []
            )
            size = regions[symbol].size
            code += [f"call void @cgra_copy(ptr @{quote(symbol)}, ptr @{quote(first)}, i64 {size})"]
    return code


def locals_of(module: Module) -> set[tuple[str, str]]:
    return {
        (function.symbol, instruction.result)
        for function in module.functions.values()
        for instruction in function.instructions()
        if instruction.opcode == "alloca" and not _MACHINE_STATE.search(instruction.detail)
    }


class LocalMover:
    """Takes the `wanted` allocas from the runtime's stack, and notes where blocks are allocated."""

    def __init__(self, module: Module, sites: Sites, wanted: Set[tuple[str, str]]) -> None:
        self._layout = DataLayout(module.types)
        self._debug = DebugInfo(module)
        self._sites = sites
        self._wanted = wanted

    def move(self, function: Function) -> None:
        copies = list(self._copy_by_value(function))
        has_frame = bool(copies) or any(self._moves(function, i) for i in function.instructions())
        for block in function.blocks:
            block.instructions = [
                new for old in block.instructions for new in self._rewrite(function, old, has_frame)
            ]
        if has_frame:
            opening = ["%cgra.frame = call ptr @cgra_stack_mark()", *copies]
            function.blocks[0].instructions[:0] = map(IrInstruction, opening)

    def _moves(self, function: Function, instruction: IrInstruction) -> bool:
        key = (function.symbol, instruction.result)
        return instruction.opcode == "alloca" and key in self._wanted

    def _rewrite(
        self, function: Function, old: IrInstruction, has_frame: bool
    ) -> list[IrInstruction]:
        callee = old.detail if old.opcode in ("call", "invoke") else ""
        if self._moves(function, old):
            count = old.operands[0] if old.operands else Value("i64", "1")
            lines = self._allocate(function, old.result, old.detail, count, alignment(old.text))
        elif old.opcode in ("ret", "resume") and has_frame:
            lines = ["call void @cgra_stack_release(ptr %cgra.frame)", old.text]
        elif callee.startswith("@llvm.stacksave"):
            lines = [f"{old.result} = call ptr @cgra_stack_mark()"]
        elif callee.startswith("@llvm.stackrestore"):
            lines = [f"call void @cgra_stack_release({old.operands[0]})"]
        elif callee.startswith("@llvm.threadlocal.address"):
            lines = [f"{old.result} = getelementptr i8, {old.operands[0]}, i64 0"]
        elif callee.startswith("@llvm.lifetime."):
            lines = []
        else:
            allocates = _ALLOCATORS.fullmatch(callee)
            return [self._sites.mark(self._debug.place(old)), old] if allocates else [old]
        return [IrInstruction(line) for line in lines]

    def _copy_by_value(self, function: Function) -> Iterator[str]:
        """A struct that is passed by value lies on the machine's stack, so it needs a copy."""
        for index, parameter in enumerate(function.parameters):
            if by_value := next((a for a in parameter.attributes if a.startswith("byval(")), ""):
                type = by_value[len("byval(") : -1]
                given = f"%cgra.given.{index}"
                function.parameters[index] = parameter._replace(text=given)
                yield from self._allocate(function, parameter.text, type, Value("i64", "1"), 64)
                size = self._layout.size(type)
                yield f"call void @cgra_copy(ptr {parameter.text}, ptr {given}, i64 {size})"

    def _allocate(
        self, function: Function, result: str, type: str, count: Value, align: int
    ) -> list[str]:
        name = unquote(result[1:])
        size = self._layout.size(type)
        extents = []
        while repeated := sequence(type):
            extents.append(repeated[0])
            type = repeated[1]
        place = source_name(self._debug, function)
        dtype = scalar_type(short_name(type))
        variable = Site(place, name.partition(".")[0], dtype, tuple(extents[1:]), function.symbol)
        site = self._sites.number(variable)
        wide = f"%{quote(f'cgra.count.{name}')}"
        return [
            f"{wide} = {'bitcast' if count.type == 'i64' else 'zext'} {count} to i64",
            f"{result} = call ptr @cgra_stack(i64 {wide}, i64 {size}, i64 {align}, i64 {site})",
        ]
