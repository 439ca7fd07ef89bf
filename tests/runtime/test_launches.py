import re
from dataclasses import replace

import numpy as np
import pytest

from cgra.dfg.emit import emit_loop
from cgra.dfg.graph import Assumption
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import const
from cgra.errors import KernelError
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.extract.loops import find_loops
from cgra.models.configuration import Immediate, Input
from cgra.runtime.data.arguments import build_inputs
from cgra.runtime.execute import execute, profile
from cgra.runtime.request import CpuLoop, FailureKind, LaunchFailure, Refusal
from tests.runtime.harness import edited, mapped, on_cpu, totals_of, trial_of

MUL = """void k(int *a, int *b, int *c, int n) {
  for (int i = 0; i < n; i++)
    c[i] = a[i] * b[i];
}"""
VECTORS = {"a": {"size": 40}, "b": {"size": 40}, "c": {"size": 40}, "n": 40}

TWO_LOOPS = """int k(int *a, int *b, int rounds, int n) {
  int sum = 0;
  while (rounds--) {
    for (int i = 0; i < n; i++) b[i] = a[i] + rounds;
    for (int i = 0; i < n; i++) sum += b[i];
  }
  return sum;
}"""
ROUNDS = {"a": {"size": 10}, "b": {"size": 10}, "rounds": 3, "n": 10}

FIND = "char *k(char *s, char c) { while (*s != c) s++; return s; }"

both_engines = pytest.mark.parametrize("engine", ["numpy", "native"])


@both_engines
def test_a_loop_runs_on_the_array(engine):
    request = mapped(MUL, VECTORS, engine=engine)
    answer, given = execute(request), request.inputs[0].buffers
    [trial], configuration = answer.trials, request.loops[0].configuration
    assert (answer.engine, trial.verdict, trial.compared_bytes) == (engine, "match", 480)
    assert np.array_equal(trial.outputs["c"], given["a"] * given["b"])
    cycles = 39 * configuration.ii + configuration.length
    assert (trial.events[0].iterations, trial.events[0].cycles) == (40, cycles)
    assert totals_of(request)[0].total_cycles == cycles + 8 + 16 * configuration.ii
    assert 40 * 5 < trial.cpu_instructions < 40 * 15 and trial.cpu_seconds > 0


def test_auto_chooses_by_the_work():
    assert execute(mapped(MUL, VECTORS)).engine == "numpy"
    long = {name: {"size": 100_000} for name in "abc"} | {"n": 100_000}
    assert execute(mapped(MUL, long)).engine == "native"


@both_engines
def test_each_trial_of_a_batch_has_its_own_trips(engine):
    request = mapped(TWO_LOOPS, ROUNDS, engine=engine)
    shapes = [(3, 10), (0, 10), (1, 1), (2, 0), (4, 7), (1, 11)]
    inputs = [
        build_inputs(request.kernel, ROUNDS | {"rounds": rounds, "n": n}, trial=2 * trial)
        for trial, (rounds, n) in enumerate(shapes)
    ]
    *trials, last = execute(replace(request, inputs=inputs)).trials
    assert [(trial.verdict, trial.events[1].iterations) for trial in trials] == [
        ("match", rounds * n) for rounds, n in shapes[:-1]
    ]
    assert last.verdict == "skipped" and "reads a[10]" in last.reason


@both_engines
def test_a_wrong_op_is_a_mismatch(engine):
    request = mapped(MUL, VECTORS | {"a": {"size": 40, "values": 2}, "b": list(range(2, 42))})
    wrong = edited(request, "mul", lambda each: replace(each, opcode=opcode("add", "i32")))
    message = trial_of(wrong, engine=engine).difference.message
    assert message == "c[1] is 5 on the CGRA but 6 on the CPU"


@both_engines
def test_a_fault_on_the_array_alone_is_a_mismatch(engine):
    request = mapped(MUL, VECTORS, engine=engine)
    [loop] = request.loops
    longer = replace(loop, manifest=replace(loop.manifest, counts=(const("i64", 41),)))
    message = trial_of(request, loops=[longer]).difference.message
    assert message.startswith("k.c:3: load ")
    assert message.endswith(" has 40 elements, in iteration 40 of launch 0") and "[40]" in message


@both_engines
def test_a_division_by_zero_on_the_array_is_named(engine):
    request = mapped(MUL.replace("* b", "/ b"), VECTORS | {"b": {"size": 40, "values": 3}})
    zero = Input(Immediate(0))
    wrong = edited(request, "sdiv", lambda each: replace(each, operands=(each.operands[0], zero)))
    assert "divides by zero, in iteration 0" in trial_of(wrong, engine=engine).difference.message


@both_engines
def test_the_cycle_limit_stops_a_loop_that_never_exits(engine):
    text = "int k(unsigned x) { int n = 0; for (; x > 1; n++) x = x / 3; return n; }"
    request = mapped(text, [1000], engine=engine)
    [loop] = request.loops
    endless = replace(loop, configuration=replace(loop.configuration, exit=None))
    assert "reaches its cycle limit" in trial_of(request, loops=[endless]).difference.message


@both_engines
def test_a_small_array_is_the_kernels_fault_with_op_and_iteration(engine):
    with pytest.raises(KernelError, match=r"writes c\[30\].*\n.*k.c:3: store .* in iteration 30"):
        execute(mapped(MUL, VECTORS | {"c": {"size": 30}}, engine=engine))


@both_engines
@pytest.mark.parametrize("width", [32, 64])
def test_a_pointer_comes_back_as_the_hosts(engine, width):
    trial = trial_of(mapped(FIND, ["hello", ord("o")], {"width": width}, engine=engine))
    assert (trial.verdict, trial.returned) == ("match", "&s[4]")


def test_arrays_must_fit_a_narrow_datapath():
    def run(size):
        return execute(mapped(FIND, [{"size": size, "values": 1}, 1], {"width": 16}))

    assert run(2**14).trials[0].verdict == "match"
    assert "uses an array of 32,768 bytes" in run(2**15).reason


CHASE = """struct node { struct node *next; int value; };
int k(struct node *p) { int sum = 0; for (; p; p = p->next) sum += p->value; return sum; }"""
LIST = {"p": {"size": 3, "fields": {"next": {"into": "p", "values": [2, -1, 1]}, "value": 5}}}


@both_engines
def test_stored_pointers_use_host_addresses(engine):
    trial = trial_of(mapped(CHASE, LIST, engine=engine))
    assert (trial.verdict, trial.returned) == ("match", 15)


def test_arrays_that_are_one_are_refused_until_the_loop_knows():
    args = VECTORS | {"c": {"view": "a", "offset": 1}, "n": 39, "b": {"size": 40, "values": -1}}
    refusal = execute(mapped(MUL, args))
    assert isinstance(refusal, Refusal) and set(refusal.failures[0].shared[0]) == {"a", "c"}
    assert trial_of(mapped(MUL, args, shared=refusal.failures[0].shared)).verdict == "match"
    assert trial_of(mapped(MUL, VECTORS | {"b": {"view": "a"}})).verdict == "match"


def test_a_false_assumption_is_refused():
    request = mapped(MUL, VECTORS)
    [loop] = request.loops
    manifest = replace(loop.manifest, assumptions=(Assumption(const("i1", 0), "n is small"),))
    refusal = execute(replace(request, loops=[replace(loop, manifest=manifest)]))
    reason = "k.c:2: this loop assumes that n is small, which is not so"
    assert refusal == Refusal((LaunchFailure(0, FailureKind.BROKEN_ASSUMPTION, reason),))


def test_the_librarys_memory_is_refused():
    text = """/*libc*/ int k(char *given) {
      int sum = 0;
      for (char *s = strndup(given, 9); *s; s++) sum += *s;
      return sum;
    }"""
    assert "reaches memory that is not an argument" in execute(mapped(text, ["abc"])).reason


def test_data_must_fit_the_scratchpad():
    request = mapped(MUL, VECTORS, {"memory.size": 480})

    def with_size(size):
        memory = replace(request.fabric.memory, size=size)
        return execute(replace(request, fabric=replace(request.fabric, memory=memory)))

    assert with_size(24).trials[0].verdict == "match"
    assert "needs 24 bytes of data (a: 8, b: 8, c: 8)" in with_size(23).reason
    assert with_size(23).reason.endswith("holds 23; --set model.memory.size=24 would do")


def test_launch_and_configuration_costs():
    request = mapped(TWO_LOOPS, ROUNDS, {"costs.launch": 5, "costs.configure_per_context": 7})
    for loop, totals in zip(request.loops, totals_of(request), strict=True):
        assert (totals.launches, totals.launch_cycles, totals.dma_cycles) == (3, 15, 0)
        assert totals.configure_cycles == 3 * 7 * loop.configuration.ii


def test_dma_moves_each_array_once_while_it_fits():
    model = {"costs.dma_setup": 10, "costs.dma_bytes_per_cycle": 8}
    totals = totals_of(mapped(TWO_LOOPS, ROUNDS, model))
    # a comes in and b goes out, 40 bytes each. The second loop finds b in place.
    assert [loop.dma_cycles for loop in totals] == [2 * (10 + 5), 0]


def test_dma_moves_arrays_again_that_had_to_make_room():
    text = TWO_LOOPS.replace("b[i] = a[i] + rounds", "a[i] += rounds")
    model = {"costs.dma_bytes_per_cycle": 8, "memory.size": 40}
    totals = totals_of(mapped(text, ROUNDS, model))
    assert [loop.dma_cycles for loop in totals] == [3 * 2 * 5, 3 * 5]


@both_engines
def test_arrays_are_laid_out_to_avoid_the_banks(engine):
    def stalls(banks):
        request = mapped(MUL, VECTORS, {"memory.banks": banks}, engine=engine)
        trial = trial_of(request)
        assert trial.verdict == "match" and request.loops[0].configuration.ii == 1
        return trial.events[0].stalls

    assert stalls(3) == stalls(4) == 0
    assert 30 <= stalls(2) <= 40 < stalls(1)


@both_engines
def test_watch_sees_every_launch(engine):
    seen = []
    trial = trial_of(mapped(TWO_LOOPS, ROUNDS, engine=engine, watch=seen.append))
    assert [each.loop for each in seen] == [0, 1] * 3
    assert sum(each.outcome.cycles for each in seen) == sum(loop.cycles for loop in trial.events)
    before = {s.name: s.data.view(np.int32) for s in seen[0].launch.segments}
    after = dict(zip(before, seen[0].after, strict=True))
    assert np.array_equal(after["b"].view(np.int32), before["a"] + 2)
    assert not np.array_equal(before["b"], before["a"] + 2)


def standing_in(args):
    request = on_cpu(TWO_LOOPS, args)
    sources = find_loops(request.kernel)
    graphs = [source.graph() for source in sources]
    loops = [
        CpuLoop(graph.name, emit_loop(graph, f"cgra.loop.{k}"), len(graph.live_ins))
        for k, graph in enumerate(graphs)
    ]
    host = host_program(request.kernel, [(source, 1, ()) for source in sources])
    return replace(request, host=host, loops=loops), graphs


def test_stand_ins_are_compared():
    request, _ = standing_in(ROUNDS)
    assert trial_of(request).verdict == "match"
    wrong = replace(request.loops[1], ir=re.sub("add +i32", "xor i32", request.loops[1].ir))
    assert (
        trial_of(request, loops=[request.loops[0], wrong]).difference.element == "the return value"
    )


def test_profile_samples_launches_evenly():
    request, graphs = standing_in(ROUNDS | {"rounds": 1000})
    first, second = profile(request)
    assert (first.launches, first.switches, second.launches) == (1000, 1000, 1000)
    assert np.shape(first.samples) == (64, len(graphs[0].live_ins))
    rounds = max(np.transpose(first.samples), key=lambda column: len(set(column)))
    assert len(set(rounds)) == 64 and 350 < rounds.mean() < 650


def test_what_the_host_holds_counts_in_the_separation_check():
    text = "void k(int *a, int *s) { for (int i = 0; i < 8; i++) a[i] += i * *s; }"
    refusal = execute(mapped(text, {"a": {"size": 8}, "s": {"view": "a", "offset": 3}}))
    assert set(refusal.failures[0].shared[0]) == {"a", "s"}
