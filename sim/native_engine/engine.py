"""The native engine: the configuration compiled to machine code, one launch at a time."""

import ctypes
from collections.abc import Sequence
from functools import cached_property

import llvmlite.binding as llvm
import numpy as np

from cgra.abi import FAULTS, LAUNCH_FIELDS
from cgra.dfg.types import Words
from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.sim.cycle import EVERY_CYCLE, Cycle, Observer
from cgra.sim.decode import decode
from cgra.sim.launch import ENDLESS, Fault, Launch, LaunchOutcome
from cgra.sim.native_engine.control import engine_text
from cgra.sim.native_engine.frame import SYMBOL

_Show = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class NativeEngine:
    """Runs one configuration as `NumpyEngine` does. It compiles when it is first needed.

    Without `optimise` it compiles sooner and runs slower, which suits a short run.
    """

    def __init__(
        self, fabric: Fabric, configuration: Configuration, seed: int = 0, optimise: bool = True
    ) -> None:
        self._optimise = optimise
        self.fabric = fabric
        self.program = decode(fabric, configuration, seed)

    @property
    def address(self) -> int:
        """Of a function of a `LaunchRecord`, which is there as long as this object is."""
        return self._plain.address

    def run(
        self,
        launches: Sequence[Launch],
        observe: Observer | None = None,
        cycles: range = EVERY_CYCLE,
    ) -> list[LaunchOutcome]:
        self.program.check(launches)
        blocks = [_Block(launch, len(self.program.live_outs)) for launch in launches]
        for trial, block in enumerate(blocks):
            if observe is None:
                self._plain.call(block.words)
            else:
                self._watch(block, trial, observe, cycles)
        return [block.outcome() for block in blocks]

    @cached_property
    def _plain(self) -> "_Code":
        return _Code(
            engine_text(self.fabric, self.program.pruned(), observed=False), self._optimise
        )

    @cached_property
    def _observed(self) -> "_Code":
        return _Code(engine_text(self.fabric, self.program, observed=True), self._optimise)

    def _watch(self, block: "_Block", trial: int, observe: Observer, cycles: range) -> None:
        cells = self.program.cells([block.launch])[:, 0]
        raised: list[BaseException] = []

        def show(number: int, stalls: int) -> None:
            try:
                if number in cycles:
                    observe(Cycle(self.program, trial, number, stalls, cells.copy()))
            except BaseException as error:  # It cannot pass through the machine code.
                raised.append(error)
                watch[2] = 0

        callback = _Show(show)
        bounds = [min(max(bound, 0), ENDLESS) for bound in (cycles.start, cycles.stop)]
        watch = _words([cells.ctypes.data, *bounds, ctypes.c_uint64.from_buffer(callback).value])
        self._observed.call(block.words, watch)
        if raised:
            raise raised[0]


class _Code:
    def __init__(self, text: str, optimise: bool) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(opt=int(optimise))
        module = llvm.parse_assembly(text)
        if optimise:
            # The text is already specialised, so LLVM's long pipelines would only cost time.
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
            passes.add_aggressive_dce_pass()
            passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
        self._jit = llvm.create_mcjit_compiler(module, machine)
        self._jit.finalize_object()
        self.address: int = self._jit.get_function_address(SYMBOL)

    def call(self, *arguments: Words) -> None:
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(self.address)
        function(*[argument.ctypes.data for argument in arguments])


class _Block:
    """A `LaunchRecord`, and the arrays that it points to."""

    def __init__(self, launch: Launch, live_outs: int) -> None:
        self.launch = launch
        rows = [(s.base, s.data.size, s.data.ctypes.data, s.writable) for s in launch.segments]
        order = sorted(range(len(rows)), key=rows.__getitem__)
        self._arrays = {
            "counts": _words(launch.counts),
            "parameters": _words(launch.parameters),
            "segments": _words([word for index in order for word in rows[index]]),
            "arrays": _words([order.index(index) for index in launch.arrays]),
            "live_outs": _words([0] * live_outs),
        }
        given = {name: array.ctypes.data for name, array in self._arrays.items()} | {
            "levels": len(launch.counts),
            "segment_count": len(rows),
            "max_cycles": min(launch.max_cycles, ENDLESS),
        }
        self.words = _words([given.get(name, 0) for name in LAUNCH_FIELDS])

    def outcome(self) -> LaunchOutcome:
        field = dict(zip(LAUNCH_FIELDS, self.words.tolist(), strict=True))
        kind = FAULTS[field["fault"]]
        details = [field[f"fault_{name}"] for name in ("unit", "context", "iteration", "address")]
        live_outs = tuple(self._arrays["live_outs"].tolist())
        fault = Fault(kind, *details) if kind else None
        cycles = field["cycles"]
        stalls = field["stalls"]
        iterations = field["iterations"]
        return LaunchOutcome(cycles, stalls, iterations, live_outs, fault, field["straddles"])


def _words(numbers: Sequence[int]) -> Words:
    return np.array(numbers, np.uint64)
