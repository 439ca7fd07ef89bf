"""Logic, shifts, bit counts and the floating-point ops that move only signs, in other ops."""

from collections.abc import Iterator
from functools import reduce

from cgra.dfg.formats.text_values import float_bits
from cgra.dfg.ops.integer import shift_mask
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.types import exponent_bias, fraction_bits, mask
from cgra.lower.expand.terms import Term, rule


@rule("and")
def _and(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    if b.known and (b.known + 1).bit_count() == 1:
        yield a.resized(b.known.bit_length()).resized(a.width)
    yield (a | b) ^ a ^ b
    yield a + b - (a | b)


@rule("or")
def _or(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield a & ~b ^ b
    yield a + b - (a & b)


@rule("xor")
def _xor(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    if b.known == mask(a.type):
        yield b - a
    if a.width == 1 or b.known == a.top_bit:
        yield a + b
    yield (a | b) - (a & b)


@rule("shl", "lshr", "ashr")
def _shift(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    count = None if b.known is None else b.known & shift_mask(a.type)
    if code.name == "ashr":
        sign = -(a >> a.width - 1)
        yield (a ^ sign) >> b ^ sign
        if count is not None and count < a.width:
            yield ((a ^ a.top_bit) >> count) - (a.top_bit >> count)
    elif count is not None and count >= a.width:
        yield a.like(0)
    elif count is not None and code.name == "shl":
        yield a * (1 << count)
        yield reduce(lambda half, _: half + half, range(count), a)
    elif count is not None:
        yield a.op("ashr", count) & mask(a.type) >> count
        yield a // (1 << count)


@rule("fshl", "fshr")
def _funnel(code: Opcode, high: Term, low: Term, count: Term) -> Iterator[Term]:
    width = high.width
    is_left = code.name == "fshl"
    if count.known is not None:
        if left := (count.known if is_left else -count.known) % width:
            yield high << left | low >> width - left
        else:
            yield high if is_left else low
        return
    # The other shift goes in two parts, since one by the whole width would wrap.
    count = count & width - 1 if width.bit_count() == 1 else count.op("urem", width)
    rest = count.like(width - 1) - count
    yield high << count | low >> 1 >> rest if is_left else high << 1 << rest | low >> count


@rule("ctpop")
def _count_ones(code: Opcode, a: Term) -> Iterator[Term]:
    """Sum neighbouring fields of 1, 2 and 4 bits, then the bytes."""
    width = max(8, 1 << (a.width - 1).bit_length())
    x = a.resized(width)
    x = x - (x >> 1 & _fields(1, width))
    x = (x & _fields(2, width)) + (x >> 2 & _fields(2, width))
    x = x + (x >> 4) & _fields(4, width)
    yield (x * (mask(x.type) // 255) >> width - 8).resized(a.width)
    summed = reduce(lambda y, shift: y + (y >> shift), _powers(8, width), x)
    yield (summed & 127).resized(a.width)


@rule("ctlz")
def _leading_zeros(code: Opcode, a: Term) -> Iterator[Term]:
    yield a.op("bitreverse").op("cttz")
    yield (~reduce(lambda x, shift: x | x >> shift, _powers(1, a.width), a)).op("ctpop")


@rule("cttz")
def _trailing_zeros(code: Opcode, a: Term) -> Iterator[Term]:
    below = ~a & a - 1
    yield below.op("ctpop")
    yield a.like(a.width) - below.op("ctlz")


@rule("bswap", "bitreverse")
def _reverse(code: Opcode, a: Term) -> Iterator[Term]:
    """Swap ever larger fields, within the next power of two."""
    width = 1 << (a.width - 1).bit_length()

    def swapped(x: Term, size: int) -> Term:
        if 2 * size == width:
            return x.op("fshl", x, size)
        return (x & _fields(size, width)) << size | x >> size & _fields(size, width)

    sizes = _powers(8 if code.name == "bswap" else 1, width)
    x = a.resized(width)
    yield (reduce(swapped, sizes, x) >> width - a.width).resized(a.width)
    if code.name == "bitreverse" and width > 8:
        yield (reduce(swapped, (1, 2, 4), x).op("bswap") >> width - a.width).resized(a.width)


@rule("fneg", "fabs")
def _sign(code: Opcode, a: Term) -> Iterator[Term]:
    word = a.as_integer()
    yield (word ^ a.top_bit if code.name == "fneg" else word & ~a.top_bit).cast("bitcast", a.type)
    if code.name == "fneg":
        yield a.like(a.top_bit).op("fsub", a)


@rule("copysign")
def _copy_sign(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield (a.as_integer() & ~a.top_bit | b.as_integer() & a.top_bit).cast("bitcast", a.type)


@rule("fadd", "fsub")
def _opposite_sum(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    yield a.op("fadd" if code.name == "fsub" else "fsub", b.op("fneg"))


@rule("fdiv")
def _divide(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    """Only a power of two has an exact reciprocal."""
    fraction = fraction_bits(a.type)
    bias = exponent_bias(a.type)
    exponent, rest = divmod((b.known or 0) & ~a.top_bit, 1 << fraction)
    if not rest and 0 < exponent < 2 * bias:
        yield a.op("fmul", a.like(bias << fraction).op("fdiv", b))


@rule("fma")
def _fused(code: Opcode, a: Term, b: Term, c: Term) -> Iterator[Term]:
    """Single precision by way of double, after Boldo and Melquiond.

    The product is exact in double. To round the sum twice could be off by one, unless the first
    rounding is to odd: an inexact sum keeps a last bit of 1, so it never looks like a tie.
    """
    if code.type != "f32":
        return
    product = a.cast("fpext", "f64").op("fmul", b.cast("fpext", "f64"))
    addend = c.cast("fpext", "f64")
    total = product.op("fadd", addend)
    # Knuth's two-sum gives what the rounding lost.
    part = total.op("fsub", product)
    lost = product.op("fsub", total.op("fsub", part)).op("fadd", addend.op("fsub", part))
    inexact = lost.test("one", 0, "fcmp").resized(64)
    word = total.as_integer()
    overshot = (word ^ lost.as_integer()) >> 63 & inexact
    yield (word - overshot | inexact).cast("bitcast", "f64").cast("fptrunc", "f32")


@rule("minnum", "maxnum")
def _extreme(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    is_better = b.test("olt" if code.name == "minnum" else "ogt", a, "fcmp")
    yield (is_better | a.test("uno", a, "fcmp")).pick(b, a)


@rule("minimum", "maximum", "minimumnum", "maximumnum")
def _ordered_extreme(code: Opcode, a: Term, b: Term) -> Iterator[Term]:
    """A compare takes -0 and +0 for equal, so the sign decides between them."""
    is_least = code.name.startswith("min")
    wins_tie = b.as_integer().test("slt" if is_least else "sge", 0)
    is_better = b.test("olt" if is_least else "ogt", a, "fcmp")
    is_better |= b.test("oeq", a, "fcmp") & wins_tie
    if code.name.endswith("num"):
        yield (is_better | a.test("uno", a, "fcmp") & b.test("ord", b, "fcmp")).pick(b, a)
    else:
        yield (is_better | b.test("uno", b, "fcmp")).pick(b, a)


@rule("fptosi_sat", "fptoui_sat")
def _saturated(code: Opcode, a: Term) -> Iterator[Term]:
    """The greatest integer may be no float, but the power of two after it is, or is infinite."""
    is_signed = code.name == "fptosi_sat"
    value = a.cast(code.name.removesuffix("_sat"), code.type)
    least = -value.top_bit if is_signed else 0
    end = least + (1 << value.width)
    value = a.test("oge", float_bits(float(end), a.type), "fcmp").pick(value.like(end - 1), value)
    value = a.test("ole", float_bits(float(least), a.type), "fcmp").pick(value.like(least), value)
    yield a.test("uno", a, "fcmp").pick(value.like(0), value)


@rule("uitofp")
def _from_unsigned(code: Opcode, a: Term) -> Iterator[Term]:
    if a.width < 64:
        yield a.resized(a.width + 1).cast("sitofp", code.type)


@rule("fptoui")
def _to_unsigned(code: Opcode, a: Term) -> Iterator[Term]:
    if code.type != "i64":
        yield a.cast("fptosi", f"i{int(code.type[1:]) + 1}").cast("trunc", code.type)


def _fields(size: int, width: int) -> int:
    """Every other field of `size` bits, from the lowest."""
    return ((1 << width) - 1) // ((1 << size) + 1)


def _powers(first: int, end: int) -> list[int]:
    return [1 << n for n in range(6) if first <= 1 << n < end]
