"""Brings loops into the shape that tiling needs: a band, in which each loop holds only the next.

Real nests have code between their loops. Three rewritings take it out of the way:

- A sum that ends in an element is kept there, so that one tile can go on where another stopped.
  `s = 0; for (k) s += x; c = s;` becomes `c = 0; for (k) c += x;`.
- Code with an effect gets loops of its own, as by `distribute`.
- Code without one moves into each loop that needs its values. LLVM hoists it again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, combinations, groupby, product

from cgra.nest.dependences import Dependence, may_meet
from cgra.nest.element import AccessedElement, is_one_element, value_of
from cgra.nest.liveness import needed_by
from cgra.nest.transform.step import Surroundings
from cgra.nest.tree import (
    ArrayAccess,
    Body,
    CountedLoop,
    Item,
    NestError,
    Statement,
    accesses_in,
    assigned_in,
    loops_in,
)


def band_of(loop: CountedLoop) -> tuple[CountedLoop, ...]:
    """The loop, and those within it that are all that the one round them holds."""
    if len(loop.body) == 1 and isinstance(loop.body[0], CountedLoop):
        return loop, *band_of(loop.body[0])
    return (loop,)


class BandMaker:
    """Splits a loop into bands of `depth` loops, and into loops with the rest of its code."""

    def __init__(self, surroundings: Surroundings, depth: int) -> None:
        self._surroundings = surroundings
        self._depth = depth

    def split(self, loop: CountedLoop, around: tuple[CountedLoop, ...] = ()) -> list[CountedLoop]:
        """`around` are the band's loops round this one."""
        if loop.carried:
            name = self._surroundings.nest.name_of(min(loop.carried))
            raise NestError(f"each iteration of {loop.origin} needs '{name}' from the one before")
        left = self._depth - len(around) - 1
        if not left:
            return [loop]

        def is_deep(item: Item) -> bool:
            return isinstance(item, CountedLoop) and item.level >= left

        body = self._with_sums_in_memory(loop.body) if left == 1 else loop.body
        items: list[Item] = []
        for item in body:
            if isinstance(item, CountedLoop) and is_deep(item):
                items += self.split(item, (*around, loop))
            else:
                items.append(item)
        groups: list[Body] = []
        for deep, run in groupby(items, is_deep):
            neighbours = tuple(run)
            groups += [(each,) for each in neighbours] if deep else [neighbours]
        parts = self._distributed(loop, groups, around)
        return [self._sunk(part, around) if is_deep(part.body[-1]) else part for part in parts]

    def _distributed(
        self, loop: CountedLoop, groups: Sequence[Body], around: tuple[CountedLoop, ...]
    ) -> list[CountedLoop]:
        """A loop for each group that has an effect, which first computes what the group reads."""
        bodies = []
        earlier: Body = ()
        for group in groups:
            if _stores(group):
                bodies.append(self._with_inputs(loop, earlier, group))
            earlier += group
        cuts = list(accumulate(map(len, bodies)))[:-1]

        def leads_back(dependence: Dependence) -> bool:
            sink, source = dependence.sink.positions[0], dependence.source.positions[0]
            return any(sink < cut <= source for cut in cuts)

        if cuts:
            whole = replace(loop, body=sum(bodies, ()))
            self._surroundings.require_order(whole, leads_back, inside=around)
        return [replace(loop, body=body) for body in bodies]

    def _with_inputs(self, loop: CountedLoop, body: Body, group: Body) -> Body:
        """The group after those items of the `body` before it that it needs, which run again."""
        nest = self._surroundings.nest
        needed = needed_by(group)
        for at, item in reversed(list(enumerate(body))):
            given = assigned_in((item,)) & needed
            if not given:
                continue
            pairs = product(accesses_in((item,)), accesses_in(body[at:]))
            if loops_in((item,)) or any(may_meet(nest, *pair) for pair in pairs):
                name = nest.name_of(min(given))
                raise NestError(f"{loop.origin} hands '{name}' from one of its parts to the next")
            group = (item, *group)
            needed = needed_by(group)
        return group

    def _sunk(self, loop: CountedLoop, around: tuple[CountedLoop, ...]) -> CountedLoop:
        """With the code before its inner loop moved to the innermost loop of the band."""
        opening = loop.body[:-1]
        inner = loop.body[-1]
        assert isinstance(inner, CountedLoop)
        band = band_of(inner)[: self._depth - len(around) - 1]
        if not opening or len(around) + 1 + len(band) < self._depth:
            return loop
        for each in band:
            if each.bound_symbols & assigned_in(opening):
                raise NestError(f"the bounds of {each.origin} are computed within the nest")
        sunk = nested(band, opening + band[-1].body)
        if accesses_in(opening):
            band = band_of(sunk)[: len(band)]
            for at, each in enumerate(band):
                is_reloaded = partial(_leads_to_first, len(opening), len(band) - at - 1)
                inside = (*around, loop, *band[:at])
                self._surroundings.require_order(each, is_reloaded, inside=inside)
        return replace(loop, body=(sunk,))

    def _with_sums_in_memory(self, body: Body) -> Body:
        for at, item in enumerate(body):
            if isinstance(item, CountedLoop) and item.carried:
                kept = self._in_memory(item, body[at + 1 :])
                if kept:
                    return self._with_sums_in_memory(body[:at] + kept)
        return body

    def _in_memory(self, loop: CountedLoop, after: Body) -> Body:
        """The loop and what follows it, if each variable that it carries has an element."""
        stores = {name: each for name, each in _final_stores(loop, after) if name in loop.carried}
        if stores.keys() != loop.carried:
            return ()
        last = max(map(after.index, stores.values()))
        rest = tuple(item for item in after if item not in stores.values())
        elements = accesses_in(tuple(stores.values()))
        others = accesses_in((loop, *rest[: last + 1 - len(stores)]))
        nest = self._surroundings.nest
        pairs = [pair for pair in combinations(elements, 2) if not _are_apart(*pair)]
        if any(may_meet(nest, *pair) for pair in (*pairs, *product(elements, others))):
            return ()
        addresses: list[Item] = []
        loads: list[Item] = []
        spills: list[Item] = []
        for store in stores.values():
            element = AccessedElement(store, self._surroundings.new_variable(loop.index, "ptr"))
            addresses.append(element.address)
            loads.append(element.load(value_of(store)))
            spills.append(element.store(value_of(store)))
        summing = replace(loop, body=(*loads, *loop.body, *spills), carried=frozenset())
        return *addresses, *spills, summing, *loads, *rest


def nested(band: Sequence[CountedLoop], body: Body) -> CountedLoop:
    """The loops within one another, and the body in the last."""
    outer, *inner = band
    return replace(outer, body=(nested(inner, body),) if inner else body)


def _leads_to_first(items: int, depth: int, dependence: Dependence) -> bool:
    """Whether the sink is among the first items of the loop at that depth."""
    return dependence.sink.positions[depth] < items


def _final_stores(loop: CountedLoop, after: Body) -> Iterator[tuple[str, Statement]]:
    """The values that are stored while the carried variables are as the loop left them."""
    for item in after:
        if loops_in((item,)) or assigned_in((item,)) & loop.carried:
            return
        if isinstance(item, Statement) and not item.result and is_one_element(item.access):
            yield value_of(item).text, item


def _are_apart(first: ArrayAccess, second: ArrayAccess) -> bool:
    if first.array != second.array or first.offset is None or second.offset is None:
        return False
    return abs((first.offset - second.offset).constant or 0) >= max(first.size, second.size)


def _stores(body: Body) -> bool:
    return any(access.writes for access in accesses_in(body))
