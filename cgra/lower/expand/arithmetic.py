"""Integer arithmetic, comparison and choice, each in terms of other ops."""

from collections.abc import Iterator

from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.types import mask, signed_value
from cgra.lower.expand.terms import Term, rule


@rule("add")
def _add(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield a - -b


@rule("sub")
def _sub(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield a + b * -1
    yield ~(~a + b)
    yield a + (~b + 1)


@rule("mul")
def _mul(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    """By a constant: a shift for each of its canonical signed digits, so `7a` is `8a - a`."""
    a, b = (b, a) if b.known is None else (a, b)
    if b.known is None:
        return
    added = taken = a.like(0)
    rest = b.known
    for position in range(a.width):
        digit = 2 - rest % 4 if rest % 2 else 0
        rest = (rest - digit) // 2
        if digit > 0:
            added += a << position
        elif digit < 0:
            taken += a << position
    yield added - taken


@rule("udiv")
def _udiv(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    width = a.width
    divisor = b.known
    if divisor and divisor.bit_count() == 1:
        yield a >> divisor.bit_length() - 1
    elif divisor:
        yield from _by_reciprocal(a, divisor)
    wider = max(8, 2 * width)
    if wider <= 64:
        yield a.resized(wider).op("sdiv", b.resized(wider)).resized(width)


def _by_reciprocal(a: Term, divisor: int) -> Iterator[Term]:
    """Multiply by the reciprocal, rounded up, with just enough digits that no error shows.

    This is Granlund and Montgomery's division by invariant integers.
    """
    width = a.width
    shift = next(n for n in range(width + 1) if -(1 << width + n) % divisor <= 1 << n)
    factor = (1 << width + shift) // divisor + 1
    # The factor may have one bit more than the type, which stands for adding `a` to the high half.
    adds, low = divmod(factor, 1 << width)
    if width <= 32:
        wide = a.resized(2 * width)
        scaled = (wide * low >> width) + wide >> shift if adds else wide * low >> width + shift
        yield scaled.resized(width)
    highs = [a.op("umul_high", low)]
    if width % 2 == 0:
        highs.append(_high_product(a, low))
    for high in highs:
        yield (a - high >> 1) + high >> shift - 1 if adds else high >> shift


def _high_product(a: Term, factor: int) -> Term:
    """The high half of the product, from the four products of halves, which fit the type."""
    half = a.width // 2
    ones = (1 << half) - 1
    top, bottom = a >> half, a & ones
    first = top * (factor & ones) + (bottom * (factor & ones) >> half)
    second = bottom * (factor >> half) + (first & ones)
    return top * (factor >> half) + (first >> half) + (second >> half)


@rule("sdiv")
def _sdiv(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    divisor = signed_value(b.known or 0, a.type)
    if divisor > 1 and divisor.bit_count() == 1:
        shift = divisor.bit_length() - 1
        yield (a + (a.sign() >> a.width - shift)).op("ashr", shift)
    if divisor > 1 and a.width <= 32:
        # Rounding down leaves a negative quotient one too low, even an exact one.
        shift = a.width - 1 + (divisor - 1).bit_length()
        product = a.resized(2 * a.width, signed=True) * ((1 << shift) // divisor + 1)
        yield product.op("ashr", shift).resized(a.width) - a.sign()
    sign = a.sign() if divisor > 0 else (a ^ b).sign()
    yield (a.op("abs") // b.op("abs") ^ sign) - sign


@rule("urem", "srem")
def _remainder(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    if code.name == "urem" and b.known and b.known.bit_count() == 1:
        yield a & b - 1
    yield a - a.op(code.name[0] + "div", b) * b


@rule("sext")
def _sext(code: Opcode, a: Term) -> Iterator[Term]:
    wide = a.cast("zext", code.type)
    if a.width == 1:
        yield -wide
    yield (wide ^ a.top_bit) - a.top_bit
    yield (wide << wide.width - a.width).op("ashr", wide.width - a.width)


@rule("getelementptr")
def _address(code: Opcode, base: Term, index: Term, scale: Term) -> Iterator[Term]:
    offset = index.resized(base.width, signed=True)
    if scale.known and scale.known.bit_count() == 1:
        yield base + (offset << scale.known.bit_length() - 1)
    yield base + offset * scale


@rule("icmp")
def _compare(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    condition = code.condition
    if condition in ("eq", "ne"):
        differs = ((a ^ b) | -(a ^ b)).is_negative()
        yield differs if condition == "ne" else ~differs
        return
    if condition[1:] in ("gt", "le"):
        a, b = b, a
    # The borrow out of a - b, or for signed numbers its true sign.
    mixed = ~a & b if condition[0] == "u" else a & ~b
    is_less = (mixed | ~(a ^ b) & a - b).is_negative()
    yield is_less if condition[2] == "t" else ~is_less


@rule("select")
def _select(code: Opcode, test: Term, chosen: Term, otherwise: Term) -> Iterator[Term]:
    a, b = chosen.as_integer(), otherwise.as_integer()
    one = test.resized(chosen.width)
    ones = one if a.width == 1 else -one
    ways = [b + (a - b) * one, b ^ (a ^ b) & ones]
    if a.known == 0:
        ways.append(b & one - 1)
    elif a.known == mask(a.type):
        ways.append(b | ones)
    yield from (way.cast("bitcast", code.type) for way in ways)


@rule("smin", "smax", "umin", "umax")
def _extreme(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield a.test(code.name[0] + ("lt" if code.name.endswith("min") else "gt"), b).pick(a, b)
    if code.name == "smax" and b.known == 0:
        yield a & ~a.sign()


@rule("abs")
def _abs(code: Opcode, a: Term) -> Iterator[Term]:
    yield a.op("smax", -a)
    yield (a ^ a.sign()) - a.sign()


@rule("uadd_sat", "usub_sat", "sadd_sat", "ssub_sat")
def _saturating(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    if code.name == "uadd_sat":
        yield a.op("umin", ~b) + b
    elif code.name == "usub_sat":
        yield a.op("umax", b) - b
    else:
        overflows = a.test("", b, f"{code.name[:4]}_overflow")
        yield overflows.pick(a.sign() ^ mask(a.type) >> 1, a.op(code.name[1:4], b))


@rule("uadd_overflow", "usub_overflow", "sadd_overflow", "ssub_overflow")
def _sum_overflows(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    if code.name[0] == "u":
        yield a.test("ult", b) if "sub" in code.name else (a + b).test("ult", a)
    else:
        yield a.op(code.name[1:4], b).test("slt", a) ^ b.test(
            "sgt" if "sub" in code.name else "slt", 0
        )


@rule("umul_overflow", "smul_overflow")
def _product_overflows(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    signed = code.name[0] == "s"
    width = a.width
    if width <= 32:
        product = a.resized(2 * width, signed) * b.resized(2 * width, signed)
        bias = a.top_bit if signed else 0
        yield (product + bias).test("ugt", mask(a.type))
    limit = a.like(-1)
    if signed:
        limit = ((a ^ b) >> width - 1) + (a.top_bit - 1)
        a, b = a.op("abs"), b.op("abs")
    yield b.test("ugt", limit // a.op("umax", 1))
