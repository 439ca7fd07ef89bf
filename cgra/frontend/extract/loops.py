"""The kernel's innermost loops: which are chosen, what they are called, and their graphs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from cgra.dfg.graph import Dfg
from cgra.errors import InputError, UnsupportedError
from cgra.frontend.cfg import Cfg, Loop, ModuleCopy
from cgra.frontend.extract.hidden_loops import HiddenLoop, hidden_loops
from cgra.frontend.extract.irregular_nest import IrregularNest, loops_within, require_small
from cgra.frontend.extract.nest import Nest
from cgra.frontend.extract.partition import Partition, partition
from cgra.frontend.extract.promises import with_promise
from cgra.frontend.extract.separations import LoopProofs, with_separations
from cgra.frontend.kernel import Kernel, Mark
from cgra.frontend.lift.values import NotLiftableError
from cgra.frontend.long_integers import without_long_integers
from cgra.llvmir.debug_info import Place
from cgra.llvmir.syntax import unquote
from cgra.wording import nearest

# Pairs of arrays that are one object.
Pairs = tuple[tuple[str, str], ...]
Builder = Callable[[int, Pairs], Partition]


class SourceLoop:
    """An innermost loop. `reach` is how many levels, itself included, may be offloaded with it.

    A level may hold other loops too, which its graph then absorbs. `fellows` has, by name, all
    loops of the kernel that may be offloaded. A level can only be taken by the first in it.
    """

    def __init__(
        self, name: str, cfg: Cfg, loop: Loop, reach: int, fellows: Mapping[str, Loop] | None = None
    ) -> None:
        self.name = name
        self._cfg = cfg
        self._loop = loop
        self._reach = reach
        self._fellows = fellows or {name: loop}
        self._partitions: dict[tuple[str, int, Pairs], Partition | NotLiftableError] = {}

    def __repr__(self) -> str:
        return f"SourceLoop({self.name!r})"

    @property
    def cfg(self) -> Cfg:
        return self._cfg

    @property
    def levels(self) -> list[Loop]:
        """The loop and those round it, innermost first."""
        return _nest(self._loop)

    def deepest(self, shared: Iterable[tuple[str, str]] = ()) -> int:
        """How many levels of the nest round it can run as one loop."""
        return self._deepest(self.partition, shared)

    def deepest_counted(self, shared: Iterable[tuple[str, str]] = ()) -> int:
        """How many of those run by trip counts that are known at the launch."""
        return self._deepest(self._counted, shared)

    def absorbed(self, depth: int) -> list[str]:
        """The names of the other innermost loops that run in the graph of so many levels."""
        outer = self.levels[depth - 1]
        inside = (name for name, loop in self._fellows.items() if outer in _nest(loop))
        return [name for name in inside if name != self.name]

    def graph(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Dfg:
        """`shared` are pairs of arrays that are known to be one object."""
        return self.partition(depth, shared).dfg

    def partition(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Partition:
        """A counted nest where that is possible, since it has the smaller graph."""
        pairs = tuple((first, second) for first, second in shared)
        try:
            return self._counted(depth, pairs)
        except UnsupportedError:
            if depth == 1:
                raise
        return self._built(self._irregular, depth, pairs)

    def _deepest(self, build: Builder, shared: Iterable[tuple[str, str]]) -> int:
        pairs = tuple((first, second) for first, second in shared)
        for depth in range(2, self._reach + 1):
            try:
                build(depth, pairs)
            except UnsupportedError:
                return depth - 1
        return self._reach

    def _counted(self, depth: int, pairs: Pairs) -> Partition:
        return self._built(self._regular, depth, pairs)

    def _built(self, build: Builder, depth: int, pairs: Pairs) -> Partition:
        """Refusals are remembered too, since the search asks again and again."""
        key = build.__name__, depth, pairs
        if key not in self._partitions:
            try:
                self._partitions[key] = build(depth, pairs)
            except NotLiftableError as refusal:
                self._partitions[key] = refusal
        built = self._partitions[key]
        if isinstance(built, NotLiftableError):
            what = "loop" if depth == 1 else "nest"
            message = f"{built.place or self.name}: this {what} {built.reason}"
            raise UnsupportedError(message, built.hint)
        return built

    def _regular(self, depth: int, pairs: Pairs) -> Partition:
        built = partition(self.name, Nest(self._cfg, self._loop, depth), pairs)
        if depth > 1 and LoopProofs(self._counted(1, pairs)).are_lost_in(built):
            with suppress(UnsupportedError):
                self._built(self._irregular, depth, pairs)
                raise NotLiftableError("keeps what was proved only as an irregular nest")
        return with_promise(built)

    def _irregular(self, depth: int, pairs: Pairs) -> Partition:
        if depth > len(self.levels):
            raise NotLiftableError(f"has fewer than {depth} levels")
        inner = [loop for loop in loops_within(self.levels[depth - 1]) if not loop.children]
        names = {loop: name for name, loop in self._fellows.items() if loop in inner}
        if len(names) < len(inner):
            raise NotLiftableError("has another loop, which is not offloaded")
        if (first := next(iter(names.values()))) != self.name:
            raise NotLiftableError(f"can only run in the launch of its first loop, {first}")
        require_small(self._cfg, self.levels[depth - 1])
        alone = {
            loop: LoopProofs(partition(self.name, Nest(self._cfg, loop, 1), pairs))
            for loop in inner
        }
        whole = [loop for loop, proofs in alone.items() if not proofs.has_carried_order()]
        nest = IrregularNest(self._cfg, self._loop, depth, whole)
        return with_separations(partition(self.name, nest, pairs), alone.values())


class HostLoop(SourceLoop):
    """An innermost loop of the source that has no graph, as the IR has no such innermost loop."""

    def __init__(self, name: str, cfg: Cfg, hidden: HiddenLoop) -> None:
        super().__init__(name, cfg, hidden.loop, reach=1)
        self._refusal = hidden.refusal
        self.has_work = hidden.has_work

    def partition(self, depth: int = 1, shared: Iterable[tuple[str, str]] = ()) -> Partition:
        raise UnsupportedError(f"{self.name}: this loop {self._refusal.reason}", self._refusal.hint)


def without_host_work(loops: Mapping[str, SourceLoop], depths: Mapping[str, int]) -> set[str]:
    """The names of the loops that have no launch, and yet leave nothing for the host to do.

    `depths` has, for each loop on the array, how many levels of its nest its graph covers.
    """
    flattened = {
        loops[name].levels[depth - 1]
        for name, depth in depths.items()
        if name in loops and depth > 1
    }
    return {
        name
        for name, loop in loops.items()
        if name not in depths
        if (isinstance(loop, HostLoop) and not loop.has_work) or flattened.intersection(loop.levels)
    }


def find_loops(kernel: Kernel, select: Iterable[str | int] = ()) -> list[SourceLoop]:
    """Those that `select` names, or else those in `omp target` regions, or else all.

    `select` has lines (`7`, `"fir.c:7"`), C labels and loop names. One that names an outer loop
    chooses all the innermost loops in it.
    """
    cfg = without_long_integers(ModuleCopy(kernel)).cfg
    hidden = {each.loop: each for each in hidden_loops(cfg)}
    frames = {loop: cfg.frames(loop) for loop in cfg.loops}
    frames |= {loop: each.frames for loop, each in hidden.items()}
    names = _names(cfg, frames, hidden)

    def listed(loop: Loop, reach: int) -> SourceLoop:
        if loop in hidden:
            return HostLoop(names[loop], cfg, hidden[loop])
        return SourceLoop(names[loop], cfg, loop, reach, fellows)

    reaches = _reaches(kernel, list(select), frames, names)
    fellows = {names[loop]: loop for loop, reach in reaches.items() if reach and loop not in hidden}
    return [listed(loop, reach) for loop, reach in reaches.items() if reach]


def _reaches(
    kernel: Kernel,
    choices: Sequence[str | int],
    frames: dict[Loop, list[Place]],
    names: dict[Loop, str],
) -> dict[Loop, int]:
    """How many levels of each named loop's nest are selected."""
    if choices:
        chosen = {loop for each in choices for loop in _chosen(str(each), kernel, frames, names)}
        return {loop: len(_nest(loop)) for loop in names if chosen.intersection(_nest(loop))}
    regions = [mark for mark in kernel.marks if not mark.label]
    offloaded = set(_within(regions, frames) or frames)
    return {loop: len(offloaded.intersection(_nest(loop))) for loop in names}


def _nest(loop: Loop) -> list[Loop]:
    """The loop and those round it."""
    loops = [loop]
    while parent := loops[-1].parent:
        loops.append(parent)
    return loops


def _names(cfg: Cfg, frames: dict[Loop, list[Place]], hidden: Iterable[Loop]) -> dict[Loop, str]:
    """Of the innermost loops, in the source's order. A helper's loop may come more than once."""

    def source_order(loop: Loop) -> list[int]:
        return [place.line for place in reversed(frames[loop])]

    innermost = sorted((loop for loop in cfg.loops if not loop.children), key=source_order)
    # Stored mappings and `loops:` know the directly called copies by the first names.
    later = cfg.program.later_copies
    innermost.sort(key=lambda loop: (loop.header in later, _is_behind_a_pointer(cfg, loop)))
    names = {}
    seen = Counter[str]()
    # Where two share a line, the one that can run on the array gets the plain name.
    for loop in (*innermost, *sorted(hidden, key=source_order)):
        label = unquote(loop.header[1:])
        name = str(frames[loop][0]) if frames[loop] else f"{cfg.program.kernel.name}:{label}"
        seen[name] += 1
        names[loop] = name if seen[name] == 1 else f"{name}.{seen[name]}"
    return {loop: names[loop] for loop in sorted(names, key=source_order)}


def _is_behind_a_pointer(cfg: Cfg, loop: Loop) -> bool:
    debug = cfg.program.debug
    starts = (debug.loop_start(block.terminator) for block in cfg.own_blocks(loop))
    return any(
        (call.number("line"), call.number("column")) in cfg.program.kernel.pointer_call_sites
        for start in starts
        for call in debug.locations(start)
    )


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
        hint += "; the compiler removes a loop that has no effect"
    elif close := nearest(choice, [mark.label for mark in kernel.marks if mark.label]):
        hint = f"did you mean '{close}'?"
    raise InputError(f"{kernel.path}: '{kernel.name}' has no loop '{choice}'", hint)
