"""Sends seeded random C programs through the whole flow, and lists those that fail.

    python benchmarks/fuzz_c.py [--count 100] [--first 0] [--pipelines] [--integers]
                                [--set KEY=VALUE...] [--keep DIR]

A failure is a mismatch, an error or a crash. `--pipelines` gives each program a random pipeline of
passes. `--integers` leaves out floats and adds fixed-point idioms, for narrow models. `--keep`
saves each failing program with a config that `cgra run` repeats.
"""

import argparse
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from cgra.files import write_whole
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.passes.pipeline import describe_passes

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.random_c import random_c

# Whether a mapping is right does not depend on how good it is.
MAPPER = {"time_limit": 5, "shorten": 0}
# Random loops have long recurrences through memory.
MODEL = {"extends": "mesh4x4", "contexts": 96}


def random_pipeline(rng: random.Random) -> str:
    chosen = rng.choices(sorted(describe_passes()), k=rng.randint(1, 6))
    return ",".join(f"unroll(factor={rng.randint(2, 4)})" if n == "unroll" else n for n in chosen)


def write_case(folder: Path, seed: int, arguments: argparse.Namespace) -> Path:
    rng = random.Random(seed)
    program = random_c(rng, arguments.integers)
    config: dict[str, Any] = {"kernel": f"{seed}.c", "function": "kernel", "args": program.args}
    config |= {"seed": seed, "trials": 3, "mapper": MAPPER, "model": MODEL}
    if arguments.pipelines:
        config["passes"] = random_pipeline(rng)
    write_whole(folder / f"{seed}.c", program.source)
    write_whole(folder / f"{seed}.yaml", yaml.safe_dump(config))
    return folder / f"{seed}.yaml"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--pipelines", action="store_true")
    parser.add_argument("--integers", action="store_true")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    overrides = {k: yaml.safe_load(v) for k, _, v in (s.partition("=") for s in arguments.set)}
    programs, loops = Counter[str](), Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.count):
        try:
            with tempfile.TemporaryDirectory() as folder:
                result = run_job(load_job(write_case(Path(folder), seed, arguments), overrides))
            status, reason = result.status if result.loops else "no loop", result.reason
            loops.update(loop.on for loop in result.loops)
            for loop in result.host_loops:
                print(f"seed {seed}: on the host: {loop.reason.splitlines()[0][:160]}", flush=True)
        except Exception:
            status, reason = "crash", traceback.format_exc(limit=-3)
        programs[status] += 1
        if status in ("mismatch", "crash"):
            print(f"seed {seed}: {status.upper()}: {reason}", flush=True)
            if arguments.keep:
                write_case(arguments.keep, seed, arguments)
        if programs.total() % 100 == 0:
            print(f"after {programs.total()}: {dict(programs)}", file=sys.stderr, flush=True)
    print(f"programs: {dict(programs)}\nloops: {dict(loops)}")
    return int(programs["mismatch"] + programs["crash"] > 0)


if __name__ == "__main__":
    sys.exit(main())
