"""The names of custom ops, which a new built-in op must not take away.

Ops are known by name everywhere, and a model may call its own op anything that was free in format
1. So a custom op whose name has since become a built-in op's or a class's goes by that name with a
prefix. The model, the kernel's function and a stored graph may all keep the plain name.
"""

from cgra.dfg.ops.table import OPS

# The built-in ops and classes of format 1. This list never grows.
_RESERVED_TEXT = """
    abs acos acosh add and ashr asin asinh atan atan2 atanh bitcast bitreverse br bswap call cbrt
    ceil copysign cos cosh ctlz ctpop cttz div erf erfc exp exp2 expm1 fabs fadd fcmp fdiv float
    floor fma fmul fneg fpext fptosi fptoui fptrunc frem fshl fshr fsub ftrunc getelementptr hypot
    icmp int load log log10 log1p log2 lshr maxnum memory minnum mov mul or phi pow rint round
    sadd_overflow sadd_sat sdiv select sext shl sin sinh sitofp smax smin smul_overflow sqrt srem
    ssub_overflow ssub_sat store sub tan tanh trunc uadd_overflow uadd_sat udiv uitofp umax umin
    umul_overflow urem usub_overflow usub_sat xor zext
"""
_RESERVED = frozenset(_RESERVED_TEXT.split())
_LATER = frozenset((*OPS, *(op.op_class for op in OPS.values()))) - _RESERVED
_PREFIX = "custom_"


def custom_name(written: str) -> str:
    """The name of the custom op that a user's file calls `written`."""
    return _PREFIX + written if written in _LATER else written


def written_name(name: str) -> str:
    """The inverse of `custom_name`."""
    plain = name.removeprefix(_PREFIX)
    return plain if plain in _LATER else name
