"""Map kernels onto a CGRA, simulate them, and compare every bit with the CPU.

The names here are the public interface. Each is loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cgra.errors import CgraError, CheckError, InputError, KernelError, UnsupportedError

if TYPE_CHECKING:
    from cgra.api.functions import Array, Graph, Result, check, graphs, map, model, run, simulate
    from cgra.explore.result import ExploreResult
    from cgra.explore.running import run_explore
    from cgra.flow.loop_result import LoopResult
    from cgra.report.results_table import ResultsTable, results_table
    from cgra.sweep.result import SweepResult
    from cgra.sweep.running import run_sweep

__all__ = [
    "Array",
    "CgraError",
    "CheckError",
    "ExploreResult",
    "Graph",
    "InputError",
    "KernelError",
    "LoopResult",
    "Result",
    "ResultsTable",
    "SweepResult",
    "UnsupportedError",
    "check",
    "graphs",
    "map",
    "model",
    "results_table",
    "run",
    "run_explore",
    "run_sweep",
    "simulate",
]

_HOMES = {
    "ExploreResult": "cgra.explore.result",
    "run_explore": "cgra.explore.running",
    "LoopResult": "cgra.flow.loop_result",
    "ResultsTable": "cgra.report.results_table",
    "results_table": "cgra.report.results_table",
    "SweepResult": "cgra.sweep.result",
    "run_sweep": "cgra.sweep.running",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'cgra' has no attribute '{name}'")
    found = getattr(import_module(_HOMES.get(name, "cgra.api.functions")), name)
    if not isinstance(found, type):
        found = import_module("cgra.api.python_terms").speaking_python(found)
        # Pickle, and so a pool of processes, looks for a function where it says that it is.
        found.__module__ = __name__
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
