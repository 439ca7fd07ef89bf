"""Running a mapped kernel on the simulated array and on the CPU, and comparing the two."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from cgra.cost.host.costing import HostCosting
from cgra.dfg.graph import Dfg
from cgra.errors import InputError, KernelError, UnsupportedError
from cgra.flow.compiling import Compiled
from cgra.flow.config.job import Job
from cgra.flow.costing import host_costing, offloads_of, with_array_figures, with_whole_cost
from cgra.flow.data import cpu_request, inputs_of
from cgra.flow.mapping import JobBuilder
from cgra.flow.options import RunOptions
from cgra.flow.profitable import most_profitable
from cgra.flow.result import TRANSLATION, JobResult
from cgra.frontend.c.symbols import require_resolved
from cgra.frontend.extract.host_program import host_program
from cgra.frontend.extract.loops import SourceLoop, find_loops
from cgra.frontend.kernel import Kernel
from cgra.runtime.execute import execute
from cgra.runtime.memo import RunMemo
from cgra.runtime.request import Difference, Mapped, Refusal, Request, TrialResult

# The inputs of a batch of trials are all in memory at once, so it has at most so many, and so much.
_BATCH_TRIALS = 64
_BATCH_BYTES = 64 << 20

_MISTRANSLATED = {
    "stage": TRANSLATION,
    "message": "the network's translation to C is at fault; the array's results equal the CPU's",
}
# Adds what it finds of a trial to both.
Judge = Callable[[JobResult, TrialResult], tuple[JobResult, TrialResult]]


def run_job(
    job: Job, options: RunOptions | None = None, compiled: Compiled | None = None
) -> JobResult:
    builder = JobBuilder(job, options or RunOptions(), "run", compiled)
    if job.optimisation_level == 1:
        return built_and_run(builder)
    from cgra.flow.search.kernel_search import best_run

    return best_run(builder, built_and_run)


def built_and_run(builder: JobBuilder) -> JobResult:
    """Loops that fail their launch checks are built again, until a run has no failure."""
    job = builder.job
    options = builder.options
    kernel = runnable(job, builder.compiled)
    # Wrong arguments get their message before any search.
    inputs_of(job, kernel)
    builder.costing.prepare()
    plans = builder.first_plans()
    sources = builder.source_loops

    def run(mapped: JobResult) -> JobResult:
        nonlocal plans
        while isinstance(
            ran := _run(mapped, sources, options, builder.costing, builder.memo), Refusal
        ):
            mapped, plans = builder.rebuild(mapped, plans, ran)
        return ran

    ran = run(builder.build(plans))
    if job.config.offload == "all" or builder.goal == "map":
        return ran
    best = most_profitable(ran, lambda ran, reasons: run(builder.left_on_host(ran, reasons)))
    if options.log:
        # A loop's last line counts, and the best run need not be the last.
        for loop in best.loops:
            options.log.loop(loop)
    return best


def simulate(mapped: JobResult, options: RunOptions | None = None) -> JobResult:
    """Run a result of this process just as it is configured. `rerun` does so for a saved one."""
    kernel = runnable(mapped.job, mapped.kernel)
    sources = {loop.name: loop for loop in find_loops(kernel, mapped.job.loop_choices)}
    options = options or RunOptions()
    costing = host_costing(mapped.job, kernel, sources, options)
    return unless_refused(_run(mapped, sources, options, costing, RunMemo()))


def unless_refused(ran: JobResult | Refusal) -> JobResult:
    if isinstance(ran, Refusal):
        hint = "for such inputs, `cgra run` maps the loop anew if it can, or leaves it on the host"
        raise UnsupportedError(ran.reason, hint)
    return ran


def runnable(job: Job, compiled: Compiled | None) -> Kernel:
    if compiled is None or isinstance(compiled, Dfg):
        raise InputError(
            f"{job.kernel_path}: a graph has no CPU program to compare with, so it cannot be run",
            "use `cgra map` and `cgra check`, or give the kernel as C or LLVM IR",
        )
    require_resolved(compiled)
    return compiled


def compared(
    mapped: JobResult,
    sources: Mapping[str, SourceLoop],
    options: RunOptions,
    memo: RunMemo | None = None,
) -> JobResult | Refusal:
    """Runs every trial, with no search for the cause of a mismatch."""
    kernel = runnable(mapped.job, mapped.kernel)
    loops = mapped.mapped_loops
    offloaded = [(sources[loop.name], loop.depth, loop.shared) for loop in loops]
    request = replace(
        cpu_request(mapped.job, kernel, ()),
        # With its loops kept, the host goes on after a failed check, and so finds all the others.
        host=host_program(kernel, offloaded, keep_loops=True),
        loops=[
            Mapped(loop.manifest, loaded, is_spare=loop.entered is False)
            for loop in loops
            if (loaded := loop.configuration or loop.program)
        ],
        fabric=mapped.fabric,
    )
    return _trials(mapped, request, options, memo or RunMemo())


def _run(
    mapped: JobResult,
    sources: Mapping[str, SourceLoop],
    options: RunOptions,
    costing: HostCosting,
    memo: RunMemo,
) -> JobResult | Refusal:
    costing.prepare(offloads_of(mapped, sources))
    result = compared(mapped, sources, options, memo)
    if isinstance(result, Refusal):
        return result
    options.say("costing the host's work")
    result = with_whole_cost(result, sources, costing, memo)
    if result.is_mistranslated or (result.status != "mismatch" and not options.check_passes):
        return result
    from cgra.flow.debug.fault_finder import find_fault, find_wrong_pass

    if result.status == "mismatch":
        options.say("looking for the stage at fault")
        return replace(result, fault=find_fault(result, sources))
    options.say("checking each pass")
    return replace(result, fault=find_wrong_pass(result, sources))


def _trials(
    mapped: JobResult, request: Request, options: RunOptions, memo: RunMemo
) -> JobResult | Refusal:
    """Stops with the batch in which one differs. Only the trial that is shown keeps its data."""
    job = mapped.job
    trials: list[TrialResult] = []
    shown: JobResult | None = None
    shown_at = 0
    numbers = range(job.config.first_trial, job.config.first_trial + job.config.trials)
    size = _batch_size(job, request.kernel) if len(numbers) > 1 else 1
    judge = _judge_of(job, request.kernel)
    for start in range(0, len(numbers), size):
        batch = numbers[start : start + size]
        options.say(f"simulating trial {batch[0]}" if len(numbers) > 1 else "simulating")
        inputs = inputs_of(job, request.kernel, batch)
        answer = execute(replace(request, inputs=inputs, progress=options.progress), memo)
        if isinstance(answer, Refusal):
            return answer
        for given, trial in zip(inputs, answer.trials, strict=True):
            judged, trial = judge(mapped, trial)
            if _interest(trial) > _interest(trials[shown_at] if shown else None):
                alone = replace(request, inputs=[given])
                shown = replace(judged, request=alone, engine=answer.engine)
                shown_at = len(trials)
                trials.append(trial)
            else:
                trials.append(replace(trial, outputs={}, stdout=b"", files={}))
        if shown and trials[shown_at].verdict == "mismatch":
            break
    if shown is None:
        raise KernelError(f"{job.name}: the CPU itself fails on every trial", trials[0].reason)
    return with_array_figures(shown.with_trials(tuple(trials), shown_at))


def _judge_of(job: Job, kernel: Kernel) -> Judge:
    """Only a network has a second reference, whose libraries are an extra."""
    if kernel.network is None:
        return lambda result, trial: (result, trial)
    from cgra.flow.networks.agreement import RuntimeCheck

    check = RuntimeCheck(job, kernel)

    def judged(result: JobResult, trial: TrialResult) -> tuple[JobResult, TrialResult]:
        # Only in a trial that matches has the array's side left the CPU's results.
        if trial.verdict != "match":
            return result, trial
        layers, message = check.compared(result.layers, trial.outputs)
        if not message:
            return replace(result, layers=layers), trial
        wrong = replace(trial, verdict="mismatch", difference=Difference(message))
        return replace(result, layers=layers, fault=_MISTRANSLATED), wrong

    return judged


def _interest(trial: TrialResult | None) -> int:
    """A result shows the first trial that differs, or else the first that matches."""
    return ("skipped", "match", "mismatch").index(trial.verdict) if trial else 0


def _batch_size(job: Job, kernel: Kernel) -> int:
    inputs = inputs_of(job, kernel)[0]
    size = sum(data.nbytes for data in (*inputs.buffers.values(), *inputs.globals.values()))
    return max(min(_BATCH_TRIALS, _BATCH_BYTES // (size + 1)), 1)
