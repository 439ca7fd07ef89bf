"""Searches a space on predicted figures, with Optuna's NSGA-II.

The predictions change with every run, so each round has a study of its own. Its first generation
has the designs of the front, and those with the resource that bounds their loops enlarged.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

import optuna

from cgra.explore.design import MeasuredDesign, Parameters
from cgra.explore.editing import class_of
from cgra.explore.figures import Aims
from cgra.explore.pricing import DesignPricer, PricedDesign
from cgra.explore.spaces import DesignSpace

_POPULATION = 24
_GENERATIONS = 10
# A design that misses a limit by a tenth looks twice as bad to the optimiser.
_PENALTY = 10
# The parameters that lift a cause, where it is not a class of ops.
_REMEDIES = {"PEs": ("rows", "cols"), "routing": ("registers", "topology", "contexts")}
_MOST_CAUSES = 3


class SpaceOptimiser:
    """One round's search of a space. `priced` has each design that it met, by its parameters."""

    def __init__(self, space: DesignSpace, pricer: DesignPricer, aims: Aims) -> None:
        self._space = space
        self._pricer = pricer
        self._aims = aims
        self.priced: dict[str, PricedDesign | None] = {}

    def search(self, parents: Sequence[MeasuredDesign], seed: int) -> list[PricedDesign]:
        """`parents` are the designs to start from, the best first."""
        known = [self._positions(design.proposal.parameters) for design in parents]
        lifted = [each for design in parents for each in self._lifted(design)]
        for neighbour in self._neighbours(known[0]):
            self._price(neighbour)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            self._evolve([*known, *lifted][:_POPULATION], seed)
        finally:
            optuna.logging.set_verbosity(verbosity)
        return [each for each in self.priced.values() if each]

    def _evolve(self, first: list[dict[str, int]], seed: int) -> None:
        values = self._space.values
        axes = self._aims.axes
        sampler = optuna.samplers.NSGAIISampler(population_size=_POPULATION, seed=seed)
        study = optuna.create_study(directions=["minimize"] * len(axes), sampler=sampler)
        for positions in first:
            study.enqueue_trial(positions)
        for _ in range(_POPULATION * _GENERATIONS):
            trial = study.ask()
            # The sampler counts a queued trial in a generation only once it is asked about it.
            _ = trial.relative_params
            priced = self._price({k: trial.suggest_int(k, 0, len(values[k]) - 1) for k in values})
            if priced is None:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
            else:
                penalty = 1 + _PENALTY * self._aims.excess(priced.figures)
                study.tell(trial, [value * penalty for value in self._aims.place(priced.figures)])

    def _price(self, positions: dict[str, int]) -> PricedDesign | None:
        key = json.dumps(positions, sort_keys=True)
        if key not in self.priced:
            values = self._space.values
            design = self._space.design({name: values[name][at] for name, at in positions.items()})
            figures = self._pricer.price(design) if design else None
            self.priced[key] = PricedDesign(design, figures) if design and figures else None
        return self.priced[key]

    def _positions(self, parameters: Parameters) -> dict[str, int]:
        """A parameter that the space did not have at the time has its first value."""
        return {
            name: values.index(parameters[name]) if parameters.get(name, values) in values else 0
            for name, values in self._space.values.items()
        }

    def _moved(self, positions: dict[str, int], name: str, step: int) -> dict[str, int]:
        last = len(self._space.values[name]) - 1
        return positions | {name: min(max(positions[name] + step, 0), last)}

    def _neighbours(self, positions: dict[str, int]) -> Iterator[dict[str, int]]:
        for name in positions:
            yield self._moved(positions, name, 1)
            yield self._moved(positions, name, -1)

    def _lifted(self, design: MeasuredDesign) -> Iterator[dict[str, int]]:
        """With more of each of the resources that cost it most, one after the other."""
        positions = self._positions(design.proposal.parameters)
        for cause in _causes(design)[:_MOST_CAUSES]:
            for remedy in _REMEDIES.get(cause, (cause,)):
                # A key of `vary` lifts a cause if it names it.
                for name in (
                    name for name in positions if remedy in name.replace(",", ".").split(".")
                ):
                    positions = self._moved(positions, name, 1)
                    yield positions


def _causes(design: MeasuredDesign) -> list[str]:
    """What holds its loops back, by the share of the workload's cycles that is at stake."""
    stakes = defaultdict[str, float](float)
    for run, demand in design.demands.items():
        if cycles := design.outcomes[run].figure("total_cycles"):
            share = design.weights[run] / cycles
            for loop in demand.loops:
                stakes["banks"] += share * loop.stalls
                # As in `memory PEs, packed_dot PEs`.
                for limit in loop.bound_by.split(", "):
                    stakes[class_of(limit.partition(" ")[0])] += share * loop.ii * loop.iterations
    return sorted(stakes, key=lambda cause: -stakes[cause])
