"""The C expression for an instruction that only computes a value.

Where LLVM gives poison, C may be undefined, and the optimiser runs such ops ahead of their tests.
So a shift's count is kept in range.
"""

from collections.abc import Sequence

from cgra.backends.c.values import (
    NotInCError,
    c_type,
    container,
    cut,
    literal,
    promoted,
    reinterpreted,
    signed,
    width,
)
from cgra.llvmir.data_layout import DataLayout, sequence
from cgra.llvmir.instruction import CASTS, IrInstruction

_UNSIGNED = {"add": "+", "sub": "-", "mul": "*", "udiv": "/", "urem": "%"}
_UNSIGNED |= {"and": "&", "or": "|", "xor": "^"}
_SIGNED = {"sdiv": "/", "srem": "%"}
_FLOAT = {"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def expression(instruction: IrInstruction, operands: Sequence[str], layout: DataLayout) -> str:
    name = instruction.opcode
    if name in CASTS:
        return _cast(name, operands[0], instruction.operands[0].type, instruction.type)
    if name == "getelementptr":
        return _address(instruction, operands, layout)
    if name == "icmp":
        return integer_compare(instruction.detail, instruction.operands[0].type, *operands)
    if name == "fcmp":
        return _float_compare(instruction.detail, *operands)
    if name == "select":
        return "{} ? {} : {}".format(*operands)
    if name in ("freeze", "fneg"):
        return "-" * (name == "fneg") + f"({operands[0]})"
    if name in _FLOAT:
        return f" {_FLOAT[name]} ".join(operands)
    if name == "frem":
        return f"__builtin_fmod{'f' * (instruction.type == 'float')}({', '.join(operands)})"
    if name in (*_UNSIGNED, *_SIGNED, "shl", "lshr", "ashr"):
        return cut(_integer(name, instruction.type, *operands), instruction.type)
    raise NotInCError(f"has the LLVM instruction '{name}'")


def integer_compare(condition: str, type: str, a: str, b: str) -> str:
    if condition[0] == "s":
        a, b = signed(a, type), signed(b, type)
    return f"{a} {_RELATIONS[condition[-2:]]} {b}"


def _integer(name: str, type: str, a: str, b: str) -> str:
    if name in _UNSIGNED:
        return f"{promoted(a, type)} {_UNSIGNED[name]} {b}"
    if name in _SIGNED:
        return f"{signed(a, type)} {_SIGNED[name]} {signed(b, type)}"
    value = signed(a, type) if name == "ashr" else promoted(a, type)
    return f"{value} {'<<' if name == 'shl' else '>>'} ({b} & {max(container(type), 32) - 1})"


def _float_compare(condition: str, a: str, b: str) -> str:
    """An unordered compare is the negation of the opposite ordered one."""
    unordered = f"__builtin_isunordered({a}, {b})"
    fixed = {"true": "1", "false": "0", "uno": unordered, "ord": f"!{unordered}"}
    if condition in fixed:
        return fixed[condition]
    if condition[0] == "u":
        return f"!({_float_compare(f'o{_OPPOSITE[condition[1:]]}', a, b)})"
    if condition == "one":
        return f"__builtin_islessgreater({a}, {b})"
    return f"{a} {_RELATIONS[condition[1:]]} {b}"


def _cast(name: str, value: str, source: str, target: str) -> str:
    if name == "bitcast" and source != target:
        return reinterpreted(value, source, target)
    if name in ("sext", "sitofp"):
        value = signed(value, source)
    if name == "fptosi":
        value = f"(int{max(container(target), 32)}_t){value}"
    value = f"({c_type(target)}){value}"
    return cut(value, target) if target.startswith("i") else value


def _address(instruction: IrInstruction, operands: Sequence[str], layout: DataLayout) -> str:
    """With the sizes of the machine that compiled the IR."""
    terms = [operands[0]]
    type = f"[0 x {instruction.detail}]"
    for index, text in zip(instruction.operands[1:], operands[1:], strict=True):
        if repeated := sequence(type):
            type = repeated[1]
            terms.append(f"(uintptr_t){signed(text, index.type)} * {layout.size(type)}u")
        else:
            terms.append(f"{layout.shape(type).offsets[int(index.text)]}u")
            type = (layout.members(type) or [])[int(index.text)]
    return " + ".join(terms)


def extremes(type: str, is_signed: bool) -> tuple[str, str]:
    """The least and the greatest value, as bits."""
    least = 1 << width(type) - 1 if is_signed else 0
    return literal(least, type), literal(least - 1, type)
