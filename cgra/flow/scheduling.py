"""Connects a job to the transformations of nests, which act before any loop has a graph."""

from collections.abc import Sequence
from dataclasses import replace

from cgra.dfg.graph import Dfg
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.frontend.kernel import Kernel, ScheduledLoop
from cgra.nest.transform.step import NestStep
from cgra.passes.pipeline import schedule_in


def schedule_of(job: Job) -> tuple[NestStep, ...]:
    return schedule_in(job.schedule or job.config.passes or "")


def with_schedule(kernel: Kernel, job: Job, steps: Sequence[NestStep]) -> Kernel:
    if not steps:
        return kernel
    from cgra.nest.schedule import scheduled

    return scheduled(kernel, steps, job.loop_choices)


def with_schedule_notes(
    loop: LoopResult, compiled: Kernel | Dfg, steps: Sequence[NestStep]
) -> LoopResult:
    if isinstance(compiled, Dfg):
        notes = tuple(f"skipped {step.call}: a graph has no nest round it" for step in steps)
        return replace(loop, decisions=notes + loop.decisions)
    scheduled = compiled.scheduled_loops.get(loop.name, ScheduledLoop())
    pipeline = loop.pipeline
    if pipeline and scheduled.pipeline:
        pipeline = f"{scheduled.pipeline},{pipeline}".removesuffix(",none")
    return replace(
        loop,
        unroll=loop.unroll * scheduled.copies,
        pipeline=pipeline,
        decisions=scheduled.notes + loop.decisions,
    )
