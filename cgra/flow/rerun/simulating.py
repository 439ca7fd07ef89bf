"""Simulating a saved mapping. The kernel is compiled again, but nothing is solved.

The stored graphs and placements run as they are, against today's reference. Where the front end
still gives the graph that a loop was made from, the loop's launch is today's own. Where it does
not, `binding` proposes ways to connect the stored graph, and the first that matches is taken.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cgra.documents import validate
from cgra.errors import InputError, UnsupportedError
from cgra.flow.compiling import compile_job
from cgra.flow.config.job import Job
from cgra.flow.config.overrides import Overrides, anchored, locator, overridden
from cgra.flow.config.schema import DATA_KEYS, RunConfig
from cgra.flow.costing import host_costing, with_whole_cost
from cgra.flow.debug.fault_finder import find_stored_fault
from cgra.flow.entered import entered_loops
from cgra.flow.formats.saved_mapping import MAP_AGAIN, graph_digest, load_mapping
from cgra.flow.loop_result import LoopResult
from cgra.flow.networks.results import layers_of
from cgra.flow.options import RunOptions
from cgra.flow.rerun.binding import BoundLoop, bindings
from cgra.flow.result import JobResult
from cgra.flow.running import compared, runnable, unless_refused
from cgra.frontend.extract.loops import SourceLoop, find_loops, without_host_work
from cgra.runtime.memo import RunMemo
from cgra.runtime.request import Refusal

# Each try is a run of the kernel. Under a renamed or reordered front end the first few suffice.
_MOST_BINDINGS = 40


def simulate_saved(path: Path, overrides: Overrides, options: RunOptions) -> JobResult:
    saved = load_mapping(path)
    job = _with_data(saved.job, overrides)
    kernel = runnable(job, None if job.is_graph else compile_job(job, options.cache))
    sources = {loop.name: loop for loop in find_loops(kernel, job.loop_choices)}
    costing = host_costing(job, kernel, sources, options)
    costing.prepare()
    memo = RunMemo()
    entered = entered_loops(job, kernel, sources)
    idle = without_host_work(sources, {each.name: each.depth for each in saved.mapped_loops})
    loops = tuple(
        replace(each, entered=entered.get(each.name), has_work=each.name not in idle)
        for each in _listed(saved, sources)
    )
    stored = replace(saved, job=job, kernel=kernel, loops=loops, layers=layers_of(kernel, sources))

    launches = {each.name: _likeliest(stored, each, sources) for each in stored.mapped_loops}
    ran = compared(stored, launches, options, memo)
    if not _is_match(ran) and any(isinstance(each, BoundLoop) for each in launches.values()):
        launches = {
            each.name: _confirmed(stored, each, sources[each.name], launches[each.name], options)
            for each in stored.mapped_loops
        }
        ran = compared(stored, launches, options, memo)
    ran = with_whole_cost(unless_refused(ran), launches, costing, memo)
    if ran.status == "mismatch" and not ran.is_mistranslated:
        options.say("looking for the stage at fault")
        return replace(ran, fault=find_stored_fault(ran, launches, sources))
    return ran


def _listed(saved: JobResult, sources: Mapping[str, SourceLoop]) -> Iterator[LoopResult]:
    """The saved loops, and then any that only today's front end finds."""
    yield from saved.loops
    known = {loop.name for loop in saved.loops}
    for name in sources:
        if name not in known:
            yield LoopResult(name, f"{name}: the saved mapping does not have this loop")


def _likeliest(
    stored: JobResult, loop: LoopResult, sources: Mapping[str, SourceLoop]
) -> SourceLoop:
    source = sources.get(loop.name)
    if source is None:
        raise InputError(f"{stored.job.name}: the kernel has no loop {loop.name} now", MAP_AGAIN)
    with suppress(UnsupportedError):
        if graph_digest(source.graph(loop.depth, loop.shared)) == loop.source_digest:
            return source
    first = next(_bindings(loop, source), None)
    if first is None:
        raise InputError(
            f"{stored.job.name}: the stored graph of {loop.name} does not fit today's host "
            "program, which has other levels, exits or results there",
            MAP_AGAIN,
        )
    return first


def _confirmed(
    stored: JobResult,
    loop: LoopResult,
    source: SourceLoop,
    likeliest: SourceLoop,
    options: RunOptions,
) -> SourceLoop:
    """The first binding under which the loop, alone on the array, matches the CPU.

    If none does, it is the likeliest, but only where that leaves no doubt whose fault it is.
    """
    if not isinstance(likeliest, BoundLoop):
        return likeliest
    alone = replace(stored, loops=(loop,))
    plain_tries = 0
    for number, bound in enumerate(_bindings(loop, source), 1):
        options.say(f"{loop.name}: connecting the stored graph, try {number}")
        ran = compared(alone, {loop.name: bound}, replace(options, progress=None))
        if _is_match(ran):
            return bound
        plain_tries += bound.plain
        # Arrays that are one object are the data's doing, whatever the binding.
        if number == 1 and isinstance(ran, Refusal) and any(each.shared for each in ran.failures):
            return bound
    if likeliest.plain and plain_tries >= likeliest.plain_ways:
        return likeliest
    raise InputError(
        f"{stored.job.name}: the stored graph of {loop.name} fails in each of the {number} "
        "likeliest ways to connect it to today's host program: either it was miscompiled, or it "
        "does not hold for this data, or it takes a value that the host no longer has",
        MAP_AGAIN,
    )


def _bindings(loop: LoopResult, source: SourceLoop) -> Iterator[BoundLoop]:
    assert loop.graph is not None, "the loop is mapped"
    return islice(bindings(source, loop.graph, loop.depth, loop.shared), _MOST_BINDINGS)


def _is_match(ran: JobResult | Refusal) -> bool:
    return isinstance(ran, JobResult) and ran.status != "mismatch"


def _with_data(job: Job, overrides: Overrides) -> Job:
    for key in overrides:
        if key.partition(".")[0] not in DATA_KEYS:
            raise InputError(
                f"--set {key}: a saved mapping does not hold once this changes",
                f"{MAP_AGAIN}; what may change is {', '.join(DATA_KEYS)}",
            )
    data = overridden(
        job.config.model_dump(exclude_unset=True), anchored(overrides, Path(), job.base)
    )
    where = locator(lambda keys: job.name, overrides)
    config = validate(RunConfig, data, where)
    return replace(job, config=config, overrides={**job.overrides, **overrides}, where=where)
