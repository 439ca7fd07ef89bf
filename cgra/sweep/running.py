"""A sweep from its file to its outcomes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from cgra.errors import InputError
from cgra.flow.compiling import Compiled, compile_job, compile_key
from cgra.flow.config.job import Job
from cgra.flow.parcel import Parcel, pack
from cgra.flow.store.cache import Cache
from cgra.sweep.hosts import point_job
from cgra.sweep.outcome import PointOutcome, failure
from cgra.sweep.plan import Settings, SweepPlan, read_plan
from cgra.sweep.request import make_request
from cgra.sweep.result import SweepResult
from cgra.sweep.store import Store, sweep_folder


@dataclass(frozen=True)
class Progress:
    """How far a sweep has come.

    `ready` of the `done` points needed no worker. `doing` says what is under way.
    """

    done: int
    ready: int
    total: int
    threads: int
    doing: str


def run_sweep(
    file: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    settings: Settings | None = None,
    cache: bool = True,
    progress: Callable[[Progress], None] | None = None,
) -> SweepResult:
    """Run the points that `out` does not have yet, and write the tables and the report there.

    Without `cache`, every kernel is compiled and every point is run anew.
    """
    with sweep_folder(Path(out), Path(file), settings or {}) as folder:
        check_cluster(workers, scheduler)
        plan = read_plan(Path(file), settings)
        sweep = _Sweep(plan, Store.create(Path(out, "points")), cache, progress or (lambda _: None))
        sweep.prepare()
        if sweep.waiting:
            sweep.run(scheduler, workers or len(os.sched_getaffinity(0)))
        outcomes = tuple(sweep.outcomes[index] for index in range(len(plan.points)))
        result = SweepResult(plan, outcomes, sweep.reused)
        folder.write(result.files())
    return result


def check_cluster(workers: int | None, scheduler: str | None) -> None:
    if find_spec("distributed") is None:
        raise InputError(
            "sweeps need dask.distributed", "install cgra with its extra: pip install '.[sweep]'"
        )
    if workers is not None and (scheduler or workers < 1):
        raise InputError(
            "--workers sizes the local cluster", "give at least 1, or only --scheduler"
        )


class _Sweep:
    """Points that come to the same job wait, and run, as one."""

    def __init__(
        self, plan: SweepPlan, store: Store, cache: bool, progress: Callable[[Progress], None]
    ) -> None:
        self.outcomes: dict[int, PointOutcome] = {}
        self.waiting: dict[str, tuple[Job, list[int]]] = {}
        self.reused = 0
        self._plan = plan
        self._store = store
        self._cache = cache
        self._progress = progress
        self._compiled: dict[str, Compiled | PointOutcome] = {}
        self._changed: set[str] = set()

    def prepare(self) -> None:
        for index, point in enumerate(self._plan.points):
            self._say(len(self.outcomes), 0, f"preparing {point.run}")
            try:
                job = point_job(self._plan, point)
            except InputError as error:
                self.outcomes[index] = failure(error)
                continue
            parcel = self._pack(job)
            if isinstance(parcel, PointOutcome):
                self.outcomes[index] = parcel
            elif self._cache and (saved := self._store.get(parcel.digest)):
                self.outcomes[index] = saved
                self.reused += 1
            else:
                self.waiting.setdefault(parcel.digest, (job, []))[1].append(index)

    def run(self, scheduler: str | None, workers: int) -> None:
        from cgra.sweep.cluster import connect, run_all

        ready = len(self.outcomes)

        def tick(threads: int) -> None:
            self._say(ready, threads, f"{threads} at a time" if threads else "waiting for a worker")

        with connect(scheduler, min(workers, len(self.waiting))) as client:
            for key, outcome in run_all(
                client, self._requests(), self._plan.point_time_limit, tick
            ):
                if key not in self._changed:
                    self._store.put(key, outcome)
                self._finish(key, outcome)

    def _requests(self) -> Iterator[tuple[str, bytes]]:
        """Packed again only now, since all the points' data may not fit in memory at once."""
        for key, (job, _) in self.waiting.items():
            parcel = self._pack(job)
            if isinstance(parcel, PointOutcome):
                self._finish(key, parcel)
                continue
            if parcel.digest != key:
                self._changed.add(key)
            yield key, make_request(parcel)

    def _finish(self, key: str, outcome: PointOutcome) -> None:
        self.outcomes |= dict.fromkeys(self.waiting[key][1], outcome)

    def _pack(self, job: Job) -> Parcel | PointOutcome:
        key = compile_key(job)
        if key not in self._compiled:
            try:
                self._compiled[key] = compile_job(job, Cache.default(self._cache))
            except Exception as error:
                self._compiled[key] = failure(error)
        compiled = self._compiled[key]
        try:
            return (
                compiled
                if isinstance(compiled, PointOutcome)
                else pack(job, compiled, self._plan.files)
            )
        except InputError as error:
            return failure(error)

    def _say(self, ready: int, threads: int, doing: str) -> None:
        self._progress(Progress(len(self.outcomes), ready, len(self._plan.points), threads, doing))
