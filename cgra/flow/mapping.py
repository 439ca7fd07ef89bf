"""From a job to a mapped, checked and configured graph for each loop that the model can run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Literal

from cgra.cost.host.costing import HostCosting
from cgra.cost.objective import Objective, TotalCycles, TotalEnergy
from cgra.dfg.graph import Dfg
from cgra.errors import UnsupportedError
from cgra.flow.compiling import Compiled, compile_job, scheduled_kernel
from cgra.flow.config.job import Job
from cgra.flow.costing import host_costing
from cgra.flow.data import cpu_request, inputs_of, views_of
from cgra.flow.loop_result import LoopResult, configured
from cgra.flow.mappers import JobMapper
from cgra.flow.networks.results import layers_of
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.flow.scheduling import schedule_of, with_schedule_notes
from cgra.frontend.extract.loops import SourceLoop, find_loops, without_host_work
from cgra.frontend.kernel import Kernel
from cgra.lower.model_rules import check_inputs
from cgra.models.expand import expand
from cgra.passes.pipeline import pass_settings
from cgra.runtime.memo import RunMemo
from cgra.runtime.request import Refusal
from cgra.tune.builder import GivenGraph, LoopSource, PlanBuilder, source_graph
from cgra.tune.plan import Plan, Plans, SearchKind, next_plan
from cgra.tune.profiler import Profiler
from cgra.tune.tuner import Tuner

Goal = Literal["graphs", "map", "run"]
# The search that the loop of this name gets beyond what the config asks for, if any.
Searches = Callable[[str], SearchKind | None]


def graphs_of(job: Job, options: RunOptions, stage: Literal["source", "lowered"]) -> JobResult:
    """Loops with graphs and no mappings."""
    builder = JobBuilder(job, options, "graphs")
    plans = builder.first_plans()

    def from_source(name: str, plans: Plans) -> LoopResult:
        try:
            graph = builder.source_graph(name, plans)
            if stage == "lowered":
                check_inputs(graph, builder.fabric)
            return LoopResult(name, graph=graph)
        except UnsupportedError as error:
            return LoopResult(name, str(error))

    # A graph of structure only has no ops that a pass could change.
    is_structure = isinstance(builder.compiled, Dfg) and builder.compiled.structural
    build = from_source if stage == "source" or is_structure else builder.loop
    return builder.result_of(build(name, plans) for name in plans)


class JobBuilder:
    """Connects a job to the tuner: the config becomes plans, and tuned loops become results.

    It holds no plan itself. With the goal `graphs`, nothing is mapped.
    """

    def __init__(
        self, job: Job, options: RunOptions, goal: Goal, compiled: Compiled | None = None
    ) -> None:
        config = job.config
        self.job = job
        self.options = options
        self.goal = goal
        self._passes = pass_settings(config.passes, config.unroll, config.reorder_floats, job.base)
        self._schedule = schedule_of(job)
        self.fabric = expand(job.model)
        self._mapper = JobMapper(job, self.fabric, options)
        options.say(f"compiling {job.kernel_path}")
        self.compiled = compiled or compile_job(job, options.cache)
        self.memo = RunMemo(options.cpu_memo)
        # The loops that run in another's launch, as they would run alone.
        self._absorbed: dict[str, LoopResult] = {}
        self._idle: set[str] = set()
        self._searches: Searches | None = None
        self._most_work = inf
        self._earlier: JobBuilder | None = None
        self._has_begun = False

    def for_round(self, schedule: str, searches: Searches, most_work: float) -> "JobBuilder":
        """The builder for a later round of a search. It repeats none of this one's work.

        `most_work` limits what the loops' short searches take together, with their first mappings.
        """
        assert isinstance(self.compiled, Kernel), "a graph is mapped as written"
        job = replace(self.job, schedule=schedule)
        kernel = scheduled_kernel(self.compiled, job, self.options.cache) if schedule else None
        builder = JobBuilder(job, self.options, self.goal, kernel or self.compiled)
        builder.fabric = self.fabric
        builder.memo = self.memo
        builder._mapper = self._mapper
        builder._searches = searches
        builder._most_work = most_work
        builder._earlier = self
        builder._has_begun = True
        return builder

    @property
    def work(self) -> float:
        """What tuning has taken so far, in the mapper's nominal seconds."""
        return self._tuner.work

    @property
    def has_data(self) -> bool:
        """Whether the config says enough to run the kernel."""
        config = self.job.config
        kernel = self.compiled
        return isinstance(kernel, Kernel) and bool(
            config.args
            or config.entry
            or all(each.default is not None for each in kernel.parameters)
        )

    @cached_property
    def costing(self) -> HostCosting:
        assert isinstance(self.compiled, Kernel), "a graph has no host program"
        if self._earlier:
            return self._earlier.costing.for_kernel(self.compiled, self.source_loops)
        return host_costing(self.job, self.compiled, self.source_loops, self.options)

    @cached_property
    def source_loops(self) -> dict[str, SourceLoop]:
        if isinstance(self.compiled, Dfg):
            return {}
        return {loop.name: loop for loop in find_loops(self.compiled, self.job.loop_choices)}

    def first_plans(self) -> Plans:
        """What the config says of each loop, before any launch has shown more."""
        config = self.job.config
        shared = views_of(config, self.compiled) if isinstance(self.compiled, Kernel) else []
        plans = {
            name: Plan(
                self._passes,
                pins=tuple(self._mapper.pins_for(name).items()),
                shared=tuple(shared),
                # Only a launch can find out that a guess was wrong, and have the loop built again.
                max_speculative_depth=None if self._may_launch(name) else 0,
                # A user's own mapper may have its answers ready, for the graph that it always gets.
                first_only=self._entered.get(name) is False and not config.mapper.use,
            )
            for name in self._loops
        }
        if self._searches is None:
            return plans
        # What the config leaves open is searched.
        searched = pass_settings(
            config.passes or "auto", config.unroll or "auto", config.reorder_floats, self.job.base
        )
        for name, plan in plans.items():
            if search := self._searches(name):
                is_proposed = self._is_proposed(name)
                plans[name] = replace(plan, passes=searched, search=search, is_proposed=is_proposed)
        return plans

    def build(self, plans: Plans) -> JobResult:
        if self.options.log and self._has_begun:
            self.options.log.round(self.job.schedule)
        elif self.options.log:
            self.options.log.begin(self.job, self.compiled.name)
        self._has_begun = True
        loops = [self.loop(name, plans) for name in plans]
        self._mapper.require_pins_used([loop.graph for loop in loops if loop.graph])
        return self.result_of(loops)

    def rebuild(self, mapped: JobResult, plans: Plans, refusal: Refusal) -> tuple[JobResult, Plans]:
        """Each loop that failed is built by its next plan or left on the host. The others stay."""
        plans = dict(plans)
        loops = {loop.name: loop for loop in mapped.loops}
        replanned = []
        for failure in refusal.failures:
            loop = mapped.mapped_loops[failure.loop]
            name = loop.name
            graphs = [self.source_graph(name, plans, depth + 1) for depth in range(loop.depth)]
            plan = next_plan(plans[name], failure, graphs, self.fabric)
            if plan is None:
                loops[name] = self._logged(LoopResult(name, failure.reason))
            else:
                plans[name] = plan
                replanned.append(name)
        # All plans come first, so that the loops can share one profile.
        for name in replanned:
            loops[name] = self.loop(name, plans)
        return self.result_of(loops.values()), plans

    def left_on_host(self, mapped: JobResult, reasons: Mapping[str, str]) -> JobResult:
        """With the loops of these names taken off the array, as unprofitable."""
        loops = {loop.name: loop for loop in mapped.loops}
        for name, reason in reasons.items():
            loops[name] = LoopResult(name, f"{name}: {reason}", unprofitable=True)
        return self.result_of(loops.values())

    def source_graph(self, name: str, plans: Plans, depth: int = 1) -> Dfg:
        return source_graph(self._loops[name], plans[name], depth)

    def loop(self, name: str, plans: Plans) -> LoopResult:
        self.options.say(f"{name}: building the graph")
        try:
            loop = self._tuned(name, plans)
        except UnsupportedError as error:
            loop = LoopResult(name, str(error))
        return self._logged(loop)

    def result_of(self, loops: Iterable[LoopResult]) -> JobResult:
        loops = self._with_absorbed(loops)
        depths = {loop.name: loop.depth for loop in loops if loop.on == "cgra"}
        idle = without_host_work(self.source_loops, depths)
        loops = tuple(
            replace(loop, entered=self._entered.get(loop.name), has_work=loop.name not in idle)
            for loop in loops
        )
        # A loop was logged when it was built, and only the others' depths tell if it has work.
        for loop in loops:
            if self.options.log and (loop.name in idle or loop.name in self._idle):
                self.options.log.loop(loop)
        self._idle = idle
        kernel = self.compiled if isinstance(self.compiled, Kernel) else None
        layers = layers_of(kernel, self.source_loops)
        return JobResult(self.job, self.fabric, kernel, loops, self.compiled.name, layers=layers)

    def _is_proposed(self, name: str) -> bool:
        """Whether the schedule of a search's round has made the loop."""
        assert isinstance(self.compiled, Kernel), "a graph is mapped as written"
        made = self.compiled.scheduled_loops.get(name)
        return bool(self.job.schedule and made and made.pipeline and not made.is_fallback)

    def _may_launch(self, name: str) -> bool:
        return self.goal == "run" and self._entered.get(name) is not False

    def _with_absorbed(self, given: Iterable[LoopResult]) -> tuple[LoopResult, ...]:
        """A loop that another's graph runs has no launch, until that graph is given up."""
        loops = [self._absorbed.get(loop.name, loop) for loop in given]
        owners: dict[str, str] = {}
        for loop in loops:
            if loop.on == "cgra" and loop.name not in owners:
                owners |= dict.fromkeys(self._loops[loop.name].absorbed(loop.depth), loop.name)
        self._absorbed = {loop.name: loop for loop in loops if loop.name in owners}
        for at, loop in enumerate(loops):
            if owner := owners.get(loop.name):
                loops[at] = LoopResult(loop.name, f"{loop.name}: runs in the launch of {owner}")
        return tuple(loops)

    def _tuned(self, name: str, plans: Plans) -> LoopResult:
        if self.fabric.sequencer:
            from cgra.flow.programs import programmed_loop

            builder = PlanBuilder(self._loops[name], plans[name], self.fabric)
            return programmed_loop(name, builder, self.job)
        tuned = self._tuner.build(name, plans)
        answer = tuned.answer
        loop = LoopResult(
            name,
            reason=f"{name}: {answer.reason}" if answer and not answer.mapping else "",
            graph=tuned.dfg,
            answer=answer,
            depth=tuned.depth,
            unroll=tuned.unroll,
            pipeline=tuned.pipeline,
            shared=plans[name].shared,
            stages=tuned.stages,
            decisions=tuple(map(str, tuned.decisions)),
            cached=self._mapper.was_cached(answer),
        )
        return configured(loop, self.fabric)

    def _logged(self, loop: LoopResult) -> LoopResult:
        loop = with_schedule_notes(loop, self.compiled, self._schedule)
        if self.options.log:
            self.options.log.loop(loop)
        return loop

    @cached_property
    def _loops(self) -> Mapping[str, LoopSource]:
        if isinstance(self.compiled, Dfg):
            return {self.compiled.name: GivenGraph(self.compiled)}
        return self.source_loops

    @cached_property
    def _tuner(self) -> Tuner:
        return Tuner(
            self._loops,
            self.fabric,
            self._mapper.map_options,
            mapper=None if self.goal == "graphs" else self._mapper,
            profiler=self._profiler(),
            progress=self.options.say,
            objective=self._objective(),
            most_work=self._most_work,
        )

    def _objective(self) -> Objective:
        if self.job.config.objective == "energy":
            return TotalEnergy(self.fabric, self.job.model)
        return TotalCycles(self.fabric, self.job.model.host)

    def _profiler(self) -> Profiler | None:
        """None if the config has no data to run the kernel on."""
        job = self.job
        kernel = self.compiled
        if isinstance(kernel, Dfg) or not self.has_data:
            return None
        return Profiler(
            self.source_loops,
            self.fabric,
            lambda: cpu_request(job, kernel, inputs_of(job, kernel)),
            self.costing,
            self.memo,
        )

    @cached_property
    def _entered(self) -> dict[str, bool]:
        """Empty unless the kernel is to run: a mapping that is only saved is for any data."""
        if self.goal != "run" or isinstance(self.compiled, Dfg):
            return {}
        from cgra.flow.entered import entered_loops

        return entered_loops(self.job, self.compiled, self.source_loops)
