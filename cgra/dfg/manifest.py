"""What the host must know to launch a lowered loop. It says nothing of the loop's ops."""

from collections.abc import Iterator
from dataclasses import dataclass

from cgra.dfg.graph import NO_RESULT, Assumption, Counter, Dfg, MemoryObject
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect
from cgra.dfg.pieces import parts_of
from cgra.dfg.regions import MemoryRegion
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import Type
from cgra.dfg.verify import type_of


@dataclass(frozen=True)
class ManifestLiveOut:
    """A live-out: the array gives a `tapped` value, which the host extends to `type`."""

    name: str
    type: Type
    tapped: Type
    signed: bool


@dataclass(frozen=True)
class Manifest:
    """What the host must know of a loop to launch it.

    `parameters` are the values that the configuration's immediates refer to by index.
    `regions` are what a launch needs in a scratchpad, if the array has one.
    """

    loop: str
    live_ins: tuple[LiveIn, ...]
    live_outs: tuple[ManifestLiveOut, ...]
    counts: tuple[Scalar, ...]
    source_trips: Scalar | None
    parameters: tuple[Scalar, ...]
    arrays: tuple[MemoryObject, ...]
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    regions: tuple[MemoryRegion, ...]
    assumptions: tuple[Assumption, ...]
    host_addresses: bool
    has_exit: bool
    states_regions: bool

    @property
    def results(self) -> tuple[ManifestLiveOut, ...]:
        """The live-outs that the host program takes. Others count iterations or add words."""
        return tuple(out for out in self.live_outs if not out.name.startswith(NO_RESULT))

    @property
    def layout(self) -> tuple[LiveIn, ...]:
        """The bases and pitches of the packed regions, which the runtime supplies."""
        return tuple(live_in for region in self.regions for live_in, _ in region.layout())

    @property
    def region_live_ins(self) -> set[int]:
        """The positions of the live-ins that a launch needs before its transfers can start."""
        needed = set(parts_of((*self.region_words, *(array.pointer for array in self.arrays))))
        return {at for at, live_in in enumerate(self.live_ins) if live_in in needed}

    @property
    def region_words(self) -> tuple[Scalar, ...]:
        return tuple(word for region in self.regions for word in region.words())


def parameters(dfg: Dfg) -> tuple[Scalar, ...]:
    return tuple(dict.fromkeys(s for s in _immediates(dfg) if not isinstance(s, Const)))


def manifest_of(dfg: Dfg) -> Manifest:
    return Manifest(
        loop=dfg.name,
        live_ins=dfg.live_ins,
        live_outs=tuple(
            ManifestLiveOut(out.name, out.type, type_of(dfg, out.value), out.signed)
            for out in dfg.live_outs
        ),
        counts=dfg.counts,
        source_trips=dfg.source_trips,
        parameters=parameters(dfg),
        arrays=dfg.arrays,
        reads=_touched(dfg, "reads"),
        writes=_touched(dfg, "writes"),
        regions=dfg.regions or _whole_objects(dfg),
        assumptions=dfg.assumptions,
        host_addresses=dfg.host_addresses,
        has_exit=dfg.exit is not None,
        states_regions=bool(dfg.regions),
    )


def segments_of(dfg: Dfg) -> dict[str, tuple[int, ...]]:
    """For each array, the entries of a launch's `arrays` that its accesses may go to.

    There is an entry for each array, and after those one for each packed region.
    """
    packed = [region.array for region in dfg.regions if region.base]
    direct = {region.array for region in dfg.regions if not region.base}
    entries = {}
    for index, array in enumerate(dfg.arrays):
        own = [at for at, name in enumerate(packed, len(dfg.arrays)) if name == array.name]
        entries[array.name] = (*own, index) if array.name in direct or not own else tuple(own)
    return entries


def _whole_objects(dfg: Dfg) -> tuple[MemoryRegion, ...]:
    """The regions of a graph that states none, such as one that an earlier release has stored."""
    if dfg.host_addresses:
        return ()
    written = _touched(dfg, "writes")
    used = dict.fromkeys((*_touched(dfg, "reads"), *written))
    return tuple(MemoryRegion(name, "writes" if name in written else "reads") for name in used)


def _immediates(dfg: Dfg) -> Iterator[Scalar]:
    for node in dfg.nodes:
        for operand in node.inputs:
            yield from operand.initial
            if isinstance(operand.source, Counter):
                yield from (operand.source.start, *operand.source.steps)
            elif not isinstance(operand.source, str):
                yield operand.source


def _touched(dfg: Dfg, how: str) -> tuple[str, ...]:
    accesses = [node for node in dfg.nodes if effect(node.opcode) == how]
    return tuple(
        array.name
        for array in dfg.arrays
        if any(array.name in node.arrays or not node.arrays for node in accesses)
    )
