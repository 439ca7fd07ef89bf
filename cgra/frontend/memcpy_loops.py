"""Writes out as a loop each `memcpy` and `memset` that is too long for one iteration's ops."""

from math import gcd

from cgra.limits import MAX_LOOP_COPY_BYTES
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.module import Block, Function
from cgra.llvmir.syntax import suffixed

# Wider elements would keep the loop off 32-bit arrays.
_WIDEST = 4


def alignment(pointer: Value) -> int:
    stated = pointer.attributes
    return int(stated[stated.index("align") + 1]) if "align" in stated else 1


def is_long_copy(call: IrInstruction) -> bool:
    if call.opcode != "call" or not call.detail.startswith(("@llvm.memcpy.p", "@llvm.memset.p")):
        return False
    length = call.operands[2].text
    return not length.isdigit() or int(length) > MAX_LOOP_COPY_BYTES


def expand_copy(function: Function, call: IrInstruction) -> str:
    """Returns the new loop's header."""
    head = next(block for block in function.blocks if call in block.instructions)
    at = head.instructions.index(call)
    stem = suffixed(head.label, "cgra.copy")
    tail = Block(suffixed(stem, "done"), head.instructions[at + 1 :])
    for block in function.blocks:
        for position, phi in enumerate(block.phis):
            moved = phi.text.replace(f", {head.label} ]", f", {tail.label} ]")
            block.instructions[position] = IrInstruction(moved)
    before, body = _loop(call, stem, _element_size(function, call), head.label, tail.label)
    head.instructions[at:] = before
    after = function.blocks.index(head) + 1
    function.blocks[after:after] = [Block(stem, body), tail]
    return stem


def _element_size(function: Function, call: IrInstruction) -> int:
    target, source, length, *_ = call.operands
    size = gcd(_WIDEST, alignment(target), alignment(source) if source.type == "ptr" else 0)
    if length.text.isdigit():
        return gcd(size, int(length.text))
    made = next((each for each in function.instructions() if each.result == length.text), None)
    if made and made.opcode in ("shl", "mul") and (amount := made.operands[1].text).isdigit():
        return gcd(size, int(amount) if made.opcode == "mul" else 1 << min(int(amount), 8))
    return 1


def _loop(
    call: IrInstruction, stem: str, size: int, head: str, tail: str
) -> tuple[list[IrInstruction], list[IrInstruction]]:
    (target, source, length, *_) = call.operands
    type = f"i{8 * size}"
    names = ("count", "none", "bytes", "index", "from", "value", "to", "next", "last")
    count, none, repeated, index, origin, value, to, following, last = (
        suffixed(stem, name) for name in names
    )
    before = [f"{count} = udiv {length}, {size}", f"{none} = icmp eq {length.type} {count}, 0"]
    body = [f"{index} = phi {length.type} [ 0, {head} ], [ {following}, {stem} ]"]
    if source.type == "ptr":
        body.append(f"{origin} = getelementptr inbounds {type}, {source}, {length.type} {index}")
        body.append(f"{value} = load {type}, ptr {origin}")
    else:
        before.append(f"{repeated} = {'zext' if size > 1 else 'bitcast'} {source} to {type}")
        before.append(f"{value} = mul {type} {repeated}, {(256**size - 1) // 255}")
    before.append(f"br i1 {none}, label {tail}, label {stem}")
    body += [
        f"{to} = getelementptr inbounds {type}, {target}, {length.type} {index}",
        f"store {type} {value}, ptr {to}",
        f"{following} = add nuw nsw {length.type} {index}, 1",
        f"{last} = icmp eq {length.type} {following}, {count}",
        f"br i1 {last}, label {tail}, label {stem}",
    ]
    place = f", !dbg {call.attachments['dbg']}" if "dbg" in call.attachments else ""
    return [IrInstruction(t + place) for t in before], [IrInstruction(t + place) for t in body]
