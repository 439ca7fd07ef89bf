"""Replaces groups of ops by the compound and custom ops that the model declares.

This is instruction selection by maximal munch: each pattern is matched as a tree from a node
towards its operands. An inner node must have no other user, or it would be computed twice.
A custom op with a body is found by `match_body`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from cgra.dfg.edit.editor import remove_dead
from cgra.dfg.graph import Dfg, Node, Operand
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import OPS, operand_types
from cgra.dfg.types import bits, is_float, mask
from cgra.models.pattern import Pattern, parse_pattern
from cgra.passes.context import PassContext, Regional
from cgra.passes.scalar.match_body import match_body

Bindings = dict[str, Operand]


class _Match(NamedTuple):
    """`parts` has, in the pattern's order, a match, a variable or a constant for each operand."""

    node: Node
    parts: tuple["_Match | str | Const", ...]

    def nodes(self) -> Iterator[Node]:
        for part in self.parts:
            if isinstance(part, _Match):
                yield from part.nodes()
        yield self.node


@dataclass(frozen=True)
class Fuse(Regional):
    """Use the model's compound and custom ops. Every step rounds as it did before."""

    def regions(self, dfg: Dfg, context: PassContext) -> list[str]:
        return list(_fused(context))

    def run(self, dfg: Dfg, context: PassContext) -> Dfg:
        fused = {name: node for name, node in _fused(context).items() if self.covers(name)}
        nodes = tuple(fused.get(node.name, node) for node in dfg.nodes)
        return remove_dead(replace(dfg, nodes=nodes)) if fused else dfg


def _fused(context: PassContext) -> dict[str, Node]:
    """From the last node up, and longer patterns first, so that matches are large."""
    fabric = context.fabric
    texts = sorted(fabric.compounds.items(), key=lambda item: -item[1].count("("))
    patterns = {name: parse_pattern(text) for name, text in texts if name in fabric.units_with}
    fused: dict[str, Node] = {}
    taken: set[str] = set()
    bodies = _usable_bodies(context)
    for node in reversed(context.dfg.nodes):
        for name, body in bodies.items():
            is_free = node.name not in taken and _may_become_pure(node, context.dfg)
            if is_free and (match := match_body(body, node, context)):
                taken.update(match.nodes)
                code = Opcode(name, body.type, body.type, body=body)
                fused[node.name] = replace(
                    node, opcode=code, operands=match.operands, arrays=(), flags=()
                )
        for name, pattern in patterns.items():
            if node.name not in taken and (found := next(_match(pattern, node, {}, context), None)):
                taken.update(each.name for each in found[0].nodes())
                fused[node.name] = _compound(name, pattern, *found)
    return fused


def _usable_bodies(context: PassContext) -> dict[str, Body]:
    """Those that a unit has and whose inputs and result fit its words, the longest first."""
    fabric = context.fabric
    return {
        name: body
        for name, body in sorted(fabric.bodies.items(), key=lambda item: -len(item[1].steps))
        if name in fabric.units_with and body.port_bits <= fabric.width
    }


def _may_become_pure(node: Node, dfg: Dfg) -> bool:
    """A load may become a lookup, unless the graph orders it among its accesses."""
    if node.opcode.name != "load":
        return True
    return not dfg.control and all(node.name not in (o.before, o.after) for o in dfg.orders)


def _match(
    pattern: Pattern, node: Node, bound: Bindings, context: PassContext
) -> Iterator[tuple[_Match, Bindings]]:
    code = node.opcode
    if code.name != pattern.op or code.body is not None:
        return
    if max(bits(code.type), bits(code.on)) > context.fabric.width:
        return
    for operands in OPS[code.name].operand_orders(node.operands):
        ways: list[tuple[tuple[_Match | str | Const, ...], Bindings]] = [((), bound)]
        for wanted, use in zip(pattern.operands, operands, strict=True):
            ways = [
                ((*parts, part), more)
                for parts, known in ways
                for part, more in _part(wanted, use, known, context)
            ]
        yield from ((_Match(node, parts), known) for parts, known in ways)


def _part(
    wanted: Pattern | str | int, use: Operand, bound: Bindings, context: PassContext
) -> Iterator[tuple[_Match | str | Const, Bindings]]:
    source = use.source
    if isinstance(wanted, str):
        if bound.get(wanted, use) == use:
            yield wanted, bound | {wanted: use}
    elif use.distance:
        return
    elif isinstance(wanted, int):
        if not isinstance(source, Const) or is_float(source.type):
            return
        if source.bits == wanted & mask(source.type):
            yield source, bound
    elif isinstance(source, str) and context.has_one_use(source):
        inner = context.dfg.by_name[source]
        if inner.predicate is None:
            yield from _match(wanted, inner, bound, context)


def _compound(name: str, pattern: Pattern, match: _Match, bound: Bindings) -> Node:
    variables = pattern.variables
    types = {}
    steps: list[BodyStep] = []

    def add(inner: _Match) -> int:
        operands: list[int | Const] = []
        for part, type in zip(inner.parts, operand_types(inner.node.opcode), strict=True):
            if isinstance(part, str):
                types[part] = str(type)
                operands.append(variables.index(part))
            else:
                operands.append(add(part) if isinstance(part, _Match) else part)
        steps.append(BodyStep(inner.node.opcode, tuple(operands)))
        return len(variables) + len(steps) - 1

    add(match)
    type = match.node.opcode.type
    code = Opcode(name, type, type, body=Body(tuple(types[v] for v in variables), tuple(steps)))
    return replace(match.node, opcode=code, operands=tuple(bound[v] for v in variables), flags=())
