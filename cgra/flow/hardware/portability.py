"""Refuses a kernel that would mean something else on a 32-bit RISC-V host.

Its programs and its host's part come from a compile for this 64-bit machine. On RV32, pointers and
`long` have 32 bits, and a plain `char` has no sign. Types show the first, and a compile with each
kind of `char` the second. What is left, such as a `size_t` that wraps, shows only on data: so the
kernel as RV32 sees it is also run on the config's inputs.

IR, and so MLIR or a network, has one meaning on any host, and the file keeps it. Only its data's
layout can differ.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path

from cgra.backends.c.signature import layers
from cgra.cost.host.compile.retarget import pruned
from cgra.errors import CgraError, InputError, UnsupportedError
from cgra.flow.compiling import source_of
from cgra.flow.config.job import Job
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.hardware.ir_signature import has_c_types
from cgra.frontend.c import clang, linking
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Kernel
from cgra.frontend.translation import is_translated
from cgra.llvmir.debug_info import DebugInfo, MetadataNode
from cgra.llvmir.module import Module
from cgra.llvmir.reader import read_module
from cgra.runtime.data.inputs import Data, Inputs
from cgra.runtime.execute import execute
from cgra.runtime.request import Answer

_ALWAYS_64_BITS = re.compile(r"_*u?int(_least|_fast)?64_t|_*u?intmax_t")
_SIZES = re.compile(r"s?size_t|ptrdiff_t|u?intptr_t")
_WORD_SIZED = ("long", "unsigned long", "long double", "wchar_t")
_TARGET = re.compile(rb'(?m)^target .*$| "target-(cpu|features)"="[^"]*"')
_INTERNAL = ("internal", "private")
_FIX = "use types of a fixed size and sign, such as int32_t, int64_t and uint8_t"


def require_portable_types(job: Job, kernel: Kernel) -> None:
    if kernel.symbol != kernel.name and not is_translated(kernel.path):
        raise UnsupportedError(
            f"{kernel.path}: '{kernel.name}' is no C function",
            'give the kernel as C, or as C++ with extern "C"',
        )
    if not has_c_types(kernel) and _keeps_pointers(kernel):
        raise UnsupportedError(
            f"{kernel.path}: '{kernel.name}' has pointers in memory, so its data's layout differs "
            "on RV32",
            "use indices",
        )
    written = read_module(kernel.written_ir)
    module = pruned(written, kernel.symbol)
    for problem in _type_problems(module, kernel.symbol):
        raise UnsupportedError(f"{kernel.path}: {problem}", _FIX)
    for name in _split_variables(written, module):
        raise UnsupportedError(
            f"{kernel.path}: '{kernel.name}' shares the static variable '{name}' with other "
            "functions, and its file for the chip would have a copy of its own",
            "remove `static`",
        )
    if _is_c(job) and _code(job, kernel, "-fsigned-char") != _code(job, kernel, "-funsigned-char"):
        raise UnsupportedError(
            f"{kernel.path}: '{kernel.name}' depends on the sign of plain `char`, and on RV32 that "
            "has none",
            "write `signed char` or `unsigned char`",
        )


def _is_c(job: Job) -> bool:
    source = source_of(job)
    return bool(clang.language_of(source.path, source))


def _keeps_pointers(kernel: Kernel) -> bool:
    module = pruned(read_module(kernel.ir), kernel.symbol)
    code = (each for function in module.functions.values() for each in function.instructions())
    return any(
        (each.opcode == "load" and each.type == "ptr")
        or (each.opcode == "store" and each.operands[0].type == "ptr")
        for each in code
    )


def require_same_results(job: Job, kernel: Kernel) -> None:
    """RV32's IR runs on this machine. Its pointers grow, which shows only where they are stored."""
    if not _is_c(job):
        return
    inputs = inputs_of(job, kernel)
    with tempfile.TemporaryDirectory(prefix="cgra-") as folder:
        path = Path(folder, f"{job.kernel_path.stem}.ll")
        path.write_text(_for_rv32(job, "-g", "-femit-all-decls", "-Xclang", "-disable-llvm-passes"))
        changes: dict[str, object] = {
            "kernel": str(path),
            "code": None,
            "sources": [],
            "function": kernel.name,
        }
        on_rv32 = replace(job, config=job.config.model_copy(update=changes))
        try:
            found = _outcome(on_rv32, compile_kernel(source_of(on_rv32)), inputs)
        except CgraError as error:
            problem = f"as RV32 sees it, '{kernel.name}' fails: {error.message}"
            raise UnsupportedError(f"{kernel.path}: {problem}", _FIX) from None
    for name, expected in _outcome(job, kernel, inputs).items():
        if found.get(name, expected) != expected:
            raise UnsupportedError(f"{kernel.path}: on RV32, {name} would differ", _FIX)


def _outcome(job: Job, kernel: Kernel, inputs: Sequence[Inputs]) -> dict[str, object]:
    answer = execute(cpu_request(job, kernel, inputs))
    assert isinstance(answer, Answer), "nothing is launched"
    trial = answer.trials[0]
    return {
        f"the result of '{kernel.name}'": repr(trial.returned),
        "the program's output": trial.stdout,
        **{f"'{name}'": _values(data) for name, data in trial.outputs.items()},
    }


def _values(data: Data) -> object:
    """A caller's own `long` has another size, but should have the same value."""
    return data.tolist() if data.dtype.kind in "iu" else data.tobytes()


def shared_variables(kernel: Kernel) -> Set[str]:
    """Those that other files can name."""
    variables = read_module(kernel.written_ir).variables
    return {name for name, each in variables.items() if not set(each.prefix) & set(_INTERNAL)}


def _for_rv32(job: Job, *flags: str) -> str:
    source = source_of(job)
    paths = (source.path, *source.sources)
    try:
        units = [clang.for_rv32(path, source, flags) for path in paths]
        return linking.link(
            [(path, _TARGET.sub(b"", unit)) for path, unit in zip(paths, units, strict=True)]
        )
    except InputError as error:
        raise UnsupportedError(f"for RV32, {error.message}", error.hint) from None


def _code(job: Job, kernel: Kernel, sign: str) -> list[str]:
    """The optimised instructions, without what only says how a `char` is passed."""
    module = pruned(read_module(_for_rv32(job, sign)), kernel.symbol)
    texts = (
        each.text for function in module.functions.values() for each in function.instructions()
    )
    return [re.sub(r" (signext|zeroext)|, ![\w.]+ !\d+|%[\w.]+|#\d+", "", text) for text in texts]


def _split_variables(whole: Module, reached: Module) -> Iterator[str]:
    others = "\n".join(
        str(each) for name, each in whole.functions.items() if name not in reached.functions
    )
    for name, variable in reached.variables.items():
        is_private = set(variable.prefix) & set(_INTERNAL) and not variable.constant
        if is_private and re.search(rf"@{re.escape(name)}(?![\w.])", others):
            yield name


def _type_problems(module: Module, symbol: str) -> Iterator[str]:
    debug = DebugInfo(module)
    types = _Types(debug)
    for variable in map(debug.variable, module.variables.values()):
        if found := types.in_memory(debug.follow(variable, "type")):
            yield f"'{variable.text('name')}' holds {found}, so its layout differs on RV32"
    for function in module.functions.values():
        subprogram = debug.subprogram(function)
        variables = [debug[each] for each in debug.follow(subprogram, "retainedNodes").items]
        returned = debug.follow(debug.follow(subprogram, "type"), "types").items[:1]
        named = [(f"'{each.text('name')}'", debug.follow(each, "type")) for each in variables]
        named += [(f"the result of '{subprogram.text('name')}'", debug[each]) for each in returned]
        for name, type in named if function.blocks else ():
            if found := types.as_scalar(type):
                yield f"{name} is {found}, so results may differ on RV32"
            if found := types.pointed_to(type):
                yield f"{name} leads to {found}, so the data's layout differs on RV32"


class _Types:
    """Each method names a type whose size differs, or gives ""."""

    def __init__(self, debug: DebugInfo) -> None:
        self._debug = debug

    def as_scalar(self, type: MetadataNode) -> str:
        """A size is taken to be one that fits the host's memory."""
        names = [each.text("name") for each in layers(type, self._debug)]
        if any(_ALWAYS_64_BITS.fullmatch(name) or _SIZES.fullmatch(name) for name in names):
            return ""
        return f"a `{names[-1]}`" if names[-1] in _WORD_SIZED else ""

    def pointed_to(self, type: MetadataNode) -> str:
        *_, plain = layers(type, self._debug)
        if plain.kind == "DIDerivedType":
            return self.in_memory(self._debug.follow(plain, "baseType"))
        return self.in_memory(plain) if plain.kind == "DICompositeType" else ""

    def in_memory(self, type: MetadataNode) -> str:
        debug = self._debug
        *aliases, plain = layers(type, debug)
        if sizes := [each for each in aliases if _SIZES.fullmatch(each.text("name"))]:
            return f"a `{sizes[0].text('name')}`"
        if plain.kind == "DIDerivedType":
            return "a pointer"
        if plain.kind != "DICompositeType":
            return self.as_scalar(type)
        members = [debug[each] for each in debug.follow(plain, "elements").items]
        parts = [
            debug.follow(plain, "baseType"),
            *(m for m in members if m.kind == "DIDerivedType"),
        ]
        return next(filter(None, map(self.in_memory, parts)), "")
