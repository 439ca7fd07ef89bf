"""A result as text: the verdict, where the time goes, each loop's mapping, and the details."""

import sys
import textwrap
from collections.abc import Iterator

from cgra.cli.console import tell
from cgra.cost.whole import KernelCost
from cgra.dfg.formats.text import to_text
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult
from cgra.models.sanity import unused_prices
from cgra.report.gain import (
    SLOWER,
    clock_words,
    gain_words,
    kernel_parts,
    part_name,
    ranked,
    scheduled_cpu_words,
    search_words,
    shown_cost,
    slower_advice,
    spare_copies,
    where_it_runs,
    why_idle,
)
from cgra.report.headroom import HEADING, upgrades
from cgra.report.layers import agreement_words, layer_rows
from cgra.report.numbers import joules, percent, times
from cgra.report.results_table import aligned
from cgra.wording import counted

_TIME_HEADER = ("cycles of", "on", "CPU alone", "total", "share", "host", "array", "speed-up")
_HEADER = ("loop", "ops", "II", "bound", "length", "PE use", "map time")
_RUN_HEADER = ("cycles", "iterations", "iter/cycle", "ops/cycle")
_PARTS = {"fill_drain": "fill and drain"}
_WIDTH = 98


def show(result: JobResult, details: bool = True) -> None:
    warn(result)
    print(_verdict(result))
    lines = [*(_layer_table(result) or _time_table(result)), *_mapping_table(result)]
    if details:
        lines += _details(result)
    for line in lines:
        print(f"  {line}")


def warn(result: JobResult) -> None:
    for warning in unused_prices(result.model):
        tell("warning", warning)
    spare = spare_copies(result)
    for loop in (loop for loop in result.host_loops if loop.name not in spare):
        if not loop.has_work:
            tell("note", f"no work is left for the host: {loop.reason}")
        elif loop.entered is False:
            tell("note", f"left on the host, and never entered: {loop.reason}")
        elif loop.unprofitable:
            tell("note", f"left on the host: {loop.reason}")
        else:
            tell("warning", f"left on the host: {loop.reason}")


def print_stages(result: JobResult) -> None:
    for loop in result.loops:
        for stage in loop.stages:
            print(f"// {loop.name} after {stage.name}\n{to_text(stage.dfg)}", file=sys.stderr)


def _verdict(result: JobResult) -> str:
    line = f"{result.function} on {result.model.name}: {result.status}"
    if result.status == "mapped":
        line += " and checked"
    if result.status == "mismatch":
        fault = str(result.fault.get("message", result.reason))
        return "\n  ".join(dict.fromkeys([f"{line}: {result.reason}", fault]))
    if result.status == "match":
        line += f" ({_compared(result)})"
        line += f", {gain_words(result) or f'{result.cycles:,} cycles on the array'}"
        if result.returned is not None:
            line += f", returns {result.returned}"
    elif result.cost and result.needed_host_loops:
        line += f", {gain_words(result)}"
    if left := sum(loop.has_work for loop in result.host_loops):
        line += f"; {left} of {counted(len(result.loops), 'loop')} on the host"
        if not result.needed_host_loops:
            return f"{line}, never entered"
        return f"{line}, and `require` is all" if result.job.config.require == "all" else line
    return f"{line}: {result.reason}" if result.reason else line


def _compared(result: JobResult) -> str:
    tolerance = result.job.config.tolerance
    text = counted(result.compared_bytes, "byte")
    if len(result.trials) > 1:
        text += f" in {counted(len(result.trials) - result.trials_skipped, 'trial')}"
    if tolerance is None:
        text += " equal to the CPU's"
    else:
        text += f" within {tolerance.relative:g} relative + {tolerance.absolute:g} of the CPU's"
    if result.trials_skipped:
        text += f"; {counted(result.trials_skipped, 'trial')} skipped, where the CPU itself fails"
    return text


def _layer_table(result: JobResult) -> list[str]:
    if not result.layers:
        return []
    rows = layer_rows(result)
    lines = aligned(rows, left=(0, 1, 2, len(rows[0]) - 1))
    naming = "loops go by their lines in the network's C, which --out writes as network.c"
    return [*lines, *_wrapped(agreement_words(result)), naming]


def _time_table(result: JobResult) -> list[str]:
    whole = shown_cost(result)
    if whole is None:
        return []
    rows = [[*_TIME_HEADER, "energy", ""]]
    for part in kernel_parts(result):
        remark = SLOWER if part.loop and part.loop.is_slower else ""
        rows.append([part.name, part.on, *_costs(part.cost, whole), remark])
    rows.append(["whole kernel", "", *_costs(whole, whole)])
    return aligned(rows, left=(0, 1, len(rows[0]) - 1))


def _costs(cost: KernelCost, whole: KernelCost) -> list[str]:
    cells = [f"{cost.cpu_cycles:,}", f"{cost.total_cycles:,}"]
    cells += [percent(cost.total_cycles / (whole.total_cycles or 1)), f"{cost.host_cycles:,}"]
    if cost.array_cycles and cost.speedup:
        cells += [f"{cost.array_cycles:,}", times(cost.speedup)]
    else:
        cells += ["-", "-"]
    return [*cells, joules(cost.total_energy_pj)]


def _mapping_table(result: JobResult) -> list[str]:
    loops = ranked(result)
    if not loops:
        return []
    header = _HEADER + _RUN_HEADER if result.cycles else _HEADER
    lines = aligned([header, *map(_row, loops)], left=(0, 3))
    for at, loop in enumerate(loops, 1):
        if loop.entered is False:
            lines[at] += f"  {why_idle(result, loop)}"
        elif not loop.has_work:
            lines[at] += "  no launch of its own, and no work for the host"
    return lines


def _row(loop: LoopResult) -> list[str]:
    name = f"{loop.name} x{loop.unroll}" if loop.unroll > 1 else loop.name
    if loop.search is None and loop.program is None:
        return [name, "-", where_it_runs(loop)]
    bound = "-" if loop.program else f"{loop.lower_bound} ({loop.limits})"
    row = [name, str(loop.ops), str(loop.ii or "host"), bound]
    if loop.on == "host":
        return row
    row += [str(loop.length), f"{loop.pe_use:.0%}"]
    seconds = "-" if loop.map_seconds is None else f"{loop.map_seconds:.2f} s"
    row.append("cached" if loop.cached else seconds)
    if loop.cycles:
        rates = (loop.iterations, loop.events["ops"])
        row += [f"{loop.cycles:,}", f"{loop.iterations:,}"]
        row += [f"{count / loop.cycles:.2f}" for count in rates]
    return row


def _details(result: JobResult) -> Iterator[str]:
    for line in search_words(result):
        yield from _wrapped(f"search: {line}")
    yield from _wrapped(scheduled_cpu_words(result))
    yield from _wrapped(slower_advice(result))
    for loop in ranked(result):
        if loop.on == "cgra":
            yield from _wrapped(f"{loop.name}: {loop.explanation}")
            # A search of the whole kernel has had its say above, and the JSON has the rest.
            if not result.search:
                yield from (f"  {decision}" for decision in loop.decisions)
            yield from (f"  {line}" for line in loop.listing)
    if result.shown_trial is None or result.status != "match":
        return
    if clock := clock_words(result):
        yield f"time: {clock}"
    parts = " + ".join(
        f"{cycles:,} {_PARTS.get(part, part)}"
        for part, cycles in result.cycle_split.items()
        if cycles
    )
    yield f"array: simulated cycles are {parts} = {result.cycles:,} cycles"
    if saved := result.resident_saved_cycles:
        yield f"array: resident configurations save {saved:,} cycles of reloading"
    if found := upgrades(result):
        yield f"{HEADING.lower()}:"
        for each in found:
            line = f"{each.resource}: {each.gain} {each.change}; {each.remark}"
            yield from textwrap.wrap(line, _WIDTH, initial_indent="  ", subsequent_indent="    ")
    if cost := result.cost:
        split = [f"{joules(pj)} {part_name(part)}" for part, pj in cost.energy_pj.items() if pj]
        yield from _wrapped(
            f"energy estimates: {joules(cost.cpu_energy_pj)} on the CPU alone, against "
            f"{' + '.join(split)} = {joules(cost.total_energy_pj)}"
        )
    else:
        yield f"energy estimates: {joules(result.energy_pj or 0)} on the array alone"
    yield f"area estimate: {result.area_gates:,.0f} NAND2 gates"
    yield (
        f"reference: {result.shown_trial.cpu_instructions:,} LLVM instructions executed, "
        f"{result.shown_trial.cpu_seconds * 1000:.3f} ms measured on this machine"
    )


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, subsequent_indent="  ")
