"""Keeps the latest results of a function of a graph and a fabric.

A search lowers one graph many times: for its profile, for its plan, and again in each round.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

from cgra.dfg.graph import Dfg
from cgra.models.fabric import Fabric

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Function = Callable[Concatenate[Dfg, Fabric, _P], _T]

# Room for the graphs of one round of a kernel with a hundred loops.
_KEPT = 512


class _Call:
    """What a function was given. A fabric is slow to compare, so it counts by its identity."""

    def __init__(self, dfg: Dfg, fabric: Fabric, others: object, run: Callable[[], object]) -> None:
        # Equal graphs may differ in their arrays' contents. `run` keeps the fabric's id in use.
        self._key = dfg, tuple(array.contents for array in dfg.arrays), id(fabric), others
        self.run = run

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self._key == other._key


def remembered(function: _Function[_P, _T]) -> _Function[_P, _T]:
    """For a pure function whose result is immutable."""

    @lru_cache(maxsize=_KEPT)
    def result_of(call: _Call) -> _T:
        return call.run()  # type: ignore[return-value]

    @wraps(function)
    def recalled(dfg: Dfg, fabric: Fabric, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        others = args, tuple(kwargs.items())
        return result_of(_Call(dfg, fabric, others, lambda: function(dfg, fabric, *args, **kwargs)))

    return recalled
