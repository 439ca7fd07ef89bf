"""What a model may forbid, each with the refusal that names the line and the way out."""

from dataclasses import replace
from typing import NoReturn

from cgra.dfg.analysis.dependences import Dependences, is_access
from cgra.dfg.graph import Counter, Dfg, Node
from cgra.dfg.levels import level_test
from cgra.errors import UnsupportedError
from cgra.models.fabric import PREDICATE, Fabric
from cgra.wording import counted

# The distances at which an order may well set the II. A judgement: from 16 iterations apart, a
# recurrence through memory seldom takes longer than the iterations between.
_BINDING_DISTANCES = range(1, 16)
_ALL_DISTANCES = range(1 << 64)


def check_control(dfg: Dfg, fabric: Fabric) -> Dfg:
    if not fabric.conditionals:
        lack = "allows no conditionals"
        fix = "allow them:  --set model.conditionals=true"
        if dfg.exit is not None:
            _refuse(dfg, dfg.by_name[dfg.exit], "ends on a test, not a count", fabric, lack, fix)
        for node in dfg.nodes:
            if node.predicate or node.opcode.name == "select":
                _refuse(dfg, node, "has a conditional", fabric, lack, fix)
    return dfg


def check_addresses(dfg: Dfg, fabric: Fabric) -> Dfg:
    if not fabric.stream_depth:
        return dfg
    lack = "takes every address from an affine generator"
    for node in filter(is_access, dfg.nodes):
        address = node.operands[0]
        if isinstance(address.source, str) or address.distance:
            arrays = " or ".join(f"'{name}'" for name in node.arrays) or "memory"
            what = f"has a {node.opcode.name} in {arrays} whose index is not affine"
            fix = "index by the loop's counters alone, or use a model such as mesh4x4"
            _refuse(dfg, node, what, fabric, lack, fix)
        if not dfg.counts:
            fix = "give the loop a bound, or use a model such as mesh4x4"
            _refuse(dfg, dfg.by_name[str(dfg.exit)], "has no trip count", fabric, lack, fix)
    return dfg


def check_depth(dfg: Dfg, fabric: Fabric) -> Dfg:
    if len(dfg.counts) > fabric.stream_depth > 0:
        what = f"is a nest of depth {len(dfg.counts)}"
        lack = f"streams only {fabric.stream_depth}"
        fix = f"give its generators more levels:  --set model.stream_depth={len(dfg.counts)}"
        _refuse(dfg, None, what, fabric, lack, fix)
    return dfg


def order_accesses(dfg: Dfg, fabric: Fabric) -> Dfg:
    """Where nothing may be carried, a check at launch can only gain loops."""
    if not fabric.carried_dependences:
        speculated = _ALL_DISTANCES
    else:
        speculated = _BINDING_DISTANCES if dfg.speculative else range(0)
    # A promise counts the iterations of one loop of the source, which passes may have renumbered.
    # So has the compiler where a loop ends on data: it moves the test into the iteration before.
    is_as_written = len(dfg.counts) == 1 and dfg.source_trips is None and dfg.exit is None
    dependences = Dependences(dfg, True, speculated, dfg.promise if is_as_written else None)
    orders = dfg.orders + dependences.orders()
    assumptions = dfg.assumptions + tuple(dependences.assumptions.values())
    dfg = replace(dfg, orders=orders, assumptions=assumptions, speculative=False, control=None)
    if not dependences.used_promise:
        dfg = replace(dfg, promise=None)
    if not fabric.carried_dependences:
        _refuse_carried(dfg, fabric)
    return dfg


def check_ops(dfg: Dfg, fabric: Fabric) -> Dfg:
    check_inputs(dfg, fabric)
    missing: dict[str, Node] = {}
    for node in dfg.nodes:
        if node.opcode.name not in fabric.units_with:
            missing.setdefault(node.opcode.name, node)
    if not missing:
        return dfg
    (name, node), *others = missing.items()
    also = f" (nor {', '.join(repr(other) for other, _ in others)})" if others else ""
    raise UnsupportedError(
        f"{node.place or dfg.name}: this loop needs '{name}', "
        f"and no PE of model '{fabric.name}' has it{also}",
        f"add it to the model, for example:  ops: {{{name}: {{at: [[0, 0]]}}}}",
    )


def check_inputs(dfg: Dfg, fabric: Fabric) -> None:
    """No op has more operands than a unit, and some unit has wires to all that are routed."""
    for node in dfg.nodes:
        _check_inputs_of(dfg, node, fabric)


def _check_inputs_of(dfg: Dfg, node: Node, fabric: Fabric) -> None:
    name = node.opcode.name
    # A structure-only graph does not tell a predicate from an operand.
    most = fabric.operands + 1 if dfg.structural else fabric.operands
    if len(node.operands) > most:
        what = f"has {len(node.operands)} inputs to '{node.name if dfg.structural else name}'"
        fix = "give its units a third:  --set model.operands=3"
        if name == "fma":
            what += ", which a multiplication and an addition would round differently"
            fix = f"write a * b + c in the kernel, or {fix}"
        _refuse(dfg, node, what, fabric, f"takes {fabric.operands} operands and a predicate", fix)
    ports = [
        index if index < len(node.operands) else PREDICATE
        for index, operand in enumerate(node.inputs)
        if isinstance(operand.source, str)
    ]
    units = fabric.units_with.get(name)
    if units and not any(all(map(fabric.units[unit].readable, ports)) for unit in units):
        what = f"routes {counted(len(ports), 'value')} to a '{name}'"
        lack = "has no such unit with a source for each of those inputs"
        _refuse(dfg, node, what, fabric, lack, "list their sources under pe.unit")


def _refuse_carried(dfg: Dfg, fabric: Fabric) -> None:
    lack = "allows no carried dependence"
    fix = "allow them:  --set model.carried_dependences=true"
    for node in dfg.nodes:
        if test := level_test(dfg, node):
            if test.kind == "first":
                _refuse(dfg, node, "uses a value of an earlier iteration", fabric, lack, fix)
            if fabric.stream_depth:
                _refuse(dfg, node, "uses its counter as data", fabric, lack, fix)
        for at, operand in enumerate(node.inputs):
            if operand.distance and isinstance(operand.source, str):
                _refuse(dfg, node, "uses a value of an earlier iteration", fabric, lack, fix)
            is_data = at or not is_access(node)
            if fabric.stream_depth and is_data and isinstance(operand.source, Counter):
                _refuse(dfg, node, "uses its counter as data", fabric, lack, fix)
    for order in dfg.orders:
        if order.distance:
            what = "may touch what an earlier iteration touched in memory"
            _refuse(dfg, dfg.by_name[order.after], what, fabric, lack, fix)
    if any(out.value.distance and isinstance(out.value.source, str) for out in dfg.live_outs):
        _refuse(dfg, None, "leaves a value of an earlier iteration", fabric, lack, fix)


def _refuse(
    dfg: Dfg, node: Node | None, what: str, fabric: Fabric, lack: str, fix: str
) -> NoReturn:
    place = (node and node.place) or dfg.name
    raise UnsupportedError(f"{place}: this loop {what}, and model '{fabric.name}' {lack}", fix)
