"""The search predicts a loop from its packed layout, and from what overlap hides."""

import re

import pytest

import cgra

# In the host's layout, every element of a column lies in one bank. Packed, they take turns.
COLUMNS = """\
void columns(int a[256][32], int b[256][32]) {
  for (int j = 0; j < 32; j++) {
    for (int i = 0; i < 256; i++) b[i][j] = 3 * a[i][j];
    asm volatile("" ::: "memory");
  }
}
"""


@pytest.mark.parametrize("overlap", [False, True])
def test_the_prediction_is_near_the_run(write, overlap):
    model = {
        "extends": "mesh4x4",
        "memory": {"size": 8192, "banks": 4},
        "costs": {"dma_bytes_per_cycle": 8, "dma_overlap": overlap},
    }
    config = {"kernel": str(write("columns.c", COLUMNS)), "args": {"a": {}, "b": {}}}
    result = cgra.run(config, model=model, settings={"passes": "try(unroll(factor=2))"})
    (loop,) = result.loops
    kept, before, after = re.match(r"(\w+) .*: (\d+) -> (\d+) cycles", loop.decisions[0]).groups()
    assert int(after if kept == "kept" else before) == pytest.approx(result.total_cycles, rel=0.1)
    assert sum(result.total_cycle_split.values()) == result.total_cycles
