"""Instruments a program for the checked run, which tells the kernel's own faults from ours.

That run checks every access and division, knows its source line, and counts instructions.
"""

import re
from collections.abc import Iterator

from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.floats import short_name
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Block, Function, Module
from cgra.llvmir.syntax import NAME
from cgra.runtime.build.tracking import Site, Sites
from cgra.runtime.build.undefined import Temporaries
from cgra.runtime.data.elements import STORED
from cgra.runtime.native.layout import control_field

DECLARATIONS = (
    "declare void @cgra_check(ptr, ptr, i64, i64, i64)",
    "declare void @cgra_check_division(i64, i64, i64)",
    "declare void @cgra_unreachable()",
)
_ANY_TYPE = 1 << len(STORED)
_BLOCK_FUNCTION = re.compile(r"@(?:llvm\.)?(memcpy|memmove|memset|memcmp|bcmp)(\..*)?")
_FREE_OF_COST = re.compile(r"@llvm\.(lifetime|assume|dbg|experimental\.noalias)")
_LEADING = ("phi", "landingpad")


def add_checks(module: Module, sites: Sites) -> None:
    debug = DebugInfo(module)
    layout = DataLayout(module.types)
    for function in module.functions.values():
        checker = _Checker(function, debug, layout, sites)
        for block in function.blocks:
            block.instructions = list(checker.checked(block))


class _Checker:
    def __init__(
        self, function: Function, debug: DebugInfo, layout: DataLayout, sites: Sites
    ) -> None:
        self._debug = debug
        self._layout = layout
        self._sites = sites
        self._definitions = {each.result: each for each in function.instructions() if each.result}
        self._out = Temporaries()

    def checked(self, block: Block) -> Iterator[IrInstruction]:
        yield from (each for each in block.instructions if each.opcode in _LEADING)
        place = next(filter(None, map(self._debug.place, reversed(block.instructions))), "")
        self._count(block, place)
        for instruction in (each for each in block.instructions if each.opcode not in _LEADING):
            self._check(instruction, self._debug.place(instruction) or place)
            yield from map(IrInstruction, self._out.lines)
            yield instruction
            self._out.lines.clear()

    def _count(self, block: Block, place: str) -> None:
        real = [i for i in block.instructions if i.opcode != "phi" and not _is_hint(i)]
        total = control_field("instructions")
        before = self._out.value(f"load volatile i64, {total}")
        self._out.do(
            f"store volatile i64 {self._out.value(f'add i64 {before}, {len(real)}')}, {total}"
        )
        if place:
            self._out.do(self._sites.mark(place).text)

    def _check(self, instruction: IrInstruction, place: str) -> None:
        opcode = instruction.opcode
        if opcode == "load":
            self._access(instruction.operands[0], self._bytes(instruction.type), 0, place)
        elif opcode == "store":
            value, address = instruction.operands
            name = short_name(value.type)
            stored = 1 << STORED.index(name) if name in STORED else _ANY_TYPE
            self._access(address, self._bytes(value.type), stored, place)
        elif is_division(instruction):
            self._division(instruction, place)
        elif opcode == "unreachable":
            self._out.do("call void @cgra_unreachable()")
        elif opcode in ("call", "invoke"):
            self._call(instruction, place)

    def _call(self, call: IrInstruction, place: str) -> None:
        if (function := _BLOCK_FUNCTION.fullmatch(call.detail)) and len(call.operands) >= 3:
            first, second, length = call.operands[:3]
            size = self._out.resize(length.text, int(length.type[1:]), 64)
            self._access(first, size, 0 if "cmp" in function[1] else _ANY_TYPE, place)
            if second.type == "ptr":
                self._access(second, size, 0, place)
        elif place and not call.detail.startswith("@llvm."):
            self._out.do(self._sites.mark(place).text)

    def _bytes(self, type: str) -> str:
        odd = re.fullmatch(r"i(\d+)", type)
        return str((int(odd[1]) + 7) // 8 if odd else self._layout.size(type))

    def _access(self, address: Value, size: str, stored: int, place: str) -> None:
        site = self._sites.number(Site(place))
        root = self._root(address.text)
        self._out.do(
            f"call void @cgra_check(ptr {root}, {address}, i64 {size}, i64 {stored}, i64 {site})"
        )

    def _division(self, division: IrInstruction, place: str) -> None:
        (dividend, divisor), out = division.operands, self._out
        by_zero = out.value(f"icmp eq {divisor}, 0")
        overflows = "false"
        if division.opcode[0] == "s":
            lowest = out.value(f"icmp eq {dividend}, {-(1 << int(dividend.type[1:]) - 1)}")
            overflows = out.value(f"and i1 {lowest}, {out.value(f'icmp eq {divisor}, -1')}")
        flags = ", ".join(f"i64 {out.resize(flag, 1, 64)}" for flag in (by_zero, overflows))
        out.do(f"call void @cgra_check_division({flags}, i64 {self._sites.number(Site(place))})")

    def _root(self, pointer: str) -> str:
        """The one pointer that this one stems from, or else the phi or select that gives it."""
        pointer = self._base(pointer)
        seen = {pointer}
        waiting = [pointer]
        roots = set[str]()
        while waiting and len(roots) < 2:
            source = self._definitions.get(current := waiting.pop())
            if source is None or source.opcode not in ("phi", "select"):
                roots.add(current)
                continue
            fresh = {self._base(each.text) for each in source.operands if each.type == "ptr"} - seen
            seen |= fresh
            waiting += fresh
        return roots.pop() if len(roots) == 1 else pointer

    def _base(self, pointer: str) -> str:
        for _ in self._definitions:
            step = self._definitions.get(pointer)
            if step is None or step.opcode != "getelementptr":
                break
            pointer = step.operands[0].text
        variable = pointer.startswith("getelementptr") and re.search(f"@{NAME}", pointer)
        return variable[0] if variable else pointer


def is_division(instruction: IrInstruction) -> bool:
    return instruction.opcode in ("sdiv", "udiv", "srem", "urem") and instruction.type[0] == "i"


def _is_hint(instruction: IrInstruction) -> bool:
    return instruction.opcode == "call" and bool(_FREE_OF_COST.match(instruction.detail))
