"""One round of a search: how each part of the kernel is built, and what each then costs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from cgra.flow.costing import offloads_of
from cgra.flow.mapping import JobBuilder
from cgra.flow.result import JobResult
from cgra.flow.search.parts import Part, PartsByLine
from cgra.frontend.cfg import Loop
from cgra.tune.plan import SearchKind


class PartChoice(NamedTuple):
    """How one part is built: by the `steps` of a schedule, and then a `search` for each loop."""

    steps: tuple[str, ...] = ()
    search: SearchKind | None = None


# A part that has no choice is built as at -O1.
Choices = Mapping[Part, PartChoice]


class PartCost(NamedTuple):
    """A part's total cycles, and its `cost` in the unit of the objective."""

    cycles: float = 0
    cost: float = 0


@dataclass(frozen=True)
class Round:
    """One run of the kernel. `on_host` are the parts with a loop that the array could not take.

    Each set in `joined` has parts that run in one launch, so that only their sum has a meaning.
    """

    choices: Choices
    result: JobResult
    parts: Mapping[Part, PartCost]
    on_host: frozenset[Part]
    joined: tuple[frozenset[Part], ...]

    @property
    def cost(self) -> float:
        """Of the whole kernel, which must have been costed."""
        whole = self.result.cost
        assert whole is not None
        is_energy = self.result.job.config.objective == "energy"
        return whole.total_energy_pj if is_energy else whole.total_cycles

    def of(self, part: Part) -> PartCost:
        return self.parts.get(part, PartCost())

    def built(self, part: Part, parts: PartsByLine) -> object:
        """Equal for two rounds in which the part has the same schedule, passes and IIs."""
        own = (loop for loop in self.result.loops if parts.of(loop.name) is part)
        steps = self.choices.get(part, PartChoice()).steps
        return steps, [(loop.pipeline, loop.ii) for loop in own]


def builder_for(
    choices: Choices, parts: PartsByLine, first: JobBuilder, most_work: float = inf
) -> JobBuilder:
    steps = (*parts.specialising, *(step for choice in choices.values() for step in choice.steps))
    return first.for_round(
        ",".join(steps), lambda loop: choices.get(parts.of(loop), PartChoice()).search, most_work
    )


def left_on_host(result: JobResult, parts: PartsByLine) -> frozenset[Part]:
    unwanted = (loop for loop in result.needed_host_loops if not loop.unprofitable)
    return frozenset(parts.of(loop.name) for loop in unwanted)


def measured(choices: Choices, parts: PartsByLine, builder: JobBuilder, ran: JobResult) -> Round:
    is_energy = ran.job.config.objective == "energy"
    sums = defaultdict[Part, PartCost](PartCost)
    for part, cycles, energy in _shares(parts, builder, ran):
        cost = energy if is_energy else cycles
        sums[part] = PartCost(sums[part].cycles + cycles, sums[part].cost + cost)
    sources = builder.source_loops
    launched = ([each.name, *sources[each.name].absorbed(each.depth)] for each in ran.mapped_loops)
    joined = tuple(frozenset(map(parts.of, names)) for names in launched)
    return Round(choices, ran, dict(sums), left_on_host(ran, parts), joined)


def _shares(
    parts: PartsByLine, builder: JobBuilder, ran: JobResult
) -> Iterator[tuple[Part, float, float]]:
    """The cycles and energy of each loop, and of the host in each outer one.

    An outer loop counts for the parts within it, since their launches may take it over.
    """
    if ran.cost is None or ran.request is None:
        return
    sources = builder.source_loops
    within = defaultdict[Loop, dict[Part, None]](dict)
    for loop in ran.loops:
        part = parts.of(loop.name)
        if loop.cost:
            yield part, loop.cost.total_cycles, loop.cost.total_energy_pj
        for level in sources[loop.name].levels:
            within[level][part] = None
    host = builder.costing.cost(ran.request, offloads_of(ran, sources), builder.memo)
    for outer, work in host.outer.items():
        for part in within[outer]:
            cycles = work.cycles / len(within[outer])
            yield part, cycles, cycles * ran.model.host.energy.working
