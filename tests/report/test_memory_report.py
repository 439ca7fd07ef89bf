"""What the report says of memory and DMA. An estimate is tested by running the larger model."""

from dataclasses import replace

import pytest

import cgra
from cgra.report.headroom import upgrades
from cgra.report.page import run_report
from cgra.report.pictures.drawing import Box
from cgra.report.pictures.gallery import memory_drawings
from cgra.report.pictures.roofline import roof_points

PRODUCT = """\
void f(int a[16][128], int x[128], int y[128]) {
  for (int t = 0; t < 4; t++)
    for (int i = 0; i < 16; i++)
      for (int j = 0; j < 128; j++) y[j] += a[i][j] ^ t;
}
"""
STREAM = "void f(int a[4096], int x[4096], int y[4096]) { for (int i = 0; i < 4096; i++) %s; }"
ADD = STREAM % "y[i] = a[i] + x[i]"


def run(write, source, size=2048, rate=2, overlap=False, banks=None, **model):
    config = {"kernel": str(write("f.c", source)), "args": {"a": {}, "x": {}, "y": {}}}
    memory = {"size": size, "banks": banks}
    costs = {"dma_bytes_per_cycle": rate, "dma_overlap": overlap}
    model = {"extends": "mesh4x4", "memory": memory, "costs": costs, **model}
    result = cgra.run(config | {"passes": "default"}, model=model)
    assert result.status == "match"
    return result


def upgrade(result, resource):
    return next(each for each in upgrades(result) if each.resource == resource)


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize(
    ("source", "start", "resource", "change"),
    [
        (PRODUCT, {}, "memory", {"size": 65536}),
        (ADD, {}, "bandwidth", {"rate": 4}),
        (ADD, {"rate": 4, "banks": 1}, "banks", {"banks": None}),
    ],
    ids=["memory", "bandwidth", "banks"],
)
def test_the_larger_model_gains_what_was_estimated(write, source, start, resource, change, overlap):
    before = run(write, source, overlap=overlap, **start)
    after = run(write, source, overlap=overlap, **start | change)
    gain = before.total_cycles / after.total_cycles
    assert gain > 1.2
    assert upgrade(before, resource).speedup == pytest.approx(gain, rel=0.15)


def test_twice_the_pes_gain_what_was_estimated(write):
    source = STREAM % "y[i] = ((a[i] ^ 3) * 5 + (x[i] | 6) * 7) * (a[i] & x[i]) - (a[i] >> 2)"
    before, after = (run(write, source, 65536, 64, rows=rows, cols=2) for rows in (2, 4))
    assert upgrades(before)[0].resource == "compute"
    gain = before.total_cycles / after.total_cycles
    assert upgrades(before)[0].speedup == pytest.approx(gain, rel=0.15)


def test_what_would_not_help_is_said_with_its_cause(write):
    stream = run(write, ADD, rate=8, banks=2)
    assert upgrade(stream, "memory").gain == upgrade(stream, "bandwidth").gain == "no gain"
    assert upgrade(stream, "memory").remark.startswith("0% of 49.2k bytes")
    assert "the banks take only 8 bytes" in upgrade(stream, "bandwidth").remark
    strided = run(write, ADD.replace("i++", "i += 16"), rate=4)
    assert upgrade(strided, "bandwidth").gain == "no gain"
    assert "short rows" in upgrade(strided, "bandwidth").remark


def test_the_pictures_hold_the_runs_figures(write):
    result = run(write, PRODUCT)
    traffic = {each.array: each for each in result.loops[0].totals.traffic}
    assert (traffic["a"].fetched, traffic["a"].repeated) == (4 * 8192, 3 * 8192)
    drawings = memory_drawings(result)
    bars = [shape.data for shape in drawings["traffic"].shapes if "bytes" in shape.data]
    assert sum(bar["bytes"] for bar in bars if bar["way"] != "moved") == result.dma_bytes
    (whole,) = roof_points(result)
    assert whole.rate == result.loops[0].events["ops"] / result.total_cycles
    assert whole.rate < 2 * whole.intensity
    assert set(drawings) == {"timeline", "traffic", "roofline"} <= set(result.figures())


@pytest.mark.parametrize("overlap", [False, True])
def test_the_timeline_shows_dma_beside_the_array_only_with_overlap(write, overlap):
    shapes = memory_drawings(run(write, ADD, rate=8, overlap=overlap))["timeline"].shapes
    runs, transfers = (
        [each for each in shapes if isinstance(each, Box) and each.data.get("lane") == lane]
        for lane in ("array", "DMA")
    )
    assert len(runs) == 8
    middles = [each.x + each.width / 2 for each in transfers]
    assert any(run.x < x < run.x + run.width for run in runs for x in middles) == overlap


def test_nothing_is_said_without_transfers_or_without_a_total(write):
    free = run(write, ADD, rate=None)
    uncosted = replace(run(write, ADD), outside_loops=None)
    for result in (free, uncosted):
        assert (upgrades(result), memory_drawings(result)) == ([], {})
        assert "Memory and DMA" not in run_report(result)


def test_the_page_leads_with_the_best_upgrade(write, show, tmp_path):
    run(write, PRODUCT).save(tmp_path / "out")
    page = show(tmp_path / "out" / "report.html")
    assert "More memory would help most" in page.one("#limit").text
    assert page.each("#upgrades td:first-child") == ["memory", "bandwidth", "compute"]
    assert len(page.all("#memory svg")) == 3
