"""Predicts the cycles that the array waits for memory banks.

Accesses of one cycle that fall in the same bank are served one after another. Before a mapping
exists, only their number is known, which gives a lower bound. The mapper is told their
addresses, to keep them apart. With a mapping, those of some iterations go through the simulator's
own bank model, and the rate is scaled to the whole run.
"""

from math import prod
from random import Random
from statistics import mode
from typing import NamedTuple

import numpy as np

from cgra.cost.packed_layout import with_packed_layout
from cgra.cost.workload import Sample, Workload
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Counter, Dfg, Node
from cgra.dfg.pieces import parts_of
from cgra.dfg.scalars import Scalar, scalar_value
from cgra.dfg.types import Words
from cgra.lower.regions.placing import place_in_regions
from cgra.mapper.answer import AccessPattern, LaunchAccesses
from cgra.mapper.mapping import Mapping
from cgra.models.fabric import Fabric
from cgra.sim.banks import AccessTrace, access_bytes, best_skews, least_words

# Strided addresses repeat their banks within a few iterations, so a short trace is enough.
_ITERATIONS = 32
_STRETCHES = 6
# The mapper is told of the first iterations of each stretch, and its table grows with each pair.
_POINTS = 8
_MOST_ACCESSES = 128
# Keeps the number of an iteration within a word.
_LATEST_START = 1 << 32
# Arrays are moved by multiples of the widest access, to an address that leaves room below it.
_GRAIN = 8
_ORIGIN = 1 << 40


def least_stalls(dfg: Dfg, fabric: Fabric, workload: Workload, ii: int) -> int:
    """A lower bound for any mapping at this II, since each bank serves one word per cycle."""
    memory = fabric.memory
    if not memory.banks:
        return 0
    certain = [node for node in dfg.nodes if is_access(node) and not node.predicate]
    words = sum(least_words(memory, access_bytes(node.opcode)) for node in certain)
    cycles = -(-words // memory.banks)
    return max(cycles - ii, 0) * (workload.iterations - workload.launches)


def launch_accesses(
    dfg: Dfg, lowered: Dfg, fabric: Fabric, workload: Workload
) -> LaunchAccesses | None:
    """What the mapper needs to keep accesses apart. None where it could gain nothing by that."""
    memory = fabric.memory
    if not memory.banks or not workload.samples:
        return None
    dfg = place_in_regions(dfg, fabric)
    nodes = [node for node in dfg.nodes if is_access(node) and node.name in lowered.by_name]
    if not 2 <= len(nodes) <= _MOST_ACCESSES:
        return None
    row = np.uint64(memory.banks * memory.bank_bytes)
    random = np.random.default_rng(0)
    stretches = _stretches(dfg, fabric, workload)
    buffers = [_buffer_of(dfg, node) for node in nodes]

    def pattern(node: Node) -> AccessPattern:
        addresses: list[int] = []
        steps: list[int] = []
        for sample, first in stretches:
            found = _addresses(dfg, node, first, sample, random)[: _POINTS + 1]
            addresses += (found[:-1] % row).tolist()
            # The commonest, since a jump to the next row holds for one iteration only.
            steps += [mode(((found[1:] % row + row - found[:-1] % row) % row).tolist())] * _POINTS
        buffer = 0 if dfg.host_addresses else buffers.index(_buffer_of(dfg, node))
        return AccessPattern(
            node.name, buffer, _bytes_of(node, fabric), tuple(addresses), tuple(steps)
        )

    trips = max(workload.iterations // max(workload.launches, 1), 1)
    return LaunchAccesses(trips, tuple(map(pattern, nodes)))


def predicted_stalls(dfg: Dfg, mapping: Mapping, fabric: Fabric, workload: Workload) -> int:
    """From a few stretches of iterations. `dfg` is the graph before it was lowered.

    As in a run, the arrays are laid out for the first launch, and stay there for the others.
    """
    memory = fabric.memory
    if not memory.banks:
        return 0
    dfg = place_in_regions(dfg, fabric)
    nodes = [node for node in dfg.nodes if is_access(node) and node.name in mapping.placements]
    if not nodes:
        return 0
    random = np.random.default_rng(0)
    stretches = _stretches(dfg, fabric, workload)
    traces = [_accesses(dfg, nodes, mapping, fabric, each, random) for each in stretches]
    skews = [0] * len(nodes)
    if workload.samples and not dfg.host_addresses:
        skews = best_skews(memory, traces[0], len(nodes))
    stalls = sum(each.conflicts(memory, skews)[0] for each in traces)
    return round(stalls / (len(traces) * _ITERATIONS) * workload.iterations)


class _Stretch(NamedTuple):
    """Some iterations of a launch with these live-ins, from the `first` on."""

    sample: Sample | None
    first: int


def _stretches(dfg: Dfg, fabric: Fabric, workload: Workload) -> list[_Stretch]:
    """The start of the run, and later places in it. The seed is fixed, so that they repeat."""
    if not workload.samples:
        return [_Stretch(None, 0)]
    random = Random(0)
    found = []
    for index in range(_STRETCHES):
        sample = random.choice(workload.samples) if index else workload.samples[0]
        trips = prod(scalar_value(count, sample) for count in dfg.counts)
        first = random.randrange(max(min(trips, _LATEST_START), 1)) if index else 0
        moved = _from_bank_zero(dfg, sample, workload.samples[0])
        found.append(_Stretch(with_packed_layout(moved, dfg.regions, fabric.memory), first))
    return found


def _from_bank_zero(dfg: Dfg, sample: Sample, first: Sample) -> Sample:
    """A run moves its arrays, so where the profile happened to have them says nothing."""
    if dfg.host_addresses:
        return sample
    moved = dict(sample)
    for array in dfg.arrays:
        name = array.pointer.name
        moved[name] = (sample[name] - first[name] // _GRAIN * _GRAIN + _ORIGIN) % (1 << 64)
    return moved


def _bytes_of(node: Node, fabric: Fabric) -> int:
    """Lowering narrows an access that is wider than the datapath."""
    return min(access_bytes(node.opcode), -(-fabric.width // 8))


def _accesses(
    dfg: Dfg,
    nodes: list[Node],
    mapping: Mapping,
    fabric: Fabric,
    stretch: _Stretch,
    random: np.random.Generator,
) -> AccessTrace:
    """The accesses of some rounds in which every stage is filled."""
    times = np.array([mapping.placements[node.name].time for node in nodes])
    stages, contexts = np.divmod(times, mapping.ii)
    arrays = [_buffer_of(dfg, node) for node in nodes]
    addresses = [
        _addresses(dfg, node, stretch.first + int(stages.max() - stage), stretch.sample, random)
        for node, stage in zip(nodes, stages, strict=True)
    ]
    return AccessTrace(
        cycles=(contexts[:, None] + mapping.ii * np.arange(_ITERATIONS)).ravel(),
        arrays=np.repeat([arrays.index(each) for each in arrays], _ITERATIONS),
        addresses=np.concatenate(addresses),
        bytes=np.repeat([_bytes_of(node, fabric) for node in nodes], _ITERATIONS),
    )


def _buffer_of(dfg: Dfg, node: Node) -> object:
    """What moves against the banks as one: the access's packed region, or else its array."""
    source = node.operands[0].source
    if isinstance(source, str) or not dfg.regions:
        return node.arrays
    parts = parts_of([source.start if isinstance(source, Counter) else source])
    return next((region.base for region in dfg.regions if region.base in parts), node.arrays)


def _addresses(
    dfg: Dfg, node: Node, first: int, sample: Sample | None, random: np.random.Generator
) -> Words:
    """Where the data decides an address, any aligned one is as likely as another."""
    source = node.operands[0].source
    if sample is None or isinstance(source, str):
        elements = random.integers(1 << 32, size=_ITERATIONS, dtype=np.uint64)
        return elements * np.uint64(access_bytes(node.opcode))

    def word(scalar: Scalar) -> np.uint64:
        return np.uint64(scalar_value(scalar, sample))

    counter = source if isinstance(source, Counter) else Counter(source.type, source, ())
    rest = np.arange(first, first + _ITERATIONS, dtype=np.uint64)
    addresses = np.full_like(rest, word(counter.start))
    for level, step in reversed(list(enumerate(counter.steps))):
        if level:
            rest, index = np.divmod(rest, word(dfg.counts[level]))
        else:
            index = rest  # The outermost level never wraps.
        addresses += index * word(step)
    return addresses
