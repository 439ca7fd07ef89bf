"""What transfers cost the host, and how much of them a mapping of a given pace hides."""

from dataclasses import replace

from cgra.cost.workload import Workload
from cgra.models.fabric import Fabric
from cgra.models.hosts.schema import Host
from cgra.runtime.transfers import SetUpCycles, TransferEvents
from cgra.sim.banks import least_words
from cgra.sim.scratchpad import beat_bytes


def set_up_cycles(host: Host) -> SetUpCycles:
    """From assumed counts of instructions, which docs/memory.md lists."""
    cycles = host.cycles
    register = cycles.int + cycles.store
    comparison = cycles.load + cycles.branch
    return SetUpCycles(
        region=2 * cycles.int + 2 * comparison + cycles.store,
        transfer=4 * register + 2 * comparison + 4 * cycles.store,
        dimension=3 * register,
        value=register,
        # Two divisions by numbers of about eight bits, and a few products and tests.
        sizing=2 * (cycles.div + host.penalties.div_leading_zero * (host.width - 8))
        + 8 * cycles.int,
    )


def timed_transfers(fabric: Fabric, workload: Workload, cycles: int) -> TransferEvents:
    """The workload's transfers beside launches that take `cycles` in all.

    The profile has hidden all that the order of things allows. Of that, whatever outlasts the
    launches, or finds the banks taken, has to be waited for after all.
    """
    profiled = workload.transfers
    if not fabric.costs.dma_overlap or not profiled.count:
        return profiled
    hidden_work = min(profiled.hidden_cycles, cycles)
    hideable = max(profiled.busy_cycles - profiled.wait_cycles, 0)
    # The DMA is idle until the host has set up a launch's first transfer.
    steps = profiled.count + workload.launches
    first_set_ups = profiled.hidden_cycles * workload.launches // steps
    # The last launch, or the last piece of one, computes with nothing left to fetch.
    overlapping = cycles - cycles // max(workload.launches, 1)
    hidden = min(max(overlapping - first_set_ups, 0), _spare_beats(fabric, workload, cycles))
    late_work = profiled.hidden_cycles - hidden_work
    # The host's and the DMA's remainders run side by side.
    late = max(hideable - hidden + max(first_set_ups - cycles, 0) - late_work, 0)
    return replace(profiled, wait_cycles=profiled.wait_cycles + late, hidden_cycles=hidden_work)


def _spare_beats(fabric: Fabric, workload: Workload, cycles: int) -> int:
    """The beats for which the array leaves the banks free."""
    memory = fabric.memory
    if not memory.banks:
        return cycles
    taken = workload.iterations * sum(least_words(memory, size) for size in workload.access_bytes)
    return max(memory.banks * cycles - taken, 0) // least_words(memory, beat_bytes(fabric))
