"""Where a load or store may go: its array, and the bytes of it.

A subscript that is not affine often still has a narrow range, as in `count[i][key & 7]`. Such an
access is taken as one wide access that covers the whole range, so the rows stay apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.nest.read.evolution import Evolution
from cgra.nest.read.values import NestValues, exact_if
from cgra.nest.symbols import symbol
from cgra.nest.tree import CountedLoop

# A wider range says little, and would mostly run on into the next array.
_MAX_SLACK = 1 << 16
_MAX_DEPTH = 12


class Interval(NamedTuple):
    """A value that is at `least` this, and up to `slack` more."""

    least: Evolution
    slack: int = 0

    def plus(self, other: "Interval") -> "Interval":
        least = Evolution.of(self.least.value + other.least.value, self.least, other.least)
        return Interval(least, self.slack + other.slack)

    def times(self, factor: int) -> "Interval":
        value = self.least.value * factor + min(self.slack * factor, 0)
        return Interval(self.least._replace(value=value), self.slack * abs(factor))


class Address(NamedTuple):
    """An offset from an array. Each is None where it is not known, and rests on `exact`."""

    array: str | None
    offset: Polynomial | None = None
    slack: int = 0
    exact: Evolution = Evolution(Polynomial())


class AddressReader:
    """Reads the addresses that are used in the loop `at`, within the counted `loops`."""

    def __init__(self, values: NestValues, at: Loop | None, loops: Sequence[CountedLoop]) -> None:
        self._values = values
        self._at = at
        self._loops = loops

    def address(self, pointer: Value) -> Address:
        found = self._interval(pointer, depth=0)
        if not found or found.slack > _MAX_SLACK:
            return self.somewhere(pointer)
        exact = found.least.throughout(self._loops)
        if not exact.can_hold:
            return self.somewhere(pointer)
        (array,) = self._values.pointers_in(exact.value)
        return Address(array, exact.value - symbol(array), found.slack, exact)

    def somewhere(self, pointer: Value) -> Address:
        """Anywhere in its array, if all the ways to the pointer start from one."""
        values = self._values
        starts = []
        seen = {pointer.text}
        pending = [Value("ptr", pointer.text)]
        while pending:
            value = pending.pop()
            sources = self._sources(value)
            pending += (each for each in sources if each.text not in seen)
            seen.update(each.text for each in sources)
            if not sources:
                starts.append(values.of(value, values.control.home(value.text)))
        known = [each for each in starts if each]
        arrays = {name for each in known for name in values.pointers_in(each.value)}
        if len(known) < len(starts) or len(arrays) != 1:
            return Address(None)
        return Address(arrays.pop(), exact=Evolution.of(Polynomial(), *known))

    def _sources(self, pointer: Value) -> Sequence[Value]:
        op = self._values.definition(pointer)
        if op and op.opcode == "getelementptr":
            return op.operands[:1]
        if not op or self._values.control.home(pointer.text) is None:
            return ()
        return {"phi": op.operands, "select": op.operands[1:]}.get(op.opcode, ())

    def _interval(self, value: Value, depth: int) -> Interval | None:
        values = self._values
        exact = values.solved(values.of(value, self._at), self._at)
        if exact and exact.throughout(self._loops).can_hold:
            return Interval(exact)
        op = values.definition(value)
        if not op or depth > _MAX_DEPTH:
            return None
        if op.opcode != "getelementptr":
            return self._computed(op, depth + 1) or _by_its_op(op)
        total = self._interval(op.operands[0], depth + 1)
        for operand, size in values.terms_of(op):
            term = total and self._interval(operand, depth + 1)
            total = total and term and total.plus(term.times(size))
        return total

    def _computed(self, op: IrInstruction, depth: int) -> Interval | None:
        if op.opcode not in ("add", "sub", "mul", "shl", "sext", "zext"):
            return None
        first = self._interval(op.operands[0], depth)
        found = first
        if first and len(op.operands) > 1:
            second = self._interval(op.operands[1], depth)
            found = second and _combined(op.opcode, first, second)
        if not found:
            return None
        ends = (found.least.value, found.least.value + found.slack)
        least = found.least.provided(*(each for end in ends for each in exact_if(op, end)))
        return found._replace(least=least) if least.throughout(self._loops).can_hold else None


def _combined(opcode: str, first: Interval, second: Interval) -> Interval | None:
    if opcode in ("add", "sub"):
        return first.plus(second.times(1 if opcode == "add" else -1))
    if opcode == "mul" and not first.slack:
        first, second = second, first
    number = second.least.value.constant
    if number is None or second.slack or not 0 <= number < _MAX_SLACK:
        return None
    if opcode == "shl" and number >= _MAX_SLACK.bit_length():
        return None
    product = first.times(number if opcode == "mul" else 1 << number)
    return product._replace(least=Evolution.of(product.least.value, product.least, second.least))


def _by_its_op(op: IrInstruction) -> Interval | None:
    """The range that an op gives whatever its operand is."""
    if op.opcode in ("zext", "sext") and op.operands[0].type in ("i1", "i8"):
        count = 1 << int(op.operands[0].type[1:])
        least = 0 if op.opcode == "zext" else -count // 2
        return Interval(Evolution(Polynomial.of(least)), count - 1)
    if op.opcode in ("and", "urem") and op.operands[1].text.isdecimal():
        most = int(op.operands[1].text) - (1 if op.opcode == "urem" else 0)
        return Interval(Evolution(Polynomial()), most) if 0 <= most <= _MAX_SLACK else None
    return None
