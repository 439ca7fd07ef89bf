"""Predicts the cycles that the array waits for memory banks.

Accesses of one cycle that fall in the same bank are served one after another. Before a mapping
exists, only their number is known, which gives a lower bound. With a mapping, the addresses of the
first iterations go through the simulator's own bank model, and the rate is scaled to the whole run.
"""

from collections.abc import Sequence

import numpy as np

from cgra.cost.packed_layout import with_packed_layout
from cgra.cost.workload import Sample, Workload
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Counter, Dfg, Node
from cgra.dfg.pieces import parts_of
from cgra.dfg.scalars import Scalar, scalar_value
from cgra.dfg.types import Words
from cgra.lower.regions.placing import place_in_regions
from cgra.mapper.mapping import Mapping
from cgra.models.fabric import Fabric
from cgra.sim.banks import AccessTrace, access_bytes, best_skews, least_words

# Strided addresses repeat their banks within a few iterations, so a short trace is enough.
_ITERATIONS = 64
_TRACED_LAUNCHES = 4


def least_stalls(dfg: Dfg, fabric: Fabric, workload: Workload, ii: int) -> int:
    """A lower bound for any mapping at this II, since each bank serves one word per cycle."""
    memory = fabric.memory
    if not memory.banks:
        return 0
    certain = [node for node in dfg.nodes if is_access(node) and not node.predicate]
    words = sum(least_words(memory, access_bytes(node.opcode)) for node in certain)
    cycles = -(-words // memory.banks)
    return max(cycles - ii, 0) * (workload.iterations - workload.launches)


def predicted_stalls(dfg: Dfg, mapping: Mapping, fabric: Fabric, workload: Workload) -> int:
    """From the first iterations of a few launches. `dfg` is the graph before it was lowered.

    As in a run, the arrays are laid out for the first launch, and stay there for the others.
    """
    memory = fabric.memory
    if not memory.banks:
        return 0
    dfg = place_in_regions(dfg, fabric)
    nodes = [node for node in dfg.nodes if is_access(node) and node.name in mapping.placements]
    if not nodes:
        return 0
    stride = len(workload.samples) // _TRACED_LAUNCHES + 1
    samples: Sequence[Sample | None] = [
        with_packed_layout(sample, dfg.regions, memory) for sample in workload.samples[::stride]
    ]
    random = np.random.default_rng(0)
    launches = [
        _accesses(dfg, nodes, mapping, fabric, sample, random) for sample in samples or [None]
    ]
    skews = [0] * len(nodes)
    if samples and not dfg.host_addresses:
        skews = best_skews(memory, launches[0], len(nodes))
    stalls = sum(each.conflicts(memory, skews)[0] for each in launches)
    return round(stalls / (len(launches) * _ITERATIONS) * workload.iterations)


def _accesses(
    dfg: Dfg,
    nodes: list[Node],
    mapping: Mapping,
    fabric: Fabric,
    sample: Sample | None,
    random: np.random.Generator,
) -> AccessTrace:
    """The accesses of the first rounds in which every stage is filled."""
    times = np.array([mapping.placements[node.name].time for node in nodes])
    stages, contexts = np.divmod(times, mapping.ii)
    arrays = [_buffer_of(dfg, node) for node in nodes]
    # Lowering narrows an access that is wider than the datapath.
    sizes = [min(access_bytes(node.opcode), -(-fabric.width // 8)) for node in nodes]
    addresses = [
        _addresses(dfg, node, int(stages.max() - stage), sample, random)
        for node, stage in zip(nodes, stages, strict=True)
    ]
    return AccessTrace(
        cycles=(contexts[:, None] + mapping.ii * np.arange(_ITERATIONS)).ravel(),
        arrays=np.repeat([arrays.index(each) for each in arrays], _ITERATIONS),
        addresses=np.concatenate(addresses),
        bytes=np.repeat(sizes, _ITERATIONS),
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
