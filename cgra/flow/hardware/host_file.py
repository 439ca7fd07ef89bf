"""The C file that takes the kernel's place in the chip's firmware."""

from collections.abc import Iterator, Mapping
from importlib.resources import files

from cgra.backends.c.program import PRELUDE, CProgram
from cgra.backends.c.values import NotInCError, identifier
from cgra.backends.openedge.context_memory import HEADER
from cgra.errors import UnsupportedError
from cgra.flow.hardware.ir_signature import has_c_types, ir_signature
from cgra.flow.hardware.launch_text import checks_ir, launch_c
from cgra.flow.hardware.portability import shared_variables
from cgra.flow.hardware.separation import OverlapChecks
from cgra.flow.result import JobResult
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.kernel import Kernel
from cgra.llvmir.debug_info import DebugInfo
from cgra.llvmir.reader import read_module

_TITLE = """\
/* Written by cgra build. It defines the kernel, with its loops on OpenEdgeCGRA.
 *
 * Each launch first checks what its program assumes. If a check fails, the original loop runs.
 * The array and one launch block serve all calls, so no two may overlap. */
"""


def host_file(result: JobResult, kernel: Kernel, sources: Mapping[str, SourceLoop]) -> str:
    try:
        return _text(result, kernel, sources)
    except NotInCError as error:
        raise UnsupportedError(
            f"{kernel.path}: '{kernel.name}' cannot be written as C for the host: it {error}",
            "move that part out of the kernel, into its caller",
        ) from None


def _text(result: JobResult, kernel: Kernel, sources: Mapping[str, SourceLoop]) -> str:
    loops = result.mapped_loops
    offloaded = [(sources[loop.name], loop.depth, loop.shared) for loop in loops]
    module = read_module(host_program(kernel, offloaded, keep_loops=True))
    checks = [f"cgra.checks.{number}" for number in range(len(loops))]
    for symbol, loop in zip(checks, loops, strict=True):
        tests = OverlapChecks(loop, sources[loop.name]).tests()
        module.functions |= read_module(checks_ir(symbol, loop.manifest, tests)).functions
    provided = {f"cgra.loop.{number}": f"cgra_loop_{number}" for number in range(len(loops))}
    provided["cgra_launch_declined"] = "cgra_launch_declined"
    translated = CProgram(module, [kernel.symbol, *checks], shared_variables(kernel), provided)
    launches = [
        f"/* {loop.name.replace('*', '?')} */\n"
        + launch_c(number, translated.name(checks[number]), loop.manifest, loop.program)
        for number, loop in enumerate(loops)
        if loop.program
    ]
    block_words = max(loop.program.block_words for loop in loops if loop.program)
    parts = [
        f'{_TITLE}{PRELUDE}\n#include "{HEADER}"',
        (files("cgra.backends.openedge") / "driver.h").read_text().rstrip(),
        f"static uint32_t cgra_block[{block_words}];",
        translated.declarations,
        *launches,
        translated.definitions,
        "\n".join(_entry(kernel, translated)),
    ]
    return "\n\n".join(parts) + "\n"


def _entry(kernel: Kernel, translated: CProgram) -> Iterator[str]:
    written = read_module(kernel.written_ir)
    function = written.functions[kernel.symbol]
    if has_c_types(kernel):
        names = [identifier(parameter.name) for parameter in kernel.parameters]
        return translated.entry(function, DebugInfo(written), names)
    declared, names = ir_signature(kernel)
    return translated.entry_as(declared, function, names)
