"""The numpy engine: the definition of the hardware, on a batch of launches at once."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np

from cgra.abi import FaultKind
from cgra.dfg.types import Words, bits, mask
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.sim.banks import access_bytes, least_words, queues, waits, words_touched
from cgra.sim.cycle import EVERY_CYCLE, Cycle, Observer
from cgra.sim.decode import decode
from cgra.sim.launch import ENDLESS, Fault, Launch, LaunchOutcome
from cgra.sim.numpy_engine.batch import BatchControl, Flags
from cgra.sim.numpy_engine.memory import BatchMemory, Places, Port
from cgra.sim.numpy_engine.steps import OpcodeGroup, Streams, VectorStep, Wave
from cgra.sim.program import DecodedConfiguration

_ONE = np.uint64(1)


class NumpyEngine:
    """Runs one configuration. It keeps its tables between runs, so use it from one thread."""

    def __init__(self, fabric: Fabric, configuration: Configuration, seed: int = 0) -> None:
        self.fabric = fabric
        self.program = decode(fabric, configuration, seed)
        self._plans: dict[tuple[int, bool], list[VectorStep]] = {}

    def run(
        self,
        launches: Sequence[Launch],
        observe: Observer | None = None,
        cycles: range = EVERY_CYCLE,
    ) -> list[LaunchOutcome]:
        """Run each launch as one trial of a batch, and show `observe` each in each of `cycles`."""
        self.program.check(launches)
        plans = self._plans_for(len(launches), observe is not None)
        with np.errstate(all="ignore"):
            return _Run(self.fabric, self.program, plans, launches).finish(observe, cycles)

    @cached_property
    def _pruned(self) -> DecodedConfiguration:
        return self.program.pruned()

    def _plans_for(self, trials: int, observed: bool) -> list[VectorStep]:
        if (trials, observed) not in self._plans:
            program = self.program if observed else self._pruned
            self._plans[trials, observed] = [
                VectorStep(program, k, trials) for k in range(program.ii)
            ]
        return self._plans[trials, observed]


class _Run:
    def __init__(
        self,
        fabric: Fabric,
        program: DecodedConfiguration,
        plans: list[VectorStep],
        launches: Sequence[Launch],
    ) -> None:
        self.fabric = fabric
        self.program = program
        self.plans = plans
        self.launches = launches
        self.cells = program.cells(launches)
        self.batch = BatchControl(program, launches)
        self.memory = BatchMemory(launches, program.reaches_anywhere)
        self.ports: dict[OpcodeGroup, Port] = {}
        self.cycle = self.round = self.context = 0
        # The accesses of this cycle.
        self.accesses: list[tuple[Words, int, Flags | None]] = []
        self.stores: list[tuple[Port, Places, Words]] = []

    def finish(self, observe: Observer | None, cycles: range) -> list[LaunchOutcome]:
        batch = self.batch
        taps = np.array(self.program.live_outs, np.intp)
        live_outs = self.cells[taps]
        while not batch.done:
            self.round, self.context = divmod(self.cycle, len(self.plans))
            plan = self.plans[self.context]
            if plan.streams is not None:
                self._generate(plan.streams)
            for wave in plan.waves:
                self._evaluate(wave)
            if observe is not None and self.cycle in cycles:
                self._show(observe)
            self._commit(plan)
            self.cycle += 1
            if self.cycle >= batch.next_stop:
                np.copyto(live_outs, self.cells[taps], where=batch.running_last >= 0)
                batch.update(self.cycle)
        return [batch.outcome(trial, words) for trial, words in enumerate(live_outs.T.tolist())]

    def _generate(self, streams: Streams) -> None:
        strides, counts = self._levels
        iterations = np.maximum(self.round - streams.stages, 0).astype(np.uint64)
        indices = iterations // strides[: streams.levels] % counts[: streams.levels]
        addresses = self.cells[streams.starts] + (indices * self.cells[streams.steps]).sum(axis=0)
        self.cells[streams.cells] = addresses & np.uint64(self.program.mask)

    @cached_property
    def _levels(self) -> tuple[Words, Words]:
        """By level and trial, the iterations that one index lasts and the count of indices."""
        depth = self.fabric.stream_depth
        counts = [(ENDLESS, *launch.counts[1:depth], *[1] * depth) for launch in self.launches]
        strides = [[min(prod(c[level + 1 :]), ENDLESS) for c in counts] for level in range(depth)]
        wraps = [[each[level] for each in counts] for level in range(depth)]
        return np.array(strides, np.uint64)[:, None], np.array(wraps, np.uint64)[:, None]

    def _evaluate(self, wave: Wave) -> None:
        self.cells.take(wave.sources[min(self.round, self.program.warm)], 0, wave.inputs, "clip")
        active = self._active(wave)
        for group in wave.groups:
            if group.function is not None:
                group.results[...] = group.function(*group.operands)
            if group.effect != "none":
                self._affect(group, None if active is None else active[group.part])
        if active is not None:
            wave.results *= active
        self.cells[wave.targets] = wave.outputs

    def _active(self, wave: Wave) -> Flags | None:
        """The slots that are on and have no false predicate, or None for all of them."""
        on: Flags | None = None
        if self.program.warm <= self.round <= self.batch.least_last + wave.first_stage:
            wave.on.fill(1)
        else:
            iterations = self.round - wave.stages
            wave.on[...] = on = (iterations >= 0) & (iterations <= self.batch.running_last)
        if not wave.predicated:
            return on
        true: Flags = ((wave.inputs[-1] | wave.unpredicated) & _ONE).astype(bool)
        return true if on is None else true & on

    def _affect(self, group: OpcodeGroup, active: Flags | None) -> None:
        if group.effect == "divides":
            by_zero = group.operands[1] & np.uint64(mask(group.opcode.on)) == 0
            for row, trial in np.argwhere(by_zero if active is None else by_zero & active).tolist():
                self._fault("divide", group, row, trial, 0)
        else:
            self._access(group, active)

    def _access(self, group: OpcodeGroup, active: Flags | None) -> None:
        addresses = group.operands[0]
        port = self.ports.get(group) or self._open(group)
        self.accesses.append((addresses, port.size, active))
        places, faults = port.locate(addresses, active)
        type = group.opcode.on if group.effect == "writes" else group.opcode.type
        words = group.operands[1] if group.effect == "writes" else port.read(places)
        if bits(type) % 8:
            words = words & np.uint64(mask(type))
        if group.effect == "writes":
            self.stores.append((port, places, words))
        else:
            group.results[...] = words
        for row, trial, kind in faults:
            group.results[row, trial] = 0
            self._fault(kind, group, row, trial, int(addresses[row, trial]))

    def _open(self, group: OpcodeGroup) -> Port:
        writes = group.effect == "writes"
        arrays = [slot.instruction.arrays for slot in group.slots]
        size = access_bytes(group.opcode)
        alignment = self.fabric.memory.alignment(size)
        self.ports[group] = Port(self.memory, arrays, size, writes, alignment)
        return self.ports[group]

    def _fault(
        self, kind: FaultKind, group: OpcodeGroup, row: int, trial: int, address: int
    ) -> None:
        instruction = group.slots[row].instruction
        iteration = self.round - instruction.stage
        self.batch.fault(trial, Fault(kind, instruction.unit, self.context, iteration, address))

    def _commit(self, plan: VectorStep) -> None:
        cells = self.cells
        if plan.accesses:
            self._serve(plan)
        if plan.exit is not None and np.count_nonzero(taken := cells[plan.exit.cell] & _ONE):
            self.batch.exit(taken != 0, self.round - plan.exit.stage, self.cycle)
        values = cells.take(plan.sources, 0)
        if guarded := len(plan.guards):
            kept = cells.take(plan.targets[:guarded], 0)
            np.copyto(values[:guarded], kept, where=cells.take(plan.guards, 0) == 0)
        cells[plan.targets] = values

    def _serve(self, plan: VectorStep) -> None:
        """Make this cycle's stores visible, and wait for the banks."""
        for port, places, words in self.stores:
            port.write(places, words)
        if self.fabric.memory.banks:
            self._wait_for_banks()
        self.stores.clear()
        self.accesses.clear()

    def _wait_for_banks(self) -> None:
        memory = self.fabric.memory
        firsts = []
        counts = []
        for addresses, bytes, active in self.accesses:
            first, words = words_touched(memory, addresses, bytes)
            if active is not None:
                words *= active
            self.batch.straddles += (words > least_words(memory, bytes)).sum(axis=0)
            firsts.append(first)
            counts.append(words)
        first = np.concatenate(firsts, axis=None)
        words = np.concatenate(counts, axis=None)
        # Trials have memories of their own, so they meet no more than different cycles do.
        trials = np.arange(first.size) % len(self.launches)
        self.batch.stalls += waits(queues(memory, trials, first, words))

    def _show(self, observe: Observer) -> None:
        for trial, stop in enumerate(self.batch.stop):
            if self.cycle < stop:
                stalls = int(self.batch.stalls[trial])
                observe(Cycle(self.program, trial, self.cycle, stalls, self.cells[:, trial].copy()))
