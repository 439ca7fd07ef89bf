"""Launches with random strides, which overlap each other and the host's accesses, stay coherent."""

import random

import numpy as np
import pytest

import cgra

SIDE = 16
CASES = 1500
# Each case has a kind, two counts, and a start and two strides for each of three accesses.
KERNEL = """\
#include <stdint.h>
#define AT(k) a[p##k + i * s##k + j * t##k]
#define NEST for (long i = 0; i < n; i++) for (long j = 0; j < m; j++)
#define WINDOW(k, at) a[p##k - p##k / 8 + (at)]
unsigned mix(ELEMENT *a, const long *restrict c, int cases) {
  unsigned sum = 0;
  for (; cases--; c += 12) {
    long n = c[1], m = c[2], p0 = c[3], s0 = c[4], t0 = c[5], p1 = c[6], s1 = c[7], t1 = c[8];
    long p2 = c[9], s2 = c[10], t2 = c[11];
    switch (c[0]) {
    case 0: NEST AT(0) += 3 * AT(1); break;
    case 1: NEST AT(2) = sum + i * 5 + j; break;
    case 2: NEST sum = sum * 3 + (AT(1) ^ AT(2)); break;
    case 3: NEST a[p0 + i * 16 + j] = sum ^ j; break;
    case 4: sum += ((volatile ELEMENT *)a)[p0]; break;
    case 5: ((volatile ELEMENT *)a)[p1] = sum; break;
    case 6: NEST sum = sum * 3 + WINDOW(0, j + (AT(1) & 7)); break;
    case 7: NEST WINDOW(0, (sum + j * j) & 15) = i + 2 * j; break;
    case 8: for (long j = 0; j < 3 * m + 8; j++) sum = sum * 5 ^ WINDOW(1, j); break;
    }
    asm volatile("" ::: "memory");
  }
  return sum;
}
"""
STRIDES = (0, 1, 1, 1, -1, 2, 3, SIDE, SIDE, SIDE, -SIDE, SIDE + 1, 2 * SIDE)


def access(rng, counts, last, strides=None):
    """Often the one before, moved a little, as a window that slides or stays."""
    while True:
        if strides is None and last and rng.random() < 0.6:
            start, *steps = last[0] + rng.choice((0, 1, 1, SIDE, -1)), *last[1:]
        else:
            start, *steps = rng.randrange(SIDE**2), *(strides or rng.choices(STRIDES, k=2))
        reaches = [step * (count - 1) for step, count in zip(steps, counts, strict=True)]
        low = start + sum(min(each, 0) for each in reaches)
        if low >= 0 and low + sum(map(abs, reaches)) < SIDE**2:
            return [start, *steps]


def cases(seed):
    rng = random.Random(seed)
    kind, counts, accesses = 0, (1, 1), [None] * 3
    for _ in range(CASES):
        if rng.random() < 0.4:
            kind, counts = rng.randrange(9), (rng.randint(1, 5), rng.randint(1, 7))
        accesses = [access(rng, counts, last) for last in accesses]
        if kind == 3:
            accesses[0] = access(rng, counts, None, (SIDE, 1))
        yield [kind, *counts, *accesses[0], *accesses[1], *accesses[2]]


@pytest.mark.parametrize(
    ("passes", "size", "overlap", "element"),
    [
        ("default", 1032, False, "uint32"),
        ("flatten", 1032, True, "uint32"),
        ("flatten,unroll(factor=3)", 4096, True, "uint32"),
        # Widened accesses start with a partial word, and so count from the array's pointer.
        ("unroll(factor=4),widen-accesses", 1024, True, "uint8"),
    ],
)
def test_random_boxes_of_one_array(write, passes, size, overlap, element):
    model = {
        "extends": "mesh4x4",
        "contexts": 96,
        "memory": {"size": size, "banks": 4},
        "costs": {"dma_bytes_per_cycle": 8, "dma_overlap": overlap},
    }
    args = {
        "a": np.arange(SIDE**2, dtype=element),
        "c": np.array(list(cases(size + overlap)), np.int64).ravel(),
        "cases": CASES,
    }
    settings = {"passes": passes, "model": model, "mapper.shorten": 0}
    result = cgra.run(
        write("mix.c", KERNEL.replace("ELEMENT", f"{element}_t")), args, settings=settings
    )
    assert result.status == "match"
    busy = [loop for loop in result.loops if (loop.launches or 0) > 50]
    assert sorted(loop.depth for loop in busy) == [1, *[1 + ("flatten" in passes)] * 6]
