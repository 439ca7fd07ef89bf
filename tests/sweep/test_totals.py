"""A sweep counts the host's work, on one host."""

from pathlib import Path

import pytest

from cgra.sweep.hosts import point_job
from cgra.sweep.plan import read_plan
from tests.support.sweeps import SCALE, SCALE_RUN, column, read_table


@pytest.fixture(autouse=True)
def _files(write):
    write("scale.c", SCALE)
    write("scale.yaml", SCALE_RUN)
    write("narrow.yaml", "extends: mesh4x4\nwidth: 32")
    write("mine.yaml", "extends: rv64\ncycles: {mul: 7}")
    write("own.yaml", "extends: narrow.yaml\nhost: mine.yaml")
    write("usual.yaml", "extends: narrow.yaml\nhost: cv32e40p")
    write("hosted.yaml", SCALE_RUN + "model: own.yaml")


def hosts(write, text, run="scale.yaml"):
    plan = read_plan(write("s.yaml", f"runs: [{run}]\n{text}"))
    return [point_job(plan, point).model.host for point in plan.points]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("vary: {model.width: [16, 64]}", ["rv64", "rv64"]),
        ("set: {model: narrow.yaml}\nvary: {model.width: [64, 16]}", ["cv32e40p", "cv32e40p"]),
        ("vary: {model: [narrow.yaml, mesh4x4]}", ["cv32e40p", "cv32e40p"]),
        ("set: {model: {rows: 2}}\nvary: {model.extends: [mesh4x4, narrow.yaml]}", ["rv64"] * 2),
        ("vary: {model: [own.yaml, mesh4x4, usual.yaml]}", ["mine", "mine", "cv32e40p"]),
        ("set: {model.host: cv32e40p}\nvary: {model: [own.yaml, mesh4x4]}", ["cv32e40p"] * 2),
        ("vary: {model.width: [16], model.host: [cv32e40p, mine.yaml]}", ["cv32e40p", "mine"]),
    ],
)
def test_the_host_is_the_starting_models_unless_it_is_varied(write, text, names):
    assert [host.name for host in hosts(write, text)] == names


def test_a_run_that_names_its_host_keeps_it_under_other_models(write):
    found = hosts(write, "vary: {model: [narrow.yaml, mesh4x4]}", "hosted.yaml")
    assert [host.cycles.mul for host in found] == [7, 7]


@pytest.mark.parametrize("section", ["set", "vary"])
def test_a_change_to_the_host_applies_to_the_one_that_is_kept(write, section):
    keys = {"set": "", "vary": "model.width: [16],"}
    keys[section] += " model.host.cycles.mul: 9"
    (host,) = hosts(write, f"set: {{{keys['set']}}}\nvary: {{{keys['vary']}}}")
    assert (host.width, host.cycles.mul) == (64, 9)


def test_a_wrong_first_model_does_not_fail_the_others(write):
    plan = read_plan(write("s.yaml", "runs: [scale.yaml]\nvary: {model: [nil, narrow.yaml]}"))
    assert point_job(plan, plan.points[1]).model.host.name == "cv32e40p"


def test_a_design_that_runs_nothing_is_as_fast_as_the_cpu(write, cli):
    few = "set: {model.contexts: 4}"  # too few for a product by shifts and adds
    write("s.yaml", f"runs: [scale.yaml]\n{few}\nvary: {{model.ops.mul: [none, all]}}")
    done = cli("sweep", "s.yaml", "--out", "out", "--workers", 1, "--table", "out/t.md")
    idle, whole = rows = read_table("out")
    assert column(rows, "status") == ["unmapped", "match"]
    assert idle["total_cycles"] == idle["cpu_cycles"] == whole["cpu_cycles"]
    first, second = (line.split() for line in done.out.splitlines()[3:5])
    assert (first[0], first[2], first[-1]) == ("1.00×", "0%", "mul=none")
    assert (second[0], second[-1]) == (f"{float(whole['speedup']):.2f}×", "mul=all")
    assert "| mul=none | scale | rv64 | 1.00× |" in Path("out/t.md").read_text()
    assert cli("sweep", "s.yaml", "--out", "out").code == 0
    assert Path("out/previous/t.md").exists()
