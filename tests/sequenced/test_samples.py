"""Files with programs that an earlier version wrote still open, and still run."""

import json
from pathlib import Path

import cgra
from cgra.flow.config.job import load_job
from cgra.flow.formats.log_reader import read_log
from cgra.flow.formats.saved_mapping import load_mapping
from cgra.flow.hardware.openedge import OpenEdgeBackend
from cgra.flow.options import RunOptions

SAMPLES = Path(__file__).parent.parent / "samples" / "sequenced"


def test_a_saved_program_runs():
    result = cgra.simulate(SAMPLES / "dot.json")
    assert (result.status, result.shown_trial.returned) == ("match", 70)


def test_a_log_has_the_same_program():
    (recording,) = read_log(SAMPLES / "dot.log")
    (saved,) = load_mapping(SAMPLES / "dot.json").loops
    assert recording.loops[saved.name].program == saved.program


def test_a_launch_keeps_its_keys():
    backend = OpenEdgeBackend()
    files = backend.files(backend.run(load_job(SAMPLES / "dot.yaml"), RunOptions())).files
    now = json.loads(files["launches/0/launch.json"])
    then = json.loads((SAMPLES / "launch.json").read_text())
    assert {key: type(now[key]) for key in then} == {key: type(then[key]) for key in then}
    assert (now["format"], now["arrays"].keys()) == (then["format"], then["arrays"].keys())
