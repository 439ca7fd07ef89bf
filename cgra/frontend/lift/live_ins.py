"""The values that a loop takes from the host, and the objects that its pointers point into."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count
from typing import Literal, NamedTuple

from cgra.dfg.graph import MemoryObject
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Derived, LiveIn, Scalar, derive
from cgra.dfg.types import PTR
from cgra.digraph import Digraph
from cgra.frontend.cfg import Cfg
from cgra.frontend.lift.values import graph_type, is_undefined
from cgra.limits import MAX_TABLE_ENTRIES
from cgra.llvmir.constants import constant_bytes
from cgra.llvmir.instruction import IrInstruction, Value, read_expression
from cgra.llvmir.syntax import unquote

Holding = Literal["reads", "writes"]
_MAX_TABLE_BYTES = 8 * MAX_TABLE_ENTRIES


class MemoryCell(NamedTuple):
    """The value of `type` that lies `offset` bytes after the pointer `base`."""

    base: Value
    offset: int
    type: str


class HostValue(NamedTuple):
    """What the host passes for a live-in: `value`, or its distance in bytes from `root`."""

    value: Value
    root: Value | None = None


class LiveIns:
    """Those of the blocks `inside`."""

    def __init__(self, cfg: Cfg, inside: Collection[str]) -> None:
        self._cfg = cfg
        self._inside = inside
        self.sources: dict[LiveIn, HostValue | MemoryCell] = {}
        self._known: dict[HostValue, LiveIn] = {}
        kernel = cfg.program.kernel
        declared = zip(cfg.function.parameters, kernel.parameters, strict=False)
        self._names = {value.text: parameter.name for value, parameter in declared}
        self._names |= {f"@{variable.symbol}": variable.name for variable in kernel.globals}
        self._taken = set(self._names.values())

    def leaf(self, value: Value) -> Scalar:
        """A pointer that only ever moves within one object is passed as an offset into it."""
        value = Value(value.type, value.text)
        roots = self.roots(value, lambda _: True) if value.type == PTR else []
        if len(roots) != 1 or roots[0] == value or not self._is_at_hand(roots[0]):
            return self._live_in(HostValue(value))
        root = self._live_in(HostValue(roots[0]))
        distance = self._live_in(HostValue(value, roots[0]))
        return derive(opcode("getelementptr", PTR, "i64"), root, distance, Const(PTR, 1))

    def cell(self, cell: MemoryCell, array: str) -> LiveIn:
        """What the cell has at the launch."""
        live_in = LiveIn(self._unused(f"{array}.value"), graph_type(cell.type))
        self.sources[live_in] = cell
        return live_in

    def roots(self, pointer: Value, follows: Callable[[Value], bool]) -> list[Value]:
        """What a pointer is computed from, going back through the values that `follows` accepts."""
        pending = [Value(pointer.type, pointer.text)]
        seen = set()
        roots = []
        while pending:
            if (value := pending.pop()) in seen or is_undefined(value.text):
                continue
            seen.add(value)
            definition = self._cfg.definitions.get(value.text) or read_expression(value)
            bases = _bases(definition) if definition and follows(value) else ()
            pending += bases
            roots += [] if bases else [value]
        return roots

    def arrays(
        self, live_ins: Iterable[LiveIn], groups: Mapping[str, str], held: Mapping[str, Holding]
    ) -> tuple[MemoryObject, ...]:
        pointers = [each for each in live_ins if each.type == PTR]
        return tuple(
            MemoryObject(
                p.name, p, groups.get(p.name, p.name), held.get(p.name, ""), self.contents(p)
            )
            for p in pointers
        )

    def contents(self, pointer: LiveIn) -> bytes:
        """Those of the constant table that starts there. Empty for any other pointer."""
        source = self.sources.get(pointer)
        if not isinstance(source, HostValue) or not source.value.text.startswith("@"):
            return b""
        program = self._cfg.program
        variable = program.module.variables.get(unquote(source.value.text[1:]))
        return constant_bytes(variable, program.layout, _MAX_TABLE_BYTES) if variable else b""

    def _is_at_hand(self, root: Value) -> bool:
        """Whether the host still has it at the launch, whichever other loops are cut out."""
        home = self._cfg.homes.get(root.text)
        loops = [loop for loop in self._cfg.loops if home in loop.blocks]
        return root.text[0] in "%@" and all(loop.blocks >= {*self._inside} for loop in loops)

    def _live_in(self, source: HostValue) -> LiveIn:
        if source not in self._known:
            type = "i64" if source.root else graph_type(source.value.type)
            self._known[source] = live_in = LiveIn(self._name(source), type)
            self.sources[live_in] = source
        return self._known[source]

    def _name(self, source: HostValue) -> str:
        text = source.value.text
        plain = unquote(text[1:]) if text[0] in "%@" else "constant"
        name = self._names.get(text) or self._names.get(f"@{plain}" if text[0] == "@" else "")
        if name is None or source.root or any(each.name == name for each in self.sources):
            return self._unused(f"{plain}.offset" if source.root else plain)
        return name

    def _unused(self, stem: str) -> str:
        names = (stem if number == 1 else f"{stem}.{number}" for number in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def group_names(shared: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The group of each array that is known to share its object with another."""
    both_ways = (edge for first, second in shared for edge in ((first, second), (second, first)))
    components = Digraph(edges=both_ways).strong_components()
    return {name: min(names) for names in components for name in names}


def scalar_roots(pointer: Scalar) -> list[LiveIn] | None:
    """None where the address may be any at all. Null points into nothing."""
    if isinstance(pointer, Derived):
        return scalar_roots(pointer.operands[0]) if pointer.opcode.name == "getelementptr" else None
    if isinstance(pointer, Const):
        return None if pointer.bits else []
    return [pointer] if pointer.type == PTR else None


def _bases(definition: IrInstruction) -> tuple[Value, ...]:
    match definition.opcode:
        case "getelementptr" | "freeze" | "bitcast":
            return definition.operands[:1]
        case "select":
            return definition.operands[1:]
        case "phi":
            return definition.operands
    return ()
