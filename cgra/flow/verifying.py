"""Whether a model can run each loop, check by check, with no search."""

from dataclasses import dataclass
from typing import Any

from cgra.errors import UnsupportedError
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.flow.mapping import JobBuilder
from cgra.flow.options import RunOptions
from cgra.flow.result import FORMAT
from cgra.frontend.extract.loops import without_host_work
from cgra.lower.verdicts import Verdict, verdicts
from cgra.models.op_names import require_named
from cgra.wording import counted


@dataclass(frozen=True)
class Verification:
    """The verdict of each check on each loop of a job, as `cgra verify` prints it."""

    job: Job
    function: str
    loops: dict[str, tuple[Verdict, ...]]
    # Loops that leave the host nothing to do, so that `require: all` does not count them.
    without_work: frozenset[str] = frozenset()

    @property
    def runnable(self) -> list[str]:
        return [name for name, checks in self.loops.items() if all(c.passed for c in checks)]

    @property
    def exit_code(self) -> int:
        needed = 1
        if self.job.config.require == "all":
            needed = len(self.loops) - len(self.without_work)
        return 0 if len(self.runnable) >= max(needed, 1) else 3

    def text(self) -> str:
        count = f"{len(self.runnable)} of {counted(len(self.loops), 'loop')} can run on the array"
        lines = [f"{self.function} on {self.job.model.name}: {count}"]
        for name, checks in self.loops.items():
            lines.append(f"  {name}")
            for check in checks:
                reason = check.reason.replace("\n", "\n" + " " * 19)
                lines.append(
                    f"    {check.check:16} {'pass' if check.passed else f'violation: {reason}'}"
                )
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "input": self.job.name,
            "function": self.function,
            "model": self.job.model.name,
            "loops": [_loop_json(name, checks) for name, checks in self.loops.items()],
        }


def _loop_json(name: str, checks: tuple[Verdict, ...]) -> dict[str, Any]:
    reasons = [check.reason for check in checks if not check.passed]
    where = {"on": "host", "reason": reasons[0]} if reasons else {"on": "cgra"}
    listed = [{"check": c.check, "passed": c.passed, "reason": c.reason} for c in checks]
    return {"name": name, **where, "checks": listed}


def _instruction_map(loop: LoopResult, job: Job) -> Verdict:
    try:
        if loop.graph:
            require_named(job.model, loop.graph)
    except UnsupportedError as error:
        return Verdict("instruction map", False, str(error))
    return Verdict("instruction map", not loop.reason, loop.reason)


def verify_job(job: Job, options: RunOptions) -> Verification:
    builder = JobBuilder(job, options, "graphs")
    plans = builder.first_plans()

    def checks(name: str) -> tuple[Verdict, ...]:
        if builder.fabric.sequencer:
            reason = builder.loop(name, plans).reason
            return (Verdict("program", not reason, reason),)
        try:
            found = verdicts(builder.source_graph(name, plans), builder.fabric)
        except UnsupportedError as error:
            return (Verdict("front end", False, str(error)),)
        if job.model.op_names and all(verdict.passed for verdict in found):
            return (*found, _instruction_map(builder.loop(name, plans), job))
        return found

    loops = {name: checks(name) for name in plans}
    without_work = frozenset(without_host_work(builder.source_loops, {}))
    return Verification(job, builder.compiled.name, loops, without_work)
