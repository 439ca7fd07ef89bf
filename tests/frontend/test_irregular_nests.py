"""Nests whose levels have no trip counts run in one launch, and mean what the source means."""

import random
from dataclasses import replace

import pytest

import cgra
from cgra.dfg.control import ControlFlow, Jump, Separation
from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.verify import verify
from cgra.errors import CheckError, UnsupportedError
from cgra.frontend.extract.loops import find_loops
from tests.support.c_kernels import compiled, graph_loops, run_graphs
from tests.support.irregular_nests import random_irregular_nest

HEAD = "int f(int *a, int *b, int *p, int n) { int s = 0;\n"
ARGUMENTS = {
    "a": {"size": 160, "range": [0, 9]},
    "b": {"size": 160, "range": [0, 9]},
    "p": {"size": 16, "range": [0, 9]},
    "n": 9,
}
OUTER = "for (int i = 0; i < n; i++)"
SHAPES = {
    "triangle": f"{OUTER} for (int j = 0; j < i; j++) a[9 * i + j] += b[j];",
    "sparse rows": f"""{OUTER} {{ int t = 0;
        for (int j = p[i]; j < p[i + 1]; j++) t += a[j] * a[p[j]];
        b[i] = t; }}""",
    "stages": """for (int span = 8; span; span /= 2)
        for (int k = 0; k < span; k++) { a[k] += a[k + span]; a[k + span] ^= a[k]; }""",
    "search in a scan": f"{OUTER} {{ while (s > 0 && b[s] != a[i]) s = p[s] % s; s += a[i] & 1; }}",
    "guard on data": f"{OUTER} if (p[i] > 4) for (int j = 0; j < n; j++) s += a[i + j];",
    "never entered": f"{OUTER} {{ for (int j = 9; j < p[i]; j++) s += a[j]; b[i] = s + i; }}",
    "exit from both": f"""{OUTER} for (int j = 0; j < n; j++) {{
        if (a[9 * i + j] == 7 && j > i + 2) return i + j; b[j]++; }}""",
    "remainder beside": f"""{OUTER} {{ int t = p[i], j = 0;
        for (; j + 1 < n; j += 2) t += a[i + j] * b[j] + a[i + j + 1] * b[j + 1];
        for (; j < n + i % 2; j++) t += a[i + j] * b[j];
        p[i] = (t * 77 + 64) >> 7; }}""",
    "detour": f"""{OUTER} for (int j = 0; j < i; j++)
        if (a[b[j]] == 3) {{ a[b[j]] = p[s & 7]++; s++; }}""",
}


def run(write, body, passes="flatten,default", arguments=ARGUMENTS, **settings):
    write("k.c", f"{HEAD}{body}\nreturn s; }}")
    return cgra.run("k.c", arguments, settings={"passes": passes, **settings})


def nest_of(folder, body, **settings):
    return graph_loops(compiled(folder, f"{HEAD}{body}\nreturn s; }}", **settings))


@pytest.mark.parametrize("name", SHAPES)
def test_a_nest_takes_one_launch(write, name):
    result = run(write, SHAPES[name], require="all")
    assert (result.status, result.exit_code) == ("match", 0)
    assert [(loop.depth, loop.launches) for loop in result.loops if loop.launches] == [(2, 1)]


@pytest.mark.parametrize(("name", "iterations"), [("triangle", 36), ("never entered", 0)])
def test_iterations_are_those_of_the_source_loop(write, name, iterations):
    [loop] = run(write, SHAPES[name]).loops
    assert loop.iterations == iterations
    assert loop.array_iterations >= 9


def test_a_sibling_runs_in_the_launch_of_the_first_loop(write):
    _, second = run(write, SHAPES["remainder beside"]).loops
    assert (second.reason, second.has_work) == ("k.c:4: runs in the launch of k.c:3", False)


def test_a_sibling_is_launched_again_once_the_nest_is_given_up(write):
    """The nest needs all three arrays at once, which the scratchpad cannot hold."""
    body = f"""{OUTER} {{ for (int j = 0; j < i; j++) a[a[j]] += j;
        for (int j = 0; j < i; j++) b[b[j] & 7] += i; }}"""
    arguments = ARGUMENTS | {"a": {"size": 160, "fill": "zeros"}}
    model = {"extends": "mesh4x4", "memory": {"size": 1000}}
    result = run(write, body, arguments=arguments, model=model)
    assert result.status == "match"
    assert [(loop.on, loop.depth, loop.launches) for loop in result.loops] == [("cgra", 1, 8)] * 2


def test_a_sibling_that_is_not_selected_keeps_the_nest_on_the_host(tmp_path):
    kernel = compiled(tmp_path, f"{HEAD}{SHAPES['remainder beside']}\nreturn s; }}")
    [loop] = find_loops(kernel, [3])
    with pytest.raises(UnsupportedError, match="has another loop, which is not offloaded"):
        loop.graph(2)


def test_a_model_with_address_generators_says_why_it_keeps_one_level(write):
    [loop] = run(write, SHAPES["triangle"], model="stream8x8").loops
    assert loop.depth == 1
    assert any("the nest is irregular" in line for line in loop.decisions)


@pytest.mark.parametrize("name", ["triangle", "sparse rows"])
def test_int_indices_take_one_word_on_a_narrow_model(write, name):
    wide, narrow = (run(write, SHAPES[name], model=model) for model in ("mesh4x4", "hetero4x4"))
    assert (narrow.status, narrow.loops[0].depth) == ("match", 2)
    assert narrow.loops[0].ops <= wide.loops[0].ops + 2


@pytest.mark.parametrize(
    "inner",
    [
        "for (long j = p[i] - 12; j != (unsigned)(p[i] - 10); j++) if (a[++s] > 7) break;",
        "for (long j = p[i]; j < p[i + 1] + 3L; j++) s += j + (1L << 32) > b[i] ? a[j] : 1;",
        "for (long j = p[i]; j > -3; j--) s += (unsigned long)j < (unsigned)-b[i] ? a[j + 3] : 1;",
    ],
)
def test_compares_that_need_the_upper_word_keep_it(write, inner):
    result = run(write, f"{OUTER} {inner}")
    assert (result.status, result.loops[0].depth) == ("match", 2)


def test_the_code_between_loops_does_not_set_the_ii(write):
    """One array holds everything, so each row's loads have to wait for the store before."""
    body = f"""{OUTER} {{ int t = 0;
        for (int j = a[i]; j < a[i + 1] + 3; j++) t += a[a[a[j + 20]]];
        a[i + 40] = t & 7; }}"""
    [loop] = run(write, body).loops
    assert loop.depth == 2
    assert loop.ii <= 3


@pytest.mark.parametrize("count", ["p[i + 1]", "6"])
def test_what_was_proved_of_the_inner_loop_is_kept(write, count):
    """Rows start at places from data and overlap, but within one no two iterations meet."""
    body = f"""{OUTER} {{ int *row = a + p[i];
        for (int j = 0, m = {count}; j < m; j++) row[j] = row[j] * row[j] % 11; }}"""
    result = run(write, body)
    [loop] = result.loops
    assert (result.status, loop.depth) == ("match", 2)
    assert loop.rec_mii <= 3


def test_a_counted_nest_waits_for_a_store_once_a_row(write):
    body = f"""{OUTER} {{ int t = 0;
        for (int j = 0; j < 12; j++) t += a[a[a[j + i]]] / (n + 1);
        a[i + 40] = t & 7; }}"""
    [loop] = run(write, body).loops
    assert "pad-rows" in loop.pipeline
    assert loop.ii <= 3


def test_a_separation_that_is_false_gives_a_mismatch(write, monkeypatch):
    body = f"{OUTER} for (int j = 0; j < i; j++) a[b[j] & 1] += a[j & 1] * 3 + 1;"
    assert run(write, body).status == "match"
    monkeypatch.setattr(ControlFlow, "distance", lambda self, a, b, least: 64 if least else 0)
    assert run(write, body + " ").status == "mismatch"


def test_the_search_takes_a_nest_of_short_rows_whole(write):
    arguments = ARGUMENTS | {"p": {"size": 160, "range": [0, 3]}, "n": 150}
    plain = run(write, SHAPES["sparse rows"], "default", arguments)
    searched = run(write, SHAPES["sparse rows"], "auto", arguments)
    assert [loop.launches for loop in searched.loops] == [1]
    assert searched.total_cycles < plain.total_cycles


def test_the_search_unrolls_a_loop_with_an_exit_by_its_profile(write):
    body = "while (s < n && a[s] != 77) s++;"
    arguments = ARGUMENTS | {"a": {"size": 1000, "fill": "zeros"}, "n": 1000}
    [long] = run(write, body, "default", arguments, unroll="auto", model="mesh8x8").loops
    assert long.unroll > 1
    assert long.iterations == 1000
    found_at_once = arguments | {"a": [1] + [77] * 999}
    [short] = run(write, body, "default", found_at_once, unroll="auto", model="mesh8x8").loops
    assert short.unroll == 1


@pytest.mark.parametrize("name", SHAPES)
def test_the_graph_reads_back_from_its_text(tmp_path, name):
    graph = nest_of(tmp_path, SHAPES[name])[0].graph(2)
    assert graph.control is not None
    assert from_text(to_text(graph)) == graph


@pytest.mark.parametrize(
    ("jump", "problem"),
    [(Jump(0, 9), "names no stretch"), (Jump(0, 0, 0, ("gone",)), "'gone' is no plain mov")],
)
def test_a_damaged_jump_is_refused(tmp_path, jump, problem):
    graph = nest_of(tmp_path, SHAPES["triangle"])[0].graph(2)
    with pytest.raises(CheckError, match=problem):
        verify(replace(graph, control=replace(graph.control, jumps=(jump,))))


def test_distances_follow_the_jumps():
    jumps = (Jump(0, 1), Jump(1, 1), Jump(1, 2, wait=1), Jump(2, 0, wait=3))
    stretches = (("before",), ("load", "store"), ("after",))
    control = ControlFlow(stretches, jumps, (Separation("store", "load", 64),))
    assert control.distance("before", "after", 0) == 1
    assert control.distance("after", "load", 1) == 4
    assert control.distance("load", "store", 0) == 0
    assert control.distance("store", "load", 1) == 5
    assert control.distance("store", "unknown", 1) == 1


def test_every_shape_is_exact_on_the_cpu_for_sizes_from_zero(tmp_path):
    kernel = compiled(tmp_path, HEAD + "\n".join(SHAPES.values()) + "return s; }")
    sizes = [ARGUMENTS | {"n": n, "a": {"size": 160, "fill": "ones"}} for n in (0, 1, 2)]
    lanes = run_graphs(kernel, graph_loops(kernel), *sizes, deepest=True)
    assert [(lane.verdict, lane.difference) for lane in lanes] == [("match", None)] * 3


@pytest.mark.parametrize("seed", range(12))
def test_random_nests_match_on_the_array(write, seed):
    write("k.c", random_irregular_nest(random.Random(seed)))
    settings = {"function": "kernel", "entry": "main", "passes": "flatten(3),default"}
    result = cgra.run("k.c", settings=settings | {"mapper": {"time_limit": 3}})
    assert result.status == "match"
    assert max(loop.depth for loop in result.loops) > 1
