"""What a pass is, and what it can see besides its graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import Dependences, is_access, may_share, orders
from cgra.dfg.graph import Dfg, Node, Order
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import effect
from cgra.dfg.types import is_float
from cgra.digraph import Digraph
from cgra.lower.lowering import lower
from cgra.mapper.answer import Bounds
from cgra.mapper.bounds.mii import find_bounds
from cgra.models.fabric import Fabric


class SkipError(Exception):
    """The pass does not apply to this loop, for a reason that the user should hear."""


class PassContext:
    """What a pass can see: the model, and analyses of its graph, each computed on first use."""

    def __init__(self, dfg: Dfg, fabric: Fabric, reorder_floats: bool = False) -> None:
        self.dfg = dfg
        self.fabric = fabric
        self.reorder_floats = reorder_floats
        # Whether the pass has asked to regroup a floating-point op.
        self.wanted_reordering = False

    def may_regroup(self, code: Opcode) -> bool:
        """Whether the user allows a chain of this op to be computed in another order.

        Ask just before regrouping, since the result then reports a new floating-point order.
        Regrouping a float minimum changes at most the sign of a zero, but that is a bit too.
        """
        self.wanted_reordering |= is_float(code.type)
        return self.reorder_floats or not is_float(code.type)

    def of(self, dfg: Dfg) -> "PassContext":
        """For a pass that works in several steps, the analyses of the graph that it has got to."""
        return self if dfg == self.dfg else PassContext(dfg, self.fabric, self.reorder_floats)

    @cached_property
    def affine(self) -> Affine:
        return Affine(self.dfg)

    @cached_property
    def dependences(self) -> Dependences:
        return Dependences(self.dfg)

    @cached_property
    def orders(self) -> tuple[Order, ...]:
        """The loads and stores that may meet, and at what distance."""
        return orders(self.dfg)

    @cached_property
    def bounds(self) -> Bounds:
        return find_bounds(lower(self.dfg, self.fabric), self.fabric)

    @cached_property
    def cycles(self) -> Mapping[str, int]:
        """A number for each node on a recurrence of data. Nodes that feed one another share one."""
        graph = Digraph(edges=((edge.source, edge.target) for edge in self.dfg.edges()))
        return {name: number for number, members in enumerate(graph.cycles()) for name in members}

    @cached_property
    def users(self) -> Mapping[str, list[Node]]:
        """The nodes that read each node, once for each input."""
        found: dict[str, list[Node]] = {node.name: [] for node in self.dfg.nodes}
        for edge in self.dfg.edges():
            found[edge.source].append(self.dfg.by_name[edge.target])
        return found

    @cached_property
    def _results(self) -> frozenset[str]:
        """The nodes that the host reads, and the exit."""
        sources = [self.dfg.exit, *(out.value.source for out in self.dfg.live_outs)]
        return frozenset(source for source in sources if isinstance(source, str))

    def is_result(self, name: str) -> bool:
        return name in self._results

    def has_one_use(self, name: str) -> bool:
        return len(self.users[name]) == 1 and name not in self._results

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {node.name: at for at, node in enumerate(self.dfg.nodes)}

    def accesses_between(self, first: Node, last: Node) -> list[Node]:
        nodes = self.dfg.nodes[self.positions[first.name] + 1 : self.positions[last.name]]
        return list(filter(is_access, nodes))

    def may_change(self, load: Node) -> bool:
        """Whether any store of the loop may go to the object that the load reads."""
        stores = (node for node in self.dfg.nodes if effect(node.opcode) == "writes")
        return any(may_share(self.dfg, load, store) for store in stores)

    def clobbered(self, since: Node, load: Node) -> bool:
        """Whether a store between two nodes of one iteration may change what the load reads."""
        if not self.may_change(load):
            return False
        between = self.accesses_between(since, load)
        stores = (node for node in between if effect(node.opcode) == "writes")
        return any(self.dependences.distance(store, load) == 0 for store in stores)

    def latency(self, op: str) -> int:
        """On the fastest unit. An op that lowering will replace counts as one cycle."""
        units = self.fabric.units_with.get(op, ())
        return min((self.fabric.units[unit].ops[op].latency for unit in units), default=1)


class Pass(Protocol):
    """A rewrite of a graph, written as a frozen dataclass whose fields are its options."""

    def run(self, dfg: Dfg, context: PassContext) -> Dfg: ...


@dataclass(frozen=True)
class Regional:
    """A pass whose changes can be made one by one. `at` names a region by one of its nodes."""

    at: str = field(default="", kw_only=True)

    def regions(self, dfg: Dfg, context: PassContext) -> list[str]:
        raise NotImplementedError

    def covers(self, region: str) -> bool:
        return self.at in ("", region)
