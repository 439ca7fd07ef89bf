"""Keeps an element that an innermost loop uses in every iteration in a register meanwhile.

This is scalar replacement. LLVM does it too, but cannot see that `a[i][j]` is none of the `a[i][k]`
in `for (k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j]`. Left in memory, each copy of such a sum
would take a load and a store in every iteration, and keep the copies from sharing their loads.
"""

from collections import defaultdict
from dataclasses import replace

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.llvmir.instruction import Value
from cgra.nest.dependences import may_overlap, sites_within
from cgra.nest.element import AccessedElement, value_of
from cgra.nest.symbols import slope, substituted, symbols_in
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import (
    Body,
    Branch,
    CountedLoop,
    Item,
    LoopNest,
    Statement,
    copy_of,
)


def with_registers(nest: LoopNest) -> LoopNest:
    """In the loops that a step has changed."""
    surroundings = Surroundings(nest, ())
    body = _promoted_in(nest.body, (), surroundings)
    return replace(surroundings.nest, body=body)


def _promoted_in(body: Body, outer: tuple[CountedLoop, ...], surroundings: Surroundings) -> Body:
    items: list[Item] = []
    for item in body:
        if isinstance(item, Branch):
            sides = (
                _promoted_in(each, outer, surroundings) for each in (item.taken, item.otherwise)
            )
            items.append(Branch(item.condition, *sides))
        elif not isinstance(item, CountedLoop):
            items.append(item)
        elif item.level > 1:
            items.append(replace(item, body=_promoted_in(item.body, (*outer, item), surroundings)))
        elif item.history and _starts_at_its_start(item):
            items += _promoted(item, outer, surroundings)
        else:
            items.append(item)
    return tuple(items)


def _promoted(
    loop: CountedLoop, outer: tuple[CountedLoop, ...], surroundings: Surroundings
) -> Body:
    body = list(loop.body)
    loads: list[Item] = []
    stores: list[Item] = []
    for (_, _, type), uses in _fixed_elements(loop).items():
        if _is_used_otherwise(loop, uses, outer, surroundings.nest):
            continue
        value = Value(type, surroundings.new_variable(loop.index, type))
        pointer = surroundings.new_variable(loop.index, "ptr")
        element = AccessedElement(next(iter(uses.values())), pointer)
        loads += (element.address, element.load(value))
        if any(not use.result for use in uses.values()):
            stores.append(element.store(value))
        for at, use in uses.items():
            body[at] = (
                copy_of(use.result, value) if use.result else copy_of(value.text, value_of(use))
            )
    if not loads:
        return (loop,)
    promoted: Body = (*loads, replace(loop, body=tuple(body)), *stores)
    # An empty loop touches nothing, and the element need not exist then.
    for limit in loop.limits:
        promoted = surroundings.only_if(substituted(limit, {loop.index: loop.start}), promoted)
    return surroundings.only_if(loop.span - 1, promoted)


def _starts_at_its_start(loop: CountedLoop) -> bool:
    """Its limits may only end it early, as a tile's do."""
    gains = (slope(limit, loop.index).offset * loop.step for limit in loop.limits)
    return not loop.remainder_of and all(gain < 0 for gain in gains)


def _fixed_elements(loop: CountedLoop) -> dict[tuple[str, Polynomial, str], dict[int, Statement]]:
    """By array, offset and type, the accesses that each iteration makes to the same bytes."""
    found = defaultdict[tuple[str, Polynomial, str], dict[int, Statement]](dict)
    for at, item in enumerate(loop.body):
        if not isinstance(item, Statement) or not (access := item.access) or not access.is_exact:
            continue
        if access.array and access.offset and loop.index not in symbols_in(access.offset):
            found[access.array, access.offset, value_of(item).type][at] = item
    return found


def _is_used_otherwise(
    loop: CountedLoop, uses: dict[int, Statement], outer: tuple[CountedLoop, ...], nest: LoopNest
) -> bool:
    # A store meets more than a load does.
    strongest = min(uses.values(), key=lambda use: bool(use.result))
    (own,) = sites_within((replace(loop, body=(strongest,)),))
    rest = replace(loop, body=tuple(x for at, x in enumerate(loop.body) if at not in uses))
    return any(may_overlap(nest, outer, own, each) for each in sites_within((rest,)))
