"""Small kernels with their run configs, for tests of the flow and the command line."""

SCALE = """\
int scale(const int *x, int *y, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    y[i] = x[i] * 77 + 5;
    sum += x[i];
  }
  return sum;
}
"""
SCALE_CONFIG = """\
kernel: scale.c
args:
  x: {size: 16, range: [1, 99]}
  y: {size: 16, fill: zeros}
  n: 16
"""
# The second loop needs a divider: so few contexts cannot hold a division in steps.
TWO_LOOPS = """\
void two(int *x, int *y, int d, int n) {
  for (int i = 0; i < n; i++) x[i] += 3;
  for (int i = 0; i < n; i++) y[i] = x[i] / d;
}
"""
TWO_LOOPS_CONFIG = """\
kernel: two.c
model: {extends: mesh4x4, contexts: 8, ops: {div: {at: none}}}
args: {x: {size: 8, range: [0, 99]}, y: {size: 8}, d: 7, n: 8}
"""
SUM_GRAPH = "digraph sum { a [opcode=load]; s [opcode=add]; a -> s; s -> s [distance=1]; }"
