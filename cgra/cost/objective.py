"""What the search lowers: a loop's predicted cycles or energy, with the host's and the DMA's.

A prediction is a guess at the events that a run would count. It gets its price from the same
functions as a run's real events do, so the two cannot drift apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from cgra.cost.energy import launch_energy
from cgra.cost.memories import word_prices
from cgra.cost.statistics import least_energy, statistics
from cgra.cost.totals import LoopTotals, priced
from cgra.cost.transfers import timed_transfers
from cgra.cost.workload import Workload
from cgra.dfg.graph import Dfg
from cgra.mapper.configure import configure
from cgra.mapper.mapping import Mapping
from cgra.models.fabric import Fabric
from cgra.models.hosts.schema import Host
from cgra.models.schema import Model
from cgra.runtime.request import LoopEvents


class Pace(NamedTuple):
    """How fast a graph runs: its II and length, and its stalls over all launches."""

    ii: int
    length: int
    stalls: int = 0


class _Reloads(NamedTuple):
    """Switches to another loop, of this `ii`, as they are and as they would be with room for it."""

    ii: int
    loading: LoopTotals
    resident: LoopTotals


class Objective(Protocol):
    """Predicts what a workload costs, in whole `unit`s."""

    unit: ClassVar[str]

    @property
    def host(self) -> Host:
        """The CPU that launches the loop."""

    def bound(self, dfg: Dfg | None, workload: Workload, pace: Pace) -> int:
        """The least that a mapping at this pace can cost. With no graph, ops cost nothing."""

    def price(self, dfg: Dfg, mapping: Mapping, workload: Workload, pace: Pace) -> int:
        """What this mapping costs."""


@dataclass(frozen=True)
class TotalCycles:
    """The objective of the fewest cycles, the host's included."""

    fabric: Fabric
    host: Host
    unit: ClassVar[str] = "cycles"

    def bound(self, dfg: Dfg | None, workload: Workload, pace: Pace) -> int:
        totals = _predicted(self.fabric, workload, pace)
        setting_up = totals.transfers.host_cycles - totals.transfers.hidden_cycles
        own = totals.total_cycles + workload.host_cycles + setting_up
        return own + sum(each.resident.resident_saved_cycles for each in _forced(workload, pace))

    def price(self, dfg: Dfg, mapping: Mapping, workload: Workload, pace: Pace) -> int:
        return self.bound(dfg, workload, pace)


@dataclass(frozen=True)
class TotalEnergy:
    """The objective of the least energy in host, array, configuration and DMA together."""

    fabric: Fabric
    model: Model
    unit: ClassVar[str] = "pJ"

    @property
    def host(self) -> Host:
        return self.model.host

    def bound(self, dfg: Dfg | None, workload: Workload, pace: Pace) -> int:
        totals = _predicted(self.fabric, workload, pace)
        opcodes = [node.opcode for node in dfg.nodes] if dfg else []
        size = self._scratchpad_bytes(workload)
        array_pj = least_energy(self.fabric, self.model.energy, opcodes, totals, pace.ii, size)
        return self._whole(workload, totals, pace, array_pj)

    def price(self, dfg: Dfg, mapping: Mapping, workload: Workload, pace: Pace) -> int:
        totals = _predicted(self.fabric, workload, pace)
        configuration = configure(dfg, self.fabric, mapping)
        size = self._scratchpad_bytes(workload)
        counted = statistics(self.fabric, configuration, self.model.energy, totals, size)
        return self._whole(workload, totals, pace, counted.total_energy_pj)

    def _whole(self, workload: Workload, totals: LoopTotals, pace: Pace, array_pj: float) -> int:
        size = self._scratchpad_bytes(workload)
        words = word_prices(self.model.energy, size, workload.scratchpad_bytes)
        parts = launch_energy(self.model, self.fabric, totals, pace.ii, array_pj, words)
        total = sum(parts.values()) + workload.host_cycles * self.host.energy.working
        for ii, loading, resident in _forced(workload, pace):
            total += sum(launch_energy(self.model, self.fabric, loading, ii, 0, words).values())
            total -= sum(launch_energy(self.model, self.fabric, resident, ii, 0, words).values())
        return round(total)

    def _scratchpad_bytes(self, workload: Workload) -> int:
        return self.fabric.memory.size or workload.scratchpad_bytes


def _predicted(fabric: Fabric, workload: Workload, pace: Pace) -> LoopTotals:
    """A launch takes the schedule's length for its first iteration, and II for each other."""
    later_iterations = workload.iterations - workload.launches
    cycles = workload.launches * pace.length + later_iterations * pace.ii + pace.stalls
    turns = workload.turns
    loads = turns.loads(pace.ii)[turns.own] if turns else workload.switches
    events = LoopEvents(
        launches=workload.launches,
        switches=workload.switches,
        resident_switches=workload.switches - loads,
        array_iterations=workload.iterations,
        cycles=cycles,
        stalls=pace.stalls,
        transfers=timed_transfers(fabric, workload, cycles),
    )
    return priced(events, fabric.costs, pace.ii)


def _forced(workload: Workload, pace: Pace) -> Iterator[_Reloads]:
    """A loop also answers for the loads that others need because it takes their contexts."""
    turns = workload.turns
    if turns is None:
        return
    costs = turns.fabric.costs
    for loop, ii in enumerate(turns.iis):
        more = turns.loads(pace.ii)[loop] - turns.loads(0)[loop]
        if loop != turns.own and more > 0:
            loading = priced(LoopEvents(switches=more), costs, ii)
            resident = priced(LoopEvents(switches=more, resident_switches=more), costs, ii)
            yield _Reloads(ii, loading, resident)
