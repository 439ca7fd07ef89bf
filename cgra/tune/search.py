"""Chooses among a loop's pipelines by predicted cost, in the manner of branch and bound.

Mapping a graph is dear, and bounding it is cheap. So the search maps the plain pipeline first,
bounds all the others, and maps only those whose bound is below the best so far. A candidate
replaces the best only by a real mapping, so the search can be stopped at any time and never ends
worse than it began.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf

from cgra.passes.outcome import Decision
from cgra.passes.pipeline import text_of
from cgra.tune.builder import Pipeline
from cgra.tune.evaluator import Candidate, Evaluator
from cgra.tune.search_space import Variant
from cgra.tune.tentative import Selection, select_passes

# These numbers trade compile time for cycles, and are empirical. `benchmarks/passes.py` measures
# what a change does to both, and the baseline test holds the cycles.

# A mapping is tried only if the bound leaves room to gain this share of the cost.
_LEAST_GAIN = 0.03
# The share of the budget that bounding the variants may take.
_SHARE_FOR_BOUNDS = 0.4
# So many of the most promising variants have their tentative passes decided one by one.
_VARIANTS_TO_REFINE = 3
# A series of unroll factors ends after this many in a row that gain nothing.
_MOST_MISSES = 4
# A graph that does not fit the model counts as so many misses.
_MISSES_IF_UNFIT = 2
# The mapper's work per op, in nominal seconds. Any graph costs as if it had a few ops more.
_WORK_PER_OP = 0.006
_OVERHEAD_OPS = 20
# A few candidates that missed their bound get a second mapping, with more work.
_SECOND_TRIES = 2
_SECOND_WORK_PER_OP = 0.02
# What the user asked for gets so many times the work.
_EFFORT_IF_REQUESTED = 4
# Large graphs reach their bounds less often, so this many ops count as doubling the cost.
_OPS_TO_DOUBLE = 600


class Search:
    """The search for one loop's best candidate.

    It starts from `plain`, the pipeline with no tentative pass. `first` is that one's candidate,
    or None, and then `obstacle` says why.
    """

    def __init__(self, evaluator: Evaluator, plain: Pipeline) -> None:
        self._evaluator = evaluator
        self._plain = plain
        self._selections: dict[Candidate, Selection] = {}
        self._unsupported: dict[str, str] = {}  # For each reason, the first pipeline that it hit.
        self._least_gain = _LEAST_GAIN
        self.first = evaluator.candidate(plain)
        self.obstacle = evaluator.obstacle
        self.best = self.first
        if self.first is not None:
            evaluator.map_fully(self.first)

    def consider(self, variants: Sequence[Variant], requested: bool = False) -> None:
        """Bound the variants, then map those that might win.

        What the user has `requested` gets more work, and is mapped however little it may gain.
        """
        self._least_gain = 0.0 if requested else _LEAST_GAIN
        effort = _EFFORT_IF_REQUESTED if requested else 1
        pipelines = self._bound(variants)
        self._refine(pipelines)
        ranked = sorted(self._selections, key=_expected_cost)
        self._try_mapping(ranked, effort * _WORK_PER_OP)
        still_open = [candidate for candidate in ranked if self._might_win(candidate)]
        self._try_mapping(still_open[:_SECOND_TRIES], effort * _SECOND_WORK_PER_OP)
        self._least_gain = _LEAST_GAIN
        self._refine_best(pipelines)
        self._try_alternatives()

    def consider_briefly(self, variants: Sequence[Variant]) -> None:
        """Map those of a few variants that might win, each with all its tentative passes."""
        evaluator = self._evaluator
        pipelines = {evaluator.candidate(each.steps): each.steps for each in reversed(variants)}
        for candidate in filter(None, pipelines):
            self._selections.setdefault(candidate, Selection(candidate))
        self._try_mapping(sorted(self._selections, key=_expected_cost), _WORK_PER_OP)
        if variants and self.best is self.first:
            # One pass that harms may have hidden what the others gain.
            self._refine({evaluator.candidate(variants[0].steps): variants[0].steps})
        ranked = sorted(self._selections, key=_expected_cost)
        self._try_mapping(ranked, _WORK_PER_OP)
        still_open = [candidate for candidate in ranked if self._might_win(candidate)]
        self._try_mapping(still_open[:1], _SECOND_WORK_PER_OP)

    def shorten_best(self) -> None:
        """Spend a little more on the winner's length, which counts once per launch."""
        best = self.best
        evaluator = self._evaluator
        if best is not None and evaluator.work_left > 0 and evaluator.slack(best) > _LEAST_GAIN:
            evaluator.progress("shortening the schedule")
            evaluator.shorten(best, _work(best, _WORK_PER_OP))

    def decisions(self) -> Iterator[Decision]:
        """For the result: the winner and its passes, then what lost, then what could not run."""
        best = self.best
        first = self.first
        if best is None:
            return
        yield from best.result.skipped
        selection = self._selections.get(best, Selection(best))
        alternatives = [choice.alternative for choice in selection.choices]
        # If one pass is all that sets it apart from the first, that pass's own line says so.
        if best is not first and first not in alternatives:
            before = first.cost if first else None
            basis = "bounds" if best.answer is None else "mapping"
            yield Decision(self._name(best), True, before, best.cost, basis)
        yield from selection.decisions()
        for other in sorted(self._selections, key=lambda each: each.cost or each.bound):
            if other not in (best, first, *alternatives):
                yield self._why_lost(other, best)
        for reason, name in self._unsupported.items():
            yield Decision.skipped(name, reason)
        if self._evaluator.cut_short:
            yield Decision.skipped("the rest", "the clock or Ctrl-C ended the search")

    def _bound(self, variants: Sequence[Variant]) -> dict[Candidate | None, Pipeline]:
        """Each distinct candidate with its first pipeline. None stands for any that cannot run."""
        evaluator = self._evaluator
        pipelines: dict[Candidate | None, Pipeline] = {}
        lowest_bound: dict[object, int] = {}
        misses: Counter[object] = Counter()
        work_for_mapping = evaluator.work_left * (1 - _SHARE_FOR_BOUNDS)
        for steps, series, *_ in variants:
            if evaluator.work_left <= work_for_mapping:
                break
            if misses[series] >= _MOST_MISSES:
                continue
            if evaluator.launch_bound(steps) > min(lowest_bound.values(), default=inf):
                continue
            candidate = evaluator.candidate(steps)
            pipelines.setdefault(candidate, steps)
            if candidate is None:
                self._note_unsupported(steps)
            if candidate is None or not evaluator.fits(candidate):
                misses[series] += _MISSES_IF_UNFIT
            elif candidate.bound < lowest_bound.get(series, inf) * (1 - _LEAST_GAIN):
                lowest_bound[series] = candidate.bound
                misses[series] = 0
            elif candidate.bounds.by_recurrence:
                # A recurrence grows with the factor, so no larger factor will gain either.
                misses[series] += _MOST_MISSES
            else:
                misses[series] += 1
        return pipelines

    def _note_unsupported(self, steps: Pipeline) -> None:
        own = [step for step in steps if not step.tentative and step not in self._plain]
        if own:
            self._unsupported.setdefault(self._evaluator.obstacle, text_of(own))

    def _refine(self, pipelines: dict[Candidate | None, Pipeline]) -> None:
        """Decide the tentative passes of the most promising. The others stand with all theirs."""
        # The smallest always, so that a pass which harms it cannot hide one that helps.
        smallest = list(pipelines)[:1]
        promising = sorted(pipelines, key=_expected_cost)[:_VARIANTS_TO_REFINE]
        for candidate, steps in pipelines.items():
            selection = None
            if candidate in (*smallest, *promising):
                selection = select_passes(steps, self._evaluator)
            if selection is not None:
                self._selections[selection.candidate] = selection
            elif candidate is not None:
                self._selections.setdefault(candidate, Selection(candidate))

    def _refine_best(self, pipelines: dict[Candidate | None, Pipeline]) -> None:
        """A winner that was bounded only as a whole has its passes decided one by one."""
        best = self.best
        if best is None or best is self.first or best not in pipelines:
            return
        if self._selections[best].choices:
            return
        selection = select_passes(pipelines[best], self._evaluator)
        if selection is not None:
            self._selections[selection.candidate] = selection
            if selection.candidate is not best:
                self._try_mapping([selection.candidate], _WORK_PER_OP)

    def _try_mapping(self, candidates: Iterable[Candidate], work_per_op: float) -> None:
        evaluator = self._evaluator
        for candidate in candidates:
            work = _work(candidate, work_per_op)
            if evaluator.work_left > 0 and candidate.work < work and self._might_win(candidate):
                evaluator.progress(f"trying {self._name(candidate)}")
                evaluator.map_to_beat(candidate, self.best, work)
                if candidate.beats(self.best):
                    self.best = candidate

    def _try_alternatives(self) -> None:
        """Map the other side of the winner's choices, where the bounds left the outcome open."""
        winner = self.best
        if winner is None or winner not in self._selections:
            return
        selection = self._selections[winner]
        for index, choice in enumerate(selection.choices):
            other = choice.alternative
            if other is None or other is winner:
                continue
            self._try_mapping([other], _WORK_PER_OP)
            if self.best is other:
                choices = list(selection.choices)
                choices[index] = choice._replace(kept=not choice.kept, alternative=winner)
                self._selections[other] = replace(
                    selection, candidate=other, choices=tuple(choices)
                )
                return

    def _might_win(self, candidate: Candidate) -> bool:
        best = self.best
        if not self._evaluator.fits(candidate):
            return False
        if best is None or best.cost is None:
            return True
        if candidate.answer is not None and candidate.answer.optimal:
            return False
        is_smaller = candidate.ops < best.ops
        if best is self.first and is_smaller:
            return candidate.bound <= best.cost  # Saving ops is worth a tie.
        share = 1 - self._least_gain
        if self._least_gain and best is not self.first and not is_smaller:
            # A graph that is no smaller will hardly come nearer to its shortest schedule.
            share -= self._evaluator.slack(best)
        return candidate.bound <= best.cost * share

    def _why_lost(self, loser: Candidate, best: Candidate) -> Decision:
        cost = loser.bound
        if loser.answer is not None and loser.cost is not None:
            cost = loser.cost
            basis = "mapping"
        elif loser.answer is not None:
            basis = "bounds; the mapper found nothing that good"
        elif not self._evaluator.fits(loser):
            basis = f"bounds; it needs II {loser.bounds.lower}"
        elif self._might_win(loser):
            basis = "bounds; no time was left to map it"
        elif best.cost is not None and cost < best.cost:
            basis = "bounds; too little to gain"
        else:
            basis = "bounds"
        return Decision(self._name(loser), False, best.cost, cost, basis)

    def _name(self, candidate: Candidate) -> str:
        """The steps that set it apart from the first candidate."""
        steps = candidate.result.steps
        common = self.first.result.steps if self.first else ()
        return text_of([step for step in steps if step not in common] or steps)


def _work(candidate: Candidate, per_op: float) -> float:
    return per_op * (candidate.ops + _OVERHEAD_OPS)


def _expected_cost(candidate: Candidate | None) -> float:
    if candidate is None:
        return inf
    return candidate.bound * (1 + candidate.ops / _OPS_TO_DOUBLE)
