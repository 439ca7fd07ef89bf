"""A guess at where the runtime will lay a launch's regions out, for predicting bank conflicts."""

from collections.abc import Sequence
from math import lcm

from cgra.cost.workload import Sample
from cgra.dfg.regions import MemoryRegion
from cgra.dfg.scalars import scalar_value
from cgra.dfg.types import signed_value
from cgra.models.fabric import Memory

# As in support_boxes.c: the widest access, and the rows of banks from which a row is padded.
_GRAIN = 8
_PADDED_FROM = 4
_ALIGNMENT = 16


def with_packed_layout(sample: Sample, regions: Sequence[MemoryRegion], memory: Memory) -> Sample:
    """Adds the bases and pitches, with each region in a buffer of its own that starts in bank 0."""
    values = dict(sample)
    for region in regions:
        if not region.extent or not region.base:
            continue
        values[region.base.name] = 0
        # What the dimensions so far span in the host's memory, and in the scratchpad.
        reach = scalar_value(region.extent.bytes, sample)
        bytes = _padded(reach, memory)
        strides = [
            (abs(signed_value(scalar_value(each.stride, sample), "i64")), at)
            for at, each in enumerate(region.extent.dimensions)
        ]
        for stride, at in sorted(strides):
            dimension = region.extent.dimensions[at]
            count = scalar_value(dimension.count, sample)
            # Rows that overlap keep their distance.
            pitch = stride if stride < reach else bytes
            values[dimension.pitch.name] = pitch
            bytes = max(bytes, pitch * count)
            reach += stride * max(count - 1, 0)
    return values


def _padded(bytes: int, memory: Memory) -> int:
    banks = memory.banks or 1
    row = lcm(banks * memory.bank_bytes, _ALIGNMENT)
    if banks < 2 or bytes < _PADDED_FROM * row:
        return bytes
    unit = max(row // banks, _GRAIN)
    return bytes + (unit - bytes) % row
