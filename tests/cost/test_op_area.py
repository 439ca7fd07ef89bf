"""Area by op and by a custom op's body. The figures are Yosys's, from benchmarks/op_area.py."""

import pytest

from cgra.cost.area import estimate_area
from cgra.cost.body_area import body_gates
from cgra.cost.op_area import CIRCUITS, datapath_gates
from cgra.cost.statistics import op_energy
from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import OPS, opcode
from cgra.models.body_text import parse_body
from cgra.models.coefficients import Area, Energy
from cgra.models.expand import expand
from cgra.models.load import load_model

MULQ31 = "(a: i32, b: i32) trunc.i32(ashr(mul(sext.i64(a), sext.i64(b)), 31))"


def units(**overrides):
    return estimate_area(expand(load_model("hycube4x4", overrides)), Area())["units"]


@pytest.mark.parametrize("op_class", sorted({op.op_class for op in OPS.values()}))
def test_a_whole_class_has_its_price(op_class):
    ops = [name for name, op in OPS.items() if op.op_class == op_class]
    assert datapath_gates(Area(), op_class, ops, 32) == pytest.approx(getattr(Area(), op_class))
    assert datapath_gates(Area(), op_class, [], 32) == 0
    assert all(set(circuit.ops) <= set(ops) for circuit in CIRCUITS[op_class].values())


@pytest.mark.parametrize(
    ("op", "gates"),
    [("add", 572), ("ashr", 1012), ("mul", 5184), ("smul_high", 12460), ("packed_dot", 10820)],
)
def test_one_op_alone_is_near_yosys(op, gates):
    assert datapath_gates(Area(), OPS[op].op_class, [op], 32) == pytest.approx(gates, rel=0.1)


def test_a_shared_circuit_goes_with_its_last_op():
    one = units() - units(ops={"fshl": "none"})
    both = units() - units(ops={"fshl": "none", "fshr": "none"})
    assert one < 16 * 200
    assert both > 16 * 4000


@pytest.mark.parametrize(
    ("body", "gates"),
    [
        (MULQ31, 11130),
        ("(a: i32, b: i32) mul(a, b)", 4893),
        ("(a: i32, b: i32) mul(and(a, 255), and(b, 255))", 694),
        ("(a: i32, b: i32) shl(a, b)", 442),
        ("(a: i32) shl(a, 3)", 0),
    ],
)
def test_a_body_is_near_yosys(body, gates):
    assert body_gates(Area(), parse_body(body)) == pytest.approx(gates, rel=0.12)


def test_a_wide_product_costs_more_than_a_plain_one():
    added = (units(custom_ops={"q": {"body": MULQ31}}) - units()) / 16
    assert added > 1.9 * datapath_gates(Area(), "mul", ["mul"], 32)
    custom = Opcode("q", "i32", "i32", body=parse_body(MULQ31))
    assert op_energy(Energy(), custom) > op_energy(Energy(), opcode("mul", "i32"))


def test_a_larger_table_takes_more_energy():
    def energy(entries):
        body = parse_body(f"(k: i32) t: i32 = {list(range(entries))} t[k]")
        return op_energy(Energy(), Opcode("t", "i32", "i32", body=body))

    assert 0 < energy(8) < energy(256)
