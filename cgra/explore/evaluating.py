"""Runs kernels on designs, on the cluster and with the store of the sweeps."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from cgra.dfg.ops.table import OPS
from cgra.errors import CgraError, InputError
from cgra.explore.demand import run_with_demand
from cgra.explore.editing import OpSites, class_of, edited, layout_keys, layout_of
from cgra.explore.plan import ExplorePlan
from cgra.flow.compiling import Compiled, compile_job, compile_key
from cgra.flow.config.job import Job, load_job
from cgra.flow.formats.serial import digest
from cgra.flow.mapping import JobBuilder
from cgra.flow.options import RunOptions
from cgra.flow.parcel import Parcel, pack
from cgra.flow.store.cache import Cache
from cgra.models.grid import working_pes
from cgra.models.schema import Model
from cgra.sweep.outcome import PointOutcome
from cgra.sweep.request import make_request
from cgra.sweep.store import Store


class DesignEvaluator(ExitStack):
    """Gives the outcomes of runs on models. Inside its `with`, the cluster starts when needed.

    Of the `points` that it has given, `reused` were in the store.
    """

    def __init__(
        self, plan: ExplorePlan, store: Store, scheduler: str | None, workers: int, cache: bool
    ) -> None:
        super().__init__()
        self.points = 0
        self.reused = 0
        self._plan = plan
        self._store = store
        self._cluster = scheduler, workers
        self._cache = cache
        self._client: Any = None
        self._compiled: dict[str, Compiled] = {}
        self._plain_ops: dict[tuple[int, frozenset[str]], frozenset[str]] = {}
        self._jobs = {run: self._job(run) for run in (*plan.runs, *plan.held_out)}

    def check(self, start: Model) -> None:
        """A kernel that does not compile is found out before any runs, even if it is held out."""
        for run in self._jobs:
            self._parcel(run, start)

    def outcomes(
        self, models: Sequence[Model], runs: Sequence[str], tick: Callable[[int], None]
    ) -> list[dict[str, PointOutcome]]:
        """For each model, by run. `tick` is told now and then how many points are left."""
        keys = {}
        waiting = {}
        found = {}
        # Kernel by kernel, since a worker keeps the CPU's programs of the last few that it ran.
        for run in runs:
            for index, model in enumerate(models):
                parcel = self._parcel(run, model)
                # A sweep's point of the same job has no demand saved with it.
                key = keys[index, run] = digest(["explore", parcel.digest])
                self.points += 1
                if self._cache and (saved := self._store.get(key)):
                    found[key] = saved
                    self.reused += 1
                else:
                    waiting[key] = parcel
        if waiting:
            found |= self._run(waiting, tick)
        return [{run: found[keys[index, run]] for run in runs} for index in range(len(models))]

    def plain_ops(self, model: Model) -> frozenset[str]:
        """The ops of the workload's graphs at -O1, where the search of -O2 has to start.

        Its final graphs may have none of them: packing replaces a shift by a packed one. An integer
        op that the model lacks counts too, so that a design which fails shows what it needed.
        """
        has = layout_of(model)
        key = model.width, frozenset(has)
        if key not in self._plain_ops:
            everywhere = OpSites(frozenset(working_pes(model)))
            whole = {op: everywhere for op in OPS if class_of(op) == "int"} | has
            ops = self._ops_on(edited(model, layout_keys(model, whole, {})) or model)
            self._plain_ops[key] = ops if ops <= has.keys() else ops | self._ops_on(model)
        return self._plain_ops[key]

    def _ops_on(self, model: Model) -> frozenset[str]:
        ops: set[str] = set()
        for run in self._plan.runs:
            job = replace(self._jobs[run], model=model)
            # The point's outcome has the error.
            with suppress(CgraError):
                builder = JobBuilder(job, RunOptions(), "graphs", self._kernel(job))
                plans = builder.first_plans()
                for name in plans:
                    if graph := builder.loop(name, plans).graph:
                        ops.update(node.opcode.name for node in graph.nodes)
        return frozenset(ops)

    def _run(
        self, parcels: dict[str, Parcel], tick: Callable[[int], None]
    ) -> dict[str, PointOutcome]:
        from cgra.sweep.cluster import connect, run_all

        if self._client is None:
            self._client = self.enter_context(connect(*self._cluster))
        found: dict[str, PointOutcome] = {}
        requests = (
            (key, make_request(partial(run_with_demand, parcel))) for key, parcel in parcels.items()
        )
        limit = self._plan.point_time_limit
        for key, outcome in run_all(
            self._client, requests, limit, lambda _: tick(len(parcels) - len(found))
        ):
            self._store.put(key, outcome)
            found[key] = outcome
        return found

    def _job(self, run: str) -> Job:
        """The model's settings are in the designs already."""
        folder = self._plan.path.parent.resolve()
        own = {key: v for key, v in self._plan.fixed.items() if not key.startswith("model.")}
        job = load_job(folder / run, own, folder, "setting")
        if job.is_graph:
            raise InputError(
                f"{run}: a graph cannot be run, so it has no total cycles",
                "give run configs, or compare graphs with `cgra sweep`",
            )
        return job

    def _parcel(self, run: str, model: Model) -> Parcel:
        job = replace(self._jobs[run], model=model)
        return pack(job, self._kernel(job), self._plan.files)

    def _kernel(self, job: Job) -> Compiled:
        # A compound op is found in the graphs, so the kernel compiles alike with and without it.
        called = {name: op for name, op in job.model.custom_ops.items() if not (op and op.pattern)}
        source = replace(job, model=job.model.model_copy(update={"custom_ops": called}))
        key = compile_key(source)
        if key not in self._compiled:
            self._compiled[key] = compile_job(source, Cache.default(self._cache))
        return self._compiled[key]
