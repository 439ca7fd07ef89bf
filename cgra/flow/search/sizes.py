"""The sizes that a kernel's nests run with, found by one run on the CPU.

A copy of the kernel adds up each nest's parameters whenever it reaches that nest.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cgra.flow.config.job import Job
from cgra.flow.data import cpu_request, inputs_of
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Block
from cgra.llvmir.syntax import suffixed
from cgra.nest.extent import NestExtent
from cgra.nest.tree import LOCAL, LoopNest
from cgra.runtime.build.programs import programs_of
from cgra.runtime.native.layout import LOOPS, constant_pointer
from cgra.runtime.process.child import ChildProcess
from cgra.tune.nests.levels import Values

# No loop is launched, so the loop table's place is free for the sums.
_SUMS = LOOPS
_PROBE = """
define internal void @cgra.add_up(ptr %sum, i64 %value) {
entry:
  %before = load volatile i64, ptr %sum
  %now = add i64 %before, %value
  store volatile i64 %now, ptr %sum
  ret void
}
"""


class NestSizes(NamedTuple):
    """How often a nest is reached, and the mean value of each of its parameters."""

    visits: int
    values: Values


UNKNOWN_SIZES = NestSizes(1, {})


def measured_sizes(job: Job, nests: Sequence[tuple[NestExtent, LoopNest]]) -> list[NestSizes]:
    """On the first inputs."""
    if not nests:
        return []
    sums = iter(_run(job, nests))
    sizes = []
    for _, nest in nests:
        visits = next(sums)
        means = {name: next(sums) // max(visits, 1) for name in nest.parameters}
        sizes.append(NestSizes(visits, means))
    return sizes


def _run(job: Job, nests: Sequence[tuple[NestExtent, LoopNest]]) -> tuple[int, ...]:
    """For each nest its visits, and then the sum of each parameter."""
    kernel = nests[0][0].cfg.program.kernel
    programs = programs_of(kernel)
    probed = programs.host(_with_probes(nests), ())
    program = cpu_request(job, kernel, ()).program
    image = programs.image(inputs_of(job, kernel)[0], program)
    seconds = job.config.cpu_time_limit
    words = sum(1 + len(nest.parameters) for _, nest in nests)
    with ChildProcess(probed, image, program, seconds, pauses=False) as run:
        run.resume()
        run.wait(patience=5 + 10 * seconds)
        return struct.unpack(f"{words}q", run.memory.piece(_SUMS, 8 * words))


def _with_probes(nests: Sequence[tuple[NestExtent, LoopNest]]) -> str:
    cfg = nests[0][0].cfg
    blocks = {b.label: Block(b.label, list(b.instructions)) for b in cfg.function.blocks}
    word = 0
    for extent, nest in nests:
        blocks[extent.entry].instructions[-1:-1] = map(IrInstruction, _probes(nest, word))
        word += 1 + len(nest.parameters)
    module = cfg.program.module
    function = replace(cfg.function, blocks=list(blocks.values()))
    return str(replace(module, functions=module.functions | {function.symbol: function})) + _PROBE


def _probes(nest: LoopNest, first_word: int) -> Iterator[str]:
    """The nest itself still computes what is in its prelude, so the copy here needs other names."""
    names = {each.result: suffixed(each.result, f"size{first_word}") for each in nest.prelude}
    for each in nest.prelude:
        yield f"{names[each.result]} = {LOCAL.sub(lambda n: names.get(n[0], n[0]), each.text)}"
    yield _add_up(first_word, "1")
    for word, (name, value) in enumerate(nest.parameters.items(), first_word + 1):
        widen = "bitcast" if value.type == "i64" else "sext"
        yield f"%cgra.size.{word} = {widen} {value.type} {names.get(name, name)} to i64"
        yield _add_up(word, f"%cgra.size.{word}")


def _add_up(word: int, value: str) -> str:
    return f"call void @cgra.add_up({constant_pointer(_SUMS + 8 * word)}, i64 {value})"
