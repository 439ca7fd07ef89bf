"""What a loop's launches did, and an estimate of the energy that it took.

The schedule is static, so every count follows from the configuration and the launches' totals,
whichever engine ran them. An op counts even where its predicate was false.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cgra.cost.body_area import STEP_GATES, table_gates
from cgra.cost.memories import scratchpad_word_pj
from cgra.cost.totals import LoopTotals
from cgra.dfg.ops.lookup import is_lookup
from cgra.dfg.ops.opcode import BodyStep, Opcode
from cgra.dfg.ops.table import OPS
from cgra.dfg.types import bits
from cgra.models.coefficients import Energy
from cgra.models.configuration import Configuration, Generator, Instruction, Read
from cgra.models.fabric import Fabric
from cgra.sim.banks import access_bytes, least_words
from cgra.sim.validate import inputs_of, is_access, takes_result, timing_of

# The models' prices are for words of this many bits.
PRICED_BITS = 32
# These have an array of adders, or work as one does, so they grow with the square of the width.
_QUADRATIC = ("mul", "div", "float_mul", "float_other")


@dataclass(frozen=True)
class Statistics:
    """What one loop did on the array, over all its launches.

    `ops` counts by name, `events` by kind, and `energy_pj` is split by where it goes.
    `unit_use` has, for each unit, the share of all cycles in which it was busy. `link_use` has
    the same for each link and bus, by its signal.
    """

    ops: Mapping[str, int]
    events: Mapping[str, int]
    unit_use: tuple[float, ...]
    link_use: Mapping[int, float]
    energy_pj: Mapping[str, float]

    @property
    def total_energy_pj(self) -> float:
        return sum(self.energy_pj.values())


def statistics(
    fabric: Fabric,
    configuration: Configuration,
    prices: Energy,
    totals: LoopTotals,
    scratchpad_bytes: int,
) -> Statistics:
    iterations = totals.array_iterations
    cycles = totals.cycles
    word_pj = scratchpad_word_pj(prices, scratchpad_bytes)
    instructions = [each for context in configuration.contexts for each in context.instructions]
    ops = Counter(each.opcode.name for each in instructions if each.name)
    events = {
        kind: count * iterations
        for kind, count in _per_iteration(fabric, configuration, instructions).items()
    }
    events["memory_words"] += totals.straddles
    events["context_reads"] = _fetches(totals, configuration.ii) * len(fabric.units)
    events["pe_cycles"] = cycles * len(fabric.units)
    share = iterations / cycles if cycles else 0.0
    return Statistics(
        ops={name: count * iterations for name, count in sorted(ops.items())},
        events=events,
        unit_use=tuple(busy * share for busy in _busy(fabric, instructions)),
        link_use={link: uses * share for link, uses in _link_uses(fabric, configuration).items()},
        energy_pj=_energy(prices, fabric, instructions, events, iterations, word_pj),
    )


def least_energy(
    fabric: Fabric,
    prices: Energy,
    opcodes: Sequence[Opcode],
    totals: LoopTotals,
    ii: int,
    scratchpad_bytes: int,
) -> float:
    """A lower bound for any mapping of these ops. It leaves out registers, links and moves."""
    word_pj = _bank_word_pj(fabric, scratchpad_word_pj(prices, scratchpad_bytes))

    def one(code: Opcode) -> float:
        if code.name in ("load", "store") and code.name not in prices.ops:
            return least_words(fabric.memory, access_bytes(code)) * word_pj
        return op_energy(prices, code)

    clock = totals.cycles * prices.pe_cycle * fabric.width / PRICED_BITS
    per_pe = clock + _fetches(totals, ii) * prices.context
    return totals.array_iterations * sum(map(one, opcodes)) + len(fabric.units) * per_pe


def _fetches(totals: LoopTotals, ii: int) -> int:
    """With one context, the word that a launch reads first stays where it is."""
    return totals.launches if ii <= 1 else totals.cycles - totals.stalls


def _per_iteration(
    fabric: Fabric, configuration: Configuration, instructions: list[Instruction]
) -> dict[str, int]:
    signals = fabric.signals
    choices = [
        (signals[signal], signals[source])
        for context in configuration.contexts
        for signal, source in context.choices.items()
        if signals[signal].role != "output"
    ]
    sources = [input.source for each in instructions for input in inputs_of(each)]
    read = [signals[source.signal] for source in sources if isinstance(source, Read)]
    results = sum(takes_result(fabric, each) for each in instructions)
    return {
        "ops": sum(bool(each.name) for each in instructions),
        "moves": sum(not each.name for each in instructions),
        "loads": sum(each.opcode.name == "load" for each in instructions),
        "stores": sum(each.opcode.name == "store" for each in instructions),
        "memory_words": sum(_words(fabric, each) for each in instructions if is_access(each)),
        "addresses": sum(isinstance(source, Generator) for source in sources),
        "register_reads": sum(each.clocked for each in (*read, *(s for _, s in choices))),
        "register_writes": results + sum(signal.clocked for signal, _ in choices),
        "link_transfers": sum(_link_uses(fabric, configuration).values()),
    }


def _words(fabric: Fabric, access: Instruction) -> int:
    return least_words(fabric.memory, access_bytes(access.opcode))


def _busy(fabric: Fabric, instructions: list[Instruction]) -> list[int]:
    busy = [0] * len(fabric.units)
    for each in instructions:
        timing = timing_of(fabric, each)
        busy[each.unit] += 1 if timing.pipelined else timing.latency
    return busy


def _link_uses(fabric: Fabric, configuration: Configuration) -> dict[int, int]:
    uses = Counter(signal for context in configuration.contexts for signal in context.choices)
    return {i: uses[i] for i, signal in enumerate(fabric.signals) if signal.role in ("link", "bus")}


def _energy(
    prices: Energy,
    fabric: Fabric,
    instructions: list[Instruction],
    events: Mapping[str, int],
    iterations: int,
    word_pj: float,
) -> dict[str, float]:
    scale = fabric.width / PRICED_BITS
    in_units = sum(op_energy(prices, each.opcode) for each in instructions if not is_access(each))
    accesses = events["register_reads"] + events["register_writes"]
    named = [each for each in instructions if is_access(each) and each.opcode.name in prices.ops]
    by_name = iterations * sum(prices.ops[each.opcode.name] for each in named)
    words = events["memory_words"] - iterations * sum(_words(fabric, each) for each in named)
    return {
        "compute": in_units * iterations + events["addresses"] * prices.int * scale,
        "memory": by_name + words * _bank_word_pj(fabric, word_pj),
        "registers": accesses * prices.register_access * scale,
        "links": events["link_transfers"] * prices.link * scale,
        "contexts": events["context_reads"] * prices.context,
        "idle": events["pe_cycles"] * prices.pe_cycle * scale,
    }


def _bank_word_pj(fabric: Fabric, word_pj: float) -> float:
    """An SRAM reads or writes a whole word, however few of its bytes are wanted."""
    # However many consecutive bytes a bank holds, it need be no wider than the datapath.
    return word_pj * min(8 * fabric.memory.bank_bytes, fabric.width) / PRICED_BITS


def op_energy(prices: Energy, code: Opcode) -> float:
    """Of an op that is no access. Adders grow with the width, multipliers with its square."""
    if code.name in prices.ops:
        return prices.ops[code.name]
    if code.body is not None:
        return sum(_step_energy(prices, step) for step in code.body.steps)
    op = OPS[code.name]
    if op.is_packed:
        return _packed_energy(prices, code)
    if op.made_of:
        return sum(op_energy(prices, replace(code, name=name)) for name in op.made_of)
    key = op.energy_class or ("float_other" if op.op_class == "float" else op.op_class)
    price: float = getattr(prices, key)
    scale = max(bits(code.type), bits(code.on)) / PRICED_BITS
    return price * (scale**2 if key in _QUADRATIC else scale)


def _step_energy(prices: Energy, step: BodyStep) -> float:
    """A table is logic, so it takes as much more than an adder as it has more gates."""
    if is_lookup(step):
        return prices.int * table_gates(step) / STEP_GATES["add"]
    return op_energy(prices, step.opcode)


def _packed_energy(prices: Energy, code: Opcode) -> float:
    """An integer op on the word, and in the multiplying class a product in each lane as well."""
    energy = prices.int * bits(code.type) / PRICED_BITS
    if OPS[code.name].op_class == "packed_mul":
        lanes = bits(code.type) // bits(code.on)
        energy += lanes * op_energy(prices, Opcode("mul", code.on, code.on))
    return energy
