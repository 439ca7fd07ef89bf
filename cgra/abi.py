"""Records that Python shares with machine code, and the one of them that an engine is given.

Each record is declared once, as a class whose fields are 64-bit words. Python reads it through
ctypes, and C is compiled against `c_struct` of it, so the two cannot drift apart.
"""

from ctypes import Structure, c_uint64
from inspect import get_annotations
from typing import Annotated, Literal, TypeVar, get_args

Record = TypeVar("Record", bound=Structure)

# Where a run's objects start: far from where Linux puts a process's code, heap and libraries.
FIRST_OBJECT = (1 << 37) + (1 << 30)

FaultKind = Literal["outside", "read-only", "divide", "cycle-limit", "unaligned"]
# By their numbers in `LaunchRecord.fault`.
FAULTS: tuple[FaultKind | None, ...] = (None, *get_args(FaultKind))


def record(cls: type[Record]) -> type[Record]:
    """Lays a class out. A field is an `int`, an `Annotated[int, "its C type"]` or a record."""
    cls._fields_ = [
        (name, field if _is_record(field) else c_uint64)
        for name, field in get_annotations(cls).items()
    ]
    return cls


def c_struct(cls: type[Structure]) -> str:
    fields = [f"  {_c_type(field)} {name};" for name, field in get_annotations(cls).items()]
    return "\n".join([f"struct {cls.__name__} {{", *fields, "};"])


def _is_record(field: object) -> bool:
    return isinstance(field, type) and issubclass(field, Structure)


def _c_type(field: type) -> str:
    if _is_record(field):
        return f"struct {field.__name__}"
    return "uint64_t" if field is int else str(get_args(field)[1])


@record
class SegmentRecord(Structure):
    """An object's `size` bytes at `data`, which the array sees at the simulated address `base`."""

    base: int
    size: int
    data: Annotated[int, "uint8_t *"]
    writable: int


@record
class LaunchRecord(Structure):
    """A `Launch` and its `LaunchOutcome`, as the native engine takes and fills them."""

    # Given by the host. Segments are in order of base.
    levels: int
    counts: Annotated[int, "const uint64_t *"]
    parameters: Annotated[int, "const uint64_t *"]
    segment_count: int
    segments: Annotated[int, "const struct SegmentRecord *"]
    arrays: Annotated[int, "const uint64_t *"]
    max_cycles: int
    # Filled by the engine.
    live_outs: Annotated[int, "uint64_t *"]
    cycles: int
    stalls: int
    iterations: int
    fault: int
    fault_unit: int
    fault_context: int
    fault_iteration: int
    fault_address: int
    straddles: int


LAUNCH_FIELDS = tuple(get_annotations(LaunchRecord))
