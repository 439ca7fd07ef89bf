"""Splits each load and store that is wider than the datapath into accesses that fit.

The words are joined and taken apart with wide shifts, which narrowing then makes into no op at all.
This comes before accesses are ordered, so that each word gets just the orders that it needs.
"""

from dataclasses import replace
from functools import partial, reduce

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.editor import Additions, remove_dead, sort_nodes, substitute
from cgra.dfg.edit.staged_immediates import combined, is_staged
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.table import effect, opcode, store_opcode
from cgra.dfg.scalars import const
from cgra.dfg.types import Type, bits, is_float, size
from cgra.dfg.verify import suits, type_of
from cgra.lower.narrow.splitting import scalar_bits


def split_wide_accesses(dfg: Dfg, width: int) -> Dfg:
    """The graph keeps its meaning."""
    if not any(_is_wide(node, width) for node in dfg.nodes):
        return dfg
    return _AccessSplitter(dfg, width).split()


def _is_wide(node: Node, width: int) -> bool:
    return is_access(node) and bits(node.opcode.on) > width


class _AccessSplitter:
    def __init__(self, dfg: Dfg, width: int) -> None:
        self._dfg = dfg
        self._width = width
        self._new = Additions(dfg)
        self._loaded: dict[str, Operand] = {}

    def split(self) -> Dfg:
        nodes = [each for node in self._dfg.nodes for each in self._parts(node)]
        dfg = replace(self._dfg, nodes=(*nodes, *self._new.nodes), orders=())
        return remove_dead(sort_nodes(substitute(dfg, self._loaded)))

    def _parts(self, node: Node) -> list[Node]:
        if not _is_wide(node, self._width):
            return [node]
        self._new.place = node.place
        return self._stores(node) if effect(node.opcode) == "writes" else self._loads(node)

    def _loads(self, load: Node) -> list[Node]:
        type = load.opcode.type
        whole = f"i{8 * size(type)}"
        loads = []
        placed = []
        for at, part in self._fields(type):
            loads.append(replace(self._moved(load, at), opcode=opcode("load", part)))
            extended = self._cast(Operand(loads[-1].name), part, whole)
            placed.append(self._shifted("shl", extended, whole, at))
        joined = reduce(partial(self._new.op, opcode("or", whole)), placed)
        self._loaded[load.name] = self._cast(joined, whole, type)
        return loads

    def _stores(self, store: Node) -> list[Node]:
        stores = []
        for at, part in self._fields(store.opcode.on):
            moved = self._moved(store, at) if at else store
            operands = moved.operands[0], self._stored(store, at, part)
            stores.append(replace(moved, opcode=store_opcode(part), operands=operands))
        return stores

    def _stored(self, store: Node, lowest_bit: int, part: Type) -> Operand:
        value = store.operands[1]
        if is_staged(value):
            return combined(partial(scalar_bits, lowest_bit, part), value)
        whole = f"i{8 * size(store.opcode.on)}"
        value = self._cast(value, store.opcode.on, whole)
        # The upper words of a value that fits a word are then its sign.
        return self._cast(self._shifted("ashr", value, whole, lowest_bit), whole, part)

    def _fields(self, type: Type) -> list[tuple[int, Type]]:
        """The lowest bit and the type of each part, in whole bytes."""
        most = self._width // 8 * 8
        total = 8 * size(type)
        return [(at, f"i{min(most, total - at)}") for at in range(0, total, most)]

    def _moved(self, access: Node, lowest_bit: int) -> Node:
        address, *others = access.operands
        if lowest_bit:
            type = type_of(self._dfg, address)
            offset = Operand(const(type, lowest_bit // 8))
            address = self._new.op(opcode("add", type), address, offset)
        name = self._new.names.fresh(access.opcode.name)
        return replace(access, name=name, operands=(address, *others))

    def _shifted(self, name: str, value: Operand, type: Type, count: int) -> Operand:
        if not count:
            return value
        return self._new.op(opcode(name, type), value, Operand(const(type, count)))

    def _cast(self, value: Operand, given: Type, wanted: Type) -> Operand:
        if suits(given, wanted):
            return value
        resize = "zext" if bits(given) < bits(wanted) else "trunc"
        name = "bitcast" if is_float(given) or is_float(wanted) else resize
        return self._new.op(opcode(name, wanted, given), value)
