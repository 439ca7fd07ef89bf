"""Runs a kernel on the CPU and, with its loops on the simulated array, again; then compares."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace

from cgra.errors import KernelError
from cgra.runtime.as_written import deleted_fault
from cgra.runtime.build.programs import Programs, programs_of
from cgra.runtime.build.statics import Image
from cgra.runtime.checked_run import Checked, check_kernel
from cgra.runtime.memo import RunMemo, checked_run_key
from cgra.runtime.native.layout import Event
from cgra.runtime.process.child import Spares
from cgra.runtime.process.engines import Engines
from cgra.runtime.request import Answer, LoopProfile, Mapped, Refusal, Request, TrialResult
from cgra.runtime.trial import HostRun, Setup, Steps, TrialRun
from cgra.sim.launch import Launch, LaunchOutcome

# Each trial of a batch has two processes, each with its own copy of the data.
_BATCH_TRIALS = 64
_BATCH_BYTES = 256 << 20
# In fewer instructions, optimised code cannot win back the time that it took to compile.
_SHORT_RUN = 5_000_000


def execute(request: Request, memo: RunMemo | None = None) -> Answer | Refusal:
    """Raises a KernelError if the kernel itself fails, unless those inputs may be skipped.

    Give the same `memo` to each run of one job, so that they build only what has changed.
    """
    programs = programs_of(request.kernel)
    with closing(Spares()) as spares:
        return _execute(
            request, programs, memo or RunMemo(), spares if programs.stateless else None
        )


def _execute(
    request: Request, programs: Programs, memo: RunMemo, spares: Spares | None
) -> Answer | Refusal:
    trials: dict[int, TrialResult] = {}
    setup: Setup | None = None
    batch: dict[int, Steps] = {}
    size = 0
    for number, image, checked in _checked(request, programs, memo, spares):
        if checked.error is not None and request.inputs[number].skippable:
            trials[number] = TrialResult("skipped", reason=checked.error.message)
        else:
            setup = setup or _setup(request, programs, memo, checked, spares)
            recording = None
            if memo.records_references and checked.error is None and not request.against_schedule:
                recording = memo.cpu.recording(request, number, programs, image, checked.seconds)
            batch[number] = TrialRun(setup, number, image, checked, recording).steps()
            size += image.statics.size
        full = (
            len(batch) == _BATCH_TRIALS or size > _BATCH_BYTES or number + 1 == len(request.inputs)
        )
        if setup and (full or setup.engines.name != "numpy"):
            if isinstance(done := _run_batch(setup, batch), Refusal):
                return done
            trials |= done
            batch = {}
            size = 0
    for number, trial in trials.items():
        if trial.dead_differ and trial.verdict == "match" and request.loops:
            trials[number] = _with_dead_objects_judged(trial, request, number, memo)
    differing = next((k for k in sorted(trials) if trials[k].verdict == "mismatch"), None)
    if differing is not None and request.loops:
        _require_repeatable(replace(request, inputs=[request.inputs[differing]]))
    return Answer(tuple(trials[k] for k in sorted(trials)), setup.engines.name if setup else "cpu")


def profile(request: Request, memo: RunMemo | None = None) -> tuple[LoopProfile, ...]:
    """How often each loop, a StandIn, is launched on the first inputs, and with which live-ins."""
    programs = programs_of(request.kernel)
    memo = memo or RunMemo()
    image, checked = first_checked(request, memo)
    host = HostRun(_setup(request, programs, memo, checked, only_counts=True), 0, image, checked)
    with ExitStack() as cleanup:
        host.start(cleanup)
        host.run.resume()
        while host.run.wait() == Event.RETURNED:
            host.run.resume()
        return tuple(map(host.table.profile, range(len(request.loops))))


def first_checked(request: Request, memo: RunMemo) -> tuple[Image, Checked]:
    """The first inputs' memory and checked run. Raises the kernel's own fault, if it has one."""
    _, image, checked = next(_checked(request, programs_of(request.kernel), memo))
    if checked.error is not None:
        raise checked.error
    return image, checked


def _with_dead_objects_judged(
    trial: TrialResult, request: Request, number: int, memo: RunMemo
) -> TrialResult:
    """What the array leaves in local arrays must be what the same nests leave on the CPU."""
    inputs = [request.inputs[number]]
    again = execute(replace(request, inputs=inputs, watch=None, against_schedule=True), memo)
    assert isinstance(again, Answer)
    return again.trials[0] if again.trials[0].difference else trial


def _require_repeatable(request: Request) -> None:
    """The array is not to blame where the CPU differs from itself."""
    again = execute(replace(request, host=request.kernel.ir, loops=(), watch=None, progress=None))
    if isinstance(again, Answer) and (difference := again.trials[0].difference):
        raise KernelError(
            f"{request.kernel.path}: two runs on the CPU differ in "
            f"{difference.element or 'what they do'}, so nothing can be compared",
            "remove what varies from run to run, such as a random seed or a measured time",
        )


def _checked(
    request: Request, programs: Programs, memo: RunMemo, spares: Spares | None = None
) -> Iterator[tuple[int, Image, Checked]]:
    for number, inputs in enumerate(request.inputs):
        if request.progress and len(request.inputs) > 1:
            request.progress(f"input set {number + 1} of {len(request.inputs)}")
        image = programs.image(inputs, request.program)
        key = checked_run_key(request, inputs)
        is_new = key not in memo.cpu.checked_runs
        checked = memo.cpu.checked_runs.get(key) or check_kernel(
            programs, image, request.program, request.time_limit, spares
        )
        # Having no loop left on the array is a new reason to look at the unoptimised kernel.
        looks_again = not inputs.skippable and (is_new or not request.loops)
        if looks_again and (error := deleted_fault(request, inputs, checked)):
            raise error
        memo.cpu.checked_runs[key] = checked
        explainable = checked.stray and any(isinstance(loop, Mapped) for loop in request.loops)
        if checked.error is not None and not inputs.skippable and not explainable:
            raise checked.error
        yield number, image, checked


def _setup(
    request: Request,
    programs: Programs,
    memo: RunMemo,
    checked: Checked,
    spares: Spares | None = None,
    only_counts: bool = False,
) -> Setup:
    is_short = checked.instructions * len(request.inputs) < _SHORT_RUN
    host = programs.host(request.host, request.loops, request.is_staged, only_counts, is_short)
    return Setup(
        request, programs, host, Engines(request, checked.instructions, memo.engines), spares
    )


def _run_batch(setup: Setup, batch: Mapping[int, Steps]) -> dict[int, TrialResult] | Refusal:
    """The trials that wait at the same loop have their launches simulated together."""
    done: dict[int, TrialResult] = {}
    waiting: dict[int, tuple[int, Launch]] = {}
    outcomes: dict[int, LaunchOutcome | None] = dict.fromkeys(batch)
    seconds = dict.fromkeys(batch, 0.0)
    cycles = 0
    with ExitStack() as cleanup:
        for steps in batch.values():
            cleanup.enter_context(closing(steps))
        while outcomes:
            for number, outcome in outcomes.items():
                step = _step(batch[number], outcome, setup.request.inputs[number].skippable)
                if isinstance(step, Refusal):
                    return step
                if isinstance(step, TrialResult):
                    done[number] = replace(step, sim_seconds=step.sim_seconds + seconds[number])
                else:
                    waiting[number] = step
            start = time.thread_time()
            simulated = _simulate(setup.engines, waiting)
            for number in simulated:
                seconds[number] += (time.thread_time() - start) / len(simulated)
            cycles += sum(outcome.cycles for outcome in simulated.values())
            if setup.request.progress and simulated:
                setup.request.progress(f"simulating: {cycles:,} cycles")
            outcomes = {**simulated}
    return done


def _step(
    steps: Steps, outcome: LaunchOutcome | None, skippable: bool
) -> tuple[int, Launch] | TrialResult | Refusal:
    try:
        return next(steps) if outcome is None else steps.send(outcome)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    except KernelError as error:
        if not skippable:
            raise
        return TrialResult("skipped", reason=error.message)


def _simulate(engines: Engines, waiting: dict[int, tuple[int, Launch]]) -> dict[int, LaunchOutcome]:
    """Takes the launches of the loop that most trials wait for out of `waiting`, and runs them."""
    if not waiting:
        return {}
    [(busiest, _)] = Counter(loop for loop, _ in waiting.values()).most_common(1)
    numbers = [number for number, (loop, _) in waiting.items() if loop == busiest]
    outcomes = engines.run(busiest, [waiting.pop(number)[1] for number in numbers])
    return dict(zip(numbers, outcomes, strict=True))
