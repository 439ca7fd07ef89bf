"""The shape of a nest whose levels cannot be counted before it starts, cut into stretches."""

from collections.abc import Iterator

from cgra.frontend.cfg import Cfg, Loop
from cgra.frontend.extract.nest import Nest
from cgra.frontend.lift.predication import Edge, Region
from cgra.frontend.lift.values import NotLiftableError

# Every iteration has a slot for each op of the whole nest, so a larger one would have an II that
# costs more than any launch. A judgement: it is twice what 16 PEs run at II 10.
_MAX_INSTRUCTIONS = 320


class IrregularNest(Nest):
    """A loop with all the loops in it, whatever their bounds, exits and guards.

    `levels` lead to the one innermost loop after which the nest is named, and `loops` are all.

    Control may resume in a new iteration of the graph at a loop's header, and where a loop has
    been left. A stretch starts at each such block, and where the ways from two stretches meet.
    `stretches` has the region of each, and `stretch_of` the number of each block's.
    """

    def __init__(self, cfg: Cfg, innermost: Loop, depth: int) -> None:
        self.cfg = cfg
        self.levels = _levels(innermost, depth)
        self.blocks = self.levels[0].blocks
        self.loops = list(loops_within(self.levels[0]))
        self.guards = {}
        self._require_plain_loops()
        back = [(latch, loop.header) for loop in self.loops for latch in cfg.latches(loop)]
        self.region = Region(cfg, self.levels[0].header, self.blocks, back)
        self.exits = self.region.exits(self.blocks)
        if not self.exits:
            raise NotLiftableError("never ends")
        if innermost.header not in self.region.graph:
            raise NotLiftableError("never reaches its inner loop")
        self.stretch_of: dict[str, int] = {}
        self.stretches = self._cut(back)

    def loops_round(self, label: str) -> int:
        return sum(label in loop.blocks for loop in self.loops)

    def leaves_a_loop(self, edge: Edge) -> bool:
        inside, outside = edge
        return any(inside in loop.blocks and outside not in loop.blocks for loop in self.loops)

    def _cut(self, back: list[Edge]) -> list[Region]:
        headers = {loop.header for loop in self.loops}
        members: list[list[str]] = []
        for label in self.region.order:
            arrivals = [(before, label) for before in self.region.graph.pred[label]]
            origins = {self.stretch_of[before] for before, _ in arrivals}
            if label in headers or len(origins) > 1 or any(map(self.leaves_a_loop, arrivals)):
                origins = {len(members)}
                members.append([])
            [self.stretch_of[label]] = origins
            members[self.stretch_of[label]].append(label)
        return [Region(self.cfg, labels[0], set(labels), back) for labels in members]

    def _require_plain_loops(self) -> None:
        if not all(loop.natural for loop in self.loops):
            raise NotLiftableError("has a loop that is entered in the middle", "give it one entry")
        size = sum(len(self.cfg.blocks[label].instructions) for label in self.blocks)
        if size > _MAX_INSTRUCTIONS:
            raise NotLiftableError(
                f"is irregular, and has more than {_MAX_INSTRUCTIONS} instructions"
            )
        self._require_plain_branches()


def loops_within(outer: Loop) -> Iterator[Loop]:
    """The loop itself, and all in it."""
    yield outer
    for child in outer.children:
        yield from loops_within(child)


def _levels(innermost: Loop, depth: int) -> list[Loop]:
    levels = [innermost]
    while len(levels) < depth:
        if levels[0].parent is None:
            raise NotLiftableError(f"has fewer than {depth} levels")
        levels.insert(0, levels[0].parent)
    return levels
