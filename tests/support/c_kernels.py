"""Compiles a kernel given as text, and runs the front end's graphs on the CPU beside it."""

from collections import Counter

from cgra.dfg.emit import emit_loop
from cgra.dfg.verify import verify
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.extract.loops import HostLoop, find_loops
from cgra.frontend.kernel import Source
from cgra.runtime.data.arguments import build_inputs
from cgra.runtime.execute import execute
from cgra.runtime.request import CpuLoop, Request


def compiled(folder, text, name="kernel.c", **settings):
    (folder / name).write_text(text)
    return compile_kernel(Source(folder / name, **settings))


def op_counts(graph):
    return Counter(node.opcode.name for node in graph.nodes)


def graph_loops(kernel):
    return [loop for loop in find_loops(kernel) if not isinstance(loop, HostLoop)]


def run_graphs(kernel, loops, *arguments, shared=(), deepest=False):
    """A lane for each set of arguments, with every loop replaced by its graph."""
    offloaded = [(loop, loop.deepest(shared) if deepest else 1, shared) for loop in loops]
    stand_ins = []
    for number, (loop, depth, _) in enumerate(offloaded):
        graph = loop.graph(depth, shared)
        verify(graph)
        ir = emit_loop(graph, f"cgra.loop.{number}")
        stand_ins.append(CpuLoop(loop.name, ir, len(graph.live_ins)))
    inputs = [build_inputs(kernel, args, seed=seed) for seed, args in enumerate(arguments)]
    return execute(Request(kernel, inputs, host_program(kernel, offloaded), stand_ins)).trials


def assert_exact(kernel, *arguments, **options):
    loops = graph_loops(kernel)
    assert loops
    lanes = run_graphs(kernel, loops, *arguments, **options)
    assert [(lane.verdict, lane.difference) for lane in lanes] == [("match", None)] * len(arguments)
    return loops
