"""How much work a failed launch check costs, in mappings, runs and engines."""

from collections import Counter

import pytest

import cgra
from cgra.flow import running
from cgra.mapper import search
from cgra.sim.native_engine.engine import NativeEngine

ROWS = """\
void rows(int a[8][64], int b[8][64], int sums[512]) {
  for (int r = 0; r < 8; r++) {
    int sum = 0;
    for (int c = 0; c < 64; c++) sum += a[r][c] ^ b[r][c];
    sums[r] = sum;
  }
}"""


@pytest.fixture
def work(monkeypatch):
    counts = Counter()

    def count(owner, name, what):
        real = getattr(owner, name)

        def counted(*args, **options):
            counts[what] += 1
            return real(*args, **options)

        monkeypatch.setattr(owner, name, counted)

    count(search, "map_dfg", "mappings")
    count(running, "execute", "runs")
    count(NativeEngine, "__init__", "engines")
    return counts


def run(path, **settings):
    return cgra.run(path, settings={"engine": "native", **settings}, cache=False)


def run_rows(write, passes, scratchpad):
    args = [{"range": [0, 9]}] * 3
    settings = {"args": args, "passes": passes, "model.memory.size": scratchpad}
    return run(write("rows.c", ROWS), **settings)


@pytest.mark.parametrize(("passes", "depths"), [("default", 1), ("flatten", 2)])
def test_a_scratchpad_that_is_too_small_takes_one_mapping_a_depth(write, work, passes, depths):
    (loop,) = run_rows(write, passes, scratchpad=8).loops
    assert loop.on == "host" and "scratchpad" in loop.reason
    # One run finds each failure, and the last is the kernel's own, with the loop on the host.
    assert work == {"mappings": depths, "runs": depths + 1, "engines": depths}


def test_a_nest_that_is_too_big_keeps_its_inner_loop_if_that_fits(write, work):
    result = run_rows(write, "flatten", scratchpad=256)
    assert (result.status, result.loops[0].on, result.loops[0].depth) == ("match", "cgra", 1)
    assert "a launch failed its checks" in result.loops[0].decisions[0]
    assert work == {"mappings": 2, "runs": 2, "engines": 2}


def test_one_run_finds_all_aliases_and_only_their_loops_are_built_again(write, work):
    failing, sound = 6, 2
    loops = [f"a[i] = b[i] + {k + 1};" for k in range(failing)]
    loops += [f"c[i] = c[i] * 3 + {k + 1};" for k in range(sound)]
    body = "".join(f"  for (int i = 0; i < n; i++) {loop}\n" for loop in loops)
    source = f"""int x[40], y[40];
        __attribute__((noinline)) void k(int *a, int *b, int *c, int n) {{\n{body}}}
        int main(void) {{ k(x, x, y, 32); }}"""
    result = run(write("k.c", source), entry="main", function="k")
    assert result.status == "match"
    assert [len(loop.shared) for loop in result.mapped_loops] == [1] * failing + [0] * sound
    builds = 2 * failing + sound
    assert work == {"mappings": builds, "runs": 2, "engines": builds}
