"""Spells out `frexp` and `modf`, which take a float apart and give two results.

Both are exact. As calls, they would hand one result back through memory and keep their loop off
the array. Written out, they are a few ops, on the CPU as well.
"""

import re

from cgra.llvmir.floats import FLOATS, float_literal
from cgra.llvmir.instruction import IrInstruction
from cgra.llvmir.module import Module
from cgra.llvmir.reader import read_module

_CALLEE = re.compile(r"@(?:llvm\.(frexp|modf)\.f(?:32|64)(?:\.i32)?|(frexp|modf)f?)")


def define_float_parts(module: Module) -> None:
    callees = {
        f"@{symbol}": match
        for symbol, function in module.functions.items()
        if not function.blocks and (match := _CALLEE.fullmatch(f"@{symbol}"))
    }
    for function in list(module.functions.values()) if callees else ():
        for block in function.blocks:
            block.instructions = [
                _redirected(module, each, callees[each.detail])
                if each.opcode == "call" and each.detail in callees
                else each
                for each in block.instructions
            ]


def _redirected(module: Module, call: IrInstruction, callee: re.Match[str]) -> IrInstruction:
    is_intrinsic = bool(callee[1])
    name = callee[1] or callee[2]
    type, *others = [each.type for each in call.operands] or [""]
    if type not in ("float", "double") or others != ([] if is_intrinsic else ["ptr"]):
        return call
    symbol = f"@cgra.{name}.{type}.{'pair' if is_intrinsic else 'stored'}"
    lines = _frexp(type) if name == "frexp" else _modf(type)
    second = "i32" if name == "frexp" else type
    if is_intrinsic:
        pair = f"{{ {type}, {second} }}"
        head = f"{pair} {symbol}({type} %x)"
        lines.append(f"%begun = insertvalue {pair} poison, {type} %first, 0")
        lines.append(f"%both = insertvalue {pair} %begun, {second} %second, 1")
        lines.append(f"ret {pair} %both")
    else:
        head = f"{type} {symbol}({type} %x, ptr %place)"
        lines += [f"store {second} %second, ptr %place", f"ret {type} %first"]
    body = "\n  ".join([f"define internal {head} alwaysinline {{\nentry:", *lines])
    module.functions |= read_module(body + "\n}\n").functions
    return IrInstruction(call.text.replace(call.detail, symbol, 1))


def _frexp(type: str) -> list[str]:
    """A subnormal number is scaled up first. Zero, infinity and NaN stay, with the exponent 0."""
    bits = FLOATS[type].bits
    fraction = FLOATS[type].fraction
    word = f"i{bits}"
    ones = (1 << bits - fraction - 1) - 1
    of_a_half = ones // 2 - 1
    return [
        f"%given = bitcast {type} %x to {word}",
        f"%given_field = and {word} %given, {ones << fraction}",
        f"%is_tiny = icmp eq {word} %given_field, 0",
        f"%factor = select i1 %is_tiny, {type} {float_literal(2.0**fraction)}, {type} 1.0",
        f"%scaled = fmul {type} %x, %factor",
        f"%word = bitcast {type} %scaled to {word}",
        f"%high = lshr {word} %word, {fraction}",
        f"%high32 = {'trunc' if bits > 32 else 'bitcast'} {word} %high to i32",
        f"%field = and i32 %high32, {ones}",
        "%above_least = sub i32 %field, 1",
        f"%is_normal = icmp ult i32 %above_least, {ones - 1}",
        f"%bias = select i1 %is_tiny, i32 {of_a_half + fraction}, i32 {of_a_half}",
        "%exponent = sub i32 %field, %bias",
        f"%digits = and {word} %word, {~(ones << fraction)}",
        f"%joined = or {word} %digits, {of_a_half << fraction}",
        f"%mantissa = bitcast {word} %joined to {type}",
        f"%first = select i1 %is_normal, {type} %mantissa, {type} %scaled",
        "%second = select i1 %is_normal, i32 %exponent, i32 0",
    ]


def _modf(type: str) -> list[str]:
    """The fraction has the number's sign even if it is zero, as that of infinity is."""
    suffix = FLOATS[type].short
    return [
        f"%second = call {type} @llvm.trunc.{suffix}({type} %x)",
        f"%is_whole = fcmp oeq {type} %x, %second",
        f"%rest = fsub {type} %x, %second",
        f"%size = select i1 %is_whole, {type} 0.0, {type} %rest",
        f"%first = call {type} @llvm.copysign.{suffix}({type} %size, {type} %x)",
    ]
