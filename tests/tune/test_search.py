import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cgra.cost.host.estimate import launch_cycles
from cgra.dfg.manifest import manifest_of
from cgra.errors import UnsupportedError
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.mapper.answer import MapOptions
from cgra.mapper.search import map_dfg
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.passes.pipeline import pass_settings
from cgra.runtime.request import LoopProfile
from cgra.tune.builder import GivenGraph
from cgra.tune.plan import Plan
from cgra.tune.tuner import Tuner
from tests.support.lowering import case, op_names
from tests.support.pipelines import count, fabric

# On a busy machine the clock must not end a search.
AUTO = {"passes": "auto", "unroll": "auto", "mapper.time_limit": 120}
LOAD = "%x = load.i32 counter.ptr($a, 4) in a;"
SUM = f"counts $n; {LOAD} %y = add.i32 %y@1[0], %x; live-out out:i32 = %y"


def tuned(dfg, on, plan, options, mapper=None, profile=None):
    profiler = profile and SimpleNamespace(
        profile=profile, nest_cycles=lambda name: (), note_ii=lambda name, ii: None
    )
    tuner = Tuner({"loop": GivenGraph(dfg)}, on, options, mapper, profiler)
    return tuner.build("loop", {"loop": plan})


def optimised(text, passes=None, unroll=None, n=1000, on=None, mapper=map_dfg, pins=(), **options):
    given, on, options = case(text, n=n), on or fabric(), {"time_limit": 120} | options
    words = tuple(given.live_ins[each.name] for each in given.dfg.live_ins)
    plan, profile = Plan(pass_settings(passes, unroll), pins), LoopProfile(1, (words,), 1)
    call = mapper and (lambda dfg, options: mapper(dfg, on, options))
    return tuned(given.dfg, on, plan, MapOptions(**options), call, lambda *asked: profile)


def with_mac(**mac):
    ops = {"mac": {"at": "all", "pattern": "add(mul(a, b), c)", **mac}}
    return expand(load_model({"extends": "mesh4x4", "custom_ops": ops}))


def test_the_default_maps_once_and_asks_for_no_profile():
    calls, dfg = [], case(SUM).dfg

    def mapper(graph, options):
        calls.append(options)
        return map_dfg(graph, fabric(), options)

    result = tuned(dfg, fabric(), Plan(pass_settings()), MapOptions(), mapper, pytest.fail)
    assert (calls, result.decisions, result.pipeline) == ([MapOptions()], (), "none")


def test_the_factor_follows_the_trip_count():
    factors = [optimised(SUM, unroll="auto", n=n).unroll for n in (2, 1000)]
    assert factors == [1, 4]


def test_an_undone_change_leaves_the_very_same_graph_and_mapping():
    plain, tried = optimised(SUM, "none", n=2), optimised(SUM, "try(unroll(factor=8))", n=2)
    assert (tried.dfg, tried.answer.mapping) == (plain.dfg, plain.answer.mapping)
    (decision,) = tried.decisions
    assert (decision.change, decision.kept, decision.basis) == ("unroll(factor=8)", False, "bounds")
    assert decision.after > decision.before


def test_a_pass_that_harms_as_a_whole_is_kept_in_the_region_where_it_helps():
    text = f"""counts $n; {LOAD} %m = mul.i32 %x, 3; %p = add.i32 %m, 1; %q = mul.i32 %p, %p
        %y = add.i32 %y@1[0], %q; live-out out:i32 = %y"""
    result = optimised(text, on=with_mac(latency=2))
    assert result.pipeline == "fuse(at=p)"
    verdicts = {each.change: each.kept for each in result.decisions}
    assert verdicts == {"fuse": False, "fuse(at=y)": False, "fuse(at=p)": True}
    assert op_names(optimised(text, on=with_mac(latency=1)).dfg) == "add load mac mac"


def test_a_mapping_overrules_the_bounds():
    def weak(dfg, fabric, options):
        answer = map_dfg(dfg, fabric, options)
        return answer if len(dfg.nodes) < 4 else replace(answer, status="not-found", mapping=None)

    result = optimised(SUM, "auto", "auto", mapper=weak)
    assert (result.unroll, result.answer.mapping.ii) == (1, 1)
    assert not any(decision.kept for decision in result.decisions)
    assert any("the mapper found nothing" in decision.basis for decision in result.decisions)


def test_the_search_is_repeatable_and_its_pipeline_rebuilds_the_graph():
    first, second = (optimised(SUM, "auto", "auto", n=100) for _ in range(2))
    assert (first.decisions, first.answer.mapping) == (second.decisions, second.answer.mapping)
    assert optimised(SUM, first.pipeline, mapper=None).dfg == first.dfg


def test_all_mapper_calls_share_the_time_limit():
    allowed = []

    def spendthrift(dfg, fabric, options):
        answer = map_dfg(dfg, fabric, options)
        if options.work is None:
            return answer
        allowed.append(options.work)
        return replace(answer, status="not-found", mapping=None, work=options.work)

    optimised(SUM, unroll="auto", mapper=spendthrift, time_limit=2)
    assert 0 < sum(allowed) < 2


def test_ctrl_c_ends_the_search_with_the_best_so_far():
    def impatient(dfg, fabric, options):
        if options.work is not None:
            raise KeyboardInterrupt
        return map_dfg(dfg, fabric, options)

    result = optimised(SUM, unroll="auto", mapper=impatient)
    assert (result.unroll, result.answer.status) == (1, "mapped")
    assert "Ctrl-C ended the search" in str(result.decisions[-1])


def test_a_change_may_make_a_loop_fit():
    text = f"""counts $n; {LOAD} %u = add.i32 %y@1[0], %x; %v = add.i32 %u, %x@1[0]
        %y = add.i32 %v, %x@2[0, 0]; live-out out:i32 = %y"""
    on = expand(load_model({"extends": "mesh4x4", "contexts": 1}))
    assert optimised(text, on=on).answer.status == "impossible"
    assert optimised(text, "auto", on=on).answer.mapping.ii == 1


def test_a_loop_that_the_model_cannot_run_is_refused_as_without_the_search():
    on = expand(load_model({"extends": "mesh4x4", "ops": {"float": {"at": "none"}}}))
    text = f"counts $n; {LOAD} %y = sitofp.i32.f32 %x; live-out out:f32 = %y"
    with pytest.raises(UnsupportedError, match="sitofp"):
        optimised(text, "auto", "auto", on=on)


@pytest.mark.parametrize(("op", "constant"), [("sdiv", 8), ("udiv", 10), ("srem", -7)])
def test_a_division_by_a_constant_leaves_a_slow_divider_by_default(op, constant):
    text = f"counts $n; {LOAD} %y = {op} %x, {constant}; %s = store counter.ptr($b, 4), %y in b"
    result, given = optimised(text, on=fabric("adres4x4")), case(text)
    assert (result.pipeline, count(result.dfg, "divides")) == ("reduce-strength", 0)
    assert given.outcome(result.dfg) == given.outcome()


def test_a_variant_that_the_model_cannot_run_is_listed_with_the_reason():
    result = optimised(SUM, unroll="auto", on=replace(fabric(), conditionals=False))
    assert result.unroll == 1
    assert [str(each)[:26] for each in result.decisions] == ["skipped unroll(factor=2): "]


def test_a_candidate_whose_guess_the_data_breaks_is_lowered_without_speculation(configs):
    _, loop = run(configs, "particles", **AUTO)
    assert any("unroll(factor=2)" in each and "cycles" in each for each in loop.decisions)


def test_pins_hold_through_the_search():
    result = optimised(SUM, "auto", "auto", pins=(("y", (3, 3)),))
    assert fabric().units[result.answer.mapping.placements["y"].unit].pe == (3, 3)


def run(configs, name, **settings):
    result = run_job(load_job(configs / f"{name}.yaml", settings))
    assert result.status == "match"
    return result, result.mapped_loops[0]


@pytest.mark.parametrize(("name", "most"), [("sum", 0.6), ("stencil5", 1.5)])
def test_cycles_per_element(configs, name, most):
    result, loop = run(configs, name, **AUTO)
    assert loop.totals.iterations >= 500
    assert result.cycles / loop.totals.iterations <= most
    predicted = int(re.search(r"-> (\d+) cycles \(mapping\)", loop.decisions[0])[1])
    assert predicted == result.cycles + loop.launches * launch_cycles(
        manifest_of(loop.graph), result.model.host
    )


@pytest.mark.parametrize("settings", [AUTO, {"passes": "flatten"}])
def test_a_40_by_3_nest_is_one_launch(configs, settings):
    _, loop = run(configs, "translate", **settings)
    assert (loop.totals.launches, loop.totals.iterations) == (1, 120)


def test_bank_stalls_are_part_of_the_prediction(configs):
    result, loop = run(configs, "sum", model="hetero4x4", **AUTO, **{"model.memory.banks": 2})
    predicted = int(loop.decisions[0].split("-> ")[1].split()[0])
    assert predicted == pytest.approx(result.total_cycles, rel=0.03)


def test_reordered_floats_are_compared_under_the_tolerance(configs):
    exact, _ = run(configs, "spmv", passes="split-reductions")
    loose = {"reorder_floats": True, "tolerance": {"absolute": 1e-4}}
    reordered, loop = run(configs, "spmv", passes="split-reductions", **loose)
    assert (exact.to_json()["exact"], reordered.to_json()["exact"]) == (True, False)
    assert (exact.mapped_loops[0].ii, loop.ii) == (2, 1)


def test_address_generators_take_a_nest_by_default_however_little_that_gains(write):
    source = """void up(int a[3][4000]) {
        for (int r = 0; r < 3; r++) for (int c = 0; c < 4000; c++) a[r][c] += 1; }"""
    config = {
        "kernel": str(write("up.c", source)),
        "model": "stream8x8",
        "args": [{"range": [0, 9]}],
    }
    assert run_job(load_job(config)).mapped_loops[0].totals.launches == 1


TAKING_TURNS = """
void turns(int a[20][16], int b[20][16], int n) {
  for (int r = 0; r < 20; r++) {
    for (int i = 0; i < n; i++) a[r][i] += 3 * b[r][i];
    for (int i = 0; i < n; i++) b[r][i] ^= a[r][15 - i];
  }
}"""


def test_loops_that_take_turns_pay_for_each_context_at_every_launch(write):
    config = {"kernel": str(write("turns.c", TAKING_TURNS)), "args": [{"range": [0, 9]}] * 2 + [16]}
    default, auto = (run_job(load_job(config, settings)) for settings in ({}, AUTO))
    assert auto.status == "match"
    assert auto.total_cycles <= default.total_cycles
    predicted = [int(re.search(r": (\d+) ->", loop.decisions[0])[1]) for loop in auto.mapped_loops]
    assert min(predicted) > 20 * 16 + 20 * 16
