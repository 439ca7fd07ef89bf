"""Costs a kernel for a host: alone, and with some of its loops on the array.

Both programs are compiled for the host's instruction set, and run in an emulator on the trial's own
data. The host model then puts prices on the instructions that ran. docs/host.md has the method.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import compress
from typing import NamedTuple, Protocol

from cgra.cost.host.compile.fixed_tables import fixed_tables
from cgra.cost.host.compile.indices import IndexRule
from cgra.cost.host.compile.programs import HostBuild, assembly_of, flags_for, ir_of
from cgra.cost.host.compile.retarget import RESULT
from cgra.cost.host.emulate.assembly import read_assembly
from cgra.cost.host.emulate.emulator import StepCounts, emulate
from cgra.cost.host.emulate.linker import LinkedCode, link
from cgra.cost.host.loop_finder import LoopFinder
from cgra.cost.host.pricing import priced_by_place
from cgra.cost.host.record import HostCost, HostWork, NotCostedError, Offload
from cgra.cost.host.shares import HostProfile, apportioned, guards, shared_out
from cgra.dfg.emit import emit_loop
from cgra.frontend.c import linking
from cgra.frontend.cfg import Loop, ModuleCopy
from cgra.frontend.extract.loops import SourceLoop
from cgra.frontend.kernel import Kernel
from cgra.models.hosts.schema import Host
from cgra.runtime.build.jit import Library, machine_code
from cgra.runtime.build.programs import programs_of
from cgra.runtime.data.inputs import Inputs, View
from cgra.runtime.memo import RunMemo, checked_run_key
from cgra.runtime.rehearsal import RehearsalEnd, function_addresses
from cgra.runtime.request import Request


class TextStore(Protocol):
    """A place that keeps compiled code from run to run."""

    def get(self, kind: type[str], key: str) -> str | None: ...

    def put(self, key: str, value: object) -> None: ...


class _Run(NamedTuple):
    code: LinkedCode
    counts: StepCounts

    @property
    def went_astray(self) -> bool:
        """Whether it left other bytes than the native run, with nothing to excuse that.

        Floats may round differently, since multiply-adds are fused, and blocks from the heap have
        other addresses. The library does both.
        """
        if self.counts.end != RehearsalEnd.OTHER_BYTES:
            return False
        ran = compress(self.code.steps, self.counts.executed)
        return not any(step.library or step.kind.startswith(("float", "double")) for step in ran)


class HostCosting:
    """The costing of one kernel for one host. `loops` are the kernel's, by name."""

    def __init__(
        self,
        kernel: Kernel,
        loops: Mapping[str, SourceLoop],
        host: Host,
        store: TextStore | None = None,
    ) -> None:
        self._kernel = kernel
        self._loops = loops
        self._host = host
        self._store = store
        self._nests: dict[tuple[str, object], Mapping[str, Sequence[HostWork]]] = {}
        self._compiles: dict[HostBuild, Future[str]] = {}
        self._profiles: dict[tuple[HostBuild, object], HostProfile] = {}

    def for_kernel(self, kernel: Kernel, loops: Mapping[str, SourceLoop]) -> "HostCosting":
        """For the same kernel under another schedule, whose baseline is not compiled again."""
        other = HostCosting(kernel, loops, self._host, self._store)
        other._compiles = {k: v for k, v in self._compiles.items() if k.offloads is None}
        other._nests = self._nests
        return other

    def prepare(self, offloads: Sequence[Offload] = ()) -> None:
        """Starts in the background the compiles that `cost` will need."""
        with suppress(NotCostedError):
            for build in self._builds(offloads):
                self._compile(build)

    def cost(
        self, request: Request, offloads: Sequence[Offload] = (), memo: RunMemo | None = None
    ) -> HostCost:
        """On the request's first inputs. With the run's `memo`, no run of the CPU is repeated."""
        memo = memo or RunMemo()
        baselines: dict[tuple[object, ...], _Run] = memo.cpu.baselines
        inputs = checked_run_key(request, request.inputs[0])
        builds = self._builds(offloads, request.inputs[0])
        alone = {each: (each, inputs, repr(self._host)) for each in builds if each.offloads is None}
        for build, on_this_host in alone.items():
            if on_this_host in baselines and (build, inputs) not in self._profiles:
                self._profiles[build, inputs] = self._profile(build, baselines[on_this_host])
        if missing := [each for each in builds if (each, inputs) not in self._profiles]:
            runs = self._settled_runs(missing, request, memo)
            for build, run in zip(missing, runs, strict=True):
                self._profiles[build, inputs] = self._profile(build, run)
                if build in alone:
                    baselines[alone[build]] = run
        fastest = min(alone, key=lambda each: _cycles(self._profiles[each, inputs]))
        profiles = [self._profiles[each, inputs] for each in (fastest, *builds[len(alone) :])]
        moves = guards(profiles[-1], offloads)
        cpu, *others = (each.by_loop(moves) for each in profiles)
        if not self._finder.by_source:
            cpu = apportioned(profiles[0], profiles[1])
        cost = shared_out(cpu, others[-1] if offloads else cpu, self._loops, offloads)
        if self._kernel.scheduled_ir:
            cost = replace(cost, scheduled_cycles=_cycles(profiles[1]))
            if not self._finder.by_source:
                # A search asks what the host does in the new nests, not what the baseline does.
                own = shared_out(others[0], others[-1], self._loops, offloads)
                cost = replace(cost, nests=own.nests)
        if offloads and all(each.depth == 1 for each in offloads):
            self._nests.setdefault((self._kernel.scheduled_ir, inputs), cost.nests)
        return cost

    def nests(self, request: Request, memo: RunMemo) -> Mapping[str, Sequence[HostWork]]:
        """Each loop's nest by depth: from a run that launched its loops, if there has been one."""
        known = self._nests.get(
            (self._kernel.scheduled_ir, checked_run_key(request, request.inputs[0]))
        )
        return known or self.cost(request, memo=memo).nests

    @cached_property
    def _finder(self) -> LoopFinder:
        listed = list(self._loops.values())
        cfg = listed[0].cfg if listed else ModuleCopy(self._kernel).cfg
        if not self._kernel.scheduled_ir:
            return LoopFinder(cfg, listed)
        written = ModuleCopy(replace(self._kernel, scheduled_ir="")).cfg
        return LoopFinder(cfg, listed, LoopFinder(written, ()))

    @cached_property
    def _fixed_tables(self) -> frozenset[str]:
        return fixed_tables(self._kernel)

    def _builds(self, offloads: Sequence[Offload], inputs: Inputs | None = None) -> list[HostBuild]:
        """The baselines, the host program without its launches if need be, and that program.

        The CPU is told whatever sizes the array's side is told, and keeps the faster of its codes.
        The program without launches shows what a schedule alone gains, and how to split a baseline
        by loop.
        """
        given = _given_globals(self._kernel, inputs) if inputs else set()
        rule = IndexRule.LIKELY if self._host.width == 32 else IndexRule.NONE
        baseline = HostBuild(None, rule, self._fixed_tables - given)
        builds = [baseline]
        if self._kernel.specialised_ir:
            builds.append(baseline._replace(specialised_ir=self._kernel.specialised_ir))
        if self._kernel.scheduled_ir or not self._finder.by_source:
            builds.append(baseline._replace(offloads=()))
        if offloads:
            hashable = tuple(each._replace(shared=tuple(each.shared)) for each in offloads)
            builds.append(baseline._replace(offloads=hashable))
        return builds

    def _compile(self, build: HostBuild) -> Future[str]:
        if build not in self._compiles:
            ir = ir_of(build, self._kernel, self._finder, self._host)
            pool = ThreadPoolExecutor(1)
            self._compiles[build] = pool.submit(self._assembly, ir)
            pool.shutdown(wait=False)
        return self._compiles[build]

    def _assembly(self, ir: str) -> str:
        if self._store is None:
            return assembly_of(ir, self._kernel, self._host)
        described = repr(["assembly", version("ziglang"), flags_for(self._host), ir])
        key = hashlib.sha256(described.encode()).hexdigest()
        if (text := self._store.get(str, key)) is None:
            text = assembly_of(ir, self._kernel, self._host)
            self._store.put(key, text)
        return text

    def _settled_runs(self, builds: list[HostBuild], request: Request, memo: RunMemo) -> list[_Run]:
        runs = self._runs(builds, request, memo)
        for at, build in enumerate(builds):
            runs[at] = self._with_sound_indices(build, runs[at], request, memo)
            if runs[at].counts.end == RehearsalEnd.STOPPED:
                reason = f"its code for {self._host.isa} does not run to its end in the emulator"
                raise NotCostedError(runs[at].counts.refusal or reason)
            if runs[at].went_astray:
                raise NotCostedError(f"its code for {self._host.isa} gives other results")
        return runs

    def _with_sound_indices(
        self, build: HostBuild, run: _Run, request: Request, memo: RunMemo
    ) -> _Run:
        """Where 32-bit indices change the results, the kernel does need 64 bits for some."""
        end = run.counts.end
        if build.index_rule is IndexRule.NONE or end == RehearsalEnd.SAME_BYTES:
            return run
        [wide] = self._runs([build._replace(index_rule=IndexRule.NONE)], request, memo)
        if wide.counts.end != RehearsalEnd.SAME_BYTES:
            return wide if end == RehearsalEnd.STOPPED else run
        [cautious] = self._runs([build._replace(index_rule=IndexRule.CAUTIOUS)], request, memo)
        return cautious if cautious.counts.end == RehearsalEnd.SAME_BYTES else wide

    def _runs(self, builds: list[HostBuild], request: Request, memo: RunMemo) -> list[_Run]:
        compiles = list(map(self._compile, builds))
        native = programs_of(self._kernel)
        outside = native.addresses | function_addresses(native) | {RESULT: native.result.address}
        stand_ins = [_StandIns(build.offloads or ()) for build in builds]
        codes = [
            link(read_assembly(compile.result()), self._host, outside, loops.addresses)
            for compile, loops in zip(compiles, stand_ins, strict=True)
        ]
        return list(map(_Run, codes, emulate(codes, request, memo)))

    def _profile(self, build: HostBuild, run: _Run) -> HostProfile:
        parts = defaultdict[tuple[Loop | None, int], HostWork](HostWork)
        by_origin = defaultdict[int | None, dict[Loop | None, HostWork]](dict)
        labelled = build.offloads is not None
        for (trail, count), work in priced_by_place(run.code.steps, run.counts, self._host).items():
            loop = self._finder.loop_at(trail, labelled)
            parts[loop, count] += work
            heirs = by_origin[self._finder.origin_at(trail, labelled)]
            heirs[loop] = heirs.get(loop, HostWork()) + work
        launches = [0] * len(build.offloads or ())
        for step, count in zip(run.code.steps, run.counts.executed, strict=True):
            if step.operation == "launch":
                launches[step.target] += count
        return HostProfile(dict(parts), launches, dict(by_origin))


def _cycles(profile: HostProfile) -> int:
    return sum(work.cycles for work in profile.parts.values())


def _given_globals(kernel: Kernel, inputs: Inputs) -> set[str]:
    """The symbols of those that a config sets, or lets the kernel reach through a pointer."""
    views = (each.buffer for each in inputs.arguments.values() if isinstance(each, View))
    names = {*inputs.globals, *views, *(link.target for link in inputs.links)}
    return {each.symbol for each in kernel.globals if each.name in names}


class _StandIns:
    """Native code that does the work of each offloaded loop, for as long as this object lives."""

    def __init__(self, offloads: Sequence[Offload]) -> None:
        symbols = [f"cgra.stand_in.{k}" for k in range(len(offloads))]
        graphs = (each.loop.graph(each.depth, each.shared) for each in offloads)
        codes = [
            machine_code(linking.run_passes(ir, "sroa")) for ir in map(emit_loop, graphs, symbols)
        ]
        self._library = Library(codes, {}, symbols) if codes else None
        self.addresses = [self._library[symbol] for symbol in symbols] if self._library else []
