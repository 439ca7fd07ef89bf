"""Distribution: one loop becomes several, each with a part of its body.

The body can be cut where nothing above the cut depends on what an earlier iteration did below it.
No variable may pass the cut, unless the later part can compute it again from the indices, as it
can the start of a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from cgra.nest.liveness import needed_by, slice_of, without_dead_code
from cgra.nest.transform.step import Surroundings, Transformation
from cgra.nest.tree import Body, CountedLoop, NestError, accesses_in, assigned_in, loops_in


@dataclass(frozen=True)
class Distribute(Transformation):
    """Split a loop into one for each loop within it, or an innermost loop at its stores."""

    def apply(self, before: Body, loop: CountedLoop, surroundings: Surroundings) -> Body:
        cuts = [0]
        refusal = NestError(f"{loop.origin} has no two parts that share no variable")
        for cut in range(1, len(loop.body)):
            if _is_worth_cutting(loop, cuts[-1], cut) and _repeated(loop, cut) is not None:
                try:
                    _require_forward(loop, cut, surroundings)
                    cuts.append(cut)
                except NestError as error:
                    refusal = error
        if len(cuts) == 1:
            raise refusal
        return *before, *_parts(loop, cuts[1:])


def split_at(
    loop: CountedLoop, cuts: Sequence[int], surroundings: Surroundings
) -> list[CountedLoop]:
    """Raises NestError unless the body can be cut before each of these items."""
    for cut in cuts:
        if _repeated(loop, cut) is None:
            raise NestError(f"the parts of {loop.origin} share a variable that comes from memory")
        _require_forward(loop, cut, surroundings)
    return _parts(loop, cuts)


def _parts(loop: CountedLoop, cuts: Sequence[int]) -> list[CountedLoop]:
    parts = []
    for start, end in pairwise([0, *cuts, len(loop.body)]):
        own = loop.body[start:end]
        carried = loop.carried & assigned_in(own)
        body = without_dead_code((*(_repeated(loop, start) or ()), *own), carried)
        parts.append(replace(loop, body=body, carried=carried))
    return parts


def _is_worth_cutting(loop: CountedLoop, start: int, cut: int) -> bool:
    """Each part must do something. In an outer loop, the code between two loops stays together."""
    above = loop.body[start:cut]
    below = loop.body[cut:]
    if not (_has_effect(loop, above) and _has_effect(loop, below)):
        return False
    if loop.level == 1 or loops_in(above):
        return True
    following = next(item for item in below if loops_in((item,)) or _has_effect(loop, (item,)))
    return bool(loops_in((following,)))


def _has_effect(loop: CountedLoop, body: Body) -> bool:
    return any(each.writes for each in accesses_in(body)) or bool(loop.carried & assigned_in(body))


def _repeated(loop: CountedLoop, cut: int) -> Body | None:
    """The code above the cut that the part below must repeat. None if that would not do."""
    above = loop.body[:cut]
    below = loop.body[cut:]
    needed = needed_by(below)
    code = slice_of(above, needed)
    carried_above = loop.carried & assigned_in(above)
    carried_below = loop.carried & assigned_in(below)
    if carried_above & (needed | needed_by(code) | assigned_in(code) | carried_below):
        return None
    if carried_below & needed_by(above) or accesses_in(code) or loops_in(code):
        return None
    return code


def _require_forward(loop: CountedLoop, cut: int, surroundings: Surroundings) -> None:
    surroundings.require_order(
        loop, lambda each: each.sink.positions[0] < cut <= each.source.positions[0]
    )
