"""The estimate of a nest's traffic, and the tiles that the search takes from it."""

import pytest

import cgra
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.nest.notes import ScheduleNotes
from cgra.nest.schedule import UnoptimisedCopy, nests_of
from cgra.tune.nests.estimate import Capacity, NestEstimator
from cgra.tune.nests.tile_sizes import best_tiling

SOURCE = """void k(int a[restrict 32][32], int b[restrict 32][32], int c[restrict 32][32]) {
  for (int i = 0; i < 32; i++)
    for (int j = 0; j < 32; j++) {
      int s = 0;
      for (int k = 0; k < 32; k++) s += %s;
      c[i][j] = s;
    }
}"""
PRODUCT = SOURCE % "a[i][k] * b[k][j]"


def model(size):
    return {"extends": "mesh4x4", "memory": {"size": size}, "costs": {"dma_bytes_per_cycle": 1}}


def run(write, **config):
    args = {name: {} for name in "abc"}
    given = {"kernel": str(write("k.c", PRODUCT)), "args": args, "model": model(1024)}
    return run_job(load_job(given | config))


def tiling(write, source, size):
    cfg = UnoptimisedCopy(compile_kernel(Source(write("k.c", source)))).cfg
    [(_, nest)] = nests_of(cfg, (), ScheduleNotes(cfg, ()), False)
    array = cgra.model(model(size))
    estimator = NestEstimator(nest, {}, Capacity(array.fabric, array.description.host))
    return best_tiling(nest, (), estimator, {}), estimator.estimate({}).cycles


def test_the_estimate_of_what_tiles_save_is_near_a_run_s(write):
    (steps, cycles), untiled = tiling(write, PRODUCT, 1024)
    plain, tiled = (run(write, passes=",".join([*each, "default"])) for each in ((), steps))
    assert (plain.status, tiled.status) == ("match", "match")
    assert tiled.dma_bytes < plain.dma_bytes / 3
    assert untiled - cycles == pytest.approx(plain.total_cycles - tiled.total_cycles, rel=0.2)


def test_a_nest_that_fits_gets_no_tiles(write):
    assert tiling(write, PRODUCT, 16384)[0].steps == ()


def test_tiles_that_a_dependence_forbids_are_not_proposed(write):
    source = SOURCE % "a[i][k] * b[k][j] + c[(i + 31) % 32][31 - j]"
    assert tiling(write, source, 1024)[0].steps == ()


def test_the_search_moves_less_than_the_nest_as_written(write):
    written, searched = (run(write, optimise=level) for level in (1, 2))
    assert searched.status == "match"
    assert searched.dma_bytes < written.dma_bytes / 3
