"""Instruments a host program to report its accesses, which keeps the scratchpad coherent."""

from collections.abc import Iterator

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module
from cgra.runtime.build.instrumenting import PointerUses, insert_before

DECLARATIONS = (
    "declare void @cgra_host_reads(ptr, i64)",
    "declare void @cgra_host_writes(ptr, i64)",
    "declare void @cgra_host_touches_all()",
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
