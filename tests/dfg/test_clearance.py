"""The launch check for two streams with constant steps, against trying every pair of iterations."""

import random
from itertools import combinations

from cgra.dfg.analysis.distances import AccessPair, AffineAccess
from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.scalars import LiveIn, scalar_value

STARTS = [Polynomial.of(LiveIn(name, "i64")) for name in "pq"]


def test_it_never_passes_streams_that_meet_and_passes_those_far_apart():
    rng = random.Random(1)
    for _ in range(150):
        count = rng.randint(2, 7)
        steps = [rng.choice([-8, -3, -1, 1, 2, 4, 8]) for _ in range(2)]
        sizes = [rng.choice([1, 2, 4]) for _ in range(2)]
        offsets = [rng.randint(-9, 9) for _ in range(2)]
        names = rng.choice(["pq", "qp"])
        first, second = (
            AffineAccess(STARTS["pq".index(name)] + offset + Polynomial.of(Index(0)) * step, size)
            for name, offset, step, size in zip(names, offsets, steps, sizes, strict=True)
        )
        space = IterationSpace((Polynomial.of(count),))
        test = AccessPair(space, first, second, checks=True).stay_apart()
        for gap in range(-130, 131):
            passes = scalar_value(test, {names[0]: 1 << 32, names[1]: (1 << 32) + gap})
            distances = (
                gap + offsets[1] + later * steps[1] - offsets[0] - earlier * steps[0]
                for earlier, later in combinations(range(count), 2)
            )
            assert not (passes and any(-sizes[1] < each < sizes[0] for each in distances))
            assert passes or abs(gap) < 120
