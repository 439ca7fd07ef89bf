"""C with 64-bit and 128-bit integers runs on arrays of any width, and matches the CPU."""

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job

HEAD = """#include <stdint.h>
typedef unsigned __int128 u128;
int64_t k(const int64_t *a, const uint64_t *b, const int32_t *c, int64_t *y, int64_t m, int n) {
  int64_t s = m;
  __int128 t = m;
  for (int i = 0; i < n; i++) {
"""
TAIL = "  }\n  return s ^ (int64_t)(t >> 64) ^ (int64_t)t;\n}\n"
FULL = {"size": 24, "range": [-(2**63), 2**63 - 1]}
ARGS = {
    "a": FULL,
    "b": {"size": 24, "range": [0, 2**64 - 1]},
    "c": {"size": 24, "range": [-(2**31), 2**31 - 1]},
    "y": {"size": 24},
    "m": 5_000_000_000,
    "n": 24,
}
BODIES = {
    "accumulator": "s += (int64_t)c[i] * c[n - 1 - i] >> 5;",
    "a live-in that does not fit": "y[i] = c[i] * 3LL < m;",
    "33 bits": "int r; y[i] = __builtin_add_overflow(c[i], (unsigned)b[i], &r); s ^= r;",
    "65 bits": "int64_t r; y[i] = __builtin_sub_overflow(a[i], b[i], &r); s ^= r;",
    "mixed signs": "int64_t r; y[i] = __builtin_mul_overflow(a[i] >> 30, b[i] >> 33, &r); s ^= r;",
    "a high product": "y[i] = (u128)b[i] * (uint64_t)m >> 64;",
    "a sum in 128 bits": "t += (__int128)a[i] * c[i];",
    "128 bits in memory": "if (i % 2) ((u128 *)y)[i / 2] += (u128)b[i] << (c[i] & 127);",
}


def run(write, body, **settings):
    kernel = write("k.c", f"{HEAD}{body}\n{TAIL}")
    config = {"kernel": str(kernel), "args": ARGS, "passes": "none", "require": "all"}
    result = run_job(load_job(write("k.yaml", "kernel: k.c"), config | settings))
    assert result.status == "match", result.reason
    assert [loop.on for loop in result.loops] == ["cgra"]


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("width", [32, 64])
def test_wide_code_runs_on_the_array(write, name, width):
    model = {"extends": "hycube4x4", "width": width, "ops": {"wide_mul": {"at": "even"}}}
    run(write, BODIES[name], model=model)


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_a_sum_in_four_words_reaches_the_host(write, engine):
    run(write, BODIES["accumulator"], model={"extends": "hycube4x4", "width": 16}, engine=engine)
