"""Shows that each access is aligned to its size, given what a launch can check."""

from collections.abc import Iterator

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.formulas import FALSE, TRUE, apply, compare
from cgra.dfg.graph import Assumption, Counter, Dfg, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.scalars import Derived, Scalar
from cgra.dfg.types import bits, size
from cgra.errors import UnsupportedError
from cgra.models.fabric import Fabric

# Their result is a multiple of a power of two if all of their operands are.
_KEEPING = ("add", "sub", "or", "xor", "mov", "phi", "zext", "sext", "trunc", "umin", "umax")


def alignment_assumptions(dfg: Dfg, fabric: Fabric) -> Iterator[Assumption]:
    """Raises UnsupportedError for an access that no launch could vouch for."""
    for node in filter(is_access, dfg.nodes):
        bytes = size(node.opcode.on)
        if bytes == 1:
            continue
        tests = list(_tests(dfg, node.operands[0], bytes, set()))
        arrays = " or ".join(f"'{name}'" for name in node.arrays) or "memory"
        if FALSE in tests or bytes.bit_count() > 1:
            raise UnsupportedError(
                f"{node.place or dfg.name}: this loop has a {node.opcode.name} of {bytes} bytes in "
                f"{arrays} that may not be aligned, and model '{fabric.name}' moves aligned words",
                "index an array of that type, or access the bytes one by one",
            )
        text = f"its accesses to {arrays} are aligned to {bytes} bytes"
        yield from (Assumption(test, text) for test in tests if test != TRUE)


def split_offset(scalar: Scalar, multiple: int) -> tuple[Scalar, int]:
    """A scalar as the sum of another and a constant that is such a multiple."""
    match scalar:
        case Derived(code, (inner,)) if code.name == "trunc":
            base, offset = split_offset(inner, multiple)
            return Derived(code, (base,)), offset
        case Derived(code, (base, Const(_, offset))) if code.name == "add":
            if offset % multiple == 0:
                return base, offset
    return scalar, 0


def _tests(dfg: Dfg, use: Operand, bytes: int, seen: set[str]) -> Iterator[Scalar]:
    """A value that depends on itself is a multiple by induction, if all else is."""
    source = use.source
    scalars = list(use.initial)
    if isinstance(source, Counter):
        scalars += [source.start, *source.steps]
    elif not isinstance(source, str):
        scalars.append(source)
    elif source not in seen:
        seen.add(source)
        deciding = _deciding(dfg.by_name[source], bytes)
        if deciding is None:
            yield FALSE
        for operand in deciding or ():
            yield from _tests(dfg, operand, bytes, seen)
    for scalar in scalars:
        yield compare("eq", apply("and", split_offset(scalar, bytes)[0], bytes - 1), 0)


def _deciding(node: Node, bytes: int) -> tuple[Operand, ...] | None:
    """The operands that have to be multiples for the result to be one. None if none will do."""
    name = node.opcode.name
    operands = node.operands
    numbers = [
        each.source.bits if isinstance(each.source, Const) and not each.distance else None
        for each in operands
    ]
    has_factor = any(number is not None and number % bytes == 0 for number in numbers)
    if name in _KEEPING:
        return operands
    if name == "select":
        return operands[1:]
    if name == "getelementptr":
        return operands[:1] if (numbers[2] or 1) % bytes == 0 else operands[:2]
    if name in ("mul", "and"):
        return () if has_factor else operands[:1]
    if name == "shl":
        count = (numbers[1] or 0) % bits(node.opcode.type)
        return () if 1 << count >= bytes else operands[:1]
    return None
