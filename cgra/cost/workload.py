"""How often a loop is launched and how long it runs: measured by a profile, or else assumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, prod
from statistics import fmean

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import COPY_RAN, Assumption, Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Scalar, scalar_value
from cgra.runtime.request import LoopProfile
from cgra.runtime.transfers import NO_TRANSFERS, TransferEvents
from cgra.sim.banks import access_bytes
from cgra.sim.residency import Turns

# Stands for a trip count that neither the source nor any data gives. It is a guess: long enough
# for the II to matter most, and short enough for the launch to matter too.
ASSUMED_TRIPS = 256
# Likewise for the data of a kernel: a few arrays of so many words.
ASSUMED_BYTES = 8 << 10

# The live-ins of one launch, by name.
Sample = Mapping[str, int]


@dataclass(frozen=True)
class Workload:
    """The work that a run gives one graph, whatever its mapping.

    `iterations` are the graph's, over all launches. `switches` are the launches that follow another
    loop's. Each loads the configuration, unless the loops' `turns` show that it is still there.
    `samples` are the live-ins of some launches, if there is data.
    `host_cycles` are those that the host spends on the launches and in the nest round them.
    `scratchpad_bytes` are those that the kernel needs, and `peak_bytes` the largest footprint of
    a launch. The `transfers` are timed as if each launch outlasted them. `access_bytes` has the
    size of each of the graph's loads and stores.
    """

    launches: int
    iterations: int
    switches: int
    samples: Sequence[Sample] = ()
    host_cycles: int = 0
    transfers: TransferEvents = NO_TRANSFERS
    peak_bytes: int = 0
    access_bytes: tuple[int, ...] = ()
    scratchpad_bytes: int = ASSUMED_BYTES
    turns: Turns | None = None

    def breaks(self, assumption: Assumption) -> bool:
        """Whether some sampled launch would fail this check."""
        return not all(scalar_value(assumption.holds, sample) for sample in self.samples)


def measured_workload(dfg: Dfg, profile: LoopProfile) -> Workload:
    """Evaluates the graph's trip counts on the profile's samples, of which there must be some."""
    names = [live_in.name for live_in in dfg.live_ins]
    samples = [dict(zip(names, words, strict=True)) for words in profile.samples]
    trips: float = ASSUMED_TRIPS
    if dfg.counts:
        trips = fmean(prod(scalar_value(count, each) for count in dfg.counts) for each in samples)
    if dfg.exit is not None and profile.iterations:
        # The last iteration of an unrolled launch does anything from one copy to all of them.
        copies = 1 + sum(out.name.startswith(COPY_RAN) for out in dfg.live_outs if out.type == "i1")
        trips = max((profile.iterations / profile.launches - 1) / copies + 1, 1)
    return Workload(
        profile.launches + profile.cuts,
        round(profile.launches * trips),
        profile.switches,
        samples,
        transfers=profile.transfers,
        peak_bytes=profile.peak_bytes,
        access_bytes=tuple(access_bytes(node.opcode) for node in dfg.nodes if is_access(node)),
        scratchpad_bytes=profile.scratchpad_bytes,
        turns=profile.turns,
    )


def assumed_workload(
    dfg: Dfg, outer_counts: Sequence[Scalar], source_counts: Sequence[Scalar], unroll: int
) -> Workload:
    """From constants alone.

    `outer_counts` are the trip counts of the levels that the host runs, and `source_counts` those
    of the graph's own levels before they were unrolled.
    """
    launches = _assumed_trips(outer_counts)
    if dfg.counts and all(isinstance(count, Const) for count in dfg.counts):
        trips = _assumed_trips(dfg.counts)
    else:
        source_trips = _assumed_trips(source_counts) if source_counts else ASSUMED_TRIPS
        trips = ceil(source_trips / unroll)
    return Workload(launches, launches * trips, switches=1)


def _assumed_trips(counts: Sequence[Scalar]) -> int:
    return prod(count.bits if isinstance(count, Const) else ASSUMED_TRIPS for count in counts)
