"""Smaller versions of a design, without what its workload's mappings leave unused.

The mappings show that the graphs fit the smaller array, but not that the compiler finds them
again. So a trimmed design is only a proposal, and is mapped and run anew like any other.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cgra.digraph import Digraph
from cgra.explore.design import DesignProposal, MeasuredDesign
from cgra.explore.editing import class_of, edited, is_pinned, layout_keys, layout_of, model_data
from cgra.explore.figures import CYCLES
from cgra.explore.plan import ExplorePlan, TrimKind
from cgra.models.equipment import equipment
from cgra.models.fabric import Pe
from cgra.models.grid import links, topology_links
from cgra.models.pattern import parse_pattern
from cgra.models.schema import Model

# The search over schedules goes by estimates that are above what its graphs take in the end. With
# no more contexts or bytes than those take, it would not find them again.
_HEADROOM = 2
# A trimmed design that cannot run a kernel counts as so many times slower.
_FAILED = 2.0
# Lowering may put a copy anywhere, and one costs next to nothing.
_COPIES = ("mov", "phi")
# A link that carries less than this share of the mean is one that routes can do without.
_SELDOM = 0.25
_KIND = "registers_"


def trimmed(design: MeasuredDesign, plan: ExplorePlan) -> Iterator[DesignProposal]:
    """With all that the file allows taken away, then all but one kind, and then one alone."""
    but_one = (tuple(other for other in plan.trim if other != kind) for kind in plan.trim)
    for kinds in dict.fromkeys([plan.trim, *but_one, *((kind,) for kind in plan.trim)]):
        model, done = _without(design, plan, kinds)
        if done:
            origin = f"{design.name}, trimmed of {', '.join(done)}"
            yield DesignProposal(model, origin, design.proposal.parameters, design, tuple(done))


def expected_slowdown(proposal: DesignProposal, designs: Sequence[MeasuredDesign]) -> float:
    """By what the same kinds of trimming have cost so far.

    The kinds of one trim share its slowdown evenly, and a kind is cleared by any trim with it that
    went well.
    """
    blames = defaultdict[TrimKind, list[float]](list)
    for design in designs:
        if (parent := design.proposal.parent) and design.proposal.trims:
            slowdown = _FAILED if design.fault else design.figures[CYCLES] / parent.figures[CYCLES]
            for kind in design.proposal.trims:
                blames[kind].append(max(slowdown, 1) ** (1 / len(design.proposal.trims)))
    return math.prod(min(blames[kind], default=1) for kind in proposal.trims)


def _without(
    design: MeasuredDesign, plan: ExplorePlan, kinds: Sequence[TrimKind]
) -> tuple[Model, list[TrimKind]]:
    model = design.model
    done = []
    for kind in kinds:
        keys = _TRIMS[kind](model, design, plan)
        if keys and (smaller := edited(model, keys)) and smaller != model:
            model = smaller
            done.append(kind)
    return model, done


def _ops(model: Model, design: MeasuredDesign, plan: ExplorePlan) -> dict[str, Any]:
    """Those that no graph has, neither in the end nor at -O1."""
    used = {*_COPIES, *plan.kept_ops, *design.needed_ops}
    for demand in design.demands.values():
        used.update(op for _, op in demand.units)
    layout = layout_of(model)
    kept = {op: sites for op, sites in layout.items() if op in used or is_pinned(plan, op)}
    return {} if kept == layout else layout_keys(model, kept, {})


def _units(model: Model, design: MeasuredDesign, plan: ExplorePlan) -> dict[str, Any]:
    """Each class leaves the PEs on which no mapping has an op of it."""
    busy = defaultdict[str, set[Pe]](set)
    for demand in design.demands.values():
        for pe, op in demand.units:
            busy[class_of(op)].add(pe)
    layout = layout_of(model)
    # The search over schedules counts a compound op's steps on the plain units.
    patterns = [parse_pattern(op.pattern) for op in model.custom_ops.values() if op and op.pattern]
    staying = {"int", *(class_of(step.op) for pattern in patterns for step in pattern.steps)}
    kept = dict(layout)
    for op, sites in layout.items():
        if class_of(op) not in staying and op not in plan.kept_ops and not is_pinned(plan, op):
            kept[op] = sites._replace(
                pes=sites.pes & busy[class_of(op)] or frozenset([min(sites.pes)])
            )
    return {} if kept == layout else layout_keys(model, kept, {})


def _links(model: Model, design: MeasuredDesign, plan: ExplorePlan) -> dict[str, Any]:
    traffic = Counter[tuple[Pe, Pe]]()
    for demand in design.demands.values():
        traffic.update({(start, end): count for start, end, count in demand.links})
    if not traffic or plan.fixes("links") or plan.fixes("topology"):
        return {}
    there = links(model)
    seldom = _SELDOM * traffic.total() / len(there)
    idle = [ends for ends in topology_links(model) if ends in there and traffic[ends] < seldom]
    # A link goes only if another way is left, so every PE still reaches those that it did.
    kept = list(there)
    removed = []
    for start, end in sorted(idle, key=traffic.__getitem__):
        others = [ends for ends in kept if ends != (start, end)]
        if start in Digraph([start, end], others).reaching(end):
            kept = others
            removed.append({"from": list(start), "to": list(end), "one_way": True})
    changes = model_data(model).get("links", {})
    return {"links": changes | {"remove": [*changes.get("remove", []), *removed]}}


def _registers(model: Model, design: MeasuredDesign, plan: ExplorePlan) -> dict[str, Any]:
    """Each PE keeps as many as it ever holds at once."""
    if plan.fixes("registers") or plan.fixes("kinds"):
        return {}
    held = Counter[Pe]()
    for demand in design.demands.values():
        held |= Counter(dict(demand.registers))
    sites = defaultdict[int, list[list[int]]](list)
    for pe, has in equipment(model).items():
        if (needed := min(held[pe], has.registers)) != model.registers:
            sites[needed].append(list(pe))
    kinds = model_data(model).get("kinds", {})
    own = {name: kind for name, kind in kinds.items() if not name.startswith(_KIND)}
    fewer = {f"{_KIND}{count}": {"at": sites[count], "registers": count} for count in sorted(sites)}
    return {"kinds": own | fewer}


def _memories(model: Model, design: MeasuredDesign, plan: ExplorePlan) -> dict[str, Any]:
    """The contexts, the initial values in each, and the scratchpad."""
    demands = design.demands.values()
    needed = {
        "contexts": _HEADROOM * max(demand.contexts for demand in demands),
        "initial_values": max(1, *(demand.initial_values for demand in demands)),
    }
    keys: dict[str, Any] = {
        key: min(value, getattr(model, key)) for key, value in needed.items() if not plan.fixes(key)
    }
    peak = _HEADROOM * max(demand.peak_bytes for demand in demands)
    if model.memory.size and peak and not plan.fixes("memory.size"):
        size = min(1 << (peak - 1).bit_length(), model.memory.size)
        keys["memory"] = model_data(model)["memory"] | {"size": size}
    return keys


_TRIMS: Mapping[TrimKind, Callable[[Model, MeasuredDesign, ExplorePlan], dict[str, Any]]] = {
    "ops": _ops,
    "units": _units,
    "links": _links,
    "registers": _registers,
    "memories": _memories,
}
