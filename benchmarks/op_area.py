"""Fits each datapath's circuits to Yosys, op by op, and tests the estimate of custom ops' bodies.

    python benchmarks/op_area.py [CLASS... | bodies]

A class's module is synthesised on 32 bits with each op alone, with all, and with random subsets.
"""

import argparse
import random

import numpy as np
from yosys import yosys_gates

from cgra.backends.verilog.datapaths import class_module, custom_module
from cgra.backends.verilog.expressions import DATAPATHS
from cgra.backends.verilog.layout import BitstreamLayout
from cgra.cost.body_area import body_gates
from cgra.cost.op_area import CIRCUITS, datapath_gates
from cgra.models.body_text import parse_body
from cgra.models.coefficients import Area
from cgra.models.expand import expand
from cgra.models.load import load_model

CLASSES = [name for name in DATAPATHS if name != "float"]
LAYOUT = BitstreamLayout(expand(load_model("hycube4x4", {"custom_ops": {"custom": {}}})))
# A unit has several ops, so the error on a subset matters more than that on one op.
SUBSET_WEIGHT = 3
BINARY = "add and xor shl ashr icmp.slt icmp.eq smin sadd_sat uadd_sat sadd_overflow mul"
BODIES = [
    *(f"{op}(a, b)" for op in BINARY.split()),
    *(f"{op}(a)" for op in ("abs", "ctlz", "ctpop")),
    "select(trunc.i1(a), b, c)",
    "fshl(a, b, c)",
    "add(a, 77)",
    "icmp.slt(a, 1000)",
    "smin(a, 32767)",
    "mul(a, 23170)",
    "mul(and(a, 255), and(b, 255))",
    "mul(sext.i32(trunc.i16(a)), sext.i32(trunc.i16(b)))",
    "trunc.i32(ashr(mul(sext.i64(a), sext.i64(b)), 31))",
    "trunc.i32(lshr(mul(zext.i64(a), zext.i64(b)), 32))",
]


def report(name, gates, estimate):
    print(f"{name[:60]:60}{gates:9,.0f}{estimate:9,.0f}{estimate / gates - 1:+8.0%}", flush=True)


def datapath(op_class, ops):
    has = sum(1 << LAYOUT.ops.index(op) for op in ops)
    module = class_module(LAYOUT, op_class)
    mask = f"{1 << LAYOUT.op_bits}'h{has:x}"
    gates = yosys_gates({"class.v": str(module)}, module.name, W=32, HAS=mask)
    report(" ".join(ops), gates, datapath_gates(Area(), op_class, ops, 32))
    return gates


def least_squares(rows, wanted):
    """With no negative coefficient, by coordinate descent."""
    found = np.zeros(rows.shape[1])
    for _ in range(3000):
        for index, column in enumerate(rows.T):
            step = column @ (wanted - rows @ found) / (column @ column)
            found[index] = max(0, found[index] + step)
    return found


def fit(op_class):
    ops = list(DATAPATHS[op_class].results)
    choose = random.Random(0)
    sizes = [choose.randint(2, len(ops) * 2 // 3 + 1) for _ in range(len(ops) // 4)]
    subsets = [*([op] for op in ops), *(choose.sample(ops, size) for size in sizes), ops]
    circuits = CIRCUITS[op_class]
    weights = np.array([SUBSET_WEIGHT if len(subset) > 1 else 1 for subset in subsets])
    gates = np.array([datapath(op_class, subset) for subset in subsets])
    needs = np.array(
        [[bool({*c.ops} & {*subset}) for c in circuits.values()] for subset in subsets]
    )
    fitted = least_squares(needs * (weights / gates)[:, None], weights)
    for (name, circuit), value in zip(circuits.items(), fitted, strict=True):
        print(f"  {op_class}: {name:20} fit {value:7.0f}, in use {circuit.gates:7.0f}")


def table(choose, entries, bits):
    words = [choose.getrandbits(bits) for _ in range(entries)]
    return f"t: i{bits} = {words} t[and(a, {entries - 1})]"


def bodies():
    choose = random.Random(0)
    classes = {f"{name}.v": str(class_module(LAYOUT, name)) for name in ("int", "mul")}
    for text in (*BODIES, *(table(choose, *shape) for shape in ((8, 32), (64, 16), (256, 8)))):
        body = parse_body(f"(a: i32, b: i32, c: i32) {text}")
        module = custom_module(LAYOUT, "custom", body)
        gates = yosys_gates(classes | {"op.v": str(module)}, module.name)
        report(text, gates, body_gates(Area(), body))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=[*CLASSES, "bodies"])
    print(f"{'':60}{'Yosys':>9}{'estimate':>9}")
    for part in parser.parse_args().parts:
        if part == "bodies":
            bodies()
        else:
            fit(part)


if __name__ == "__main__":
    main()
