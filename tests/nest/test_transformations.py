"""Each transformation where it is legal and where it is not, run on the CPU."""

import random

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.nest.transform.step import Surroundings
from cgra.nest.write.checks import NestChecks
from tests.support.random_nests import random_nests, random_schedule
from tests.support.schedules import loops_run, notes_of, on_cpu, program

ROWS = "for (int i = 1; i < n; i++)"
COLUMNS = "for (int j = 2; j < m; j++)"
LEFT = "for (int j = 0; j < i; j++)"
# Odd sizes, too few iterations for a group, empty loops, and arguments that overlap.
CALLS = [f"kernel(x, y, {n}, {m})" for n, m in ((12, 9), (7, 5), (2, 3), (0, 5), (5, 0), (-3, -1))]
CALLS += ["kernel(x, x, 9, 8)", "kernel(x + 1, x, 9, 8)", "kernel(y, y + 1, 9, 8)"]

LEGAL = [
    ("unroll-and-jam(4)", f"{ROWS} {{ int s = i; {COLUMNS} s ^= s / 2 + b[i][j]; a[i][3] = s; }}"),
    ("unroll-and-jam(3)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j - 1] + b[i][j + 1];"),
    # The dependence leads three rows on, and so out of the group.
    ("unroll-and-jam(3)", f"{ROWS} {COLUMNS} a[i + 3][j] = a[i][j + 1] + 1;"),
    ("unroll-and-jam", f"{ROWS} {{ int s = 0; {COLUMNS} s += b[j][i]; t ^= t / 2 + s; }}"),
    ("interchange", f"{ROWS} {{ int s = b[i][4]; {COLUMNS} a[i][j] = a[i - 1][j] + s; }}"),
    # A stencil, whose rows must lag, and triangles with corners before, after and on both sides.
    ("unroll-and-jam(3)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 2] ^ a[i][j - 1] + 1;"),
    ("unroll-and-jam(4)", f"{ROWS} {{ {LEFT} a[i][0] += a[j][0] * b[i][j] & 63; a[i][0] ^= i; }}"),
    ("unroll-and-jam(3)", f"{ROWS} for (int j = i; j < m; j++) a[i][j] += a[i - 1][j] & 7;"),
    ("unroll-and-jam(4)", f"{ROWS} for (int j = i; j < 13 - i; j++) a[i][0] ^= a[i][0] / 2 + j;"),
    (
        "interleave(3)",
        f"{ROWS} {{ int s = i, v = b[i][0]; {COLUMNS} s ^= s / 2 + v; a[i][3] = s; }}",
    ),
    ("interchange", f"{ROWS} {LEFT} a[i][j] = a[i - 1][j] + b[j][i];"),
    ("interchange", f"{ROWS} for (int j = m; j > i - 3; j--) a[i][j + 3] = a[i - 1][j + 3] + 1;"),
    ("interchange", f"{ROWS} {{ int s = i; {COLUMNS} s ^= s / 2 + b[j][i]; a[i][0] = s; }}"),
    ("interchange", f"{ROWS} {{ int s = i; {LEFT} s ^= s / 2 + b[j][i]; a[i][0] = s / 3 + i; }}"),
    ("distribute", f"{ROWS} {{ int *row = a[i]; row[2] = i; {COLUMNS} row[j] += b[i][j]; }}"),
    ("skew(2)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] ^ a[i][j - 1] + b[i][j];"),
    ("skew", f"for (int i = n; i > 0; i--) {COLUMNS} a[i][j] = a[i + 1][j] ^ a[i][j - 1] + 1;"),
    ("unroll-fully", f"{ROWS} for (int j = i; j < i + 3; j++) a[i][j] += b[j][i];"),
    ("distribute", f"{ROWS} {{ a[i][2] = i; {COLUMNS} a[i][j] += b[i][j + 1]; }}"),
    ("distribute(level=1)", f"{ROWS} {{ a[i][0] = b[i][0] + 1; b[i][1] = a[i - 1][0]; }}"),
    ("fuse-loops", f"{ROWS} a[i][0] = b[i][0] + 1;\n{ROWS} t ^= t / 2 + a[i - 1][0];"),
    ("fuse-loops(level=2)", f"{ROWS} {COLUMNS} a[i][j] += 2;\n{ROWS} {COLUMNS} b[i][j] = a[i][2];"),
]
FORBIDDEN = [
    ("unroll-and-jam(lag=0)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] + 1;", "(<, >)"),
    ("unroll-and-jam", f"{ROWS} {{ a[i][0] = a[i - 1][3]; {COLUMNS} a[i][j] += j; }}", "(<)"),
    ("interchange", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] + 1;", "(<, >)"),
    ("interchange", f"{ROWS} {{ int s = a[i][2]; {COLUMNS} a[i][j] += s; }}", "(<)"),
    ("unroll-and-jam", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 3] + 1;", "(<, >)"),
    (
        "unroll-and-jam(3)",
        f"for (int i = 1; i < 12; i++) {{ {LEFT} a[i][j] += a[i - 1][15]; a[i][15] = i; }}",
        "(<)",
    ),
    ("interleave", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] + 1;", "(<, >)"),
    ("interchange", f"{ROWS} {LEFT} a[i][j] = a[i - 1][j + 1] + 1;", "(<, >)"),
    ("interchange", f"{ROWS} {{ int s = 0; {COLUMNS} s += a[i - 1][j]; a[i][3] = s; }}", "(<, >)"),
    ("skew", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 2] + 1;", "(<, >)"),
    ("distribute(level=1)", f"{ROWS} {{ a[i][0] = b[i - 1][0]; b[i][0] = i; }}", "(<)"),
    ("fuse-loops", f"{ROWS} a[i][0] = i;\n{ROWS} b[i][0] = a[i + 1][0];", "(<)"),
]
OTHER_SHAPES = {
    f"{ROWS} for (int j = 0; j < i; j += 2) a[i][j]++;": "change with the loop round it",
    f"{ROWS} for (int j = 1; j < m; j *= 2) a[i][j]++;": "does not count in constant steps",
    f"{ROWS} {COLUMNS} t ^= t / 2 + a[i][j];": "needs 't' from the one before",
    f"{ROWS} if (a[i][0] & 1) {COLUMNS} b[i][j]++;": "runs only under a condition",
    f"{ROWS} {COLUMNS} g[g[i][j] & 7][j] = j;": "a subscript of 'g' is not affine",
    f"{ROWS} {COLUMNS} (j & 1 ? a : b)[i][j]++;": "a pointer changes within the nest",
    f"{ROWS} {COLUMNS} {{ if (a[i][j] == 7) break; b[i][j]++; }}": "does not end by one test",
    f"{ROWS} for (int j = 0; j < (a[i][0] & 7); j++) b[i][j]++;": "does not count in constant",
    f'{ROWS} {{ puts("row"); {COLUMNS} a[i][j]++; }}': "calls 'puts'",
    f"{ROWS} {COLUMNS} ((volatile int *)a[i])[j] = 1;": "volatile",
    f"{ROWS} a[i][0]++;": "has no loop of level 2",
    f"for (int i = 0; i < 3; i++) {COLUMNS} a[i][j]++;": "has fewer than 4 iterations",
}


@pytest.mark.parametrize(("passes", "body"), LEGAL)
def test_a_legal_step_keeps_the_results(write, passes, body):
    path = write("k.c", program(body, CALLS))
    kernel, difference = on_cpu(path, passes)
    assert "transformed" in loops_run(path, kernel), notes_of(kernel)
    assert difference is None


@pytest.mark.parametrize(("passes", "body", "direction"), FORBIDDEN)
def test_a_dependence_forbids_what_would_be_wrong(write, monkeypatch, passes, body, direction):
    path = write("k.c", program(body, ["kernel(x, y, 9, 8)"]))
    kernel, _ = on_cpu(path, passes)
    assert not kernel.scheduled_ir
    assert any(note.endswith(f"with direction {direction}") for note in notes_of(kernel))
    monkeypatch.setattr(Surroundings, "require_order", lambda *_, **__: None)
    assert on_cpu(path, passes)[1] is not None


@pytest.mark.parametrize(
    ("body", "call"),
    [
        (f"{ROWS} {COLUMNS} a[i][j] = b[i - 1][j + 1] + 1;", "kernel(x, x, 9, 9)"),
        (f"{ROWS} {COLUMNS} ((int *)a)[i * n + j] = i;", "kernel(x, y, 5, 12)"),
        (f"{ROWS} {COLUMNS} ((int *)g)[(unsigned char)(129 * i + j)] = i;", "kernel(x, y, 9, 9)"),
    ],
    ids=["one array twice", "rows that overlap", "a subscript that wraps"],
)
def test_the_host_checks_what_was_assumed(write, monkeypatch, body, call):
    path = write("k.c", program(body, [call]))
    kernel, difference = on_cpu(path, "interchange")
    assert kernel.scheduled_ir
    assert difference is None
    monkeypatch.setattr(NestChecks, "all", lambda _: "true")
    assert on_cpu(path, "interchange")[1] is not None


def test_an_element_stays_in_a_register_only_if_nothing_else_meets_it(write, monkeypatch):
    path = write("k.c", program(f"{ROWS} for (int j = 0; j < m; j++) a[i][2] += a[i][j] + 1;"))
    assert on_cpu(path, "unroll-and-jam")[1] is None
    monkeypatch.setattr("cgra.nest.registers.may_overlap", lambda *_: False)
    assert on_cpu(path, "unroll-and-jam")[1] is not None


def test_copies_that_update_one_element_store_it_once(write):
    body = f"{ROWS} for (int k = i + 1; k < n; k++) {COLUMNS} a[i][j] += a[k][j] * k;"
    path = write("k.c", program(body, ["kernel(x, y, 14, 9)"]))
    config = {"kernel": str(path), "function": "kernel", "entry": "main"}
    result = run_job(load_job(config | {"passes": "unroll-and-jam(4),default"}))
    assert result.status == "match"
    jammed = max(result.mapped_loops, key=lambda loop: loop.iterations)
    names = [node.opcode.name for node in jammed.graph.nodes]
    assert (names.count("load"), names.count("store")) == (5, 1)


@pytest.mark.parametrize(
    "between",
    ["t += a[j][j];", "if (i & 1) a[3][j] ^= 5;", "a[b[i][0] & 3][j] += i;"],
    ids=["a load", "a guarded store", "a row from data"],
)
def test_an_element_is_stored_for_what_may_meet_it_meanwhile(write, monkeypatch, between):
    body = f"{COLUMNS} {ROWS} {{ a[3][j] = a[3][j] * 3 + i; {between} }}"
    path = write("k.c", program(body.replace("i < n", "i < 4")))
    assert on_cpu(path, "unroll-fully(level=1)")[1] is None
    monkeypatch.setattr("cgra.nest.registers._is_used_meanwhile", lambda *_: False)
    assert on_cpu(path, "unroll-fully(level=1)")[1] is not None


def test_a_sum_goes_only_into_an_element_that_is_free(write, monkeypatch):
    body = f"{ROWS} {{ int s = 1; {COLUMNS} s += a[i][j]; a[i][3] = s; }}"
    path = write("k.c", program(body))
    assert "no array that is free" in notes_of(on_cpu(path, "interchange")[0])[0]
    monkeypatch.setattr(Surroundings, "keeps_apart", lambda *_: True)
    assert on_cpu(path, "interchange")[1] is not None


def test_other_shapes_say_why_they_are_left_alone(write):
    kernel, _ = on_cpu(write("k.c", program("\n".join(OTHER_SHAPES))), "unroll-and-jam(4)")
    assert not kernel.scheduled_ir
    for line, reason in enumerate(OTHER_SHAPES.values(), 3):
        (note,) = kernel.scheduled_loops[f"k.c:{line}"].notes
        assert reason in note


@pytest.mark.parametrize("seed", [0, 40])
def test_random_nests(write, seed):
    rng = random.Random(seed)
    source = random_nests(rng, 8)
    passes = f"{random_schedule(rng)},unroll-and-jam"
    kernel, difference = on_cpu(write("k.c", source), passes)
    assert kernel.scheduled_ir
    assert difference is None
