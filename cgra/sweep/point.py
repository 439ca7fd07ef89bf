"""The process that maps and simulates points, one after the other."""

import fcntl
import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from cgra.flow.keys import cells_of
from cgra.flow.loop_result import LOOP_KEYS
from cgra.flow.parcel import run_parcel
from cgra.flow.result import RUN_KEYS, JobResult
from cgra.own_process import collect_after_job, configure_process
from cgra.sweep.outcome import PointOutcome, Status, failure, outcome_from_cells
from cgra.sweep.request import open_request


def outcome_of(result: JobResult) -> PointOutcome:
    status, reason = _verdict(result)
    cells: dict[str, Any] = cells_of(result, RUN_KEYS)
    loops = tuple(cells_of(loop, LOOP_KEYS) for loop in result.loops)
    return outcome_from_cells(status, reason, loops=loops, **cells)


def _verdict(result: JobResult) -> tuple[Status, str]:
    """The run's status and reason, as they would be without the loops that do no work."""
    deciding = [loop for loop in result.loops if loop.is_needed]
    left = [loop.reason for loop in deciding if loop.on == "host"]
    if result.status == "mismatch" or not result.has_loops:
        return result.status, result.reason
    if not deciding:
        return "not-run", "with these inputs, no loop was entered"
    if len(left) == len(deciding):
        return "unmapped", left[0]
    if result.status == "not-run":
        return result.status, result.reason
    return result.status, left[0] if left else ""


def _answer(request: bytes) -> PointOutcome:
    start = time.monotonic()
    try:
        work = open_request(request)
        outcome = work() if callable(work) else outcome_of(run_parcel(work))
    except Exception as error:
        outcome = failure(error)
    return replace(outcome, seconds=round(time.monotonic() - start, 3))


def _end_with_worker() -> None:
    """Only the worker holds our standard input. When that closes, SIGIO ends the whole group."""
    fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    configure_process()
    _end_with_worker()
    with Connection(int(sys.argv[1])) as connection, suppress(EOFError, ConnectionError):
        while True:
            connection.send(_answer(connection.recv_bytes()))
            collect_after_job()
