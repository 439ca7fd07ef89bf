"""Collects the nodes of a graph. Invariant ops become scalars, and equal ops become one node."""

from dataclasses import dataclass, replace

from cgra.dfg.graph import Counter, Node, Operand
from cgra.dfg.levels import LevelTest
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Derived, LiveIn, Scalar, derive
from cgra.dfg.types import Type

# The name of a node or of a carry, or an immediate.
Ref = str | Scalar | Counter

TRUE, FALSE = Const("i1", 1), Const("i1", 0)

# Scalars are trees, so sharing would make them grow exponentially without a bound.
_MAX_SCALAR_OPS = 48
# How deep De Morgan's laws are tried, which guards against exponential time on shared tests.
_MAX_NEGATION_DEPTH = 8

_OPPOSITES = {
    "icmp": {"eq": "ne", "ult": "uge", "ule": "ugt", "slt": "sge", "sle": "sgt"},
    "fcmp": {"oeq": "une", "one": "ueq", "olt": "uge", "ole": "ugt"}
    | {"ogt": "ule", "oge": "ult", "ord": "uno"},
}


@dataclass
class Carry:
    """A loop's phi: `initial` in the first iteration, then `next` of the iteration before."""

    type: Type
    initial: Scalar
    next: Ref


class GraphBuilder:
    """A graph under construction, which simplifies logic and selects as they are added.

    `place` is given to each new node. `opposites` has the test behind each negation.
    """

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.carries: dict[str, Carry] = {}
        self.opposites: dict[str, str] = {}
        self.place = ""
        self._pure: dict[tuple[Opcode, tuple[Ref, ...]], str] = {}
        self._negations: dict[Ref, Ref] = {}

    def type_of(self, ref: Ref) -> Type:
        if not isinstance(ref, str):
            return ref.type
        return self.carries[ref].type if ref in self.carries else self.nodes[ref].opcode.type

    def node(
        self, code: Opcode, *refs: Ref, predicate: Ref = TRUE, arrays: tuple[str, ...] = ()
    ) -> str:
        """A node of its own, as an op with an effect needs."""
        name = f"n{len(self.nodes)}"
        guard = None if predicate == TRUE else Operand(predicate)
        operands = tuple(Operand(ref) for ref in refs)
        self.nodes[name] = Node(name, code, operands, guard, arrays, place=self.place)
        return name

    def op(self, code: Opcode, *refs: Ref, flags: tuple[str, ...] = ()) -> Ref:
        scalars = [ref for ref in refs if isinstance(ref, Scalar)]
        if len(scalars) == len(refs) and sum(map(_size, scalars)) < _MAX_SCALAR_OPS:
            return derive(code, *scalars, flags=flags)
        if name := self._pure.get((code, refs)):
            flags = tuple(flag for flag in flags if flag in self.nodes[name].flags)
        else:
            name = self._pure[code, refs] = self.node(code, *refs)
        self.nodes[name] = replace(self.nodes[name], flags=flags)
        return name

    def level_test(self, test: LevelTest) -> str:
        key = test.opcode, (test.operand,)
        if key not in self._pure:
            self._pure[key] = self.node(test.opcode, test.operand)
        return self._pure[key]

    def carry(self, type: Type, initial: Scalar) -> str:
        """Its `next` is set once the loop's body has been built."""
        name = f"c{len(self.carries)}"
        self.carries[name] = Carry(type, initial, initial)
        return name

    def parts(self, ref: Ref, op: str) -> tuple[Ref, ...]:
        """The operands of `ref` if it is a node of that op."""
        node = self.nodes.get(ref) if isinstance(ref, str) else None
        if node is None or node.opcode.name != op or node.opcode.body is not None:
            return ()
        return tuple(operand.source for operand in node.operands)

    def negate(self, test: Ref) -> Ref:
        if test not in self._negations:
            self._negations[test] = negation = self._negation(test)
            self._negations.setdefault(negation, test)
        return self._negations[test]

    def both(self, a: Ref, b: Ref) -> Ref:
        return self._connect("and", TRUE, a, b)

    def either(self, a: Ref, b: Ref) -> Ref:
        return self._connect("or", FALSE, a, b)

    def select(self, type: Type, test: Ref, chosen: Ref, otherwise: Ref) -> Ref:
        chosen, otherwise = self._given(test, chosen, 1), self._given(test, otherwise, 2)
        if test == TRUE or chosen == otherwise:
            return chosen
        if test == FALSE:
            return otherwise
        if type == "i1" and isinstance(otherwise, Const):
            if otherwise == FALSE:
                return self.both(test, chosen)
            return self.either(self.negate(test), chosen)
        if type == "i1" and isinstance(chosen, Const):
            if chosen == TRUE:
                return self.either(test, otherwise)
            return self.both(self.negate(test), otherwise)
        return self._merged_select(type, test, chosen, otherwise)

    def _merged_select(self, type: Type, test: Ref, chosen: Ref, otherwise: Ref) -> Ref:
        """Two selects that share an arm become one, which shortens a recurrence through it."""
        if (inner := self.parts(chosen, "select")) and inner[2] == otherwise:
            test, chosen = self.both(test, inner[0]), inner[1]
        elif (inner := self.parts(otherwise, "select")) and inner[1] == chosen:
            test, otherwise = self.either(test, inner[0]), inner[2]
        return self.op(opcode("select", type), test, chosen, otherwise)

    def _given(self, test: Ref, arm: Ref, position: int) -> Ref:
        """An arm of a select, knowing which way `test` went."""
        if arm == test:
            return TRUE if position == 1 else FALSE
        inner = self.parts(arm, "select")
        return inner[position] if inner and inner[0] == test else arm

    def _connect(self, op: str, neutral: Const, a: Ref, b: Ref) -> Ref:
        if b in (neutral, a) or b in self.parts(a, op):
            return a
        if a == neutral or a in self.parts(b, op):
            return b
        if isinstance(a, Const) or isinstance(b, Const) or self._negations.get(a) == b:
            return Const("i1", 1 - neutral.bits)
        code = opcode(op, "i1")
        return self._pure.get((code, (b, a))) or self.op(code, a, b)

    def _negation(self, test: Ref) -> Ref:
        for op, dual in (("and", self.either), ("or", self.both)):
            if (terms := self.parts(test, op)) and self._is_compares(
                test, depth=_MAX_NEGATION_DEPTH
            ):
                return dual(*map(self.negate, terms))
        if compared := self.parts(test, "icmp") or self.parts(test, "fcmp"):
            place = self.place
            self.place = self.nodes[str(test)].place
            negation = self.op(_opposite(self.nodes[str(test)].opcode), *compared)
            self.place = place
        else:
            negation = self.op(opcode("xor", "i1"), test, TRUE)
        if isinstance(test, str) and isinstance(negation, str):
            self.opposites[negation] = test
        return negation

    def _is_compares(self, test: Ref, depth: int) -> bool:
        """Whether negating it takes no more ops than it has."""
        if terms := self.parts(test, "and") or self.parts(test, "or"):
            return depth > 0 and all(self._is_compares(term, depth - 1) for term in terms)
        is_compare = self.parts(test, "icmp") or self.parts(test, "fcmp")
        return bool(is_compare) or isinstance(test, Scalar) or test in self._negations


def _opposite(compare: Opcode) -> Opcode:
    pairs = _OPPOSITES[compare.name]
    both_ways = pairs | {second: first for first, second in pairs.items()}
    return replace(compare, condition=both_ways[compare.condition])


def _size(scalar: Scalar) -> int:
    return 1 + sum(map(_size, scalar.operands)) if isinstance(scalar, Derived) else 0


def live_ins_of(ref: Ref) -> list[LiveIn]:
    if isinstance(ref, Counter):
        return [each for part in (ref.start, *ref.steps) for each in live_ins_of(part)]
    if isinstance(ref, Derived):
        return [each for operand in ref.operands for each in live_ins_of(operand)]
    return [ref] if isinstance(ref, LiveIn) else []
