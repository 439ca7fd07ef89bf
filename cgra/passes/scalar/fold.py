"""Constant folding, and the ops that give back an operand."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.edit.algebra import identity
from cgra.dfg.edit.editor import Additions, delayed, map_inputs, remove_dead, substitute
from cgra.dfg.edit.rows import tested
from cgra.dfg.edit.staged_immediates import combined, is_staged, staged
from cgra.dfg.formulas import FALSE, TRUE
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.levels import LevelTest, level_test
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import LEVEL_TEST, effect, numpy_function, opcode, traits
from cgra.dfg.scalars import Derived, Scalar, const, derive
from cgra.dfg.types import VOID, Words, is_float, mask
from cgra.passes.context import PassContext

# Scalars are trees, so a long chain that uses its values twice would grow exponentially.
_MOST_SCALAR_OPS = 64
# A round carries a constant once round a recurrence. This only bounds the time.
_MOST_ROUNDS = 16
# A test of an index is tried on every value, which takes microseconds up to here.
_MOST_INDICES = 1 << 12


@dataclass(frozen=True)
class Fold:
    """Compute what is constant, and drop ops that change nothing."""

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        for _ in range(_MOST_ROUNDS):
            before = dfg
            dfg = _Round(dfg).folded()
            if dfg == before:
                break
        return dfg


class _Round:
    """One sweep in the nodes' order. What comes round a recurrence waits for the next."""

    def __init__(self, dfg: Dfg) -> None:
        self._dfg = dfg
        self._new = Additions(dfg)
        self._values: dict[str, Operand] = {}
        self._nodes: dict[str, Node] = {}

    def folded(self) -> Dfg:
        for node in self._dfg.nodes:
            node = map_inputs(node, self._current)
            if node.predicate == Operand(TRUE):
                node = replace(node, predicate=None)
            if node.predicate == Operand(FALSE) and node.opcode.type == VOID:
                continue
            self._new.place = node.place
            if (value := self._value(node)) is not None:
                self._values[node.name] = value
            self._nodes[node.name] = self._on_low_bit(node)
        dfg = self._new.into(replace(self._dfg, nodes=tuple(self._nodes.values()), orders=()))
        is_same = dfg.nodes == self._dfg.nodes and not self._values
        return self._dfg if is_same else remove_dead(substitute(dfg, self._values))

    def _current(self, use: Operand) -> Operand:
        if isinstance(use.source, str) and use.source in self._values:
            use = delayed(self._values[use.source], use)
        return staged([*use.initial, use.source]) if isinstance(use.source, Scalar) else use

    def _value(self, node: Node) -> Operand | None:
        code = node.opcode
        if node.predicate == Operand(FALSE):
            return Operand(Const(code.type, 0))
        if node.predicate is not None or is_access(node):
            return None
        if test := level_test(self._dfg, node):
            simplest = test.simplest(self._dfg.counts)
            return None if simplest == test else tested(simplest, self._new)
        if code.name == "and" and (outer := self._outer_end(node)):
            return outer
        if _is_invariant(node):
            return combined(partial(derive, code, flags=node.flags), *node.operands)
        if code.name == "icmp":
            return self._index_test(node)
        value = _unchanged(node)
        # A value that only comes round to itself needs a node to pass through.
        return None if value and value.source == node.name else value

    def _index_test(self, node: Node) -> Operand | None:
        """A test of the innermost index may never change, or may only find its first or last."""
        counts = self._dfg.counts
        left, right = node.operands
        if not counts or left.distance or right.distance or not isinstance(right.source, Const):
            return None
        if (words := _words(left.source, counts[-1])) is None:
            return None
        outcomes = numpy_function(node.opcode)(words, np.full_like(words, right.source.bits))
        if (outcomes == outcomes[0]).all():
            return Operand(const("i1", int(outcomes[0])))
        if len(counts) == 1:
            return None
        for at, kind in ((-1, "last"), (0, "first")):
            if np.count_nonzero(outcomes == outcomes[at]) == 1:
                test = tested(LevelTest(kind, len(counts) - 1), self._new)
                if outcomes[at]:
                    return test
                return self._new.op(opcode("xor", "i1"), test, Operand(TRUE))
        return None

    def _outer_end(self, both: Node) -> Operand | None:
        """Where a level starts or ends, so do all those inside it."""
        nodes = [self._producer(use, LEVEL_TEST.name) for use in both.operands]
        one, other = (node and level_test(self._dfg, node) for node in nodes)
        if not one or not other or one.kind != other.kind or one.is_on_index:
            return None
        return both.operands[0 if one.level < other.level else 1]

    def _on_low_bit(self, node: Node) -> Node:
        """`x & 1` compared with 0 or 1 is a truncation, which costs no op."""
        test = self._producer(node.operands[0], "icmp") if node.opcode.name == "select" else None
        masked = test and self._producer(test.operands[0], "and")
        if not test or not masked or test.opcode.condition not in ("eq", "ne"):
            return node
        one = Operand(Const(masked.opcode.type, 1))
        wanted = test.operands[1]
        if masked.opcode.type == "i1" or masked.operands[1] != one:
            return node
        if wanted not in (one, Operand(Const(masked.opcode.type, 0))):
            return node
        bit = self._new.op(opcode("trunc", "i1", masked.opcode.type), masked.operands[0])
        _, if_set, if_clear = node.operands
        if (wanted == one) != (test.opcode.condition == "eq"):
            if_set, if_clear = if_clear, if_set
        return replace(node, operands=(bit, if_set, if_clear))

    def _producer(self, use: Operand, op: str) -> Node | None:
        node = self._nodes.get(use.source) if isinstance(use.source, str) else None
        is_plain = node and node.opcode.name == op and not (use.distance or node.predicate)
        return node if is_plain else None


def _is_invariant(node: Node) -> bool:
    if not all(map(is_staged, node.operands)):
        return False
    if effect(node.opcode) == "divides":
        divisor = node.operands[1]
        if divisor.distance or not isinstance(divisor.source, Const):
            return False
        if divisor.source.bits in (0, mask(divisor.source.type)):
            return False
    scalars: list[object] = [each for o in node.operands for each in (o.source, *o.initial)]
    return _has_at_most(scalars, _MOST_SCALAR_OPS)


def _has_at_most(scalars: list[object], ops: int) -> bool:
    while scalars and ops >= 0:
        if isinstance(scalar := scalars.pop(), Derived):
            ops -= 1
            scalars += scalar.operands
    return ops >= 0


def _unchanged(node: Node) -> Operand | None:
    """The operand or constant that the op is sure to give."""
    code, operands = node.opcode, node.operands
    if code.name in ("mov", "phi"):
        return operands[0]
    if code.name == "select":
        test, chosen, otherwise = operands
        if test == Operand(TRUE) or chosen == otherwise:
            return chosen
        if test == Operand(FALSE):
            return otherwise
        return test if (chosen, otherwise) == (Operand(TRUE), Operand(FALSE)) else None
    if len(operands) != 2 or is_float(code.type):
        return None
    a, b = operands
    op = traits(code)
    zero = Operand(Const(code.type, 0))
    if a == b and op.on_equal_operands:
        return a if op.on_equal_operands == "operand" else zero
    if op.right_identity == 0 and b == zero:
        return a
    if op.keeps_zero and zero in operands:
        return zero
    if (neutral := identity(code)) is not None and Operand(neutral) in operands:
        return a if b == Operand(neutral) else b
    return None


def _words(source: object, count: Scalar) -> Words | None:
    """All values of a counter that depends on the innermost index alone."""
    if not isinstance(source, Counter) or not isinstance(count, Const):
        return None
    parts = [part.bits for part in (source.start, *source.steps) if isinstance(part, Const)]
    if len(parts) <= len(source.steps) or any(parts[1:-1]) or count.bits > _MOST_INDICES:
        return None
    words = np.uint64(parts[0]) + np.arange(count.bits, dtype=np.uint64) * np.uint64(parts[-1])
    return words & np.uint64(mask(source.type))
