"""Groups the affine accesses that move together, such as a stencil's or an unrolled loop's.

Two accesses are neighbours if they have the same steps, and start a few steps and a few bytes
apart. With rows of `n` doubles, `a[i - 1][j + 1]` is one row and 8 bytes from `a[i][j]`. This is
delinearisation, with the steps as its guide. A wrong guess only makes a region larger.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.graph import Node

# Judgements. Accesses this many bytes apart share a row, since a transfer costs as much to set up.
_NEAR_BYTES = 64
# A stencil's halo, in steps; and the most copies of an unrolled level that are recognised.
_NEAR_STEPS = 4
_MOST_COPIES = 16


class Position(NamedTuple):
    """Where an access starts, from its group's first: in `steps` of each level, and `bytes`."""

    steps: tuple[Fraction, ...]
    bytes: int


@dataclass
class Neighbours:
    """Accesses to one array that have the same `steps`. The first of them starts at `origin`."""

    origin: Polynomial
    steps: tuple[Polynomial, ...]
    members: list[tuple[Node, Position]] = field(default_factory=list)

    def copies(self, level: int) -> int:
        """Into how many parts the members cut one step of the level."""
        return lcm(*(position.steps[level].denominator for _, position in self.members))


def is_short(step: Polynomial) -> bool:
    return step.constant is not None and abs(step.constant) <= _NEAR_BYTES


def grouped(
    starts: Sequence[tuple[Node, Polynomial]], steps: tuple[Polynomial, ...]
) -> list[Neighbours]:
    """Each access joins the first group whose latest or first member is near."""
    groups: list[Neighbours] = []
    latest: list[Polynomial] = []
    for node, start in sorted(starts, key=lambda each: each[1].offset):
        for at, group in enumerate(groups):
            position = _moved(group.members[-1][1], start - latest[at], steps)
            position = position or _moved(group.members[0][1], start - group.origin, steps)
            if position:
                group.members.append((node, position))
                latest[at] = start
                break
        else:
            first = Position((Fraction(0),) * len(steps), 0)
            groups.append(Neighbours(start, steps, [(node, first)]))
            latest.append(start)
    return groups


def _moved(position: Position, gap: Polynomial, steps: Sequence[Polynomial]) -> Position | None:
    """The position `gap` further on, if that is near."""
    levels = [level for level, step in enumerate(steps) if not is_short(step)]
    levels.sort(key=lambda level: _length(steps[level]), reverse=True)

    def search(rest: Polynomial, levels: Sequence[int], moves: list[Fraction]) -> Position | None:
        if is_short(rest):
            return Position(tuple(moves), position.bytes + rest.offset)
        if not levels:
            return None
        level, *others = levels
        for move, length in _moves(rest, steps[level]):
            further = [*moves[:level], moves[level] + move, *moves[level + 1 :]]
            if found := search(rest - length, others, further):
                return found
        return None

    return search(gap, levels, list(position.steps))


def _moves(gap: Polynomial, step: Polynomial) -> Iterator[tuple[Fraction, Polynomial]]:
    """Multiples of the step that come near the gap, the simplest first, each with its length."""
    leading = max(step.terms, key=len)
    ratio = Fraction(gap.terms.get(leading, 0), step.terms[leading])
    tried = set()
    for copies in range(1, _MOST_COPIES + 1):
        part = step.divided(copies)
        if part is None or (copies > 1 and is_short(part)):
            continue
        parts = round(ratio * copies)
        move = Fraction(parts, copies)
        if abs(move) <= _NEAR_STEPS and move not in tried:
            tried.add(move)
            yield move, part * parts


def _length(step: Polynomial) -> tuple[int, int]:
    leading = max(step.terms, key=len)
    return len(leading), abs(step.terms[leading])
