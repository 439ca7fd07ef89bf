"""What `execute` is asked to run, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from cgra.dfg.graph import Guess
from cgra.dfg.manifest import Manifest
from cgra.frontend.kernel import Kernel
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.models.sequenced.program import SequencedProgram
from cgra.runtime.data.inputs import Data, Inputs
from cgra.runtime.transfers import NO_TRANSFERS, ArrayTraffic, SetUpCycles, Timeline, TransferEvents
from cgra.sim.launch import Launch, LaunchOutcome
from cgra.sim.residency import Turns

EngineName = Literal["auto", "numpy", "native"]


@dataclass(frozen=True)
class Mapped:
    """A loop that runs on the simulated array.

    One that `is_spare` will hardly be launched, so its simulator is built only then.
    """

    manifest: Manifest
    configuration: Configuration | SequencedProgram
    is_spare: bool = False


@dataclass(frozen=True)
class CpuLoop:
    """An LLVM module that defines `@cgra.loop.k` for loop k, and runs on the CPU in its place.

    A profile samples the first `live_ins` words of each launch. With the graph's `manifest` and a
    fabric, it also counts the transfers that the launches would need.
    """

    loop: str
    ir: str
    live_ins: int = 0
    manifest: Manifest | None = None


@dataclass(frozen=True)
class Invocation:
    """How a whole program is run. `argv` lacks the program's name. It reads files in `folder`."""

    argv: tuple[str, ...] = ()
    folder: Path = Path()
    stdin: Path | None = None


@dataclass(frozen=True)
class Tolerance:
    """How far the two sides' floating-point values may be apart.

    Floating-point values agree if `|array - cpu| <= absolute + relative * |cpu|`.
    """

    relative: float = 0.0
    absolute: float = 0.0


@dataclass(frozen=True)
class Recorded:
    """One launch: its segments hold the memory before it, and `after` the same segments after.

    `live_ins` are the loop's, by name, with pointers as simulated addresses.
    """

    trial: int
    loop: int
    live_ins: Mapping[str, int]
    launch: Launch
    outcome: LaunchOutcome
    after: tuple[Data, ...]


@dataclass(frozen=True)
class Request:
    """A kernel to run on the CPU and on the array, in one trial for each of `inputs`.

    `host` is the host program, whose k-th launch stands for `loops[k]`. If it keeps its original
    loops, a run goes on after a failed launch check and finds the failures of the other loops.
    `time_limit` bounds the CPU seconds of the kernel itself, not those of the simulator.
    `watch` is called after every launch, which costs a copy of its memory.
    With `against_schedule`, the CPU's side runs the transformed nests, and not the reference.
    `set_up` is what the host pays for transfers.
    """

    kernel: Kernel
    inputs: Sequence[Inputs]
    host: str
    loops: Sequence[Mapped | CpuLoop]
    fabric: Fabric | None = None
    engine: EngineName = "auto"
    program: Invocation = Invocation()
    tolerance: Tolerance | None = None
    seed: int = 0
    time_limit: float = 10.0
    watch: Callable[[Recorded], None] | None = None
    progress: Callable[[str], None] | None = None
    against_schedule: bool = False
    set_up: SetUpCycles = field(default_factory=SetUpCycles)

    @property
    def is_staged(self) -> bool:
        """Whether launches work on copies in a scratchpad. A packed graph can do nothing else."""
        if self.fabric is None:
            return False
        packed = (loop.manifest.layout for loop in self.loops if isinstance(loop, Mapped))
        return self.fabric.has_scratchpad or any(packed)


@dataclass(frozen=True)
class LoopEvents:
    """What happened in all of a loop's launches, counted. `cgra.cost` puts prices on it.

    `switches` are the launches that followed another loop's, or none. The `resident_switches` among
    them found the configuration still there, and the rest had to load it. `iterations` are the
    source's, and `array_iterations` those of the graph that was mapped. `cycles` are the array's,
    with its `stalls`. `straddles` are the accesses that touched one bank word more than their size
    needs. `peak_bytes` is the footprint of the launch that had the largest. `traffic` splits the
    bytes of the `transfers` by array.
    """

    launches: int = 0
    switches: int = 0
    iterations: int = 0
    array_iterations: int = 0
    cycles: int = 0
    stalls: int = 0
    straddles: int = 0
    peak_bytes: int = 0
    resident_switches: int = 0
    # Those of the launches that go on where another piece of the host's one launch stopped.
    cuts: int = 0
    # On a sequenced array, the runs of each instruction.
    executed: tuple[int, ...] = ()
    transfers: TransferEvents = NO_TRANSFERS
    traffic: tuple[ArrayTraffic, ...] = ()


@dataclass(frozen=True)
class Difference:
    """The first way in which the array's side differs from the CPU's.

    `message` says it all in one line. An element that differs has the other fields too.
    """

    message: str
    element: str = ""
    cpu: str = ""
    cgra: str = ""


@dataclass(frozen=True)
class TrialResult:
    """The result for one set of inputs. A trial on which the CPU fails is `skipped`, for `reason`.

    `outputs` (array arguments and mutable globals), `returned`, `stdout` and `files` are as the
    array's side left them. A struct is text in `returned`, and data in `returned_struct`.
    `cpu_instructions` counts executed LLVM instructions. `cpu_seconds` is
    the reference's CPU time, and `sim_seconds` that of the host program with the simulator.
    `scratchpad_bytes` is the most that the scratchpad held at once, and `data_bytes` the most data
    that the program had at a return of the kernel.
    """

    verdict: Literal["match", "mismatch", "skipped"]
    difference: Difference | None = None
    reason: str = ""
    compared_bytes: int = 0
    returned: int | float | str | None = None
    outputs: Mapping[str, Data] = field(default_factory=dict)
    returned_struct: Data | None = None
    events: tuple[LoopEvents, ...] = ()
    cpu_instructions: int = 0
    cpu_seconds: float = 0.0
    sim_seconds: float = 0.0
    stdout: bytes = b""
    files: Mapping[str, bytes] = field(default_factory=dict)
    scratchpad_bytes: int = 0
    data_bytes: int = 0
    # Whether objects that had ended differ, in a way that a schedule may explain.
    dead_differ: bool = False
    timeline: Timeline = field(default_factory=Timeline)


@dataclass(frozen=True)
class Answer:
    """The results of all trials of a request. `engine` is `cpu` where no loop was mapped."""

    trials: tuple[TrialResult, ...]
    engine: str


class FailureKind(Enum):
    """Which check of a launch failed."""

    # Arrays that the graph takes as separate are one object.
    SHARED_OBJECT = auto()
    # One of the manifest's assumptions is false for the launch's live-ins.
    BROKEN_ASSUMPTION = auto()
    SCRATCHPAD_TOO_SMALL = auto()
    ADDRESSES_TOO_WIDE = auto()
    # A pointer leads to memory of the C library's own.
    UNKNOWN_POINTER = auto()
    # The program has changed the floating-point mode, or reads flags that the loop may raise.
    FLOAT_ENVIRONMENT = auto()
    ERRNO = auto()


@dataclass(frozen=True)
class LaunchFailure:
    """A check that a launch of `Request.loops[loop]` failed. `reason` is for the user.

    For SHARED_OBJECT, `shared` has all the pairs of arrays that are one object. For
    SCRATCHPAD_TOO_SMALL, `array_bytes` has the room that each array takes in the loop's largest
    launch; arrays that share a buffer count once. Those in `whole` are indexed by data, and so
    need their whole object. For BROKEN_ASSUMPTION, `guess` is the assumption's.
    """

    loop: int
    kind: FailureKind
    reason: str
    shared: tuple[tuple[str, str], ...] = ()
    array_bytes: tuple[tuple[str, int], ...] = ()
    whole: tuple[str, ...] = ()
    guess: Guess = ""


@dataclass(frozen=True)
class Refusal:
    """The answer when launches failed their checks, so that there is no verdict.

    It has the first failure of each loop that failed, in the order in which they happened.
    """

    failures: tuple[LaunchFailure, ...]

    @property
    def reason(self) -> str:
        return self.failures[0].reason


@dataclass(frozen=True)
class LoopProfile:
    """How a loop is launched on given data, as found with a StandIn in its place.

    `samples` has the live-in words of up to 64 launches, drawn evenly from all `launches`.
    `order` has the loop of each of the run's first switches, whichever it is. The tuner, which
    knows the loops' IIs, makes `turns` of it. The others are as in LoopEvents and TrialResult.
    """

    launches: int
    samples: tuple[tuple[int, ...], ...]
    switches: int = 1
    transfers: TransferEvents = NO_TRANSFERS
    peak_bytes: int = 0
    scratchpad_bytes: int = 0
    order: tuple[int, ...] = ()
    turns: Turns | None = None
    # Over all launches, if the graph has an exit and its StandIn counts them. Otherwise 0.
    iterations: int = 0
    # The further pieces, besides the `launches`.
    cuts: int = 0
