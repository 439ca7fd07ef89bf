"""The shape of a nest whose levels cannot be counted before it starts, cut into stretches."""

from collections.abc import Container, Iterator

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

    Control may resume in a new iteration of the graph at a loop's header, and after an edge on
    which it may wait. A stretch starts at each such block, and where two stretches' ways meet.
    `stretches` has the region of each, and `stretch_of` the number of each block's.

    A detour is a slow arm of a branch, such as one that loads and stores. It is a stretch of
    its own, so that only the iterations which take it need wait for it. `detours` has the first
    block of each by its last edge. The loops that stay `whole` have none.
    """

    def __init__(self, cfg: Cfg, innermost: Loop, depth: int, whole: Container[Loop] = ()) -> None:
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
        self.detours = dict(
            detour for loop in self.loops if loop not in whole for detour in self._detours(loop)
        )
        self.stretch_of: dict[str, int] = {}
        self.stretches = self._cut(back)

    def loops_round(self, label: str) -> int:
        return sum(label in loop.blocks for loop in self.loops)

    def may_wait(self, edge: Edge) -> bool:
        """Whether it leaves a loop or ends a detour."""
        inside, outside = edge
        leaves = (inside in loop.blocks and outside not in loop.blocks for loop in self.loops)
        return edge in self.detours or any(leaves)

    def _detours(self, loop: Loop) -> Iterator[tuple[Edge, str]]:
        region = self.region
        own = {block.label for block in self.cfg.own_blocks(loop)}
        for last, join in region.graph.edges():
            arm = [last]
            while arm[-1] in own and arm[-1] != region.dominators[join]:
                arm.append(region.dominators[arm[-1]])
            if join in own and arm.pop() in own and arm and self._is_slow(arm, loop):
                yield (last, join), arm[-1]

    def _is_slow(self, arm: list[str], loop: Loop) -> bool:
        """Whether it loads, and then stores or decides whether an inner loop runs."""
        opcodes = {each.opcode for block in self.cfg.in_order(arm) for each in block.instructions}
        headers = (child.header for child in loop.children if child.header in self.region.graph)
        guards = any(self.region.dominates(arm[-1], header) for header in headers)
        return "load" in opcodes and ("store" in opcodes or guards)

    def _cut(self, back: list[Edge]) -> list[Region]:
        starts = {*(loop.header for loop in self.loops), *self.detours.values()}
        members: list[list[str]] = []
        for label in self.region.order:
            arrivals = [(before, label) for before in self.region.graph.pred[label]]
            origins = {self.stretch_of[before] for before, _ in arrivals}
            if label in starts or len(origins) > 1 or any(map(self.may_wait, arrivals)):
                origins = {len(members)}
                members.append([])
            [self.stretch_of[label]] = origins
            members[self.stretch_of[label]].append(label)
        return [Region(self.cfg, labels[0], set(labels), back) for labels in members]

    def _require_plain_loops(self) -> None:
        if not all(loop.natural for loop in self.loops):
            raise NotLiftableError("has a loop that is entered in the middle", "give it one entry")
        self._require_plain_branches()


def require_small(cfg: Cfg, outer: Loop) -> None:
    if sum(len(cfg.blocks[label].instructions) for label in outer.blocks) > _MAX_INSTRUCTIONS:
        raise NotLiftableError(f"is irregular, and has more than {_MAX_INSTRUCTIONS} instructions")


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
