"""What one iteration of a loop computes, and how much of that its jammed copies would share.

Each value varies with some of the nest's indices. In `s += a[i][k] * b[k][j]`, the load of `a`
varies with `i` and `k`. Jamming `j` by 4 then makes four multiplications, but leaves one load.
Accesses that vary with the jammed index may still meet, as the rows of a stencil do, so they are
counted by their addresses.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import NamedTuple

from cgra.models.pattern import Pattern
from cgra.nest.symbols import is_linear, symbols_in
from cgra.nest.tree import (
    LOCAL,
    ArrayAccess,
    Assignment,
    Body,
    Branch,
    CountedLoop,
    LoopNest,
    Statement,
    loops_in,
    walk,
)
from cgra.tune.nests.compounds import with_compounds
from cgra.tune.nests.levels import Values, evaluated
from cgra.tune.nests.operations import FREE, Jams, NestOp, OpCounts, Stream

_CALLED = re.compile(r"@(?:llvm\.)?(\w+)")
# `reuse-loads` keeps a loaded value for up to about so many iterations.
_REUSE_DISTANCE = 4

# A load or store, by that name and by its stream if it has one.
_Access = tuple[str, Stream | None]


class NestWork:
    """The operations of a nest's loops, at the given values of its parameters."""

    def __init__(self, nest: LoopNest, values: Values, compounds: Mapping[str, Pattern]) -> None:
        self._values = values
        self._loops = loops_in(nest.body)
        self._indices = {loop.index for loop in self._loops}
        self._own = {id(loop): list(self._operations(loop.body)) for loop in self._loops}
        self._drop_addressing()
        self._varies = self._variation(nest)
        self._split = {id(loop): self._inside_and_hoisted(loop) for loop in self._loops}
        self._fused = {
            key: with_compounds(inside, compounds, self._varies)
            for key, (inside, _) in self._split.items()
            if compounds
        }
        self._counts: dict[tuple[int, Jams], OpCounts] = {}

    def operations(self, loop: CountedLoop) -> list[NestOp]:
        """Those of its body that are in no loop within it."""
        return self._own[id(loop)]

    def between_loops(self, loop: CountedLoop, jams: Jams) -> OpCounts:
        """Of an outer loop, whose own index may be among the `jams`."""
        return self._counted(loop, self.operations(loop), jams)

    def in_each_iteration(self, loop: CountedLoop, jams: Jams) -> OpCounts:
        return self._counted(loop, self._split[id(loop)][0], jams)

    def forms_of_iteration(self, loop: CountedLoop, jams: Jams) -> list[OpCounts]:
        """Without and with compound ops, which may be on too few PEs to gain."""
        forms = [self.in_each_iteration(loop, jams)]
        if id(loop) in self._fused:
            forms.append(self._counted(loop, self._fused[id(loop)], jams))
        return forms

    def hoisted(self, loop: CountedLoop, jams: Jams) -> OpCounts:
        """What the compiler moves out of an innermost loop, so that the host does it."""
        return self._counted(loop, self._split[id(loop)][1], jams)

    def element_bytes(self, loop: CountedLoop) -> int | None:
        """Of the widest element, if an innermost loop only walks from one to the next."""
        accesses = [each for each in self._split[id(loop)][0] if each.name in ("load", "store")]
        for each in accesses:
            if not each.stream or abs(each.stream.slope(loop.index) * loop.step) != each.size:
                return None
        return max((each.size for each in accesses), default=None)

    def updates_the_same_row(self, inner: CountedLoop, outer: CountedLoop) -> bool:
        """Whether each run of `inner` loads elements that the one before it has stored."""
        operations = self._split[id(inner)][0]
        loads = {each.stream for each in operations if each.name == "load"}
        stores = {each.stream for each in operations if each.name == "store"}
        return any(stream and not stream.slope(outer.index) for stream in loads & stores)

    def copies_of(self, name: str, jams: Jams) -> int:
        return prod(jam.factor for jam in jams if jam.counter in self._varies[name])

    def _operations(self, body: Body) -> Iterator[NestOp]:
        for item in body:
            if isinstance(item, Branch):
                # It costs about a `select` for each value that leaves it, which the copies are not.
                yield NestOp("select", "", (item.condition,))
                yield from self._operations(item.taken + item.otherwise)
            elif isinstance(item, Statement):
                yield self._operation(item)

    def _operation(self, statement: Statement) -> NestOp:
        text = statement.text
        name = text.partition(" ")[0]
        if text.startswith("select i1 true,"):
            name = "copy"
        elif name in ("call", "tail") and (called := _CALLED.search(text)):
            name = called[1]
        elif name == "getelementptr":
            name = "add"
        access = statement.access
        if access:
            # A call such as `memset` counts as one access, like any other.
            name = "store" if access.writes else "load"
        stream = self._stream(access) if access else None
        if stream:
            text = text.rpartition(", ptr ")[0]
        inputs = tuple(LOCAL.findall(text))
        if access is None:
            return NestOp(name, statement.result, inputs)
        return NestOp(name, statement.result, inputs, access.array, stream, access.size)

    def _stream(self, access: ArrayAccess) -> Stream | None:
        offset = access.offset
        if access.array is None or offset is None or not is_linear(offset, self._indices):
            return None
        indices = symbols_in(offset) & self._indices
        origin = {**self._values, **dict.fromkeys(indices, 0)}
        first = evaluated(offset, origin)
        slopes = ((each, evaluated(offset, origin | {each: 1}) - first) for each in indices)
        return Stream(access.array, frozenset(slopes), first)

    def _drop_addressing(self) -> None:
        """Keeps what leads to a store, a test or a carried value. A stream needs no arithmetic."""
        inputs = defaultdict[str, set[str]](set)
        for operations in self._own.values():
            for each in operations:
                inputs[each.result].update(each.inputs)
        needed = {""}.union(*(loop.carried for loop in self._loops))
        pending = list(needed)
        while pending:
            found = inputs[pending.pop()] - needed
            needed |= found
            pending += found
        for operations in self._own.values():
            operations[:] = [each for each in operations if each.result in needed]

    def _variation(self, nest: LoopNest) -> Mapping[str, set[str]]:
        """The indices that each variable varies with, wherever it is assigned."""
        varies = defaultdict[str, set[str]](set)
        readers = defaultdict[str, set[str]](set)
        for item in walk(nest.body):
            if isinstance(item, Assignment):
                varies[item.result] |= symbols_in(item.value) & self._indices
        for loop in self._loops:
            for name in (loop.index, *loop.carried):
                varies[name].add(loop.index)
            operations = self.operations(loop)
            written = {each.array for each in operations if each.name == "store"}
            for each in filter(lambda each: each.result, operations):
                for name in each.inputs:
                    readers[name].add(each.result)
                if each.stream:
                    varies[each.result].update(index for index, _ in each.stream.slopes)
                if each.name == "load" and each.array in written:
                    varies[each.result].add(loop.index)
        pending = list(varies)
        while pending:
            name = pending.pop()
            for reader in readers[name]:
                if not varies[name] <= varies[reader]:
                    varies[reader] |= varies[name]
                    pending.append(reader)
        return varies

    def _inside_and_hoisted(self, loop: CountedLoop) -> tuple[list[NestOp], list[NestOp]]:
        accesses = defaultdict[str | None, set[_Access]](set)
        for each in self.operations(loop):
            accesses[each.array].add((each.name, each.stream))
        inside: list[NestOp] = []
        hoisted: list[NestOp] = []
        for each in self.operations(loop):
            stays = not each.result or loop.index in self._varies[each.result]
            if each.stream:
                stays = not _lives_in_register(each.stream, loop, accesses[each.array])
            (inside if stays else hoisted).append(each)
        return inside, hoisted

    def _counted(self, loop: CountedLoop, operations: list[NestOp], jams: Jams) -> OpCounts:
        key = id(operations), jams
        if key not in self._counts:
            self._counts[key] = self._count(loop, operations, jams)
        return self._counts[key]

    def _count(self, loop: CountedLoop, operations: list[NestOp], jams: Jams) -> OpCounts:
        counts = Counter[str]()
        streams = {"load": set[Stream](), "store": set[Stream]()}
        for each in operations:
            if each.stream:
                copies = set(each.stream.copies(jams))
                # What the iteration has just stored needs no load.
                streams[each.name] |= copies - streams["store"]
            elif each.name not in FREE:
                names = (each.result,) if each.result else each.inputs
                counts[each.name] += max((self.copies_of(name, jams) for name in names), default=1)
        loads = streams["load"]
        if loop.level == 1:
            touched = loads | streams["store"]
            loads = {each for each in loads if not _is_reused(each, loop, touched)}
        counts.update(load=len(loads), store=len(streams["store"]))
        return OpCounts(+counts, len(loads | streams["store"]))


def _lives_in_register(stream: Stream, loop: CountedLoop, of_array: set[_Access]) -> bool:
    """Whether it is one element throughout the loop, which no other access seems to meet."""
    is_written = any(name == "store" for name, _ in of_array)
    are_affine = all(other for _, other in of_array)
    return not stream.slope(loop.index) and (are_affine or not is_written)


def _is_reused(load: Stream, loop: CountedLoop, others: set[Stream]) -> bool:
    """Whether an iteration shortly before had the same element."""
    stride = load.slope(loop.index) * loop.step
    distances = range(1, _REUSE_DISTANCE + 1) if stride else ()
    array, slopes, offset = load
    return any((array, slopes, offset + each * stride) in others for each in distances)


class Delays(NamedTuple):
    """The cycles of the longest path through a body, and from one iteration to the next."""

    length: int
    recurrence: float


def delays_of(work: NestWork, loop: CountedLoop, latency: Callable[[str], int]) -> Delays:
    """Only cycles through one variable or element count as recurrences, and most are such."""
    operations = work.operations(loop)
    stores = [each for each in operations if each.name == "store"]
    # For each value, the cycles since each place where a path may start. None is the body's top.
    since: dict[object, dict[object, int]] = {name: {name: 0} for name in loop.carried}
    length = 0
    for each in operations:
        paths: dict[object, int] = {None: 0}
        for name in each.inputs:
            for start, cycles in since.get(name, {}).items():
                paths[start] = max(cycles, paths.get(start, 0))
        # Loads and stores of a stream are forwarded in registers, so a recurrence skips them.
        cycles = 0 if each.name in FREE or each.stream else latency(each.name)
        if each.name == "load":
            paths |= since.get(each.stream, {each.stream or each.array: 0})
        paths = {start: before + cycles for start, before in paths.items()}
        since[each.result or each.stream or each.array] = paths
        length = max(length, paths[None])
    cycles_round = [float(since[name].get(name, 0)) for name in loop.carried]
    for store in stores:
        for start, cycles in since[store.stream or store.array].items():
            if distance := _distance(store, start, loop):
                cycles_round.append(cycles / distance)
    return Delays(length + latency("load") + 1, max(cycles_round, default=0.0))


def _distance(store: NestOp, load: object, loop: CountedLoop) -> int:
    """After how many iterations the load reads what was stored, or 0 if it seems not to."""
    stored = store.stream
    if not isinstance(load, Stream):
        return int(load is not None and load == store.array)
    if stored is None:
        return int(load.array == store.array)
    if (load.array, load.slopes) != (stored.array, stored.slopes):
        return 0
    gap = stored.offset - load.offset
    stride = stored.slope(loop.index) * loop.step
    if not stride:
        return int(not gap)
    return max(gap // stride, 0) if gap % stride == 0 else 0
