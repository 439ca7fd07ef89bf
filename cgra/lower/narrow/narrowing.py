"""Fits a graph to a narrow datapath. Each wide integer is replaced by its low bits, if they do.

That is exact for sums, products and addresses. An op that looks at the high bits needs operands
that are known, or checked at launch, to be the extension of their low bits. Each op's
row says which kind it is, in its trait `narrowing`.

Any other op demands all the words of its operands. That demand goes back through the graph until
it meets values that are known to fit, and the nodes on its way are split: see `splitting.py`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NoReturn

from cgra.dfg.analysis.trip_counts import defining
from cgra.dfg.edit.editor import Additions, map_inputs, remove_dead, substitute
from cgra.dfg.edit.staged_immediates import is_staged
from cgra.dfg.formulas import resize
from cgra.dfg.graph import Assumption, Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.ops.integer import shift_mask
from cgra.dfg.ops.opcode import Const, IfFitting
from cgra.dfg.ops.table import opcode, traits
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import PTR, Type, bits, is_float
from cgra.dfg.verify import type_of
from cgra.errors import UnsupportedError
from cgra.lower.level_flags import compare_indices
from cgra.lower.narrow.ranges import Ranges
from cgra.lower.narrow.splitting import Splitter, can_split
from cgra.models.fabric import Fabric


def narrow(dfg: Dfg, fabric: Fabric, assume_fit: bool = True) -> Dfg:
    """Without `assume_fit`, a value is split unless it is proved to fit."""
    dfg = compare_indices(dfg)
    if fabric.width == 64:
        return dfg
    return _Narrower(_without_shifted_extensions(dfg), fabric, assume_fit).narrowed()


def _without_shifted_extensions(dfg: Dfg) -> Dfg:
    """Compilers write `sext(trunc(x))` as a shift up and down, which needs the high bits."""
    new = Additions(dfg)
    values = {}
    for node in dfg.nodes:
        is_down = node.opcode.name == "ashr" and defining(dfg, Operand(node.name))
        inner = defining(dfg, node.operands[0]) if is_down else None
        if inner and inner.opcode.name == "shl":
            type = node.opcode.type
            up, down = _count(inner), _count(node)
            if up and down is not None and down <= up < bits(type):
                new.place = node.place
                low = f"i{bits(type) - up}"
                cut = new.op(opcode("trunc", low, type), inner.operands[0])
                value = new.op(opcode("sext", type, low), cut)
                rest = Operand(Const(type, up - down))
                values[node.name] = new.op(opcode("shl", type), value, rest) if up > down else value
    return remove_dead(substitute(new.into(dfg), values))


def _without_copies(dfg: Dfg) -> Dfg:
    """What is left of casts, of split nodes, and of joining a word with those above it."""
    copies = {
        n.name: n.operands[0] for n in dfg.nodes if n.opcode.name == "mov" and not n.predicate
    }
    dfg = substitute(dfg, copies)
    joins = (n for n in dfg.nodes if n.opcode.name == "or" and not n.predicate)
    copies = {
        n.name: n.operands[0] for n in joins if n.operands[1] == Operand(Const(n.opcode.type, 0))
    }
    return remove_dead(substitute(dfg, copies))


def _count(shift: Node) -> int | None:
    count = shift.operands[1]
    if isinstance(count.source, Const) and not count.distance:
        return count.source.bits & shift_mask(shift.opcode.type)
    return None


class _Narrower:
    def __init__(self, dfg: Dfg, fabric: Fabric, assume_fit: bool) -> None:
        self._dfg = dfg
        self._fabric = fabric
        self._assume_fit = assume_fit
        self._width = fabric.width
        self._word = f"i{fabric.width}"
        self._ranges = Ranges(dfg, fabric.width)
        # What the node or live-out at hand has assumed. A node that is split needs none of it.
        self._assumed: list[Assumption] = []
        self._split: set[str] = set()
        self._one_word = cache(self._in_one_word)

    def narrowed(self) -> Dfg:
        dfg = self._dfg
        low_nodes = {}
        needs: dict[str, list[Assumption]] = {}
        for node in dfg.nodes:
            self._assumed = needs[node.name] = []
            low_nodes[node.name] = self._node(node)
        self._assumed = []
        low_outs = list(map(self._live_out, dfg.live_outs))
        self._demand(
            [name for name, node in low_nodes.items() if node is None],
            [out.value for out, low in zip(dfg.live_outs, low_outs, strict=True) if low is None],
        )
        splitter = Splitter(dfg, self._fabric, self._ranges, self._one_word)
        nodes = [
            map_inputs(low, self._operand)
            if (low := low_nodes[node.name]) and node.name not in self._split
            else splitter.split(node)
            for node in dfg.nodes
        ]
        words = [[low] if low else list(splitter.live_outs(at)) for at, low in enumerate(low_outs)]
        splitter.carry()
        assumed = [each for name in needs if name not in self._split for each in needs[name]]
        assumptions = *dfg.assumptions, *assumed, *self._assumed, *splitter.assumptions
        dfg = replace(
            dfg,
            nodes=tuple(nodes),
            live_outs=(*(low for low, *_ in words), *(w for _, *upper in words for w in upper)),
            assumptions=tuple(dict.fromkeys(assumptions)),
        )
        dfg = _without_copies(splitter.new.into(dfg))
        splitter.require_room(dfg)
        return dfg

    def _demand(self, names: list[str], values: list[Operand]) -> None:
        """Split these nodes, and all whose upper words they or these values need."""
        while names or values:
            if values:
                use = values.pop()
                if isinstance(use.source, str) and not self._is_proved_to_fit(Operand(use.source)):
                    names.append(use.source)
            elif (name := names.pop()) not in self._split:
                node = self._dfg.by_name[name]
                if not can_split(node.opcode, self._width):
                    self._refuse_op(node)
                self._split.add(name)
                values += node.operands

    def _is_proved_to_fit(self, use: Operand) -> bool:
        is_narrow = bits(type_of(self._dfg, use)) <= self._width
        return is_narrow or self._one_word(use) is not None

    def _in_one_word(self, use: Operand) -> tuple[Operand, bool] | None:
        """Of wide data, only a counter is likely enough to fit that a launch should check it."""
        may_assume = self._assume_fit and isinstance(use.source, Counter)
        place = self._dfg.nodes[0].place if self._dfg.nodes else ""
        signed = self._fit(place, [use], [True, False], may_assume=may_assume)
        return None if signed is None else (self._operand(use), signed)

    def _node(self, node: Node) -> Node | None:
        """The node on low bits alone, if there is one."""
        code = node.opcode
        wide = [type for type in (code.type, code.on) if bits(type) > self._width]
        if not wide:
            return node
        rule = traits(code).narrowing
        changed = None
        if any(map(is_float, wide)):
            return None
        if rule == "low bits" or (code.name == "load" and self._width % 8 == 0):
            changed = node
        elif rule == "resize":
            is_copy = bits(self._type(code.type)) == bits(self._type(code.on))
            changed = _renamed(node, "mov") if is_copy else node
        elif rule == "shift":
            changed = self._shift(node)
        elif isinstance(rule, IfFitting):
            changed = self._if_fitting(node, rule)
        if changed is None:
            return None
        code = replace(changed.opcode, type=self._type(code.type), on=self._type(code.on))
        return replace(changed, opcode=code, flags=())

    def _shift(self, node: Node) -> Node | None:
        name = node.opcode.name
        type = node.opcode.type
        value, amount = node.operands
        count = _count(node)
        reach = shift_mask(self._word)
        needs_bound = count is None and reach < shift_mask(type)
        if needs_bound and self._fit(node.place, [amount], [False], reach.bit_length()) is None:
            return None
        signed: bool | None = False
        if name != "shl":
            # The zeros that `lshr` shifts into a negative number must not reach the low bits.
            may_be_negative = name == "ashr" or (count or 64) <= bits(type) - self._width
            shifts_a_word_out = (count or 0) >= self._width
            if shifts_a_word_out and self._ranges.checks([value], self._width, False) == []:
                may_be_negative = False
            modes = [True, False] if may_be_negative else [False]
            is_data = shifts_a_word_out and self._is_from_host(value)
            signed = self._fit(node.place, [value], modes, may_assume=not is_data)
            name = "ashr" if signed else "lshr"
        if signed is None:
            return None
        if count is not None:
            if count >= self._width and not signed:
                return replace(_renamed(node, "mov"), operands=(Operand(Const(type, 0)),))
            amount = Operand(Const(type, min(count, self._width - 1)))
        return replace(_renamed(node, name), operands=(value, amount))

    def _is_from_host(self, value: Operand) -> bool:
        """Its words cost no more than a check would save, so there is no reason to guess."""
        pending = [value]
        seen = set()
        while pending:
            if is_staged(use := pending.pop()) or use in seen:
                continue
            seen.add(use)
            node = defining(self._dfg, use)
            if node is None or not (op := traits(node.opcode)).bitwise:
                return False
            pending += node.operands[op.tests :]
        return True

    def _if_fitting(self, node: Node, rule: IfFitting) -> Node | None:
        code = node.opcode
        names = {True: rule.signed, False: rule.unsigned}
        modes = [signed for signed, name in names.items() if name]
        is_word = self._is_translated(code.on)
        signed = False if is_word else self._fit(node.place, node.operands, modes)
        if signed is None:
            return None
        condition = code.condition if signed else code.condition.replace("s", "u")
        return replace(node, opcode=replace(code, name=str(names[signed]), condition=condition))

    def _is_translated(self, type: Type) -> bool:
        """A launch moves pointers to addresses that fit a word, unless they may be in memory."""
        return type == PTR and not self._dfg.host_addresses

    def _live_out(self, out: LiveOut) -> LiveOut | None:
        """The live-out in one word, if it fits."""
        type = type_of(self._dfg, out.value)
        source = out.value.source
        if bits(type) > self._width and not self._is_translated(out.type):
            place = self._dfg.by_name[source].place if isinstance(source, str) else self._dfg.name
            modes = [True, False] if out.signed or bits(type) >= bits(out.type) else [False]
            signed = self._fit(place, [out.value], modes)
            if signed is None:
                return None
            out = replace(out, signed=signed)
        return replace(out, value=self._operand(out.value))

    def _fit(
        self,
        place: str,
        operands: Sequence[Operand],
        modes: list[bool],
        width: int = 0,
        may_assume: bool = True,
    ) -> bool | None:
        """Whether the operands are taken to fit as signed or as unsigned; None if neither.

        A proof beats a check. An index with no known end has more room if it is unsigned.
        """
        if is_float(type_of(self._dfg, operands[0])):
            return None
        width = width or self._width
        modes = modes if self._dfg.counts else modes[::-1]
        tests = {signed: self._ranges.checks(operands, width, signed) for signed in modes}
        possible = [signed for signed in modes if tests[signed] is not None]
        signed = min(possible, key=lambda mode: bool(tests[mode]), default=None)
        if signed is None or (tests[signed] and not (may_assume and self._assume_fit)):
            return None
        kind = "signed" if signed else "unsigned"
        text = f"the values at {place or self._dfg.name} fit in {width} {kind} bits"
        self._assumed += [Assumption(test, text, "fit") for test in tests[signed] or ()]
        return signed

    def _operand(self, use: Operand) -> Operand:
        source = use.source
        if isinstance(source, Counter):
            steps = tuple(map(self._scalar, source.steps))
            source = Counter(self._type(source.type), self._scalar(source.start), steps)
        elif not isinstance(source, str):
            source = self._scalar(source)
        return Operand(source, use.distance, tuple(map(self._scalar, use.initial)))

    def _scalar(self, value: Scalar) -> Scalar:
        return resize(value, self._word) if bits(value.type) > self._width else value

    def _type(self, type: Type) -> Type:
        return self._word if bits(type) > self._width else type

    def _refuse_op(self, node: Node) -> NoReturn:
        code = node.opcode
        widest = max(code.on, code.type, key=lambda type: (is_float(type), bits(type)))
        what = f"needs all {bits(widest)} bits in '{code.name}'"
        if is_float(widest):
            what = f"has '{code.name}' on {bits(widest)}-bit floats"
        types = f"int{self._width}_t" + " and float" * (self._width >= 32)
        self._refuse(node.place, what, f"use narrower types such as {types}")

    def _refuse(self, place: str, what: str, fix: str) -> NoReturn:
        raise UnsupportedError(
            f"{place or self._dfg.name}: this loop {what}, "
            f"and model '{self._fabric.name}' is {self._width} bits wide",
            f"{fix}, or widen the model:  --set model.width=64",
        )


def _renamed(node: Node, name: str) -> Node:
    return replace(node, opcode=replace(node.opcode, name=name))
