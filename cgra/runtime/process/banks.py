"""Lays a loop's arrays out against the banks, from the accesses of its first iterations."""

from dataclasses import replace

import numpy as np

from cgra.sim.banks import AccessTrace, access_bytes, best_skews
from cgra.sim.cycle import Cycle
from cgra.sim.launch import Launch, copy_of
from cgra.sim.numpy_engine.engine import NumpyEngine
from cgra.sim.validate import is_access

# Enough to show the pattern of strided accesses, and few enough for the numpy engine.
_ITERATIONS = 32
# A long iteration has many accesses, so fewer show as much.
_FEWEST_ITERATIONS = 8
_ENOUGH_CYCLES = 256


def plan_skews(engine: NumpyEngine, launch: Launch) -> list[int]:
    """For each array, the bytes to move it by."""
    skews = best_skews(engine.fabric.memory, _first_accesses(engine, launch), len(launch.segments))
    return [skews[segment] for segment in launch.arrays]


def _first_accesses(engine: NumpyEngine, launch: Launch) -> AccessTrace:
    """An access's array is its segment. The launch's memory stays as it is."""
    rows = []

    def note(cycle: Cycle) -> None:
        for issue in cycle.issues:
            if issue.active and is_access(issue.instruction):
                address = issue.operands[0]
                bytes = access_bytes(issue.instruction.opcode)
                for index, segment in enumerate(launch.segments):
                    if 0 <= address - segment.base < segment.data.size:
                        rows.append((cycle.number, index, address, bytes))

    ii = engine.program.ii
    iterations = min(_ITERATIONS, max(_ENOUGH_CYCLES // ii, _FEWEST_ITERATIONS))
    limit = iterations * ii + engine.program.length
    engine.run([replace(copy_of(launch), max_cycles=limit)], note)
    cycles, segments, addresses, sizes = np.array(rows, np.int64).reshape(-1, 4).T
    return AccessTrace(cycles, segments, addresses.astype(np.uint64), sizes)
