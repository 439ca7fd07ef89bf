"""Counters as words: a phi for each level at which one moves, or else a column's pointer."""

from collections.abc import Sequence

from cgra.codegen.words.alignment import split_offset
from cgra.codegen.words.word import PointerStream, ProgramWord, ValueBuilder, wrapped
from cgra.dfg.edit.rows import scalar_forms
from cgra.dfg.formulas import apply, resize
from cgra.dfg.graph import Counter, Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Scalar
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import WORD_BYTES, Mnemonic, fits_immediate


class WordCounters:
    """The counters of a nest whose levels are jammed by `factors`.

    A `copy` says how far ahead of the first it is at each level.
    """

    def __init__(
        self, dfg: Dfg, factors: Sequence[int], builder: ValueBuilder, fabric: Fabric
    ) -> None:
        self._builder = builder
        self._fabric = fabric
        self._factors = factors
        self._form = scalar_forms(dfg).invariant
        self.counts = tuple(
            apply("udiv", count, factor) if factor > 1 else count
            for count, factor in zip(dfg.counts, factors, strict=False)
        )
        # The first column's pointers are kept for the launch block.
        self._free_streams = dict.fromkeys((Mnemonic.LWD, Mnemonic.SWD), fabric.cols - 1)

    def word(self, counter: Counter, copy: Sequence[int], depth: int) -> ProgramWord:
        """Its value inside `depth` loops. Those that differ by a constant share the outer phis."""
        builder = self._builder
        *outer, innermost = map(builder.given, self._steps(counter))
        start, offset = split_offset(counter.start, WORD_BYTES) if outer else (counter.start, 0)
        word = builder.given(start)
        for level, step in enumerate(outer[:depth], 1):
            word = builder.induction(level, word, step)
        word = builder.op(Mnemonic.SADD, word, offset)
        for step_of_one, ahead in zip(counter.steps, copy, strict=True):
            word = builder.op(Mnemonic.SADD, word, builder.given(apply("mul", step_of_one, ahead)))
        return builder.induction(depth, word, innermost) if depth > len(outer) else word

    def remaining(self, level: int) -> ProgramWord:
        """The iterations of a loop that are still to come after this one."""
        builder = self._builder
        first = builder.given(resize(apply("sub", self.counts[level - 1], 1), "i32"))
        return builder.induction(level, first, builder.constant(-1))

    def stream(self, op: Mnemonic, counter: Counter, copy: Sequence[int]) -> PointerStream | None:
        """None unless one is free, and the address moves evenly: no op can set a pointer."""
        assert self._fabric.sequencer is not None
        steps = self._steps(counter)
        if not self._free_streams[op] or not isinstance(steps[-1], Const):
            return None
        step = wrapped(steps[-1].bits)
        allowed = step == WORD_BYTES or self._fabric.sequencer.any_stream_step
        if not (step and allowed and fits_immediate(step, self._fabric.immediate_bits)):
            return None
        form = self._form
        for outer, inner, count in zip(steps, steps[1:], self.counts[1:], strict=False):
            if (form(outer) - form(inner) * form(count)).wrapped(counter.type).terms:
                return None
        start = counter.start
        for step_of_one, ahead in zip(counter.steps, copy, strict=True):
            start = apply("add", start, apply("mul", step_of_one, ahead))
        self._free_streams[op] -= 1
        return PointerStream(op, start, step)

    def _steps(self, counter: Counter) -> list[Scalar]:
        pairs = zip(counter.steps, self._factors, strict=True)
        return [apply("mul", step, factor) for step, factor in pairs]
