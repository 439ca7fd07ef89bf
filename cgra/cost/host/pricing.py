"""Puts a host model's prices on the counts of an emulated run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from cgra.cost.host.emulate.emulator import StepCounts
from cgra.cost.host.emulate.library import emulated_type
from cgra.cost.host.emulate.steps import FIRST_FLOAT, NOWHERE, HostStep
from cgra.cost.host.loop_finder import Trail
from cgra.cost.host.record import HostWork, NotCostedError
from cgra.models.hosts.schema import Host

# How many times a library function touches each byte that it is given, where that is not once.
_TOUCHES = dict.fromkeys(("memcpy", "memmove", "strcpy", "strncpy"), 2)
_TOUCHES |= dict.fromkeys(("memcmp", "bcmp", "strcmp", "strncmp"), 2)


@dataclass
class _Tally:
    cycles: float = 0
    accesses: float = 0
    emulated: set[str] = field(default_factory=set)


def priced_by_place(
    steps: list[HostStep], counts: StepCounts, host: Host
) -> dict[tuple[Trail, int], HostWork]:
    """By the instructions' place, and by how often they ran."""
    tallies = defaultdict[tuple[Trail, int], _Tally](_Tally)
    cycles = host.cycles.model_dump()
    for at, step, before in _executed(steps, counts):
        count = counts.executed[at]
        tally = tallies[step.trail, count]
        if step.library:
            _add_call(tally, step, count, counts.amounts[at], host)
        if not step.kind:
            continue
        tally.cycles += count * cycles[step.kind]
        if step.kind in ("load", "store"):
            tally.accesses += count
        elif step.kind == "branch":
            tally.cycles += counts.taken[at] * host.penalties.taken_branch
        elif step.kind == "div":
            tally.cycles += counts.amounts[at] * host.penalties.div_leading_zero
        if before is not None:
            # It is no jump, so each of its runs is followed by this step.
            tally.cycles += counts.executed[before] * _stall(steps[before], step, host)
    return {
        key: HostWork(round(each.cycles), round(each.accesses), frozenset(each.emulated))
        for key, each in tallies.items()
    }


def _executed(
    steps: list[HostStep], counts: StepCounts
) -> Iterator[tuple[int, HostStep, int | None]]:
    """Each step that ran, with the instruction before it if that always leads to it."""
    before = None
    for at, step in enumerate(steps):
        if counts.executed[at]:
            yield at, step, before
        if step.kind:
            before = None if step.kind in ("branch", "jump") else at


def _stall(first: HostStep, second: HostStep, host: Host) -> int:
    if first.result == NOWHERE:
        return 0
    penalties = host.penalties
    is_load = first.kind == "load"
    if first.result not in (second.a, second.b, second.c):
        # The core has one write port for loads, and must not let a later result overtake one.
        overwrites = second.result == first.result < FIRST_FLOAT and second.kind != "load"
        return penalties.load_use if is_load and overwrites else 0
    stall = penalties.jump_register if second.operation == "jalr" else 0
    if first.kind.startswith(("float", "double")):
        return stall + penalties.float_use
    return stall + penalties.load_use if is_load else stall


def _add_call(tally: _Tally, step: HostStep, count: int, size: int, host: Host) -> None:
    name = step.library
    if step.operation == "note":
        tally.cycles += size * host.calls_per_byte.get(name, 0)
        tally.accesses += size * _TOUCHES.get(name, 1) * 8 / host.width
        return
    if name not in host.calls:
        raise NotCostedError(
            f"it calls '{name}', for which the host '{host.name}' has no price",
            f"add its mean cycles to the model, as in `host: {{calls: {{{name}: 100}}}}`",
        )
    tally.cycles += count * host.calls[name]
    if type := emulated_type(name, host):
        tally.emulated.add(type)
