"""An estimate of a fabric's area from the resources that its Verilog has."""

from collections.abc import Mapping

from cgra.cost.body_area import body_gates
from cgra.cost.op_area import CIRCUITS, datapath_gates, op_gates
from cgra.dfg.ops.opcode import Body
from cgra.dfg.ops.table import OPS
from cgra.models.coefficients import Area
from cgra.models.fabric import PREDICATE, Fabric, Unit
from cgra.models.pattern import parse_pattern

AREA_NOTE = (
    "estimate in NAND2 gates, calibrated against Yosys on the generated Verilog; floating-point "
    "units are behavioural there, so their area is assumed, as is that of SRAM"
)

# Of a context word: op, types, condition and stage.
_INSTRUCTION_BITS = 37
_NO_BODIES: Mapping[str, Body] = {}


def estimate_area(
    fabric: Fabric, prices: Area, needed_bytes: int = 0, bodies: Mapping[str, Body] = _NO_BODIES
) -> Mapping[str, float]:
    """Gates by part. A scratchpad of no stated size has the `needed_bytes` of a run.

    `bodies` are the kernel's functions, for custom ops whose body the model does not give.
    """
    scale = fabric.width / 32
    stages = sum(max((t.latency for t in u.ops.values()), default=1) - 1 for u in fabric.units)
    registers = sum(signal.clocked for signal in fabric.signals)
    inputs = sum(len(signal.inputs) for signal in fabric.signals if signal.role != "output")
    inputs += sum(len(port) + 1 for unit in fabric.units for port in _ports(fabric, unit))
    # Each port has a path for an address, and one each way for data, to each bank.
    crossings = 3 * len(fabric.memory.ports) * (fabric.memory.banks or len(fabric.memory.ports))
    return {
        "units": sum(unit_gates(fabric, prices, unit, bodies) for unit in fabric.units),
        "registers": (registers + stages) * prices.flip_flops * scale,
        "multiplexers": inputs * prices.mux_input * scale,
        "contexts": fabric.contexts * _context_bits(fabric) / 32 * prices.sram_word,
        "scratchpad": (fabric.memory.size or needed_bytes) / 4 * prices.sram_word
        + crossings * prices.mux_input * scale,
    }


def unit_gates(
    fabric: Fabric, prices: Area, unit: Unit, bodies: Mapping[str, Body] = _NO_BODIES
) -> float:
    """A unit's control and datapaths, without its registers and multiplexers."""
    gates = prices.control
    gates += sum(datapath_gates(prices, name, unit.ops, fabric.width) for name in CIRCUITS)
    if unit.has_memory:
        # Each level of an address generator has a counter and an accumulator.
        gates += fabric.stream_depth * prices.generator_level * fabric.width / 32
    for name in unit.ops:
        if name in prices.ops:
            gates += prices.ops[name]
        elif name not in OPS:
            gates += _custom_op(fabric, prices, name, fabric.bodies.get(name) or bodies.get(name))
    return gates


def _custom_op(fabric: Fabric, prices: Area, name: str, body: Body | None) -> float:
    """Its result is one more input of the multiplexer over the unit's datapaths."""
    scale = fabric.width / 32
    if name in fabric.compounds:
        steps = parse_pattern(fabric.compounds[name]).steps
        gates = sum(op_gates(prices, step.op, fabric.width) for step in steps)
    elif body is not None:
        gates = body_gates(prices, body)
    else:
        return prices.custom * scale
    return gates + prices.mux_input * scale


def _ports(fabric: Fabric, unit: Unit) -> list[tuple[int, ...]]:
    """The signals that each operand and the predicate can read."""
    return [unit.readable(port) for port in (*range(fabric.operands), PREDICATE)]


def _context_bits(fabric: Fabric) -> int:
    """Choices, instructions, immediates, initial values, steps, and the last result."""
    choices = sum(len(s.inputs).bit_length() for s in fabric.signals if s.role != "output")
    initials = max(fabric.initial_values, 1)
    words = (fabric.operands + 1) * (1 + initials) + 1
    total = choices
    for unit in fabric.units:
        total += _INSTRUCTION_BITS + fabric.width * words
        total += sum(
            len(port).bit_length() + initials.bit_length() for port in _ports(fabric, unit)
        )
        if unit.has_memory:
            total += fabric.width * 3 * fabric.stream_depth
    return total
