"""What mapping or running a kernel gives, and its JSON form."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from cgra.cost.area import estimate_area
from cgra.cost.whole import KernelCost, summed
from cgra.dfg.graph import Dfg
from cgra.flow.config.job import Job
from cgra.flow.figures import FIGURES, CostFigures
from cgra.flow.keys import ResultKey, json_of
from cgra.flow.loop_result import LoopResult
from cgra.flow.networks.results import LayerResult, named_tensors
from cgra.frontend.kernel import Kernel
from cgra.models.fabric import Fabric
from cgra.models.schema import Model

if TYPE_CHECKING:
    from cgra.runtime.data.inputs import Data
    from cgra.runtime.request import Request, TrialResult

FORMAT = 1
# The stage at fault if a network disagrees with its runtime.
TRANSLATION = "translation"
Status = Literal["match", "mismatch", "mapped", "unmapped", "not-run"]
SCHEDULE_CAVEAT = "the schedule would help the CPU too"


def failure_json(input: str, status: str, reason: str) -> dict[str, Any]:
    """For an input that has no result."""
    return {"format": FORMAT, "input": input, "status": status, "reason": reason, "loops": []}


@dataclass(frozen=True, repr=False)
class JobResult(CostFigures):
    """What became of one job: its loops and, once it has run, its trials.

    `kernel` is None where none was compiled. There is a trial per set of inputs, and all figures
    describe the one numbered `trial`: the first that differs, or else the first. `fault` says which
    stage causes a difference. A result that was loaded has the `file_digests` that its sources had
    when it was mapped.

    `outside_loops` is the cost of all code that no loop's cost covers. Where the host's work could
    not be costed it is None, and `uncosted_reason` says why. `caveats` say what flatters the
    speed-up. `search` says what -O2 or -O3 did, and `o1_total_cycles` is the figure that it had to
    beat. `scheduled_cpu_cycles` are the CPU's alone if it is given the same schedule. A neural
    network also has its `layers`.
    """

    job: Job
    fabric: Fabric
    kernel: Kernel | None
    loops: tuple[LoopResult, ...]
    function: str
    request: Request | None = None
    trials: tuple[TrialResult, ...] = ()
    trial: int = 0
    engine: str = ""
    fault: Mapping[str, Any] = field(default_factory=dict)
    file_digests: Mapping[str, str | None] = field(default_factory=dict)
    outside_loops: KernelCost | None = None
    uncosted_reason: str = ""
    scheduled_cpu_cycles: int | None = None
    caveats: tuple[str, ...] = ()
    search: tuple[str, ...] = ()
    o1_total_cycles: int | None = None
    layers: tuple[LayerResult, ...] = ()

    @property
    def schedule(self) -> str:
        """The transformations of nests that the search chose, as a pipeline."""
        return self.job.schedule

    @property
    def search_notes(self) -> tuple[str, ...]:
        """What the search did, or which keys turned it off."""
        keys = () if self.job.is_graph else self.job.config.keys_against_search
        if not keys:
            return self.search
        return (f"off, as the config sets {' and '.join(keys)}; -O2 searches within that",)

    @property
    def model(self) -> Model:
        return self.job.model

    @property
    def mapped_loops(self) -> tuple[LoopResult, ...]:
        """Those on the array, in the order of `request.loops`."""
        return tuple(loop for loop in self.loops if loop.on == "cgra")

    @property
    def host_loops(self) -> tuple[LoopResult, ...]:
        return tuple(loop for loop in self.loops if loop.on == "host")

    @property
    def needed_host_loops(self) -> tuple[LoopResult, ...]:
        """Those on the host that have work to do with these inputs."""
        return tuple(loop for loop in self.host_loops if loop.is_needed)

    @property
    def graphs(self) -> tuple[Dfg, ...]:
        return tuple(loop.graph for loop in self.loops if loop.graph)

    @property
    def has_loops(self) -> bool:
        """Whether any loop is left once the kernel is compiled."""
        return any(loop.has_work for loop in self.loops)

    def with_trials(self, trials: tuple[TrialResult, ...], shown: int) -> Self:
        return replace(self, trials=trials, trial=shown)

    @property
    def shown_trial(self) -> TrialResult | None:
        return self.trials[self.trial] if self.trials else None

    @property
    def is_mistranslated(self) -> bool:
        """Whether a network's C, on the CPU, disagrees with ONNX Runtime."""
        return self.fault.get("stage") == TRANSLATION

    @property
    def status(self) -> Status:
        if not self.mapped_loops and not self.is_mistranslated:
            return "unmapped"
        if self.shown_trial is None:
            return "mapped"
        if self.shown_trial.verdict == "mismatch" or self.fault:
            return "mismatch"
        return "match" if any(loop.launches for loop in self.loops) else "not-run"

    @property
    def exit_code(self) -> int:
        is_chosen = self.status != "mismatch" and any(loop.unprofitable for loop in self.loops)
        if is_chosen or self.status in ("match", "mapped"):
            return 3 if self.needed_host_loops and self.job.config.require == "all" else 0
        return 1 if self.status == "mismatch" else 3

    @property
    def reason(self) -> str:
        """Why the exit code is not 0, or else ""."""
        if self.status == "mismatch":
            difference = self.shown_trial.difference if self.shown_trial else None
            return difference.message if difference else str(self.fault["message"])
        if not self.exit_code:
            return ""
        if self.status == "not-run":
            return "with these inputs, no mapped loop was entered"
        if not self.has_loops:
            return f"'{self.function}' has no loop once it is compiled"
        needed = self.needed_host_loops
        return needed[0].reason if needed else "with these inputs, no loop was entered"

    @property
    def exact(self) -> bool:
        return self.job.config.tolerance is None

    @property
    def compared_bytes(self) -> int:
        return sum(trial.compared_bytes for trial in self.trials)

    @property
    def trials_skipped(self) -> int:
        return sum(trial.verdict == "skipped" for trial in self.trials)

    @property
    def outputs(self) -> Mapping[str, Data]:
        """Every array as the array's side left it. A network's are its inputs and its layers'."""
        arrays = self.shown_trial.outputs if self.shown_trial else {}
        if arrays and self.kernel and self.kernel.network:
            return named_tensors(self.kernel, arrays)
        return arrays

    @property
    def returned(self) -> int | float | str | None:
        return self.shown_trial.returned if self.shown_trial else None

    @property
    def cycles(self) -> int | None:
        """The array's cycles, with the costs of launches, configuration and transfers."""
        return sum(loop.array_cycles for loop in self.loops) if self.trials else None

    @property
    def cycle_split(self) -> dict[str, int]:
        """The parts of `cycles`."""
        splits = [loop.cycle_split for loop in self.loops if loop.totals]
        return {part: sum(split[part] for split in splits) for part in next(iter(splits), ())}

    @property
    def resident_saved_cycles(self) -> int:
        """What loading a configuration at every switch would add, with the same mappings."""
        return sum(loop.resident_saved_cycles for loop in self.loops)

    @property
    def energy_pj(self) -> float | None:
        """An estimate for the array alone."""
        parts = [loop.statistics.total_energy_pj for loop in self.loops if loop.statistics]
        return sum(parts) if parts else None

    @cached_property
    def cost(self) -> KernelCost | None:  # type: ignore[override]
        if self.outside_loops is None:
            return None
        return summed([self.outside_loops, *(loop.cost for loop in self.loops if loop.cost)])

    @property
    def total_cycle_split(self) -> dict[str, int]:
        """The parts of `total_cycles`."""
        return {"host": self.cost.host_alone_cycles, **self.cycle_split} if self.cost else {}

    @property
    def dma_bytes(self) -> int | None:
        return sum(loop.dma_bytes or 0 for loop in self.loops) if self.trials else None

    @property
    def cpu_time_us(self) -> float | None:
        return self._microseconds(self.cpu_cycles)

    @property
    def total_time_us(self) -> float | None:
        return self._microseconds(self.total_cycles)

    @property
    def calls_per_second(self) -> float | None:
        """The throughput of one call of the kernel after another."""
        return 1e6 / self.total_time_us if self.total_time_us else None

    def _microseconds(self, cycles: int | None) -> float | None:
        clock = self.model.clock_mhz
        return cycles / clock if clock and cycles is not None else None

    @property
    def scratchpad_bytes(self) -> int | None:
        """The size that area and energy count: the model's, or else what the run needed."""
        needed = self.shown_trial.scratchpad_bytes if self.shown_trial else None
        return self.fabric.memory.size or needed

    @cached_property
    def area(self) -> Mapping[str, float]:
        """An estimate in NAND2 gates, by part."""
        codes = [node.opcode for loop in self.loops if loop.graph for node in loop.graph.nodes]
        bodies = {code.name: code.body for code in codes if code.body}
        return estimate_area(self.fabric, self.model.area, self.scratchpad_bytes or 0, bodies)

    @property
    def area_gates(self) -> float:
        return sum(self.area.values())

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **json_of(self, RUN_KEYS)}

    def __repr__(self) -> str:
        return f"<Result {self.function} on {self.model.name}: {self.status}, {list(self.loops)}>"


def _ran(result: JobResult) -> bool:
    return bool(result.trials)


def _costed(result: JobResult) -> bool:
    return result.cost is not None


def _timed(result: JobResult) -> bool:
    return result.total_time_us is not None


def _outside_loops(result: JobResult) -> dict[str, float]:
    cost = result.outside_loops or KernelCost()
    return {
        "cpu_cycles": cost.cpu_cycles,
        "total_cycles": cost.total_cycles,
        "cpu_energy_pj_estimate": cost.cpu_energy_pj,
        "total_energy_pj_estimate": cost.total_energy_pj,
    }


def _returned(result: JobResult) -> int | float | str | None:
    """JSON has no NaN and no infinities."""
    value = result.returned
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _difference(result: JobResult) -> dict[str, str] | None:
    found = result.shown_trial.difference if result.shown_trial else None
    if found is None:
        return None
    return {
        "message": found.message,
        "element": found.element,
        "cpu": found.cpu,
        "cgra": found.cgra,
    }


def _energy_cell(result: JobResult) -> float | None:
    return round(result.energy_pj, 3) if result.energy_pj else None


_TIMES = ("cpu_time_us", "total_time_us", "calls_per_second")
RUN_KEYS: tuple[ResultKey[JobResult], ...] = (
    ResultKey("input", value="job.name"),
    ResultKey("status"),
    ResultKey("reason"),
    ResultKey("function", column="function"),
    ResultKey("model", value="model.name", column="model_name"),
    ResultKey("overrides", value="job.plain_overrides"),
    ResultKey("return", value=_returned),
    ResultKey("optimise", value="job.applied_level"),
    ResultKey("search", value=lambda result: list(result.search_notes)),
    ResultKey("schedule", value=lambda result: result.schedule or None, column="schedule"),
    ResultKey(
        "o1_total_cycles", lambda result: bool(result.o1_total_cycles), column="o1_total_cycles"
    ),
    *(ResultKey(name, _ran, column=name) for name in FIGURES),
    ResultKey("scheduled_cpu_cycles", _costed, column="scheduled_cpu_cycles"),
    *(ResultKey(name, _timed, column=name) for name in _TIMES),
    ResultKey("caveats", _costed, lambda result: list(result.caveats)),
    ResultKey("", value=lambda result: "; ".join(result.caveats) or None, column="caveats"),
    ResultKey(
        "uncosted_reason",
        lambda result: bool(result.uncosted_reason),
        lambda result: result.uncosted_reason or None,
        column="uncosted_reason",
    ),
    ResultKey("total_cycle_split", _costed),
    ResultKey("total_energy_split", _costed),
    ResultKey("outside_loops", _costed, _outside_loops),
    ResultKey("cycles"),
    ResultKey("compared_bytes"),
    ResultKey("exact"),
    ResultKey("area_gates_estimate", value="area_gates"),
    ResultKey("scratchpad_bytes", _ran, column="scratchpad_bytes"),
    ResultKey("host", _ran, "model.host.name", column="host"),
    ResultKey("host_area_gates_estimate", _ran, "model.host.area_gates", column="host_area_gates"),
    ResultKey("engine", _ran),
    ResultKey("trials", _ran, lambda result: len(result.trials)),
    ResultKey("trials_skipped", _ran),
    ResultKey("trial", _ran, lambda result: result.job.config.first_trial + result.trial),
    ResultKey("cycle_split", _ran),
    ResultKey("resident_saved_cycles", _ran),
    ResultKey("energy_pj_estimate", _ran, "energy_pj"),
    ResultKey("cpu_llvm_instructions", _ran, "shown_trial.cpu_instructions"),
    ResultKey("cpu_seconds", _ran, "shown_trial.cpu_seconds"),
    ResultKey("sim_seconds", _ran, "shown_trial.sim_seconds"),
    ResultKey("difference", lambda result: bool(_difference(result)), _difference),
    ResultKey("fault", lambda result: bool(result.fault), lambda result: dict(result.fault)),
    ResultKey(
        "layers",
        lambda result: bool(result.layers),
        lambda result: [layer.to_json() for layer in result.layers],
    ),
    ResultKey("loops", value=lambda result: [loop.to_json() for loop in result.loops]),
    # A sweep rounds these, and leaves them empty where no loop ran.
    ResultKey("", value=lambda result: result.cycles or None, column="cycles"),
    ResultKey("", value=_energy_cell, column="energy_pj"),
    ResultKey("", value=lambda result: round(result.area_gates), column="area_gates"),
)
