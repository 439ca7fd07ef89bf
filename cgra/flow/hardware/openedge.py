"""The back end for OpenEdgeCGRA, beside the RV32 core of HEEPsilon."""

from dataclasses import replace
from types import MappingProxyType

from cgra.backends.c.values import identifier
from cgra.backends.openedge.context_memory import HEADER, header_text
from cgra.backends.openedge.simulator_files import launch_files, program_csv
from cgra.errors import UnsupportedError
from cgra.flow.config.job import Job
from cgra.flow.debug.watching import watch_until
from cgra.flow.hardware.backend import HardwareFiles
from cgra.flow.hardware.host_file import host_file
from cgra.flow.hardware.portability import require_portable_types, require_same_results
from cgra.flow.hardware.separation import OverlapChecks, require_no_object_table
from cgra.flow.loop_result import LoopResult
from cgra.flow.mapping import JobBuilder
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.flow.running import built_and_run, runnable
from cgra.frontend.extract.loops import find_loops
from cgra.models.schema import Model
from cgra.runtime.request import Recorded
from cgra.tune.plan import Plans
from cgra.wording import counted

# Each has a copy of the loop's data, so only the first are written.
_MOST_LAUNCHES = 16


class OpenEdgeBackend:
    """Writes the programs for the chip's simulator, and the bitstream and C for its host."""

    name = "OpenEdgeCGRA firmware"

    def suits(self, model: Model) -> bool:
        return model.sequencer is not None and model.sequencer.encoding == "openedge"

    def run(self, job: Job, options: RunOptions) -> JobResult:
        """Loops are built again until the host can check all that they assume."""
        builder = _Builder(job, options, "run")
        kernel = runnable(job, builder.compiled)
        require_portable_types(job, kernel)
        require_no_object_table(kernel)
        while not (result := built_and_run(builder)).exit_code:
            if not builder.join_uncheckable(result):
                require_same_results(job, kernel)
                break
        return result

    def files(self, result: JobResult) -> HardwareFiles:
        kernel = runnable(result.job, result.kernel)
        sources = {loop.name: loop for loop in find_loops(kernel, result.job.loop_choices)}
        programs = [loop.program for loop in result.mapped_loops if loop.program]
        paths = [f"programs/{number}/instructions.csv" for number in range(len(programs))]
        source = f"{identifier(kernel.name)}_cgra.c"
        files = {
            source: host_file(result, kernel, sources),
            HEADER: header_text(programs, result.fabric),
            **dict(zip(paths, map(program_csv, programs), strict=True)),
        }
        launches = _first_launches(result)
        for number, seen in enumerate(launches):
            arrays = result.mapped_loops[seen.loop].manifest.arrays
            addresses = {each.name: seen.live_ins[each.pointer.name] for each in arrays}
            written = launch_files(
                programs[seen.loop], paths[seen.loop], seen.launch, addresses, seen.outcome.cycles
            )
            files |= {f"launches/{number}/{name}": text for name, text in written.items()}
        what = f"{counted(len(programs), 'program')} and {counted(len(launches), 'launch')}"
        return HardwareFiles(files, f"wrote {source}, {HEADER}, {what}")


class _Builder(JobBuilder):
    """One for real hardware, where nothing is compared any more.

    Its first plans also take some pairs of arrays as one object. A loop that no trial enters stays
    on the host, since only the comparison shows that a program is right.
    """

    _joined: Plans = MappingProxyType({})

    def first_plans(self) -> Plans:
        return {**super().first_plans(), **self._joined}

    def _tuned(self, name: str, plans: Plans) -> LoopResult:
        if self._entered.get(name) is False:
            raise UnsupportedError(
                f"{name}: only a program that has been compared with the CPU is written",
                "give inputs or more `trials` that enter this loop",
            )
        return super()._tuned(name, plans)

    def join_uncheckable(self, result: JobResult) -> bool:
        """Whether there were any."""
        plans = self.first_plans()
        joined = {}
        for loop in result.mapped_loops:
            if pairs := OverlapChecks(loop, self.source_loops[loop.name]).uncheckable():
                joined[loop.name] = replace(plans[loop.name], shared=(*loop.shared, *pairs))
        self._joined = {**self._joined, **joined}
        return bool(joined)


def _first_launches(result: JobResult) -> list[Recorded]:
    assert result.request is not None
    launches: list[Recorded] = []

    def add(seen: Recorded) -> bool:
        launches.append(seen)
        return len(launches) == _MOST_LAUNCHES

    watch_until(result.request, add)
    return launches
