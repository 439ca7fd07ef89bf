"""A kernel as the parts whose schedules are chosen apart, and what each costs in a run.

A part is a nest, or an innermost loop that is in none. Steps name loops by their lines, and
a transformed loop keeps its line. So a part is known by its lines in every round, and nests that
share a line, as the copies of an inlined helper do, are one part.
"""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.flow.search.sizes import UNKNOWN_SIZES, NestSizes, measured_sizes
from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.kernel import Kernel
from cgra.models.fabric import Fabric
from cgra.nest.extent import NestExtent
from cgra.nest.notes import ScheduleNotes
from cgra.nest.schedule import nests_of, specialised
from cgra.nest.tree import LoopNest, loops_in
from cgra.passes.pipeline import schedule_in
from cgra.tune.nests.estimate import Capacity
from cgra.tune.nests.levels import evaluated, levels_of
from cgra.tune.nests.proposals import Proposal, proposals

_LINE = re.compile(r":(\d+)(?:\.\d+)?$")
# The work of proposing grows with the square of this, and hardly any step suits more loops at once.
_MOST_INNERMOST = 3


@dataclass(frozen=True, eq=False)
class Part:
    """The loops on some lines, named by the outermost. Without a `nest` it has no schedule."""

    name: str
    nest: LoopNest | None = None
    sizes: NestSizes = UNKNOWN_SIZES
    capacity: Capacity | None = None

    @cached_property
    def proposals(self) -> Sequence[Proposal]:
        """With their cycles in the whole run."""
        if self.nest is None or self.capacity is None:
            return [Proposal((), 0.0)]
        found = proposals(self.nest, self.sizes.values, self.capacity)
        return [each._replace(cycles=each.cycles * self.sizes.visits) for each in found]


class PartsByLine:
    """The parts of one kernel. Without `has_data`, sizes that are not constants are assumed.

    The parts are as the `specialising` steps leave them, with which each schedule then starts.
    Reading a nest is slow, so none is read whose loops `ran` and were never entered.
    """

    def __init__(
        self,
        job: Job,
        kernel: Kernel,
        fabric: Fabric,
        has_data: bool,
        specialising: Sequence[str] = (),
        ran: Sequence[LoopResult] = (),
    ) -> None:
        self.specialising = specialising
        self._by_line: dict[str, Part] = {}
        nests = list(_nests(job, kernel, specialising, _idle_lines(ran)))
        sizes = measured_sizes(job, nests) if has_data else [UNKNOWN_SIZES] * len(nests)
        is_energy = job.config.objective == "energy"
        capacity = Capacity(fabric, job.model.host, job.config.mapper.ii, is_energy)
        whole = zip((nest for _, nest in nests), sizes, strict=True)
        pieces = (piece for nest, own in whole for piece in _small_nests(nest, own))
        for nest, own in sorted(pieces, key=lambda pair: -pair[1].visits):
            places = [str(loop.origin.frames[0]) for loop in loops_in(nest.body)]
            known = (self._by_line.get(_line_of(place)) for place in places)
            free = None if _is_tiled_already(nest, kernel, capacity) else nest
            part = next(filter(None, known), None) or Part(places[0], free, own, capacity)
            for place in places:
                self._by_line.setdefault(_line_of(place), part)

    def of(self, loop: str) -> Part:
        """By the name or the place of a loop."""
        return self._by_line.setdefault(_line_of(loop), Part(loop))


def _is_tiled_already(nest: LoopNest, kernel: Kernel, capacity: Capacity) -> bool:
    """A network's dot products are. Once they are packed, a jam only adds bank conflicts."""
    if kernel.network is None or capacity.lanes(element_bytes=1) == 1:
        return False
    call = loops_in(nest.body)[0].origin.frames[-1]
    return any(call.line in layer.tiled_lines for layer in kernel.network.layers)


def may_be_scheduled(job: Job, kernel: Kernel) -> bool:
    """Unless the config has settled how it is built. Pins name the ops of graphs as written."""
    return bool(kernel.plain_ir) and not kernel.scheduled_loops and not job.config.mapper.pins


def _nests(
    job: Job, kernel: Kernel, specialising: Sequence[str], idle_lines: Set[str]
) -> Iterator[tuple[NestExtent, LoopNest]]:
    """Those with a loop in a loop."""
    if not may_be_scheduled(job, kernel):
        return
    cfg, versions = specialised(kernel, schedule_in(",".join(specialising)), job.loop_choices)
    if not any(loop.parent for loop in cfg.loops):
        return
    unwanted = {each.general for each in versions}
    outermost = (loop for loop in cfg.loops if loop.parent is None)
    unwanted |= {loop.header for loop in outermost if _is_idle(cfg, loop, idle_lines)}
    for extent, nest in nests_of(cfg, job.loop_choices, ScheduleNotes(cfg, ()), False, unwanted):
        loops = loops_in(nest.body)
        if len(loops) > 1 and all(loop.origin.frames for loop in loops):
            yield extent, nest


def _idle_lines(ran: Sequence[LoopResult]) -> set[str]:
    """Those on which no loop was entered."""
    busy = {_line_of(loop.name) for loop in ran if loop.entered is not False}
    return {_line_of(loop.name) for loop in ran} - busy


def _is_idle(cfg: Cfg, loop: Loop, idle_lines: Set[str]) -> bool:
    if loop.children:
        return all(_is_idle(cfg, inner, idle_lines) for inner in loop.children)
    return any(_line_of(str(place)) in idle_lines for place in cfg.frames(loop)[:1])


def _small_nests(nest: LoopNest, sizes: NestSizes) -> Iterator[tuple[LoopNest, NestSizes]]:
    """A loop round many others, such as one over time steps, only repeats the nests within it.

    Those are searched apart, with its index as one more size.
    """
    loops = loops_in(nest.body)
    if sum(loop.level == 1 for loop in loops) <= _MOST_INNERMOST:
        if len(loops) > 1:
            yield nest, sizes
        return
    for level in levels_of(nest, sizes.values):
        loop = level.loop
        middle = (evaluated(loop.start, sizes.values) + evaluated(loop.stop, sizes.values)) // 2
        visits = round(sizes.visits * level.iterations)
        within = NestSizes(visits, {**sizes.values, loop.index: middle})
        for inner in level.inner:
            yield from _small_nests(replace(nest, body=(inner.loop,)), within)


def _line_of(loop: str) -> str:
    """A loop with no debug information stands for itself."""
    found = _LINE.search(loop)
    return found[1] if found else loop
