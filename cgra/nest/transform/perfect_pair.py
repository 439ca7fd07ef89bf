"""A loop and the only loop within it, brought into the shape in which they can change places."""

from collections.abc import Iterable
from dataclasses import replace

from cgra.nest.dependences import Dependence
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import CountedLoop, NestError, accesses_in, loops_in


def whole_inner_loop(loop: CountedLoop, surroundings: Surroundings) -> CountedLoop:
    """The inner loop, with the code before it moved inside, where each iteration repeats it."""
    if loop.level == 1:
        raise NestError(f"{loop.origin} has no loop within it")
    inside = (item for item in loop.body if isinstance(item, CountedLoop))
    require_no_variables((loop, *inside), surroundings)
    opening = loop.body[:-1]
    inner = loop.body[-1]
    has_effects = loops_in(opening) or any(each.writes for each in accesses_in(opening))
    if has_effects or not isinstance(inner, CountedLoop):
        raise NestError(f"{loop.origin} does more than run one loop; `distribute` may split it")
    whole = replace(inner, body=opening + inner.body)

    def is_reloaded(dependence: Dependence) -> bool:
        return dependence.sink.positions[0] < len(opening)

    if accesses_in(opening):
        surroundings.require_order(whole, is_reloaded, inside=(loop,))
    return whole


def require_no_variables(loops: Iterable[CountedLoop], surroundings: Surroundings) -> None:
    """One that an iteration hands to the next ties the two to their order."""
    for loop in loops:
        if loop.carried:
            name = surroundings.nest.name_of(min(loop.carried))
            raise NestError(f"each iteration of {loop.origin} needs '{name}' from the one before")


def require_swappable(outer: CountedLoop, inner: CountedLoop, surroundings: Surroundings) -> None:
    """No dependence may lead to a later iteration of one and an earlier iteration of the other."""
    surroundings.require_order(
        replace(outer, body=(inner,)), lambda each: each.directions.startswith("<>")
    )


def counting_like(loop: CountedLoop, other: CountedLoop) -> CountedLoop:
    """Only the counting moves. Lines stay where they are, so the innermost loop keeps its name."""
    return replace(
        loop,
        index=other.index,
        type=other.type,
        start=other.start,
        stop=other.stop,
        step=other.step,
        limits=other.limits,
        remainder_of=other.remainder_of,
    )
