"""The dependences that a loop of a nest carries, with their directions.

Two accesses depend on each other if one writes and both can touch the same byte. The pairs of
iterations in which they do are a set of integer points, whose constraints are the loops' bounds
and the equality of the addresses. The sizes are unknowns in it, so an answer holds for all sizes.
isl decides exactly whether such a set is empty.

A direction vector compares the later access's iteration with the earlier one's, for each loop
round both: `<` if it is a later one, `=` or `>`. In `a[i][j] = a[i - 1][j + 1]` the load depends on
the store with (<, >). The vectors are found one loop at a time, by splitting the set in three.

What is not affine is left out of the constraints, which can only add dependences.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product, takewhile
from typing import Any, NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.nest.footprints import are_distinct_objects
from cgra.nest.symbols import factors, is_affine, symbol
from cgra.nest.tree import ArrayAccess, Body, CountedLoop, LoopNest, Statement, walk_with_loops


class AccessSite(NamedTuple):
    """An access within a loop.

    `loops` are those round it, from that one inwards. `positions` say which item of each of their
    bodies it lies in.
    """

    access: ArrayAccess
    loops: tuple[CountedLoop, ...]
    positions: tuple[int, ...]


@dataclass(frozen=True)
class Dependence:
    """Two accesses of which the `sink` must stay after the `source`.

    `directions` has one of `<=>` for each loop round both.
    """

    source: AccessSite
    sink: AccessSite
    directions: str


def sites_in(loop: CountedLoop) -> Iterator[AccessSite]:
    for position, item in enumerate(loop.body):
        if isinstance(item, CountedLoop):
            for access, loops, positions in sites_in(item):
                yield AccessSite(access, (loop, *loops), (position, *positions))
            continue
        for each, within in walk_with_loops((item,)):
            if isinstance(each, Statement) and each.access:
                yield AccessSite(each.access, (loop, *within), (position,))


def sites_within(body: Body) -> Iterator[AccessSite]:
    """With the loops of the body that are round each, and no positions."""
    for item, loops in walk_with_loops(body):
        if isinstance(item, Statement) and item.access:
            yield AccessSite(item.access, loops, ())


def may_meet(nest: LoopNest, first: ArrayAccess, second: ArrayAccess) -> bool:
    """Whether one writes, and they are not in arrays that are known or checked to be apart."""
    if not (first.writes or second.writes):
        return False
    if first.array is None or second.array is None or first.array == second.array:
        return True
    pair = (first.array, second.array)
    is_checked = pair in nest.apart or pair[::-1] in nest.apart
    return not is_checked and not are_distinct_objects(nest, *pair)


def carried_dependences(
    nest: LoopNest, outer: Sequence[CountedLoop], loop: CountedLoop, within: int | None = None
) -> Iterator[Dependence]:
    """Those from one iteration of the loop to a later one, in one iteration of the `outer` loops.

    With `within`, only those that lead fewer than so many iterations on.
    """
    sites = list(sites_in(loop))
    pairs = _IterationPairs(nest, outer)
    for source, sink in product(sites, repeat=2):
        if may_meet(nest, source.access, sink.access):
            for directions in pairs.directions(source, sink, within):
                yield Dependence(source, sink, directions)


def may_overlap(
    nest: LoopNest, outer: Sequence[CountedLoop], first: AccessSite, second: AccessSite
) -> bool:
    """Whether they depend on each other at all, within one iteration of the `outer` loops."""
    if not may_meet(nest, first.access, second.access):
        return False
    return bool(_directions(_IterationPairs(nest, outer).meeting(first, second), ()))


class _Sum(NamedTuple):
    """An affine expression: its `terms` in isl's notation, and a constant."""

    terms: str
    constant: int

    def less(self, other: "_Sum") -> str:
        return f"{self.terms} - ({other.terms}) + {self.constant - other.constant}"

    def __str__(self) -> str:
        return f"({self.terms} + {self.constant})"


class _IterationPairs:
    """The pairs of iterations of two accesses, as constraints in isl's notation.

    The index of a loop within `outer` has a variable for each side, `s` for the source and `t` for
    the sink. Any other product of symbols is one variable that both sides share. Addresses go in
    as differences, so that the copies of an unrolled body ask the same few questions.
    """

    def __init__(self, nest: LoopNest, outer: Sequence[CountedLoop]) -> None:
        self._nest = nest
        self._variables: dict[tuple[str, ...], str] = {}
        self._domains: dict[tuple[int, str], str] = {}
        self._addresses: dict[tuple[int, str], list[_Sum]] = {}
        self._outer = [self._domain(loop, "s", ()) for loop in outer]
        # The host checks these. Only those that relate two sizes can rule out a dependence.
        relations = (each for each in nest.conditions if _relates_two_sizes(each))
        self._outer += sorted({f"{self._sum(each, 's', ())} >= 0" for each in relations})

    def meeting(self, source: AccessSite, sink: AccessSite) -> str:
        constraints = list(self._outer)
        for side, site in (("s", source), ("t", sink)):
            constraints += (self._domain(loop, side, site.loops) for loop in site.loops)
        own, other = self._address(source, "s"), self._address(sink, "t")
        if source.access.array == sink.access.array and own and other:
            *rows, gap = (mine.less(theirs) for mine, theirs in zip(own, other, strict=True))
            constraints += [f"{each} = 0" for each in rows]
            constraints.append(f"{-source.access.size} < {gap} < {sink.access.size}")
        return " and ".join(constraints or ["0 = 0"])

    def directions(self, source: AccessSite, sink: AccessSite, within: int | None) -> Iterator[str]:
        both = zip(source.loops, sink.loops, strict=False)
        first, *inner = (loop for loop, _ in takewhile(lambda pair: pair[0] is pair[1], both))
        carried = f"{self.meeting(source, sink)} and {self._progress(first)} > 0"
        if within:
            carried += f" and {self._progress(first)} < {within * abs(first.step)}"
        return (f"<{each}" for each in _directions(carried, tuple(map(self._progress, inner))))

    def _address(self, site: AccessSite, side: str) -> list[_Sum]:
        """Empty unless it is affine."""
        if (id(site), side) not in self._addresses:
            access = site.access
            whole = () if access.offset is None else (access.offset,)
            subscripts = access.subscripts if access.array in self._nest.by_rows else whole
            indices = {loop.index for loop in site.loops}
            is_known = all(is_affine(each, indices) for each in subscripts)
            sums = [self._sum(each, side, site.loops) for each in subscripts] if is_known else []
            self._addresses[id(site), side] = sums
        return self._addresses[id(site), side]

    def _progress(self, loop: CountedLoop) -> str:
        """How much further the sink's index has come than the source's."""
        source, sink = (self._variable(side, loop.index) for side in "st")
        return f"{sink} - {source}" if loop.step > 0 else f"{source} - {sink}"

    def _domain(self, loop: CountedLoop, side: str, loops: Sequence[CountedLoop]) -> str:
        if (id(loop), side) in self._domains:
            return self._domains[id(loop), side]
        done = self._sum((symbol(loop.index) - loop.start) * loop.direction, side, loops)
        span = self._sum(loop.span, side, loops)
        step = abs(loop.step)
        constraints = [f"0 <= {done} < {span}"]
        constraints += (f"{self._sum(each, side, loops)} >= 0" for each in loop.limits)
        if step > 1:
            constraints.append(f"{done} mod {step} = 0")
        if loop.remainder_of and not loop.limits:
            group = step * loop.remainder_of
            constraints.append(f"{group} * floor({done} / {group}) + {group - step} >= {span}")
        return self._domains.setdefault((id(loop), side), " and ".join(constraints))

    def _sum(self, value: Polynomial, side: str, loops: Sequence[CountedLoop]) -> _Sum:
        terms = []
        for monomial, coefficient in value.terms.items():
            if names := factors(monomial):
                is_own = any(loop.index == names[0] for loop in loops)
                variable = self._variable(side if is_own else "", *names)
                terms.append(f"{'-' if coefficient < 0 else '+'} {abs(coefficient)} * {variable}")
        return _Sum(" ".join(["0", *sorted(terms)]), value.offset)

    def _variable(self, *key: str) -> str:
        return self._variables.setdefault(key, f"x{len(self._variables)}")


def _relates_two_sizes(condition: Polynomial) -> bool:
    is_linear = all(len(monomial) == 1 for monomial in condition.terms)
    return is_linear and len(condition.terms) == 2


@lru_cache(maxsize=1 << 14)
def _directions(constraints: str, progresses: tuple[str, ...]) -> tuple[str, ...]:
    """The signs that the progresses can have together. Empty if nothing meets the constraints."""
    # isl takes a fifth of a second to load, which only a run that transforms nests should pay.
    import islpy

    variables = ", ".join(sorted(set(re.findall(r"x\d+", " ".join((constraints, *progresses))))))

    def points(text: str) -> Any:
        return islpy.Set(f"{{ [{variables}] : {text} }}")

    def refined(pairs: Any, found: str) -> Iterator[str]:
        if pairs.is_empty():
            return
        if len(found) == len(progresses):
            yield found
            return
        for sign in "<=>":
            yield from refined(pairs & points(f"0 {sign} {progresses[len(found)]}"), found + sign)

    return tuple(refined(points(constraints), ""))
