"""Puts the model's prices on what a run has counted, for the array and for the host."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from cgra.cost.energy import host_energy, launch_energy
from cgra.cost.host.costing import HostCosting
from cgra.cost.host.estimate import launch_cycles
from cgra.cost.host.record import HostCost, HostShare, NotCostedError, Offload
from cgra.cost.memories import WordPrices, word_prices
from cgra.cost.programs import program_statistics, with_program_loads
from cgra.cost.statistics import statistics
from cgra.cost.totals import priced
from cgra.cost.whole import KernelCost, summed
from cgra.flow.config.job import Job
from cgra.flow.loop_result import LoopResult
from cgra.flow.options import RunOptions
from cgra.flow.result import SCHEDULE_CAVEAT, JobResult
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.kernel import Kernel
from cgra.runtime.memo import RunMemo

# Compiling the same loops in another way moves the CPU's cycles by a few percent.
_NOTABLE_GAIN = 1.1


def host_costing(
    job: Job, kernel: Kernel, sources: Mapping[str, SourceLoop], options: RunOptions
) -> HostCosting:
    return HostCosting(kernel, sources, job.model.host, store=options.cache)


def offloads_of(mapped: JobResult, sources: Mapping[str, SourceLoop]) -> list[Offload]:
    return [
        Offload(sources[loop.name], loop.depth, loop.shared, loop.manifest)
        for loop in mapped.mapped_loops
        if loop.graph
    ]


def with_array_figures(ran: JobResult) -> JobResult:
    """Gives each loop on the array its `totals` and `statistics`, from the trial that is shown."""
    assert ran.shown_trial is not None
    names = [loop.name for loop in ran.mapped_loops]
    events = dict(zip(names, ran.shown_trial.events, strict=False))
    size = ran.scratchpad_bytes or 0
    words = word_prices(ran.model.energy, size, ran.shown_trial.data_bytes)

    def counted(loop: LoopResult) -> LoopResult:
        if loop.name not in events:
            return loop
        totals = priced(events[loop.name], ran.fabric.costs, loop.contexts)
        if ran.kernel and (scheduled := ran.kernel.scheduled_loops.get(loop.name)):
            totals = replace(totals, iterations=totals.iterations * scheduled.copies)
        prices = ran.model.energy
        if loop.program:
            lengths = sum(each.contexts for each in ran.mapped_loops)
            totals = with_program_loads(totals, loop.program, ran.fabric, lengths)
            executed = events[loop.name].executed
            counts = program_statistics(
                ran.fabric, loop.program, executed, prices, totals.cycles, words.main_memory
            )
        else:
            assert loop.configuration is not None
            counts = statistics(ran.fabric, loop.configuration, prices, totals, size)
        return replace(loop, totals=totals, statistics=counts)

    return replace(ran, loops=tuple(map(counted, ran.loops)))


def with_whole_cost(
    ran: JobResult, sources: Mapping[str, SourceLoop], costing: HostCosting, memo: RunMemo
) -> JobResult:
    """Adds the host's work to the array's figures, or else the reason why it has no cost."""
    trial = ran.shown_trial
    assert trial is not None and ran.request is not None
    if trial.verdict == "mismatch":
        wrong = "the CPU's results differ from ONNX Runtime's" if ran.is_mistranslated else ""
        return _uncosted(ran, wrong or "the array's results differ from the CPU's")
    try:
        work = costing.cost(ran.request, offloads_of(ran, sources), memo)
    except NotCostedError as error:
        return _uncosted(ran, str(error))
    words = word_prices(ran.model.energy, ran.scratchpad_bytes or 0, trial.data_bytes)
    loops = tuple(
        replace(loop, cost=_loop_cost(ran, loop, work.loops.get(loop.name, HostShare()), words))
        for loop in ran.loops
    )
    parts = {name: [_host_cost(ran, share, words)] for name, share in work.around.items()}
    for loop in loops:
        parts.setdefault(loop.name, []).append(loop.cost or KernelCost())
    layers = tuple(
        replace(layer, cost=summed(part for name in layer.loops for part in parts.get(name, ())))
        for layer in ran.layers
    )
    return replace(
        ran,
        loops=loops,
        layers=layers,
        outside_loops=_host_cost(ran, work.rest, words),
        uncosted_reason="",
        scheduled_cpu_cycles=work.scheduled_cycles,
        caveats=tuple(_caveats(ran, work)),
    )


def _uncosted(ran: JobResult, reason: str) -> JobResult:
    """A result that is run again must not keep the figures of the run before."""
    loops = tuple(replace(loop, cost=None) for loop in ran.loops)
    layers = tuple(replace(layer, cost=None) for layer in ran.layers)
    return replace(
        ran,
        loops=loops,
        layers=layers,
        outside_loops=None,
        uncosted_reason=reason,
        scheduled_cpu_cycles=None,
        caveats=(),
    )


def _host_cost(ran: JobResult, share: HostShare, words: WordPrices) -> KernelCost:
    host = ran.model.host
    return KernelCost(
        cpu_cycles=share.cpu.cycles,
        host_cycles=share.host.cycles,
        cpu_energy_pj=sum(host_energy(host, share.cpu, words).values()),
        energy_pj=host_energy(host, share.host, words),
    )


def _loop_cost(ran: JobResult, loop: LoopResult, share: HostShare, words: WordPrices) -> KernelCost:
    parts = [_host_cost(ran, share, words)]
    if loop.totals and loop.statistics and loop.ii and loop.launches:
        array_pj = loop.statistics.total_energy_pj
        launches = KernelCost(
            host_cycles=loop.totals.transfers.host_cycles,
            array_cycles=loop.array_cycles,
            overlapped_cycles=loop.totals.transfers.hidden_cycles,
            offloaded_cycles=_offloaded_cycles(ran, loop, share),
            energy_pj=launch_energy(
                ran.model, ran.fabric, loop.totals, loop.contexts, array_pj, words
            ),
        )
        parts.append(launches)
    return summed(parts)


def _offloaded_cycles(ran: JobResult, loop: LoopResult, share: HostShare) -> int:
    """The loop's cycles on the CPU, less its work that the host still does besides launching it.

    That is mostly the test before the first iteration: a `while` that seldom runs is all test.
    Whatever the host does, each iteration on the array has spared the CPU a cycle.
    """
    assert loop.graph is not None and loop.totals is not None
    # What further pieces cost the host is no part of its share here.
    launches = loop.totals.launches - loop.totals.cuts
    launching = launches * launch_cycles(loop.manifest, ran.model.host)
    kept = max(share.host.cycles - launching, 0)
    return min(max(share.cpu.cycles - kept, loop.iterations), share.cpu.cycles)


def _caveats(ran: JobResult, work: HostCost) -> Iterator[str]:
    """What makes the array look better than it would beside a stronger CPU, or on a real chip."""
    launched = [loop for loop in ran.mapped_loops if loop.launches]
    shares = [work.loops[loop.name] for loop in launched if loop.name in work.loops]
    if emulated := sorted({type for share in shares for type in share.cpu.emulated}):
        types = " and ".join(f"{type}s" for type in emulated)
        yield f"{ran.model.host.name} emulates {types} that the array has in hardware"
    # A sequenced array works in the host's memory, so there is nothing to transfer.
    if launched and not (ran.fabric.costs.dma_bytes_per_cycle or ran.fabric.sequencer):
        yield "transfers are free in this model"
    if work.scheduled_cycles and work.cpu.cycles > _NOTABLE_GAIN * work.scheduled_cycles:
        yield SCHEDULE_CAVEAT
