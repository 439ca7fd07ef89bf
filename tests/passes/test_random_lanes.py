"""Random sub-word loops keep the CPU's results when they are packed."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import cgra
from cgra.dfg.emit import emit_loop
from cgra.dfg.ops.packed import PACKED_OPS
from cgra.frontend.extract.host_program import host_program
from cgra.passes.manager import PassManager
from cgra.passes.pipeline import steps_of
from cgra.runtime.data.arguments import build_inputs
from cgra.runtime.execute import execute
from cgra.runtime.request import Request, StandIn
from tests.support.c_kernels import compiled, graph_loops, op_counts
from tests.support.graphs import fabric
from tests.support.random_lanes import MOST_TRIPS, random_arguments, random_kernel

SHAPES = [(32, [8, 16]), (32, [8, 16]), (64, [8, 16]), (32, [8]), (64, [16]), (16, [8])]
LOOPS = 16


def check_graphs(folder, seed):
    """Runs the packed graphs as code, in the loops' place. Returns the ops that they have."""
    rng = random.Random(seed)
    width, lanes = SHAPES[seed % len(SHAPES)]
    passes = PassManager(fabric(width=width, lanes=lanes))
    exact = rng.random() < 0.5
    kernel = compiled(folder, random_kernel(seed, LOOPS), function="kernel")
    loops = graph_loops(kernel)
    stand_ins, ops = [], Counter()
    for number, loop in enumerate(loops):
        factor = rng.choice([2, 4, 8, 8] if exact else [3, 4, 6, 8, 8])
        steps = steps_of(f"fold,cse,unroll({factor},exact={exact}),fold,cse,pack")
        source = replace(loop.graph(1, ()), speculative=True)
        graph = passes.run(passes.start(source), steps).dfg
        ops += op_counts(graph)
        ir = emit_loop(graph, f"cgra.loop.{number}")
        stand_ins.append(StandIn(loop.name, ir, len(graph.live_ins)))
    counts = (8, 24, MOST_TRIPS) if exact else (9, 18, 27, 44, MOST_TRIPS)
    inputs = [build_inputs(kernel, random_arguments(seed + n, LOOPS, n), seed=n) for n in counts]
    program = host_program(kernel, [(loop, 1, ()) for loop in loops])
    trials = execute(Request(kernel, inputs, program, stand_ins)).trials
    assert [(each.verdict, each.difference) for each in trials] == [("match", None)] * len(counts)
    return ops


def test_packed_graphs_compute_what_the_cpu_does(tmp_path):
    ops = sum((check_graphs(tmp_path, seed) for seed in range(8)), Counter())
    unused = {op.name for op in PACKED_OPS} - set(ops)
    assert len(unused) <= 4, unused


@pytest.mark.parametrize(("seed", "engine"), [(0, "native"), (1, "numpy"), (2, "native")])
def test_packed_loops_run_on_the_array(tmp_path, seed, engine):
    (tmp_path / "kernel.c").write_text(random_kernel(seed, 4))
    config = {"kernel": str(tmp_path / "kernel.c"), "function": "kernel", "require": "all"}
    config |= {"passes": "fold,cse,unroll(4),fold,cse,pack", "engine": engine}
    result = cgra.run(config, random_arguments(seed, 4, 21 + seed), model="tinyml4x4")
    assert result.status == "match", result.reason
    assert any("packed_" in name for loop in result.loops for name in op_counts(loop.graph))
