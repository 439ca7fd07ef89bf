"""The failure of a loop whose largest launch outgrows the scratchpad, in figures that add up."""

from collections import Counter

from cgra.dfg.manifest import Manifest
from cgra.models.fabric import Fabric
from cgra.runtime.build.pieces import can_be_cut
from cgra.runtime.process.loop_table import LoopTable
from cgra.runtime.request import FailureKind, LaunchFailure

# So many fit in a line of a message.
_LISTED_ARRAYS = 8


def too_small(table: LoopTable, index: int, manifest: Manifest, fabric: Fabric) -> LaunchFailure:
    rooms = Counter[str]()
    for region, record in zip(manifest.regions, table.regions(index), strict=True):
        rooms[region.array] += int(record["peak_bytes"])
    sizes = (+rooms).most_common()
    whole = tuple(dict.fromkeys(region.array for region in manifest.regions if not region.extent))
    listed = [f"{'all of ' * (name in whole)}{name}: {size:,}" for name, size in sizes]
    if others := sizes[_LISTED_ARRAYS:]:
        listed[_LISTED_ARRAYS:] = [f"others: {sum(size for _, size in others):,}"]
    needed = rooms.total()
    what = "even one iteration of this loop" if can_be_cut(manifest) else "this loop"
    reason = (
        f"{manifest.loop}: {what} needs {needed:,} bytes of data ({', '.join(listed)}), but the "
        f"scratchpad of model '{fabric.name}' holds {fabric.memory.size:,}; "
        f"--set model.memory.size={needed} would do"
    )
    kind = FailureKind.SCRATCHPAD_TOO_SMALL
    return LaunchFailure(index, kind, reason, array_bytes=tuple(sizes), whole=whole)
