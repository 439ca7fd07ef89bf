"""Edits the IR that `mlir-translate` gives, until it says as much as a C compiler's would."""

import re
from pathlib import Path

from cgra.frontend.c import linking
from cgra.frontend.mlir.caller import CALLER
from cgra.frontend.mlir.generic_form import FILE, as_string
from cgra.frontend.mlir.parameters import replace_descriptors
from cgra.frontend.mlir.signature import MlirSignature
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block, Function, Module
from cgra.llvmir.reader import read_module

_ADDRESS_SPACE = re.compile(r" addrspace\(\d+\)")
_UNMARKED = re.compile(r"^%\d+ = (getelementptr|add|mul) (?!inbounds|nuw|nsw)")


def kernel_ir(translated: str, signature: MlirSignature, path: Path, steps_forward: bool) -> str:
    """A module `steps_forward` if none of its strides can be negative."""
    # All arrays are in one memory.
    flat = _ADDRESS_SPACE.sub("", translated).replace(" addrspacecast ", " bitcast ")
    module = read_module(linking.link([(path, flat.encode())]))
    for function in module.functions.values():
        _mark_loops(module, function)
        if steps_forward:
            for block in function.blocks:
                _mark_addresses(block)
    replace_descriptors(module.functions[CALLER], signature)
    _expose_globals(module)
    for name, node in module.metadata.items():
        module.metadata[name] = node.replace(f'"{FILE}"', as_string(path.name))
    # This takes the descriptors apart, which would hide the indices from the host's compile.
    return linking.run_passes(str(module), "instruction_combine")


def _mark_loops(module: Module, function: Function) -> None:
    """A loop is named after the branch into it, which has the line of the `for` or `linalg` op."""
    entered_from: dict[str, IrInstruction] = {}
    passed = set()
    free = max((int(name[1:]) for name in module.metadata), default=0) + 1
    for block in function.blocks:
        passed.add(block.label)
        for target in block.terminator.labels:
            entry = entered_from.setdefault(target, block.terminator)
            start = entry.attachments.get("dbg")
            if target in passed and start and "llvm.loop" not in block.terminator.attachments:
                module.metadata[f"!{free}"] = f"distinct !{{!{free}, {start}}}"
                marked = f"{block.terminator.text}, !llvm.loop !{free}"
                block.instructions[-1] = IrInstruction(marked)
                free += 1


def _mark_addresses(block: Block) -> None:
    """An access stays in its memref, so its address cannot wrap. Only new versions say so.

    Between a memref's pointer and the address stands the sum of the indices times the strides.
    """
    positions = {each.result: at for at, each in enumerate(block.instructions)}
    for at, access in enumerate(block.instructions):
        if access.opcode not in ("load", "store"):
            continue
        address = block.instructions[at - 1]
        if address.opcode != "getelementptr" or address.result != access.operands[-1].text:
            continue
        first = positions.get(address.operands[0].text, at - 2) + 1
        steps = block.instructions[first : at - 1]
        if any(each.opcode not in ("add", "mul", "extractvalue") for each in steps):
            first = at - 1
        for position in range(first, at):
            text = _UNMARKED.sub(_marked, block.instructions[position].text)
            block.instructions[position] = IrInstruction(text)


def _marked(op: re.Match[str]) -> str:
    return op[0] + ("inbounds nuw " if op[1] == "getelementptr" else "nuw nsw ")


def _expose_globals(module: Module) -> None:
    """So that `globals:` can set them. As in C, one with no values starts as zeros."""
    for variable in module.variables.values():
        if variable.initial and not variable.constant:
            variable.prefix = ["global"]
        if variable.initial in ("undef", "poison"):
            variable.initial = "zeroinitializer"
