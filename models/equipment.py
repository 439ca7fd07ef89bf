"""What each PE has, once classes, single ops and kinds have had their say."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cgra.dfg.ops.table import OPS
from cgra.models.body_text import parse_body
from cgra.models.fabric import Pe, Timing
from cgra.models.grid import pes_at, working_pes
from cgra.models.pattern import parse_pattern
from cgra.models.schema import (
    PACKED_CLASSES,
    Inside,
    Model,
    OpEntry,
    OpTiming,
    PeKind,
    RegisterFile,
)


@dataclass(frozen=True)
class Equipment:
    """The ops and registers of one PE."""

    ops: Mapping[str, Timing]
    registers: int
    register_file: RegisterFile
    output_holds: bool
    inside: Inside | None


def equipment(model: Model) -> dict[Pe, Equipment]:
    """PEs that are alike share one value."""
    entries = {name: entry or OpEntry() for name, entry in (model.ops | model.custom_ops).items()}
    placed = {name: pes_at(model, e.at) for name, e in entries.items() if e.at is not None}
    kinds = {name: pes_at(model, kind.at) for name, kind in model.kinds.items()}
    known: dict[tuple[tuple[str, ...], ...], Equipment] = {}
    found = {}
    for pe in working_pes(model):
        here = tuple(name for name, pes in placed.items() if pe in pes)
        own_kinds = tuple(name for name, pes in kinds.items() if pe in pes)
        if (here, own_kinds) not in known:
            known[here, own_kinds] = _equip(model, entries, here, own_kinds)
        found[pe] = known[here, own_kinds]
    return found


def _equip(
    model: Model, entries: Mapping[str, OpEntry], here: tuple[str, ...], names: tuple[str, ...]
) -> Equipment:
    kinds = [model.kinds[name] for name in names]
    ops = {}
    for name in (*OPS, *model.custom_ops):
        if not _fits_operands(model, name) or _lacks_lanes(model, name):
            continue
        keys = _keys(name)
        stated = [key for key in keys if key in entries]
        placing = [key for key in stated if entries[key].at is not None]
        present = placing[-1] in here if placing else bool(stated)
        if _has(present, keys, kinds):
            changes = [kind.ops.get(key) for kind in kinds for key in keys]
            ops[name] = _timing([*(entries[key] for key in stated), *filter(None, changes)])
    registers, file, holds = model.registers, model.register_file, model.output_holds
    inside = model.pe
    for kind in kinds:
        inside = kind.pe or inside
        registers = registers if kind.registers is None else kind.registers
        holds = holds if kind.output_holds is None else kind.output_holds
        file = kind.register_file or file
    return Equipment(ops, registers, file, holds, inside)


def _keys(name: str) -> tuple[str, ...]:
    """The names under which a model may speak of an op, the narrowest last."""
    if name not in OPS:
        return (name,)
    op_class = OPS[name].op_class
    return (PACKED_CLASSES[op_class], op_class, name) if OPS[name].is_packed else (op_class, name)


def _lacks_lanes(model: Model, name: str) -> bool:
    return name in OPS and OPS[name].is_packed and not model.lanes


def _fits_operands(model: Model, name: str) -> bool:
    """A compound or custom op needs an input of the unit for each of its own."""
    op = model.custom_ops.get(name)
    if op and op.body:
        return len(parse_body(op.body).parameters) <= model.operands
    return not (op and op.pattern) or len(parse_pattern(op.pattern).variables) <= model.operands


def _has(present: bool, keys: Iterable[str], kinds: list[PeKind]) -> bool:
    for kind in kinds:
        for key in keys:
            present = (present or key in kind.ops) and key not in kind.without
    return present


def _timing(layers: Iterable[OpTiming]) -> Timing:
    timing = Timing()
    for layer in layers:
        pipelined = timing.pipelined if layer.pipelined is None else layer.pipelined
        timing = Timing(layer.latency or timing.latency, pipelined)
    return timing
