"""Which loops are chosen, what they are called, and why some stay on the host."""

import pytest

from cgra.errors import InputError, UnsupportedError
from cgra.frontend.extract.loops import find_loops
from tests.support.c_kernels import assert_exact, compiled, op_counts

THREE_LOOPS = """\
void f(int *a, int *b, int n) {
  for (int i = 0; i < n; i++) a[i] += 1;
rows:
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) b[j] += a[i];
    columns: for (int j = 0; j < n; j++) a[j] ^= b[i];
  }
}
"""


def names(kernel, *select):
    return [loop.name for loop in find_loops(kernel, select)]


@pytest.fixture(scope="module")
def three_loops(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("loops"), THREE_LOOPS)


@pytest.mark.parametrize(
    ("select", "lines"),
    [
        ((), [2, 5, 6]),
        ((5,), [5]),
        (("kernel.c:2", "6"), [2, 6]),
        ((4,), [5, 6]),
        (("rows",), [5, 6]),
        (("columns",), [6]),
    ],
)
def test_loops_are_chosen_by_line_or_label(three_loops, select, lines):
    assert names(three_loops, *select) == [f"kernel.c:{line}" for line in lines]


@pytest.mark.parametrize(
    ("choice", "hint"), [(3, "start at kernel.c:2, kernel.c:4"), ("row", "did you mean 'rows'")]
)
def test_a_wrong_choice_gets_the_right_ones(three_loops, choice, hint):
    with pytest.raises(InputError, match=f"(?s)has no loop '{choice}'.*{hint}"):
        names(three_loops, choice)


def test_only_target_regions_are_offloaded_and_they_say_which_function_is_meant(tmp_path):
    source = """#include <omp.h>
    void other(int *a) { for (int i = 0; i < 9; i++) a[i] = i; }
    void f(int a[8][8], int64_t n) {
    #pragma omp target enter data map(to: a[:8])
      for (int i = 0; i < n; i++) a[i][0] += omp_get_thread_num() + 1;
      for (int t = 0; t < n; t++)
    #pragma omp target teams distribute \\
        parallel for
        for (int j = 0; j < 8; j++) if (j & 1) a[t][j]++; else a[t][j] = t;
      for (int i = 0; i < n; i++) a[i][1] *= 3;
    }"""
    (loop,) = assert_exact(compiled(tmp_path, source), {"a": {"range": [0, 9]}, "n": 5})
    assert (loop.name, loop.deepest()) == ("kernel.c:9", 1)


def test_a_helpers_loop_has_a_name_for_each_call(tmp_path):
    source = """static void add(int *a, int n) { for (int i = 0; i < n; i++) a[i] += n; }
    void f(int *a, int *b, int n) { add(a, n);
      add(b, n + 1); }"""
    assert names(compiled(tmp_path, source)) == ["kernel.c:1", "kernel.c:1.2"]


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < n; i++) a[i] = 0; return 0;",
        "for (int i = 0; i < n; i++) a[i] = b[i]; return 0;",
        "int s = 0; for (int i = 0; i < n; i++) s += i; return s;",
        "int i = 0; while (a[i]) i++; return i;",
        "\n#pragma unroll\nfor (int i = 0; i < 4; i++) a[i] += n; return 0;",
        "\n#pragma clang loop vectorize_width(4)\nfor (int i = 0; i < n; i++) a[i]++; return 0;",
        "int i = 0; while (i < n) { if (!a[i++]) continue; b[i]++; } return 0;",
    ],
)
def test_the_optimiser_leaves_each_loop_as_one_scalar_loop(body, tmp_path):
    source = f"int f(char *restrict a, char *restrict b, int n) {{ {body} }}"
    (loop,) = find_loops(compiled(tmp_path, source))
    assert op_counts(loop.graph())["store"] <= 1


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ('printf("%d", a[i]);', "calls 'printf', which no op stands for"),
        ("a[i] = atof((char *)a);", "calls 'strtod'"),
        ("a[i] = __builtin_remquof(a[i], 7, a) * 9;", "calls '.*remquo"),
        ("a[i] = fib(a[i]);", "calls 'fib', which is recursive"),
        ("a[i] = hook(i);", "calls through a pointer"),
        ('__asm__ volatile("nop");', "has inline assembly"),
        ("__atomic_fetch_add(a, i, __ATOMIC_SEQ_CST);", "has an atomic operation"),
        ("a[i] = a[i] * 0.1L;", "works on values of type"),
        ("a[i] = (double)((__int128)a[i] << n) * 0.3;", "works on values of type i128"),
        ("((float _Complex *)a)[i] *= *(float _Complex *)a;", "(?s)'__mulsc3'.*CX_LIMITED_RANGE"),
        ("{ int t[i + 2]; t[a[i] & 1] = t[0] = i; a[i] = t[n]; }", "a variable-length array"),
        ("memmove(a + 1, a, n);", "calls memmove on a varying number of bytes"),
        (
            "a[i] = __builtin_reduce_max(((vector *)a)[i]);",
            r"(?s)works on vectors .*-fno-vectorize",
        ),
    ],
)
def test_a_refusal_names_the_line_and_the_reason(statement, reason, tmp_path):
    source = f"""#include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    typedef float vector __attribute__((vector_size(16)));
    int (*hook)(int); int fib(int k) {{ return k < 2 ? k : fib(k - 1) * fib(k - 2) - k; }}
    void f(int *a, int n) {{
      for (int i = 0; i < n; i++)
        {statement}
    }}"""
    (loop,) = find_loops(compiled(tmp_path, source, function="f"))
    with pytest.raises(UnsupportedError, match=reason) as refusal:
        loop.graph()
    assert refusal.value.message.startswith("kernel.c:8: this loop ")


def test_a_loop_with_two_entries_is_refused(tmp_path):
    source = """void f(int *a, int *b, int n) { int i = 0; if (n & 1) goto middle;
    for (; i < n; i++) { a[i] += b[i] * a[i + 1] / 3 + b[i + 2] / 5;
    middle: b[i] = a[i + 1] / 7; } }"""
    (loop,) = find_loops(compiled(tmp_path, source))
    with pytest.raises(UnsupportedError, match="is entered in the middle"):
        loop.graph()


CUSTOM = """#include <cgraomp.h>
CGRAOMP_CUSTOM_INST static inline int mix(int p, int q) {{ {} }}
void f(int *a, int *b, int n) {{ for (int i = 0; i < n; i++) a[i] = mix(a[i], b[i]); }}"""


@pytest.mark.parametrize("listed", [(), ("mix",)])
@pytest.mark.parametrize(
    "body",
    [
        "return q ? p / q : -p;",
        "for (int k = 0; k < 3; k++) p = p * 3 ^ q; return p;",
        "switch (p) { case 0: return 7; case 1: return 19; case 2: return -4; } return 88;",
    ],
)
def test_a_custom_op_is_one_node_only_if_the_model_lists_it(body, listed, tmp_path):
    kernel = compiled(tmp_path, CUSTOM.format(body), custom_ops=listed)
    data = {"size": 32, "range": [-2, 9]}
    (loop,) = assert_exact(kernel, {"a": data, "b": data, "n": 32})
    assert op_counts(loop.graph())["mix"] == len(listed)


def test_a_custom_op_may_not_use_memory(tmp_path):
    source = "int table[4];\n" + CUSTOM.format("return table[p & 3] + q;")
    (loop,) = find_loops(compiled(tmp_path, source, custom_ops=("mix",)))
    with pytest.raises(UnsupportedError, match="custom op 'mix', which uses memory"):
        loop.graph()
