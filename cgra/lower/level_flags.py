"""The flags that say when a level of a nest starts again.

The plain way is a countdown that reloads itself, but its recurrence has two ops and so allows
only II 2. Where the word is wide enough, a phase accumulator does it in one: it adds 1/period in
fixed point, and the level ends whenever the sum wraps.
"""

from functools import reduce

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.edit.editor import Additions, substitute
from cgra.dfg.edit.rows import index_comparison, replace_level_tests, tested
from cgra.dfg.formulas import TRUE, all_of, apply, compare, product_fits, resize
from cgra.dfg.graph import Assumption, Dfg, Node, Operand
from cgra.dfg.levels import LevelTest, level_tests
from cgra.dfg.ops.table import opcode
from cgra.dfg.pieces import whole
from cgra.dfg.scalars import Scalar, const
from cgra.dfg.types import mask


def compare_indices(dfg: Dfg) -> Dfg:
    """Leaves only `first` and `last`. The others need an index, which has yet to be narrowed."""

    def plain(test: LevelTest, new: Additions) -> Operand | None:
        if not test.is_on_index:
            return None
        if test == LevelTest("from", test.level, const("i64", 1)):
            first = tested(LevelTest("first", test.level), new)
            return new.op(opcode("xor", "i1"), first, Operand(TRUE))
        return index_comparison(test, new)

    return replace_level_tests(dfg, plain)


class LevelFlags:
    """The flag of each level, made on demand. They go into `new`, and rest on `assumptions`."""

    def __init__(self, affine: Affine, new: Additions, width: int) -> None:
        self._affine = affine
        self._new = new
        self._width = width
        self._word = f"i{width}"
        self._ends: dict[int, Operand] = {}
        self.assumptions: list[Assumption] = []

    def in_place_of_tests(self, dfg: Dfg) -> Dfg:
        """The graph with flags for its `first` and `last`, which thus need no index."""
        flags = {
            name: self.start(test.level) if test.kind == "first" else self.end(test.level)
            for name, test in level_tests(dfg).items()
        }
        return substitute(dfg, flags)

    def start(self, level: int) -> Operand:
        """True in the first iteration of each run of this level."""
        return Operand(self.end(level).source, 1, (TRUE,))

    def end(self, level: int) -> Operand:
        """True in the last iteration of each run of this level."""
        if level not in self._ends:
            period, total = self._period(level), whole(self._period(0))
            fits = product_fits(period, total, signed=False)
            fits_word = compare("ule", apply("mul", period, total), mask(self._word))
            if self._width == 64:
                self.assumptions.append(Assumption(fits, "the nest is not too long to count"))
                self._ends[level] = self._by_phase(period)
            elif all_of([fits, fits_word]) == TRUE:
                self._ends[level] = self._by_phase(period)
            else:
                self.assume_countable(level, step=1)
                self._ends[level] = self._by_countdown(period)
        return self._ends[level]

    def assume_countable(self, level: int, step: int) -> None:
        """That a word, moving by `step`, has no value twice in one run of the level."""
        if self._width < 64:
            most = (1 << self._width) // step
            text = f"it has at most {most:,} iterations, all that {self._width} bits can count"
            self.assumptions.append(Assumption(compare("ule", self._period(level), most), text))

    def _period(self, level: int) -> Scalar:
        return reduce(lambda a, b: apply("mul", a, b), self._affine.dfg.counts[level:])

    def _by_phase(self, period: Scalar) -> Operand:
        """The rounding error stays below one step while period * iterations fits the word."""
        word = self._word
        below = resize(apply("udiv", const("i64", mask(word)), period), word)
        phase = self._new.accumulator(word, const(word, 0), Operand(apply("add", below, 1)))
        return self._new.op(opcode("icmp", "i1", word, "ule"), phase, Operand(below))

    def _by_countdown(self, period: Scalar) -> Operand:
        word = self._word
        new = self._new
        name = new.names.fresh("select")
        full = resize(period, word)
        before = Operand(name, 1, (full,))
        ends = new.op(opcode("icmp", "i1", word, "eq"), before, Operand(const(word, 1)))
        less = new.op(opcode("add", word), before, Operand(const(word, -1)))
        operands = ends, Operand(full), less
        new.nodes.append(Node(name, opcode("select", word), operands, place=new.place))
        return ends
