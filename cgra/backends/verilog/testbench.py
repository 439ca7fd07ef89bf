"""The testbench's data: the bitstream file, and the host's part of each launch as a script."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from cgra.backends.verilog.bitstream import Bitstream, bitstream, launch_writes
from cgra.backends.verilog.layout import ADDRESS_BITS, BitstreamLayout
from cgra.backends.verilog.syntax import comment
from cgra.errors import InputError
from cgra.limits import MAX_TESTBENCH_BYTES, MAX_TESTBENCH_LINES
from cgra.models.configuration import Configuration
from cgra.sim.launch import Launch, LaunchOutcome, Segment
from cgra.sim.residency import ContextRing
from cgra.sim.scratchpad import scratchpad_origin

FORMAT = 1
Bytes = NDArray[np.uint8]

_CHECKSUM = (1 << ADDRESS_BITS) - 1
_WORD = (1 << 64) - 1
_SMALLER = "give the kernel smaller arguments: Verilog simulates some thousand cycles a second"


class Command(IntEnum):
    """The first word of a script's line, as cgra_testbench.v has them."""

    END = 0
    FORMAT = 1
    CONFIGURE = 2
    WRITE = 3
    SEGMENT = 4
    SEGMENTS = 5
    SET = 6
    RUN = 7
    EXPECT = 8
    LIVE_OUT = 9
    COMPARE = 10
    SWITCH = 11


class Testbench:
    """Give it each launch of a run in turn. It keeps only the bytes that change between them."""

    def __init__(self, layout: BitstreamLayout, loops: Sequence[tuple[str, Configuration]]) -> None:
        self.layout = layout
        self.loops = [(name, bitstream(layout, configuration)) for name, configuration in loops]
        self.configurations = [configuration for _, configuration in loops]
        self.launches = self.cycles = 0
        self._lines: list[str] = []
        self._current: int | None = None
        self._ring = ContextRing(layout.fabric)
        self._table: list[tuple[int, int, int]] = []
        # For each base and size, where the testbench keeps the segment, and what it holds.
        self._kept: dict[tuple[int, int], tuple[int, Bytes]] = {}
        self._most_segments = 0
        # A scratchpad of a stated size comes first in the testbench's memory, byte for byte.
        size = layout.fabric.memory.size or 0
        self._scratchpad = np.zeros(size if size <= MAX_TESTBENCH_BYTES else 0, np.uint8)
        self._bytes = self._scratchpad.size
        self._add(Command.FORMAT, FORMAT)

    def add(
        self, loop: int, launch: Launch, outcome: LaunchOutcome, after: Sequence[Bytes]
    ) -> None:
        """`launch` has the memory from before it ran, and `after` the same segments afterwards."""
        if loop != self._current:
            self._switch_to(loop)
        if not outcome.iterations:
            return
        stream = self.loops[loop][1]
        self._set_table(launch.segments)
        for segment in launch.segments:
            self._change(Command.SET, segment, segment.data)
        for place, value in launch_writes(self.layout, stream, launch):
            self._add(Command.WRITE, place, value & _WORD)
        self._add(Command.RUN, outcome.cycles)
        for segment, data in zip(launch.segments, after, strict=True):
            self._change(Command.EXPECT, segment, data)
        for place, value in zip(stream.live_outs, outcome.live_outs, strict=True):
            self._add(Command.LIVE_OUT, place, value)
        self._add(Command.COMPARE)
        self.launches += 1
        self.cycles += outcome.cycles

    def first_word(self, loop: int) -> int:
        """Each loop's writes are followed by their checksum."""
        return sum(len(stream.writes) + 1 for _, stream in self.loops[:loop])

    def bitstream_file(self) -> str:
        lines = [f"// cgra bitstream {FORMAT}"]
        for name, stream in self.loops:
            lines += [comment(f"loop {name}"), *_words(stream)]
        return "\n".join(lines) + "\n"

    def script_file(self) -> str:
        return "".join([*self._lines, _line(Command.END, self.launches)])

    def sizes_file(self) -> str:
        sizes = {
            "WIDTH": self.layout.fabric.width,
            "PORTS": len(self.layout.ports),
            "WORDS": self.first_word(len(self.loops)),
            "BYTES": max(self._bytes, 1),
            "SEGMENTS": max(self._most_segments, 1),
        }
        return "".join(f"localparam {name} = {value};\n" for name, value in sizes.items())

    def _switch_to(self, loop: int) -> None:
        must_load = self._ring.switch_to(loop, self.configurations[loop].ii)
        first, base = self.first_word(loop), self._ring.base(loop)
        if must_load:
            self._add(Command.CONFIGURE, first, len(self.loops[loop][1].writes), base)
        else:
            self._add(Command.SWITCH, first, base)
        self._current = loop

    def _add(self, command: Command, *words: int) -> None:
        self._lines.append(_line(command, *words))
        if len(self._lines) > MAX_TESTBENCH_LINES:
            raise InputError(f"the testbench needs over {MAX_TESTBENCH_LINES:,} steps", _SMALLER)

    def _set_table(self, segments: Sequence[Segment]) -> None:
        table = sorted({(s.base, s.data.size, self._place(s)[0]) for s in segments if s.data.size})
        if table != self._table:
            for number, row in enumerate(table):
                if row not in self._table[number : number + 1]:
                    self._add(Command.SEGMENT, number, *row)
            self._add(Command.SEGMENTS, len(table))
            self._table = table
            self._most_segments = max(self._most_segments, len(table))

    def _place(self, segment: Segment) -> tuple[int, Bytes]:
        offset = segment.base - scratchpad_origin(self.layout.fabric.memory)
        if 0 <= offset <= self._scratchpad.size - segment.data.size:
            return offset, self._scratchpad[offset : offset + segment.data.size]
        if not segment.data.size:
            return 0, segment.data
        key = segment.base, segment.data.size
        if key not in self._kept:
            self._kept[key] = self._bytes, np.zeros(segment.data.size, np.uint8)
            self._bytes += segment.data.size
            if self._bytes - self._scratchpad.size > MAX_TESTBENCH_BYTES:
                limit = f"{MAX_TESTBENCH_BYTES >> 20} MiB"
                raise InputError(f"the testbench needs over {limit} of memory", _SMALLER)
        return self._kept[key]

    def _change(self, command: Command, segment: Segment, data: Bytes) -> None:
        offset, known = self._place(segment)
        for start in (np.unique(np.flatnonzero(known != data) // 8) * 8).tolist():
            piece = data[start : start + 8].tobytes()
            self._add(command, offset + start, len(piece), int.from_bytes(piece, "little"))
        known[:] = data


def _line(command: Command, *words: int) -> str:
    return " ".join(f"{word:x}" for word in (command, *words, 0, 0, 0, 0)[:5]) + "\n"


def _words(stream: Bitstream) -> Iterator[str]:
    total = 0
    for place, value in stream.writes:
        total = ((total * 31 + place) * 31 + value) & _WORD
        yield f"{place:012x}_{value:016x}"
    yield f"{_CHECKSUM:012x}_{total:016x}"
