"""The few pipelines that -O2 tries for a loop, in place of all that `auto` stands for.

Building and bounding a graph takes about as long as mapping it. So each depth is built once, with
every pass and no unrolling. That graph's ops and recurrence tell what each unroll factor would
cost, and only the most promising factors are built.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf
from typing import NamedTuple

from cgra.cost.objective import Pace
from cgra.dfg.ops.opcode import Const
from cgra.passes.lanes.unrollings import ROW_OPS_PER_OTHER
from cgra.passes.pipeline import PassSettings
from cgra.tune.evaluator import Candidate, Evaluator
from cgra.tune.fill import most_ops, usable_slots
from cgra.tune.search_space import Variant, searched_levels, variants_at

# Rules of thumb: so many variants are built, if they promise this share of the least cost so far.
_MOST_VARIANTS = 4
_PROMISING = 0.95
# Passes and lowering leave at least one in so many of the front end's ops.
_SHRINKAGE = 2.5
# So many ops count as doubling the cost, since a large graph reaches its bound less often.
_OPS_TO_DOUBLE = 1200
_AS_IT_IS = Variant(())


class _GraphSize(NamedTuple):
    """How many ops a graph has, and how many of them are loads and stores."""

    ops: float
    accesses: float


def promising_variants(settings: PassSettings, evaluator: Evaluator) -> list[Variant]:
    """The first has the innermost level alone, and no unrolling."""
    builder = evaluator.builder
    chosen: list[Variant] = []
    guesses: list[tuple[float, Variant]] = []
    least = inf
    most_lanes = 1
    for depth in range(1, searched_levels(settings, builder) + 1):
        if chosen and not _may_gain(evaluator, depth, chosen[-1], least, most_lanes):
            break
        variants = sorted(variants_at(depth, settings, builder), key=lambda each: each.per_op > 1)
        if variants and (plain := evaluator.candidate(variants[0].steps)):
            chosen.append(variants[0])
            least = min(least, _guess(evaluator, plain))
            most_lanes = max(most_lanes, variants[-1].per_op)
            innermost = evaluator.candidate(chosen[0].steps) or plain
            guesses += _guesses(evaluator, plain, variants, innermost)
    guesses.sort(key=lambda guess: guess[0])
    for number, (cost, variant) in enumerate(guesses[:_MOST_VARIANTS]):
        if cost >= least * _PROMISING or (number and evaluator.work_left <= 0):
            break
        chosen.append(variant)
        # A factor that keeps its promise leaves the others nothing to gain.
        if candidate := evaluator.candidate(variant.steps):
            least = min(least, _guess(evaluator, candidate))
    return chosen


def _may_gain(
    evaluator: Evaluator, depth: int, shallower: Variant, least: float, lanes: int
) -> bool:
    """Whether the launches cost enough for a deeper graph, and that graph is small enough."""
    candidate = evaluator.candidate(shallower.steps)
    assert candidate is not None
    workload = candidate.workload
    pace = Pace(candidate.bounds.lower, candidate.bounds.critical_path)
    launching = evaluator.objective.bound(
        None, replace(workload, iterations=workload.launches), pace
    )
    if launching <= least * (1 - _PROMISING):
        return False
    # An irregular nest is never unrolled, so a further level can save only its launches.
    if candidate.dfg.control and candidate.bound - launching >= least:
        return False
    builder = evaluator.builder
    ops = len(builder.source(depth).nodes) / _SHRINKAGE
    once = replace(workload, launches=1, switches=1, host_cycles=0, turns=None)
    running = evaluator.objective.bound(None, once, Pace(int(ops / len(builder.fabric.units)), 0))
    return ops <= most_ops(builder.fabric) and running / lanes < least


def _guesses(
    evaluator: Evaluator, plain: Candidate, variants: list[Variant], innermost: Candidate
) -> Iterator[tuple[float, Variant]]:
    first, *others = variants
    largest = most_ops(evaluator.builder.fabric)
    for variant in others:
        factor = variant.factor // first.factor
        # Packing unrolls a row by whole words, and one copy does what stands between two rows.
        copied = _size_of(plain)
        if variant.per_op > 1 and factor > 1:
            copied = min(copied, _size_of(innermost))
        between_rows = plain.ops - copied.ops
        if factor * copied.ops <= max(largest, ROW_OPS_PER_OTHER * between_rows) * variant.per_op:
            yield _guess(evaluator, plain, variant._replace(factor=factor), copied), variant


def _size_of(candidate: Candidate) -> _GraphSize:
    return _GraphSize(candidate.ops, sum(bool(node.arrays) for node in candidate.dfg.nodes))


def _guess(
    evaluator: Evaluator,
    plain: Candidate,
    variant: Variant = _AS_IT_IS,
    copied: _GraphSize | None = None,
) -> float:
    """The cost if the graph, or its `copied` part, were unrolled and packed as the variant is."""
    factor = variant.factor
    fabric = evaluator.builder.fabric
    bounds = plain.bounds
    whole = _size_of(plain)
    copied = copied or whole
    # Packing also joins what the source has written out, so it may gain with no unrolling.
    ops = copied.ops * factor / variant.per_op + whole.ops - copied.ops
    words = copied.accesses * factor / min(variant.per_access, max(factor, variant.per_op))
    words += max(whole.accesses - copied.accesses, 0)
    ports = min(len(fabric.memory.ports), fabric.memory.banks or inf)
    ii = ceil(max(ops / usable_slots(fabric), words / max(ports, 1), 1))
    if variant.per_access == 1:
        # The bound is rounded up, so only its whole part is certain to grow with the factor.
        ii = max(ii, factor * (bounds.res_mii - 1) + 1, bounds.lower)
    if _is_serial(plain):
        ii = max(ii, factor * bounds.rec_mii)
    if variant.factor > 1 and ii > fabric.contexts:
        return inf
    workload = plain.workload
    idle = workload.launches * _idle_copies(plain, factor)
    workload = replace(workload, iterations=ceil((workload.iterations + idle) / factor))
    length = bounds.critical_path + 2 * (ii - 1) + factor.bit_length()
    cost = evaluator.objective.bound(None, workload, Pace(ii, length))
    return cost * (1 + ops / _OPS_TO_DOUBLE)


def _is_serial(candidate: Candidate) -> bool:
    """Whether unrolling makes its recurrence longer. Counters and integer sums stay as short."""
    ops = (candidate.dfg.by_name[name] for name in candidate.bounds.recurrence)
    return any(op.arrays or op.opcode.name.startswith("f") for op in ops)


def _idle_copies(candidate: Candidate, factor: int) -> float:
    """In each launch, at the end of the last iteration."""
    counts = candidate.dfg.counts
    if len(counts) == 1 and isinstance(counts[0], Const):
        return -counts[0].bits % factor
    return (factor - 1) / 2
