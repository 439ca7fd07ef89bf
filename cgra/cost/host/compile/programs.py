"""The two programs that are costed, as IR for the host, and the compile that gives assembly."""

import re
from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

from cgra.cost.host.compile.fixed_tables import make_constant
from cgra.cost.host.compile.indices import IndexRule, find_indices, has_wide_indices
from cgra.cost.host.compile.launch_code import complete_stored_pointers, launch_code
from cgra.cost.host.compile.retarget import drop_settings, pruned, retargeted
from cgra.cost.host.loop_finder import LoopFinder
from cgra.cost.host.record import NotCostedError, Offload
from cgra.errors import InputError
from cgra.frontend.c import clang, linking
from cgra.frontend.c.ctype import define_ctype
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.kernel import Kernel
from cgra.llvmir.float_parts import define_float_parts
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Function, Module
from cgra.llvmir.reader import read_module
from cgra.llvmir.small_floats import with_conversions
from cgra.models.hosts.schema import Host

_ABI_SUFFIXES = {0: "", 32: "f", 64: "d"}
# What the front end adds for the sake of mapping and of the comparison.
_OUR_ATTRIBUTES = re.compile(r' (noinline|nobuiltin|"no-jump-tables"="true")(?= )')
# Narrowing moves its definition, and LLVM wants numbered values in order.
_NUMBERED_PHI = re.compile(r"%\d+ = phi i64")


class HostBuild(NamedTuple):
    """One program to compile: the baseline if `offloads` is None, or else a host program.

    The indices by `index_rule` have 32 bits. `constants` are the variables that never change.
    A baseline is compiled from `specialised_ir` if there is one, and else from the source.
    """

    offloads: tuple[Offload, ...] | None
    index_rule: IndexRule
    constants: frozenset[str]
    specialised_ir: str = ""


def ir_of(build: HostBuild, kernel: Kernel, finder: LoopFinder, host: Host) -> str:
    indices = set[str]()
    if build.specialised_ir:
        module = _without_our_edits(build.specialised_ir, kernel)
    elif build.offloads is None:
        module = _as_written(kernel, narrow=build.index_rule is not IndexRule.NONE)
    else:
        indices = find_indices(finder.cfg.function, build.index_rule)
        module = _with_launches(kernel, build.offloads, finder, host.width, indices)
    make_constant(module, build.constants)
    if host.width == 32 and any(each.manifest.host_addresses for each in build.offloads or ()):
        complete_stored_pointers(module)
    return retargeted(module, kernel, host, build.index_rule, indices)


def _as_written(kernel: Kernel, narrow: bool) -> Module:
    ir = kernel.written_ir or kernel.ir
    if narrow and _NUMBERED_PHI.search(ir):
        ir = linking.run_passes(ir, "instruction_namer")
    module = pruned(read_module(ir), kernel.symbol)
    define_ctype(module)
    define_float_parts(module)
    code = (each for function in module.functions.values() for each in function.instructions())
    if not narrow or not any(each.opcode == "alloca" and "i64" in each.detail for each in code):
        return module
    # Indices are found by their uses, which do not show while variables live in memory.
    drop_settings(module)
    promoted = read_module(linking.run_passes(str(module), "sroa"))
    # That pass changes what the compiler makes of some branches, so it needs a reason.
    return promoted if any(map(has_wide_indices, promoted.functions.values())) else module


def _with_launches(
    kernel: Kernel, offloads: Sequence[Offload], finder: LoopFinder, width: int, indices: Set[str]
) -> Module:
    """The host program, with real launch code and with none of the run's instrumentation."""
    cut = [(each.loop, each.depth, each.shared) for each in offloads]
    whole = host_program(kernel, cut) if cut else str(finder.cfg.program.module)
    module = _without_our_edits(whole, kernel)
    finder.label(module, offloads)
    for number, offload in enumerate(offloads):
        launch = read_module(launch_code(number, offload, width, indices))
        module.functions |= launch.functions
        module.variables |= launch.variables
    return module


def _without_our_edits(ir: str, kernel: Kernel) -> Module:
    module = pruned(read_module(ir), kernel.symbol)
    module.lines = [_OUR_ATTRIBUTES.sub("", line) for line in module.lines]
    _drop_clearing(module.functions[kernel.symbol])
    return module


def _drop_clearing(function: Function) -> None:
    """The front end clears local arrays, by the only calls that have no place in the source."""

    def is_clearing(each: IrInstruction) -> bool:
        return "@llvm.memset" in each.text and "dbg" not in each.attachments

    if "!dbg" in function.suffix:
        for block in function.blocks:
            block.instructions = [each for each in block.instructions if not is_clearing(each)]


def flags_for(host: Host) -> tuple[str, ...]:
    abi = ("ilp32" if host.width == 32 else "lp64") + _ABI_SUFFIXES[host.float_width]
    return (
        *(f"--target=riscv{host.width}-unknown-elf", f"-march={host.isa}", f"-mabi={abi}"),
        f"-ffp-contract={'fast' if host.fused_multiply_add else 'off'}",
        # A search for a zero among ints stays a loop, as no host's library has a price for wcslen.
        *("-mllvm", "-disable-loop-idiom-wcslen"),
        # Plain mnemonics, comments with each line's inlined calls, and inline assembly as it is.
        *("-mllvm", "-riscv-no-aliases", "-fverbose-asm", "-fno-integrated-as"),
    )


def assembly_of(ir: str, kernel: Kernel, host: Host) -> str:
    try:
        return clang.cross_compile(with_conversions(ir), Path(kernel.path), flags_for(host))
    except InputError as error:
        detail = re.search(r"error: (.*)", error.message)
        reason = detail[1] if detail else error.message
        raise NotCostedError(f"it does not compile for {host.isa}: {reason}") from None
