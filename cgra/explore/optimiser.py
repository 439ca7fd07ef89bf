"""Searches a space on predicted figures, with local descents and Optuna's NSGA-II.

NSGA-II spreads designs along the front, but a few hundred trials do not bring it to the one corner
that matters most: the best design that just fits the limits. So descents come first. Each changes
one parameter at a time while that lowers a score, in which missing a limit costs more at every
stage, so that it can cross the limit on its way. Their ends join the first generation, beside the
designs of the front and those with the resource that bounds their loops enlarged. A last descent
from the best also changes parameters in pairs, which gives up one resource for another.

The predictions change with every run, so each round searches anew.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import optuna

from cgra.explore.design import MeasuredDesign, Parameters
from cgra.explore.editing import class_of
from cgra.explore.figures import AREA, TIE_BREAK, Aims, Figures
from cgra.explore.pricing import DesignPricer
from cgra.explore.spaces import DesignSpace

_POPULATION = 24
_GENERATIONS = 6
# At the last stage, a design that misses a limit by a tenth looks twice as bad.
_PENALTIES = (0.3, 1, 10)
# For the front, descents count 1% of area as so many per cent of the first figure.
_AREA_WEIGHTS = (0.3, 0.6)
_STEPS = (1, -1, 2, -2)
_MOST_DESCENTS = 5
# The parameters that lift a cause, where it is not a class of ops.
_REMEDIES = {
    "PEs": ("rows", "cols"),
    "links": ("topology",),
    "routing": ("registers", "topology", "contexts"),
}
_MOST_CAUSES = 3

# For each parameter, the index of its value.
_Positions = tuple[int, ...]


class PricedChoice(NamedTuple):
    """A value for each parameter, and the figures that their design is expected to have.

    Its `novelty` is the distance to the nearest design that has run.
    """

    parameters: Parameters
    figures: Figures
    novelty: float


class SpaceOptimiser:
    """One round's search of a space."""

    def __init__(self, space: DesignSpace, pricer: DesignPricer, aims: Aims, seed: int) -> None:
        self._space = space
        self._values = space.values
        self._pricer = pricer
        self._aims = aims
        self._seed = seed
        self._draw = random.Random(seed)
        self._priced: dict[_Positions, PricedChoice | None] = {}

    def search(self, parents: Sequence[MeasuredDesign], wider: Aims) -> list[PricedChoice]:
        """All the designs that it has met. `parents` are those to start from, the best first.

        It also looks for the best design within the `wider` limits.
        """
        known = [self._positions(design.proposal.parameters) for design in parents]
        # No single step leads from one width, or from an array without lanes, to a good other one.
        kinds: dict[object, _Positions] = {}
        for design, positions in zip(parents, known, strict=True):
            kinds.setdefault((design.model.width, bool(design.model.lanes)), positions)
        starts = [*kinds.values(), self._any_positions()][:_MOST_DESCENTS]
        ends = list(map(self._into_limits, starts))
        ends += [self._descend(self._best, _PENALTIES[-1], weight) for weight in _AREA_WEIGHTS]
        lifted = [each for design in parents for each in self._lifted(design)]
        self._evolve(list(dict.fromkeys([*ends, *known, *lifted]))[:_POPULATION])
        self._descend(self._best, _PENALTIES[-1], TIE_BREAK, in_pairs=True)
        self._aims = wider
        self._descend(self._into_limits(self._best), _PENALTIES[-1], TIE_BREAK, in_pairs=True)
        return list(filter(None, self._priced.values()))

    @property
    def _best(self) -> _Positions:
        return min(self._priced, key=lambda each: self._score(each, _PENALTIES[-1], TIE_BREAK))

    def _into_limits(self, positions: _Positions) -> _Positions:
        for penalty in _PENALTIES:
            positions = self._descend(positions, penalty, TIE_BREAK)
        return positions

    def _descend(
        self, positions: _Positions, penalty: float, area_weight: float, in_pairs: bool = False
    ) -> _Positions:
        moves = [[(index, step)] for index in range(len(positions)) for step in _STEPS]
        if in_pairs:
            pairs = itertools.permutations(range(len(positions)), 2)
            moves += [[(more, 1), (less, -1)] for more, less in pairs]
        self._draw.shuffle(moves)
        score = self._score(positions, penalty, area_weight)
        in_vain = 0
        for move in itertools.cycle(moves):
            other = positions
            for index, step in move:
                other = self._moved(other, index, step)
            in_vain += 1
            if (other_score := self._score(other, penalty, area_weight)) < score:
                positions = other
                score = other_score
                in_vain = 0
            if in_vain == len(moves):
                break
        return positions

    def _score(self, positions: _Positions, penalty: float, area_weight: float) -> float:
        if (figures := self._price(positions)) is None:
            return math.inf
        first = figures[self._aims.minimise[0]]
        return float(first * figures[AREA] ** area_weight) * (
            1 + penalty * self._aims.excess(figures)
        )

    def _evolve(self, first: Sequence[_Positions]) -> None:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            sampler = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=self._seed)
            directions = [optuna.study.StudyDirection.MINIMIZE] * len(self._aims.axes)
            study = optuna.create_study(directions=directions, sampler=sampler)
            for positions in first:
                study.enqueue_trial(dict(zip(self._values, positions, strict=True)))
            for _ in range(_POPULATION * _GENERATIONS):
                self._trial(study)
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _trial(self, study: optuna.Study) -> None:
        trial = study.ask()
        # The sampler counts a queued trial in a generation only once it is asked about it.
        _ = trial.relative_params
        ranges = self._values.items()
        figures = self._price(tuple(trial.suggest_int(k, 0, len(each) - 1) for k, each in ranges))
        if figures is None:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            penalty = 1 + _PENALTIES[-1] * self._aims.excess(figures)
            study.tell(trial, [value * penalty for value in self._aims.place(figures)])

    def _price(self, positions: _Positions) -> Figures | None:
        if positions not in self._priced:
            self._priced[positions] = self._choice(self._parameters(positions))
        choice = self._priced[positions]
        return choice.figures if choice else None

    def _choice(self, parameters: Parameters) -> PricedChoice | None:
        sketch = self._space.sketch(parameters)
        if sketch is None or (figures := self._pricer.price(sketch)) is None:
            return None
        return PricedChoice(parameters, figures, min(self._pricer.distances(sketch)))

    def _parameters(self, positions: _Positions) -> Parameters:
        named = zip(self._values.items(), positions, strict=True)
        return {name: values[at] for (name, values), at in named}

    def _positions(self, parameters: Parameters) -> _Positions:
        """A parameter that the space did not have at the time has its first value."""
        return tuple(
            values.index(parameters[name]) if parameters.get(name, values) in values else 0
            for name, values in self._values.items()
        )

    def _any_positions(self) -> _Positions:
        return tuple(self._draw.randrange(len(values)) for values in self._values.values())

    def _moved(self, positions: _Positions, index: int, step: int) -> _Positions:
        last = len(list(self._values.values())[index]) - 1
        moved = min(max(positions[index] + step, 0), last)
        return (*positions[:index], moved, *positions[index + 1 :])

    def _lifted(self, design: MeasuredDesign) -> Iterator[_Positions]:
        """With more of each of the resources that cost it most, one after the other."""
        positions = self._positions(design.proposal.parameters)
        for cause in _causes(design)[:_MOST_CAUSES]:
            for remedy in _REMEDIES.get(cause, (cause,)):
                for index, name in enumerate(self._values):
                    # A key of `vary` lifts a cause if it names it.
                    if remedy in name.replace(",", ".").split("."):
                        positions = self._moved(positions, index, 1)
                        yield positions


def _causes(design: MeasuredDesign) -> list[str]:
    """What holds its loops back, the costliest first."""
    stakes = defaultdict[str, float](float)
    for cause, share in design.stakes.items():
        stakes[class_of(cause.partition(" ")[0])] += share
    return sorted(stakes, key=lambda cause: -stakes[cause])
