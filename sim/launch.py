"""What an engine is given for one launch, and what it gives back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cgra.abi import FaultKind

# More iterations than any launch gets through, and few enough to multiply by II in 64 bits.
ENDLESS = 2**46


@dataclass(frozen=True)
class Segment:
    """An object's bytes, which a launch changes in place, at simulated address `base`."""

    name: str
    base: int
    data: NDArray[np.uint8]
    writable: bool = True


@dataclass(frozen=True)
class Launch:
    """All that one run of a configuration is given.

    `counts` is the trip count of each level, outermost first; with none, only the exit ends it.
    `arrays` gives the segment of each array that instructions refer to. Segments do not overlap.
    `max_cycles` limits the launch's cycles, apart from stalls.
    """

    counts: tuple[int, ...]
    parameters: tuple[int, ...]
    segments: tuple[Segment, ...]
    arrays: tuple[int, ...]
    max_cycles: int

    @property
    def named_segments(self) -> list[Segment]:
        return [self.segments[index] for index in self.arrays]


def copy_of(launch: Launch) -> Launch:
    return replace(launch, segments=tuple(replace(s, data=s.data.copy()) for s in launch.segments))


@dataclass(frozen=True)
class Fault:
    """What stopped a launch on the array.

    The instruction of `unit` in `context` faulted. `address` is that of an access.
    """

    kind: FaultKind
    unit: int
    context: int
    iteration: int
    address: int


@dataclass(frozen=True)
class LaunchOutcome:
    """What a launch gives back, apart from the changes to its segments.

    `cycles` includes `stalls`. After a fault, only the fault means anything.
    `straddles` counts the accesses that touched one bank word more than their size needs.
    On a sequenced array, `executed` counts the runs of each instruction.
    """

    cycles: int
    stalls: int
    iterations: int
    live_outs: tuple[int, ...]
    fault: Fault | None = None
    straddles: int = 0
    executed: tuple[int, ...] = ()
