"""On a single PE, II is at least the number of ops."""

import pytest

from tests.features.trial import (
    NO_SUCH_WIRE,
    TAKEN_TWICE,
    TRIPS,
    Bench,
    assert_breaks,
    crossing,
    grid,
    ii,
    ring,
)

ALONE = ring(1, 1, mul=[0, 0], xor=[0, 0])
HISTORY = {"v1": 1, "v2": 2, "v3": 4}
PADOVAN = Bench("padovan", grid(1, 1), HISTORY)
ARRAYS = {"x": {"size": TRIPS}, "y": {"size": TRIPS}, "k": 11}
NOT_THERE = "where it is not|where '.*' is not"


def test_a_kind_with_a_multiplier_of_its_own():
    bench = Bench("two_products", grid(1, 2, mul=[0, 0]), {"a": 3, "b": 5, "k": 11})
    one, two = bench.run(), bench.run(kinds={"dsp": {"at": [0, 1], "ops": {"mul": {}}}})
    assert (ii(one), ii(two)) == (2, 1)
    assert_breaks(two, one, "is on pe0_1, which has no 'mul'")


def test_a_kind_without_a_multiplier():
    bench = Bench("two_products", grid(1, 2), {"a": 3, "b": 5, "k": 11})
    two, one = bench.run(), bench.run(kinds={"lean": {"at": "right", "without": ["mul"]}})
    assert (ii(two), ii(one)) == (1, 2)
    assert_breaks(two, one, "is on pe0_1, which has no 'mul'")


@pytest.mark.parametrize(
    "feature",
    [
        {"ops": {"mul": {"latency": 3}}},
        {"kinds": {"slow": {"at": [0, 0], "ops": {"mul": {"latency": 3}}}}},
    ],
)
def test_latency_lengthens_a_recurrence(feature):
    bench = ring(1, 2, mul=[0, 0], xor=[0, 1])
    fast, slow = bench.run(), bench.run(**feature)
    assert (ii(fast), ii(slow)) == (1 + 1, 3 + 1)
    assert_breaks(fast, slow, NOT_THERE)


def test_an_unpipelined_unit_is_busy_for_its_latency():
    bench = Bench("scale", {"ops": {"mul": {"latency": 3}}}, ARRAYS)
    pipelined, blocking = bench.run(), bench.run(ops={"mul": {"pipelined": False}})
    assert (ii(pipelined), ii(blocking)) == (1, 3)
    assert_breaks(pipelined, blocking, TAKEN_TWICE.format("pe._."))


@pytest.mark.parametrize(
    "feature",
    [
        {"custom_ops": {"step": {}}},
        {"custom_ops": {"step": {"pattern": "xor(mul(a, b), c)"}}, "passes": "fuse"},
    ],
)
def test_a_custom_op_does_the_work_of_two(feature):
    function = "ring" if "passes" in feature else "stepping"
    bench = Bench(function, grid(1, 1), {"s": 7, "k": 11})
    plain, custom = bench.run(), bench.run(**feature)
    assert (ii(plain), ii(custom)) == (2, 1)
    assert_breaks(custom, plain, "which has no 'step'")


@pytest.mark.parametrize(
    ("feature", "more_ops", "rule"),
    [
        # A mov brings each of k and 1000.
        ({"immediates": 0}, 2, "has 1 immediates, and a unit takes 0"),
        # 1000 needs 11 signed bits, and k may need all 32.
        ({"immediate_bits": 11}, 1, "may not fit 11 bits"),
        ({"immediate_bits": 10}, 2, "may not fit 10 bits"),
        # A phi brings the first s.
        ({"initial_values": 0}, 1, "more initial values than 0"),
        # An add counts, and a compare ends the loop.
        ({"loop_counter": False}, 2, "counter"),
    ],
)
def test_what_the_hardware_lacks_becomes_ops(feature, more_ops, rule):
    plain, lacking = ALONE.run(), ALONE.run(**feature)
    assert (ii(plain), ii(lacking)) == (2, 2 + more_ops)
    assert_breaks(plain, lacking, rule)


def test_values_go_round_a_disabled_pe():
    bench = ring(3, 3, mul=[1, 0], xor=[1, 2])
    whole, holed = bench.run(), bench.run(disabled=[1, 1])
    assert (ii(whole), ii(holed)) == (2 + 2, 4 + 4)
    assert_breaks(whole, holed, NO_SUCH_WIRE)


def test_even_a_store_overwrites_an_output_that_holds():
    # The load and the store end one cycle after they issue, and the mul in the cycle that it
    # issues. In 3 contexts the mul follows one of the two, and both would write the output.
    bench = Bench("scale", grid(1, 1) | {"stream_depth": 1}, ARRAYS)
    plain, holding = bench.run(), bench.run(output_holds=True)
    assert (ii(plain), ii(holding)) == (3, 4)
    assert_breaks(plain, holding, TAKEN_TWICE.format("pe0_0_result"))


def test_write_ports():
    # A sum waits in registers for 3 II - 1 cycles, and in each for at most II. One port writes it
    # at most II times, each in another context, so all stays but the last are shorter than II.
    # That covers (II - 1)^2 + II cycles: 7 of 8 at II 3, and 13 of 11 at II 4.
    two, one = (PADOVAN.run(register_file={"write_ports": ports}) for ports in (2, 1))
    assert (ii(two), ii(one)) == (1, 4)
    assert_breaks(two, one, TAKEN_TWICE.format("pe0_0_write0"), merged=("write1", "write0"))


def test_a_rotating_file_needs_no_copies():
    bench = PADOVAN.with_model(register_file={"write_ports": 1})
    plain, rotating = bench.run(), bench.run(register_file={"rotating": True})
    assert (ii(plain), ii(rotating)) == (4, 1)
    assert_breaks(rotating, plain, r"pe0_0_r\d cannot take '.*' from pe0_0_r\d")


def test_an_output_that_holds_saves_a_register():
    # The output keeps a sum for its first iteration, which leaves 2 II cycles: 6 at II 3.
    bench = PADOVAN.with_model(register_file={"write_ports": 1})
    plain, holding = bench.run(), bench.run(output_holds=True)
    assert (ii(plain), ii(holding)) == (4, 3)
    assert_breaks(holding, plain, "pe0_0_out cannot take '.*' from pe0_0_out")


def test_read_ports():
    # Each iteration reads one register as an operand, and another to copy it. At II 2 a value
    # stays 2 cycles in each register, so both reads fall in one context. II 3 can stagger them.
    bench = Bench("narayana", grid(1, 1) | {"output_holds": True}, HISTORY)
    two, one = (bench.run(register_file={"read_ports": ports}) for ports in (2, 1))
    assert (ii(two), ii(one)) == (1, 3)
    assert_breaks(two, one, TAKEN_TWICE.format("pe0_0_read0"), merged=("read1", "read0"))


def test_a_shared_file_takes_a_cycle_to_write_and_is_read_anywhere():
    bench = ring(1, 4, mul=[0, 0], xor=[0, 3])
    plain, shared = bench.run(), bench.run(shared_files={"global": {"registers": 2}})
    assert (ii(plain), ii(shared)) == (3 + 3, 2 + 2)
    assert_breaks(shared, plain, NO_SUCH_WIRE)


@pytest.mark.parametrize(
    ("key", "part"), [("registers", "r"), ("read_ports", "read"), ("write_ports", "write")]
)
def test_two_values_cross_a_shared_file_together_only_with_two_of_everything(key, part):
    file = {"registers": 2, "read_ports": 2, "write_ports": 2}
    bench = crossing().with_model(topology="none", shared_files={"global": file})
    two, one = bench.run(), bench.run(shared_files={"global": {key: 1}})
    assert (ii(two), ii(one)) == (1, 2)
    first, second = f"shared0_{part}0", f"shared0_{part}1"
    assert_breaks(two, one, TAKEN_TWICE.format(first), merged=(second, first))


def test_contexts_limit_the_ii():
    enough, too_few = ALONE.run(contexts=2), ALONE.attempt(contexts=1)
    assert too_few.status == "unmapped"
    assert_breaks(enough, too_few, "its II is 2, and the model has 1 context")
