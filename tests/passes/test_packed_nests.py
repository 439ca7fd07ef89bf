"""-O2 on short rows of bytes, each of which ends with more work than a word of it takes."""

import cgra
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.extract.loops import find_loops
from cgra.frontend.kernel import Source
from cgra.lower.prepare import prepare
from cgra.passes.lanes.unrollings import lane_unrollings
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


def test_the_rows_share_a_launch_and_are_packed_with_their_scaling(write, real_default):
    write("layer.c", LAYER)
    with stopped_clock():
        result = cgra.run(write("layer.yaml", CONFIG), cache=False)
    assert result.status == "match"
    assert result.offloaded > 0.95
    [loop] = [each for each in result.loops if each.iterations]
    assert loop.launches < 8
    assert "pack" in loop.pipeline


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


def test_a_long_row_of_constant_length_is_unrolled_past_its_scaling(write):
    layer = LAYER.replace("int n, ", "").replace("int even", "const int n = 240; int even")
    [loop] = find_loops(compile_kernel(Source(write("layer.c", layer), "layer")))
    fabric = cgra.model("tinyml4x4").fabric
    nest = prepare(loop.graph(2), fabric)
    between_rows = len(nest.nodes) - len(prepare(loop.graph(1), fabric).nodes)
    factors = [each.factor for each in lane_unrollings(nest, fabric, between_rows)]
    assert max(factors) > 16
    assert all(240 % factor == 0 for factor in factors)
