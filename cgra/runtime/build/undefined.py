"""Instruments a program to note the first value that C leaves undefined, which may explain why
the two sides differ. Such a value is no fault in itself: clang hoists ops out of their guards.
"""

import re
from collections.abc import Iterator

from cgra.dfg.ops.llvm_text import Emitter
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module
from cgra.runtime.build.tracking import Site, Sites

DECLARATIONS = ("declare void @cgra_note_undefined(i64, i64)",)


class Temporaries(Emitter):
    """An emitter of the code that instrumentation adds.

    Its names cannot meet those of the program.
    """

    def fresh(self, stem: str = "v") -> str:
        return super().fresh("cgra.check")


def add_notes(module: Module, sites: Sites) -> None:
    debug = DebugInfo(module)
    out = Temporaries()

    def noted(instruction: IrInstruction) -> Iterator[IrInstruction]:
        out.lines.clear()
        if found := _undefined(out, instruction):
            site = sites.number(Site(debug.place(instruction), found[1]))
            flag = out.resize(found[0], 1, 64)
            out.do(f"call void @cgra_note_undefined(i64 {flag}, i64 {site})")
        yield from (*map(IrInstruction, out.lines), instruction)

    for function in module.functions.values():
        for block in function.blocks:
            block.instructions = [new for old in block.instructions for new in noted(old)]


def _undefined(out: Emitter, instruction: IrInstruction) -> tuple[str, str] | None:
    """The condition under which the result is undefined, and the words for it."""
    opcode = instruction.opcode
    type = instruction.type
    if not re.fullmatch(r"i\d+", type):
        return None
    width = int(type[1:])
    operands = instruction.operands
    if opcode in ("shl", "lshr", "ashr") and not operands[1].text.isdigit():
        return out.value(f"icmp uge {operands[1]}, {width}"), "shifts by the type's width or more"
    if opcode in ("add", "sub", "mul", "shl") and "nsw" in instruction.flags:
        wide = f"i{2 * width}"
        left, right = (out.resize(each.text, width, 2 * width, True) for each in operands)
        exact = out.value(f"{opcode} {wide} {left}, {right}")
        kept = out.resize(out.resize(exact, 2 * width, width), width, 2 * width, True)
        return out.value(f"icmp ne {wide} {exact}, {kept}"), "overflows a signed integer"
    if opcode in ("fptosi", "fptoui") and operands[0].type in FLOATS and width <= 64:
        value = operands[0].text
        if operands[0].type != "double":
            value = out.value(f"fpext {operands[0]} to double")
        low, high = (-(2 ** (width - 1)), 2 ** (width - 1)) if opcode == "fptosi" else (0, 2**width)
        below = out.value(
            f"fcmp {'ult' if low - 1.0 == low else 'ule'} double {value}, {low - 1}.0"
        )
        outside = out.value(f"or i1 {below}, {out.value(f'fcmp uge double {value}, {high}.0')}")
        return outside, "converts a floating-point value to an integer type that cannot hold it"
    return None
