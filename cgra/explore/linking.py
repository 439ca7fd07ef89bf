"""A design with a few more links, between PEs whose values now have to pass through a third."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cgra.explore.design import DesignProposal, MeasuredDesign
from cgra.explore.editing import edited, model_data
from cgra.explore.figures import AREA, CYCLES
from cgra.explore.plan import ExplorePlan
from cgra.explore.pricing import PricedDesign
from cgra.models.fabric import Pe
from cgra.models.grid import links

# A link has no price for its length, so none is longer than those of `one-hop` and `diagonal`.
_LONGEST = 2
_PES_PER_LINK = 3
# Assumed: new links win back so much of the time of the loops that routing holds up.
_GAIN = 0.1
_CAUSES = ("links", "routing")


def linked(
    design: MeasuredDesign, plan: ExplorePlan, designs: Sequence[MeasuredDesign]
) -> Iterator[PricedDesign]:
    """With as many as the limit on area allows. Once that has been no gain, it is given up."""
    stake = sum(design.stakes.get(cause, 0) for cause in _CAUSES)
    if not stake or plan.axes or plan.fixes("links") or plan.fixes("topology"):
        return
    if any(map(_was_in_vain, designs)):
        return
    wanted = _busiest_detours(design)[: len(design.proposal.fabric.units) // _PES_PER_LINK]
    for count in range(len(wanted), 0, -1):
        if proposal := _with_links(design, wanted[:count]):
            area = sum(proposal.area(design.needed_bytes).values())
            if area <= plan.aims.limits.get(AREA, area):
                cycles = design.figures[CYCLES] * (1 - _GAIN * min(stake, 1))
                yield PricedDesign(proposal, {**design.figures, AREA: area, CYCLES: cycles})
                return


def _was_in_vain(design: MeasuredDesign) -> bool:
    parent = design.proposal.parent
    if parent is None or design.proposal.trims:
        return False
    return bool(design.fault) or design.figures[CYCLES] >= parent.figures[CYCLES]


def _busiest_detours(design: MeasuredDesign) -> list[tuple[Pe, Pe]]:
    traffic = Counter[tuple[Pe, Pe]]()
    for demand in design.demands.values():
        traffic.update({(start, end): count for start, end, count in demand.exchanges})
    there = links(design.model)
    # One that trimming has removed was not missed at the time.
    removed = {(each.source, each.to) for each in design.model.links.remove}
    return [
        (start, end)
        for (start, end), _ in traffic.most_common()
        if (start, end) not in there
        and (start, end) not in removed
        and abs(start[0] - end[0]) + abs(start[1] - end[1]) <= _LONGEST
    ]


def _with_links(design: MeasuredDesign, ends: Sequence[tuple[Pe, Pe]]) -> DesignProposal | None:
    changes = model_data(design.model).get("links", {})
    added = [{"from": list(start), "to": list(end), "one_way": True} for start, end in ends]
    model = edited(design.model, {"links": changes | {"add": [*changes.get("add", []), *added]}})
    origin = f"{design.name}, with more links"
    return DesignProposal(model, origin, design.proposal.parameters, design) if model else None
