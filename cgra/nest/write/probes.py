"""A copy of a function that reports its nests' parameters whenever it reaches them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block, Function
from cgra.nest.extent import NestExtent
from cgra.nest.symbols import symbol
from cgra.nest.tree import LoopNest
from cgra.nest.write.checks import NestChecks
from cgra.nest.write.code import NestCode, rename_in


def with_probes(
    nests: Sequence[tuple[NestExtent, LoopNest]], report: Callable[[int, list[str]], list[str]]
) -> Function:
    """`report` gives the code for a nest, from its number and its parameters as values of `i64`.

    A visit at which a guard of the prelude fails is not reported.
    """
    cfg = nests[0][0].cfg
    blocks = {b.label: Block(b.label, list(b.instructions)) for b in cfg.function.blocks}
    added = []
    for number, (extent, nest) in enumerate(nests):
        header = extent.loops[0].header
        code = NestCode(nest, number)
        probe, done = code.name("probe"), code.name("probed")
        code.start(probe)
        NestChecks(nest, code, cfg.program.module).prelude(otherwise=done)
        values = [code.computed(symbol(name)) for name in nest.parameters]
        code.blocks[-1].instructions += map(IrInstruction, report(number, values))
        code.do(f"br label {done}")
        code.start(done)
        code.do(f"br label {header}")
        rename_in(blocks[extent.entry].instructions, {header: probe}, only="br")
        rename_in(blocks[header].instructions, {extent.entry: done}, only="phi")
        blocks[cfg.function.blocks[0].label].instructions[:0] = code.slots()
        added += code.blocks
    return replace(cfg.function, blocks=[*blocks.values(), *added])
