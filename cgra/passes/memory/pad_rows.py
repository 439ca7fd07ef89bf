"""Idle iterations between the rows of a flattened nest, so that only rows wait for one another.

A nest may store a sum at the end of each row, in an object that the next row reads at indices from
data. The inner loop alone has no dependence, but a modulo schedule gives every iteration the II of
the worst, so each would wait for the store. With k idle iterations at the start of a row, that
recurrence spans k + 1 iterations. The wait is then paid once per row, and nothing is assumed.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.errors import UnsupportedError
from cgra.passes.context import PassContext
from cgra.passes.loop.body_copies import padded
from cgra.passes.loop.replicate import replicate
from cgra.passes.scalar.fold import Fold

# Longer than the recurrences of real loops, which is all that the limit has to be.
_MAX_IDLE = 128


@dataclass(frozen=True)
class PadRows:
    """Start each row of a nest with `idle` iterations, so that only rows wait for a store."""

    # 0 stands for the fewest that reach the lowest II.
    idle: Annotated[int, Field(ge=0, le=_MAX_IDLE)] = 0

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        if len(dfg.counts) < 2 or dfg.exit is not None:
            return dfg
        if not any(order.distance for order in context.orders):
            return dfg
        try:
            idle = self.idle or _fewest_idle(context)
        except UnsupportedError:
            return dfg  # The model cannot run it, and lowering will say why.
        return _padded(idle, context) if idle else dfg


def _fewest_idle(context: PassContext) -> int:
    """0 if no number gains."""

    def mii(idle: int) -> int:
        return context.of(_padded(idle, context)).bounds.lower

    bounds = context.bounds
    if bounds.rec_mii <= bounds.res_mii:
        return 0
    most = min(bounds.rec_mii, _MAX_IDLE)
    lowest = mii(most)
    if lowest >= bounds.lower:
        return 0
    fewest = max((bounds.rec_mii - 1) // lowest, 1)
    idle = min(fewest, most)
    # That guess is mostly right, and each further try lowers a whole graph.
    if mii(idle) > lowest:
        idle = bisect_left(range(most), True, lo=idle + 1, key=lambda idle: mii(idle) <= lowest)
    row = context.dfg.counts[-1]
    # Rows that are known to be short may lose more to idle iterations than they gain.
    is_slower = isinstance(row, Const) and (row.bits + idle) * lowest >= row.bits * bounds.lower
    return 0 if is_slower else idle


def _padded(idle: int, context: PassContext) -> Dfg:
    return Fold().run(replicate(context.dfg, padded(context.dfg.counts, idle)), context)
