"""Finds the few schedules of a nest that are worth compiling.

A *shape* is the nest after some steps other than unroll-and-jam. Shapes are found by beam search:
each move is applied to the best shapes so far, and one that is refused ends there. A shape is as
good as the estimate at its best factors of unroll-and-jam. Those are chosen by the estimate alone,
and only the winners are put to the test of their dependences.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from cgra.nest.applying import Application
from cgra.nest.symbols import symbols_in
from cgra.nest.transform.step import Transformation
from cgra.nest.tree import Body, LoopNest, walk
from cgra.passes.pipeline import schedule_in
from cgra.tune.fill import usable_slots
from cgra.tune.nests.estimate import Capacity, Estimate, Factors, NestEstimator
from cgra.tune.nests.levels import Level, LoopAddress, Values, chains, evaluated
from cgra.tune.nests.moves import MOVES
from cgra.tune.nests.tile_sizes import best_tiling

_FACTORS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
# Rules of thumb for the beam: the moves in a row, and the shapes that are taken further.
_MOST_MOVES = 3
_BEAM_WIDTH = 1
# So many shapes are proposed, each with its best factors.
_MOST_PROPOSALS = 2
# So many of the loops round an innermost one may be jammed, two at a time.
_JAMMED_LEVELS = 3
# The estimate is not finer than this, so a step must gain as much to be worth its code.
_LEAST_GAIN = 0.03
# Each jammed copy makes the compiler's and the mapper's work longer, and counts as this much.
_PRICE_PER_COPY = 0.002
# The corners of a triangle or a lag grow with the factor's square. LLVM takes a second for so many
# statements, each time that it compiles the host's program.
_MOST_IN_CORNERS = 1000
# The host runs the corners, so they take work back from the array. Between factors that are about
# as fast, that decides: each percent of the nest's iterations counts as so many of its cycles.
_PRICE_OF_CORNERS = 1
# A nest is bound by its transfers if they add this share of its cycles.
_BOUND_BY_TRANSFERS = 0.25


class Proposal(NamedTuple):
    """A nest's schedule as a pipeline, with the estimated cycles of one run of the nest."""

    steps: tuple[str, ...]
    cycles: float


def proposals(nest: LoopNest, values: Values, capacity: Capacity) -> list[Proposal]:
    """The best first, and the nest as written last. Those that seem worse than it are left out."""
    written = _Shape(nest, (), values, capacity)
    whole = written.estimator.estimate({}).cycles
    if not whole or any(chain[-1].address is None for chain in chains(written.estimator.levels)):
        return [Proposal((), whole)]
    shapes = _shapes(written)
    best = _best_legal(shapes, _MOST_PROPOSALS)
    found = {(): whole} | {shape.schedule(shape.factors): shape.cycles for shape in best}
    # In case the largest graph is more than the mapper can do well.
    first = best[0]
    smaller = first.legal_factors(first.estimator.estimate(first.factors).ops // 2)
    found[first.schedule(smaller)] = first.estimator.estimate(smaller).cycles
    if capacity.fabric.memory.size:
        # Larger register tiles move less, which may be worth a longer mapping.
        if first.estimator.all_moving(first.factors) > _BOUND_BY_TRANSFERS * first.cycles:
            larger = first.legal_factors(capacity.most_ops * 3 // 2)
            found[first.schedule(larger)] = first.estimator.estimate(larger).cycles
        in_place = _shapes(_Shape(nest, (), values, capacity.with_data_in_place()))
        for shape in (first, *_best_legal(in_place, 1)):
            jams = shape.schedule(shape.factors)[len(shape.steps) :]
            tiles, cycles = best_tiling(shape.nest, jams, shape.estimator, shape.factors)
            found[*shape.steps, *jams, *tiles] = cycles
    found |= _dissolved(written.estimator)
    ranked = sorted(found, key=lambda steps: found[steps] * (1 + _LEAST_GAIN) ** len(steps))
    return [Proposal(steps, found[steps]) for steps in ranked[: ranked.index(()) + 1]]


def _dissolved(estimator: NestEstimator) -> dict[tuple[str, ...], float]:
    """A small nest as straight code of the loop round it, which is no nest because it may exit."""
    top, *others = estimator.levels
    levels = [chain[-1] for chain in chains(estimator.levels)]
    if others or not top.loop.origin.is_only_child or any(len(each.inner) > 1 for each in levels):
        return {}
    trips = [each.loop.trips or 0 for each in levels]
    innermost = min(levels, key=lambda each: each.loop.level)
    ops = prod(trips) * estimator.ops(innermost)
    if not 0 < ops <= estimator.capacity.most_ops:
        return {}
    inside_out = sorted(levels, key=lambda each: each.loop.level)
    lines = (each.address.line for each in inside_out if each.address)
    steps = tuple(f"unroll-fully(limit={max(trips)},level=1,at={line})" for line in lines)
    return {steps: ops / usable_slots(estimator.capacity.fabric)}


class _Shape:
    """A nest after the `steps`, and the best `factors` of unroll-and-jam for it."""

    def __init__(
        self, nest: LoopNest, steps: tuple[str, ...], values: Values, capacity: Capacity
    ) -> None:
        self.nest = nest
        self.steps = steps
        self.estimator = NestEstimator(nest, values, capacity)
        self._values = values
        self._known = set(values)
        self._chains = list(chains(self.estimator.levels))
        self._tested: set[tuple[LoopAddress | None, int]] = set()
        # The least factor at which each loop is known to be refused.
        self._refused: dict[Level, int] = {}
        self.factors = self._estimated_best(capacity.most_ops)
        self.is_tested = False

    @property
    def cycles(self) -> float:
        return self.estimator.estimate(self.factors).cycles

    @property
    def rank(self) -> float:
        return self.cycles * (1 + _LEAST_GAIN) ** len(self.steps)

    def test(self) -> None:
        """Until then, its factors may be illegal and its rank too good."""
        if not self._are_legal(self.factors):
            self.factors = self.legal_factors(self.estimator.capacity.most_ops)
        self.is_tested = True

    def moves(self) -> Iterator[str]:
        levels = (chain[-1] for chain in self._chains if chain[-1].iterations)
        found = (text for each in levels for move in MOVES for text in move(each, self.estimator))
        return iter(dict.fromkeys(found))

    def after(self, pipeline: str, seen: set[Body]) -> "_Shape | None":
        """None if a step changes nothing, or if they lead to a nest that has been `seen`."""
        nest = self.nest
        steps = schedule_in(pipeline)
        for step in steps:
            changed = Application(nest, 0, step.transformation).nest
            if changed.body == nest.body or self._fails_its_checks(changed):
                return None
            nest = changed
        if nest.body in seen:
            return None
        seen.add(nest.body)
        calls = (*self.steps, *(step.call for step in steps))
        return _Shape(nest, calls, self._values, self.estimator.capacity)

    def legal_factors(self, most_ops: int) -> Factors:
        while not self._are_legal(factors := self._estimated_best(most_ops)):
            pass
        return factors

    def schedule(self, factors: Factors) -> tuple[str, ...]:
        """Outer loops are jammed first, so that an inner step also reaches their remainders."""
        levels = sorted(factors, key=lambda level: -level.loop.level)
        return *self.steps, *dict.fromkeys(_jam(level, factors[level]) for level in levels)

    def _are_legal(self, factors: Factors) -> bool:
        return all(self._is_legal(level, factor) for level, factor in factors.items())

    def _estimated_best(self, most_ops: int) -> Factors:
        """One innermost loop after the other chooses the factors round it, the busiest first."""
        innermost = [chain for chain in self._chains if not chain[-1].inner]
        innermost.sort(key=lambda chain: -chain[-1].iterations)
        best: Factors = {}
        plain = self.estimator.estimate(best)
        most_ops = max(most_ops, plain.ops)
        least = plain.cycles
        for chain in innermost:
            around = chain[-1 - _JAMMED_LEVELS : -1]
            others = {level: factor for level, factor in best.items() if level not in around}
            for factors, estimate in self._trials(around, others, most_ops):
                price = estimate.cycles * _surcharge(factors) * (1 + self._corner_price(factors))
                if price < least:
                    best = factors
                    least = price
        return best

    def _corner_price(self, factors: Factors) -> float:
        innermost = (chain[-1] for chain in self._chains if not chain[-1].inner)
        in_corners = sum(
            inner.starts * (factor - 1) / 2
            for level, factor in factors.items()
            for inner in level.inner
            if level.loop.index in inner.bound_symbols
        )
        return _PRICE_OF_CORNERS * in_corners / (sum(each.iterations for each in innermost) or 1)

    def _trials(
        self, around: Sequence[Level], others: Factors, most_ops: int
    ) -> Iterator[tuple[Factors, Estimate]]:
        for levels in (*combinations(around, 1), *combinations(around, 2)):
            too_large: list[tuple[int, ...]] = []
            for chosen in product(*map(self._allowed, levels)):
                if any(all(map(int.__ge__, chosen, each)) for each in too_large):
                    continue
                factors = dict(others)
                for level, factor in zip(levels, chosen, strict=True):
                    factors |= self._with_namesakes(level, factor)
                estimate = self.estimator.estimate(factors)
                if estimate.ops > most_ops:
                    too_large.append(chosen)
                else:
                    yield factors, estimate

    def _allowed(self, level: Level) -> list[int]:
        longest = max((visit.trips for visit in level.visits), default=0)
        below = min(self._refused.get(level, longest + 1), longest + 1)
        if any(each.inner and level.loop.index in each.bound_symbols for each in level.inner):
            # Its corners would have loops of their own, which take longer to build than they save.
            return []
        return [factor for factor in _FACTORS if factor < below]

    def _with_namesakes(self, level: Level, factor: int) -> Factors:
        """A step cannot tell apart the loops that `distribute` made of one."""
        alike = (chain[-1] for chain in self._chains if chain[-1].address == level.address)
        return {each: factor for each in alike if factor in self._allowed(each)}

    def _is_legal(self, level: Level, factor: int) -> bool:
        """The least factor is tested first, since a refusal there rules out all the others."""
        for each in (2, factor):
            if (level.address, each) not in self._tested and level not in self._refused_at(each):
                self._tested.add((level.address, each))
                (step,) = schedule_in(_jam(level, each))
                for other in self._refusing(step.transformation, level.address, each):
                    self._refused[other] = min(each, self._refused.get(other, each))
        return level not in self._refused_at(factor)

    def _refusing(
        self, jam: Transformation, address: LoopAddress | None, factor: int
    ) -> list[Level]:
        """The loops that cannot be jammed so, or only in a way that is of no use."""
        application = Application(self.nest, 0, jam)
        levels = [chain[-1] for chain in self._chains if chain[-1].address == address]
        corners = _size(application.nest) - (factor + 1) * _size(self.nest)
        if corners > _MOST_IN_CORNERS or self._fails_its_checks(application.nest):
            return levels
        refused = {id(loop) for loop, _ in application.refusals}
        return [level for level in levels if id(level.loop) in refused]

    def _fails_its_checks(self, nest: LoopNest) -> bool:
        """Whether the host would fall back on the nest as written, at these sizes."""
        rows = (each for array in nest.by_rows for each in nest.row_conditions[array])
        known = (each for each in (*nest.conditions, *rows) if symbols_in(each) <= self._known)
        return any(evaluated(each, self._values) < 0 for each in known)

    def _refused_at(self, factor: int) -> set[Level]:
        return {level for level, least in self._refused.items() if least <= factor}


def _shapes(written: _Shape) -> list[_Shape]:
    shapes = [written]
    beam = [written]
    seen = {written.nest.body}
    for _ in range(_MOST_MOVES):
        tried = (shape.after(move, seen) for shape in beam for move in shape.moves())
        found = list(filter(None, tried))
        [best] = _best_legal(shapes, 1)
        gaining = [shape for shape in found if shape.rank < best.rank]
        beam = [shape for shape in _best_legal(gaining, _BEAM_WIDTH) if shape.rank < best.rank]
        shapes += found
    return shapes


def _best_legal(shapes: Sequence[_Shape], count: int) -> list[_Shape]:
    """Testing dependences is slow and can only make a shape worse, so it is for those in front."""
    while True:
        best = sorted(shapes, key=lambda shape: shape.rank)[:count]
        untested = [shape for shape in best if not shape.is_tested]
        if not untested:
            return best
        untested[0].test()


def _size(nest: LoopNest) -> int:
    return sum(1 for _ in walk(nest.body))


def _jam(level: Level, factor: int) -> str:
    return f"unroll-and-jam(factor={factor},{level.address})"


def _surcharge(factors: Factors) -> float:
    return (1 + _LEAST_GAIN) ** len(factors) * (1 + _PRICE_PER_COPY * sum(factors.values()))
