"""The records by which a run knows the array, and each loop's arrays and regions."""

from math import lcm

from cgra.dfg.manifest import Manifest
from cgra.dfg.pieces import parts_of
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.runtime.native.layout import (
    MOST_SCRATCHPAD_BYTES,
    NO_LIMIT,
    ArrayRecord,
    Control,
    RegionRecord,
    Staging,
)
from cgra.runtime.request import Mapped, Request
from cgra.sim.banks import access_bytes, least_words
from cgra.sim.scratchpad import beat_bytes, scratchpad_origin
from cgra.sim.validate import is_access

# That of malloc, which a simulated address must keep.
_ALIGNMENT = 16
# A buffer has less than a GRAIN at each end, and a GUARD: see support_footprint.c.
_ROUNDING = 2 * 8 + 64


def describe_array(control: Control, fabric: Fabric, request: Request) -> None:
    memory = fabric.memory
    control.address_limit = min(2**fabric.width, NO_LIMIT)
    control.banks = memory.banks or 0
    control.bank_row = lcm((memory.banks or 1) * memory.bank_bytes, _ALIGNMENT)
    control.launch_cycles = fabric.costs.launch
    control.resident_contexts = fabric.resident_contexts
    control.scratchpad = memory.size or NO_LIMIT
    if not request.is_staged:
        return
    is_run = any(isinstance(loop, Mapped) for loop in request.loops)
    control.staging = Staging.COPYING if is_run else Staging.COUNTING
    control.origin = scratchpad_origin(memory)
    size = memory.size or control.address_limit
    if rounding := _rounding_of_whole_objects(request):
        control.packs_objects = True
        size += rounding
    manifests = (loop.manifest for loop in request.loops if loop.manifest)
    if not memory.size and any(map(_needs_addresses_beyond, manifests)):
        size //= 2
    addresses = max(control.address_limit - control.origin, 0)
    control.capacity = min(size, addresses, MOST_SCRATCHPAD_BYTES)
    control.value_cycles = request.set_up.value
    control.sizing_cycles = request.set_up.sizing
    control.beat_bytes = beat_bytes(fabric)
    if control.beat_bytes:
        control.beat_words = least_words(memory, control.beat_bytes)
        control.dma_setup = fabric.costs.dma_setup
        control.overlaps = fabric.costs.dma_overlap
        control.region_cycles = request.set_up.region
        control.transfer_cycles = request.set_up.transfer
        control.dimension_cycles = request.set_up.dimension


def _needs_addresses_beyond(manifest: Manifest) -> bool:
    """Pointers that are only looked at lie past the scratchpad, if others point into it."""
    arrays = array_records(manifest)
    return any(a.direct for a in arrays) and any(a.seen and not a.direct for a in arrays)


def _rounding_of_whole_objects(request: Request) -> int:
    """The most that buffers add to a launch's objects, if no loop states regions. Otherwise 0.

    Such a mapping, as format 1 has them, was made for objects that lie side by side. It has to fit
    wherever their bytes do.
    """
    manifests = [loop.manifest for loop in request.loops if isinstance(loop, Mapped)]
    if any(manifest.states_regions for manifest in manifests):
        return 0
    return max((_ROUNDING * len(manifest.regions) for manifest in manifests), default=0)


def array_records(manifest: Manifest) -> list[ArrayRecord]:
    groups = [array.group for array in manifest.arrays]
    direct = {region.array for region in manifest.regions if not region.base}
    configured = set(parts_of(manifest.parameters))
    records = []
    for array in manifest.arrays:
        reads = array.name in manifest.reads
        writes = array.name in manifest.writes
        records.append(
            ArrayRecord(
                live_in=manifest.live_ins.index(array.pointer),
                group=groups.index(array.group),
                reads=reads,
                writes=writes,
                used=reads or writes or bool(array.held),
                changed=writes or array.held == "writes",
                direct=array.name in direct,
                seen=array.pointer in configured,
            )
        )
    return records


def region_records(manifest: Manifest) -> list[RegionRecord]:
    arrays = {array.name: index for index, array in enumerate(manifest.arrays)}
    return [
        RegionRecord(
            array=arrays[region.array],
            writes=region.use == "writes",
            whole=region.extent is None,
            packed=region.base is not None,
            dimensions=len(region.extent.dimensions) if region.extent else 0,
            alignment=region.alignment,
        )
        for region in manifest.regions
    ]


def bank_words(fabric: Fabric, configuration: Configuration) -> int:
    """The words that one iteration's accesses take of the banks, if all of them run."""
    return sum(
        least_words(fabric.memory, access_bytes(each.opcode))
        for context in configuration.contexts
        for each in context.instructions
        if is_access(each)
    )
