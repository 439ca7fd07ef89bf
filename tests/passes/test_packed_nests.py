"""-O2 on short rows of bytes, each of which ends with more work than a word of it takes."""

import cgra
from tests.support.baseline import stopped_clock

LAYER = """\
static signed char scaled(int sum, int scale, int shift, int low, int high) {
  sum = ((long long)sum * scale + (1 << 30)) >> 31;
  sum = (sum + (1 << shift >> 1)) >> shift;
  return sum < low ? low : sum > high ? high : sum;
}
void layer(signed char *a, signed char *x, signed char *restrict y, int rows, int n, int scale,
           int shift, int low, int high) {
  for (int i = 0; i < rows; i++) {
    int even = 0, odd = 0;
    for (int j = 0; j < n; j++) {
      even += a[2 * i * n + j] * x[j];
      odd += a[(2 * i + 1) * n + j] * x[j];
    }
    y[2 * i] = scaled(even, scale, shift, low, high);
    y[2 * i + 1] = scaled(odd, scale, shift, low, high);
  }
}
"""
CONFIG = """\
kernel: layer.c
function: layer
model: tinyml4x4
args: {a: {size: 2048}, x: {size: 16}, y: {size: 128}, rows: 64, n: 16, scale: 1500000000,
       shift: 6, low: -100, high: 100}
"""


def test_the_rows_are_flattened_and_packed_with_their_scaling(write, real_default):
    write("layer.c", LAYER)
    with stopped_clock():
        result = cgra.run(write("layer.yaml", CONFIG), cache=False)
    assert result.status == "match"
    assert result.offloaded > 0.95
    [loop] = [each for each in result.loops if each.iterations]
    assert loop.depth == 2
    assert loop.unroll >= 8


WALK = """\
void walk(signed char *a, int *restrict y, int rows, int n) {
  while (rows--) {
    int sum = 0;
    for (int left = n; left; left--) sum += *a++;
    *y++ = sum;
    a += n;
  }
}
"""


def test_a_pointer_that_walks_along_rows_and_skips_some_loads_whole_words(write):
    args = {"a": {"size": 80}, "y": {"size": 5}, "rows": 5, "n": 8}
    config = {"kernel": str(write("walk.c", WALK)), "model": "tinyml4x4", "args": args}
    result = cgra.run(config | {"passes": "flatten(2),unroll(4,exact=true),pack"}, cache=False)
    assert result.status == "match"
    [loop] = result.loops
    assert loop.depth == 2
    assert [node.opcode.on for node in loop.graph.nodes if node.opcode.name == "load"] == ["i32"]
