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


def test_the_hosts_half_of_a_split_loop_costs_what_it_takes(write):
    """That is about as much as the same statement takes in a loop of its own."""
    head = "void f(int *restrict a, float *restrict b, int n) { for (int t = 0; t < 4; t++)\n"
    loop = "for (int j = 0; j < n; j++)"
    both = write("both.c", f"{head}{loop} {{ a[t * n + j] += 1; b[t * n + j] *= 3; }} }}")
    alone = write("alone.c", f"{head}{loop} b[t * n + j] *= 3; }}")
    data = [{"size": 1024}, {"size": 1024}, 256]
    settings = {"passes": "distribute(level=1),default", "model.ops.float": "none"}
    split = cgra.run(both, data, settings=settings)
    assert [loop.on for loop in split.loops] == ["cgra", "host"]
    assert split.host_cycles >= 0.95 * cgra.run(alone, data, settings=settings).cpu_cycles
