import random

import pytest

from cgra.report.pictures.drawing import Text
from cgra.sweep.comparison import DesignComparison
from cgra.sweep.matrices import heat_drawing
from cgra.sweep.outcome import LoopRow, PointOutcome
from cgra.sweep.plan import Point
from tests.support.costs import point as ran

FAILED = PointOutcome("error", "it hung", area_gates=1)


def compare(**designs):
    """Each design has an outcome for each kernel."""
    pairs = [
        (Point(f"k{kernel}.yaml", {"model": name}), outcome)
        for name, outcomes in designs.items()
        for kernel, outcome in enumerate(outcomes)
    ]
    return DesignComparison(*zip(*pairs, strict=True))


def front(comparison, cost="area"):
    return [design.name for design in comparison.front(cost)]


def test_the_front_is_what_nothing_dominates():
    draw = random.Random(0)
    for _ in range(50):
        costs = {f"d{i}": (draw.randint(1, 6), draw.randint(1, 6)) for i in range(12)}
        unbeaten = {
            name
            for name, own in costs.items()
            if not any(o != own and o[0] <= own[0] and o[1] <= own[1] for o in costs.values())
        }
        assert set(front(compare(**{n: [ran(*own)] for n, own in costs.items()}))) == unbeaten


def test_means_are_geometric_and_energy_has_its_own_front():
    found = compare(a=[ran(10, 5, 8), ran(1000, 5, 2)], b=[ran(200, 9, 1), ran(200, 9, 1)])
    assert (found.designs[0].time, found.designs[0].energy) == pytest.approx((100, 4))
    assert (front(found), front(found, "energy")) == (["a"], ["b", "a"])


def test_a_design_that_fails_is_off_the_front():
    unknown = PointOutcome("match", cycles=1, area_gates=1, others={"uncosted_reason": "asm"})
    found = compare(
        unknown=[ran(1, 1), unknown],
        failed=[ran(1, 1), FAILED],
        wrong=[ran(1, 1), ran(1, 1, status="mismatch")],
        whole=[ran(99, 99), ran(99, 99)],
    )
    assert front(found) == ["whole"]
    assert [d.fault for d in found.designs] == ["uncosted: k1", "error: k1", "mismatch: k1", ""]
    assert [d.speedup for d in found.designs[:3]] == [None] * 3
    assert (found.baseline({}), found.baseline({"model": "failed"})) == (3, 1)


def test_a_design_that_leaves_loops_on_the_host_has_the_place_that_its_totals_earn():
    nowhere = {"on": ("host",), "status": "unmapped"}
    found = compare(
        idle=[ran(1000, 1, **nowhere), ran(1000, 1, **nowhere)],
        partial=[ran(100, 5), ran(400, 5, on=("cgra", "host"))],
        poor=[ran(100, 7), ran(900, 7, on=("cgra", "host"))],
        whole=[ran(100, 9), ran(100, 9)],
    )
    assert front(found) == ["idle", "partial", "whole"]
    assert [d.speedup for d in found.designs] == pytest.approx([1, 5, 10 / 3, 10])
    assert [d.offloaded for d in found.designs] == [0, 0.75, 0.75, 1]
    assert [d.on_host for d in found.designs] == [("k0", "k1"), ("k1",), ("k1",), ()]


def test_a_kernel_that_every_design_leaves_on_the_host_stays_in_the_means():
    found = compare(a=[ran(10, 1), ran(1000, 1, on=("host",), status="unmapped")])
    assert (found.designs[0].speedup, found.left_out_note) == (pytest.approx(10), "")


def test_area_is_the_most_that_a_kernel_needs_and_has_the_host_only_where_hosts_differ():
    def areas(other_host):
        one = [ran(1, 10, host_area_gates=100), ran(1, 30, host_area_gates=100)]
        return [
            d.area for d in compare(a=one, b=[ran(1, 5, host_area_gates=other_host)] * 2).designs
        ]

    assert (areas(100), areas(200)) == ([30, 5], [130, 205])


def test_the_speed_up_names_its_cpu_and_its_caveats():
    free = "transfers are free"
    found = compare(a=[ran(1, 1, caveats=free), ran(1, 1, caveats=f"{free}; floats are emulated")])
    assert found.speedup_note == f"The CPU is cv32e40p; {free}; at 1 point, floats are emulated."


def test_a_mean_over_seeds_has_the_caveats_of_each():
    points = [Point("fir.yaml", {"seed": seed}) for seed in range(3)]
    outcomes = [ran(1, 1, caveats=text) for text in ("free; emulated", "", "free; scheduled")]
    assert DesignComparison(points, outcomes).cells[0][0].caveats == "free; emulated; scheduled"


def test_a_kernel_that_no_design_runs_does_not_empty_the_front():
    found = compare(a=[ran(5, 1), FAILED], b=[ran(9, 2), PointOutcome("error")])
    assert (found.compared, front(found)) == ([0], ["a"])


def test_graphs_are_compared_by_ii_and_never_mixed_with_cycles():
    def mapped(ii, area):
        return PointOutcome("mapped", area_gates=area, loops=(LoopRow("g", "cgra", ii=ii),))

    assert front(compare(a=[mapped(4, 1)], b=[mapped(2, 2)], c=[mapped(2, 3)])) == ["a", "b"]
    assert compare(a=[mapped(4, 1), ran(50, 1)]).designs[0].time == 50


def test_seeds_are_averaged_and_data_sizes_are_kernels():
    points = [
        Point("x/fir.yaml", {"model.rows": 2, "model.cols": 3, "args.n": n, "seed": seed})
        for n in (8, 64)
        for seed in (0, 1)
    ]
    found = DesignComparison(points, [ran(cycles, 1) for cycles in (10, 40, 7, 7)])
    assert (found.kernels, [d.name for d in found.designs]) == (["fir n=8", "fir n=64"], ["2×3"])
    assert [cell.cycles for cell in found.cells[0]] == pytest.approx([20, 7])


@pytest.mark.parametrize("kernels", [2, 12])
def test_the_heat_map_has_each_value_at_its_names_whichever_way_it_runs(kernels):
    found = compare(
        **{n: [ran(100 * d + k, 1) for k in range(kernels)] for d, n in ((1, "a"), (2, "b"))}
    )
    parts = [
        getattr(shape, "shapes", [shape])[-1] for shape in heat_drawing(found, "cycles").shapes
    ]
    at = {part.text: part for part in parts if isinstance(part, Text)}
    row, column = ("2. b", "k1") if kernels == 2 else ("k1", "2. b")
    assert (at["201"].x, at["201"].y) == pytest.approx((at[column].x, at[row].y))
