"""Joins groups of accesses that lie at even gaps, such as the rows of a jammed loop, into one.

No level of the graph leads from `a[i][k]` to `a[i + 1][k]` if only `k` counts in it. The gap then
becomes the step of one more level, which has a single iteration. So all the rows are one region,
and move in one transfer.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from cgra.dfg.regions import MOST_DIMENSIONS
from cgra.lower.regions.neighbours import Neighbours, is_short

# Two rows are often unrelated, as a pivot's and another are, and each may be there already.
_FEWEST_ROWS = 3


def stacked(groups: Sequence[Neighbours]) -> Iterator[Neighbours]:
    alike = defaultdict[object, list[Neighbours]](list)
    for group in groups:
        alike[frozenset((node.opcode, at) for node, at in group.members)].append(group)
    for rows in alike.values():
        while rows:
            stack = _longest_stack(rows)
            rows = [row for row in rows if not any(row is each for each in stack)]
            yield _joined(stack) if len(stack) > 1 else stack[0]


def _longest_stack(rows: Sequence[Neighbours]) -> list[Neighbours]:
    """Of those that hold the first row and one of the next few. A short one is that row alone."""
    first, *others = rows
    if len(first.steps) >= MOST_DIMENSIONS:
        return [first]
    by_origin = {row.origin: row for row in rows}
    best = [first]
    for gap in (row.origin - first.origin for row in others[:_FEWEST_ROWS]):
        if is_short(gap):
            continue
        stack = [first]
        while (origin := stack[0].origin - gap) in by_origin:
            stack.insert(0, by_origin[origin])
        while (origin := stack[-1].origin + gap) in by_origin:
            stack.append(by_origin[origin])
        best = max(best, stack, key=len)
    return best if len(best) >= _FEWEST_ROWS else [first]


def _joined(stack: Sequence[Neighbours]) -> Neighbours:
    gap = stack[1].origin - stack[0].origin
    members = [
        (node, position._replace(steps=(*position.steps, Fraction(number))))
        for number, row in enumerate(stack)
        for node, position in row.members
    ]
    return Neighbours(stack[0].origin, (*stack[0].steps, gap), members)
