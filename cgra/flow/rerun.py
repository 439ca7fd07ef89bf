"""Simulating a saved mapping. The kernel is compiled again, but nothing is solved."""

from dataclasses import replace
from pathlib import Path

from cgra.documents import validate
from cgra.errors import InputError
from cgra.flow.compiling import compile_job
from cgra.flow.config import DATA_KEYS, RunConfig
from cgra.flow.job import Job
from cgra.flow.options import RunOptions
from cgra.flow.overrides import Overrides, anchored, locator, overridden
from cgra.flow.result import Result
from cgra.flow.running import runnable, simulate
from cgra.flow.saved import MAP_AGAIN, graph_digest, load_mapping
from cgra.frontend.loops import find_loops
from cgra.passes.outcome import Stage


def simulate_saved(
    path: Path, overrides: Overrides, options: RunOptions, given_as: str = "--set"
) -> Result:
    saved = load_mapping(path)
    job = _with_data(saved.job, overrides, given_as)
    kernel = runnable(job, None if job.is_graph else compile_job(job, options.cache))
    sources = {loop.name: loop for loop in find_loops(kernel, job.loop_choices)}
    loops = []
    for loop in saved.loops:
        if loop.on == "cgra" and loop.graph:
            source = (
                sources[loop.name].graph(loop.depth, loop.shared) if loop.name in sources else None
            )
            if source is None or graph_digest(source) != loop.source_digest:
                raise InputError(f"{path}: {loop.name} compiles to another graph now", MAP_AGAIN)
            every_pass = Stage(f"{loop.pipeline},lower", loop.graph)
            loop = replace(loop, stages=(Stage("source", source), every_pass))
        loops.append(loop)
    return simulate(replace(saved, job=job, kernel=kernel, loops=tuple(loops)), options)


def _with_data(job: Job, overrides: Overrides, given_as: str) -> Job:
    for key in overrides:
        if key.partition(".")[0] not in DATA_KEYS:
            raise InputError(
                f"{given_as} {key}: a saved mapping does not hold once this changes",
                f"{MAP_AGAIN}; what may change is {', '.join(DATA_KEYS)}",
            )
    data = overridden(
        job.config.model_dump(exclude_unset=True), anchored(overrides, Path(), job.base), given_as
    )
    where = locator(lambda keys: job.name, overrides, given_as)
    config = validate(RunConfig, data, where)
    return replace(job, config=config, overrides={**job.overrides, **overrides}, where=where)
