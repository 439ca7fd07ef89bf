"""`specialise` gives a loop constant sizes, and keeps the loop as written for all others."""

import pytest

import cgra
from cgra.errors import InputError
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.store.cache import Cache
from cgra.frontend.extract.loops import find_loops
from cgra.nest.schedule import outermost_sizes
from cgra.passes.pipeline import schedule_in
from tests.support.schedules import loops_run, notes_of, on_cpu, program

ROWS = """
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) t += a[i][j] = b[i][j] * 3;
"""
# Several exits, each with values of its own, and a second loop that starts from them.
SEARCH = """
  int i, j = 0;
  for (i = 0; i < n; i++) {
    for (j = 0; j < m; j++) { if (a[i][j] == 94) goto found; b[i][j] += t++; }
    if (t > 30) return -t;
  }
  t = m;
found:
  for (int k = i; k < n; k++) g[k][j] = t + m;
"""


@pytest.mark.parametrize(
    ("calls", "versions"),
    [
        (["kernel(x, y, 7, 5)"], {"transformed"}),
        (["kernel(x, y, 7, 6)", "kernel(x, y, 0, 5)"], {"as written"}),
        (["kernel(x, x, 7, 5)", "kernel(x, y, 3, 9)"], {"transformed", "as written"}),
    ],
)
def test_other_sizes_run_the_loop_as_written(write, calls, versions):
    path = write("k.c", program(ROWS, calls))
    kernel, difference = on_cpu(path, "specialise(n:7 m:5)")
    assert difference is None
    assert loops_run(path, kernel) == versions


def test_the_graph_has_constant_counts(write):
    kernel, _ = on_cpu(write("k.c", program(ROWS)), "specialise(n:7 m:5)")
    special, general = find_loops(kernel)
    assert not {"n", "m"} & {each.name for each in special.graph(2).live_ins}
    assert "kept specialise(sizes=n:7 m:5)" in kernel.scheduled_loops[special.name].notes[0]
    assert kernel.scheduled_loops[general.name].is_fallback


def test_both_versions_hand_on_their_results_by_every_exit(write):
    calls = [f"kernel(x + {row}, y, {n}, {m})" for row in (0, 1, 5) for n, m in ((7, 5), (2, 5))]
    path = write("k.c", program(SEARCH, [*calls, "kernel(x, y, 9, 4)"]))
    kernel, difference = on_cpu(path, "specialise(m:5)")
    assert difference is None
    assert loops_run(path, kernel) == {"transformed", "as written"}


def test_later_steps_see_the_constants_and_leave_the_fallback_alone(write):
    path = write("k.c", program(ROWS, ["kernel(x, y, 7, 5)", "kernel(x, y, 7, 4)"]))
    kernel, difference = on_cpu(path, "specialise(m:5),unroll-fully")
    assert difference is None
    assert any(note.startswith("kept specialise(sizes=m:5),unroll-f") for note in notes_of(kernel))


def test_sizes_that_an_outer_loop_reads_are_tested_within_it(write):
    body = """
      for (int round = 0; round < 3; round++) {
        int rows = g[0][0] + n, columns = g[0][1] + 4;
        for (int i = 0; i < rows; i++)
          for (int j = 0; j < columns; j++) t += a[i][j] += round;
        g[0][1] = round;
      }"""
    path = write("k.c", program(body))
    kernel, difference = on_cpu(path, "specialise(rows:7 columns:4),unroll-and-jam")
    assert difference is None
    assert loops_run(path, kernel) == {"transformed", "as written"}


def test_a_value_that_only_meets_data_is_no_size(write):
    source = """void kernel(int *a, char *b, int n, int limit, int bias, short step) {
      int last = n - 1;
      for (int i = 0; i <= last; i++) if (a[i] > limit) b[i * step] += bias;
    }"""
    kernel = compile_job(load_job({"kernel": str(write("k.c", source))}), Cache())
    [sizes] = outermost_sizes(kernel, ())[1].values()
    assert list(sizes) == ["last", "step"]


def test_a_name_that_is_no_size_is_skipped(write):
    kernel, _ = on_cpu(write("k.c", program(ROWS)), "specialise(width:3)")
    assert not kernel.scheduled_ir
    assert "no outermost loop with one of these sizes" in notes_of(kernel)[0]


@pytest.mark.parametrize("sizes", ["n", "n:x", "n:1;m:2"])
def test_sizes_need_values(sizes):
    with pytest.raises(InputError, match=r"as in specialise\(n:16 stride:2\)"):
        schedule_in(f"specialise({sizes})")


def test_the_cpu_gets_the_constants_too(write):
    source = """#include <string.h>
    void f(char to[64][8], const char from[64][24], int y[64], int width, int d) {
      for (int i = 0; i < 64; i++) { memcpy(to[i], from[i / d], width); y[i / d] += to[i][0]; }
    }"""
    arrays = {"to": {}, "from": {}, "y": {}}

    def cpu_cycles(text, passes):
        config = {"kernel": str(write("k.c", text)), "args": arrays | {"width": 8, "d": 3}}
        return cgra.run(config | {"passes": passes}).cpu_cycles

    by_hand = cpu_cycles(source.replace("int d) {", "int d) { width = 8; d = 3;"), "default")
    # The test of the two sizes, and the registers that the loop as written has to save.
    assert by_hand <= cpu_cycles(source, "specialise(width:8 d:3),default") <= by_hand + 50
