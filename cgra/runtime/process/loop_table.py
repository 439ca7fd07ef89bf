"""What a host program's run is told about its loops, and what it tells about their launches."""

from collections.abc import Iterator, Sequence
from ctypes import Structure, sizeof
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgra.abi import FAULTS, SegmentRecord
from cgra.dfg.manifest import Manifest
from cgra.errors import InputError
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.runtime.native.layout import (
    BUFFER_SOURCES,
    LAUNCH_ARRAYS,
    LAUNCH_WORDS,
    LAYOUT_WORDS,
    LOOPS,
    LOOPS_END,
    ORDERED,
    SAMPLES,
    SPANS,
    WORDS,
    ArrayRecord,
    BufferSource,
    LoopRecord,
    RegionRecord,
    SpanRecord,
    Staging,
)
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.process.records import array_records, bank_words, describe_array, region_records
from cgra.runtime.request import CpuLoop, LoopEvents, LoopProfile, Mapped, Request
from cgra.runtime.transfers import ArrayTraffic, Timeline, TransferEvents
from cgra.sim.launch import Fault, Launch, LaunchOutcome, Segment


class LoopTable:
    """Python's view of the loop records in a run's memory, and of its current launch."""

    def __init__(self, run: ChildProcess, loops: Sequence[Mapped | CpuLoop]) -> None:
        self._run = run
        self._loops = loops
        self._executed: list[tuple[int, ...]] = [()] * len(loops)
        self._free = LOOPS + len(loops) * sizeof(LoopRecord)

    def install(self, request: Request, engines: Sequence[int], iterations: int) -> None:
        """An engine's address is 0 where Python runs the launches. `iterations` bounds them all."""
        control = self._run.control
        control.loops = LOOPS
        control.iterations_left = iterations
        fabric = request.fabric
        if fabric is not None:
            describe_array(control, fabric, request)
        if any(isinstance(loop, CpuLoop) for loop in self._loops):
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
        owners = [array.name for array in manifest.arrays]
        owners += [region.array for region in manifest.regions if region.base]
        names = dict(zip(arrays, owners, strict=True))
        segments = tuple(
            Segment(
                names.get(index, f"object {index}"), base, memory.view(data, size), bool(writable)
            )
            for index, (base, size, data, writable) in enumerate(self.segments())
        )
        max_cycles = self._run.control.launch.max_cycles
        return Launch(words[first:last], words[last:], segments, arrays, max_cycles)

    def array_segments(self) -> tuple[int, ...]:
        """The index of the segment of each of the current loop's arrays and packed regions."""
        manifest = self._current().manifest
        packed = sum(region.base is not None for region in manifest.regions)
        return self._run.memory.words(LAUNCH_ARRAYS, len(manifest.arrays) + packed)

    def segments(self) -> list[tuple[int, int, int, int]]:
        """Each one's simulated address, size, host address and whether it is writable."""
        launch = self._run.control.launch
        table = self._run.memory.table(SegmentRecord, launch.segments, launch.segment_count)
        return table.tolist()  # type: ignore[no-any-return]

    def live_ins(self) -> dict[str, int]:
        manifest = self._current().manifest
        live_ins = (*manifest.live_ins, *manifest.layout)
        words = self._run.memory.words(LAUNCH_WORDS, len(manifest.live_ins))
        words += self._run.memory.words(LAYOUT_WORDS, len(manifest.layout))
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

    def regions(self, index: int) -> NDArray[Any]:
        """The records of a loop's regions."""
        record = self.record(index)
        return self._run.memory.table(RegionRecord, record.regions, record.region_count)

    def buffer_source(self, segment: int) -> BufferSource:
        return self._run.memory.record(BufferSource, BUFFER_SOURCES, segment)

    def is_staged(self) -> bool:
        return self._run.control.staging != Staging.IN_PLACE

    def set_skews(self, skews: Sequence[int]) -> None:
        """Move each entry of the current launch's `arrays` by so many bytes against the banks."""
        index = self._run.control.loop
        record = self.record(index)
        arrays = self.arrays()
        arrays["skew"] = skews[: len(arrays)]
        self._run.memory.write(record.arrays, arrays)
        regions = self.regions(index)
        regions["skew"] = arrays["skew"][regions["array"]]
        regions["skew"][regions["packed"] != 0] = skews[len(arrays) :]
        self._run.memory.write(record.regions, regions)

    def record(self, index: int) -> LoopRecord:
        return self._run.memory.record(LoopRecord, LOOPS, index)

    def events(self) -> tuple[LoopEvents, ...]:
        return tuple(map(self._events, range(len(self._loops))))

    def timeline(self) -> Timeline:
        size = self._run.control.span_count * sizeof(SpanRecord)
        return Timeline(self._run.memory.piece(SPANS, size))

    def _events(self, index: int) -> LoopEvents:
        record = self.record(index)
        names = LoopEvents.__dataclass_fields__.keys() - {"transfers", "traffic", "executed"}
        counts = {name: getattr(record, name) for name in names}
        traffic = tuple(self._traffic(index)) if record.transfers.count else ()
        executed = self._executed[index]
        return LoopEvents(
            **counts, transfers=_transfers(record), traffic=traffic, executed=executed
        )

    def _traffic(self, index: int) -> Iterator[ArrayTraffic]:
        regions = self.regions(index)
        manifest = self._loops[index].manifest
        for at, array in enumerate(manifest.arrays if manifest else ()):
            own = regions[regions["array"] == at]
            sums = [int(own[way].sum()) for way in ArrayTraffic._fields[1:]]
            if any(sums):
                yield ArrayTraffic(array.name, *sums)

    def profile(self, index: int) -> LoopProfile:
        record = self.record(index)
        starts = (record.samples + 8 * record.live_ins * k for k in range(SAMPLES))
        samples = tuple(self._run.memory.words(start, record.live_ins) for start in starts)
        return LoopProfile(
            record.launches,
            samples[: record.launches],
            record.switches,
            transfers=_transfers(record),
            peak_bytes=record.peak_bytes,
            scratchpad_bytes=self._run.control.peak_resident,
            order=self._order,
            iterations=record.iterations,
            cuts=record.cuts,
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
        entries = len(manifest.arrays) + len(manifest.regions)
        counts = (len(given) + len(manifest.live_outs), len(manifest.region_words), entries)
        if max(counts if self.is_staged() else counts[:1]) >= WORDS:
            raise InputError(f"{manifest.loop}: a launch may pass at most {WORDS:,} values")
        movable = manifest.regions if self.is_staged() else manifest.arrays
        static = configuration if isinstance(configuration, Configuration) else None
        contexts = static.ii if static else configuration.length
        load_cycles = contexts * fabric.costs.configure_per_context
        record = LoopRecord(
            live_ins=len(manifest.live_ins),
            levels=len(manifest.counts),
            parameters=len(manifest.parameters),
            planned=(fabric.memory.banks or 1) == 1 or manifest.host_addresses or len(movable) < 2,
            bank_words=bank_words(fabric, static) if static else 0,
            load_cycles=load_cycles,
            switch_cycles=min(fabric.costs.switch, load_cycles),
            ii=contexts,
            length=configuration.length,
        )
        self._describe_data(record, manifest)
        return record

    def _standing_in(self, loop: CpuLoop) -> LoopRecord:
        samples = self._reserve(8 * SAMPLES * loop.live_ins)
        record = LoopRecord(live_ins=loop.live_ins, samples=samples)
        if loop.manifest:
            self._describe_data(record, loop.manifest)
        return record

    def _describe_data(self, record: LoopRecord, manifest: Manifest) -> None:
        record.host_addresses = manifest.host_addresses
        record.has_exit = manifest.has_exit
        record.returns_pointers = any(result.type == "ptr" for result in manifest.live_outs)
        record.array_count = len(manifest.arrays)
        record.arrays = self._write(array_records(manifest))
        if self.is_staged():
            record.region_count = len(manifest.regions)
            record.regions = self._write(region_records(manifest))

    def _write(self, records: Sequence[Structure]) -> int:
        """Returns their address."""
        content = np.frombuffer(b"".join(map(bytes, records)), np.uint8)
        address = self._reserve(content.size)
        self._run.memory.write(address, content)
        return address

    def _reserve(self, size: int) -> int:
        start = self._free
        self._free = self._free + size
        if self._free > LOOPS_END:
            raise InputError("the kernel has too many loops to offload at once", "set 'loops'")
        return start


def _transfers(record: LoopRecord) -> TransferEvents:
    names = TransferEvents.__dataclass_fields__
    return TransferEvents(*(getattr(record.transfers, name) for name in names))
