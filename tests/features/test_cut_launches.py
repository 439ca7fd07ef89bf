"""Loops whose data is larger than the scratchpad run in pieces, through the whole flow."""

import re

import pytest

from cgra.dfg.manifest import manifest_of
from cgra.dfg.pieces import reloads_in
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job, simulate
from cgra.runtime.build.pieces import PieceLoop

N = 500
HEAD = "long kernel(int *restrict y, const int *x, const int *table, int n)"
BODIES = {
    "a sum": "long s = 7; for (int i = 0; i < n; i++) s = s * 3 + x[i]; return s;",
    "a window": "for (int i = 3; i < n; i++) y[i] = x[i] + x[i - 1] * x[i - 3]; return 0;",
    "a recurrence in memory": "for (int i = 2; i < n; i++) y[i] = y[i - 2] + x[i]; return 0;",
    "walking pointers": "int *end = y + n; x += n; while (y != end) *y++ = *--x; return 0;",
    "a search": "int i = 0; while (x[i] != x[n - 9]) i++; return i;",
    "a bounded search": "int i; for (i = 0; i < n && x[i] != x[n - 9]; i++) y[i] = i; return i;",
    "a gather": "for (int i = 0; i < n; i++) y[i] = table[(unsigned)x[i] % 20]; return 0;",
}


def run(write, body, size=256, costs=None, model=None, **config):
    x = {"values": [1000 + (i * 7) % 499 for i in range(N)]}
    args = {"y": {"size": N}, "x": x, "table": {"size": 20}, "n": N}
    costs = {"dma_bytes_per_cycle": 8} | (costs or {})
    model = {"extends": "mesh4x4", "memory": {"size": size}, "costs": costs} | (model or {})
    path = write("k.c", f"{HEAD} {{\n{body}\n}}\n")
    config = {"kernel": str(path), "args": args, "model": model, "passes": "default"} | config
    return run_job(load_job(config))


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_loop_runs_in_pieces(write, body):
    result = run(write, body)
    (loop,) = result.loops
    assert (result.status, loop.on) == ("match", "cgra"), loop.reason
    assert loop.launches >= 4 * (N - 10) // 256
    assert N - 10 <= loop.iterations <= N
    assert result.scratchpad_bytes <= 256


@pytest.mark.parametrize(
    ("body", "config", "iterations"),
    [
        ("a window", {"unroll": 3}, N - 3),
        ("a bounded search", {"unroll": 3}, N - 8),
        ("a sum", {"model": {"width": 32, "loop_counter": False}}, N),
        ("a recurrence in memory", {"engine": "numpy", "costs": {"dma_overlap": True}}, N - 2),
    ],
)
def test_pieces_count_the_source_s_iterations(write, body, config, iterations):
    result = run(write, BODIES[body], **config)
    (loop,) = result.loops
    assert (result.status, loop.on) == ("match", "cgra"), loop.reason
    assert loop.launches > 4
    assert loop.iterations == iterations


@pytest.mark.parametrize(("size", "unroll"), [(16, 1), (48, 2), (256, 3)])
def test_the_host_loads_a_window_again_so_that_it_takes_no_ops(write, size, unroll):
    body = "for (int i = 0; i < n / 4; i++) y[i] = x[i] - x[i + 2] * x[i + 4] + x[i + 5]; return 0;"
    passes = "cse,fold,reuse-loads,dce"
    whole = run(write, body, model={"memory": {}}, passes=passes, unroll=unroll)
    result = run(write, body, size=size, passes=passes, unroll=unroll)
    (loop,) = result.loops
    assert (result.status, loop.on) == ("match", "cgra"), loop.reason
    assert reloads_in(manifest_of(loop.graph).parameters)
    assert len(loop.graph.nodes) == len(whole.loops[0].graph.nodes)
    assert loop.launches > 3


def test_a_carried_pointer_follows_its_array(write):
    body = "int *p = y; for (int i = 0; i < n; i++) if (x[i] & 1) *p++ = x[i]; return p - y;"
    result = run(write, body, size=4 * N + 256)
    assert (result.status, result.loops[0].on) == ("match", "cgra")
    assert result.loops[0].launches > 4


def test_a_lost_carried_value_is_a_mismatch(write, monkeypatch):
    repeat = PieceLoop.repeat
    monkeypatch.setattr(
        PieceLoop, "repeat", lambda self, label, known, _: repeat(self, label, known, None)
    )
    assert run(write, BODIES["a sum"]).status == "mismatch"


def test_the_host_pays_for_each_piece(write):
    few, many = (run(write, BODIES["a sum"], size=size) for size in (1024, 128))
    more = many.loops[0].launches - few.loops[0].launches
    assert more == 14
    assert many.host_cycles - few.host_cycles > 10 * more


def test_the_host_pays_to_put_constant_region_words_back_after_a_cut(write, monkeypatch):
    def cost_of_one_word(counts):
        source = f"""int x[500], y[500];
void kernel(int n) {{ for (int i = 0; i < n; i++) y[i] = x[i] + 1; }}
int main(void) {{ {"".join(f"kernel({count}); " for count in counts)} }}"""
        model = {"extends": "mesh4x4", "memory": {"size": 256}, "costs": {"dma_bytes_per_cycle": 8}}
        config = {"kernel": str(write("k.c", source)), "function": "kernel", "entry": "main"}
        job = load_job(config | {"model": model, "passes": "default"})
        cycles = []
        for words in (0, 1):
            monkeypatch.setattr(PieceLoop, "_fixed", lambda _, words=words: words)
            cycles.append(run_job(job).host_cycles)
        return cycles[1] - cycles[0]

    assert cost_of_one_word([500, 8, 8]) == 2 * cost_of_one_word([8, 8, 500]) > 0


@pytest.mark.parametrize(("rows", "depth"), [(25, 2), (2, 1)])
def test_a_nest_is_cut_between_rows_or_else_runs_row_by_row(write, rows, depth):
    columns = N // rows
    body = f"""for (int i = 0; i < {rows}; i++)
      for (int j = 0; j < {columns - 1}; j++) y[i * {columns} + j] = x[i * {columns} + j] + i;
    return 0;"""
    result = run(write, body, size=512, passes="flatten,default")
    (loop,) = result.loops
    assert (result.status, loop.on, loop.depth) == ("match", "cgra", depth)
    assert loop.launches < 25


@pytest.mark.parametrize("index", ["j", "99 - j"])
def test_a_region_that_launches_repeat_stays_while_the_others_are_cut(write, index):
    body = f"""long s = 0;
    for (int i = 1; i < 5; i++, s /= 3)
      for (int j = 0; j < 100; j++) s += x[100 * i + j] * y[{index}];
    return s;"""
    result = run(write, body, size=640, costs={"dma_bytes_per_cycle": 1})
    assert (result.status, result.loops[0].on) == ("match", "cgra")
    # The first launch cannot know that `y` will be used again. A falling walk is never kept.
    assert result.dma_bytes <= 4 * 100 * (4 + (2 if index == "j" else 4))


def test_data_that_fits_is_cut_only_to_hide_its_transfers(write):
    body = "for (int i = 0; i < n; i++) y[i] = x[i] + 1; return 0;"
    costs = ({"dma_bytes_per_cycle": 4, "dma_overlap": each} for each in (False, True))
    serial, hidden = (run(write, body, size=1 << 16, costs=each) for each in costs)
    assert serial.loops[0].launches == 1 < hidden.loops[0].launches
    assert hidden.total_cycles < 0.9 * serial.total_cycles


def test_a_size_that_no_cut_can_meet_gets_the_least_that_would_do(write):
    body = "for (int i = 0; i < n; i++) y[i] = x[x[i] - 1000] + table[i & 15]; return 0;"
    reason = run(write, body).loops[0].reason
    assert "even one iteration of this loop needs" in reason
    assert "all of x: 2,000" in reason
    least = int(re.search(r"memory.size=(\d+)", reason)[1])
    assert run(write, body, size=least).loops[0].on == "cgra"
    assert run(write, body, size=least - 8).loops[0].on == "host"


def test_the_size_that_would_do_is_that_of_the_largest_iteration(write):
    """Every other element straddles two of the 8-byte words in which room is given."""
    body = """for (int i = 0; i < 99; i++) {
      long v; __builtin_memcpy(&v, x + i, 8); y[i] = v >> 9; }
    return 0;"""
    least = int(re.search(r"memory.size=(\d+)", run(write, body, size=8).loops[0].reason)[1])
    assert least == 24
    assert run(write, body, size=least).loops[0].on == "cgra"


def test_a_mapping_is_cut_again_when_it_is_simulated(write):
    result = run(write, BODIES["a sum"])
    again = simulate(result)
    assert (again.status, again.total_cycles) == ("match", result.total_cycles)
