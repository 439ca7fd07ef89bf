"""What a run counts of the DMA's transfers, and what it is told that they cost the host."""

from collections.abc import Iterator
from ctypes import sizeof
from dataclasses import dataclass, field
from typing import NamedTuple

from cgra.runtime.native.layout import SpanKind, SpanRecord


class SetUpCycles(NamedTuple):
    """The host's cycles to look up one region of a launch, and to set up one transfer.

    A transfer of several rows costs `dimension` more for each dimension that repeats them. A
    launch that is cut costs `sizing` once, and `value` for each that a further piece is told anew.
    """

    region: int = 0
    transfer: int = 0
    dimension: int = 0
    value: int = 0
    sizing: int = 0


@dataclass(frozen=True)
class TransferEvents:
    """The transfers of one loop's launches, and the time that they took.

    The `count` of them had so many `rows`, of which each starts a new beat.
    `bytes` went to or from the host's memory, and `moved_bytes` from one place in the scratchpad to
    another. With the banks to itself, the DMA would need `busy_cycles` for them all. The array
    stood still for `wait_cycles` to wait for it. The host spent `host_cycles` on setting them up,
    and the array was running in `hidden_cycles` of those.
    """

    count: int = 0
    rows: int = 0
    bytes: int = 0
    moved_bytes: int = 0
    busy_cycles: int = 0
    wait_cycles: int = 0
    host_cycles: int = 0
    hidden_cycles: int = 0


NO_TRANSFERS = TransferEvents()


class ArrayTraffic(NamedTuple):
    """The bytes of one array that a loop's transfers have moved, by their way.

    Of those `fetched` and `written_back`, the `repeated` ones had moved before in the same call.
    """

    array: str
    fetched: int
    written_back: int
    moved: int
    repeated: int


class TimelineSpan(NamedTuple):
    """A stretch of cycles, from `start` up to `end`, that goes to a launch of this `loop`.

    A transfer's has its `bytes`, and the index of its `array` in the loop's manifest. An index
    past the last stands for all objects at once.
    """

    kind: SpanKind
    loop: int
    array: int
    start: int
    end: int
    bytes: int


@dataclass(frozen=True)
class Timeline:
    """The first spans of a run, in the order in which the host asked for them.

    Its time leaves out the host program's own instructions, during which all else stands still.
    """

    records: bytes = field(default=b"", repr=False)

    def __iter__(self) -> Iterator[TimelineSpan]:
        for at in range(0, len(self.records), sizeof(SpanRecord)):
            span = SpanRecord.from_buffer_copy(self.records, at)
            yield TimelineSpan(
                SpanKind(span.kind), span.loop, span.array, span.start, span.end, span.bytes
            )
