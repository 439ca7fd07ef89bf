"""Advice for a run whose cycles mostly go to something other than computing."""

import itertools

from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.models.fabric import Fabric
from cgra.report.gain import kernel_parts, part_name
from cgra.report.numbers import percent

# The most that a model may have.
_MOST_BANKS = 256


def host_advice(result: JobResult) -> str:
    """It is "" where the array takes at least half of the total cycles."""
    cost = result.cost
    if cost is None or cost.host_alone_cycles <= cost.array_cycles:
        return ""
    worst = max(kernel_parts(result), key=lambda part: part.cost.host_alone_cycles)
    if worst.loop is None:
        where = worst.name
    elif worst.on == "host":
        where = f"in {worst.name}, which is not on the array"
    else:
        where = f"in launching {worst.name}"
    alone = cost.host_alone_cycles
    return (
        f"The host takes {percent(alone / cost.total_cycles)} of the total cycles, "
        f"and {percent(worst.cost.host_alone_cycles / alone)} of that {where}."
    )


def overhead_advice(result: JobResult, loop: LoopResult | None = None) -> str:
    """For one loop, or else for the run. It is "" where at least half of the cycles compute."""
    split = (loop or result).cycle_split
    cycles = sum(split.values())
    if not cycles or split["compute"] >= cycles / 2:
        return ""
    worst = max((part for part in split if part != "compute"), key=split.__getitem__)
    whose = "its" if loop else "the array's"
    return (
        f"Only {split['compute'] / cycles:.0%} of {whose} cycles compute, and "
        f"{split[worst] / cycles:.0%} go to {part_name(worst)}. " + _remedy(worst, result)
    )


def _moves_short_rows(result: JobResult) -> bool:
    """Whether most of the DMA's cycles each start a row."""
    transfers = [loop.totals.transfers for loop in result.loops if loop.totals]
    return 2 * sum(each.rows for each in transfers) > sum(each.busy_cycles for each in transfers)


def _remedy(part: str, result: JobResult) -> str:
    costs = result.fabric.costs
    if part == "stalls":
        return f"Accesses meet in a memory bank: change the strides{_more_banks(result.fabric)}."
    if part == "transfer" and _moves_short_rows(result):
        return (
            "Data moves in strides, one short row in each cycle, so a wider DMA would not help: "
            "lay it out so that a loop takes consecutive elements."
        )
    if part == "transfer":
        rate = 2 * (costs.dma_bytes_per_cycle or 1)
        setup = costs.dma_setup // 2
        return (
            "Data moves for longer than it is used: reuse more of it, or speed up the DMA, as with "
            f"`costs: {{dma_bytes_per_cycle: {rate}, dma_setup: {setup}}}`."
        )
    if part == "configure":
        return (
            "Loading configurations takes long beside running them: use more data per launch, or "
            f"load faster, as with `costs: {{configure_per_context: "
            f"{costs.configure_per_context // 2}}}`."
        )
    ways = ["give each launch more iterations"]
    relaunched = any((loop.launches or 0) > 1 for loop in result.loops)
    if relaunched and result.job.config.passes != "auto" and not result.search:
        ways.append("see whether `--passes auto` runs more of the nest at once")
    if part == "launch":
        ways.append(f"start faster, as with `costs: {{launch: {costs.launch // 2}}}`")
    return f"Launches are short: {', or '.join(ways)}."


def _more_banks(fabric: Fabric) -> str:
    """A prime number of banks spreads every stride that is not a multiple of it."""
    for banks in itertools.count(2 * (fabric.memory.banks or 1) + 1):
        if all(banks % factor for factor in range(2, banks)):
            break
    return f", or add banks, as with `memory: {{banks: {banks}}}`" if banks <= _MOST_BANKS else ""
