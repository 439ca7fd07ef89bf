"""Does the host's part of a launch on a sequenced array: the launch block and the pointers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import mul

import numpy as np

from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import WORD_BYTES
from cgra.models.sequenced.program import LaunchWord, SequencedProgram
from cgra.sim.launch import Launch, LaunchOutcome, Segment
from cgra.sim.sequenced.machine import Machine

# Between the last array and the block, so that an access just past one is in neither.
_GAP = 64
# In the block before the program has written there, and in a pointer that it should not use.
_GARBAGE = 0xA5C3_96E1


@dataclass(frozen=True)
class LaidOutLaunch:
    """The launch block, and each column's pointers, as the host leaves them for the array."""

    block: Segment
    read_pointers: tuple[int, ...]
    write_pointers: tuple[int, ...]


def lay_out(program: SequencedProgram, launch: Launch) -> LaidOutLaunch:
    """The block follows the launch's last segment."""
    end = max((each.base + each.data.size for each in launch.segments), default=0)
    base = (end + 2 * _GAP) // _GAP * _GAP

    def values(words: Sequence[LaunchWord | None]) -> tuple[int, ...]:
        return tuple(word.value(launch.parameters, base) if word else _GARBAGE for word in words)

    block = np.full(program.block_words, _GARBAGE, np.uint32)
    block[: len(program.inputs)] = values(program.inputs)
    segment = Segment("the launch block", base, block.view(np.uint8))
    return LaidOutLaunch(segment, values(program.read_pointers), values(program.write_pointers))


class SequencedEngine:
    """Runs launches of one program of a sequenced array."""

    def __init__(self, fabric: Fabric, program: SequencedProgram, seed: int = 0) -> None:
        self._program = program
        self._machine = Machine(fabric, program.words, seed)

    def run(self, launches: Sequence[Launch]) -> list[LaunchOutcome]:
        return [self._launch(launch) for launch in launches]

    def _launch(self, launch: Launch) -> LaunchOutcome:
        program = self._program
        laid_out = lay_out(program, launch)
        ran = self._machine.run(
            (*launch.segments, laid_out.block),
            laid_out.read_pointers,
            laid_out.write_pointers,
            launch.max_cycles,
        )
        iterations = sum(map(mul, ran.executed, program.iterations))
        block = laid_out.block.data.view(np.uint32).tolist()
        offsets = (word.value(launch.parameters, 0) for word in program.live_outs)
        return LaunchOutcome(
            cycles=ran.cycles,
            stalls=ran.cycles - sum(ran.executed) - self._machine.start_cycles,
            iterations=iterations,
            live_outs=tuple(block[offset // WORD_BYTES] for offset in offsets),
            fault=ran.fault and replace(ran.fault, iteration=iterations),
            executed=ran.executed,
        )
