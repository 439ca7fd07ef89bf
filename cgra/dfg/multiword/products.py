"""Long multiplication, and a word's products where a model has no unit for them."""

from cgra.dfg.multiword.number import Multiword, signed_bits
from cgra.dfg.multiword.word import WordValue
from cgra.dfg.ops.intervals import is_inside, limits


def product(a: Multiword, b: Multiword) -> Multiword:
    ends = [x * y for x in a.range for y in b.range]
    bounds = min(ends), max(ends)
    if len(a.words) == len(b.words) == 1:
        return Multiword.of([a[0] * b[0], a[0].op("smul_high", b[0])]).within(bounds)
    digits = _digits(a), _digits(b)
    total = Multiword.unsigned(*_long_product(*digits))
    # Read as unsigned, a negative factor is too large by a power of two.
    sizes = [len(each) * a.word_bits for each in digits]
    total -= (Multiword.unsigned(*digits[1]) & a.sign) << sizes[0]
    total -= (a & b.sign) << sizes[1]
    return total.within(bounds)


def _digits(number: Multiword) -> tuple[WordValue, ...]:
    """Its words, without a 0 that only makes it positive."""
    words = number.words
    return words[:-1] if len(words) > 1 and words[-1].known == 0 else words


def _long_product(a: tuple[WordValue, ...], b: tuple[WordValue, ...]) -> list[WordValue]:
    """A product of two words and two more words still fit in two words, so no carry runs on."""
    zero = a[0].like(0)
    words = [zero] * (len(a) + len(b))
    for row, factor in enumerate(b):
        carried = zero
        for at, digit in enumerate(a, row):
            total = Multiword.unsigned(digit * factor, digit.op("umul_high", factor))
            total = total + Multiword.unsigned(words[at]) + Multiword.unsigned(carried)
            words[at] = total[0]
            carried = total[1]
        words[row + len(a)] = carried
    return words


def high_product(a: WordValue, b: WordValue, signed: bool) -> WordValue:
    """From the four products of half words, each of which fits a word."""
    half, is_odd = divmod(a.width, 2)
    if is_odd:
        return _high_product_of_thirds(a, b, signed)
    down = "ashr" if signed else "lshr"
    ones = (1 << half) - 1
    if signed and is_inside(a.range, limits(half, signed=True)):
        a, b = b, a
    a_high, a_low = a.op(down, half), a & ones
    if signed and is_inside(b.range, limits(half, signed=True)):
        return (a_high * b + (a_low * b).op(down, half)).op(down, half)
    b_high, b_low = b.op(down, half), b & ones
    first = a_high * b_low + (a_low * b_low >> half)
    second = a_low * b_high + (first & ones)
    return a_high * b_high + first.op(down, half) + second.op(down, half)


def _high_product_of_thirds(a: WordValue, b: WordValue, signed: bool) -> WordValue:
    """A word of odd width has two halves and a top bit."""
    half = a.width // 2

    def pieces(word: WordValue) -> list[Multiword]:
        number = Multiword.of([word]).wrapped(word.width, signed)
        return [number.field(0, half), number.field(half, half), number >> 2 * half]

    total = Multiword.of([a.like(0)])
    for i, x in enumerate(pieces(a)):
        for j, y in enumerate(pieces(b)):
            total += product(x, y) << (i + j) * half
    return total[1]


def shift_and_add(a: WordValue, b: WordValue) -> WordValue:
    """The low half of a product, with a step for each bit of the shorter factor."""
    if _length(a) < _length(b):
        a, b = b, a
    steps = _length(b)
    is_signed = b.range[0] < 0
    total = zero = a.like(0)
    for step in range(1, steps + 1):
        term = b.resized(1).pick(a, zero)
        total = total - term if is_signed and step == steps else total + term
        # Shifting by one each time leaves every value with few readers, which routes well.
        a <<= 1
        b >>= 1
    return total


def _length(word: WordValue) -> int:
    return signed_bits(word.range) - (word.range[0] >= 0)
