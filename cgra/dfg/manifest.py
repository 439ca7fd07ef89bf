"""What the host must know to launch a lowered loop. It says nothing of the loop's ops."""

from collections.abc import Iterator
from dataclasses import dataclass

from cgra.dfg.graph import COPY_RAN, Assumption, Counter, Dfg, MemoryObject
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import Type
from cgra.dfg.upper_words import UPPER_WORD


@dataclass(frozen=True)
class ManifestLiveOut:
    """A live-out: the array gives a `tapped` value, which the host extends to `type`."""

    name: str
    type: Type
    tapped: Type
    signed: bool


@dataclass(frozen=True)
class Stream:
    """The addresses of one load or store; `Manifest.counts` has each level's count."""

    node: str
    arrays: tuple[str, ...]
    writes: bool
    addresses: Counter


@dataclass(frozen=True)
class Manifest:
    """What the host must know of a loop to launch it.

    `parameters` are the values that the configuration's immediates refer to by index.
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
    streams: tuple[Stream, ...]
    assumptions: tuple[Assumption, ...]
    host_addresses: bool

    @property
    def results(self) -> tuple[ManifestLiveOut, ...]:
        """The live-outs that the host program takes. Others count iterations or add words."""
        return tuple(
            out for out in self.live_outs if not out.name.startswith((COPY_RAN, UPPER_WORD))
        )


def parameters(dfg: Dfg) -> tuple[Scalar, ...]:
    return tuple(dict.fromkeys(s for s in _immediates(dfg) if not isinstance(s, Const)))


def manifest_of(dfg: Dfg) -> Manifest:
    return Manifest(
        loop=dfg.name,
        live_ins=dfg.live_ins,
        live_outs=tuple(
            ManifestLiveOut(
                out.name, out.type, dfg.by_name[str(out.value.source)].opcode.type, out.signed
            )
            for out in dfg.live_outs
        ),
        counts=dfg.counts,
        source_trips=dfg.source_trips,
        parameters=parameters(dfg),
        arrays=dfg.arrays,
        reads=_touched(dfg, "reads"),
        writes=_touched(dfg, "writes"),
        streams=tuple(
            Stream(node.name, node.arrays, effect(node.opcode) == "writes", operand.source)
            for node in dfg.nodes
            for operand in node.operands
            if isinstance(operand.source, Counter)
        ),
        assumptions=dfg.assumptions,
        host_addresses=dfg.host_addresses,
    )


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
