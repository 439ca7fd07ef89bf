"""Kernels as text, structs as dictionaries, and arguments that are made up."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import cgra

FILTER = """\
struct taps { int size; const int *weights; };
struct filter { struct taps *taps; struct { int gain, count; } state; int history[2]; int *spare; };
struct summary { int total; float mean[2]; };

struct summary apply(struct filter *f, int *y) {
  int total = 0;
  for (int i = 0; i < f->taps->size; i++) total += y[i] = f->state.gain * f->taps->weights[i];
  f->state.count++;
  f->history[1] = f->history[0];
  return (struct summary){total, {0.5f, 2}};
}"""
ROWS = """\
struct row { int size; int *data; };
struct limit { int most; } limit;
void clip(struct row *rows, struct limit least) {
  for (int r = 0; r < 2; r++)
    for (int i = 0; i < rows[r].size; i++)
      rows[r].data[i] = rows[r].data[i] > limit.most ? limit.most : least.most;
}"""
SCALE = (
    "void scale(const int *x, int *y, int n) {\n  for (int i = 0; i < n; i++) y[i] = 3 * x[i];\n}"
)


def test_a_nested_struct_goes_in_and_comes_back_as_dictionaries(write):
    taps = {"size": 3, "weights": np.int32([1, 2, 3])}
    given = {"taps": taps, "state": {"gain": 2}, "history": [7, 8]}
    result = cgra.run(FILTER, [given, {"size": 3}])
    assert (result.status, result.made_up) == ("match", ())
    assert result.returned["total"] == 12 and result.returned["mean"].tolist() == [0.5, 2]
    after = {"taps": taps, "state": {"gain": 2, "count": 1}, "history": [7, 7], "spare": None}
    np.testing.assert_equal(result.outputs["f"], after)

    result.save("out")
    assert np.load("out/outputs.npz")["f"]["state"]["count"] == 1
    assert "f-&gt;state.count++" in Path("out/report.html").read_text()
    assert cgra.simulate("out/mapping.json").returned["total"] == 12
    again = cgra.simulate("out/mapping.json", {"f": result.outputs["f"]})
    assert again.outputs["f"]["state"] == {"gain": 2, "count": 2}


def test_lists_of_dictionaries_values_and_globals():
    rows = [{"size": 3, "data": [1, 9, 2]}, {"size": 2, "data": [9, 1, 4]}]
    config = {"kernel": "rows.c", "code": ROWS, "globals": {"limit": {"most": 5}}}
    result = cgra.run(config, {"rows": rows, "least": {"most": -1}})
    after = [{"size": 3, "data": [-1, 5, -1]}, {"size": 2, "data": [5, -1, 4]}]
    np.testing.assert_equal(result.outputs["rows"], after)
    assert result.outputs["limit"] == {"most": 5}
    assert list(cgra.graphs(config)) == ["rows.c:5"]

    # This was an entry before a dictionary could be a struct.
    entry = cgra.run(config, {"rows": {"size": 2, "fill": "zeros"}, "least": {"most": 0}})
    assert entry.outputs["rows"].shape == (2,)
    for wrong, said in (
        ([{"size": 1}, {"data": [1]}], "args.rows: its dictionaries have different keys"),
        ({"dta": [1]}, "args.rows has no member 'dta'\n  did you mean 'data'"),
    ):
        with pytest.raises(cgra.InputError, match=said):
            cgra.run(config, {"rows": wrong, "least": {"most": 0}})


def test_what_a_bare_kernel_lacks_is_made_up():
    x = np.arange(40, dtype=np.int32)
    result = cgra.run(SCALE, {"x": x, "n": 40})
    assert result.made_up == ("y",)
    assert np.array_equal(result.outputs["y"], 3 * x)
    assert cgra.run(SCALE, [x]).made_up == ("y", "n")
    with pytest.raises(cgra.InputError, match=r"scale\(x, y, n\) needs 'y', 'n'"):
        cgra.run({"kernel": "scale.c", "code": SCALE}, {"x": x})


def test_text_that_does_not_compile_is_quoted_with_its_line():
    with pytest.raises(cgra.InputError, match=r"(?s)code\.c:2:10: error.*return b;"):
        cgra.map("int f(int a) {\n  return b;\n}")


def test_a_pool_of_processes_can_take_the_functions():
    assert pickle.loads(pickle.dumps(cgra.run)) is cgra.run
