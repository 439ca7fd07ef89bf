"""LLVM's literals as bits and bytes."""

import pytest

from cgra.llvmir.constants import value_bytes
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.floats import float_literal, literal_bits, literal_value


@pytest.mark.parametrize(
    ("type", "text", "bits"),
    [
        ("half", "0xH3C01", 0x3C01),
        ("half", "1.0", 0x3C00),
        ("bfloat", "0xR3F81", 0x3F81),
        ("bfloat", "-2.0", 0xC000),
        ("float", "-0.000000e+00", 0x80000000),
        ("float", "0x36A0000000000000", 1),
        ("float", "0xFFF0000000000000", 0xFF800000),
        ("float", "0xFFF00000A0000000", 0xFF800005),
        ("double", "0x1", 1),
        ("double", "0x7FF0000000000001", 0x7FF0000000000001),
    ],
)
def test_a_float_keeps_every_bit(type, text, bits):
    assert literal_bits(type, text) == bits


def test_a_written_literal_reads_back():
    assert literal_value(float_literal(0.1)) == 0.1


def test_a_table_keeps_a_signalling_nan():
    text = "{ i1 true, [1 x float] [float 0x7FF0000020000000], ptr null }"
    content = value_bytes("{ i1, [1 x float], ptr }", text, DataLayout({}))
    assert content.hex() == "01000000" + "0100807f" + "00" * 8


@pytest.mark.parametrize(("type", "text"), [("ptr", "@x"), ("<2 x i1>", "<i1 true, i1 true>")])
def test_what_has_no_plain_bytes_is_refused(type, text):
    with pytest.raises(ValueError, match=r"@x|share bytes"):
        value_bytes(type, text, DataLayout({}))
