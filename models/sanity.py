"""Refuses a model whose keys are each valid, but which cannot work or has a line with no effect."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from cgra.dfg.ops.table import OPS
from cgra.documents import Keys, Locator, dotted
from cgra.errors import InputError
from cgra.limits import MAX_PES
from cgra.models import grid
from cgra.models.fabric import MAX_OPERANDS, Pe
from cgra.models.inside_sanity import Flaw, inside_flaws
from cgra.models.schema import CLASSES, PACKED_CLASSES, Model, Where
from cgra.models.sequenced.sanity import sequencer_flaws
from cgra.wording import suggestion


def check_model(model: Model, where: Locator) -> None:
    of_keys = (_size, _op_names, _lanes, _positions, _links, _settings)
    for rule in (*of_keys, _connection, _hop_limit, inside_flaws, sequencer_flaws):
        for keys, problem, hint in rule(model):
            raise InputError(f"{where(keys)}: {dotted(keys)}: {problem}", hint)


def unused_prices(model: Model) -> Iterator[str]:
    """A warning for each price that names no op. Stored models may have one, so it is no error."""
    known = [*OPS, *model.custom_ops]
    for section, prices in (("energy", model.energy), ("area", model.area)):
        for name in prices.ops:
            if name in known:
                continue
            hint = suggestion(name, known)
            if name in type(prices).model_fields:
                hint = f"a whole class has its price directly under {section}"
            yield f"model '{model.name}': {section}.ops.{name}: there is no such op\n  {hint}"


def _size(model: Model) -> Iterator[Flaw]:
    if model.rows * model.cols > MAX_PES:
        problem = f"{model.rows}×{model.cols} is past the limit of {MAX_PES:,} PEs"
        yield Flaw(("rows",), problem, "use a smaller grid")


def _op_names(model: Model) -> Iterator[Flaw]:
    built_in = list(dict.fromkeys((*CLASSES, *PACKED_CLASSES, *OPS)))
    for name in model.ops:
        if name not in built_in:
            hint = f"{suggestion(name, built_in)} An op of your own goes under custom_ops"
            yield Flaw(("ops", name), "there is no such class or op", hint)
    for name, op in model.custom_ops.items():
        if op and op.pattern and op.body:
            yield Flaw(("custom_ops", name), "this op has a pattern and a body", "keep one of them")
        if name in built_in:
            yield Flaw(("custom_ops", name), "this op is built in", "list it under ops")
        if not (name.isascii() and name.isidentifier()):
            hint = "use letters, digits and _, as for a C function"
            yield Flaw(("custom_ops", name), "this cannot be an op's name", hint)
    known = [*built_in, *model.custom_ops]
    for kind_name, kind in model.kinds.items():
        for key, names in (("ops", kind.ops), ("without", kind.without)):
            for name in (name for name in names if name not in known):
                problem = f"there is no class or op '{name}'"
                yield Flaw(("kinds", kind_name, key), problem, suggestion(name, known))


def _lanes(model: Model) -> Iterator[Flaw]:
    if not model.lanes:
        for name in model.ops:
            if name in PACKED_CLASSES or (name in OPS and OPS[name].is_packed):
                yield Flaw(("ops", name), "the model has no lanes", "add, say, lanes: [8, 16]")
    elif 2 * min(model.lanes) > model.width:
        problem = f"two lanes of {min(model.lanes)} bits do not fit the width of {model.width}"
        yield Flaw(("lanes",), problem, "use a wider datapath, or lanes: []")
    elif model.operands < MAX_OPERANDS:
        problem = "shuffles and dot products take three operands"
        yield Flaw(("lanes",), problem, "use operands: 3, or lanes: []")


def _places(model: Model) -> Iterator[tuple[Keys, Where | None]]:
    yield ("disabled",), model.disabled
    for key in ("ops", "custom_ops", "kinds", "shared_files"):
        for name, entry in getattr(model, key).items():
            yield (key, name, "at"), entry and entry.at
    for key in ("add", "remove"):
        for index, link in enumerate(getattr(model.links, key)):
            yield ("links", key, index), [link.source, link.to]


def _positions(model: Model) -> Iterator[Flaw]:
    for keys, place in _places(model):
        for part in place or ():
            if not isinstance(part, str) and not (part[0] < model.rows and part[1] < model.cols):
                yield Flaw(
                    keys,
                    f"{list(part)} is outside the {model.rows}×{model.cols} grid",
                    f"PEs go from [0, 0] to [{model.rows - 1}, {model.cols - 1}]",
                )
    if not grid.working_pes(model):
        yield Flaw(("disabled",), "every PE is disabled", "leave at least one")


def _links(model: Model) -> Iterator[Flaw]:
    there = set(grid.topology_links(model))
    for index, ends in enumerate(model.links.remove):
        if (ends.source, ends.to) not in there:
            problem = f"the topology has no link from {list(ends.source)} to {list(ends.to)}"
            yield Flaw(("links", "remove", index), problem, "name two neighbours")
    for index, link in enumerate(model.links.add):
        if link.source == link.to:
            problem = f"a link cannot lead from {list(link.to)} to itself"
            yield Flaw(("links", "add", index), problem, "a PE reads its own values anyway")


def _settings(model: Model) -> Iterator[Flaw]:
    needing_network: dict[Keys, object] = {
        ("channels",): model.channels,
        ("max_hops",): model.max_hops,
        **{("links", "add", i, "channels"): k.channels or 1 for i, k in enumerate(model.links.add)},
    }
    for keys, value in needing_network.items():
        if model.routing == "none" and value != 1:
            problem = f"{value} has no meaning with `routing: none`"
            yield Flaw(keys, problem, "remove it, or use `routing: network`")
    if model.routing == "none" and "no-pass-after-result" in model.rules:
        problem = "with `routing: none`, no link passes a value on"
        yield Flaw(("rules",), problem, "remove no-pass-after-result")
    if "no-read-while-write" in model.rules and _has_rotating_file(model):
        problem = "a rotating file reads and writes every register as it turns"
        yield Flaw(("rules",), problem, "remove no-read-while-write, or set rotating: false")
    if model.stream_depth and not model.loop_counter:
        problem = "address generators count the iterations in hardware"
        yield Flaw(("loop_counter",), problem, "remove it, or set stream_depth to 0")
    if model.costs.dma_setup and model.costs.dma_bytes_per_cycle is None:
        yield Flaw(("costs", "dma_setup"), "the model has no DMA", "add costs.dma_bytes_per_cycle")


def _has_rotating_file(model: Model) -> bool:
    of_kinds = (kind.register_file for kind in model.kinds.values())
    files = model.register_file, *of_kinds, *model.shared_files.values()
    return any(file and file.rotating for file in files)


def _connection(model: Model) -> Iterator[Flaw]:
    groups = [*grid.links(model), *grid.buses(model).values(), *grid.shared_files(model).values()]
    near: dict[Pe, list[Pe]] = defaultdict(list)
    for first, *others in groups:
        near[first] += others
        for other in others:
            near[other].append(first)
    pes = grid.working_pes(model)
    pending = [max(pes, key=lambda pe: len(near[pe]))]
    start, reached = pending[0], set(pending)
    while pending:
        found = set(near[pending.pop()]) - reached
        reached |= found
        pending += found
    for pe in (pe for pe in pes if pe not in reached):
        key = (
            "links" if model.links.remove else "disabled" if len(pes) < _area(model) else "topology"
        )
        problem = f"nothing reaches PE {list(pe)} from PE {list(start)}, or the other way"
        yield Flaw((key,), problem, "add a link or a bus to it, or list it under disabled")


def _area(model: Model) -> int:
    return model.rows * model.cols


def _hop_limit(model: Model) -> Iterator[Flaw]:
    if model.max_hops != "unlimited":
        return
    wires = [ends for ends, wiring in grid.links(model).items() if not wiring.delay]
    into: dict[Pe, list[tuple[Pe, Pe]]] = defaultdict(list)
    for ends in wires:
        into[ends[1]].append(ends)
    # Only the standard PE is known not to send a value back where it came from.
    turns = model.pe is not None or any(kind.pe for kind in model.kinds.values())
    feeding = {(a, b): [wire for wire in into[a] if turns or wire[0] != b] for a, b in wires}
    try:
        TopologicalSorter(feeding).prepare()
    except CycleError as error:
        path = " → ".join(str(list(start)) for start, _ in error.args[1][:12])
        problem = f"with no limit, the links {path} form a combinational loop"
        yield Flaw(("max_hops",), problem, "give a number, such as max_hops: 4")
