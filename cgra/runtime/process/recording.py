"""A run of the reference that is recorded once, and then stands in for later runs on its inputs."""

from dataclasses import dataclass

from cgra.runtime.build.programs import Programs
from cgra.runtime.build.statics import Image
from cgra.runtime.native.layout import DATA, TABLE, Control, Event, Object
from cgra.runtime.native.shared import Bytes, SharedMemory
from cgra.runtime.process.child import ChildProcess
from cgra.runtime.request import Invocation


@dataclass(frozen=True)
class RecordedReference:
    """All that a comparison reads of a reference that calls its kernel once.

    `memory` is as at the kernel's return, by address. `stops` are that return and the run's end.
    """

    programs: Programs
    memory: dict[int, Bytes]
    stops: tuple[Control, Control]
    streams: dict[str, bytes]
    mappings: bytes
    has_only_statics: bool

    def suits(self, programs: Programs) -> bool:
        """Each schedule of a kernel has its own programs, which may place other objects apart."""
        return programs is self.programs or (self.has_only_statics and not programs.has_locals)


def record(
    programs: Programs, image: Image, program: Invocation, seconds: float
) -> RecordedReference | None:
    """None unless the kernel returns once, and leaves nothing but memory and printed text."""
    if not programs.stateless:
        return None
    with ChildProcess(programs.reference, image, program, seconds, pauses=True) as run:
        run.resume()
        if run.wait(run.patience) != Event.RETURNED:
            return None
        returned = run.control
        table = run.memory.table(Object, TABLE, returned.object_count).view("u1")
        memory = {TABLE: table, DATA: run.memory.read(DATA, returned.top - DATA)}
        mappings = run.mappings()
        run.resume()
        if run.wait(run.patience) != Event.FINISHED:
            return None
        streams = {name: run.stream(name) for name in ("stdout", "stderr")}
    has_only_statics = returned.object_count == len(image.statics.regions)
    return RecordedReference(
        programs, memory, (returned, run.control), streams, mappings, has_only_statics
    )


class ReplayedRun(ChildProcess):
    """Stops where the recorded run did, and has what that had, with no process."""

    def __init__(
        self, recording: RecordedReference, image: Image, program: Invocation, seconds: float
    ) -> None:
        super().__init__(recording.programs.reference, image, program, seconds, pauses=True)
        self._recording = recording
        self._stops = iter(recording.stops)

    def _open(self) -> None:
        self.memory = SharedMemory()
        for address, content in self._recording.memory.items():
            self.memory.write(address, content)

    def __exit__(self, *_: object) -> None:
        self.memory.close()

    def resume(self) -> None:
        """All has happened already."""

    def wait(self, patience: float | None = None, report: object = None) -> Event:
        self.control = Control.from_buffer_copy(next(self._stops))
        return self.event

    def stream(self, name: str) -> bytes:
        return self._recording.streams[name]

    def files(self) -> dict[str, bytes]:
        return {}

    def mappings(self) -> bytes:
        return self._recording.mappings
