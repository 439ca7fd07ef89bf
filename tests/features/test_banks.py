"""Whole kernels on banked memories: their cycles, their energy, and what the search expects."""

import re

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from tests.features.trial import compiled

N = 600
SOURCE = """
void blend(const double *x, const double *y, double *z, int n) {
  for (int i = 0; i < n; i++) z[i] = x[i] - y[i];
}
int odd_words(const unsigned char *p, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    int word;
    __builtin_memcpy(&word, p + 4 * i + 1, 4);
    sum ^= word;
  }
  return sum;
}
void copy_bytes(const unsigned char *x, unsigned char *restrict y, int n) {
  for (int i = 0; i < n; i++) y[i] = x[i] ^ 1;
}
"""
ARGS = {
    "blend": {name: {"size": N} for name in "xyz"},
    "odd_words": {"p": {"size": 4 * N + 1}},
    "copy_bytes": {name: {"size": N} for name in "xy"},
}
# On a busy machine the clock must not end a search.
SEARCH = {"passes": "auto", "unroll": "auto", "mapper.time_limit": 120}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    kernel = tmp_path_factory.mktemp("banks") / "kernels.c"
    kernel.write_text(SOURCE)

    def run(function, banks, **settings):
        config = {"kernel": str(kernel), "function": function, "args": ARGS[function] | {"n": N}}
        job = load_job(config, {"model.memory.banks": banks, **settings})
        result = run_job(job, compiled=compiled(job))
        assert result.status == "match", result.reason
        (loop,) = result.loops
        return loop

    return run


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(("banks", "per_element"), [(1, 6), (3, 2), (6, 1)])
def test_doubles_pass_as_fast_as_the_banks_can_serve_their_words(run, engine, banks, per_element):
    loop = run("blend", banks, engine=engine)
    assert per_element * N <= loop.cycles <= per_element * N + 2 * loop.length


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_an_unaligned_word_takes_two_turns(run, engine):
    assert run("odd_words", 1, engine=engine).totals.stalls == N


@pytest.mark.parametrize(
    ("function", "banks", "has_stalls"),
    # A word's load and its store get a cycle each.
    [("blend", 3, True), ("odd_words", 1, True), ("copy_bytes", 1, False)],
)
def test_the_search_predicts_the_stalls(run, function, banks, has_stalls):
    loop = run(function, banks, **SEARCH)
    before, after = re.findall(r"(\d+) -> (\d+) cycles", loop.decisions[0])[0]
    predicted = int(after if loop.decisions[0].startswith("kept") else before)
    assert loop.totals.stalls > 0.05 * predicted if has_stalls else not loop.totals.stalls
    assert predicted == pytest.approx(loop.total_cycles, rel=0.03)


def test_accesses_are_widened_where_that_saves_turns_at_the_banks(run):
    loop = run("copy_bytes", 1, **SEARCH)
    assert "widen-accesses" in loop.pipeline
    assert loop.cycles < 2 * N, "a byte at a time, each load and each store takes a cycle"


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_an_unaligned_word_costs_the_energy_of_two(run, engine):
    counted = run("odd_words", 4, engine=engine, **{"model.energy.memory": 5}).statistics
    assert (counted.events["loads"], counted.events["memory_words"]) == (N, 2 * N)
    assert counted.energy_pj["memory"] == 2 * N * 5
