"""Runs a lowered graph in pieces of given lengths, as a host would, but with no scratchpad."""

from dataclasses import fields, is_dataclass, replace

from cgra.dfg.graph import FOR_NEXT_PIECE
from cgra.dfg.interpret import interpret
from cgra.dfg.manifest import parameters
from cgra.dfg.pieces import (
    ENDED,
    FIRST,
    count_mark,
    is_carried,
    is_marked,
    live_out_for,
    reloads_in,
)
from cgra.dfg.scalars import Derived, const, scalar_value
from cgra.dfg.supplied import with_defaults
from cgra.dfg.types import size
from cgra.sim.launch import copy_of
from cgra.sim.numpy_engine.engine import NumpyEngine


def piece_count_of(lowered):
    """None unless the graph can run in pieces."""
    return count_mark((*lowered.counts, *parameters(lowered)))


def in_piece(item, case, first, count, handed):
    """A graph or scalars with a piece's values. `handed` are the last one's live-outs, by name."""

    def changed(item):
        if is_marked(item) and is_carried(item):
            word = handed.get(live_out_for(item))
            return changed(item.operands[0]) if word is None else const(item.type, word)
        if is_marked(item):
            return const("i64", first if item == FIRST else count)
        place = reloads_in([item]).get(item) if isinstance(item, Derived) and item.flags else None
        if place and (address := scalar_value(changed(place), case.live_ins)):
            data = list(case.memory.values())[address // 4096 - 1][address % 4096 :]
            return const(item.type, int.from_bytes(data[: size(item.type)], "little"))
        if type(item) is tuple:
            return tuple(map(changed, item))
        if is_dataclass(item):
            return replace(item, **{f.name: changed(getattr(item, f.name)) for f in fields(item)})
        return item

    return changed(item)


def run_in_pieces(case, lowered, lengths, run_piece):
    """`run_piece(first, count, handed)` gives the live-outs by name. Returns how often it ran."""
    total = scalar_value(piece_count_of(lowered), case.live_ins)
    first = pieces = 0
    handed = {}
    while first < total and not handed.get(ENDED):
        count = min(next(lengths), total - first)
        handed = run_piece(first, count, handed)
        first += count
        pieces += 1
    return pieces


def outcome_in_pieces(case, lowered, lengths):
    """Like `Case.outcome`, with the number of pieces too."""
    segments = case.segments()
    results = []

    def interpreted(*piece_values):
        piece = in_piece(replace(lowered, assumptions=()), case, *piece_values)
        own = [out for out in piece.live_outs if out.name.startswith(FOR_NEXT_PIECE)]
        # As results, the interpreter gives their values. They stand before any upper word.
        shown = [replace(out, name=f"handed{at}") for at, out in enumerate(own)]
        others = [out for out in piece.live_outs[len(piece.results) :] if out not in own]
        piece = replace(piece, live_outs=(*piece.results, *shown, *others))
        run = interpret(piece, case.live_ins, segments, max_iterations=1000)
        assert run.fault is None, run.fault
        results[:] = run.live_outs[: len(lowered.results)]
        return dict(zip((out.name for out in own), run.live_outs[len(results) :], strict=True))

    pieces = run_in_pieces(case, lowered, lengths, interpreted)
    return (None, tuple(results), [segment.data.tobytes() for segment in segments]), pieces


def check_simulation_in_pieces(placed, lengths):
    """The array leaves the same memory and results in pieces as in one launch."""
    lowered = placed.lowered
    engine = NumpyEngine(placed.fabric, placed.configuration)
    whole = copy_of(placed.launch)
    cut = copy_of(placed.launch)
    (expected,) = engine.run([whole])
    outcomes = []

    def simulated(*piece_values):
        regions = replace(lowered, regions=in_piece(lowered.regions, placed.case, *piece_values))
        live_ins = with_defaults(regions, placed.case.live_ins)
        counts, words = (
            tuple(
                scalar_value(each, live_ins)
                for each in in_piece(scalars, placed.case, *piece_values)
            )
            for scalars in (lowered.counts, parameters(lowered))
        )
        outcomes[:] = engine.run([replace(cut, counts=counts, parameters=words)])
        assert outcomes[0].fault is None, outcomes[0].fault
        names = (out.name for out in lowered.live_outs)
        return dict(zip(names, outcomes[0].live_outs, strict=True))

    pieces = run_in_pieces(placed.case, lowered, lengths, simulated)
    results = len(lowered.results)
    assert outcomes[0].live_outs[:results] == expected.live_outs[:results], "the pieces differ"
    for one, other in zip(whole.segments, cut.segments, strict=True):
        assert one.data.tobytes() == other.data.tobytes(), "the pieces differ in memory"
    return pieces
