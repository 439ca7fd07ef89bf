"""Further runs of the reference, in which other code rehearses each call of the kernel.

A rehearsal gets the call's arguments and a private copy of the memory, so it can change nothing.
Costing uses it to run the kernel's RISC-V code on the very data that the kernel is given.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import c_uint64
from enum import Enum, auto

from cgra.runtime.build.programs import FUNCTIONS, Programs, programs_of
from cgra.runtime.checked_run import ended_well
from cgra.runtime.execute import first_checked
from cgra.runtime.memo import RunMemo, checked_run_key
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.request import Request

# An emulator may take so many times as long as the native code that the limit is meant for.
_SLOWDOWN = 3


class RehearsalEnd(Enum):
    """How the rehearsals of one run went, beside the calls themselves."""

    SAME_BYTES = auto()
    OTHER_BYTES = auto()
    STOPPED = auto()


def rehearse(
    request: Request, memo: RunMemo, rehearsals: Sequence[tuple[int, int]]
) -> list[RehearsalEnd]:
    """One run on the first inputs for each of `rehearsals`, all at once.

    Each is the address of a native function, and the one argument that it is given. It runs
    in a forked process, so it reports through memory that was mapped as shared beforehand.
    """
    programs = programs_of(request.kernel)
    inputs = request.inputs[0]
    checked = memo.cpu.checked_runs.get(checked_run_key(request, inputs))
    if checked is None or checked.error is not None:
        _, checked = first_checked(request, memo)
    image = programs.image(inputs, request.program)
    seconds = _SLOWDOWN * checked.seconds
    with ThreadPoolExecutor() as pool, ExitStack() as cleanup:
        runs = []
        for function, argument in rehearsals:
            run = ChildProcess(programs.reference, image, request.program, seconds, pauses=False)
            run.control.rehearse = function
            run.control.rehearsal = argument
            runs.append(cleanup.enter_context(run))
        return list(pool.map(lambda run: _end(programs, run), runs))


def function_addresses(programs: Programs) -> dict[str, int]:
    """Where the reference has each function, which is what a pointer to it holds."""
    table = (c_uint64 * len(programs.functions)).from_address(programs.reference[FUNCTIONS])
    return dict(zip(programs.functions, table, strict=True))


def _end(programs: Programs, run: ChildProcess) -> RehearsalEnd:
    run.resume()
    run.wait(run.patience)
    if not ended_well(programs, run):
        return RehearsalEnd.STOPPED
    return RehearsalEnd.OTHER_BYTES if run.control.rehearsal_differs else RehearsalEnd.SAME_BYTES
