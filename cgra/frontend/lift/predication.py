"""Control flow as data: which blocks of an acyclic region run, and what its phis choose.

This is if-conversion. Every block is computed in every iteration, and a one-bit predicate says
whether it counts. A block's predicate and a phi's value are the same question: "which way does a
run from the block's dominator take?". `Decisions.decide` answers it backwards. It gives each edge
of interest its outcome, and each branch on the way up becomes a select between the outcomes of
its successors. A branch whose arms agree needs no select, so the block after an `if` and its
`else` gets its dominator's predicate for nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from itertools import accumulate, groupby

from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import const
from cgra.dfg.types import Type
from cgra.digraph import Digraph
from cgra.frontend.cfg import Cfg
from cgra.frontend.lift.builder import FALSE, TRUE, GraphBuilder, Ref
from cgra.llvmir.instruction import IrInstruction, Value

Edge = tuple[str, str]
# None stands for a value that does not matter.
Outcomes = Mapping[Edge, Ref | None]

# A join is far if its dominator is more blocks away than this for each edge that arrives.
# A judgement: the arms of structured code stay below it.
_BLOCKS_PER_ARRIVAL = 8
# A range of cases takes an add and a compare, so it pays from three cases on.
_MIN_CASE_RANGE = 3


class Region:
    """The blocks that `entry` reaches within `blocks`, with neither `back` nor `dead` edges.

    A dead edge is one that is never taken. `order` is topological, and as near to the function's
    own order as that allows.
    """

    def __init__(
        self,
        cfg: Cfg,
        entry: str,
        blocks: Collection[str],
        back: Collection[Edge] = (),
        dead: Collection[Edge] = (),
    ) -> None:
        self.cfg = cfg
        self.entry = entry
        edges = [(b.label, to) for b in cfg.in_order(blocks) for to in cfg.graph.succ[b.label]]
        self.dead = {*dead, *(edge for edge in edges if self._is_unreachable(edge[1]))}
        inside = (
            edge
            for edge in edges
            if edge[1] in blocks and edge not in back and edge not in self.dead
        )
        self.graph = Digraph([entry], inside).reached_from(entry)
        self.order = self.graph.topological_order(cfg.positions.__getitem__)
        self.positions = {label: at for at, label in enumerate(self.order)}
        self.dominators = self.graph.immediate_dominators(entry)

    def exits(self, blocks: Collection[str]) -> list[Edge]:
        """The edges that leave `blocks`, earliest first."""
        inside = (label for label in self.order if label in blocks)
        edges = ((label, to) for label in inside for to in self.cfg.graph.succ[label])
        return [edge for edge in edges if edge[1] not in blocks and edge not in self.dead]

    def dominates(self, first: str, second: str) -> bool:
        while self.positions[second] > self.positions[first]:
            second = self.dominators[second]
        return second == first

    def common_dominator(self, first: str, second: str) -> str:
        while first != second:
            first, second = sorted((first, second), key=self.positions.__getitem__)
            second = self.dominators[second]
        return first

    def between(self, start: str, edges: Iterable[Edge]) -> list[str]:
        """The blocks on the ways from `start`, which dominates them, to the edges; last first."""
        pending = [label for label, _ in edges if label in self.graph]
        found = set()
        while pending:
            if (label := pending.pop()) not in found:
                found.add(label)
                if label != start:
                    pending += self.graph.pred[label]
        return sorted(found, key=self.positions.__getitem__, reverse=True)

    def is_far_join(self, label: str) -> bool:
        """Whether a few of the many ways from the block's dominator meet in it, and others pass.

        Where gotos overlap, following all those ways for each block takes quadratically many ops.
        """
        arrivals = [(before, label) for before in self.graph.pred[label]]
        span = {label, *self.between(self.dominators[label], arrivals)}
        onward = (to for each in span - {label} for to in self.graph.succ[each])
        return len(span) > _BLOCKS_PER_ARRIVAL * len(arrivals) and not span.issuperset(onward)

    def _is_unreachable(self, label: str) -> bool:
        for _ in range(2):  # past the block that splits the edge
            first = next(i for i in self.cfg.blocks[label].instructions if i.opcode != "phi")
            if first.opcode == "br" and len(first.labels) == 1:
                label = first.labels[0]
        return first.opcode == "unreachable"


class Decisions:
    """The predicates of a region's blocks and the selects of its phis, built on demand.

    `tests` replaces the branch of a block by a test and the one edge that it takes when true.
    `entered` is the predicate of the region's entry.
    """

    def __init__(
        self,
        region: Region,
        builder: GraphBuilder,
        value: Callable[[Value], Ref],
        entered: Ref = TRUE,
    ) -> None:
        self.region = region
        self._builder = builder
        self._value = value
        self._predicates: dict[str, Ref] = {region.entry: entered}
        self.tests: dict[str, tuple[Ref, str]] = {}
        self._cases: dict[str, dict[str, list[int]]] = {}

    def predicate(self, label: str) -> Ref:
        """True when the block runs. Ask in the region's order."""
        if label not in self._predicates:
            dominator = self.region.dominators[label]
            arrivals = {(before, label): TRUE for before in self.region.graph.pred[label]}
            if self.region.is_far_join(label):
                runs = reduce(self._builder.either, map(self._taken, arrivals))
            else:
                from_there = self._is_case(label) or self.decide("i1", arrivals, FALSE, dominator)
                runs = self._builder.both(self._predicates[dominator], from_there or FALSE)
            self._predicates[label] = runs
        return self._predicates[label]

    def merge(self, type: Type, label: str, incoming: Mapping[str, Ref | None]) -> Ref:
        """What a phi of the block gives."""
        arrivals = {(before, label): value for before, value in incoming.items()}
        if not self.region.is_far_join(label):
            start = self.region.dominators[label]
            return self.decide(type, arrivals, None, start) or Const(type, 0)
        result = None
        for edge, value in arrivals.items():
            if value is not None:
                result = self._builder.select(type, self._taken(edge), value, result or value)
        return result or Const(type, 0)

    def _is_case(self, label: str) -> Ref | None:
        """The test of a block that only some cases of a large switch lead to, else None.

        `decide` gives the same, but goes through all the cases for each.
        """
        before, *others = self.region.graph.pred[label]
        branch = self.region.cfg.blocks[before].terminator
        if others or branch.opcode != "switch" or before in self.tests or label == branch.labels[0]:
            return None
        if before not in self._cases:
            self._cases[before] = defaultdict(list)
            for case, to in zip(branch.operands[1:], branch.labels[1:], strict=True):
                number = self._value(case)
                if (before, to) not in self.region.dead and isinstance(number, Const):
                    self._cases[before][to].append(number.bits)
        numbers = self._cases[before][label]
        # With no default, `decide` tests whichever side has fewer cases.
        if len(numbers) >= len(self._cases[before]) - 1:
            return None
        self._builder.place = self.region.cfg.program.debug.place(branch) or self._builder.place
        return self._is_among(self._value(branch.operands[0]), numbers)

    def first_exits(self, exits: Sequence[Edge]) -> list[Ref]:
        """For each exit but the last, true if it is taken, given that no earlier one is.

        Each looks only at the blocks from where its way parts from those of the later exits.
        """
        region = self.region
        number = {edge: at for at, edge in enumerate(exits)}
        # The last exit that each edge may lead to.
        last: dict[Edge, int] = {}
        for label in reversed(region.order):
            onward = ((label, to) for to in region.cfg.graph.succ[label])
            latest = max((number.get(edge, last.get(edge, -1)) for edge in onward), default=-1)
            last |= {(before, label): latest for before in region.graph.pred[label]}
        last |= number
        starts = accumulate((label for label, _ in reversed(exits)), region.common_dominator)
        tests = []
        for taken, start in zip(exits[:-1], reversed(list(starts)), strict=False):
            ways = set(region.between(start, [taken]))
            edges = ((label, to) for label in ways for to in region.cfg.graph.succ[label])
            later = (e for e in edges if e[1] not in ways and last.get(e, -1) > number[taken])
            outcomes = dict.fromkeys(later, FALSE) | {taken: TRUE}
            tests.append(self.decide("i1", outcomes, start=start) or FALSE)
        return tests

    def fork(self, edges: Iterable[Edge]) -> str:
        """The last block that the ways to all these edges share."""
        return reduce(self.region.common_dominator, (label for label, _ in edges))

    def takes(self, edges: Sequence[Edge]) -> Ref:
        """True when a run takes one of the edges."""
        start = self.fork(edges)
        chosen = self.decide("i1", dict.fromkeys(edges, TRUE), FALSE, start) or FALSE
        return self._builder.both(self.predicate(start), chosen)

    def _taken(self, edge: Edge) -> Ref:
        return self.takes([edge])

    def decide(
        self, type: Type, outcomes: Outcomes, default: Ref | None = None, start: str = ""
    ) -> Ref | None:
        """The outcome of the edge that a run from `start` takes, or `default` if it takes none."""
        region = self.region
        start = start or region.entry
        ahead: dict[str, Ref | None] = {}
        for label in region.between(start, outcomes):
            arms: dict[str, Ref | None] = {}
            for to in region.cfg.graph.succ[label]:
                onward = ahead.get(to, default) if region.graph.has_edge(label, to) else default
                arms[to] = None if (label, to) in region.dead else outcomes.get((label, to), onward)
            ahead[label] = self._choose(type, label, arms)
        return ahead.get(start, default)

    def _choose(self, type: Type, label: str, arms: Mapping[str, Ref | None]) -> Ref | None:
        known = {to: arm for to, arm in arms.items() if arm is not None}
        if len(set(known.values())) < 2:
            return next(iter(known.values()), None)
        branch = self.region.cfg.blocks[label].terminator
        self._builder.place = self.region.cfg.program.debug.place(branch) or self._builder.place
        if label in self.tests:
            test, taken = self.tests[label]
            otherwise = next(arm for to, arm in known.items() if to != taken)
            return self._builder.select(type, test, known[taken], otherwise)
        tested = self._value(branch.operands[0])
        if branch.opcode == "br":
            return self._builder.select(type, tested, *(known[to] for to in branch.labels))
        return self._switch(type, tested, branch, known)

    def _switch(self, type: Type, tested: Ref, branch: IrInstruction, arms: dict[str, Ref]) -> Ref:
        cases: dict[Ref, list[int]] = {}
        for case, to in zip(branch.operands[1:], branch.labels[1:], strict=True):
            if to in arms and isinstance(number := self._value(case), Const):
                cases.setdefault(arms[to], []).append(number.bits)
        result = arms.get(branch.labels[0]) or max(cases, key=lambda arm: len(cases[arm]))
        cases.pop(result, None)
        for arm, numbers in cases.items():
            result = self._builder.select(type, self._is_among(tested, numbers), arm, result)
        return result

    def _is_among(self, tested: Ref, numbers: list[int]) -> Ref:
        op = self._builder.op
        type = self._builder.type_of(tested)
        tests = []
        for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            run = [number for _, number in pairs]
            if len(run) < _MIN_CASE_RANGE:
                tests += [op(opcode("icmp", "i1", type, "eq"), tested, const(type, n)) for n in run]
            else:
                past = op(opcode("add", type), tested, const(type, -run[0])) if run[0] else tested
                tests.append(op(opcode("icmp", "i1", type, "ule"), past, const(type, len(run) - 1)))
        return reduce(self._builder.either, tests)
