"""A model in a few lines of text, with a drawing of its grid."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from cgra.dfg.ops.table import OPS
from cgra.models import grid
from cgra.models.fabric import MAX_OPERANDS, Fabric, Pe, Sequencing, Timing
from cgra.models.schema import Model, RegisterFile
from cgra.wording import counted

_LETTERS = {
    "int": "I",
    "mul": "X",
    "wide_mul": "W",
    "div": "D",
    "float": "F",
    "memory": "M",
    "packed": "P",
    "packed_mul": "Q",
    "custom": "C",
}
_ACROSS = {(True, True): "───", (True, False): "──▶", (False, True): "◀──", (False, False): "   "}
_DOWN = {(True, True): "│", (True, False): "▼", (False, True): "▲", (False, False): " "}


def summary(model: Model, fabric: Fabric) -> str:
    title = f"{model.name}: {model.description}" if model.description else model.name
    facts = [f"  {label:<12} {text}" for label, text in _facts(model, fabric)]
    legend = "  ".join(f"{letter} {name}" for name, letter in _LETTERS.items())
    return "\n".join([title, *facts, "", *_drawing(model, fabric), "", f"  {legend}"])


def _facts(model: Model, fabric: Fabric) -> Iterator[tuple[str, str]]:
    size = f"{model.rows}×{model.cols}, {counted(len(fabric.units), 'PE')}, {model.width} bits"
    yield "array", f"{size}, {counted(model.contexts, 'context')}"
    yield "links", ", ".join(_interconnect(model))
    yield from _inside(model, fabric)
    for name, pes in grid.shared_files(model).items():
        file = model.shared_files[name]
        yield "", f"'{name}': {file.registers} shared by {counted(len(pes), 'PE')}{_file(file)}"
    yield from _ops(fabric)
    if fabric.lanes:
        yield "lanes", f"of {' or '.join(map(str, fabric.lanes))} bits"
    operands = f"{counted(fabric.immediates, 'immediate')} of {fabric.immediate_bits} bits"
    yield "operands", f"{operands}, {fabric.initial_values} initial values"
    if fabric.sequencer:
        yield from _sequencer(fabric, fabric.sequencer)
    else:
        yield from _loops_and_memory(model, fabric)
    yield "host", ": ".join(filter(None, (model.host.name, model.host.description)))


def _sequencer(fabric: Fabric, sequencer: Sequencing) -> Iterator[tuple[str, str]]:
    yield "", "a unit takes 2, and a select also tests the flags of an output"
    yield (
        "programs",
        f"{sequencer.least_instructions} to {fabric.contexts} instructions, with branches",
    )
    stalls = [f"{name} {cycles}" for name, cycles in sequencer.stalls.items()]
    accesses = "all accesses" if sequencer.shared_bus else "the accesses of a column"
    yield "stalls", ", ".join([*stalls, f"1 + {accesses}"])
    yield "scratchpad", "none: aligned words of the host's memory, and two streams for each column"
    loading = f"{sequencer.load_cycles} + {fabric.costs.configure_per_context} per instruction"
    writing = f"writing {sequencer.write_cycles} per word"
    yield "cycles for", f"launch {fabric.costs.launch}, loading {loading}, {writing}"


def _loops_and_memory(model: Model, fabric: Fabric) -> Iterator[tuple[str, str]]:
    if fabric.operands < MAX_OPERANDS:
        yield "", f"a unit takes {fabric.operands} and a predicate"
    if model.rules:
        yield "rules", ", ".join(model.rules)
    yield "loops", ", ".join(_loops(fabric))
    memory, costs = fabric.memory, fabric.costs
    room = f"{memory.size:,} bytes" if memory.size else "any size"
    banks = counted(memory.banks, "bank") if memory.banks else "no bank conflicts"
    yield "scratchpad", f"{room}, {counted(len(memory.ports), 'port')}, {banks}"
    if not memory.unaligned:
        yield "", "aligned accesses only"
    dma = f", DMA {costs.dma_setup} + 1 per {costs.dma_bytes_per_cycle} bytes"
    launch = f"launch {costs.launch}, configuration {costs.configure_per_context} per context"
    yield "cycles for", launch + dma * bool(costs.dma_bytes_per_cycle)
    if fabric.resident_contexts:
        yield "", f"switch {costs.switch} between loops that stay loaded together"


def _inside(model: Model, fabric: Fabric) -> Iterator[tuple[str, str]]:
    if model.pe is None and not any(kind.pe for kind in model.kinds.values()):
        yield "registers", f"{model.registers} per PE{_file(model.register_file)}"
        return
    for role, label in (("register", "registers"), ("port", "wires")):
        counts = Counter(signal.pe for signal in fabric.signals if signal.role == role)
        yield label, f"up to {max(counts.values(), default=0)} per PE, as drawn"


def _interconnect(model: Model) -> Iterator[str]:
    yield f"{model.topology} with {len(grid.links(model))} directed links"
    extras = {
        "no routing network": model.routing == "none",
        f"{model.channels} channels each": model.channels > 1,
        f"{model.link_delay} extra cycles each": model.link_delay,
        f"{model.max_hops} hops per cycle": model.max_hops != 1,
        f"{len(grid.buses(model))} buses": grid.buses(model),
        "outputs hold": model.output_holds,
    }
    yield from (text for text, applies in extras.items() if applies)


def _file(file: RegisterFile) -> str:
    ports = [(file.read_ports, "read"), (file.write_ports, "write")]
    limits = "".join(f", {counted(count, f'{kind} port')}" for count, kind in ports if count)
    return limits + ", rotating" * file.rotating


def _loops(fabric: Fabric) -> Iterator[str]:
    yield "hardware counter" if fabric.loop_counter else "counted by ops"
    if fabric.stream_depth:
        yield f"address generators of {counted(fabric.stream_depth, 'level')}"
    if not fabric.conditionals:
        yield "no conditionals"
    if not fabric.carried_dependences:
        yield "no carried dependences"


def _class_of(name: str) -> str:
    return OPS[name].op_class if name in OPS else "custom"


def _ops(fabric: Fabric) -> Iterator[tuple[str, str]]:
    """A line for each class, or for its single ops where they differ."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, units in fabric.units_with.items():
        timings = Counter(fabric.units[unit].ops[name] for unit in units)
        alike[_class_of(name), _timings(timings)].append(name)
    sizes = Counter(_class_of(name) for name in OPS)
    for op_class in _LETTERS:
        groups = [(names, text) for (own, text), names in alike.items() if own == op_class]
        for names, text in sorted(groups, key=lambda group: -len(group[0])):
            whole = len(names) == sizes[op_class]
            listed = ", ".join(names) if len(names) <= 12 else f"{len(names)} ops"
            yield op_class, text if whole else f"{text}: {listed}"


def _timings(timings: Mapping[Timing, int]) -> str:
    return "; ".join(
        f"{counted(count, 'PE')}, latency {timing.latency}"
        + ", not pipelined" * (not timing.pipelined)
        for timing, count in timings.items()
    )


def _drawing(model: Model, fabric: Fabric) -> Iterator[str]:
    """Only the links between adjacent PEs of a row or column are drawn."""
    links = grid.links(model)
    classes = {unit.pe: {_class_of(name) for name in unit.ops} for unit in fabric.units}
    shown = [name for name in _LETTERS if any(name in has for has in classes.values())]

    def box(pe: Pe) -> str:
        if pe not in classes:
            return " " * (len(shown) + 2)
        return f"[{''.join(_LETTERS[name] if name in classes[pe] else '·' for name in shown)}]"

    def ways(a: Pe, b: Pe) -> tuple[bool, bool]:
        return (a, b) in links, (b, a) in links

    for row in range(model.rows):
        pes = [(row, col) for col in range(model.cols)]
        across = "".join(box(pe) + _ACROSS[ways(pe, (row, pe[1] + 1))] for pe in pes)
        yield f"  {across}".rstrip()
        if row + 1 < model.rows:
            marks = [_DOWN[ways(pe, (row + 1, pe[1]))].center(len(shown) + 2) for pe in pes]
            yield f"  {'   '.join(marks)}".rstrip()
