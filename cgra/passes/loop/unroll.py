"""Loop unrolling: puts several of the source's iterations into one. `replicate.py` has how."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from cgra.dfg.edit.join_levels import join_levels
from cgra.dfg.formulas import apply, compare
from cgra.dfg.graph import ITERATIONS_RAN, Assumption, Dfg
from cgra.dfg.ops.opcode import Const
from cgra.limits import MAX_GRAPH_NODES, MAX_UNROLL
from cgra.nest.transform.step import ALWAYS_SHOWN
from cgra.passes.context import PassContext, SkipError
from cgra.passes.loop.body_copies import BodyCopies, unrolled, unrolled_in_pairs
from cgra.passes.loop.replicate import replicate
from cgra.passes.scalar.fold import Fold


@dataclass(frozen=True)
class Unroll:
    """Do `factor` iterations in one. Left-over iterations run on the array too."""

    factor: Annotated[int, Field(ge=1, le=MAX_UNROLL)] = field(default=2, metadata=ALWAYS_SHOWN)
    # With an odd factor, left-overs never split copies 1 and 2, 3 and 4 and so on.
    paired: bool = False
    # Take the trip count to be a multiple of the factor, where a launch may check that.
    exact: bool = False

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        factor = self.factor
        if factor == 1:
            return dfg
        if factor * len(dfg.nodes) > MAX_GRAPH_NODES:
            raise SkipError(f"the graph would pass the limit of {MAX_GRAPH_NODES} ops")
        if dfg.exit is not None or dfg.results != dfg.live_outs:
            return Fold().run(_unrolled_to_exit(dfg, factor), context)
        while factor > 1:
            dfg = join_levels(dfg)
            part = _whole_level(dfg, factor) or factor
            if self.exact and dfg.speculative and not isinstance(dfg.counts[-1], Const):
                dfg = _unrolled_exactly(dfg, part)
            else:
                dfg = replicate(dfg, _copies(dfg, part, self.paired))
            # With the level gone, its tests for a first or last iteration are constants.
            dfg = Fold().run(join_levels(dfg), context)
            factor //= part
        return dfg


def _unrolled_to_exit(dfg: Dfg, factor: int) -> Dfg:
    if any(out.name == ITERATIONS_RAN for out in dfg.live_outs):
        raise SkipError("the nest is irregular")
    if len(dfg.counts) > 1:
        raise SkipError("the nest ends on a test")
    # The source's iterations are counted from the copies of one unrolling.
    if dfg.source_trips is not None or dfg.results != dfg.live_outs:
        raise SkipError("a loop that ends on a test can be unrolled only once")
    return replicate(dfg, unrolled(dfg.counts, factor))


def _unrolled_exactly(dfg: Dfg, factor: int) -> Dfg:
    """No copy is ever idle, so none needs a predicate."""
    *outer, trips = dfg.counts
    divides = compare("eq", apply("urem", trips, factor), 0)
    assumption = Assumption(divides, f"its trip count is a multiple of {factor}")
    copies = BodyCopies(factor, (*outer, apply("udiv", trips, factor)), Const("i64", 0), 0)
    return replicate(replace(dfg, assumptions=(*dfg.assumptions, assumption)), copies)


def _whole_level(dfg: Dfg, factor: int) -> int | None:
    """The count of a nest's innermost level, if the factor is a multiple of it."""
    count = dfg.counts[-1]
    if len(dfg.counts) > 1 and isinstance(count, Const) and factor % count.bits == 0:
        return count.bits
    return None


def _copies(dfg: Dfg, factor: int, paired: bool) -> BodyCopies:
    if paired and factor % 2 and len(dfg.counts) == 1:
        return unrolled_in_pairs(dfg.counts[0], factor)
    return unrolled(dfg.counts, factor)
