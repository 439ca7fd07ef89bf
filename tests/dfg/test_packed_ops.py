"""Every packed op, on the edge values of every lane, against plain Python integers."""

import itertools
import operator
import random

import numpy as np
import pytest

from cgra.backends.verilog.layout import BitstreamLayout
from cgra.backends.verilog.project import write_project
from cgra.backends.verilog.testbench import Testbench as Bench
from cgra.dfg.ops.llvm_text import Emitter
from cgra.dfg.ops.packed import PACKED_OPS
from cgra.dfg.ops.table import OPS, numpy_function, opcode
from cgra.dfg.types import bits
from cgra.models.configuration import Input, LaunchParameter, Tap
from cgra.sim.launch import LaunchOutcome
from tests.dfg.test_ops import COUNT, looped
from tests.support.native import Compiled
from tests.support.tiny_fabric import launch, op, single
from tests.support.verilog import make
from tests.verilog.test_ops import one_unit

NAMES = [each.name for each in PACKED_OPS]
SHAPES = [(16, 8), (32, 8), (32, 16), (64, 8), (64, 16)]


def codes(name, shapes=SHAPES):
    conditions = OPS[name].conditions or [""]
    for (word, lane), condition in itertools.product(shapes, conditions):
        yield opcode(name, f"i{word}", f"i{lane}", condition)


def join(lanes, width):
    return sum(lane % 2**width << at * width for at, lane in enumerate(lanes))


def split(word, total, width, signed):
    lanes = [word >> at & 2**width - 1 for at in range(0, total, width)]
    return [lane - 2**width if signed and lane >> width - 1 else lane for lane in lanes]


def clamp(number, width, signed):
    low = -(2 ** (width - 1)) if signed else 0
    return max(low, min(number, low + 2**width - 1))


def cases(code):
    """Each pair of edge values comes to each lane, beside other edge values. Then random words."""
    total, width = bits(code.type), bits(code.on)
    top = 2 ** (width - 1)
    edges = [0, 1, -1, top, top - 1, top + 1, width - 1, width, 32]
    pairs = list(itertools.product(edges, repeat=2))
    rng = random.Random(0)
    for start in range(len(pairs)):
        row = [pairs[(start + 7 * lane) % len(pairs)] for lane in range(total // width)]
        third = rng.choice([0, 2**total - 1, width - 1, rng.getrandbits(total)])
        yield [*(join(side, width) for side in zip(*row, strict=True)), third]
    for edge in edges:
        yield [join([edge] * (total // width), width)] * 2 + [width - 1]
    while True:
        yield [rng.getrandbits(total) for _ in range(3)]


def rows(code, count):
    return [words[: OPS[code.name].arity] for words in itertools.islice(cases(code), count)]


def lanewise(name, condition, width):
    """The function of one lane, and whether its operands are signed."""
    if name == "icmp":
        relation = getattr(operator, condition[-2:])
        return lambda a, b: -relation(a, b), condition[0] == "s"
    if name.endswith("_sat"):
        signed, function = name[0] == "s", getattr(operator, name[1:4])
        return lambda a, b: clamp(function(a, b), width, signed), signed
    if name[1:] in ("min", "max"):
        return {"min": min, "max": max}[name[1:]], name[0] == "s"
    if name in ("shl", "lshr", "ashr"):
        shift = operator.lshift if name == "shl" else operator.rshift
        return lambda a, b: shift(a, b % 32), name == "ashr"
    return getattr(operator, name), True


def expected(code, a, b=0, c=0):
    name, condition = code.name.removeprefix("packed_"), code.condition
    total, width = bits(code.type), bits(code.on)
    count = total // width
    if name == "select":
        return a & b | ~a & c
    if name == "extend":
        lanes = split(a, total, width, condition[0] == "s")
        return join(lanes[count // 2 :] if "high" in condition else lanes[: count // 2], 2 * width)
    if name == "narrow":
        lanes = split(a | b << total, 2 * total, 2 * width, True)
        kept = [x if condition == "wrap" else clamp(x, width, condition == "ssat") for x in lanes]
        return join(kept, width)
    if name == "shuffle":
        both = [x for word in (a, b) for x in split(word, 8 * width, width, False)]
        return join([both[c >> 4 * at & 15] for at in range(count)], width)
    if name not in ("scale", "dot", "dot_sub"):
        function, signed = lanewise(name, condition, width)
        operands = [split(word, total, width, signed) for word in (a, b)]
        return join(map(function, *operands[: OPS[code.name].arity]), width)
    signs = zip((a, b), condition, strict=False)
    products = list(map(operator.mul, *(split(x, total, width, s == "s") for x, s in signs)))
    if name != "scale":
        return (c + sum(products) * (1 if name == "dot" else -1)) % 2**total
    shift = c % (2 * width)
    lanes = [x + ("round" in condition) * (2**shift // 2) >> shift for x in products]
    if "sat" in condition:
        lanes = [clamp(x, width, condition[0] == "s") for x in lanes]
    return join(lanes, width)


@pytest.mark.parametrize("name", NAMES)
def test_both_meanings(name):
    out = Emitter()
    for number, code in enumerate(codes(name)):
        looped(out, f"f{number}", code)
    compiled = Compiled("\n".join([*out.declarations.values(), *out.lines]))
    for number, code in enumerate(codes(name)):
        operands = rows(code, COUNT)
        wanted = [expected(code, *words) for words in operands]
        columns = np.array(operands, np.uint64).T.copy()
        native = np.zeros(COUNT, np.uint64)
        compiled.function(f"f{number}")(columns.ctypes.data, native.ctypes.data)
        assert native.tolist() == wanted, code
        with np.errstate(all="ignore"):
            assert numpy_function(code)(*columns).tolist() == wanted, code


@pytest.mark.parametrize("width", [16, 32, 64])
def test_verilog(tmp_path, width):
    shapes = [shape for shape in SHAPES if shape[0] == width]
    every = [code for name in NAMES for code in codes(name, shapes)]
    configurations = []
    for code in every:
        operands = [Input(LaunchParameter(k)) for k in range(OPS[code.name].arity)]
        configuration = single(op(0, code, 0, *operands), length=1, live_outs=(Tap(0, 0),))
        configurations.append((str(code), configuration))
    bench = Bench(BitstreamLayout(one_unit(NAMES, width)), configurations)
    for number, code in enumerate(every):
        for words in rows(code, 100):
            outcome = LaunchOutcome(1, 0, 1, (expected(code, *words),))
            bench.add(number, launch(1, parameters=tuple(words)), outcome, [])
    write_project(tmp_path, bench)
    launches = 100 * len(every)
    assert make(tmp_path) == (0, f"PASS: {launches} launches, {launches} cycles\n")
    assert make(tmp_path, "lint") == (0, "")
