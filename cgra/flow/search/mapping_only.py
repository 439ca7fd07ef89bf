"""The search for a job that is only mapped: by runs if its config has data, or by estimates."""

from contextlib import suppress
from dataclasses import replace

from cgra.errors import InputError, KernelError
from cgra.flow.mapping import JobBuilder
from cgra.flow.result import JobResult
from cgra.flow.search.kernel_search import Runner, best_run
from cgra.flow.search.parts import PartsByLine
from cgra.flow.search.round import PartChoice, builder_for, left_on_host
from cgra.flow.search.summary import in_words
from cgra.frontend.kernel import Kernel

_NOT_RUN = "none, as the kernel does not run on its data; `cgra run` says why"
_UNMEASURED = "with no data to run, estimates chose, and unknown sizes were taken to be large"


def best_mapping(builder: JobBuilder, run: Runner) -> JobResult:
    """A run that differs from the CPU's is the result, as it is for `cgra run`."""
    first = builder.build(builder.first_plans())
    if not first.mapped_loops:
        return first
    if not builder.has_data:
        return _best_estimated(builder, first)
    best = replace(first, search=(_NOT_RUN,))
    # A mapping needs no run, so data that is missing or wrong only rules out the search.
    with suppress(InputError, KernelError):
        ran = best_run(builder, run)
        if ran.status == "mismatch":
            return ran
        best = _as_mapped(ran) if _has_gained(ran) else replace(first, search=ran.search)
    if builder.options.log:
        builder.options.log.chosen(best)
    return best


def _has_gained(ran: JobResult) -> bool:
    return ran.o1_total_cycles not in (None, ran.total_cycles)


def _as_mapped(ran: JobResult) -> JobResult:
    loops = tuple(replace(loop, totals=None, statistics=None, cost=None) for loop in ran.loops)
    return JobResult(ran.job, ran.fabric, ran.kernel, loops, ran.function, search=ran.search)


def _best_estimated(builder: JobBuilder, first: JobResult) -> JobResult:
    """Each nest gets its first proposal, unless that leaves more of it on the host."""
    assert isinstance(builder.compiled, Kernel)
    parts = PartsByLine(builder.job, builder.compiled, builder.fabric, has_data=False)
    mapped = dict.fromkeys(parts.of(loop.name) for loop in first.mapped_loops)
    on_host = left_on_host(first, parts)
    choices = {part: PartChoice(part.proposals[0].steps, "short") for part in mapped}
    while choices:
        searching = builder_for(choices, parts, builder)
        result = searching.build(searching.first_plans())
        lost = left_on_host(result, parts) - on_host
        if not lost & choices.keys():
            done = {part.name: ", ".join(in_words(each.steps)) for part, each in choices.items()}
            notes = (f"{name}: {words}" for name, words in done.items() if words)
            return replace(result, search=(*notes, _UNMEASURED))
        choices = {part: choice for part, choice in choices.items() if part not in lost}
    if builder.options.log:
        builder.options.log.chosen(first)
    return first
