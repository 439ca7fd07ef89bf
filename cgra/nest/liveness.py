"""Which variables of a nest are live, and so which statements are needed."""

from collections.abc import Collection
from dataclasses import replace

from cgra.nest.tree import Body, Branch, CountedLoop, Item, Statement, assigned_in, read_in


def without_dead_code(body: Body, live_after: Collection[str]) -> Body:
    """With the `carried` of each loop set to what it assigns that is live after an iteration."""
    return _Liveness().pruned(body, set(live_after))


def slice_of(body: Body, results: Collection[str]) -> Body:
    """The code that computes the results, with none of the stores."""
    return _Liveness(keeps_stores=False).pruned(body, set(results))


def needed_by(body: Body) -> set[str]:
    """The variables that it may read before it assigns them."""
    live: set[str] = set()
    _Liveness(keeps_all=True).pruned(body, live)
    return live


class _Liveness:
    def __init__(self, keeps_stores: bool = True, keeps_all: bool = False) -> None:
        self._keeps_stores = keeps_stores
        self._keeps_all = keeps_all
        # Each round of an outer loop starts from what the last found, or depth would cost dearly.
        self._at_ends: dict[int, set[str]] = {}

    def pruned(self, body: Body, live: set[str]) -> Body:
        """Turns `live` from the variables live after the body into those live before it."""
        kept = [each for item in reversed(body) if (each := self._item(item, live))]
        return tuple(reversed(kept))

    def _item(self, item: Item, live: set[str]) -> Item | None:
        if isinstance(item, CountedLoop):
            loop = self._loop(item, live)
            return loop if loop.body or self._keeps_stores else None
        if isinstance(item, Branch):
            other = set(live)
            taken = self.pruned(item.taken, live)
            otherwise = self.pruned(item.otherwise, other)
            live |= other
            if not (taken or otherwise or self._keeps_all):
                return None
            live.add(item.condition)
            return Branch(item.condition, taken, otherwise)
        stores = isinstance(item, Statement) and item.access and item.access.writes
        if not (item.result in live or self._keeps_all or (stores and self._keeps_stores)):
            return None
        live.discard(item.result)
        live |= read_in((item,))
        return item

    def _loop(self, loop: CountedLoop, live: set[str]) -> CountedLoop:
        at_end = self._at_ends.setdefault(id(loop), set())
        at_end |= live
        while True:
            at_top = set(at_end)
            body = self.pruned(loop.body, at_top)
            at_top.discard(loop.index)
            if at_top <= at_end:
                break
            at_end |= at_top
        if body or self._keeps_stores:
            live |= at_top | loop.bound_symbols
        return replace(loop, body=body, carried=frozenset(at_end & assigned_in(body)))
