"""Lets copies of one loop share a search, as a network's layers of one shape do.

Copies of an inlined helper with equal trip counts mostly differ only in their arrays and constants.
So the pipeline that was found for one builds the other, and often the same mapping fits too.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace

from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.errors import CheckError, UnsupportedError
from cgra.mapper.checker import check
from cgra.passes.outcome import Decision, Stage
from cgra.passes.pipeline import PassSettings
from cgra.tune.builder import PlanBuilder
from cgra.tune.optimise import TunedLoop


class Twins:
    """The loops that have been searched, by what their copies have in common."""

    def __init__(self) -> None:
        self._searched: dict[Hashable, TunedLoop] = {}

    def add(self, builder: PlanBuilder, tuned: TunedLoop) -> None:
        is_finished = tuned.answer and tuned.answer.mapping and not tuned.answer.cut_short
        # What an irregular nest gains depends on the other loops in it.
        is_counted = tuned.depth <= builder.deepest_counted
        if is_finished and is_counted and (likeness := _likeness(builder)):
            self._searched.setdefault(likeness, tuned)

    def shared_with(
        self, builder: PlanBuilder, tune: Callable[[PlanBuilder], TunedLoop]
    ) -> TunedLoop | None:
        """The loop with its twin's pipeline, if it has a twin and that gives as low an II."""
        with suppress(UnsupportedError):
            twin = self._searched.get(_likeness(builder)) if self._searched else None
            if twin is None or twin.dfg.name == builder.source().name:
                return None
            tuned = _with_same_mapping(builder, twin) or tune(_with_pipeline_of(twin, builder))
            if 0 < _ii(tuned) <= _ii(twin):
                shared = Decision(twin.pipeline, True, None, None, f"as found for {twin.dfg.name}")
                return replace(tuned, decisions=(shared,), saved_cycles=twin.saved_cycles)
        return None


def _likeness(builder: PlanBuilder) -> Hashable:
    """None unless the trip counts are constants: others may differ from copy to copy."""
    nest = builder.source(builder.deepest_counted)
    if not nest.counts or not all(isinstance(count, Const) for count in nest.counts):
        return None
    places = frozenset(node.place for node in builder.source().nodes if node.arrays)
    return (places, nest.counts, builder.plan) if places and all(places) else None


def _with_same_mapping(builder: PlanBuilder, twin: TunedLoop) -> TunedLoop | None:
    """LLVM may have ordered a sum's terms otherwise, or folded a constant of one copy away."""
    assert twin.answer is not None and twin.answer.mapping is not None
    result = builder.build(twin.steps)
    dfg = builder.lowered(result)
    if _structure(dfg) != _structure(twin.dfg):
        return None
    try:
        check(dfg, builder.fabric, twin.answer.mapping)
    except CheckError:
        return None
    answer = replace(twin.answer, seconds=0.0, work=0.0)
    return replace(twin, dfg=dfg, answer=answer, stages=(*result.stages, Stage("lower", dfg)))


def _structure(dfg: Dfg) -> Hashable:
    """All that the bounds on its II rest on."""
    ops = tuple((node.name, node.opcode) for node in dfg.nodes)
    return ops, tuple(dfg.edges()), dfg.orders, dfg.exit


def _with_pipeline_of(twin: TunedLoop, builder: PlanBuilder) -> PlanBuilder:
    reorder = builder.plan.passes.reorder_floats
    passes = PassSettings(twin.steps, default=False, reorder_floats=reorder)
    return PlanBuilder(builder.loop, replace(builder.plan, passes=passes), builder.fabric)


def _ii(tuned: TunedLoop) -> int:
    """0 without a mapping."""
    return tuned.answer.mapping.ii if tuned.answer and tuned.answer.mapping else 0
