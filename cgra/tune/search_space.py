"""The pipelines that a plan stands for: one, or with `auto` one per depth and unroll factor."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import bits
from cgra.errors import UnsupportedError
from cgra.passes.lanes.unrollings import lane_unrollings
from cgra.passes.loop.unroll import Unroll
from cgra.passes.memory.widen_accesses import could_pair
from cgra.passes.pipeline import PassSettings, steps_of
from cgra.tune.builder import Pipeline, PlanBuilder

# Above 8, neighbouring factors differ too little to be worth a build each.
_FACTORS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
# Each copy of a loop with an exit has to know that none before it ended, so few copies pay.
_FACTORS_WITH_EXIT = (2, 3, 4, 6, 8)
# `unroll(paired=true)` needs an odd factor.
_PAIRED_FACTORS = (3, 5, 7, 9, 11, 15)
# Of an unrolled graph, before passes shrink it. The mapper needs most of a time limit for more.
_MOST_OPS = 240
# An inner level pays for its idle copies on every row, so a factor may leave only so many.
_MOST_IDLE_COPIES = 1

# Every built-in pass, round the unrolling. Reusing loads and widening accesses each get in the
# other's way, so both orders are searched.
_BEFORE = "reduce-strength,addresses,reload,bypass-stores,forward-stores"
_AFTER = "balance-tree,shorten-recurrences,split-reductions,fuse"
_CLEAN = "fold,cse,dce"
_REUSE_FIRST = (
    f"{_CLEAN},try({_BEFORE},reuse-loads)",
    f"{_CLEAN},try(forward-stores,reuse-loads,{_AFTER})",
)
_WIDEN_FIRST = (
    f"{_CLEAN},try({_BEFORE})",
    f"{_CLEAN},try(forward-stores,widen-accesses,reuse-loads,{_AFTER})",
)
# `pack` joins narrow accesses itself, and the passes that reuse loads would be in its way.
_PACKING = (
    f"{_CLEAN},try(reduce-strength,addresses,reload)",
    f"{_CLEAN},pack,try(shorten-recurrences,fuse)",
)
# With so many ops for each PE no sum sets the II, and shortening its recurrence only adds ops.
_CROWDED = 8
_PACKING_IF_CROWDED = _PACKING[0], f"{_CLEAN},pack,try(fuse)"


class Variant(NamedTuple):
    """A pipeline to search, with the `size` in ops that its graph is expected to have.

    The variants of one `series` differ only in how far they unroll the same level. The graph covers
    `depth` levels and does `factor` iterations at once. Up to `per_access` of them may share a load
    or store, and `per_op` any other op.
    """

    steps: Pipeline
    series: object = None
    size: int = 0
    depth: int = 1
    factor: int = 1
    per_access: int = 1
    per_op: int = 1


def requested_pipelines(settings: PassSettings, builder: PlanBuilder) -> list[Pipeline]:
    """The user's pipeline. By default, address generators also get the levels that they cover."""
    steps = _unrolled(settings, 1 if settings.unroll == "auto" else settings.unroll)
    stream_depth = builder.fabric.stream_depth
    if not settings.default or stream_depth < 2:
        return [steps]
    depths = range(2, min(stream_depth, builder.deepest) + 1)
    return [steps, *((*_flatten(depth), *steps) for depth in depths)]


def searched_levels(settings: PassSettings, builder: PlanBuilder) -> int:
    """Up to which depth the search chooses among the nest's levels."""
    if not settings.default or (not settings.auto and builder.fabric.stream_depth < 2):
        return 1
    return builder.deepest if settings.auto else min(builder.deepest, builder.fabric.stream_depth)


def searched_variants(settings: PassSettings, builder: PlanBuilder) -> list[Variant]:
    """What `auto` stands for. Small graphs come first, so a short time limit drops large ones."""
    deepest = searched_levels(settings, builder)
    variants = [
        variant
        for depth in range(1, deepest + 1)
        for variant in variants_at(depth, settings, builder)
    ]
    return sorted(variants, key=lambda variant: variant.size)


def variants_at(depth: int, settings: PassSettings, builder: PlanBuilder) -> Iterator[Variant]:
    flatten = _flatten(depth)
    try:
        dfg = builder.build(flatten if settings.default else settings.steps).dfg
    except UnsupportedError:
        return
    ops = len(dfg.nodes)
    if dfg.control and settings.default:
        # An irregular nest's waits fit the graph as it is, and other passes would only add ops.
        yield Variant((*flatten, *steps_of("default")), depth, ops, depth)
        return
    factors = _factors(dfg) if settings.unroll == "auto" else [(1, settings.unroll)]
    per_word = _per_word(dfg, builder.fabric.width)
    for dissolved, partial in factors:
        factor = dissolved * partial
        pipelines = _every_pass(factor) if settings.auto else [_unrolled(settings, factor)]
        for order, steps in enumerate(pipelines):
            series = depth, dissolved, order
            per_access = per_word if order else 1
            yield Variant((*flatten, *steps), series, factor * ops, depth, factor, per_access)
    if settings.auto:
        yield from _packed_variants(dfg, depth, settings, builder)
    if settings.auto and settings.unroll == "auto" and could_pair(builder.passes.context(dfg)):
        for factor in _PAIRED_FACTORS:
            if factor * ops <= _MOST_OPS:
                steps = _between(_WIDEN_FIRST, f"unroll(factor={factor},paired=true)")
                yield Variant((*flatten, *steps), depth, factor * ops, depth, factor, 2)


def _packed_variants(
    dfg: Dfg, depth: int, settings: PassSettings, builder: PlanBuilder
) -> Iterator[Variant]:
    between_rows = max(len(dfg.nodes) - len(builder.source().nodes), 0)
    unrollings = lane_unrollings(dfg, builder.fabric, between_rows)
    if unrollings and settings.unroll != "auto":
        unrollings = [Unroll(settings.unroll)]
    for unroll in unrollings:
        factor = unroll.factor
        text = f"unroll(factor={factor},exact={unroll.exact})" if factor > 1 else "none"
        lanes = builder.fabric.width // min(builder.fabric.lanes)
        size = factor * (len(dfg.nodes) - between_rows) // lanes + between_rows
        is_crowded = size >= _CROWDED * len(builder.fabric.units)
        steps = (*_flatten(depth), *_between(_PACKING_IF_CROWDED if is_crowded else _PACKING, text))
        yield Variant(steps, (depth, "pack", unroll.exact), size, depth, factor, lanes, lanes)


@cache
def _flatten(depth: int) -> Pipeline:
    return steps_of(f"flatten(depth={depth})") if depth > 1 else ()


def _unroll(factor: int) -> str:
    return f"unroll(factor={factor})" if factor > 1 else "none"


@cache
def _between(passes: tuple[str, str], unroll: str) -> Pipeline:
    before, after = passes
    return steps_of(f"{before},{unroll},{after}")


def _every_pass(factor: int) -> list[Pipeline]:
    return [_between(passes, _unroll(factor)) for passes in (_REUSE_FIRST, _WIDEN_FIRST)]


def _unrolled(settings: PassSettings, factor: int) -> Pipeline:
    if factor == 1:
        return settings.steps
    if not settings.default:
        return *settings.steps, *steps_of(f"{_unroll(factor)},{_CLEAN}")
    # Fused ops would hide the trees and recurrences that unrolling makes, so fusing comes last.
    steps = [step for step in settings.steps if step.name != "fuse"]
    return *steps, *steps_of(f"{_unroll(factor)},{_CLEAN},try(balance-tree,fuse)")


def _factors(dfg: Dfg) -> Iterator[tuple[int, int]]:
    """Unroll factors, each as the trips of the levels that dissolve and a factor for the next.

    For counts of 40 and 3 these are (1, 1), (1, 2), (3, 1), (3, 2), (3, 3) and so on.
    """
    yield 1, 1
    largest = _MOST_OPS // max(len(dfg.nodes), 1)
    if dfg.exit is not None:
        # Tokens would pass through each copy of an irregular nest in turn, which gains nothing.
        if dfg.results == dfg.live_outs:
            yield from ((1, factor) for factor in _FACTORS_WITH_EXIT if factor <= largest)
        return
    dissolved = 1
    for level, count in reversed(list(enumerate(dfg.counts))):
        trips = count.bits if isinstance(count, Const) else None
        for factor in _FACTORS:
            if _is_useful(factor, trips, level) and dissolved * factor <= largest:
                yield dissolved, factor
        if trips is None or dissolved * trips > largest:
            return
        dissolved *= trips
        yield dissolved, 1


def _is_useful(factor: int, trips: int | None, level: int) -> bool:
    if trips is None:
        return True
    idle_copies = -trips % factor
    return factor < trips and (level == 0 or idle_copies <= _MOST_IDLE_COPIES)


def _per_word(dfg: Dfg, width: int) -> int:
    """How many of its widest elements fit a word."""
    widest = max((bits(node.opcode.on) for node in dfg.nodes if node.arrays), default=width)
    return max(width // widest, 1)
