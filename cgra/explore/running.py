"""An exploration from its file to its outputs."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib.util import find_spec
from pathlib import Path

from cgra.errors import InputError
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.plan import ExplorePlan, read_explore_plan
from cgra.explore.result import ExploreResult
from cgra.explore.search import DesignSearch, ExploreProgress
from cgra.explore.spaces import DefaultSpace, DesignSpace, VariedSpace
from cgra.flow.store.out_folder import OutFolder, out_folder
from cgra.flow.store.reads import files_read
from cgra.sweep.plan import Settings
from cgra.sweep.running import check_cluster
from cgra.sweep.store import Store


def run_explore(
    file: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    settings: Settings | None = None,
    cache: bool = True,
    progress: Callable[[ExploreProgress], None] | None = None,
) -> ExploreResult:
    """Search for the best array, and write the models, the tables and the report to `out`.

    Points that `out` has are not run again. Without `cache`, all is compiled and run anew.
    """
    with explore_folder(Path(out), Path(file), settings or {}) as folder:
        if not (find_spec("optuna") and find_spec("distributed")):
            raise InputError(
                "exploring needs Optuna and dask.distributed",
                "install cgra with its extra: pip install '.[explore]'",
            )
        check_cluster(workers, scheduler)
        plan = read_explore_plan(Path(file), settings)
        space = space_of(plan)
        store = Store.create(Path(out, "points"))
        workers = workers or len(os.sched_getaffinity(0))
        with DesignEvaluator(plan, store, scheduler, workers, cache) as evaluator:
            search = DesignSearch(plan, space, evaluator, progress or (lambda _: None))
            search.run()
            held_out = search.held_out()
        designs = tuple(search.designs)
        result = ExploreResult(plan, designs, held_out, search.priced, evaluator.reused)
        folder.write(result.files())
    return result


def space_of(plan: ExplorePlan) -> DesignSpace:
    if not plan.axes:
        return DefaultSpace(plan)
    space = VariedSpace(plan)
    space.require_valid_values()
    return space


def explore_folder(out: Path, file: Path, settings: Settings) -> AbstractContextManager[OutFolder]:
    """Earlier outputs move away even if the file is wrong. The store stays."""
    inputs = [file]
    with suppress(InputError):
        plan = read_explore_plan(file, settings)
        inputs += [*(file.parent / run for run in (*plan.runs, *plan.held_out)), *plan.files]
    return out_folder(out, str(file), files_read(inputs, settings))
