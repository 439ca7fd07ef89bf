"""One trial: the reference and the host program, run side by side on one set of inputs.

Both pause whenever the kernel returns, and their memories are compared. A trial is a generator
that yields the launches which Python has to simulate, so that those of many can run as a batch.
"""

from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

from cgra.errors import KernelError
from cgra.runtime.build.jit import Library
from cgra.runtime.build.programs import Programs
from cgra.runtime.build.statics import Image
from cgra.runtime.checked_run import Checked, ended_well, find_undefined, kernel_seconds
from cgra.runtime.compare.kernel_errors import kernel_error, what_happened
from cgra.runtime.compare.memory import MemoryComparison
from cgra.runtime.compare.naming import ObjectNames
from cgra.runtime.compare.output import output_difference, written
from cgra.runtime.compare.stopped_launch import FAILURE_KINDS, StoppedLaunch
from cgra.runtime.compare.too_small import too_small
from cgra.runtime.data.elements import bare, c_text, is_pointer, is_real
from cgra.runtime.data.inputs import Data
from cgra.runtime.native.layout import DATA, Event
from cgra.runtime.process.banks import plan_skews
from cgra.runtime.process.child import ChildProcess, Spares
from cgra.runtime.process.engines import Engines
from cgra.runtime.process.loop_table import LoopTable
from cgra.runtime.process.recording import RecordedReference, ReplayedRun
from cgra.runtime.request import (
    Difference,
    FailureKind,
    LaunchFailure,
    Mapped,
    Recorded,
    Refusal,
    Request,
    TrialResult,
)
from cgra.sim.launch import Launch, LaunchOutcome, copy_of

# A trial yields each launch that Python has to run, with its loop, and is sent the outcome.
Steps = Generator[tuple[int, Launch], LaunchOutcome, TrialResult | Refusal]

# So many bytes take about as long to compare as it takes to track the changes of one call.
_COMPARED_WHOLE = 128 << 10
# Added to the bound on iterations, so that it is never tight for a tiny kernel.
_SPARE_ITERATIONS = 1000


@dataclass(frozen=True)
class Setup:
    """What all the trials of a request share."""

    request: Request
    programs: Programs
    host: Library
    engines: Engines
    spares: Spares | None

    @cached_property
    def reference(self) -> Library:
        if self.request.against_schedule:
            return self.programs.host(self.request.kernel.scheduled_ir, ())
        return self.programs.reference

    def paused_run(self, library: Library, image: Image, checked: Checked) -> ChildProcess:
        program = self.request.program
        return ChildProcess(
            library, image, program, checked.seconds, pauses=True, spares=self.spares
        )


class HostRun:
    """The array's side of a trial: the host program's process, and the launches that it makes."""

    def __init__(self, setup: Setup, number: int, image: Image, checked: Checked) -> None:
        self._setup = setup
        self._number = number
        self._checked = checked
        self.run = setup.paused_run(setup.host, image, checked)
        self.table = LoopTable(self.run, setup.request.loops)
        self.names = ObjectNames(setup.programs, self.run, checked.stored)

    def start(self, cleanup: ExitStack) -> None:
        # The engines' code has to exist before the fork.
        addresses = self._setup.engines.addresses()
        cleanup.enter_context(self.run)
        # An iteration costs the CPU at least one instruction, so a sound loop stays below this.
        iterations = self._checked.instructions + _SPARE_ITERATIONS
        self.table.install(self._setup.request, addresses, iterations)
        self.run.control.touched_foreign = self._checked.foreign

    def advance(self) -> Generator[tuple[int, Launch], LaunchOutcome, Event]:
        """Run until the kernel returns, or the run is over."""
        while True:
            self.run.resume()
            event = self.run.wait(report=self._report if self._setup.request.progress else None)
            if event == Event.PLAN:
                engine = self._setup.engines.numpy(self.run.control.loop)
                self.table.set_skews(plan_skews(engine, self.table.launch()))
            elif event == Event.LAUNCH:
                yield from self._launch()
            else:
                return event

    def refusal(self) -> Refusal:
        """After a failed check, go on without the array to learn the other loops' failures too."""
        request = self._setup.request
        keeps_loops = "@cgra_launch_declined(" in request.host
        failures: dict[int, LaunchFailure] = {}
        is_measuring = False
        while self.run.event in FAILURE_KINDS:
            failure = self.stopped_launch().failure()
            failures.setdefault(failure.loop, failure)
            too_late = self.run.event in (Event.FLAGS_READ, Event.ERRNO_READ)
            is_measuring |= failure.kind is FailureKind.SCRATCHPAD_TOO_SMALL
            has_all = len(failures) == len(request.loops) and not is_measuring
            if too_late or not keeps_loops or has_all:
                break
            self.run.control.pauses = False
            self.run.resume()
            self.run.wait(self.run.patience)
        return Refusal(tuple(map(self._at_its_largest, failures.values())))

    def stopped_launch(self) -> StoppedLaunch:
        request = self._setup.request
        loop = request.loops[self.run.control.loop]
        assert isinstance(loop, Mapped) and request.fabric is not None
        return StoppedLaunch(self.run, self.table, loop, request.fabric, self.names)

    def _at_its_largest(self, failure: LaunchFailure) -> LaunchFailure:
        """A later launch may have needed more room than the first that had too little."""
        if failure.kind is not FailureKind.SCRATCHPAD_TOO_SMALL:
            return failure
        request = self._setup.request
        loop = request.loops[failure.loop]
        assert isinstance(loop, Mapped) and request.fabric is not None
        if loop.manifest.host_addresses:
            return failure
        return too_small(self.table, failure.loop, loop.manifest, request.fabric)

    def _launch(self) -> Generator[tuple[int, Launch], LaunchOutcome, None]:
        loop = self.run.control.loop
        launch = self.table.launch()
        watch = self._setup.request.watch
        before = copy_of(launch) if watch else launch
        outcome = yield loop, launch
        if watch:
            after = tuple(segment.data.copy() for segment in launch.segments)
            watch(Recorded(self._number, loop, self.table.live_ins(), before, outcome, after))
        self.table.complete(outcome)

    def _report(self) -> None:
        if progress := self._setup.request.progress:
            progress(f"simulating: {sum(each.cycles for each in self.table.events()):,} cycles")


class TrialRun:
    """Runs both sides of one trial in step, and compares them.

    With a `recording` of the reference on these inputs, that is the CPU's side.
    """

    def __init__(
        self,
        setup: Setup,
        number: int,
        image: Image,
        checked: Checked,
        recording: RecordedReference | None,
    ) -> None:
        self._request = setup.request
        self._programs = setup.programs
        self._checked = checked
        self._host = HostRun(setup, number, image, checked)
        self._cpu = (
            ReplayedRun(recording, image, setup.request.program, checked.seconds)
            if recording
            else setup.paused_run(setup.reference, image, checked)
        )
        self._compared = 0
        self._data_bytes = 0
        self._dead_differ = False
        self._outputs: dict[str, Data] = {}
        self._returned_struct: Data | None = None
        self._returned: int | float | str | None = None

    def steps(self) -> Steps:
        with ExitStack() as cleanup:
            self._host.start(cleanup)
            if self._checked.error is not None:
                raise (yield from self._explained(self._checked.error))
            cleanup.enter_context(self._cpu)
            found = yield from self._side_by_side()
            return found if isinstance(found, Refusal) else self._result(found)

    def _explained(
        self, error: KernelError
    ) -> Generator[tuple[int, Launch], LaunchOutcome, KernelError]:
        """If the kernel leaves its arrays in a mapped loop, the array can name op and iteration."""
        while (event := (yield from self._host.advance())) == Event.RETURNED:
            continue
        if event != Event.FAULT or self._host.table.fault().kind != "outside":
            return error
        seen = f"on the CGRA, {self._host.stopped_launch().fault()}"
        return KernelError(error.message, "\n  ".join(filter(None, (seen, error.hint))))

    def _side_by_side(
        self,
    ) -> Generator[tuple[int, Launch], LaunchOutcome, Difference | Refusal | None]:
        cpu = self._cpu
        host = self._host
        tolerance = self._request.tolerance
        is_alike = self._request.against_schedule or not self._request.kernel.scheduled_ir
        comparison = MemoryComparison(
            self._programs, cpu, host.run, host.names, tolerance, judges_dead=is_alike
        )
        event = yield from host.advance()
        # A run that fails a check in the kernel's first call needs no reference.
        if event in FAILURE_KINDS:
            return host.refusal()
        self._advance_cpu()
        while event == cpu.event:
            if cpu.event != Event.RETURNED:
                self._compared += sum(map(len, written(cpu).values()))
                return output_difference(cpu, host.run, tolerance)
            self._data_bytes = max(self._data_bytes, cpu.control.live_bytes)
            found = comparison.difference()
            calls = cpu.control.returns
            self._compared = comparison.compared_bytes
            self._dead_differ = comparison.dead_differ
            if found:
                self._keep_outputs()
                call = f" when call {calls} returns" if calls > 1 else ""
                return replace(found, message=found.message + call)
            if self._programs.trackable and cpu.control.top - DATA > _COMPARED_WHOLE:
                cpu.control.tracks = host.run.control.tracks = True
            self._advance_cpu()
            if cpu.event != Event.RETURNED:
                self._keep_outputs()
            event = yield from host.advance()
        return self._stopped()

    def _advance_cpu(self) -> None:
        cpu = self._cpu
        cpu.resume()
        if cpu.wait(cpu.patience) != Event.RETURNED and not ended_well(self._programs, cpu):
            names = ObjectNames(self._programs, cpu, self._checked.stored)
            raise kernel_error(self._programs, cpu, names, cpu.seconds)

    def _stopped(self) -> Difference | Refusal:
        host = self._host
        if host.run.event in FAILURE_KINDS:
            return host.refusal()
        self._keep_outputs()
        if host.run.event == Event.FAULT:
            launch = host.stopped_launch()
            if self._checked.foreign and launch.leaves_objects():
                return Refusal((launch.failure(),))
            return Difference(launch.fault())
        if host.run.event == Event.RETURNED:
            return Difference("the kernel is called more often with the CGRA than on the CPU")
        what, _ = what_happened(host.run, host.names, host.run.seconds)
        return Difference(f"with the CGRA's results the host program {what}, unlike on the CPU")

    def _keep_outputs(self) -> None:
        run = self._host.run
        names = self._host.names
        variables = {n: r for n, r in run.image.variables.items() if not r.constant}
        regions = variables | names.arguments() | run.image.pointees()
        self._outputs = {
            name: bare(run.image.as_declared(name, region, run.memory))
            for name, region in regions.items()
        }
        result = self._programs.result
        if result.size and run.event == Event.RETURNED and not run.control.jumped:
            value = result.read(run.memory)
            if is_pointer(result.dtype):
                self._returned = names.pointer(int(value))
            elif result.dtype.names or result.shape:
                self._returned = c_text(value)
                self._returned_struct = bare(value) if result.dtype.names else None
            else:
                self._returned = float(value) if is_real(result.dtype) else int(value)

    def _cpu_seconds(self) -> float:
        cpu = self._cpu
        if cpu.control.tracks and cpu.control.returns > 1:
            # The signals that track changes are no part of the kernel's time.
            return kernel_seconds(self._programs, cpu.image, self._request.program, cpu.seconds)
        return float(cpu.control.kernel_nanoseconds / 1e9)

    def _result(self, difference: Difference | None) -> TrialResult:
        run = self._host.run
        program = self._request.program
        if difference and (
            undefined := find_undefined(self._programs, run.image, program, run.seconds)
        ):
            note = f"{difference.message}; {undefined}, which C leaves undefined"
            difference = replace(difference, message=note)
        return TrialResult(
            verdict="mismatch" if difference else "match",
            difference=difference,
            compared_bytes=self._compared,
            returned=self._returned,
            outputs=self._outputs,
            returned_struct=self._returned_struct,
            events=self._host.table.events(),
            cpu_instructions=self._checked.instructions,
            cpu_seconds=self._cpu_seconds(),
            sim_seconds=run.control.kernel_nanoseconds / 1e9,
            stdout=run.stream("stdout"),
            files=run.files(),
            scratchpad_bytes=run.control.peak_resident,
            data_bytes=self._data_bytes,
            dead_differ=self._dead_differ,
            timeline=self._host.table.timeline(),
        )
