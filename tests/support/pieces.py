"""Runs a lowered graph in pieces of given lengths, as a host would, but in the interpreter."""

from dataclasses import fields, is_dataclass, replace

from cgra.dfg.graph import FOR_NEXT_PIECE
from cgra.dfg.interpret import interpret
from cgra.dfg.manifest import parameters
from cgra.dfg.pieces import ENDED, FIRST, count_mark, is_carried, is_marked, live_out_for
from cgra.dfg.scalars import const, scalar_value


def piece_count_of(lowered):
    """None unless the graph can run in pieces."""
    return count_mark((*lowered.counts, *parameters(lowered)))


def piece_of(lowered, first, count, handed):
    """The graph of one piece. `handed` has the live-outs of the piece before, by name."""

    def changed(item):
        if is_marked(item) and is_carried(item):
            word = handed.get(live_out_for(item))
            return changed(item.operands[0]) if word is None else const(item.type, word)
        if is_marked(item):
            return const("i64", first if item == FIRST else count)
        if type(item) is tuple:
            return tuple(map(changed, item))
        if is_dataclass(item):
            return replace(item, **{f.name: changed(getattr(item, f.name)) for f in fields(item)})
        return item

    return changed(replace(lowered, assumptions=()))


def outcome_in_pieces(case, lowered, lengths):
    """Like `Case.outcome`, with the number of pieces too."""
    segments = case.segments()
    total = scalar_value(piece_count_of(lowered), case.live_ins)
    first = pieces = 0
    handed = {}
    while first < total and not handed.get(ENDED):
        count = min(next(lengths), total - first)
        piece = piece_of(lowered, first, count, handed)
        own = [out for out in piece.live_outs if out.name.startswith(FOR_NEXT_PIECE)]
        # As results, the interpreter gives their values. They stand before any upper word.
        shown = [replace(out, name=f"handed{at}") for at, out in enumerate(own)]
        others = [out for out in piece.live_outs[len(piece.results) :] if out not in own]
        piece = replace(piece, live_outs=(*piece.results, *shown, *others))
        run = interpret(piece, case.live_ins, segments, max_iterations=1000)
        assert run.fault is None, run.fault
        results = run.live_outs[: len(lowered.results)]
        handed = dict(zip((out.name for out in own), run.live_outs[len(results) :], strict=True))
        first += count
        pieces += 1
    return (None, results, [segment.data.tobytes() for segment in segments]), pieces
