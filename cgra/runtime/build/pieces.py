"""The host's loop over the pieces of one launch, which `support_pieces.c` sizes.

Each turn is a launch like any other, in which the graph's marks have the piece's values. A carried
value is kept as its distance from the loop's own initial value. That is 0 before the first piece,
and it lets a pointer follow its array if that moves in the scratchpad.
"""

from collections.abc import Callable
from functools import reduce

from cgra.dfg.manifest import Manifest
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import Const
from cgra.dfg.pieces import (
    ENDED,
    FIRST,
    count_mark,
    is_carried,
    live_out_for,
    marks_in,
    parts_of,
    reloads_in,
    whole,
)
from cgra.dfg.scalars import Derived, Scalar, emit_word
from cgra.dfg.types import size

# The values of scalars that have been emitted.
Known = dict[Scalar, str]

PIECE_DECLARATIONS = (
    "declare i64 @cgra_cut(i64, ptr, ptr, i64, i64, i64, i64, i64, i64)",
    "declare void @cgra_resume(i64)",
    "declare i64 @cgra_reload(i64, i64, i64)",
    "declare void @cgra_end_pieces()",
)


def can_be_cut(manifest: Manifest) -> bool:
    """Whether a shorter piece has other regions."""
    return count_mark(manifest.region_words) is not None


def range_marks(manifest: Manifest, first: str, count: str) -> Known:
    return {FIRST: first, _count_of(manifest): count}


def _count_of(manifest: Manifest) -> Derived:
    """A model with no loop counter has no counts, but the regions still do."""
    mark = count_mark(manifest.region_words)
    assert mark is not None
    return mark


class PieceLoop:
    """Emits the parts of that loop, in the order of its methods.

    `describer` is a function of `ins`, `first` and `count` that writes a piece's region words.
    """

    def __init__(self, out: Emitter, index: int, manifest: Manifest, describer: str) -> None:
        self._out = out
        self._index = index
        self._manifest = manifest
        self._describer = describer
        self._done = self._variable()
        carried = filter(is_carried, marks_in(manifest.parameters))
        self._distances = {mark: self._variable() for mark in carried}
        self._may_end = any(each.name == ENDED for each in manifest.live_outs)
        self._reloaded: Known = {}
        self._first = ""
        self._count = ""
        self._total = ""

    def choose(self, known: Known) -> None:
        """Sizes the next piece, and writes its region words."""
        out = self._out
        self._total = emit_word(out, _count_of(self._manifest), known)
        inner = [emit_word(out, count, known) for count in self._manifest.counts[1:]]
        self._first = out.value(f"load i64, ptr {self._done}")
        left = out.value(f"sub i64 {self._total}, {self._first}")
        row = reduce(lambda a, b: out.value(f"mul i64 {a}, {b}"), inner, "1")
        given = self._first, left, row, self._exchanged(), self._fixed(), int(self._may_end)
        numbers = ", ".join(f"i64 {each}" for each in given)
        arguments = f"i64 {self._index}, ptr {self._describer}, ptr %ins, {numbers}"
        self._count = out.value(f"call i64 @cgra_cut({arguments})")
        self._reload(known | range_marks(self._manifest, self._first, self._count))

    def resume(self, known: Known) -> Known:
        """Once the piece's data is staged, gives the marks' values. `known` has none of them."""
        out = self._out
        out.do(f"call void @cgra_resume(i64 {self._first})")
        values = range_marks(self._manifest, self._first, self._count) | self._reloaded
        for mark, distance in self._distances.items():
            moved = out.value(f"load i64, ptr {distance}")
            word = out.value(f"add i64 {self._initial(mark, known)}, {moved}")
            values[mark] = out.from_word(word, mark.type)
        return values

    def repeat(self, label: str, known: Known, live_out: Callable[[str], str] | None) -> None:
        """Goes back to the label unless the launch is over. A profile has no `live_out` to read."""
        out = self._out
        done = out.value(f"add i64 {self._first}, {self._count}")
        out.do(f"store i64 {done}, ptr {self._done}")
        is_over = out.value(f"icmp eq i64 {done}, {self._total}")
        if live_out:
            for mark, distance in self._distances.items():
                last = live_out(live_out_for(mark))
                moved = out.value(f"sub i64 {last}, {self._initial(mark, known)}")
                out.do(f"store i64 {moved}, ptr {distance}")
            if self._may_end:
                is_over = out.value(f"or i1 {is_over}, {out.from_word(live_out(ENDED), 'i1')}")
        out.do(f"br i1 {is_over}, label %over, label %{label}")
        out.label("over")
        out.do("call void @cgra_end_pieces()")

    def _reload(self, known: Known) -> None:
        """`known` has the host's addresses, and the piece's range."""
        out = self._out
        for value, address in reloads_in(self._manifest.parameters).items():
            place, otherwise = (emit_word(out, each, known) for each in (address, value))
            arguments = f"i64 {place}, i64 {size(value.type)}, i64 {otherwise}"
            word = out.value(f"call i64 @cgra_reload({arguments})")
            self._reloaded[value] = out.from_word(word, value.type)

    def _initial(self, mark: Derived, known: Known) -> str:
        return emit_word(self._out, whole(mark), known)

    def _exchanged(self) -> int:
        """How many values a further piece is told anew. The host computes or reads each first."""
        manifest = self._manifest
        written = (*manifest.region_words, *manifest.counts, *manifest.parameters)
        changing = {*marks_in(written), *manifest.layout}
        return sum(not changing.isdisjoint(parts_of([each])) for each in written)

    def _fixed(self) -> int:
        """How many region words stand in the loop's table, unless the launch is cut."""
        words = self._manifest.region_words
        return sum(isinstance(whole(each), Const) and whole(each) != each for each in words)

    def _variable(self) -> str:
        slot = self._out.value("alloca i64")
        self._out.do(f"store i64 0, ptr {slot}")
        return slot
