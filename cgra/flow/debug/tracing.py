"""Traces of a finished run, made by running it again."""

import re
from collections.abc import Sequence
from pathlib import Path

from cgra.errors import InputError
from cgra.files import write_whole
from cgra.flow.result import JobResult
from cgra.limits import MAX_TRACE_CYCLES
from cgra.runtime.request import Recorded


def parse_window(text: str) -> range:
    found = re.fullmatch(r"\s*(\d{0,18})\s*:\s*(\d{1,18})\s*", text)
    window = range(int(found[1] or 0), int(found[2])) if found else range(0)
    if not 0 < len(window) <= MAX_TRACE_CYCLES:
        raise InputError(
            f"--trace-cycles {text}: this is not a range of 1 to {MAX_TRACE_CYCLES:,} cycles",
            "give FROM:TO, such as 100:200",
        )
    return window


def write_traces(result: JobResult, files: Sequence[Path], window: range) -> None:
    if not files or result.request is None:
        return
    if result.fabric.sequencer:
        raise InputError(
            f"--trace: model '{result.fabric.name}' runs whole programs, which have no trace",
            "-v lists each program, and `cgra build` writes it for the chip's own simulator",
        )
    from cgra.flow.debug.watching import watch_until
    from cgra.sim.trace import Trace

    trace = Trace(result.fabric, window, result.request.seed)
    loops = result.mapped_loops

    def add(launch: Recorded) -> bool:
        loop = loops[launch.loop]
        if loop.configuration:
            trace.add(loop.name, loop.configuration, launch.launch, launch.outcome)
        return trace.time >= window.stop

    watch_until(result.request, add)
    if window.start >= trace.time > 0:
        raise InputError(
            f"--trace-cycles starts at {window.start:,}, but the array runs {trace.time:,} cycles"
        )
    for path in files:
        write_whole(path, trace.vcd() if path.suffix.lower() == ".vcd" else trace.text())
