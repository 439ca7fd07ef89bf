"""A loop that the inputs never enter says so, is not searched, and decides nothing."""

from pathlib import Path

import pytest

import cgra

KERNEL = """\
void k(int *x, int d, int mode) {
  for (int i = 0; i < 16; i++) x[i] += 3;
  if (mode == 1)
    for (int i = 0; i < 64; i++) x[i] = x[i] * d + x[i + 1];
  if (mode == 2)
    for (int i = 0; i < 16; i++) x[i] /= d;
}
"""
CONFIG = """\
kernel: k.c
model: {extends: mesh4x4, contexts: 8, ops: {div: {at: none}}}
args: {x: {size: 65, range: [0, 99]}, d: 7, mode: 0}
"""


@pytest.fixture(autouse=True)
def _files(write):
    write("k.c", KERNEL)
    write("k.yaml", CONFIG)


def entered(result):
    return [loop.entered for loop in result.loops]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [(0, [True, False, False]), (1, [True, True, False]), (2, [True, False, True])],
)
def test_it_is_known_on_the_array_and_on_the_host(mode, expected):
    result = cgra.run("k.yaml", {"mode": mode})
    assert [loop.on for loop in result.loops] == ["cgra", "cgra", "host"]
    assert entered(result) == expected
    assert [loop["entered"] for loop in result.to_json()["loops"]] == expected


def test_it_is_unknown_until_something_runs():
    mapped = cgra.map("k.yaml")
    assert entered(mapped) == [None] * 3
    assert not any("entered" in loop for loop in mapped.to_json()["loops"])
    mapped.save("o")
    assert entered(cgra.simulate("o/mapping.json", {"mode": 2})) == [True, False, True]


def test_any_trial_counts(write):
    write("k.c", KERNEL.replace("mode == 2", "x[64] == 0 || x[63] == 0 || x[62] == 0"))
    data = {"x": {"size": 65, "range": [0, 99]}}
    assert entered(cgra.run("k.yaml", data)) == [True, False, False]
    assert entered(cgra.run("k.yaml", data, settings={"trials": 8})) == [True, False, True]


def test_a_loop_that_is_entered_in_the_middle_counts(write):
    jumping = """\
void k(int *x, int d, int mode) {
  for (int i = 0; i < 16; i++) x[i] += 3;
  int i = 0;
  if (mode == 0) goto middle;
  for (;;) {
    x[i] = x[i + 1] * d;
  middle:
    if (x[++i] >= 0) break;
    x[i + 2] ^= d;
  }
}
"""
    write("k.c", jumping)
    assert entered(cgra.run("k.yaml")) == [True, True]


def test_it_gives_no_reason_and_fails_no_requirement():
    every = {"require": "all"}
    unentered = cgra.run("k.yaml", settings=every)
    assert (unentered.exit_code, unentered.reason) == (0, "")
    needed = cgra.run("k.yaml", {"mode": 2}, settings=every)
    assert (needed.exit_code, "sdiv" in needed.reason) == (3, True)
    alone = cgra.run("k.yaml", settings={"loops": [6]})
    assert (alone.exit_code, alone.reason) == (3, "with these inputs, no loop was entered")


def test_it_gets_one_quick_call_of_the_mapper(cli):
    search = ("--passes", "auto", "--unroll", "auto", "--set", "loops=4")
    (loop,) = cli("run", "k.yaml", *search, "--record", "log", "--json").json["loops"]
    (call,) = [line for line in Path("log").read_text().split("\n") if line.startswith("call")]
    assert (loop["on"], loop["unroll"], '"first_only": true' in call) == ("cgra", 1, True)


def test_the_table_ranks_by_total_and_marks_what_is_never_entered(cli, write):
    # The first loop has more simulated cycles, and the last has more once launches count.
    launches = """\
void k(int *x, int d, int mode) {
  for (int i = 0; i < 60; i++) x[i] += 3;
  if (mode)
    for (int i = 0; i < 16; i++) x[i] *= d;
  for (int j = 0; j < 4; j++)
    for (int i = 0; i < d - 5; i++) x[i + j] ^= j;
}
"""
    write("k.c", launches)
    costly = ("--set", "model.costs.launch=100")
    first, _, last = cgra.run("k.yaml", settings={"model.costs.launch": 100}).loops
    assert first.cycles > last.cycles and first.array_cycles < last.array_cycles
    rows = cli("run", "k.yaml", *costly).out.partition("ops/cycle\n")[2].split("\n")[:3]
    assert [row.split()[0] for row in rows] == ["k.c:6", "k.c:2", "k.c:4"]
    assert ["never entered" in row for row in rows] == [False, False, True]


def test_a_loop_that_cannot_be_watched_is_not_taken_for_unentered(write):
    calling = """\
static int walk(int *x, int depth) {
  int sum = 0;
  for (int i = 0; i < 4; i++) sum += depth ? walk(x + i, depth - 1) : x[i];
  return sum;
}
void k(int *x, int d, int mode) {
  for (int i = 0; i < 16; i++) x[i] += 3;
  x[0] = walk(x, d % 4);
}
"""
    write("k.c", calling)
    result = cgra.run("k.yaml", function="k", settings={"require": "all"})
    assert (False in entered(result), result.exit_code) == (False, 3)
