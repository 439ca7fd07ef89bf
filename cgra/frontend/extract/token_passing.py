"""Builds the graph of an irregular nest: one loop in which a token moves between stretches.

This is loop coalescing by a one-hot state machine. Each stretch is if-converted on its own, under
its token as the predicate. A jump forward hands the token on within the iteration, and a jump back
hands it to the next. So a row of a sparse product takes as many iterations as it has elements: the
first also runs the code before the inner loop, and the last the code after it.

Values reach a later stretch in two ways. What a phi takes travels with the token. Any other value
may be needed many iterations later, so a select holds it while its own stretch is idle, unless it
is a pure function of such held values, and so comes out the same each time.

Where a loop is left, an outer loop goes round or a detour ends, all that travels passes through
copies, the jump's carriers. Lowering can delay those, so that slow code does not set the II.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice

from cgra.dfg.control import ControlFlow, Jump
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect, opcode
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import Type
from cgra.frontend.extract.body import NestBody
from cgra.frontend.extract.index_ranges import IndexRanges
from cgra.frontend.extract.irregular_nest import IrregularNest
from cgra.frontend.lift.builder import FALSE, TRUE, Ref
from cgra.frontend.lift.predication import Decisions, Edge
from cgra.frontend.lift.values import graph_type
from cgra.llvmir.instruction import CASTS, IrInstruction, Value

_INDEX_ARITHMETIC = ("getelementptr", "add", "sub", "mul", "shl", "or", "icmp", *CASTS)


@dataclass
class _Way:
    """All edges from one stretch to the start of another, and what arrives by them.

    `token` and `values`, which has one for each phi, are as the target reads them. If the way
    leads back they are copies of carries, and `carries` has those by the same keys.
    """

    source: int
    target: int
    edges: list[Edge]
    may_wait: bool
    token: Ref = FALSE
    values: dict[str, Ref | None] = field(default_factory=dict)
    carries: dict[str, str] = field(default_factory=dict)
    carriers: list[str] = field(default_factory=list)

    @property
    def leads_back(self) -> bool:
        return self.target <= self.source


class TokenPassing(NestBody):
    """The ops of one iteration of an irregular nest."""

    def __init__(self, nest: IrregularNest, shared: Iterable[tuple[str, str]]) -> None:
        super().__init__(nest, shared)
        self._nest = nest
        self._ways = list(_ways_of(nest))
        self._tokens: list[Ref] = []
        self._accesses: list[list[str]] = []
        self._taken: dict[Edge, Ref] = {}
        self._results: dict[Value, set[Ref]] = defaultdict(set)
        # The nodes that keep their value until their stretch runs again.
        self._steady: set[str] = set()
        self._ranges = IndexRanges(nest.cfg)
        self._used_later = _used_in_other_stretches(nest)
        for number in range(len(nest.stretches)):
            self._lift_stretch(number)
        self._close_cells()

    def exit(self) -> Ref:
        return reduce(self._builder.either, self._taken.values())

    def exits_taken(self) -> Sequence[Ref]:
        return [self._taken[edge] for edge in self._nest.exits[:-1]]

    def result(self, value: Value) -> Ref:
        """It needs no holding if the nest is only left from the stretch that computes it."""
        first, *others = self._results[value]
        return self.lifter.value(value) if others else first

    def iterations(self) -> Ref:
        """How often the nest's own innermost loop has run. Idle iterations hide that."""
        builder = self._builder
        token = self._tokens[self._nest.stretch_of[self._nest.levels[-1].header]]
        before = builder.carry("i32", Const("i32", 0))
        runs = builder.op(opcode("zext", "i32", "i1"), token)
        builder.carries[before].next = total = builder.op(opcode("add", "i32"), before, runs)
        return total

    def control(self, names: Mapping[str, str]) -> ControlFlow:
        """`names` has the final name of each node that is left."""

        def named(nodes: list[str]) -> tuple[str, ...]:
            return tuple(names[node] for node in nodes if node in names)

        def rarity(way: _Way) -> tuple[int, bool]:
            """A loop is left no more often than the loop round it repeats."""
            return -self._nest.loops_round(way.edges[0][1]), not way.leads_back

        ways = sorted(self._ways, key=rarity)
        jumps = (Jump(way.source, way.target, carriers=named(way.carriers)) for way in ways)
        return ControlFlow(tuple(map(named, self._accesses)), tuple(jumps))

    def _lift_stretch(self, number: int) -> None:
        region = self._nest.stretches[number]
        blocks = [region.cfg.blocks[label] for label in region.order]
        nodes = self._builder.nodes
        known = len(nodes)
        token = self._enter(number, blocks[0].phis)
        decisions = Decisions(region, self._builder, self.lifter.value, token)
        for block in blocks:
            predicate = decisions.predicate(block.label)
            if block.label != region.entry:
                self.lifter.lift_phis(decisions, block)
            for instruction in block.instructions[len(block.phis) : -1]:
                if self._ranges.needs_only_low_word(instruction):
                    self._compare_low_words(instruction)
                else:
                    self._lift_one(instruction, predicate)
        for way in self._ways:
            if way.source == number:
                self._depart(way, decisions)
        self._leave_nest(decisions)
        made = list(islice(nodes.values(), known, None))
        self._accesses.append([n.name for n in made if effect(n.opcode) in ("reads", "writes")])
        for node in made:
            is_pure = effect(node.opcode) in ("none", "divides") and node.predicate is None
            if is_pure and all(self._is_steady(use.source) for use in node.operands):
                self._steady.add(node.name)
        for block in blocks:
            for instruction in block.instructions:
                if instruction.result in self._used_later:
                    self._hold(instruction, token)

    def _compare_low_words(self, compare: IrInstruction) -> None:
        op = self._builder.op
        with self.lifter.at(compare):
            words = [
                op(opcode("trunc", "i32", "i64"), self.lifter.value(v)) for v in compare.operands
            ]
            self.lifter.values[compare.result] = op(
                opcode("icmp", "i1", "i32", compare.detail), *words
            )

    def _enter(self, number: int, phis: Sequence[IrInstruction]) -> Ref:
        """Gives the stretch's token, and its phis their values."""
        builder = self._builder
        # The last way needs no test, and one on a way back would lengthen the loop's recurrences.
        ways = sorted((way for way in self._ways if way.target == number), key=_leads_back)
        for way in filter(_leads_back, ways):
            self._open(way, phis, starts_nest=number == 0 and way is ways[0])
        token = reduce(builder.either, [way.token for way in ways] or [TRUE])
        self._tokens.append(token)
        for phi in phis:
            with self.lifter.at(phi):
                type = graph_type(phi.type)
                chosen: Ref | None = None
                for way in reversed(ways):
                    if (value := way.values[phi.result]) is not None:
                        chosen = builder.select(type, way.token, value, chosen or value)
                self.lifter.values[phi.result] = chosen or Const(type, 0)
                # Holding an outer index at once spares holding each address that comes of it.
                if self._leads_to_later_use(phi, number):
                    self._hold(phi, token)
        return token

    def _open(self, way: _Way, phis: Sequence[IrInstruction], starts_nest: bool) -> None:
        """The first iteration acts as if it had come by the first way back to the top."""

        def carried(key: str, type: Type, initial: Scalar) -> Ref:
            way.carries[key] = self._builder.carry(type, initial)
            return self._through_carrier(way, type, way.carries[key])

        way.token = carried("", "i1", TRUE if starts_nest else FALSE)
        for phi in phis:
            with self.lifter.at(phi):
                type = graph_type(phi.type)
                initial: Scalar = Const(type, 0)
                if starts_nest:
                    preheader = self._nest.cfg.preheader(self._nest.levels[0])
                    initial = self.lifter.scalar(phi.incoming[preheader])
                way.values[phi.result] = carried(phi.result, type, initial)

    def _depart(self, way: _Way, decisions: Decisions) -> None:
        carries = self._builder.carries
        token = decisions.takes(way.edges)
        if way.leads_back:
            carries[way.carries[""]].next = token
        else:
            way.token = self._through_carrier(way, "i1", token)
        for phi in self._nest.cfg.blocks[way.edges[0][1]].phis:
            with self.lifter.at(phi):
                type = graph_type(phi.type)
                outcomes = {edge: self.lifter.wanted(phi.incoming[edge[0]]) for edge in way.edges}
                value = decisions.decide(type, outcomes, start=decisions.fork(way.edges))
                if way.leads_back:
                    carry = carries[way.carries[phi.result]]
                    carry.next = value or carry.initial
                elif isinstance(value, str):
                    way.values[phi.result] = self._through_carrier(way, type, value)
                else:
                    way.values[phi.result] = value

    def _through_carrier(self, way: _Way, type: Type, value: Ref) -> Ref:
        if not way.may_wait:
            return value
        way.carriers.append(self._builder.node(opcode("mov", type), value))
        return way.carriers[-1]

    def _leave_nest(self, decisions: Decisions) -> None:
        for inside, outside in self._nest.exits:
            if inside in decisions.region.graph:
                self._taken[inside, outside] = decisions.takes([(inside, outside)])
                for phi in self._nest.cfg.blocks[outside].phis:
                    if self.lifter.varies(value := phi.incoming[inside]):
                        self._results[value].add(self.lifter.value(value))

    def _hold(self, instruction: IrInstruction, token: Ref) -> None:
        values = self.lifter.values
        with self.lifter.at(instruction):
            if isinstance(value := values.get(instruction.result), tuple):
                values[instruction.result] = tuple(self._held(each, token) for each in value)
            elif value is not None:
                values[instruction.result] = self._held(value, token)

    def _held(self, value: Ref, token: Ref) -> Ref:
        if self._is_steady(value):
            return value
        builder = self._builder
        type = builder.type_of(value)
        before = builder.carry(type, Const(type, 0))
        held = builder.node(opcode("select", type), token, value, before)
        builder.carries[before].next = held
        self._steady.add(held)
        return held

    def _is_steady(self, value: Ref) -> bool:
        return isinstance(value, Scalar) or value in self._steady

    def _leads_to_later_use(self, phi: IrInstruction, number: int) -> bool:
        """Whether another stretch uses arithmetic that this one does on the phi."""
        region = self._nest.stretches[number]
        derived = {phi.result}
        for label in region.order:
            for each in region.cfg.blocks[label].instructions:
                varying = [value.text for value in each.operands if self.lifter.varies(value)]
                if each.opcode in _INDEX_ARITHMETIC and varying and derived.issuperset(varying):
                    derived.add(each.result)
        return not self._used_later.isdisjoint(derived - {phi.result})


def _leads_back(way: _Way) -> bool:
    return way.leads_back


def _ways_of(nest: IrregularNest) -> Iterator[_Way]:
    innermost = {loop.header for loop in nest.loops if not loop.children}
    entries = {region.entry for region in nest.stretches}
    for source, region in enumerate(nest.stretches):
        edges: dict[str, list[Edge]] = defaultdict(list)
        for label in region.order:
            for to in nest.cfg.graph.succ[label]:
                if to in entries and (label, to) not in nest.region.dead:
                    edges[to].append((label, to))
        for to, alike in edges.items():
            target = nest.stretch_of[to]
            goes_round = target <= source and to not in innermost
            yield _Way(source, target, alike, goes_round or any(map(nest.may_wait, alike)))


def _used_in_other_stretches(nest: IrregularNest) -> set[str]:
    """A phi uses a value in the block that it comes from."""
    uses: list[tuple[Value, str]] = []
    for label in (*nest.region.order, *(outside for _, outside in nest.exits)):
        for each in nest.cfg.blocks[label].instructions:
            if each.opcode == "phi":
                uses += [(value, before) for before, value in each.incoming.items()]
            else:
                uses += [(value, label) for value in each.operands]
    stretch_of = nest.stretch_of

    def is_later(label: str, home: str) -> bool:
        """A detour starts in the very iteration of the branch to it."""
        number = stretch_of[label]
        while number != stretch_of[home]:
            entry = nest.stretches[number].entry
            before, *others = nest.region.graph.pred[entry]
            if others or entry not in nest.detours.values() or nest.may_wait((before, entry)):
                return True
            number = stretch_of[before]
        return False

    return {
        value.text
        for value, label in uses
        if label in stretch_of and (home := nest.cfg.homes.get(value.text)) in stretch_of
        if is_later(label, str(home))
    }
