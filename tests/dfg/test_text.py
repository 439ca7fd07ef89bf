from dataclasses import MISSING, fields, is_dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.graph import Assumption, Counter, Dfg, LiveOut, MemoryObject, Node, Operand, Order
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import OPS, opcode
from cgra.dfg.scalars import Derived, LiveIn
from cgra.dfg.types import mask
from cgra.errors import InputError

SAMPLE = (Path(__file__).parents[1] / "samples" / "graph-1.txt").read_text()
# The statements that were added to the format after that sample was written.
LATER = """\
graph loop format 1
  promise "omp simd" safelen 8
  live-in $x:ptr
  array x = $x
  region x reads aligned 1
  region x writes aligned 4 from $x bytes 16 times 3 stride 64 pitch $p:i64 base $b:ptr filled 1
  assume 1 means "it fits" guess fit
  assume 1 means "they are equal" guess rows
  stretch %a, %b
  stretch
  jump 0 to 1 wait 2 by %m
  apart %a@3 from %b
"""


def parts(value):
    if is_dataclass(value):
        yield value
        value = tuple(getattr(value, field.name) for field in fields(value))
    for item in value if isinstance(value, tuple) else ():
        yield from parts(item)


def test_sample_prints_as_it_was_written():
    assert to_text(from_text(SAMPLE)) == SAMPLE
    assert to_text(from_text(LATER)) == LATER


def test_sample_uses_every_field_so_that_none_can_be_lost():
    found = list(parts((replace(from_text(SAMPLE), structural=True), from_text(LATER))))
    kinds = (Dfg, Node, Operand, Counter, Order, MemoryObject, LiveOut, Assumption, Opcode, Derived)
    for kind, field in ((each, field) for each in kinds for field in fields(each)):
        if not field.compare:
            continue
        values = [getattr(part, field.name) for part in found if type(part) is kind]
        assert any(field.default is MISSING or v != field.default for v in values), field.name


def test_meaning_of_a_node():
    nodes = from_text(SAMPLE).by_name
    assert nodes["sum"] == Node(
        "sum",
        opcode("add", "i32"),
        (Operand("sum", 1, (Const("i32", 0xFFFFFFFF),)), Operand("whole")),
        predicate=Operand("low"),
        flags=("nsw",),
    )
    assert nodes["low"].opcode == Opcode("fcmp", "i1", "f32", "olt")
    assert nodes["low"].operands[1] == Operand(Const("f32", 0xBDCCCCCD))
    assert nodes["whole"].opcode == Opcode("fptosi", "i32", "f32")
    assert nodes["put"].opcode == Opcode("store", "void", "f32")


def test_every_op_and_condition_parses_back():
    for op in OPS.values():
        for condition in op.conditions or ("",):
            for code in (opcode(op.name, "i32"), Opcode(op.name, "i1", "f64", condition)):
                dfg = Dfg("g", (Node("n", code, (Operand(Const("i8", 200)),) * op.arity),))
                assert from_text(to_text(dfg)) == dfg


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.sampled_from(["i1", "i7", "i64", "ptr", "f32", "f64"]), st.integers(0, 2**64))
def test_any_name_and_constant_parses_back(name, type, bits):
    value, live_in = Const(type, bits & mask(type)), LiveIn(name, type)
    operands = (Operand(name, 1, (value,)), Operand(live_in), Operand(value))
    node = Node(name, opcode("fma", type), operands, arrays=(name,), place=name)
    dfg = Dfg(name, (node,), exit=name, arrays=(MemoryObject(name, live_in, "g"),))
    assert from_text(to_text(dfg)) == dfg


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n%a = addd %b", r"<text>:2: unknown op 'addd'\n.*did you mean 'add'"),
        ("%a = add.i32 $n, 1", r"\$n has no type"),
        ("%a = add.i8 %b, 256", "256 does not fit in i8"),
        ("%a = add %b, 1.5", "1.5 is not a whole number"),
        ("%a = add.i65 %b", "'i65' is not a type"),
        ("%a = load.i32 0", "the constant 0 has no type"),
        ("%a = add %b %c", "expected nothing more, found '%c'"),
        ("%a = add %b@9999", "past the limit"),
        ("counts " + "(add.i64 " * 500, "nests deeper than the limit"),
        ("%a = twice{i32; add #0, #1} %b", "reads past #0"),
        ("%a = twice{i32; add #0} %b", "misuses add"),
        ('assume 1 means "so" guess fits', "expected fit or rows"),
        ("livein $a:i32", "did you mean 'live-in'"),
        ("graph g format 2", "this graph has format 2"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        from_text(text)
