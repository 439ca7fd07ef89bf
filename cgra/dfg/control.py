"""The control flow of an irregular nest, which its graph carries beside the ops.

Such a nest runs as one loop in which a token moves from stretch to stretch. A stretch is code with
no loop in it, and its ops count only in the iterations in which it has the token. Predicates and
selects say all that too, so a graph means the same without this record. With it, the dependence
analysis knows how many iterations lie between two accesses, and needs no pattern to find out.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple


class Jump(NamedTuple):
    """A way from one stretch to another, by their numbers. A jump back starts a new iteration.

    It takes `wait` idle iterations more. While `carriers` name the copies through which the token
    and all values pass, that wait is still to be chosen.
    """

    source: int
    target: int
    wait: int = 0
    carriers: tuple[str, ...] = ()

    @property
    def distance(self) -> int:
        return self.wait + (self.target <= self.source)


class Separation(NamedTuple):
    """In one run of their loop, `after` meets `before` no sooner than `distance` iterations on."""

    before: str
    after: str
    distance: int


@dataclass(frozen=True)
class ControlFlow:
    """The stretches of a nest, each with its loads and stores, and the jumps between them.

    Stretches are in the order of their ops, and jumps with the most frequent first. `separations`
    are what was proved of each innermost loop alone, which is one stretch that jumps to itself.
    """

    stretches: tuple[tuple[str, ...], ...] = ()
    jumps: tuple[Jump, ...] = ()
    separations: tuple[Separation, ...] = ()

    def keeping(self, names: Container[str]) -> "ControlFlow":
        """With nothing said of other nodes, whose names may be given out again."""
        return replace(
            self,
            stretches=tuple(tuple(n for n in each if n in names) for each in self.stretches),
            separations=tuple(
                each for each in self.separations if each.before in names and each.after in names
            ),
        )

    def distance(self, before: str, after: str, least: int) -> int | None:
        """The fewest iterations, from `least` on, between two accesses that meet. None is never."""
        if before not in self._homes or after not in self._homes:
            return least
        source = self._homes[before]
        target = self._homes[after]
        found = self._shortest[source][target]
        if source == target:
            repeats = [jump.distance for jump in self.jumps if jump.source == jump.target == source]
            within = min(repeats, default=inf) if least else 0
            found = min(found, max(within, self._separations.get((before, after), 0)))
        return None if found == inf else max(int(found), least)

    @cached_property
    def _homes(self) -> dict[str, int]:
        return {name: at for at, accesses in enumerate(self.stretches) for name in accesses}

    @cached_property
    def _separations(self) -> dict[tuple[str, str], int]:
        return {(each.before, each.after): each.distance for each in self.separations}

    @cached_property
    def _shortest(self) -> list[list[float]]:
        """Floyd and Warshall's shortest paths, over the jumps that leave their stretch."""
        numbers = range(len(self.stretches))
        paths = [[inf for _ in numbers] for _ in numbers]
        for jump in self.jumps:
            if jump.source != jump.target:
                known = paths[jump.source][jump.target]
                paths[jump.source][jump.target] = min(known, jump.distance)
        for via in numbers:
            for row in paths:
                for target in numbers:
                    row[target] = min(row[target], row[via] + paths[via][target])
        return paths
