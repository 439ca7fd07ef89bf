"""What `pack` makes of the usual idioms, and whole runs with tails and unaligned starts."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import cgra
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.passes.lanes.unrollings import lane_unrollings
from cgra.passes.manager import PassManager
from cgra.passes.pipeline import steps_of
from tests.support.c_kernels import graph_loops, op_counts
from tests.support.graphs import fabric
from tests.support.verilog import make

KERNELS = Path(__file__).with_name("lanes.c")
CONFIGS = Path(__file__).parents[2] / "configs"
EXACT = "unroll(4,exact=true)"


@cache
def source_graph(function):
    (loop,) = graph_loops(compile_kernel(Source(KERNELS, function=function)))
    return replace(loop.graph(1, ()), speculative=True)


def packed(function, unroll=EXACT, **model):
    passes = PassManager(fabric("tinyml4x4", **model))
    steps = steps_of(f"fold,cse,{unroll},fold,cse,pack")
    return passes.run(passes.start(source_graph(function)), steps)


def ops_of(graph):
    names = (".".join(filter(None, (n.opcode.name, n.opcode.condition))) for n in graph.nodes)
    return Counter(name.replace("packed_", "p_") for name in names)


def tally(text):
    return Counter(text.split())


@pytest.mark.parametrize(
    ("function", "unroll", "ops"),
    [
        ("dot_signed", EXACT, "load load p_dot.ss"),
        ("dot_signed", "unroll(4)", "load shl load shl p_dot.ss"),
        ("dot_mixed", EXACT, "load load p_dot_sub.su"),
        ("dot_offset", EXACT, "load load p_dot.ss p_dot.su mul add"),
        ("dot_wide", "unroll(2,exact=true)", "load load p_dot_sub.ss sext sub"),
        ("dot_by_hand", "none", "load load p_dot.ss"),
        ("differences", EXACT, "load load p_umax p_umin p_sub p_dot.uu"),
        ("q15_product", "unroll(2,exact=true)", "load load p_scale.sssat store"),
        ("brighten", EXACT, "load load p_uadd_sat store"),
        ("threshold", EXACT, "load p_icmp.ugt p_select store"),
        ("activate", EXACT, "load p_smax p_smin store"),
        ("reverse", EXACT, "load p_shuffle store"),
        ("larger_bytes", "none", "load load p_icmp.sgt p_select store"),
        ("vectors", "none", "load load p_add p_mul store " * 2),
        ("vector_dot", "none", "load load p_dot.ss " * 2 + "add"),
        ("vector_peak", "none", "load load p_smax lshr p_smax trunc xor"),
        ("widen_in_place", EXACT, "load p_extend.slow p_extend.shigh p_add p_add store store"),
        ("peak", EXACT, "load lshr p_umax lshr p_umax trunc umax"),
    ],
)
def test_an_idiom_becomes_its_ops(function, unroll, ops):
    assert ops_of(packed(function, unroll).dfg) == tally(ops)


def test_a_vector_that_the_loop_carries_stays_packed():
    ops = ops_of(packed("vector_sum", "none").dfg)
    assert (ops["p_add"], ops["add"]) == (2, 0)


def test_work_whose_op_or_lane_is_missing_stays_scalar():
    assert ops_of(packed("dot_signed", ops={"packed_dot": "none"}).dfg)["mul"] == 4
    assert ops_of(packed("brighten", lanes=[16]).dfg)["load"] == 8
    (skipped,) = packed("brighten", lanes=[]).skipped
    assert "has no `lanes`" in skipped.basis


def test_the_unrollings_fill_words_of_the_narrowest_data():
    def factors(function, **model):
        passes = PassManager(fabric("tinyml4x4", **model))
        graph = passes.start(source_graph(function)).dfg
        return [each.factor for each in lane_unrollings(graph, passes.context(graph).fabric)]

    assert factors("dot_signed")[:3] == [8, 4, 16]
    assert factors("q15_product", width=64)[:3] == [8, 4, 16]
    assert factors("widen_in_place")[:4] == [8, 4, 16, 2]
    assert factors("vectors") == [1]
    assert factors("dot_signed", lanes=[]) == []


def run(function, args, unroll, engine="native", last="pack", **model):
    config = {"kernel": str(KERNELS), "function": function, "args": args, "require": "all"}
    config |= {"model": {"extends": "tinyml4x4", **model}, "engine": engine}
    return cgra.run(config | {"passes": f"fold,cse,{unroll},fold,cse,{last}"})


def access_types(result):
    assert result.status == "match", result.reason
    (loop,) = result.loops
    return {node.opcode.on for node in loop.graph.nodes if node.arrays}


def blend(n, start=0):
    """The arrays end with the last element, so a word that reaches past it faults."""
    arrays = {name: {"size": start + n} for name in ("a", "b", "c")}
    return arrays | {"start": start, "n": n}


@pytest.mark.parametrize(("n", "start"), [(9, 0), (10, 1), (11, 3), (12, 2), (23, 1)])
def test_tails_and_unaligned_starts_keep_whole_words(n, start):
    engine = "numpy" if n % 2 else "native"
    assert access_types(run("blend_from", blend(n, start), "unroll(8)", engine)) == {"i32"}


@pytest.mark.parametrize(("n", "unroll"), [(3, "unroll(4)"), (10, EXACT)])
def test_a_failed_check_falls_back_to_elements(n, unroll):
    assert access_types(run("blend_from", blend(n), unroll)) == {"i8"}


@pytest.mark.parametrize("last", ["pack", "widen-accesses"])
@pytest.mark.parametrize(("start", "types"), [(4, {"i32"}), (1, {"i8"})])
def test_aligned_memory_gets_aligned_words_only(last, start, types):
    result = run("blend_from", blend(16, start), EXACT, last=last, memory={"unaligned": False})
    assert access_types(result) == types


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_the_simulator_stops_at_an_unaligned_word(engine):
    def words_from(start):
        args = {"bytes": {"size": 40}, "start": start, "n": 8}
        return run("words_from", args, "none", engine, "none", memory={"unaligned": False})

    assert words_from(4).status == "match"
    stopped = words_from(2)
    assert stopped.status != "match"
    assert "is unaligned" in stopped.reason


@pytest.mark.parametrize(("gap", "is_packed"), [(32, True), (40, True), (1, False)])
def test_a_copy_within_an_array_is_packed_unless_it_overtakes_itself(gap, is_packed):
    args = {"buffer": {"size": 64}, "gap": gap, "offset": 128, "n": 32}
    result = run("widen_in_place", args, EXACT)
    assert (access_types(result) == {"i32"}) == is_packed
    assert (result.loops[0].ii == 1) == is_packed


@pytest.mark.parametrize(("low", "is_packed"), [(-5, True), (-1000, True), (200, False)])
def test_a_bound_is_narrowed_only_where_that_changes_nothing(low, is_packed):
    result = run("activate", {"a": {"size": 16}, "low": low, "high": 300, "n": 16}, EXACT)
    assert result.status == "match"
    assert ("packed_smax" in op_counts(result.loops[0].graph)) == is_packed


@pytest.mark.parametrize("function", ["vector_dot", "vector_peak"])
def test_a_reduction_of_a_vector_gives_the_cpus_result(function):
    arrays = {name: {"size": 36} for name in ("ab" if function == "vector_dot" else "a")}
    assert access_types(run(function, arrays | {"n": 9}, "none")) == {"i32"}


def test_the_verilog_runs_a_packed_loop_with_a_tail(cli, tmp_path):
    settings = "--passes", "unroll(2),pack", "--set=args.n=21"
    done = cli("rtl", CONFIGS / "crossfade.yaml", "--out", tmp_path / "out", *settings)
    assert done.code == 0, done.err
    code, output = make(tmp_path / "out")
    assert code == 0, output
    assert "PASS: 1 launches" in output
