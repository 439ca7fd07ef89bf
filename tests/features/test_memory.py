import pytest

from tests.features.trial import TAKEN_TWICE, TRIPS, Bench, assert_breaks, ii

VECTOR = {"size": TRIPS}
BYTES = 4 * TRIPS
SCALE = Bench("scale", {}, {"x": VECTOR, "y": VECTOR, "k": 11})
DOT = Bench("dot", {}, {"x": VECTOR, "y": VECTOR})
ROWS = Bench(
    "scale_rows", {}, {"x": {"size": [3, TRIPS + 1]}, "y": {"size": [3, TRIPS + 2]}, "k": 3}
)


@pytest.mark.parametrize(("place", "port_per"), [("top", "row"), ("left", "col"), ("all", "array")])
def test_two_loads_take_turns_on_a_shared_port(place, port_per):
    bench = DOT.with_model(ops={"memory": {"at": place}})
    own, shared = bench.run(), bench.run(memory={"port_per": port_per})
    assert (ii(own), ii(shared)) == (1, 2)
    assert_breaks(own, shared, TAKEN_TWICE.format("memory port 0"))


def overlap(result):
    """At II 1, the cycles in which both loads issue."""
    (loop,) = result.loops
    loads = [node.name for node in loop.graph.nodes if node.opcode.name == "load"]
    first, second = (loop.mapping.placements[name].time for name in loads)
    return TRIPS - abs(first - second)


def test_one_bank_stalls_the_array_whenever_both_loads_issue():
    free, banked = DOT.run(), DOT.run(memory={"banks": 1})
    assert (ii(free), ii(banked)) == (1, 1)
    assert (free.cycle_split["stalls"], banked.cycle_split["stalls"]) == (0, overlap(banked))
    assert banked.cycles - free.cycles == overlap(banked)


@pytest.mark.parametrize("memory", [{"banks": 2}, {"banks": 4}, {"banks": 2, "bank_bytes": 16}])
def test_two_arrays_are_laid_out_so_that_they_never_meet_in_a_bank(memory):
    assert DOT.run(memory=memory).cycles == DOT.run().cycles


def test_data_that_does_not_fit_is_refused_with_the_sizes():
    """A longer launch is cut, down to one iteration."""
    SCALE.run(memory={"size": 16})
    refused = SCALE.attempt(memory={"size": 15})
    assert refused.status == "unmapped"
    assert all(text in refused.loops[0].reason for text in ("needs 16 bytes", "holds 15"))


def added_cycles(bench, **changes):
    """What the change adds to each part of the cycles, where it adds any."""
    before, after = bench.run(), bench.run(**changes)
    added = {part: after.cycle_split[part] - cycles for part, cycles in before.cycle_split.items()}
    assert after.cycles - before.cycles == sum(added.values())
    return {part: cycles for part, cycles in added.items() if cycles}


def test_each_launch_costs():
    assert added_cycles(ROWS, costs={"launch": 8 + 100}) == {"launch": 3 * 100}


def test_a_configuration_is_loaded_once_and_costs_by_its_contexts():
    bench = ROWS.with_model(memory={"port_per": "array"})
    assert added_cycles(bench, costs={"configure_per_context": 16 + 100}) == {"configure": 2 * 100}


def test_dma_brings_each_array_that_is_read():
    dma = {"dma_setup": 10, "dma_bytes_per_cycle": 8}
    assert added_cycles(DOT, costs=dma) == {"transfer": 2 * (10 + BYTES // 8)}


def test_dma_takes_back_what_is_written():
    dma = {"dma_setup": 10, "dma_bytes_per_cycle": 8}
    assert added_cycles(SCALE, costs=dma) == {"transfer": 2 * (10 + BYTES // 8)}
