"""The dataflow graph of one loop, or of a nest that runs as one loop.

A graph means: for each iteration in turn, run the nodes in their order. So a node reads only
earlier nodes at distance 0, and loads and stores stand in the source's order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from cgra.dfg.control import ControlFlow
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.regions import MemoryRegion
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.types import Type
from cgra.dfg.upper_words import UPPER_WORD

# An unrolled loop that ends on a test has a one-bit live-out of this name and a number for each
# copy but the first. They tell which copies ran in the last iteration, and only serve to count.
COPY_RAN = "cgra.ran"
# An irregular nest has this live-out instead: how many iterations its innermost loop ran.
ITERATIONS_RAN = f"{COPY_RAN}.iterations"
# Live-outs whose names start so come last. The host reads them only between two pieces of a launch.
FOR_NEXT_PIECE = "cgra.piece."
NO_RESULT = (COPY_RAN, UPPER_WORD, FOR_NEXT_PIECE)


@dataclass(frozen=True)
class Counter:
    """A value that moves by a fixed step in each iteration.

    It is `start` plus, for each level of `Dfg.counts`, that level's index times its step.

    Lowering turns a counter into ops, except as an address on a model with address generators.
    """

    type: Type
    start: Scalar
    steps: tuple[Scalar, ...]


@dataclass(frozen=True)
class Operand:
    """The value of `source` (a node's name, or an immediate) `distance` iterations ago.

    Iteration i below the distance reads `initial[i]`. A structure-only graph has no initial values.
    """

    source: str | Scalar | Counter
    distance: int = 0
    initial: tuple[Scalar, ...] = ()


@dataclass(frozen=True)
class Node:
    """One op. Under a false predicate it gives 0, has no effect and raises no fault.

    `arrays` names what a load or store may touch; none means every object. `flags` are LLVM's
    `nsw`, `nuw`, `nneg`, `disjoint` and `exact`, which analyses may trust wherever the source
    uses the result. `place` is the source's `file:line`.
    """

    name: str
    opcode: Opcode
    operands: tuple[Operand, ...]
    predicate: Operand | None = None
    arrays: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    place: str = ""

    @property
    def inputs(self) -> tuple[Operand, ...]:
        """The operands, then the predicate."""
        return self.operands if self.predicate is None else (*self.operands, self.predicate)


@dataclass(frozen=True)
class Order:
    """A dependence between two memory accesses.

    `after` takes effect later than `before` did `distance` iterations ago. No data flows.
    """

    before: str
    after: str
    distance: int


@dataclass(frozen=True)
class MemoryObject:
    """The object that a pointer live-in points into.

    Arrays of different groups are taken as separate objects, and each launch checks that.
    `held` is what the host does to its elements round the launch, in the loop's place. That check
    counts it like an access of the graph's own. `contents` are the bytes of a small constant
    array, with which `fuse` finds a custom op's table. They are no part of the graph's text.
    """

    name: str
    pointer: LiveIn
    group: str
    held: Literal["", "reads", "writes"] = ""
    contents: bytes = field(default=b"", compare=False)


@dataclass(frozen=True)
class LiveOut:
    """A value that the loop hands back to the host.

    It is `value` in the last iteration. The host extends a narrower one to `type`, as `signed`.
    """

    name: str
    type: Type
    value: Operand
    signed: bool = False


# That wide values `fit` a word, or that a nest's `rows` are equally long.
Guess = Literal["", "fit", "rows"]


@dataclass(frozen=True)
class Assumption:
    """An `i1` that each launch checks. `text` says it in the user's words.

    `guess` marks those that a plan can give up apart from the others.
    """

    holds: Scalar
    text: str
    guess: Guess = ""


@dataclass(frozen=True)
class Promise:
    """The source's word that a loop may run as vectors, which nothing checks before a launch.

    No access meets one that stands after it in the body, in fewer than `safelen` iterations after
    that one. None sets no limit. `text` names the pragma and its place.
    """

    text: str
    safelen: int | None = None


class Edge(NamedTuple):
    """Node `source` feeds input number `input` of node `target`."""

    source: str
    target: str
    input: int
    distance: int


@dataclass(frozen=True)
class Dfg:
    """The dataflow graph of a loop.

    `counts` has the `i64` trip count, at least 1, of each level, outermost first.

    The loop ends after their product, or after the first iteration in which node `exit` gives
    true. With no counts only the exit ends it. Stores and live-outs wait for the exit test of
    the iteration before; that needs no entry in `orders`. `source_trips` counts the source's
    iterations per launch where they differ from the graph's. `host_addresses` is set where
    addresses pass through memory or integers, so that they cannot be translated at launch.
    A `structural` graph has only op names and edges: it can be mapped but not run. One that
    is `speculative` may be lowered on assumptions that valid input can break. Its user then
    lowers it again. A lowered graph has a `promise` only if its orders rest on it. One that is
    lowered for a scratchpad has the `regions` that a launch needs there.
    An irregular nest has its `control` flow until lowering has derived the orders from it.
    """

    name: str
    nodes: tuple[Node, ...]
    orders: tuple[Order, ...] = ()
    counts: tuple[Scalar, ...] = ()
    exit: str | None = None
    live_ins: tuple[LiveIn, ...] = ()
    live_outs: tuple[LiveOut, ...] = ()
    arrays: tuple[MemoryObject, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    source_trips: Scalar | None = None
    host_addresses: bool = False
    structural: bool = False
    speculative: bool = False
    promise: Promise | None = None
    regions: tuple[MemoryRegion, ...] = ()
    control: ControlFlow | None = None

    @cached_property
    def by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @property
    def results(self) -> tuple[LiveOut, ...]:
        """The live-outs that the host program takes. They come before any others."""
        return tuple(out for out in self.live_outs if not out.name.startswith(NO_RESULT))

    def uses(self) -> Iterator[Operand]:
        """Every input of a node, and every live-out's value."""
        yield from (operand for node in self.nodes for operand in node.inputs)
        yield from (out.value for out in self.live_outs)

    def edges(self) -> Iterator[Edge]:
        for node in self.nodes:
            for index, operand in enumerate(node.inputs):
                if isinstance(operand.source, str):
                    yield Edge(operand.source, node.name, index, operand.distance)
