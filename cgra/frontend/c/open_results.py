"""Chooses one result wherever LLVM leaves it open, so that the CPU and the array can agree."""

import re

from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.instruction import FAST_MATH, IrInstruction
from cgra.llvmir.module import Function, Module
from cgra.llvmir.reader import read_module
from cgra.llvmir.syntax import NAME, suffixed

_FLAGGED = re.compile(rf"^((?:%{NAME} = )?(?:tail )?\w+)(?: (?:{'|'.join(FAST_MATH)}))+ ")
_UNDEFINED = re.compile(r'("[^"]*")|(?<= )undef(?=[, )]|$)')
_EXTREME = re.compile(r"@llvm\.(minnum|maxnum)\.(b?f16|f32|f64)")
# LLVM may give either of two zeros. This gives the first, as the op table does.
_PINNED_EXTREME = """\
define internal {type} @cgra.{name}.{suffix}({type} %a, {type} %b) alwaysinline memory(none) {{
entry:
  %better = fcmp {condition} {type} %b, %a
  %missing = fcmp uno {type} %a, %a
  %second = or i1 %better, %missing
  %result = select i1 %second, {type} %b, {type} %a
  ret {type} %result
}}
"""
_MEMSET = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"


def drop_fast_math(function: Function) -> None:
    for block in function.blocks:
        for at, instruction in enumerate(block.instructions):
            if _FLAGGED.match(instruction.text):
                block.instructions[at] = IrInstruction(_FLAGGED.sub(r"\1 ", instruction.text))


def clear_local_arrays(module: Module, function: Function) -> None:
    """Those declared at its top. The optimiser would delete a loop that reads one that is unset."""
    entry = function.blocks[0]
    layout = DataLayout(module.types)
    arrays = {
        each.result: layout.size(each.detail)
        for each in entry.instructions
        if each.opcode == "alloca" and each.detail.startswith("[") and not each.operands
    }
    for at, each in reversed(list(enumerate(entry.instructions))):
        is_start = each.opcode == "call" and each.detail.startswith("@llvm.lifetime.start")
        if is_start and (array := each.operands[-1]).text in arrays:
            module.functions = read_module(_MEMSET).functions | module.functions
            clear = f"call void @llvm.memset.p0.i64({array}, i8 0, i64 {arrays[array.text]}, i1 0)"
            entry.instructions.insert(at + 1, IrInstruction(clear))


def pin_results(module: Module) -> None:
    for function in list(module.functions.values()):
        for block in function.blocks:
            block.instructions = [
                _defined(each) for old in block.instructions for each in _rounded(module, old)
            ]


def _defined(instruction: IrInstruction) -> IrInstruction:
    """A variable that is read before it is set has 0."""
    if " undef" not in instruction.text:
        return instruction
    return IrInstruction(
        _UNDEFINED.sub(lambda word: word[1] or "zeroinitializer", instruction.text)
    )


def _rounded(module: Module, call: IrInstruction) -> list[IrInstruction]:
    if call.opcode != "call" or "@llvm." not in call.text:
        return [call]
    if call.detail.startswith("@llvm.fmuladd."):
        (a, b, c) = call.operands
        place = call.attachments.get("dbg")
        attached = f", !dbg {place}" if place else ""
        product = suffixed(call.result, "product")
        return [
            IrInstruction(f"{product} = fmul {a}, {b.text}{attached}"),
            IrInstruction(f"{call.result} = fadd {a.type} {product}, {c.text}{attached}"),
        ]
    if extreme := _EXTREME.fullmatch(call.detail):
        name, suffix = extreme.groups()
        condition = "olt" if name == "minnum" else "ogt"
        text = _PINNED_EXTREME.format(type=call.type, name=name, suffix=suffix, condition=condition)
        module.functions |= read_module(text).functions
        return [IrInstruction(call.text.replace("@llvm.", "@cgra.", 1))]
    return [call]
