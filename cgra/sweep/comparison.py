"""A sweep's points as kernels against designs, with the means and the Pareto fronts.

A *design* is a choice of the varied keys that describe the array or its tools. A *kernel* is a
run with a choice of those that describe the work. Points that differ only in a seed are averaged.
Designs are compared by totals, which count the host's work, so it does not matter where a loop ran.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from statistics import fmean, geometric_mean

from cgra.sweep.outcome import PointOutcome
from cgra.sweep.plan import Point, Settings, shown
from cgra.wording import counted

# About two lines of a note.
_MOST_LISTED = 12
_SEEDS = ("seed", "mapper.seed", "first_trial")
_WORK = ("kernel", "function", "defines", "args", "globals", "argv", "stdin", "sources", "loops")


@dataclass(frozen=True)
class MatrixCell:
    """One kernel on one design, averaged over the seeds.

    `cycles` and `energy` are totals. `fault` is "" where the cell can be compared, and else
    `uncosted` or the status that says why not. `on_host` marks a loop that stayed there.
    """

    fault: str
    reason: str
    on_host: bool = False
    cycles: float | None = None
    energy: float | None = None
    ii: float | None = None
    cpu_cycles: float | None = None
    energy_ratio: float | None = None
    offloaded: float | None = None
    time_us: float | None = None
    host: str = ""
    caveats: str = ""

    @property
    def time(self) -> float | None:
        """A graph that is only mapped is judged by its II."""
        return self.cycles or self.ii

    @property
    def speedup(self) -> float | None:
        return self.cpu_cycles / self.cycles if self.cpu_cycles and self.cycles else None


@dataclass(frozen=True)
class Design:
    """One design, with its figures over the kernels that are compared.

    They are geometric means, but for `offloaded`, which can be 0. With a `fault`, they are missing.
    `area` is the largest that a kernel needs. `on_host` names the kernels that leave a loop there.
    """

    number: int
    name: str
    area: float | None
    time: float | None
    energy: float | None
    cpu_cycles: float | None
    energy_ratio: float | None
    offloaded: float | None
    fault: str
    on_host: tuple[str, ...]

    @property
    def speedup(self) -> float | None:
        """Over the CPU alone."""
        return self.cpu_cycles / self.time if self.cpu_cycles and self.time else None

    @property
    def label(self) -> str:
        return f"{self.number}. {self.name}"


class DesignComparison:
    """A sweep's outcomes as a matrix of designs by kernels.

    `cells[design][kernel]` are counted from 0, and `places` has that pair for each point.
    """

    def __init__(self, points: Sequence[Point], outcomes: Sequence[PointOutcome]) -> None:
        run_names = _run_names({point.run for point in points})
        work = [{"run": run_names[point.run], **_part(point, work=True)} for point in points]
        kernel_of, kernels = _numbered(work)
        design_of, self.settings = _numbered([_part(point, work=False) for point in points])
        self.kernels = list(map(_name, kernels))
        self.places = list(zip(design_of, kernel_of, strict=True))
        self._outcomes = outcomes
        self._found: dict[tuple[int, int], list[PointOutcome]] = defaultdict(list)
        for place, outcome in zip(self.places, outcomes, strict=True):
            self._found[place].append(outcome)
        self.cells = [
            [_cell(self._found[design, kernel]) for kernel in range(len(kernels))]
            for design in range(len(self.settings))
        ]

    @cached_property
    def simulated(self) -> bool:
        """Otherwise the sweep has only graphs, and compares them by II."""
        return any(each.has_totals or each.cycles for each in self._outcomes)

    @property
    def time_name(self) -> str:
        return "total cycles" if self.simulated else "II"

    @cached_property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys(each.text("host") for each in self._outcomes if each.has_totals))

    @cached_property
    def adds_host_area(self) -> bool:
        """One host is the same cost to every design, and would only flatten the differences."""
        areas: dict[int, set[float | None]] = defaultdict(set)
        for (_, kernel), outcome in zip(self.places, self._outcomes, strict=True):
            if outcome.has_totals:
                areas[kernel].add(outcome.figure("host_area_gates"))
        return any(len(of_kernel) > 1 for of_kernel in areas.values())

    @cached_property
    def compared(self) -> list[int]:
        """The kernels in the means. One that fails on every design would disqualify them all."""
        return [
            kernel
            for kernel, column in enumerate(zip(*self.cells, strict=True))
            if any(not cell.fault and (cell.cycles or not self.simulated) for cell in column)
        ]

    @property
    def left_out_note(self) -> str:
        """Every place that shows a mean says this. It is "" where all kernels are in the means."""
        compared = set(self.compared)
        apart = [name for kernel, name in enumerate(self.kernels) if kernel not in compared]
        if not apart:
            return ""
        why = "has a total for them" if self.simulated else "maps them"
        return f"Left out of the means and fronts, since no design {why}: {_listed(apart)}."

    @property
    def speedup_note(self) -> str:
        """Every place that shows a speed-up over the CPU says this: which CPU, and the caveats."""
        costed = [each for each in self._outcomes if each.has_totals]
        if not costed:
            return ""
        caveats = Counter(caveat for each in costed for caveat in each.caveats)
        clauses = [f"The CPU is {' or '.join(self.hosts)}"]
        for caveat, count in caveats.most_common():
            where = "" if count == len(costed) else f"at {counted(count, 'point')}, "
            clauses.append(where + caveat)
        return "; ".join(clauses) + "."

    @property
    def unentered_note(self) -> str:
        """It is "" where every loop is entered."""
        loops = {
            f"{loop.loop} in {self.kernels[kernel]}": None
            for (_, kernel), outcomes in self._found.items()
            for outcome in outcomes
            for loop in outcome.loops
            if loop.entered is False
        }
        return f"Never entered, so deciding nothing: {_listed(list(loops))}." if loops else ""

    @cached_property
    def designs(self) -> list[Design]:
        return [self._design(index) for index in range(len(self.cells))]

    def front(self, cost: str) -> list[Design]:
        return pareto_front(list(filter(self.is_within_limits, self.designs)), cost)

    def is_within_limits(self, design: Design) -> bool:
        """Only an exploration has limits."""
        return True

    def limit_on(self, cost: str) -> float | None:
        return None

    def baseline(self, wanted: Settings) -> int:
        """The first design with these settings, and among them the first that has no fault."""
        fitting = [
            index
            for index, settings in enumerate(self.settings)
            if all(settings.get(key, value) == value for key, value in wanted.items())
        ]
        return min(fitting, key=lambda index: bool(self.designs[index].fault))

    def _design(self, index: int) -> Design:
        cells = [self.cells[index][kernel] for kernel in self.compared]
        outcomes = [each for k in range(len(self.kernels)) for each in self._found[index, k]]
        models = dict.fromkeys(each.model_name for each in outcomes if each.model_name)
        faults: dict[str, list[str]] = defaultdict(list)
        for kernel, cell in zip(self.compared, cells, strict=True):
            if cell.fault:
                faults[cell.fault].append(self.kernels[kernel])
        return Design(
            number=index + 1,
            name=_name(self.settings[index]) or ", ".join(models) or "as configured",
            area=max(map(self._area, outcomes), default=0) or None,
            time=_mean(cell.time for cell in cells),
            energy=_mean(cell.energy for cell in cells),
            cpu_cycles=_mean(cell.cpu_cycles for cell in cells),
            energy_ratio=_mean(cell.energy_ratio for cell in cells),
            offloaded=_mean_share(cell.offloaded for cell in cells),
            fault="; ".join(f"{fault}: {', '.join(names)}" for fault, names in faults.items()),
            on_host=tuple(self.kernels[k] for k in self.compared if self.cells[index][k].on_host),
        )

    def _area(self, outcome: PointOutcome) -> float:
        host = outcome.figure("host_area_gates") if self.adds_host_area else None
        return (outcome.area_gates or 0) + (host or 0)


def pareto_front(designs: Sequence[Design], cost: str) -> list[Design]:
    """The designs that no other beats in both time and `cost`, the cheapest first."""
    sound = [d for d in designs if not d.fault and d.time and getattr(d, cost)]
    front: list[Design] = []
    for design in sorted(sound, key=lambda d: (getattr(d, cost), d.time)):
        last = front[-1] if front else design
        tied = (getattr(design, cost), design.time) == (getattr(last, cost), last.time)
        if tied or (design.time or 0) < (last.time or 0):
            front.append(design)
    return front


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    first = ", ".join(names[:_MOST_LISTED])
    return f"{first} and {more:,} more" if more > 0 else first


def _mean(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    known = [value for value in listed if value]
    if not listed or len(known) < len(listed):
        return None
    return known[0] if len(set(known)) == 1 else geometric_mean(known)


def _mean_share(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    known = [value for value in listed if value is not None]
    return fmean(known) if known and len(known) == len(listed) else None


def _fault(outcome: PointOutcome) -> MatrixCell | None:
    if outcome.has_totals or (outcome.status == "mapped" and outcome.complete):
        return None
    if outcome.status == "match":
        return MatrixCell("uncosted", outcome.text("uncosted_reason"))
    return MatrixCell("unmapped" if outcome.status == "mapped" else outcome.status, outcome.reason)


def _cell(outcomes: list[PointOutcome]) -> MatrixCell:
    if failed := next(filter(None, map(_fault, outcomes)), None):
        return failed

    def mean(column: str) -> float | None:
        return _mean(each.figure(column) for each in outcomes)

    left = [loop.reason for each in outcomes for loop in each.host_loops]
    caveats = dict.fromkeys(caveat for each in outcomes for caveat in each.caveats)
    return MatrixCell(
        fault="",
        reason=left[0] if left else "",
        on_host=bool(left),
        cycles=mean("total_cycles"),
        energy=mean("total_energy_pj_estimate"),
        ii=_mean(each.ii for each in outcomes),
        cpu_cycles=mean("cpu_cycles"),
        energy_ratio=mean("energy_ratio"),
        offloaded=_mean_share(each.figure("offloaded") for each in outcomes),
        time_us=mean("total_time_us"),
        host=outcomes[0].text("host"),
        caveats="; ".join(caveats),
    )


def _part(point: Point, work: bool) -> Settings:
    return {
        key: value
        for key, value in point.varied.items()
        if key not in _SEEDS and (key.partition(".")[0] in _WORK) == work
    }


def _numbered(choices: Sequence[Settings]) -> tuple[list[int], list[Settings]]:
    keys = [json.dumps(choice, sort_keys=True) for choice in choices]
    distinct = dict(zip(keys, choices, strict=True))
    number = {key: index for index, key in enumerate(distinct)}
    return [number[key] for key in keys], list(distinct.values())


def _run_names(runs: set[str]) -> Mapping[str, str]:
    stems = {run: PurePath(run).stem for run in runs}
    return stems if len(set(stems.values())) == len(runs) else {run: run for run in runs}


def _name(settings: Settings) -> str:
    """Short, as in `4×4 torus registers=2`."""
    words = {}
    for key, value in settings.items():
        named = isinstance(value, dict) and key == "model" and value.get("name")
        bare = key in ("run", "model", "model.topology", "model.name")
        prefix = "" if bare else re.sub(r"^(model\.(ops\.)?|args\.|defines\.)", "", key) + "="
        words[key] = prefix + shown(named or value)
    if "model.rows" in words and "model.cols" in words:
        words["model.rows"] = f"{settings['model.rows']}×{settings['model.cols']}"
        del words["model.cols"]
    return " ".join(words.values())
