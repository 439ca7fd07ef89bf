"""Runs a pipeline on a graph, and holds each stage to the meaning of the first."""

from functools import cache

from cgra.dfg.ops.table import effect
from cgra.lower.lowering import lower
from cgra.mapper.bounds.mii import find_bounds
from cgra.models.expand import expand
from cgra.models.load import load_model
from cgra.passes.pipeline import pass_settings, steps_of
from cgra.tune.builder import GivenGraph, PlanBuilder
from cgra.tune.plan import Plan
from tests.support.lowering import case

COMPOUNDS = {
    "mac": {"at": "all", "pattern": "add(mul(a, b), c)"},
    "add3": {"at": "all", "pattern": "add(add(a, b), c)"},
    "square_up": {"at": "all", "pattern": "or(mul(a, a), 1)"},
}


@cache
def fabric(name="mesh4x4"):
    equipped = {"extends": "mesh4x4", "custom_ops": COMPOUNDS, "lanes": [8, 16]}
    source = equipped if name == "compounds" else name
    return expand(load_model(source))


def draft_of(dfg, passes, model="mesh4x4", reorder_floats=False):
    plan = Plan(pass_settings(reorder_floats=reorder_floats))
    return PlanBuilder(GivenGraph(dfg), plan, fabric(model)).build(steps_of(passes))


def after(text, passes, model="mesh4x4", trips=(1, 2, 3, 8), **live_ins):
    """The graph after the passes, once it has given the same results at each trip count `n`."""
    dfg = draft_of(case(text).dfg, passes, model).dfg
    for n in trips:
        given = case(text, n=n, **live_ins)
        expected = given.outcome()
        assert expected[0] is None
        assert given.outcome(dfg) == expected, n
    return dfg


def is_unchanged(text, passes, model="mesh4x4"):
    return not draft_of(case(text).dfg, passes, model).steps


def bounds(dfg, model="mesh4x4"):
    return find_bounds(lower(dfg, fabric(model)), fabric(model))


def count(dfg, how):
    """The nodes with this op, or with this effect."""
    return sum(how in (node.opcode.name, effect(node.opcode)) for node in dfg.nodes)
