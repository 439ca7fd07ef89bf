"""Sends seeded random C programs through the whole flow, each on a tiny scratchpad of its own.

    python benchmarks/fuzz_scratchpads.py [--count 100] [--first 0] [--keep DIR]

Size, banks, DMA, overlap, unrolling and flattening are drawn at random. If a loop does not fit, the
program runs again at just the size that the message asks for, and that must do. A failure is a
mismatch, an error or a crash. `--keep` saves each failing program with its config.
"""

import argparse
import random
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from cgra.files import write_whole
from cgra.flow.config.job import load_job
from cgra.flow.result import JobResult
from cgra.flow.running import run_job

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.random_c import random_c

# Whether a mapping is right does not depend on how good it is.
MAPPER = {"time_limit": 5, "shorten": 0}
ASKED_SIZE = re.compile(r"model\.memory\.size=(\d+) would do")


def draw(seed: int) -> tuple[str, dict[str, Any]]:
    rng = random.Random(seed)
    program = random_c(rng)
    memory = {"size": rng.choice([32, 64, 128, 256, 512]), "banks": rng.choice([None, 1, 3, 4])}
    costs = {"dma_bytes_per_cycle": rng.choice([None, 1, 8]), "dma_overlap": rng.random() < 0.5}
    costs["dma_overlap"] &= bool(costs["dma_bytes_per_cycle"])
    # Random loops have long recurrences through memory.
    model = {"extends": "mesh4x4", "contexts": 96, "memory": memory, "costs": costs}
    model["loop_counter"] = rng.random() < 0.8
    config = {"kernel": f"{seed}.c", "function": "kernel", "args": program.args, "model": model}
    config |= {
        "passes": rng.choice(["default", "flatten,default"]),
        "unroll": rng.choice([1, 1, 2]),
    }
    return program.source, config | {"seed": seed, "trials": 2, "mapper": MAPPER}


def write_case(folder: Path, source: str, config: dict[str, Any]) -> Path:
    path = folder / config["kernel"]
    write_whole(path, source)
    write_whole(path.with_suffix(".yaml"), yaml.safe_dump(config))
    return path.with_suffix(".yaml")


def run(source: str, config: dict[str, Any]) -> JobResult:
    with tempfile.TemporaryDirectory() as folder:
        return run_job(load_job(write_case(Path(folder), source, config)))


def asked_sizes(result: JobResult) -> list[int]:
    return [int(size) for loop in result.host_loops for size in ASKED_SIZE.findall(loop.reason)]


def attempt(source: str, config: dict[str, Any], tally: Counter[str]) -> str:
    """What went wrong, if anything."""
    result = run(source, config)
    if result.status != "mismatch" and (sizes := asked_sizes(result)):
        tally["runs at the size asked for"] += 1
        config["model"]["memory"]["size"] = max(sizes)
        result = run(source, config)
        # The other trial's data may need more.
        tally["that asked again"] += bool(asked_sizes(result))
    tally.update(f"loops on the {loop.on}" for loop in result.loops)
    if result.shown_trial:
        tally["loops that were cut"] += sum(bool(each.cuts) for each in result.shown_trial.events)
    return result.reason if result.status == "mismatch" else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    tally = Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.count):
        source, config = draw(seed)
        try:
            failure = attempt(source, config, tally)
        except Exception:
            failure = traceback.format_exc(limit=-3)
        tally.update(programs=1, failures=bool(failure))
        if failure:
            print(f"seed {seed}: {failure}", flush=True)
            if arguments.keep:
                write_case(arguments.keep, source, config)
    print(dict(tally))
    return int(tally["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
