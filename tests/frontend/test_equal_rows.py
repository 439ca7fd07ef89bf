"""Nests whose rows start at different places count as one length, if a launch finds that true."""

import random

import pytest

from cgra.dfg.scalars import scalar_value
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.map_only import map_job
from cgra.flow.running import run_job
from cgra.flow.store.cache import Cache
from cgra.frontend.extract.loops import find_loops

COLUMNS = """
void columns(int *x, const int *w, {type} rows, {type} step, {type} n) {{
  {type} j = 0;
  do {{
    {type} k = j;
    do {{ x[(unsigned)k % 64] += w[j & 7]; k += step; }} while (k {test} n);
  }} while (++j != rows);
}}
"""
STAGE = """
void stage(int *x, const int *w, unsigned half, unsigned n) {
  for (unsigned j = 0; j < half; j++) {
    unsigned k = j;
    do {
      int t = w[j] * x[k + half];
      x[k + half] = x[k] - t;
      x[k] += t;
    } while ((k += 2 * half) < n);
  }
}
"""
TESTS = {"<": int.__lt__, "<=": int.__le__, ">": int.__gt__}
LONGEST = 200


def lengths(type, test, rows, step, n):
    def wrapped(value):
        return value % 2**32 if type == "unsigned" else (value + 2**31) % 2**32 - 2**31

    for k in range(rows):
        goes_on = (TESTS[test](wrapped(k + i * step), wrapped(n)) for i in range(1, LONGEST))
        yield next((i for i, more in enumerate(goes_on, 1) if not more), None)


@pytest.mark.parametrize(("type", "test"), [("unsigned", "<"), ("int", "<="), ("int", ">")])
def test_a_launch_passes_only_if_every_row_has_the_count(write, type, test):
    job = load_job(write("columns.c", COLUMNS.format(type=type, test=test)))
    [loop] = find_loops(compile_job(job, Cache()))
    graph = loop.graph(depth=2)
    assert graph.control is None
    rng = random.Random(0)
    verdicts = set()
    for _ in range(400):
        step, n = (rng.choice([rng.randint(-9, 40)] * 5 + [2**31 - 2, -(2**31)]) for _ in "sn")
        rows = rng.randint(1, 6)
        sizes = {"rows": rows, "step": step % 2**32, "n": n % 2**32}
        verdicts.add(passed := all(scalar_value(a.holds, sizes) for a in graph.assumptions))
        if passed:
            count = scalar_value(graph.counts[1], sizes)
            expected = count if count < LONGEST else None
            assert set(lengths(type, test, rows, step, n)) == {expected}, sizes
    assert verdicts == {True, False}


def stage(write, n, **settings):
    data = {"x": {"size": 80}, "w": {"size": 8}, "half": 8, "n": n}
    return load_job(write("stage.c", STAGE), {"args": data, **settings})


@pytest.mark.parametrize(("n", "launches"), [(64, 1), (51, 8)])
@pytest.mark.parametrize("passes", ["flatten,default", "auto"])
def test_a_stage_takes_one_launch_unless_its_rows_differ(write, passes, n, launches):
    result = run_job(stage(write, n, passes=passes))
    [loop] = result.loops
    assert (result.status, loop.launches) == ("match", launches)
    assert not any(order.distance for order in loop.graph.orders)


def test_a_mapping_for_any_data_makes_no_guess(write):
    [loop] = map_job(stage(write, 64, passes="flatten,default")).loops
    assert loop.depth == 1
    assert "skipped flatten: its rows may differ in length" in loop.decisions
