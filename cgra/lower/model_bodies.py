"""A call of a custom op runs the unit that the model describes, whatever the kernel's function is.

The reference runs the kernel's function. So where the two differ, the run is a mismatch.
"""

from dataclasses import replace

from cgra.dfg.graph import Dfg, Node
from cgra.dfg.ops.opcode import Body
from cgra.errors import UnsupportedError
from cgra.models.fabric import Fabric


def use_model_bodies(dfg: Dfg, fabric: Fabric) -> Dfg:
    if not fabric.bodies:
        return dfg
    return replace(dfg, nodes=tuple(_with_model_body(node, fabric) for node in dfg.nodes))


def _with_model_body(node: Node, fabric: Fabric) -> Node:
    code = node.opcode
    body = fabric.bodies.get(code.name)
    if body is None or code.body is None:
        return node
    if _signature(body) != _signature(code.body):
        raise UnsupportedError(
            f"{node.place or node.name}: the kernel's '{code.name}' is {_signature(code.body)}, "
            f"and that of model '{fabric.name}' is {_signature(body)}",
            f"give custom_ops.{code.name}.body the function's types, or rename one of the two",
        )
    return replace(node, opcode=replace(code, body=body))


def _signature(body: Body) -> str:
    return f"({', '.join(body.parameters)}) -> {body.type}"
