"""The meaning of a custom op, taken from the body of its function."""

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.ops.lookup import lookup_step
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import opcode
from cgra.frontend.cfg import Cfg, ModuleCopy
from cgra.frontend.lift.builder import live_ins_of
from cgra.frontend.lift.finish import finish
from cgra.frontend.lift.predication import Decisions, Region
from cgra.frontend.lift.tables import TableLifter
from cgra.frontend.lift.values import NotLiftableError, graph_type

# A unit has three operand inputs.
_MAX_OPERANDS = 3
_CONTROL = ("phi", "br", "switch", "ret", "unreachable")


def custom_opcode(program: ModuleCopy, symbol: str) -> Opcode:
    name = program.kernel.custom_ops[symbol]
    try:
        body = _body(Cfg(program, program.module.functions[symbol]))
    except NotLiftableError as refusal:
        raise NotLiftableError(
            f"calls the custom op '{name}', which {refusal.reason}",
            "take the op out of the model, and the function is inlined",
            refusal.place,
        ) from None
    return Opcode(name, body.type, body.type, body=body)


def _body(cfg: Cfg) -> Body:
    function = cfg.function
    _require_plain(cfg)
    region = Region(cfg, function.blocks[0].label, cfg.graph)
    lifter = TableLifter(cfg)
    builder = lifter.builder
    types = tuple(graph_type(value.type) for value in function.parameters)
    # A node stands for each parameter, so that nothing is taken for invariant.
    for value, type in zip(function.parameters, types, strict=True):
        lifter.values[value.text] = builder.node(opcode("mov", type))
    parameters = list(builder.nodes)
    decisions = Decisions(region, builder, lifter.value)
    for label in region.order:
        lifter.lift_phis(decisions, cfg.blocks[label])
        for instruction in cfg.blocks[label].instructions:
            if instruction.opcode not in _CONTROL:
                lifter.lift(instruction)
    ends = [cfg.blocks[label].terminator for label in region.order]
    results = [lifter.value(end.operands[0]) for end in ends if end.opcode == "ret"]
    if len(results) != 1:
        raise NotLiftableError("does not return in one place")
    last = builder.node(opcode("mov", graph_type(function.return_type)), results[0])
    nodes = finish(builder, [*parameters, last]).nodes
    inputs = [operand.source for node in nodes for operand in node.operands]
    if any(map(live_ins_of, inputs)) or any(map(is_access, nodes)):
        raise NotLiftableError("uses memory")
    if len(nodes) > len(types) + 1 and nodes[-1].operands[0].source == nodes[-2].name:
        nodes = nodes[:-1]
    numbers = {node.name: number for number, node in enumerate(nodes)}
    steps = []
    for node in nodes[len(types) :]:
        sources = [operand.source for operand in node.operands]
        operands = tuple(s if isinstance(s, Const) else numbers[str(s)] for s in sources)
        if entries := lifter.tables.get(node.opcode):
            steps.append(lookup_step(operands[0], node.opcode.on, entries))
        else:
            steps.append(BodyStep(node.opcode, operands))
    return Body(types, tuple(steps))


def _require_plain(cfg: Cfg) -> None:
    function = cfg.function
    custom = cfg.program.kernel.custom_ops
    calls = [
        each.detail[1:].strip('"') for each in function.instructions() if each.opcode == "call"
    ]
    if not 1 <= len(function.parameters) <= _MAX_OPERANDS:
        raise NotLiftableError(
            f"has {len(function.parameters)} operands, where an op has 1 to {_MAX_OPERANDS}"
        )
    if function.return_type == "void":
        raise NotLiftableError("has no result")
    if cfg.loops:
        raise NotLiftableError("has a loop whose trip count is not constant")
    if any(callee in custom for callee in calls):
        raise NotLiftableError("calls a custom op itself")
