"""The sizes of an outermost loop: the source's variables that shape what it does.

A size is an integer that is set before the loop, and that decides a count, an address, the length
of a copy or a branch with no help from data. In `if (a[i] > limit) b[i * step] += bias`, only
`step` is one: knowing the other two would save no work.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from cgra.frontend.cfg import Cfg, Loop
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import unquote

_INTEGERS = ("i8", "i16", "i32", "i64")
_COPIES = ("@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.")

# By their names in the source, which the variables of several helpers may share.
Sizes = Mapping[str, list[Value]]


def first_homes(function: Function) -> dict[str, str]:
    """The variable that each value is first stored to, while variables still live in memory."""
    code = list(function.instructions())
    variables = {each.result for each in code if each.opcode == "alloca"}
    stores = (each.operands for each in reversed(code) if each.opcode == "store")
    return {value.text: place.text for value, place in stores if place.text in variables}


def loops_with_sizes(
    cfg: Cfg, loops: Iterable[Loop], homes: Mapping[str, str]
) -> Iterator[tuple[Loop, Sizes]]:
    """A loop that reads the sizes of its inner loops, as from `dims->n`, gives way to those."""
    for loop in loops:
        inner = (_sizes_of(cfg, child, homes) for child in loop.children)
        values = (value for sizes in inner for each in sizes.values() for value in each)
        if any(_is_read_anew(cfg, loop, value) for value in values):
            in_order = sorted(loop.children, key=lambda child: cfg.positions[child.header])
            yield from loops_with_sizes(cfg, in_order, homes)
        else:
            yield loop, _sizes_of(cfg, loop, homes)


def _is_read_anew(cfg: Cfg, loop: Loop, value: Value) -> bool:
    """Whether each iteration loads it, from a place that no index of the loop has a part in."""
    opcodes = set()
    seen = set()
    pending = [value.text]
    while pending:
        if (name := pending.pop()) not in seen and cfg.homes.get(name) in loop.blocks:
            seen.add(name)
            opcodes.add(cfg.definitions[name].opcode)
            pending += (operand.text for operand in cfg.definitions[name].operands)
    return "load" in opcodes and "phi" not in opcodes


def _sizes_of(cfg: Cfg, loop: Loop, homes: Mapping[str, str]) -> Sizes:
    code = [each for block in cfg.in_order(loop.blocks) for each in block.instructions]
    own = {each.result: each for each in code if each.result}
    from_data = _from_data(code)
    pending = [value for each in code for value in _shaping(each) if value.text not in from_data]
    seen: set[str] = set()
    sizes = defaultdict[str, list[Value]](list)
    while pending:
        value = pending.pop()
        if value.text in seen or not value.text.startswith("%"):
            continue
        seen.add(value.text)
        if value.text in own:
            pending += own[value.text].operands
        elif value.type in _INTEGERS and (name := _source_name(homes.get(value.text, value.text))):
            sizes[name].append(Value(value.type, value.text))
    return dict(sorted(sizes.items()))


def _shaping(instruction: IrInstruction) -> Iterator[Value]:
    if instruction.opcode in ("br", "switch"):
        yield from instruction.operands[:1]
    elif instruction.opcode == "getelementptr":
        yield from instruction.operands[1:]
    elif instruction.opcode == "call" and instruction.detail.startswith(_COPIES):
        yield instruction.operands[2]


def _from_data(code: list[IrInstruction]) -> set[str]:
    """The values that a load or a function's result has a part in."""

    def gives_data(each: IrInstruction) -> bool:
        is_call = each.opcode in ("call", "invoke") and not each.detail.startswith("@llvm.")
        return each.opcode == "load" or is_call

    users = defaultdict[str, list[str]](list)
    for each in code:
        for operand in each.operands:
            users[operand.text].append(each.result)
    pending = [each.result for each in code if gives_data(each)]
    found: set[str] = set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += users[name]
    return found


def _source_name(local: str) -> str:
    """LLVM adds to a name after a dot, as in `%n.addr.i`."""
    name = unquote(local[1:]).partition(".")[0]
    return name if re.fullmatch(r"\w+", name) else ""
