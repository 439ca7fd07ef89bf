"""The C core: its starts, its repeatability on any number of cores, and its build."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.generated_graphs import deep_graph, layered_graph
from cgra.mapper import search
from cgra.mapper.answer import MapOptions
from cgra.mapper.checker import check
from cgra.mapper.clock import Clock, OutOfTimeError
from cgra.mapper.effort import Effort
from cgra.mapper.graph.problem import Problem
from cgra.mapper.place import parallel
from cgra.mapper.place.parallel import Try, first_success
from cgra.mapper.place.placer import GraphAtIi, Start
from cgra.mapper.place.tables import CoreGraph
from cgra.mapper.place.tiling import Tiling, copies_in, tilings
from cgra.mapper.place.weights import Weights
from cgra.mapper.realise import realise
from cgra.mapper.sat.exact import ExactSearch
from cgra.mapper.search import map_dfg
from tests.support.graphs import fabric, graph

ROOT = Path(__file__).parents[2]
PLENTY = 500_000_000


def at_ii(dfg, array, ii):
    return GraphAtIi(CoreGraph(Problem(dfg, array, {})), ii)


def checked(placer):
    assert placer.run_until(PLENTY)
    problem = placer.at_ii.graph.problem
    mapping = realise(problem, placer.snapshot())
    check(problem.dfg, problem.fabric, mapping)
    return mapping


def repeated(body, count):
    nodes = [
        replace(
            node,
            name=f"{node.name}_{copy}",
            operands=tuple(replace(o, source=f"{o.source}_{copy}") for o in node.operands),
        )
        for copy in range(count)
        for node in body.nodes
    ]
    return replace(body, nodes=tuple(nodes))


@pytest.mark.parametrize("start", [Start(), Start(upward=True), Start(clustered=True)])
@pytest.mark.parametrize("model", ["mesh4x4", "hycube4x4", "opencgra4x4", "morpher4x4"])
def test_each_start_gives_a_legal_mapping(model, start):
    # Rows of 11 sites do not end where the core's blocks of 16 do.
    timing = at_ii(layered_graph(150, seed=3), fabric(model, rows=10, cols=11), 3)
    assert checked(timing.placer(0, Weights(), start)).ii == 3


def test_how_a_run_is_cut_into_calls_makes_no_difference():
    timing = at_ii(deep_graph(60, seed=2, window=6), fabric(), 4)
    whole, in_pieces = (timing.placer(7, Weights(), Start()) for _ in range(2))
    while not in_pieces.run_until(in_pieces.status.steps + 10_000):
        assert in_pieces.status.steps < PLENTY
    assert checked(whole) == checked(in_pieces)
    assert whole.status.steps == in_pieces.status.steps > 100_000


def test_any_number_of_cores_gives_the_same_answer(monkeypatch):
    monkeypatch.setattr(parallel, "_STEPS_WORTH_A_THREAD", 0)
    dfg, array = deep_graph(63, seed=5), fabric()
    answers = []
    for cores in (1, 2, 5):
        monkeypatch.setattr(parallel, "usable_cores", lambda cores=cores: cores)
        answer = map_dfg(dfg, array, MapOptions(shorten=0.05))
        answers.append((answer.mapping, answer.work))
    assert answers[0] == answers[1] == answers[2]


def test_the_first_try_to_succeed_wins_though_a_later_one_is_quicker(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    slow = at_ii(layered_graph(600, seed=1), fabric(rows=12, cols=12), 6)
    quick = at_ii(graph("a:add a@1"), fabric(), 1)
    tries = [
        Try(lambda timing=timing: timing.placer(0, Weights(), Start()), PLENTY)
        for timing in (slow, quick, quick)
    ]
    assert first_success(tries, Effort(Clock())).at_ii is slow


def test_a_sweeps_worker_uses_one_core(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert parallel.usable_cores() == 1


def test_the_clock_ends_a_run_that_cannot_succeed():
    hopeless = at_ii(layered_graph(40, seed=0), fabric(), 2)
    tries = [Try(lambda: hopeless.placer(0, Weights(), Start()), 10**15) for _ in range(2)]
    with pytest.raises(OutOfTimeError):
        first_success(tries, Effort(Clock(0.05)))


def test_a_confined_copy_is_shorter_and_leaves_the_original():
    timing = at_ii(layered_graph(48, seed=4), fabric(), 4)
    original = timing.placer(0, Weights(), Start(upward=True))
    before = checked(original)
    assert original.length > timing.shortest
    shorter = original.copy(1).confined(original.start, original.length - 1)
    checked(shorter)
    assert shorter.length < original.length
    assert checked(original) == before


def test_cp_sat_completes_the_legal_part_of_a_run():
    timing = at_ii(deep_graph(30, seed=1, window=5), fabric(), 3)
    placer = timing.placer(0, Weights(), Start())
    while placer.status.pending > 2:
        placer.run_until(placer.status.steps + 1)
    problem, part = timing.graph.problem, placer.legal_part()
    assert len(part.places) < len(problem.ops)
    whole = ExactSearch(problem, 3, Effort(Clock()), 0).repair(part, allowance=5)
    check(problem.dfg, problem.fabric, realise(problem, whole))


def test_copies_are_found_beside_an_op_that_feeds_them_all():
    lanes = ", ".join(f"a{k}:add i, x{k}:load a{k}, m{k}:mul x{k} a{k}" for k in range(6))
    problem = Problem(graph(f"i:add i@1, {lanes}"), fabric(), {})
    names = [[problem.nodes[op].name for op in copy] for copy in copies_in(problem)]
    assert sorted(map(sorted, names)) == [[f"a{k}", f"m{k}", f"x{k}"] for k in range(6)]
    assert len({tuple(name[0] for name in copy) for copy in names}) == 1


def test_a_graph_with_no_copies_has_no_tiling():
    assert copies_in(Problem(deep_graph(60, seed=0), fabric(), {})) == []


def test_tiles_repeat_one_mapping_and_fill_the_array():
    array = fabric(rows=8, cols=8, ops={"memory": {"at": "all"}})
    timing = at_ii(repeated(deep_graph(16, seed=1, memory=0, window=6), 4), array, 1)
    problem = timing.graph.problem
    tiling = tilings(problem, copies_in(problem), 1)[0]
    assert (tiling.sites.bit_count(), tiling.shifts) == (16, [0, 4, 32, 36])
    placer = timing.placer(0, Weights(), Start(tiling=tiling))
    checked(placer)
    sites, _ = placer.places()
    for shift, ops in zip(tiling.shifts, tiling.ops, strict=True):
        assert [sites[op] - shift for op in ops] == [sites[op] for op in tiling.ops[0]]


def test_tiles_keep_to_the_units_that_the_body_needs():
    problem = Problem(repeated(graph("x:load, y:add x, s:store y"), 4), fabric(), {})
    found = tilings(problem, copies_in(problem), 2)
    assert found
    assert all(shift % 4 == 0 for tiling in found for shift in tiling.shifts)


@pytest.mark.parametrize("model", ["mesh4x4", "adres4x4", "morpher4x4"])
def test_a_wrong_tiling_still_gives_a_legal_mapping(model):
    """Its copies are unalike, and its tiles overlap, cross rows and run off the array."""
    timing = at_ii(deep_graph(24, seed=3, window=4), fabric(model), 4)
    ops = [list(range(first, first + 6)) for first in range(0, 24, 6)]
    tiling = Tiling(0b0011_0011, [0, 1, 7, 14], ops)
    checked(timing.placer(0, Weights(), Start(tiling=tiling)))


def test_an_ii_too_high_to_search_is_refused_with_its_reason(monkeypatch):
    monkeypatch.setattr(search, "_MOST_PRICES", 1000)
    answer = map_dfg(graph("a:add a@1"), fabric(), MapOptions(ii=30))
    assert answer.status == "not-found"
    assert "II 30 is too high to search" in answer.reason


def test_an_easy_mapping_loads_neither_llvm_nor_cp_sat():
    program = (
        "import sys; from cgra.mapper.search import map_dfg;"
        "from tests.support.graphs import fabric, graph;"
        "assert map_dfg(graph('a:load, b:add a b@1'), fabric()).optimal;"
        "print(*{'llvmlite', 'ortools'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stdout.strip()) == (0, "")
