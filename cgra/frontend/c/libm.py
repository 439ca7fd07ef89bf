"""Keeps each call of an inexact function of the maths library, such as `pow`, as the source has it.

LLVM turns `pow(8, x)` into `exp2(3 * x)` and `pow(x, 2)` into `x * x`, and works out `sin(c)` with
a library of its own. Each changes the last bits. So the intrinsics for these functions become plain
calls, and the functions are marked `nobuiltin`, which the optimiser and code generator both obey.

The yardstick is `gcc -O0`, which leaves out the call in two cases, and so do we: a call on literal
constants has its correctly rounded value, and `pow(x, -1)` is `1 / x`. A `const` variable of C is
no literal. Exact functions, such as `sqrt` and `floor`, have one right result, so LLVM may do with
them what it likes.
"""

import ctypes
import math
import operator
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from cgra.frontend.c.const_arguments import ConstArguments
from cgra.frontend.c.source_text import SourceText
from cgra.llvmir.floats import float_literal, literal_value
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function, Module
from cgra.llvmir.reader import read_module

_UNARY = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
    *("atanh", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf"),
    *("erfc", "tgamma", "j0", "j1", "y0", "y1"),
)
_INEXACT = dict.fromkeys(_UNARY, 1) | dict.fromkeys(("pow", "atan2", "hypot"), 2)
_SUFFIXES = {"float": "f", "double": "", "x86_fp80": "l"}
_INTRINSIC = re.compile(r"@llvm\.(\w+)\.f(?:32|64|80)")
# What LLVM knows of the intrinsics, so that a call still moves out of a loop or goes if unused.
_PURE = "nocallback nofree nosync nounwind speculatable willreturn memory(none)"
_READS_ERRNO = re.compile(
    r"^declare .* @(__errno_location|perror|v?err|v?warn|error|error_at_line)\("
    r'|^@.* c"[^"]*%m',
    re.MULTILINE,
)

_NUMPY_TYPES: dict[str, type[np.floating[Any]]] = {"float": np.float32, "double": np.float64}
# What may stand between the literals and a call, as in `exp(-2 * sqrt(3))`.
_EXACT: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": np.divide,
    "frem": np.fmod,
    "fneg": operator.neg,
    "fpext": float,
    "fptrunc": float,
    "sqrt": np.sqrt,
    "fabs": abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "minnum": np.fmin,
    "maxnum": np.fmax,
}


def may_read_errno(ir: str) -> bool:
    """If not, nothing can tell whether the library's functions set it, and so they are pure."""
    return bool(_READS_ERRNO.search(ir))


def keep_libm_calls(module: Module, texts: Sequence[SourceText]) -> None:
    spelled = ConstArguments(module, texts)
    for function in list(module.functions.values()):
        for block in function.blocks:
            block.instructions = [_without_intrinsic(module, each) for each in block.instructions]
        calls = [
            (each.detail[1:], each)
            for each in function.instructions()
            if _library_function(module, each)
        ]
        variables = spelled.reading_variables(function, calls)
        literals: dict[str, float] = {}
        for block in function.blocks:
            block.instructions = [
                _folded(module, each, literals, variables) for each in block.instructions
            ]
    for function in module.functions.values():
        # A program may bring its own `sin`, which LLVM would also take for the library's.
        if _inexact_name(function):
            at = sum(word.endswith("unnamed_addr") for word in function.suffix[:1])
            function.suffix.insert(at, "nobuiltin")


def _inexact_name(function: Function) -> str | None:
    """`pow` for `powf`, if the function has the library's name and type."""
    type = function.return_type
    suffix = _SUFFIXES.get(function.return_type)
    if suffix is None or not function.symbol.endswith(suffix):
        return None
    name = function.symbol.removesuffix(suffix)
    types = [each.type for each in function.parameters]
    return name if name in _INEXACT and types == [type] * _INEXACT[name] else None


def _library_function(module: Module, call: IrInstruction) -> str | None:
    """The name of the library's inexact function that this instruction calls."""
    callee = module.functions.get(call.detail[1:]) if call.opcode == "call" else None
    return _inexact_name(callee) if callee and not callee.blocks else None


def _without_intrinsic(module: Module, call: IrInstruction) -> IrInstruction:
    if call.opcode != "call" or call.type not in _SUFFIXES:
        return call
    intrinsic = _INTRINSIC.fullmatch(call.detail)
    plain = _as_plain_call(module, call, intrinsic[1]) if intrinsic else None
    return plain or call


def _folded(
    module: Module,
    instruction: IrInstruction,
    literals: dict[str, float],
    variables: Collection[tuple[str, int]],
) -> IrInstruction:
    """`literals` gathers the values that depend on literal constants alone.

    `variables` are the arguments, by call and position, that only look like a literal.
    """
    if instruction.opcode != "call" and not instruction.opcode.startswith("f"):
        return instruction
    if instruction.type not in _SUFFIXES:
        return instruction
    intrinsic = _INTRINSIC.fullmatch(instruction.detail)
    arguments = [
        None if (instruction.result, position) in variables else _literal(each, literals)
        for position, each in enumerate(instruction.operands)
    ]
    if name := _library_function(module, instruction):
        return _without_needless_call(instruction, name, arguments, literals)
    exact = _EXACT.get(intrinsic[1] if intrinsic else instruction.opcode)
    if exact and None not in arguments and instruction.type in _NUMPY_TYPES:
        with np.errstate(all="ignore"):
            literals[instruction.result] = float(_NUMPY_TYPES[instruction.type](exact(*arguments)))
    return instruction


def _as_plain_call(module: Module, call: IrInstruction, name: str) -> IrInstruction | None:
    """None if the function is exact, or the program uses its symbol for something else."""
    symbol = name + _SUFFIXES[call.type]
    if name not in _INEXACT or symbol in module.variables:
        return None
    own = module.functions.get(symbol)
    if own and (not _inexact_name(own) or "internal" in own.prefix):
        return None
    if not own:
        types = ", ".join([call.type] * _INEXACT[name])
        module.functions |= read_module(f"declare {call.type} @{symbol}({types}) {_PURE}").functions
    return IrInstruction(call.text.replace(call.detail, f"@{symbol}", 1))


def _without_needless_call(
    call: IrInstruction, name: str, arguments: list[float | None], literals: dict[str, float]
) -> IrInstruction:
    if call.type not in _NUMPY_TYPES or len(arguments) != _INEXACT[name]:
        return call
    place = f", !dbg {call.attachments['dbg']}" if "dbg" in call.attachments else ""

    def same_as(value: str) -> IrInstruction:
        return IrInstruction(f"{call.result} = bitcast {call.type} {value} to {call.type}{place}")

    if None not in arguments and (value := _rounded(name, call.type, arguments)) is not None:
        literals[call.result] = value
        return same_as(float_literal(value))
    if name == "pow" and arguments[1] == -1:
        return IrInstruction(
            f"{call.result} = fdiv {call.type} 1.0, {call.operands[0].text}{place}"
        )
    if name == "pow" and arguments[1] == 1:
        return same_as(call.operands[0].text)
    return call


def _rounded(name: str, type: str, arguments: list[float | None]) -> float | None:
    """By way of `long double`. None where the call may set `errno`, and so is left to run."""
    prototype = ctypes.CFUNCTYPE(ctypes.c_longdouble, *[ctypes.c_longdouble] * len(arguments))
    wide = prototype((f"{name}l", ctypes.CDLL("libm.so.6")))(*arguments)
    with np.errstate(all="ignore"):
        value = float(_NUMPY_TYPES[type](wide))
    return (
        value if math.isfinite(value) and abs(value) >= np.finfo(_NUMPY_TYPES[type]).tiny else None
    )


def _literal(value: Value, literals: dict[str, float]) -> float | None:
    if value.type not in _NUMPY_TYPES or not re.match(r"-?\d", value.text):
        return literals.get(value.text)
    return literal_value(value.text)
