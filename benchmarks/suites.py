"""Runs every run config of some folders, and compares each kernel with the CPU and with -O1.

    python benchmarks/suites.py FOLDER... [--only NAME...] [--set KEY=VALUE...] [--no-control]
                                [--baseline] [--markdown FILE] [--json FILE]

Each kernel is one `cgra run` with no cache, in a process of its own, whose wall time and peak
memory are measured. It counts as a match if it has every loop that it enters on the array. As a
control, each match is run again with one opcode changed in the configuration, and must then fail.
The table's means take in every kernel that has figures, also one that leaves loops on the host.

`--baseline` also runs each kernel at -O1 on an array that reloads its configuration at every
switch. The gain over that is the product of two: that of resident configurations, and the search's.

"Same schedule" is the speed-up over a CPU that is given the array's schedule wherever it gains.

The resource bound is the cycles that the ops which ran would take if they kept either all PEs or
all memory ports busy, with the host's loops as they are, and nothing else at any cost.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

from cgra.dfg.ops.opcode import Opcode
from cgra.files import write_whole
from cgra.flow.config.job import load_job
from cgra.flow.config.overrides import parse_settings
from cgra.flow.loop_result import LoopResult
from cgra.flow.result import JobResult, failure_json
from cgra.flow.running import run_job, simulate
from cgra.models.expand import expand

OTHER_OP = {
    "fadd": "fsub",
    "fsub": "fadd",
    "fmul": "fadd",
    "smin": "smax",
    "smax": "smin",
    "mul": "add",
    "xor": "or",
    "add": "sub",
    "sub": "add",
    "and": "or",
    "or": "and",
}
# For loops that only compare. Each condition becomes its opposite.
_OPPOSITES = [
    *(("eq", "ne"), ("slt", "sge"), ("sgt", "sle"), ("ult", "uge"), ("ugt", "ule")),
    *(("oeq", "une"), ("olt", "oge"), ("ogt", "ole")),
]
OTHER_CONDITION = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
BASELINE = ("optimise=1", "model.resident_configurations=false")
MOSTLY_OFFLOADED = 0.9
# One kernel with no stall would make a geometric mean 0.
LEAST_STALL_SHARE = 0.01


@dataclass(frozen=True)
class Row:
    """One kernel's run, as the JSON of its `result`, and what was measured beside that.

    `baseline` is the baseline's total cycles, and `control` the status of the corrupted run.
    """

    result: dict[str, Any]
    seconds: float
    cpu_seconds: float
    megabytes: float
    bound: int = 0
    baseline: int | None = None
    control: str | None = None

    @property
    def matches(self) -> bool:
        return self.result["status"] == "match" and not self.result["reason"]

    @property
    def total(self) -> int:
        """0 if the kernel has no figures."""
        return 0 if self.result["status"] == "mismatch" else self.result.get("total_cycles") or 0

    @property
    def at_o1(self) -> int:
        return self.result.get("o1_total_cycles") or self.total

    @property
    def fastest_cpu(self) -> int:
        """The CPU's cycles with the array's schedule, where that is faster than without."""
        as_written = self.result["cpu_cycles"]
        return min(as_written, self.result["scheduled_cpu_cycles"] or as_written)

    @property
    def stall_share(self) -> float:
        """Of the array's cycles, with launch, configuration and transfer."""
        cycles = self.result.get("cycles")
        return self.result["cycle_split"]["stalls"] / cycles if cycles else 0.0

    def __str__(self) -> str:
        entered = (loop for loop in self.result["loops"] if loop.get("entered") is not False)
        iis = " ".join(str(loop.get("ii", "host")) for loop in entered)
        control = f"control: {self.control}" if self.control else ""
        return (
            f"{self.result['status']:8} {self.total:9} cycles in all, "
            f"{self.at_o1 / (self.total or 1):4.2f}× -O1, {self.seconds:4.1f} s "
            f"({self.cpu_seconds:4.1f} CPU)  II {iis}  {control}{self.result['reason']}"
        )

    def to_json(self) -> dict[str, Any]:
        return self.result | {key: value for key, value in vars(self).items() if key != "result"}


@dataclass(frozen=True)
class Column:
    """A column of the table: each row's value, its format, and how the last row sums it up."""

    title: str
    value: Callable[[Row], float]
    format: str
    mean: Callable[[Sequence[float]], float] | None = None


COLUMNS = (
    Column("CPU cycles", lambda row: row.result["cpu_cycles"], ","),
    Column("total cycles", lambda row: row.total, ","),
    Column("resource bound", lambda row: row.bound, ","),
    Column("speed-up", lambda row: row.result["speedup"] or 1, ".2f", geometric_mean),
    Column("same schedule", lambda row: row.fastest_cpu / row.total, ".2f", geometric_mean),
    Column("energy ratio", lambda row: row.result["energy_ratio"] or 1, ".2f", geometric_mean),
    Column("offloaded", lambda row: row.result["offloaded"], ".0%", fmean),
    Column("seconds", lambda row: row.seconds, ".1f", median),
    Column("search", lambda row: row.at_o1 / row.total, ".2f", geometric_mean),
)
STALL_COLUMN = Column("bank stalls", lambda row: row.stall_share, ".1%", fmean)
BASELINE_COLUMNS = (
    Column("resident", lambda row: (row.baseline or row.at_o1) / row.at_o1, ".2f", geometric_mean),
    Column("both", lambda row: (row.baseline or row.at_o1) / row.total, ".2f", geometric_mean),
)


def other_opcodes(opcodes: list[Opcode]) -> Iterator[tuple[Opcode, Opcode]]:
    """Each with what it can be changed into. Arithmetic comes first."""
    for name, other in OTHER_OP.items():
        yield from ((code, replace(code, name=other)) for code in opcodes if code.name == name)
    for code in opcodes:
        if code.condition in OTHER_CONDITION:
            yield code, replace(code, condition=OTHER_CONDITION[code.condition])


def corrupted_loop(loop: LoopResult) -> LoopResult | None:
    assert loop.configuration
    contexts = loop.configuration.contexts
    # A route's move has no name.
    ops = [each for context in contexts for each in context.instructions if each.name]
    for code, other in other_opcodes([each.opcode for each in ops]):
        old = next(each for each in ops if each.opcode is code)
        new = replace(old, opcode=other)
        changed = tuple(
            replace(
                context, instructions=tuple(new if k is old else k for k in context.instructions)
            )
            for context in contexts
        )
        return replace(loop, configuration=replace(loop.configuration, contexts=changed))
    return None


def corrupted(result: JobResult) -> JobResult | None:
    """With one op changed into another, in the busiest loop that has such an op."""
    for loop in sorted(result.mapped_loops, key=lambda loop: -loop.cycles):
        if loop.iterations and (broken := corrupted_loop(loop)):
            return replace(result, loops=tuple(broken if k is loop else k for k in result.loops))
    return None


def timed_run(config: Path, settings: Sequence[str]) -> Row:
    command = [sys.executable, "-m", "cgra", "run", str(config), "--json", "--no-cache"]
    command += [word for setting in settings for word in ("--set", setting)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        text = out.read()
        reason = f"it ends with exit {os.waitstatus_to_exitcode(child.returncode)}: {errors.read()}"
    result = json.loads(text) if text else failure_json(str(config), "error", reason.strip())
    return Row(result, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def resource_bound(result: dict[str, Any], pes: int, ports: int) -> int:
    def cycles(loop: dict[str, Any]) -> float:
        if not (events := loop.get("events")):
            return loop.get("total_cycles") or 0
        accesses = events["loads"] + events["stores"]
        return max(events["ops"] / pes, accesses / ports)

    return round(sum(map(cycles, result["loops"])))


def measure(config: Path, settings: Sequence[str], has_control: bool, has_baseline: bool) -> Row:
    settings = ["require=all", *settings]
    row = timed_run(config, settings)
    if not row.total:
        return row
    job = load_job(config, parse_settings(settings))
    fabric = expand(job.model)
    row = replace(
        row, bound=resource_bound(row.result, len(fabric.units), len(fabric.memory.ports))
    )
    if has_baseline:
        row = replace(row, baseline=timed_run(config, [*settings, *BASELINE]).total)
    if has_control and row.matches and (broken := corrupted(run_job(job))):
        row = replace(row, control=simulate(broken).status)
    return row


def summary(folder: Path, rows: Sequence[Row]) -> str:
    matches = [row for row in rows if row.matches]
    loops = [loop for row in matches for loop in row.result["loops"] if loop["on"] == "cgra"]
    at_bound = sum(bool(loop["optimal"]) for loop in loops)
    controls = [row.control == "mismatch" for row in matches if row.control]
    control = f"; {sum(controls)} of {len(matches)} corrupted configurations fail"
    return (
        f"{folder}: {len(matches)} of {len(rows)} match, with {len(loops)} loops, {at_bound} "
        f"at their bound{control if controls else ''}\n"
    )


def stall_summary(rows: Sequence[Row]) -> str:
    """Empty where nothing stalls, as on a model without banks."""
    shares = [row.stall_share for row in rows]
    if not any(shares):
        return ""
    mean = geometric_mean(max(share, LEAST_STALL_SHARE) for share in shares)
    return (
        f"Bank stalls take {mean:.1%} of the array's cycles in the geometric mean, in which a "
        f"share counts as at least {LEAST_STALL_SHARE:.0%}. They take {fmean(shares):.1%} in the "
        f"arithmetic mean, and at most {max(shares):.1%}.\n"
    )


def markdown(title: str, rows: dict[str, Row], columns: Sequence[Column]) -> str:
    """A kernel with no figures keeps its row, and the reason stands under the table."""
    table = [["kernel", *(each.title for each in columns)], ["---", *["---:"] * len(columns)]]
    notes: dict[str, list[str]] = {}
    for name, row in rows.items():
        table.append([name, *(f"{c.value(row):{c.format}}" if row.total else "" for c in columns)])
        for note in row.result["caveats"] if row.total else [_why_no_figures(row.result)]:
            notes.setdefault(note, []).append(name)
    costed = [row for row in rows.values() if row.total]
    if costed:
        table.append([f"**mean of {len(costed)}**", *(_mean(each, costed) for each in columns)])
    lines = [f"### {title}", "", *(f"| {' | '.join(cells)} |" for cells in table), ""]
    offloaded = sum(row.result["offloaded"] >= MOSTLY_OFFLOADED for row in costed)
    lines.append(
        "Means are geometric for ratios and arithmetic for the share; the time is the median. "
        f"{offloaded} of {len(rows)} have at least {MOSTLY_OFFLOADED:.0%} offloaded. The longest "
        f"run takes {max(row.seconds for row in rows.values()):.1f} s, and the largest process "
        f"{max(row.megabytes for row in rows.values()):.0f} MB.\n"
    )
    lines += filter(None, [stall_summary(costed)])
    for note, names in notes.items():
        lines.append(f"- {'All' if len(names) == len(rows) else ', '.join(names)}: {note}.")
    return "\n".join(lines) + "\n"


def _mean(column: Column, rows: Sequence[Row]) -> str:
    return f"{column.mean(list(map(column.value, rows))):{column.format}}" if column.mean else ""


def _why_no_figures(result: dict[str, Any]) -> str:
    reason = result.get("uncosted_reason") or result["reason"]
    return f"no figures, as {' '.join(reason.split())}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--no-control", action="store_true", help="skip the corrupted runs")
    parser.add_argument("--baseline", action="store_true", help="compare with -O1 that reloads")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="keep the tables here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep every result here")
    arguments = parser.parse_args()
    columns = (*COLUMNS, *BASELINE_COLUMNS) if arguments.baseline else COLUMNS
    results = []
    tables = []
    for folder in arguments.folders:
        configs = sorted(folder.glob("*.yaml"))
        if not configs:
            parser.error(f"{folder} has no run config (*.yaml)")
        rows = {}
        for config in configs:
            if not arguments.only or config.stem in arguments.only:
                row = measure(config, arguments.set, not arguments.no_control, arguments.baseline)
                print(f"  {config.stem:20} {row}", flush=True)
                rows[config.stem] = row
        if rows:
            results += [row.to_json() for row in rows.values()]
            stalls = [STALL_COLUMN] if any(row.stall_share for row in rows.values()) else []
            tables.append(markdown(folder.name, rows, [*columns, *stalls]))
            print(summary(folder, list(rows.values())), tables[-1], sep="\n")
    if arguments.markdown:
        write_whole(arguments.markdown, "\n".join(tables))
    if arguments.json:
        write_whole(arguments.json, json.dumps(results))


if __name__ == "__main__":
    main()
