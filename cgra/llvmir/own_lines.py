"""Replaces a module's debug information with numbered lines, to follow code through a compile."""

import re
from collections.abc import Iterable

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module

_ATTACHMENT = re.compile(r", !(dbg|llvm\.loop|heapallocsite|DIAssignID) !\d+")


def replace_debug_info(
    module: Module, function: Function, points: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], str]:
    """Returns a location in `function` for each line and column, for its instructions to take."""
    _strip(module)

    first = max((int(name[1:]) for name in module.metadata), default=0) + 1
    file, unit, type, subprogram, version = (f"!{first + k}" for k in range(5))
    locations = {point: f"!{number}" for number, point in enumerate(points, first + 5)}
    module.metadata |= {
        file: '!DIFile(filename: "lines", directory: "")',
        unit: f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: 1)",
        type: "!DISubroutineType(types: !{})",
        subprogram: f'distinct !DISubprogram(name: "lines", file: {file}, type: {type}, '
        f"spFlags: DISPFlagDefinition, unit: {unit})",
        version: '!{i32 2, !"Debug Info Version", i32 3}',
    }
    for (line, column), name in locations.items():
        module.metadata[name] = f"!DILocation(line: {line}, column: {column}, scope: {subprogram})"
    module.lines += [f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}"]
    function.suffix += ["!dbg", subprogram]
    return locations


def _strip(module: Module) -> None:
    named = ("!llvm.dbg.cu ", "!llvm.module.flags ")
    module.lines = [line for line in module.lines if not line.startswith(named)]
    for variable in module.variables.values():
        variable.suffix = [item for item in variable.suffix if not item.startswith("!dbg")]
    for function in module.functions.values():
        for words in (function.prefix, function.suffix):
            if "!dbg" in words:
                del words[words.index("!dbg") : words.index("!dbg") + 2]
        for block in function.blocks:
            texts = (_ATTACHMENT.sub("", each.text) for each in block.instructions)
            block.instructions = list(map(IrInstruction, texts))
