"""Random loops as programs: graphs against the interpreter, and C against the CPU."""

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.models.expand import expand
from cgra.models.load import load_model
from tests.support.random_sequenced import check_random_graph, random_program

VARIANTS = {
    "chip": {},
    "lean": {"rows": 3, "cols": 2, "registers": 2, "immediate_bits": 5},
    "wide": {"cols": 6, "sequencer.bus": "per-col", "sequencer.stream_steps": "any"},
}


@pytest.mark.parametrize(("variant", "seeds"), [("chip", 40), ("lean", 12), ("wide", 8)])
def test_random_graphs_give_the_interpreters_results(variant, seeds):
    fabric = expand(load_model("openedge-chip", VARIANTS[variant]))
    outcomes = [check_random_graph(seed, fabric) for seed in range(seeds)]
    assert sum(not isinstance(each, str) for each in outcomes) >= seeds // 2


@pytest.mark.parametrize("seed", range(3))
def test_random_c_matches_at_every_trip_count(seed, tmp_path):
    (tmp_path / "random.c").write_text(random_program(seed))
    config = {"kernel": str(tmp_path / "random.c"), "function": "kernel", "entry": "main"}
    result = run_job(load_job(config | {"model": "openedge-chip", "optimise": 2}))
    assert result.status == "match", result.reason
    assert any(loop.launches for loop in result.loops)
