"""Builds a loop for a sequenced array: the passes offer graphs, and one becomes a program."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from math import prod
from operator import mul

from cgra.codegen.search import WORK, GraphOffer, assumed_trips, generate
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import bits
from cgra.errors import InputError, UnsupportedError
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.passes.manager import PassResult
from cgra.passes.outcome import Stage
from cgra.passes.pipeline import steps_of, text_of
from cgra.tune.builder import Pipeline, PlanBuilder
from cgra.tune.search_space import requested_pipelines
from cgra.wording import counted

# Fewer accesses and shorter chains are what count, and each pass here can also cost registers.
_CLEAN = "fold,cse,dce"
_PIPELINES = (
    _CLEAN,
    f"{_CLEAN},reduce-strength,balance-tree,shorten-recurrences",
    f"{_CLEAN},forward-stores,reuse-loads,balance-tree,shorten-recurrences",
)
# Counted before unrolling folds any away. Larger graphs have not been seen to fit.
_MOST_UNROLLED_OPS = 160
# By the level of optimisation.
_WORK = {1: WORK, 2: WORK, 3: 8 * WORK}


def programmed_loop(name: str, builder: PlanBuilder, job: Job) -> LoopResult:
    """Raises UnsupportedError if the loop has to stay on the host."""
    _require_no_mapper_keys(job)
    level = job.config.optimisation_level
    is_searched = (level > 1 or builder.plan.passes.auto) and not builder.plan.first_only
    results = list({each.dfg: each for each in _results(builder, is_searched)}.values())
    trips = _trips(results)
    offers = {_offer(result, trips, builder.plan.assume_fit): result for result in results}
    generated = generate(
        [*offers], builder.fabric, job.config.mapper.seed, is_searched, _WORK[level]
    )
    chosen = offers[generated.offer]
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
    yield builder.build(pipelines[0])
    for depth in range(1, builder.deepest + 1 if is_searched else 0):
        flatten = steps_of(f"flatten(depth={depth})") if depth > 1 else ()
        with suppress(UnsupportedError):
            yield from (builder.build((*flatten, *steps)) for steps in pipelines)
            if not has_own_passes:
                plain = builder.build((*flatten, *pipelines[0])).dfg
                unrolled = _unrolled_pipelines(plain, builder.fabric.width)
                yield from (builder.build((*flatten, *steps_of(text))) for text in unrolled)


def _unrolled_pipelines(dfg: Dfg, width: int) -> Iterator[str]:
    """Those that dissolve short inner levels, and those that move narrow data in whole words.

    Each factor divides its trip counts, since idle copies would need predicates.
    """
    trips = [count.bits if isinstance(count, Const) else 0 for count in reversed(dfg.counts)]
    dissolving = list(accumulate(trips[:-1], mul))
    sizes = [bits(node.opcode.on) for node in dfg.nodes if is_access(node)]
    per_word = width // max(min(sizes, default=width), 8)
    filling = [per_word] if per_word > 1 and trips and trips[0] and not trips[0] % per_word else []
    for factor in dict.fromkeys((*dissolving, *filling)):
        if dfg.exit is None and 0 < factor * len(dfg.nodes) <= _MOST_UNROLLED_OPS:
            widening = ",widen-accesses" if per_word > 1 else ""
            start = f"{_CLEAN},unroll(factor={factor}),{_CLEAN}{widening}"
            yield f"{start},balance-tree"
            yield f"{start},reuse-loads,balance-tree"


def _offer(result: PassResult, trips: list[int], assume_fit: bool) -> GraphOffer:
    label = f"{counted(result.depth, 'level')} on the array"
    if result.unroll > 1:
        label += f", unrolled {result.unroll} times"
    launches = prod(trips[result.depth :])
    return GraphOffer(result.dfg, launches, prod(trips[: result.depth]), label, assume_fit)


def _trips(results: list[PassResult]) -> list[int]:
    """Of each level of the nest, from the innermost outwards."""
    counts = [result.stages[0].dfg.counts for result in results]
    known = [assumed_trips([count]) for count in reversed(max(counts, key=len))]
    unknown = max(result.depth for result in results) - len(known)
    return known + [assumed_trips([None])] * unknown
