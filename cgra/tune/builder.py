"""Builds one loop's graph for any pipeline: first the nest's levels, then the passes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from cgra.dfg.graph import Dfg
from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from cgra.models.fabric import Fabric
from cgra.passes.loop.flatten import Flatten
from cgra.passes.manager import PassManager, PassResult
from cgra.passes.registry import Step
from cgra.tune.plan import Plan

Pipeline = tuple[Step, ...]


class LoopSource(Protocol):
    """Where a loop's graphs come from. `shared` are pairs of arrays that are one object."""

    def graph(self, depth: int, shared: Iterable[tuple[str, str]]) -> Dfg:
        """The graph of the `depth` innermost levels of the nest."""

    def deepest(self, shared: Iterable[tuple[str, str]]) -> int:
        """How many levels can run as one loop."""


@dataclass(frozen=True)
class GivenGraph:
    """A loop that is given as a graph, and so has no nest round it."""

    dfg: Dfg

    def graph(self, depth: int, shared: Iterable[tuple[str, str]]) -> Dfg:
        return self.dfg

    def deepest(self, shared: Iterable[tuple[str, str]]) -> int:
        return 1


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
        """The most levels that both the nest and the plan allow."""
        possible = self.loop.deepest(self.plan.shared)
        return min(possible, self.plan.max_depth or possible)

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
        return self.passes.run(start, (step for step in steps if step not in flattens))

    def lowered(self, result: PassResult) -> Dfg:
        if result.dfg not in self._lowered:
            self._ops_lowered += len(result.dfg.nodes)
            self._lowered[result.dfg] = lower(result.dfg, self.fabric, self.plan.assume_fit)
        return self._lowered[result.dfg]

    def _flatten(self, step: Step) -> PassResult:
        flatten = step.action
        assert isinstance(flatten, Flatten)
        if self.deepest == 1 and flatten.depth != 1:
            return self.start(1).with_skipped(step, self._why_one_level())
        depth = flatten.levels(self.deepest, self.fabric)
        return replace(self.start(depth), steps=(step.with_options(depth=depth),))

    def _why_one_level(self) -> str:
        if self.plan.max_depth == 1:
            return "with more levels, a launch failed its checks"
        try:
            self.source(depth=2)
        except UnsupportedError as error:
            return error.message
        return "no loop round this one is offloaded"
