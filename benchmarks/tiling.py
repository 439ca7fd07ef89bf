"""Measures what a small scratchpad costs a matrix product and two streaming kernels.

    python benchmarks/tiling.py [--only NAME...] [--set KEY=VALUE...]

Each kernel runs on mesh4x4 with four banks of 8 bytes: once with unlimited memory and its data in
place, and once with 8 KiB and a DMA of 8 bytes a cycle that overlaps with the array. Its bound is
the larger of the first run's total cycles and its compulsory bytes over the DMA's rate.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cgra.files import write_whole
from cgra.flow.config.job import load_job
from cgra.flow.result import JobResult
from cgra.flow.running import run_job

RATE = 8
BANKS = {"banks": 4, "bank_bytes": 8}
UNLIMITED = {"extends": "mesh4x4", "memory": BANKS}
SMALL = {
    "extends": "mesh4x4",
    "memory": BANKS | {"size": 8192},
    "costs": {"dma_bytes_per_cycle": RATE, "dma_overlap": True},
}
SIDE = 128
LENGTH = 100_000


class Case(NamedTuple):
    source: str
    args: dict[str, Any]
    compulsory_bytes: int


CASES = {
    "product": Case(
        f"""
#define N {SIDE}
void product(double a[N][N], double b[N][N], double c[N][N]) {{
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {{
      double s = 0;
      for (int k = 0; k < N; k++) s += a[i][k] * b[k][j];
      c[i][j] = s;
    }}
}}""",
        {name: {"fill": "random"} for name in "abc"},
        3 * 8 * SIDE * SIDE,
    ),
    "triad": Case(
        """
void triad(double *a, const double *b, const double *c, int n) {
  for (int i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
}""",
        {"a": {"size": LENGTH}, "b": {"size": LENGTH}, "c": {"size": LENGTH}, "n": LENGTH},
        3 * 8 * LENGTH,
    ),
    "smooth": Case(
        """
void smooth(float *y, const float *x, int n) {
  float state = 0;
  while (n--) *y++ = state = 0.75f * state + *x++;
}""",
        {"y": {"size": LENGTH}, "x": {"size": LENGTH}, "n": LENGTH},
        2 * 4 * LENGTH,
    ),
}


def run(name: str, model: dict[str, Any], overrides: dict[str, Any]) -> JobResult:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.c")
        write_whole(path, CASES[name].source)
        config = {"kernel": str(path), "args": CASES[name].args, "model": model}
        result = run_job(load_job(config, overrides))
    if result.status != "match":
        raise SystemExit(f"{name}: {result.status}: {result.reason}")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    overrides = {k: yaml.safe_load(v) for k, _, v in (s.partition("=") for s in arguments.set)}
    print("| kernel | unlimited | bound | 8 KiB | ratio | simulation, against unlimited |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in arguments.only:
        free, small = (run(name, model, overrides) for model in (UNLIMITED, SMALL))
        bound = max(free.total_cycles, CASES[name].compulsory_bytes // RATE)
        slower = small.shown_trial.sim_seconds / free.shown_trial.sim_seconds
        cycles = " | ".join(f"{each:,}" for each in (free.total_cycles, bound, small.total_cycles))
        print(f"| {name} | {cycles} | {small.total_cycles / bound:.2f} | {slower:.1f}× |")
        print(f"  {small.loops[0].pipeline}", flush=True)


if __name__ == "__main__":
    main()
