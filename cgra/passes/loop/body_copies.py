"""Which of the source's iterations each copy of a loop's body does, and when it is idle.

A CPU runs an unrolled loop's left-over iterations in a second loop. An array would need a second
configuration for that, so here the one loop starts early and predicates switch off the surplus
copies. Six iterations, unrolled by four, run as:

    iteration 0:   idle  idle  0  1
    iteration 1:   2     3     4  5

A position counts through this table row by row, idle entries included.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from cgra.dfg.edit.editor import Additions
from cgra.dfg.edit.rows import index, tested
from cgra.dfg.edit.staged_immediates import pick, staged
from cgra.dfg.formulas import FALSE, TRUE, apply, choose, compare, resize
from cgra.dfg.graph import Operand
from cgra.dfg.levels import LevelTest
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar, const


@dataclass(frozen=True)
class BodyCopies:
    """The assignment of the source's iterations to `factor` copies of the body.

    Copy j of iteration i does iteration `i * factor + j - idle` of the source's innermost level.
    """

    factor: int
    # The trip counts of the new loop.
    counts: tuple[Scalar, ...]
    # The number of idle positions may depend on live-ins, but is at most `most_idle`.
    idle: Scalar
    most_idle: int
    # Whether copies 1 and 2, 3 and 4 and so on are idle together.
    paired: bool = False
    # The test that the last iteration runs only copy 0.
    tail: Scalar = FALSE
    # Nodes that also run in so many idle iterations, and are read as they stand there.
    early: Mapping[str, int] = field(default_factory=dict)
    # Nodes that become the test that their copy is not idle.
    flags: Collection[str] = ()

    def has_begun(self, copy: int, new: Additions) -> Operand:
        """False while the copy is idle before the source's first iteration."""
        if self.paired and copy > 0 and copy % 2 == 0:
            # A pair shares one predicate, so that `widen-accesses` can join its accesses.
            copy -= 1
        if copy >= self.most_idle:
            return Operand(TRUE)
        if len(self.counts) > 1:
            return self.level_test(LevelTest("from", len(self.counts) - 1), copy, new)
        positions = range(copy, self.most_idle, self.factor)
        return staged([*(compare("ule", self.idle, position) for position in positions), TRUE])

    def runs(self, copy: int, new: Additions) -> Operand:
        """False whenever the copy is idle. One op, an iteration ahead, serves all of the tail."""
        begun = self.has_begun(copy, new)
        if not copy or self.tail == FALSE:
            return begun
        full = apply("sub", self.counts[0], resize(self.tail, "i64"))
        more = new.op(opcode("icmp", "i1", "i64", "ne"), index(1, start=1), Operand(full))
        first = apply("and", begun.initial[0] if begun.initial else TRUE, compare("ne", full, 0))
        return Operand(more.source, 1, (first,))

    def level_test(self, test: LevelTest, copy: int, new: Additions) -> Operand:
        """A test of the source's nest, as this copy makes it. It is false in an idle copy.

        Where copies may be idle, `first` must be of the innermost level.
        """
        factor = self.factor
        position = apply("add", test.column, self.idle)
        is_in_copy: Scalar = TRUE
        if test.kind == "last":
            is_in_copy = TRUE if copy == factor - 1 else FALSE
        elif test.kind == "from":
            rounded_up = apply("add", position, factor - 1 - copy)
            test = test._replace(column=apply("udiv", rounded_up, factor))
        elif test.kind == "first" and self.most_idle < factor:
            is_in_copy = compare("eq", self.idle, copy)
        else:
            is_in_copy = compare("eq", apply("urem", position, factor), copy)
            test = LevelTest("at", test.level, apply("udiv", position, factor))
        if is_in_copy == FALSE:
            return Operand(FALSE)
        holds = tested(test.simplest(self.counts), new)
        if is_in_copy == TRUE:
            return holds
        return new.op(opcode("and", "i1"), holds, Operand(is_in_copy))

    def value_at(self, values: tuple[Scalar, ...], position: int) -> Scalar:
        """The value for the source's iteration `position - idle`, or the nearest that there is."""
        idles = range(self.most_idle + 1)
        return pick(self.idle, [values[min(max(position - i, 0), len(values) - 1)] for i in idles])


def unrolled(counts: tuple[Scalar, ...], factor: int) -> BodyCopies:
    if not counts:
        return BodyCopies(factor, (), const("i64", 0), 0)
    last = apply("sub", counts[-1], 1)
    idle = apply("sub", const("i64", factor - 1), apply("urem", last, factor))
    count = apply("add", apply("udiv", last, factor), 1)
    return BodyCopies(factor, (*counts[:-1], count), idle, _at_most(idle, factor - 1))


def unrolled_in_pairs(trips: Scalar, factor: int) -> BodyCopies:
    """For a single loop and an odd factor. An odd left-over iteration goes last, on its own."""
    left = apply("urem", trips, factor)
    even = apply("and", left, -2)
    tail = compare("ne", apply("and", left, 1), 0)
    has_head = compare("ne", even, 0)
    idle = choose(has_head, apply("sub", const("i64", factor), even), const("i64", 0))
    extra = apply("add", resize(has_head, "i64"), resize(tail, "i64"))
    count = apply("add", apply("udiv", trips, factor), extra)
    return BodyCopies(factor, (count,), idle, _at_most(idle, factor - 2), paired=True, tail=tail)


def started_early(
    counts: tuple[Scalar, ...], early: Mapping[str, int], flags: Collection[str]
) -> BodyCopies:
    """One copy, with enough idle iterations for the `early` nodes to fetch the first values."""
    return replace(padded(counts, max(early.values())), early=early, flags=flags)


def padded(counts: tuple[Scalar, ...], idle: int) -> BodyCopies:
    """One copy, with so many idle iterations at the start of each row."""
    return BodyCopies(1, (*counts[:-1], apply("add", counts[-1], idle)), const("i64", idle), idle)


def _at_most(idle: Scalar, bound: int) -> int:
    return idle.bits if isinstance(idle, Const) else bound
