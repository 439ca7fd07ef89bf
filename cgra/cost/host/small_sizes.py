"""The launch's scalars as they are where all its sizes are small.

A launch's checks hold for any input, so they compute in 64 bits, saturate and look for overflow.
That takes a 32-bit host thousands of cycles for a butterfly of sixteen addresses. It matters only
in short launches, and those have small counts. So the host first tests that the sizes are small.
Interval arithmetic then decides most checks at compile time, and shows that the others fit a word.
If that first test fails, the host computes everything in full. Both ways give the same values.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

from cgra.dfg.formulas import FALSE, TRUE, all_of, apply, choose, compare, resize
from cgra.dfg.multiword.word import decided
from cgra.dfg.ops.intervals import is_inside, limits
from cgra.dfg.ops.intervals import whole as any_value
from cgra.dfg.ops.opcode import Const, Opcode, Range
from cgra.dfg.ops.table import opcode, result_range
from cgra.dfg.pieces import parts_of, whole
from cgra.dfg.scalars import Derived, Scalar, derive
from cgra.dfg.types import PTR, bits, is_float, signed_value

# A product of two factors, or any other size, may still be scaled by 128 and fit 31 bits.
_FACTOR_BITS = 12
_SIZE_BITS = 24

_CAREFUL = ("sadd_sat", "smul_overflow", "umul_overflow")
_PRODUCTS = ("mul", "smul_overflow", "umul_overflow")
_ARITHMETIC = ("add", "sub", "mul", "smin", "smax")
_SIGNED = {"ult": "slt", "ule": "sle", "ugt": "sgt", "uge": "sge"}


class SmallSizes:
    """The `test` that the sizes in some scalars are small, and what those scalars are then.

    `width` is the host's. Scalars are taken for the whole launch.
    """

    def __init__(self, scalars: Iterable[Scalar], width: int) -> None:
        self._word = f"i{width}"
        self._sizes = _sizes_in(map(whole, scalars))
        self._known: dict[Scalar, tuple[Scalar, Range]] = {}

    @property
    def test(self) -> Scalar:
        """A size may be made from others. Its value here is right if those pass their tests."""
        alike = defaultdict[int, list[Scalar]](list)
        for size, most_bits in self._sizes.items():
            value, found = self._from_operands(size)
            if not is_inside(found, limits(most_bits, signed=False)):
                alike[most_bits].append(value)
        return all_of(
            compare("ult", reduce(lambda a, b: apply("or", a, b), values), 1 << most_bits)
            for most_bits, values in alike.items()
        )

    def simplified(self, scalar: Scalar) -> Scalar:
        """One that has the same value wherever the test holds."""
        return self._bounded(whole(scalar))[0]

    def _bounded(self, scalar: Scalar) -> tuple[Scalar, Range]:
        if scalar not in self._known:
            value, (low, high) = self._from_operands(scalar)
            if scalar in self._sizes:
                least, most = limits(self._sizes[scalar], signed=False)
                low, high = max(low, least), min(high, most)
                # The test then never holds, so any interval is right.
                high = max(low, high)
            self._known[scalar] = value, (low, high)
        return self._known[scalar]

    def _from_operands(self, scalar: Scalar) -> tuple[Scalar, Range]:
        if isinstance(scalar, Derived):
            operands, ranges = zip(*map(self._bounded, scalar.operands), strict=True)
            scalar, found = self._applied(scalar.opcode, operands, ranges)
        else:
            found = any_value(scalar.type)
        if isinstance(scalar, Const):
            number = signed_value(scalar.bits, scalar.type)
            return scalar, (number, number)
        return scalar, found

    def _applied(
        self, code: Opcode, operands: tuple[Scalar, ...], ranges: tuple[Range, ...]
    ) -> tuple[Scalar, Range]:
        name = code.name
        if is_float(code.type) or is_float(code.on):
            return derive(code, *operands), any_value(code.type)
        if name == "icmp":
            return self._compared(code, operands, ranges), any_value("i1")
        if name in _CAREFUL and _cannot_overflow(code, ranges):
            if name != "sadd_sat":
                return FALSE, (0, 0)
            return self._applied(opcode("add", code.type), operands, ranges)
        if name in ("smin", "smax"):
            for lesser, greater in ((0, 1), (1, 0)):
                if ranges[lesser][1] <= ranges[greater][0]:
                    chosen = lesser if name == "smin" else greater
                    return operands[chosen], ranges[chosen]
        found = result_range(code, ranges)
        if name in _ARITHMETIC and self._fit_a_word(code.type, (*ranges, found)):
            words = (resize(each, self._word) for each in operands)
            return resize(apply(name, *words), code.type, signed=True), found
        if name in ("add", "sub", "and", "or", "xor") and operands[0].type == code.type:
            return apply(name, *operands), found
        return choose(*operands) if name == "select" else derive(code, *operands), found

    def _compared(
        self, code: Opcode, operands: tuple[Scalar, ...], ranges: tuple[Range, ...]
    ) -> Scalar:
        condition = code.condition
        if min(low for low, _ in ranges) >= 0:
            condition = _SIGNED.get(condition, condition)
        # The intervals are of signed numbers.
        if condition not in _SIGNED and (outcome := decided(condition[-2:], *ranges)) is not None:
            return TRUE if outcome else FALSE
        if self._fit_a_word(code.on, ranges):
            return compare(condition, *(resize(each, self._word) for each in operands))
        return derive(code, *operands)

    def _fit_a_word(self, type: str, ranges: Iterable[Range]) -> bool:
        is_wide = bits(type) > bits(self._word) and type != PTR
        return is_wide and all(is_inside(each, any_value(self._word)) for each in ranges)


def _sizes_in(scalars: Iterable[Scalar]) -> dict[Scalar, int]:
    """What the careful ops' arithmetic starts from, each with the bits that it may have."""
    careful = (each for each in parts_of(scalars) if _is_op(each, _CAREFUL))
    pending = [(each, _SIZE_BITS) for each in careful]
    seen = set()
    sizes: dict[Scalar, int] = {}
    while pending:
        if (item := pending.pop()) in seen:
            continue
        seen.add(item)
        scalar, most_bits = item
        if isinstance(scalar, Derived) and _is_op(scalar, (*_CAREFUL, *_ARITHMETIC)):
            unknown = [each for each in scalar.operands if not isinstance(each, Const)]
            if scalar.opcode.name in _PRODUCTS and len(unknown) > 1:
                most_bits = _FACTOR_BITS
            pending += [(each, most_bits) for each in unknown]
        elif not isinstance(scalar, Const) and scalar.type != PTR:
            sizes[scalar] = min(most_bits, sizes.get(scalar, most_bits))
    return sizes


def _is_op(scalar: Scalar, names: tuple[str, ...]) -> bool:
    return isinstance(scalar, Derived) and scalar.opcode.name in names and scalar.opcode.on == "i64"


def _cannot_overflow(code: Opcode, ranges: tuple[Range, ...]) -> bool:
    a, b = ranges
    if code.name == "umul_overflow" and min(a[0], b[0]) < 0:
        return False
    results = [x + y if code.name == "sadd_sat" else x * y for x in a for y in b]
    return is_inside((min(results), max(results)), any_value(code.on))
