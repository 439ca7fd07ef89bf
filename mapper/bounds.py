"""Lower bounds on II that hold for every schedule, and what sets them."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from cgra.dfg.graph import Dfg
from cgra.mapper.answer import Bounds
from cgra.mapper.network import members
from cgra.mapper.problem import Pins, Problem
from cgra.mapper.reach import UNREACHABLE
from cgra.mapper.timing import Recurrence, critical_recurrence, earliest
from cgra.models.fabric import Fabric
from cgra.wording import counted


class Limit(NamedTuple):
    """No II below `ii` is possible."""

    ii: int
    cause: str
    explanation: str


def find_bounds(dfg: Dfg, fabric: Fabric, pins: Pins | None = None) -> Bounds:
    return bounds_of(Problem(dfg, fabric, pins or {}))


def bounds_of(problem: Problem) -> Bounds:
    resource = max(_resource_limits(problem), key=lambda limit: limit.ii)
    plain = critical_recurrence(problem, travel=False)
    has_travel = any(p.routed and p.delay > problem.latency[p.source] for p in problem.precedences)
    routed = critical_recurrence(problem, travel=True) if has_travel else plain
    limits = [_recurrence_limit(problem, plain, "recurrence")] if plain.mii > 1 else []
    limits += [resource, _recurrence_limit(problem, routed, "routed recurrence")]
    limits += [*_cut_limits(problem), *_wiring_limits(problem)]
    worst = max(limits, key=lambda limit: limit.ii)
    if worst.ii == 1:
        worst = Limit(1, "minimum", "An iteration starts in every cycle; only unrolling does more.")
    times = earliest(problem, worst.ii)
    return Bounds(
        res_mii=resource.ii,
        rec_mii=plain.mii,
        lower=worst.ii,
        cause=worst.cause,
        explanation=worst.explanation,
        recurrence=tuple(problem.nodes[edge.source].name for edge in routed.cycle),
        critical_path=max((times[op] + problem.latency[op] for op in problem.ops), default=1),
    )


def _resource_limits(problem: Problem) -> Iterator[Limit]:
    """Ops that are confined to a set of units must fit the slots of that set."""
    groups = list(dict.fromkeys(problem.sites))
    unions = [a | b for a in groups for b in groups if a & b] if len(groups) < 16 else []
    everything = reduce(or_, groups, 0)
    yield Limit(1, "minimum", "")
    for sites in dict.fromkeys([*sorted(groups, key=int.bit_count), *unions, everything]):
        if ops := _confined(problem, sites):
            yield _unit_limit(problem, ops, sites)
    accesses = [op for op in problem.ops if problem.choices[op][0].uses_port]
    if accesses:
        sites = reduce(or_, (problem.sites[op] for op in accesses))
        units = {problem.network.unit_at[site] for site in members(sites)}
        ports = sum(not units.isdisjoint(port) for port in problem.fabric.memory.ports)
        yield Limit(
            -(-len(accesses) // ports),
            "memory ports",
            f"{len(accesses)} loads and stores share {counted(ports, 'memory port')}. "
            "More ports would lift it.",
        )


def _confined(problem: Problem, sites: int) -> list[int]:
    return [op for op in problem.ops if not problem.sites[op] & ~sites]


def _busy(problem: Problem, op: int) -> int:
    return min(choice.busy for choice in problem.choices[op])


def _unit_limit(problem: Problem, ops: list[int], sites: int) -> Limit:
    units, busy = sites.bit_count(), sorted((_busy(problem, op) for op in ops), reverse=True)
    # Of the k longest ops, some unit gets at least k / units.
    stacked = max(-(-k // units) * cycles for k, cycles in enumerate(busy, 1))
    ii = max(-(-sum(busy) // units), stacked)
    if stacked == ii and stacked > -(-len(ops) // units):
        name = problem.nodes[max(ops, key=lambda op: _busy(problem, op))].opcode.name
        return Limit(
            ii,
            f"unpipelined {name}",
            f"'{name}' keeps its unit for {busy[0]} cycles. `ops: {{{name}: {{pipelined: true}}}}` "
            "or more such units would lift it.",
        )
    if units == len(problem.fabric.units):
        return Limit(
            ii,
            "PEs",
            f"{len(ops)} ops share {counted(units, 'PE')}. More `rows` or `cols` would lift it.",
        )
    names = [
        name for name, _ in Counter(problem.nodes[op].opcode.name for op in ops).most_common(3)
    ]
    kind = "memory" if set(names) <= {"load", "store"} else names[0]
    return Limit(
        ii,
        f"{kind} PEs",
        f"{len(ops)} ops ({', '.join(names)}) can only run on {counted(units, 'PE')}. "
        f"Putting them on more, as with `ops: {{{kind}: {{at: all}}}}`, would lift it.",
    )


def _recurrence_limit(problem: Problem, recurrence: Recurrence, cause: str) -> Limit:
    steps = [problem.label(edge.source) for edge in recurrence.cycle]
    delay = sum(edge.delay for edge in recurrence.cycle)
    distance = sum(edge.distance for edge in recurrence.cycle)
    through_memory = any(not edge.after_result for edge in recurrence.cycle)
    return Limit(
        recurrence.mii,
        "memory recurrence" if through_memory else cause,
        f"The recurrence {' -> '.join(steps)} takes {counted(delay, 'cycle')} over "
        f"{counted(distance, 'iteration')}"
        + (", with the travel between the PEs that have its ops" if cause != "recurrence" else "")
        + (". It passes through memory, where accesses may meet" if through_memory else "")
        + ". Lower latencies or a shorter chain would lift it.",
    )


def _cut_limits(problem: Problem) -> Iterator[Limit]:
    """Values for ops confined to some PEs cross that region's border, or take slots inside it."""
    for sites in dict.fromkeys(problem.sites):
        if sites.bit_count() == len(problem.fabric.units):
            continue
        ops = set(_confined(problem, sites))
        edges = [edge for edge in problem.precedences if edge.routed]
        taken = sum(_busy(problem, op) for op in ops)
        entering = {e.source for e in edges if e.target in ops and e.source not in ops}
        leaving = [e for e in edges if e.source in ops and e.target not in ops]
        # A slot inside saves one entering value, or as many leaving ones as its op reads.
        saved = max(Counter(edge.target for edge in leaving).values(), default=1)
        ways_in, ways_out = _border(problem, sites)
        for word, values, ways, gain in (
            ("into", len(entering), ways_in, 1),
            ("out of", len({edge.source for edge in leaving}), ways_out, saved),
        ):
            yield Limit(
                -(-(values + gain * taken) // (ways + gain * sites.bit_count())),
                "links",
                f"{values} values must get {word} the {counted(sites.bit_count(), 'PE')} that "
                f"'{problem.nodes[min(ops)].opcode.name}' needs, over {counted(ways, 'link')}. "
                "More links there, or that op on more PEs, would lift it.",
            )


def _border(problem: Problem, sites: int) -> tuple[int, int]:
    """How many signals can carry a value into a set of PEs in one cycle, and out of it."""
    fabric, site = problem.fabric, problem.network.site
    inside = [bool(sites >> site(signal.pe) & 1) for signal in fabric.signals]
    crossing: set[int] = set()
    for pe, inputs in [(part.pe, part.inputs) for part in fabric.signals] + [
        (unit.pe, unit.inputs) for unit in fabric.units
    ]:
        here = bool(sites >> site(pe) & 1)
        crossing.update(source for source in inputs if inside[source] != here)
    leaving = sum(inside[source] for source in crossing)
    return len(crossing) - leaving, leaving


def _wiring_limits(problem: Problem) -> Iterator[Limit]:
    """What no II can mend: an edge with no way, or an op with more values than inputs."""
    fabric, never = problem.fabric, problem.fabric.contexts + 1
    inputs = {
        sites: max(len(fabric.units[problem.network.unit_at[s]].inputs) for s in members(sites))
        for sites in set(problem.sites)
    }
    for op, node in enumerate(problem.nodes):
        edges = [edge for edge in problem.before[op] if edge.routed]
        if len(edges) > inputs[problem.sites[op]]:
            text = f"'{node.name}' reads {len(edges)} values at once, and no unit for it can."
            yield Limit(never, "wiring", f"{text} More `registers` or links would lift it.")
        for edge in edges:
            if edge.delay >= UNREACHABLE:
                source = problem.nodes[edge.source].name
                text = f"No way leads from a PE for '{source}' to one for '{node.name}'."
                yield Limit(max(never, UNREACHABLE), "wiring", f"{text} A link would lift it.")
