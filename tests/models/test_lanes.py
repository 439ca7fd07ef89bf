"""The key `lanes`: which PEs get the packed ops, what is refused, and what they cost."""

from dataclasses import replace

import pytest

from cgra.cost.area import estimate_area
from cgra.cost.statistics import op_energy
from cgra.dfg.ops.table import opcode
from cgra.errors import CheckError, InputError
from cgra.models.coefficients import Area, Energy
from cgra.sim.validate import validate
from tests.support.graphs import fabric
from tests.support.tiny_fabric import imm, op, ring, single


def test_packed_ops_follow_their_scalar_class_unless_the_model_places_them():
    assert "packed_add" not in fabric("hetero4x4").units_with
    array = fabric("hetero4x4", lanes=[8], ops={"packed_dot": {"at": "corners"}})
    assert array.units_with["packed_add"] == array.units_with["add"]
    assert array.units_with["packed_scale"] == array.units_with["mul"]
    assert array.units_with["packed_dot"] == (0, 3, 12, 15)
    assert array.units[0].ops["packed_dot"].latency == 2


def test_tinyml4x4_has_its_units_on_the_stated_shares_of_its_pes():
    array = fabric("tinyml4x4")
    counts = {"packed_add": 16, "packed_dot": 8, "smul_high": 8, "fadd": 4, "load": 4}
    assert {name: len(array.units_with[name]) for name in counts} == counts
    assert (array.width, array.lanes, array.memory.size) == (32, (8, 16), 32768)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lanes": [4]}, "lanes"),
        ({"lanes": 16, "width": 16}, "two lanes of 16 bits do not fit the width of 16"),
        ({"lanes": [8], "operands": 2}, "take three operands"),
        ({"ops": {"packed": "left"}}, "the model has no lanes"),
    ],
)
def test_what_could_not_work_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fabric(**changes)


def test_the_simulator_refuses_a_lane_that_the_model_lacks():
    configuration = single(op(0, opcode("packed_add", "i32", "i8"), 0, imm(1), imm(2)), length=1)
    validate(ring(), configuration)
    with pytest.raises(CheckError, match="has no lanes of 8 bits"):
        validate(replace(ring(), lanes=(16,)), configuration)


def test_lanes_cost_area_and_energy():
    with_lanes, without = (fabric("tinyml4x4", lanes=lanes) for lanes in ([8, 16], []))
    added = estimate_area(with_lanes, Area())["units"] - estimate_area(without, Area())["units"]
    assert added == pytest.approx(16 * Area().packed + 8 * Area().packed_mul)
    prices = Energy()
    assert op_energy(prices, opcode("packed_add", "i32", "i8")) == prices.int
    dot = op_energy(prices, opcode("packed_dot", "i32", "i16", "ss"))
    assert dot == pytest.approx(prices.int + 2 * op_energy(prices, opcode("mul", "i16")))
