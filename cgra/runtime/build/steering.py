"""Finds where a host program needs a launch's results in order to know what to launch next.

A sum that is only stored, or handed to the next launch as a first value, need not hold up that
launch's transfers: a compiler can queue them before it waits. A result that decides a branch, an
address or a region does hold them up. This is taint analysis on the SSA values. What passes
through memory is followed while the program runs, in support_coherence.c.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import NAME
from cgra.runtime.build.instrumenting import callee, is_call

_LOCAL = re.compile(f"%{NAME}")
_SLOT = re.compile(r"getelementptr i64, ptr %cgra\.loop\.(\d+)\.(ins|outs), i64 (\d+)$")
_BRANCHES = ("br", "switch", "indirectbr", "ret")


def steered_instructions(
    function: Function, positions: Sequence[Collection[int]], defined: set[str]
) -> set[IrInstruction]:
    """Those that cannot wait.

    `positions` has, for each loop, the live-ins that its transfers depend on. `defined` are the
    module's own functions, which may branch.
    """
    instructions = list(function.instructions())
    results = set[str]()
    deciding = set[str]()
    for each in instructions:
        if slot := _SLOT.search(each.text):
            if slot[2] == "outs":
                results.add(each.result)
            elif int(slot[3]) in positions[int(slot[1])]:
                deciding.add(each.result)
    tainted = _made_from(results, instructions) - results

    def is_steered(each: IrInstruction) -> bool:
        if tainted.isdisjoint(_used(each)):
            return False
        if each.opcode in ("load", "store"):
            address = each.operands[-1].text
            return address in tainted or address in deciding
        if is_call(each):
            has_pointers = any(operand.type == "ptr" for operand in each.operands)
            return has_pointers or not callee(each) or callee(each) in defined
        return each.opcode in _BRANCHES

    return set(filter(is_steered, instructions))


def _used(instruction: IrInstruction) -> list[str]:
    return [name for name in _LOCAL.findall(instruction.text) if name != instruction.result]


def _made_from(values: set[str], instructions: Sequence[IrInstruction]) -> set[str]:
    users = defaultdict[str, list[str]](list)
    for each in instructions:
        for name in _used(each) if each.result else ():
            users[name].append(each.result)
    found = set(values)
    pending = list(values)
    while pending:
        for user in users[pending.pop()]:
            if user not in found:
                found.add(user)
                pending.append(user)
    return found
