"""The recorded II and cycles of each bundled config, which no change may make worse.

    python -m tests.support.baseline           # records every figure that has improved
    python -m tests.support.baseline --worse   # also those that have got worse

Record a worse figure only for a stricter model or a new objective, in a commit of its own.
"""

import argparse
import csv
import multiprocessing
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.models.load import bundled_models
from tests.features.trial import compiled

ROOT = Path(__file__).parents[2]
FILE = ROOT / "tests" / "features" / "baseline.csv"
CONFIGS = {path.stem: path for path in sorted(ROOT.glob("configs/*.yaml"))}
SETTINGS = {"default": {"optimise": 1}, "searched": {"passes": "auto", "unroll": "auto"}}
# A search takes seconds, so only a sample of the configs gets one.
SEARCHED = ("conv2d", "dot", "fir", "gemm", "histogram", "luma", "prefix_sum", "stencil5")


class Case(NamedTuple):
    config: str
    model: str
    settings: str = "default"

    def __str__(self):
        return "-".join(self)


class Figures(NamedTuple):
    """Each loop's II, with 0 for a loop on the host, and the run's array and total cycles.

    `total_cycles` is 0 where the host's work has no cost.
    """

    iis: tuple[int, ...]
    cycles: int
    total_cycles: int

    def is_worse_than(self, recorded, case):
        pairs = list(zip(self.iis, recorded.iis, strict=True))
        if any(was and not now for now, was in pairs):
            return True
        if any(now and not was for now, was in pairs):
            return False
        if recorded.total_cycles and not 0 < self.total_cycles <= recorded.total_cycles:
            return True
        # A search may well unroll further, at a higher II, or give the array more of the work.
        if case.settings != "default":
            return False
        return any(now > was for now, was in pairs) or self.cycles > recorded.cycles


CASES = [Case(config, model) for config in CONFIGS for model in bundled_models()]
CASES += [Case(config, "mesh4x4", "searched") for config in SEARCHED]


@contextmanager
def stopped_clock():
    """Only counted work ends a search, so every machine gets the same figures."""
    with patch("cgra.mapper.clock.time") as mapper, patch("cgra.tune.budget.time") as tuner:
        mapper.monotonic = tuner.monotonic = float
        yield


def run(case):
    job = load_job(CONFIGS[case.config], {"model": case.model, **SETTINGS[case.settings]})
    with stopped_clock():
        return run_job(job, compiled=compiled(job))


def figures_of(result):
    iis = tuple(loop.ii or 0 for loop in result.loops)
    return Figures(iis, result.cycles or 0, result.total_cycles or 0)


def recorded():
    with FILE.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {Case(*(row[name] for name in Case._fields)): _figures_in(row) for row in rows}


def _figures_in(row):
    iis = tuple(map(int, row["iis"].split()))
    return Figures(iis, int(row["cycles"]), int(row.get("total_cycles", 0)))


def _measure(case):
    return figures_of(run(case))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worse", action="store_true")
    accepts_worse = parser.parse_args().worse
    before = recorded()
    with multiprocessing.Pool() as pool:
        measured = dict(zip(CASES, pool.map(_measure, CASES), strict=True))
    rows = [[*Case._fields, *Figures._fields]]
    for case, figures in measured.items():
        old = before.get(case, figures)
        is_kept = accepts_worse or not figures.is_worse_than(old, case)
        if figures != old:
            print(f"{case}: {old} -> {figures}{'' if is_kept else '; worse, so not recorded'}")
        iis, *cycles = figures if is_kept else old
        rows.append([*case, " ".join(map(str, iis)), *cycles])
    with FILE.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
