"""Proposes `specialise` for the sizes that keep one value throughout a run.

A copy of the kernel notes, whenever it reaches an outermost loop, which bits of each size it has
seen set and which clear. A size is constant if no bit was both.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cgra.frontend.cfg import Cfg, Loop
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.nest.sizes import Sizes
from cgra.nest.transform.specialise import specialise_call

_PROBE = """
define internal void @cgra.note_bits(ptr %set, ptr %clear, i64 %value) {
entry:
  %set.before = load volatile i64, ptr %set
  %set.now = or i64 %set.before, %value
  store volatile i64 %set.now, ptr %set
  %inverse = xor i64 %value, -1
  %clear.before = load volatile i64, ptr %clear
  %clear.now = or i64 %clear.before, %inverse
  store volatile i64 %clear.now, ptr %clear
  ret void
}
"""


class _SizeName(NamedTuple):
    """What a step knows a size by: its loop's line in the kernel function, and its own name."""

    line: int
    name: str


class SizeProbes:
    """Edits the function of `cfg` to watch the sizes of these outermost loops.

    A run of `ir` fills so many `words`, which start as 0. `place` gives a word's pointer.
    """

    def __init__(self, cfg: Cfg, loops: Mapping[Loop, Sizes], place: Callable[[int], str]) -> None:
        self._place = place
        self._numbers: dict[_SizeName, int] = {}
        self._probes = 0
        for loop, sizes in loops.items():
            if frames := cfg.frames(loop):
                code = cfg.blocks[cfg.preheader(loop)].instructions
                for name, values in sizes.items():
                    for value in values:
                        code[-1:-1] = self._probe(_SizeName(frames[-1].line, name), value)
        self.words = 2 * len(self._numbers)
        self.ir = str(cfg.program.module) + _PROBE

    def steps(self, words: Sequence[int]) -> list[str]:
        constants = defaultdict[int, dict[str, int]](dict)
        for (line, name), number in self._numbers.items():
            set_bits, clear_bits = words[2 * number : 2 * number + 2]
            if set_bits == ~clear_bits:
                constants[line][name] = set_bits
        return [specialise_call(values, line) for line, values in constants.items()]

    def _probe(self, size: _SizeName, value: Value) -> list[IrInstruction]:
        word = 2 * self._numbers.setdefault(size, len(self._numbers))
        self._probes += 1
        frozen = f"%cgra.frozen.{self._probes}"
        wide = f"%cgra.wide.{self._probes}"
        cast = "bitcast" if value.type == "i64" else "sext"
        lines = (
            f"{frozen} = freeze {value}",
            f"{wide} = {cast} {value.type} {frozen} to i64",
            f"call void @cgra.note_bits({self._place(word)}, {self._place(word + 1)}, i64 {wide})",
        )
        return list(map(IrInstruction, lines))
