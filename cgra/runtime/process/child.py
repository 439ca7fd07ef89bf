"""One run of a native program, in a child process that nothing it does can take us down with."""

import ctypes
import os
import signal
import socket
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from cgra.errors import InputError
from cgra.limits import MAX_HEAP_BYTES, MAX_OBJECTS, MAX_OUTPUT_BYTES
from cgra.runtime.build.entry import PREPARE, RUN
from cgra.runtime.build.jit import Library, support
from cgra.runtime.build.statics import Image
from cgra.runtime.native.layout import CHANGES, CONTROL, TABLE, Control, Event, Object
from cgra.runtime.native.shared import SharedMemory
from cgra.runtime.request import Invocation

_Start = ctypes.CFUNCTYPE(
    ctypes.c_int, *[ctypes.c_int] * 2, *[ctypes.c_void_p] * 2, *[ctypes.c_char_p] * 3
)

# Often enough for a progress line to look alive.
_REPORT_SECONDS = 0.25
# A run's limit is in CPU time, which a run that blocks never reaches. Its limit in wall time is
# generous, so that a busy machine does not pass for an endless loop.
_START_SECONDS = 5
_WALL_PER_CPU_SECOND = 10


class Process:
    """A child that waits to run `library`, with its memory and its folder."""

    def __init__(self, library: Library, program: Invocation, control: Control) -> None:
        self.pid = 0
        with ExitStack() as cleanup:
            self.memory = SharedMemory()
            cleanup.callback(self.memory.close)
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cgra-")))
            self.memory.write(CONTROL, control)
            self.channel, theirs = socket.socketpair()
            cleanup.enter_context(self.channel)
            cleanup.callback(self._kill)
            with theirs:
                self._start(library, program, theirs)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def _start(self, library: Library, program: Invocation, channel: socket.socket) -> None:
        (self.folder / "work").mkdir()
        stdin = program.stdin or Path(os.devnull)
        if not os.access(stdin, os.R_OK):
            raise InputError(f"stdin: cannot read {stdin}")
        paths = (self.folder / "work", program.folder.absolute(), stdin.absolute())
        self.pid = _Start(support()["cgra_start"])(
            self.memory.descriptor,
            channel.fileno(),
            library[PREPARE],
            library[RUN],
            *map(os.fsencode, paths),
        )
        if self.pid < 0:
            raise InputError("the system has no room for a process to run the kernel in")

    def _kill(self) -> None:
        if self.pid > 0:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)


class Spares:
    """Processes that have finished a run and can make another, since a fork costs many runs.

    Each is kept by its library and its limit on objects, which fix what it has mapped.
    """

    def __init__(self) -> None:
        self._idle: defaultdict[tuple[Library, int], list[Process]] = defaultdict(list)

    def take(self, library: Library, object_limit: int) -> Process | None:
        idle = self._idle[library, object_limit]
        return idle.pop() if idle else None

    def keep(self, library: Library, object_limit: int, process: Process) -> None:
        self._idle[library, object_limit].append(process)
        process.memory.clear()

    def close(self) -> None:
        with ExitStack() as cleanup:
            for process in chain.from_iterable(self._idle.values()):
                cleanup.callback(process.close)


class ChildProcess:
    """One run of a program in a child process, which it pauses and resumes.

    Use it in a `with`. It starts at the first `resume`, and `control` is as of the last `wait`.
    A run that `pauses` does so whenever the kernel returns. Give `spares` only for a program that
    is stateless.
    """

    def __init__(
        self,
        library: Library,
        image: Image,
        program: Invocation,
        seconds: float,
        pauses: bool,
        spares: Spares | None = None,
    ) -> None:
        self.library = library
        self.image = image
        self.seconds = seconds
        self._program = program
        regions = image.statics.regions
        self.control = Control(
            top=image.statics.top,
            top_limit=image.statics.top + MAX_HEAP_BYTES,
            object_count=len(regions),
            object_limit=len(regions) + MAX_OBJECTS,
            live_bytes=sum(region.size for region in regions if not region.constant),
            pauses=pauses,
            microseconds=max(1, round(min(seconds, 1e9) * 1e6)),
            output_limit=MAX_OUTPUT_BYTES,
        )
        self._spares = spares

    def __enter__(self) -> Self:
        try:
            self._open()
        except OSError as error:
            cause = str(error.strerror).lower()
            raise InputError(
                f"cannot set up a process to run the kernel in: {cause}",
                "it needs room in the temporary folder, and no `ulimit -f`",
            ) from None
        return self

    def _open(self) -> None:
        spare = self._spares and self._spares.take(self.library, self.control.object_limit)
        self._process = spare or Process(self.library, self._program, self.control)
        self.memory = self._process.memory
        self.pid = self._process.pid
        self._channel = self._process.channel
        self._folder = self._process.folder
        with ExitStack() as cleanup:
            cleanup.callback(self._process.close)
            self.image.statics.write_table(self.memory)
            cleanup.pop_all()

    def __exit__(self, *_: object) -> None:
        if self._spares and self.event == Event.FINISHED:
            self._spares.keep(self.library, self.control.object_limit, self._process)
        else:
            self._process.close()

    @property
    def event(self) -> Event:
        return Event(self.control.event)

    @property
    def patience(self) -> float:
        """The wall seconds to `wait` for a run that makes no launches."""
        return _START_SECONDS + _WALL_PER_CPU_SECOND * self.seconds

    def resume(self) -> None:
        self.memory.write(CONTROL, self.control)
        with suppress(ConnectionError):
            self._channel.send(b"\0", socket.MSG_NOSIGNAL)

    def wait(
        self, patience: float | None = None, report: Callable[[], None] | None = None
    ) -> Event:
        """The next event. After `patience` seconds of wall time, that is a SIGALRM.

        Without a patience, `report` is called now and then meanwhile.
        """
        self._channel.settimeout(_REPORT_SECONDS if report else patience and min(patience, 1e6))
        while report and not _readable(self._channel):
            report()
        try:
            alive = self._channel.recv(1)
        except ConnectionError:
            alive = b""
        except TimeoutError:
            self.control = self.memory.record(Control, CONTROL)
            self.control.event = Event.SIGNAL
            self.control.code = signal.SIGALRM
            return self.event
        self.control = self.memory.record(Control, CONTROL)
        if not alive:
            self.control.event = Event.VANISHED
        if self.event != Event.READY:
            return self.event
        self.image.load(self.memory)
        self.resume()
        return self.wait(patience, report)

    def object(self, index: int) -> Object:
        return self.memory.record(Object, TABLE, index)

    def changes(self) -> list[tuple[int, int]] | None:
        """The address and size of the pages written since the last return, if that is known."""
        if not self.control.tracked:
            return None
        words = self.memory.words(CHANGES, 2 * self.control.change_count)
        return list(zip(words[::2], words[1::2], strict=True))

    def stream(self, name: str) -> bytes:
        """What the run has written to `stdout` or `stderr`."""
        path = self._folder / name
        return path.read_bytes() if path.exists() else b""

    def mappings(self) -> bytes:
        """The process's address ranges, as Linux lists them."""
        return Path(f"/proc/{self.pid}/maps").read_bytes()

    def files(self) -> dict[str, bytes]:
        written = sorted(path for path in (self._folder / "work").iterdir() if path.is_file())
        return {unquote(path.name): path.read_bytes() for path in written}


def _readable(channel: socket.socket) -> bool:
    try:
        with suppress(ConnectionError):
            channel.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        return False
    return True
