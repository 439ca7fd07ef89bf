"""What the mapper is asked, and what it answers."""

from collections import abc
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from cgra.mapper.mapping import Mapping

Status = Literal["mapped", "impossible", "not-found"]
Method = Literal["auto", "exact"]

# Counted work ends at this share of the time limit, so that a machine which is three times slower
# gives the same mapping.
WORK_PER_SECOND = 0.3


@dataclass(frozen=True)
class AccessPattern:
    """Where a load or store of so many `bytes` lies among the banks, at some points of a run.

    For each point it has its address, and its step to the next iteration. Both are modulo a row of
    banks. All accesses of a loop have the same points. Those of one `buffer` move against the
    banks together, when a run chooses offsets.
    """

    op: str
    buffer: int
    bytes: int
    addresses: tuple[int, ...]
    steps: tuple[int, ...]


@dataclass(frozen=True)
class LaunchAccesses:
    """What a launch of about `trips` iterations is expected to ask of the banks."""

    trips: int
    patterns: tuple[AccessPattern, ...]


@dataclass(frozen=True)
class MapOptions:
    """The settings of one call of the mapper.

    `time_limit` is in seconds per loop, and `pins` fixes ops to PEs by name.
    `ii` asks for exactly that II, and `max_ii` gives up above it. `shorten` is the effort, in
    seconds, to spend on a shorter schedule; by default it is brief.
    `work` limits the counted effort, in nominal seconds; by default it follows from the time limit.
    `first_only` is the least effort: one quick climb from the bound, and its first mapping.
    `method` is `exact` to search with CP-SAT alone. With `accesses`, the schedule avoids stalls.
    """

    time_limit: float = 30.0
    seed: int = 0
    ii: int | None = None
    max_ii: int | None = None
    pins: abc.Mapping[str, tuple[int, int]] = field(default_factory=dict)
    shorten: float | None = None
    work: float | None = None
    first_only: bool = False
    method: Method = "auto"
    accesses: LaunchAccesses | None = None


class Cause(StrEnum):
    """The kinds of limit on II. Each value is the pattern of its name in a result."""

    MINIMUM = "minimum"
    PES = "PEs"
    OP_PES = "{op} PEs"
    UNPIPELINED = "unpipelined {op}"
    MEMORY_PORTS = "memory ports"
    LINKS = "links"
    WIRING = "wiring"
    REGISTERS = "registers"
    MOVES = "moves"
    RECURRENCE = "recurrence"
    ROUTED_RECURRENCE = "routed recurrence"
    MEMORY_RECURRENCE = "memory recurrence"

    @property
    def is_recurrence(self) -> bool:
        return self in (Cause.RECURRENCE, Cause.ROUTED_RECURRENCE, Cause.MEMORY_RECURRENCE)


@dataclass(frozen=True)
class Tie:
    """One of the limits that equal a loop's bound. `name` is for people, as in `mul PEs`."""

    cause: Cause
    name: str


@dataclass(frozen=True)
class Bounds:
    """A loop's lower bounds on II, and what sets them.

    `lower` holds for every schedule, and `ties` are all the limits that set it.
    `cause` is the first one's name, and is only for show. `explanation` gives them all at length,
    with the way to lift them. `recurrence` is the critical cycle's nodes, and `critical_path` the
    length of the shortest conceivable schedule. A stored answer may have no `ties`.
    """

    res_mii: int
    rec_mii: int
    lower: int
    cause: str
    explanation: str
    recurrence: tuple[str, ...]
    critical_path: int
    ties: tuple[Tie, ...] = ()

    @property
    def first_cause(self) -> Cause | None:
        return self.ties[0].cause if self.ties else None

    @property
    def by_recurrence(self) -> bool:
        return self.first_cause is not None and self.first_cause.is_recurrence

    @property
    def names(self) -> str:
        """Every limit that ties, as in `memory PEs, float PEs`."""
        return ", ".join(tie.name for tie in self.ties) or self.cause


@dataclass(frozen=True)
class MapAnswer:
    """The mapper's result for one graph: a mapping, or the reason why there is none.

    `impossible` is a proof; `not-found` only means that the budget ran out.
    A mapping here has passed the checker. `reason` says why there is none, or why its II is
    above the bound. `cut_short` is set when the clock or Ctrl-C ended the search, so that the
    same seed might give another mapping. `work` is the counted effort, in nominal seconds.
    """

    status: Status
    mapping: Mapping | None
    bounds: Bounds
    seconds: float
    reason: str = ""
    cut_short: bool = False
    work: float = 0.0

    @property
    def optimal(self) -> bool:
        return self.mapping is not None and self.mapping.ii == self.bounds.lower
