"""Builds loops by their plans. It is where the passes, the mapper and the runtime meet."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from cgra.cost.objective import Objective, TotalCycles
from cgra.errors import UnsupportedError
from cgra.mapper.answer import WORK_PER_SECOND, MapOptions
from cgra.models.fabric import Fabric
from cgra.models.hosts.load import bundled_host, default_host_name
from cgra.tune.budget import Budget
from cgra.tune.builder import LoopSource, PlanBuilder
from cgra.tune.evaluator import MapFunction, Tools
from cgra.tune.fill import most_ops
from cgra.tune.optimise import TunedLoop, optimise
from cgra.tune.plan import Plan, Plans
from cgra.tune.profiler import Profiler
from cgra.tune.search_space import searched_levels
from cgra.tune.twins import Twins

# The nominal seconds that the short searches of a kernel share, and the least that one can use.
_SHORT_WORK = 3.0
_LEAST_SHORT_WORK = 0.25
# A proposed loop's first mapping gets this for each op of the largest graph that is proposed.
# One that fails then leaves the search work enough for the next proposal.
_WORK_PER_OP_IF_PROPOSED = 0.02
# A loop gets no search if it takes less of the time than this, and far less than the mean loop.
_NEGLIGIBLE_SHARE = 0.02
_NEGLIGIBLE_OF_MEAN = 0.2


class Tuner:
    """Turns the plans of a kernel's loops into mapped graphs.

    With no `mapper`, bounds decide and nothing is mapped. With no `profiler`, trip counts are
    assumed. A loop that is built again gets what its earlier builds left of the time limit.
    Once all loops have used `most_work`, one with a short search gets only a brief first mapping.
    """

    def __init__(
        self,
        loops: Mapping[str, LoopSource],
        fabric: Fabric,
        options: MapOptions,
        mapper: MapFunction | None = None,
        profiler: Profiler | None = None,
        progress: Callable[[str], None] = lambda text: None,
        objective: Objective | None = None,
        most_work: float = inf,
    ) -> None:
        self._most_work = most_work
        self._loops = loops
        self._fabric = fabric
        self._options = options
        self._mapper = mapper
        self._profiler = profiler
        self._progress = progress
        self._objective = objective or TotalCycles(
            fabric, bundled_host(default_host_name(fabric.width))
        )
        self._budgets = {name: Budget(options.time_limit) for name in loops}
        self._built: dict[str, tuple[Plan, TunedLoop]] = {}
        self._twins = Twins()

    def build(self, name: str, plans: Plans) -> TunedLoop:
        """Raises UnsupportedError if the model cannot run the loop.

        A profile runs the whole kernel, so it needs the other loops' plans too.
        """
        if name not in self._built or self._built[name][0] != plans[name]:
            self._built[name] = plans[name], self._build(name, plans)
        return self._built[name][1]

    def _build(self, name: str, plans: Plans) -> TunedLoop:
        plan = plans[name]
        builder = PlanBuilder(self._loops[name], plan, self._fabric)
        may_share = plan.passes.auto and not (plan.first_only or plan.pins)
        tools = self._tools(name, plans, builder)

        def tune(builder: PlanBuilder) -> TunedLoop:
            work_left = self._most_work - self.work if plan.search == "short" else inf
            with tools.budget.running(), tools.budget.limited_to(work_left):
                return optimise(builder, tools)

        tuned = self._twins.shared_with(builder, tune) if may_share else None
        if tuned is None:
            tuned = tune(builder)
            if may_share and (plan.search == "full" or tools.short_work):
                self._twins.add(builder, tuned)
        if self._profiler and (answer := tuned.answer):
            self._profiler.note_ii(name, answer.mapping.ii if answer.mapping else 0)
        return tuned

    def _tools(self, name: str, plans: Plans, builder: PlanBuilder) -> Tools:
        plan = builder.plan
        tools = Tools(
            options=replace(self._options, pins=dict(plan.pins), first_only=plan.first_only),
            budget=self._budgets[name],
            objective=self._objective,
            mapper=self._mapper,
            progress=lambda text: self._progress(f"{name}: {text}"),
        )
        profiler = self._profiler
        if profiler and not plan.first_only:
            tools = replace(
                tools,
                profile=partial(profiler.profile, name, plans),
                nest_cycles=lambda: profiler.nest_cycles(name),
                saved_beside=self._savings_beside(builder, plans).__getitem__,
            )
        if plan.search == "short" and plan.is_proposed:
            patience = self._options.time_limit / MapOptions.time_limit
            work = max(patience, 1) * _WORK_PER_OP_IF_PROPOSED * most_ops(self._fabric)
            work = min(work, self._options.time_limit * WORK_PER_SECOND)
            tools = replace(tools, options=replace(tools.options, work=work))
        if plan.search == "short":
            short_work = self._short_work(name, plans) if self.work < self._most_work else 0.0
            tools = replace(tools, short_work=short_work)
        return tools

    @property
    def work(self) -> float:
        """Of all builds so far, in the mapper's nominal seconds."""
        return sum(budget.work for budget in self._budgets.values())

    def _short_work(self, name: str, plans: Plans) -> float:
        """In proportion to the loop's time. With no profile, all loops count alike."""
        if plans[name].first_only:
            return 0.0
        shares = self._profiler.shares(plans) if self._profiler else {}
        share = shares.get(name, 1 / len(plans))
        busy = sum(map(bool, shares.values())) or len(plans)
        if share < min(_NEGLIGIBLE_SHARE, _NEGLIGIBLE_OF_MEAN / busy):
            return 0.0
        return max(share * _SHORT_WORK, _LEAST_SHORT_WORK)

    def _savings_beside(self, builder: PlanBuilder, plans: Plans) -> dict[int, int]:
        """By depth, what the loops that it would absorb save alone. So those are built first."""
        savings = {}
        for depth in range(1, searched_levels(builder.plan.passes, builder) + 1):
            saved: dict[str, int] = {}
            inner: set[str] = set()
            for other in builder.loop.absorbed(depth):
                with suppress(UnsupportedError):
                    saved[other] = self.build(other, plans).saved_cycles
                    # Its figure covers all the levels that it could have taken.
                    own = PlanBuilder(self._loops[other], plans[other], self._fabric)
                    inner.update(own.loop.absorbed(own.deepest))
            savings[depth] = sum(cycles for other, cycles in saved.items() if other not in inner)
        return savings
