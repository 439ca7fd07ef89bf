"""The engines of a request's loops, and the choice between the two kinds."""

from collections.abc import Sequence
from typing import Literal

from cgra.models.configuration import Configuration
from cgra.models.fabric import Fabric
from cgra.models.sequenced.program import SequencedProgram
from cgra.runtime.request import Mapped, Request
from cgra.sim.launch import Launch, LaunchOutcome
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.numpy_engine.engine import NumpyEngine
from cgra.sim.sequenced.engine import SequencedEngine

# Rough costs in seconds, of which only the ratios matter. They choose the engine, and so change
# no result. benchmarks/simulation.py measures the engines.
_NUMPY_CYCLE = 60e-6
_COMPILE_LOOP = 5e-3
_COMPILE_INSTRUCTION = 0.5e-3
# Optimised code takes so many times as long to compile, and saves this for each CPU instruction.
_OPTIMISING = 5
_SAVED_BY_OPTIMISING = 4e-9
# The trials of a numpy batch run at once, so each needs its own two processes.
_NUMPY_TRIAL = 10e-3
# What each trial of a batch adds to the cost of a numpy cycle.
_NUMPY_BATCH_SHARE = 0.25
# An iteration on the CPU also has a counter, a compare and a branch.
_LOOP_CONTROL = 3

# The engine holds the fabric and the entry the configuration, so neither id can be used again.
_EngineKey = tuple[int, int, int]


class EngineCache:
    """The engines that have been built, each for one fabric, configuration and seed."""

    def __init__(self) -> None:
        self._numpy: dict[_EngineKey, tuple[Configuration, NumpyEngine]] = {}
        self._native: dict[_EngineKey, tuple[Configuration, NativeEngine]] = {}

    def numpy_engine(self, fabric: Fabric, configuration: Configuration, seed: int) -> NumpyEngine:
        key = id(fabric), id(configuration), seed
        if key not in self._numpy:
            self._numpy[key] = configuration, NumpyEngine(fabric, configuration, seed)
        return self._numpy[key][1]

    def native_engine(
        self, fabric: Fabric, configuration: Configuration, seed: int, optimise: bool
    ) -> NativeEngine:
        key = id(fabric), id(configuration), seed
        if key not in self._native:
            self._native[key] = configuration, NativeEngine(fabric, configuration, seed, optimise)
        return self._native[key][1]


class Engines:
    """The simulators of a request's mapped loops, all of the kind that will finish sooner.

    `instructions` are those that the CPU executes for one trial, and so measure the work.
    """

    def __init__(self, request: Request, instructions: int, cache: EngineCache) -> None:
        self._cache = cache
        self._request = request
        self._instructions = instructions
        self._loops = {k: loop for k, loop in enumerate(request.loops) if isinstance(loop, Mapped)}
        self.name: Literal["cpu", "numpy", "native"] = "cpu"
        self._sequenced = {
            k: SequencedEngine(request.fabric, loop.configuration, request.seed)
            for k, loop in self._loops.items()
            if request.fabric and isinstance(loop.configuration, SequencedProgram)
        }
        if self._sequenced:
            self.name = "native"
        elif self._loops:
            self.name = self._cheaper() if request.engine == "auto" else request.engine

    @property
    def in_python(self) -> bool:
        return self.name == "numpy" or self._request.watch is not None or bool(self._sequenced)

    def addresses(self) -> list[int]:
        """For the host program to call; 0 where it hands the launch to `run`."""
        direct = {k for k, loop in self._loops.items() if not (self.in_python or loop.is_spare)}
        return [
            self._native(k).address if k in direct else 0 for k in range(len(self._request.loops))
        ]

    def run(self, loop: int, launches: Sequence[Launch]) -> list[LaunchOutcome]:
        if self._sequenced:
            return self._sequenced[loop].run(launches)
        engine = self.numpy(loop) if self.name == "numpy" else self._native(loop)
        return engine.run(launches)

    def numpy(self, loop: int) -> NumpyEngine:
        request = self._request
        assert request.fabric is not None
        return self._cache.numpy_engine(request.fabric, self._configuration(loop), request.seed)

    def _native(self, loop: int) -> NativeEngine:
        request = self._request
        assert request.fabric is not None
        configuration = self._configuration(loop)
        saved = self._instructions * len(request.inputs) * _SAVED_BY_OPTIMISING
        optimise = saved > (_OPTIMISING - 1) * _compile_seconds(configuration)
        return self._cache.native_engine(request.fabric, configuration, request.seed, optimise)

    def _configuration(self, loop: int) -> Configuration:
        configuration = self._loops[loop].configuration
        assert isinstance(configuration, Configuration)
        return configuration

    def _cheaper(self) -> Literal["numpy", "native"]:
        compiling = cycles = 0.0
        launched = (k for k, loop in self._loops.items() if not loop.is_spare)
        for configuration in map(self._configuration, launched):
            compiling += _compile_seconds(configuration)
            iterations = self._instructions / (_ops(configuration) + _LOOP_CONTROL)
            cycles = max(cycles, iterations * configuration.ii)
        trials = len(self._request.inputs)
        running = (
            cycles * (1 + trials * _NUMPY_BATCH_SHARE) * _NUMPY_CYCLE + (trials - 1) * _NUMPY_TRIAL
        )
        return "numpy" if running < compiling else "native"


def _ops(configuration: Configuration) -> int:
    return sum(len(context.instructions) for context in configuration.contexts)


def _compile_seconds(configuration: Configuration) -> float:
    return _COMPILE_LOOP + _COMPILE_INSTRUCTION * _ops(configuration)
