"""Reads what `text_values` writes."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NoReturn, TypeVar

from cgra.dfg.formats.text_values import (
    DEFAULT_TYPE,
    NAME,
    WORD,
    expected_types,
    float_bits,
    typed_opcode,
)
from cgra.dfg.graph import Counter, Operand
from cgra.dfg.ops.custom_names import custom_name
from cgra.dfg.ops.lookup import LOOKUP, is_lookup
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import OPS, is_level_test, operand_types
from cgra.dfg.scalars import Derived, LiveIn, Scalar
from cgra.dfg.types import VOID, Type, bits, is_float, is_type, mask
from cgra.errors import InputError
from cgra.limits import MAX_DISTANCE, MAX_EXPRESSION_DEPTH
from cgra.wording import suggestion

T = TypeVar("T")

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"0x[0-9a-fA-F]{1,16}\b|-?(?:inf\b|[0-9]{1,40}(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?)"
_FLAG = r"(?!(?:if|in|at|inf)\b)[a-z]+\d*(?![\w.(])"
OPERAND_START = r"(?=[-%$(0-9]|counter\.|inf\b)"
# Of the text that a message quotes: half a line.
_CHARACTERS_SHOWN = 40


class Scanner:
    """One line, or one attribute. `place` names it in errors."""

    def __init__(self, text: str, place: str, declared: Mapping[str, Type]) -> None:
        self.text = text
        self.place = place
        self.at = 0
        self.depth = 0
        self.declared = declared

    def take(self, pattern: str) -> str | None:
        found = re.compile(rf"\s*({pattern})").match(self.text, self.at)
        if found is None:
            return None
        self.at = found.end()
        return found[1]

    def need(self, pattern: str, wanted: str) -> str:
        found = self.take(pattern)
        if found is None:
            rest = self.text[self.at :].strip()[:_CHARACTERS_SHOWN]
            self.fail(f"expected {wanted}, found {repr(rest) if rest else 'nothing'}")
        return found

    def fail(self, problem: str, hint: str = "") -> NoReturn:
        raise InputError(f"{self.place}: {problem}", hint)

    def end(self) -> None:
        self.need(r"//.*|\Z", "nothing more")

    def several(self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.take(","):
            items.append(item())
        return tuple(items)

    def name(self, plain: str = NAME) -> str:
        text = self.need(f"{_STRING}|{plain}", "a name")
        name: str = json.loads(text) if text.startswith('"') else text
        if re.search("[\ud800-\udfff]", name):
            self.fail(f"the name {text} is not Unicode text")
        return name

    def node_name(self) -> str:
        self.need("%", "a node, such as %a")
        return self.name()

    def type(self) -> Type:
        name = self.need(r"\w+", "a type")
        if not is_type(name):
            self.fail(f"'{name}' is not a type", "use i1 to i64, f16, bf16, f32, f64 or ptr")
        return name

    def distance(self) -> int:
        distance = int(self.need(r"[0-9]{1,9}", "a distance")) if self.take("@") else 0
        if distance > MAX_DISTANCE:
            self.fail(f"the distance {distance} is past the limit of {MAX_DISTANCE}")
        return distance

    def opcode(self, any_name: bool = False) -> Opcode:
        name = self.name(WORD)
        condition = self.take(r"\.(?!(?:[if][0-9]+|ptr|void)\b)[a-z]+") or ""
        on = self.type() if self.take(r"\.") else DEFAULT_TYPE
        type = self.type() if self.take(r"\.") else None
        has_body = self.take(r"\{")
        code = typed_opcode(custom_name(name) if has_body else name, on, condition[1:])
        code = replace(code, type=type or code.type)
        if has_body:
            return replace(code, body=self._nested(self._body))
        if name not in OPS and not is_level_test(code) and not any_name:
            self.fail(f"unknown op '{name}'", suggestion(name, OPS))
        return code

    def flags(self) -> tuple[str, ...]:
        return tuple(iter(lambda: self.take(_FLAG), None))

    def operands(self, code: Opcode, read: Callable[[Type | None], T]) -> tuple[T, ...]:
        types = expected_types(code)
        return self.several(lambda: read(next(types)))

    def live_in(self) -> LiveIn:
        self.need(r"\$", "a live-in, such as $n")
        name = self.name()
        type = self.type() if self.take(":") else self.declared.get(name)
        if type is None:
            self.fail(f"the live-in ${name} has no type", f"declare it, as ${name}:i32")
        return LiveIn(name, type)

    def scalar(self, expected: Type | None = None) -> Scalar:
        if self.take(r"(?=\$)") is not None:
            return self.live_in()
        return self._nested(self._derived) if self.take(r"\(") else self.const(expected)

    def operand(self, expected: Type | None = None) -> Operand:
        source: str | Scalar | Counter
        if self.take("%"):
            source = self.name()
        elif self.take(r"counter\."):
            source = self._counter()
        else:
            source = self.scalar(expected)
        distance = self.distance()
        if not self.take(r"\["):
            return Operand(source, distance)
        initial = self.several(lambda: self.scalar(expected))
        self.need(r"\]", "']'")
        return Operand(source, distance, initial)

    def _nested(self, read: Callable[[], T]) -> T:
        self.depth += 1
        if self.depth > MAX_EXPRESSION_DEPTH:
            self.fail(f"this nests deeper than the limit of {MAX_EXPRESSION_DEPTH} levels")
        value = read()
        self.depth -= 1
        return value

    def _counter(self) -> Counter:
        type = self.type()
        self.need(r"\(", "'('")
        start, *steps = self.several(lambda: self.scalar(type))
        self.need(r"\)", "')'")
        return Counter(type, start, tuple(steps))

    def _derived(self) -> Derived:
        code = self.opcode()
        flags = self.flags()
        operands = self.operands(code, self.scalar)
        self.need(r"\)", "')'")
        return Derived(code, operands, flags)

    def _body(self) -> Body:
        parameters = self.several(self.type)
        self.need(";", "';' and a step")
        steps = [self._step(len(parameters))]
        while self.take(";"):
            steps.append(self._step(len(parameters) + len(steps)))
        self.need(r"\}", "'}'")
        return Body(parameters, tuple(steps))

    def _step(self, known: int) -> BodyStep:
        code = self.opcode(any_name=self.take(rf"(?={LOOKUP}\b)") is not None)
        operands = self.operands(code, self._step_operand)
        if is_lookup(step := BodyStep(code, operands)):
            types = {each.type if isinstance(each, Const) else None for each in operands[1:]}
            if types != {code.type} or is_float(code.on):
                self.fail(f"a lookup takes an integer index, and then constants of {code.type}")
        elif len(operands) != len(operand_types(code)) or None in operand_types(code):
            self.fail(f"a step of this op misuses {code.name}")
        if any(isinstance(operand, int) and operand >= known for operand in operands):
            self.fail(f"a step of this op reads past #{known - 1}")
        return step

    def _step_operand(self, expected: Type | None) -> int | Const:
        index = self.take("#[0-9]{1,9}")
        return int(index[1:]) if index else self.const(expected)

    def const(self, expected: Type | None) -> Const:
        text = self.need(_NUMBER, "an operand, such as %a, $n or 4")
        type = self.type() if self.take(":") else expected
        if type is None or type == VOID:
            self.fail(f"the constant {text} has no type", f"write it as {text}:i32")
        if is_float(type) and not text.startswith("0x"):
            return Const(type, float_bits(float(text), type))
        if not re.fullmatch(r"0x\w+|-?[0-9]+", text):
            self.fail(f"{text} is not a whole number, as {type} needs")
        number = int(text, 16 if text.startswith("0x") else 10)
        if not -(1 << (bits(type) - 1)) <= number <= mask(type):
            self.fail(f"{text} does not fit in {type}")
        return Const(type, number & mask(type))
