"""Integers of as many words as their values need: sums, logic, shifts and compares.

A `Multiword` is a whole number with no width, like Python's `int`, and its arithmetic is exact. An
op at a type is then the exact result, `wrapped` to the type. That costs nothing extra, since words
that the wrapping drops are never emitted.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from cgra.dfg.multiword.word import WordValue, decided
from cgra.dfg.ops.intervals import hull, is_inside, limits
from cgra.dfg.ops.opcode import Range
from cgra.dfg.types import mask


def signed_bits(bounds: Range) -> int:
    """The least width that holds all these values in two's complement."""
    return 1 + max(max(end, ~end).bit_length() for end in bounds)


@dataclass(frozen=True, eq=False)
class Multiword:
    """A whole number in two's complement, lowest word first. The top word's sign goes on for ever.

    So an unsigned word whose top bit may be set is followed by the constant 0.
    """

    words: tuple[WordValue, ...]
    range: Range

    @staticmethod
    def of(words: Iterable[WordValue]) -> Multiword:
        *lower, top = words
        while lower and top.extends(lower[-1]):
            top = lower.pop()
        low, high = top.range
        for word in reversed(lower):
            low = (low << word.width) + word.unsigned_range[0]
            high = (high << word.width) + word.unsigned_range[1]
        return Multiword((*lower, top), (low, high))

    @staticmethod
    def unsigned(*words: WordValue) -> Multiword:
        return Multiword.of((*words, words[0].like(0)))

    @property
    def word_bits(self) -> int:
        return self.words[0].width

    @property
    def known(self) -> int | None:
        return self.range[0] if self.range[0] == self.range[1] else None

    @property
    def sign(self) -> Multiword:
        """-1 if negative, else 0."""
        return Multiword.of([self.words[-1].sign])

    def __getitem__(self, position: int) -> WordValue:
        if position < 0:
            return self.words[0].like(0)
        return self.words[position] if position < len(self.words) else self.words[-1].sign

    def words_for(self, width: int) -> int:
        return -(-width // self.word_bits)

    def like(self, value: Multiword | int) -> Multiword:
        if isinstance(value, Multiword):
            return value
        count = self.words_for(signed_bits((value, value)))
        return Multiword.of(self[0].like(value >> at * self.word_bits) for at in range(count))

    def within(self, bounds: Range) -> Multiword:
        """The same number, with no more words than bounds need that are known to hold."""
        low = max(self.range[0], bounds[0])
        high = min(self.range[1], bounds[1])
        if low >= high:
            return self.like(low)
        count = self.words_for(signed_bits((low, high)))
        top = self[count - 1]
        below = (count - 1) * self.word_bits
        top.learn((low >> below, high >> below))
        return Multiword((*self.words[: count - 1], top), (low, high))

    def wrapped(self, width: int, signed: bool = True) -> Multiword:
        """Its low bits, read as a signed or an unsigned number."""
        if is_inside(self.range, limits(width, signed)):
            return self
        *lower, top = (self[at] for at in range(self.words_for(width)))
        rest = width - len(lower) * self.word_bits
        if signed:
            return Multiword.of((*lower, top.resized(rest).resized(top.width, signed=True)))
        return Multiword.unsigned(*lower, top & (1 << rest) - 1)

    def __add__(self, other: Multiword | int) -> Multiword:
        """Each of its own words passes one `add`, so it may be an accumulator."""
        other = self.like(other)
        return self._chained(
            other, _added, self.range[0] + other.range[0], self.range[1] + other.range[1]
        )

    def __sub__(self, other: Multiword | int) -> Multiword:
        other = self.like(other)
        return self._chained(
            other, _taken, self.range[0] - other.range[1], self.range[1] - other.range[0]
        )

    def _chained(
        self,
        other: Multiword,
        step: Callable[[WordValue, WordValue], tuple[WordValue, WordValue]],
        low: int,
        high: int,
    ) -> Multiword:
        """The carry or borrow joins the other's word first, and may come out of either step."""
        words = []
        carry = WordValue.constant("i1", 0)
        for at in range(self.words_for(signed_bits((low, high)))):
            operand, early = _added(carry.resized(self.word_bits), other[at])
            word, late = step(self[at], operand)
            words.append(word)
            carry = early | late
        return Multiword.of(words).within((low, high))

    def __and__(self, other: Multiword | int) -> Multiword:
        return self._word_by_word(operator.and_, self.like(other))

    def __or__(self, other: Multiword | int) -> Multiword:
        return self._word_by_word(operator.or_, self.like(other))

    def __xor__(self, other: Multiword | int) -> Multiword:
        return self._word_by_word(operator.xor, self.like(other))

    def _word_by_word(
        self, function: Callable[[WordValue, WordValue], WordValue], other: Multiword
    ) -> Multiword:
        count = max(len(self.words), len(other.words))
        return Multiword.of(function(self[at], other[at]) for at in range(count))

    def replaced_if(self, test: WordValue, other: Multiword | int) -> Multiword:
        chosen = self.like(other)
        return chosen._word_by_word(test.pick, self).within(hull((self.range, chosen.range)))

    def negated_by(self, sign: Multiword) -> Multiword:
        """Itself if `sign` is 0, and its negative if that is -1."""
        most = max(map(abs, self.range))
        return ((self ^ sign) - sign).within((-most, most))

    def __abs__(self) -> Multiword:
        return self.negated_by(self.sign).within((0, max(map(abs, self.range))))

    def __lshift__(self, count: WordValue | int) -> Multiword:
        ends = [end << by for end in self.range for by in _counts(count)]
        bounds = min(ends), max(ends)
        return self._shifted(count, -1, self.words_for(signed_bits(bounds))).within(bounds)

    def __rshift__(self, count: WordValue | int) -> Multiword:
        ends = [end >> by for end in self.range for by in _counts(count)]
        return self._shifted(count, 1, len(self.words)).within((min(ends), max(ends)))

    def _shifted(self, count: WordValue | int, direction: int, size: int) -> Multiword:
        """A funnel shift moves bits between neighbours, and then selects move whole words."""
        least, most = _counts(count)
        moves: list[tuple[WordValue, int]] = []
        if isinstance(count, WordValue) and least < most:
            skipped = 0
            moves, rest = _word_moves(count)
        else:
            skipped, bits = divmod(least, self.word_bits)
            rest = self[0].like(bits)
        first = direction * skipped
        if direction > 0:
            words = [self[at + 1].op("fshr", self[at], rest) for at in range(first, first + size)]
        else:
            words = [self[at].op("fshl", self[at - 1], rest) for at in range(first, first + size)]
        fill = self.sign[0] if direction > 0 else self[-1]
        for is_moved, distance in moves:
            sources = (at + direction * distance for at in range(size))
            moved = [words[at] if 0 <= at < size else fill for at in sources]
            words = list(map(is_moved.pick, moved, words))
        return Multiword.of(words)

    def field(self, lowest_bit: int, width: int) -> Multiword:
        return (self >> lowest_bit).wrapped(width, signed=False)

    def test(self, relation: str, other: Multiword | int) -> WordValue:
        """A compare such as `lt`. The highest word that differs decides."""
        other = self.like(other)
        if (outcome := decided(relation, self.range, other.range)) is not None:
            return WordValue.constant("i1", outcome)
        count = max(len(self.words), len(other.words))
        pairs = [(self[at], other[at]) for at in range(count)]
        if relation in ("eq", "ne"):
            join = operator.and_ if relation == "eq" else operator.or_
            return reduce(join, (a.test(relation, b) for a, b in pairs))
        result = WordValue.constant("i1", relation[1] == "e")
        for at, (a, b) in enumerate(pairs):
            order = ("s" if at == count - 1 else "u") + relation[0]
            if result.known is None:
                result = a.test("eq", b).pick(result, a.test(f"{order}t", b))
            else:
                result = a.test(order + ("e" if result.known else "t"), b)
        return result


def _added(a: WordValue, b: WordValue) -> tuple[WordValue, WordValue]:
    """The sum and its carry."""
    total = a + b
    if a.unsigned_range[1] + b.unsigned_range[1] <= mask(a.type):
        return total, WordValue.constant("i1", 0)
    return total, total.test("ult", b)


def _taken(a: WordValue, b: WordValue) -> tuple[WordValue, WordValue]:
    """The difference and its borrow."""
    return a - b, a.test("ult", b)


def _counts(count: WordValue | int) -> Range:
    return count.unsigned_range if isinstance(count, WordValue) else (count, count)


def _word_moves(count: WordValue) -> tuple[list[tuple[WordValue, int]], WordValue]:
    """Whether a shift moves by 1, 2, 4 or more whole words, and the bits that are then left."""
    width = count.width
    moves = []
    for power in reversed(range((count.unsigned_range[1] // width).bit_length())):
        bits = width << power
        is_moved = count.test("uge", bits)
        moves.append((is_moved, 1 << power))
        count = count & bits - 1 if width.bit_count() == 1 else is_moved.pick(count - bits, count)
        count.learn((0, bits - 1))
    return moves, count
