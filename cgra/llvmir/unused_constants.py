"""Drops the constants that a program never names, as a linker would.

A library may bring megabytes of tables of which the program uses one. Each later step would read
and compile them all again.
"""

import re

from cgra.llvmir.syntax import NAME

_CONSTANT = re.compile(rf"(@{NAME}) = (?:\w+ )*?constant ")
# A string is matched whole, so that nothing in it is taken for the start of a name.
_GLOBAL = re.compile(rf'@{NAME}|"[^"]*"')
# Assembly names a symbol in its own way, and a section is reached through its bounds.
_HIDDEN_USE = re.compile(r" asm |@__start_")


def without_unused_constants(ir: str) -> str:
    """Of IR as LLVM prints it. All other lines stay as they are."""
    if _HIDDEN_USE.search(ir):
        return ir
    lines = ir.split("\n")
    unused = {
        found[1]: at
        for at, line in enumerate(lines)
        if (found := _CONSTANT.match(line)) and not line.startswith("@llvm.")
    }
    definitions = set(unused.values())
    pending = [line for at, line in enumerate(lines) if at not in definitions]
    while pending:
        for name in _GLOBAL.findall(pending.pop()):
            if name in unused:
                pending.append(lines[unused.pop(name)])
    dropped = set(unused.values())
    return "\n".join(line for at, line in enumerate(lines) if at not in dropped)
