"""Applies one transformation to the loops of a nest that it is for."""

from dataclasses import replace

from cgra.nest.transform.step import Surroundings, Transformation, require_selected
from cgra.nest.tree import Body, Branch, CountedLoop, Item, LoopNest, NestError, loops_in, rewritten


class Application:
    """One step on one nest. Afterwards, `nest` is the new one.

    Each loop that the step changed has the step's `number` in its history. `refusals` has the
    loops that it was for and left alone, with the reason.
    """

    def __init__(self, nest: LoopNest, number: int, transformation: Transformation) -> None:
        self.nest = nest
        self.refusals: list[tuple[CountedLoop, str]] = []
        self.found_a_loop = False
        self._number = number
        self._transformation = transformation
        body = self._body(nest.body, outer=())
        self.nest = replace(self.nest, body=body)

    def _body(self, body: Body, outer: tuple[CountedLoop, ...]) -> Body:
        done: Body = ()
        for item in body:
            if isinstance(item, CountedLoop) and self._transformation.is_for(item):
                done = self._transformed(done, item, outer)
            else:
                done += (self._within(item, outer),)
        return done

    def _within(self, item: Item, outer: tuple[CountedLoop, ...]) -> Item:
        if isinstance(item, Branch):
            taken = self._body(item.taken, outer)
            return replace(item, taken=taken, otherwise=self._body(item.otherwise, outer))
        if not isinstance(item, CountedLoop):
            return item
        changed = replace(item, body=self._body(item.body, (*outer, item)))
        has_become_innermost = changed.level == 1 < item.level
        if has_become_innermost:
            return self._noted(changed.with_work_of(loops_in(item.body)))
        return changed

    def _transformed(self, before: Body, loop: CountedLoop, outer: tuple[CountedLoop, ...]) -> Body:
        self.found_a_loop = True
        surroundings = Surroundings(self.nest, outer)
        try:
            require_selected(loop)
            after = self._transformation.apply(before, loop, surroundings)
        except NestError as error:
            self.refusals.append((loop, str(error)))
            return (*before, loop)
        self.nest = replace(surroundings.nest, history=self.nest.history | {self._number})
        untouched = set(map(id, before))
        return tuple(
            item if id(item) in untouched else rewritten((item,), self._noted)[0] for item in after
        )

    def _noted(self, item: Item) -> Item:
        if isinstance(item, CountedLoop):
            return replace(item, history=item.history | {self._number})
        return item
