"""What each kind of failed launch check changes about a plan."""

from dataclasses import replace

import pytest

from cgra.passes.pipeline import pass_settings
from cgra.runtime.request import FailureKind, LaunchFailure
from cgra.tune.plan import Plan, next_plan
from tests.support.lowering import case
from tests.support.pipelines import fabric

PLAN = Plan(pass_settings(), max_speculative_depth=None)
LOAD = "counts $n; %x = load.i32 counter.ptr($a, 4) in a"
READS_A = case(f"{LOAD}; live-out out:i32 = %x").dfg
COPIES_A_TO_B = case(f"{LOAD}; %s = store counter.ptr($b, 4), %x in b").dfg


def after(kind, plan=PLAN, graphs=(READS_A,), **details):
    small = replace(fabric(), memory=replace(fabric().memory, size=1000))
    return next_plan(plan, LaunchFailure(0, kind, "why", **details), graphs, small)


def test_an_alias_is_learnt_and_nothing_is_given_up():
    plan = replace(PLAN, shared=(("a", "b"),))
    learnt = after(FailureKind.SHARED_OBJECT, plan, shared=(("a", "b"), ("b", "c")))
    assert learnt == replace(PLAN, shared=(("a", "b"), ("b", "c")))


def test_broken_assumptions_cost_first_the_speculation_and_then_a_level():
    plan, limits = PLAN, []
    while plan := after(FailureKind.BROKEN_ASSUMPTION, plan, [READS_A] * (plan.max_depth or 2)):
        limits.append((plan.max_depth, plan.max_speculative_depth))
    assert limits == [(None, 1), (1, 1), (1, 0)]


def test_a_value_that_does_not_fit_costs_first_the_outer_levels_and_then_the_guess():
    broken = FailureKind.BROKEN_ASSUMPTION
    shallow = after(broken, graphs=[READS_A] * 2, guess="fit")
    assert shallow == replace(PLAN, max_depth=1)
    assert after(broken, shallow, guess="fit") == replace(PLAN, assume_fit=False)


def test_the_wording_of_a_failure_steers_nothing():
    failure = LaunchFailure(0, FailureKind.BROKEN_ASSUMPTION, "the values at a.c:3 fit in 16 bits")
    assert next_plan(PLAN, failure, [READS_A], fabric()).assume_fit


@pytest.mark.parametrize("kind", [k for k in FailureKind if k is not FailureKind.BROKEN_ASSUMPTION])
def test_no_other_failure_is_blamed_on_speculation(kind):
    assert after(kind) is None
    assert after(kind, graphs=[READS_A] * 3) == replace(PLAN, max_depth=2)


@pytest.mark.parametrize(("follows_pointers", "expected"), [(False, 2), (True, None)])
def test_a_nest_that_is_too_big_loses_a_level_if_that_can_help(follows_pointers, expected):
    graphs = [replace(COPIES_A_TO_B, host_addresses=follows_pointers)] * 3
    plan = after(FailureKind.SCRATCHPAD_TOO_SMALL, graphs=graphs)
    assert (plan and plan.max_depth) == expected
