"""The top of a run's report: the verdict, the gain over the CPU and what limits it."""

from cgra.cost.whole import KernelCost
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.report.gain import (
    NEVER_ENTERED,
    OUTSIDE,
    SLOWER,
    energy_words,
    main_loop,
    ranked,
    scheduled_cpu_words,
    search_words,
    shown_cost,
    slower_advice,
    spent,
    where_it_runs,
    why_idle,
)
from cgra.report.headroom import HEADING, upgrade_advice, upgrades
from cgra.report.kept import kept_in_words
from cgra.report.markup import Markup, table, tag
from cgra.report.numbers import joules, percent, short, times, with_unit
from cgra.report.overheads import host_advice, overhead_advice
from cgra.wording import counted

# The top of the page tells what the search kept for this many loops. Each section tells its own.
_MOST_KEPT = 3


def verdict(result: JobResult) -> tuple[str, str, str]:
    """Its tone, its name and a sentence."""
    left = len(result.needed_host_loops)
    host = f" {counted(left, 'loop')} of {len(result.loops)} stayed on the host." if left else ""
    unused = (why_idle(result, loop) for loop in ranked(result) if loop.entered is False)
    if idle := list(unused).count(NEVER_ENTERED):
        host += f" These inputs never enter {counted(idle, 'loop')} of {len(result.loops)}."
    tone = "partial" if left else "good"
    if result.status == "match":
        compared = counted(result.compared_bytes, "byte")
        how = "bit for bit" if result.exact else "within the tolerance"
        return tone, "✓ Match", f"The array's results equal the CPU's {how}, in {compared}.{host}"
    if result.status == "mapped":
        return tone, "✓ Mapped", f"The mapping passed its check. Nothing was simulated.{host}"
    if result.exit_code == 0:
        return "partial", "! On the host", "No loop gains from the array, so none was put there."
    names = {"mismatch": "✕ Mismatch", "unmapped": "✕ Not mapped", "not-run": "! Not run"}
    return "partial" if result.status == "not-run" else "bad", names[result.status], result.reason


def headline(result: JobResult) -> list[tuple[str, str]]:
    """Each figure, and what it is."""
    found = []
    if cost := shown_cost(result):
        found += _gains(result, cost)
    elif result.cycles:
        found.append((f"{result.cycles:,}", "cycles on the array alone"))
        found.append((joules(result.energy_pj or 0), "on the array alone, estimated"))
    if loop := main_loop(result):
        notes = [loop.name] if len(result.loops) > 1 else []
        if loop.unroll > 1:
            notes.append(f"per {loop.unroll} iterations")
        if loop.program:
            notes.append(f"in a program of {loop.length} instructions")
        else:
            notes.append("optimal" if loop.optimal else f"the bound is {loop.lower_bound}")
        found.append((f"II {loop.ii}", ", ".join(notes)))
    return [*found, (short(result.area_gates), "gates, estimated")]


def _gains(result: JobResult, cost: KernelCost) -> list[tuple[str, str]]:
    found = []
    if cost.speedup:
        slower = ": slower" if cost.speedup < 1 else ""
        found.append((times(cost.speedup), f"speed-up over {result.model.host.name}{slower}"))
    if cost.energy_ratio:
        factor, way = energy_words(cost.energy_ratio)
        found.append((factor, f"{way}, estimated"))
    found.append((percent(cost.offloaded), "offloaded"))
    found.append((f"{cost.total_cycles:,}", f"cycles, for the CPU's {cost.cpu_cycles:,}"))
    if result.total_time_us and result.calls_per_second:
        rate = f"{short(result.calls_per_second)} runs a second"
        found.append((with_unit(result.total_time_us / 1e6, "s"), rate))
    return found


def small_print(result: JobResult) -> str:
    """What flatters the speed-up, or why there is none."""
    if result.status == "mismatch":
        return ""
    if result.caveats:
        caveats = "; ".join(result.caveats)
        return f"What flatters the speed-up: {caveats}. {scheduled_cpu_words(result)}".rstrip()
    return f"No speed-up is known: {result.uncosted_reason}" if result.uncosted_reason else ""


def limits(result: JobResult) -> list[str]:
    loop = main_loop(result)
    if loop is None:
        return []
    overhead = overhead_advice(result)
    found = [slower_advice(result), host_advice(result), overhead, upgrade_advice(result)]
    if len(result.loops) > 1:
        cycles = f" is the costliest loop on the array, with {spent(loop):,} cycles."
        found.append(loop.name + (cycles if result.cycles else ":"))
        # Other loops that compute well must not hide that this one does not.
        found.append("" if overhead else overhead_advice(result, loop))
    return list(filter(None, [*found, loop.explanation]))


def upgrade_table(result: JobResult) -> Markup:
    rows = [[each.resource, each.gain, each.change, each.remark] for each in upgrades(result)]
    found = table(["more", "speed-up", "change", "why"], rows, id="upgrades")
    return tag("div", tag("p", f"{HEADING}:", class_="note"), found, class_="scroll")


def kept(result: JobResult) -> list[str]:
    """What the search kept, for each nest or else for the loops with the most cycles."""
    if result.search:
        return [f"{'; '.join(search_words(result))}."]
    found = [
        f"{loop.name}: {words}" if len(result.loops) > 1 else words
        for loop in ranked(result)
        if (words := kept_in_words(loop))
    ]
    if len(found) > _MOST_KEPT:
        found[_MOST_KEPT:] = ["The other loops' sections tell theirs."]
    return found


def anchor(rank: int) -> str:
    """The id of a loop's section. Its name is the user's text, so it is not used."""
    return f"loop-{rank + 1}"


def loop_table(result: JobResult, linked: bool = False) -> Markup:
    """With a comparison, a last row has the code outside the loops, so that the rows add up."""
    whole = shown_cost(result)
    header = ["loop", "on"]
    if whole:
        header += ["speed-up", "CPU alone", "total", "share", "host"]
    header += ["array", "launches", "iterations", "ops", "unroll", "II", "ResMII", "RecMII"]
    header.append("limit or reason")
    rows = []
    for rank, loop in enumerate(ranked(result)):
        name = tag("a", loop.name, href=f"#{anchor(rank)}") if linked else loop.name
        compared = _compared(loop.cost, whole, loop.on == "cgra") if whole else []
        place = where_it_runs(loop)
        rows.append([name, place, *compared, *_measured(loop), *_mapped(result, loop)])
    if whole:
        outside = [OUTSIDE, "host", *_compared(result.outside_loops, whole, on_array=False)]
        rows.append([*outside, *[None] * (len(header) - len(outside))])
    return table(header, rows, id="loops", class_="compared" if whole else None)


def _compared(cost: KernelCost | None, whole: KernelCost, on_array: bool) -> list[object]:
    if cost is None:
        return [None] * 5
    speedup = times(cost.speedup) if on_array and cost.speedup else None
    share = percent(cost.total_cycles / (whole.total_cycles or 1))
    return [speedup, cost.cpu_cycles, cost.total_cycles, share, cost.host_cycles]


def _measured(loop: LoopResult) -> list[object]:
    return [loop.array_cycles, loop.launches, loop.iterations] if loop.totals else [None] * 3


def _mapped(result: JobResult, loop: LoopResult) -> list[object]:
    limit = why_idle(result, loop) if loop.entered is False else loop.reason or loop.limits
    if loop.is_slower:
        limit = f"{SLOWER}; {limit}"
    unroll = loop.unroll if loop.ii else None
    return [loop.ops, unroll, loop.ii, loop.res_mii, loop.rec_mii, limit]
