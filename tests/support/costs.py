"""Costs that a test states itself, to see how they are shown."""

from dataclasses import replace

from cgra.cost.whole import KernelCost
from cgra.sweep.outcome import LoopRow, PointOutcome


def cost(cpu, host, array=0):
    """A cycle takes 10 pJ on the host and 4 pJ on the array."""
    energy = {"host_working": 10.0 * host, "host_waiting": 1.0 * array, "array": 3.0 * array}
    return KernelCost(
        cpu,
        host,
        array,
        offloaded_cycles=cpu if array else 0,
        cpu_energy_pj=10.0 * cpu,
        energy_pj=energy,
    )


def with_costs(result, loops, outside=20, caveats=()):
    """`loops` has each loop's cycles on the CPU alone, and those that the host still spends."""
    costed = tuple(
        replace(loop, cost=cost(cpu, host, loop.array_cycles))
        for loop, (cpu, host) in zip(result.loops, loops, strict=True)
    )
    changes = {"outside_loops": cost(outside, outside), "uncosted_reason": "", "caveats": caveats}
    return replace(result, loops=costed, **changes)


def uncosted(result, reason):
    loops = tuple(replace(loop, cost=None) for loop in result.loops)
    return replace(result, loops=loops, outside_loops=None, uncosted_reason=reason, caveats=())


def point(total, area, energy=1.0, *, cpu=1000, on=("cgra",), status="match", **others):
    """A sweep's outcome, with a loop in each place of `on`. The array alone always looks fast."""
    loops = tuple(
        LoopRow(f"k.c:{line}", place, "why" if place == "host" else "", ii=1)
        for line, place in enumerate(on, 1)
    )
    figures = {
        "host": "cv32e40p",
        "speedup": cpu / total,
        "cpu_cycles": cpu,
        "total_cycles": total,
        "total_energy_pj_estimate": energy,
        "energy_ratio": 100 / energy,
        "offloaded": on.count("cgra") / len(on),
    }
    alone = {"cycles": 1, "energy_pj": 0.1}
    return PointOutcome(status, area_gates=area, loops=loops, others=figures | others, **alone)
