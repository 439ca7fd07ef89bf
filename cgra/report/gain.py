"""What the array gains over the CPU, in the words that the console and the pages share."""

from dataclasses import dataclass

from cgra.cost.whole import KernelCost
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import SCHEDULE_CAVEAT, JobResult
from cgra.frontend.kernel import Kernel, ScheduledLoop
from cgra.report.numbers import percent, short, times, with_unit
from cgra.wording import counted

NEVER_ENTERED = "never entered"
NO_WORK = "-"
SLOWER = "slower on the array"
OUTSIDE = "outside the loops"
_PART_NAMES = {
    "fill_drain": "fill and drain",
    "configure": "configuration",
    "dma": "DMA",
}


@dataclass(frozen=True)
class KernelPart:
    """One loop, or all the code outside the loops, with what it costs.

    A loop has its `rank` in `ranked`.
    """

    name: str
    cost: KernelCost
    loop: LoopResult | None = None
    rank: int | None = None

    @property
    def on(self) -> str:
        return where_it_runs(self.loop) if self.loop else "host"

    @property
    def cycle_split(self) -> dict[str, int]:
        """The parts of its total cycles."""
        array = self.loop.cycle_split if self.loop else {}
        return {"host": self.cost.host_alone_cycles, **array}


def part_name(key: str) -> str:
    """For a key of a split of cycles or of energy."""
    return _PART_NAMES.get(key, key.replace("_", " "))


def shown_cost(result: JobResult) -> KernelCost | None:
    """A wrong answer has no speed-up, however fast it came."""
    return None if result.status == "mismatch" else result.cost


def where_it_runs(loop: LoopResult) -> str:
    """For a table. A loop that was absorbed or removed has no launch, and the host has no work."""
    return loop.on if loop.has_work else NO_WORK


def why_idle(result: JobResult, loop: LoopResult) -> str:
    """For a loop that was not entered. The source's loop may have run all the same, transformed."""
    known = result.kernel.scheduled_loops if isinstance(result.kernel, Kernel) else {}
    scheduled = known.get(loop.name, ScheduledLoop())
    if scheduled.merged_into:
        return f"merged into {scheduled.merged_into}"
    return "fallback, not needed" if scheduled.is_fallback else NEVER_ENTERED


def ranked(result: JobResult) -> list[LoopResult]:
    """The costliest first, and those that are never entered last. Ties keep the source's order.

    Spare copies are left out.
    """
    spare = spare_copies(result)
    return sorted(
        (loop for loop in result.loops if loop.name not in spare),
        key=lambda loop: (-spent(loop), loop.entered is False, bool(loop.reason)),
    )


def spare_copies(result: JobResult) -> set[str]:
    """The loops that a searched schedule made for other data: idle remainders and fallbacks."""
    if not result.schedule or not isinstance(result.kernel, Kernel):
        return set()
    known = result.kernel.scheduled_loops
    copies = {name for name, each in known.items() if each.is_fallback or each.pipeline}
    return {loop.name for loop in result.loops if loop.entered is False} & copies


def search_words(result: JobResult) -> list[str]:
    """What -O2 or -O3 gained as a whole, and then what it did to each nest."""
    lines = list(result.search_notes)
    if result.o1_total_cycles and (cost := shown_cost(result)) and cost.total_cycles:
        gain = result.o1_total_cycles / cost.total_cycles
        if gain != 1:
            before = f"{result.o1_total_cycles:,} cycles"
            lines.insert(0, f"{times(gain)} as fast as -O1, which takes {before}")
    if spare := len(spare_copies(result)):
        lines.append(f"not shown: {counted(spare, 'more loop')}, which only other data would enter")
    return lines


def spent(loop: LoopResult) -> int:
    """Its total cycles, or the array's alone where the host's are not known."""
    return loop.total_cycles or loop.array_cycles


def main_loop(result: JobResult) -> LoopResult | None:
    """The loop on the array that takes the most cycles."""
    mapped = (loop for loop in ranked(result) if loop.on == "cgra" and loop.entered is not False)
    return next(mapped, None)


def kernel_parts(result: JobResult) -> list[KernelPart]:
    """Those that cost anything. They add up to the whole kernel."""
    if result.outside_loops is None:
        return []
    parts = [
        KernelPart(loop.name, loop.cost, loop, rank)
        for rank, loop in enumerate(ranked(result))
        if loop.cost
    ]
    parts.append(KernelPart(OUTSIDE, result.outside_loops))
    return [part for part in parts if part.cost.cpu_cycles or part.cost.total_cycles]


def gain_words(result: JobResult) -> str:
    """As in `speed-up 4.20× over cv32e40p, 2.31× less energy, 93% offloaded`, or why not."""
    cost = shown_cost(result)
    if cost is None or cost.speedup is None:
        return f"no speed-up is known: {result.uncosted_reason}" if result.uncosted_reason else ""
    remarks = ["slower than the CPU"] if cost.speedup < 1 else []
    remarks += result.caveats
    speed = f"speed-up {times(cost.speedup)} over {result.model.host.name}"
    if remarks:
        speed += f" ({'; '.join(remarks)})"
    energy = " ".join(energy_words(cost.energy_ratio)) if cost.energy_ratio else ""
    return ", ".join(filter(None, [speed, energy, f"{percent(cost.offloaded)} offloaded"]))


def scheduled_cpu_words(result: JobResult) -> str:
    """The speed-up that is left if the CPU gets the schedule. It is "" if that barely helps it."""
    cycles = result.scheduled_cpu_cycles
    if SCHEDULE_CAVEAT not in result.caveats or not cycles or not result.total_cycles:
        return ""
    return (
        f"Given the same schedule, the CPU alone takes {cycles:,} cycles; the speed-up over that "
        f"is {times(cycles / result.total_cycles)}."
    )


def energy_words(ratio: float) -> tuple[str, str]:
    """A factor of at least 1, and which way it goes."""
    if times(ratio) == times(1):
        return times(1), "the CPU's energy"
    return (times(ratio), "less energy") if ratio >= 1 else (times(1 / ratio), "more energy")


def clock_words(result: JobResult) -> str:
    """Time and throughput. It is "" for a model with no clock."""
    if not (result.total_time_us and result.cpu_time_us and result.calls_per_second):
        return ""
    return (
        f"{with_unit(result.total_time_us / 1e6, 's')} in place of "
        f"{with_unit(result.cpu_time_us / 1e6, 's')}, "
        f"or {short(result.calls_per_second)} runs a second"
    )


def slower_advice(result: JobResult) -> str:
    """It is "" where every loop on the array gains."""
    names = [loop.name for loop in ranked(result) if loop.is_slower]
    if not names or shown_cost(result) is None:
        return ""
    verb, them = ("is", "it") if len(names) == 1 else ("are", "them")
    advice = f"{', '.join(names)} {verb} {SLOWER} than on the CPU."
    config = result.job.config
    # Under `objective: energy`, a slower loop can still be a profitable one.
    if config.offload == "profitable" or config.objective == "energy":
        return advice
    return f"{advice} `--offload profitable` leaves {them} on the host."
