"""Builds the nested loops of words for a graph, on demand from its stores and live-outs.

An operand has a value at each point of the nest: in the innermost loop, or before or after the
loops from some level inwards, where it is what the first or the last of their iterations would see.
An operand that looks back an iteration becomes a phi, whose first value is that of the point before
the loop. So a sum that restarts with each row gets its zero before the inner loop, with no select.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from cgra.codegen.words.conditions import Condition
from cgra.codegen.words.counters import WordCounters
from cgra.codegen.words.fitting import FittedGraph
from cgra.codegen.words.homes import Homes, find_homes
from cgra.codegen.words.jamming import copies_of, jam_factors
from cgra.codegen.words.memory import WordAccess, WordMemory
from cgra.codegen.words.positions import Facts, NestPoint, Positions
from cgra.codegen.words.selection import Selected, Selector
from cgra.codegen.words.word import Effect, Origin, ProgramWord, ValueBuilder, WordLoop, WordNest
from cgra.dfg.formulas import apply, resize
from cgra.dfg.graph import Counter, Node, Operand
from cgra.dfg.levels import LevelTest
from cgra.dfg.scalars import const
from cgra.dfg.types import bits
from cgra.dfg.verify import type_of
from cgra.models.fabric import Fabric
from cgra.models.sequenced.instructions import WORD_BYTES, Mnemonic

# Of an access that names no array.
_ANY_OBJECT = "cgra.any"
_WORD = f"i{8 * WORD_BYTES}"


class _TangledError(Exception):
    """A value is needed at a point that comes before the load which gives it."""


def word_nest(graph: FittedGraph, fabric: Fabric) -> WordNest:
    """Where the code cannot be shared out among the loops, the innermost keeps all the tests."""
    factors = (1,) * max(len(graph.dfg.counts), 1)
    try:
        return _Nest(graph, Positions(graph.dfg), factors, fabric).built()
    except _TangledError:
        return _Nest(graph, Positions(graph.dfg, uses_facts=False), factors, fabric).built()


def jammed_nests(graph: FittedGraph, fabric: Fabric) -> Iterator[tuple[tuple[int, ...], WordNest]]:
    """Each way of jamming the outer loops that keeps the result, with its factors."""
    positions = Positions(graph.dfg)
    for factors in jam_factors(graph.dfg, find_homes(graph.dfg, positions)):
        try:
            nest = _Nest(graph, positions, factors, fabric).built()
        except _TangledError:
            return
        jammed = max(level for level, factor in enumerate(factors, 1) if factor > 1)
        carried = {word for word in nest.words() if word.op is Origin.PHI and word.level <= jammed}
        if carried <= nest.builder.inductions():
            yield factors, nest


class _Nest:
    """What the copies of a nest share."""

    def __init__(
        self, graph: FittedGraph, positions: Positions, factors: Sequence[int], fabric: Fabric
    ) -> None:
        self.dfg = graph.dfg
        self.positions = positions
        self.body = NestPoint(positions.levels)
        self.homes: Homes = find_homes(graph.dfg, positions)
        self.builder = ValueBuilder()
        self.selector = Selector(self.builder, graph.magnitudes)
        self.memory = WordMemory(self.builder, self.selector)
        self.counters = WordCounters(graph.dfg, factors, self.builder, fabric)
        self.streamed: dict[ProgramWord, ProgramWord] = {}
        self._copies = [_Copy(self, ahead) for ahead in copies_of(factors)]

    def built(self) -> WordNest:
        loops = tuple(WordLoop() for _ in range(self.body.depth + 1))
        # Inner points come first, so that outer ones take what those compute anyway.
        points = sorted(self.homes.points.items(), key=lambda item: -item[1].depth)
        for level in reversed(range(1, len(loops))):
            loops[level].branch = self.selector.logic.branch(~self._ends(level), level)
        for copy in self._copies:
            for name, point in points:
                loops[point.depth].effects += copy.access(self.dfg.by_name[name]).parts
        end = NestPoint(0, after=True)
        live_outs = tuple(self._copies[0].word(out.value, end) for out in self.dfg.live_outs)
        for copy in self._copies:
            copy.close_phis(above=0)
        orders = tuple(order for copy in self._copies for order in self._orders(copy))
        may_exit = self.dfg.exit is not None
        counts = self.counters.counts
        return WordNest(self.dfg.name, self.builder, loops, orders, live_outs, counts, may_exit)

    def _ends(self, level: int) -> Condition:
        logic = self.selector.logic
        tests = []
        if self.dfg.counts:
            tests.append(logic.equal(self.counters.remaining(level), self.builder.constant(0)))
        if self.dfg.exit is not None:
            exit = self._copies[0].value(Operand(self.dfg.exit), self.body)
            tests.append(self.selector.condition(exit))
        return tests[0] if len(tests) == 1 else logic.either(*tests)

    def _orders(self, copy: "_Copy") -> Iterator[tuple[ProgramWord, ProgramWord, int]]:
        parts = {
            name: copy.access(self.dfg.by_name[name]).parts
            for name, point in self.homes.points.items()
            if point == self.body
        }
        for order in self.homes.orders:
            if order.before in parts and order.after in parts:
                yield parts[order.before][-1], parts[order.after][0], order.distance
        merging = [each for each in parts.values() if len(each) > 1]
        for before, after in pairwise(merging):
            yield before[-1], after[0], 0
        if merging:
            yield merging[-1][-1], merging[0][0], 1


class _Copy:
    """The values of one copy of the nest's body, at each point."""

    def __init__(self, nest: _Nest, ahead: Sequence[int]) -> None:
        self._nest = nest
        self._ahead = ahead
        self._levels = nest.body.depth
        self._simplified = nest.positions.simplified
        self._values: dict[tuple[Operand, NestPoint], Selected] = {}
        self._accesses: dict[str, WordAccess] = {}
        self._open_phis: list[tuple[ProgramWord, Operand]] = []

    def word(self, use: Operand, point: NestPoint) -> ProgramWord:
        return self._nest.selector.word(self.value(use, point))

    def value(self, use: Operand, point: NestPoint) -> Selected:
        nest = self._nest
        point = nest.body if point.depth == self._levels else point
        facts = Facts.at(point, self._levels)
        use = self._simplified(use, facts)
        is_test = type_of(nest.dfg, use) == "i1"
        if is_test and (known := nest.positions.known(use, facts)) is not None:
            return nest.builder.constant(known)
        if (use, point) not in self._values:
            found = self._after_loop(use, point) if point.after else self._before_loop(use, point)
            self._values[use, point] = found
        return self._values[use, point]

    def close_phis(self, above: int) -> None:
        """Gives the phis of the deeper levels their next values, which may open more."""
        while found := [each for each in self._open_phis if each[0].level > above]:
            self._open_phis.remove(found[0])
            phi, following = found[0]
            phi.next = self.word(following, NestPoint(phi.level, after=True))

    def _before_loop(self, use: Operand, point: NestPoint) -> Selected:
        if point.depth == 0 and use.distance:
            return self._nest.builder.given(use.initial[0])
        if point.depth == 0 or (following := self._following(use, point.depth)) is None:
            return self._computed(use, point)
        outside = NestPoint(point.depth - 1)
        depths = range(point.depth, self._levels + 1)
        if all(self._following(use, depth) == use for depth in depths):
            return self.value(use, outside)
        phi = ProgramWord(Origin.PHI, (self.word(use, outside),), point.depth)
        self._open_phis.append((phi, following))
        return phi

    def _following(self, use: Operand, depth: int) -> Operand | None:
        """What a loop's iteration leaves for the operand in the next, if it looks back at all."""
        level = depth - 1
        later = self._simplified(use, Facts.at(NestPoint(depth), self._levels).not_first(level))
        if not later.distance:
            return None
        left = Operand(later.source, later.distance - 1, later.initial[1:])
        return self._simplified(
            left, Facts.at(NestPoint(depth, True), self._levels).not_last(level)
        )

    def _after_loop(self, use: Operand, point: NestPoint) -> Selected:
        depths = range(point.depth + 1, self._levels + 1)
        home = self._nest.homes.points.get(use.source) if isinstance(use.source, str) else None
        is_inside = isinstance(use.source, Counter) or (home and home.depth > point.depth)
        if not is_inside and not any(self._following(use, depth) for depth in depths):
            computed = self._computed(use, point)
            self.close_phis(above=point.depth)
            inner = (NestPoint(depth, depth < self._levels) for depth in depths)
            if not any((use, each) in self._values for each in inner):
                return computed
        value = self.value(use, NestPoint(point.depth + 1, after=True))
        last = self._nest.builder.last
        if isinstance(value, ProgramWord):
            return last(value, point.depth)
        return replace(value, word=last(value.word, point.depth), compared=None)

    def _computed(self, use: Operand, point: NestPoint) -> Selected:
        nest = self._nest
        source = use.source
        if isinstance(source, Counter):
            word = nest.counters.word(source, self._ahead, point.depth)
            return nest.selector.cut(word, source.type)
        if not isinstance(source, str):
            return nest.builder.given(source)
        if test := nest.positions.tests.get(source):
            return self._level_test(test, point)
        node = nest.dfg.by_name[source]
        if node.predicate and self.word(node.predicate, point).constant == 0:
            return nest.builder.constant(0)
        if node.opcode.name == "load":
            return self._loaded(node, point)
        operands = [self.value(operand, point) for operand in node.operands]
        return self._predicated(node, nest.selector.selected(node, operands), point)

    def _level_test(self, test: LevelTest, point: NestPoint) -> Condition:
        """For one that the place does not decide, a comparison of each level's index."""
        nest = self._nest
        zero = const(_WORD, 0)
        conditions = []
        for level, count in list(enumerate(nest.dfg.counts))[test.level :]:
            steps = tuple(const(_WORD, each == level) for each in range(self._levels))
            index = self.word(Operand(Counter(_WORD, zero, steps)), point)
            wanted = resize(apply("sub", count, 1), _WORD) if test.kind == "last" else zero
            conditions.append(nest.selector.logic.equal(index, nest.builder.given(wanted)))
        return reduce(nest.selector.logic.both, conditions)

    def _predicated(self, node: Node, value: Selected, point: NestPoint) -> Selected:
        selector = self._nest.selector
        if (test := self._test(node, point)) is None:
            return value
        return selector.logic.select(test, selector.word(value), self._nest.builder.constant(0))

    def _test(self, node: Node, point: NestPoint) -> Condition | None:
        if node.predicate is None or self.word(node.predicate, point).constant == 1:
            return None
        return self._nest.selector.condition(self.value(node.predicate, point))

    def _loaded(self, node: Node, point: NestPoint) -> Selected:
        home = self._nest.homes.points.get(node.name)
        if home and home != point and (home.after or home.depth > point.depth):
            raise _TangledError
        loaded = (self.access(node) if home else self._accessed(node, point, None)).loaded
        assert loaded is not None
        return self._predicated(node, loaded, point) if home and home != point else loaded

    def access(self, node: Node) -> WordAccess:
        """Of one that has a home."""
        if node.name not in self._accesses:
            dfg = self._nest.dfg
            home = self._nest.homes.points[node.name]
            groups = {each.group for each in dfg.arrays if each.name in node.arrays}
            groups = groups or {_ANY_OBJECT, *(each.group for each in dfg.arrays)}
            effect = Effect(frozenset(groups), (dfg.nodes.index(node),), home.after)
            self._accesses[node.name] = self._accessed(node, home, effect)
        return self._accesses[node.name]

    def _accessed(self, node: Node, point: NestPoint, effect: Effect | None) -> WordAccess:
        memory = self._nest.memory
        type = node.opcode.on
        address, *stored = (self.word(operand, point) for operand in node.operands)
        test = self._test(node, point)
        if point == self._nest.body and test is None and bits(type) == 8 * WORD_BYTES:
            streamed = self._nest.streamed
            # Copies that read the same unchanging words share one stream.
            word = streamed.get(address) if effect is None else None
            if word := word or self._streamed(node, tuple(stored), effect or Effect()):
                if effect is None:
                    streamed[address] = word
                return WordAccess([word], word)
        if effect and stored:
            return memory.store(type, address, stored[0], test, effect, point.depth)
        return memory.load(type, address, test, effect, point.depth)

    def _streamed(
        self, node: Node, stored: tuple[ProgramWord, ...], effect: Effect
    ) -> ProgramWord | None:
        address = node.operands[0]
        if not isinstance(address.source, Counter) or address.distance:
            return None
        op = Mnemonic.SWD if stored else Mnemonic.LWD
        if (stream := self._nest.counters.stream(op, address.source, self._ahead)) is None:
            return None
        return ProgramWord(op, stored, self._levels, effect=replace(effect, stream=stream))
