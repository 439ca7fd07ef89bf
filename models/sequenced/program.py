"""What is loaded into a sequenced array to run one loop, and what a launch lays out for it.

The host cannot reach the PEs' registers. So it fills a *launch block* in memory, and points each
column's two streams into that block or at an array. The block has the inputs, then a word for each
live-out, and last a *spare word*, at which an access goes when its predicate is false.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from cgra.dfg.scalars import Scalar
from cgra.models.sequenced.instructions import PeInstruction, decode


@dataclass(frozen=True)
class LaunchWord:
    """A word that the host writes: a launch parameter, plus the block's address if `in_block`."""

    parameter: int
    in_block: bool = False

    def value(self, parameters: Sequence[int], block: int) -> int:
        return (parameters[self.parameter] + (block if self.in_block else 0)) % 2**32


@dataclass(frozen=True)
class SequencedProgram:
    """A whole program, from set-up to exit, and how to launch it.

    `words` has each instruction's word for each PE, row by row. The host computes `parameters`
    from the live-ins. `live_outs` are the addresses at which it finds those. The pointers are by
    column, and None where the program uses no such stream. The rest only serves reports: each run
    of an instruction ends so many `iterations` of the innermost loop, and `parts` says what it
    belongs to, such as `kernel`.
    """

    words: tuple[tuple[int, ...], ...]
    parameters: tuple[Scalar, ...] = ()
    inputs: tuple[LaunchWord, ...] = ()
    live_outs: tuple[LaunchWord, ...] = ()
    read_pointers: tuple[LaunchWord | None, ...] = ()
    write_pointers: tuple[LaunchWord | None, ...] = ()
    iterations: tuple[int, ...] = ()
    parts: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return len(self.words)

    @property
    def ii(self) -> int:
        """The instructions of the innermost loop's kernel."""
        return self.parts.count("kernel")

    @property
    def block_words(self) -> int:
        return len(self.inputs) + len(self.live_outs) + 1

    @property
    def instructions(self) -> list[list[PeInstruction]]:
        return [[decode(word) for word in row] for row in self.words]

    @property
    def kernel_use(self) -> float:
        """The share of the kernel's words that are no NOP."""
        rows = [row for row, part in zip(self.words, self.parts, strict=True) if part == "kernel"]
        return fmean(word != 0 for row in rows for word in row)

    @property
    def outline(self) -> str:
        """As in `9 instructions: 4 set-up, 2 kernel, 3 epilogue`."""
        parts = ", ".join(f"{count} {part}" for part, count in Counter(self.parts).items())
        return f"{self.length} instructions: {parts}"

    def listing(self) -> list[str]:
        """A line for each instruction, with each busy PE's row, column and op."""
        lines = []
        for number, (row, part) in enumerate(zip(self.words, self.parts, strict=True)):
            places = (divmod(pe, len(self.read_pointers)) for pe in range(len(row)))
            ops = [
                f"{r},{c}: {decode(word)}" for (r, c), word in zip(places, row, strict=True) if word
            ]
            lines.append(f"{number:2} {part:10} {' | '.join(ops)}".rstrip())
        return lines
