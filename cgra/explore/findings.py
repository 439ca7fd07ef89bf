"""What a finished exploration has found: its designs, their front, and the pictures of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cgra.explore.changes import outline
from cgra.explore.design import MeasuredDesign, front_of, nearest_of
from cgra.explore.figures import AREA, CYCLES, ENERGY, FIGURES
from cgra.explore.plan import ExplorePlan
from cgra.report.pictures.drawing import Drawing
from cgra.report.results_table import ResultsTable
from cgra.sweep.comparison import Design, DesignComparison
from cgra.sweep.matrices import speedup_drawing
from cgra.sweep.outcome import PointOutcome
from cgra.sweep.pareto import pareto_drawing
from cgra.sweep.plan import Point
from cgra.sweep.tables import Row, comparison_table

FORMAT = 1
_START = "the start"
DESIGN_COLUMNS = (
    "design",
    "front",
    "within_limits",
    *FIGURES,
    "outline",
    "origin",
    "fault",
    "format",
)


@dataclass(frozen=True, repr=False)
class ExploreFindings:
    """The `designs` that were run, the start first, out of so many that were `priced` by bounds.

    `held_out` has those kernels' outcomes by the design's number. `reused` points were saved.
    """

    plan: ExplorePlan
    designs: tuple[MeasuredDesign, ...]
    held_out: Mapping[int, Mapping[str, PointOutcome]]
    priced: int
    reused: int

    @property
    def start(self) -> MeasuredDesign:
        return self.designs[0]

    @cached_property
    def front(self) -> list[MeasuredDesign]:
        """The Pareto designs within the limits, the best first."""
        return front_of(self.designs, self.plan.aims)

    @property
    def best(self) -> MeasuredDesign | None:
        return self.front[0] if self.front else None

    @property
    def nearest(self) -> MeasuredDesign | None:
        """The best, or else the design that misses the limits least."""
        return nearest_of(self.designs, self.plan.aims)

    @property
    def points(self) -> Iterator[tuple[Point, PointOutcome]]:
        for design in self.designs:
            for run, outcome in design.outcomes.items():
                yield Point(run, {"design": design.number, "held_out": False}), outcome
            for run, outcome in self.held_out.get(design.number, {}).items():
                yield Point(run, {"design": design.number, "held_out": True}), outcome

    @property
    def mismatches(self) -> list[str]:
        return [
            f"{point.run} on design-{point.varied['design']}: {outcome.reason}"
            for point, outcome in self.points
            if outcome.status == "mismatch"
        ]

    @property
    def shortfall(self) -> str:
        """Why there is no best design, or else ""."""
        if self.best:
            return ""
        if (nearest := self.nearest) is None:
            return f"no design runs every kernel on the array; on the start, {self.start.fault}"
        limits = self.plan.aims.limits
        missed = ", and ".join(
            f"{name} is {round(nearest.figures[name], 3):,.10g} against {limits[name]:,.10g}"
            for name in self.plan.aims.misses(nearest.figures)
        )
        named = f"{nearest.name} ({outline(nearest.model)})"
        return f"no design meets the limits; the nearest is {named}, whose {missed}"

    @property
    def exit_code(self) -> int:
        if self.mismatches:
            return 1
        return 0 if self.best else 3

    @property
    def rows(self) -> list[Row]:
        """The rows of `designs.csv`."""
        return [
            {
                "design": design.number,
                "front": design in self.front,
                "within_limits": not design.fault and not self.plan.aims.excess(design.figures),
                **{name: design.figures.get(name) for name in FIGURES},
                "outline": outline(design.model),
                "origin": design.proposal.origin,
                "fault": design.fault,
                "format": FORMAT,
            }
            for design in self.designs
        ]

    @cached_property
    def shown(self) -> list[MeasuredDesign]:
        """The front, or else the nearest design."""
        return self.front or list(filter(None, [self.nearest]))

    @cached_property
    def comparison(self) -> DesignComparison:
        """Of the start and the front."""
        return _Weighted(list(dict.fromkeys([self.start, *self.shown])), self.plan)

    def table(self) -> ResultsTable:
        """Each kernel on the start and on the front's designs, for Markdown or LaTeX."""
        names = {design.number: design.name for design in self.designs}
        names[self.start.number] = _START
        return comparison_table(self.comparison, lambda design: names[design.number])

    def drawings(self) -> dict[str, Drawing]:
        if not self.shown:
            return {}
        matched = _Weighted([design for design in self.designs if not design.fault], self.plan)
        return {
            "pareto-area": pareto_drawing(matched, "area"),
            "pareto-energy": pareto_drawing(matched, "energy"),
            "speedup-cpu": speedup_drawing(self.comparison, None),
        }


class _Weighted(DesignComparison):
    """A sweep's comparison, with the file's weights in its means and its limits on the front."""

    def __init__(self, designs: Sequence[MeasuredDesign], plan: ExplorePlan) -> None:
        points = [Point(run, {"design": d.number}) for d in designs for run in d.outcomes]
        super().__init__(points, [each for d in designs for each in d.outcomes.values()])
        self._measured = designs
        self._aims = plan.aims

    def _design(self, index: int) -> Design:
        measured = self._measured[index]
        figures = measured.figures
        return replace(
            super()._design(index),
            number=measured.number,
            name=_START if measured.number == 1 else outline(measured.model),
            area=figures.get(AREA),
            time=figures.get(CYCLES),
            energy=figures.get(ENERGY),
            cpu_cycles=figures.get("cpu_cycles"),
            fault=measured.fault,
        )

    def is_within_limits(self, design: Design) -> bool:
        measured = next(each for each in self._measured if each.number == design.number)
        return not (measured.fault or self._aims.excess(measured.figures))

    def limit_on(self, cost: str) -> float | None:
        return self._aims.limits.get(AREA if cost == "area" else ENERGY)
