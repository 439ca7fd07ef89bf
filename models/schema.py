"""A model's YAML: every key, its type and its default."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from cgra.limits import (
    MAX_CHANNELS,
    MAX_CONTEXTS,
    MAX_DISTANCE,
    MAX_GRID_SIDE,
    MAX_LATENCY,
    MAX_REGISTERS,
)
from cgra.models.body_text import parse_body
from cgra.models.coefficients import Area, Energy
from cgra.models.fabric import MAX_OPERANDS
from cgra.models.hosts.load import bundled_host
from cgra.models.hosts.schema import HostKey
from cgra.models.pattern import parse_pattern
from cgra.sections import AnyCase, Section

CLASSES = ("int", "mul", "wide_mul", "div", "float", "memory")

# Each class of packed ops, and the class whose place and timing it has by default.
PACKED_CLASSES = {"packed": "int", "packed_mul": "mul"}

Count = Annotated[StrictInt, Field(ge=0)]
Positive = Annotated[StrictInt, Field(ge=1)]
Side = Annotated[StrictInt, Field(ge=1, le=MAX_GRID_SIDE)]
Latency = Annotated[StrictInt, Field(ge=1, le=MAX_LATENCY)]
Delay = Annotated[StrictInt, Field(ge=0, le=MAX_LATENCY)]
Channels = Annotated[StrictInt, Field(ge=1, le=MAX_CHANNELS)]
Registers = Annotated[StrictInt, Field(ge=0, le=MAX_REGISTERS)]
Ports = Annotated[StrictInt, Field(ge=1, le=MAX_REGISTERS)]
Position = tuple[Count, Count]
Region = Annotated[
    Literal["all", "none", "left", "right", "top", "bottom", "border", "corners", "even", "odd"],
    AnyCase,
]


def _one_or_many(value: object) -> object:
    is_pair = isinstance(value, list | tuple) and [type(item) for item in value] == [int, int]
    return [value] if is_pair else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _listed_number(value: object) -> object:
    return [value] if isinstance(value, int) else value


def _checked_pattern(text: str) -> str:
    parse_pattern(text)
    return text


def _checked_body(text: str) -> str:
    parse_body(text)
    return text


Where = Annotated[Region | list[Position | Region], BeforeValidator(_one_or_many)]
Sources = Annotated[list[str], BeforeValidator(_listed)]
RuleName = Annotated[Literal["no-pass-after-result", "no-read-while-write"], AnyCase]


class OpTiming(Section):
    """How long an op takes."""

    latency: Latency | None = None
    """Cycles from issue until the result can be read. 1 unless the op's class says otherwise."""
    pipelined: StrictBool | None = None
    """If false, the unit issues nothing else until the op is done."""


class OpEntry(OpTiming):
    """Where an op or a class of ops is, and how long it takes."""

    at: Where | None = None
    """The PEs that have it: a region, or a list of regions and [row, col]. By default, all."""


class CustomOp(OpEntry):
    """An op of the model's own: a compound of built-in ops, a body, or a kernel's function."""

    pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = None
    """Ops that `fuse` replaces. The kernel gives their types."""
    body: Annotated[str, AfterValidator(_checked_body)] | None = None
    """What the op computes, in typed steps. With neither, the kernel's function says so."""


class OpName(Section):
    """What an op is called in an exported graph. The first entry that matches wins."""

    op: str
    name: str
    condition: str | None = None
    """A compare's predicate, such as slt."""
    flags: list[str] = []
    """LLVM flags that the op must have."""
    lhs: int | float | None = None
    """A constant that the first operand must be."""
    rhs: int | float | None = None


class Ends(Section):
    """The two PEs that a link joins."""

    model_config = ConfigDict(serialize_by_alias=True)

    source: Position = Field(alias="from")
    to: Position
    one_way: StrictBool = False


class Link(Ends):
    """A link that is added to the topology's."""

    delay: Delay | None = None
    """Extra cycles. By default, the model's `link_delay`."""
    channels: Channels | None = None


class Links(Section):
    """Changes to the topology's links. An added link replaces one that is there."""

    remove: list[Ends] = []
    add: list[Link] = []


class Buses(Section):
    """A bus takes one value per cycle from a PE of its row or column to all the others."""

    per_row: Annotated[StrictInt, Field(ge=0, le=MAX_CHANNELS)] = 0
    per_col: Annotated[StrictInt, Field(ge=0, le=MAX_CHANNELS)] = 0


class RegisterFile(Section):
    """The ports and the behaviour of a register file."""

    read_ports: Ports | None = None
    """Values read per cycle. By default, any number."""
    write_ports: Ports | None = None
    rotating: StrictBool = False
    """Every value moves on to the next register once per II."""


class SharedFile(RegisterFile):
    """A register file that several PEs use."""

    at: Where = "all"
    """The PEs that read and write it."""
    registers: Ports


class NamedRegister(Section):
    """A register of a PE that is drawn. A plain list stands for its sources."""

    model_config = ConfigDict(serialize_by_alias=True)

    sources: Sources = Field(alias="from")
    holds: StrictBool = True
    """If false, a value stays for one cycle."""


class UnitSources(Section):
    """What a unit's inputs can read. A plain list stands for `all`."""

    all: Sources = []
    """For each input that is not listed by itself."""
    first: Sources | None = None
    second: Sources | None = None
    third: Sources | None = None
    predicate: Sources | None = None

    def by_port(self, operands: int) -> list[list[str]]:
        """For each operand, and last for the predicate."""
        own = [*(self.first, self.second, self.third)[:operands], self.predicate]
        return [self.all if sources is None else sources for sources in own]


class Inside(Section):
    """A PE drawn part by part. Each part lists the sources of its multiplexer."""

    registers: dict[str, NamedRegister | Sources] = {}
    wires: dict[str, Sources] = {}
    """Ports and multiplexers, each of which carries one value per cycle."""
    outputs: dict[str, Sources] = {}
    """What drives the links, the buses and the register files."""
    unit: UnitSources | Sources
    conflicts: list[tuple[str, str]] = []
    """Pairs of wires or registers that cannot both take a value in one cycle."""

    @cached_property
    def named_registers(self) -> dict[str, NamedRegister]:
        return {
            name: entry
            if isinstance(entry, NamedRegister)
            else NamedRegister.model_validate({"from": entry})
            for name, entry in self.registers.items()
        }

    @cached_property
    def unit_sources(self) -> UnitSources:
        return UnitSources(all=self.unit) if isinstance(self.unit, list) else self.unit


class PeKind(Section):
    """PEs that differ from the rest. Of two kinds on one PE, the later wins."""

    at: Where
    ops: dict[str, OpTiming | None] = {}
    """Classes and ops that these PEs have too, or have with another timing."""
    without: list[str] = []
    """Classes and ops that these PEs lack."""
    registers: Registers | None = None
    register_file: RegisterFile | None = None
    output_holds: StrictBool | None = None
    pe: Inside | None = None


class MemorySystem(Section):
    """The scratchpad, its banks and its ports."""

    size: Positive | None = None
    """The scratchpad's bytes. By default, any data fits."""
    port_per: Annotated[Literal["pe", "row", "col", "array"], AnyCase] = "pe"
    """Which PEs share a port that takes one load or store per cycle."""
    banks: Annotated[StrictInt, Field(ge=1, le=256)] | None = None
    """Each serves one word per cycle. By default, accesses never conflict."""
    bank_bytes: Literal[1, 2, 4, 8, 16, 32, 64] = 4
    """The bytes of a bank's word. An access takes every word that it touches."""
    unaligned: StrictBool = True
    """If false, the address of an access must be a multiple of its bytes."""


class LaunchCosts(Section):
    """The cycles that starting a loop and moving its data take."""

    launch: Count = 8
    """Cycles per launch."""
    configure_per_context: Count = 16
    """Cycles per context to load a loop's configuration."""
    switch: Count = 8
    """Cycles to go back to a loop whose configuration is still loaded."""
    dma_setup: Count = 0
    """Cycles per transfer."""
    dma_bytes_per_cycle: Positive | None = None
    """By default, data is in place already."""
    dma_overlap: StrictBool = False
    """Whether DMA runs while the array computes."""


class Sequencer(Section):
    """The control of an array that follows a program counter, with no stage predicates.

    Its programs have their own set-up, prologue and epilogue, all within `contexts` instructions.
    """

    encoding: Annotated[Literal["openedge"], AnyCase]
    """The layout of a PE's instruction word."""
    least_instructions: Positive = 1
    """The shortest program that the array can load."""
    start_cycles: Count = 0
    """Cycles of a run before its first instruction."""
    stalls: dict[str, Latency] = {}
    """Ops that hold up the whole array, each with the cycles that its instruction then takes."""
    bus: Annotated[Literal["shared", "per-col"], AnyCase] = "shared"
    """An instruction takes a cycle more for each access: of all, or of its busiest column."""
    selects: Annotated[Literal["flags"], AnyCase] = "flags"
    """A select tests whether its own or a neighbour's output is negative, or zero."""
    access_bytes: Literal[4] = 4
    """Every access moves so many aligned bytes. Narrower data is shifted and merged."""
    stream_steps: Annotated[Literal["any", "word"], AnyCase] = "any"
    """The steps at which a loop may use a column's post-incrementing pointers."""
    load_cycles: Count = 0
    """Cycles to load a program, besides those for each instruction."""
    write_cycles: Count = 0
    """The host's cycles to write one PE's instruction word before a load."""


class Model(Section):
    """A coarse-grained reconfigurable array."""

    format: Literal[1] = 1
    extends: str | None = None
    """A bundled model's name or a file. State only what differs from it."""
    name: str = "custom"
    description: str = ""
    rows: Side
    cols: Side
    width: Annotated[StrictInt, Field(ge=8, le=64)] = 64
    """The datapath's bits."""
    lanes: Annotated[list[Literal[8, 16]], BeforeValidator(_listed_number)] = []
    """The sub-word widths that a unit can work on side by side."""
    contexts: Annotated[StrictInt, Field(ge=1, le=MAX_CONTEXTS)] = 32
    """The largest II; with a sequencer, the longest program."""
    resident_configurations: StrictBool = True
    """Loops whose contexts fit together stay loaded. If false, the array holds one at a time."""
    topology: Annotated[Literal["mesh", "torus", "diagonal", "one-hop", "none"], AnyCase] = "mesh"
    routing: Annotated[Literal["network", "none"], AnyCase] = "network"
    """With none, a PE reads its neighbours' outputs, and a move takes a PE's slot."""
    channels: Channels = 1
    """Values that a link carries per cycle, in each direction."""
    link_delay: Delay = 0
    """Extra cycles on every link."""
    max_hops: Positive | Annotated[Literal["unlimited"], AnyCase] = 1
    """Links that a value can cross in one cycle."""
    links: Links = Links()
    buses: Buses = Buses()
    ops: dict[str, OpEntry | None]
    """By class (int, mul, div, float, memory) or by single op. The single op wins."""
    custom_ops: dict[str, CustomOp | None] = {}
    op_names: list[OpName] = []
    registers: Registers = 4
    """Per PE."""
    register_file: RegisterFile = RegisterFile()
    shared_files: dict[str, SharedFile] = {}
    output_holds: StrictBool = False
    """A result stays in the PE's output until its next op, and not just for one cycle."""
    pe: Inside | None = None
    """The PE's inside, in place of the standard one in which everything reaches everything."""
    rules: Annotated[list[RuleName], BeforeValidator(_listed)] = []
    """What links and registers cannot do in neighbouring or equal cycles."""
    kinds: dict[str, PeKind] = {}
    disabled: Where = "none"
    """PEs that are not there: they neither compute nor pass values on."""
    operands: Annotated[StrictInt, Field(ge=2, le=MAX_OPERANDS)] = MAX_OPERANDS
    """The data inputs of a unit, beside the predicate."""
    immediates: Annotated[StrictInt, Field(ge=0, le=MAX_OPERANDS + 1)] = 2
    """How many inputs of an op may be constants or live-ins."""
    immediate_bits: Annotated[StrictInt, Field(ge=1, le=64)] | None = None
    """An immediate's signed bits. By default, the datapath's."""
    initial_values: Annotated[StrictInt, Field(ge=0, le=MAX_DISTANCE)] = 4
    """First iterations for which an input can take a preset value. With 0, phis are ops."""
    loop_counter: StrictBool = True
    """If false, the loop's counter and compare are ops."""
    stream_depth: Annotated[StrictInt, Field(ge=0, le=8)] = 0
    """Above 0, address generators of so many levels give every address."""
    conditionals: StrictBool = True
    carried_dependences: StrictBool = True
    sequencer: Sequencer | None = None
    """With it, the array runs whole programs with branches, in the host's memory."""
    memory: MemorySystem = MemorySystem()
    host: HostKey = Field(default_factory=lambda: bundled_host("rv64"))
    """A bundled host's name, a file or a table. By default cv32e40p, and rv64 above 32 bits."""
    costs: LaunchCosts = LaunchCosts()
    clock_mhz: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The clock of array and host. With it, results give time and throughput too."""
    energy: Energy = Energy()
    area: Area = Area()
