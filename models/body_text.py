"""The body of a custom op, as a model writes it.

    (x: i32, gain: i32)
    steps: i32 = [0, 3, 7, 12]
    product = mul(sext.i64(x), sext.i64(gain))
    add(trunc.i32(ashr(product, 31)), steps[and(x, 3)])

After the inputs come tables and named values, and last the result. An op takes its types from its
operands, so only a conversion names one: that of its result. Line ends mean nothing.
"""

from functools import cache

from cgra.dfg.formats.text_scanner import Scanner
from cgra.dfg.formats.text_values import WORD
from cgra.dfg.ops.lookup import lookup_step
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Op, Opcode
from cgra.dfg.ops.table import OPS, operand_types
from cgra.dfg.types import PTR, Type, is_float, is_type
from cgra.dfg.verify import opcode_problems
from cgra.errors import InputError
from cgra.limits import MAX_BODY_STEPS, MAX_EXPRESSION_DEPTH, MAX_TABLE_ENTRIES
from cgra.models.fabric import MAX_OPERANDS
from cgra.wording import suggestion

# The number of an input or step, a constant, or a number's text while its type is still open.
_Term = int | Const | str

_NUMBER = r"0x[0-9a-fA-F]+|-?(?:inf\b|[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?)"
_PURE = [name for name, op in OPS.items() if op.numpy]


@cache
def parse_body(text: str) -> Body:
    """Raises ValueError with the line and the cause."""
    reader = _BodyReader(text)
    try:
        return reader.body()
    except InputError as error:
        line = text.count("\n", 0, reader.scanner.at) + 1
        hint = f"; {error.hint}" if error.hint else ""
        raise ValueError(f"line {line} of the body{error.message}{hint}") from None


def _named_letter(op: Op) -> str:
    """The letter of the op's signature whose type no operand gives, if there is one."""
    if op.is_packed:
        return "S"
    return "T" if op.signature.endswith("T") and "T" not in op.signature[:-1] else ""


class _BodyReader:
    """Parses one body, and infers and checks its types. Equal steps become one."""

    def __init__(self, text: str) -> None:
        self.scanner = Scanner(text, "", {})
        self._types: list[Type] = []
        self._steps: dict[BodyStep, int] = {}
        self._values: dict[str, _Term] = {}
        self._tables: dict[str, tuple[Const, ...]] = {}

    def body(self) -> Body:
        scanner = self.scanner
        scanner.need(r"\(", "the inputs, such as (a: i32, b: i32)")
        parameters = scanner.several(self._input)
        scanner.need(r"\)", "')'")
        if len(parameters) > MAX_OPERANDS:
            scanner.fail(f"it has {len(parameters)} inputs, and an op takes 1 to {MAX_OPERANDS}")
        while name := scanner.take(rf"{WORD}(?=\s*[:=])"):
            self._definition(name)
            scanner.take(";")
        result = self._typed(self._term(0), None)
        scanner.need(r"\Z", "nothing after the result")
        if not self._steps or result != len(self._types) - 1:
            type = self._type_of(result)
            self._steps.pop(copy := BodyStep(Opcode("mov", type, type), (result,)), None)
            self._add(copy)
        return Body(parameters, tuple(self._steps))

    def _input(self) -> Type:
        name = self._new_name(self.scanner.need(WORD, "an input's name"))
        self.scanner.need(":", f"a type, as in {name}: i32")
        self._values[name] = len(self._types)
        self._types.append(self.scanner.type())
        return self._types[-1]

    def _new_name(self, name: str) -> str:
        if name in self._values or name in self._tables:
            self.scanner.fail(f"'{name}' is defined twice", "give each value its own name")
        return name

    def _definition(self, name: str) -> None:
        scanner = self.scanner
        self._new_name(name)
        if scanner.take("="):
            self._values[name] = self._term(0)
            return
        scanner.need(":", "':'")
        type = scanner.type()
        scanner.need(r"=\s*\[", f"a table, as in {name}: {type} = [1, 2]")
        entries = scanner.several(lambda: self._constant(scanner.need(_NUMBER, "a number"), type))
        scanner.need(r"\]", "']'")
        if len(entries) > MAX_TABLE_ENTRIES:
            scanner.fail(f"the table '{name}' is past the limit of {MAX_TABLE_ENTRIES} entries")
        self._tables[name] = entries

    def _term(self, depth: int) -> _Term:
        scanner = self.scanner
        if depth > MAX_EXPRESSION_DEPTH:
            scanner.fail(f"this nests deeper than the limit of {MAX_EXPRESSION_DEPTH} levels")
        if number := scanner.take(_NUMBER):
            return self._constant(number, scanner.type()) if scanner.take(":") else number
        name = scanner.need(WORD, "a value, such as add(a, 1)")
        if scanner.take(r"(?=[.(])") is not None:
            return self._op(name, depth)
        if scanner.take(r"\["):
            return self._lookup(name, depth)
        if name not in self._values:
            scanner.fail(f"there is no value '{name}'", suggestion(name, self._values))
        return self._values[name]

    def _lookup(self, table: str, depth: int) -> int:
        if table not in self._tables:
            self.scanner.fail(f"there is no table '{table}'", f"define it as {table}: i32 = [1, 2]")
        term = self._term(depth + 1)
        index = self._typed(term, "i32" if isinstance(term, str) else None)
        self.scanner.need(r"\]", "']'")
        if is_float(type := self._type_of(index)):
            self.scanner.fail(f"the index of '{table}' is {type}", "convert it, as by fptoui.i32")
        return self._add(lookup_step(index, type, self._tables[table]))

    def _op(self, name: str, depth: int) -> int:
        scanner = self.scanner
        if name not in _PURE:
            scanner.fail(f"'{name}' cannot be a step of a body", suggestion(name, _PURE))
        suffixes = [word[1:] for word in iter(lambda: scanner.take(r"\.\w+"), None)]
        scanner.need(r"\(", "'('")
        terms = scanner.several(lambda: self._term(depth + 1))
        scanner.need(r"\)", f"')' after the operands of '{name}'")
        if len(terms) != OPS[name].arity:
            scanner.fail(f"'{name}' takes {OPS[name].arity} operands, not {len(terms)}")
        code = self._opcode(OPS[name], suffixes, terms)
        for problem in opcode_problems(code):
            known = ", ".join(OPS[name].conditions)
            scanner.fail(f"'{name}' {problem}", known and f"its conditions are {known}")
        return self._add(BodyStep(code, tuple(map(self._typed, terms, operand_types(code)))))

    def _opcode(self, op: Op, suffixes: list[str], terms: tuple[_Term, ...]) -> Opcode:
        types = {"b": "i1"}
        if suffixes and is_type(suffixes[-1]):
            types[_named_letter(op) or ("S" if "S" in op.signature else "T")] = suffixes.pop()
        elif _named_letter(op):
            what = "its lanes" if op.is_packed else "its result"
            self.scanner.fail(f"'{op.name}' needs the type of {what}", f"such as {op.name}.i16")
        for letter, term in zip(op.signature, terms, strict=False):
            if not isinstance(term, str):
                types.setdefault(letter, self._type_of(term))
        if not types.keys() >= {*op.signature} - {">"}:
            self.scanner.fail(f"no operand gives '{op.name}' a type", "write a number as 4:i32")
        type = types[op.signature[-1]]
        return Opcode(op.name, type, types.get("S", type), ".".join(suffixes))

    def _typed(self, term: _Term, wanted: Type | None) -> int | Const:
        if isinstance(term, str):
            return self._constant(term, wanted)
        found = self._type_of(term)
        if wanted not in (None, found) and {wanted, found} != {PTR, "i64"}:
            self.scanner.fail(f"an operand is {found} where {wanted} is needed", "convert it")
        return term

    def _constant(self, text: str, type: Type | None) -> Const:
        number = Scanner(text, "", {})
        constant = number.const(type)
        number.end()
        return constant

    def _type_of(self, value: int | Const) -> Type:
        return value.type if isinstance(value, Const) else self._types[value]

    def _add(self, step: BodyStep) -> int:
        if step not in self._steps:
            if len(self._steps) == MAX_BODY_STEPS:
                self.scanner.fail(f"it is past the limit of {MAX_BODY_STEPS} steps")
            self._steps[step] = len(self._types)
            self._types.append(step.opcode.type)
        return self._steps[step]
