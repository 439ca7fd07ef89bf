"""A functional unit: its constants, address generator, datapaths, pipeline and last results."""

from collections.abc import Container
from dataclasses import replace

from cgra.backends.verilog.datapaths import OPERAND_NAMES, add_datapath, class_of, module_name
from cgra.backends.verilog.expressions import DATAPATHS
from cgra.backends.verilog.layout import (
    COUNT_BITS,
    INPUTS,
    MOVE,
    STAGE_BITS,
    STEPS_PAGE,
    TYPES,
    BitstreamLayout,
)
from cgra.backends.verilog.syntax import VerilogModule, choice_bits, part, same
from cgra.dfg.ops.table import OPS
from cgra.models.fabric import Unit


def control_ports(layout: BitstreamLayout) -> dict[str, int]:
    """What the loop control and the host tell every PE."""
    ports = {"clk": 0, "start": 0, "advance": 0, "now": layout.context_bits}
    ports |= {"filled": STAGE_BITS + 1, "drained": STAGE_BITS + 1}
    return ports | {
        "write": 0,
        "host_context": layout.context_bits,
        "host_word": 16,
        "host_data": 64,
    }


def nest_ports(layout: BitstreamLayout, unit: Unit) -> dict[str, int]:
    levels = range(1, layout.fabric.stream_depth if layout.has_generator(unit) else 0)
    return {f"last_index{level}": COUNT_BITS for level in levels}


def memory_outputs(width: int) -> dict[str, int]:
    return {"loads": 0, "stores": 0, "bytes": 4, "address": width, "stored": width}


def instruction_ports(layout: BitstreamLayout, unit: Unit) -> dict[str, int]:
    """The fields of the context word that the unit takes as they are."""
    return {k: v for k, v in layout.unit_fields(unit).items() if not k.endswith("_choice")}


def unit_module(
    layout: BitstreamLayout, unit: Unit, name: str, with_body: Container[str]
) -> VerilogModule:
    """A custom op that has no body has no hardware, and the module's comment says so."""
    known = [op for op in unit.ops if op in OPS or op in layout.compounds or op in with_body]
    module = _Unit(layout, replace(unit, ops={op: unit.ops[op] for op in known}), name).module
    if missing := sorted(unit.ops.keys() - known):
        module.purpose += (
            f" Left out, as neither model nor kernel has a body: {', '.join(missing)}."
        )
    return module


class _Unit:
    def __init__(self, layout: BitstreamLayout, unit: Unit, name: str) -> None:
        self.layout, self.unit, self.width = layout, unit, layout.fabric.width
        self.ops = [op for op in layout.ops if op in unit.ops or (op == MOVE and unit.moves)]
        self.module = module = VerilogModule(
            name, f"A functional unit with {', '.join(self.ops) or 'no op'}."
        )
        module.inputs(**control_ports(layout), **nest_ports(layout, unit))
        module.inputs(**instruction_ports(layout, unit))
        for each in layout.inputs:
            module.inputs(**{f"{each}_is_routed": 0, f"{each}_routed": self.width})
        module.outputs(valid=0, result=self.width, last_result=self.width)
        module.may_not_use("start", "host_word", "host_data", *TYPES, *INPUTS)
        self._stage()
        self._operands()
        self._value()
        self._pipeline()
        self._results()

    def _stage(self) -> None:
        self.module.declare(on=0, active=0, age=STAGE_BITS + 1)
        self.module.add(
            "// `age` is the iteration that this stage works on, until `filled` saturates."
        )
        self.module.assign(
            on="op != 0 && drained <= {1'b0, stage} && {1'b0, stage} <= filled",
            age="filled - {1'b0, stage}",
            active="on && predicate[0]",
        )

    def _operands(self) -> None:
        layout, module = self.layout, self.module
        generated = layout.has_generator(self.unit)
        for page, name in enumerate(INPUTS, 1):
            if name not in layout.inputs:
                module.declare(**{name: self.width})
                module.assign(**{name: "0"})
                continue
            value = "a_start" if generated and name == "a" else name
            module.declare(**{name: self.width, value: self.width, f"{name}_early": 0})
            module.may_not_use(f"{name}_early")
            ports = same("clk", "host_context", "now", "age") | {
                "write": f"write && host_word[15:12] == {page}",
                "host_slot": part("host_word", 0, layout.slot_bits),
                "host_data": part("host_data", 0, self.width),
                **{each: f"{name}_{each}" for each in ("initials", "is_routed", "routed", "early")},
                "value": value,
            }
            module.instance(
                "cgra_operand",
                f"{name}_operand",
                ports,
                WIDTH=self.width,
                CONTEXT_BITS=layout.context_bits,
                STAGE_BITS=STAGE_BITS,
                SLOT_BITS=layout.slot_bits,
                SLOTS=layout.slots,
            )
        if generated:
            self._generator()

    def _generator(self) -> None:
        layout, module, depth = self.layout, self.module, self.layout.fabric.stream_depth
        for level in range(depth):
            module.declare(**{f"wrap{level}": 0, f"offset{level}": self.width})
            ports = same("clk", "host_context", "now") | {
                "write": f"write && host_word == 16'h{STEPS_PAGE:x}{level:03x}",
                "host_data": part("host_data", 0, self.width),
                "issue": "advance && on",
                "first": "age == 0",
                "last_index": f"last_index{level}" if level else f"{{{COUNT_BITS}{{1'b1}}}}",
                "tick": f"wrap{level + 1}" if level + 1 < depth else "1'b1",
                "wrap": f"wrap{level}",
                "offset": f"offset{level}",
            }
            module.instance(
                "cgra_generator",
                f"level{level}",
                ports,
                WIDTH=self.width,
                CONTEXT_BITS=layout.context_bits,
                CONTEXTS=1 << layout.context_bits,
                COUNT_BITS=COUNT_BITS,
            )
        offsets = " + ".join(f"offset{level}" for level in range(depth))
        module.assign(a=f"generated && !a_early ? a_start + {offsets} : a_start")
        module.may_not_use("wrap0")

    def _value(self) -> None:
        """A datapath gives 0 for an op that it does not have, so their results are or-ed."""
        layout, module, terms = self.layout, self.module, []
        for name in DATAPATHS:
            if ops := [op for op in self.ops if class_of(op) == name]:
                ports = same("op", *TYPES, *OPERAND_NAMES)
                terms.append(add_datapath(layout, module, f"{name}_ops", ops, self.width, ports))
        terms += [self._when(op, self._special(op)) for op in self.ops if op not in OPS]
        if self.unit.has_memory:
            self._memory()
            terms.append(f"(loads ? loaded & {self._mask('result_bits')} : 0)")
        module.declare(value=self.width)
        module.assign(value="!active ? 0 :\n    " + (" |\n    ".join(terms) or "0"))

    def _special(self, op: str) -> str:
        if op == MOVE:
            return f"a & {self._mask('result_bits')}"
        name = module_name(self.layout, op)
        self.module.declare(**{f"{name}_result": self.width})
        ports = same(*OPERAND_NAMES, *self.layout.step_fields(op))
        self.module.instance(name, name.removeprefix("cgra_"), ports | {"result": f"{name}_result"})
        return f"{name}_result"

    def _memory(self) -> None:
        self.module.inputs(loaded=self.width)
        self.module.outputs(**memory_outputs(self.width))
        self.module.assign(
            loads=f"active && {self._is('load')}",
            stores=f"active && {self._is('store')}",
            bytes="loads ? result_bits[6:3] + {3'd0, |result_bits[2:0]}\n"
            "    : operand_bits[6:3] + {3'd0, |operand_bits[2:0]}",
            address="a",
            stored=f"b & {self._mask('operand_bits')}",
        )

    def _pipeline(self) -> None:
        module, unit = self.module, self.unit
        holds = self.layout.fabric.signals[unit.output].holds
        push = "on" if holds or "store" not in unit.ops else f"on && !({self._is('store')})"
        delays = {op: timing.latency - 1 for op, timing in unit.ops.items() if timing.latency > 1}
        if not delays:
            module.assign(valid=push, result="value")
            return
        bits = choice_bits(max(delays.values()) + 1)
        module.declare("reg", delay=bits)
        module.add("always @*", "  case (op)")
        for delay in sorted(set(delays.values())):
            labels = ", ".join(self._label(op) for op in self.ops if delays.get(op) == delay)
            module.add_wrapped(f"{labels}: delay = {delay};", "    ")
        module.add("    default: delay = 0;", "  endcase")
        ports = same("clk", "advance", "delay", "value", "valid", "result")
        module.instance(
            "cgra_pipeline",
            "pipeline",
            ports | {"clear": "start", "push": push},
            WIDTH=self.width,
            DEPTH=max(delays.values()),
            DELAY_BITS=bits,
        )

    def _results(self) -> None:
        self.module.add("// The last result of each context, where the host finds live-outs.")
        ports = {"clk": "clk", "write": "advance && valid", "write_address": "now"}
        ports |= {
            "write_data": "result",
            "read_address": "host_context",
            "read_data": "last_result",
        }
        add_context_ram(self.layout, self.module, "results", ports, self.width)

    def _label(self, op: str) -> str:
        if (line := self.layout.op_parameter(op)) not in self.module.declarations:
            self.module.declarations.append(line)
        return self.layout.op_name(op)

    def _is(self, op: str) -> str:
        return f"op == {self._label(op)}" if op in self.ops else "1'b0"

    def _when(self, op: str, value: str) -> str:
        return f"({self._is(op)} ? {value} : 0)"

    def _mask(self, bits: str) -> str:
        return f"~({{{self.width}{{1'b1}}}} << {bits})"


def add_context_ram(
    layout: BitstreamLayout, module: VerilogModule, name: str, ports: dict[str, str], width: int
) -> None:
    bits = layout.context_bits
    module.instance("cgra_ram", name, ports, WIDTH=width, ADDRESS_BITS=bits, DEPTH=1 << bits)
