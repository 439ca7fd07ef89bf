"""The steps from a `.mlir` file to the IR of one function with C's kind of parameters.

`mlir-opt` runs three times: to read the file, to give tensors their memory, and to lower the rest.
Between those we edit its generic form, and after them the IR.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cgra.errors import InputError
from cgra.frontend.kernel import Source, StandIn
from cgra.frontend.mlir import passes
from cgra.frontend.mlir.caller import CALLER, BufferizedCaller, caller_of, with_plain_memory
from cgra.frontend.mlir.generic_form import (
    FilePosition,
    position_of,
    read_op,
    top_level_ops,
    with_plain_positions,
)
from cgra.frontend.mlir.llvm_ir import kernel_ir
from cgra.frontend.mlir.parameters import descriptions
from cgra.frontend.mlir.signature import kernel_function, signature_of
from cgra.frontend.mlir.source_file import LOWER_FIRST, MlirFile
from cgra.frontend.mlir.tools import MlirTools, RejectedError, find_tools
from cgra.frontend.translation import Translation

# A stride that is not a constant is written as a negative number too.
_BACKWARD_STRIDE = re.compile(r"static_strides = array<i64:[^>]*-")
_LOWERED = ("llvm.", "builtin.module")
_LEFT_BY_OTHERS = "builtin.unrealized_conversion_cast"


def fingerprint(source: Source) -> list[str]:
    """A file that is missing gets that message first."""
    return find_tools(source.path).fingerprint() if source.stand_in or source.path.exists() else []


def translate(source: Source) -> Translation:
    if source.entry:
        raise InputError(
            f"{source.path}: 'entry' is for whole programs in C", "name the kernel with 'function'"
        )
    file = MlirFile(source)
    tools = find_tools(source.path)
    with _blamed(file, tools, is_as_written=True):
        written = top_level_ops(tools.optimise(file.text))
    signature = signature_of(kernel_function(written, source.function, file), file)

    # A module in the module has no code of ours, but such as the transform dialect's scripts.
    code = [line for op in written if op.name != "builtin.module" for line in op.private_lines()]
    with _blamed(file, tools):
        module = _module([*code, *caller_of(signature)], file)
        buffered = top_level_ops(tools.optimise(module, passes.to_buffers(tools.flags, module)))
        (function,) = (op for op in buffered if op.symbol == CALLER)
        caller = BufferizedCaller(function, signature, file)
        extents = caller.extents()

        others = (line for op in buffered if op is not function for line in op.lines)
        code = [*others, *caller.with_outputs()]
        module = _module(with_plain_memory(code, signature.position), file)
        lowered = tools.optimise(module, passes.to_llvm(tools.flags, module))
        _require_lowered(lowered, file, tools)
        translated = tools.to_llvm_ir(f"{lowered}\n{file.resources}")
    steps_forward = not _BACKWARD_STRIDE.search(module)
    ir = StandIn(kernel_ir(translated, signature, source.path, steps_forward), "ir")
    return Translation(ir, CALLER, descriptions(signature, extents), {"name": signature.name})


def _module(lines: Iterable[str], file: MlirFile) -> str:
    return "\n".join(["module {", *with_plain_positions(list(lines)), "}", file.resources])


@contextmanager
def _blamed(file: MlirFile, tools: MlirTools, is_as_written: bool = False) -> Iterator[None]:
    try:
        yield
    except RejectedError as error:
        raise file.rejection(str(error), f"MLIR {tools.version}", is_as_written) from None


def _require_lowered(module: str, file: MlirFile, tools: MlirTools) -> None:
    lines = module.split("\n")
    ops = filter(None, map(read_op, lines))
    if left := [op for op in ops if not op.name.startswith(_LOWERED)]:
        op = next((op for op in left if op.name != _LEFT_BY_OTHERS), left[0])
        # An op with a region has its position after that.
        position = next(
            filter(None, map(position_of, lines[lines.index(op.line) :])), FilePosition()
        )
        problem = f"MLIR {tools.version} cannot lower '{op.name}' to LLVM"
        raise file.error(position, problem, LOWER_FIRST)
