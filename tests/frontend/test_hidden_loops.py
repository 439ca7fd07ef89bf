"""Every innermost loop of the source is listed, wherever its work ends up."""

import pytest

import cgra
from cgra.errors import UnsupportedError
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.extract.loops import find_loops, without_host_work
from cgra.frontend.kernel import Source
from tests.support.c_kernels import compiled

FILL = """#include <string.h>
void k(int *a, char *rows, int w, int n) {
  for (int i = 0; i < n; i++) {
    a[i] = a[i] / 3;
    memset(rows + i * w, i, w);
  }
}"""


def listed(folder, text, select=(), **settings):
    """Each loop's line, and why it is on the host."""
    found = {}
    for loop in find_loops(compiled(folder, text, function="k", **settings), select):
        try:
            loop.graph()
            found[loop.name.partition(":")[2]] = ""
        except UnsupportedError as error:
            found[loop.name.partition(":")[2]] = error.message.partition("this loop ")[2]
    return found


@pytest.mark.parametrize(("passes", "exit_code"), [("default", 3), ("flatten", 0)])
def test_a_loop_round_a_long_fill_is_on_the_host_unless_flattened(write, passes, exit_code):
    write("k.c", FILL)
    arguments = {"a": {"size": 4}, "rows": {"size": 12}, "w": 3, "n": 4}
    result = cgra.run("k.c", arguments, settings={"require": "all", "passes": passes})
    assert [(loop.name, bool(loop.reason)) for loop in result.loops] == [
        ("k.c:3", True),
        ("k.c:5", False),
    ]
    assert result.exit_code == exit_code


def test_two_copies_one_in_a_helper_and_all_on_one_line(tmp_path):
    text = """static void copy(int *a, int *b, int n) { __builtin_memcpy(a, b, 4L * n); }
    void k(int *a, int *b, int n) { while (*b) { copy(a, b++, n); __builtin_memset(a++, 1, n); } }
    """
    found = listed(tmp_path, text)
    assert {line: reason[:12] for line, reason in found.items()} == {
        "1": "",
        "2": "",
        "2.2": "has a memcpy",
    }


def test_a_copy_beside_the_loop_of_a_helper_becomes_a_loop(tmp_path):
    text = """static void add(char *to, char *from, int n) { while (n--) *to++ += *from++; }
    void k(char *a, char *b, int n) {
      for (int row = 0; row < n; row++) {
        if (b[row] & 1) add(a, b + row * n, n);
        else __builtin_memcpy(a, b + row * n, n);
      }
    }
    """
    found = listed(tmp_path, text)
    assert {line: reason[:16] for line, reason in found.items()} == {
        "1": "",
        "3": "calls a function",
        "5": "",
    }


def test_choosing_by_line(tmp_path):
    assert list(listed(tmp_path, FILL, [3])) == ["3", "5"]
    assert list(listed(tmp_path, FILL, [5])) == ["5"]


LOOP = "for (int i = 0; i < n; i++) a[i] += i;"


@pytest.mark.parametrize(
    ("helper", "kernel"),
    [
        (f"void h(int *a, int n) {{ if (n) {{ h(a, n / 2); h(a, n / 3); {LOOP} }} }}", "h(a, n);"),
        (
            "void h(int *a, ...) { __builtin_va_list v; __builtin_va_start(v, a); "
            f"int n = __builtin_va_arg(v, int); {LOOP} }}",
            "h(a, n);",
        ),
        (
            f"void (*p)(int *, int); void h(int *a, int n) {{ {LOOP} if (n) p(a, 0); }} "
            "void (*p)(int *, int) = h;",
            "p(a, n);",
        ),
        (f"void h(int *a, int n) {{ {LOOP} }} void each(void (*)(int *, int));", "each(h);"),
    ],
)
def test_a_loop_in_a_function_that_is_not_inlined(tmp_path, helper, kernel):
    unused = f"void other(int *a, int n) {{ {LOOP} }}"
    found = listed(tmp_path, f"{helper}\n{unused}\nvoid k(int *a, int n) {{ {kernel} }}")
    assert list(found) == ["1"]
    assert found["1"].startswith("is in 'h', which is not inlined")


def test_a_loop_that_became_straight_code_or_left_nothing(tmp_path):
    text = """static void scale(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }
    void k(int *a, int *b, int n) {
      for (int i = 0; i < n; i++) ;
      do *b += 7; while (n != n);
      scale(a, n);
      scale(b, 1);
      scale(b, 0);
      for (int i = 0; i < n; i++)
        for (int j = 0; j < 1; j++) a[i + j] ^= 1;
    }"""
    found = listed(tmp_path, text)
    assert {line: "straight code" in reason for line, reason in found.items()} == {
        "3": False,
        "4": True,
        "1": False,
        "1.2": True,
        "8": False,
        "9": True,
    }
    assert found["3"].startswith("was removed by the compiler")
    assert found["9"].endswith(":8")


def test_outer_loops_are_not_listed(tmp_path):
    text = """#define EACH(i) for (int i = 0; i < n; i++)
    void k(int *a, int n) {
      for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j] += i;
      for (int i = 0; i < n; i++) { a[i]++; EACH(j) a[j] ^= i; }
    }"""
    assert listed(tmp_path, text) == {"3": "", "4": ""}


HELPERS = """static void bump(int *a, int n) { for (int i = 0; i < n; i++) a[i]++; }
static int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
void k(int *restrict a, int *restrict b, int n) {
  for (int i = 0; i < n; i++) BODY;
}"""


@pytest.mark.parametrize(
    ("body", "has_work"),
    [
        ("bump(a + i * 8, 8)", False),
        ("b[i] = sum(a + i * 8, 8)", True),
        ("b[i]++, bump(a, n)", True),
    ],
)
def test_a_loop_that_calls_a_looping_helper(tmp_path, body, has_work):
    text = HELPERS.replace("BODY", body)
    assert listed(tmp_path, text)["4"].startswith("calls a function that has a loop")
    loops = {loop.name: loop for loop in find_loops(compiled(tmp_path, text, function="k"))}
    inner, outer = sorted(loops)
    assert without_host_work(loops, {inner: 1}) == (set() if has_work else {outer})
    assert without_host_work(loops, {inner: 2}) == {outer}


def test_a_calling_loop_is_not_named_after_a_loop_within_it(tmp_path):
    text = """static void mix(int *a, int *b) { unsigned char i = 16; while (i--) a[i] ^= b[i]; }
    static void up(int *a, int m, int n) { for (int j = m + 1; j <= n; j++) a[j] += a[m]; }
    void k(int *a, int *b, int n) {
      for (int i = 1; i < n; i++) {
        if (i & 1) mix(a, b), up(a, i, n);
        else up(b, i, n), mix(b, a);
      }
    }"""
    assert [line for line, reason in listed(tmp_path, text).items() if reason] == ["4"]


@pytest.mark.parametrize(
    ("loop", "exit_code"),
    [
        ("for (int i = 0; i < n; i++) ;", 0),
        ("for (int i = 0; i < n; i++) bump(a, n);", 0),
        ("for (int i = 0; i < n; i++) bump(a, a[0] /= 2);", 3),
    ],
)
def test_only_work_that_is_left_fails_require_all(write, loop, exit_code):
    bump = f"static void bump(int *a, int n) {{ {LOOP} }}"
    write("k.c", f"{bump}\nvoid k(int *a, int n) {{ bump(a, n);\n{loop} }}")
    result = cgra.run("k.c", {"a": [4] * 4, "n": 4}, settings={"require": "all"})
    assert [each.name for each in result.host_loops] == ["k.c:3"]
    assert result.exit_code == exit_code


def test_a_loop_round_std_fill(write):
    text = """#include <algorithm>
    void k(int *a, int *b, int n) {
      for (int i = 0; i < n; i++) {
        a[i] /= 3;
        std::fill(b + i * n, b + i * n + n, i);
      }
    }"""
    loops = {each.name: each for each in find_loops(compile_kernel(Source(write("k.cpp", text))))}
    assert list(loops) == ["k.cpp:3", "k.cpp:5"]
    assert not without_host_work(loops, {"k.cpp:5": 1})


@pytest.mark.parametrize(
    "loop", ["for (int i = 0; i < n; i++) s += i;", "for (int i = 0; i < 0; i++) a[i] = 1;"]
)
def test_a_removed_loop_leaves_no_work(tmp_path, loop):
    text = f"void unused(int *a, int n) {{ {LOOP} }}\nvoid k(int *a, int n) {{ int s = 0; {loop} }}"
    loops = {each.name: each for each in find_loops(compiled(tmp_path, text, function="k"))}
    assert [name.partition(":")[2] for name in without_host_work(loops, {})] == ["2"]
    assert len(loops) == 1


def test_a_loop_that_is_hoisted_whole(tmp_path):
    text = "int k(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s = *a * 3; return s; }"
    (reason,) = listed(tmp_path, text).values()
    assert "repeats" in reason


def test_a_loop_that_has_become_a_nest(tmp_path):
    text = """void k(int *a, int n) {
      for (int i = 0; i < n; i++) {
        again: if (a[i] > 9) { a[i] /= a[0]; goto again; }
      }
    }"""
    assert listed(tmp_path, text)["2"].startswith("was compiled to a nest")
