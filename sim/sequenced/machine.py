"""Runs instruction words on memory, which is all that the simulator of a sequenced array sees."""

from collections.abc import Sequence
from ctypes import Structure, addressof, byref
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from cgra.abi import FAULTS, SegmentRecord, c_struct, record
from cgra.limits import MAX_SEQUENCED_PES
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import MODEL_OPS
from cgra.native_code import native_library
from cgra.sim.launch import ENDLESS, Fault, Segment

_OPCODES = 32


@record
class MachineRecord(Structure):
    """A run of instruction words, as `machine.c` takes and fills it."""

    rows: int
    cols: int
    length: int
    words: Annotated[int, "const uint32_t *"]
    op_cycles: Annotated[int, "const uint32_t *"]
    shared_bus: int
    reads: Annotated[int, "uint32_t *"]
    writes: Annotated[int, "uint32_t *"]
    segment_count: int
    segments: Annotated[int, "const struct SegmentRecord *"]
    most_steps: int
    seed: int
    # Filled by the run. `at` is the program counter.
    at: int
    cycles: int
    executed: Annotated[int, "uint64_t *"]
    fault: int
    fault_pe: int
    fault_address: int


_CONSTANTS = {
    "MOST_PES": MAX_SEQUENCED_PES,
    "OUTSIDE": FAULTS.index("outside"),
    "READ_ONLY": FAULTS.index("read-only"),
    "CYCLE_LIMIT": FAULTS.index("cycle-limit"),
}
_HEADER = "\n".join(
    [
        *(f"#define {name} {number}" for name, number in _CONSTANTS.items()),
        c_struct(SegmentRecord),
        c_struct(MachineRecord),
    ]
)


@dataclass(frozen=True)
class MachineRun:
    """What a run of instruction words gives, apart from the changes to memory.

    `executed` counts the runs of each instruction. A fault's `context` is its instruction.
    """

    cycles: int
    executed: tuple[int, ...]
    fault: Fault | None = None


class Machine:
    """A sequenced array with one program loaded. `words` has each instruction's, row by row."""

    def __init__(self, fabric: Fabric, words: Sequence[Sequence[int]], seed: int = 0) -> None:
        assert fabric.sequencer is not None
        self._fabric = fabric
        self._sequencer = fabric.sequencer
        self.start_cycles = fabric.sequencer.start_cycles
        self._seed = seed
        self._words = np.array(words, np.uint32).reshape(len(words), fabric.rows * fabric.cols)
        self._op_cycles = np.ones(_OPCODES, np.uint32)
        for mnemonic, name in MODEL_OPS.items():
            self._op_cycles[mnemonic] = fabric.sequencer.stalls.get(name, 1)
        self._library = native_library(Path(__file__).with_suffix(".c"), _HEADER)

    def run(
        self,
        segments: Sequence[Segment],
        read_pointers: Sequence[int],
        write_pointers: Sequence[int],
        most_steps: int = ENDLESS,
    ) -> MachineRun:
        """The pointers are by column. The segments change in place."""
        fabric = self._fabric
        pointers = np.array([read_pointers, write_pointers], np.uint32).reshape(2, fabric.cols)
        executed = np.zeros(len(self._words), np.uint64)
        table = (SegmentRecord * len(segments))(
            *(SegmentRecord(s.base, s.data.size, s.data.ctypes.data, s.writable) for s in segments)
        )
        machine = MachineRecord(
            rows=fabric.rows,
            cols=fabric.cols,
            length=len(self._words),
            words=self._words.ctypes.data,
            op_cycles=self._op_cycles.ctypes.data,
            shared_bus=self._sequencer.shared_bus,
            reads=pointers[0].ctypes.data,
            writes=pointers[1].ctypes.data,
            segment_count=len(segments),
            segments=addressof(table),
            most_steps=most_steps,
            seed=self._seed,
            cycles=self.start_cycles,
            executed=executed.ctypes.data,
        )
        self._library.run(byref(machine))
        fault = None
        if kind := FAULTS[machine.fault]:
            fault = Fault(kind, machine.fault_pe, machine.at, 0, machine.fault_address)
        return MachineRun(machine.cycles, tuple(executed.tolist()), fault)
