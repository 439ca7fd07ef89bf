"""A model's own names for ops. Of an op's entries in `op_names`, the first that matches wins."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from cgra.dfg.formats.text import node_text
from cgra.dfg.formats.text_values import Printer, float_bits
from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.custom_names import custom_name, written_name
from cgra.dfg.ops.opcode import Const
from cgra.dfg.types import is_float, signed_value
from cgra.errors import UnsupportedError
from cgra.models.schema import Model, OpName


def op_namer(model: Model) -> Callable[[Node], str]:
    """Gives a node's opcode in an exported graph."""
    return lambda node: _name(model, node) or written_name(node.opcode.name)


def named_ops(model: Model) -> dict[str, str]:
    """The op that each of the model's names stands for in an imported graph."""
    named = {entry.name: entry.op for entry in reversed(model.op_names)}
    return named | {
        spelling: name for name in model.custom_ops for spelling in (name, written_name(name))
    }


def with_custom_names(model: Model) -> Model:
    """Where a custom op has a built-in op's name, the model's other keys mean the custom op."""
    if all(written_name(name) == name for name in model.custom_ops):
        return model

    def keys(entries: Mapping[str, object]) -> dict[str, object]:
        return {_meant(model, name): entry for name, entry in entries.items()}

    kinds = {
        name: kind.model_copy(
            update={"ops": keys(kind.ops), "without": [_meant(model, op) for op in kind.without]}
        )
        for name, kind in model.kinds.items()
    }
    op_names = [each.model_copy(update={"op": _meant(model, each.op)}) for each in model.op_names]
    return model.model_copy(
        update={
            "kinds": kinds,
            "op_names": op_names,
            "energy": model.energy.model_copy(update={"ops": keys(model.energy.ops)}),
            "area": model.area.model_copy(update={"ops": keys(model.area.ops)}),
        }
    )


def stored_for(model: Model, dfg: Dfg) -> Dfg:
    """A stored graph that has only structure has no bodies, so its model tells the custom ops."""
    if not dfg.structural:
        return dfg
    nodes = (
        replace(node, opcode=replace(node.opcode, name=_meant(model, node.opcode.name)))
        for node in dfg.nodes
    )
    return replace(dfg, nodes=tuple(nodes))


def _meant(model: Model, name: str) -> str:
    return custom_name(name) if custom_name(name) in model.custom_ops else name


def require_named(model: Model, dfg: Dfg) -> None:
    """An op that has entries exists only in the forms that they match."""
    restricted = {entry.op for entry in model.op_names}
    for node in () if dfg.structural else dfg.nodes:
        op = node.opcode.name
        if op in restricted and _name(model, node) is None:
            names = ", ".join(entry.name for entry in model.op_names if entry.op == op)
            shown = node_text(Node(node.name, node.opcode, node.operands), Printer(dfg.live_ins))
            raise UnsupportedError(
                f"{node.place or dfg.name}: model '{model.name}' has '{op}' only as {names}, "
                f"and `{shown}` matches no such entry",
                f"add an entry for '{op}' with no condition, after the others",
            )


def _name(model: Model, node: Node) -> str | None:
    return next((entry.name for entry in model.op_names if _matches(entry, node)), None)


def _matches(entry: OpName, node: Node) -> bool:
    return (
        entry.op == node.opcode.name
        and entry.condition in (None, node.opcode.condition)
        and set(entry.flags) <= set(node.flags)
        and _is_constant(node, 0, entry.lhs)
        and _is_constant(node, 1, entry.rhs)
    )


def _is_constant(node: Node, index: int, number: float | None) -> bool:
    if number is None:
        return True
    if index >= len(node.operands) or node.operands[index].distance:
        return False
    value = node.operands[index].source
    if not isinstance(value, Const):
        return False
    if is_float(value.type):
        return value.bits == float_bits(number, value.type)
    return isinstance(number, int) and signed_value(value.bits, value.type) == number
