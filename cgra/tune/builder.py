"""Builds one loop's graph for any pipeline: first the nest's levels, then the passes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from cgra.dfg.formulas import TRUE
from cgra.dfg.graph import Dfg
from cgra.errors import UnsupportedError
from cgra.frontend.extract.equal_rows import rows_guess
from cgra.lower.lowering import lower
from cgra.mapper.bounds.mii import find_bounds
from cgra.models.fabric import Fabric
from cgra.passes.loop.flatten import Flatten, runs_irregular_nests
from cgra.passes.manager import PassManager, PassResult
from cgra.passes.pipeline import steps_of
from cgra.passes.registry import Step
from cgra.tune.plan import Plan

Pipeline = tuple[Step, ...]

[_PAD_ROWS] = steps_of("pad-rows")


class LoopSource(Protocol):
    """Where a loop's graphs come from. `shared` are pairs of arrays that are one object."""

    def graph(self, depth: int, shared: Iterable[tuple[str, str]]) -> Dfg:
        """The graph of the `depth` innermost levels of the nest."""

    def deepest(self, shared: Iterable[tuple[str, str]]) -> int:
        """How many levels can run as one loop."""

    def deepest_counted(self, shared: Iterable[tuple[str, str]]) -> int:
        """How many of those have trip counts. A deeper graph is that of an irregular nest."""

    def absorbed(self, depth: int) -> list[str]:
        """The other innermost loops that run in the graph of so many levels."""


@dataclass(frozen=True)
class GivenGraph:
    """A loop that is given as a graph, and so has no nest round it."""

    dfg: Dfg

    def graph(self, depth: int, shared: Iterable[tuple[str, str]]) -> Dfg:
        return self.dfg

    def deepest(self, shared: Iterable[tuple[str, str]]) -> int:
        return 1

    def deepest_counted(self, shared: Iterable[tuple[str, str]]) -> int:
        return 1

    def absorbed(self, depth: int) -> list[str]:
        return []


def source_graph(loop: LoopSource, plan: Plan, depth: int = 1) -> Dfg:
    """The graph before any pass, with the plan's aliases and its leave to speculate."""
    graph = loop.graph(depth, plan.shared)
    return replace(graph, speculative=True) if plan.speculates(depth) else graph


def nest_steps(steps: Iterable[Step]) -> Pipeline:
    """The steps that shape the nest before there is a graph. All others are passes."""
    return tuple(step for step in steps if isinstance(step.action, Flatten))


class PlanBuilder:
    """Builds the graphs of one loop under one plan, and builds none of them twice."""

    def __init__(self, loop: LoopSource, plan: Plan, fabric: Fabric) -> None:
        self.loop = loop
        self.plan = plan
        self.fabric = fabric
        self.passes = PassManager(fabric, plan.passes.reorder_floats)
        self._starts: dict[int, PassResult] = {}
        self._flattened: dict[str, PassResult] = {}
        self._lowered: dict[Dfg, Dfg] = {}
        self._ops_lowered = 0

    @property
    def ops_visited(self) -> int:
        """The work of passes and lowering so far, the same on every machine."""
        return self.passes.ops_visited + self._ops_lowered

    @cached_property
    def deepest(self) -> int:
        """The most levels that the nest, the plan and the model allow."""
        if not runs_irregular_nests(self.fabric):
            return self.deepest_counted
        return self._allowed(self.loop.deepest(self.plan.shared))

    @cached_property
    def deepest_counted(self) -> int:
        return self._allowed(self.loop.deepest_counted(self.plan.shared))

    def source(self, depth: int = 1) -> Dfg:
        return source_graph(self.loop, self.plan, depth)

    def start(self, depth: int) -> PassResult:
        """The graph of so many levels, ready for the first pass."""
        if depth not in self._starts:
            self._starts[depth] = self.passes.start(self.source(depth), depth)
        return self._starts[depth]

    def build(self, steps: Sequence[Step]) -> PassResult:
        """`flatten` chooses the graph to start from, so it acts first wherever it stands."""
        start = self.start(1)
        flattens = nest_steps(steps)
        if flattens:
            step = flattens[-1]
            if step.call not in self._flattened:
                self._flattened[step.call] = self._flatten(replace(step, tentative=False))
            start = self._flattened[step.call]
        passes = [step for step in steps if step not in flattens]
        # Last, since other passes may remove the orders for which rows would have to wait.
        if start.depth > 1 and not any(step.name == _PAD_ROWS.name for step in passes):
            passes.append(_PAD_ROWS)
        return self.passes.run(start, passes)

    def lowered(self, result: PassResult) -> Dfg:
        if result.dfg not in self._lowered:
            self._ops_lowered += len(result.dfg.nodes)
            self._lowered[result.dfg] = lower(result.dfg, self.fabric, self.plan.assume_fit)
        return self._lowered[result.dfg]

    def _allowed(self, possible: int) -> int:
        possible = min(possible, self.plan.max_depth or possible)
        return next((depth for depth in range(1, possible) if self._is_rash(depth + 1)), possible)

    def _is_rash(self, depth: int) -> bool:
        """Whether the graph guesses a trip count, although the plan may not speculate."""
        return not self.plan.speculates(depth) and rows_guess(self.source(depth)) != TRUE

    def _flatten(self, step: Step) -> PassResult:
        flatten = step.action
        assert isinstance(flatten, Flatten)
        depth = flatten.wanted(self.deepest_counted, self.fabric)
        obstacle = ""
        if depth > self.deepest_counted:
            depth = min(depth, self.deepest)
        while depth > self.deepest_counted and (obstacle := self._why_not_irregular(depth)):
            depth -= 1
        if depth == 1 and flatten.depth != 1:
            return self.start(1).with_skipped(step, obstacle or self._why_one_level())
        return replace(self.start(depth), steps=(step.with_options(depth=depth),))

    def _why_not_irregular(self, depth: int) -> str:
        """Empty if the model can run the graph of so many levels."""
        try:
            ii = find_bounds(self.lowered(self.start(depth)), self.fabric).lower
        except UnsupportedError as error:
            return error.message
        return f"the nest needs II {ii}" if ii > self.fabric.contexts else ""

    def _why_one_level(self) -> str:
        if self.plan.max_depth == 1:
            return "with more levels, a launch failed its checks"
        try:
            is_irregular = self.source(depth=2).control is not None
        except UnsupportedError as error:
            return error.message
        if self._is_rash(depth=2):
            return "its rows may differ in length"
        if is_irregular and not runs_irregular_nests(self.fabric):
            return f"the nest is irregular, and model '{self.fabric.name}' runs only counted ones"
        return "no loop round this one is offloaded"
