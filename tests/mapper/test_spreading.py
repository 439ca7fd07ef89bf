"""Accesses of one cycle are kept in different banks, by their slots and by the rows' padding."""

import pytest

import cgra
from cgra.flow.formats.mapper_schema import StoredOptions
from cgra.flow.formats.serial import from_plain, to_plain
from cgra.mapper.answer import AccessPattern, LaunchAccesses, MapOptions
from cgra.tune import evaluator

BANKS = {"banks": 4, "bank_bytes": 8}
# In the host's layout, all eight accesses of an iteration are in one bank.
ROWS = """\
void rows(double a[8][64], int n) {
  for (int j = 0; j < n; j++)
    a[7][j] = ((a[0][j] + a[1][j]) + (a[2][j] + a[3][j])) + ((a[4][j] + a[5][j]) + a[6][j]);
}
"""
COLUMNS = """\
void columns(double a[64][32], double b[64][32], int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < 64; i += 2) {
      b[i][j] = 3 * a[i][j];
      b[i + 1][j] = 5 * a[i + 1][j];
    }
}
"""


def run_rows(write, **model):
    config = {"kernel": str(write("rows.c", ROWS)), "args": {"a": {}, "n": 64}, "passes": "none"}
    result = cgra.run(config, model={"extends": "mesh4x4", **model})
    assert result.status == "match"
    return result


@pytest.mark.parametrize("size", [None, 8192, 2048], ids=["in place", "whole", "in pieces"])
def test_rows_that_start_in_one_bank_do_not_stall(write, size):
    (loop,) = run_rows(write, memory=BANKS | {"size": size}).loops
    assert loop.stalls == 0
    assert (loop.launches > 1) == (size == 2048)


def test_a_mapper_that_is_not_told_the_addresses_stalls_there(write, monkeypatch):
    aware = run_rows(write, memory=BANKS)
    monkeypatch.setattr(evaluator, "launch_accesses", lambda *arguments: None)
    blind = run_rows(write, memory=BANKS)
    assert blind.cycle_split["stalls"] >= 64
    assert aware.cycles < 0.8 * blind.cycles


def test_whole_rows_are_padded_so_that_a_column_takes_the_banks_in_turn(write):
    config = {"kernel": str(write("columns.c", COLUMNS)), "args": {"a": {}, "b": {}, "n": 32}}
    model = {"extends": "mesh4x4", "memory": BANKS | {"size": 65536}}
    result = cgra.run(config, model=model, settings={"passes": "flatten"})
    assert (result.status, result.loops[0].launches) == ("match", 1)
    assert result.cycle_split["stalls"] < 0.1 * result.cycles


def test_a_log_keeps_the_addresses():
    pattern = AccessPattern("load1", 0, 8, (0, 8), (8, 8))
    options = MapOptions(accesses=LaunchAccesses(64, (pattern,)))
    stored = to_plain(StoredOptions.of(options))
    assert from_plain(StoredOptions, stored, "log").load() == options
