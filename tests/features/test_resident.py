"""Loops whose contexts fit together stay loaded: in the costs, the search and the Verilog."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

import cgra
from cgra.cost.objective import Pace, TotalCycles
from cgra.cost.workload import Workload
from cgra.flow.formats.saved_mapping import load_mapping
from cgra.models.expand import expand
from cgra.models.load import bundled_models, load_model
from cgra.sim.residency import ContextRing, Turns
from tests.support.verilog import make

# The first loop runs in every round, and the two others in turn.
TURNS = """\
void turns(int *a, int *b, int *c, int n) {
  for (int round = 0; round < 8; round++) {
    for (int i = 0; i < n; i++) a[i] += round;
    if (round & 1)
      for (int i = 0; i < n; i++) b[i] ^= a[i];
    else
      for (int i = 0; i < n; i++) c[i] -= a[i];
  }
}
"""
SWITCHES = 16


@pytest.fixture
def config(write):
    args = {"a": {"size": 64}, "b": {"size": 64}, "c": {"size": 64}, "n": 4}
    return {"kernel": str(write("turns.c", TURNS)), "model": "mesh4x4", "args": args}


def run(config, **model):
    settings = {f"model.{key}": value for key, value in model.items()}
    result = cgra.run(config, settings=settings | {"mapper.ii": 2})
    assert result.status == "match"
    assert [loop.ii for loop in result.loops] == [2, 2, 2]
    return result


def ring_of(contexts):
    return replace(expand(load_model("mesh4x4")), contexts=contexts, resident_contexts=contexts)


def test_a_switch_to_a_loaded_loop_pays_for_its_loop_control_alone(config):
    kept, reloaded = run(config, contexts=6), run(config, resident_configurations=False)
    assert reloaded.cycle_split["configure"] == SWITCHES * 2 * 16
    assert reloaded.total_energy_split["configuration"] == SWITCHES * 2 * 16 * 12
    assert reloaded.resident_saved_cycles == 0
    assert kept.cycle_split == reloaded.cycle_split | {"configure": 3 * 2 * 16 + 13 * 8}
    assert kept.total_energy_split["configuration"] == (3 * 2 * 16 + 13 * 3) * 12
    assert kept.to_json()["resident_saved_cycles"] == reloaded.total_cycles - kept.total_cycles


def test_a_switch_never_costs_more_than_a_load(config):
    result = run(config, costs={"configure_per_context": 1})
    assert (result.cycle_split["configure"], result.resident_saved_cycles) == (SWITCHES * 2, 0)


@pytest.mark.parametrize(("contexts", "loads"), [(6, 3), (5, 12), (4, 12)])
def test_the_verilog_loads_as_often_as_the_run_pays_for(
    cli, config, write, tmp_path, contexts, loads
):
    model = {"extends": "mesh4x4", "rows": 3, "cols": 2, "contexts": contexts}
    path = write("turns.yaml", json.dumps(config | {"model": model}))
    done = cli("rtl", path, "--out", tmp_path / "out", "--ii", 2, "--json")
    assert done.json["cycle_split"]["configure"] == loads * 2 * 16 + (SWITCHES - loads) * 8
    code, output = make(tmp_path / "out")
    assert code == 0, output
    assert f"{loads} of {SWITCHES} switches loaded a configuration\nPASS" in output


@pytest.mark.parametrize("contexts", [32, 5])
def test_the_search_predicts_the_last_loops_cycles(config, contexts):
    """By then the other loops' IIs are known."""
    config["args"]["n"] = 64
    settings = {"unroll": "auto", "model.contexts": contexts, "mapper.time_limit": 120}
    result = cgra.run(config, settings=settings)
    assert sum(loop.ii for loop in result.loops) <= contexts
    last = result.loops[-1]
    verb, before, after = re.match(r"(\w+) .*: (\d+) -> (\d+) cycles", last.decisions[0]).groups()
    predicted = int(after if verb == "kept" else before)
    assert predicted == pytest.approx(last.total_cycles, rel=0.1)


def test_a_candidate_pays_for_the_loops_that_it_displaces():
    fabric = ring_of(8)
    turns = Turns(fabric, order=[0, 1] * 10, switches=[100, 100], iis=[0, 5], own=0)
    workload = Workload(launches=100, iterations=100, switches=100, turns=turns)
    objective = TotalCycles(fabric, load_model("mesh4x4").host)
    fitting, too_large = (objective.bound(None, workload, Pace(ii, 1)) for ii in (3, 4))
    assert fitting == 100 * (1 + 8) + 3 * 16 + 99 * 8
    assert too_large == 100 * (1 + 8 + 4 * 16) + 99 * (5 * 16 - 8)


@pytest.mark.parametrize("seed", range(20))
def test_the_ring_keeps_only_what_is_whole_and_all_that_fits(seed):
    rng = random.Random(seed)
    size = rng.randint(4, 20)
    iis = [rng.randint(1, 4) for _ in range(12)]
    ring = ContextRing(ring_of(size))
    memory = [None] * size

    def loads(loop):
        must_load = ring.switch_to(loop, iis[loop])
        places = [(ring.base(loop) + context) % size for context in range(iis[loop])]
        for context, place in enumerate(places):
            if must_load:
                memory[place] = loop, context
            assert memory[place] == (loop, context)
        return must_load

    for _ in range(50):
        loads(rng.randrange(len(iis)))
    fitting = [loop for loop in range(len(iis)) if sum(iis[: loop + 1]) <= size]
    loaded = [loop for loop in rng.choices(fitting, k=200) if loads(loop)]
    assert len(loaded) == len(set(loaded))


def test_models_of_real_machines_hold_one_loop_at_a_time():
    resident = {name for name in bundled_models() if expand(load_model(name)).resident_contexts}
    assert resident == {"mesh4x4", "mesh8x8", "hetero4x4", "tinyml4x4"}


def test_a_mapping_of_the_first_release_keeps_its_machine():
    stored = load_mapping(Path(__file__).parents[1] / "samples/stored-1/plain.json")
    assert stored.fabric.contexts > 1
    assert stored.fabric.resident_contexts == 0
