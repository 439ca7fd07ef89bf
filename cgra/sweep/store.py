"""A sweep's output folder, and the finished points that it keeps from one run to the next."""

import json
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cgra.errors import InputError
from cgra.files import write_whole
from cgra.flow.formats.versions import FileFormat
from cgra.flow.store.out_folder import OutFolder, out_folder
from cgra.flow.store.reads import files_read
from cgra.sweep.outcome import PointOutcome, outcome_from_cells
from cgra.sweep.plan import Settings, read_plan
from cgra.sweep.tables import all_cells

FORMAT = FileFormat("a point of a sweep")


def sweep_folder(out: Path, file: Path, settings: Settings) -> AbstractContextManager[OutFolder]:
    """Earlier outputs move away even if the sweep file is wrong. Its store stays."""
    inputs = [file]
    # Only the plan knows which files the globs stand for.
    with suppress(InputError):
        plan = read_plan(file, settings)
        inputs += [*{file.parent / point.run for point in plan.points}, *plan.files]
    return out_folder(out, str(file), files_read(inputs, settings))


@dataclass(frozen=True)
class Store:
    """Finished points, one file each, under the digest of all that the point depends on.

    A file has the point's cells and those of its loops, by the names of the tables' columns.
    """

    folder: Path

    @classmethod
    def create(cls, folder: Path) -> "Store":
        """A folder that cannot be written is found out now, before any point runs."""
        write_whole(folder / "README", "Finished points of `cgra sweep`. Delete one to redo it.\n")
        return cls(folder)

    def get(self, key: str) -> PointOutcome | None:
        """A file that is damaged or of a newer format counts as a point that is missing."""
        with suppress(InputError, ValidationError):
            cells = FORMAT.read(self._path(key)).get("outcome")
            if isinstance(cells, dict) and not cells.pop("lost", False):
                return outcome_from_cells(**cells)
        return None

    def put(self, key: str, outcome: PointOutcome) -> None:
        if not outcome.lost:
            loops = [all_cells(loop) for loop in outcome.loops]
            cells = {**outcome.cells, "loops": loops, "lost": False}
            entry = {"format": FORMAT.version, "outcome": cells}
            write_whole(self._path(key), json.dumps(entry, indent=1) + "\n")

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"
