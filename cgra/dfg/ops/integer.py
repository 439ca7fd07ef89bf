"""The integer rows of the op table.

Every op is total. A shift counts modulo 32 (64 for wider types), a division by zero gives 0,
the most negative number divided by -1 wraps, and a count of zeros in 0 is the type's width.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cgra.dfg.ops import intervals
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import (
    IfFitting,
    IntervalRule,
    NumpyFunction,
    Op,
    OpClass,
    Opcode,
    any_types,
)
from cgra.dfg.types import Type, Words, as_signed, bits, is_float, llvm_type, mask, signed_value

NumpyMeaning = Callable[[Opcode], NumpyFunction]
LlvmMeaning = Callable[[Emitter, Opcode, list[str]], str]

_RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_CONDITIONS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")


def _wrapping(function: Callable[..., Any]) -> NumpyMeaning:
    """For functions whose low result bits depend only on the operands' low bits."""

    def build(code: Opcode) -> NumpyFunction:
        if bits(code.type) == 64:
            return function
        keep = np.uint64(mask(code.type))
        return lambda *words: function(*words) & keep

    return build


def _numeric(function: Callable[..., Any], signed: bool) -> NumpyMeaning:
    def build(code: Opcode) -> NumpyFunction:
        source, keep = np.uint64(mask(code.on)), np.uint64(mask(code.type))

        def run(*words: Words) -> Words:
            numbers = [as_signed(w, code.on) if signed else w & source for w in words]
            result: Words = function(*numbers).astype(np.uint64) & keep
            return result

        return run

    return build


def _exact(function: Callable[..., int], signed: bool = False) -> NumpyMeaning:
    """For rare ops, in Python's unbounded integers. `function` takes the width first."""

    def build(code: Opcode) -> NumpyFunction:
        def one(*words: int) -> int:
            low = [int(word) & mask(code.on) for word in words]
            numbers = [signed_value(word, code.on) for word in low] if signed else low
            return int(function(bits(code.on), *numbers)) & mask(code.type)

        return np.vectorize(one, otypes=[np.uint64])

    return build


def instruction(name: str) -> LlvmMeaning:
    return lambda out, code, args: out.value(
        f"{name} {code.condition} {llvm_type(code.on)} {', '.join(args)}"
    )


def _intrinsic(name: str, *flags: str) -> LlvmMeaning:
    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        arguments = [(type, arg) for arg in args] + [("i1", flag) for flag in flags]
        return out.call(f"llvm.{name}.{type}", type, arguments)

    return emit


def _plain(name: str, function: Callable[..., Any], op_class: OpClass = "int", **traits: Any) -> Op:
    """An LLVM instruction whose low result bits depend only on the operands' low bits."""
    meanings = _wrapping(function), instruction(name)
    return Op(name, op_class, "TT>T", *meanings, narrowing="low bits", **traits)


def _logic(name: str, function: Callable[..., Any], identity: int, **traits: Any) -> Op:
    traits |= {"identity": identity, "right_identity": identity}
    return _plain(name, function, commutative=True, bitwise=True, **traits)


def _builtin(name: str, signature: str, meaning: NumpyMeaning, *flags: str, **traits: Any) -> Op:
    """An op that is one LLVM intrinsic: `sadd_sat` is `llvm.sadd.sat`, called with `flags`."""
    intrinsic = name.replace("_", ".")
    emit = _intrinsic(intrinsic, *flags)
    return Op(name, "int", signature, meaning, emit, intrinsics=(intrinsic,), **traits)


def shift_mask(type: Type) -> int:
    """The bits of a shift's count that matter."""
    return (63 if bits(type) > 32 else 31) & mask(type)


def _shift(name: str, function: Callable[..., Any], interval: IntervalRule, **traits: Any) -> Op:
    signed = name == "ashr"

    def build(code: Opcode) -> NumpyFunction:
        limit = shift_mask(code.type)
        return _numeric(lambda value, count: function(value, count & limit), signed)(code)

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        width = bits(code.type)
        wide = 64 if width > 32 else 32
        count = out.value(
            f"and i{wide} {out.resize(args[1], width, wide)}, {shift_mask(code.type)}"
        )
        value = out.resize(args[0], width, wide, signed)
        return out.resize(out.value(f"{name} i{wide} {value}, {count}"), wide, width)

    traits |= {"right_identity": 0, "narrowing": "shift", "interval": intervals.shifted(interval)}
    return Op(name, "int", "TT>T", build, emit, **traits)


def _division(name: str, **traits: Any) -> Op:
    signed = name[0] == "s"
    remainder = name.endswith("rem")

    def divide(a: Any, b: Any) -> Any:
        divisor = np.where(b == 0, 1, b)
        rest = np.fmod(a, divisor)
        return np.where(b == 0, 0, rest if remainder else (a - rest) // divisor)

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.type)
        a, b = args
        unsafe = zero = out.value(f"icmp eq {type} {b}, 0")
        if signed:
            lowest = out.value(f"icmp eq {type} {a}, {1 << (bits(code.type) - 1)}")
            minus_one = out.value(f"icmp eq {type} {b}, -1")
            unsafe = out.value(f"or i1 {zero}, {out.value(f'and i1 {lowest}, {minus_one}')}")
        if bits(code.type) == 1:  # its only divisor is 1
            return "0" if remainder else out.select(zero, type, "0", a)
        result = out.value(f"{name} {type} {a}, {out.select(unsafe, type, '1', b)}")
        return out.select(zero, type, "0", result)

    return Op(name, "div", "TT>T", _numeric(divide, signed), emit, effect="divides", **traits)


def _compare(code: Opcode) -> NumpyFunction:
    relation = _RELATIONS[code.condition[-2:]]
    return _numeric(relation, code.condition[0] == "s")(code)


def _resize(name: str, interval: IntervalRule) -> Op:
    signed = name == "sext"

    def exists_at(code: Opcode) -> bool:
        small, large = (code.type, code.on) if name == "trunc" else (code.on, code.type)
        return bits(small) < bits(large) and not (is_float(small) or is_float(large))

    return Op(
        name,
        "int",
        "S>T",
        _numeric(lambda value: value, signed),
        lambda out, code, args: out.resize(args[0], bits(code.on), bits(code.type), signed),
        types=exists_at,
        keeps_zero=True,
        narrowing="resize",
        interval=interval,
    )


def _copy(name: str, **traits: Any) -> Op:
    return Op(
        name,
        "int",
        "T>T",
        _wrapping(lambda word: word),
        lambda out, code, args: args[0],
        types=any_types,
        narrowing="low bits",
        interval=intervals.any_operand,
        chooses=True,
        **traits,
    )


def _address(code: Opcode) -> NumpyFunction:
    def run(base: Words, index: Words, scale: Words) -> Words:
        return base + as_signed(index, code.on).view(np.uint64) * scale

    return _wrapping(run)(code)


def _emit_address(out: Emitter, code: Opcode, args: list[str]) -> str:
    type = llvm_type(code.type)
    index = out.resize(args[1], bits(code.on), bits(code.type), signed=True)
    return out.value(f"add {type} {args[0]}, {out.value(f'mul {type} {index}, {args[2]}')}")


def _extreme(name: str, function: Callable[..., Any], **traits: Any) -> Op:
    return _builtin(
        name,
        "TT>T",
        _numeric(function, signed=name[0] == "s"),
        commutative=True,
        on_equal_operands="operand",
        narrowing=IfFitting(name, f"u{name[1:]}"),
        chooses=True,
        **traits,
    )


def _clamp(width: int, number: int, signed: bool) -> int:
    lowest = -(1 << (width - 1)) if signed else 0
    return max(lowest, min(number, lowest + (1 << width) - 1))


def _saturating(name: str, **traits: Any) -> Op:
    signed = name[0] == "s"
    function = getattr(operator, name[1:])
    meaning = _exact(lambda width, a, b: _clamp(width, function(a, b), signed), signed)
    return _builtin(f"{name}_sat", "TT>T", meaning, **traits)


def _overflow(name: str, op_class: OpClass = "int", **traits: Any) -> Op:
    """The flag of `llvm.NAME.with.overflow`; the plain op gives the value."""
    signed = name[0] == "s"
    function = getattr(operator, name[1:])

    def overflows(width: int, a: int, b: int) -> int:
        return int(_clamp(width, function(a, b), signed) != function(a, b))

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        type = llvm_type(code.on)
        pair = f"{{{type}, i1}}"
        both = out.call(f"llvm.{name}.with.overflow.{type}", pair, [(type, a) for a in args])
        return out.value(f"extractvalue {pair} {both}, 1")

    return Op(f"{name}_overflow", op_class, "SS>b", _exact(overflows, signed), emit, **traits)


def _high_product(name: str, **traits: Any) -> Op:
    """The upper half of a product of twice the type's width.

    LLVM has no such intrinsic. The front end calls `cgra.NAME` where it splits an `__int128`.
    """
    signed = name[0] == "s"

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        width = bits(code.type)
        a, b = (out.resize(arg, width, 2 * width, signed) for arg in args)
        product = out.value(f"mul i{2 * width} {a}, {b}")
        return out.resize(out.value(f"lshr i{2 * width} {product}, {width}"), 2 * width, width)

    meaning = _exact(lambda width, a, b: a * b >> width, signed)
    return Op(name, "wide_mul", "TT>T", meaning, emit, intrinsics=(name,), **_PRODUCT, **traits)


def _widening_product(name: str) -> Op:
    """A product whose operands are first extended to the type of its result."""
    signed = name[0] == "s"

    def emit(out: Emitter, code: Opcode, args: list[str]) -> str:
        a, b = (out.resize(arg, bits(code.on), bits(code.type), signed) for arg in args)
        return out.value(f"mul {llvm_type(code.type)} {a}, {b}")

    return Op(
        name,
        "wide_mul",
        "SS>T",
        _numeric(np.multiply, signed),
        emit,
        types=_resize("sext", intervals.any_operand).types,
        **_PRODUCT,
    )


_PRODUCT: dict[str, Any] = {"commutative": True, "keeps_zero": True, "energy_class": "mul"}

INT_OPS = (
    _plain(
        "add",
        np.add,
        commutative=True,
        identity=0,
        right_identity=0,
        interval=intervals.at_corners(operator.add),
    ),
    _plain(
        "sub",
        np.subtract,
        right_identity=0,
        inverse_of="add",
        on_equal_operands="zero",
        interval=intervals.at_corners(operator.sub),
    ),
    _plain(
        "mul",
        np.multiply,
        op_class="mul",
        commutative=True,
        identity=1,
        right_identity=1,
        keeps_zero=True,
        interval=intervals.at_corners(operator.mul),
    ),
    _logic(
        "and",
        np.bitwise_and,
        identity=-1,
        on_equal_operands="operand",
        keeps_zero=True,
        interval=intervals.conjunction,
    ),
    _logic("or", np.bitwise_or, identity=0, on_equal_operands="operand", interval=intervals.logic),
    _logic("xor", np.bitwise_xor, identity=0, on_equal_operands="zero", interval=intervals.logic),
    _shift("shl", np.left_shift, intervals.at_corners(operator.lshift)),
    _shift("lshr", np.right_shift, intervals.logical_shift_right, shrinks="unsigned"),
    _shift("ashr", np.right_shift, intervals.at_corners(operator.rshift), shrinks="always"),
    _division(
        "udiv",
        right_identity=1,
        narrowing=IfFitting(None, "udiv"),
        interval=intervals.unsigned_quotient,
        shrinks="unsigned",
    ),
    _division("sdiv", narrowing=IfFitting("sdiv", "udiv"), interval=intervals.signed_quotient),
    _division(
        "urem",
        narrowing=IfFitting(None, "urem"),
        interval=intervals.unsigned_remainder,
        shrinks="unsigned",
    ),
    _division(
        "srem",
        narrowing=IfFitting("srem", "urem"),
        interval=intervals.signed_remainder,
        shrinks="always",
    ),
    Op(
        "icmp",
        "int",
        "SS>b",
        _compare,
        instruction("icmp"),
        conditions=_CONDITIONS,
        narrowing=IfFitting("icmp", "icmp"),
    ),
    Op(
        "select",
        "int",
        "bTT>T",
        _wrapping(lambda test, a, b: np.where(test & np.uint64(1), a, b)),
        lambda out, code, args: out.select(args[0], llvm_type(code.type), args[1], args[2]),
        types=any_types,
        narrowing="low bits",
        interval=intervals.either_arm,
        chooses=True,
        bitwise=True,
    ),
    _resize("zext", intervals.zero_extension),
    _resize("sext", intervals.any_operand),
    _resize("trunc", intervals.any_operand),
    Op(
        "bitcast",
        "int",
        "S>T",
        _wrapping(lambda word: word),
        lambda out, code, args: out.value(
            f"bitcast {llvm_type(code.on)} {args[0]} to {llvm_type(code.type)}"
        ),
        types=lambda code: bits(code.on) == bits(code.type),
    ),
    _copy("mov", keeps_zero=True, bitwise=True),
    # A copy whose operand has an initial value, for models where no other op's may.
    _copy("phi"),
    # base + index * scale, with a signed index. The scale is a constant power of two.
    Op("getelementptr", "int", "TST>T", _address, _emit_address, narrowing="low bits"),
    _extreme("smin", np.minimum, identity="greatest", interval=intervals.at_corners(min)),
    _extreme("smax", np.maximum, identity="least", interval=intervals.at_corners(max)),
    _extreme("umin", np.minimum, identity=-1, interval=intervals.unsigned_minimum),
    _extreme("umax", np.maximum, identity=0, interval=intervals.any_operand),
    _builtin(
        "abs",
        "T>T",
        _numeric(np.abs, signed=True),
        "false",
        narrowing=IfFitting("abs", "mov"),
        interval=intervals.magnitude,
    ),
    _builtin("fshl", "TTT>T", _exact(lambda n, a, b, count: (a << n | b) << count % n >> n)),
    _builtin("fshr", "TTT>T", _exact(lambda n, a, b, count: (a << n | b) >> count % n)),
    _builtin(
        "ctpop",
        "T>T",
        _exact(lambda n, a: a.bit_count()),
        narrowing=IfFitting(None, "ctpop"),
        interval=intervals.bit_count,
    ),
    _builtin(
        "ctlz",
        "T>T",
        _exact(lambda n, a: n - a.bit_length()),
        "false",
        interval=intervals.bit_count,
    ),
    _builtin(
        "cttz",
        "T>T",
        _exact(lambda n, a: (a & -a).bit_length() - 1 if a else n),
        "false",
        interval=intervals.bit_count,
    ),
    _builtin(
        "bswap",
        "T>T",
        _exact(lambda n, a: int.from_bytes(a.to_bytes(n // 8, "little"), "big")),
        types=lambda code: bits(code.type) % 16 == 0 and not is_float(code.type),
    ),
    _builtin("bitreverse", "T>T", _exact(lambda n, a: int(f"{a:0{n}b}"[::-1], 2))),
    _saturating("sadd", commutative=True),
    _saturating("uadd", commutative=True),
    _saturating("ssub"),
    _saturating("usub", narrowing=IfFitting("usub_sat", "usub_sat")),
    _overflow("sadd", commutative=True),
    _overflow("uadd", commutative=True),
    _overflow("ssub"),
    _overflow("usub", narrowing=IfFitting("usub_overflow", "usub_overflow")),
    _overflow("smul", "mul", commutative=True),
    _overflow("umul", "mul", commutative=True),
    _high_product("smul_high", interval=intervals.signed_high_product),
    _high_product("umul_high", interval=intervals.unsigned_high_product),
    _widening_product("smul_wide"),
    _widening_product("umul_wide"),
)
