"""A design that is proposed, and one that has been run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cgra.cost.area import estimate_area
from cgra.dfg.ops.table import OPS
from cgra.explore.demand import KernelDemand, saved_demand
from cgra.explore.figures import AREA, CYCLES, FIGURES, Aims, Figures, over_kernels
from cgra.explore.plan import TrimKind
from cgra.flow.formats.serial import digest, to_plain
from cgra.models.expand import expand
from cgra.models.fabric import Fabric
from cgra.models.schema import Model
from cgra.sweep.outcome import PointOutcome

# A value for each of a space's parameters.
Parameters = Mapping[str, Any]
_DOT_PRODUCTS = frozenset(("packed_dot", "packed_dot_sub"))


@dataclass(frozen=True, eq=False)
class DesignProposal:
    """A model that may be worth a run. `origin` says in words where it comes from.

    One that was trimmed or given links has its `parent`, and the kinds of `trims` that made it.
    """

    model: Model
    origin: str
    parameters: Parameters = field(default_factory=dict)
    parent: "MeasuredDesign | None" = None
    trims: tuple[TrimKind, ...] = ()

    @cached_property
    def key(self) -> str:
        return digest(to_plain(self.model))

    @cached_property
    def fabric(self) -> Fabric:
        return expand(self.model)

    def area(self, needed_bytes: int) -> Mapping[str, float]:
        return estimate_area(self.fabric, self.model.area, needed_bytes)


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredDesign:
    """A design on which every kernel of the workload was run. `outcomes` are by run.

    `plain_ops` are those that the kernels need on it as they are written.
    """

    number: int
    proposal: DesignProposal
    outcomes: Mapping[str, PointOutcome]
    weights: Mapping[str, float]
    plain_ops: frozenset[str]

    @property
    def model(self) -> Model:
        return self.proposal.model

    @property
    def name(self) -> str:
        return f"design-{self.number}"

    @cached_property
    def fault(self) -> str:
        """Why it has no figures, or else "". Every kernel has to match, with a known total."""
        for run, outcome in self.outcomes.items():
            if outcome.status != "match":
                return f"{run}: {outcome.status}: {outcome.reason}"
            if not outcome.has_totals:
                return f"{run}: no total is known: {outcome.text('uncosted_reason')}"
        return ""

    @cached_property
    def figures(self) -> Figures:
        if self.fault:
            return {}
        kernels = [figures_of(outcome) for outcome in self.outcomes.values()]
        return over_kernels(kernels, [self.weights[run] for run in self.outcomes])

    @cached_property
    def demands(self) -> Mapping[str, KernelDemand]:
        return {run: saved_demand(outcome) for run, outcome in self.outcomes.items()}

    @cached_property
    def stakes(self) -> Mapping[str, float]:
        """For each thing that holds loops back, the share of the workload's time that they take."""
        stakes = defaultdict[str, float](float)
        for run, demand in self.demands.items():
            if cycles := self.outcomes[run].figure(CYCLES):
                share = self.weights[run] / sum(self.weights.values()) / cycles
                for loop in demand.loops:
                    stakes["banks"] += share * loop.stalls
                    # As in `memory PEs, packed_dot PEs`.
                    for limit in loop.bound_by.split(", "):
                        stakes[limit] += share * loop.ii * loop.iterations
        return dict(stakes)

    @property
    def needed_ops(self) -> frozenset[str]:
        """A compound op's steps are among them."""
        ops = self.plain_ops.union(*(demand.ops for demand in self.demands.values()))
        # Packing asks for these before it starts, even if the graphs end up without them.
        if any(op in OPS and OPS[op].is_packed for op in ops):
            ops |= {"packed_shuffle"}
        return ops | _DOT_PRODUCTS if ops & _DOT_PRODUCTS else ops

    @property
    def needed_bytes(self) -> int:
        return max(int(each.figure("scratchpad_bytes") or 0) for each in self.outcomes.values())

    def __repr__(self) -> str:
        return f"<{self.name}: {self.fault or dict(self.figures)}>"


def figures_of(outcome: PointOutcome) -> dict[str, float]:
    cells = outcome.cells
    found = {name: cells.get(name) for name in (*FIGURES, "cpu_cycles")}
    # These are empty in a table where no loop ran.
    zeros = dict.fromkeys(("cycles", "energy_pj", AREA), 0.0)
    return zeros | {name: value for name, value in found.items() if isinstance(value, int | float)}


def unbeaten(designs: Sequence[MeasuredDesign], aims: Aims) -> list[MeasuredDesign]:
    """The Pareto front whatever the limits, the best first. Of equal designs, the earliest."""
    front: list[MeasuredDesign] = []
    sound = (design for design in designs if not design.fault)
    for design in sorted(sound, key=lambda design: aims.place(design.figures)):
        if not any(aims.beats(other.figures, design.figures) for other in front):
            front.append(design)
    return front


def front_of(designs: Sequence[MeasuredDesign], aims: Aims) -> list[MeasuredDesign]:
    """That of the designs within the limits."""
    return unbeaten([d for d in designs if not d.fault and not aims.excess(d.figures)], aims)


def nearest_of(designs: Sequence[MeasuredDesign], aims: Aims) -> MeasuredDesign | None:
    """The best within the limits, or else the one that misses them least."""
    sound = (design for design in designs if not design.fault)
    return min(sound, key=lambda d: (aims.excess(d.figures), aims.place(d.figures)), default=None)
