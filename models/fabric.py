"""The resource graph of an array: all that mapper, checker, simulator and RTL know about it.

A *signal* is somewhere a value can be during a cycle, with a multiplexer over its `inputs`.
A wire shows its chosen input in the same cycle, and a register in the next. A signal has one
value per cycle, so links, buses and register ports are limited simply by being signals.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from cgra.dfg.ops.opcode import Body

Pe = tuple[int, int]
Role = Literal["result", "output", "link", "bus", "latch", "register", "port"]

MAX_OPERANDS = 3
PREDICATE = -1  # among a unit's ports
_CLOCKED = ("output", "latch", "register")


@dataclass(frozen=True)
class Claim:
    """What a signal takes up besides itself, which is how a rule between two signals is stated.

    A signal that has a value at t, selected from an input and not just kept, takes the fabric's
    exclusion of this index at t + `offset`. An exclusion bears one claim per context: any two
    collide, even for one value. A value is `own` if its op is on the signal's PE, however long it
    waited, and else `passing`. Only links, ports and registers outside a file have claims.
    """

    exclusion: int
    offset: int = 0
    values: Literal["all", "own", "passing"] = "all"


@dataclass(frozen=True)
class Signal:
    """Results, links, buses and ports are wires; outputs, latches and registers are clocked.

    With no input chosen, a signal that `holds` keeps its value and any other becomes 0. In a
    rotating file, keeping means taking the value of `rotates_from` when the last context ends.
    `inputs` never lists the signal itself. A result has no inputs, and an output only its
    unit's result. A link is at the PE that drives it and leads `to` another. Registers of one
    `file` are interchangeable.
    """

    name: str
    role: Role
    pe: Pe
    inputs: tuple[int, ...] = ()
    holds: bool = False
    rotates_from: int | None = None
    file: str = ""
    to: Pe | None = None
    claims: tuple[Claim, ...] = ()

    @property
    def clocked(self) -> bool:
        return self.role in _CLOCKED


@dataclass(frozen=True)
class Timing:
    """An op that is not pipelined keeps its unit from issuing for `latency` cycles."""

    latency: int = 1
    pipelined: bool = True


@dataclass(frozen=True)
class Unit:
    """The functional unit of a PE. Each operand and the predicate choose among `inputs`.

    An op issued at t is on the `result` wire at t + latency - 1 and in `output` a cycle later.
    A store takes neither, unless the output holds: then every op overwrites it. A unit that
    `moves` can pass a routed value from an input to its result, as a `mov` of latency 1.

    Where the operands are wired differently, `ports` has the part of `inputs` that each can read,
    and last the predicate's. A move goes through the first.
    """

    name: str
    pe: Pe
    ops: Mapping[str, Timing]
    inputs: tuple[int, ...]
    result: int
    output: int
    moves: bool = False
    ports: tuple[tuple[int, ...], ...] = ()

    def readable(self, port: int) -> tuple[int, ...]:
        """The signals that the operand at this position, or the `PREDICATE`, can read."""
        return self.ports[port] if self.ports else self.inputs

    @property
    def has_memory(self) -> bool:
        return "load" in self.ops or "store" in self.ops


@dataclass(frozen=True)
class Memory:
    """Each of `ports` lists the units that share it; it takes one load or store per cycle.

    Address a is in word `a // bank_bytes`, and word w in bank `w % banks`. An access needs every
    word that its bytes touch, a bank serves one word per cycle, and the whole array stalls until
    all are served. No `banks` means no conflicts, no `size` no limit. A load reads at issue, and
    a store is visible one cycle after issue. Without `unaligned`, an access faults unless its
    address is a multiple of its `alignment`.
    """

    ports: tuple[tuple[int, ...], ...]
    size: int | None = None
    banks: int | None = None
    bank_bytes: int = 4
    unaligned: bool = True

    def alignment(self, size: int) -> int:
        """For an access of so many bytes: the largest power of two that divides them."""
        return 1 if self.unaligned else size & -size


@dataclass(frozen=True)
class Costs:
    """Cycles outside the loop. Without a DMA rate, data is taken to be in place already."""

    launch: int = 8
    configure_per_context: int = 16
    dma_setup: int = 0
    dma_bytes_per_cycle: int | None = None
    switch: int = 8
    dma_overlap: bool = False


@dataclass(frozen=True)
class Sequencing:
    """How an array that follows a program counter spends its cycles.

    An instruction takes the most of 1, the `stalls` of its ops, and 1 + its accesses: all of them
    on a `shared_bus`, and else those of one column. The other fields are the model's keys.
    """

    least_instructions: int
    start_cycles: int
    stalls: Mapping[str, int]
    shared_bus: bool
    any_stream_step: bool
    load_cycles: int
    write_cycles: int


@dataclass(frozen=True)
class Fabric:
    """Units and signals are referred to by their index.

    `max_hops` limits the links that a value crosses in one cycle. An op may have `immediates`
    immediate inputs, each a constant that fits `immediate_bits` signed bits or, where that is
    the datapath's width, any scalar; `mov` and `phi` take one of any size. An input may have
    `initial_values` initial values; a `phi` always may have one. `stream_depth` is the number
    of levels of the address generators. Where it is above 0, they give every address.
    `compounds` maps an op's name to its pattern, such as `add(mul(a, b), c)`. A unit takes
    `operands` data inputs and a predicate. `exclusions` has, for each resource that signals
    claim, its rule in words. Several loops can stay loaded in `resident_contexts`, which is all
    the contexts, or 0 where the array holds one loop at a time. `lanes` are the bits of the
    lanes that its packed ops work on. `bodies` has the custom ops whose body the model gives.
    """

    name: str
    rows: int
    cols: int
    width: int
    contexts: int
    units: tuple[Unit, ...]
    signals: tuple[Signal, ...]
    memory: Memory
    costs: Costs = Costs()
    max_hops: int = 1
    immediates: int = 2
    immediate_bits: int = 64
    initial_values: int = 4
    loop_counter: bool = True
    stream_depth: int = 0
    conditionals: bool = True
    carried_dependences: bool = True
    compounds: Mapping[str, str] = field(default_factory=dict)
    operands: int = MAX_OPERANDS
    exclusions: tuple[str, ...] = ()
    resident_contexts: int = 0
    sequencer: Sequencing | None = None
    lanes: tuple[int, ...] = ()
    bodies: Mapping[str, Body] = field(default_factory=dict)

    @property
    def has_scratchpad(self) -> bool:
        """Whether the array works on copies of the host's data, and not on that data in place."""
        return bool(self.memory.size or self.costs.dma_bytes_per_cycle)

    @cached_property
    def units_with(self) -> Mapping[str, tuple[int, ...]]:
        """The units that have each op. An op that none has is absent."""
        found: dict[str, list[int]] = {}
        for index, unit in enumerate(self.units):
            for name in unit.ops:
                found.setdefault(name, []).append(index)
        return {name: tuple(units) for name, units in found.items()}
