"""A lowered graph gives the same results however its launch is cut."""

import random
from itertools import repeat

import pytest

from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.scalars import scalar_value
from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from cgra.mapper.answer import MapOptions
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.passes.pipeline import pass_settings
from cgra.tune.builder import GivenGraph
from cgra.tune.plan import Plan
from cgra.tune.tuner import Tuner
from tests.support.pieces import check_simulation_in_pieces, outcome_in_pieces, piece_count_of
from tests.support.random_dfg import random_case
from tests.support.random_flow import place

MODELS = [
    {"extends": "mesh4x4"},
    {"extends": "mesh4x4", "width": 32, "loop_counter": False, "initial_values": 1},
    {"extends": "hetero4x4"},
]


def lowered_case(seed, fabric):
    rng = random.Random(seed)
    case = random_case(rng, ops=rng.choice([3, 6]), width=fabric.width)
    unroll = rng.choice([None, 1, 2, 3])
    if unroll is None:
        return case, lower(case.dfg, fabric)
    tuner = Tuner({"loop": GivenGraph(case.dfg)}, fabric, MapOptions())
    return case, tuner.build("loop", {"loop": Plan(pass_settings("default", unroll))}).dfg


@pytest.mark.parametrize("model", MODELS)
def test_random_graphs_run_in_pieces(model, seeds=range(30)):
    fabric = expand(load_model(model | {"memory": {"size": 256}}))
    rng = random.Random(0)
    cut = 0
    for seed in seeds:
        try:
            case, lowered = lowered_case(seed, fabric)
        except UnsupportedError:
            continue
        holds = (scalar_value(each.holds, case.live_ins) for each in lowered.assumptions)
        if not piece_count_of(lowered) or not all(holds):
            continue
        assert from_text(to_text(lowered)) == lowered
        for lengths in (repeat(1), iter(lambda: rng.randint(1, 4), None)):
            outcome, pieces = outcome_in_pieces(case, lowered, lengths)
            assert outcome == case.outcome(), seed
            cut += pieces > 1
    assert cut > 10


def test_the_array_runs_random_graphs_in_pieces():
    placed = (place(seed, size=1 << 16) for seed in range(8))
    cuttable = (each for each in placed if not isinstance(each, str))
    cuttable = (each for each in cuttable if piece_count_of(each.lowered))
    assert sum(check_simulation_in_pieces(each, repeat(2)) > 1 for each in cuttable) >= 2
