import json
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

import cgra
from cgra.flow.config.job import load_job
from cgra.flow.parcel import pack, run_parcel
from cgra.flow.store.cache import Cache
from cgra.sweep import running as sweep_module
from cgra.sweep.plan import read_plan
from cgra.sweep.request import make_request, open_request
from tests.support.sweeps import (
    SCALE,
    SCALE_RUN,
    SUM,
    TWO_LOOPS,
    TWO_LOOPS_RUN,
    column,
    read_table,
)


@pytest.fixture(autouse=True)
def _kernels(write):
    write("scale.c", SCALE)
    write("scale.yaml", SCALE_RUN)
    write("sum.dot", SUM)


def test_a_failure_marks_exactly_the_points_that_depend_on_it(write, cli, monkeypatch):
    write("two.c", TWO_LOOPS)
    write("two.yaml", TWO_LOOPS_RUN)
    write("broken.c", "void f(int *x) { x[0] = y; }")
    write("broken.yaml", "kernel: broken.c")
    write(
        "s.yaml",
        "runs: [scale.yaml, two.yaml, broken.yaml, sum.dot]\n"
        "set: {model.contexts: 4}\n"  # too few for a product by shifts and adds
        "vary: {model.ops.mul.at: [all, none, nowhere]}",
    )
    compiled, compile_job = [], sweep_module.compile_job

    def counting(job, cache):
        compiled.append(job.config.kernel)
        return compile_job(job, cache)

    monkeypatch.setattr(sweep_module, "compile_job", counting)
    done = cli("sweep", "s.yaml", "--out", "out", "--workers", 1)
    rows = read_table("out")
    assert compiled == ["scale.c", "two.c", "broken.c", "sum.dot"]
    assert list(rows[0])[:7] == [
        "run",
        "model.ops.mul.at",
        "status",
        "reason",
        "ii",
        "cycles",
        "loops_on_host",
    ]
    assert column(rows, "status") == [
        *("match", "unmapped", "error"),
        *("match", "match", "error"),
        *("error", "error", "error"),
        *("mapped", "mapped", "error"),
    ]
    assert len(Path("out/results.csv").read_text().splitlines()) == 13
    assert column(rows, "loops_on_host")[:6] == ["0", "1", "", "0", "1", ""]
    assert "'mul'" in rows[1]["reason"] and "'mul'" in rows[4]["reason"]
    assert "nowhere" in rows[2]["reason"] and "broken.c:1" in rows[6]["reason"]
    assert done.code == 2 and "12 points" in done.out and "error: broken.yaml, 2 points" in done.err

    alone = cgra.run("two.yaml")
    assert (int(rows[3]["cycles"]), float(rows[3]["energy_pj"])) == pytest.approx(
        (alone.cycles, alone.energy_pj)
    )
    loops = [row for row in read_table("out", "loops.csv") if row["run"] == "two.yaml"]
    assert column(loops, "on") == ["cgra", "cgra", "cgra", "host"]
    assert column(loops, "ii")[:2] == [str(loop.ii) for loop in alone.loops]


def test_a_second_run_does_only_what_is_missing_or_changed(write):
    write("bound.h", "#define BOUND 8")
    write(
        "head.c", '#include "bound.h"\nvoid f(int *x) { for (int i = 0; i < BOUND; i++) x[i]++; }'
    )
    write("head.yaml", "kernel: head.c\nargs: {x: {size: 16, range: [0, 9]}}")
    write("data.yaml", "kernel: scale.c\nargs: {x: {file: x.npy}, n: 4}")
    np.save("x.npy", np.arange(4, dtype=np.int32))

    def run(models="[small.yaml]", **options):
        write("s.yaml", f"runs: [head.yaml, data.yaml, sum.dot]\nvary: {{model: {models}}}")
        before = set(Path("out/points").glob("*.json"))
        result = cgra.run_sweep("s.yaml", "out", workers=1, **options)
        assert result.exit_code == 0, result.rows
        new = set(Path("out/points").glob("*.json")) - before
        assert len(new) == len(result.rows) - result.reused
        return sorted(json.loads(path.read_text())["outcome"]["function"] for path in new)

    write("small.yaml", "extends: mesh4x4\nrows: 2")
    assert run() == ["f", "scale", "sum"]
    table = Path("out/results.csv").read_text()
    assert run() == [] and Path("out/results.csv").read_text() == table
    write("bound.h", "#define BOUND 16")
    np.save("x.npy", np.ones(4, dtype=np.int32))
    assert run() == ["f", "scale"]
    write("other.yaml", "extends: mesh4x4\nrows: 3")
    assert run("[other.yaml, small.yaml]") == ["f", "scale", "sum"]
    assert len(read_table("out")) == 6


def test_a_crashed_or_hung_point_loses_nothing_else(write):
    write(
        "bad.py",
        "import os, time\n"
        "def crash(dfg, fabric): os.abort()\n"
        "def hang(dfg, fabric): time.sleep(3600)\n",
    )
    write(
        "s.yaml",
        "runs: [sum.dot]\npoint_time_limit: 12\n"
        "vary: {mapper.use: ['bad.py:hang', 'bad.py:crash', null]}",
    )
    before, listening = psutil.Process().children(recursive=True), set()

    def look(_):
        sockets = psutil.Process().net_connections("inet")
        listening.update(each.laddr.ip for each in sockets if each.status == "LISTEN")

    result = cgra.run_sweep("s.yaml", "out", workers=2, progress=look)
    assert [(row["status"], row["reason"]) for row in result.rows] == [
        ("error", "stopped after 12 s; raise point_time_limit if it needs longer"),
        ("error", "its process died: Aborted"),
        ("mapped", ""),
    ]
    assert len(list(Path("out/points").glob("*.json"))) == 1
    assert listening == {"127.0.0.1"}
    assert set(psutil.Process().children(recursive=True)) <= set(before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", "0"], "give at least 1"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "or only --scheduler"),
        (["--scheduler", "nonsense://127.0.0.1"], "cannot reach the scheduler at nonsense://"),
        (["--set", "sead=1"], "setting sead: unknown key 'sead'"),
        (["--trials", "0"], "setting trials: "),
        (["--out", "sum.dot"], "cannot write sum.dot"),
    ],
)
def test_bad_options(write, cli, options, message):
    done = cli("sweep", write("s.yaml", "runs: [sum.dot]"), "--out", "out", *options)
    assert done.code == 2 and message in done.err


def test_without_the_extra_it_says_what_to_install(write, cli, monkeypatch):
    monkeypatch.setattr(sweep_module, "find_spec", lambda name: None)
    done = cli("sweep", write("s.yaml", "runs: [sum.dot]"), "--out", "out")
    assert done.code == 2 and "'.[sweep]'" in done.err


def test_a_worker_of_another_version_refuses_the_point():
    with pytest.raises(RuntimeError, match="another version of cgra"):
        open_request(b"0" * 100)


def test_a_worker_needs_none_of_the_users_files(write):
    write("in/scale.c", SCALE)
    np.save("in/x.npy", np.arange(4, dtype=np.int32))
    write("in/tiny.yaml", "extends: mesh4x4\nrows: 2")
    config = write(
        "in/run.yaml", "kernel: scale.c\nmodel: tiny.yaml\nargs: {x: {file: x.npy}, n: 4}"
    )
    job = load_job(config.resolve())
    request = make_request(pack(job, sweep_module.compile_job(job, Cache())))
    shutil.rmtree("in")
    result = run_parcel(open_request(request))
    assert (result.status, list(result.outputs["x"])) == ("match", [1, 2, 5, 10])


def test_the_bundled_sweep_is_large_and_every_point_is_valid(configs):
    plan = read_plan(configs.parent / "sweeps" / "arrays.yaml")
    jobs = [load_job(plan.path.parent / point.run, point.varied) for point in plan.points]
    assert len({(job.name, repr(job.model)) for job in jobs}) == 160
