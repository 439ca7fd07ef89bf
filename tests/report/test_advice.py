"""The words at the top of a report. Advice on an overhead is tested by following it."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml

import cgra
from cgra.cost.whole import KernelCost
from cgra.flow.loop_result import LoopResult
from cgra.passes.outcome import Decision
from cgra.report.kept import kept_in_words
from cgra.report.overheads import host_advice, overhead_advice

STRIDED = """void f(int *a, int *b, int n) {
    for (int i = 0; i < n; i++) b[8 * i] = a[8 * i] + a[8 * i + 512] + a[8 * i + 1024];
}"""


@pytest.mark.parametrize(
    ("part", "model"),
    [
        ("stalls", {"memory": {"banks": 1}}),
        ("transfer", {"costs": {"dma_bytes_per_cycle": 4}}),
        ("transfer", {"costs": {"dma_bytes_per_cycle": 1 << 20, "dma_setup": 500}}),
        ("configure", {"costs": {"configure_per_context": 500}}),
        ("launch", {"costs": {"launch": 500}}),
    ],
)
def test_following_the_advice_lowers_the_overhead(write, part, model):
    write("f.c", STRIDED.replace("8 * ", "") if part == "transfer" else STRIDED)
    config = {"kernel": "f.c", "args": {"a": {"size": 2048}, "b": {"size": 512}, "n": 64}}
    before = cgra.run(config, model={"extends": "mesh4x4", **model})
    (advice,) = re.findall(r"`(\w+: [^`]+)`", overhead_advice(before))
    after = cgra.run(config, model={"extends": "mesh4x4", **yaml.safe_load(advice)})
    assert after.cycle_split[part] < 0.75 * before.cycle_split[part]


def test_a_wider_dma_is_not_advised_for_strided_data(write):
    config = {"kernel": write("f.c", STRIDED).name, "passes": "default"}
    config["args"] = {"a": {"size": 2048}, "b": {"size": 512}, "n": 64}
    result = cgra.run(config, model={"extends": "mesh4x4", "costs": {"dma_bytes_per_cycle": 4}})
    assert "a wider DMA would not help" in overhead_advice(result)


def test_kept_changes_are_told_once_and_undone_ones_only_counted():
    decisions = [
        Decision("flatten(depth=2),unroll(factor=3,paired=true),mine", True, 4000, 900, "mapping"),
        Decision("mine", True, 950, 900, "bounds"),
        Decision("fuse(at=add7)", True, None, 900, "no PE has 'add'"),
        Decision("cse", False, 900, 990, "bounds"),
    ]
    loop = LoopResult("k.c:1", depth=2, unroll=3, decisions=tuple(map(str, decisions)))
    assert kept_in_words(loop) == (
        "Running 2 levels of the nest in one launch, doing 3 iterations at a time and the pass "
        "`mine`: a predicted 900 cycles in place of 4,000. Using the model's compound ops: a "
        "predicted 900 cycles."
    )
    assert (
        kept_in_words(replace(loop, decisions=loop.decisions[3:])) == "Nothing, of 1 change tried."
    )
    assert kept_in_words(replace(loop, decisions=())) == ""


def test_the_hosts_share_leaves_out_what_it_does_while_the_array_runs():
    def advice(overlapped):
        cost = KernelCost(100, host_cycles=60, array_cycles=40, overlapped_cycles=overlapped)
        return host_advice(SimpleNamespace(cost=cost, outside_loops=cost, loops=(), schedule=None))

    assert advice(10).startswith("The host takes 56% of the total cycles")
    assert advice(30) == ""
