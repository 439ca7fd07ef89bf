"""From one loop and its plan to the lowered graph that is mapped."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cgra.dfg.graph import Dfg
from cgra.errors import UnsupportedError
from cgra.mapper.answer import MapAnswer
from cgra.passes.manager import PassResult
from cgra.passes.outcome import Decision, Stage
from cgra.passes.pipeline import PassSettings, text_of
from cgra.tune.budget import Budget
from cgra.tune.builder import Pipeline, PlanBuilder
from cgra.tune.evaluator import Evaluator, Tools
from cgra.tune.search import Search
from cgra.tune.search_space import Variant, requested_pipelines, searched_levels, searched_variants
from cgra.tune.short_search import promising_variants

# Of a short search's work. The rest goes to the mapper.
_SHARE_FOR_BUILDS = 0.4


@dataclass(frozen=True)
class TunedLoop:
    """The lowered graph that was chosen for a loop, and the mapper's answer for it.

    `stages` lead from the source's graph at `depth` to `dfg`, through each step that changed it.
    One iteration of `dfg` does `unroll` of the source's. `steps` build `dfg` with no search.
    A search over depths predicts the host's `saved_cycles`, which a deeper loop must beat.
    """

    depth: int
    dfg: Dfg
    answer: MapAnswer | None
    stages: tuple[Stage, ...]
    decisions: tuple[Decision, ...] = ()
    unroll: int = 1
    steps: Pipeline = ()
    saved_cycles: int = 0

    @property
    def pipeline(self) -> str:
        return text_of(self.steps)


def optimise(builder: PlanBuilder, tools: Tools) -> TunedLoop:
    """Raises UnsupportedError if the model cannot run the loop."""
    settings = builder.plan.passes
    is_negligible = builder.plan.search == "short" and not tools.short_work
    if is_negligible and not tools.options.pins:
        settings = _without_search(settings)
    if not tools.options.first_only:
        return _choose(builder, settings, tools)
    # Pins may name the ops of the graph that the search gives, so with pins it has to run.
    if not tools.options.pins:
        settings = _without_search(settings)
    best = _choose(builder, settings, replace(tools, mapper=None))
    return replace(best, answer=_only_mapping(best.dfg, tools))


def _without_search(settings: PassSettings) -> PassSettings:
    return replace(settings, auto=False, unroll=1 if settings.unroll == "auto" else settings.unroll)


def _choose(builder: PlanBuilder, settings: PassSettings, tools: Tools) -> TunedLoop:
    pipelines = requested_pipelines(settings, builder)
    steps = pipelines[0]
    certain = tuple(step for step in steps if not step.tentative)
    is_auto = settings.auto or settings.unroll == "auto"
    # Only an evaluator knows the addresses that the mapper is to spread over the banks.
    knows_banks = tools.profile is not None and bool(builder.fabric.memory.banks)
    has_choices = is_auto or len(pipelines) > 1 or knows_banks
    if not has_choices and _give_one_graph(builder, certain, steps):
        result = builder.build(steps)
        dfg = builder.lowered(result)
        return _tuned(result, dfg, _only_mapping(dfg, tools), result.skipped)
    if tools.options.pins:
        certain, tools = _start_with_pins(builder, settings, tools, (certain, steps))
    evaluator = Evaluator(builder, tools, searched_levels(settings, builder))
    search = Search(evaluator, certain)
    try:
        search.consider([Variant(each, series=each) for each in pipelines], requested=True)
        if is_auto and builder.plan.search == "short":
            with evaluator.limited_to(tools.short_work * _SHARE_FOR_BUILDS):
                variants = promising_variants(settings, evaluator)
            with evaluator.limited_to(tools.short_work * (1 - _SHARE_FOR_BUILDS)):
                search.consider_briefly(variants)
                search.shorten_best()
        elif is_auto:
            search.consider(searched_variants(settings, builder))
            search.shorten_best()
    except KeyboardInterrupt:
        if search.best is None or search.best.cost is None:
            raise
        evaluator.cut_short = True
    best = search.best
    if best is None:
        # Where lowering is what fails, its own error has the hint too.
        builder.lowered(builder.build(certain))
        raise UnsupportedError(f"{builder.source().name}: {search.obstacle}")
    decisions = (replace(each, unit=tools.objective.unit) for each in search.decisions())
    tuned = _tuned(best.result, best.dfg, best.answer, decisions)
    return replace(tuned, saved_cycles=evaluator.saved_cycles(best)) if settings.auto else tuned


def _only_mapping(dfg: Dfg, tools: Tools) -> MapAnswer | None:
    if tools.mapper is None:
        return None
    answer = tools.mapper(dfg, tools.budget.for_first_mapping(tools.options))
    tools.budget.work += answer.work
    return answer


def _start_with_pins(
    builder: PlanBuilder, settings: PassSettings, tools: Tools, pipelines: Sequence[Pipeline]
) -> tuple[Pipeline, Tools]:
    """The first pipeline that has the most pinned ops, and the tools with just those pins.

    The search starts from it, and takes no graph that lacks one of them.
    """
    options = tools.options

    def starts() -> Iterator[Pipeline]:
        yield from pipelines
        # What `cgra dfg` prints without the pins, which is where users find the names.
        with suppress(UnsupportedError):
            fresh = PlanBuilder(builder.loop, builder.plan, builder.fabric)
            budget = Budget(options.time_limit)
            unpinned = replace(tools, options=replace(options, pins={}), budget=budget, mapper=None)
            yield _choose(fresh, settings, unpinned).steps

    best = pipelines[0]
    pinned: list[str] = []
    for start in starts():
        with suppress(UnsupportedError):
            dfg = builder.lowered(builder.build(start))
            found = [name for name in options.pins if name in dfg.by_name]
            if len(found) > len(pinned):
                best, pinned = start, found
        if len(pinned) == len(options.pins):
            break
    pins = {name: options.pins[name] for name in pinned}
    return best, replace(tools, options=replace(options, pins=pins))


def _give_one_graph(builder: PlanBuilder, certain: Pipeline, steps: Pipeline) -> bool:
    """Whether the tentative passes change nothing, which leaves nothing to decide."""
    try:
        return builder.build(steps).dfg is builder.build(certain).dfg
    except UnsupportedError:
        return False


def _tuned(
    result: PassResult, dfg: Dfg, answer: MapAnswer | None, decisions: Iterable[Decision]
) -> TunedLoop:
    if result.reordered_floats:
        change = "a new order of floating-point ops"
        decisions = (*decisions, Decision(change, True, None, None, "`reorder_floats` allows it"))
    return TunedLoop(
        depth=result.depth,
        dfg=dfg,
        answer=answer,
        stages=(*result.stages, Stage("lower", dfg)),
        decisions=tuple(decisions),
        unroll=result.unroll,
        steps=result.steps,
    )
