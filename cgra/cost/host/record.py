"""What costing a kernel for a host is given, and what it finds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cgra.dfg.manifest import Manifest
from cgra.errors import CgraError
from cgra.frontend.cfg import Loop
from cgra.frontend.extract.loops import SourceLoop


class NotCostedError(CgraError):
    """A kernel has no figure for this host. The message says why."""


class Offload(NamedTuple):
    """A loop on the array, with `depth` levels of its nest, and the `shared` arrays as one."""

    loop: SourceLoop
    depth: int
    shared: Sequence[tuple[str, str]]
    manifest: Manifest


@dataclass(frozen=True)
class HostWork:
    """What the host core does in some part of a kernel.

    `accesses` are its loads and stores, with a word's worth of a `memcpy` as one of each.
    `emulated` has `float` and `double` if it computes with them in software.
    """

    cycles: int = 0
    accesses: int = 0
    emulated: frozenset[str] = frozenset()

    def __add__(self, other: HostWork) -> HostWork:
        return HostWork(
            self.cycles + other.cycles,
            self.accesses + other.accesses,
            self.emulated | other.emulated,
        )


@dataclass(frozen=True)
class HostShare:
    """One part of a kernel, on the `cpu` alone and on the `host` beside the array."""

    cpu: HostWork = HostWork()
    host: HostWork = HostWork()


@dataclass(frozen=True)
class HostCost:
    """The host's work in all the kernel's calls of one trial. `loops` and `rest` add up to it.

    `loops` has each innermost loop by name. For one on the array, `cpu` is all the levels that its
    graph covers, and `host` is its launches. `rest` is outer loops and the code outside all loops.
    `nests` has the CPU's work in each loop's nest at depth 1, 2 and so on, wherever that runs.
    For an outer level that launches loops, it has the host's work.
    `outer` has the part of the host's `rest` that is in each outer loop.
    `around` has the part of `rest` that is in each whole nest, by the name of its first loop.
    `scheduled_cycles` are the CPU's alone on the transformed nests, if there is a schedule.
    """

    loops: Mapping[str, HostShare]
    rest: HostShare
    nests: Mapping[str, tuple[HostWork, ...]]
    outer: Mapping[Loop, HostWork]
    around: Mapping[str, HostShare]
    scheduled_cycles: int | None = None

    @property
    def cpu(self) -> HostWork:
        return sum((share.cpu for share in self.loops.values()), self.rest.cpu)

    @property
    def host(self) -> HostWork:
        return sum((share.host for share in self.loops.values()), self.rest.host)
