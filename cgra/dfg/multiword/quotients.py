"""Long division. The method depends on the divisor's size and on the units that a model has.

| divisor | method |
|---|---|
| a power of two | a shift |
| well below a word | short division: each step divides one word, and gives many bits |
| another constant | a product with the reciprocal (Granlund and Montgomery) |
| any other, with a divider and a multiplier | a divider estimates nearly half a word a step |
| any other | restoring division, one bit a step |

A division by 0 gives any result, and no fault.
"""

from collections.abc import Container

from cgra.dfg.multiword.counts import leading_zeros
from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.products import product

Division = tuple[Multiword, Multiword]

# A step of short division must give this share of a word, or the methods for large divisors win.
_SHORT_STEPS_PER_WORD = 4


def divided(a: Multiword, b: Multiword, present: Container[str]) -> Division:
    """The quotient, rounded towards 0, and the remainder. `present` has the model's ops."""
    divisor = b.known
    if divisor and divisor > 0 and divisor.bit_count() == 1:
        quotient = (a + (a.sign & divisor - 1)) >> divisor.bit_length() - 1
        remainder = a & divisor - 1 if a.range[0] >= 0 else a - product(quotient, b)
        return quotient, remainder
    quotient, remainder = _Divider(a.word_bits, present).divided(abs(a), abs(b))
    return quotient.negated_by(a.sign ^ b.sign), remainder.negated_by(a.sign)


class _Divider:
    """Divides numbers that are not negative."""

    def __init__(self, word_bits: int, present: Container[str]) -> None:
        self._op = next((name for name in ("udiv", "sdiv") if name in present), None)
        self._multiplies = "mul" in present
        # The bits of a dividend that one op can take.
        self._room = word_bits - (self._op == "sdiv")

    def divided(self, a: Multiword, b: Multiword) -> Division:
        if b.known == 0:
            return b, b
        if b.known and b.known.bit_count() == 1:
            return a >> b.known.bit_length() - 1, a & b.known - 1
        by_reciprocal = self._multiplies and b.known is not None
        step = self._room - _length(b)
        is_one_step = step >= 0 and _length(a) <= self._room
        is_short = is_one_step or step * _SHORT_STEPS_PER_WORD >= self._room
        if self._multiplies and is_short and (self._op or by_reciprocal):
            return self._short(a, b, step)
        if self._op and is_one_step:
            return self._one_word(a, b)
        if by_reciprocal:
            return _by_reciprocal(a, b)
        return self._by_estimates(a, b) if self._op and self._multiplies else _restoring(a, b)

    def _one_word(self, a: Multiword, b: Multiword) -> Division:
        if self._op is None:
            return _by_reciprocal(a, b)
        # The op runs whatever the predicate of the whole, so it must not fault.
        divisor = b[0] if b.range[0] else b[0].op("umax", 1)
        word = a[0].op(self._op, divisor)
        quotient = Multiword.unsigned(word).within((0, a.range[1] // max(b.range[0], 1)))
        return quotient, Multiword.unsigned(a[0] - word * divisor).within(_below(b))

    def _short(self, a: Multiword, b: Multiword, step: int) -> Division:
        left = max(_length(a) - self._room, 0)
        quotient, remainder = self._one_word(a >> left, b)
        quotient <<= left
        while left:
            taken = min(step, left)
            left -= taken
            digit, remainder = self._one_word(remainder << taken | a.field(left, taken), b)
            quotient |= digit.within((0, (1 << taken) - 1)) << left
        return quotient, remainder

    def _by_estimates(self, a: Multiword, b: Multiword) -> Division:
        """As in Knuth's algorithm D, both are first shifted until the divisor's top bit is set.

        Each digit is estimated from the top bits of both, and is never too large. The divisor's
        top has three bits more than a digit, so the remainder stays below twice the divisor. The
        next digit makes up for what is left over, and only the last needs a correction.
        """
        step = (self._room - 4) // 2
        length = max(_length(b), step + 3)
        ignored = length - (step + 3)
        steps = -(-max(_length(a) - max(b.range[0].bit_length() - 1, 0), 1) // step)
        count = leading_zeros(b, length)
        a <<= count
        b = (b << count).wrapped(length, signed=False)
        top = (b >> ignored) + 1
        quotient = a.like(0)
        remainder = (a >> steps * step).wrapped(length, signed=False)
        for left in reversed(range(0, steps * step, step)):
            remainder = remainder << step | a.field(left, step)
            digit = self._one_word(remainder >> ignored, top)[0].within((0, (2 << step) - 1))
            remainder = (remainder - product(digit, b)).within((0, (2 << length) - 1))
            quotient = (quotient << step) + digit
        is_short = remainder.test("ge", b)
        remainder = remainder.replaced_if(is_short, remainder - b).within(_below(b))
        return quotient + Multiword.of([is_short.resized(a.word_bits)]), remainder >> count


def _by_reciprocal(a: Multiword, b: Multiword) -> Division:
    """The reciprocal is rounded up, and has just enough digits that no error shows."""
    divisor = b.range[0]
    shift = _length(a)
    while -(1 << shift) % divisor * a.range[1] >= 1 << shift:
        shift += 1
    quotient = product(a, a.like(-(-(1 << shift) // divisor))) >> shift
    return quotient, (a - product(quotient, b)).within(_below(b))


def _restoring(a: Multiword, b: Multiword) -> Division:
    quotient = remainder = a.like(0)
    for position in reversed(range(_length(a))):
        remainder = remainder << 1 | a.field(position, 1)
        goes_in = remainder.test("ge", b)
        most = min(remainder.range[1], _below(b)[1])
        remainder = remainder.replaced_if(goes_in, remainder - b).within((0, most))
        quotient |= Multiword.of([goes_in.resized(a.word_bits)]) << position
    return quotient, remainder


def _length(number: Multiword) -> int:
    return number.range[1].bit_length()


def _below(divisor: Multiword) -> tuple[int, int]:
    return 0, divisor.range[1] - 1
