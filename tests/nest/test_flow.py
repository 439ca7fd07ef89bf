"""Transformed nests on the array: their figures, their selection, their files and their faults."""

import pytest

import cgra
from cgra.errors import InputError
from cgra.nest.transform.step import Surroundings
from tests.support.schedules import program

PRODUCT = """\
void product(float *m, float *x, float *y, int rows, int cols) {
  for (int i = 0; i < rows; i++) {
    float s = 0;
    for (int j = 0; j < cols; j++) s += m[i * cols + j] * x[j];
    y[i] = s;
  }
}
"""
CONFIG = """\
kernel: product.c
args: {m: {size: 437}, x: {size: 23}, y: {size: 23}, rows: 19, cols: 23}
"""
JAM = "unroll-and-jam(factor=4),default"


@pytest.fixture
def product(write):
    write("product.c", PRODUCT)
    return write("product.yaml", CONFIG)


def test_jamming_saves_cycles_and_keeps_the_baseline_and_the_counts(product):
    plain = cgra.run(product)
    jammed = cgra.run(product, settings={"passes": JAM}, check_passes=True)
    assert (jammed.status, jammed.fault) == ("match", {})
    assert jammed.cpu_cycles == plain.cpu_cycles
    assert jammed.total_cycles < 0.7 * plain.total_cycles
    assert [loop.iterations for loop in jammed.loops] == [16 * 23, 3 * 23, 0]
    assert [loop.unroll for loop in jammed.loops] == [4, 1, 1]
    assert jammed.loops[0].pipeline.startswith("unroll-and-jam(factor=4)")


def test_overlapping_arguments_run_the_nest_as_written(product):
    result = cgra.run(product, settings={"passes": JAM, "args.y": {"view": "x"}})
    assert result.status == "match"
    assert [loop.iterations for loop in result.loops] == [0, 0, 19 * 23]


def test_a_saved_mapping_and_a_log_hold_the_schedule(product, cli):
    assert cli("map", product, "--passes", JAM, "-o", "saved.json", "--record", "run.log").code == 0
    again = cli("sim", "saved.json", "--set", "args.rows=9", "--json").json
    assert again["status"] == "match"
    assert [loop["iterations"] for loop in again["loops"]] == [8 * 23, 23, 0]
    assert "kept unroll-and-jam(factor=4)" in cli("replay", "run.log").out


@pytest.mark.parametrize(
    "choice", [{"passes": "interchange", "loops": [4]}, {"passes": "interchange(at=4)"}]
)
def test_only_the_chosen_nest_changes(write, choice):
    nest = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) g[i][j] += {};"
    write("k.c", program(f"{nest.format('i')}\n{nest.format('j')}"))
    result = cgra.run({"kernel": "k.c", "function": "kernel", "entry": "main"} | choice)
    assert result.status == "match"
    launches = {loop.name: loop.launches for loop in result.loops if loop.entered}
    assert launches == {"k.c:4": 5} | ({} if "loops" in choice else {"k.c:3": 7})


def test_the_fault_finder_names_a_wrong_transformation(write, monkeypatch):
    loops = "for (int i = 1; i < n; i++) for (int j = 0; j < m; j++)"
    write("k.c", program(f"{loops} a[i][j] = a[i - 1][j + 1] + 1;"))
    monkeypatch.setattr(Surroundings, "require_order", lambda *_, **__: None)
    passes = "distribute,interchange,fold"
    result = cgra.run({"kernel": "k.c", "function": "kernel", "entry": "main", "passes": passes})
    assert result.status == "mismatch"
    assert result.fault["pass"] == "interchange"


def test_a_transformation_cannot_be_tentative(product):
    with pytest.raises(InputError, match="changes a whole nest"):
        cgra.run(product, settings={"passes": "try(interchange)"})


LOCALS = """\
int out[9];
void kernel(int a[restrict][12], int n) {
  int taps[3] = {n, n + 1, n * n}, window[12];
  for (int i = 0; i < 9; i++)
    for (int j = 0; j < 3; j++) out[i] += a[i][j] * taps[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 12; j++) window[j] += a[i][j];
  out[0] += window[n];
}
static void once(int seed) {
  int a[9][12];
  for (int i = 0; i < 108; i++) a[i / 12][i % 12] = i * seed % 31;
  kernel(a, 9);
}
static inline void twice(int seed) { once(seed); once(seed + 1); }
int main(void) { twice(5); twice(7); }
"""


@pytest.mark.parametrize(
    ("passes", "decision"),
    [("unroll-and-jam(3)", "kept unroll-and-jam"), ("unroll-fully", "kept unroll-fully")],
)
def test_local_arrays_are_compared_as_before(write, passes, decision):
    write("k.c", LOCALS)
    result = cgra.run({"kernel": "k.c", "function": "kernel", "entry": "main", "passes": passes})
    assert result.status == "match"
    assert all(loop.launches for loop in result.loops if loop.entered)
    assert decision in result.loops[0].decisions[0]
