"""Joins loads or stores of neighbouring elements, where the datapath is wider than an element.

This is memory access coalescing. Memory ports are scarcer than ALUs, so it pays to load `a[i]` and
`a[i + 1]` as one word and take it apart with shifts. Stores are packed in the same way.

Where the memory allows no unaligned words, each launch checks that the joined ones are aligned.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.editor import Additions, sort_nodes, substitute
from cgra.dfg.formulas import FALSE, TRUE, all_of, apply, compare
from cgra.dfg.graph import Assumption, Counter, Dfg, Node, Operand
from cgra.dfg.ops.table import effect, opcode, store_opcode
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import Type, bits, is_float, size
from cgra.passes.context import PassContext, Regional
from cgra.passes.memory import partial_words
from cgra.passes.memory.access_groups import OffsetAccess, groups
from cgra.passes.memory.loads_first import loads_first

# Accesses by rising address, with no gap between them.
Neighbours = list[Node]


@dataclass(frozen=True)
class WidenAccesses(Regional):
    """Move neighbouring elements in one access as wide as the datapath."""

    def regions(self, dfg: Dfg, context: PassContext) -> list[str]:
        joinable = [*_neighbours(context, "reads"), *_neighbours(context, "writes")]
        return list(dict.fromkeys(_region(neighbours[0]) for neighbours in joinable))

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        return widen(context.of(dfg), lambda access: self.covers(_region(access)))


def widen(context: PassContext, is_wanted: Callable[[Node], bool]) -> Dfg:
    source = context.dfg
    loads = [node for node in _narrow_accesses(context, "reads") if is_wanted(node)]
    dfg = loads_first(context, list(_behind_stores(loads, context)))
    for how, join in (("reads", _load_at_once), ("writes", _store_at_once)):
        context = context.of(dfg)
        joinable = [each for each in _neighbours(context, how) if is_wanted(each[0])]
        if joinable:
            needed = (each for neighbours in joinable for each in _assumptions(neighbours, context))
            assumptions = tuple(dict.fromkeys((*dfg.assumptions, *needed)))
            dfg = replace(join(joinable, context), assumptions=assumptions)
    # A promise speaks of the order of the accesses in the body, which is now another.
    return dfg if dfg == source else replace(dfg, promise=None)


def could_pair(context: PassContext) -> bool:
    """Whether a single loop, unrolled in pairs, might have accesses to join."""
    dfg = context.dfg
    if len(dfg.counts) != 1 or dfg.exit is not None:
        return False
    return any(
        is_access(node)
        and isinstance(node.operands[0].source, Counter)
        and 2 * bits(node.opcode.on) <= context.fabric.width
        for node in dfg.nodes
    )


def _region(access: Node) -> str:
    """An array's loads, or its stores."""
    return f"{access.opcode.name}.{'.'.join(access.arrays)}"


def _narrow_accesses(context: PassContext, how: str) -> list[Node]:
    sizes = [n for n in (8, 16, 32) if 2 * n <= context.fabric.width]
    nodes = context.dfg.nodes
    return [node for node in nodes if effect(node.opcode) == how and bits(node.opcode.on) in sizes]


def _behind_stores(loads: list[Node], context: PassContext) -> Iterator[Node]:
    """Those that have neighbours, but a store between themselves and each."""

    def are_parted(*pair: Node) -> bool:
        return context.clobbered(*sorted(pair, key=lambda node: context.positions[node.name]))

    for group in groups(filter(context.may_change, loads), context):
        at: dict[tuple[int, Operand | None], list[Node]] = defaultdict(list)
        for offset, node in group.accesses:
            at[offset, node.predicate].append(node)
        for offset, node in group.accesses:
            gap = size(node.opcode.on)
            others = at[offset - gap, node.predicate] + at[offset + gap, node.predicate]
            if others and all(are_parted(node, other) for other in others):
                yield node


def _neighbours(context: PassContext, how: str) -> Iterator[Neighbours]:
    nodes = _narrow_accesses(context, how)
    if len(nodes) < 2:
        return
    for group in groups(nodes, context):
        left = sorted(group.accesses, key=lambda access: access.offset)
        is_ragged = _is_partial([access.node for access in left])
        may_be_partial = is_ragged and partial_words.allows_partial_words(group, context)
        step = group.step if may_be_partial else None
        while left:
            neighbours = _longest(left, step, context)
            left = [access for access in left[1:] if access.node not in neighbours]
            if neighbours:
                yield neighbours


def _longest(accesses: list[OffsetAccess], step: int | None, context: PassContext) -> Neighbours:
    """The most accesses that can be joined to the first. Empty if there are none.

    With a `step`, a word of up to so many bytes may be partial in the first iteration.
    """
    first = accesses[0]
    type = first.node.opcode.on
    neighbours = [first.node]
    for offset, node in accesses:
        fits = (len(neighbours) + 1) * bits(type) <= context.fabric.width
        is_next = offset == first.offset + len(neighbours) * size(type)
        if not (fits and is_next):
            continue
        longer = [*neighbours, node]
        is_within_step = len(longer) * size(type) <= (step or 0)
        if not _is_partial(longer) or (is_within_step and partial_words.start_in_order(longer)):
            neighbours = longer
    # An access has a power of two bytes, and at most eight.
    for length in (8, 4, 2):
        word = neighbours[:length]
        if len(word) < length or not _may_be_aligned(word, first.offset, context):
            continue
        if _can_gather(word, context):
            return word
    return []


def _is_partial(neighbours: Neighbours) -> bool:
    return len({node.predicate for node in neighbours}) > 1


def _may_be_aligned(neighbours: Neighbours, offset: int, context: PassContext) -> bool:
    """Arrays tend to start on a word, so the guess is that `a[i]` is aligned and `a[i + 1]` not."""
    holds = _alignment_test(neighbours, context)
    if holds in (TRUE, FALSE):
        return holds == TRUE
    return context.dfg.speculative and offset % size(_wide(neighbours)) == 0


def _alignment_test(neighbours: Neighbours, context: PassContext) -> Scalar:
    alignment = context.fabric.memory.alignment(size(_wide(neighbours)))
    if alignment == 1:
        return TRUE
    address = context.affine.counter(neighbours[0].operands[0])
    if address is None:
        return FALSE
    parts = (address.start, *address.steps) if isinstance(address, Counter) else (address,)
    return all_of(compare("eq", apply("and", part, alignment - 1), 0) for part in parts)


def _assumptions(neighbours: Neighbours, context: PassContext) -> Iterator[Assumption]:
    words = f"the {size(_wide(neighbours))}-byte words at {neighbours[0].place or 'its accesses'}"
    needed = [Assumption(_alignment_test(neighbours, context), f"{words} are aligned")]
    if _is_partial(neighbours):
        needed.append(partial_words.has_second_iteration(context.dfg))
    return (each for each in needed if each.holds != TRUE)


def _whole(neighbours: Neighbours) -> tuple[Node, Operand | None]:
    """An access with the word's address and predicate, and for a partial word its shift."""
    lowest = neighbours[0]
    if not _is_partial(neighbours):
        return lowest, None
    skipped = partial_words.skipped_bytes(neighbours)
    address = partial_words.moved_at_first(lowest.operands[0], skipped)
    operands = address, *lowest.operands[1:]
    access = replace(lowest, operands=operands, predicate=neighbours[-1].predicate)
    return access, partial_words.shift_at_first(skipped, _wide(neighbours))


def _can_gather(neighbours: Neighbours, context: PassContext) -> bool:
    """Loads move up to the first of them, and stores down to the last."""
    first, *_, last = sorted(neighbours, key=lambda node: context.positions[node.name])
    if effect(first.opcode) == "reads":
        lowest = neighbours[0]
        has_address = first is lowest or not isinstance(lowest.operands[0].source, str)
        return has_address and not any(context.clobbered(first, load) for load in neighbours)
    passed = (
        (store, other) for store in neighbours for other in context.accesses_between(store, last)
    )
    return all(context.dependences.distance(store, other) != 0 for store, other in passed)


def _load_at_once(joinable: list[Neighbours], context: PassContext) -> Dfg:
    dfg = context.dfg
    new = Additions(dfg)
    nodes = {node.name: [node] for node in dfg.nodes}
    values = {}
    for neighbours in joinable:
        new.place = neighbours[0].place
        type = neighbours[0].opcode.type
        wide = _wide(neighbours)
        narrow = f"i{bits(type)}"
        access, shift = _whole(neighbours)
        load = replace(access, name=new.names.fresh("load"), opcode=opcode("load", wide))
        word = Operand(load.name)
        if shift:
            word = new.op(opcode("shl", wide), word, shift)
        first = min(neighbours, key=lambda node: context.positions[node.name])
        nodes[first.name].insert(0, load)
        for index, node in enumerate(neighbours):
            value = _shifted("lshr", word, wide, index * bits(type), new)
            value = new.op(opcode("trunc", narrow, wide), value)
            if is_float(type):
                value = new.op(opcode("bitcast", type, narrow), value)
            values[node.name] = value
    every = (*(node for each in nodes.values() for node in each), *new.nodes)
    return sort_nodes(substitute(replace(dfg, nodes=every, orders=()), values))


def _store_at_once(joinable: list[Neighbours], context: PassContext) -> Dfg:
    dfg = context.dfg
    new = Additions(dfg)
    nodes = dict(dfg.by_name)
    for neighbours in joinable:
        new.place = neighbours[0].place
        type = neighbours[0].opcode.on
        wide = _wide(neighbours)
        narrow = f"i{bits(type)}"
        parts = []
        for index, node in enumerate(neighbours):
            value = node.operands[1]
            if is_float(type):
                value = new.op(opcode("bitcast", narrow, type), value)
            value = new.op(opcode("zext", wide, narrow), value)
            parts.append(_shifted("shl", value, wide, index * bits(type), new))
        while len(parts) > 1:
            parts = [*parts[2:], new.op(opcode("or", wide), *parts[:2])]
        *earlier, last = sorted(neighbours, key=lambda node: context.positions[node.name])
        access, shift = _whole(neighbours)
        word = new.op(opcode("lshr", wide), parts[0], shift) if shift else parts[0]
        operands = access.operands[0], word
        wide_store = replace(access, opcode=store_opcode(wide), operands=operands)
        nodes[last.name] = replace(wide_store, name=last.name)
        for node in earlier:
            del nodes[node.name]
    return sort_nodes(replace(dfg, nodes=(*nodes.values(), *new.nodes), orders=()))


def _wide(neighbours: Neighbours) -> Type:
    return f"i{len(neighbours) * bits(neighbours[0].opcode.on)}"


def _shifted(op: str, value: Operand, type: Type, count: int, new: Additions) -> Operand:
    return new.op(opcode(op, type), value, Operand(const(type, count))) if count else value
