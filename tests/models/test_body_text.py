"""The text of a custom op's body: what it means, and its errors."""

import re

import pytest

from cgra.dfg.ops.opcode import Opcode
from cgra.dfg.ops.table import evaluate
from cgra.errors import InputError
from cgra.models.body_text import parse_body
from cgra.models.load import load_model

CASES = [
    ("(a: i32, b: i32) trunc.i32(lshr(mul(zext.i64(a), zext.i64(b)), 32))", [2**31, 6], 3),
    ("(a: i8)\r\n d = add(a, 1);\r\n mul(d, d)\r\n", [15], 0),
    ("(a: i32) select(icmp.slt(a, 0), -1, 0x10:i32)", [5], 16),
    ("(x: f32) fptosi.i32(fmul(x, 2.5))", [0x40800000], 10),
    ("(k: i8) t: i16 = [7, -1] t[k]", [1], 0xFFFF),
    ("(k: i8) t: i16 = [7, -1] t[k]", [255], 0),
    ("(a: i32, b: i32) packed_add.i8(a, b)", [0x01FF, 0x0101], 0x0200),
    ("(a: i16, b: i16) smul_wide.i32(a, b)", [0xFFFF, 2], 0xFFFFFFFE),
    ("(a: i32) first = add(a, 1) later = add(a, 2) first", [1], 2),
    ("(a: i32) a", [9], 9),
]


def value(body, operands):
    return evaluate(Opcode("op", body.type, body.type, body=body), operands)


@pytest.mark.parametrize(("text", "operands", "result"), CASES)
def test_a_body_computes_its_steps(text, operands, result):
    body = parse_body(text)
    assert value(body, operands) == result


def test_equal_terms_are_one_step():
    assert len(parse_body("(a: i32) mul(add(a, 1), add(a, 1))").steps) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("add(a, b)", "line 1 of the body: expected the inputs"),
        ("(a: i32)\nb = add(a, 1)\nmull(a, b)", "line 3 of the body: 'mull' cannot be a step"),
        ("(a: i32) load(a)", "'load' cannot be a step"),
        ("(a: i32) add(a, c)", "there is no value 'c'"),
        ("(a: i32, b: i64) add(a, b)", "an operand is i64 where i32 is needed"),
        ("(a: i32) sext(a)", "'sext' needs the type of its result"),
        ("(a: i32) sext.i8(a)", "sext from i32 to i8, which does not exist"),
        ("(a: i32) icmp(a, 1)", "its conditions are eq, ne"),
        ("(a: i8) add(a, 300)", "300 does not fit in i8"),
        ("(a: i8) add(a, add(1, 2))", "no operand gives 'add' a type"),
        ("(a: i8) a = add(a, 1) a", "'a' is defined twice"),
        ("(a: f32) t: i8 = [1] t[a]", "the index of 't' is f32"),
        ("(a: i8, b: i8, c: i8, d: i8) a", "it has 4 inputs"),
        ("(a: i8)" + "abs(" * 500, "nests deeper than the limit"),
    ],
)
def test_a_bad_body_names_its_line_and_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_model("hycube4x4", {"custom_ops": {"x": {"body": text}}})


def test_an_op_has_a_pattern_or_a_body():
    both = {"body": "(a: i8) abs(a)", "pattern": "abs(a)"}
    with pytest.raises(InputError, match="a pattern and a body"):
        load_model("hycube4x4", {"custom_ops": {"x": both}})
