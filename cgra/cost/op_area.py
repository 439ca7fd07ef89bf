"""The area of a datapath with some of a class's ops, as a share of that with all of them.

Ops share circuits: a subtractor also serves compares and minima. A datapath has each circuit that
one of its ops needs, so leaving an op out saves what no remaining op uses.

The gates are for 32 bits. `benchmarks/op_area.py` fits them to Yosys on each datapath's module.
The floating-point module is behavioural, so its split is assumed.
"""

from collections.abc import Collection
from typing import NamedTuple

from cgra.dfg.ops.table import OPS
from cgra.models.coefficients import Area

# These are arrays of adders, so they grow with the square of the width.
_QUADRATIC = ("mul", "wide_mul", "div", "float")


class Circuit(NamedTuple):
    """A part of a datapath, and the ops that need it."""

    gates: float
    ops: tuple[str, ...]


def _shared(gates: float, ops: str, prefix: str = "") -> Circuit:
    return Circuit(gates, tuple(prefix + name for name in ops.split()))


def _own(gates: dict[str, float], prefix: str = "") -> dict[str, Circuit]:
    return {name: _shared(count, name, prefix) for name, count in gates.items()}


def _every(gates: float, op_class: str) -> Circuit:
    return Circuit(gates, tuple(name for name, op in OPS.items() if op.op_class == op_class))


_PACKED = "packed_"
_EXTREMES = "smin smax umin umax"
_LIBRARY = " ".join(name for name, op in OPS.items() if op.calls_libm and not op.made_of)

CIRCUITS: dict[str, dict[str, Circuit]] = {
    "int": {
        "masks": _every(150, "int"),
        "adder": _shared(340, "add sadd_sat uadd_sat sadd_overflow uadd_overflow"),
        "subtractor": _shared(
            260, f"sub icmp {_EXTREMES} ssub_sat usub_sat ssub_overflow usub_overflow"
        ),
        "signs": _shared(
            310,
            "sext ashr getelementptr icmp smin smax abs "
            "sadd_sat ssub_sat sadd_overflow ssub_overflow",
        ),
        "funnel": _shared(4070, "fshl fshr"),
        "copy": _shared(130, "zext trunc bitcast mov phi"),
        "realign": _shared(390, "ctlz bswap bitreverse"),
        **_own({"add": 80, "sub": 160, "and": 50, "or": 60, "xor": 130, "select": 100}),
        **_own({"shl": 460, "lshr": 550, "ashr": 580, "fshr": 140, "getelementptr": 930}),
        **_own({"smin": 100, "smax": 100, "umin": 210, "umax": 210, "abs": 100, "sext": 20}),
        **_own({"ctpop": 240, "ctlz": 300, "cttz": 110, "bswap": 110, "bitreverse": 90}),
        **_own({"sadd_sat": 390, "ssub_sat": 450, "uadd_sat": 290, "usub_sat": 200}),
        **_own({"sadd_overflow": 70, "ssub_overflow": 180}),
    },
    "mul": {
        "lower half": _every(5180, "mul"),
        "upper half": _shared(5200, "umul_overflow smul_overflow"),
        **_own({"smul_overflow": 1220}),
    },
    "wide_mul": {
        "lower half": _every(5110, "wide_mul"),
        "upper half": _shared(6830, "smul_high umul_high"),
        "signs": _shared(560, "smul_high smul_wide"),
    },
    "div": {
        "array": _every(13370, "div"),
        "signs": _shared(1090, "sdiv srem"),
        "remainder": _shared(230, "urem srem"),
    },
    "packed": {
        "masks": _every(130, "packed"),
        "adders": _shared(500, "add sadd_sat uadd_sat", _PACKED),
        "subtractors": _shared(450, f"sub icmp {_EXTREMES} ssub_sat usub_sat", _PACKED),
        **_own({"sub": 80, "shl": 690, "lshr": 720, "ashr": 980, "abs": 330}, _PACKED),
        **_own({"smin": 160, "smax": 190, "umin": 200, "umax": 190, "icmp": 40}, _PACKED),
        **_own({"sadd_sat": 140, "uadd_sat": 60, "ssub_sat": 220, "usub_sat": 170}, _PACKED),
        **_own({"select": 140, "extend": 200, "narrow": 670, "shuffle": 1020}, _PACKED),
    },
    "packed_mul": {
        "lower halves": _every(3650, "packed_mul"),
        "upper halves": _shared(6610, "scale dot dot_sub", _PACKED),
        "adder tree": _shared(540, "dot dot_sub", _PACKED),
        **_own({"scale": 3310}, _PACKED),
    },
    "float": {
        "signs and compares": _every(500, "float"),
        "adder": _shared(3000, f"fadd fsub fma {_LIBRARY}"),
        "multiplier": _shared(5000, f"fmul fma powi {_LIBRARY}"),
        "divider": _shared(5000, f"fdiv sqrt powi {_LIBRARY}"),
        "aligner": _shared(
            2000,
            "fptosi fptoui fptosi_sat fptoui_sat sitofp uitofp fpext fptrunc "
            "floor ceil ftrunc rint",
        ),
        "functions": _shared(4500, _LIBRARY),
    },
    "memory": {"port": _every(470, "memory")},
}


def datapath_gates(prices: Area, op_class: str, ops: Collection[str], width: int) -> float:
    """The class's price is that of all its ops on 32 bits."""
    circuits = CIRCUITS[op_class].values()
    needed = sum(each.gates for each in circuits if any(op in ops for op in each.ops))
    share = needed / sum(each.gates for each in circuits)
    price: float = getattr(prices, op_class)
    return share * price * (width / 32) ** (2 if op_class in _QUADRATIC else 1)


def op_gates(prices: Area, name: str, width: int) -> float:
    """Of a datapath that has this op alone."""
    op = OPS[name]
    return sum(datapath_gates(prices, op.op_class, [part], width) for part in op.made_of or [name])
