"""The parts of an exploration that need no run."""

import random
from pathlib import Path

import pytest

import cgra
from cgra.errors import InputError
from cgra.explore.editing import edited, layout_keys, layout_of, model_text
from cgra.explore.figures import Aims, mean
from cgra.explore.patterns import pattern_counts
from cgra.explore.plan import read_explore_plan
from cgra.explore.running import space_of
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.sweep.plan import read_plan


@pytest.fixture
def plan(project, write):
    return lambda text: read_explore_plan(write("e.yaml", f"runs: [scale.yaml]\n{text}"))


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("limits: {area_gate: 5}", "e.yaml:2: unknown figure 'area_gate'", "'area_gates'"),
        ("minimise: [total_cycle]", "unknown figure 'total_cycle'", "'total_cycles'"),
        ("minimise: speedup", "more 'speedup' is better", "'total_cycles'"),
        ("minimize: [cycles]", "minimize", "'minimise'"),
        ("weights: {scale.yml: 2}", "unknown run 'scale.yml'", "'scale.yaml'"),
        ("keep: [flaot]", "unknown op or class 'flaot'", "'float'"),
        ("vary: {unroll: [1, 2]}", "'unroll' is no part of a design", "cgra sweep"),
        ("set: {model.row: 2}", "unknown key 'model.row'", "'model.rows'"),
        ("held_out: [scale.yaml]", "every run is held out", "leave one in"),
        ("vary: {model.topology: [mesh, tours]}", "model.topology", "torus"),
        ("set: {model: openedge-chip}", "fixed instruction format", "`vary`"),
    ],
)
def test_a_wrong_file_names_the_fix(plan, text, message, hint):
    with pytest.raises(InputError) as raised:
        space_of(plan(text))
    assert message in raised.value.message
    assert hint in str(raised.value)


def test_the_bundled_workloads_are_valid():
    paths = list((Path(__file__).parents[2] / "sweeps/explore").glob("*.yaml"))
    assert [len(read_explore_plan(path).runs) for path in paths] == [6, 6]


def test_a_space_may_be_larger_than_a_sweep(plan, write):
    values = list(range(1, 41))
    text = f"vary: {{model.rows: {values}, model.cols: {values}, model.registers: {values}}}"
    assert [len(axis) for axis in plan(text).axes] == [40, 40, 40]
    with pytest.raises(InputError, match="the limit is"):
        read_plan(Path("e.yaml"))


def test_varied_designs_start_at_the_baseline_and_keep_its_host(plan):
    space = space_of(plan("vary: {model.width: [32, 64]}\nbaseline: {model.width: 64}"))
    narrow = space.design({"model.width": 0}).model
    assert (space.start.model.width, narrow.width, narrow.host.name) == (64, 32, "rv64")


def test_what_is_set_never_changes(plan):
    space = space_of(plan("set: {model.rows: 3, model.ops.mul.at: top, model.memory.banks: 2}"))
    draw = random.Random(0)
    shapes = set()
    for _ in range(10):
        drawn = {name: draw.choice(values) for name, values in space.values.items()}
        model = space.design({**space.start.parameters, **drawn}).model
        assert (model.rows, model.memory.banks, model.host.name) == (3, 2, "rv64")
        assert layout_of(model)["mul"].pes == {(0, col) for col in range(model.cols)}
        assert layout_of(model)["load"].timing.latency == 2
        shapes.add((model.cols, model.width))
    assert len(shapes) > 3


@pytest.mark.parametrize("name", ["mesh4x4", "tinyml4x4", "adres4x4", "hycube4x4", "stream8x8"])
def test_a_layout_and_a_file_give_back_the_same_array(name, write):
    model = load_model(name)
    again = edited(model, layout_keys(model, layout_of(model), {}))
    read = load_model(write("m.yaml", model_text(again, name, 'a "quoted": text')))
    assert expand(read) == expand(model)
    assert read.host == model.host


def test_patterns_are_trees_whose_inner_ops_have_one_user(write):
    write(
        "k.c",
        """void k(int *restrict y, int *restrict z, const int *a, const int *b, int c, int n) {
          for (int i = 0; i < n; i++) {
            int shared = a[i] ^ c;
            y[i] = (c + a[i] * b[i]) >> 3;
            z[i] = (shared + b[i]) & shared;
          }
        }""",
    )
    (graph,) = cgra.graphs("k.c").values()
    counts = pattern_counts(graph.dfg, 3)
    assert counts["add(mul(a, b), c)"] == counts["ashr(add(mul(a, b), c), 3)"] == 1
    assert [text for text in counts if "xor" in text] == []
    assert "add(mul(a, b), c)" not in pattern_counts(graph.dfg, 2)


def test_means_and_limits():
    assert mean([2, 32], [3, 1]) == pytest.approx(4)
    assert mean([6144, 6144], [1, 3]) == 6144
    assert mean([0, 4], [1, 1]) == 2
    aims = Aims(("total_cycles",), {"area_gates": 100, "speedup": 4})
    assert aims.misses({"area_gates": 100, "speedup": 5}) == {}
    assert aims.misses({"area_gates": 150, "speedup": 2}) == {"area_gates": 1.5, "speedup": 2}
