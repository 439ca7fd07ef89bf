"""Builds a loop for a sequenced array: the passes offer graphs, and one becomes a program."""

from collections.abc import Iterator
from contextlib import suppress
from math import prod

from cgra.codegen.search import WORK, GraphOffer, assumed_trips, generate
from cgra.errors import InputError, UnsupportedError
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.passes.manager import PassResult
from cgra.passes.outcome import Stage
from cgra.passes.pipeline import steps_of, text_of
from cgra.tune.builder import Pipeline, PlanBuilder
from cgra.tune.search_space import requested_pipelines

# Fewer accesses and shorter chains are what count, and each pass here can also cost registers.
_PIPELINES = (
    "fold,cse,dce",
    "fold,cse,dce,reduce-strength,balance-tree,shorten-recurrences",
    "fold,cse,dce,forward-stores,reuse-loads,balance-tree,shorten-recurrences",
)
# By the level of optimisation.
_WORK = {1: WORK, 2: WORK, 3: 8 * WORK}


def programmed_loop(name: str, builder: PlanBuilder, job: Job) -> LoopResult:
    """Raises UnsupportedError if the loop has to stay on the host."""
    _require_no_mapper_keys(job)
    level = job.config.optimisation_level
    is_searched = (level > 1 or builder.plan.passes.auto) and not builder.plan.first_only
    results = list({each.dfg: each for each in _results(builder, is_searched)}.values())
    trips = _trips(results)
    offers = [
        GraphOffer(each.dfg, prod(trips[each.depth :]), prod(trips[: each.depth]))
        for each in results
    ]
    generated = generate(offers, builder.fabric, job.config.mapper.seed, is_searched, _WORK[level])
    chosen = results[generated.offer]
    return LoopResult(
        name,
        graph=generated.dfg,
        program=generated.program,
        depth=chosen.depth,
        unroll=chosen.unroll * prod(generated.jam),
        pipeline=text_of(chosen.steps),
        shared=builder.plan.shared,
        stages=(*chosen.stages, Stage("lower", generated.dfg)),
        decisions=generated.decisions,
        length=generated.program.length,
        fabric=builder.fabric,
    )


def _require_no_mapper_keys(job: Job) -> None:
    mapper = job.config.mapper
    given = {"ii": mapper.ii, "pins": mapper.pins, "use": mapper.use}
    for key in (key for key, value in given.items() if value):
        raise InputError(
            f"{job.name}: mapper.{key}: model '{job.model.name}' runs whole programs, "
            "which the mapper does not make",
            "remove the key, or use a model such as openedge4x4",
        )


def _results(builder: PlanBuilder, is_searched: bool) -> Iterator[PassResult]:
    """The first is the plainest, and so gives the reason if none can run."""
    settings = builder.plan.passes
    requested = requested_pipelines(settings, builder)[0]
    has_own_passes = not settings.default or settings.unroll not in (1, "auto")
    if has_own_passes or not is_searched:
        pipelines: list[Pipeline] = [requested]
    else:
        pipelines = [steps_of(text) for text in _PIPELINES]
    for steps in pipelines:
        yield builder.build(steps)
    for depth in range(2, builder.deepest + 1 if is_searched else 0):
        for steps in pipelines:
            with suppress(UnsupportedError):
                yield builder.build((*steps_of(f"flatten(depth={depth})"), *steps))


def _trips(results: list[PassResult]) -> list[int]:
    """Of each level of the nest, from the innermost outwards."""
    counts = [result.stages[0].dfg.counts for result in results]
    known = [assumed_trips([count]) for count in reversed(max(counts, key=len))]
    unknown = max(result.depth for result in results) - len(known)
    return known + [assumed_trips([None])] * unknown
