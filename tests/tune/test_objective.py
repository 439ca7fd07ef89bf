"""The search lowers what the whole kernel costs, with the host's work and the transfers."""

import re

import pytest

import cgra

AUTO = {"passes": "auto", "mapper.time_limit": 120}
# Launched row by row, the loop needs a transfer for each row, and else one for all.
ROWS = """\
void rows(int a[16][64]) {
  for (int i = 0; i < 16; i++) {
    int sum = 0;
    for (int j = 1; j < 64; j++) sum += a[i][j];
    a[i][0] = sum;
  }
}
"""


def predicted(loop, unit):
    """Without and with the change that was kept."""
    return map(int, re.match(rf"kept .*: (\d+) -> (\d+) {unit}", loop.decisions[0]).groups())


def test_the_search_sees_the_transfers_that_a_deeper_graph_saves(write):
    model = {"extends": "hycube4x4", "costs": {"launch": 0, "dma_bytes_per_cycle": 4}}
    model["costs"]["dma_setup"] = 200
    config = {"kernel": str(write("rows.c", ROWS)), "model": model, "args": {"a": {}}}
    plain = cgra.run(config)
    searched = cgra.run(config, settings=AUTO)
    assert searched.loops[0].depth == 2
    assert searched.cycle_split["transfer"] < plain.cycle_split["transfer"] / 1.5
    before, after = predicted(searched.loops[0], "cycles")
    assert before == pytest.approx(plain.total_cycles, rel=0.03)
    assert after == pytest.approx(searched.total_cycles, rel=0.03)


def test_each_objective_wins_by_its_own_measure(configs):
    # Unrolling adds links and registers to each element's way. Here nothing makes up for them.
    energy = {"pe_cycle": 0, "link": 20, "register_access": 20, "configure": 200}
    settings = {"unroll": "auto", "mapper.time_limit": 120, "model.energy": energy}
    fastest, thriftiest = (
        cgra.run(configs / "axpy.yaml", settings=settings | {"objective": objective})
        for objective in ("cycles", "energy")
    )
    assert fastest.total_cycles < thriftiest.total_cycles
    assert thriftiest.total_energy_pj_estimate < fastest.total_energy_pj_estimate


def test_the_search_predicts_the_energy(configs):
    result = cgra.run(configs / "translate.yaml", settings=AUTO | {"objective": "energy"})
    before, after = predicted(result.loops[0], "pJ")
    assert after < before
    assert after == pytest.approx(result.loops[0].total_energy_pj_estimate, rel=0.1)
