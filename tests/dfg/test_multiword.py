"""Each op on several words gives the wide op's result, on edge values and in any interval."""

import random

import numpy as np
import pytest

from cgra.dfg.graph import Operand
from cgra.dfg.multiword.meanings import CONVERSIONS, MEANINGS, WideOp
from cgra.dfg.multiword.number import Multiword
from cgra.dfg.multiword.products import high_product, shift_and_add
from cgra.dfg.multiword.word import WordValue, in_order
from cgra.dfg.ops.intervals import limits
from cgra.dfg.ops.table import OPS, numpy_function, opcode, operand_types
from cgra.dfg.types import as_signed, bits, is_float, mask, signed_value
from tests.support.op_cases import edge_words, opcodes, operand_words

UNITS = [{"mul", "udiv"}, {"mul", "sdiv"}, {"mul"}, {"udiv"}]


def computed(results, values):
    """Also holds each word to the interval that it claims."""
    count = len(next(iter(values.values())))
    for result in results:
        for word in in_order(result, values):
            if word.known is not None:
                values[word] = np.full(count, word.known, np.uint64)
                continue
            values[word] = numpy_function(word.head)(*(values[each] for each in word.operands))
            signed = as_signed(values[word], word.type)
            assert word.range[0] <= signed.min() <= signed.max() <= word.range[1], word.head
    return [values[result] for result in results]


def bounded(row, type, rng):
    """An interval of some kind, and the row with all its values brought into it."""
    width = bits(type)
    kind = "any" if is_float(type) else rng.choice(["any", "any", "signed", "natural", "constant"])
    low, high = limits(width, signed=True)
    if kind == "constant":
        low = high = signed_value(rng.choice([*edge_words(type), int(row[0])]), type)
    elif kind != "any" and width > 1:
        low, high = limits(rng.randint(1, width - 1), signed=kind == "signed")
    numbers = [low + (signed_value(int(w), type) - low) % (high - low + 1) for w in row]
    return (low, high), numbers


def assert_split_is_exact(code, width, rng, present):
    word = f"i{width}"
    types = operand_types(code)
    rows = operand_words(code, np.random.default_rng(rng.getrandbits(32)), 60)
    bounds, numbers = zip(*map(bounded, rows, types, [rng] * 3), strict=True)
    if OPS[code.name].effect == "divides":
        if not any(numbers[1]):
            return
        numbers = numbers[0], [n or next(filter(None, numbers[1])) for n in numbers[1]]
    values = {}
    operands = []
    for type, interval, row in zip(types, bounds, numbers, strict=True):
        words = [WordValue(word, Operand("given")) for _ in range(0, bits(type), width)]
        for at, each in enumerate(words):
            values[each] = np.array([n >> at * width & mask(word) for n in row], np.uint64)
        operands.append(Multiword.of(words).within(interval))
    op = WideOp(code.name, bits(code.type), bits(code.on), code.condition, present)
    result = op.result(*operands)
    parts = computed([result[at] for at in range(result.words_for(bits(code.type)))], values)
    got = sum(part << np.uint64(at * width) for at, part in enumerate(parts))
    given = [
        np.array([n & mask(t) for n in r], np.uint64) for t, r in zip(types, numbers, strict=True)
    ]
    differs = got & np.uint64(mask(code.type)) != numpy_function(code)(*given)
    assert not differs.any(), (code, width, bounds, present, [row[differs][0] for row in given])


@pytest.mark.parametrize("name", sorted(MEANINGS))
@np.errstate(all="ignore")
def test_each_op_in_words_is_the_wide_op(name):
    rng = random.Random(name)
    codes = [code for code in opcodes(name) if max(bits(code.type), bits(code.on)) >= 16]
    widths = [16, 16, 32, 32, 32, 8, 13, 24, 48]
    if name in CONVERSIONS:
        codes = [c for c in codes if "f32" in (c.type, c.on) and max(bits(c.type), bits(c.on)) > 32]
        widths = [32, 32, 40]
    for _ in range(40):
        widest = [code for code in codes if 64 in (bits(code.type), bits(code.on))]
        code = rng.choice(rng.choice([codes, widest]))
        assert_split_is_exact(code, rng.choice(widths), rng, rng.choice(UNITS))


@pytest.mark.parametrize("name", ["smul_high", "umul_high", "mul"])
@pytest.mark.parametrize("type", ["i8", "i13", "i16", "i32", "i64"])
@np.errstate(all="ignore")
def test_a_product_that_has_no_unit_is_exact(name, type):
    rng = random.Random(0)
    code = opcode(name, type)
    for seed in range(15):
        values = {}
        for row in operand_words(code, np.random.default_rng(seed), 60):
            interval, numbers = bounded(row, type, rng)
            words = np.array([n & mask(type) for n in numbers], np.uint64)
            values[WordValue(type, Operand("given"), range=interval)] = words
        expected = numpy_function(code)(*values.values())
        built = shift_and_add(*values) if name == "mul" else high_product(*values, name[0] == "s")
        assert (computed([built], values)[0] == expected).all()
