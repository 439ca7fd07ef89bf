"""Fits the area coefficients to Yosys on small arrays, and tests them on bundled models.

    python benchmarks/area.py [MODEL...]
    python benchmarks/area.py --trimmed

Context memories and floating-point units are black boxes to Yosys, so both sides leave them out.
`op_area.py` splits each class's price among its ops.
"""

import argparse

import numpy as np
from yosys import yosys_gates

from cgra.backends.verilog.array import TOP, array_files
from cgra.cost.area import estimate_area
from cgra.models.coefficients import Area
from cgra.models.expand import expand
from cgra.models.load import load_model

FITTED = ("int", "mul", "div", "memory", "generator_level", "control", "flip_flops", "mux_input")


def small(ops=(), **keys):
    placed = {name: {"at": "none"} for name in ("int", "mul", "div", "float")}
    placed |= {"memory": {"at": "left"}} | {name: {"at": "all"} for name in ops}
    return {"rows": 2, "cols": 2, "width": 32, "contexts": 8, "registers": 2, "ops": placed} | keys


TRAINING = {
    "no datapath": small(),
    "8 registers": small(registers=8),
    "no network": small(registers=6, routing="none", register_file={"read_ports": 1}),
    "2 channels": small(channels=2, topology="diagonal"),
    "16 bits": small(["int", "memory"], width=16),
    "4 ports": small(["memory"]),
    "64 bits": small(width=64),
    "generators": small(stream_depth=3),
    "int": small(["int"]),
    "mul": small(["mul"]),
    "div": small(["div"]),
}


MULQ31 = "(a: i32, b: i32) trunc.i32(ashr(mul(sext.i64(a), sext.i64(b)), 31))"
CLAMP = "(a: i32, b: i32) smax(smin(add(ashr(a, 7), b), 127), -128)"
CURVE = "(x: i32) t: i16 = [655, 2293, 5898, 12451, 20316, 26869, 30474, 32112] t[lshr(x, 29)]"


def trimmed(ops, **keys):
    """Each of `ops` is a place, and the only ops that are there."""
    model = small(**keys)
    for place, names in ops:
        model["ops"] |= {name: {"at": place} for name in names.split()}
    return model


# Arrays such as a search over designs leaves: few ops, and PEs that differ.
TRIMMED = {
    "trimmed": trimmed(
        [("all", "add mov"), ("top", "sub icmp select smax"), ([[1, 1]], "mul ashr sext")]
    ),
    "custom ops": trimmed(
        [("all", "add mov"), ("left", "and shl")],
        custom_ops={
            "mulq31": {"at": [[0, 1]], "latency": 2, "body": MULQ31},
            "clamp": {"at": "bottom", "body": CLAMP},
            "curve": {"at": "right", "body": CURVE},
        },
    ),
    "lanes": trimmed(
        [
            ("all", "add mov"),
            ("none", "packed packed_mul"),
            ("top", "packed_add packed_smax lshr"),
            ([[1, 1]], "packed_dot"),
        ],
        width=16,
        lanes=[8],
        custom_ops={"mac": {"at": [[1, 0]], "pattern": "add(mul(a, b), c)"}},
    ),
}


def estimate(fabric, prices):
    parts = estimate_area(fabric, prices.model_copy(update={"float": 0}))
    return parts["units"] + parts["registers"] + parts["multiplexers"]


def fit(measured):
    """Least squares on the relative error. The estimate is linear in the coefficients."""
    units = [Area(**dict.fromkeys(FITTED, 0) | {name: 1}) for name in FITTED]
    rows = [[estimate(fabric, unit) / gates for unit in units] for fabric, gates in measured]
    return np.linalg.lstsq(np.array(rows), np.ones(len(rows)), rcond=None)[0]


def measure(name, source):
    fabric = expand(load_model(source))
    gates = yosys_gates(array_files(fabric, {}), TOP)
    estimated = estimate(fabric, Area())
    print(f"{name:14}{gates:12,.0f}{estimated:12,.0f}{estimated / gates - 1:+9.1%}", flush=True)
    return fabric, gates


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=["hycube4x4"])
    parser.add_argument("--trimmed", action="store_true", help="only test on trimmed arrays")
    arguments = parser.parse_args()
    if arguments.trimmed:
        for name, source in TRIMMED.items():
            measure(name, source)
        return
    print(f"{'fitted on':14}{'Yosys':>12}{'defaults':>12}{'error':>9}")
    fitted = fit([measure(name, source) for name, source in TRAINING.items()])
    print(f"\n{'coefficient':18}{'fit':>8}{'default':>12}")
    for name, value in zip(FITTED, fitted, strict=True):
        print(f"{name:18}{value:8.0f}{getattr(Area(), name):12.0f}")
    print("\nnot fitted on")
    for name in arguments.models:
        measure(name, name)


if __name__ == "__main__":
    main()
