"""The values that a nest computes or loads, but that could be had before it.

`n / 2` in a bound is one. So is `s->n`, if the nest does not change it, which the host checks.
The *prelude* computes them once. It must not load what the source would not have: `s` may be null
if the loop round `s->n` is empty. So each load has a *witness*, a load of the same struct that no
branch passes by, and waits until the host knows that the loops round the witness are entered.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.llvmir.instruction import IrInstruction, Value, read_expression
from cgra.llvmir.syntax import suffixed
from cgra.nest.read.control import NestControl
from cgra.nest.tree import LOCAL, Assignment, Statement

# Real bounds have a handful of ops.
_MAX_DEPTH = 40
_NEVER_TRAP = (
    *("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "select"),
    *("sext", "zext", "trunc", "getelementptr"),
)
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_ATTACHMENTS = re.compile(r", !.*")


class Invariant(NamedTuple):
    """A value's `name` before the nest. It holds if the nest's `loads` always give one value."""

    name: str
    loads: frozenset[str] = frozenset()


class Invariants:
    """Finds the invariants of one nest. Equal computations get one name.

    `prelude` has what computes each name, and `entered` the loops that a load has to wait for.
    """

    def __init__(self, control: NestControl, reads_memory: bool) -> None:
        self._control = control
        self._cfg = control.cfg
        self._reads_memory = reads_memory
        self.prelude: dict[str, Statement | Assignment] = {}
        self.entered: dict[str, list[Loop]] = {}
        self._known: dict[str, Invariant | None] = {}
        self._names: dict[str, str] = {}

    def find(self, value: Value, depth: int = 0) -> Invariant | None:
        if self._control.home(value.text) is None:
            return Invariant(self._first_loads.get(value.text, value.text))
        if value.text not in self._known:
            op = self._cfg.definitions[value.text]
            self._known[value.text] = self._hoisted(op, depth) if depth < _MAX_DEPTH else None
        return self._known[value.text]

    def quotient(self, value: Polynomial, divisor: int) -> str:
        """The name of a polynomial in invariants, divided and rounded towards zero."""
        name = self._names.setdefault(repr((value, divisor)), self._new_name("%quotient"))
        dividend = suffixed(name, "dividend")
        self.prelude[dividend] = Assignment(dividend, "i64", value)
        self.prelude[name] = Statement(name, "i64", f"sdiv i64 {dividend}, {divisor}")
        return name

    def _new_name(self, like: str) -> str:
        nest = self._cfg.positions[self._control.extent.loops[0].header]
        return suffixed(like, f"cgra.before.{nest}.{len(self._names)}")

    def _hoisted(self, op: IrInstruction, depth: int) -> Invariant | None:
        is_load = op.opcode == "load" and self._reads_memory and not op.flags
        if not (is_load or _never_traps(op)):
            return None
        operands = {each.text: self.find(each, depth + 1) for each in op.operands}
        found = {name: each for name, each in operands.items() if each}
        if len(found) < len(operands):
            return None
        loads = frozenset[str]().union(*(each.loads for each in found.values()))
        entered: list[Loop] | None = []
        if is_load:
            loads |= {op.result}
            if not self._may_stay(op) or (entered := self._loops_round_witness(op)) is None:
                return None
            if earlier := self._still_loaded.get((op.type, self._spelling(op.operands[0]))):
                return Invariant(earlier, loads)
        text = _ATTACHMENTS.sub("", op.text.removeprefix(f"{op.result} = "))
        text = LOCAL.sub(lambda name: found[name[0]].name if name[0] in found else name[0], text)
        name = self._names.setdefault(text, self._new_name(op.result))
        self.prelude[name] = Statement(name, op.type, text)
        self.entered[name] = entered or []
        return Invariant(name, loads)

    def _may_stay(self, load: IrInstruction) -> bool:
        """False where the host's check would most likely fail: the nest writes that very array."""
        (address,) = load.operands
        if self._member_of(address):
            return self._spelling(address) not in self._written
        return self._spelling(self._array_of(address)) not in self._written

    def _loops_round_witness(self, load: IrInstruction) -> list[Loop] | None:
        (address,) = load.operands
        struct = self._struct_at(address)
        if struct.startswith("@") or struct in self._loaded_before:
            return []
        witnesses = (each for each in self._loads if self._struct_at(each.operands[0]) == struct)
        ways = (self._control.loops_to_enter(self._cfg.homes[each.result]) for each in witnesses)
        return min((way for way in ways if way is not None), key=len, default=None)

    def _struct_at(self, address: Value) -> str:
        """Addresses that give the same text are valid together."""
        if not (member := self._member_of(address)):
            return self._spelling(address)
        whole = self._spelling(member.operands[0])
        return whole if whole.startswith("@") else f"{member.detail} at {whole}"

    def _member_of(self, address: Value) -> IrInstruction | None:
        step = self._definition(address)
        if not step or step.opcode != "getelementptr" or not step.detail.startswith("%"):
            return None
        return step if len(step.operands) == 3 and step.operands[1].text == "0" else None

    def _array_of(self, address: Value) -> Value:
        step = self._definition(address)
        is_element = step and step.opcode == "getelementptr" and not self._member_of(address)
        return self._array_of(step.operands[0]) if step and is_element else address

    def _spelling(self, value: Value, depth: int = 0) -> str:
        """The same for addresses that are computed alike, if the nest does not change them."""
        op = self._definition(value)
        is_inside = self._control.home(value.text) is not None
        if not op or op.opcode == "phi" or depth > len(_NEVER_TRAP):
            return value.text
        if not is_inside and op.opcode != "getelementptr":
            return value.text
        operands = ", ".join(self._spelling(each, depth + 1) for each in op.operands)
        return f"{op.opcode} {op.type} {op.detail}({operands})"

    def _definition(self, value: Value) -> IrInstruction | None:
        return self._cfg.definitions.get(value.text) or read_expression(value)

    def _inside(self, opcode: str) -> list[IrInstruction]:
        blocks = self._cfg.in_order(self._control.extent.blocks)
        return [each for block in blocks for each in block.instructions if each.opcode == opcode]

    @cached_property
    def _loads(self) -> list[IrInstruction]:
        return self._inside("load")

    @cached_property
    def _written(self) -> set[str]:
        return {self._spelling(self._array_of(each.operands[1])) for each in self._inside("store")}

    @cached_property
    def _loaded_before(self) -> set[str]:
        loads = (each for each in self._just_before() if each.opcode == "load")
        return {self._struct_at(each.operands[0]) for each in loads}

    @cached_property
    def _still_loaded(self) -> dict[tuple[str, str], str]:
        """By type and address, what was loaded before the nest with no store since."""
        return {(each.type, self._spelling(each.operands[0])): each.result for each in self._recent}

    @cached_property
    def _first_loads(self) -> dict[str, str]:
        """Two pointers that are each loaded from `s->state` lead to one array."""
        keys = {each.result: (each.type, self._spelling(each.operands[0])) for each in self._recent}
        return {name: self._still_loaded[key] for name, key in keys.items()}

    @cached_property
    def _recent(self) -> list[IrInstruction]:
        """The loads since the last store before the nest, latest first."""

        def is_harmless(each: IrInstruction) -> bool:
            is_known = each.opcode in ("load", "br", "phi", *_NEVER_TRAP)
            return is_known and not {"volatile", "atomic"} & set(each.flags)

        return [
            each for each in takewhile(is_harmless, self._just_before()) if each.opcode == "load"
        ]

    def _just_before(self) -> Iterator[IrInstruction]:
        """Backwards from the nest, as far as a join, a loop, or a call, which might free memory."""
        labels = [self._control.extent.entry]
        while len(labels) == 1 and not self._control.is_in_other_loop(labels[0]):
            for each in reversed(self._cfg.blocks[labels[0]].instructions):
                if each.opcode in ("call", "invoke"):
                    return
                yield each
            labels = list(self._cfg.graph.pred[labels[0]])


def _never_traps(op: IrInstruction) -> bool:
    if op.opcode in _DIVISIONS:
        return bool(re.fullmatch(r"[1-9]\d*", op.operands[1].text))
    return op.opcode in _NEVER_TRAP
