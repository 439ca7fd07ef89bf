"""Whether more compute, bandwidth, memory or banks would help a run, and by how much.

Each figure takes cycles off what the run has counted, with its schedules and graphs as they are.
The array and the DMA may run side by side, so whichever is sped up can only gain until the other
is the slower one. A search on the larger model may gain more, and only a run tells that.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil

from cgra.cost.totals import LoopTotals
from cgra.cost.transfers import set_up_cycles
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.report.gain import shown_cost
from cgra.report.numbers import percent, short, times
from cgra.sim.scratchpad import beat_bytes

HEADING = "What more would gain, as estimated with these schedules"
# A smaller gain is within the error of these estimates.
_LEAST_GAIN = 1.02


@dataclass(frozen=True)
class Upgrade:
    """One resource that a model could have more of, and the speed-up of the whole kernel by that.

    `change` is the step that `speedup` is for, and `remark` says what holds it back.
    """

    resource: str
    change: str
    speedup: float
    remark: str

    @property
    def helps(self) -> bool:
        return self.speedup >= _LEAST_GAIN

    @property
    def gain(self) -> str:
        return times(self.speedup) if self.helps else "no gain"


def has_transfers(result: JobResult) -> bool:
    """Whether the run has a total, and has counted transfers."""
    return shown_cost(result) is not None and bool(result.dma_bytes)


def upgrades(result: JobResult) -> list[Upgrade]:
    """The best first. There are none unless the run `has_transfers`."""
    if not has_transfers(result):
        return []
    loops = [loop for loop in result.loops if loop.totals and loop.launches]
    found = [_compute(result, loops), _bandwidth(result, loops), _memory(result, loops)]
    if stalls := result.cycle_split["stalls"]:
        saved = sum(_by_faster_array(loop, _totals(loop).stalls) for loop in loops)
        remark = f"{percent(stalls / (result.total_cycles or 1))} of the cycles stall"
        found.append(Upgrade("banks", "if no accesses met", _speedup(result, saved), remark))
    return sorted(found, key=lambda each: -each.speedup)


def upgrade_advice(result: JobResult) -> str:
    """The best of the `upgrades` in a sentence, or "" if there are none."""
    best = next(iter(upgrades(result)), None)
    if best is None:
        return ""
    if not best.helps:
        return "With these schedules, more compute, bandwidth or memory would gain nothing."
    return f"More {best.resource} would help most: an estimated {best.gain} {best.change}."


def _repeated_bytes(totals: LoopTotals) -> int:
    return sum(each.repeated for each in totals.traffic)


def _totals(loop: LoopResult) -> LoopTotals:
    assert loop.totals is not None
    return loop.totals


def _speedup(result: JobResult, saved: float) -> float:
    total = result.total_cycles or 1
    return total / max(total - saved, 1)


def _by_faster_array(loop: LoopResult, fewer_cycles: float) -> float:
    """What is saved of those. Transfers and set-up that hid behind them come to light."""
    totals = _totals(loop)
    transfers = totals.transfers
    hidden = max(transfers.busy_cycles - transfers.wait_cycles, transfers.hidden_cycles)
    return min(fewer_cycles, max(totals.cycles - hidden, 0))


def _compute(result: JobResult, loops: list[LoopResult]) -> Upgrade:
    """Twice the PEs halve an II at best, and neither shorten a recurrence nor add a bank."""
    banks = result.fabric.memory.banks
    saved = 0.0
    held = defaultdict[str, float](float)
    for loop in loops:
        totals = _totals(loop)
        now = loop.cycle_split["compute"]
        halved = now * ceil((loop.ii or 1) / 2) / (loop.ii or 1)
        recurring = max(halved, min(totals.array_iterations * (loop.rec_mii or 1), now))
        words = loop.events.get("memory_words", 0)
        served = max(recurring, min(words / banks - totals.stalls, now)) if banks else recurring
        gained = _by_faster_array(loop, now - served)
        saved += gained
        held["an II of 1, which only unrolling beats"] += now / 2 if loop.ii == 1 else 0
        held["recurrences"] += recurring - halved
        held["the banks"] += served - recurring
        held["the DMA"] += now - served - gained
    cause = max(held, key=held.__getitem__)
    share = result.cycle_split["compute"] / (result.total_cycles or 1)
    remark = f"{percent(share)} of the cycles compute"
    if held[cause] > saved:
        remark += f", at the pace of {cause}"
    return Upgrade("compute", "with twice the PEs", _speedup(result, saved), remark)


def _bandwidth(result: JobResult, loops: list[LoopResult]) -> Upgrade:
    """Each row takes a beat however wide the DMA is, and each transfer its set-up."""
    fabric = result.fabric
    beat = beat_bytes(fabric)
    memory = fabric.memory
    widest = memory.banks * memory.bank_bytes if memory.banks else 2 * beat
    wider = min(2 * beat, widest)
    saved = 0.0
    rows = beats = 0
    for totals in map(_totals, loops):
        transfers = totals.transfers
        own = transfers.busy_cycles - transfers.count * fabric.costs.dma_setup
        saved += min(own - max(own * beat / wider, transfers.rows), transfers.wait_cycles)
        rows += transfers.rows
        beats += own
    share = result.cycle_split["transfer"] / (result.total_cycles or 1)
    remark = f"{percent(share)} of the cycles wait for it"
    if wider == beat:
        remark += f", but the banks take only {widest} bytes a cycle"
    elif 2 * rows > beats:
        remark += ", but it moves short rows, each of which takes a cycle"
    return Upgrade("bandwidth", "with a DMA twice as wide", _speedup(result, saved), remark)


def _memory(result: JobResult, loops: list[LoopResult]) -> Upgrade:
    """Bytes that move again take their share of the waits for DMA, and of the host's set-up."""
    change = "with room for all the data"
    if not result.fabric.memory.size:
        return Upgrade("memory", change, 1.0, "this model has no limit")
    saved = 0.0
    repeated = moved = 0
    set_up = set_up_cycles(result.model.host).transfer
    for totals in map(_totals, loops):
        transfers = totals.transfers
        again = _repeated_bytes(totals) + transfers.moved_bytes
        share = again / (transfers.bytes + transfers.moved_bytes or 1)
        exposed = 1 - transfers.hidden_cycles / (transfers.host_cycles or 1)
        saved += share * (transfers.wait_cycles + exposed * transfers.count * set_up)
        repeated += _repeated_bytes(totals)
        moved += transfers.bytes
    remark = f"{percent(repeated / moved)} of {short(moved)} bytes have moved before"
    return Upgrade("memory", change, _speedup(result, saved), remark)
