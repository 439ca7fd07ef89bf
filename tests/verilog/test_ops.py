"""Each op's Verilog gives the op table's value, on edge values and random ones."""

import itertools
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from cgra.backends.verilog.array import array_files
from cgra.backends.verilog.expressions import DATAPATHS
from cgra.backends.verilog.layout import BitstreamLayout
from cgra.backends.verilog.project import write_project
from cgra.backends.verilog.testbench import Testbench as Bench
from cgra.dfg.ops.opcode import Body, BodyStep, Const, Opcode
from cgra.dfg.ops.table import OPS, evaluate, opcode, operand_types
from cgra.dfg.types import as_floats, bits, from_floats, is_float, mask
from cgra.errors import UnsupportedError
from cgra.models.configuration import Input, LaunchParameter, Tap
from cgra.models.fabric import Fabric, Memory, Signal, Timing, Unit
from cgra.sim.launch import LaunchOutcome
from tests.support.random_configuration import random_opcode
from tests.support.tiny_fabric import imm, launch, op, single
from tests.support.verilog import make

COMPUTING = [name for name, each in OPS.items() if each.numpy]
FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, 1e-40, 1e-45, 5e-324, 3.4e38, 1.7e308, math.inf]
FLOATS += [2.0**31, 2.0**32, 2.0**52 - 0.5, 2.0**63, 2.0**64, 16777217.0, 255.9]


def one_unit(names, width=64, **fields):
    signals = (Signal("result", "result", (0, 0)), Signal("output", "output", (0, 0), (0,)))
    unit = Unit("pe", (0, 0), dict.fromkeys(names, Timing()), (1,), 0, 1)
    return Fabric("one", 1, 1, width, 1, (unit,), signals, Memory(()), lanes=(8, 16), **fields)


def word(rng, type):
    if is_float(type):
        size = rng.choice([rng.choice(FLOATS), math.exp(rng.uniform(-50, 50)), rng.random() * 9])
        with np.errstate(over="ignore"):
            number = np.array([rng.choice([size, -size] * 10 + [math.nan])])
            return int(from_floats(number, type)[0])
    top = 1 << (bits(type) - 1)
    edges = [0, 1, 2, -1, top, top - 1, top + 1, bits(type), 31, 32, 2**24 + 1, 2**53 + 1]
    return rng.choice([rng.choice(edges), rng.getrandbits(rng.randint(1, 64))]) & mask(type)


def is_nan(code, value):
    return is_float(code.type) and np.isnan(as_floats(np.array([value], np.uint64), code.type))[0]


def write_cases(folder, fabric, codes, rng, cases):
    """The bits of a NaN are left open, so no case has one for its result. Returns their count."""
    configurations = []
    for code in codes:
        operands = [Input(LaunchParameter(k)) for k in range(len(operand_types(code)))]
        if code.name == "getelementptr":
            operands[2] = imm(1 << rng.randrange(min(bits(code.type), 6)))
        configurations.append(single(op(0, code, 0, *operands), length=1, live_outs=(Tap(0, 0),)))
    bench = Bench(
        BitstreamLayout(fabric),
        [(str(c), each) for c, each in zip(codes, configurations, strict=True)],
    )
    for (number, code), _ in itertools.product(enumerate(codes), range(cases)):
        # An op reads only its operands' low bits.
        words = [word(rng, t) | rng.getrandbits(64) & ~mask(t) for t in operand_types(code)]
        if code.name == "getelementptr":
            words[2] = configurations[number].contexts[0].instructions[0].operands[2].source.bits
        if not is_nan(code, value := evaluate(code, words)):
            bench.add(
                number, launch(1, parameters=tuple(words)), LaunchOutcome(1, 0, 1, (value,)), []
            )
    write_project(folder, bench)
    return bench.launches


@pytest.mark.parametrize("width", [64, 32, 16])
def test_every_op_of_the_table(tmp_path, width):
    rng = random.Random(width)
    draws = [random_opcode(rng, name, width) for name in COMPUTING for _ in range(8)]
    draws += [random_opcode(rng, name, width) for name in ("icmp", "fcmp") for _ in range(60)]
    codes = [code for code in dict.fromkeys(draws) if code]
    # Below 32 bits there are no floats, and at 32 nothing to convert them to.
    missing = set(COMPUTING) - {code.name for code in codes}
    assert all(OPS[name].op_class == "float" or name == "bitcast" for name in missing)
    assert width < 64 or not missing
    launches = write_cases(tmp_path, one_unit(COMPUTING, width), codes, rng, 30)
    assert launches > 25 * len(codes)
    code, output = make(tmp_path)
    assert code == 0, output
    assert output.endswith(f"PASS: {launches} launches, {launches} cycles\n")


def test_an_op_without_verilog_is_refused(tmp_path, monkeypatch):
    monkeypatch.delitem(DATAPATHS["int"].results, "abs")
    with pytest.raises(UnsupportedError, match="the op 'abs' has no Verilog"):
        write_cases(tmp_path, one_unit(["abs"]), [opcode("abs", "i32")], random.Random(0), 1)


def body(types, *steps):
    return Body(types, tuple(BodyStep(code, tuple(operands)) for code, *operands in steps))


def special(name, body):
    type = body.steps[-1].opcode.type
    return Opcode(name, type, type, body=body)


def mac(type, add, mul, order):
    return special("mac", body((type,) * 3, (opcode(mul, type), 0, 2), (opcode(add, type), *order)))


def test_a_compound_op_takes_its_types_and_operand_order_from_the_bitstream(tmp_path):
    fabric = one_unit(["mac"], compounds={"mac": "add(mul(a, b), c)"})
    codes = [mac(t, "add", "mul", order) for t in ("i8", "i64") for order in ((3, 1), (1, 3))]
    write_cases(tmp_path, fabric, codes, random.Random(0), 20)
    assert make(tmp_path) == (0, "PASS: 80 launches, 80 cycles\n")
    assert make(tmp_path, "lint") == (0, "")
    for name, text in array_files(fabric, {}).items():
        assert (tmp_path / "rtl" / name).read_text() == text


HIGH_HALF = special(
    "high half`",
    body(
        ("i32", "f32"),
        (opcode("sext", "i64", "i32"), 0),
        (opcode("fptosi", "i64", "f32"), 1),
        (opcode("mul", "i64"), 2, 3),
        (opcode("lshr", "i64"), 4, Const("i64", 32)),
        (opcode("trunc", "i32", "i64"), 5),
    ),
)


def test_a_custom_op_may_be_wider_inside_than_the_array(tmp_path):
    fabric = replace(one_unit([HIGH_HALF.name, "unused"], 32), name="a\nmodule */ `include")
    write_cases(tmp_path, fabric, [HIGH_HALF], random.Random(0), 50)
    assert make(tmp_path) == (0, "PASS: 50 launches, 50 cycles\n")
    assert make(tmp_path, "lint") == (0, "")


def test_a_custom_op_with_two_bodies_is_refused(tmp_path):
    codes = [mac(type, "add", "mul", (3, 1)) for type in ("i8", "i16")]
    with pytest.raises(UnsupportedError, match="'mac' has two bodies"):
        write_cases(tmp_path, one_unit(["mac"]), codes, random.Random(0), 1)


def test_a_patterns_numbers_are_wired_in(tmp_path):
    fabric = one_unit(["norm"], 32, compounds={"norm": "add(mul(x, x), -3)"})
    steps = (opcode("mul", "i16"), 0, 0), (opcode("add", "i16"), Const("i16", 0xFFFD), 1)
    write_cases(tmp_path, fabric, [special("norm", body(("i16",), *steps))], random.Random(0), 20)
    assert make(tmp_path) == (0, "PASS: 20 launches, 20 cycles\n")
