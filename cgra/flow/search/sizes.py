"""The sizes that a kernel's nests run with, found by one run on the CPU.

A copy of the kernel adds up each nest's parameters whenever it reaches that nest.
"""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cgra.flow.config.job import Job
from cgra.flow.data import cpu_request, inputs_of
from cgra.nest.extent import NestExtent
from cgra.nest.tree import LoopNest
from cgra.nest.write.probes import with_probes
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
    probed = programs.host(_with_probes(nests), (), only_counts=True)
    program = cpu_request(job, kernel, ()).program
    image = programs.image(inputs_of(job, kernel)[0], program)
    seconds = job.config.cpu_time_limit
    words = sum(1 + len(nest.parameters) for _, nest in nests)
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
    return f"call void @cgra.add_up({constant_pointer(_SUMS + 8 * word)}, i64 {value})"
