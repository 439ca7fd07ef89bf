"""An estimate of a fabric's area from the resources that its Verilog has."""

from collections.abc import Mapping

from cgra.dfg.ops.table import OPS
from cgra.models.coefficients import Area
from cgra.models.fabric import PREDICATE, Fabric, Unit
from cgra.models.pattern import Pattern, parse_pattern

AREA_NOTE = (
    "estimate in NAND2 gates, calibrated against Yosys on the generated Verilog; floating-point "
    "and custom units may be behavioural there, so their area is assumed, as is that of SRAM"
)

# Of a context word: op, types, condition and stage.
_INSTRUCTION_BITS = 37
# The share of an integer datapath that one op alone takes. Assumed, not synthesised.
_ONE_INT_OP = 0.1


def estimate_area(fabric: Fabric, prices: Area, needed_bytes: int = 0) -> Mapping[str, float]:
    """Gates by part. A scratchpad of no stated size has the `needed_bytes` of a run."""
    scale = fabric.width / 32
    stages = sum(max((t.latency for t in u.ops.values()), default=1) - 1 for u in fabric.units)
    registers = sum(signal.clocked for signal in fabric.signals)
    inputs = sum(len(signal.inputs) for signal in fabric.signals if signal.role != "output")
    inputs += sum(len(port) + 1 for unit in fabric.units for port in _ports(fabric, unit))
    # Each port has a path for an address, and one each way for data, to each bank.
    crossings = 3 * len(fabric.memory.ports) * (fabric.memory.banks or len(fabric.memory.ports))
    return {
        "units": sum(_unit(fabric, prices, unit) for unit in fabric.units),
        "registers": (registers + stages) * prices.flip_flops * scale,
        "multiplexers": inputs * prices.mux_input * scale,
        "contexts": fabric.contexts * _context_bits(fabric) / 32 * prices.sram_word,
        "scratchpad": (fabric.memory.size or needed_bytes) / 4 * prices.sram_word
        + crossings * prices.mux_input * scale,
    }


def _unit(fabric: Fabric, prices: Area, unit: Unit) -> float:
    scale = fabric.width / 32
    classes = {OPS[name].op_class for name in unit.ops if name in OPS}
    # Each level of an address generator has a counter and an accumulator.
    generator = fabric.stream_depth * prices.generator_level * scale
    costs = {
        "int": prices.int * scale,
        "mul": prices.mul * scale**2,
        # The upper half has as many partial products as the lower, and needs the lower's carries.
        "wide_mul": prices.mul * scale**2 * (1 if "mul" in classes else 2),
        "div": prices.div * scale**2,
        "float": prices.float * scale**2,
        "memory": prices.memory * scale + generator,
        "packed": prices.packed * scale,
        "packed_mul": prices.packed_mul * scale,
    }

    def one_op(name: str) -> float:
        op = OPS[name]
        if op.made_of:
            return sum(map(one_op, op.made_of))
        return costs[op.op_class] * (_ONE_INT_OP if op.op_class == "int" else 1)

    def steps(term: Pattern | str | int) -> float:
        if not isinstance(term, Pattern):
            return 0
        return one_op(term.op) + sum(map(steps, term.operands))

    def extra(name: str) -> float:
        if name in fabric.compounds:
            return steps(parse_pattern(fabric.compounds[name]))
        return 0 if name in OPS else prices.custom * scale

    named = sum(prices.ops.get(name, extra(name)) for name in unit.ops)
    return prices.control + sum(costs[each] for each in sorted(classes)) + named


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
