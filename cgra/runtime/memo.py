"""What the runs of one job share, so that a run after a failed launch check repeats little."""

import hashlib
import pickle
from typing import Any

from cgra.runtime.build.programs import Programs
from cgra.runtime.build.statics import Image
from cgra.runtime.checked_run import Checked
from cgra.runtime.data.inputs import Inputs
from cgra.runtime.process.engines import EngineCache
from cgra.runtime.process.recording import RecordedReference, record
from cgra.runtime.request import Request

# Recordings stay in memory, so no more are made once they hold so much.
_MOST_RECORDED_BYTES = 256 << 20


class CpuMemo:
    """What the CPU alone has done with some kernels, which is the same whatever the array.

    It must not outlive the files that a program reads. `baselines` is for the host's costing.
    """

    def __init__(self) -> None:
        self.checked_runs: dict[tuple[object, ...], Checked] = {}
        self.baselines: dict[tuple[object, ...], Any] = {}
        self._recordings: dict[tuple[object, ...], RecordedReference | None] = {}
        self._recorded_bytes = 0

    def recording(
        self, request: Request, number: int, programs: Programs, image: Image, seconds: float
    ) -> RecordedReference | None:
        """Of the reference on one of the request's inputs. None if it has to run again."""
        key = checked_run_key(request, request.inputs[number])
        if key not in self._recordings and self._recorded_bytes < _MOST_RECORDED_BYTES:
            made = self._recordings[key] = record(programs, image, request.program, seconds)
            self._recorded_bytes += sum(map(len, made.memory.values())) if made else 0
        found = self._recordings.get(key)
        return found if found and found.suits(programs) else None


class RunMemo:
    """The engines and the CPU's runs of one job, kept from one call of `execute` to the next.

    Jobs that run one kernel on many arrays share the `cpu` part. Only then is it worth recording
    the reference.
    """

    def __init__(self, cpu: CpuMemo | None = None) -> None:
        self.engines = EngineCache()
        self.cpu = cpu or CpuMemo()
        self.records_references = cpu is not None


def checked_run_key(request: Request, inputs: Inputs) -> tuple[object, ...]:
    """All that a checked run depends on. Inputs are built anew for each run, so content counts."""
    digest = hashlib.sha256()
    digest.update(
        pickle.dumps(inputs, protocol=5, buffer_callback=lambda data: digest.update(data.raw()))
    )
    kernel = request.kernel
    return (
        kernel.ir,
        kernel.symbol,
        kernel.entry,
        request.program,
        request.time_limit,
        digest.digest(),
    )
