"""Keeps the local arrays of a scheduled kernel where the reference has them.

Both sides allocate their objects in one order, so that they have the same addresses. But once a
short loop is unrolled, LLVM may keep a local array in registers, which would move all that follow.
"""

from dataclasses import replace

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module
from cgra.nest.extent import NestExtent


def drop_lifetimes(extent: NestExtent) -> None:
    """An array that is declared within the nest is now shared by iterations that overlap."""

    def marked(each: IrInstruction) -> str:
        is_mark = each.opcode == "call" and "@llvm.lifetime." in each.text
        return each.operands[-1].text if is_mark else ""

    blocks = extent.cfg.in_order(extent.blocks)
    if arrays := {marked(each) for block in blocks for each in block.instructions} - {""}:
        for block in extent.cfg.function.blocks:
            block.instructions = [each for each in block.instructions if marked(each) not in arrays]


def align_objects(reference: Module, host: Module, kernel: str) -> bool:
    """Declares in `host` the objects that only the reference has. False if that is not enough."""
    _declare_missing(reference.functions[kernel], host.functions[kernel])
    host.types = reference.types | host.types
    missing = [each for name, each in reference.variables.items() if name not in host.variables]
    if any("@" in each.initial for each in missing):
        return False
    for each in missing:
        # Such as a table that was folded away. Its debug information stays behind.
        suffix = [word for word in each.suffix if not word.startswith("!")]
        host.variables[each.symbol] = replace(each, suffix=suffix)
    both = reference.variables.keys() & host.variables.keys()
    are_same = (reference.variables[each].initial == host.variables[each].initial for each in both)
    return all(are_same) and _locals_in(reference) == _locals_in(host)


def _declare_missing(reference: Function, host: Function) -> None:
    def is_fixed(each: IrInstruction) -> bool:
        return each.opcode == "alloca" and not each.operands

    wanted = list(filter(is_fixed, reference.blocks[0].instructions))
    entry = host.blocks[0]
    present = {each.result: each for each in entry.instructions if is_fixed(each)}
    if len(wanted) <= len(present) or not present.keys() <= {each.result for each in wanted}:
        return
    declared = [
        present.get(each.result)
        or IrInstruction(f"%cgra.unused.{at} = alloca {each.detail}{_alignment(each)}")
        for at, each in enumerate(wanted)
    ]
    entry.instructions = declared + [each for each in entry.instructions if not is_fixed(each)]


def _alignment(alloca: IrInstruction) -> str:
    return "".join(f", {each}" for each in alloca.text.split(", ") if each.startswith("align "))


def _locals_in(module: Module) -> list[tuple[str, str, str]]:
    code = ((f.symbol, each) for f in module.functions.values() for each in f.instructions())
    return [(f, each.detail, _alignment(each)) for f, each in code if each.opcode == "alloca"]
