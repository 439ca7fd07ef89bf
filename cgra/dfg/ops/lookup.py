"""`lookup`, the step with which a custom op's body reads a constant table.

Its operands are an index and then the table's entries. The index counts as unsigned, and one past
the end gives 0. No unit has this op alone, so it has no row in the op table.
"""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.types import Type, Words, bits, mask

LOOKUP = "lookup"


def lookup_step(index: int | Const, index_type: Type, entries: Sequence[Const]) -> BodyStep:
    return BodyStep(Opcode(LOOKUP, entries[0].type, index_type), (index, *entries))


def is_lookup(step: BodyStep) -> bool:
    return step.opcode.name == LOOKUP and step.opcode.body is None


def entries_of(step: BodyStep) -> tuple[Const, ...]:
    return tuple(each for each in step.operands[1:] if isinstance(each, Const))


def inputs_of(step: BodyStep) -> tuple[int | Const, ...]:
    """The step's operands, without the entries of a table."""
    return step.operands[:1] if is_lookup(step) else step.operands


def entries_in(contents: bytes, type: Type) -> tuple[Const, ...]:
    """Little-endian memory as a table of that type."""
    size = (bits(type) + 7) // 8
    starts = range(0, len(contents) - size + 1, size)
    words = (int.from_bytes(contents[at : at + size], "little") for at in starts)
    return tuple(Const(type, word & mask(type)) for word in words)


def numpy_lookup(step: BodyStep) -> Callable[[Words], Words]:
    words = np.array([*(entry.bits for entry in entries_of(step)), 0], np.uint64)
    keep = np.uint64(mask(step.opcode.on))
    return lambda index: words[np.minimum(index & keep, np.uint64(len(words) - 1))]


def emit_lookup(out: Emitter, step: BodyStep, index: str) -> str:
    words = [*(entry.bits for entry in entries_of(step)), 0]
    array = f"[{len(words)} x i64] [{', '.join(f'i64 {word}' for word in words)}]"
    name = f"@cgra.table.{hashlib.sha256(array.encode()).hexdigest()[:16]}"
    out.declarations[name] = f"{name} = private unnamed_addr constant {array}"
    wide = out.resize(index, bits(step.opcode.on), 64)
    last = str(len(words) - 1)
    position = out.select(out.value(f"icmp ult i64 {wide}, {last}"), "i64", wide, last)
    address = out.value(f"getelementptr i64, ptr {name}, i64 {position}")
    return out.from_word(out.value(f"load i64, ptr {address}"), step.opcode.type)


def without_lookups(body: Body) -> Body:
    """The same function with a chain of selects for each table, for an array that lacks the op."""
    numbers: list[int | Const] = list(range(len(body.parameters)))
    steps: list[BodyStep] = []

    def add(code: Opcode, *operands: int | Const) -> int:
        steps.append(BodyStep(code, operands))
        return len(body.parameters) + len(steps) - 1

    for step in body.steps:
        inputs = [numbers[each] if isinstance(each, int) else each for each in inputs_of(step)]
        if not is_lookup(step):
            numbers.append(add(step.opcode, *inputs))
            continue
        type, on = step.opcode.type, step.opcode.on
        value: int | Const = Const(type, 0)
        for position, entry in enumerate(entries_of(step)[: mask(on) + 1]):
            is_here = add(Opcode("icmp", "i1", on, "eq"), inputs[0], Const(on, position))
            value = add(Opcode("select", type, type), is_here, entry, value)
        numbers.append(value)
    return Body(body.parameters, tuple(steps))
