"""A schedule can speed up the CPU as well, and a result says by how much."""

import pytest

import cgra
from cgra.flow.result import SCHEDULE_CAVEAT
from cgra.report.summary import small_print

PRODUCT = """\
void product(float a[16][64], float *restrict x, float *restrict y) {
  for (int i = 0; i < 16; i++) {
    float s = 0;
    for (int j = 0; j < 64; j++) s += a[i][j] * x[j];
    y[i] = s;
  }
}
"""
JAMMED_BY_HAND = """\
void product(float a[16][64], float *restrict x, float *restrict y) {
  for (int i = 0; i < 16; i += 4) {
    float s = 0, t = 0, u = 0, v = 0;
    for (int j = 0; j < 64; j++)
      s += a[i][j] * x[j], t += a[i + 1][j] * x[j], u += a[i + 2][j] * x[j],
      v += a[i + 3][j] * x[j];
    y[i] = s, y[i + 1] = t, y[i + 2] = u, y[i + 3] = v;
  }
}
"""
ARGS = {"a": {}, "x": {"size": 64}, "y": {"size": 16}}
# Only one of the sums is read, which shows once the inner loop is unrolled.
MOSTLY_DEAD = """\
float first(float x[64]) {
  float sum[32] = {0};
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 32; j++) sum[j] += x[i] * x[i];
  return sum[0];
}
"""
SCALE = """\
void scale(float a[64][64]) {
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++) a[i][j] *= 3;
}
"""


def run(path, args, **settings):
    return cgra.run({"kernel": str(path), "args": args, **settings})


def test_the_figure_is_that_of_the_source_transformed_by_hand(write):
    source = write("product.c", PRODUCT)
    as_written = run(source, ARGS, passes="default")
    jammed = run(source, ARGS, passes="unroll-and-jam(factor=4),default")
    by_hand = run(write("by_hand.c", JAMMED_BY_HAND), ARGS, passes="default")
    assert jammed.scheduled_cpu_cycles == pytest.approx(by_hand.cpu_cycles, rel=0.02)
    assert jammed.cpu_cycles == as_written.cpu_cycles > 1.5 * by_hand.cpu_cycles
    assert SCHEDULE_CAVEAT in jammed.caveats
    assert as_written.scheduled_cpu_cycles is None
    assert SCHEDULE_CAVEAT not in as_written.caveats


def test_work_that_a_schedule_removes_is_told_wherever_the_speed_up_is(write, cli):
    write("first.c", MOSTLY_DEAD)
    config = write("first.yaml", "kernel: first.c\nargs: {x: {}}\npasses: unroll-fully(limit=32)\n")
    result = cgra.run(config)
    cycles = result.scheduled_cpu_cycles
    assert result.speedup > 20 and 1 < cycles / result.total_cycles < 5
    words = f"the CPU alone takes {cycles:,} cycles; the speed-up over that is "
    words += f"{cycles / result.total_cycles:.2f}×"
    printed = cli("run", config).out
    assert SCHEDULE_CAVEAT in printed.splitlines()[0]
    assert words in printed and words in small_print(result)
    assert result.to_json()["scheduled_cpu_cycles"] == cycles


def test_a_schedule_that_does_nothing_for_the_cpu_is_no_caveat(write):
    result = run(write("scale.c", SCALE), {"a": {}}, passes="interchange,default")
    assert result.scheduled_cpu_cycles == pytest.approx(result.cpu_cycles, rel=0.05)
    assert SCHEDULE_CAVEAT not in result.caveats
    assert "same schedule" not in small_print(result)
