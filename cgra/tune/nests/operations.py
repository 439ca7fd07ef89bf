"""The ops of a nest as the estimate sees them: by name, with the streams that address them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple


class Jam(NamedTuple):
    """So many iterations of the loop with this `counter` as its index run side by side."""

    counter: str
    step: int
    factor: int


Jams = tuple[Jam, ...]

# These leave no op behind once the compiler has folded them.
FREE = ("copy", "sext", "zext", "trunc", "bitcast", "freeze", "ptrtoint", "inttoptr")


class Stream(NamedTuple):
    """The addresses of an affine access: `offset`, plus each slope times its index."""

    array: str
    slopes: frozenset[tuple[str, int]]
    offset: int

    def slope(self, index: str) -> int:
        return dict(self.slopes).get(index, 0)

    def copies(self, jams: Jams) -> Iterator["Stream"]:
        moves = (
            {copy * jam.step * self.slope(jam.counter) for copy in range(jam.factor)}
            for jam in jams
        )
        return (Stream(self.array, self.slopes, self.offset + sum(by)) for by in product(*moves))


class NestOp(NamedTuple):
    """A statement that the program needs. A load or store has a `stream` if it is affine."""

    name: str
    result: str
    inputs: tuple[str, ...]
    array: str | None = None
    stream: Stream | None = None
    size: int = 0


@dataclass(frozen=True)
class OpCounts:
    """The ops of one jammed iteration by name, and how many streams give them addresses."""

    by_name: Counter[str]
    streams: int

    @property
    def total(self) -> int:
        return self.by_name.total()

    def fused(self, name: str, into: str) -> "OpCounts":
        """With one op of that name fewer for each op that can take it in."""
        return OpCounts(self.by_name - Counter({name: self.by_name[into]}), self.streams)

    def plus(self, other: "OpCounts", times: int = 1) -> "OpCounts":
        more = Counter({name: times * count for name, count in other.by_name.items()})
        return OpCounts(self.by_name + more, self.streams + times * other.streams)
