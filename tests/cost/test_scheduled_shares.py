"""How the baseline's cycles are split among the loops that a schedule has made."""

import pytest

import cgra

TWO_NESTS = """\
void two(float a[restrict 16][64], float *restrict x, float *restrict y, int *restrict h) {
  for (int i = 0; i < 16; i++)
    for (int j = 0; j < 64; j++) y[j] += a[i][j] * x[i];
  for (int i = 0; i < 500; i++) h[i] = h[i] * h[i + 1] + 7;
}
"""


def test_a_cheaper_nest_moves_no_work_to_the_other_loops(write):
    kernel = write("two.c", TWO_NESTS)
    data = [{"size": size} for size in (1024, 16, 64, 501)]
    written, jammed = (
        cgra.run(kernel, data, settings={"passes": passes})
        for passes in ("default", "unroll-and-jam(8),default")
    )
    assert jammed.loops[0].unroll == 8
    assert jammed.cpu_cycles == written.cpu_cycles
    assert jammed.loops[-1].name == written.loops[-1].name == "two.c:4"
    assert jammed.loops[-1].cpu_cycles == pytest.approx(written.loops[-1].cpu_cycles, rel=0.01)
