"""The whole array as Verilog modules. It follows from the fabric and its custom ops' bodies."""

import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from cgra.backends.verilog.datapaths import class_module, compound_module, custom_module
from cgra.backends.verilog.expressions import DATAPATHS
from cgra.backends.verilog.layout import (
    ADDRESS_BITS,
    COUNT_BITS,
    DATA_BITS,
    LAST_CONTEXT,
    LAST_INDEX,
    STAGE_BITS,
    BitstreamLayout,
    Tile,
)
from cgra.backends.verilog.pe import pe_module, signals_read
from cgra.backends.verilog.syntax import (
    VerilogModule,
    choice_bits,
    concatenation,
    part,
    resource,
    same,
)
from cgra.backends.verilog.unit import control_ports, memory_outputs, nest_ports, unit_module
from cgra.dfg.ops.opcode import Body
from cgra.dfg.ops.table import OPS
from cgra.models.fabric import Fabric
from cgra.sim.validate import has_counter

TOP = "cgra_array"
_LIBRARY = ("banks", "control", "generator", "operand", "pipeline", "ram", "ring")
_LOOP_WAIVER = """\
// The model's wires can be chosen in a ring, though no bitstream of ours does so.
/* verilator lint_off UNOPTFLAT */
"""


def array_files(fabric: Fabric, bodies: Mapping[str, Body]) -> dict[str, str]:
    """The text of each module that the array uses, by file name.

    `bodies` are the kernel's functions, for custom ops whose body the model does not give.
    """
    bodies = {**bodies, **fabric.bodies}
    texts = {module.name: str(module) for module in _modules(BitstreamLayout(fabric), bodies)}
    texts |= {f"cgra_{name}": resource(f"cgra_{name}.v") for name in _LIBRARY}
    if _has_wire_loop(fabric):
        texts = {name: _LOOP_WAIVER + text for name, text in texts.items()}
    used, waiting = set(), [TOP]
    while waiting:
        used.add(name := waiting.pop())
        waiting += set(re.findall(r"^ *(cgra_\w+) ", texts[name], re.MULTILINE)) - used
    return {f"{name}.v": texts[name] for name in sorted(used)}


def _has_wire_loop(fabric: Fabric) -> bool:
    wires = {i: signal.inputs for i, signal in enumerate(fabric.signals) if not signal.clocked}
    try:
        TopologicalSorter(wires | {unit.result: unit.inputs for unit in fabric.units}).prepare()
    except CycleError:
        return True
    return False


def _modules(layout: BitstreamLayout, bodies: Mapping[str, Body]) -> Iterator[VerilogModule]:
    fabric = layout.fabric
    yield from (class_module(layout, name) for name in DATAPATHS)
    for op in sorted(fabric.units_with.keys() - OPS.keys()):
        if op in fabric.compounds:
            yield compound_module(layout, op)
        elif op in bodies:
            yield custom_module(layout, op, bodies[op])
    blocks = layout.blocks.values()
    exported = {i for b in blocks for i in signals_read(layout, b) if fabric.signals[i].pe != b.pe}
    kinds: dict[object, str] = {}
    top = _top(layout, exported)
    for block in blocks:
        name = ""
        if block.unit is not None:
            unit = fabric.units[block.unit]
            kind = (*sorted(unit.ops.items()), unit.moves, fabric.signals[unit.output].holds)
            if kind not in kinds:
                kinds[kind] = f"cgra_unit{len(kinds)}"
                yield unit_module(layout, unit, kinds[kind], bodies)
            name = kinds[kind]
        yield (pe := pe_module(layout, block, name, exported))
        _place(layout, top, block, pe)
    yield top


def _top(layout: BitstreamLayout, exported: set[int]) -> VerilogModule:
    fabric, ports = layout.fabric, len(layout.ports)
    shape = f"{fabric.rows} x {fabric.cols} PEs of {fabric.width} bits"
    top = VerilogModule(TOP, f"The array of model '{fabric.name}': {shape}.")
    top.inputs(
        clk=0, reset=0, host_write=0, host_address=ADDRESS_BITS, host_data=DATA_BITS, start=0
    )
    top.outputs("reg", host_result=fabric.width)
    top.outputs(busy=0, memory_read=ports, memory_write=ports, memory_bytes=4 * ports)
    top.outputs(memory_address=ports * fabric.width, memory_write_data=ports * fabric.width)
    top.inputs(memory_read_data=ports * fabric.width)
    shared = {name: bits for name, bits in control_ports(layout).items() if name not in top.ports}
    del shared["write"]
    top.declare(**shared, host_block=16, wraps=0, stall=0, exits=len(fabric.units) + 1)
    top.declare(**{layout.names[index]: fabric.width for index in sorted(exported)})
    top.assign(host_block=part("host_address", 32, 16), host_word=part("host_address", 0, 16))
    top.may_not_use("host_address")
    _control(layout, top)
    _memory(layout, top)
    top.add("", "always @*", "  case (host_block)")
    for block in layout.blocks.values():
        if block.unit is not None:
            top.add(f"    {block.number}: host_result = {block.name}_last_result;")
    top.add("    default: host_result = 0;", "  endcase")
    return top


def _control(layout: BitstreamLayout, top: VerilogModule) -> None:
    fabric, write = layout.fabric, "host_write && host_block == 0"
    ports = same("clk", "reset", "host_word", "start", "stall", "exits", "busy", "advance", "wraps")
    ports |= same("now", "filled", "drained")
    ports |= {"write": write, "host_data": part("host_data", 0, COUNT_BITS)}
    addressed = part("host_address", 16, layout.context_bits)
    if fabric.resident_contexts:
        ports["now"] = "loop_now"
        _ring(layout, top, addressed, f"{write} && host_word == {LAST_CONTEXT}")
    else:
        top.assign(host_context=addressed)
    top.add("", "assign exits[0] = 0;")
    top.instance(
        "cgra_control", "control", ports, CONTEXT_BITS=layout.context_bits, STAGE_BITS=STAGE_BITS,
        COUNT_BITS=COUNT_BITS, EXITS=len(fabric.units) + 1,
        EXIT_BITS=choice_bits(len(fabric.units) + 1), COUNTED=int(has_counter(fabric)),
    )  # fmt: skip
    for level in range(1, fabric.stream_depth):
        top.declare("reg", **{f"last_index{level}": COUNT_BITS})
        top.may_not_use(f"last_index{level}")
        top.add(
            "always @(posedge clk)",
            f"  if ({write} && host_word == 16'h{LAST_INDEX + level:x})",
            f"    last_index{level} <= {ports['host_data']};",
        )


def _ring(layout: BitstreamLayout, top: VerilogModule, addressed: str, set_base: str) -> None:
    top.declare(loop_now=layout.context_bits)
    ports = same("clk", "loop_now", "host_context", "now")
    top.instance(
        "cgra_ring", "ring", ports | {"addressed": addressed, "set_base": set_base},
        CONTEXT_BITS=layout.context_bits, CONTEXTS=layout.fabric.resident_contexts,
    )  # fmt: skip


def _memory(layout: BitstreamLayout, top: VerilogModule) -> None:
    """At most one unit of a port uses it in a cycle, as the configuration sees to."""
    width, memory, count = layout.fabric.width, layout.fabric.memory, len(layout.ports)
    ports = [[layout.block_of(unit).name for unit in port] for port in layout.ports]

    def gathered(name: str, bits: int) -> str:
        each = [
            "".join(f"{pe}_loads || {pe}_stores ? {pe}_{name} : " for pe in port[:-1])
            + (f"{port[-1]}_{name}" if port else f"{bits}'d0")
            for port in ports
        ]
        return concatenation(each)

    top.declare(loads=count, stores=count, loaded=count * width)
    top.may_not_use("loaded")
    top.add("")
    top.assign(
        loads=gathered("loads", 1),
        stores=gathered("stores", 1),
        memory_bytes=gathered("bytes", 4),
        memory_address=gathered("address", width),
        memory_write_data=gathered("stored", width),
    )
    if not memory.banks:
        top.assign(memory_read="loads", memory_write="stores", loaded="memory_read_data", stall="0")
        return
    connections = same("clk", "busy", "loads", "stores", "loaded", "stall")
    for name in ("address", "bytes", "read_data", "read", "write"):
        connections[name] = f"memory_{name}"
    top.instance(
        "cgra_banks", "banks", connections,
        WIDTH=width, PORTS=count, BANKS=memory.banks, BANK_BYTES=memory.bank_bytes,
    )  # fmt: skip


def _place(layout: BitstreamLayout, top: VerilogModule, block: Tile, pe: VerilogModule) -> None:
    width = layout.fabric.width
    ports = same(*pe.ports) | {"write": f"host_write && host_block == {block.number}"}
    if block.unit is not None:
        unit, own = layout.fabric.units[block.unit], {"last_result": width}
        ports |= {"exits": f"exits[{block.unit + 1}]"} | same(*nest_ports(layout, unit))
        if unit.has_memory:
            own |= memory_outputs(width)
            port = next(number for number, units in enumerate(layout.ports) if block.unit in units)
            ports["loaded"] = part("loaded", port * width, width)
        top.declare(**{f"{block.name}_{name}": bits for name, bits in own.items()})
        ports |= {name: f"{block.name}_{name}" for name in own}
    top.add("")
    top.instance(pe.name, block.name, ports)
