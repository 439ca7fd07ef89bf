"""Instruments a host program to report its accesses, and where it needs a launch's results."""

from collections.abc import Collection, Iterator, Sequence

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module
from cgra.runtime.build.instrumenting import PointerUses, insert_before
from cgra.runtime.build.steering import steered_instructions

DECLARATIONS = (
    "declare void @cgra_host_reads(ptr, i64)",
    "declare void @cgra_host_writes(ptr, i64)",
    "declare void @cgra_host_touches_all()",
    "declare void @cgra_results_needed()",
)


def report_accesses(module: Module) -> None:
    accesses = PointerUses(module)

    def reports(instruction: IrInstruction) -> Iterator[str]:
        if accesses.may_go_further(instruction):
            yield "call void @cgra_host_touches_all()"
        for pointer, writes, size in accesses.of(instruction):
            verb = "writes" if writes else "reads"
            yield f"call void @cgra_host_{verb}(ptr {pointer}, i64 {size})"

    insert_before(module, reports)


def report_steering(module: Module, kernel: str, positions: Sequence[Collection[int]]) -> None:
    """All launches are in the function `kernel`. `steered_instructions` explains `positions`."""
    defined = {symbol for symbol, each in module.functions.items() if each.blocks}
    steered = steered_instructions(module.functions[kernel], positions, defined)
    insert_before(module, lambda each: ["call void @cgra_results_needed()"] * (each in steered))
