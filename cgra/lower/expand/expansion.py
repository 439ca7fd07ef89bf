"""Expands the ops that a model lacks into the fewest ops that it has, with the same result.

Each op has rules (`arithmetic.py`, `logic.py`) that give the same bits from other ops. A rule may
use an op that the model lacks too, which is then expanded in turn, but never into an op that is
already being expanded. Constants are folded on the way, and the shortest outcome wins. It is a
small exhaustive search, remembered for each op, set of constants and model.
"""

from collections.abc import Sequence
from functools import cache

from cgra.dfg.edit.bodies import expand_nodes
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import OPS, effect, evaluate, opcode, operand_types
from cgra.dfg.scalars import const
from cgra.dfg.types import PTR, bits
from cgra.lower.copies import COPIES
from cgra.lower.expand import arithmetic, logic  # noqa: F401  (they register rules)
from cgra.lower.expand.terms import RULES, Term
from cgra.lower.usable import usable_ops
from cgra.models.fabric import Fabric

# How many rules may be applied one within another. Four reach from `srem` through `sdiv` and
# `udiv` to a `mul` by a constant.
_MAX_DEPTH = 4
# Past this, the model plainly was not made for the op, and a refusal says so better than an II.
_MAX_STEPS = 64

Constants = tuple[Const | None, ...]


def expand_missing(dfg: Dfg, fabric: Fabric) -> Dfg:
    """An op for which no rule works stays as it is."""
    present = usable_ops(fabric)
    return expand_nodes(dfg, lambda node: body_in(present, node, fabric.width))


def body_in(present: frozenset[str], node: Node, width: int) -> Body | None:
    """The node's op in those that are present, unless it is one of them."""
    if node.opcode.name in present:
        return None
    sources = [None if operand.distance else operand.source for operand in node.operands]
    constants = tuple(source if isinstance(source, Const) else None for source in sources)
    return shortest_body(node.opcode, constants, present, width)


@cache
def shortest_body(
    code: Opcode,
    constants: Constants,
    present: frozenset[str],
    width: int,
    above: frozenset[str] = frozenset(),
) -> Body | None:
    """The shortest body, given which operands are constants. `above` are being expanded."""
    if code.name not in RULES or code.name in above or len(above) == _MAX_DEPTH:
        return None
    types = tuple(type or PTR for type in operand_types(code))
    leaves = [Term(type, constants[at] or at) for at, type in enumerate(types)]
    bodies = []
    for term in RULES[code.name](code, *leaves):
        steps = _Steps(len(types), present, width, above | {code.name})
        if (result := steps.term(term)) is not None and len(steps.steps) <= _MAX_STEPS:
            body_steps = list(steps.steps)
            # A body's result is its last step.
            if not body_steps or result != len(types) + len(body_steps) - 1:
                body_steps.append(BodyStep(opcode("mov", code.type), (result,)))
            bodies.append(Body(types, tuple(body_steps)))
    return min(bodies, key=_cost, default=None)


def _cost(body: Body) -> tuple[int, int]:
    """Ops first. Of equally many, the simple ones are on more PEs and take fewer cycles."""
    ops = [OPS[step.opcode.name] for step in body.steps if step.opcode.name not in COPIES]
    return len(ops), sum(op.op_class != "int" for op in ops)


class _Steps:
    """Flattens a term into steps that the model has. Equal steps become one."""

    def __init__(
        self, first: int, present: frozenset[str], width: int, above: frozenset[str]
    ) -> None:
        self._first = first
        self._present = present
        self._width = width
        self._above = above
        self.steps: dict[BodyStep, int] = {}
        self._done: dict[Term, int | Const | None] = {}

    def term(self, term: Term) -> int | Const | None:
        if not isinstance(term.head, Opcode):
            return term.head
        if term not in self._done:
            operands = [value for each in term.operands if (value := self.term(each)) is not None]
            is_whole = len(operands) == len(term.operands)
            self._done[term] = self._step(term.head, operands) if is_whole else None
        return self._done[term]

    def _step(self, code: Opcode, operands: Sequence[int | Const]) -> int | Const | None:
        if (known := _without_op(code, operands)) is not None:
            return known
        if max(bits(code.type), bits(code.on)) > self._width:
            return None
        if code.name in self._present:
            return self.steps.setdefault(
                BodyStep(code, tuple(operands)), self._first + len(self.steps)
            )
        constants = tuple(each if isinstance(each, Const) else None for each in operands)
        if (
            body := shortest_body(code, constants, self._present, self._width, self._above)
        ) is None:
            return None
        values = list(operands)
        for step in body.steps:
            inputs = [each if isinstance(each, Const) else values[each] for each in step.operands]
            value = self._step(step.opcode, inputs)
            assert value is not None
            values.append(value)
        return values[-1]


def _without_op(code: Opcode, operands: Sequence[int | Const]) -> int | Const | None:
    words = [operand.bits for operand in operands if isinstance(operand, Const)]
    if len(words) == len(operands) and (effect(code) == "none" or words[1]):
        return Const(code.type, evaluate(code, words))
    if code.name == "mov":
        return operands[0]
    op = OPS[code.name]
    if op.right_identity is not None and words == [const(code.type, op.right_identity).bits]:
        if isinstance(operands[1], Const):
            return operands[0]
        return operands[1] if op.commutative else None
    return None
