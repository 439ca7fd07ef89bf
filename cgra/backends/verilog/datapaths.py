"""The combinational modules that compute ops: one for each class, compound op and custom op."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from cgra.backends.verilog.expressions import (
    DATAPATHS,
    FLAGS,
    OPERAND_WIRES,
    OPERANDS,
    condition_code,
)
from cgra.backends.verilog.layout import INPUTS, TYPES, BitstreamLayout
from cgra.backends.verilog.syntax import VerilogModule, part, resource
from cgra.dfg.ops.lookup import entries_of, inputs_of, is_lookup
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import OPS
from cgra.dfg.types import Type, bits, mask
from cgra.models.pattern import Pattern
from cgra.sim.trace import identifier

OPERAND_NAMES = INPUTS[:-1]
# With its indent, a case then fits in 100 columns.
_LINE_LENGTH = 90
# The bit of a float op's condition that tells the two formats of 16 bits apart.
_IS_BFLOAT = 1 << 4


def class_of(op: str) -> str | None:
    """The datapath that computes an op of the table."""
    return next((name for name, datapath in DATAPATHS.items() if op in datapath.results), None)


def module_name(layout: BitstreamLayout, op: str) -> str:
    return f"cgra_op{layout.ops.index(op)}_{identifier(op)}"


def type_values(code: Opcode) -> dict[str, int]:
    condition = 0 if code.body else condition_code(code.name, code.condition)
    if "bf16" in (code.type, code.on) and class_of(code.name) == "float":
        condition |= _IS_BFLOAT
    return dict(zip(TYPES, (bits(code.type), bits(code.on), condition), strict=True))


def class_module(layout: BitstreamLayout, name: str) -> VerilogModule:
    datapath = DATAPATHS[name]
    purpose = f"{datapath.purpose}. Bit k of HAS says whether this instance has op k."
    module = VerilogModule(f"cgra_{name}", purpose, behavioural=name == "float")
    module.parameters = ["W = 64", f"[{(1 << layout.op_bits) - 1}:0] HAS = 0"]
    module.inputs(op=layout.op_bits, **TYPES)
    module.ports |= {each: f"input wire [W-1:0] {each}" for each in OPERAND_NAMES}
    module.ports["result"] = "output wire [W-1:0] result"
    module.add(*map(layout.op_parameter, datapath.results), "", OPERANDS)
    for flag, ops in FLAGS.get(name, {}).items():
        module.add(f"wire {flag} = {_any_of(layout, ops)};")
    module.add(resource("float_functions.v") if name == "float" else datapath.shared)
    module.add(
        "reg [W-1:0] value;",
        "always @* begin",
        *(f"  {line}" for line in datapath.before),
        "  value = 0;",
        "  case (op)",
    )
    for expression in dict.fromkeys(datapath.results.values()):
        ops = tuple(op for op, each in datapath.results.items() if each == expression)
        labels = [layout.op_name(op) for op in ops]
        has = " || ".join(f"HAS[{label}]" for label in labels)
        head = f"{', '.join(labels)}:"
        action = f"if ({has}) value = {expression};"
        line = f"{head} {action}" if len(head + action) < _LINE_LENGTH else f"{head}\n  {action}"
        module.add(textwrap.indent(line, "    "))
    module.add(
        "    default: ;",
        "  endcase",
        *(f"  {line}" for line in datapath.after),
        "end",
        "assign result = value & keep;",
    )
    module.may_not_use(*OPERAND_WIRES, *datapath.wires)
    return module


def _any_of(layout: BitstreamLayout, ops: Iterable[str]) -> str:
    return "\n    || ".join(f"HAS[{name}] && op == {name}" for name in map(layout.op_name, ops))


def add_datapath(
    layout: BitstreamLayout,
    module: VerilogModule,
    name: str,
    ops: Sequence[str],
    width: int,
    ports: Mapping[str, str],
) -> str:
    """Instantiate the ops' class on operands of `width` bits, and return its result."""
    kind = str(class_of(ops[0]))
    inner = 64 if kind == "float" else width
    connections = dict(ports) | {"result": f"{name}_result"}
    module.declare(**{f"{name}_result": inner})
    if inner > width:
        connections |= {each: f"{{{inner - width}'d0, {ports[each]}}}" for each in OPERAND_NAMES}
        module.may_not_use(f"{name}_result")
    has = sum(1 << layout.ops.index(op) for op in ops)
    module.instance(
        f"cgra_{kind}", name, connections, W=inner, HAS=f"{1 << layout.op_bits}'h{has:x}"
    )
    return part(f"{name}_result", 0, width) if inner > width else f"{name}_result"


def compound_module(layout: BitstreamLayout, op: str) -> VerilogModule:
    pattern = layout.compounds[op]
    width = layout.fabric.width
    module = _op_module(layout, op, f"The compound op {op} = {layout.fabric.compounds[op]}.")
    module.inputs(**layout.step_fields(op))
    values: dict[Pattern | str, str] = dict(zip(pattern.variables, OPERAND_NAMES, strict=False))
    for number, step in enumerate(pattern.steps):
        types = {name: f"step{number}_{name}" for name in TYPES}
        operands = [
            f"{width}'d{each % 2**width}" if isinstance(each, int) else values[each]
            for each in step.operands
        ]
        values[step] = _step(layout, module, step.op, types, operands, width)
    module.assign(result=values[pattern])
    return module


def custom_module(layout: BitstreamLayout, op: str, body: Body) -> VerilogModule:
    """Steps are 64 bits wide, since the body may be wider inside than the array."""
    width = layout.fabric.width
    module = _op_module(layout, op, f"The custom op {op}, step by step as its body has it.")
    operands = [f"{{{64 - width}'d0, {each}}}" if width < 64 else each for each in OPERAND_NAMES]
    result = _body(layout, module, body, operands)
    module.assign(result=part(result, 0, width))
    module.may_not_use(result)
    return module


def _op_module(layout: BitstreamLayout, op: str, purpose: str) -> VerilogModule:
    module = VerilogModule(module_name(layout, op), purpose)
    module.inputs(**dict.fromkeys(OPERAND_NAMES, layout.fabric.width))
    module.outputs(result=layout.fabric.width)
    module.may_not_use(*OPERAND_NAMES)
    return module


def _body(
    layout: BitstreamLayout, module: VerilogModule, body: Body, arguments: Sequence[str]
) -> str:
    values = list(arguments[: len(body.parameters)])
    for step in body.steps:
        code = step.opcode
        operands = [
            f"64'h{o.bits:x}" if isinstance(o, Const) else values[o] for o in inputs_of(step)
        ]
        if is_lookup(step):
            values.append(_table(module, step, operands[0]))
        elif factors := _signed_factors(body, step, values):
            values.append(_signed_product(module, factors, code.type))
        elif code.body is not None:
            values.append(_body(layout, module, code.body, operands))
        else:
            types = {name: f"{TYPES[name]}'d{value}" for name, value in type_values(code).items()}
            values.append(_step(layout, module, code.name, types, operands, 64))
    return values[-1]


def _signed_factors(body: Body, step: BodyStep, values: Sequence[str]) -> list[tuple[str, int]]:
    """Of a product of two sign-extended values, each before it was extended, with its bits."""
    first = len(body.parameters)
    factors = []
    if step.opcode.name == "mul":
        for each in step.operands:
            inner = body.steps[each - first] if isinstance(each, int) and each >= first else None
            if inner and inner.opcode.name == "sext" and isinstance(each, int):
                factors.append((values[each], bits(inner.opcode.on)))
    return factors if len(factors) == 2 else []


def _signed_product(module: VerilogModule, factors: list[tuple[str, int]], type: Type) -> str:
    """Synthesis would not see that the copies of a sign need no rows of adders."""
    name = f"product{len(module.declarations)}"
    module.declare(**{name: 64, f"{name}_whole": 64})
    x, y = (f"$signed({part(value, 0, count)})" for value, count in factors)
    module.assign(**{f"{name}_whole": f"{x} * {y}", name: f"{name}_whole & 64'h{mask(type):x}"})
    module.may_not_use(*(value for value, _ in factors))
    return name


def _table(module: VerilogModule, step: BodyStep, index: str) -> str:
    name = f"table{len(module.declarations)}"
    module.declare(**{f"{name}_index": 64})
    module.declare("reg", **{name: 64})
    module.assign(**{f"{name}_index": f"{index} & 64'h{mask(step.opcode.on):x}"})
    module.add("always @*", f"  case ({name}_index)")
    for position, entry in enumerate(entries_of(step)):
        module.add(f"    {position}: {name} = 64'h{entry.bits:x};")
    module.add(f"    default: {name} = 0;", "  endcase")
    return name


def _step(
    layout: BitstreamLayout,
    module: VerilogModule,
    op: str,
    types: Mapping[str, str],
    operands: list[str],
    width: int,
) -> str:
    padded = [*operands, *[f"{width}'d0"] * (len(OPERAND_NAMES) - OPS[op].arity)]
    ports = {"op": f"{layout.op_bits}'d{layout.ops.index(op)}", **types}
    ports |= dict(zip(OPERAND_NAMES, padded, strict=True))
    return add_datapath(layout, module, f"step{module.instances}_{op}", [op], width, ports)
