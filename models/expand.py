"""From a model to its fabric graph. This is the last place that knows of topologies."""

from collections import defaultdict

from cgra.errors import InputError
from cgra.limits import MAX_MUX_INPUTS, MAX_SIGNALS
from cgra.models import grid
from cgra.models.body_text import parse_body
from cgra.models.equipment import Equipment, equipment
from cgra.models.fabric import Costs, Fabric, Memory, Pe, Role, Sequencing, Signal, Unit
from cgra.models.pe_drafts import DrawnDraft, PeDraft, StandardDraft
from cgra.models.pruning import without_dead_signals
from cgra.models.rules import with_rules
from cgra.models.schema import Model, RegisterFile, Sequencer


def expand(model: Model) -> Fabric:
    array = _Array(model)
    units = tuple(site.unit(model.operands) for site in array.sites.values())
    memory = model.memory
    holds_several_loops = model.resident_configurations and model.contexts > 1
    fabric = Fabric(
        name=model.name,
        rows=model.rows,
        cols=model.cols,
        width=model.width,
        contexts=model.contexts,
        units=units,
        signals=array.signals(),
        memory=Memory(
            _ports(model, units), memory.size, memory.banks, memory.bank_bytes, memory.unaligned
        ),
        costs=Costs(**model.costs.model_dump()),
        max_hops=array.max_hops,
        immediates=model.immediates,
        immediate_bits=min(model.immediate_bits or model.width, model.width),
        initial_values=model.initial_values,
        loop_counter=model.loop_counter,
        stream_depth=model.stream_depth,
        conditionals=model.conditionals,
        carried_dependences=model.carried_dependences,
        compounds={name: op.pattern for name, op in model.custom_ops.items() if op and op.pattern},
        bodies={
            name: parse_body(op.body) for name, op in model.custom_ops.items() if op and op.body
        },
        operands=model.operands,
        resident_contexts=model.contexts if holds_several_loops else 0,
        sequencer=_sequencing(model.sequencer) if model.sequencer else None,
        lanes=tuple(sorted({lane for lane in model.lanes if 2 * lane <= model.width})),
    )
    insides = {pe: site.has.inside for pe, site in array.sites.items() if site.has.inside}
    if insides:
        fabric = without_dead_signals(fabric)
    return with_rules(fabric, model.rules, insides)


def _sequencing(sequencer: Sequencer) -> Sequencing:
    return Sequencing(
        least_instructions=sequencer.least_instructions,
        start_cycles=sequencer.start_cycles,
        stalls=sequencer.stalls,
        shared_bus=sequencer.bus == "shared",
        any_stream_step=sequencer.stream_steps == "any",
        load_cycles=sequencer.load_cycles,
        write_cycles=sequencer.write_cycles,
    )


def _ports(model: Model, units: tuple[Unit, ...]) -> tuple[tuple[int, ...], ...]:
    sharing = defaultdict(list)
    for index, unit in enumerate(units):
        if unit.has_memory:
            groups = {"pe": index, "row": unit.pe[0], "col": unit.pe[1], "array": 0}
            sharing[groups[model.memory.port_per]].append(index)
    return tuple(tuple(group) for group in sharing.values())


class _Array:
    """A signal's inputs are lists that may still grow, such as all that a site holds."""

    def __init__(self, model: Model) -> None:
        self._model, self._routed = model, model.routing == "network"
        self._drafts: list[tuple[str, Role, Pe, list[list[int]], bool, str, Pe | None]] = []
        self._rotation: dict[int, int] = {}
        self.sites = {pe: self._site(pe, has) for pe, has in equipment(model).items()}
        self.max_hops = len(self.sites) if model.max_hops == "unlimited" else model.max_hops
        self.max_hops = min(self.max_hops, len(self.sites))
        for site in self.sites.values():
            self._file(site.name, "file", site.has.registers, site.has.register_file, [site])
        for number, (name, pes) in enumerate(grid.shared_files(model).items()):
            file = model.shared_files[name]
            sites = [self.sites[pe] for pe in pes]
            self._file(f"shared{number}", name, file.registers, file, sites)
        self._links()
        for name, pes in grid.buses(model).items():
            self._bus(name, [self.sites[pe] for pe in pes])

    def signals(self) -> tuple[Signal, ...]:
        if sum(len(group) for draft in self._drafts for group in draft[3]) > MAX_MUX_INPUTS:
            raise self._too_large(f"{MAX_MUX_INPUTS:,} multiplexer inputs")
        found = []
        for index, (name, role, pe, groups, holds, file, to) in enumerate(self._drafts):
            inputs = tuple(dict.fromkeys(i for group in groups for i in group if i != index))
            found.append(Signal(name, role, pe, inputs, holds, self._rotation.get(index), file, to))
        return tuple(found)

    def _too_large(self, limit: str) -> InputError:
        return InputError(
            f"model '{self._model.name}' is past the limit of {limit}",
            "use fewer PEs, registers, channels or buses",
        )

    def _add(
        self,
        name: str,
        role: Role,
        pe: Pe,
        inputs: list[list[int]],
        holds: bool = False,
        file: str = "",
        to: Pe | None = None,
    ) -> int:
        if len(self._drafts) == MAX_SIGNALS:
            raise self._too_large(f"{MAX_SIGNALS:,} registers and wires")
        self._drafts.append((name, role, pe, inputs, holds, file, to))
        return len(self._drafts) - 1

    def _site(self, pe: Pe, has: Equipment) -> PeDraft:
        name = f"pe{pe[0]}_{pe[1]}"
        result = self._add(f"{name}_result", "result", pe, [])
        output = self._add(f"{name}_out", "output", pe, [[result]], has.output_holds)
        if has.inside is None:
            return StandardDraft(pe, has, name, result, output, self._routed)
        site = DrawnDraft(pe, has, name, result, output, self._routed)
        for part, register in has.inside.named_registers.items():
            sources = site.sources(register.sources)
            added = self._add(f"{name}.{part}", "register", pe, sources, register.holds)
            site.offer((part,), [added])
        for part, names in has.inside.wires.items():
            site.offer((part,), [self._add(f"{name}.{part}", "port", pe, site.sources(names))])
        return site

    def _file(
        self, name: str, key: str, size: int, file: RegisterFile, sites: list[PeDraft]
    ) -> None:
        """`key` is what a drawn PE calls the file."""
        if not size:
            return
        pe = sites[0].pe
        sources = [group for site in sites for group in site.writes(key)]
        if file.write_ports:
            sources = [self._port_wires(f"{name}_write", file.write_ports, pe, sources)]
        registers = [
            self._add(f"{name}_r{number}", "register", pe, sources, True, name)
            for number in range(size)
        ]
        if file.rotating and size > 1:
            self._rotation |= zip(registers, [registers[-1], *registers], strict=False)
        if file.read_ports:
            registers = self._port_wires(f"{name}_read", file.read_ports, pe, [registers])
        for site in sites:
            site.offer((key,), registers)

    def _port_wires(self, name: str, count: int, pe: Pe, inputs: list[list[int]]) -> list[int]:
        return [self._add(f"{name}{number}", "port", pe, inputs) for number in range(count)]

    def _links(self) -> None:
        # By PE: the links with no delay that end there, and where each comes from.
        passing: dict[Pe, list[tuple[int, Pe]]] = defaultdict(list)
        driven = []
        for (start, end), (delay, channels) in grid.links(self._model).items():
            source, target = self.sites[start], self.sites[end]
            leaves_by, enters_by = grid.sides(self._model, start, end)
            for channel in range(channels):
                name = f"{source.name}_to_{target.name}" + (f"_c{channel}" if channel else "")
                signal = source.output
                if self._routed:
                    onward: list[int] = []
                    sources = [*source.sends(grid.link_names(leaves_by, channel)), onward]
                    signal = self._add(name, "link", start, sources, to=end)
                    if isinstance(source, StandardDraft):
                        driven.append((start, end, onward))
                    if not delay:
                        passing[end].append((signal, start))
                for stage in range(delay):
                    signal = self._add(f"{name}_delay{stage}", "latch", end, [[signal]])
                self._land(name, grid.link_names(enters_by, channel), signal, target)
        if self.max_hops > 1:
            for start, end, onward in driven:
                onward += [signal for signal, origin in passing[start] if origin != end]

    def _bus(self, name: str, sites: list[PeDraft]) -> None:
        keys = grid.bus_names(name)
        sources = [group for site in sites for group in site.sends(keys)]
        bus = self._add(name, "bus", sites[0].pe, sources)
        for site in sites:
            self._land(f"{name}_at_{site.name}", keys, bus, site)

    def _land(self, name: str, keys: tuple[str, ...], signal: int, site: PeDraft) -> None:
        if not isinstance(site, StandardDraft):
            site.offer(keys, [signal])
            return
        site.arriving.append(signal)
        if self._routed:
            site.offer(keys, [self._add(f"{name}_latch", "latch", site.pe, [[signal]])])
