"""Runs a user's own mapper, and completes its answer into a mapping that is checked like ours."""

import time
from collections.abc import Callable
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from cgra.dfg.graph import Dfg
from cgra.errors import InputError
from cgra.mapper.answer import MapAnswer, MapOptions
from cgra.mapper.bounds.mii import find_bounds
from cgra.mapper.checker import check
from cgra.mapper.graph.network import pools_of
from cgra.mapper.mapping import Hop, Mapping
from cgra.mapper.realise import RegisterAllocator
from cgra.models.fabric import Fabric

UserMapper = Callable[[Dfg, Fabric], object]


def map_with(function: UserMapper, dfg: Dfg, fabric: Fabric, options: MapOptions) -> MapAnswer:
    """`function` returns None, or a mapping's fields as plain lists and dictionaries."""
    start = time.monotonic()
    bounds = find_bounds(dfg, fabric, options.pins)
    name = getattr(function, "__name__", "the mapper")
    try:
        answer = function(dfg, fabric)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{dfg.name}: mapper '{name}' raised {error!r}") from error
    if answer is None:
        reason = f"mapper '{name}' found no mapping"
        return MapAnswer("not-found", None, bounds, time.monotonic() - start, reason)
    try:
        given = TypeAdapter(Mapping).validate_python(answer)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{dfg.name}: mapper '{name}' gave a bad answer at "
            f"'{'.'.join(map(str, first['loc']))}': {first['msg']}",
            "return None, or a dictionary of ii, placements, routes and reads",
        ) from None
    mapping = assign_registers(dfg, fabric, given)
    check(dfg, fabric, mapping)
    return MapAnswer("mapped", mapping, bounds, time.monotonic() - start)


def assign_registers(dfg: Dfg, fabric: Fabric, mapping: Mapping) -> Mapping:
    """Renumber the registers of files that copy freely, so that any of them can stand for all.

    Whatever else is wrong with the mapping is left as it is, for the checker to name.
    """
    if mapping.ii < 1:
        return mapping
    pools = pools_of(fabric)
    first = {register: pool[0] for pool in pools.values() for register in pool}
    registers = RegisterAllocator(pools, mapping.ii)
    given: dict[tuple[str, int, int], int] = {}

    def real(name: str, signal: int, cycle: int) -> int:
        return given.get((name, first.get(signal, -1), cycle), signal)

    routes = {}
    for name, hops in mapping.routes.items():
        renumbered = []
        for hop in sorted(hops, key=lambda hop: (hop.time, hop.signal not in first)):
            clocked = 0 <= hop.signal < len(fabric.signals) and fabric.signals[hop.signal].clocked
            source = real(name, hop.source, hop.time - clocked)
            if hop.signal in first:
                key = name, first[hop.signal], hop.time
                if key in given:
                    continue
                given[key] = registers.assign(first[hop.signal], hop.time, source)
            renumbered.append(Hop(real(name, hop.signal, hop.time), hop.time, source))
        routes[name] = tuple(renumbered)
    reads = {name: list(signals) for name, signals in mapping.reads.items()}
    for source_name, target, index, distance in dfg.edges():
        signal = reads[target][index] if index < len(reads.get(target, ())) else None
        if signal is not None and target in mapping.placements:
            cycle = mapping.placements[target].time + distance * mapping.ii
            reads[target][index] = real(source_name, signal, cycle)
    return replace(mapping, routes=routes, reads={n: tuple(s) for n, s in reads.items()})
