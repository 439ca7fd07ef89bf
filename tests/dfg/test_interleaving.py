"""The launch test for accesses that fall into each other's gaps, against trying every iteration."""

import itertools
import random
from dataclasses import replace

import pytest

from cgra.dfg.scalars import scalar_value
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.lower.model_rules import order_accesses
from tests.support.lowering import parsed
from tests.support.pipelines import fabric

K = "$k"
S = "(sext.i32.i64 $s)"


def speculated(counts, gap, steps):
    text = f"""counts {counts}; %x = load.i32 counter.ptr($a, {steps}) in a
        %t = store.i32 counter.ptr((add.ptr $a, {gap}), {steps}), %x in a"""
    return order_accesses(replace(parsed(text), speculative=True), fabric())


def passes(dfg, **live_ins):
    words = {"a": 4096} | {
        name: v % 2 ** (32 if name == "s" else 64) for name, v in live_ins.items()
    }
    return all(scalar_value(each.holds, words) for each in dfg.assumptions)


def meet(counts, gap, steps):
    points = itertools.product(*map(range, counts))
    addresses = [sum(i * step for i, step in zip(point, steps, strict=True)) for point in points]
    pairs = itertools.permutations(addresses, 2)
    return any(abs(first + gap - second) < 4 for first, second in pairs)


@pytest.mark.parametrize(
    ("counts", "gap", "steps", "values"),
    [
        ("$n", K, "(mul.i64 $k, 2)", lambda n, k, s: ([n], k, [2 * k])),
        ("$n", K, S, lambda n, k, s: ([n], k, [s])),
        ("$n", "4", S, lambda n, k, s: ([n], 4, [s])),
        ("3, $n", K, f"{S}, 4", lambda n, k, s: ([3, n], k, [s, 4])),
        ("3, $n", K, f"4, {S}", lambda n, k, s: ([3, n], k, [4, s])),
    ],
)
def test_a_launch_passes_only_if_no_two_iterations_meet(counts, gap, steps, values):
    dfg = speculated(counts, gap, steps)
    assert not any(order.distance for order in dfg.orders)
    rng = random.Random(0)
    verdicts = set()
    for _ in range(300):
        n, k, s = rng.randint(1, 4), rng.randint(-12, 12), rng.randint(-40, 40)
        verdicts.add(passed := passes(dfg, n=n, k=k, s=s))
        assert not (passed and meet(*values(n, k, s))), (n, k, s)
    assert verdicts == {True, False}


def test_the_groups_of_an_fft_stage_pass():
    dfg = speculated("5, $n", "(mul.i64 $n, 4)", "(mul.i64 $n, 8), 4")
    assert not any(order.distance for order in dfg.orders)
    assert all(passes(dfg, n=half) for half in (1, 2, 8))


def test_so_do_its_columns():
    dfg = speculated("$n, 5", "(mul.i64 $n, 4)", "4, (mul.i64 $n, 8)")
    assert not any(order.distance for order in dfg.orders)
    assert all(passes(dfg, n=half) for half in (1, 2, 8))


def test_neighbours_along_a_row_keep_their_order_with_no_test():
    dfg = speculated("5, $n", "8", "(mul.i64 $k, 4), 4")
    assert any(order.distance for order in dfg.orders)
    assert not dfg.assumptions


BUTTERFLY = """void stage(int *x, int n, int gap, int step) {
  for (int i = 0; i < n; i += step) {
    int a = x[i], b = x[i + gap];
    x[i] = a + b;
    x[i + gap] = a - b;
  }
}"""


@pytest.mark.parametrize(("step", "is_independent"), [(4, True), (2, False)])
def test_a_butterfly_overlaps_its_iterations_only_if_it_may(write, step, is_independent):
    args = {"x": {"size": 80, "range": [0, 99]}, "n": 64, "gap": 2, "step": step}
    result = run_job(load_job({"kernel": str(write("stage.c", BUTTERFLY)), "args": args}))
    assert result.status == "match"
    assert (result.loops[0].ii <= 2) == is_independent
