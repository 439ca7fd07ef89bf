"""What is kept of one point."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import validate_call

from cgra.errors import CgraError
from cgra.flow.keys import Cell

Status = Literal["match", "mismatch", "mapped", "unmapped", "not-run", "error"]


@dataclass(frozen=True)
class LoopRow:
    """One loop of a point: the figures that a sweep reasons with, and the `others` by column.

    `entered` is None where it is not known.
    """

    loop: str
    on: str
    reason: str = ""
    ii: int | None = None
    cycles: int | None = None
    array_cycles: int | None = None
    entered: bool | None = None
    has_work: bool = True
    others: Mapping[str, Cell] = field(default_factory=dict)

    @property
    def is_needed(self) -> bool:
        return self.has_work and self.entered is not False

    @property
    def cells(self) -> dict[str, Cell]:
        """By column of `loops.csv`. `loop_from_cells` reads them."""
        return {
            "loop": self.loop,
            "on": self.on,
            "reason": self.reason,
            "ii": self.ii,
            "cycles": self.cycles,
            "array_cycles": self.array_cycles,
            "entered": self.entered,
            "has_work": self.has_work,
            **self.others,
        }


@dataclass(frozen=True)
class PointOutcome:
    """What became of one point: the figures that a sweep reasons with, and the `others` by column.

    `lost` marks a crash or a hang. That may be the machine's fault, so it is not kept.
    """

    status: Status
    reason: str = ""
    function: str = ""
    model_name: str = ""
    cycles: int | None = None
    energy_pj: float | None = None
    area_gates: int | None = None
    loops: tuple[LoopRow, ...] = ()
    seconds: float = 0.0
    lost: bool = False
    others: Mapping[str, Cell] = field(default_factory=dict)

    @property
    def cells(self) -> dict[str, Cell]:
        """By column of `results.csv`. `outcome_from_cells` reads them."""
        return {
            "status": self.status,
            "reason": self.reason,
            "function": self.function,
            "model_name": self.model_name,
            "cycles": self.cycles,
            "energy_pj": self.energy_pj,
            "area_gates": self.area_gates,
            "seconds": self.seconds,
            **self.others,
        }

    def figure(self, column: str) -> float | None:
        """One of the `others`. A point that an earlier release stored may not have it."""
        value = self.others.get(column)
        return value if isinstance(value, int | float) else None

    def text(self, column: str) -> str:
        return one_line(str(self.others.get(column) or ""))

    @property
    def caveats(self) -> list[str]:
        return list(filter(None, self.text("caveats").split("; ")))

    @property
    def has_totals(self) -> bool:
        """Whether the whole kernel's cost is known and can be trusted, wherever its loops ran."""
        return self.status != "mismatch" and bool(self.figure("total_cycles"))

    @property
    def deciding_loops(self) -> list[LoopRow]:
        """A loop that does no work says nothing of a design."""
        return [loop for loop in self.loops if loop.is_needed]

    @property
    def host_loops(self) -> list[LoopRow]:
        return [loop for loop in self.deciding_loops if loop.on == "host"]

    @property
    def loops_on_host(self) -> int | None:
        return None if self.status == "error" else len(self.host_loops)

    @property
    def ii(self) -> int | None:
        """That of the loop with the most cycles, overheads included where they were stored."""
        mapped = [loop for loop in self.deciding_loops if loop.on != "host"]
        if not mapped:
            return None
        return max(mapped, key=lambda loop: loop.array_cycles or loop.cycles or 0).ii

    @property
    def complete(self) -> bool:
        """Every loop that runs is on the array, and nothing is known to be wrong."""
        return self.status in ("match", "mapped") and not self.loops_on_host


@validate_call
def loop_from_cells(
    loop: str,
    on: str,
    reason: str = "",
    ii: int | None = None,
    cycles: int | None = None,
    array_cycles: int | None = None,
    entered: bool | None = None,
    has_work: bool = True,
    **others: Cell,
) -> LoopRow:
    known = {column: cell for column, cell in others.items() if cell is not None}
    return LoopRow(loop, on, one_line(reason), ii, cycles, array_cycles, entered, has_work, known)


@validate_call
def outcome_from_cells(
    status: Status,
    reason: str = "",
    function: str = "",
    model_name: str = "",
    cycles: int | None = None,
    energy_pj: float | None = None,
    area_gates: int | None = None,
    seconds: float = 0.0,
    loops: tuple[dict[str, Any], ...] = (),
    **others: Cell,
) -> PointOutcome:
    """Each of `loops` has a loop's cells."""
    return PointOutcome(
        status=status,
        reason=one_line(reason),
        function=function,
        model_name=model_name,
        cycles=cycles,
        energy_pj=energy_pj,
        area_gates=area_gates,
        seconds=seconds,
        loops=tuple(loop_from_cells(**cells) for cells in loops),
        others={column: cell for column, cell in others.items() if cell is not None},
    )


def one_line(reason: str) -> str:
    """A row of a table is then a line, which `grep` and `cut` can work on."""
    return "; ".join(filter(None, map(str.strip, reason.splitlines())))


def failure(error: BaseException) -> PointOutcome:
    """An error of ours follows from the point's inputs. Any other may not happen again."""
    if isinstance(error, CgraError):
        return PointOutcome("error", one_line(str(error)))
    return PointOutcome("error", one_line(f"{type(error).__name__}: {error}"), lost=True)
