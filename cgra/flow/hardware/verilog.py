"""The back end for arrays that we generate ourselves."""

from cgra.backends.verilog.layout import BitstreamLayout
from cgra.backends.verilog.project import project_files
from cgra.backends.verilog.testbench import Testbench
from cgra.flow.config.job import Job
from cgra.flow.hardware.backend import HardwareFiles, watch_launches
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.flow.running import run_job
from cgra.models.schema import Model
from cgra.wording import counted


class VerilogBackend:
    """Writes the array as Verilog, the kernel as a bitstream, and a testbench."""

    name = "Verilog"

    def suits(self, model: Model) -> bool:
        return model.sequencer is None

    def run(self, job: Job, options: RunOptions) -> JobResult:
        return run_job(job, options)

    def files(self, result: JobResult) -> HardwareFiles:
        bench = testbench_of(result)
        work = f"{counted(bench.launches, 'launch')}, {counted(bench.cycles, 'cycle')}"
        return HardwareFiles(project_files(bench), f"simulates {work}", ("make", "-C"))


def testbench_of(result: JobResult) -> Testbench:
    loops = [(each.name, each.configuration) for each in result.mapped_loops if each.configuration]
    bench = Testbench(BitstreamLayout(result.fabric), loops)
    watch_launches(result, lambda seen: bench.add(seen.loop, seen.launch, seen.outcome, seen.after))
    return bench
