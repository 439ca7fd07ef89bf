"""Gathers the work of a kernel's single loops into the parts that a result shows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from cgra.cost.host.record import HostCost, HostShare, HostWork, Offload
from cgra.frontend.cfg import Loop
from cgra.frontend.extract.loops import SourceLoop

# The work in each loop but in none within it. None stands for the code outside all loops.
WorkByLoop = Mapping[Loop | None, HostWork]


class HostProfile(NamedTuple):
    """A program's work by loop and by how often its instructions ran, and each loop's launches.

    `by_origin` has the same work by the source's loop that it came from, where that is known.
    """

    parts: Mapping[tuple[Loop | None, int], HostWork]
    launches: Sequence[int]
    by_origin: Mapping[int | None, WorkByLoop]

    def by_loop(self, moves: Mapping[tuple[Loop | None, int], Loop | None]) -> WorkByLoop:
        """`moves` gives some of the parts to another loop."""
        work = defaultdict[Loop | None, HostWork](HostWork)
        for key, part in self.parts.items():
            work[moves.get(key, key[0])] += part
        return dict(work)


def guards(
    host: HostProfile, offloads: Sequence[Offload]
) -> dict[tuple[Loop | None, int], Loop | None]:
    """Moves the test that decides whether a loop runs at all to the level round that loop.

    It has the loop's line, but the host still makes it, so it is not offloaded. It shows as code
    that the host runs more often than it launches the loop, and the baseline runs just as often.
    """
    moves: dict[tuple[Loop | None, int], Loop | None] = {}
    for offload, launches in zip(offloads, host.launches, strict=True):
        levels = offload.loop.levels[: offload.depth]
        visits = {count for loop, count in host.parts if loop in levels and count > launches}
        moves |= {(loop, count): levels[-1].parent for loop in levels for count in visits}
    return moves


def shared_out(
    cpu: WorkByLoop, host: WorkByLoop, loops: Mapping[str, SourceLoop], offloads: Sequence[Offload]
) -> HostCost:
    names: dict[Loop | None, str] = {loop.levels[0]: name for name, loop in loops.items()}
    for offload in offloads:
        covered = _covered(offload.loop.levels[offload.depth - 1], names)
        names |= dict.fromkeys(covered, offload.loop.name)

    offloaded = {offload.loop.name for offload in offloads}
    host = _as_in_baseline(cpu, host, offloads, _transformed(loops))

    def share(name: str | None) -> HostShare:
        parts = [loop for loop in {*cpu, *host} if names.get(loop) == name]
        alone = _total(cpu, parts)
        beside = _total(host, parts)
        # The front end inlines more than a user's compiler would, which is no gain of the array's.
        if name is not None and name not in offloaded and beside.cycles < alone.cycles:
            return HostShare(alone, alone)
        return HostShare(alone, beside)

    outer = {
        loop: work for loop, work in host.items() if loop and loop.blocks and loop not in names
    }
    # What a deeper graph would take from the host is what the host does, guards and glue included.
    levels = dict(cpu)
    levels.update((loop, work) for loop, work in outer.items() if loop.children)
    nests = {
        name: tuple(_total(levels, _covered(level, levels)) for level in loop.levels)
        for name, loop in loops.items()
    }
    firsts = {loop.levels[-1]: name for name, loop in reversed(list(loops.items()))}
    around = {}
    for outermost, name in firsts.items():
        unnamed = [loop for loop in _covered(outermost, ()) if loop not in names]
        around[name] = HostShare(_total(cpu, unnamed), _total(host, unnamed))
    return HostCost({name: share(name) for name in loops}, share(None), nests, outer, around)


def apportioned(baseline: HostProfile, like: HostProfile) -> WorkByLoop:
    """The baseline's work, divided among the loops of `like`, which is the same kernel.

    The work of each loop of the source goes to the loops that have its instructions now. One split
    of the total would move work from the loops that a schedule made cheaper to all the others.
    """
    everywhere = like.by_loop({})
    parts = defaultdict[Loop | None, HostWork](HostWork)
    for origin, work in baseline.by_origin.items():
        heirs = like.by_origin.get(origin, {}) if origin else {}
        if not _total(heirs, heirs).cycles:
            heirs = everywhere
        for loop, part in _divided(_total(work, work), heirs).items():
            parts[loop] += part
    return dict(parts)


def _divided(whole: HostWork, like: WorkByLoop) -> WorkByLoop:
    """`whole`, divided among the loops in the proportions of `like`."""
    total = _total(like, like)
    # The cycles stand in where the new code makes no access at all.
    weights = {loop: w.accesses if total.accesses else w.cycles for loop, w in like.items()}
    parts: dict[Loop | None, HostWork] = {
        loop: HostWork(
            work.cycles * whole.cycles // max(total.cycles, 1),
            weights[loop] * whole.accesses // max(total.accesses or total.cycles, 1),
            work.emulated & whole.emulated,
        )
        for loop, work in like.items()
        if loop is not None
    }
    given = _total(parts, parts)
    left = HostWork(
        whole.cycles - given.cycles,
        whole.accesses - given.accesses,
        whole.emulated - given.emulated,
    )
    return {**parts, None: left}


def _transformed(loops: Mapping[str, SourceLoop]) -> set[Loop]:
    """The innermost loops that a schedule has made."""
    return {
        loop.levels[0]
        for name, loop in loops.items()
        if (made := loop.cfg.program.kernel.scheduled_loops.get(name)) and made.pipeline
    }


def _as_in_baseline(
    cpu: WorkByLoop, host: WorkByLoop, offloads: Sequence[Offload], transformed: Set[Loop]
) -> WorkByLoop:
    """Gives each nest that has no launch in it the baseline's figures.

    Its user would compile it as in the baseline, so any difference comes from our front end. The
    exception is a nest that moves more data and takes longer: it may have to leave in memory, for
    the array, what the baseline keeps in registers. A `transformed` nest is not in the baseline,
    so it costs what it takes: the host's half of a loop that was split has all of the loop control.
    """
    launching = {level for offload in offloads for level in offload.loop.levels}
    covered = {
        loop for each in offloads for loop in _covered(each.loop.levels[each.depth - 1], cpu)
    }
    loops = {loop for loop in (*cpu, *host) if loop is not None}
    result = dict(host)
    for outer in {_outermost(loop, launching) for loop in loops - launching - covered}:
        nest = _covered(outer, loops)
        alone = _total(cpu, nest)
        beside = _total(host, nest)
        is_as_written = nest.isdisjoint(transformed) and beside.accesses <= alone.accesses
        if is_as_written or beside.cycles < alone.cycles:
            result |= {loop: cpu.get(loop, HostWork()) for loop in nest}
    return result


def _outermost(loop: Loop, short_of: Set[Loop]) -> Loop:
    while loop.parent and loop.parent not in short_of:
        loop = loop.parent
    return loop


def _covered(outer: Loop, others: Iterable[Loop | None]) -> set[Loop]:
    """The loop and all within it. Of those with no blocks, only `others` are known."""
    found = {outer}
    for child in outer.children:
        found |= _covered(child, ())
    return found | {loop for loop in others if loop and not loop.blocks and loop.parent in found}


def _total(work: WorkByLoop, loops: Iterable[Loop | None]) -> HostWork:
    return sum((work[loop] for loop in loops if loop in work), HostWork())
