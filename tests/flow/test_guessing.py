import pytest
import yaml

from cgra.flow.template import config_template

FILTER = """
typedef struct { unsigned short taps; short *state; const short *weights; void *buffer; } Filter;
int kernel(const Filter *f, const short *in, short *out, int n) {
  if (!f->buffer) return -1;
  for (int i = 0; i < n; i++) {
    f->state[i + f->taps - 1] = in[i];
    int sum = 0;
    for (int k = 0; k < f->taps; k++) sum += f->state[i + k] * f->weights[k];
    out[i] = sum;
  }
  return 0;
}"""


@pytest.fixture
def guessed(tmp_path):
    def args(source, **given):
        (path := tmp_path / "kernel.c").write_text(source)
        overrides = {f"args.{name}": value for name, value in given.items()}
        return yaml.safe_load(config_template(path, overrides))["args"]

    return args


def test_one_struct_with_buffers_that_fit_its_counts(guessed):
    args = guessed(FILTER, n=100)
    members = args["f"]["fields"]
    assert (args["f"]["size"], members["taps"]) == (1, 16)
    assert (members["state"]["size"], members["weights"]["size"]) == (115, 16)
    assert (args["in"]["size"], args["out"]["size"], members["buffer"]["size"]) == (100, 100, 16)


def test_many_structs_where_the_kernel_reads_many(guessed):
    source = """typedef struct { int x, y; } Point;
    int kernel(const Point *p, int n) {
      int sum = 0;
      for (int i = 0; i < n; i++) sum += p[i].x * p[i].y;
      return sum;
    }"""
    assert guessed(source, n=40)["p"] == {"size": 40, "range": [1, 15]}


def test_counts_shrink_until_a_deep_nest_is_quick(guessed):
    loops = "".join(f"for (int {i} = 0; {i} < n; {i}++) " for i in "abcde")
    args = guessed(f"void kernel(int *x, int n) {{ {loops} x[a * n + e] += b * c ^ d; }}")
    assert (args["n"], args["x"]["size"]) == (8, 64)


def test_settings_change_until_the_kernel_accepts_them(guessed):
    source = """typedef struct { int rows, cols; } Shape;
    int kernel(const Shape *window, int *x, int n) {
      if (window->rows != 3 || window->cols != 2) return -1;
      for (int i = 0; i < n; i++) x[i] += x[i + window->rows * window->cols];
      return 0;
    }"""
    args = guessed(source)
    assert (args["window"]["fields"], args["x"]["size"]) == ({"rows": 3, "cols": 2}, 22)


def test_a_kernel_that_always_fails_still_gets_a_config(guessed):
    args = guessed("void kernel(int *x, int n) { for (int i = 0; i < n; i++) x[i - 1] = i; }")
    assert (args["n"], args["x"]["size"]) == (16, 16)
