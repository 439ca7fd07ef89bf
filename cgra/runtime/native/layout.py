"""The layout of the memory that a run shares with Python. The C header is generated from it.

Each run maps a file of its own at the same address, and allocates in the same order. So an
object has one address on both sides, and stored pointers compare like any other bytes.
"""

from ctypes import Structure, sizeof
from enum import IntEnum, auto
from typing import Annotated

from cgra.abi import FAULTS, FIRST_OBJECT, LaunchRecord, SegmentRecord, c_struct, record

# The most arguments of a kernel, and the most values or arrays of a launch.
WORDS = 16384
# The most launches of a loop whose live-ins a profile keeps.
SAMPLES = 64
# The most switches whose order a profile keeps.
ORDERED = 16384
# The most spans that a run's timeline keeps: its first ones.
MOST_SPANS = 4096
# The most dimensions of a region, besides its rows' bytes.
MOST_DIMENSIONS = 6
# Each listed change may split a mapping, of which Linux allows 65,530.
MOST_CHANGES = 8192
# An object has a margin on both sides, as wide as itself up to WIDEST_MARGIN, and FENCE more.
# The fence after it holds zeros, so that a library call's overrun shows.
FENCE = 64
WIDEST_MARGIN = 65536
NO_LIMIT = 2**64 - 1


class Event(IntEnum):
    """Why a run has paused or stopped. One that has `VANISHED` could not say."""

    VANISHED = 0
    # The run's ordinary course.
    READY = auto()
    RETURNED = auto()
    LAUNCH = auto()
    PLAN = auto()
    FINISHED = auto()
    EXITED = auto()
    # Faults of the program's own.
    SIGNAL = auto()
    STACK_OVERFLOW = auto()
    OUTSIDE = auto()
    READ_ONLY = auto()
    DIVIDE = auto()
    UNREACHABLE = auto()
    BAD_FREE = auto()
    OVERRUN = auto()
    NO_MEMORY = auto()
    # A launch has failed a check before it began, so the run can go on without it.
    SHARED = auto()
    UNKNOWN = auto()
    ASSUMPTION = auto()
    TOO_BIG = auto()
    TOO_WIDE = auto()
    FLOAT_MODE = auto()
    ERRNO_ACCESSED = auto()
    # The program reads what an earlier launch should have set.
    FLAGS_READ = auto()
    ERRNO_READ = auto()
    # An op has faulted on the array.
    FAULT = auto()


class ObjectKind(IntEnum):
    """Where an object lives. One that is `DEAD` has been freed."""

    DEAD = 0
    STATIC = auto()
    CONSTANT = auto()
    STACK = auto()
    HEAP = auto()


class FloatMode(IntEnum):
    """The bits that say how a program's floating-point mode departs from the default."""

    ROUNDS = 1
    FLUSHES = 2
    TRAPS = 4


class Staging(IntEnum):
    """How launches get their data: `IN_PLACE`, or by transfers, which a profile only counts."""

    IN_PLACE = 0
    COPYING = auto()
    COUNTING = auto()


class SpanKind(IntEnum):
    """What a stretch of the timeline is spent on, and by whom."""

    SET_UP = 0  # the host looks a launch's regions up, or sets a transfer up
    START = auto()  # the host configures and starts the array
    COMPUTE = auto()  # the array runs
    # The DMA's: from the host's memory, back to it, and within the scratchpad.
    FETCH = auto()
    WRITE_BACK = auto()
    MOVE = auto()


@record
class Object(Structure):
    """An argument, global, local array or heap block.

    It owns the `span` bytes from `low`, which leave a margin on both sides of it. A pointer in a
    margin still belongs to the object, though nothing may be accessed there.
    """

    low: int
    span: int
    address: int
    size: int
    kind: int
    site: int  # where it was allocated
    stored: int  # a bit for each type that the checked run stored in it
    next: int  # the next stack object down, or the next free one of its span
    resident: int  # the run's own note of what the scratchpad holds of it


@record
class ArrayRecord(Structure):
    """One of the arrays in a loop's manifest. Those of one `group` may be one object."""

    live_in: int
    group: int
    reads: int
    writes: int
    used: int  # by the array, or by the host in the loop's place
    changed: int  # likewise
    direct: int  # some access counts from its pointer
    seen: int  # the configuration has its pointer, or a value made from it
    skew: int  # its object's simulated address, modulo a row of banks


@record
class RegionRecord(Structure):
    """One of the regions in a loop's manifest, its layout, and the bytes that have moved for it."""

    array: int
    writes: int
    whole: int  # it has no extent, and so no words
    packed: int
    dimensions: int
    alignment: int
    skew: int  # the address of a buffer of its own, modulo a row of banks
    fetched: int
    written_back: int
    moved: int
    repeated: int  # of those fetched or written back
    peak_bytes: int  # its buffer in the loop's largest launch; 0 if it shares another's


@record
class BufferSource(Structure):
    """What one of a launch's segments in the scratchpad is a copy of."""

    object: int
    start: int
    rank: int  # 1 for consecutive bytes


@record
class TransferRecord(Structure):
    """The fields of `TransferEvents`."""

    count: int
    rows: int
    bytes: int
    moved_bytes: int
    busy_cycles: int
    wait_cycles: int
    host_cycles: int
    hidden_cycles: int


@record
class SpanRecord(Structure):
    """A stretch of the timeline."""

    kind: int
    loop: int
    array: int
    start: int
    end: int
    bytes: int


@record
class LoopRecord(Structure):
    """What a run is told about a loop, and what it has counted of its launches."""

    engine: Annotated[int, "cgra_engine"]  # null where Python runs the launch
    live_ins: int
    levels: int
    parameters: int
    array_count: int
    arrays: Annotated[int, "const struct ArrayRecord *"]
    region_count: int
    regions: Annotated[int, "struct RegionRecord *"]
    samples: Annotated[int, "uint64_t *"]
    host_addresses: int
    returns_pointers: int
    has_exit: int
    bank_words: int  # that an iteration's accesses take
    load_cycles: int
    switch_cycles: int
    ii: int
    length: int
    planned: int  # its arrays have their skews
    was_cut: int  # its table has a piece's region words, and not those of a whole launch
    failed: int  # the event of the first check that one of its launches has failed
    loaded_until: int  # `contexts_loaded` after its last load; 0 before the first
    # The fields of `LoopEvents`.
    launches: int
    switches: int
    iterations: int
    array_iterations: int
    cycles: int
    stalls: int
    straddles: int
    transfers: TransferRecord
    peak_bytes: int
    resident_switches: int
    cuts: int


@record
class Change(Structure):
    """Pages that have been written since the two sides were last compared."""

    address: int
    size: int


@record
class Control(Structure):
    """The state of a run, which Python reads at each pause and writes back to resume it."""

    # The checked run keeps these up to date.
    instructions: int
    site: int
    undefined: int
    # The last event, and its details.
    event: int
    code: int
    address: int
    size: int
    object: int
    loop: int
    # The objects.
    top: int
    object_count: int
    live_bytes: int
    object_limit: int
    top_limit: int
    # How to run.
    pauses: int
    microseconds: int
    output_limit: int
    # What rehearses each call of the kernel, what it is given, and whether it left other bytes.
    rehearse: Annotated[int, "cgra_rehearser"]
    rehearsal: int
    rehearsal_differs: int
    # The kernel's calls so far.
    returns: int
    kernel_instructions: int
    kernel_nanoseconds: int
    touched_foreign: int
    jumped: int  # the last call ended without a return
    # Whether changes are to be listed, whether all are, and how many there are.
    tracks: int
    tracked: int
    change_count: int
    # The array.
    iterations_left: int
    address_limit: int
    bank_row: int
    banks: int
    launch_cycles: int
    # The scratchpad: its size, the bytes of it that have an address, and the first of those.
    staging: int
    scratchpad: int
    capacity: int
    origin: int
    packs_objects: int  # only the objects' own bytes count against the size, not their rounding
    scratchpad_top: int  # the bytes from SCRATCHPAD on that have been used
    # The DMA: its width in bytes, 0 where there is none, and in words of the banks.
    beat_bytes: int
    beat_words: int
    dma_setup: int
    overlaps: int
    # The fields of `SetUpCycles`.
    region_cycles: int
    transfer_cycles: int
    dimension_cycles: int
    value_cycles: int
    sizing_cycles: int
    span_count: int
    peak_resident: int  # the most bytes that the scratchpad has held
    resident_contexts: int  # 0 where the array holds one loop at a time
    contexts_loaded: int  # over all loads
    order: Annotated[int, "uint64_t *"]  # the loop of each of a profile's first switches
    ordered: int
    declines: int  # a launch has failed a check, so no further one runs
    loops: Annotated[int, "struct LoopRecord *"]
    launch: LaunchRecord


DATA = FIRST_OBJECT
CONTROL = DATA - (1 << 30)
ARGUMENTS = CONTROL + sizeof(Control)
# What the kernel was last called with, each value as it lies in memory.
PARAMETERS = ARGUMENTS + 8 * WORDS
PARAMETER_BYTES = 64
# A launch's live-ins, counts, parameters and live-outs; then the segment of each of its arrays.
LAUNCH_WORDS = PARAMETERS + PARAMETER_BYTES * WORDS
LAUNCH_ARRAYS = LAUNCH_WORDS + 8 * WORDS
# What the host computes of a launch's regions, and what the runtime answers.
REGION_WORDS = LAUNCH_ARRAYS + 8 * WORDS
LAYOUT_WORDS = REGION_WORDS + 8 * WORDS
# A launch's segments in the scratchpad.
BUFFER_SEGMENTS = LAYOUT_WORDS + 8 * WORDS
BUFFER_SOURCES = BUFFER_SEGMENTS + sizeof(SegmentRecord) * WORDS
SPANS = BUFFER_SOURCES + sizeof(BufferSource) * WORDS
CHANGES = SPANS + sizeof(SpanRecord) * MOST_SPANS
LOOPS = CHANGES + sizeof(Change) * MOST_CHANGES
LOOPS_END = CONTROL + (1 << 24)
TABLE = CONTROL + (1 << 28)
SEGMENTS = CONTROL + (2 << 28)
# From here up to DATA, the addresses are a rehearsal's own.
SPARE = CONTROL + (3 << 28)
END = CONTROL + (1 << 36)
# A scratchpad with no size holds this much. As much again follows it, for planning a layout.
SCRATCHPAD = END
MOST_SCRATCHPAD_BYTES = 1 << 34
FILE_END = SCRATCHPAD + 2 * MOST_SCRATCHPAD_BYTES

_CONSTANTS = """
    WORDS SAMPLES ORDERED MOST_CHANGES FENCE WIDEST_MARGIN MOST_SPANS MOST_DIMENSIONS
    REGION_WORDS LAYOUT_WORDS BUFFER_SEGMENTS BUFFER_SOURCES SPANS SCRATCHPAD
    CONTROL ARGUMENTS LAUNCH_WORDS LAUNCH_ARRAYS CHANGES LOOPS_END TABLE SEGMENTS DATA END
"""
_RECORDS = (
    *(SegmentRecord, LaunchRecord, Object, ArrayRecord, RegionRecord, BufferSource),
    *(TransferRecord, SpanRecord, LoopRecord, Change, Control),
)


def c_header() -> str:
    """The text of `layout.h`."""
    return "\n".join(
        [
            "#include <stdint.h>",
            *(f"#define {name} {globals()[name]}ull" for name in _CONSTANTS.split()),
            f"#define CYCLE_LIMIT {FAULTS.index('cycle-limit')}",
            *map(_c_enum, (Event, ObjectKind, FloatMode, Staging, SpanKind)),
            "struct LaunchRecord;",
            "typedef void (*cgra_engine)(struct LaunchRecord *);",
            "typedef void (*cgra_rehearser)(uint64_t);",
            *map(c_struct, _RECORDS),
        ]
    )


def _c_enum(enum: type[IntEnum]) -> str:
    members = ", ".join(f"{member.name} = {member.value}" for member in enum)
    return f"enum {enum.__name__} {{ {members} }};"


def control_field(name: str) -> str:
    """A pointer to a field of the run's `Control`, as LLVM text."""
    return constant_pointer(CONTROL + getattr(Control, name).offset)


def constant_pointer(address: int) -> str:
    return f"ptr inttoptr (i64 {address} to ptr)"
