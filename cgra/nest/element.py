"""New loads and stores of the element that an existing access touches."""

from dataclasses import replace

from cgra.llvmir.instruction import IrInstruction, Value
from cgra.nest.tree import ArrayAccess, Assignment, Statement

# What holds for a load and a store alike.
_SHARED_METADATA = ("tbaa", "dbg")


def value_of(use: Statement) -> Value:
    """What a load gives, or a store is given."""
    return Value(use.type, use.result) if use.result else IrInstruction(use.text).operands[0]


def is_one_element(access: ArrayAccess | None) -> bool:
    return access is not None and access.is_exact and access.offset is not None


class AccessedElement:
    """The element of an access for which `is_one_element` holds. `address` sets the `pointer`."""

    def __init__(self, use: Statement, pointer: str) -> None:
        access = use.access
        assert access and access.array and access.offset is not None
        self._access = access
        self.address = Assignment(pointer, "ptr", access.offset, access.array)
        alignment = use.text.rpartition(", align ")[2].partition(",")[0]
        attached = IrInstruction(use.text).attachments
        kept = (f", !{kind} {attached[kind]}" for kind in _SHARED_METADATA if kind in attached)
        self._operands = f"ptr {pointer}, align {alignment}{''.join(kept)}"

    def load(self, into: Value) -> Statement:
        text = f"load {into.type}, {self._operands}"
        return Statement(into.text, into.type, text, replace(self._access, writes=False))

    def store(self, value: Value) -> Statement:
        text = f"store {value}, {self._operands}"
        return Statement("", "void", text, replace(self._access, writes=True))
