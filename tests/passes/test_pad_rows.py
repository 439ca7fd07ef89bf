"""Idle iterations between a nest's rows, and the orders that they lengthen."""

import random
from dataclasses import replace

import pytest

from cgra.dfg.interpret import interpret
from cgra.dfg.ops.table import opcode
from cgra.lower.model_rules import order_accesses
from cgra.passes.context import PassContext
from cgra.passes.memory.pad_rows import PadRows
from tests.support.lowering import case
from tests.support.pipelines import bounds, count, fabric
from tests.support.random_passes import regular_case
from tests.support.rewrites import rewritten

# Each row gathers from `a`, and then stores its sum there.
GATHER = """counts 3, $n; %start = nest.first.i64 1; %end = nest.last.i64 1
    %i = load.i8 counter.ptr($b, 16, 1) in b; %j = and.i8 %i, 3
    %p = getelementptr.i8.ptr $a, %j, 4; %x = load.i32 %p in a
    %u = mul.i32 %x, %x; %v = mul.i32 %u, %x; %w = mul.i32 %v, %u
    %s0 = select.i32 %start, 0, %sum@1[0]; %sum = add.i32 %s0, %w
    %t = store.i32 counter.ptr($a, 4, 0), %sum if %end in a"""


def padded(dfg, idle=0):
    return PadRows(idle).run(dfg, PassContext(dfg, fabric()))


@pytest.mark.parametrize("n", [1, 2, 5])
def test_only_rows_wait_for_the_store(n):
    given = case(GATHER, n=n)
    dfg = padded(given.dfg)
    assert given.outcome(dfg) == given.outcome()
    assert bounds(given.dfg).lower > 6
    assert bounds(dfg).lower == 2


def test_a_store_in_every_iteration_gains_nothing():
    dfg = case(GATHER.replace("if %end ", "")).dfg
    assert padded(dfg) == dfg


def nearest_meetings(given, dfg):
    """For each pair of accesses, the fewest iterations by which the second followed the first."""
    run = interpret(dfg, given.live_ins, given.segments(), record=True)
    nearest = {}
    for at, (then, first, address) in enumerate(run.accesses):
        for now, second, other in run.accesses[at + 1 :]:
            if address == other and "store" in (first.opcode.name, second.opcode.name):
                pair = first.name, second.name
                nearest[pair] = min(nearest.get(pair, now - then), now - then)
    return nearest


@pytest.mark.parametrize("idle", [1, 3])
def test_an_order_spans_the_idle_iterations_and_no_more(idle):
    given = case(GATHER, n=1)
    dfg = order_accesses(padded(given.dfg, idle), fabric())
    [carried] = [order for order in dfg.orders if order.distance]
    assert carried.distance == idle + 1
    assert nearest_meetings(given, replace(dfg, orders=()))["t", "x"] == idle + 1


def test_random_nests_keep_their_meaning_and_every_distance_is_safe():
    changed = 0
    for seed in range(60):
        rng = random.Random(seed)
        given = regular_case(rng, ops=5)
        dfg = padded(given.dfg, rng.randint(1, 3))
        if dfg == given.dfg:
            continue
        changed += 1
        assert given.outcome(dfg) == given.outcome(), seed
        dependences = PassContext(dfg, fabric()).dependences
        for (first, second), distance in nearest_meetings(given, dfg).items():
            assert dependences.distance(dfg.by_name[first], dfg.by_name[second]) <= distance, seed
    assert changed >= 5


def test_what_starts_again_with_each_row_needs_no_select_for_idle_iterations():
    """Beside the sum there is an element that is loaded once for each row, and then held."""
    held = "%y = load.i32 counter.ptr($a, 4, 0) if %start in a"
    held += "; %h = select.i32 %start, %y, %h@1[0]; %u = mul.i32 %x, %h"
    text = GATHER.replace("%u = mul.i32 %x, %x", held)
    for passes in ("pad-rows(3)", "unroll(2)"):
        dfg = rewritten(text.replace("3, $n", "3, 5"), passes)
        assert count(dfg, "select") == 2
        assert not any(node.opcode == opcode("and", "i1") for node in dfg.nodes)
