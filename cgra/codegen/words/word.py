"""Values of one machine word, and the nested loops that are made of them.

This is static single assignment with structured control. A word's `level` counts the loops in
which it changes, and it is computed at just that level, so invariant code leaves a loop by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import signed_value
from cgra.models.sequenced.instructions import STORES, Mnemonic

WORD_BITS = 32


class Origin(Enum):
    """How a word comes about, where no op makes it."""

    CONSTANT = auto()
    # The host computes its scalar.
    GIVEN = auto()
    # The address of the launch block's spare word.
    SPARE = auto()
    # Its operand in a loop's first iteration, and from then on what `next` was in the one before.
    PHI = auto()
    # Its operand in the last iteration of the loop inside.
    LAST = auto()
    # The loop inside leaves it in the location `number`.
    LEFT = auto()


@dataclass(frozen=True, eq=False)
class PointerStream:
    """The addresses of an access that uses a column's pointer: from `start` on, `step` apart."""

    op: Mnemonic
    start: Scalar
    step: int


@dataclass(frozen=True)
class Effect:
    """What keeps an access in its place.

    Two that may meet run in the order of their ranks. They may if they share a stream, or if one
    is a store and they share one of `groups`. `after` says on which side of an inner loop it is.
    """

    groups: frozenset[str] = frozenset()
    rank: tuple[int, ...] = ()
    after: bool = False
    stream: PointerStream | None = None


@dataclass(eq=False, repr=False)
class ProgramWord:
    """One value, or a store or branch. A select's third operand is the one whose flags it tests."""

    op: Mnemonic | Origin
    operands: tuple[ProgramWord, ...] = ()
    level: int = 0
    number: int = 0
    scalar: Scalar | None = None
    next: ProgramWord | None = None
    effect: Effect | None = None

    @property
    def constant(self) -> int | None:
        return self.number if self.op is Origin.CONSTANT else None


@dataclass
class WordLoop:
    """One level of a nest: its accesses that must run, and the branch that repeats it.

    Level 0 is the program itself, and has no branch.
    """

    effects: list[ProgramWord] = field(default_factory=list)
    branch: ProgramWord | None = None


@dataclass(frozen=True)
class WordNest:
    """A whole program in words. `loops` are by level.

    `orders` are the innermost loop's: an access, one that follows it, and the iterations between.
    `counts` has each loop's trip count, if it has one. With `may_exit`, a test can end it sooner.
    """

    name: str
    builder: ValueBuilder
    loops: tuple[WordLoop, ...]
    orders: tuple[tuple[ProgramWord, ProgramWord, int], ...]
    live_outs: tuple[ProgramWord, ...]
    counts: tuple[Scalar, ...]
    may_exit: bool

    @property
    def depth(self) -> int:
        return len(self.loops) - 1

    def words(self) -> Iterator[ProgramWord]:
        """All that are needed."""
        branches = [loop.branch for loop in self.loops if loop.branch]
        effects = [effect for loop in self.loops for effect in loop.effects]
        waiting = [*effects, *branches, *self.live_outs]
        seen = set()
        while waiting:
            if (word := waiting.pop()) not in seen:
                seen.add(word)
                waiting += [*word.operands, word.next] if word.next else word.operands
                yield word


def may_meet(a: ProgramWord, b: ProgramWord) -> bool:
    assert a.effect and b.effect
    if a.effect.stream and a.effect.stream is b.effect.stream:
        return True
    return (a.op in STORES or b.op in STORES) and not a.effect.groups.isdisjoint(b.effect.groups)


def wrapped(number: int) -> int:
    return signed_value(number % 2**WORD_BITS, "i32")


_FOLDS: dict[Mnemonic, Callable[[int, int], int]] = {
    Mnemonic.SADD: lambda a, b: a + b,
    Mnemonic.SSUB: lambda a, b: a - b,
    Mnemonic.SMUL: lambda a, b: a * b,
    Mnemonic.SLT: lambda a, b: a << b % WORD_BITS,
    Mnemonic.SRT: lambda a, b: a % 2**WORD_BITS >> b % WORD_BITS,
    Mnemonic.SRA: lambda a, b: a >> b % WORD_BITS,
    Mnemonic.LAND: lambda a, b: a & b,
    Mnemonic.LOR: lambda a, b: a | b,
    Mnemonic.LXOR: lambda a, b: a ^ b,
    Mnemonic.LNAND: lambda a, b: ~(a & b),
    Mnemonic.LNOR: lambda a, b: ~(a | b),
    Mnemonic.LXNOR: lambda a, b: ~(a ^ b),
}
_SHIFTS = (Mnemonic.SLT, Mnemonic.SRT, Mnemonic.SRA)
_COMMUTATIVE = _FOLDS.keys() - {Mnemonic.SSUB, *_SHIFTS}
_IDENTITIES = {
    **dict.fromkeys((Mnemonic.SADD, Mnemonic.LOR, Mnemonic.LXOR, *_SHIFTS), 0),
    Mnemonic.LAND: -1,
}
_ABSORBING = {Mnemonic.SMUL: 0, Mnemonic.LAND: 0, Mnemonic.LOR: -1}
_INVERTED: dict[Mnemonic | Origin, Mnemonic] = {
    Mnemonic.LAND: Mnemonic.LNAND,
    Mnemonic.LOR: Mnemonic.LNOR,
    Mnemonic.LXOR: Mnemonic.LXNOR,
}


class ValueBuilder:
    """Makes words. Equal ones are one, and an op whose result is at hand is left out."""

    def __init__(self) -> None:
        self._made: dict[tuple[object, ...], ProgramWord] = {}

    def constant(self, number: int) -> ProgramWord:
        number = wrapped(number)
        return self._made.setdefault((number,), ProgramWord(Origin.CONSTANT, number=number))

    def given(self, scalar: Scalar) -> ProgramWord:
        if isinstance(scalar, Const):
            return self.constant(scalar.bits)
        return self._made.setdefault((scalar,), ProgramWord(Origin.GIVEN, scalar=scalar))

    def spare(self) -> ProgramWord:
        return self._shared(Origin.SPARE, ())

    def load(self, address: ProgramWord) -> ProgramWord:
        """Of memory that the nest does not change."""
        return self._shared(Mnemonic.LWI, (address,))

    def last(self, word: ProgramWord, level: int) -> ProgramWord:
        """The word as `level` sees it once the loop inside has ended."""
        if word.level <= level:
            return word
        return self._made.setdefault((Origin.LAST, word), ProgramWord(Origin.LAST, (word,), level))

    def induction(self, level: int, start: ProgramWord, step: ProgramWord) -> ProgramWord:
        if step.constant == 0:
            return start
        key = Origin.PHI, level, start, step
        if key not in self._made:
            phi = self._made[key] = ProgramWord(Origin.PHI, (start,), level)
            phi.next = self.op(Mnemonic.SADD, phi, step)
        return self._made[key]

    def inductions(self) -> set[ProgramWord]:
        return {word for word in self._made.values() if word.op is Origin.PHI}

    def again(self, op: Mnemonic, operands: Iterable[ProgramWord]) -> ProgramWord:
        """A pure op, on other operands than it had."""
        if op in _FOLDS:
            return self.op(op, *operands)
        return self.load(*operands) if op is Mnemonic.LWI else self.select(op, *operands)

    def op(self, op: Mnemonic, a: ProgramWord, b: ProgramWord | int) -> ProgramWord:
        b = self.constant(b) if isinstance(b, int) else b
        if a.constant is not None and b.constant is not None:
            return self.constant(_FOLDS[op](a.constant, b.constant))
        if op in _COMMUTATIVE and a.constant is not None:
            a, b = b, a
        if op in _SHIFTS:
            # The chip shifts modulo 32, but its own simulator does not.
            b = self.op(Mnemonic.LAND, b, WORD_BITS - 1)
        simpler = None if b.constant is None else self._with_constant(op, a, b.constant)
        return simpler or self._shared(op, (a, b))

    def select(
        self, op: Mnemonic, chosen: ProgramWord, otherwise: ProgramWord, tested: ProgramWord
    ) -> ProgramWord:
        if tested.constant is not None:
            holds = tested.constant < 0 if op is Mnemonic.BSFA else tested.constant == 0
            return chosen if holds else otherwise
        if chosen.op is op and chosen.operands[2] is tested:
            chosen = chosen.operands[0]
        if otherwise.op is op and otherwise.operands[2] is tested:
            otherwise = otherwise.operands[1]
        return chosen if chosen is otherwise else self._shared(op, (chosen, otherwise, tested))

    def _with_constant(self, op: Mnemonic, a: ProgramWord, number: int) -> ProgramWord | None:
        inner = a.operands[1].constant if a.op in _FOLDS else None
        if _IDENTITIES.get(op) == number:
            return a
        if _ABSORBING.get(op) == number:
            return self.constant(number)
        if op is Mnemonic.SSUB:
            return self.op(Mnemonic.SADD, a, -number)
        if op is Mnemonic.SMUL and number > 0 and number.bit_count() == 1:
            return self.op(Mnemonic.SLT, a, number.bit_length() - 1)
        if op is Mnemonic.LXOR and number == -1 and a.op in _INVERTED:
            return self.op(_INVERTED[a.op], *a.operands)
        if inner is None:
            return None
        if op is a.op and op in (Mnemonic.SADD, Mnemonic.LAND):
            return self.op(op, a.operands[0], _FOLDS[op](inner, number))
        # A mask is needless if the bits that it clears are shifted out.
        if op is Mnemonic.SLT and a.op is Mnemonic.LAND and not wrapped(_FOLDS[op](~inner, number)):
            return self.op(op, a.operands[0], number)
        return None

    def _shared(self, op: Mnemonic | Origin, operands: tuple[ProgramWord, ...]) -> ProgramWord:
        level = max((operand.level for operand in operands), default=0)
        return self._made.setdefault((op, *operands), ProgramWord(op, operands, level))
