"""Makes a graph fit to run in pieces, for launches whose data is larger than the scratchpad.

A piece is a stretch of the outermost level, so the iterations keep their order and a cut is always
legal. What one iteration hands to the next goes through the host at a cut. Counters do not: the
host computes where they start, from the marks that `cgra/dfg/pieces.py` explains.

The range is marked before a launch's regions are found, since those then follow the piece.
Carried values are marked after narrowing, which thus judges the whole loop and leaves only words.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.editor import Additions, map_operands
from cgra.dfg.formulas import apply, choose, compare, resize
from cgra.dfg.graph import Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.ops.table import effect, opcode
from cgra.dfg.pieces import (
    ENDED,
    FIRST,
    carried,
    is_marked,
    live_out_for,
    marks_in,
    parts_of,
    piece_count,
    reloaded,
    reloads_in,
)
from cgra.dfg.scalars import Derived, LiveIn, Scalar, const
from cgra.dfg.types import PTR, bits
from cgra.dfg.verify import type_of
from cgra.digraph import Digraph
from cgra.models.fabric import Fabric


def mark_range(dfg: Dfg, fabric: Fabric) -> Dfg:
    """The last stage that may speculate.

    A loop with an exit needs further ops to be cut, so it is first taken to fit as it is.
    """
    is_taken_to_fit = dfg.speculative and dfg.exit is not None
    dfg = replace(dfg, speculative=False)
    if is_taken_to_fit or can_run_in_pieces(dfg) or not _gains_by_cuts(dfg, fabric):
        return dfg
    if not all(_stays_in_one_array(dfg, use) for use in dfg.uses() if use.distance):
        return dfg
    outermost, *inner = dfg.counts or (_more_than_any_walk(fabric),)
    done: Scalar = FIRST
    for count in inner:
        done = apply("mul", done, count)
    dfg = map_operands(_with_reloads(dfg), partial(_at_piece_start, done))
    return replace(dfg, counts=(piece_count(outermost), *inner))


def _at_piece_start(done: Scalar, use: Operand) -> Operand:
    """The operand after `done` iterations, as far as the host can compute it."""
    source = use.source
    if isinstance(source, Counter):
        moved = apply("mul", source.steps[0], resize(FIRST, source.type))
        return replace(use, source=replace(source, start=apply("add", source.start, moved)))
    if isinstance(source, str):
        return use
    initial = (_staged(use, apply("add", done, at), at) for at in range(use.distance))
    return replace(use, initial=tuple(initial))


def _staged(use: Operand, iteration: Scalar, least: int = 0, later: Scalar | None = None) -> Scalar:
    """An operand's initial value for an iteration from `least` on, or else its `later` value."""
    value = later or use.source
    assert isinstance(value, Scalar)
    for at in reversed(range(least, use.distance)):
        value = choose(compare("eq", iteration, at), use.initial[at], value)
    return value


def _with_reloads(dfg: Dfg) -> Dfg:
    """The host loads a window's older elements again, since each would take a `mov` to get out."""
    if len(dfg.counts) > 1:
        return dfg
    groups = {array.name: array.group for array in dfg.arrays}
    stores = (node for node in dfg.nodes if effect(node.opcode) == "writes")
    written = {groups[name] for node in stores for name in node.arrays or groups}

    def can_reload(node: Node) -> bool:
        is_staged = node.predicate is None or isinstance(node.predicate.source, Scalar)
        is_constant = bool(node.arrays) and written.isdisjoint(map(groups.get, node.arrays))
        is_affine = _walks(node) and not node.operands[0].distance
        return effect(node.opcode) == "reads" and is_affine and is_staged and is_constant

    loads = {node.name: node for node in dfg.nodes if can_reload(node)}

    def changed(use: Operand) -> Operand:
        if use.distance < 2 or use.source not in loads:
            return use
        load = loads[str(use.source)]
        return replace(use, initial=tuple(_reload(load, use, at) for at in range(use.distance)))

    return map_operands(dfg, changed)


def _reload(load: Node, use: Operand, position: int) -> Scalar:
    counter = load.operands[0].source
    assert isinstance(counter, Counter)
    iteration = apply("add", FIRST, position - use.distance)
    ran = compare("sge", iteration, 0)
    if load.predicate:
        ran = apply("and", ran, _staged(load.predicate, iteration))
    address = apply("add", counter.start, apply("mul", counter.steps[0], iteration))
    # A load that is switched off gives 0.
    zero = const(use.initial[position].type, 0)
    otherwise = _staged(use, apply("add", FIRST, position), position, later=zero)
    return reloaded(choose(ran, address, const(address.type, 0)), otherwise)


def mark_carried(dfg: Dfg, fabric: Fabric) -> Dfg:
    if not can_run_in_pieces(dfg) or any(out.name == ENDED for out in dfg.live_outs):
        return dfg
    return _CarriedValues(dfg).marked()


def can_run_in_pieces(dfg: Dfg) -> bool:
    return any(map(is_marked, dfg.counts[:1]))


def _gains_by_cuts(dfg: Dfg, fabric: Fabric) -> bool:
    """Only an address that moves with the outermost level makes a piece's data smaller."""
    if dfg.host_addresses or not (fabric.memory.size or fabric.costs.dma_overlap):
        return False
    return any(_walks(node) and bool(dfg.counts or not node.predicate) for node in dfg.nodes)


def _stays_in_one_array(dfg: Dfg, value: Operand) -> bool:
    """An array may move between two pieces, and a carried pointer moves as its first value does.

    So all that it can ever be must come from one pointer. A number comes from none.
    """
    seen = set[Operand]()
    # Each operand with whether the value may be just that, and is not only computed from it.
    pending = [(value, True)]
    origins = set[frozenset[LiveIn]]()
    while pending:
        use, is_choice = pending.pop()
        source = use.source
        pending += [(Operand(each), True) for each in use.initial if use not in seen]
        if not isinstance(source, str):
            scalar = source.start if isinstance(source, Counter) else source
            live_ins = (each for each in parts_of([scalar]) if isinstance(each, LiveIn))
            pointers = frozenset(each for each in live_ins if each.type == PTR)
            origins |= {pointers} if pointers or is_choice else set()
        elif use not in seen and not is_access(node := dfg.by_name[source]):
            operands = (each for each in node.operands if bits(type_of(dfg, each)) == bits(PTR))
            if bits(node.opcode.type) == bits(PTR):
                pending += [(each, node.opcode.name == "select") for each in operands]
        seen.add(use)
    return len(origins) <= 1


def _walks(node: Node) -> bool:
    if not is_access(node):
        return False
    address = node.operands[0].source
    return isinstance(address, Counter) and address.steps[0] != const(address.steps[0].type, 0)


def _more_than_any_walk(fabric: Fabric) -> Scalar:
    """The count for a loop that has none. Its access would have left any array by then.

    It is no more than a model without a loop counter can count to.
    """
    return const("i64", 1 << min(fabric.width, 29) if fabric.width < 64 else 1 << 32)


class _CarriedValues:
    """Gives each initial value a mark, and a live-out with its value for the next piece."""

    def __init__(self, dfg: Dfg) -> None:
        self._dfg = dfg
        self._new = Additions(dfg)
        self._new.place = next((node.place for node in dfg.nodes if node.place), "")
        # By a source and its initial values from the marked one on.
        self._marks: dict[Operand, Derived] = {}
        edges = ((edge.source, edge.target) for edge in dfg.edges())
        self._before_exit = Digraph(dfg.by_name, edges).reaching(dfg.exit) if dfg.exit else set()

    def marked(self) -> Dfg:
        dfg = map_operands(self._dfg, self._resumed)
        live_outs = (*dfg.live_outs, *self._live_outs())
        return self._new.into(replace(dfg, live_outs=live_outs))

    def _resumed(self, use: Operand) -> Operand:
        source = use.source
        # Narrowing may have joined such an operand to a carried copy of it, which has no mark yet.
        if isinstance(source, Scalar) and all(marks_in([each]) for each in use.initial):
            return use
        rests = (use.initial[at:] for at in range(use.distance))
        return replace(use, initial=tuple(self._mark(Operand(source, len(r), r)) for r in rests))

    def _mark(self, use: Operand) -> Scalar:
        if reloads_in(use.initial[:1]):
            return use.initial[0]
        return self._marks.setdefault(use, carried(use.initial[0], len(self._marks)))

    def _live_outs(self) -> Iterator[LiveOut]:
        for use, mark in list(self._marks.items()):
            # What the last iteration would have handed on, had there been another.
            last = self._resumed(Operand(use.source, use.distance - 1, use.initial[1:]))
            yield self._live_out(live_out_for(mark), last)
        if self._dfg.exit is not None:
            yield self._live_out(ENDED, Operand(self._dfg.exit))

    def _live_out(self, name: str, value: Operand) -> LiveOut:
        """A tapped op waits for the exit of the iteration before, so the exit must not need it."""
        type = type_of(self._dfg, value)
        if value.source in self._before_exit:
            value = self._new.op(opcode("mov", type), value)
        return LiveOut(name, f"i{bits(type)}", value)
