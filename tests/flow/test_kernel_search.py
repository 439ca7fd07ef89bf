"""-O2 and -O3: what turns the search on, what it gains, and that it can never lose."""

import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

import cgra
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.formats.log_reader import read_log
from cgra.flow.loop_result import LoopResult
from cgra.flow.search import kernel_search, parts
from cgra.flow.search.round import PartCost
from cgra.flow.store.cache import Cache
from cgra.mapper import search as mapper_search
from cgra.models.expand import expand
from cgra.nest.transform.step import Surroundings
from cgra.tune.nests.proposals import Proposal
from tests.support.baseline import stopped_clock
from tests.support.sweeps import read_table

PRODUCT = """\
void product(float *a, float *x, float *y, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    float s = 0;
    for (int j = 0; j < columns; j++) s += a[i * columns + j] * x[j];
    y[i] = s;
  }
}
"""
CONFIG = """\
kernel: product.c
args: {a: {size: 480}, x: {size: 40}, y: {size: 12}, rows: 12, columns: 40}
"""
TWO_NESTS = """\
void two(float a[8][64], float b[8][64], float *restrict y) {
  for (int i = 0; i < 8; i++) {
    float s = 0;
    for (int j = 0; j < 64; j++) s += a[i][j];
    y[i] = s;
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 64; j++) b[i][j] *= 3;
}
"""
SLIDE = """\
void slide(int a[16][16]) {
  for (int i = 1; i < 16; i++)
    for (int j = 0; j < 15; j++) a[i][j] = a[i - 1][j + 1] + 1;
}
"""


@pytest.fixture(autouse=True)
def _counted_work_only(real_default):
    with stopped_clock():
        yield


@pytest.fixture
def product(write):
    write("product.c", PRODUCT)
    return write("product.yaml", CONFIG)


def propose(monkeypatch, by_line):
    """Makes the estimate promise the world for these schedules."""

    def proposals(nest, values, capacity):
        line = next(each for each in nest.body if hasattr(each, "origin")).origin.frames[0].line
        return [Proposal((by_line[line],), 1.0)]

    monkeypatch.setattr(parts, "proposals", proposals)


def run(config, **settings):
    return cgra.run(config, settings=settings, cache=False)


@pytest.mark.parametrize(
    ("settings", "level"),
    [
        ({}, 2),
        ({"passes": "default"}, 1),
        ({"unroll": 2}, 1),
        ({"mapper.ii": 3}, 1),
        ({"mapper.pins": {"add1": [0, 0]}}, 1),
        ({"mapper.use": "own.py:place"}, 1),
        ({"mapper.seed": 3, "objective": "energy"}, 2),
        ({"passes": "default", "optimise": 3}, 3),
        ({"kernel": "graph.dot", "optimise": 3}, 1),
    ],
)
def test_the_level(product, settings, level):
    assert load_job(product, settings).optimisation_level == level


def test_a_level_that_does_not_exist_is_refused(product, cli):
    finished = cli("run", product, "-O4")
    assert finished.code == 2
    assert "optimise" in finished.err


def test_the_result_names_the_key_that_turned_the_search_off(product, cli):
    as_written = cli("run", product, "-O1", "--json").json
    with_passes = cli("run", product, "--passes", "default", "--json").json
    assert as_written["search"] == []
    assert with_passes["search"] == ["off, as the config sets passes; -O2 searches within that"]
    assert with_passes["total_cycles"] == as_written["total_cycles"]
    assert with_passes["loops"][0]["placement"] == as_written["loops"][0]["placement"]


def test_the_chosen_schedule_is_told_saved_and_logged(product, cli):
    as_written = cli("run", product, "-O1", "--json").json
    ran = cli("run", product, "--out", "out", "--record", "run.log", "--check-passes")
    with open("out/result.json") as file:
        result = json.load(file)
    assert result["status"] == "match"
    assert result["o1_total_cycles"] == as_written["total_cycles"] > 2 * result["total_cycles"]
    assert result["cpu_cycles"] == as_written["cpu_cycles"]
    assert sum(loop.get("iterations", 0) for loop in result["loops"]) == 12 * 40
    assert "search: product.c:2: unroll-and-jam line 2 by" in ran.out
    assert "never entered" not in ran.out

    again = cli("sim", "out/mapping.json", "--json").json
    assert [again[key] for key in ("status", "schedule", "total_cycles")] == [
        result[key] for key in ("status", "schedule", "total_cycles")
    ]
    # Seven rows leave a remainder, which the first data never entered.
    assert cli("sim", "out/mapping.json", "--set", "args.rows=7").code == 0

    replayed = cli("replay", "run.log", "--json").json
    assert replayed["schedule"] == result["schedule"] != ""
    assert [loop.get("placement") for loop in replayed["loops"]] == [
        loop.get("placement") for loop in result["loops"]
    ]


def test_a_seed_repeats_and_the_cache_recalls_the_choice(product, monkeypatch):
    first = cgra.run(product, settings={"mapper.seed": 5})
    anew = run(product, **{"mapper.seed": 5})
    monkeypatch.setattr(parts, "proposals", None)
    recalled = cgra.run(product, settings={"mapper.seed": 5})
    for other in (anew, recalled):
        assert (other.schedule, other.total_cycles) == (first.schedule, first.total_cycles)
        assert [loop.mapping for loop in other.loops] == [loop.mapping for loop in first.loops]


def test_a_wrong_estimate_cannot_make_the_kernel_slower(write, monkeypatch, cli):
    kernel = write("slide.c", SLIDE.replace("a[i - 1][j + 1] + 1", "a[i][j] + 1"))
    write("slide.yaml", "kernel: slide.c\nargs: {a: {size: 256}}\nunroll: 1\npasses: default\n")
    propose(monkeypatch, {2: "skew(level=2,at=2)"})
    ran = cli("run", "slide.yaml", "-O2", "--json", "--no-cache", "--record", "run.log").json
    assert (ran["schedule"], ran["search"]) == (None, ["nothing that was tried beats -O1"])
    assert ran["total_cycles"] == run("slide.yaml", optimise=1).total_cycles
    assert (
        ran["total_cycles"] < run(kernel.with_suffix(".yaml"), passes="skew,default").total_cycles
    )
    (recording,) = read_log(kernel.with_name("run.log"))
    assert (recording.job.schedule, list(recording.loops)) == ("", ["slide.c:3"])


def test_each_nest_keeps_its_own_best(write, monkeypatch):
    write("two.c", TWO_NESTS)
    config = write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}]")
    jam = "unroll-and-jam(factor=4,level=2,at=2)"
    propose(monkeypatch, {2: jam, 7: "skew(level=2,at=7)"})
    result = run(config, optimise=2, unroll=1, passes="default")
    assert (result.status, result.schedule) == ("match", jam)


def test_a_nest_that_fails_costs_no_other_its_gain_when_the_work_is_spent(write, monkeypatch):
    write("two.c", TWO_NESTS)
    config = write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}]")
    jam = "unroll-and-jam(factor=4,level=2,at=2)"
    propose(monkeypatch, {2: jam, 7: "unroll-and-jam(factor=8,level=2,at=7)"})
    monkeypatch.setattr(kernel_search, "_WORK_PER_ROUND", 100)
    # Eight loads and eight stores need four contexts.
    result = run(config, optimise=2, unroll=1, passes="default", **{"model.contexts": 3})
    assert (result.status, result.schedule) == ("match", jam)
    assert result.total_cycles < 0.9 * result.o1_total_cycles


def test_a_proposal_that_does_not_map_leaves_work_for_the_next(product, monkeypatch):
    large, small = (f"unroll-and-jam(factor={n},level=2,at=2)" for n in (6, 2))
    offered = [Proposal((large,), 1.0), Proposal((small,), 2.0), Proposal((), 1e9)]
    monkeypatch.setattr(parts, "proposals", lambda *arguments: offered)
    map_dfg = mapper_search.map_dfg

    def failing_if_large(graph, fabric, options, progress):
        answer = map_dfg(graph, fabric, replace(options, work=0.3), progress)
        if len(graph.nodes) < 20:
            return answer
        return replace(answer, status="not-found", mapping=None, work=options.work or 9.0)

    monkeypatch.setattr(mapper_search, "map_dfg", failing_if_large)
    assert small in run(product, optimise=2, unroll=1, passes="default").schedule


def test_a_wrong_estimate_says_nothing_of_a_schedule_that_jams_otherwise(product, monkeypatch):
    poor, good = "interchange(level=2,at=2)", "unroll-and-jam(factor=4,level=2,at=2)"
    offered = [Proposal((poor,), 100.0), Proposal((good,), 101.0), Proposal((), 1e9)]
    monkeypatch.setattr(parts, "proposals", lambda *arguments: offered)
    assert good in run(product, optimise=2, unroll=1, passes="default").schedule


def test_a_nest_that_no_input_enters_is_not_read(write):
    write("two.c", TWO_NESTS.replace("y) {\n ", "y, int sums) {\n  if (sums)"))
    job = load_job(
        write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}, 0]")
    )
    ran = [LoopResult("two.c:4", entered=False), LoopResult("two.c:8", entered=True)]
    found = parts.PartsByLine(job, compile_job(job, Cache()), expand(job.model), True, ran=ran)
    assert [found.of(loop.name).nest is not None for loop in ran] == [False, True]


def test_no_round_goes_to_joining_a_nest_that_is_built_alike(write, monkeypatch):
    write("two.c", TWO_NESTS)
    config = write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}]")
    jam = Proposal(("unroll-and-jam(factor=4,level=2,at=2)",), 1.0)
    offers = iter([[jam], [Proposal((), 1e9)]])
    monkeypatch.setattr(parts, "proposals", lambda *arguments: next(offers))
    monkeypatch.setattr(kernel_search, "_CONTROL_WORTH_SPECIALISING", 2)
    measured = kernel_search.measured
    rounds = []

    def with_the_second_nest_dearer(choices, by_line, builder, ran):
        rounds.append(found := measured(choices, by_line, builder, ran))
        dearer = {by_line.of("two.c:8"): PartCost(1e4, 1e4)} if choices else {}
        return replace(found, parts={**found.parts, **dearer})

    monkeypatch.setattr(kernel_search, "measured", with_the_second_nest_dearer)
    assert run(config, optimise=2, unroll=1, passes="default").schedule == jam.steps[0]
    assert len(rounds) == 2


def test_a_wrong_schedule_is_a_mismatch_that_names_its_step(write, monkeypatch):
    write("slide.c", SLIDE)
    config = write("slide.yaml", "kernel: slide.c\nargs: {a: {size: 256}}")
    propose(monkeypatch, {2: "interchange(level=2,at=2)"})
    monkeypatch.setattr(Surroundings, "require_order", lambda *arguments, **named: None)
    result = run(config)
    assert (result.status, result.fault["pass"]) == ("mismatch", "interchange(level=2,at=2)")


def test_a_mismatch_fails_the_commands_that_only_map_too(write, monkeypatch, cli):
    write("slide.c", SLIDE)
    config = write("slide.yaml", "kernel: slide.c\nargs: {a: {size: 256}}")
    propose(monkeypatch, {2: "interchange(level=2,at=2)"})
    monkeypatch.setattr(Surroundings, "require_order", lambda *arguments, **named: None)
    mapped = cli("map", config, "--json", "--no-cache")
    assert (mapped.code, mapped.json["status"]) == (1, "mismatch")
    assert mapped.json["fault"]["pass"] == "interchange(level=2,at=2)"
    assert cli("dfg", config, "-O2", "--no-cache").code == 1


def test_other_keys_constrain_the_search(product):
    result = run(product, optimise=2, passes="fold,cse,dce", unroll=1, **{"mapper.ii": 2})
    assert result.status == "match"
    assert "unroll-and-jam" in result.schedule
    assert {(loop.ii, loop.depth) for loop in result.mapped_loops} == {(2, 1)}
    assert not any("unroll(" in loop.pipeline for loop in result.loops)


def test_a_schedule_in_the_config_is_kept(product):
    result = run(product, optimise=2, passes="unroll-and-jam(2),default", unroll=1)
    assert result.schedule == ""
    assert result.loops[0].unroll == 2


def test_nests_obey_the_choice_of_loops(write):
    write("two.c", TWO_NESTS)
    config = write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}]")
    result = run(config, loops=[4], unroll=1, optimise=2)
    assert (result.status, result.schedule) == ("match", "")


def test_energy_is_lowered_on_request(product):
    searched = run(product, objective="energy")
    assert searched.total_energy_pj_estimate < run(product, optimise=1).total_energy_pj_estimate
    assert searched.search[-1].endswith(" pJ")


def test_the_third_level_is_no_slower_than_the_second(product):
    limit = {"mapper.time_limit": 3}
    third = run(product, optimise=3, **limit)
    assert third.status == "match"
    assert third.total_cycles <= run(product, **limit).total_cycles


def test_ctrl_c_keeps_the_best_so_far(product, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(kernel_search, "builder_for", interrupt)
    result = run(product)
    assert (result.status, result.total_cycles) == ("match", result.o1_total_cycles)
    assert "Ctrl-C" in result.search[-1]


@pytest.mark.parametrize("input", ["product.yaml", "product.c"])
def test_a_mapping_alone_is_searched_with_or_without_data(product, cli, input):
    mapped = cli("map", input, "-o", "saved.json", "--json").json
    assert (mapped["status"], mapped["cycles"]) == ("mapped", None)
    assert "unroll-and-jam" in mapped["schedule"]
    data = [f"--set=args.{name}" for name in ("a.size=35", "x.size=5", "y.size=7")]
    finished = cli("sim", "saved.json", *data, "--set=args.rows=7", "--set=args.columns=5")
    assert finished.code == 0


def test_a_mapping_needs_no_data_file(product):
    result = cgra.map(product, settings={"args.a": {"file": "missing.npy"}})
    assert (result.status, result.schedule) == ("mapped", "")


def test_graphs_are_as_written_unless_the_search_is_asked_for(product):
    assert list(cgra.graphs(product)) == ["product.c:4"]
    assert len(cgra.graphs(product, settings={"optimise": 2})) > 1


def test_a_graph_of_structure_only_is_mapped_as_written(write):
    graph = write("g.dot", "digraph g { x [opcode=load]; y [opcode=add]; x -> y; }")
    settings = {"passes": "auto", "unroll": 4, "optimise": 3}
    assert [loop.ops for loop in cgra.map(graph, settings=settings).loops] == [2]
    assert len(cgra.graphs(graph, settings=settings)["g"].dfg.nodes) == 2


def test_the_nests_within_a_loop_round_many_are_searched_apart(write):
    nest = "for (int i = 0; i < 4; i++)\n for (int j = 0; j < n; j++) a[i][j] += t;\n"
    outer = "void steps(float a[4][32], int n) {\n for (int t = 0; t < 3; t++) {\n"
    write("steps.c", outer + 4 * nest + "} }")
    job = load_job(write("steps.yaml", "kernel: steps.c\nargs: [{size: 128}, 32]"))
    found = parts.PartsByLine(job, compile_job(job, Cache()), expand(job.model), has_data=True)
    inner = [found.of(f"steps.c:{line}") for line in (4, 6, 8, 10)]
    assert [(part.name, part.sizes.visits) for part in inner] == [
        (f"steps.c:{line}", 3) for line in (3, 5, 7, 9)
    ]


def test_a_sweep_varies_the_level(product, write, cli):
    write("levels.yaml", "runs: [product.yaml]\nvary: {optimise: [1, 2]}")
    assert cli("sweep", "levels.yaml", "--out", "levels", "--workers", "1").code == 0
    as_written, searched = read_table("levels")
    assert (as_written["schedule"], searched["o1_total_cycles"]) == ("", as_written["total_cycles"])
    assert "unroll-and-jam" in searched["schedule"]


@pytest.mark.parametrize(("most_work", "rounds"), [(100, 2), (2, 1)])
def test_no_round_starts_that_the_work_left_cannot_pay_for(write, monkeypatch, most_work, rounds):
    """The skewed nest loses, so that a further round would put the best choices together."""
    write("two.c", TWO_NESTS)
    config = write("two.yaml", "kernel: two.c\nargs: [{size: 512}, {size: 512}, {size: 8}]")
    propose(monkeypatch, {2: "unroll-and-jam(factor=4,level=2,at=2)", 7: "skew(level=2,at=7)"})
    monkeypatch.setattr(kernel_search, "_MOST_WORK_AT_O2", most_work)
    # No gain then counts as so large that it is taken whatever the work.
    monkeypatch.setattr(kernel_search, "_WORTH_A_ROUND", 1)
    building = Mock(wraps=kernel_search.builder_for)
    monkeypatch.setattr(kernel_search, "builder_for", building)
    assert run(config, optimise=2, unroll=1, passes="default").status == "match"
    assert building.call_count == rounds


def test_a_round_with_no_work_left_still_maps_its_loops(product, monkeypatch):
    monkeypatch.setattr(kernel_search, "_SHARE_FOR_TUNING", 0)
    result = run(product)
    assert result.status == "match"
    assert "unroll-and-jam" in result.schedule
    assert not any("unroll(" in loop.pipeline or loop.depth > 1 for loop in result.loops)
