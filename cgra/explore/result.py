"""A finished exploration as users get it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cgra.explore.changes import outline
from cgra.explore.design import MeasuredDesign
from cgra.explore.editing import model_text
from cgra.explore.findings import DESIGN_COLUMNS, ExploreFindings
from cgra.explore.page import explore_report
from cgra.report.pictures.array import fabric_drawing
from cgra.sweep.tables import loop_columns, loop_rows, result_columns, result_row, to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEYS = ("design", "held_out")


@dataclass(frozen=True, repr=False)
class ExploreResult(ExploreFindings):
    """An exploration's findings, which can also draw themselves and give their files."""

    def figures(self) -> "dict[str, Figure]":
        """The report's fronts and speed-ups, and the array of each design of the front, by name."""
        from cgra.report.pictures.plot import to_figure

        arrays = {design.name: fabric_drawing(design.proposal.fabric) for design in self.shown}
        return {name: to_figure(drawing) for name, drawing in (self.drawings() | arrays).items()}

    def files(self) -> dict[str, str]:
        """The text of each output, by its name."""
        points = list(self.points)
        loops = [row for point in points for row in loop_rows(*point)]
        return {
            **{name: self._model_text(design) for name, design in self._models().items()},
            "designs.csv": to_csv(DESIGN_COLUMNS, self.rows),
            "results.csv": to_csv(result_columns(_KEYS), [result_row(*point) for point in points]),
            "loops.csv": to_csv(loop_columns(_KEYS), loops),
            "report.html": explore_report(self),
        }

    def _models(self) -> dict[str, MeasuredDesign]:
        models = {f"front/{design.name}.yaml": design for design in self.front}
        if self.nearest:
            models["best.yaml" if self.best else "nearest.yaml"] = self.nearest
        # A wrong result has to be reproduced, and nothing else has its model.
        for point, outcome in self.points:
            if outcome.status == "mismatch":
                design = self.designs[point.varied["design"] - 1]
                models[f"mismatch/{design.name}.yaml"] = design
        return models

    def _model_text(self, design: MeasuredDesign) -> str:
        description = f"{outline(design.model)}, explored for {self.plan.path.name}"
        return model_text(design.model, design.name, description)

    def __repr__(self) -> str:
        return f"<ExploreResult {self.plan.path.name}: {self.best or self.shortfall}>"
