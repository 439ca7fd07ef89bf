"""Counting and reordering the bits of a number of `width` bits that is not negative."""

import operator
from functools import reduce

from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.word import WordValue


def ones(number: Multiword, width: int) -> WordValue:
    return reduce(operator.add, (word.op("ctpop") for word in _words(number, width)))


def leading_zeros(number: Multiword, width: int) -> WordValue:
    words = _words(number, width)
    count = _zeros("ctlz", words) - (len(words) * number.word_bits - width)
    count.learn((width - number.range[1].bit_length(), width - number.range[0].bit_length()))
    return count


def trailing_zeros(number: Multiword, width: int) -> WordValue:
    # A bit above the top ends the count in a word that is not full.
    return _zeros("cttz", _words(number | 1 << width, width)[::-1])


def _zeros(name: str, words: list[WordValue]) -> WordValue:
    """The count starts in the last word, and goes on into the one before if that is all 0."""
    count = words[0].op(name)
    for word in words[1:]:
        count = word.test("eq", 0).pick(count + word.width, word.op(name))
    return count


def reversed_bits(number: Multiword, width: int) -> Multiword:
    return _reversed("bitreverse", number, width)


def reversed_bytes(number: Multiword, width: int) -> Multiword:
    if number.word_bits % 16 == 0:
        return _reversed("bswap", number, width)
    placed = (number.field(at, 8) << width - 8 - at for at in range(0, width, 8))
    return reduce(operator.or_, placed)


def _reversed(name: str, number: Multiword, width: int) -> Multiword:
    words = [word.op(name) for word in reversed(_words(number, width))]
    return Multiword.unsigned(*words) >> len(words) * number.word_bits - width


def _words(number: Multiword, width: int) -> list[WordValue]:
    return [number[at] for at in range(number.words_for(width))]
