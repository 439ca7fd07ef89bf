"""The live-ins that the runtime supplies to a launch, besides those of the host program.

Each has a default, with which the graph runs as it stands on the host's own memory.
"""

from collections.abc import Mapping

from cgra.dfg.graph import Dfg
from cgra.dfg.scalars import LiveIn, Scalar, scalar_value


def supplied(dfg: Dfg) -> dict[LiveIn, Scalar]:
    """Each with its default, which may use those before it."""
    return dict(pair for region in dfg.regions for pair in region.layout())


def with_defaults(dfg: Dfg, live_ins: Mapping[str, int]) -> dict[str, int]:
    """The values of all live-ins, by name. Those that are given stay as they are."""
    values = dict(live_ins)
    for live_in, default in supplied(dfg).items():
        if live_in.name not in values:
            values[live_in.name] = scalar_value(default, values)
    return values
