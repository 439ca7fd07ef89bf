"""The ops that lowering may leave in a graph for a model."""

from cgra.dfg.ops.table import OPS
from cgra.lower.copies import COPIES
from cgra.lower.selects import can_split_selects
from cgra.models.fabric import Fabric


def usable_ops(fabric: Fabric) -> frozenset[str]:
    """Those that need no expansion."""
    usable = {name for name in fabric.units_with if _fits_operands(name, fabric)}
    if not fabric.conditionals:
        usable.discard("select")
    if can_split_selects(fabric):
        usable.add("select")
    return frozenset((*usable, *COPIES))


def _fits_operands(name: str, fabric: Fabric) -> bool:
    return name not in OPS or OPS[name].arity <= fabric.operands
