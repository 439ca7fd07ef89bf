"""Every op of the table at every kind of type, and the values that tend to break them."""

from itertools import product

import numpy as np

from cgra.dfg.ops.table import OPS, opcode, operand_types
from cgra.dfg.types import as_floats, bits, from_floats, is_float, mask
from cgra.dfg.verify import opcode_problems

TYPES = ("i1", "i5", "i8", "i16", "i32", "i33", "i48", "i64", "f16", "bf16", "f32", "f64")

_FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, 4.0, 0.1, 255.9, 1e-40, 1e-310, 1e30, 1e300, np.inf, np.nan]
_FLOATS += [6e-8, 65504.0, 65520.0, 2049.0, 257.0]
_FLOATS += [2.0**power for power in (15, 24, 31, 32, 53, 63, 64)]


def opcodes(name):
    op = OPS[name]
    for type, on, condition in product(TYPES, TYPES, op.conditions or [""]):
        if not any(opcode_problems(code := opcode(name, type, on, condition))):
            yield code


def edge_words(type):
    if is_float(type):
        with np.errstate(over="ignore"):
            return from_floats(np.array(_FLOATS + [-x for x in _FLOATS]), type).tolist()
    width, top = bits(type), 1 << bits(type) - 1
    small = [0, 1, 2, 3, 7, 10, 31, 32, 33, 63, 64, width - 1, width, 1 << width // 2]
    return list({n & mask(type) for n in (*small, *(-n for n in small), top, top - 1, top + 1)})


def operand_words(code, rng, count=400):
    """A row per operand: mostly edge values, with random ones among them."""
    rows = []
    for type in operand_types(code):
        random = rng.integers(0, mask(type), count, np.uint64, endpoint=True)
        edges = rng.choice(np.array(edge_words(type), np.uint64), count)
        rows.append(np.where(rng.random(count) < 0.75, edges, random))
    return rows


def canonical(words, type):
    """Any NaN equals any NaN."""
    return (
        np.where(np.isnan(as_floats(words, type)), mask(type), words) if is_float(type) else words
    )
