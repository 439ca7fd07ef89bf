"""Moves the sum of an inner loop into the element where it ends up, so that loops can be swapped.

    for (i) { s = A(i); for (j) s = B(i, j, s); y[i] = C(s); }

becomes three loops, of which the second is a perfect pair:

    for (i) y[i] = A(i);
    for (i) for (j) y[i] = B(i, j, y[i]);
    for (i) y[i] = C(y[i]);

This is scalar expansion with no new array. It needs an element that nothing else uses meanwhile.
"""

from dataclasses import replace

from cgra.llvmir.instruction import Value
from cgra.nest.dependences import sites_within
from cgra.nest.element import AccessedElement, is_one_element, value_of
from cgra.nest.liveness import without_dead_code
from cgra.nest.transform.distribute import split_at
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import (
    CountedLoop,
    NestError,
    Statement,
    accesses_in,
    assigned_in,
    loops_in,
)


def has_sum(loop: CountedLoop) -> bool:
    """Whether its only inner loop hands one variable on, and it hands on none itself."""
    inner = [item for item in loop.body if isinstance(item, CountedLoop)]
    is_alone = len(inner) == 1 and len(loops_in(loop.body)) == len(loops_in(inner[0].body)) + 1
    return is_alone and len(inner[0].carried) == 1 and not loop.carried


def with_sum_in_memory(loop: CountedLoop, surroundings: Surroundings) -> list[CountedLoop]:
    """The loop that starts the sums, the pair that adds them up, and any loop that ends them."""
    at, inner = next((at, x) for at, x in enumerate(loop.body) if isinstance(x, CountedLoop))
    (name,) = inner.carried
    total = Value(surroundings.nest.variables[name], name)
    closing = loop.body[at + 1 :]
    end, last_store = _last_store(loop, at, total, surroundings)
    element = AccessedElement(last_store, surroundings.new_variable(name, "ptr"))
    fetch = (element.address, element.load(total))
    keep = (element.address, element.store(total))
    opening = (*loop.body[:at], *keep)
    adding = replace(inner, body=(*fetch, *inner.body, *keep), carried=frozenset())
    if value_of(last_store).text == name and name not in assigned_in(closing):
        closing = loop.body[at + 1 : end] + loop.body[end + 1 :]
    if not any(each.writes for each in accesses_in(closing)):
        return split_at(replace(loop, body=(*opening, adding)), [len(opening)], surroundings)
    closing = without_dead_code((*fetch, *closing), ())
    whole = replace(loop, body=(*opening, adding, *closing))
    return split_at(whole, [len(opening), len(opening) + 1], surroundings)


def _last_store(
    loop: CountedLoop, at: int, total: Value, surroundings: Surroundings
) -> tuple[int, Statement]:
    """A store after the inner loop, of the sum's type, to bytes that are unused until then."""
    for end, item in enumerate(loop.body[at + 1 :], at + 1):
        if not isinstance(item, Statement) or item.result or not is_one_element(item.access):
            continue
        if value_of(item).type != total.type:
            continue
        (own,) = sites_within((item,))
        others = sites_within(loop.body[at:end])
        if all(surroundings.keeps_apart(loop, own, each) for each in others):
            return end, item
    name = surroundings.nest.name_of(total.text)
    raise NestError(
        f"each iteration of the loop within {loop.origin} needs '{name}' from the one before, "
        "and no array that is free to hold it receives it"
    )
