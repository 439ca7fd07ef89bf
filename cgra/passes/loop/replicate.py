"""Rebuilds a loop as copies of its body, with some idle iterations before the source's first.

This is unrolling with a predicated remainder; `body_copies.py` says which copy does what. An
operand that reached back some iterations now reaches back as many copies, and a counter steps over
all copies at once. The rest of the work is to make sure that an idle copy leaves no trace:

- An op with an effect, such as a load or a division, is predicated off.
- A reduction takes its op's neutral term, so that no select lands on its recurrence.
- A value that starts again with each row of a nest needs nothing, since it passes no idle copy.
- Any other carried value is masked at its producer, with the initial value that its reader expects.

Putting the idle iterations first makes them free in a single loop: their predicates are
immediates with initial values, and the live-outs are still those of the very last copy. A nest has
idle copies at the start of every row, so there they take a comparison each.

In a loop that ends on a test, the copies after the one that ends it must leave no trace either.
Their effects are predicated off, and each live-out is chosen from the last copy that ran.
"""

from dataclasses import replace

from cgra.dfg.edit.algebra import neutral_term, reductions
from cgra.dfg.edit.editor import Additions, map_operands, remove_dead, sort_nodes
from cgra.dfg.edit.rows import in_single_steps, restarts, scalar_forms, tested
from cgra.dfg.edit.staged_immediates import combined, is_staged, staged
from cgra.dfg.formulas import FALSE, TRUE, apply
from cgra.dfg.graph import COPY_RAN, Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.levels import LevelTest, level_test, level_test_in
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import effect, opcode, traits
from cgra.dfg.scalars import Scalar
from cgra.dfg.verify import type_of
from cgra.passes.loop.body_copies import BodyCopies

_ALWAYS = Operand(TRUE)
# How many ops to look through for an operand that is 0. A miss only costs a predicate.
_ZERO_SEARCH_DEPTH = 3


def replicate(dfg: Dfg, copies: BodyCopies) -> Dfg:
    """A graph with an exit must be a single loop. The last copy of a node keeps its name."""
    return _Replicator(dfg, copies).graph()


def _resets(dfg: Dfg, copies: BodyCopies) -> set[str]:
    """The phis of a nest's innermost level that are to start before a row's idle copies.

    Otherwise each copy that may be the row's first has a select on the recurrence. And after an
    early start, later passes would no longer see a phi. The value must be the same for every row.
    """
    if isinstance(copies.idle, Const) and not copies.early:
        return set()
    fresh = ((node.name, node.operands[1]) for node in restarts(dfg))
    return {name for name, value in fresh if is_staged(value) and not value.distance}


class _Replicator:
    """Builds the nodes of all copies: first their operands, then their predicates."""

    def __init__(self, dfg: Dfg, copies: BodyCopies) -> None:
        self._is_nest = len(dfg.counts) > 1
        if self._is_nest and copies.most_idle:
            dfg = in_single_steps(dfg, copies.early)
        self._dfg = dfg
        self._copies = copies
        self._new = Additions(dfg)
        self._forms = scalar_forms(dfg)
        self._names = {
            (node.name, copy): self._name(node, copy)
            for copy in range(copies.factor)
            for node in dfg.nodes
        }
        # Of the reductions: which operand of each node is the term, the carried values that pass
        # through idle copies unchanged, and the selects that reset one for each row.
        self._terms: dict[str, int] = {}
        self._passed_on: set[Operand] = set()
        self._resets: set[str] = set()
        self._restarts = {node.name for node in restarts(dfg)}
        if copies.most_idle or copies.tail != FALSE:
            self._find_reductions(_resets(dfg, copies))
        # The predicate that a copy of a node needs in order to give 0 while it is idle.
        self._zeroed: dict[tuple[str, int], Operand] = {}
        self._operands: dict[tuple[Operand, int], Operand] = {}
        # For each copy, and then for the next iteration: that no copy before it has ended the loop.
        self._reached = [_ALWAYS]

    def graph(self) -> Dfg:
        dfg = self._dfg
        originals = [(node, copy) for copy in range(self._copies.factor) for node in dfg.nodes]
        wired = [self._wired(node, copy) for node, copy in originals]
        exit = self._exit(dfg.exit) if dfg.exit else None
        live_outs = (*map(self._live_out, dfg.live_outs), *self._copies_that_ran())
        # Predicates come last, since wiring a reader may ask for one on its producer.
        nodes = [
            self._predicated(each, node, copy)
            for each, (node, copy) in zip(wired, originals, strict=True)
        ]
        trips = self._forms.period(0).scalar()
        result = replace(
            dfg,
            nodes=(*nodes, *self._new.nodes),
            orders=(),
            counts=self._copies.counts,
            exit=exit,
            live_outs=live_outs,
            source_trips=dfg.source_trips or (trips if dfg.counts else None),
            promise=None,
        )
        return remove_dead(sort_nodes(result))

    def _exit(self, test: str) -> str:
        new = self._new
        new.place = self._dfg.by_name[test].place
        has_ended = Operand(FALSE)
        for copy in range(self._copies.factor):
            ends = self._masked(Operand(test), copy, self._copies.runs(copy, new), Operand(FALSE))
            has_ended = new.op(opcode("or", "i1"), has_ended, ends) if copy else ends
            self._reached.append(new.op(opcode("xor", "i1"), has_ended, _ALWAYS))
        return str(has_ended.source)

    def _copies_that_ran(self) -> list[LiveOut]:
        tests = enumerate(self._reached[1:-1], 1)
        return [LiveOut(f"{COPY_RAN}{copy}", "i1", test) for copy, test in tests]

    def _name(self, node: Node, copy: int) -> str:
        is_last = copy == self._copies.factor - 1
        return node.name if is_last else self._new.names.fresh(node.opcode.name)

    def _find_reductions(self, resets: set[str]) -> None:
        """One that is reset for each row counts too: it can be reset before the idle copies."""

        def without_reset(use: Operand) -> Operand:
            if use.source not in resets or use.distance:
                return use
            return self._dfg.by_name[str(use.source)].operands[2]

        for carried, chain in reductions(map_operands(self._dfg, without_reset)):
            self._terms |= {node.name: term for node, term in chain}
            first, term = chain[-1]
            use = self._dfg.by_name[first.name].operands[1 - term]
            if use == carried:
                self._passed_on.add(carried)
            else:
                self._resets.add(str(use.source))

    def _wired(self, node: Node, copy: int) -> Node:
        self._new.place = node.place
        name = self._names[node.name, copy]
        if (value := self._row_control(node, copy)) is not None:
            return Node(name, opcode("mov", node.opcode.type), (value,), place=node.place)
        if node.name in self._restarts:
            test, fresh, carried = node.operands
            operands = [self._operand(test, copy), self._operand(fresh, copy)]
            operands.append(self._within_row(carried, copy))
        else:
            operands = [self._operand(operand, copy) for operand in node.operands]
        if (at := self._terms.get(node.name)) is not None:
            runs = self._copies.runs(copy, self._new)
            neutral = Operand(neutral_term(node, at))
            operands[at] = self._masked(node.operands[at], copy, runs, neutral)
        predicate = node.predicate and self._operand(node.predicate, copy)
        return replace(node, name=name, operands=tuple(operands), predicate=predicate)

    def _row_control(self, node: Node, copy: int) -> Operand | None:
        """The new value of a node that marks or resets a row. None for any other node."""
        copies = self._copies
        new = self._new
        if node.name in copies.flags:
            return copies.runs(copy, new)
        if test := level_test(self._dfg, node):
            return copies.level_test(test, copy, new)
        if node.name not in self._resets:
            return None
        _, fresh, carried = node.operands
        before = self._within_row(carried, copy)
        if copy:
            return before
        start = tested(LevelTest("first", len(copies.counts) - 1), new)
        return new.op(node.opcode, start, fresh, before)

    def _within_row(self, carried: Operand, copy: int) -> Operand:
        """The value of the copy before this one, whether or not that was idle."""
        before = self._source(carried.source, (copy - 1) % self._copies.factor)
        return Operand(before) if copy else replace(carried, source=before)

    def _predicated(self, wired: Node, node: Node, copy: int) -> Node:
        self._new.place = node.place
        runs = self._zeroed.get((node.name, copy), _ALWAYS)
        # A level test is false in every idle copy.
        is_off = node.predicate and level_test_in(self._dfg, node.predicate)
        if is_off and node.name not in self._copies.early and not self._dfg.exit:
            return wired
        if effect(node.opcode) != "none":
            runs = self._copies.runs(copy + self._copies.early.get(node.name, 0), self._new)
            if self._dfg.exit and copy:
                reached = self._reached[copy]
                both = opcode("and", "i1")
                runs = reached if runs == _ALWAYS else self._new.op(both, runs, reached)
        if runs == _ALWAYS:
            return wired
        if wired.predicate and is_staged(runs) and is_staged(wired.predicate):
            runs = combined(lambda a, b: apply("and", a, b), runs, wired.predicate)
        elif wired.predicate:
            runs = self._new.op(opcode("and", "i1"), runs, wired.predicate)
        return replace(wired, predicate=runs)

    def _live_out(self, out: LiveOut) -> LiveOut:
        copies = self._copies
        value = self._operand(out.value, copies.factor - 1)
        for copy in reversed(range(1, len(self._reached) - 1)):
            code = opcode("select", type_of(self._dfg, out.value))
            earlier = self._operand(out.value, copy - 1)
            value = self._new.op(code, self._reached[copy], value, earlier)
        is_reduction = any(Operand(each.source) == out.value for each in self._passed_on)
        if copies.tail != FALSE and not is_reduction:
            code = opcode("select", type_of(self._dfg, out.value))
            value = self._new.op(code, Operand(copies.tail), self._operand(out.value, 0), value)
        return replace(out, value=value)

    def _operand(self, use: Operand, copy: int) -> Operand:
        """The operand as this copy reads it."""
        if (use, copy) not in self._operands:
            self._operands[use, copy] = self._build_operand(use, copy)
        return self._operands[use, copy]

    def _build_operand(self, use: Operand, copy: int) -> Operand:
        copies = self._copies
        source = use.source
        if not use.distance:
            return Operand(self._source(source, copy))
        if isinstance(source, Scalar):
            positions = range(copy, use.distance + copies.most_idle, copies.factor)
            return staged(
                [*(copies.value_at((*use.initial, source), s) for s in positions), source]
            )
        # `back` is 0 within one iteration of the new loop, and negative for an earlier one.
        back, producer = divmod(copy - use.distance, copies.factor)
        value = Operand(self._source(source, producer))
        if (
            producer < copies.most_idle
            and source not in copies.early
            and use not in self._passed_on
        ):
            begun = copies.has_begun(producer, self._new)
            value = self._masked(Operand(source), producer, begun, self._when_idle(use, producer))
        positions = range(copy, copy - back * copies.factor, copies.factor)
        initial = tuple(copies.value_at(use.initial, position) for position in positions)
        return Operand(value.source, len(initial), initial)

    def _when_idle(self, use: Operand, producer: int) -> Operand:
        """What an idle producer must give, as a later copy reads it in an initial value's place."""
        copies = self._copies
        if self._is_nest:
            return self._operand(use, producer) if copies.factor > 1 else self._held(use)
        positions = range(producer, copies.most_idle, copies.factor)
        return staged(
            [copies.value_at(use.initial, position + use.distance) for position in positions]
        )

    def _held(self, use: Operand) -> Operand:
        """The only copy's own masked value, one iteration ago."""
        new = self._new
        name = new.names.fresh("mov")
        before = Operand(name, 1, use.initial)
        value = self._masked(Operand(use.source), 0, self._copies.has_begun(0, new), before)
        new.nodes.append(
            Node(name, opcode("mov", type_of(self._dfg, use)), (value,), place=new.place)
        )
        return before

    def _masked(self, use: Operand, copy: int, runs: Operand, otherwise: Operand) -> Operand:
        """The operand as `copy` reads it, but `otherwise` where `runs` is false."""
        value = self._operand(use, copy)
        type = type_of(self._dfg, use)
        if runs == _ALWAYS:
            return value
        # A false predicate gives 0, so one on the producer saves the select.
        node = self._own_node(use) if otherwise == Operand(Const(type, 0)) else None
        if node and self._is_zero_when_idle(node):
            return value
        if node and self._zeroed.setdefault((node.name, copy), runs) == runs:
            return value
        return self._new.op(opcode("select", type), runs, value, otherwise)

    def _own_node(self, use: Operand) -> Node | None:
        """The producer, if nothing needs its value in an idle iteration."""
        name = use.source
        needed = (self._terms, self._resets, self._copies.early, self._copies.flags)
        if use.distance or not isinstance(name, str) or any(name in each for each in needed):
            return None
        return self._dfg.by_name[name]

    def _is_zero_when_idle(self, node: Node, depth: int = _ZERO_SEARCH_DEPTH) -> bool:
        if effect(node.opcode) != "none":
            return True
        if depth == 0 or not traits(node.opcode).keeps_zero:
            return False
        producers = filter(None, map(self._own_node, node.operands))
        return any(self._is_zero_when_idle(each, depth - 1) for each in producers)

    def _source(self, source: str | Scalar | Counter, copy: int) -> str | Scalar | Counter:
        if isinstance(source, str):
            return self._names[source, copy]
        if not isinstance(source, Counter):
            return source
        form = self._forms.invariant
        type = source.type
        step = form(source.steps[-1])
        start = form(source.start) - step * (form(self._copies.idle) - copy)
        inner = (step * self._copies.factor).scalar(type)
        return Counter(type, start.scalar(type), (*source.steps[:-1], inner))
