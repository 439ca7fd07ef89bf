"""Hands one level's tasks to the placer in C, and takes its schedule back."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from ctypes import Structure, addressof, byref, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from cgra.abi import c_struct, record
from cgra.codegen.place.tasks import PLACES, InputKind, Role, Task, TaskInput, Window
from cgra.codegen.words.word import ProgramWord
from cgra.limits import MAX_SEQUENCED_PES
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import ACCESSES, MODEL_OPS, MOST_INSTRUCTIONS, Mnemonic
from cgra.models.sequenced.legality import register_count
from cgra.native_code import native_library

# No program holds more: 16 PEs have 512 places for an op, and moves need some of them.
MOST_TASKS = 512
MOST_EDGES = 4 * MOST_TASKS
# The latest time at which a value may be read, counted from its iteration's start.
MOST_TIME = 4 * MOST_INSTRUCTIONS
# The time of a route's step at which an invariant stays through the whole loop.
ALWAYS = -MOST_TIME

Signed = Annotated[int, "int64_t"]


@record
class TaskRecord(Structure):
    """A task as the placer sees it. `stream` is 1 to own a column's reads, and 2 its writes."""

    role: int
    pes: int
    earliest: Signed
    latest: Signed
    location: Signed
    cycles: Signed
    is_access: Signed
    stream: Signed


@record
class EdgeRecord(Structure):
    """An input of a task, `lag` instructions later. A negative source is an invariant."""

    source: Signed
    target: Signed
    lag: Signed
    kind: int


@record
class PlacerRecord(Structure):
    """A job of the placer. After its first legal schedule, it spends at most `polish` more work."""

    rows: int
    cols: int
    registers: int
    shared_bus: int
    slots: int
    inner_slot: Signed
    overwritten: Annotated[int, "const uint8_t *"]
    task_count: int
    tasks: Annotated[int, "const struct TaskRecord *"]
    edge_count: int
    edges: Annotated[int, "const struct EdgeRecord *"]
    target_cycles: int
    allowance: int
    polish: int
    seed: int
    # Filled by the placer: each task's PE and time, and each step's edge, location and time.
    cycles: int
    work: int
    sites: Annotated[int, "int32_t *"]
    step_count: int
    steps: Annotated[int, "int32_t *"]


_CONSTANTS = {
    "MOST_PES": MAX_SEQUENCED_PES,
    "MOST_TASKS": MOST_TASKS,
    "MOST_EDGES": MOST_EDGES,
    "MOST_TIME": MOST_TIME,
    "MOST_SLOTS": MOST_INSTRUCTIONS + 1,
    "PLACES": PLACES,
    "ALWAYS": ALWAYS,
    **{member.name: member.value for member in (*Role, *InputKind)},
}
_HEADER = "\n".join(
    [
        "enum {" + ", ".join(f"{name} = {number}" for name, number in _CONSTANTS.items()) + "};",
        *map(c_struct, (TaskRecord, EdgeRecord, PlacerRecord)),
    ]
)


@dataclass(frozen=True)
class Frame:
    """The instructions that a level's tasks may use: `slots` of them, which repeat in a loop.

    An inner loop counts as one slot, `inner_slot`, and leaves nothing in the locations that are
    `overwritten`.
    """

    slots: int
    windows: Mapping[Task, Window]
    inner_slot: int | None = None
    overwritten: Collection[int] = ()


@dataclass(frozen=True)
class PlacerBudget:
    """The work that one placement may take, and the cycles at which it stops improving."""

    allowance: int
    polish: int = 0
    target_cycles: int = MOST_TIME * MAX_SEQUENCED_PES
    seed: int = 0


@dataclass(frozen=True)
class PlacedLevel:
    """Each task's PE and time, and each input's route: locations and times, from the use back."""

    frame: Frame
    pes: Mapping[Task, int]
    times: Mapping[Task, int]
    routes: Mapping[TaskInput, Sequence[tuple[int, int]]]
    cycles: int


def stall_cycles(op: Mnemonic, fabric: Fabric) -> int:
    assert fabric.sequencer is not None
    return fabric.sequencer.stalls.get(MODEL_OPS.get(op, ""), 1)


def place_level(
    frame: Frame, fabric: Fabric, budget: PlacerBudget
) -> tuple[PlacedLevel | None, int]:
    """The best schedule that was found, if any, and the work that it took."""
    assert fabric.sequencer is not None
    tasks = list(frame.windows)
    inputs = [(task, input) for task in tasks for input in task.inputs if input.is_routed]
    reads = (frame.windows[task].latest + input.distance * frame.slots for task, input in inputs)
    if len(tasks) > MOST_TASKS or len(inputs) > MOST_EDGES or max(reads, default=0) > MOST_TIME:
        return None, 0
    task_table = (TaskRecord * len(tasks))(*(_task_record(task, frame, fabric) for task in tasks))
    edge_table = (EdgeRecord * len(inputs))(*_edge_records(tasks, inputs, frame.slots))
    overwritten = np.zeros(fabric.rows * fabric.cols * PLACES, np.uint8)
    overwritten[list(frame.overwritten)] = 1
    sites = np.zeros((len(tasks), 2), np.int32)
    steps = np.zeros((len(inputs) * 3 * MOST_TIME, 3), np.int32)
    job = PlacerRecord(
        rows=fabric.rows,
        cols=fabric.cols,
        registers=register_count(fabric),
        shared_bus=fabric.sequencer.shared_bus,
        slots=frame.slots,
        inner_slot=-1 if frame.inner_slot is None else frame.inner_slot,
        overwritten=overwritten.ctypes.data,
        task_count=len(tasks),
        tasks=addressof(task_table),
        edge_count=len(inputs),
        edges=addressof(edge_table),
        target_cycles=budget.target_cycles,
        allowance=budget.allowance,
        polish=budget.polish,
        seed=budget.seed,
        sites=sites.ctypes.data,
        steps=steps.ctypes.data,
    )
    _run(job)
    if not job.cycles:
        return None, job.work
    routes = defaultdict(list)
    for edge, location, time in steps[: job.step_count].tolist():
        routes[inputs[edge][1]].append((location, time))
    pes = dict(zip(tasks, sites[:, 0].tolist(), strict=True))
    times = dict(zip(tasks, sites[:, 1].tolist(), strict=True))
    return PlacedLevel(frame, pes, times, dict(routes), job.cycles), job.work


def _run(job: PlacerRecord) -> None:
    library = native_library(Path(__file__).with_suffix(".c"), _HEADER)
    library.placer_bytes.restype = c_uint64
    state = np.zeros(library.placer_bytes(), np.uint8)
    library.run(c_void_p(state.ctypes.data), byref(job))


def _task_record(task: Task, frame: Frame, fabric: Fabric) -> TaskRecord:
    return TaskRecord(
        role=task.role,
        pes=sum(1 << pe for pe in task.pes),
        earliest=frame.windows[task].earliest,
        latest=frame.windows[task].latest,
        location=task.location,
        cycles=stall_cycles(task.op, fabric),
        is_access=task.op in ACCESSES,
        stream=(1 if task.op is Mnemonic.LWD else 2) if task.owns_stream else 0,
    )


def _edge_records(
    tasks: Sequence[Task], inputs: Sequence[tuple[Task, TaskInput]], slots: int
) -> list[EdgeRecord]:
    numbers: dict[Task | ProgramWord | int, int] = {
        task: number for number, task in enumerate(tasks)
    }
    for _, input in inputs:
        numbers.setdefault(input.source, len(tasks) - len(numbers) - 1)
    return [
        EdgeRecord(numbers[input.source], numbers[task], input.distance * slots, input.kind)
        for task, input in inputs
    ]
