"""The area of a custom op, step by step.

Its types and constants are fixed, so synthesis removes much: a shift by a constant is only wires,
and a product of two bytes is small in any type. So each step is priced by the bits that its
operands can have set, up to the highest bit that later steps read.

The gates are those of Yosys for one step on 32 bits; `benchmarks/op_area.py` measures them.
"""

from cgra.cost.op_area import op_gates
from cgra.dfg.ops.lookup import entries_of, inputs_of, is_lookup
from cgra.dfg.ops.opcode import Body, BodyStep, Const
from cgra.dfg.ops.table import traits
from cgra.dfg.types import bits, mask
from cgra.models.coefficients import Area

STEP_GATES = {
    **dict.fromkeys(("zext", "sext", "trunc", "bitcast", "mov", "phi", "bswap", "bitreverse"), 0),
    **dict.fromkeys(("and", "or"), 64),
    **dict.fromkeys(("add", "sub", "getelementptr"), 290),
    **dict.fromkeys(("shl", "lshr", "ashr"), 445),
    **dict.fromkeys(("fshl", "fshr"), 925),
    **dict.fromkeys(("icmp", "uadd_overflow", "usub_overflow"), 190),
    **dict.fromkeys(("sadd_overflow", "ssub_overflow"), 200),
    **dict.fromkeys(("smin", "smax", "umin", "umax"), 300),
    **dict.fromkeys(("uadd_sat", "usub_sat"), 325),
    **dict.fromkeys(("sadd_sat", "ssub_sat"), 355),
    **dict.fromkeys(("ctlz", "cttz"), 100),
    "xor": 128,
    "select": 96,
    "abs": 190,
    "ctpop": 245,
}
# With a constant as their last operand, these are wires.
_WIRED = ("and", "or", "xor", "shl", "lshr", "ashr", "fshl", "fshr")
# What is left of any other step's gates when an operand is a constant.
_WITH_CONSTANT = 0.3
# An AND gate and a full adder.
_PER_PARTIAL_PRODUCT = 10.3
_PER_TABLE_BIT = 0.38


def body_gates(prices: Area, body: Body) -> float:
    """Integer steps scale with the model's price of `int`, and products with that of `mul`."""
    widths = _BodyWidths(body)
    first = len(body.parameters)
    return sum(_step_gates(prices, step, n, widths) for n, step in enumerate(body.steps, first))


def table_gates(step: BodyStep) -> float:
    """A table is logic. A bit that is the same in all entries takes none."""
    words = [entry.bits for entry in entries_of(step)]
    varying = 0
    for word in words:
        varying |= word ^ words[0]
    return _PER_TABLE_BIT * len(words) * varying.bit_count()


class _BodyWidths:
    """For each value of a body, the bits that may be set, and how many low bits are read."""

    def __init__(self, body: Body) -> None:
        self._steps = dict(enumerate(body.steps, len(body.parameters)))
        self._set = [mask(type) for type in body.parameters]
        for step in body.steps:
            self._set.append(self._result_bits(step) & mask(step.opcode.type))
        self.read = [0] * (len(self._set) - 1) + [bits(body.type)]
        for number, step in reversed(self._steps.items()):
            count = _bits_read(step, self.read[number])
            for each in inputs_of(step):
                if isinstance(each, int):
                    self.read[each] = max(self.read[each], count)

    def may_be_set(self, value: int | Const) -> int:
        return value.bits if isinstance(value, Const) else self._set[value]

    def before_sign_extension(self, value: int | Const) -> int | None:
        step = self._steps.get(value) if isinstance(value, int) else None
        return bits(step.opcode.on) if step and step.opcode.name == "sext" else None

    def _result_bits(self, step: BodyStep) -> int:
        inputs = [self.may_be_set(each) for each in inputs_of(step)]
        count = _constant_count(step)
        match step.opcode.name:
            case "zext" | "trunc" | "mov":
                return inputs[0]
            case "and":
                return inputs[0] & inputs[1]
            case "or" | "xor" | "select":
                return inputs[-2] | inputs[-1]
            case "add":
                return (1 << sum(inputs).bit_length()) - 1
            case "mul":
                return (1 << (inputs[0] * inputs[1]).bit_length()) - 1
            case "shl" if count is not None:
                return inputs[0] << count
            case "lshr" if count is not None:
                return inputs[0] >> count
        return -1


def _constant_count(shift: BodyStep) -> int | None:
    count = shift.operands[-1]
    return count.bits % 64 if isinstance(count, Const) else None


def _bits_read(step: BodyStep, of_result: int) -> int:
    """How many low bits of its operands a step needs to give that many of its result."""
    code = step.opcode
    count = _constant_count(step)
    if code.name in ("lshr", "ashr") and count is not None:
        return min(of_result + count, bits(code.on))
    if traits(code).narrowing in ("low bits", "resize"):
        return min(of_result, bits(code.on))
    return bits(code.on)


def _step_gates(prices: Area, step: BodyStep, number: int, widths: _BodyWidths) -> float:
    code = step.opcode
    if code.body is not None:
        return body_gates(prices, code.body)
    if is_lookup(step):
        return table_gates(step) * prices.int / Area().int
    if code.name == "mul":
        products = _partial_products(step, widths.read[number], widths)
        return products * _PER_PARTIAL_PRODUCT * prices.mul / Area().mul
    if code.name not in STEP_GATES:
        return op_gates(prices, code.name, max(bits(code.type), bits(code.on)))
    if code.name in _WIRED and isinstance(step.operands[-1], Const):
        return 0
    widest = max(widths.may_be_set(each).bit_length() for each in step.operands)
    if code.name == "shl":
        widest = bits(code.type)
    width = min(widest, _bits_read(step, widths.read[number]))
    share = _WITH_CONSTANT if any(isinstance(each, Const) for each in step.operands) else 1
    return STEP_GATES[code.name] * share * width / 32 * prices.int / Area().int


def _partial_products(product: BodyStep, read: int, widths: _BodyWidths) -> int:
    """One for each pair of its factors' bits that adds to a bit that is read."""
    rows, columns = (widths.may_be_set(each) for each in product.operands)
    signed = [widths.before_sign_extension(each) for each in product.operands]
    if signed[0] and signed[1]:
        # The Verilog has a signed multiplier for these, which needs no extension.
        rows = (1 << signed[0]) - 1
        columns = (1 << signed[1]) - 1
    return sum(
        (columns << row & (1 << read) - 1).bit_count() for row in range(read) if rows >> row & 1
    )
