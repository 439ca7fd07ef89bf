"""Finds the polynomials of a nest's integers and pointers, which is known as scalar evolution.

A value is first written in terms of invariants and of the variables that loops carry: the phis of
their headers. `counting.py` solves one loop's phis from that, which gives the values that the loop
leaves behind, and so the steps of the loop round it. In

    for (i = 0; i < n; i++) for (j = 0; j < m; j++) *p++ = 0;

the inner loop adds `4 * m` to `p`, so `p` is `p0 + 4 * m * i + 4 * j`.
"""

import re
from collections.abc import Iterator, Sequence

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.llvmir.data_layout import sequence
from cgra.llvmir.instruction import IrInstruction, Value, read_expression
from cgra.nest.ranges import fitting, within
from cgra.nest.read.control import NestControl
from cgra.nest.read.counting import Counting, LoopSolver
from cgra.nest.read.evolution import Evolution
from cgra.nest.read.invariants import Invariants
from cgra.nest.symbols import is_linear, symbol, symbols_in

# With parameters and coefficients below this, the host's checks do not overflow 64 bits.
_LARGEST = 1 << 31
# Real subscripts have a handful of ops and terms. These bound the work on others.
_MAX_DEPTH = 60
_MAX_TERMS = 24
_OFFSET_DEPTH = 3
# Code that is unrolled by hand takes up to so many elements at a time.
_MAX_GROUP = 16

_FOLLOWED = re.compile(r"i(8|16|32|64)|ptr")
ARITHMETIC = ("add", "sub", "mul", "shl", "sext", "zext", "trunc")


class NestValues:
    """The polynomials of one nest. `parameters` gathers the invariants that they use."""

    def __init__(self, control: NestControl, invariants: Invariants) -> None:
        self.control = control
        self.invariants = invariants
        self.parameters: dict[str, Value] = {}
        self._cfg = control.cfg
        self._known: dict[tuple[str, str], Evolution | None] = {}
        self._countings: dict[Loop, Counting] = {}
        self._depth = 0

    def counting(self, loop: Loop) -> Counting:
        """Raises NestError if the loop is not counted."""
        if loop not in self._countings:
            self._countings[loop] = LoopSolver(self, loop).counting()
        return self._countings[loop]

    def of(self, value: Value, at: Loop | None) -> Evolution | None:
        """As code in the loop `at` sees it, in terms of invariants and phis."""
        if not _FOLLOWED.fullmatch(value.type) or self._depth > _MAX_DEPTH:
            return None
        key = (value.type, value.text)
        if key not in self._known:
            self._depth += 1
            found = self._computed(value)
            self._depth -= 1
            self._known[key] = found if found and _is_small(found) else self._parameter(value)
        found = self._known[key]
        home = self.control.home(value.text)
        while found and home and not (at and at.header in home.blocks):
            found = self.counting(home).afterwards(found)
            home = self.control.parent(home)
        return found

    def solved(self, found: Evolution | None, at: Loop | None) -> Evolution | None:
        """In terms of invariants and indices, if it is linear in those."""
        indices = set()
        while found and at:
            counting = self.counting(at)
            indices.add(counting.loop.index)
            found = counting.within(found)
            at = self.control.parent(at)
        if not found or not _is_small(found):
            return None
        is_plain = all(is_linear(each, indices) for each in (found.value, *found.conditions))
        return found if is_plain else None

    def quotient(self, value: Polynomial, divisor: int) -> Evolution | None:
        """None unless the value is invariant."""
        if not symbols_in(value) <= self.parameters.keys():
            return None
        return self._named(Value("i64", self.invariants.quotient(value, divisor)))

    def pointers_in(self, value: Polynomial) -> list[str]:
        """Those that are invariant."""
        used = (self.parameters.get(name) for name in sorted(symbols_in(value)))
        return [each.text for each in used if each and each.type == "ptr"]

    def definition(self, value: Value) -> IrInstruction | None:
        if self.control.is_in_other_loop(self._cfg.homes.get(value.text, "")):
            return None
        return self._cfg.definitions.get(value.text) or read_expression(value)

    def terms_of(self, step: IrInstruction) -> Iterator[tuple[Value, int]]:
        """The offset of a `getelementptr`, as integers and the bytes that each counts."""
        layout = self._cfg.program.layout
        type = f"[0 x {step.detail}]"
        for operand in step.operands[1:]:
            if repeated := sequence(type):
                type = repeated[1]
                yield operand, layout.size(type)
            else:
                yield Value("i64", "1"), layout.shape(type).offsets[int(operand.text)]
                type = (layout.members(type) or [])[int(operand.text)]

    def start_like(self, value: Value, bound: Polynomial, depth: int = 0) -> Evolution | None:
        """A value from before the nest in the terms of a `bound`, as `2 * y` beside `2 * y + 3`."""
        if value.text in symbols_in(bound) or re.fullmatch(r"-?\d+", value.text):
            return self.of(value, None)
        op = self.definition(value)
        is_exact = op and op.opcode in ("add", "sub", "mul") and "nsw" in op.flags
        if not op or not is_exact or depth == _OFFSET_DEPTH:
            return None
        first, second = (self.start_like(each, bound, depth + 1) for each in op.operands)
        if not first or not second:
            return None
        result = result_of(op.opcode, [first.value, second.value])
        assert result is not None
        found = Evolution.of(result, first, second)
        return found if _is_small(found) else None

    def _computed(self, value: Value) -> Evolution | None:
        if re.fullmatch(r"-?\d+", value.text):
            return Evolution(Polynomial.of(int(value.text)))
        op = self.definition(value)
        home = self.control.home(value.text)
        if op and op.opcode == "getelementptr":
            return self._sum([(op.operands[0], 1), *self.terms_of(op)], home)
        if not op or not home or op.opcode not in (*ARITHMETIC, "phi"):
            return None
        if op.opcode == "phi" and self._cfg.homes[value.text] == home.header:
            return Evolution(symbol(value.text))
        operands = [found for each in op.operands if (found := self.of(each, home))]
        if len(operands) < len(op.operands):
            return None
        result = result_of(op.opcode, [each.value for each in operands])
        if result is None:
            return None
        return Evolution.of(result, *operands).provided(*exact_if(op, result))

    def _sum(self, terms: Sequence[tuple[Value, int]], at: Loop | None) -> Evolution | None:
        total = Evolution(Polynomial())
        for value, factor in terms:
            if (term := self.of(value, at) if at else self._spelt_out(value, depth=0)) is None:
                return None
            total = Evolution.of(total.value + term.value * factor, total, term)
        return total

    def _spelt_out(self, value: Value, depth: int) -> Evolution | None:
        """An offset from before the nest, so that `p + (n - 1)` can be compared with `i < n`."""
        op = self.definition(value)
        is_sum = op and op.opcode in ("add", "sub", "sext", "zext") and depth < _OFFSET_DEPTH
        if not op or not is_sum or op.operands[0].type not in ("i32", "i64"):
            return self.of(value, None)
        operands = [found for each in op.operands if (found := self._spelt_out(each, depth + 1))]
        result = result_of(op.opcode, [each.value for each in operands]) if operands else None
        if result is None or len(operands) < len(op.operands):
            return self.of(value, None)
        return Evolution.of(result, *operands).provided(*exact_if(op, result))

    def _parameter(self, value: Value) -> Evolution | None:
        found = self.invariants.find(value) if value.text[0] in "%@" else None
        if not found:
            return None
        own = self._named(Value(value.type, found.name))._replace(loads=found.loads)
        return self._with_its_range(own, value)

    def _with_its_range(self, own: Evolution, value: Value) -> Evolution:
        """A loop of `n >> 1` pairs stays below `n`, which the dependences may need to know."""
        op = self.definition(value)
        if not op or op.opcode not in ("lshr", "udiv") or not op.operands[1].text.isdecimal():
            return own
        number = int(op.operands[1].text)
        divisor = number if op.opcode == "udiv" else 1 << min(number, 63)
        whole = self.of(op.operands[0], self.control.home(value.text))
        if not whole or divisor > _MAX_GROUP or not whole.symbols <= self.parameters.keys():
            return own
        return Evolution.of(own.value, own, whole).provided(whole.value - own.value * divisor)

    def _named(self, value: Value) -> Evolution:
        self.parameters[value.text] = value
        own = symbol(value.text)
        return Evolution(own, within(own, _LARGEST) if value.type == "i64" else ())


def result_of(opcode: str, operands: Sequence[Polynomial]) -> Polynomial | None:
    first, second = operands[0], operands[-1]
    match opcode:
        case "add":
            return first + second
        case "sub":
            return first - second
        case "mul":
            return first * second
        case "shl":
            places = second.constant
            is_small = places is not None and 0 <= places < _LARGEST.bit_length()
            return first * (1 << second.offset) if is_small else None
    # A cast, or a phi whose ways all bring one value.
    return first if all(each == first for each in operands) else None


def exact_if(op: IrInstruction, result: Polynomial) -> tuple[Polynomial, ...]:
    """The conditions under which the op does not wrap round."""
    if op.opcode == "zext":
        return (result,)
    return () if op.opcode in ("sext", "phi") or "nsw" in op.flags else fitting(result, op.type)


def _is_small(found: Evolution) -> bool:
    terms = found.value.terms
    return len(terms) <= _MAX_TERMS and all(abs(each) <= _LARGEST for each in terms.values())
