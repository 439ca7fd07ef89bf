"""Seeded properties of the whole flow. benchmarks/fuzz_flow.py runs the first for longer."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.runtime.execute import execute
from cgra.sim.launch import copy_of
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.numpy_engine.engine import NumpyEngine
from tests.support.agreement import check_agreement
from tests.support.random_flow import check_simulation, place

CONFIGS = sorted((Path(__file__).parents[1] / "configs").glob("*.yaml"))


@pytest.mark.parametrize("first", range(0, 80, 20))
def test_a_random_graph_on_a_random_model_gives_the_interpreters_results(first):
    tally = Counter()
    for seed in range(first, first + 20):
        print(f"python -m benchmarks.fuzz_flow --show {seed}")
        if not isinstance(placed := place(seed), str):
            check_simulation(placed, seed)
        tally[placed if isinstance(placed, str) else "equal"] += 1
    assert tally["equal"] >= 12, tally


@pytest.mark.parametrize("config", CONFIGS[::2], ids=lambda path: path.stem)
def test_the_engines_agree_on_real_kernels(config):
    """Every cell of the first cycles of each loop's first launch, and every launch's end."""
    result = run_job(load_job(config, {"engine": "native"}))
    assert result.status == "match"
    first = {}

    def keep(seen):
        if seen.loop not in first:
            first[seen.loop] = copy_of(seen.launch)

    (trial,) = execute(replace(result.request, engine="numpy", watch=keep)).trials
    assert (trial.difference, trial.events) == (None, result.shown_trial.events)
    for loop, launch in first.items():
        parts = result.fabric, result.mapped_loops[loop].configuration
        assert check_agreement(NumpyEngine(*parts), NativeEngine(*parts), [launch], range(2000))
