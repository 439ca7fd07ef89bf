"""Splits vector instructions into one for each lane.

Plain C has them too: the ABI passes a struct of two floats as a vector, and that outlives inlining.
Each vector is also put together again under its own name, for users that cannot be split.
"""

import re
from collections.abc import Iterator

from cgra.llvmir.floats import FLOATS
from cgra.llvmir.instruction import BINARY, CASTS, IrInstruction, Value, phi, read_value
from cgra.llvmir.module import Function
from cgra.llvmir.syntax import split, suffixed

_VECTOR = re.compile(r"<(\d\d?) x (i\d+|float|double)>")
_BITS = {name: each.bits for name, each in FLOATS.items()}
_BITS |= {"i8": 8, "i16": 16, "i32": 32, "i64": 64}
_UNIFORM = ("zeroinitializer", "undef", "poison")
_LANEWISE = (*BINARY, *CASTS, "icmp", "fcmp", "fneg", "freeze", "select")
_LANEWISE_CALL = re.compile(
    r"@llvm\.([su](min|max|(add|sub)\.sat)|abs|fsh[lr]|ctpop|c[lt]t?z|bswap|bitreverse|fabs|sqrt"
    r"|fma|floor|ceil|trunc|rint|nearbyint|round|copysign)\.v\d+\w+"
)
_REDUCTION = re.compile(r"@llvm\.vector\.reduce\.(add|mul|and|or|xor|[su]min|[su]max)\.v\d+i\d+")


def has_vectors(instruction: IrInstruction) -> bool:
    return _VECTOR.search(instruction.text) is not None


def split_vectors(function: Function) -> None:
    _Splitter(function).run()


def _lanes(type: str) -> int:
    """0 for anything but a vector of numbers."""
    return int(vector[1]) if (vector := _VECTOR.fullmatch(type)) else 0


def _element(type: str) -> str:
    return vector[2] if (vector := _VECTOR.fullmatch(type)) else type


def _bits(type: str) -> int:
    """0 unless it is made of whole bytes."""
    return _BITS.get(_element(type), 0) * (_lanes(type) or 1)


def _result_type(each: IrInstruction) -> str:
    if each.opcode == "shufflevector":
        return f"<{_lanes(each.operands[2].type)} x {_element(each.type)}>"
    return _element(each.type) if each.opcode == "extractelement" else each.type


def _can_split(each: IrInstruction) -> bool:
    types = [each.type, *(operand.type for operand in each.operands)]
    if not has_vectors(each) or any(t.startswith(("<", "{", "[")) and not _lanes(t) for t in types):
        return False
    match each.opcode:
        case "load" | "store":
            return not each.flags and all(_bits(type) for type in types if _lanes(type))
        case "insertelement" | "extractelement":
            index = each.operands[-1].text
            return index.isdigit() and int(index) < _lanes(each.type)
        case "bitcast" if _lanes(types[0]) != _lanes(types[1]):
            return all(0 < _bits(type) <= 64 for type in types)
        case "call":
            return any(kind.fullmatch(each.detail) for kind in (_LANEWISE_CALL, _REDUCTION))
    return each.opcode in (*_LANEWISE, "phi", "shufflevector") and _lanes(each.type) > 0


class _Splitter:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._names = 0
        self._place = ""
        self._split = {each.result for each in function.instructions() if _can_split(each)}
        self._lines: list[IrInstruction] = []
        # What each block must do last, for the phis of its successors.
        self._last: dict[str, list[IrInstruction]] = {block.label: [] for block in function.blocks}

    def run(self) -> None:
        for block in self._function.blocks:
            pads = [each for each in block.instructions if each.opcode == "landingpad"]
            self._lines = [new for old in block.phis for new in self._phis(old)] + pads
            for old in filter(_can_split, block.phis):
                self._join(old.result, old.type)
            for each in block.instructions[len(block.phis) + len(pads) :]:
                self._instruction(each)
            block.instructions = self._lines
        for block in self._function.blocks:
            block.instructions[-1:-1] = self._last[block.label]

    def _phis(self, old: IrInstruction) -> Iterator[IrInstruction]:
        if not _can_split(old):
            yield old
            return
        for lane in range(_lanes(old.type)):
            incoming = {}
            for label, value in old.incoming.items():
                self._lines = self._last[label]
                incoming[label] = self._lane(value, lane)
            yield phi(suffixed(old.result, f"lane{lane}"), incoming)

    def _instruction(self, each: IrInstruction) -> None:
        if not _can_split(each):
            self._lines.append(each)
            return
        self._place = f", !dbg {each.attachments['dbg']}" if "dbg" in each.attachments else ""
        type = _result_type(each)
        if each.opcode == "store":
            stored, pointer = each.operands
            for lane in range(_lanes(stored.type)):
                value = self._lane(stored, lane)
                self._do(f"store {value}, {self._address(pointer, value.type, lane)}")
        elif _lanes(type):
            for lane in range(_lanes(type)):
                self._do(f"{suffixed(each.result, f'lane{lane}')} = {self._compute(each, lane)}")
            self._join(each.result, type)
        else:
            self._do(f"{each.result} = {self._compute(each, 0)}")

    def _compute(self, each: IrInstruction, lane: int) -> str:
        name = each.opcode
        operands = each.operands
        type = _element(each.type)
        if name == "load":
            return f"load {type}, {self._address(operands[0], type, lane)}"
        if name.endswith(("element", "vector")):
            return f"freeze {self._moved(each, lane)}"
        if name == "bitcast" and _lanes(each.type) != _lanes(operands[0].type):
            return self._regrouped(operands[0], type, lane)
        if name == "call" and (reduction := _REDUCTION.fullmatch(each.detail)):
            return f"freeze {self._reduced(reduction[1], operands[0])}"
        parts = [self._lane(value, lane) for value in operands]
        head = " ".join((name, *each.flags))
        if name == "call":
            callee = re.sub(r"\.v\d+", ".", each.detail)
            return f"call {type} {callee}({', '.join(map(str, parts))})"
        if name in CASTS:
            return f"{head} {parts[0]} to {type}"
        if len(parts) == 2:
            return f"{head} {each.detail} {parts[0]}, {parts[1].text}"
        return f"{head} {', '.join(map(str, parts))}"

    def _reduced(self, op: str, vector: Value) -> Value:
        total = self._lane(vector, 0)
        type = total.type
        for lane in range(1, _lanes(vector.type)):
            term = self._lane(vector, lane)
            if op in BINARY:
                total = Value(type, self._value(f"{op} {total}, {term.text}"))
            else:
                total = Value(type, self._value(f"call {type} @llvm.{op}.{type}({total}, {term})"))
        return total

    def _moved(self, each: IrInstruction, lane: int) -> Value:
        first, second, *rest = each.operands
        if each.opcode == "extractelement":
            return self._lane(first, int(second.text))
        if each.opcode == "insertelement":
            return second if int(rest[0].text) == lane else self._lane(first, lane)
        index = self._lane(rest[0], lane).text
        which, at = divmod(int(index) if index.isdigit() else 0, _lanes(first.type))
        return self._lane((first, second)[which], at)

    def _regrouped(self, source: Value, type: str, lane: int) -> str:
        """One lane of the same bits cut into other lanes."""
        have = _bits(_element(source.type))
        want = _bits(type)
        whole = f"i{_bits(source.type)}"
        word = "0"
        for at in range(lane * want // have, ((lane + 1) * want - 1) // have + 1):
            piece = self._value(f"bitcast {self._lane(source, at)} to i{have}")
            piece = self._value(f"{_cast(have, whole, 'zext')} i{have} {piece} to {whole}")
            if distance := at * have - lane * want:
                shift = "shl" if distance > 0 else "lshr"
                piece = self._value(f"{shift} {whole} {piece}, {abs(distance)}")
            word = piece if word == "0" else self._value(f"or {whole} {word}, {piece}")
        word = self._value(f"{_cast(want, whole, 'trunc')} {whole} {word} to i{want}")
        return f"bitcast i{want} {word} to {type}"

    def _lane(self, value: Value, lane: int) -> Value:
        type = _element(value.type)
        text = value.text
        if not _lanes(value.type) or text in _UNIFORM:
            return Value(type, "0" if text == "zeroinitializer" and type[0] == "i" else text)
        if text in self._split:
            return Value(type, suffixed(text, f"lane{lane}"))
        if text.startswith("splat ("):
            return read_value(text.removeprefix("splat (")[:-1])
        if text.startswith("<"):
            return read_value(split(text[1:-1])[lane])
        return Value(type, self._value(f"extractelement {value}, i64 {lane}"))

    def _address(self, pointer: Value, type: str, lane: int) -> str:
        moved = self._value(f"getelementptr {type}, {pointer}, i64 {lane}")
        return f"ptr {moved}, align 1"

    def _join(self, name: str, type: str) -> None:
        vector = "poison"
        for lane in range(_lanes(type)):
            part = self._lane(Value(type, name), lane)
            vector = self._value(f"insertelement {type} {vector}, {part}, i64 {lane}")
        self._do(f"{name} = freeze {type} {vector}")

    def _value(self, text: str) -> str:
        self._names += 1
        self._do(f"%cgra.lane.{self._names} = {text}")
        return f"%cgra.lane.{self._names}"

    def _do(self, text: str) -> None:
        self._lines.append(IrInstruction(text + self._place))


def _cast(bits: int, whole: str, resize: str) -> str:
    return "bitcast" if whole == f"i{bits}" else resize
