"""Designs reduced to what pricing needs, so that thousands are priced in a second.

Building, checking and expanding a model takes as long as fifty prices. But many designs share their
grid of links and registers, and many PEs their ops. So `Sketcher` has the area estimate price each
such part once, and adds up the parts.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from cgra.cost.area import estimate_area
from cgra.explore.design import DesignProposal
from cgra.explore.editing import OpLayout, OpSites, class_of
from cgra.models.expand import expand
from cgra.models.fabric import Fabric, Memory, Pe, Timing
from cgra.models.schema import Model

_Ops = tuple[tuple[str, Timing], ...]


class ArrayFrame(NamedTuple):
    """A model's grid without its ops. `links` and `registers` are by PE, with its output."""

    model: Model
    fabric: Fabric
    links: float
    registers: float
    gates: float
    gates_per_context: float


@dataclass(frozen=True, eq=False)
class DesignSketch:
    """A frame with the PEs that have each op, the patterns of the compound ones, and memories."""

    frame: ArrayFrame
    sites: Mapping[str, frozenset[Pe]]
    compounds: Mapping[str, str]
    contexts: int
    memory: Memory
    area: float

    @property
    def pes(self) -> int:
        return len(self.frame.fabric.units)

    @cached_property
    def classes(self) -> frozenset[str]:
        return frozenset(map(class_of, self.sites))

    @cached_property
    def position(self) -> tuple[float, ...]:
        """Designs that lie near each other here go wrong alike. A step of 1 is a doubling."""
        ports = len(self.memory.ports)
        amounts = (
            self.frame.fabric.rows,
            self.frame.fabric.cols,
            self.pes**2,
            self.frame.links**2,
            self.frame.registers,
            self.contexts,
            1 + ports,
            self.memory.banks or 2 * ports + 1,
            math.sqrt(self.memory.size or 1),
            # This stands for all the shares of the PEs that ops have.
            1 + sum(map(len, set(self.sites.values()))),
            2 ** len(self.compounds),
        )
        return tuple(map(math.log2, amounts))


def frame_of(model: Model, whole: Fabric | None = None) -> ArrayFrame:
    whole = whole or expand(model)
    units = tuple(replace(unit, ops={}) for unit in whole.units)
    fabric = replace(whole, units=units, contexts=1, memory=Memory(()))
    parts = dict(estimate_area(fabric, model.area))
    per_context = parts.pop("contexts")
    roles = Counter(signal.role for signal in fabric.signals)
    links, registers = (1 + roles[role] / len(units) for role in ("link", "register"))
    return ArrayFrame(model, fabric, links, registers, sum(parts.values()), per_context)


def sketch_of(design: DesignProposal, needed_bytes: int) -> DesignSketch:
    fabric = design.fabric
    sites = {
        op: frozenset(fabric.units[index].pe for index in units)
        for op, units in fabric.units_with.items()
    }
    compounds = {name: text for name, text in fabric.compounds.items() if name in sites}
    area = sum(design.area(needed_bytes).values())
    frame = frame_of(design.model, fabric)
    return DesignSketch(frame, sites, compounds, fabric.contexts, fabric.memory, area)


class Sketcher:
    """Sketches designs that have one start, and so the same prices."""

    def __init__(self) -> None:
        self._gates: dict[tuple[object, ...], float] = {}

    def sketch(
        self,
        frame: ArrayFrame,
        layout: OpLayout,
        patterns: Mapping[str, str],
        contexts: int,
        memory: Memory,
        needed_bytes: int,
    ) -> DesignSketch:
        """The `memory` gets its ports here. `patterns` are of the ops that the frame lacks."""
        sites = {op: each.pes for op, each in layout.items()}
        compounds = {**frame.fabric.compounds, **patterns}
        compounds = {name: text for name, text in compounds.items() if name in sites}
        accessing = sites.get("load", frozenset()) | sites.get("store", frozenset())
        memory = replace(memory, ports=_ports(frame.model, accessing))
        area = frame.gates + contexts * frame.gates_per_context
        area += _gates(frame, needed_bytes, units=(), memory=memory)
        for ops, count in _equipment(layout).items():
            area += count * self._ops_gates(frame, ops, compounds, contexts)
        return DesignSketch(frame, sites, compounds, contexts, memory, area)

    def _ops_gates(
        self, frame: ArrayFrame, ops: _Ops, compounds: Mapping[str, str], contexts: int
    ) -> float:
        # Only address generators add to a context.
        key = frame.fabric.width, ops, frame.fabric.stream_depth and contexts
        if key not in self._gates:
            unit = frame.fabric.units[0]
            without, with_ops = (
                _gates(frame, 0, units=(each,), compounds=compounds, contexts=contexts)
                for each in (unit, replace(unit, ops=dict(ops)))
            )
            self._gates[key] = with_ops - without
        return self._gates[key]


def _gates(frame: ArrayFrame, needed_bytes: int, **parts: Any) -> float:
    """Of these parts of a fabric alone."""
    alone = {"signals": (), "contexts": 0, **parts}
    fabric = replace(frame.fabric, **alone)
    return sum(estimate_area(fabric, frame.model.area, needed_bytes).values())


def _equipment(layout: OpLayout) -> Counter[_Ops]:
    """How many PEs have each set of ops."""
    together = defaultdict[OpSites, _Ops](tuple)
    for op, sites in layout.items():
        together[sites] += ((op, sites.timing),)
    has = defaultdict[Pe, _Ops](tuple)
    for sites, ops in together.items():
        for pe in sites.pes:
            has[pe] += ops
    return Counter(has.values())


def _ports(model: Model, pes: frozenset[Pe]) -> tuple[tuple[int, ...], ...]:
    """Only their number is of use."""
    sharing = model.memory.port_per
    ports = {{"pe": pe, "row": pe[0], "col": pe[1], "array": 0}[sharing] for pe in pes}
    return ((),) * len(ports)
