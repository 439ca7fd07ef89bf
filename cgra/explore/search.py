"""Spends the budget of designs, in rounds.

The first round runs the start and the space's probes. In each later one, thousands of designs are
priced by bounds, and the few that promise most are run. The last rounds refine the front instead:
they trim its designs, or give them single links.

What is proposed depends only on the seed and on the outcomes so far, and never on the order in
which workers finish. So a search that is started again meets the same designs, finds them in the
store, and goes on where it was stopped.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from cgra.errors import InputError
from cgra.explore.design import DesignProposal, MeasuredDesign, front_of, nearest_of, unbeaten
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.figures import AREA, CYCLES, TIE_BREAK, Aims, Figures
from cgra.explore.linking import linked
from cgra.explore.plan import ExplorePlan
from cgra.explore.pricing import DesignPricer, PricedDesign
from cgra.explore.spaces import DesignSpace
from cgra.explore.trimming import expected_slowdown, trimmed
from cgra.models.schema import Model
from cgra.sweep.outcome import PointOutcome
from cgra.wording import counted

# It does not follow the number of workers, so that a seed gives the same search on any machine.
_ROUND = 3
# Each trim tells what the next may cost, so fewer run at once.
_TRIMMING_ROUND = 2
_TRIMMING_SHARE = 0.25
_PROBING_SHARE = 0.25
# The front is filled in up to this factor from the best design, by the first figure.
_FRONT_REACH = 1.6
# Trimming takes up to an eighth off a design, so one may be this much too large and yet end best.
_OVERSIZE = 1.12
# A design that is a doubling away from every run may be so much better than it is priced.
_BENEFIT_OF_DOUBT = 0.05
# Optuna's seeds have 32 bits.
_SEEDS = 1 << 32


@dataclass(frozen=True)
class ExploreProgress:
    """How far an exploration has come. `best` is the best so far within the limits."""

    done: int
    total: int
    best: MeasuredDesign | None
    doing: str


class _Contender(NamedTuple):
    """A design that may be chosen. Few are, so it is built only then."""

    figures: Figures
    build: Callable[[], DesignProposal | None]
    novelty: float = 0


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
        # Each design's trimmed versions, with their areas.
        self._trims: dict[MeasuredDesign, dict[DesignProposal, float]] = {}

    def run(self) -> None:
        """It ends early if nothing new is left to propose, or at a wrong result."""
        self.begin()
        budget = self._plan.designs
        trimming_from = budget - int(budget * _TRIMMING_SHARE) if self._plan.trim else budget
        while (done := len(self.designs)) < budget and not self._has_mismatch:
            if done < trimming_from:
                count = min(_ROUND, trimming_from - done)
                chosen = self._optimised(count) or self._refined(count)
            else:
                count = min(_TRIMMING_ROUND, budget - done)
                chosen = self._refined(count) or self._optimised(count)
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

    def _optimised(self, count: int) -> list[DesignProposal]:
        from cgra.explore.optimiser import SpaceOptimiser

        self._say("pricing designs")
        space = self._space
        space.learn(self.designs)
        pricer = DesignPricer(self.designs, (*self._aims.axes, *self._aims.limits))
        seed = (self._plan.seed * self._plan.designs + len(self.designs)) % _SEEDS
        wider = self._aims.with_more_area(_OVERSIZE if self._plan.trim else 1)
        # A probe that another has beaten is still the only start for its width.
        parents = list(dict.fromkeys([*self._parents(), *self.designs]))
        priced = SpaceOptimiser(space, pricer, self._aims, seed).search(parents, wider)
        self.priced += len(priced)
        contenders = [
            _Contender(figures, partial(space.design, chosen), novelty)
            for chosen, figures, novelty in priced
        ]
        return self._choose(contenders, count, wider)

    def _refined(self, count: int) -> list[DesignProposal]:
        self._say("trimming")
        contenders = [
            _Contender(figures, partial(replace, proposal))
            for design in self._parents()
            if not design.fault
            for proposal, figures in self._refinements(design)
        ]
        return self._choose(contenders, count, self._aims)

    def _refinements(self, design: MeasuredDesign) -> Iterator[PricedDesign]:
        yield from linked(design, self._plan, self.designs)
        if design not in self._trims:
            trims = trimmed(design, self._plan)
            self._trims[design] = {t: sum(t.area(design.needed_bytes).values()) for t in trims}
        for proposal, area in self._trims[design].items():
            if area < design.figures[AREA] - 1:
                cycles = design.figures[CYCLES] * expected_slowdown(proposal, self.designs)
                yield PricedDesign(proposal, {**design.figures, AREA: area, CYCLES: cycles})

    def _choose(
        self, contenders: Sequence[_Contender], count: int, wider: Aims
    ) -> list[DesignProposal]:
        """The most promising, the best for the front, and the most promising in `wider` limits."""
        seen = {design.proposal.key for design in self.designs}
        front = [design.figures for design in front_of(self.designs, self._aims)]
        chosen: list[DesignProposal] = []
        for aims in (self._aims, None, wider)[:count]:
            order = sorted(contenders, key=partial(_rank, aims or self._aims))
            if aims is None and front:
                order = [*self._by_advance(order, front), *order]
            built = ((each, each.build()) for each in order)
            new = ((each, made) for each, made in built if made and made.key not in seen)
            if (found := next(new, None)) is None:
                break
            pick, proposal = found
            chosen.append(proposal)
            seen.add(proposal.key)
            if not self._aims.excess(pick.figures):
                front.append(pick.figures)
        return chosen

    def _by_advance(self, ranked: Sequence[_Contender], front: list[Figures]) -> list[_Contender]:
        aims = self._aims
        first = aims.minimise[0]
        reach = _FRONT_REACH * min(figures[first] for figures in front)
        near = (e for e in ranked if e.figures[first] <= reach and not aims.excess(e.figures))
        return sorted(near, key=lambda each: -aims.advance(each.figures, front))

    def _say(self, doing: str) -> None:
        best = next(iter(front_of(self.designs, self._aims)), None)
        self._progress(ExploreProgress(len(self.designs), self._plan.designs, best, doing))


def _rank(aims: Aims, contender: _Contender) -> tuple[float, float]:
    figures = contender.figures
    hope = 1 - _BENEFIT_OF_DOUBT * min(contender.novelty, 1)
    return aims.excess(figures), hope * figures[aims.minimise[0]] * figures[AREA] ** TIE_BREAK
