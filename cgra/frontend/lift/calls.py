"""Calls that remain after inlining: intrinsics and the maths library."""

import re
from functools import reduce
from typing import Protocol

from cgra.dfg.ops.opcode import Const, Op
from cgra.dfg.ops.table import BY_C_FUNCTION, BY_INTRINSIC, opcode
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, bits, fraction_bits, is_float
from cgra.frontend.c.symbols import source_name
from cgra.frontend.cfg import Cfg
from cgra.frontend.lift.addresses import offset
from cgra.frontend.lift.builder import FALSE, GraphBuilder, Ref
from cgra.frontend.lift.values import NotLiftableError, constant, graph_type
from cgra.frontend.memcpy_loops import alignment
from cgra.limits import MAX_LOOP_COPY_BYTES
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.syntax import unquote

# These tell the optimiser or the processor something, and change no result.
_HINTS = re.compile(
    r"llvm\.(lifetime\.|dbg\.|assume$|prefetch|experimental\.noalias\.scope\.decl$|donothing$"
    r"|sideeffect$|var\.annotation|invariant\.(start|end)|fake\.use$|pseudoprobe$)"
)
_INTRINSIC = re.compile(r"(?:llvm|cgra)\.(.*?)(?:\.(?:v\d+)?b?[ifp]\d+)*")
_TO_INTEGER = {"lround": "round", "llround": "round", "lrint": "rint", "llrint": "rint"}
_WRITERS = ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline")


class Caller(Protocol):
    """What a call needs of the lifter in whose blocks it stands."""

    cfg: Cfg
    builder: GraphBuilder

    def value(self, value: Value) -> Ref: ...

    def load(self, type: Type, at: Ref, pointer: Value, predicate: Ref) -> Ref: ...

    def store(self, type: Type, at: Ref, stored: Ref, pointer: Value, predicate: Ref) -> None: ...


def lift_call(lifter: Caller, call: IrInstruction, predicate: Ref) -> Ref | tuple[Ref, ...] | None:
    if not call.detail.startswith("@"):
        raise NotLiftableError("calls through a pointer" if call.detail else "has inline assembly")
    symbol = unquote(call.detail[1:])
    program = lifter.cfg.program
    if _HINTS.match(symbol):
        return None
    if symbol.startswith("llvm.stacksave"):
        raise NotLiftableError("declares a variable-length array", "declare it before the loop")
    function = program.module.functions.get(symbol)
    name = source_name(program.debug, function) if function else symbol
    if intrinsic := _INTRINSIC.fullmatch(symbol):
        if intrinsic[1] in _WRITERS:
            _write_bytes(lifter, call, intrinsic[1].removesuffix(".inline"), predicate)
            return None
        result = _intrinsic(lifter, call, intrinsic[1])
    elif function and function.blocks:
        raise NotLiftableError(
            f"calls '{name}', which is recursive, variadic or too large to inline"
        )
    else:
        result = _library(lifter, call, symbol)
    if result is None:
        hint = "move the call out of the loop, or add the file that defines it to 'sources'"
        if re.fullmatch(r"__(mul|div)[sd]c3", symbol):
            hint = (
                "if no value is infinite or huge, put `#pragma STDC CX_LIMITED_RANGE ON` before it"
            )
        raise NotLiftableError(f"calls '{name}', which no op stands for", "" if intrinsic else hint)
    return result


def written_pointer(instruction: IrInstruction) -> Value | None:
    if instruction.opcode == "store":
        return instruction.operands[1]
    is_writer = instruction.opcode == "call" and instruction.detail.startswith("@llvm.mem")
    return instruction.operands[0] if is_writer else None


def read_pointer(instruction: IrInstruction) -> Value | None:
    if instruction.opcode == "load":
        return instruction.operands[0]
    is_copy = instruction.opcode == "call" and re.match(r"@llvm\.mem(cpy|move)", instruction.detail)
    return instruction.operands[1] if is_copy else None


def _intrinsic(lifter: Caller, call: IrInstruction, name: str) -> Ref | tuple[Ref, ...] | None:
    builder = lifter.builder
    if not call.operands or any(value.type == "metadata" for value in call.operands):
        return None
    refs = [lifter.value(value) for value in call.operands]
    on = graph_type(call.operands[0].type)
    if name.endswith(".with.overflow"):
        flag = builder.op(opcode(f"{name[:4]}_overflow", "i1", on), *refs)
        return builder.op(opcode(name[1:4], on), *refs), flag
    if name == "sincos":
        return builder.op(opcode("sin", on), *refs), builder.op(opcode("cos", on), *refs)
    if name in ("scmp", "ucmp"):
        return _three_way(builder, graph_type(call.type), on, name[0], refs)
    if name in ("fptosi.sat", "fptoui.sat"):
        return builder.op(opcode(name.replace(".", "_"), graph_type(call.type), on), *refs)
    if name == "powi" and call.operands[1].type == "i32":
        return builder.op(opcode(name, on, "i32"), *refs)
    if name == "is.fpclass":
        return _is_of_class(builder, on, refs[0], int(call.operands[1].text))
    if name in ("expect", "expect.with.probability", "ssa.copy", "arithmetic.fence"):
        return refs[0]
    if call.type.startswith("{"):
        return None
    return _function(builder, call, name, refs, BY_INTRINSIC)


def _library(lifter: Caller, call: IrInstruction, symbol: str) -> Ref | tuple[Ref, ...] | None:
    if not call.operands or call.operands[0].type not in ("float", "double"):
        return None
    single = call.operands[0].type == "float"
    name = symbol.removesuffix("f") if single else symbol
    if single and name == symbol:
        return None
    refs = [lifter.value(value) for value in call.operands]
    return _function(lifter.builder, call, name, refs, BY_C_FUNCTION)


def _function(
    builder: GraphBuilder, call: IrInstruction, name: str, refs: list[Ref], ops: dict[str, Op]
) -> Ref | None:
    type = graph_type(call.type)
    on = graph_type(call.operands[0].type)
    if name in _TO_INTEGER and type[0] == "i":
        return builder.op(
            opcode("fptosi", type, on), builder.op(opcode(_TO_INTEGER[name], on), *refs)
        )
    if name == "ldexp" and refs[0] == constant(on, "1.0"):  # LLVM's form of pow(2, n)
        exponent = builder.op(opcode("sitofp", on, builder.type_of(refs[1])), refs[1])
        return builder.op(opcode("exp2", on), exponent)
    op = ops.get(name)
    if op is None or set(op.signature) != {"T", ">"} or (op.op_class == "float") != is_float(type):
        return None
    if [graph_type(value.type) for value in call.operands[: op.arity]] != [type] * op.arity:
        return None
    return builder.op(opcode(op.name, type), *refs[: op.arity])


def _three_way(builder: GraphBuilder, type: Type, on: Type, sign: str, refs: list[Ref]) -> Ref:
    less, greater = (builder.op(opcode("icmp", "i1", on, sign + c), *refs) for c in ("lt", "gt"))
    one_or_zero = builder.op(opcode("zext", type, "i1"), greater)
    return builder.select(type, less, const(type, -1), one_or_zero)


def _is_of_class(builder: GraphBuilder, on: Type, value: Ref, classes: int) -> Ref:
    """Each of LLVM's ten classes of floats is a range of bit patterns."""
    type = f"i{bits(on)}"
    sign = 1 << (bits(on) - 1)
    normal = 1 << fraction_bits(on)
    infinity = sign - normal
    # Zero, subnormal, normal, infinite, signalling and quiet NaN; each for both signs.
    edges = (0, 1, normal, infinity, infinity + 1, infinity + normal // 2, sign)
    positive, negative = (6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1)
    ranges: list[tuple[int, int]] = []
    for start, numbers in ((0, positive), (sign, negative)):
        for at, number in enumerate(numbers):
            if classes >> number & 1:
                joins = ranges and ranges[-1][1] == start + edges[at]
                first = ranges.pop()[0] if joins else start + edges[at]
                ranges.append((first, start + edges[at + 1]))
    word = builder.op(opcode("bitcast", type, on), value)
    within = opcode("icmp", "i1", type, "ule")
    tests = (
        builder.op(
            within,
            builder.op(opcode("add", type), word, const(type, -first)) if first else word,
            const(type, end - first - 1),
        )
        for first, end in ranges
    )
    return reduce(builder.either, [FALSE, *tests])


def _write_bytes(lifter: Caller, call: IrInstruction, name: str, predicate: Ref) -> None:
    """A short copy or fill, as loads and then stores, which also suits ranges that overlap."""
    builder = lifter.builder
    target, source, length, *_ = call.operands
    if not length.text.isdigit() or int(length.text) > MAX_LOOP_COPY_BYTES:
        amount = length.text if length.text.isdigit() else "a varying number of"
        raise NotLiftableError(
            f"calls {name} on {amount} bytes",
            f"up to a fixed {MAX_LOOP_COPY_BYTES} bytes are supported; write more as a loop",
        )
    pointers = (target,) if name == "memset" else (target, source)
    pieces = _pieces(int(length.text), min(map(alignment, pointers)))
    origin = lifter.value(source)
    if name == "memset":
        words = [_repeated(builder, origin, type) for _, type in pieces]
    else:
        words = [lifter.load(t, offset(builder, origin, at), source, predicate) for at, t in pieces]
    for (at, type), word in zip(pieces, words, strict=True):
        lifter.store(type, offset(builder, lifter.value(target), at), word, target, predicate)


def _pieces(length: int, aligned_to: int) -> list[tuple[int, Type]]:
    """Pieces have 64 bits only where the data does, so that a 32-bit array can move the rest."""
    pieces = []
    at = 0
    sizes = (8, 4, 2, 1) if aligned_to >= 8 else (4, 2, 1)
    for size in sizes:
        while at + size <= length:
            pieces.append((at, f"i{size * 8}"))
            at += size
    return pieces


def _repeated(builder: GraphBuilder, byte: Ref, type: Type) -> Ref:
    if type == "i8":
        return byte
    wide = builder.op(opcode("zext", type, "i8"), byte)
    return builder.op(opcode("mul", type), wide, Const(type, ((1 << bits(type)) - 1) // 255))
