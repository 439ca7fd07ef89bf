"""Random sub-word loops keep the CPU's results when they are packed."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import cgra
from cgra.dfg.emit import emit_loop
from cgra.dfg.ops.packed import PACKED_OPS
from cgra.dfg.scalars import scalar_value
from cgra.frontend.extract.host_program import host_program
from cgra.passes.manager import PassManager
from cgra.passes.pipeline import steps_of
from cgra.runtime.data.arguments import build_inputs
from cgra.runtime.execute import execute
from cgra.runtime.request import CpuLoop, Request
from tests.support.c_kernels import compiled, graph_loops, op_counts
from tests.support.graphs import fabric
from tests.support.random_lanes import MOST_TRIPS, OFFSETS, random_arguments, random_kernel

SHAPES = [(32, [8, 16]), (32, [8, 16]), (64, [8, 16]), (32, [8]), (64, [16]), (16, [8])]
LOOPS = 16


def passes_its_checks(graph, arguments):
    """A stand-in makes no check at launch, so the test does."""
    live_ins = {"n": arguments["n"], "p": arguments["p"] % 2**32}
    return all(scalar_value(each.holds, live_ins) for each in graph.assumptions)


def check_graphs(folder, seed):
    """Runs the packed graphs as code, in the loops' place. Returns the ops that they have."""
    rng = random.Random(seed)
    width, lanes = SHAPES[seed % len(SHAPES)]
    passes = PassManager(fabric(width=width, lanes=lanes))
    exact = rng.random() < 0.5
    counts = (8, 24, MOST_TRIPS) if exact else (9, 18, 27, 44, MOST_TRIPS)
    offset = rng.choice(OFFSETS)
    arguments = [random_arguments(seed + n, LOOPS, n) | {"p": offset} for n in counts]
    kernel = compiled(folder, random_kernel(seed, LOOPS), function="kernel")
    loops = graph_loops(kernel)
    stand_ins, ops = [], Counter()
    for number, loop in enumerate(loops):
        factor = rng.choice([2, 4, 8, 8] if exact else [3, 4, 6, 8, 8])
        steps = steps_of(f"fold,cse,unroll({factor},exact={exact}),fold,cse,pack")
        source = replace(loop.graph(1, ()), speculative=True)
        graph = passes.run(passes.start(source), steps).dfg
        if not all(passes_its_checks(graph, each) for each in arguments):
            graph = passes.run(passes.start(loop.graph(1, ())), steps).dfg
        ops += op_counts(graph)
        ir = emit_loop(graph, f"cgra.loop.{number}")
        stand_ins.append(CpuLoop(loop.name, ir, len(graph.live_ins)))
    inputs = [build_inputs(kernel, each, seed=each["n"]) for each in arguments]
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
