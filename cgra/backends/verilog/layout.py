"""Where each part of a configuration goes in the array. It follows from the fabric alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cgra.backends.verilog.syntax import choice_bits
from cgra.dfg.ops.table import OPS
from cgra.models.fabric import PREDICATE, Fabric, Pe, Unit
from cgra.models.pattern import parse_pattern
from cgra.sim.trace import identifier

STAGE_BITS = 12
COUNT_BITS = 48
ADDRESS_BITS = 48
DATA_BITS = 64
TYPES = {"result_bits": 7, "operand_bits": 7, "condition": 5}

INPUTS = ("a", "b", "c", "predicate")
# What a unit does besides the model's ops: nothing, and passing on a routed value.
IDLE, MOVE = "(idle)", "(move)"

# The words of block 0, as cgra_control.v has them, and then one for each level of a nest.
LAST_CONTEXT, END_STAGE, END_CONTEXT, EXIT_CHOICE, EXIT_STAGE, EXIT_CONTEXT, LAST_ITERATION = range(
    7
)
LAST_INDEX = 0x100
# The words of a PE's block are in pages: the context word, each input's constants, the steps.
PAGE = 0x1000
STEPS_PAGE = len(INPUTS) + 1


def address(block: int, context: int, word: int) -> int:
    return block << 32 | context << 16 | word


class BitField(NamedTuple):
    """Where a field lies in a context word."""

    offset: int
    bits: int


@dataclass(frozen=True)
class Tile:
    """What is at one place in the grid: signals, perhaps a unit, and their context word."""

    number: int
    pe: Pe
    unit: int | None
    signals: tuple[int, ...]
    fields: Mapping[str, BitField]

    @property
    def name(self) -> str:
        return f"pe_{self.pe[0]}_{self.pe[1]}"

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields.values())


class BitstreamLayout:
    """The numbers of a fabric's ops and the fields of its context words."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self.context_bits = choice_bits(fabric.contexts)
        # The inputs that a unit has, each with its port.
        self.inputs = {name: port for port, name in enumerate(INPUTS[: fabric.operands])}
        self.inputs["predicate"] = PREDICATE
        self.slots = 1 + max(fabric.initial_values, 1)
        self.slot_bits = choice_bits(self.slots)
        self.ops = (IDLE, MOVE, *OPS, *sorted(fabric.units_with.keys() - OPS.keys()))
        self.compounds = {name: parse_pattern(text) for name, text in fabric.compounds.items()}
        self.op_bits = choice_bits(len(self.ops))

    @cached_property
    def names(self) -> list[str]:
        """Each signal's name. Its role comes first, so it is no keyword and no name of ours."""
        plain = [f"{signal.role}__{identifier(signal.name)}" for signal in self.fabric.signals]
        first: dict[str, int] = {}
        return [n if first.setdefault(n, i) == i else f"{n}__{i}" for i, n in enumerate(plain)]

    def op_name(self, op: str) -> str:
        if op in (IDLE, MOVE):
            return identifier(op).upper()
        return f"OP_{op.upper()}" if op in OPS else f"OP{self.ops.index(op)}_{identifier(op)}"

    def op_parameter(self, op: str) -> str:
        return f"localparam [{self.op_bits - 1}:0] {self.op_name(op)} = {self.ops.index(op)};"

    def has_generator(self, unit: Unit) -> bool:
        return self.fabric.stream_depth > 0 and unit.has_memory

    @cached_property
    def ports(self) -> list[list[int]]:
        """The units at each memory port. One that the model gives no port has its own."""
        left = [index for index, unit in enumerate(self.fabric.units) if unit.has_memory]
        ports = []
        for port in (*self.fabric.memory.ports, *[(unit,) for unit in left]):
            ports.append([unit for unit in left if unit in port])
            left = [unit for unit in left if unit not in port]
        return [port for port in ports if port] or [[]]

    @cached_property
    def blocks(self) -> dict[Pe, Tile]:
        signals: dict[Pe, list[int]] = {}
        for index, signal in enumerate(self.fabric.signals):
            signals.setdefault(signal.pe, []).append(index)
        units = {unit.pe: index for index, unit in enumerate(self.fabric.units)}
        return {
            pe: Tile(number, pe, units.get(pe), tuple(here), self._fields(units.get(pe), here))
            for number, (pe, here) in enumerate(sorted(signals.items()), 1)
        }

    def block_of(self, unit: int) -> Tile:
        return self.blocks[self.fabric.units[unit].pe]

    def choice(self, signal: int) -> str:
        return f"choose_{self.names[signal]}"

    def _fields(self, unit: int | None, signals: list[int]) -> dict[str, BitField]:
        sizes = {} if unit is None else self.unit_fields(self.fabric.units[unit])
        for index in signals:
            if (signal := self.fabric.signals[index]).inputs and signal.role != "output":
                sizes[self.choice(index)] = choice_bits(len(signal.inputs) + 1)
        fields, offset = {}, 0
        for name, bits in sizes.items():
            fields[name] = BitField(offset, bits)
            offset += bits
        return fields

    def unit_fields(self, unit: Unit) -> dict[str, int]:
        sizes = {"op": self.op_bits, "stage": STAGE_BITS} | self.type_fields(unit)
        for name, port in self.inputs.items():
            sizes[f"{name}_choice"] = choice_bits(len(unit.readable(port)) + 1)
            sizes[f"{name}_initials"] = self.slot_bits
        return sizes | ({"generated": 1} if self.has_generator(unit) else {})

    def type_fields(self, unit: Unit) -> dict[str, int]:
        """The types of the op, and of each step of the unit's longest compound op."""
        return TYPES | max(map(self.step_fields, unit.ops), key=len, default={})

    def step_fields(self, op: str) -> dict[str, int]:
        steps = range(len(self.compounds[op].steps) if op in self.compounds else 0)
        return {f"step{step}_{name}": bits for step in steps for name, bits in TYPES.items()}
