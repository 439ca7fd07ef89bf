"""Runs passes on a graph, and verifies the graph after each.

Graphs never change in place and the result of every prefix of a pipeline is kept, so undoing a
pass is exact and costs nothing: run the pipeline again without it.
"""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.graph import Dfg
from cgra.dfg.verify import verify
from cgra.errors import CgraError, CheckError, InputError, UnsupportedError
from cgra.lower.prepare import prepare
from cgra.models.fabric import Fabric
from cgra.passes.context import Pass, PassContext, Regional, SkipError
from cgra.passes.loop.unroll import Unroll
from cgra.passes.outcome import Decision, Stage
from cgra.passes.registry import BUILT_IN, Step


@dataclass(frozen=True, eq=False)
class PassResult:
    """A loop's graph after some passes, with the graphs that led to it.

    The graph covers `depth` levels of its nest, and one of its iterations does `unroll` of the
    source's. `steps` are those that changed it, and `skipped` says why others could not.
    """

    depth: int
    stages: tuple[Stage, ...]
    steps: tuple[Step, ...] = ()
    skipped: tuple[Decision, ...] = ()
    unroll: int = 1
    reordered_floats: bool = False

    @property
    def dfg(self) -> Dfg:
        return self.stages[-1].dfg

    def with_skipped(self, step: Step, reason: str) -> "PassResult":
        return replace(self, skipped=(*self.skipped, Decision.skipped(step.call, reason)))

    def without_speculation(self) -> "PassResult":
        """The same, to be lowered with no assumption that valid input can break."""
        last = replace(self.stages[-1], dfg=replace(self.dfg, speculative=False))
        return replace(self, stages=(*self.stages[:-1], last))


class PassManager:
    """Runs passes for one model, and remembers each result.

    `ops_visited` measures the work so far, the same way on every machine.
    """

    def __init__(self, fabric: Fabric, reorder_floats: bool = False) -> None:
        self._fabric = fabric
        self._reorder_floats = reorder_floats
        self._results: dict[tuple[PassResult, str], PassResult] = {}
        self.ops_visited = 0

    def start(self, source: Dfg, depth: int = 1) -> PassResult:
        """The front end's graph, made ready for the first pass."""
        prepared = prepare(source, self._fabric)
        verify(prepared, typed=True)
        return PassResult(depth, (Stage("source", source), Stage("prepare", prepared)))

    def run(self, start: PassResult, passes: Iterable[Step]) -> PassResult:
        """Applies every one of the passes, tentative or not."""
        result = start
        for step in passes:
            key = result, step.call
            if key not in self._results:
                try:
                    self._results[key] = self._apply(result, replace(step, tentative=False))
                except SkipError as reason:
                    self._results[key] = result.with_skipped(step, str(reason))
            result = self._results[key]
        return result

    def context(self, dfg: Dfg) -> PassContext:
        return PassContext(dfg, self._fabric, self._reorder_floats)

    def _apply(self, before: PassResult, step: Step) -> PassResult:
        self.ops_visited += len(before.dfg.nodes)
        action = cast(Pass, step.action)
        context = self.context(before.dfg)
        if step.name in BUILT_IN:
            dfg = action.run(before.dfg, context)
        else:
            dfg = _run_plugin(step, action, context)
        if dfg == before.dfg:
            self._explain_no_change(action, context)
            return before
        _require_sound(step, before.dfg, dfg)
        # What the control flow says of an access is not true of one that a pass has made from it.
        if dfg.control and not _accesses(dfg) <= _accesses(before.dfg):
            dfg = replace(dfg, control=None)
        reordered = self._reorder_floats and context.wanted_reordering
        return replace(
            before,
            stages=(*before.stages, Stage(step.call, dfg)),
            steps=(*before.steps, step),
            unroll=before.unroll * (action.factor if isinstance(action, Unroll) else 1),
            reordered_floats=before.reordered_floats or reordered,
        )

    def _explain_no_change(self, action: Pass, context: PassContext) -> None:
        """Raises a SkipError where the user can do something about it."""
        if context.wanted_reordering and not self._reorder_floats:
            raise SkipError("a new floating-point order needs `reorder_floats`")
        if isinstance(action, Regional) and action.at:
            regions = ", ".join(action.regions(context.dfg, context)) or "none"
            raise SkipError(f"it has no such region here; its regions are: {regions}")


def _run_plugin(step: Step, action: Pass, context: PassContext) -> Dfg:
    """A user's pass may fail in any way, and gets a message that names its line."""
    where = f"{context.dfg.name}: pass '{step.call}'"
    try:
        dfg = action.run(context.dfg, context)
    except (SkipError, UnsupportedError):
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        raise InputError(f"{where} raised {type(error).__name__} at {place}: {error}") from error
    if not isinstance(dfg, Dfg):
        raise InputError(
            f"{where} returned {type(dfg).__name__}", "return the graph, changed or not"
        )
    return replace(dfg, nodes=tuple(dfg.nodes))


def _require_sound(step: Step, before: Dfg, after: Dfg) -> None:
    broken = f"{before.name}: pass '{step.call}' left a broken graph"
    try:
        verify(after, typed=True)
        hash(after)
    except CgraError as error:
        raise CheckError(f"{broken}: {error.message}", error.hint) from None
    except (AttributeError, KeyError, TypeError) as error:
        hint = "a graph is made of tuples and the types that it came with"
        raise CheckError(f"{broken}: {error!r}", hint) from error
    if _interface(before) != _interface(after):
        raise CheckError(f"{broken}: its name, live-ins, live-outs or arrays changed")


def _accesses(dfg: Dfg) -> set[object]:
    return {(node.name, node.opcode, node.place) for node in dfg.nodes if is_access(node)}


def _interface(dfg: Dfg) -> object:
    """What the host program was built to expect."""
    return dfg.name, dfg.live_ins, dfg.arrays, [(out.name, out.type) for out in dfg.results]
