"""The steps that stand for a call of the C library or of the compiler's run-time library.

They fetch the arguments as the RISC-V calling convention passes them, get the result from the
emulator's own operations or from this machine's library, and hand it back. They are free, since
the host model has a price for the whole call.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from cgra.cost.host.emulate.steps import REGISTERS, TEMPORARIES, ZERO, HostStep
from cgra.models.hosts.schema import Host
from cgra.runtime.build.jit import support

# Rounding modes, as an instruction numbers them.
_TO_NEAREST_EVEN = 0
_TOWARDS_ZERO = 1
_TO_NEAREST_AWAY = 4
_RESULT = TEMPORARIES[3]
_ARE_APART = "cgra_are_apart"


class _Routine(NamedTuple):
    """`takes` and `gives` have a letter for each value: float, double, int, long long, pointer or
    size. `operation` computes the result. `measure` gives the bytes that it goes through.
    """

    takes: str
    gives: str
    operation: str
    immediate: int = 0
    measure: str = ""


_MATHS = {
    1: "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 "
    "log10 log1p cbrt erf erfc tgamma sqrt floor ceil trunc round roundeven rint nearbyint fabs",
    2: "pow atan2 hypot fmod remainder fmin fmax fdim copysign nextafter",
    3: "fma",
}
_COMPARISONS = {
    **dict.fromkeys(("eq", "ne", "lt", "le"), "order_or_above"),
    **dict.fromkeys(("gt", "ge"), "order_or_below"),
    "unord": "unordered",
}
# What the program prints is no part of its results' cost, so these do nothing but take their time.
_PRINTING = ("printf", "fprintf", "puts", "fputs", "putchar", "fputc", "putc", "fwrite", "fflush")


def _soft_floats(mode: str, letter: str, suffix: str) -> Iterator[tuple[str, _Routine]]:
    for name in ("add", "sub", "mul", "div"):
        yield f"__{name}{mode}3", _Routine(2 * letter, letter, f"f{name}.{suffix}")
    for name, operation in _COMPARISONS.items():
        yield f"__{name}{mode}2", _Routine(2 * letter, "i", f"{operation}.{suffix}")
    for size, integer, word in (("si", "i", "w"), ("di", "l", "l")):
        for fix, float, sign in (("fix", "float", ""), ("fixuns", "floatun", "u")):
            fixing = _Routine(letter, integer, f"fcvt.{word}{sign}.{suffix}", _TOWARDS_ZERO)
            yield f"__{fix}{mode}{size}", fixing
            yield f"__{float}{size}{mode}", _Routine(integer, letter, f"fcvt.{suffix}.{word}{sign}")
    ending = "f" if letter == "f" else ""
    yield f"ldexp{ending}", _Routine(f"{letter}i", letter, f"scale.{suffix}")
    yield f"lrint{ending}", _Routine(letter, "l", f"fcvt.l.{suffix}", _TO_NEAREST_EVEN)
    yield f"lround{ending}", _Routine(letter, "l", f"fcvt.l.{suffix}", _TO_NEAREST_AWAY)
    yield f"__powi{mode}2", _Routine(f"{letter}i", letter, f"power.{suffix}")
    for count, names in _MATHS.items():
        for name in names.split():
            yield name + ending, _Routine(count * letter, letter, f"call.{suffix}")


_ROUTINES = {
    **dict(_soft_floats("sf", "f", "s")),
    **dict(_soft_floats("df", "d", "d")),
    "__extendsfdf2": _Routine("f", "d", "fcvt.d.s"),
    "__truncdfsf2": _Routine("d", "f", "fcvt.s.d"),
    "__divdi3": _Routine("ll", "l", "div"),
    "__udivdi3": _Routine("ll", "l", "divu"),
    "__moddi3": _Routine("ll", "l", "rem"),
    "__umoddi3": _Routine("ll", "l", "remu"),
    "__ashldi3": _Routine("li", "l", "sll"),
    "__lshrdi3": _Routine("li", "l", "srl"),
    "__ashrdi3": _Routine("li", "l", "sra"),
    **dict.fromkeys(("memcpy", "memmove"), _Routine("ppz", "p", "call", measure="given")),
    **dict.fromkeys(("memcmp", "bcmp"), _Routine("ppz", "i", "call", measure="equal")),
    "memset": _Routine("piz", "p", "call", measure="given"),
    "strlen": _Routine("p", "l", "call", measure="first_string"),
    "strcpy": _Routine("pp", "p", "call", measure="second_string"),
    "strncpy": _Routine("ppz", "p", "call", measure="given"),
    "strcmp": _Routine("pp", "i", "call", measure="equal_text"),
    "strncmp": _Routine("ppz", "i", "call", measure="equal_text_up_to"),
    _ARE_APART: _Routine("pp", "i", "call"),
    "rand": _Routine("", "i", "call"),
    "srand": _Routine("i", "", "call"),
    **dict.fromkeys(("malloc", "_Znwm", "_Znam"), _Routine("z", "p", "allocate")),
    "calloc": _Routine("ll", "p", "allocate", immediate=1),
    **dict.fromkeys(("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm"), _Routine("p", "", "release")),
    **dict.fromkeys(_PRINTING, _Routine("", "i", "add")),
}
_PRICED_AS = {"_Znwm": "malloc", "_Znam": "malloc"}
# Two searches of the table of objects, for which no C library has a function to measure.
_PRICED_AS[_ARE_APART] = "malloc"
_PRICED_AS |= dict.fromkeys(("_ZdlPv", "_ZdaPv", "_ZdlPvm"), "free")


def library_steps(symbol: str, host: Host) -> list[HostStep]:
    """The first has the name by which the call is priced."""
    if symbol == "exit":
        return [HostStep("stop")]
    if (routine := _ROUTINES.get(symbol)) is None:
        return [HostStep("refuse", refusal=f"it calls '{symbol}', which the emulator cannot run")]
    name = _PRICED_AS.get(symbol, symbol)
    steps = [HostStep("add", library=name), *_arguments(routine.takes, host)]
    steps += _body(symbol, routine, name)
    return [*steps, *_result(routine.gives, host)]


def emulated_type(name: str, host: Host) -> str | None:
    """`float` or `double`, if that library function works on one that the core does not have."""
    routine = _ROUTINES.get(name)
    letters = routine.takes + routine.gives if routine else ""
    if "d" in letters and host.float_width < 64:
        return "double"
    return "float" if "f" in letters and host.float_width < 32 else None


def _body(symbol: str, routine: _Routine, name: str) -> Iterator[HostStep]:
    a, b, c = (TEMPORARIES[k] if k < len(routine.takes) else ZERO for k in range(3))
    immediate = routine.immediate
    if symbol == _ARE_APART:
        immediate = support()[symbol]
    elif routine.operation.startswith("call"):
        immediate = ctypes.cast(getattr(_native(), symbol), ctypes.c_void_p).value or 0
    if symbol == "calloc":
        yield HostStep("mul", a, a, b)
        yield HostStep("note", a=a, library=name)
        b = ZERO
    if routine.measure:
        yield HostStep(f"bytes.{routine.measure}", _RESULT, a, b, c)
        yield HostStep("note", a=_RESULT, library=name)
    refusal = "it allocates more memory than the emulator has"
    yield HostStep(routine.operation, _RESULT, a, b, c, immediate, refusal=refusal)


def _arguments(letters: str, host: Host) -> Iterator[HostStep]:
    integers = (REGISTERS[f"a{k}"] for k in range(8))
    floats = (REGISTERS[f"fa{k}"] for k in range(8))
    for letter, temporary in zip(letters, TEMPORARIES, strict=False):
        if _is_in_float_register(letter, host):
            yield HostStep("add", temporary, next(floats))
        elif _is_in_pair(letter, host):
            yield HostStep("pair", temporary, next(integers), next(integers))
        else:
            yield HostStep("pointer" if letter == "p" else "add", temporary, next(integers))


def _result(letter: str, host: Host) -> Iterator[HostStep]:
    if _is_in_float_register(letter, host):
        yield HostStep("add", REGISTERS["fa0"], _RESULT)
    elif letter:
        is_word = letter == "i" or host.width == 32
        yield HostStep("addw" if is_word else "add", REGISTERS["a0"], _RESULT)
        if _is_in_pair(letter, host):
            yield HostStep("sra", REGISTERS["a1"], _RESULT, immediate=32)


def _is_in_float_register(letter: str, host: Host) -> bool:
    return letter in ("f", "d") and host.float_width >= (32 if letter == "f" else 64)


def _is_in_pair(letter: str, host: Host) -> bool:
    return letter in ("d", "l") and host.width == 32


@cache
def _native() -> ctypes.CDLL:
    """The maths library, and through it the C library."""
    return ctypes.CDLL("libm.so.6")
