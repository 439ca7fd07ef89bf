"""Puts the invariants that a nest needs in order, each load after the test that makes it safe."""

from collections.abc import Callable, Iterable, Sequence

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.nest.read.invariants import Invariants
from cgra.nest.symbols import slope, substituted, symbols_in
from cgra.nest.tree import CountedLoop, Guard, NestError, Prelude, read_in


def prelude_for(
    needed: Iterable[str], invariants: Invariants, guard_for: Callable[[Sequence[Loop]], Guard]
) -> Prelude:
    """`guard_for` gives the test that some loops, one within the other, are all entered."""
    done: dict[str, Prelude] = {}
    started: set[str] = set()

    def add(name: str) -> None:
        if name in done or name not in invariants.prelude:
            return
        if name in started:
            raise NestError("a bound of the nest is loaded only within its own loop")
        started.add(name)
        item = invariants.prelude[name]
        guard = guard_for(invariants.entered.get(name, ()))
        for each in sorted(read_in((item,)).union(*map(symbols_in, guard.conditions))):
            add(each)
        done[name] = (guard, item) if guard.conditions else (item,)

    for name in sorted(needed):
        add(name)
    return tuple(item for items in done.values() for item in items)


def entered_if(loops: Sequence[CountedLoop]) -> list[Polynomial]:
    """Conditions under which the innermost body runs, in one choice of the indices.

    A triangle's first row may be empty, so an index that lengthens an inner loop is taken last.
    """
    conditions = []
    chosen: dict[str, Polynomial] = {}
    for depth, loop in enumerate(loops):
        conditions.append(substituted(loop.span, chosen) - 1)
        gains = (slope(inner.span, loop.index).offset * loop.step for inner in loops[depth + 1 :])
        takes_last = abs(loop.step) == 1 and any(gain > 0 for gain in gains)
        chosen[loop.index] = substituted(
            loop.stop - loop.step if takes_last else loop.start, chosen
        )
    return conditions
