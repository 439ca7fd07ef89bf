"""LLVM's intrinsics in C, with the builtins that GCC and clang share."""

from collections.abc import Sequence

from cgra.backends.c.expressions import extremes, integer_compare
from cgra.backends.c.values import NotInCError, c_type, container, cut, promoted, signed, width

# These only inform the optimiser.
IGNORED = ("lifetime", "dbg", "assume", "experimental.noalias", "prefetch", "invariant")
_MEMORY = ("memcpy", "memmove", "memset")
_MATHS = {"minnum": "fmin", "maxnum": "fmax"} | {
    name: name
    for name in (
        *("sqrt", "fabs", "copysign", "floor", "ceil", "trunc", "round", "rint", "nearbyint"),
        *("fma", "sin", "cos", "tan", "exp", "exp2", "log", "log2", "log10", "pow"),
    )
}
_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}


def intrinsic(name: str, operands: Sequence[str], type: str, operand_type: str) -> str:
    """`name` is without `llvm.`, and `operand_type` is the first operand's."""
    stem, *rest = name.split(".")
    if stem in _MEMORY:
        source = operands[1] if stem == "memset" else f"(const void *){operands[1]}"
        return f"__builtin_{stem}((void *){operands[0]}, {source}, (size_t){operands[2]})"
    if stem in _MATHS:
        return f"__builtin_{_MATHS[stem]}{'f' * (type == 'float')}({', '.join(operands)})"
    if stem in ("trap", "ubsantrap"):
        return "__builtin_trap()"
    if stem in ("scmp", "ucmp"):
        above, below = (integer_compare(stem[0] + c, operand_type, *operands) for c in ("gt", "lt"))
        return cut(f"({above}) - ({below})", type)
    if rest[:1] == ["sat"] and stem[1:] in ("add", "sub"):
        return _saturated(stem, type, *operands)
    if type.startswith("i") and (found := _integer(stem, operands, type)):
        return cut(found, type)
    raise NotInCError(f"needs the LLVM intrinsic '{name}'")


def overflows(stem: str, a: str, b: str, type: str) -> str:
    """For `sadd`, `umul` and so on."""
    if width(type) != container(type):
        raise NotInCError(f"tests for overflow in {width(type)} bits")
    if stem[0] == "s":
        a, b = signed(a, type), signed(b, type)
    result = c_type(type).removeprefix("u" * (stem[0] == "s"))
    return f"__builtin_{stem[1:]}_overflow({a}, {b}, &({result}){{0}})"


def wrapping(stem: str, a: str, b: str, type: str) -> str:
    symbol = {"add": "+", "sub": "-", "mul": "*"}[stem[1:]]
    return f"{promoted(a, type)} {symbol} {b}"


def _saturated(stem: str, type: str, a: str, b: str) -> str:
    least, most = extremes(type, stem[0] == "s")
    limit = most if stem == "uadd" else least
    if stem[0] == "s":
        limit = f"({signed(a, type)} < 0 ? {least} : {most})"
    return f"{overflows(stem, a, b, type)} ? {limit} : {wrapping(stem, a, b, type)}"


def _integer(stem: str, operands: Sequence[str], type: str) -> str | None:
    a = operands[0]
    bits = width(type)
    if stem in _EXTREMES:
        return f"{integer_compare(_EXTREMES[stem], type, *operands)} ? {a} : {operands[1]}"
    if stem in ("fshl", "fshr"):
        count = f"{operands[2]} % {bits}"
        up, down = (count, f"{bits} - {count}")[:: 1 if stem == "fshl" else -1]
        joined = f"{promoted(a, type)} << ({up}) | {operands[1]} >> ({down})"
        return f"{count} ? {joined} : {operands[stem == 'fshr']}"
    return {
        "abs": f"{signed(a, type)} < 0 ? 0 - {promoted(a, type)} : {a}",
        "ctpop": f"__builtin_popcountll({a})",
        "ctlz": f"{a} ? __builtin_clzll({a}) - {64 - bits} : {bits}",
        "cttz": f"{a} ? __builtin_ctzll({a}) : {bits}",
        "bswap": f"__builtin_bswap64({a}) >> {64 - bits}",
        "bitreverse": f"cgra_reversed({a}) >> {64 - bits}",
        "expect": a,
    }.get(stem)
