"""Mapping a job without running it.

Other tools' graphs are mapped by the thousand, and need no front end, pass or runtime. Loading
those takes longer than mapping such a graph, so it has a short way of its own.
"""

from typing import Literal

from cgra.dfg.graph import Dfg
from cgra.errors import CheckError, UnsupportedError
from cgra.flow.compiling import Compiled, compile_job
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult, configured
from cgra.flow.mappers import JobMapper
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.lower.model_rules import check_inputs
from cgra.models.expand import expand
from cgra.passes.outcome import Stage


def map_job(
    job: Job, options: RunOptions | None = None, compiled: Compiled | None = None
) -> JobResult:
    options = options or RunOptions()
    # A sequenced array runs no modulo schedule, so its builder refuses a graph of only structure.
    if job.is_graph and not job.model.sequencer:
        compiled = compiled or compile_job(job, options.cache)
        if isinstance(compiled, Dfg) and compiled.structural:
            return _map_structure(job, options, compiled)
    from cgra.flow.mapping import JobBuilder

    builder = JobBuilder(job, options, "map", compiled)
    if job.optimisation_level == 1:
        return builder.build(builder.first_plans())
    from cgra.flow.running import built_and_run
    from cgra.flow.search.mapping_only import best_mapping

    return best_mapping(builder, built_and_run)


def chosen_graphs(job: Job, options: RunOptions, stage: Literal["source", "lowered"]) -> JobResult:
    """The loops' graphs, as written unless the config itself asks for a search.

    Pins and a user's own mapper turn the search off, and this is where they get the ops' names.
    """
    from cgra.flow.mapping import graphs_of

    if job.config.optimise is None or job.optimisation_level == 1:
        return graphs_of(job, options, stage)
    mapped = map_job(job, options)
    if mapped.status == "mismatch":
        hint = "`cgra run` names the stage at fault, and -O1 gives the graphs as written"
        raise CheckError(f"{job.name}: a run of the search is a mismatch: {mapped.reason}", hint)
    return mapped if stage == "lowered" else graphs_of(mapped.job, options, stage)


def _map_structure(job: Job, options: RunOptions, graph: Dfg) -> JobResult:
    if job.config.passes is not None:
        from cgra.passes.pipeline import pass_settings

        # A pipeline does nothing to such a graph, but a mistake in it still gets its message.
        pass_settings(job.config.passes, base=job.base)
    fabric = expand(job.model)
    mapper = JobMapper(job, fabric, options)
    if options.log:
        options.log.begin(job, graph.name)
    try:
        check_inputs(graph, fabric)
        answer = mapper(graph, mapper.map_options)
    except UnsupportedError as error:
        loop = LoopResult(graph.name, str(error))
    else:
        loop = LoopResult(
            graph.name,
            reason="" if answer.mapping else f"{graph.name}: {answer.reason}",
            graph=graph,
            answer=answer,
            pipeline="none",
            stages=(Stage("source", graph),),
            cached=mapper.was_cached(answer),
        )
        mapper.require_pins_used([graph])
    if options.log:
        options.log.loop(loop)
    return JobResult(job, fabric, None, (configured(loop, fabric),), graph.name)
