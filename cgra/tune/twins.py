"""Lets copies of one loop share a search, as a network's layers of one shape do.

Copies of an inlined helper with equal trip counts mostly differ only in their arrays and constants.
So the pipeline that was found for one builds the other, and the same mapping fits.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.errors import CheckError, UnsupportedError
from cgra.mapper.checker import check
from cgra.passes.outcome import Decision, Stage
from cgra.tune.builder import PlanBuilder
from cgra.tune.optimise import TunedLoop


class Twins:
    """The loops that have been searched, by what their copies have in common."""

    def __init__(self) -> None:
        self._searched: dict[Hashable, TunedLoop] = {}

    def add(self, builder: PlanBuilder, tuned: TunedLoop) -> None:
        has_mapping = tuned.answer and tuned.answer.mapping and not tuned.answer.cut_short
        # What an irregular nest gains depends on the other loops in it.
        is_counted = tuned.depth <= builder.deepest_counted
        if has_mapping and is_counted and (likeness := _likeness(builder)):
            self._searched.setdefault(likeness, tuned)

    def shared_with(self, builder: PlanBuilder) -> TunedLoop | None:
        """The loop as its twin is built, if it has one whose mapping passes the checker."""
        with suppress(UnsupportedError, CheckError):
            twin = self._searched.get(_likeness(builder)) if self._searched else None
            if twin is None or twin.answer is None or twin.answer.mapping is None:
                return None
            result = builder.build(twin.steps)
            dfg = builder.lowered(result)
            if dfg.name != twin.dfg.name and _structure(dfg) == _structure(twin.dfg):
                check(dfg, builder.fabric, twin.answer.mapping)
                shared = Decision(twin.pipeline, True, None, None, f"as found for {twin.dfg.name}")
                return replace(
                    twin,
                    dfg=dfg,
                    answer=replace(twin.answer, seconds=0.0, work=0.0),
                    stages=(*result.stages, Stage("lower", dfg)),
                    decisions=(shared,),
                )
        return None


def _likeness(builder: PlanBuilder) -> Hashable:
    """None unless the trip counts are constants: others may differ from copy to copy."""
    nest = builder.source(builder.deepest_counted)
    if not nest.counts or not all(isinstance(count, Const) for count in nest.counts):
        return None
    places = frozenset(node.place for node in builder.source().nodes if node.arrays)
    return (places, nest.counts, builder.plan) if all(places) and places else None


def _structure(dfg: Dfg) -> Hashable:
    """All that the bounds on its II rest on."""
    ops = tuple((node.name, node.opcode) for node in dfg.nodes)
    return ops, tuple(dfg.edges()), dfg.orders, dfg.exit
