"""Puts a model's prices on the events that a run has counted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cgra.models.fabric import Costs
from cgra.runtime.transfers import NO_TRANSFERS, ArrayTraffic, TransferEvents

if TYPE_CHECKING:
    from cgra.runtime.request import LoopEvents


@dataclass(frozen=True)
class LoopTotals:
    """A loop's cycles over all its launches, by what they are spent on.

    `cycles` includes `stalls`, but none of the three overheads.
    `iterations` are the source's, and `array_iterations` those of the graph that was mapped.
    `straddles` are the accesses that touched one bank word more than their size needs.
    `configure_cycles` go to the configuration's `loads`, and to `resident_switches` that need none.
    Loading at those too would have taken `resident_saved_cycles` more.
    In `writing_cycles` of them, the host writes a sequenced array's program.
    `dma_cycles` are those in which the array stood still for the `transfers`.
    `cuts` are those of the launches that run a further piece of the one before.
    """

    launches: int = 0
    iterations: int = 0
    array_iterations: int = 0
    cycles: int = 0
    stalls: int = 0
    launch_cycles: int = 0
    configure_cycles: int = 0
    dma_cycles: int = 0
    straddles: int = 0
    loads: int = 0
    resident_switches: int = 0
    resident_saved_cycles: int = 0
    writing_cycles: int = 0
    transfers: TransferEvents = NO_TRANSFERS
    traffic: tuple[ArrayTraffic, ...] = ()
    peak_bytes: int = 0
    cuts: int = 0

    @property
    def dma_bytes(self) -> int:
        return self.transfers.bytes

    @property
    def total_cycles(self) -> int:
        return self.cycles + self.launch_cycles + self.configure_cycles + self.dma_cycles


def priced(events: LoopEvents, costs: Costs, ii: int) -> LoopTotals:
    """A configuration has `ii` contexts to load. The run's own timeline has priced the DMA."""
    load_cycles = ii * costs.configure_per_context
    # Where that is cheaper, the host loads the loop again over itself.
    resident_switches = events.resident_switches if costs.switch < load_cycles else 0
    loads = events.switches - resident_switches
    return LoopTotals(
        launches=events.launches,
        cuts=events.cuts,
        iterations=events.iterations,
        array_iterations=events.array_iterations,
        cycles=events.cycles,
        stalls=events.stalls,
        launch_cycles=events.launches * costs.launch,
        configure_cycles=loads * load_cycles + resident_switches * costs.switch,
        dma_cycles=events.transfers.wait_cycles,
        straddles=events.straddles,
        loads=loads,
        resident_switches=resident_switches,
        resident_saved_cycles=resident_switches * (load_cycles - costs.switch),
        transfers=events.transfers,
        traffic=events.traffic,
        peak_bytes=events.peak_bytes,
    )
