"""The sizes that a kernel's nests run with, found by one run on the CPU.

A copy of the kernel adds up each nest's parameters whenever it reaches that nest.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from cgra.flow.config.job import Job
from cgra.flow.data import cpu_request, inputs_of
from cgra.frontend.kernel import Kernel
from cgra.nest.extent import NestExtent
from cgra.nest.schedule import outermost_sizes
from cgra.nest.tree import LoopNest
from cgra.nest.write.probes import with_probes
from cgra.runtime.build.programs import programs_of
from cgra.runtime.native.layout import LOOPS, constant_pointer
from cgra.runtime.process.child import ChildProcess
from cgra.tune.nests.constants import SizeProbes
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
    # Each nest has its visits, and then the sum of each parameter.
    words = sum(1 + len(nest.parameters) for _, nest in nests)
    sums = iter(_run(job, nests[0][0].cfg.program.kernel, _with_probes(nests), words))
    sizes = []
    for _, nest in nests:
        visits = next(sums)
        means = {name: next(sums) // max(visits, 1) for name in nest.parameters}
        sizes.append(NestSizes(visits, means))
    return sizes


def constant_sizes(job: Job, kernel: Kernel, is_hot: Callable[[str], bool]) -> list[str]:
    """The steps that specialise the outermost loops round those whose place `is_hot`."""
    cfg, sizes = outermost_sizes(kernel, job.loop_choices)
    named = (loop for loop in cfg.loops if any(is_hot(str(at)) for at in cfg.frames(loop)[:1]))
    headers = {loop.header for loop in named}
    outermost = {loop: own for loop, own in sizes.items() if loop.blocks & headers}
    probes = SizeProbes(cfg, outermost, _word)
    return probes.steps(_run(job, kernel, probes.ir, probes.words)) if probes.words else []


def _run(job: Job, kernel: Kernel, ir: str, words: int) -> tuple[int, ...]:
    """The words that a copy of the kernel with probes leaves."""
    programs = programs_of(kernel)
    probed = programs.host(ir, (), only_counts=True)
    program = cpu_request(job, kernel, ()).program
    image = programs.image(inputs_of(job, kernel)[0], program)
    seconds = job.config.cpu_time_limit
    with ChildProcess(probed, image, program, seconds, pauses=False) as run:
        run.resume()
        run.wait(patience=5 + 10 * seconds)
        return struct.unpack(f"{words}q", run.memory.piece(_SUMS, 8 * words))


def _with_probes(nests: Sequence[tuple[NestExtent, LoopNest]]) -> str:
    def report(number: int, values: list[str]) -> list[str]:
        first = sum(1 + len(nest.parameters) for _, nest in nests[:number])
        return [_add_up(word, value) for word, value in enumerate(["1", *values], first)]

    function = with_probes(nests, report)
    module = nests[0][0].cfg.program.module
    return str(replace(module, functions=module.functions | {function.symbol: function})) + _PROBE


def _add_up(word: int, value: str) -> str:
    return f"call void @cgra.add_up({_word(word)}, i64 {value})"


def _word(number: int) -> str:
    return constant_pointer(_SUMS + 8 * number)
