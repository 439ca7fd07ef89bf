"""Instructions before they are linked, and a placed loop as the level round it sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cgra.codegen.words.word import PointerStream, ProgramWord
from cgra.models.sequenced.instructions import PeInstruction


@dataclass(frozen=True)
class CodeLine:
    """One instruction of the whole array, by PE. A branch's target counts from this line.

    It belongs to the loop at `level`, and each run of it ends so many `iterations` of the
    innermost. `given` has what PEs load from the launch block, and `results` which live-out they
    store there.
    """

    instructions: Mapping[int, PeInstruction]
    level: int
    part: str
    iterations: int = 0
    given: Mapping[int, ProgramWord] = field(default_factory=dict)
    results: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class InnerLoop:
    """A loop's code, and what the level round it has to do.

    Before it, each location in `expected` needs its word. So do those in `resident`, which the loop
    leaves as they are. `effects` are the accesses of its prologue and epilogue, which together do
    `peeled` iterations. If `skip` is taken, that is all. `lasts` says what each word of origin LAST
    now is. `columns` has the column of each stream.
    """

    lines: Sequence[CodeLine]
    expected: Mapping[int, ProgramWord]
    resident: Mapping[int, ProgramWord]
    overwritten: frozenset[int]
    effects: Sequence[ProgramWord]
    peeled: int
    skip: ProgramWord | None
    lasts: Mapping[ProgramWord, ProgramWord]
    columns: Mapping[PointerStream, int]
