"""What one launch costs the host, from the manifest alone, for a search to compare plans by.

It takes every scalar to be computed anew at each launch. The compiler moves some out of the outer
loops, so the figure of a run, which comes from real code, is often lower.
"""

from collections.abc import Iterable
from itertools import combinations

from cgra.cost.host.small_sizes import SmallSizes
from cgra.dfg.formulas import FALSE, TRUE
from cgra.dfg.graph import COPY_RAN, FOR_NEXT_PIECE, MemoryObject
from cgra.dfg.manifest import Manifest
from cgra.dfg.ops.opcode import Const
from cgra.dfg.pieces import whole
from cgra.dfg.scalars import Derived, Scalar
from cgra.models.hosts.schema import Host

_FREE = ("trunc", "zext", "sext", "ptrtoint", "inttoptr", "mov")
# A second version of a launch's code costs a test and registers, so it must spare so many ops.
_WORTH_A_VERSION = 24


def launch_cycles(manifest: Manifest, host: Host) -> int:
    """Sizes are taken to be small. A launch with larger ones is long beside its checks."""
    written = _written(manifest)
    tests = [assumption.holds for assumption in manifest.assumptions]
    if small := small_sizes(manifest, host.width):
        written = [small.simplified(each) for each in written]
        tests = [*{*map(small.simplified, tests), small.test} - {TRUE}]
    cycles = host.cycles
    computing = sum(_op_cycles(each, host) for each in _derived(map(whole, (*written, *tests))))
    checking = (len(tests) + len(pairs_to_check(manifest))) * cycles.branch
    read = sum(not out.name.startswith((COPY_RAN, FOR_NEXT_PIECE)) for out in manifest.live_outs)
    # One more store starts the array.
    exchanging = (len(written) + 1) * cycles.store + (read + len(manifest.layout)) * cycles.load
    return computing + checking + exchanging


def small_sizes(manifest: Manifest, width: int) -> SmallSizes | None:
    """None unless the launch gains by a version for them."""
    scalars = [*_written(manifest), *(assumption.holds for assumption in manifest.assumptions)]
    in_full = _ops(map(whole, scalars))
    if in_full < _WORTH_A_VERSION:
        return None
    small = SmallSizes(scalars, width)
    spared = in_full - _ops([*map(small.simplified, scalars), small.test])
    return small if spared >= _WORTH_A_VERSION and small.test != FALSE else None


def changing_region_words(manifest: Manifest) -> list[Scalar]:
    """Each loop has a table of its regions in the host's memory, which has the constants."""
    return [word for word in manifest.region_words if not isinstance(whole(word), Const)]


def _written(manifest: Manifest) -> list[Scalar]:
    return [*manifest.counts, *manifest.parameters, *changing_region_words(manifest)]


def _ops(scalars: Iterable[Scalar]) -> int:
    return sum(each.opcode.name not in _FREE for each in _derived(scalars))


def pairs_to_check(manifest: Manifest) -> list[tuple[MemoryObject, MemoryObject]]:
    """The arrays that the graph takes as separate, where it would matter if they were not."""

    def is_changed(array: MemoryObject) -> bool:
        return array.name in manifest.writes or array.held == "writes"

    used = [a for a in manifest.arrays if a.held or a.name in (*manifest.reads, *manifest.writes)]
    return [
        (first, second)
        for first, second in combinations(used, 2)
        if first.group != second.group and (is_changed(first) or is_changed(second))
    ]


def _derived(scalars: Iterable[Scalar]) -> set[Derived]:
    found = set[Derived]()
    pending = list(scalars)
    while pending:
        if isinstance(scalar := pending.pop(), Derived) and scalar not in found:
            found.add(scalar)
            pending += scalar.operands
    return found


def _op_cycles(scalar: Derived, host: Host) -> int:
    name = scalar.opcode.name
    if name in _FREE:
        return 0
    if name in ("sdiv", "udiv", "srem", "urem"):
        if isinstance(divisor := scalar.operands[1], Const):
            # The compiler shifts, or multiplies by the reciprocal and then shifts.
            return host.cycles.int + (host.cycles.mul_high if divisor.bits.bit_count() > 1 else 0)
        # A divisor in a launch's scalars is small.
        return host.cycles.div + host.penalties.div_leading_zero * (host.width - 1)
    if name == "fdiv":
        return host.cycles.float_div
    return host.cycles.mul if name == "mul" else host.cycles.int
