"""Sends seeded random nests through the flow, and lists those that differ from the CPU.

    python benchmarks/fuzz_nests.py [--first 0] [--count 100] [--mode search] [--jobs 2]
                                    [--batch 8] [--record FILE] [--keep DIR] [--set KEY=VALUE...]

| mode | the schedule | the new nests run on |
|---|---|---|
| search | what -O2 chooses | the array |
| array | random steps | the array |
| cpu | random steps | the CPU, which is several times faster |

A program is one function with a nest, its own data and five calls. A batch of them is one kernel,
and so shares its compiles and runs. A batch that fails is run again one program at a time.
`--record` keeps a line for each batch, and a later run with that file goes on where it stopped.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cgra.files import write_whole
from cgra.flow.config.job import load_job
from cgra.flow.entered import entered_loops
from cgra.flow.running import run_job
from cgra.frontend.extract.loops import find_loops
from cgra.frontend.kernel import Kernel
from cgra.own_process import collect_after_job, configure_process

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.random_nests import RandomProgram, random_schedule, source_of
from tests.support.schedules import on_cpu

# Whether a mapping is right does not depend on how good it is.
MAPPER = {"time_limit": 2, "shorten": 0}
# Random loops have long recurrences through memory.
MODEL = {"extends": "mesh4x4", "contexts": 96}


class Outcome(NamedTuple):
    """What one batch did. `counts` are numbers of programs."""

    first: int
    counts: dict[str, int]
    failures: list[str]
    cpu_seconds: float


def config_of(mode: str, first: int) -> dict[str, Any]:
    config: dict[str, Any] = {"kernel": "nests.c", "function": "kernel", "entry": "main"}
    config |= {"mapper": MAPPER, "model": MODEL}
    if mode == "search":
        return config | {"optimise": 2}
    return config | {"passes": f"{random_schedule(random.Random(first))},default"}


def write_case(folder: Path, seeds: Sequence[int], config: Mapping[str, Any]) -> Path:
    write_whole(folder / "nests.c", source_of([RandomProgram(seed) for seed in seeds]))
    write_whole(folder / "nests.yaml", yaml.safe_dump(dict(config)))
    return folder / "nests.yaml"


def run(seeds: Sequence[int], config: Mapping[str, Any], mode: str) -> tuple[Counter[str], str]:
    """The counts, and what went wrong, if anything did."""
    with tempfile.TemporaryDirectory() as name:
        path = write_case(Path(name), seeds, config)
        source = path.with_suffix(".c")
        try:
            job = load_job(path)
            if mode == "cpu":
                kernel, difference = on_cpu(source, config["passes"])
                loops = {loop.name: loop for loop in find_loops(kernel)}
                ran = [name for name, is_in in entered_loops(job, kernel, loops).items() if is_in]
                failure = f"mismatch: {difference.message}" if difference else ""
                return counted(source, kernel, ran, on_array=[]), failure
            result = run_job(job)
        except Exception:
            return Counter(), f"crash: {traceback.format_exc(limit=-3)}"
        assert isinstance(result.kernel, Kernel)
        ran = [loop.name for loop in result.loops if loop.entered]
        launched = [loop.name for loop in result.loops if loop.launches]
        failure = f"mismatch: {result.reason}" if result.status == "mismatch" else ""
        return counted(source, result.kernel, ran, launched), failure


def counted(source: Path, kernel: Kernel, ran: list[str], on_array: list[str]) -> Counter[str]:
    """A program counts as transformed only if a changed loop of it was really entered."""
    lines = source.read_text().splitlines()
    starts = [at for at, line in enumerate(lines) if line.startswith("static unsigned program")]

    def programs(names: Iterable[str]) -> int:
        numbers = (int(found[1]) for name in names if (found := re.search(r":(\d+)", name)))
        return len({sum(start < number for start in starts) for number in numbers})

    known = kernel.scheduled_loops
    changed = [name for name in ran if name in known and known[name].pipeline]
    counts = Counter(
        {
            "transformed": programs(changed),
            "fell back in a call": programs(n for n in ran if n in known and known[n].is_fallback),
            "on the array": programs(on_array),
            "transformed, on the array": programs(set(changed) & set(on_array)),
        }
    )
    steps = {
        name: set(re.findall(r"(?:^|,)([a-z-]+)(?![a-z=-])", known[name].pipeline))
        for name in changed
    }
    for step in set().union(*steps.values()):
        counts[f"by {step}"] = programs(name for name in changed if step in steps[name])
    return counts


def run_batch(first: int, arguments: argparse.Namespace) -> Outcome:
    start = sum(os.times()[:4])
    seeds = range(first, min(first + arguments.batch, arguments.first + arguments.count))
    config = config_of(arguments.mode, first)
    config |= {k: yaml.safe_load(v) for k, _, v in (s.partition("=") for s in arguments.set)}
    counts, failure = run(seeds, config, arguments.mode)
    failed = {}
    if failure:
        alone = {(seed,): run([seed], config, arguments.mode)[1] for seed in seeds}
        failed = {each: why for each, why in alone.items() if why} or {tuple(seeds): failure}
    for each in failed:
        if arguments.keep:
            write_case(arguments.keep / f"{arguments.mode}-{each[0]}", each, config)
    counts.update(programs=len(seeds), failed=len(failed))
    failures = [
        f"seeds {list(each)}, {config.get('passes', '-O2')}: {why}" for each, why in failed.items()
    ]
    collect_after_job()
    return Outcome(first, dict(counts), failures, sum(os.times()[:4]) - start)


def _start_worker() -> None:
    """Time limits run on the CPU's clock, so that a busy machine searches as far as an idle one."""
    configure_process()
    time.monotonic = time.process_time


def _kind(arguments: argparse.Namespace) -> str:
    return " ".join([arguments.mode, str(arguments.batch), *arguments.set])


def recorded(arguments: argparse.Namespace) -> dict[int, Outcome]:
    if not arguments.record or not arguments.record.exists():
        return {}
    rows = map(json.loads, arguments.record.read_text().splitlines())
    kind = _kind(arguments)
    return {row[1]: Outcome(*row[1:]) for row in rows if row[0] == kind}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--mode", choices=("search", "array", "cpu"), default="search")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--record", type=Path, metavar="FILE")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    firsts = range(arguments.first, arguments.first + arguments.count, arguments.batch)
    done = recorded(arguments)
    with ProcessPoolExecutor(arguments.jobs, initializer=_start_worker) as pool:
        pending = [first for first in firsts if first not in done]
        for outcome in pool.map(partial(run_batch, arguments=arguments), pending):
            done[outcome.first] = outcome
            print(*outcome.failures, sep="\n", end="\n" if outcome.failures else "", flush=True)
            if arguments.record:
                with arguments.record.open("a") as record:
                    print(json.dumps([_kind(arguments), *outcome]), file=record)
    total = Counter[str]()
    for first in firsts:
        total.update(done[first].counts)
    for name in sorted(total, key=lambda name: (name != "programs", -total[name])):
        print(f"{total[name]:7,} {name}")
    print(f"{sum(done[first].cpu_seconds for first in firsts):7,.0f} CPU seconds")
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
