"""The kernel's innermost loops: which are chosen, what they are called, and their graphs."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cgra.dfg.graph import Dfg
from cgra.errors import InputError, UnsupportedError
from cgra.frontend.cfg import Cfg, Loop, Program
from cgra.frontend.debug_info import Place
from cgra.frontend.ir_text import unquote
from cgra.frontend.kernel import Kernel, Mark
from cgra.frontend.nest import Nest
from cgra.frontend.partition import Partition, partition
from cgra.frontend.values import Refusal
from cgra.wording import nearest


class SourceLoop:
    """An innermost loop. `reach` is how many levels, itself included, may be offloaded with it."""

    def __init__(self, name: str, cfg: Cfg, loop: Loop, reach: int) -> None:
        self.name, self._cfg, self._loop, self._reach = name, cfg, loop, reach
        self._partitions: dict[tuple[int, tuple[tuple[str, str], ...]], Partition] = {}

    def __repr__(self) -> str:
        return f"SourceLoop({self.name!r})"

    def deepest(self, shared: Iterable[tuple[str, str]] = ()) -> int:
        """How many levels of the nest round it can run as one loop."""
        pairs = tuple(shared)
        for depth in range(2, self._reach + 1):
            try:
                self.partition(depth, pairs)
            except UnsupportedError:
                return depth - 1
        return self._reach

    def graph(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Dfg:
        """`shared` are pairs of arrays that are known to be one object."""
        return self.partition(depth, shared).dfg

    def partition(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Partition:
        pairs = tuple((first, second) for first, second in shared)
        if (depth, pairs) not in self._partitions:
            try:
                built = partition(self.name, Nest(self._cfg, self._loop, depth), pairs)
            except Refusal as refusal:
                what = "loop" if depth == 1 else "nest"
                message = f"{refusal.place or self.name}: this {what} {refusal.reason}"
                raise UnsupportedError(message, refusal.hint) from None
            self._partitions[depth, pairs] = built
        return self._partitions[depth, pairs]


def find_loops(kernel: Kernel, select: Iterable[str | int] = ()) -> list[SourceLoop]:
    """Those that `select` names, or else those in `omp target` regions, or else all.

    `select` has lines (`7`, `"fir.c:7"`), C labels and loop names. One that names an outer loop
    chooses all the innermost loops in it.
    """
    cfg = Program(kernel).cfg
    frames = {loop: cfg.frames(loop) for loop in cfg.loops}
    names = _names(cfg, frames)
    if choices := list(select):
        chosen = [
            loop for choice in choices for loop in _chosen(str(choice), kernel, frames, names)
        ]
        kept = [loop for loop in names if any(outer in chosen for outer in _nest(loop))]
        return [SourceLoop(names[loop], cfg, loop, len(_nest(loop))) for loop in kept]
    regions = [mark for mark in kernel.marks if not mark.label]
    offloaded = _within(regions, frames) or cfg.loops
    reaches = {loop: sum(outer in offloaded for outer in _nest(loop)) for loop in names}
    return [SourceLoop(names[loop], cfg, loop, reach) for loop, reach in reaches.items() if reach]


def _nest(loop: Loop) -> list[Loop]:
    """The loop and those round it."""
    loops = [loop]
    while parent := loops[-1].parent:
        loops.append(parent)
    return loops


def _names(cfg: Cfg, frames: dict[Loop, list[Place]]) -> dict[Loop, str]:
    """Of the innermost loops, in the source's order. A helper's loop may come more than once."""
    innermost = [loop for loop in cfg.loops if not loop.children]
    innermost.sort(key=lambda loop: [place.line for place in reversed(frames[loop])])
    names, seen = {}, Counter[str]()
    for loop in innermost:
        label = unquote(loop.header[1:])
        name = str(frames[loop][0]) if frames[loop] else f"{cfg.program.kernel.name}:{label}"
        seen[name] += 1
        names[loop] = name if seen[name] == 1 else f"{name}.{seen[name]}"
    return names


def _within(marks: Sequence[Mark], frames: dict[Loop, list[Place]]) -> list[Loop]:
    return [
        loop
        for loop, places in frames.items()
        if any(mark.covers(*place) for mark in marks for place in places)
    ]


def _chosen(
    choice: str, kernel: Kernel, frames: dict[Loop, list[Place]], names: dict[Loop, str]
) -> list[Loop]:
    labelled = [mark for mark in kernel.marks if mark.label and mark.label == choice]
    found = _within(labelled, frames) or [
        loop
        for loop, places in frames.items()
        if choice == names.get(loop) or any(choice in (str(p), str(p.line)) for p in places)
    ]
    if found:
        return found
    listed = ", ".join(dict.fromkeys(str(places[0]) for places in frames.values() if places))
    hint = f"its loops start at {listed or ', '.join(names.values())}" if frames else "it has none"
    if re.search(r"(^|:)\d+$", choice) or labelled:
        hint += "; the compiler removes a loop that has no effect or runs only once"
    elif close := nearest(choice, [mark.label for mark in kernel.marks if mark.label]):
        hint = f"did you mean '{close}'?"
    raise InputError(f"{kernel.path}: '{kernel.name}' has no loop '{choice}'", hint)
