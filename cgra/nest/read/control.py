"""The control flow of a nest: where each loop ends, and where the ways of each branch meet."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from cgra.frontend.cfg import Loop
from cgra.nest.extent import NestExtent
from cgra.nest.tree import LoopOrigin, NestError


class NestControl:
    """The loops and branches of one nest. Raises NestError unless each loop has one test."""

    def __init__(self, extent: NestExtent, origins: Mapping[Loop, LoopOrigin]) -> None:
        self.extent = extent
        self.cfg = cfg = extent.cfg
        self.origins = origins
        self.loops = {loop.header: loop for loop in cfg.loops if loop.blocks <= extent.blocks}
        largest_first = sorted(self.loops.values(), key=lambda loop: -len(loop.blocks))
        self._homes = {label: loop for loop in largest_first for label in loop.blocks}
        self._joins: dict[str, str] = {}
        self._tests = {loop: self._only_test(loop) for loop in self.loops.values()}

    def home(self, name: str) -> Loop | None:
        """The innermost loop of the nest that computes a value."""
        return self._homes.get(self.cfg.homes.get(name, ""))

    def is_in_other_loop(self, label: str) -> bool:
        """That loop may be transformed too, and then keeps only the values that are used later."""
        return label in self._in_other_loops

    @cached_property
    def _in_other_loops(self) -> set[str]:
        apart = (loop for loop in self.cfg.loops if loop.blocks.isdisjoint(self.extent.blocks))
        return set[str]().union(*(loop.blocks for loop in apart))

    def parent(self, loop: Loop) -> Loop | None:
        return None if loop in self.extent.loops else loop.parent

    def test_of(self, loop: Loop) -> str:
        """The block that decides whether the loop goes on."""
        return self._tests[loop]

    def tests_first(self, loop: Loop) -> bool:
        """False for `do ... while`."""
        return self._tests[loop] not in self.cfg.latches(loop)

    def exit_of(self, loop: Loop) -> str:
        return next(to for to in self.extent.targets(self._tests[loop]) if to not in loop.blocks)

    def successors(self, label: str) -> list[str]:
        """Those within the block's own loop."""
        return [to for to in self.extent.targets(label) if to in self._homes[label].blocks]

    def join(self, label: str) -> str:
        """The first block that every way on from this one reaches: its post-dominator."""
        if label not in self._joins:
            loop = self._homes[label]
            first, *others = (list(self._onward(each, loop)) for each in self.successors(label))
            self._joins[label] = next(b for b in first if all(b in way for way in others))
        return self._joins[label]

    def loops_to_enter(self, label: str) -> list[Loop] | None:
        """The loops round a block, outermost first. None if a branch may pass it by."""
        loops: list[Loop] = []
        loop = self._homes.get(label)
        while loop:
            if label != loop.header and label not in self._onward(self.join(loop.header), loop):
                return None
            # The test at the top of a loop also runs if the loop is empty.
            if label != loop.header or not self.tests_first(loop):
                loops.insert(0, loop)
            label = loop.header
            loop = self.parent(loop)
        return loops

    def _onward(self, label: str, loop: Loop) -> Iterator[str]:
        """The blocks that every way from this one passes. An inner loop counts as its header."""
        while label != loop.header:
            yield label
            label = self.exit_of(self.loops[label]) if label in self.loops else self.join(label)
        yield label

    def _only_test(self, loop: Loop) -> str:
        cfg = self.cfg
        origin = self.origins[loop]
        if not loop.natural:
            raise NestError(f"{origin} is entered in the middle")
        if any(cfg.blocks[each].terminator.opcode not in ("br", "switch") for each in loop.blocks):
            raise NestError(f"{origin} has a computed jump, or a call that may throw")
        leaving = self.extent.leaving(loop)
        latches = cfg.latches(loop)
        if len(leaving) == len(latches) == 1 and leaving[0] in (loop.header, *latches):
            is_own = self._homes[leaving[0]] is loop
            if is_own and cfg.blocks[leaving[0]].terminator.opcode == "br":
                return leaving[0]
        raise NestError(f"{origin} does not end by one test at its top or its bottom")
