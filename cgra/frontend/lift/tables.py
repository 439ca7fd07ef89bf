"""Turns a custom op's load from a constant array into a lookup in a table of its body."""

from collections.abc import Mapping

from cgra.dfg.ops.lookup import entries_in
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Derived, LiveIn, const
from cgra.dfg.types import Type, bits, signed_value
from cgra.frontend.cfg import Cfg
from cgra.frontend.lift.builder import Ref
from cgra.frontend.lift.instructions import InstructionLifter
from cgra.frontend.lift.values import NotLiftableError
from cgra.limits import MAX_TABLE_ENTRIES
from cgra.llvmir.instruction import Value

# No table is so long that its index needs more.
_INDEX = "i32"


class TableLifter(InstructionLifter):
    """Lifts a custom op's function. Each table's read is a node whose opcode `tables` has."""

    def __init__(self, cfg: Cfg) -> None:
        super().__init__(cfg, cfg.graph)
        self._tables: dict[Opcode, tuple[Const, ...]] = {}

    @property
    def tables(self) -> Mapping[Opcode, tuple[Const, ...]]:
        return self._tables

    def load(self, type: Type, at: Ref, pointer: Value, predicate: Ref) -> Ref:
        base, terms = self._terms(at)
        contents = self.live_ins.contents(base) if isinstance(base, LiveIn) else b""
        entries = entries_in(contents, type)
        if not 0 < len(entries) <= MAX_TABLE_ENTRIES:
            raise NotLiftableError(
                f"uses memory other than a const table of at most {MAX_TABLE_ENTRIES} numbers"
            )
        index = self._index(terms, (bits(type) + 7) // 8)
        code = Opcode(f"table{len(self._tables)}", type, self.builder.type_of(index))
        self._tables[code] = entries
        return self.builder.node(code, index)

    def _terms(self, address: Ref) -> tuple[Ref, list[tuple[Ref, int]]]:
        """The address as a base and signed indices, each with the bytes of one step."""
        parts: tuple[Ref, ...] = self.builder.parts(address, "getelementptr")
        if isinstance(address, Derived) and address.opcode.name == "getelementptr":
            parts = address.operands
        if not parts:
            return address, []
        inner, index, scale = parts
        assert isinstance(scale, Const)
        base, terms = self._terms(inner)
        return base, [*terms, (index, scale.bits)]

    def _index(self, terms: list[tuple[Ref, int]], size: int) -> Ref:
        if len(terms) == 1 and terms[0][1] == size:
            index = terms[0][0]
            return next(iter(self.builder.parts(index, "zext")), index)
        total: Ref = const(_INDEX, 0)
        for index, scale in terms:
            if isinstance(index, Const):
                index, scale = const(_INDEX, 1), signed_value(index.bits, index.type) * scale
            if scale % size:
                raise NotLiftableError("reads a table between its entries")
            part = self._resized(index)
            if scale != size:
                part = self.builder.op(opcode("mul", _INDEX), part, const(_INDEX, scale // size))
            is_first = total == const(_INDEX, 0)
            total = part if is_first else self.builder.op(opcode("add", _INDEX), total, part)
        return total

    def _resized(self, index: Ref) -> Ref:
        type = self.builder.type_of(index)
        if type == _INDEX:
            return index
        cast = "sext" if bits(type) < bits(_INDEX) else "trunc"
        return self.builder.op(opcode(cast, _INDEX, type), index)
