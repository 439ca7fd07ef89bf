"""What a host program's run is told about its loops, and what it tells about their launches."""

from collections.abc import Sequence
from ctypes import sizeof
from functools import cached_property
from itertools import zip_longest
from math import lcm
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.abi import FAULTS, SegmentRecord
from cgra.dfg.manifest import Manifest
from cgra.dfg.types import size as size_of
from cgra.errors import InputError
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.runtime.native.layout import (
    LAUNCH_ARRAYS,
    LAUNCH_WORDS,
    LOOPS,
    LOOPS_END,
    NO_LIMIT,
    ORDERED,
    SAMPLES,
    WORDS,
    ArrayRecord,
    LoopRecord,
)
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.request import LoopEvents, LoopProfile, Mapped, StandIn
from cgra.sim.launch import Fault, Launch, LaunchOutcome, Segment

# That of malloc, which a simulated address must keep.
_ALIGNMENT = 16


class LoopTable:
    """Python's view of the loop records in a run's memory, and of its current launch."""

    def __init__(self, run: ChildProcess, loops: Sequence[Mapped | StandIn]) -> None:
        self._run = run
        self._loops = loops
        self._executed: list[tuple[int, ...]] = [()] * len(loops)
        self._free = LOOPS + len(loops) * sizeof(LoopRecord)

    def install(self, fabric: Fabric | None, engines: Sequence[int], iterations: int) -> None:
        """An engine's address is 0 where Python runs the launches. `iterations` bounds them all."""
        control = self._run.control
        control.loops = LOOPS
        control.iterations_left = iterations
        if fabric is not None:
            memory = fabric.memory
            control.address_limit = min(2**fabric.width, NO_LIMIT)
            control.scratchpad = memory.size or NO_LIMIT
            control.bank_row = lcm((memory.banks or 1) * memory.bank_bytes, _ALIGNMENT)
            control.beat_bytes = fabric.costs.dma_bytes_per_cycle or 0
            control.resident_contexts = fabric.resident_contexts
        if any(isinstance(loop, StandIn) for loop in self._loops):
            control.order = self._reserve(8 * ORDERED)
        for index, loop in enumerate(self._loops):
            if isinstance(loop, Mapped):
                assert fabric is not None
                record = self._mapped(loop, fabric)
                record.engine = engines[index]
            else:
                record = self._standing_in(loop)
            self._run.memory.write(LOOPS + index * sizeof(LoopRecord), record)

    def launch(self) -> Launch:
        """The launch at which the run has paused. Its segments are the run's own memory."""
        memory = self._run.memory
        manifest = self._current().manifest
        first = len(manifest.live_ins)
        last = first + len(manifest.counts)
        words = memory.words(LAUNCH_WORDS, last + len(manifest.parameters))
        arrays = self.array_segments()
        names = {index: array.name for array, index in zip(manifest.arrays, arrays, strict=True)}
        segments = tuple(
            Segment(
                names.get(index, f"object {index}"), base, memory.view(data, size), bool(writable)
            )
            for index, (base, size, data, writable) in enumerate(self.segments())
        )
        max_cycles = self._run.control.launch.max_cycles
        return Launch(words[first:last], words[last:], segments, arrays, max_cycles)

    def array_segments(self) -> tuple[int, ...]:
        """The index of the segment of each of the current loop's arrays."""
        return self._run.memory.words(LAUNCH_ARRAYS, len(self._current().manifest.arrays))

    def segments(self) -> list[tuple[int, int, int, int]]:
        """Each one's simulated address, size, host address and whether it is writable."""
        launch = self._run.control.launch
        table = self._run.memory.table(SegmentRecord, launch.segments, launch.segment_count)
        return table.tolist()  # type: ignore[no-any-return]

    def live_ins(self) -> dict[str, int]:
        live_ins = self._current().manifest.live_ins
        words = self._run.memory.words(LAUNCH_WORDS, len(live_ins))
        return {live_in.name: word for live_in, word in zip(live_ins, words, strict=True)}

    def complete(self, outcome: LaunchOutcome) -> None:
        launch = self._run.control.launch
        launch.cycles = outcome.cycles
        launch.stalls = outcome.stalls
        launch.iterations = outcome.iterations
        launch.straddles = outcome.straddles
        self._run.memory.write(launch.live_outs, np.array(outcome.live_outs, np.uint64))
        loop = self._run.control.loop
        counts = zip_longest(self._executed[loop], outcome.executed, fillvalue=0)
        self._executed[loop] = tuple(map(sum, counts))
        if fault := outcome.fault:
            launch.fault = FAULTS.index(fault.kind)
            launch.fault_unit = fault.unit
            launch.fault_context = fault.context
            launch.fault_iteration = fault.iteration
            launch.fault_address = fault.address

    def fault(self) -> Fault:
        launch = self._run.control.launch
        kind = FAULTS[launch.fault] or "cycle-limit"
        place = launch.fault_unit, launch.fault_context
        return Fault(kind, *place, launch.fault_iteration, launch.fault_address)

    def arrays(self) -> NDArray[Any]:
        """The records of the current loop's arrays."""
        record = self.record(self._run.control.loop)
        return self._run.memory.table(ArrayRecord, record.arrays, record.array_count)

    def set_skews(self, skews: Sequence[int]) -> None:
        """Move each array of the current loop by so many bytes against the banks."""
        table = self.arrays()
        table["skew"] = skews
        self._run.memory.write(self.record(self._run.control.loop).arrays, table)

    def record(self, index: int) -> LoopRecord:
        return self._run.memory.record(LoopRecord, LOOPS, index)

    def events(self) -> tuple[LoopEvents, ...]:
        names = LoopEvents.__dataclass_fields__.keys() - {"executed"}
        records = map(self.record, range(len(self._loops)))
        return tuple(
            LoopEvents(**{name: getattr(record, name) for name in names}, executed=executed)
            for record, executed in zip(records, self._executed, strict=True)
        )

    def profile(self, index: int) -> LoopProfile:
        record = self.record(index)
        starts = (record.samples + 8 * record.live_ins * k for k in range(SAMPLES))
        samples = tuple(self._run.memory.words(start, record.live_ins) for start in starts)
        return LoopProfile(
            record.launches,
            samples[: record.launches],
            record.switches,
            transfers=record.transfers,
            beats=record.beats,
            dma_bytes=record.dma_bytes,
            scratchpad_bytes=self._run.control.peak_resident,
            order=self._order,
            iterations=record.iterations,
        )

    @cached_property
    def _order(self) -> tuple[int, ...]:
        control = self._run.control
        return self._run.memory.words(control.order, control.ordered)

    def _current(self) -> Mapped:
        loop = self._loops[self._run.control.loop]
        assert isinstance(loop, Mapped)
        return loop

    def _mapped(self, loop: Mapped, fabric: Fabric) -> LoopRecord:
        manifest = loop.manifest
        configuration = loop.configuration
        given = (*manifest.live_ins, *manifest.counts, *manifest.parameters)
        if len(given) + len(manifest.live_outs) > WORDS:
            raise InputError(f"{manifest.loop}: a launch may pass at most {WORDS:,} values")
        count = len(manifest.arrays)
        static = configuration if isinstance(configuration, Configuration) else None
        return LoopRecord(
            live_ins=len(manifest.live_ins),
            levels=len(manifest.counts),
            parameters=len(manifest.parameters),
            array_count=count,
            arrays=self._arrays(manifest, static),
            host_addresses=manifest.host_addresses,
            returns_pointers=any(result.type == "ptr" for result in manifest.live_outs),
            planned=(fabric.memory.banks or 1) == 1 or manifest.host_addresses or count < 2,
            ii=static.ii if static else configuration.length,
            length=configuration.length,
        )

    def _standing_in(self, loop: StandIn) -> LoopRecord:
        samples = self._reserve(8 * SAMPLES * loop.live_ins)
        record = LoopRecord(live_ins=loop.live_ins, samples=samples)
        if manifest := loop.manifest:
            record.array_count = len(manifest.arrays)
            record.arrays = self._arrays(manifest, None)
            record.host_addresses = manifest.host_addresses
        return record

    def _arrays(self, manifest: Manifest, configuration: Configuration | None) -> int:
        """Writes the arrays' records, and returns their address."""
        groups = [array.group for array in manifest.arrays]
        arrays = self._reserve(len(groups) * sizeof(ArrayRecord))
        for at, array in enumerate(manifest.arrays):
            reads = array.name in manifest.reads
            writes = array.name in manifest.writes
            entry = ArrayRecord(
                live_in=manifest.live_ins.index(array.pointer),
                group=groups.index(array.group),
                reads=reads,
                writes=writes,
                used=reads or writes or bool(array.held),
                changed=writes or array.held == "writes",
                stored_bytes=_stored_bytes(configuration, at) if configuration else 0,
            )
            self._run.memory.write(arrays + at * sizeof(ArrayRecord), entry)
        return arrays

    def _reserve(self, size: int) -> int:
        start = self._free
        self._free = self._free + size
        if self._free > LOOPS_END:
            raise InputError("the kernel has too many loops to offload at once", "set 'loops'")
        return start


def _stored_bytes(configuration: Configuration, array: int) -> int:
    """The most that one iteration writes to this array."""
    return sum(
        size_of(each.opcode.on)
        for context in configuration.contexts
        for each in context.instructions
        if each.opcode.name == "store" and (array in each.arrays or not each.arrays)
    )
