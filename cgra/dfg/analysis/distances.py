"""How many iterations apart two affine accesses can touch the same bytes.

With `a[i + 2] = a[i]`, the load meets the store two iterations later: the dependence distance is 2.
The classic dependence tests are tried, the cheapest first:

1. Bounds, as in Banerjee's test: all addresses of one access lie above all of the other.
2. The GCD test: the gap between the addresses is never a multiple of their steps.
3. Addresses that move evenly give a linear equation, which is solved for the distance.
4. In a nest, equal addresses that never repeat meet only within an iteration.
5. Otherwise each distance is tried in turn, with the GCD test on the gap that it leaves.

An answer may be too short, which costs speed, but never too long. Addresses are in bytes, so
accesses of different sizes that overlap in part are found too.
"""

from collections.abc import Iterator
from itertools import product
from math import gcd, prod
from typing import NamedTuple

from cgra.dfg.analysis.clearance import constant_reach, keeps_clear
from cgra.dfg.analysis.iteration_space import IterationSpace
from cgra.dfg.analysis.polynomial import Index, Polynomial
from cgra.dfg.formulas import FALSE, TRUE, all_of, any_of, apply, compare
from cgra.dfg.scalars import Scalar, const

# A shorter distance is always safe, and one this long hardly binds a schedule.
_FAR = 64
_UNBOUNDED = 1 << 64

# A level of a nest, as an address's step and the trip count.
_Level = tuple[Polynomial, Polynomial]


class AffineAccess(NamedTuple):
    """A load or store, as its address and the number of bytes that it touches."""

    address: Polynomial
    size: int


class AccessPair:
    """Two affine accesses to one object, and the dependence tests between them.

    With `checks`, answers may rest on `needs`: launch tests that fail only if an index overflows.
    """

    def __init__(
        self, space: IterationSpace, first: AffineAccess, second: AffineAccess, checks: bool
    ) -> None:
        self._space = space
        self._first = first
        self._second = second
        self._checks = checks
        self._gap = second.address - first.address
        # They overlap when the gap is in the window.
        self._window = range(1 - second.size, first.size)
        self._counts = [count.constant for count in space.counts]
        self._total = _UNBOUNDED
        if self._counts:
            self._total = prod(count or _UNBOUNDED for count in self._counts)
        self.needs: list[Scalar] = []

    def nearest(self, least: int) -> int | None:
        """From `least` on, the first distance at which the second may touch the first's bytes."""
        first, second = self._first, self._second
        if self._is_above(second, first) or self._is_above(first, second):
            return None
        if not self._may_hit(self._gap + self._any_move()):
            return None
        steps = [self._space.flat_step(access.address) for access in (first, second)]
        s, t = (step.constant if step else None for step in steps)
        if s is not None and t is not None:
            return self._along(s, t, least)
        if not self._gap.terms and self._is_one_to_one() == TRUE:
            return None if least else 0
        return self._first_of(
            distance
            for distance in range(least, min(self._total, _FAR))
            if any(self._may_hit(self._gap + move) for move in self._moves(distance))
        )

    def stay_apart(self) -> Scalar:
        """A test at launch, after which the second follows the first only within an iteration."""
        a, b = (self._space.span(access.address) for access in (self._first, self._second))
        if a is None or b is None:
            return FALSE
        ways = [self._are_interleaved()]
        if not self._gap.terms:
            ways.append(self._is_one_to_one())
        elif self._gap.constant is None and not self._is_part_of_step():
            if by_starts := self._starts_keep_clear():
                ways.append(by_starts)
            else:
                ways.append(compare("sge", apply("sub", b.least, a.most), self._first.size))
                ways.append(compare("sge", apply("sub", a.least, b.most), self._second.size))
                ways.append(self._runs_ahead())
            if self._gap.is_invariant:
                ways.append(all_of([compare("eq", self._gap.scalar(), 0), self._is_one_to_one()]))
        return all_of([a.is_exact, b.is_exact, any_of(ways)])

    def _starts_keep_clear(self) -> Scalar | None:
        """The ranges are apart or the second runs ahead, as one test of the gap between starts."""
        space = self._space
        first, second = self._first, self._second
        a, b, gap = (constant_reach(space, f) for f in (first.address, second.address, self._gap))
        if a is None or b is None or gap is None:
            return None
        above = first.size + a.up - b.down
        below = -second.size + a.down - b.up
        step = self._step_of_second()
        if step > 0:
            above = min(above, first.size - step - gap.down)
        elif step < 0:
            below = max(below, -second.size - step - gap.up)
        return keeps_clear(self._gap.start, below, above)

    def _step_of_second(self) -> int:
        """In a single loop, or 0 if it is no constant."""
        step = self._space.flat_step(self._second.address) if self._space.levels == 1 else None
        return (step and step.constant) or 0

    def _runs_ahead(self) -> Scalar:
        """The test that, an iteration later, the second is past the first and moves away from it.

        So it is with the load of a copy within one array, as `memmove` would order it.
        """
        step = self._step_of_second()
        if not step or not (span := self._space.span(self._gap + step)):
            return FALSE
        if step > 0:
            return all_of([span.is_exact, compare("sge", span.least, self._first.size)])
        return all_of([span.is_exact, compare("sle", span.most, -self._second.size)])

    def _is_part_of_step(self) -> bool:
        """Whether a single loop steps over the gap several times, so only interleaving can hold."""
        levels = self._levels()
        if len(levels) != 1:
            return False
        [(step, _)] = levels
        monomial, coefficient = next(iter(self._gap.terms.items()))
        times = step.terms.get(monomial, 0) // coefficient
        return abs(times) > 1 and step == self._gap * times

    def _are_interleaved(self) -> Scalar:
        """The test that each stays in the gaps that a step of run-time size leaves in the other.

        A butterfly touches `x[i]` and `x[i + half]` in steps of `2 * half`. Take the gap as one
        more level, of two iterations. If no address then comes twice, the two never meet.
        """
        if not (self._gap.is_invariant and self._gap.terms and self._counts):
            return FALSE
        levels = self._levels()
        # Neighbours along a row, such as `a[i * n + j]` and the element before it, do meet.
        # A test that fails would cost the loop all its other speculation.
        is_along_row = self._gap.constant is not None and levels[-1][0].constant is not None
        if is_along_row or any(step in (self._gap, -self._gap) for step, _ in levels):
            return FALSE
        # One sign for both directions of a pair lets the host make one test for the two.
        gap = min(self._gap, -self._gap, key=lambda form: repr(form.scalar())), Polynomial.of(2)
        # A constant step is taken to be the shortest, also where it is an outer level's.
        inside_out = levels[::-1]
        by_step = sorted(inside_out, key=lambda level: level[0].constant is None)
        return any_of(
            self._never_repeats([*by_step[:at], gap, *by_step[at:]])
            for at, (step, _) in enumerate(by_step)
            if step.constant is None
        )

    def _first_of(self, distances: Iterator[int]) -> int | None:
        return next(distances, _FAR if self._total > _FAR else None)

    def _is_above(self, high: AffineAccess, low: AffineAccess) -> bool:
        bottom, top = self._extreme(high.address, -1), self._extreme(low.address, 1)
        room = (bottom - top).constant if top and bottom else None
        return room is not None and room >= low.size

    def _extreme(self, form: Polynomial, sign: int) -> Polynomial | None:
        """The form's highest value, or for a negative sign its lowest."""
        extreme = form.start
        for level, step in enumerate(self._space.steps(form) or ()):
            if step.constant is None or (step.constant * sign > 0 and not self._counts):
                return None
            if step.constant * sign > 0:
                extreme += step * (self._space.counts[level] - 1)
        return extreme

    def _along(self, s: int, t: int, least: int) -> int | None:
        """The least d for which `start + t * (i + d) - s * i` is in the window for some i."""
        start = self._gap.start
        total = self._total
        if start.constant is not None and s == t:
            return min((d for d in self._hits(start.offset, t) if least <= d < total), default=None)
        distances = range(least, min(total, _FAR))
        if start.constant is None:
            drift = Polynomial.of(Index(0)) * (t - s)
            return self._first_of(d for d in distances if self._may_hit(start + drift + t * d))
        return self._first_of(
            d for d in distances for i in self._hits(start.offset + t * d, t - s) if i + d < total
        )

    def _hits(self, start: int, step: int) -> list[int]:
        """Each n from 0 on with `start + step * n` in the window; 0 and 1 stand for all."""
        if not step:
            return [0, 1] if start in self._window else []
        exact = ((at - start) // step for at in self._window if (at - start) % step == 0)
        return [n for n in exact if n >= 0]

    def _any_move(self) -> Polynomial:
        """Any multiple of each step of the second address. Negative levels are fresh unknowns."""
        steps = enumerate(self._space.steps(self._second.address) or ())
        return sum((step * Polynomial.of(Index(-1 - at)) for at, step in steps), Polynomial())

    def _moves(self, distance: int) -> Iterator[Polynomial]:
        """How far the second address may move in so many iterations, by the levels that wrap.

        The distance is written in digits, with the levels' counts as bases. At a level that wraps
        on the way, the digit is negative and the level outside moves one further.
        """
        steps = self._space.steps(self._second.address) or ()
        inner = [count for count in self._counts[1:] if count]
        if len(inner) < len(steps) - 1:
            yield self._any_move() if distance else Polynomial()
            return
        for wraps in product((False, True), repeat=len(inner)):
            rest = distance
            move = Polynomial()
            for step, count, wrap in zip(reversed(steps[1:]), reversed(inner), wraps, strict=True):
                digit = rest % count
                if wrap:
                    digit -= count
                rest = (rest - digit) // count
                move += step * digit
                if digit == -count:
                    break
            else:
                if not inner or rest < (self._counts[0] or _UNBOUNDED):
                    yield move + steps[0] * rest

    def _may_hit(self, gap: Polynomial) -> bool:
        """The GCD test. Only a power of two survives overflow, so the rest needs a check."""
        varying = gap - gap.offset
        whole = gcd(*varying.terms.values())
        if not whole:
            return gap.offset in self._window

        def hits(modulus: int) -> bool:
            return any((gap.offset - at) % modulus == 0 for at in self._window)

        power_of_two = whole & -whole
        if not hits(power_of_two):
            return False
        has_plain_steps = all(len(monomial) == 1 for monomial in (varying - varying.start).terms)
        if hits(whole) or not has_plain_steps or (varying.start.terms and not self._checks):
            return True
        self.needs.append(compare("eq", apply("srem", varying.start.scalar(), whole), 0))
        return False

    def _is_one_to_one(self) -> Scalar:
        """The test that each level steps over all that the levels inside, or outside, cover."""
        if not self._counts:
            return FALSE
        levels = self._levels()
        return any_of([self._never_repeats(levels), self._never_repeats(levels[::-1])])

    def _levels(self) -> list[_Level]:
        steps = self._space.steps(self._first.address) or ()
        return list(zip(steps, self._space.counts, strict=False))

    def _never_repeats(self, levels: list[_Level]) -> Scalar:
        """The test that each level steps over all that those before it in the list cover."""
        tests = []
        covered: Scalar = const("i64", max(self._first.size, self._second.size))
        for step, count in levels:
            stride = apply("smax", step.scalar(), (-step).scalar())
            moves = (count - 1).scalar()
            tests.append(any_of([compare("eq", moves, 0), compare("sge", stride, covered)]))
            covered = apply("add", covered, apply("mul", stride, moves))
        return all_of(tests)
