"""The top of a run's report: the verdict, the throughput and what limits it."""

from cgra.flow.loop_result import LoopResult
from cgra.flow.result import Result
from cgra.report.cycles import PART_NAMES
from cgra.report.drawing import short
from cgra.report.markup import Markup, table
from cgra.wording import counted

_REMEDIES = {
    "fill_drain": "Launches are short beside the pipeline: try `--passes auto`.",
    "launch": "Launches are short: `--passes auto` may offload more of the nest at once.",
    "stalls": "Accesses meet in a memory bank: add banks, or change the strides.",
    "configure": "Loading configurations costs more than running them: use more data per launch.",
    "transfer": "Data moves for longer than it is used: raise the DMA rate, or reuse more.",
}


def verdict(result: Result) -> tuple[str, str, str]:
    """Its tone, its name and a sentence."""
    left = len(result.host_loops)
    host = f" {counted(left, 'loop')} of {len(result.loops)} stayed on the host." * bool(left)
    tone = "partial" if left else "good"
    if result.status == "match":
        compared = counted(sum(lane.compared_bytes for lane in result.lanes), "byte")
        how = "bit for bit" if result.exact else "within the tolerance"
        return tone, "✓ Match", f"The array's results equal the CPU's {how}, in {compared}.{host}"
    if result.status == "mapped":
        return tone, "✓ Mapped", f"The mapping passed its check. Nothing was simulated.{host}"
    names = {"mismatch": "✕ Mismatch", "unmapped": "✕ Not mapped", "not-run": "! Not run"}
    return "partial" if result.status == "not-run" else "bad", names[result.status], result.reason


def main_loop(result: Result) -> LoopResult | None:
    return max(result.mapped_loops, key=lambda loop: loop.cycles, default=None)


def headline(result: Result) -> list[tuple[str, str]]:
    """Each figure, and what it is."""
    found = []
    if result.cycles:
        iterations = sum(loop.iterations for loop in result.loops)
        found.append((f"{iterations / result.cycles:.3g}", "iterations per cycle"))
        found.append((f"{result.cycles:,}", "cycles in all"))
    if (loop := main_loop(result)) and loop.answer:
        bound = "optimal" if loop.answer.optimal else f"the bound is {loop.answer.bounds.lower}"
        which = f"{loop.name}, " * (len(result.loops) > 1)
        which += f"per {loop.unroll} iterations, " * (loop.unroll > 1)
        found.append((f"II {loop.ii}", which + bound))
        found.append((f"{loop.pe_use(result.fabric):.0%}", "of issue slots used"))
    if result.energy_pj:
        found.append((f"{short(result.energy_pj / 1000)} nJ", "energy, estimated"))
    return [*found, (short(sum(result.area.values())), "gates, estimated")]


def limits(result: Result) -> list[str]:
    loop, split = main_loop(result), result.cycle_split
    if loop is None:
        return []
    found = [f"{loop.name}: " * (len(result.loops) > 1) + loop.explanation]
    worst = max(_REMEDIES, key=lambda part: split.get(part, 0))
    if result.cycles and split["compute"] < result.cycles / 2:
        found.insert(
            0,
            f"Only {split['compute'] / result.cycles:.0%} of the cycles compute, and "
            f"{split[worst] / result.cycles:.0%} go to {PART_NAMES.get(worst, worst)}. "
            + _REMEDIES[worst],
        )
    return found


def loop_table(result: Result) -> Markup:
    header = ["loop", "on", "ops", "unroll", "II", "ResMII", "RecMII", "length"]
    header += ["launches", "iterations", "cycles", "limit or reason"]
    return table(header, map(_loop_row, result.loops))


def _loop_row(loop: LoopResult) -> list[object]:
    bounds, totals = loop.answer.bounds if loop.answer else None, loop.totals
    return [
        *(loop.name, loop.on, loop.ops, loop.unroll, loop.ii),
        *((bounds.res_mii, bounds.rec_mii) if bounds else (None, None)),
        loop.length,
        *((totals.launches, totals.iterations, totals.cycles) if totals else (None,) * 3),
        loop.reason or (bounds.cause if bounds else ""),
    ]
