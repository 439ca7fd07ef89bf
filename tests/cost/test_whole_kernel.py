"""The figures that compare array and CPU: that they add up, and that no work goes unpaid."""

from itertools import combinations

import pytest

import cgra
from cgra.cost.host.costing import HostCosting
from cgra.cost.host.record import NotCostedError
from cgra.cost.memories import scratchpad_word_pj
from cgra.models.coefficients import Area, Energy

# A long loop that gains, a nest of short rows that loses, and a loop that needs floats.
KERNEL = """\
void stages(int *a, int *b, int *c, int n) {
  for (int i = 0; i < 240; i++) b[i] = (a[i] ^ 5) + (a[i] >> 2);
  for (int i = 0; i < 100; i++)
    for (int j = 0; j < n; j++) c[2 * i + j] += b[i];
  for (int i = 0; i < 240; i++) a[i] = (int)(b[i] * 0.5f) + c[i];
}
"""
MODEL = {"extends": "mesh4x4", "width": 32}
LINES = (2, 4, 5)
ARGS = {"a": {"size": 240}, "b": {"size": 240}, "c": {"size": 240}, "n": 1}
DMA = {"model.costs": {"dma_setup": 20, "dma_bytes_per_cycle": 8}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "stages.c"
    path.write_text(KERNEL)
    results = {}

    def run(**settings):
        key = repr(settings)
        if key not in results:
            config = {"kernel": str(path), "model": MODEL, "args": ARGS}
            results[key] = cgra.run(config, settings=settings)
        return results[key]

    return run


@pytest.mark.parametrize(
    "settings", [{}, DMA, {"model.ops.float.at": "none"}], ids=["free", "dma", "host"]
)
def test_the_parts_add_up(run, settings):
    found = run(**settings).to_json()
    parts = [*found["loops"], found["outside_loops"]]
    for key in ("cpu_cycles", "total_cycles"):
        assert sum(part[key] for part in parts) == found[key] > 0
    for key in ("cpu_energy_pj_estimate", "total_energy_pj_estimate"):
        assert sum(part[key] for part in parts) == pytest.approx(found[key])
    assert found["total_cycles"] == found["host_cycles"] + found["cycles"]
    assert found["total_cycles"] == sum(found["total_cycle_split"].values())
    energy = found["total_energy_split"]
    assert sum(energy.values()) == pytest.approx(found["total_energy_pj_estimate"])
    assert energy["array"] == pytest.approx(found["energy_pj_estimate"])
    assert found["speedup"] == found["cpu_cycles"] / found["total_cycles"]
    on_array = [loop for loop in found["loops"] if loop["on"] == "cgra"]
    offloaded = sum(loop["offloaded"] * loop["cpu_cycles"] for loop in on_array)
    assert found["offloaded"] == pytest.approx(offloaded / found["cpu_cycles"])
    for loop in on_array:
        assert loop["host_cycles"] >= loop["launches"], "a launch is not free"
        assert loop["total_cycles"] == loop["host_cycles"] + sum(loop["cycle_split"].values())


@pytest.mark.parametrize("kept", list(combinations(LINES, 2)))
def test_a_loop_that_is_not_offloaded_is_paid_at_the_cpus_price(run, kept):
    whole = run()
    partial = run(loops=list(kept))
    (left,) = (loop for loop, line in zip(whole.loops, LINES, strict=True) if line not in kept)
    assert partial.cpu_cycles == whole.cpu_cycles
    assert partial.offloaded < whole.offloaded
    # The compiler treats the code round a launch a little differently.
    expected = whole.total_cycles - left.total_cycles + left.cpu_cycles
    assert partial.total_cycles == pytest.approx(expected, rel=0.15)
    assert (partial.total_cycles > whole.total_cycles) == (left.speedup > 1)


def test_an_array_that_cannot_run_a_loop_takes_fewer_cycles_itself_but_more_in_all(run):
    whole = run()
    lacking = run(**{"model.ops.float.at": "none"})
    left = lacking.loops[-1]
    assert left.on == "host"
    assert left.total_cycles == left.host_cycles == pytest.approx(left.cpu_cycles, rel=0.05)
    assert lacking.cycles < whole.cycles
    assert lacking.total_cycles > whole.total_cycles
    assert lacking.total_energy_pj_estimate > whole.total_energy_pj_estimate


def test_with_every_loop_on_the_host_the_kernel_costs_what_it_does_on_the_cpu(run):
    result = run(**{"model.memory.size": 4})
    assert result.status == "unmapped"
    assert result.total_cycles == result.cpu_cycles == run().cpu_cycles
    assert (result.speedup, result.offloaded, result.caveats) == (1, 0, ())
    assert result.energy_ratio == pytest.approx(1)


def test_pieces_excuse_none_of_the_work_that_the_host_keeps(write, monkeypatch):
    monkeypatch.setattr("cgra.flow.costing.launch_cycles", lambda manifest, host: 1)
    kernel = write("twice.c", "void twice(int *a, int n) { while (n--) *a++ *= 2; }")
    config = {"kernel": str(kernel), "args": {"a": {"size": 2000}, "n": 2000}}
    few, many = (cgra.run(config, settings={"model.memory.size": size}) for size in (4096, 256))
    assert many.loops[0].launches > 10 * few.loops[0].launches
    assert many.offloaded == few.offloaded


def test_the_test_of_a_loop_that_seldom_runs_is_not_offloaded_work(write):
    text = """\
void halve(int *a, int limit) {
  for (int i = 0; i < 500; i++)
    while (a[i] > limit) a[i] >>= 1;
}
"""
    args = {"a": {"values": [1] * 499 + [1000]}, "limit": 9}
    result = cgra.run({"kernel": str(write("halve.c", text)), "args": args})
    assert (result.loops[0].launches, result.loops[0].iterations) == (1, 7)
    # The 500 tests before a first iteration are the outer loop's, on both sides.
    assert result.loops[0].cpu_cycles < 50
    assert 0 < result.offloaded < 0.02


def test_transfers_cost_energy_and_free_ones_are_a_caveat(run):
    free = run()
    paid = run(**DMA)
    assert (free.dma_bytes, free.total_energy_split["dma"]) == (0, 0)
    assert free.caveats == ("transfers are free in this model",)
    # In come a and c, and out go all three, but for what the loops do not touch.
    assert 4 * 240 * 4 < paid.dma_bytes <= 5 * 240 * 4
    assert paid.total_energy_split["dma"] > 0 < paid.total_energy_split["main_memory"]
    assert paid.caveats == ()
    assert paid.cpu_energy_pj_estimate == free.cpu_energy_pj_estimate


@pytest.mark.parametrize(("host", "emulates"), [("cv32e40p", True), ("rv64", False)])
def test_a_cpu_that_emulates_the_arrays_floats_is_a_caveat(write, host, emulates):
    kernel = write("half.c", "void half(double *a) { for (int i = 0; i < 32; i++) a[i] *= 0.3; }")
    config = {"kernel": str(kernel), "args": {"a": {"size": 32}}}
    result = cgra.run(config, settings={"model.host": host})
    assert any("emulates doubles" in caveat for caveat in result.caveats) == emulates


def test_an_unlimited_scratchpad_costs_what_one_of_the_needed_size_does(run):
    unlimited = run()
    exact = run(**{"model.memory.size": 3 * 240 * 4})
    large = run(**{"model.memory.size": 1 << 20})
    assert unlimited.scratchpad_bytes == exact.scratchpad_bytes
    assert unlimited.area_gates == exact.area_gates
    assert large.area_gates - exact.area_gates == ((1 << 18) - 3 * 240) * Area().sram_word
    assert unlimited.energy_pj == exact.energy_pj < large.energy_pj


@pytest.mark.parametrize(("size", "picojoules"), [(8 << 10, 5), (32 << 10, 10), (1 << 20, 50)])
def test_an_access_costs_more_as_the_scratchpad_grows(size, picojoules):
    assert scratchpad_word_pj(Energy(), size) == pytest.approx(picojoules, rel=0.08)
    assert scratchpad_word_pj(Energy(memory=3), size) == 3


def test_a_clock_gives_time_and_throughput(run):
    assert "total_time_us" not in run().to_json()
    found = run(**{"model.clock_mhz": 50}).to_json()
    assert found["total_time_us"] == found["total_cycles"] / 50
    assert found["cpu_time_us"] == found["cpu_cycles"] / 50
    assert found["calls_per_second"] == pytest.approx(50e6 / found["total_cycles"])


def test_a_kernel_with_no_cost_is_still_checked_and_says_why(run, monkeypatch):
    def refuse(*arguments):
        raise NotCostedError("the host has no cost for 'erf'")

    monkeypatch.setattr(HostCosting, "cost", refuse)
    found = run(seed=1, offload="profitable").to_json()
    assert found["status"] == "match"
    assert found["uncosted_reason"].startswith("the host has no cost for 'erf'; so `offload")
    assert found["speedup"] is found["total_cycles"] is found["cpu_energy_pj_estimate"] is None


def test_profitable_leaves_the_slower_loop_on_the_host_and_says_why(run):
    slower = [loop.name for loop in run().loops if loop.is_slower]
    result = run(offload="profitable")
    assert [loop.name for loop in result.host_loops] == slower == ["stages.c:4"]
    assert "this loop is slower with the array: " in result.host_loops[0].reason
    assert result.total_cycles < run().total_cycles
    assert (result.status, result.exit_code) == ("match", 0)


@pytest.mark.parametrize(("objective", "on_array"), [("cycles", 2), ("energy", 0)])
def test_what_is_profitable_depends_on_the_objective(run, objective, on_array):
    result = run(offload="profitable", objective=objective, **{"model.energy.pe_cycle": 100})
    assert len(result.mapped_loops) == on_array
    assert all(loop.unprofitable for loop in result.host_loops)
    assert (result.exit_code, result.reason) == (0, "")
    assert ("more energy" in result.host_loops[0].reason) == (objective == "energy")


@pytest.mark.parametrize(("setup", "on_array"), [(20, 2), (2000, 0)])
def test_with_transfers_profitable_beats_both_the_cpu_and_offloading_all(run, setup, on_array):
    costs = {"model.costs": {"dma_setup": setup, "dma_bytes_per_cycle": 8}}
    result = run(offload="profitable", **costs)
    assert len(result.mapped_loops) == on_array
    assert result.total_cycles <= min(result.cpu_cycles, run(**costs).total_cycles)


def test_a_saved_mapping_gives_the_same_figures(run, tmp_path):
    result = run(offload="profitable")
    result.save(tmp_path)
    again = cgra.simulate(tmp_path / "mapping.json")
    assert (again.cpu_cycles, again.total_cycles) == (result.cpu_cycles, result.total_cycles)
    assert again.total_energy_pj_estimate == result.total_energy_pj_estimate
    assert again.host_loops[0].unprofitable


@pytest.mark.parametrize("returned", ["a + 3", "0"])
def test_a_kernel_that_returns_a_pointer_is_costed_on_32_bits(write, returned):
    source = f"int *k(int *a) {{ for (int i = 0; i < 32; i++) a[i] += i; return {returned}; }}"
    config = {"kernel": str(write("k.c", source)), "args": {"a": {"size": 32}}, "passes": "default"}
    assert cgra.run(config, model=MODEL).speedup > 1
