"""The part of a function that one nest takes up."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from cgra.frontend.cfg import Cfg, Loop
from cgra.nest.tree import LOCAL


@lru_cache(maxsize=1)
def _readers(cfg: Cfg) -> dict[str, set[str]]:
    """The blocks that mention each name, before any nest was written."""
    readers = defaultdict[str, set[str]](set)
    for block in cfg.function.blocks:
        for name in LOCAL.findall("\n".join(each.text for each in block.instructions)):
            readers[name].add(block.label)
    return readers


@dataclass(frozen=True)
class NestExtent:
    """Loops that follow one another, with the empty blocks `between` them."""

    cfg: Cfg
    loops: tuple[Loop, ...]
    between: frozenset[str] = frozenset()

    @cached_property
    def blocks(self) -> frozenset[str]:
        return self.between.union(*(loop.blocks for loop in self.loops))

    @cached_property
    def entry(self) -> str:
        """The block before it."""
        return self.cfg.preheader(self.loops[0])

    @cached_property
    def exit(self) -> str:
        """The block after it."""
        return next(to for to in self.targets(self.last_test) if to not in self.loops[-1].blocks)

    @cached_property
    def last_test(self) -> str:
        """The block from which it is left."""
        return self.leaving(self.loops[-1])[0]

    def leaving(self, loop: Loop) -> list[str]:
        """The blocks that may end the loop."""
        return [each for each in sorted(loop.blocks) if set(self.targets(each)) - loop.blocks]

    def targets(self, label: str) -> list[str]:
        """Without the way that never runs, which clang gives the `switch` behind a `continue`."""
        blocks = self.cfg.blocks
        branch = blocks[label].terminator
        labels = list(dict.fromkeys(branch.labels))
        if branch.opcode == "switch" and blocks[labels[0]].instructions[0].opcode == "unreachable":
            return labels[1:]
        return labels

    def used_after(self) -> set[str]:
        """Its names that the code outside reads."""
        readers = _readers(self.cfg)
        own = (
            each.result for block in self.cfg.in_order(self.blocks) for each in block.instructions
        )
        return {name for name in own if not readers.get(name, set()) <= self.blocks}

    def with_next_loop(self) -> "NestExtent | None":
        """None if there is other code before the next loop."""
        cfg = self.cfg
        siblings = {each.header: each for each in cfg.loops if each.parent is self.loops[0].parent}
        between = set(self.between)
        label = self.exit
        while label not in siblings:
            block = cfg.blocks[label]
            is_empty = len(block.instructions) == 1 and len(block.terminator.labels) == 1
            if not is_empty or len(cfg.graph.pred[label]) > 1:
                return None
            between.add(label)
            label = block.terminator.labels[0]
        following = siblings[label]
        if len(set(cfg.graph.pred[label]) - following.blocks) > 1:
            return None
        return NestExtent(cfg, (*self.loops, following), frozenset(between))
