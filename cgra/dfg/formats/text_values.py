"""The written form of opcodes, scalars and operands, which the text form and our DOT share."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat

import numpy as np

from cgra.dfg.graph import Counter, Operand
from cgra.dfg.ops.opcode import Body, Const, Opcode
from cgra.dfg.ops.table import operand_types, traits
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import VOID, Type, as_floats, bits, from_floats, is_float, mask, signed_value

DEFAULT_TYPE = "i32"
NAME = r"[A-Za-z0-9_.]+"
WORD = r"[A-Za-z_][A-Za-z0-9_]*"


def typed_opcode(name: str, on: Type = DEFAULT_TYPE, condition: str = "") -> Opcode:
    """The opcode that one written type stands for: a test gives `i1`, and a store nothing."""
    result = traits(Opcode(name, on, on, condition)).signature[-1]
    return Opcode(name, {"b": "i1", "-": VOID}.get(result, on), on, condition)


def expected_types(code: Opcode) -> Iterator[Type | None]:
    """The type that each operand, however many there are, has unless another is written."""
    return chain(operand_types(code), repeat(None))


def float_bits(number: float, type: Type) -> int:
    with np.errstate(over="ignore"):
        return int(from_floats(np.array([number]), type)[0])


def name_text(name: str, plain: str = NAME) -> str:
    return name if re.fullmatch(plain, name) else json.dumps(name)


def names_text(names: Iterable[str]) -> str:
    return ", ".join(map(name_text, names))


def number_text(value: Const) -> str:
    """Signed decimal, or the bits in hexadecimal where decimal would not give them back."""
    if is_float(value.type):
        text = str(as_floats(np.array([value.bits], np.uint64), value.type)[0])
        return text if float_bits(float(text), value.type) == value.bits else hex(value.bits)
    if bits(value.type) > 1 and value.bits <= mask(value.type):
        return str(signed_value(value.bits, value.type))
    return str(value.bits)


def types_text(code: Opcode) -> str:
    implied = typed_opcode(code.name, code.on, code.condition).type == code.type
    return code.on if implied else f"{code.on}.{code.type}"


def opcode_text(code: Opcode, flags: Sequence[str] = (), typed: bool = True) -> str:
    """Untyped, an opcode at the default type is only its name."""
    types = types_text(code) if typed or types_text(code) != DEFAULT_TYPE else ""
    text = ".".join(filter(None, (name_text(code.name, WORD), code.condition, types)))
    return " ".join((text + (body_text(code.body) if code.body else ""), *flags))


def body_text(body: Body) -> str:
    steps = [
        f"{opcode_text(step.opcode)} "
        + ", ".join(
            f"#{o}" if isinstance(o, int) else f"{number_text(o)}:{o.type}" for o in step.operands
        )
        for step in body.steps
    ]
    return "{" + "; ".join((", ".join(body.parameters), *steps)) + "}"


class Printer:
    """A type is written only where the op or a live-in's declaration does not give it."""

    def __init__(self, live_ins: Iterable[LiveIn]) -> None:
        self.declared: Mapping[str, Type] = {value.name: value.type for value in live_ins}

    def scalar(self, value: Scalar, expected: Type | None = None) -> str:
        if isinstance(value, Const):
            return number_text(value) + ("" if value.type == expected else f":{value.type}")
        if isinstance(value, LiveIn):
            declared = self.declared.get(value.name) == value.type
            return f"${name_text(value.name)}" + ("" if declared else f":{value.type}")
        operands = ", ".join(map(self.scalar, value.operands, expected_types(value.opcode)))
        return f"({opcode_text(value.opcode, value.flags)} {operands})"

    def scalars(self, values: Iterable[Scalar], expected: Type | None) -> str:
        return ", ".join(self.scalar(value, expected) for value in values)

    def operand(self, operand: Operand, expected: Type | None = None) -> str:
        source = operand.source
        if isinstance(source, str):
            text = f"%{name_text(source)}"
        elif isinstance(source, Counter):
            values = self.scalars((source.start, *source.steps), source.type)
            text = f"counter.{source.type}({values})"
        else:
            text = self.scalar(source, expected)
        text += f"@{operand.distance}" if operand.distance else ""
        return text + (f"[{self.scalars(operand.initial, expected)}]" if operand.initial else "")
