"""Several loops in the context memories at once, with every signal held to the simulator."""

import random
import re
from dataclasses import replace

import pytest

from cgra.backends.verilog.layout import BitstreamLayout
from cgra.backends.verilog.project import write_project
from cgra.backends.verilog.testbench import Testbench as Bench
from cgra.sim.launch import copy_of
from cgra.sim.numpy_engine.engine import NumpyEngine
from tests.support.random_configuration import random_launch
from tests.support.tiny_fabric import RINGS
from tests.support.verilog import add_probe, make
from tests.verilog.test_array import random_runs

LOOPS = 4
TURNS = 24


def write_turns(folder, name, contexts):
    """Random loops take turns in a random order. Returns the sum of their IIs."""
    fabric = replace(RINGS[name], contexts=contexts, resident_contexts=contexts)
    drawn = [each for each, _ in random_runs(fabric, 1, 30)]
    # Of more than one context each, so that they cannot all fit in a few.
    configurations = [each for each in drawn if each.ii > 1][:LOOPS]
    bench = Bench(BitstreamLayout(fabric), [("loop", each) for each in configurations])
    rng = random.Random(0)
    cycles = []
    loop = 0
    for _ in range(TURNS):
        loop = (loop + rng.randrange(1, LOOPS)) % LOOPS
        launch = random_launch(rng, fabric)
        ran = copy_of(launch)
        (outcome,) = NumpyEngine(fabric, configurations[loop]).run([ran], cycles.append)
        bench.add(loop, launch, outcome, [segment.data for segment in ran.segments])
    write_project(folder, bench)
    add_probe(folder, fabric, cycles)
    return sum(each.ii for each in configurations)


def loads_in(folder):
    code, output = make(folder)
    assert code == 0, output
    return int(re.search(rf"(\d+) of {TURNS} switches loaded", output)[1])


def test_loops_that_fit_together_are_loaded_once(tmp_path):
    assert write_turns(tmp_path, "holding", 16) <= 16
    assert loads_in(tmp_path) == LOOPS


@pytest.mark.parametrize(("name", "contexts"), [*((name, 6) for name in RINGS), ("shared", 7)])
def test_where_only_some_fit_they_wrap_round_and_displace_the_oldest(tmp_path, name, contexts):
    assert write_turns(tmp_path, name, contexts) > contexts
    assert LOOPS < loads_in(tmp_path) < TURNS


def test_the_testbench_fails_on_an_array_that_does_not_keep_them(tmp_path):
    write_turns(tmp_path, "holding", 16)
    ring = tmp_path / "rtl/cgra_ring.v"
    ring.write_text(ring.read_text().replace("base <= addressed", "base <= 0"))
    code, output = make(tmp_path)
    assert code != 0
    assert "FATAL" in output
