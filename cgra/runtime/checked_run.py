"""The checked run, which shows that the kernel itself is sound before anything is compared."""

import signal
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cgra.errors import KernelError
from cgra.runtime.build.jit import Library
from cgra.runtime.build.programs import Programs
from cgra.runtime.build.statics import Image
from cgra.runtime.compare.kernel_errors import kernel_error
from cgra.runtime.compare.naming import ObjectNames, object_table
from cgra.runtime.native.layout import Event
from cgra.runtime.process.child import ChildProcess, Spares
from cgra.runtime.request import Invocation

# After this long, the plain program shows whether the kernel ends within its limit at all.
_FIRST_SECONDS = 1.0
# A generous bound on how many times slower the checks and unoptimised code make a run.
_SLOWDOWN = 200
# The reference and the host program get this allowance, and so many times the checked run's time.
_SPARE_SECONDS = 2
_SPARE_FACTOR = 20
_TIMERS = (signal.SIGPROF, signal.SIGALRM)


@dataclass(frozen=True)
class Checked:
    """What the checked run found out about a kernel on one set of inputs.

    `stored` is as in `ObjectNames`. `seconds` is ample for the other programs' own code.
    A kernel that is `foreign` touches memory of the C library's. `stray` tells that `error` is
    a load or store outside its object, and `deleted` that the run reached code that is gone.
    `too_short` names the array past whose end that access was.
    """

    instructions: int
    stored: NDArray[np.uint64]
    seconds: float
    foreign: bool
    error: KernelError | None
    stray: bool
    deleted: bool
    too_short: str


def check_kernel(
    programs: Programs,
    image: Image,
    program: Invocation,
    limit: float,
    spares: Spares | None = None,
) -> Checked:
    def attempt(library: Library, seconds: float) -> tuple[Checked, bool]:
        with ChildProcess(library, image, program, seconds, pauses=False, spares=spares) as run:
            start = time.perf_counter()
            run.resume()
            run.wait(run.patience)
            late = run.event == Event.SIGNAL and run.control.code in _TIMERS
            return _findings(programs, run, time.perf_counter() - start, limit), late

    checked, late = attempt(programs.checked, min(limit, _FIRST_SECONDS))
    if late and not attempt(programs.reference, limit)[1]:
        return attempt(programs.checked, _SLOWDOWN * limit)[0]
    return checked


def find_undefined(programs: Programs, image: Image, program: Invocation, seconds: float) -> str:
    """Where and how the kernel first computes a value that C leaves undefined, if it does."""
    with ChildProcess(programs.noting_undefined, image, program, seconds, pauses=False) as run:
        run.resume()
        run.wait(run.patience)
    site = programs.sites[run.control.undefined]
    return f"{site.place or programs.kernel.path} {site.name}" if site.name else ""


def kernel_seconds(programs: Programs, image: Image, program: Invocation, seconds: float) -> float:
    """The reference's CPU time in a run that nothing interrupts."""
    with ChildProcess(programs.reference, image, program, seconds, pauses=False) as run:
        run.resume()
        run.wait(run.patience)
    return float(run.control.kernel_nanoseconds / 1e9)


def ended_well(programs: Programs, run: ChildProcess) -> bool:
    """A program may exit as it likes once its kernel has returned. `size` is the kernel's depth."""
    kernel = programs.kernel
    control = run.control
    if run.event != Event.EXITED or not kernel.entry:
        return run.event == Event.FINISHED
    return not control.size and bool(control.returns or not control.code)


def _findings(programs: Programs, run: ChildProcess, seconds: float, limit: float) -> Checked:
    control = run.control
    stored = object_table(run)["stored"]
    error = None
    too_short = ""
    if not ended_well(programs, run):
        names = ObjectNames(programs, run, stored)
        error = kernel_error(programs, run, names, limit)
        if run.event in (Event.OUTSIDE, Event.OVERRUN):
            region = names.region(control.object)
            too_short = region.name if control.address >= region.address else ""
    return Checked(
        instructions=control.instructions if error else control.kernel_instructions,
        stored=stored,
        seconds=_SPARE_SECONDS + _SPARE_FACTOR * seconds,
        foreign=bool(control.touched_foreign),
        error=error,
        stray=run.event == Event.OUTSIDE,
        deleted=run.event == Event.UNREACHABLE,
        too_short=too_short,
    )
