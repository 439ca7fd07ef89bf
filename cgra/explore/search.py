"""Spends the budget of designs, in rounds.

The first round runs the start and the space's probes. In each later one, hundreds of designs are
priced by bounds, and the few that promise most are run. The last rounds trim the front instead.

What is proposed depends only on the seed and on the outcomes so far, and never on the order in
which workers finish. So a search that is started again meets the same designs, finds them in the
store, and goes on where it was stopped.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from cgra.errors import InputError
from cgra.explore.design import DesignProposal, MeasuredDesign, front_of, nearest_of, unbeaten
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.figures import AREA, CYCLES, Figures
from cgra.explore.plan import ExplorePlan
from cgra.explore.pricing import DesignPricer, PricedDesign
from cgra.explore.spaces import DesignSpace
from cgra.explore.trimming import expected_slowdown, trimmed
from cgra.models.schema import Model
from cgra.sweep.outcome import PointOutcome
from cgra.wording import counted

# It does not follow the number of workers, so that a seed gives the same search on any machine.
_ROUND = 4
# Each trim tells what the next may cost, so fewer run at once.
_TRIMMING_ROUND = 2
_TRIMMING_SHARE = 0.25
_PROBING_SHARE = 0.25
# The front is filled in up to this factor from the best design, by the first figure.
_FRONT_REACH = 1.6
# Of two designs that promise about the same, the smaller is run: a tenth of area is worth 0.5%.
_AREA_POWER = 0.05
# Optuna's seeds have 32 bits.
_SEEDS = 1 << 32


@dataclass(frozen=True)
class ExploreProgress:
    """How far an exploration has come. `best` is the best so far within the limits."""

    done: int
    total: int
    best: MeasuredDesign | None
    doing: str


class DesignSearch:
    """The search of one space. It has run `designs`, the start first, and has `priced` so many."""

    def __init__(
        self,
        plan: ExplorePlan,
        space: DesignSpace,
        evaluator: DesignEvaluator,
        progress: Callable[[ExploreProgress], None],
    ) -> None:
        self.designs: list[MeasuredDesign] = []
        self.priced = 0
        self._plan = plan
        self._aims = plan.aims
        self._space = space
        self._evaluator = evaluator
        self._progress = progress

    def run(self) -> None:
        """It ends early if nothing new is left to propose, or at a wrong result."""
        self.begin()
        budget = self._plan.designs
        trimming_from = budget - int(budget * _TRIMMING_SHARE) if self._plan.trim else budget
        while (done := len(self.designs)) < budget and not self._has_mismatch:
            if done < trimming_from:
                count = min(_ROUND, trimming_from - done)
                chosen = self._choose(self._optimised(), count)
                chosen = chosen or self._choose(self._trimmed(), count)
            else:
                count = min(_TRIMMING_ROUND, budget - done)
                chosen = self._choose(self._trimmed(), count)
                chosen = chosen or self._choose(self._optimised(), count)
            if not chosen:
                return
            self.measure(chosen)

    def begin(self) -> None:
        self._require_clock()
        self._say("compiling")
        self._evaluator.check(self._space.start.model)
        probes = self._space.probes()[: int(self._plan.designs * _PROBING_SHARE)]
        self.measure([self._space.start, *probes])
        if not self._has_mismatch:
            self._require_totals()

    def measure(self, proposals: Sequence[DesignProposal]) -> None:
        models = [proposal.model for proposal in proposals]
        for proposal, outcomes in zip(proposals, self._run(models, self._plan.runs), strict=True):
            number = len(self.designs) + 1
            ops = self._evaluator.plain_ops(proposal.model)
            self.designs.append(MeasuredDesign(number, proposal, outcomes, self._plan.weights, ops))

    def held_out(self) -> dict[int, dict[str, PointOutcome]]:
        """Those kernels' outcomes on the start and on the front, by the design's number."""
        designs = list(dict.fromkeys([self.designs[0], *front_of(self.designs, self._aims)]))
        found = self._run([design.model for design in designs], self._plan.held_out)
        return {design.number: each for design, each in zip(designs, found, strict=True)}

    def _run(self, models: Sequence[Model], runs: Sequence[str]) -> list[dict[str, PointOutcome]]:
        return self._evaluator.outcomes(
            models, runs, lambda left: self._say(f"{counted(left, 'point')} left in this round")
        )

    @property
    def _has_mismatch(self) -> bool:
        return any(o.status == "mismatch" for d in self.designs for o in d.outcomes.values())

    def _require_totals(self) -> None:
        """Designs are priced from these runs, so each kernel needs one with a total."""
        for run in self._plan.runs:
            outcomes = [design.outcomes[run] for design in self.designs]
            if not any(outcome.has_totals for outcome in outcomes):
                reason = outcomes[0].text("uncosted_reason") or outcomes[0].reason
                raise InputError(
                    f"{run} has no total cycles on the start: {reason}",
                    "correct it, take it out of `runs`, or start from a model that runs it",
                )

    def _require_clock(self) -> None:
        for name in ("total_time_us", "calls_per_second"):
            is_asked = name in (*self._aims.axes, *self._aims.limits)
            if is_asked and self._space.start.model.clock_mhz is None:
                hint = "add, say, `set: {model.clock_mhz: 100}`"
                raise InputError(f"{self._plan.path}: '{name}' needs a clock", hint)

    def _parents(self) -> list[MeasuredDesign]:
        """The best first. One beyond a limit may come within it by a small change."""
        aims = self._aims
        best = nearest_of(self.designs, aims) or self.designs[0]
        return list(
            dict.fromkeys([best, *front_of(self.designs, aims), *unbeaten(self.designs, aims)])
        )

    def _optimised(self) -> list[PricedDesign]:
        from cgra.explore.optimiser import SpaceOptimiser

        self._say("pricing designs")
        self._space.learn(self.designs)
        optimiser = SpaceOptimiser(self._space, DesignPricer(self.designs), self._aims)
        seed = (self._plan.seed * self._plan.designs + len(self.designs)) % _SEEDS
        priced = optimiser.search(self._parents(), seed)
        self.priced += len(priced)
        return priced

    def _trimmed(self) -> Iterator[PricedDesign]:
        self._say("trimming")
        for design in (design for design in self._parents() if not design.fault):
            for proposal in trimmed(design, self._plan):
                area = sum(proposal.area(design.needed_bytes).values())
                if area < design.figures[AREA] - 1:
                    cycles = design.figures[CYCLES] * expected_slowdown(proposal, self.designs)
                    yield PricedDesign(proposal, {**design.figures, AREA: area, CYCLES: cycles})

    def _choose(self, priced: Iterable[PricedDesign], count: int) -> list[DesignProposal]:
        """By turns, the one that promises to be best, and the one that adds most to the front."""
        aims = self._aims
        seen = {design.proposal.key for design in self.designs}
        fresh = list({e.proposal.key: e for e in priced if e.proposal.key not in seen}.values())
        front = [design.figures for design in front_of(self.designs, aims)]
        chosen: list[DesignProposal] = []
        while fresh and len(chosen) < count:
            pick = min(fresh, key=lambda each: self._rank(each.figures))
            if len(chosen) % 2 and front:
                first = aims.minimise[0]
                reach = _FRONT_REACH * min(figures[first] for figures in front)
                near = (
                    e for e in fresh if e.figures[first] <= reach and not aims.excess(e.figures)
                )
                pick = max(near, key=lambda each: aims.advance(each.figures, front), default=pick)
            fresh.remove(pick)
            chosen.append(pick.proposal)
            if not aims.excess(pick.figures):
                front.append(pick.figures)
        return chosen

    def _rank(self, figures: Figures) -> tuple[float, float]:
        first = figures[self._aims.minimise[0]]
        return self._aims.excess(figures), first * figures[AREA] ** _AREA_POWER

    def _say(self, doing: str) -> None:
        best = next(iter(front_of(self.designs, self._aims)), None)
        self._progress(ExploreProgress(len(self.designs), self._plan.designs, best, doing))
