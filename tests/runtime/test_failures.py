"""One run finds the failed launch checks of all loops, and the next repeats little."""

from dataclasses import replace

import pytest

import cgra.runtime.execute
import cgra.runtime.process.engines
from cgra.dfg.graph import Assumption
from cgra.dfg.scalars import const
from cgra.frontend.extract.host_program import host_program
from cgra.runtime.execute import execute
from cgra.runtime.memo import RunMemo
from cgra.runtime.request import FailureKind
from tests.runtime.harness import mapped
from tests.support.c_kernels import graph_loops

# The last loop runs only if the two before it have left the right values behind.
LOOPS = """void k(int *a, int *b, int *c, int *big, int n, int rounds) {
  for (int i = 0; i < n; i++) c[i] = i;
  for (int r = 0; r < rounds; r++) {
    for (int i = 0; i < n; i++) a[i] = b[i] + 1;
    for (int i = 0; i < n; i++) big[i] += a[i];
  }
  if (big[n - 1] == 9 + 17)
    for (int i = 0; i < n; i++) c[i] *= 3;
}"""
APART = {
    "a": {"size": 9},
    "b": {"size": 10, "values": 0},
    "c": {"size": 9},
    "big": {"size": 100, "values": 8},
    "n": 9,
    "rounds": 2,
}
# Each a[i] is then i + 1, in both rounds.
SHARING = APART | {"a": {"view": "b", "offset": 1}}


def failing(engine):
    request = mapped(LOOPS, SHARING, {"memory.size": 15}, engine=engine)
    *others, last = request.loops
    manifest = replace(last.manifest, assumptions=(Assumption(const("i1", 0), "n is small"),))
    return replace(request, loops=[*others, replace(last, manifest=manifest)])


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_one_run_finds_each_loops_failure(engine):
    shared, too_small, assumed = execute(failing(engine)).failures
    assert (shared.loop, shared.kind) == (1, FailureKind.SHARED_OBJECT)
    assert [set(pair) for pair in shared.shared] == [{"a", "b"}]
    assert (too_small.loop, too_small.kind) == (2, FailureKind.SCRATCHPAD_TOO_SMALL)
    assert dict(too_small.array_bytes) == {"a": 8, "big": 8}
    assert (assumed.loop, assumed.kind) == (3, FailureKind.BROKEN_ASSUMPTION)


def test_a_host_program_without_its_loops_stops_at_the_first_failure():
    request = failing("native")
    host = host_program(request.kernel, [(loop, 1, ()) for loop in graph_loops(request.kernel)])
    assert [each.loop for each in execute(replace(request, host=host)).failures] == [1]


def counted_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or real(*args))
    return calls


def test_a_memo_repeats_only_what_has_changed(monkeypatch):
    engines = counted_calls(monkeypatch, cgra.runtime.process.engines, "NativeEngine")
    checks = counted_calls(monkeypatch, cgra.runtime.execute, "check_kernel")
    memo = RunMemo()

    def run(request):
        assert execute(request, memo).trials[0].verdict == "match"
        return len(engines), len(checks)

    assert run(mapped(LOOPS, APART, engine="native")) == (4, 1)
    request = mapped(LOOPS, APART, engine="native")
    assert run(request) == (4, 1)
    first, *others = request.loops
    remapped = replace(first, configuration=replace(first.configuration))
    assert run(replace(request, loops=[remapped, *others])) == (5, 1)
    other_data = APART | {"big": {"size": 100, "values": 7}}
    assert run(mapped(LOOPS, other_data, engine="native")) == (5, 2)
