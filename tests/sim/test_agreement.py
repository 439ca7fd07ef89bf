"""The native engine against the numpy engine, on configurations that mean nothing."""

import random
from dataclasses import replace

import pytest

from cgra.errors import CheckError
from cgra.models.configuration import Tap
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.numpy_engine.engine import NumpyEngine
from tests.support.agreement import check_agreement
from tests.support.random_configuration import random_configuration, random_launch
from tests.support.tiny_fabric import RINGS, counter, launch, ring, single


@pytest.mark.parametrize("name", RINGS)
def test_every_cell_in_every_cycle_and_every_fault(name):
    rng, fabric = random.Random(name), RINGS[name]
    for seed in range(6):
        parts = fabric, random_configuration(rng, fabric), seed
        launches = [random_launch(rng, fabric) for _ in range(3)]
        native = NativeEngine(*parts, optimise=seed % 2 == 0)
        assert check_agreement(NumpyEngine(*parts), native, launches) > 0


def test_a_difference_is_found():
    one, other = (single(counter(0, 0, 1), length=n, live_outs=(Tap(0, 0),)) for n in (1, 2))
    with pytest.raises(CheckError, match="the engines showed 3 and 4 cycles"):
        check_agreement(NumpyEngine(ring(), one), NativeEngine(ring(), other), [launch(3)])
    with pytest.raises(CheckError, match="in cycle 0, result0 is"):
        check_agreement(NumpyEngine(ring(), one, 1), NativeEngine(ring(), one, 2), [launch(3)])


@pytest.mark.parametrize("engine", [NumpyEngine, NativeEngine])
def test_a_model_without_a_counter_takes_no_count(engine):
    fabric = replace(ring(), loop_counter=False)
    with pytest.raises(CheckError, match="no loop counter"):
        engine(fabric, single(counter(0), length=1)).run([launch(3)])
