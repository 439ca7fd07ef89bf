"""Nests as libraries write them: pointer walks, loaded bounds, gathers and local arrays."""

import pytest

import cgra
from cgra.nest.write.checks import NestChecks
from cgra.runtime.compare.memory import MemoryComparison
from tests.support.schedules import loops_run, notes_of, on_cpu

JAM = "unroll-and-jam(3)"
HEAD = """\
struct matrix { unsigned short rows, columns; unsigned *data; };
unsigned x[400], y[400], z[400], width = 5, total;
"""
FILL = "for (int i = 0; i < 400; i++) x[i] = i * 37 % 101, y[i] = i * 59 % 97, z[i] = i % 7;"


def program(kernel, calls):
    return f"{HEAD}{kernel}\nint main(void) {{ {FILL} {calls} }}\n"


# Each kernel is called with sizes that are odd, empty, and smaller than a group.
SIZES = "".join(f"total += kernel(x, y, z, {n}, {m});" for n, m in ((7, 5), (2, 3), (0, 4), (4, 0)))
FORMS = {
    "pointers that walk": """
        while (n--) { unsigned s = 0, *p = b++; for (int j = m; j > 0; j--) s = s * 3 + *p++ * *c++;
          *a++ = s; }
        t = a - x + (c - z) * 100;""",
    "a pointer as the bound": """
        for (unsigned *end = a + n; a != end; a++)
          for (unsigned *p = b; p < b + m; p++) *a = *a * 3 + *p;""",
    "do loops, with results used afterwards": """
        if (!n || !m) return 0;
        unsigned old, now = 1;
        do { int j = m; unsigned s = 0; do s = s * 3 + b[n + j]; while (--j);
          old = now; now = s ^ old; } while (--n > 0);
        t = old * 7 + now;""",
    "indices used afterwards": """
        int i, j = -1;
        for (i = 0; i < n; i++) { for (j = 1; j < m; j += 2) a[i * 8 + j] += b[j]; c[i] = j; }
        t = i * 100 + j;""",
    "a bound in a global": """
        for (int i = 0; i < n; i++) for (int j = 0; j < width; j++) a[i * width + j] += b[j];""",
    "continue past a declaration": """
        for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
          unsigned v = b[i + j]; if (v & 1) continue; a[i * 8 + j] = v; }""",
    "a switch": """
        for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) switch (b[i + j] & 7) {
          case 1: case 4: a[i * 8 + j]++; case 2: a[i * 8 + j] *= 3; break;
          default: c[i] += j; }""",
    "a gather": """
        for (int i = 0; i < n; i++) { unsigned s = 0;
          for (int j = 0; j < m; j++) s = s * 3 + b[c[i * m + j]];
          a[i] = s; }""",
    "a histogram in each row": """
        for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i * 8 + (b[i + j] & 7)] += j;""",
    "an optional pointer": """
        if (n == 2) c = 0;
        for (int i = 0; i < n; i++) { unsigned s = 0; if (c) s = *c++;
          for (int j = 0; j < m; j++) s = s * 3 + b[i + j];
          a[i] = s; }""",
    "local arrays": """
        unsigned sums[8];
        for (int i = 0; i < n; i++) { unsigned weights[3] = {4, 1, 9}; sums[i] = weights[i % 3]; }
        for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) sums[i] = sums[i] * 3 + b[i + j];
        t = sums[n / 2];""",
}


def kernel_with(body):
    head = "unsigned kernel(unsigned *a, unsigned *b, unsigned *c, int n, int m)"
    return f"{head} {{ unsigned t = 0; {body}\nreturn t; }}"


@pytest.mark.parametrize("form", FORMS)
def test_it_is_a_nest(write, form):
    path = write("k.c", program(kernel_with(FORMS[form]), SIZES))
    kernel, difference = on_cpu(path, JAM)
    assert difference is None
    assert "transformed" in loops_run(path, kernel), notes_of(kernel)


PRODUCT = """\
void kernel(const struct matrix *a, const struct matrix *b, struct matrix *c) {
  unsigned *row = a->data, *first = b->data, *out = c->data, rows = a->rows;
  while (rows--) {
    unsigned columns = b->columns, *column = b->data;
    while (columns > 0U) {
      unsigned sum = 0, *p = row, left = a->columns;
      while (left > 0U) { sum += *p++ * *column; column += b->columns; left--; }
      *out++ = sum;
      columns--;
      column = b->data + (b->columns - columns);
    }
    row += a->columns;
  }
}"""


def test_a_product_of_structs_takes_a_register_tile(write):
    calls = "struct matrix a = {7, 5, x}, b = {5, 4, y}, c = {7, 4, z}; kernel(&a, &b, &c);"
    path = write("k.c", program(PRODUCT, calls))
    kernel, difference = on_cpu(path, "unroll-and-jam(2,level=3),unroll-and-jam(3)")
    assert difference is None
    assert max(loop.copies for loop in kernel.scheduled_loops.values()) == 6
    assert loops_run(path, kernel) == {"transformed"}


FILTER = """\
void kernel(const struct matrix *s, unsigned *in, unsigned *out, unsigned count) {
  unsigned taps = s->columns, *oldest = s->data, *newest = &s->data[taps - 1U];
  while (count--) {
    *newest++ = *in++;
    unsigned sum = 0, *p = oldest++;
    for (unsigned left = taps; left > 0U; left--) sum = sum * 3 + *p++;
    *out++ = sum;
  }
}"""
IN_PAIRS = FILTER.replace("left = taps", "left = taps >> 1").replace(
    "+ *p++", "+ p[0] * p[1], p += 2"
)


@pytest.mark.parametrize("kernel", [FILTER, IN_PAIRS], ids=["plain", "in pairs"])
def test_two_pointers_into_a_filters_state_are_one_array(write, kernel):
    path = write("k.c", program(kernel, "struct matrix s = {1, 5, x}; kernel(&s, y, z, 11);"))
    kernel, difference = on_cpu(path, JAM)
    assert difference is None
    assert loops_run(path, kernel) == {"transformed"}


def test_a_table_that_is_folded_away_is_still_there_to_compare(write):
    body = """
        const int order[8] = {0, 4, 2, 6, 1, 5, 3, 7};
        for (int i = 0; i < n; i++) for (int j = 0; j < 8; j++) a[i * 8 + j] = b[i + order[j]];"""
    kernel, difference = on_cpu(write("k.c", program(kernel_with(body), SIZES)), "unroll-fully")
    assert kernel.scheduled_ir
    assert difference is None


def test_a_bound_is_not_loaded_where_the_source_would_not(write):
    kernel = """void kernel(struct matrix *m, int n) {
      for (int i = 0; i < n; i++) for (int j = 0; j < m->columns; j++) x[i * 8 + j] += j; }"""
    path = write("k.c", program(kernel, "struct matrix m = {1, 5}; kernel(0, 0); kernel(&m, 7);"))
    scheduled, difference = on_cpu(path, JAM)
    assert difference is None
    assert "transformed" in loops_run(path, scheduled)


UNSAFE = {
    "a bound that the nest changes": (
        "for (int i = 0; i < n; i++) for (int j = 0; j < *c; j++) a[i * 8 + j] = 2;",
        "x[9] = 5; kernel(x, y, x + 9, 6, 0);",
    ),
    "a gather from what the nest writes": (FORMS["a gather"], "kernel(y, y, z, 7, 5);"),
}


@pytest.mark.parametrize("case", UNSAFE)
def test_the_host_finds_out(write, monkeypatch, case):
    body, call = UNSAFE[case]
    path = write("k.c", program(kernel_with(body), call))
    kernel, difference = on_cpu(path, JAM)
    assert difference is None
    assert loops_run(path, kernel) == {"as written"}
    monkeypatch.setattr(NestChecks, "all", lambda _: "true")
    assert on_cpu(path, JAM)[1] is not None


def on_array(write, body, passes):
    write("k.c", program(kernel_with(body), "total = kernel(x, y, z, 6, 5);"))
    return cgra.run({"kernel": "k.c", "function": "kernel", "entry": "main", "passes": passes})


def test_the_host_pays_for_looking_up_the_objects_of_a_gather(write):
    result = on_array(write, FORMS["a gather"], f"{JAM},default")
    assert result.status == "match"
    assert [loop.unroll for loop in result.loops if loop.launches] == [3]
    assert result.host_cycles > 150


TAPS = """
    unsigned taps[3];
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < 3; j++) taps[j] = b[i + j] * 3;
      for (int j = 0; j < 3; j++) a[i] += taps[2 - j] * c[j];
    }"""


def test_a_local_array_that_is_gone_is_judged_by_the_new_nest(write, monkeypatch):
    judged = []
    difference = MemoryComparison.difference

    def noting(self):
        found = difference(self)
        judged.append(self.dead_differ)
        return found

    monkeypatch.setattr(MemoryComparison, "difference", noting)
    assert on_array(write, TAPS, "unroll-fully,default").status == "match"
    assert judged == [True, False]


def test_a_loop_that_was_unrolled_says_where_its_work_went(write, cli):
    write("k.c", program(kernel_with(TAPS), "total = kernel(x, y, z, 6, 5);"))
    write("k.yaml", "kernel: k.c\nfunction: kernel\nentry: main\npasses: unroll-fully,default\n")
    out = cli("run", "k.yaml").out
    assert out.count("merged into k.c:5") == 2
    assert "never entered" not in out
