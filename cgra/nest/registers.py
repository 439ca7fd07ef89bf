"""Keeps an element that an innermost loop uses in every iteration in a register meanwhile.

This is scalar replacement. LLVM does it too, but cannot see that `a[i][j]` is none of the `a[i][k]`
in `for (k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j]`. Left in memory, each copy of such a sum
would take a load and a store in every iteration, and keep the copies from sharing their loads.

With `k` jammed round the loop over `j`, the element moves on with `j`, and each copy updates it in
turn. It then stays in a register for one iteration, and only the last copy stores it.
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
        elif item.history:
            loop = _storing_once(item, outer, surroundings)
            items += _promoted(loop, outer, surroundings) if _starts_at_its_start(loop) else (loop,)
        else:
            items.append(item)
    return tuple(items)


def _storing_once(
    loop: CountedLoop, outer: tuple[CountedLoop, ...], surroundings: Surroundings
) -> CountedLoop:
    replacements: dict[int, Body] = {}
    for (_, offset, type), uses in _uses_by_element(loop).items():
        stores = [at for at, use in uses.items() if not use.result]
        if loop.index not in symbols_in(offset) or len(stores) < 2:
            continue
        if _is_used_meanwhile(loop, uses, outer, surroundings.nest):
            continue
        value = Value(type, surroundings.new_variable(loop.index, type))
        for at, use in uses.items():
            is_first_load = at == min(uses) and use.result
            if is_first_load or at == stores[-1]:
                replacements[at] = use, copy_of(value.text, value_of(use))
            else:
                replacements[at] = (_through_register(use, value),)
    body = (each for at, item in enumerate(loop.body) for each in replacements.get(at, (item,)))
    return replace(loop, body=tuple(body))


def _promoted(
    loop: CountedLoop, outer: tuple[CountedLoop, ...], surroundings: Surroundings
) -> Body:
    body = list(loop.body)
    loads: list[Item] = []
    stores: list[Item] = []
    for (_, offset, type), uses in _uses_by_element(loop).items():
        if loop.index in symbols_in(offset):
            continue
        if _is_used_otherwise(loop, uses, outer, surroundings.nest):
            continue
        value = Value(type, surroundings.new_variable(loop.index, type))
        pointer = surroundings.new_variable(loop.index, "ptr")
        element = AccessedElement(next(iter(uses.values())), pointer)
        loads += (element.address, element.load(value))
        if any(not use.result for use in uses.values()):
            stores.append(element.store(value))
        for at, use in uses.items():
            body[at] = _through_register(use, value)
    if not loads:
        return (loop,)
    promoted: Body = (*loads, replace(loop, body=tuple(body)), *stores)
    # An empty loop touches nothing, and the element need not exist then.
    for limit in loop.limits:
        promoted = surroundings.only_if(substituted(limit, {loop.index: loop.start}), promoted)
    return surroundings.only_if(loop.span - 1, promoted)


def _through_register(use: Statement, value: Value) -> Statement:
    return copy_of(use.result, value) if use.result else copy_of(value.text, value_of(use))


def _starts_at_its_start(loop: CountedLoop) -> bool:
    """Its limits may only end it early, as a tile's do."""
    gains = (slope(limit, loop.index).offset * loop.step for limit in loop.limits)
    return not loop.remainder_of and all(gain < 0 for gain in gains)


def _uses_by_element(loop: CountedLoop) -> dict[tuple[str, Polynomial, str], dict[int, Statement]]:
    """By array, offset and type, the accesses that one iteration always makes to the same bytes."""
    found = defaultdict[tuple[str, Polynomial, str], dict[int, Statement]](dict)
    for at, item in enumerate(loop.body):
        if not isinstance(item, Statement) or not (access := item.access) or not access.is_exact:
            continue
        if access.array and access.offset is not None:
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


def _is_used_meanwhile(
    loop: CountedLoop, uses: dict[int, Statement], outer: tuple[CountedLoop, ...], nest: LoopNest
) -> bool:
    """By another access of the same iteration, between the first use and the last."""
    store = next(use for use in uses.values() if not use.result)
    (own,) = sites_within((store,))
    between = tuple(loop.body[at] for at in range(min(uses), max(uses)) if at not in uses)
    return any(may_overlap(nest, (*outer, loop), own, each) for each in sites_within(between))
