"""The packed rows of the op table: ops on the 8- or 16-bit lanes of a word, side by side.

`packed_add.i8.i32` adds four lanes of 8 bits. The opcode's `on` is the lane, and lane 0 is in the
lowest bits, so a load puts the element with the lowest address there. Operands and result are plain
integers to every other op: `and`, `or`, `xor`, loads and stores serve packed words as they are.

Each op is written once, as a `Recipe` in scalar ops, and both of its meanings come from that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cgra.dfg.ops.integer import INT_OPS
from cgra.dfg.ops.intervals import limits
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import NumpyFunction, Op, OpClass, Opcode
from cgra.dfg.types import Type, Words, bits, is_float, mask

LANE_BITS = (8, 16)
# A lane of a shuffle's result has four bits of its control word: three for a lane's number, and
# this one to take it from the second operand.
SELECTOR_BITS = 4
FROM_SECOND = 8

# The scalar ops that have a packed twin, which does just the same in each lane.
LANEWISE = (
    *("add", "sub", "mul", "shl", "lshr", "ashr", "smin", "smax", "umin", "umax", "abs"),
    *("sadd_sat", "uadd_sat", "ssub_sat", "usub_sat"),
)

_SCALAR_OPS = {op.name: op for op in INT_OPS}
# Recipes compute in this type, in which no product or sum of lanes wraps.
_WIDE = "i64"

# Applies a scalar opcode to values, which are numpy words, LLVM names or Python integers.
Apply = Callable[..., Any]


class LaneArithmetic:
    """The scalar arithmetic in which recipes are written, for one packed opcode."""

    def __init__(self, code: Opcode, apply: Apply) -> None:
        self.code = code
        self.lane_bits = bits(code.on)
        self.count = bits(code.type) // self.lane_bits
        self.apply = apply

    def op(self, name: str, *values: Any) -> Any:
        return self.apply(Opcode(name, _WIDE, _WIDE), *values)

    def resized(self, value: Any, source: Type, target: Type, signed: bool = False) -> Any:
        if bits(source) == bits(target):
            return value
        name = "trunc" if bits(target) < bits(source) else "sext" if signed else "zext"
        return self.apply(Opcode(name, target, source), value)

    def wide(self, word: Any) -> Any:
        return self.resized(word, self.code.type, _WIDE)

    def split(self, word: Any, width: int = 0, signed: bool = False) -> list[Any]:
        """The word's lanes, or its parts of another width, each extended."""
        width = width or self.lane_bits
        wide = self.wide(word)
        return [
            self.op("ashr" if signed else "lshr", self.op("shl", wide, 64 - end), 64 - width)
            for end in range(width, bits(self.code.type) + 1, width)
        ]

    def join(self, lanes: list[Any], width: int = 0) -> Any:
        width = width or self.lane_bits
        word: Any = 0
        for index, lane in enumerate(lanes):
            placed = self.op("shl", self.op("and", lane, mask(f"i{width}")), index * width)
            word = self.op("or", word, placed)
        return self.resized(word, _WIDE, self.code.type)

    def clamp(self, value: Any, signed: bool) -> Any:
        low, high = limits(self.lane_bits, signed)
        return self.op("smin", self.op("smax", value, low), high)


Recipe = Callable[..., Any]


def _in_each_lane(name: str) -> Recipe:
    def recipe(on: LaneArithmetic, *words: Any) -> Any:
        lane = on.code.on
        result = "i1" if name == "icmp" else lane
        code = Opcode(name, result, lane, on.code.condition)
        columns = zip(*map(on.split, words), strict=True)
        found = [on.apply(code, *(on.resized(v, _WIDE, lane) for v in each)) for each in columns]
        # The extension turns a compare's bit into a lane of ones.
        return on.join([on.resized(each, result, _WIDE, signed=True) for each in found])

    return recipe


def _select(on: LaneArithmetic, test: Any, chosen: Any, otherwise: Any) -> Any:
    differing = on.op("xor", on.wide(chosen), on.wide(otherwise))
    word = on.op("xor", on.wide(otherwise), on.op("and", differing, on.wide(test)))
    return on.resized(word, _WIDE, on.code.type)


def _extend(on: LaneArithmetic, word: Any) -> Any:
    condition = on.code.condition
    lanes = on.split(word, signed=condition[0] == "s")
    half = on.count // 2
    return on.join(lanes[half:] if condition.endswith("high") else lanes[:half], 2 * on.lane_bits)


def _narrow(on: LaneArithmetic, *words: Any) -> Any:
    lanes = [lane for word in words for lane in on.split(word, 2 * on.lane_bits, signed=True)]
    if on.code.condition != "wrap":
        lanes = [on.clamp(lane, signed=on.code.condition == "ssat") for lane in lanes]
    return on.join(lanes)


def _shuffle(on: LaneArithmetic, first: Any, second: Any, control: Any) -> Any:
    def is_true(condition: str, a: Any, b: int) -> Any:
        return on.apply(Opcode("icmp", "i1", _WIDE, condition), a, b)

    sources = on.wide(second), on.wide(first)
    lanes = []
    for selector in on.split(control, SELECTOR_BITS)[: on.count]:
        source = on.op("select", is_true("uge", selector, FROM_SECOND), *sources)
        number = on.op("and", selector, FROM_SECOND - 1)
        lane = on.op("lshr", source, on.op("mul", number, on.lane_bits))
        lanes.append(on.op("select", is_true("ult", number, on.count), lane, 0))
    return on.join(lanes)


def _products(on: LaneArithmetic, a: Any, b: Any, signs: str) -> list[Any]:
    left = on.split(a, signed=signs[0] == "s")
    right = on.split(b, signed=signs[1] == "s")
    return [on.op("mul", x, y) for x, y in zip(left, right, strict=True)]


def _scale(on: LaneArithmetic, a: Any, b: Any, count: Any) -> Any:
    condition = on.code.condition
    shift = on.op("and", on.wide(count), 2 * on.lane_bits - 1)
    lanes = _products(on, a, b, condition[:2])
    if "round" in condition:
        half = on.op("lshr", on.op("shl", 1, shift), 1)
        lanes = [on.op("add", lane, half) for lane in lanes]
    lanes = [on.op("ashr", lane, shift) for lane in lanes]
    if "sat" in condition:
        lanes = [on.clamp(lane, signed=condition[0] == "s") for lane in lanes]
    return on.join(lanes)


def _dot(name: str) -> Recipe:
    def recipe(on: LaneArithmetic, a: Any, b: Any, accumulator: Any) -> Any:
        total = on.wide(accumulator)
        for product in _products(on, a, b, on.code.condition):
            total = on.op(name, total, product)
        return on.resized(total, _WIDE, on.code.type)

    return recipe


def _has_lanes(code: Opcode) -> bool:
    if is_float(code.type) or is_float(code.on) or bits(code.on) not in LANE_BITS:
        return False
    return bits(code.type) in (16, 32, 64) and bits(code.type) > bits(code.on)


def _packed(
    name: str, arity: int, recipe: Recipe, op_class: OpClass = "packed", **traits: Any
) -> Op:
    def build(code: Opcode) -> NumpyFunction:
        functions: dict[Opcode, NumpyFunction] = {}

        def run(*words: Words) -> Words:
            def apply(step: Opcode, *values: Words | int) -> Words:
                if step not in functions:
                    meaning = _SCALAR_OPS[step.name].numpy
                    assert meaning is not None
                    functions[step] = meaning(step)
                arrays = [
                    np.full_like(words[0], each & mask(_WIDE)) if isinstance(each, int) else each
                    for each in values
                ]
                return functions[step](*arrays)

            result: Words = recipe(LaneArithmetic(code, apply), *words)
            return result

        return run

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        def apply(step: Opcode, *values: str | int) -> str:
            meaning = _SCALAR_OPS[step.name].llvm
            assert meaning is not None
            return meaning(out, step, list(map(str, values)))

        return str(recipe(LaneArithmetic(code, apply), *args))

    signature = "T" * arity + ">T"
    return Op(f"packed_{name}", op_class, signature, build, emit, types=_has_lanes, **traits)


def _twin(op: Op) -> Op:
    op_class: OpClass = "packed_mul" if op.op_class == "mul" else "packed"
    recipe = _in_each_lane(op.name)
    traits = {"commutative": op.commutative, "conditions": op.conditions}
    return _packed(op.name, op.arity, recipe, op_class, **traits)


# Whether the lanes of the first and of the second factor are signed.
_SIGNS = ("ss", "uu", "su")
_SCALINGS = ("ss", "uu", "sssat", "uusat", "ssround", "uuround", "ssroundsat", "uuroundsat")

PACKED_OPS = (
    *(_twin(_SCALAR_OPS[name]) for name in LANEWISE),
    # A lane of ones where the compare holds, and of zeros elsewhere.
    _twin(_SCALAR_OPS["icmp"]),
    # Each bit of the first operand chooses the second's bit if it is set, and else the third's.
    _packed("select", 3, _select),
    # The low or the high half of the lanes, each extended to twice its bits.
    _packed("extend", 1, _extend, conditions=("slow", "shigh", "ulow", "uhigh")),
    # The signed double lanes of two words, cut or clamped to one lane each. The first's come first.
    _packed("narrow", 2, _narrow, conditions=("wrap", "ssat", "usat")),
    # Any lanes of two words, as the third operand selects. A lane that is not there gives 0.
    _packed("shuffle", 3, _shuffle),
    # A fixed-point product: each lane is `a * b >> count`, perhaps rounded half up and clamped.
    _packed("scale", 3, _scale, "packed_mul", conditions=_SCALINGS),
    # The third operand, a whole word, plus or minus the products of the first two's lanes.
    _packed("dot", 3, _dot("add"), "packed_mul", conditions=_SIGNS),
    _packed("dot_sub", 3, _dot("sub"), "packed_mul", conditions=_SIGNS),
)
