"""Jobs that share a memo run their reference once, and are judged as if it had run each time."""

from dataclasses import replace

import cgra.cost.host.costing
import cgra.runtime.execute
import cgra.runtime.memo
import cgra.runtime.trial
from cgra.dfg.ops.table import opcode
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.options import RunOptions
from cgra.flow.parcel import pack, run_parcel
from cgra.flow.store.cache import Cache
from cgra.runtime.execute import execute
from cgra.runtime.memo import CpuMemo, RunMemo
from tests.runtime.harness import edited, mapped
from tests.runtime.test_failures import counted_calls

MUL = "void k(int *a, int *c, int n) { for (int i = 0; i < n; i++) c[i] = a[i] * a[i]; }"


def squares(value):
    return mapped(MUL, {"a": {"size": 40, "values": value}, "c": {"size": 40}, "n": 40})


def test_a_recording_shows_a_wrong_result_and_belongs_to_its_inputs(monkeypatch):
    records = counted_calls(monkeypatch, cgra.runtime.memo, "record")
    replays = counted_calls(monkeypatch, cgra.runtime.trial, "ReplayedRun")
    cpu = CpuMemo()

    def trial(request):
        return execute(request, RunMemo(cpu)).trials[0]

    assert trial(squares(3)).compared_bytes == execute(squares(3)).trials[0].compared_bytes
    wrong = edited(squares(3), "mul", lambda each: replace(each, opcode=opcode("add", "i32")))
    assert trial(wrong).difference.message == "c[0] is 6 on the CGRA but 9 on the CPU"
    assert trial(squares(3)).verdict == "match"
    assert (len(records), len(replays)) == (1, 3)
    assert trial(squares(5)).verdict == "match"
    assert len(records) == 2


def test_designs_share_the_cpus_runs_and_keep_their_figures(project, tmp_path, monkeypatch):
    def parcel(**settings):
        job = load_job(project / "scale.yaml", settings, project, "setting")
        return pack(job, compile_job(job, Cache()))

    parcels = [parcel(), parcel(**{"model.rows": 2}), parcel(**{"model.host": "cv32e40p"})]
    alone = [run_parcel(each) for each in parcels]
    checks = counted_calls(monkeypatch, cgra.runtime.execute, "check_kernel")
    records = counted_calls(monkeypatch, cgra.runtime.memo, "record")
    emulations = counted_calls(monkeypatch, cgra.cost.host.costing, "emulate")
    options = RunOptions(cpu_memo=CpuMemo())
    shared = [run_parcel(each, options, tmp_path) for each in parcels]
    assert [each.cost for each in shared] == [each.cost for each in alone]
    assert (len(checks), len(records)) == (1, 1)
    # Only another host needs its baseline beside its own program.
    assert [len(codes) for codes, *_ in emulations] == [2, 1, 2]
