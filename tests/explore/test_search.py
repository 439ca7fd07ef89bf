"""Whole explorations of tiny kernels."""

import csv
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import cgra
from cgra.explore.design import DesignProposal
from cgra.explore.editing import edited, layout_of, model_data
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.linking import linked
from cgra.explore.mining import mine
from cgra.explore.optimiser import SpaceOptimiser
from cgra.explore.pricing import DesignPricer
from cgra.explore.running import space_of
from cgra.explore.sketches import sketch_of
from cgra.explore.trimming import expected_slowdown, trimmed
from cgra.models.fabric import Timing
from cgra.models.load import load_model
from cgra.sweep.outcome import PointOutcome
from tests.support import kernels

LIMIT = 150_000
FILE = f"""\
runs: [scale.yaml]
held_out: ["<b>.yaml"]
set: {{optimise: 1, model.width: 32}}
limits: {{area_gates: {LIMIT}}}
keep: [xor]
designs: 4
"""
FLOATS = "void half(float *x) { for (int i = 0; i < 64; i++) x[i] *= 0.3f; }"


@pytest.fixture(scope="module", autouse=True)
def _few_generations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cgra.explore.optimiser._GENERATIONS", 2)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore")
    (folder / "scale.c").write_text(kernels.SCALE)
    (folder / "scale.yaml").write_text(kernels.SCALE_CONFIG)
    (folder / "half.c").write_text(FLOATS)
    (folder / "<b>.yaml").write_text("kernel: half.c\nargs: {x: {size: 64}}")
    (folder / "e.yaml").write_text(FILE)
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return cgra.run_explore(folder / "e.yaml", folder / "out", workers=1)


@pytest.fixture
def again(found, folder, tmp_path):
    """A further output folder that has the finished points."""
    shutil.copytree(folder / "out/points", tmp_path / "points")
    return tmp_path


def test_the_best_is_an_ordinary_model_with_the_figures_that_were_reported(found, folder):
    assert len(found.designs) == 4 and found.priced > 4
    assert found.best.figures["area_gates"] <= LIMIT < found.start.figures["area_gates"]
    run = cgra.run(folder / "scale.yaml", model=folder / "out/best.yaml")
    assert run.status == "match"
    assert run.total_cycles == found.best.figures["total_cycles"]
    assert round(run.area_gates) == found.best.figures["area_gates"]
    assert "xor" in run.fabric.units_with and "fadd" not in run.fabric.units_with
    saved = {path.stem for path in (folder / "out/front").iterdir()}
    assert saved == {design.name for design in found.front}


def test_no_design_within_the_limit_beats_one_of_the_front(found, folder):
    rows = list(csv.DictReader((folder / "out/designs.csv").read_text().splitlines()))
    allowed = [row for row in rows if row["within_limits"] == "true"]
    places = {
        row["design"]: (float(row["total_cycles"]), int(row["area_gates"])) for row in allowed
    }
    for number, (cycles, area) in places.items():
        others = set(places.values()) - {(cycles, area)}
        if any(c <= cycles and a <= area for c, a in others):
            assert rows[int(number) - 1]["front"] == "false"
    assert places[str(found.best.number)] == min(places.values())
    assert rows[-1]["origin"].startswith("design-")


def test_the_tables_keep_the_columns_of_version_1(found, folder):
    sample = Path(__file__).parent.parent / "samples/explore-designs-1.csv"
    old, new = (p.read_text().splitlines()[0] for p in (sample, folder / "out/designs.csv"))
    assert set(old.split(",")) <= set(new.split(","))


def test_a_held_out_kernel_shows_what_was_given_up(found, folder):
    before, after = (found.held_out[d.number]["<b>.yaml"] for d in (found.start, found.best))
    assert after.figure("total_cycles") > before.figure("total_cycles")
    page = (folder / "out/report.html").read_text()
    assert "cycles of &lt;b&gt;.yaml, held out" in page and "<b>.yaml" not in page
    assert "Held out, &lt;b&gt;.yaml: half.c:1: this loop needs" in page
    assert "float units" in page and 'id="pareto-area"' in page and 'id="speedup"' in page


def test_a_stopped_search_goes_on_to_the_same_end(found, folder, again, cli):
    points = sorted((again / "points").glob("*.json"))
    points[0].unlink()
    done = cli("explore", folder / "e.yaml", "--out", again, "--workers", 2)
    assert done.code == 0
    assert f"4 designs run ({len(points) - 1} points from an earlier run)" in done.out
    for name in ("best.yaml", "designs.csv"):
        assert (again / name).read_text() == (folder / "out" / name).read_text()


def test_a_limit_that_nothing_meets_names_the_nearest(folder, again, cli):
    text = FILE.replace(str(LIMIT), "10").replace("designs: 4", "designs: 1")
    (folder / "tight.yaml").write_text(text)
    done = cli("explore", folder / "tight.yaml", "--out", again)
    assert done.code == 3
    assert "the nearest is design-1 (4×4 mesh, 32-bit), whose area_gates is" in done.err
    assert (again / "nearest.yaml").exists() and not (again / "best.yaml").exists()


def test_a_mismatch_stops_the_search_and_keeps_its_model(folder, again, cli, monkeypatch):
    real = DesignEvaluator.outcomes

    def wrong_on_the_third(self, models, runs, tick):
        outcomes = real(self, models, runs, tick)
        if "scale.yaml" in runs and self.points == 3:
            outcomes[-1] = {"scale.yaml": PointOutcome("mismatch", "y[3] differs")}
        return outcomes

    monkeypatch.setattr(DesignEvaluator, "outcomes", wrong_on_the_third)
    (folder / "wrong.yaml").write_text(FILE.replace('held_out: ["<b>.yaml"]', ""))
    done = cli("explore", folder / "wrong.yaml", "--out", again)
    assert done.code == 1 and "3 designs run" in done.out
    assert "scale.yaml on design-3: y[3] differs" in done.err
    assert (again / "mismatch/design-3.yaml").exists()
    assert not (again / "front/design-3.yaml").exists()


def test_bounds_price_a_design_that_has_not_run(found):
    pricer = DesignPricer([found.start], ())

    def price(**keys):
        return pricer.price(sketch_of(DesignProposal(edited(found.start.model, keys), ""), 0))

    own = price()
    assert own["total_cycles"] == pytest.approx(found.start.figures["total_cycles"])
    assert price(rows=1, cols=1)["total_cycles"] > 2 * own["total_cycles"]
    assert price(rows=1, cols=1)["area_gates"] < own["area_gates"] / 8
    assert price(ops={"int": "all", "mul": "all"}) is None


def test_transfers_hide_a_slower_loop_only_where_they_overlap(found):
    def slowdown(overlap):
        costs = {"dma_bytes_per_cycle": 1, "dma_overlap": overlap}
        whole, small = (
            DesignProposal(edited(found.start.model, {"costs": costs, "rows": rows}), "")
            for rows in (4, 1)
        )
        start = replace(found.start, proposal=whole)
        demand = found.start.demands["scale.yaml"]
        (loop,) = demand.loops
        demand = replace(demand, loops=(replace(loop, loads=0),), dma_cycles=20 * loop.iterations)
        vars(start)["demands"] = {"scale.yaml": demand}
        cycles = DesignPricer([start], ()).price(sketch_of(small, 0))["total_cycles"]
        return cycles - start.figures["total_cycles"]

    assert 0 <= 10 * slowdown(True) < slowdown(False)


def test_a_sketch_has_the_area_and_the_ops_of_its_model(found):
    space = space_of(replace(found.plan, fixed={"model.ops.xor.at": "top"}))
    space.learn(found.designs)
    draw = random.Random(0)
    for _ in range(12):
        parameters = {name: draw.choice(values) for name, values in space.values.items()}
        quick, built = space.sketch(parameters), sketch_of(space.design(parameters), 0)
        assert quick.area == pytest.approx(built.area)
        assert (quick.sites, quick.position) == (built.sites, built.position)


def test_the_optimiser_leaves_a_poor_corner_for_one_that_fills_the_limit(found):
    space = space_of(found.plan)
    space.learn([found.start])
    poorest = space.design({name: values[0] for name, values in space.values.items()})
    aims = found.plan.aims
    optimiser = SpaceOptimiser(space, DesignPricer([found.start], ()), aims, 0)
    priced = optimiser.search([replace(found.start, proposal=poorest)], aims)
    fitting = [each.figures["total_cycles"] for each in priced if not aims.excess(each.figures)]
    assert min(fitting) <= 1.05 * found.start.figures["total_cycles"]


def test_links_are_added_where_values_take_a_detour(found, folder):
    start = replace(found.start)
    exchanges = (((0, 0), (0, 1), 9), ((0, 0), (3, 3), 8), ((0, 0), (1, 1), 2))
    demand = replace(found.start.demands["scale.yaml"], exchanges=exchanges)
    vars(start).update(demands={"scale.yaml": demand}, stakes={"routing": 0.5})
    unlimited = replace(found.plan, aims=replace(found.plan.aims, limits={}))
    ((proposal, _),) = linked(start, unlimited, [start])
    assert [(each.source, each.to) for each in proposal.model.links.add] == [((0, 0), (1, 1))]
    assert cgra.run(folder / "scale.yaml", model=model_data(proposal.model)).status == "match"
    assert list(linked(start, found.plan, [start])) == []
    no_faster = replace(start, proposal=proposal)
    assert list(linked(start, unlimited, [start, no_faster])) == []
    assert found.start.demands["scale.yaml"].exchanges


def test_packing_keeps_the_ops_that_it_asks_for(found):
    dotted = replace(found.start, plain_ops=frozenset(["packed_dot"]))
    assert {"packed_shuffle", "packed_dot_sub"} <= dotted.needed_ops
    assert "packed_shuffle" not in found.start.needed_ops


def test_a_mined_op_is_used_and_matches(found, folder):
    mined = {op.pattern: op for op in mine([found.start], {"mul": Timing(3)})}
    assert mined["add(mul(a, b), c)"].timing == Timing(4)
    space = space_of(found.plan)
    space.learn([found.start])
    model = space.design({**space.start.parameters, "fused_mul_add": 0.5}).model
    data = model.model_dump(mode="json", exclude_defaults=True)
    run = cgra.run(folder / "scale.yaml", model=data, settings={"passes": "fuse"})
    assert run.status == "match"
    assert "fused_mul_add" in {each["op"] for each in run.loops[0].placement.values()}


def test_trimming_takes_only_what_the_file_allows(found):
    start = found.start
    everything = next(trimmed(start, found.plan))
    before, after = (each.area(0) for each in (start.proposal, everything))
    assert all(after[part] < before[part] for part in ("units", "registers", "contexts"))
    assert everything.model.links.remove
    assert len(layout_of(everything.model)["xor"].pes) == 16
    (only,) = trimmed(start, replace(found.plan, trim=("registers",)))
    assert layout_of(only.model) == layout_of(start.model)
    fixed = replace(found.plan, trim=("registers",), fixed={"model.registers": 4})
    assert list(trimmed(start, fixed)) == []


def test_a_trim_that_failed_is_blamed_on_its_own_kinds(found):
    start = found.start
    by_kinds = {each.trims: each for each in trimmed(start, found.plan)}
    unmapped = {"scale.yaml": PointOutcome("unmapped")}
    failed = replace(start, proposal=by_kinds["links",], outcomes=unmapped)
    assert expected_slowdown(by_kinds["links",], [start, failed]) > 1
    assert expected_slowdown(by_kinds["ops",], [start, failed]) == 1
    went_well = replace(start, proposal=by_kinds[found.plan.trim])
    assert expected_slowdown(by_kinds["links",], [start, failed, went_well]) == 1


def test_the_ops_that_a_search_starts_from_are_needed_too(found, configs):
    """At -O2 this kernel ends with packed shifts alone, but needs a plain one to get there."""
    plan = replace(found.plan, weights={str(configs / "luma.yaml"): 1}, held_out=())
    evaluator = DesignEvaluator(plan, None, None, 1, True)
    assert "lshr" in evaluator.plain_ops(load_model("tinyml4x4", {"ops.lshr": "none"}))
    start = replace(found.start, plain_ops=frozenset(["lshr"]))
    assert "lshr" in layout_of(next(trimmed(start, plan)).model)
    space = space_of(found.plan)
    space.learn([start])
    leanest = space.design({name: values[0] for name, values in space.values.items()})
    assert "lshr" in layout_of(leanest.model)


def test_with_vary_the_search_ends_when_the_space_does(folder, tmp_path):
    text = (
        "runs: [scale.yaml]\nset: {optimise: 1}\nvary:\n  model.rows,model.cols: [[1, 1], [3, 3]]"
    )
    (folder / "varied.yaml").write_text(text)
    seen = []
    found = cgra.run_explore(folder / "varied.yaml", tmp_path, workers=1, progress=seen.append)
    assert [design.model.rows for design in found.designs] == [1, 3]
    assert [design.model.rows for design in found.front] == [3, 1]
    assert seen[-1].best is found.best


def test_the_front_shows_the_limit_and_what_lies_beyond_it(found, folder):
    page = (folder / "out/report.html").read_text()
    assert "is the best by total_cycles with area_gates ≤ 150,000: " in page
    figures = found.figures()
    labels = {text.get_text() for text in figures["pareto-area"].axes[0].texts}
    assert {"beyond a limit", "the limit, 150k"} <= labels
    assert found.best.name in figures


def test_the_table_has_the_start_and_the_front(found, folder, again, cli):
    done = cli("explore", folder / "e.yaml", "--out", again, "--table", again / "speed.md")
    assert done.code == 0
    assert (again / "speed.md").read_text() == found.table().to_markdown()
    lines = {line.names[0]: line.total_cycles for line in found.table().lines}
    front = {design.name: design.figures["total_cycles"] for design in found.front}
    assert lines == pytest.approx({"the start": found.start.figures["total_cycles"], **front})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model: tinyml4x4", "give it to every run with `set: {model: ...}`"),
        ("model.rows: 2", "e.yaml:2: 'model.rows' is a key of a run config"),
        ("limits: {area_gates: 600k}", "written in full and with no unit"),
    ],
)
def test_a_newcomers_mistake_gets_its_fix(line, message, write, cli):
    done = cli("explore", write("e.yaml", f"runs: [scale.yaml]\n{line}\n"), "--out", "out")
    assert done.code == 2 and message in done.err
