"""How a mapping, and the mapper's options and answer, stand in saved mappings and logs.

The fields of these classes are keys of users' files, so they never change with the mapper. When the
mapper's own types do, only the `of` and `load` methods follow. A key that is added needs a default,
for the files that lack it. Any other change is a migration of each format that uses the class.
"""

from dataclasses import dataclass, field
from typing import Literal, Self

from cgra.mapper.answer import (
    AccessPattern,
    Bounds,
    Cause,
    LaunchAccesses,
    MapAnswer,
    MapOptions,
    Tie,
)
from cgra.mapper.mapping import Hop, Mapping, Placement

_CAUSES = {
    "minimum": Cause.MINIMUM,
    "PEs": Cause.PES,
    "{op} PEs": Cause.OP_PES,
    "unpipelined {op}": Cause.UNPIPELINED,
    "memory ports": Cause.MEMORY_PORTS,
    "links": Cause.LINKS,
    "wiring": Cause.WIRING,
    "registers": Cause.REGISTERS,
    "moves": Cause.MOVES,
    "recurrence": Cause.RECURRENCE,
    "routed recurrence": Cause.ROUTED_RECURRENCE,
    "memory recurrence": Cause.MEMORY_RECURRENCE,
}
_CAUSE_NAMES = {cause: name for name, cause in _CAUSES.items()}


@dataclass(frozen=True)
class StoredPlacement:
    """An op's unit and issue time, in a file."""

    unit: int
    time: int


@dataclass(frozen=True)
class StoredHop:
    """One step of a value's route, in a file."""

    signal: int
    time: int
    source: int


@dataclass(frozen=True)
class StoredMapping:
    """A loop's entry under `mappings`, which users may edit and other mappers write."""

    ii: int
    placements: dict[str, StoredPlacement]
    routes: dict[str, tuple[StoredHop, ...]]
    reads: dict[str, tuple[int | None, ...]]

    @classmethod
    def of(cls, mapping: Mapping) -> Self:
        return cls(
            ii=mapping.ii,
            placements={
                op: StoredPlacement(placement.unit, placement.time)
                for op, placement in mapping.placements.items()
            },
            routes={
                op: tuple(StoredHop(hop.signal, hop.time, hop.source) for hop in hops)
                for op, hops in mapping.routes.items()
            },
            reads=dict(mapping.reads),
        )

    def load(self) -> Mapping:
        return Mapping(
            ii=self.ii,
            placements={
                op: Placement(placement.unit, placement.time)
                for op, placement in self.placements.items()
            },
            routes={
                op: tuple(Hop(hop.signal, hop.time, hop.source) for hop in hops)
                for op, hops in self.routes.items()
            },
            reads=self.reads,
        )


@dataclass(frozen=True)
class StoredPattern:
    """Where an access lies among the banks, in a log's `call` line."""

    op: str
    buffer: int
    bytes: int
    addresses: tuple[int, ...]
    steps: tuple[int, ...]


@dataclass(frozen=True)
class StoredAccesses:
    """What a launch asks of the banks, in a log's `call` line."""

    trips: int
    patterns: tuple[StoredPattern, ...]

    @classmethod
    def of(cls, accesses: LaunchAccesses) -> Self:
        patterns = (
            StoredPattern(p.op, p.buffer, p.bytes, p.addresses, p.steps) for p in accesses.patterns
        )
        return cls(accesses.trips, tuple(patterns))

    def load(self) -> LaunchAccesses:
        patterns = (
            AccessPattern(p.op, p.buffer, p.bytes, p.addresses, p.steps) for p in self.patterns
        )
        return LaunchAccesses(self.trips, tuple(patterns))


@dataclass(frozen=True)
class StoredOptions:
    """What the mapper was asked, in a log's `call` line."""

    time_limit: float = 30.0
    seed: int = 0
    ii: int | None = None
    max_ii: int | None = None
    pins: dict[str, tuple[int, int]] = field(default_factory=dict)
    shorten: float | None = None
    work: float | None = None
    first_only: bool = False
    method: Literal["auto", "exact"] = "auto"
    accesses: StoredAccesses | None = None

    @classmethod
    def of(cls, options: MapOptions) -> Self:
        return cls(
            time_limit=options.time_limit,
            seed=options.seed,
            ii=options.ii,
            max_ii=options.max_ii,
            pins=dict(options.pins),
            shorten=options.shorten,
            work=options.work,
            first_only=options.first_only,
            method=options.method,
            accesses=StoredAccesses.of(options.accesses) if options.accesses else None,
        )

    def load(self) -> MapOptions:
        return MapOptions(
            time_limit=self.time_limit,
            seed=self.seed,
            ii=self.ii,
            max_ii=self.max_ii,
            pins=self.pins,
            shorten=self.shorten,
            work=self.work,
            first_only=self.first_only,
            method=self.method,
            accesses=self.accesses.load() if self.accesses else None,
        )


@dataclass(frozen=True)
class StoredTie:
    """One limit that sets a loop's bound, in a file."""

    cause: str
    name: str


@dataclass(frozen=True)
class StoredBounds:
    """A loop's lower bounds on II, in a file. The first release wrote no `ties`."""

    res_mii: int
    rec_mii: int
    lower: int
    cause: str
    explanation: str
    recurrence: tuple[str, ...]
    critical_path: int
    ties: tuple[StoredTie, ...] = ()

    @classmethod
    def of(cls, bounds: Bounds) -> Self:
        return cls(
            res_mii=bounds.res_mii,
            rec_mii=bounds.rec_mii,
            lower=bounds.lower,
            cause=bounds.cause,
            explanation=bounds.explanation,
            recurrence=bounds.recurrence,
            critical_path=bounds.critical_path,
            ties=tuple(StoredTie(_CAUSE_NAMES[tie.cause], tie.name) for tie in bounds.ties),
        )

    def load(self) -> Bounds:
        # A later release may know more kinds of limit. `explanation` still tells them all.
        ties = self.ties if all(tie.cause in _CAUSES for tie in self.ties) else ()
        return Bounds(
            res_mii=self.res_mii,
            rec_mii=self.rec_mii,
            lower=self.lower,
            cause=self.cause,
            explanation=self.explanation,
            recurrence=self.recurrence,
            critical_path=self.critical_path,
            ties=tuple(Tie(_CAUSES[tie.cause], tie.name) for tie in ties),
        )


@dataclass(frozen=True)
class StoredAnswer:
    """What the mapper answered, in a file. `mapping` is always null, since it is stored apart."""

    status: Literal["mapped", "impossible", "not-found"]
    mapping: None
    bounds: StoredBounds
    seconds: float
    reason: str = ""
    cut_short: bool = False
    work: float = 0.0

    @classmethod
    def of(cls, answer: MapAnswer) -> Self:
        return cls(
            status=answer.status,
            mapping=None,
            bounds=StoredBounds.of(answer.bounds),
            seconds=answer.seconds,
            reason=answer.reason,
            cut_short=answer.cut_short,
            work=answer.work,
        )

    def load(self, mapping: StoredMapping | None) -> MapAnswer:
        return MapAnswer(
            status=self.status,
            mapping=mapping.load() if mapping else None,
            bounds=self.bounds.load(),
            seconds=self.seconds,
            reason=self.reason,
            cut_short=self.cut_short,
            work=self.work,
        )
