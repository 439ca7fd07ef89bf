"""Keeps every op within the model's limits on immediates and initial values."""

from dataclasses import replace
from functools import partial

from cgra.dfg.edit.editor import Additions, map_inputs
from cgra.dfg.graph import COPY_RAN, Dfg, LiveOut, Node, Operand
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import bits, signed_value
from cgra.dfg.verify import type_of
from cgra.models.fabric import Fabric


def tap_live_outs(dfg: Dfg) -> Dfg:
    """The host can only read what a node gave in the last iteration."""
    new = Additions(dfg)

    def tapped(out: LiveOut) -> LiveOut:
        # A tapped op waits for the exit of the iteration before, which must not hold up a test
        # that lies on the way to the next exit.
        is_on_way_to_exit = out.name.startswith(COPY_RAN)
        if isinstance(out.value.source, str) and not out.value.distance and not is_on_way_to_exit:
            return out
        return replace(out, value=new.op(opcode("mov", type_of(dfg, out.value)), out.value))

    return new.into(replace(dfg, live_outs=tuple(map(tapped, dfg.live_outs))))


def limit_initial_values(dfg: Dfg, fabric: Fabric) -> Dfg:
    """A value that comes from further back passes through copies."""
    new = Additions(dfg)
    nodes = []
    stride = max(1, fabric.initial_values)
    name = "mov" if fabric.initial_values else "phi"

    def shortened(use: Operand, allowed: int) -> Operand:
        source, initial = use.source, use.initial
        code = opcode(name, max((type_of(dfg, use), *(v.type for v in initial)), key=bits))
        while len(initial) > allowed:
            source = new.op(code, Operand(source, stride, initial[-stride:])).source
            initial = initial[:-stride]
        return Operand(source, len(initial), initial)

    for node in dfg.nodes:
        new.place = node.place
        if node.opcode.name == "mov" and node.operands[0].distance and not node.predicate:
            node = replace(node, opcode=opcode(name, node.opcode.type))
        allowed = stride if node.opcode.name == "phi" else fabric.initial_values
        nodes.append(map_inputs(node, partial(shortened, allowed=allowed)))
    return new.into(replace(dfg, nodes=tuple(nodes)))


def limit_immediates(dfg: Dfg, fabric: Fabric) -> Dfg:
    """An immediate that is too large, or one too many, comes from a `mov`."""
    new = Additions(dfg)
    moved: set[Scalar] = set()

    def limited(node: Node) -> Node:
        inputs = list(node.inputs)
        found = {at: o.source for at, o in enumerate(inputs) if isinstance(o.source, Scalar)}
        is_copy = node.opcode.name in ("mov", "phi")
        fitting = [at for at in found if (is_copy and at == 0) or fits(found[at], fabric)]
        # A gep's scale, which stands last, is the one to keep.
        fitting.sort(key=lambda at: (at != 0 or not is_copy, found[at] in moved, -at))
        new.place = node.place
        room = fabric.immediates
        if is_copy and 0 in found:
            # A copy can hold its own value on any model, or no value could enter at all.
            room = max(room, 1)
        for at in sorted(found.keys() - fitting[:room]):
            moved.add(found[at])
            copy = new.op(opcode("mov", found[at].type), Operand(found[at]))
            inputs[at] = replace(inputs[at], source=copy.source)
        operands = tuple(inputs[: len(node.operands)])
        return replace(node, operands=operands, predicate=node.predicate and inputs[-1])

    return new.into(replace(dfg, nodes=tuple(map(limited, dfg.nodes))))


def fits(value: Scalar, fabric: Fabric) -> bool:
    if fabric.immediate_bits >= fabric.width:
        return True
    half = 1 << fabric.immediate_bits >> 1
    return isinstance(value, Const) and -half <= signed_value(value.bits, value.type) < half
