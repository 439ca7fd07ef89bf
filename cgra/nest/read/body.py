"""Reads the loops, branches and statements of a nest into a tree.

Each induction variable is computed anew from the index, at the top of the body and after the loop.
So a pointer that walks through an array no longer ties one iteration to the next.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cgra.dfg.analysis.polynomial import Polynomial
from cgra.frontend.cfg import Loop
from cgra.limits import MAX_NEST_STATEMENTS
from cgra.llvmir.instruction import IrInstruction, Value
from cgra.llvmir.syntax import suffixed
from cgra.nest.extent import NestExtent
from cgra.nest.read.addresses import AddressReader
from cgra.nest.read.counting import not_counted
from cgra.nest.read.evolution import Evolution
from cgra.nest.read.statements import filled_bytes, statement_of
from cgra.nest.read.values import NestValues
from cgra.nest.symbols import is_affine, substituted, symbol
from cgra.nest.tree import (
    ArrayAccess,
    Assignment,
    Body,
    Branch,
    CountedLoop,
    Item,
    NestError,
    Statement,
    copy_of,
    renamed,
)


class BodyReader:
    """The reader of one nest's code, which gathers the facts that the tree rests on.

    Those of the `inductions` are needed only if the variable is used. `counted` has each loop with
    no body, and what makes its bounds exact.
    """

    def __init__(self, values: NestValues) -> None:
        self._values = values
        self._control = values.control
        self._cfg = values.control.cfg
        self.counted: dict[Loop, tuple[CountedLoop, Evolution]] = {}
        self.inductions: dict[str, Evolution] = {}
        self.assumed: list[Evolution] = []
        self._at: Loop | None = None
        self._around: list[CountedLoop] = []
        self._size = 0

    def body(self) -> Body:
        loops = self._control.extent.loops
        return tuple(each for loop in loops for each in self._loop(loop, self._cfg.preheader(loop)))

    def _loop(self, source: Loop, entry: str) -> Body:
        """The first values of what it carries, the loop, and the values that it leaves behind."""
        control = self._control
        loop = self._bounded(source)
        counting = self._values.counting(source)
        outer = self._at
        self._at = source
        self._around.append(loop)
        inductions = list(self._inductions_of(source))
        steps = [each for each in inductions if each.result != counting.tested]
        kept = self._phis_to_keep(source)
        body: Body = (*steps, *self._from(source.header, end=source.header))
        self._around.pop()
        self._at = outer
        if counting.tested:
            body = renamed(body, {counting.tested: loop.index}, {})
        first = [*self._copies(entry, source.header)]
        after: list[Item] = [*_last_values(loop, inductions, control.tests_first(source))]
        if control.tests_first(source):
            after += self._last_test(source)
        else:
            first += self._placeholders(source)
            first += (copy_of(name, phi) for name, phi in kept.items())
            after += (copy_of(phi.text, Value(phi.type, name)) for name, phi in kept.items())
        return *first, replace(loop, body=body), *after

    def _bounded(self, source: Loop) -> CountedLoop:
        """With no body yet, and with its bounds in terms of the indices round it."""
        counting = self._values.counting(source)
        loop = counting.loop
        start, stop = (
            self._values.solved(counting.exact._replace(value=each), self._at)
            for each in (loop.start, loop.stop)
        )
        indices = {each.index for each in self._around}
        if not (start and stop and all(is_affine(each.value, indices) for each in (start, stop))):
            raise not_counted(loop.origin)
        exact = Evolution.of(Polynomial(), start, stop).throughout(self._around)
        if not exact.can_hold:
            raise NestError(f"the index of {loop.origin} may wrap round, or start past its bound")
        loop = replace(loop, start=start.value, stop=stop.value)
        self.assumed.append(exact)
        self.counted[source] = (loop, exact)
        return loop

    def _inductions_of(self, source: Loop) -> Iterator[Assignment]:
        values = self._values
        for phi in self._cfg.blocks[source.header].phis:
            found = values.solved(Evolution(symbol(phi.result)), source)
            found = found and found.throughout(self._around)
            if found and found.can_hold:
                self.inductions[phi.result] = found
                (base,) = values.pointers_in(found.value) or [""]
                offset = found.value - symbol(base) if base else found.value
                yield Assignment(phi.result, phi.type, offset, base)
            elif phi.result == values.counting(source).tested:
                raise not_counted(self._around[-1].origin)

    def _last_test(self, source: Loop) -> Iterator[Statement]:
        """The code before a test at the top runs once more than the body."""
        header = self._cfg.blocks[source.header]
        for each in header.instructions[len(header.phis) : -1]:
            if statement := self._statement(each, source, is_exact=False):
                yield statement

    def _phis_to_keep(self, source: Loop) -> dict[str, Value]:
        """The last iteration of a `do` loop hands nothing on, so its phis keep their values."""
        if self._control.tests_first(source):
            return {}
        phis = (p for p in self._cfg.blocks[source.header].phis if p.result not in self.inductions)
        return {suffixed(p.result, "cgra.last"): Value(p.type, p.result) for p in phis}

    def _placeholders(self, source: Loop) -> Iterator[Statement]:
        """A `do` loop always assigns its results. This keeps them from seeming live before it."""
        for name in sorted(NestExtent(self._cfg, (source,)).used_after()):
            definition = self._cfg.definitions[name]
            if definition not in self._cfg.blocks[source.header].phis:
                yield copy_of(name, Value(definition.type, "zeroinitializer"))

    def _sequence(self, previous: str, label: str, end: str) -> Body:
        """From the edge into `label` up to `end`. Code that two ways share is repeated in both."""
        control = self._control
        items: list[Item] = []
        while label != end:
            if source := control.loops.get(label):
                items += self._loop(source, previous)
                previous, label = control.test_of(source), control.exit_of(source)
            else:
                items += (*self._copies(previous, label), *self._block(label))
                previous, label = "", control.join(label)
        return (*items, *self._copies(previous, end))

    def _from(self, label: str, end: str) -> Body:
        return *self._block(label), *self._sequence("", self._control.join(label), end)

    def _block(self, label: str) -> Iterator[Item]:
        """Its code, and all that follows up to its join, with the copies for that one's phis."""
        assert self._at
        block = self._cfg.blocks[label]
        for each in block.instructions[len(block.phis) : -1]:
            if statement := self._statement(each, self._at, is_exact=True):
                yield statement
        join = self._control.join(label)
        ways = {to: self._sequence(label, to, join) for to in self._control.successors(label)}
        yield from _choice(block.terminator, label, ways)

    def _copies(self, previous: str, label: str) -> Iterator[Statement]:
        """All phis of a block take their values at once, so each goes by a second variable."""
        if not previous:
            return
        if (source := self._control.loops.get(label)) and previous in source.blocks:
            yield from (copy_of(name, phi) for name, phi in self._phis_to_keep(source).items())
        phis = [p for p in self._cfg.blocks[label].phis if p.result not in self.inductions]
        values = [each.incoming[previous] for each in phis]
        held = [suffixed(each.result, "cgra.next") for each in phis]
        yield from map(copy_of, held, values)
        for phi, name, value in zip(phis, held, values, strict=True):
            yield copy_of(phi.result, value._replace(text=name))

    def _statement(self, op: IrInstruction, source: Loop, is_exact: bool) -> Statement | None:
        program = self._cfg.program
        self._size += 1
        if self._size > MAX_NEST_STATEMENTS:
            origin = self._control.origins[self._control.extent.loops[0]]
            raise NestError(f"{origin} passes the limit of {MAX_NEST_STATEMENTS:,} statements")
        statement = statement_of(op, program.module, self._control.origins[source])
        if statement and op.opcode in ("load", "store"):
            writes = op.opcode == "store"
            size = program.layout.size(op.operands[0].type if writes else op.type)
            access = self._access(op, op.operands[-1], size, source, is_exact)
            return replace(statement, access=access)
        if statement and (size := filled_bytes(op, program.module)):
            access = self._access(op, op.operands[0], size, source, is_exact)
            return replace(statement, access=replace(access, is_exact=False))
        return statement

    def _access(
        self, op: IrInstruction, pointer: Value, size: int, source: Loop, is_exact: bool
    ) -> ArrayAccess:
        reader = AddressReader(self._values, source, self._around)
        address = reader.address(pointer) if is_exact else reader.somewhere(pointer)
        self.assumed.append(address.exact)
        return ArrayAccess(
            array=address.array,
            offset=address.offset,
            size=size + address.slack,
            writes=op.opcode != "load",
            place=self._cfg.program.debug.place(op),
            is_exact=not address.slack,
        )


def _choice(branch: IrInstruction, label: str, ways: Mapping[str, Body]) -> Body:
    """A `switch` becomes a chain of `if`s, with one test for each way on."""
    *others, (_, body) = reversed(list(ways.items()))
    if others and branch.opcode == "br":
        return (Branch(branch.operands[0].text, *(ways[each] for each in branch.labels)),)
    for target, taken in others:
        tested, *cases = branch.operands
        tests: list[Statement] = []
        matches = "false"
        for case, to in zip(cases, branch.labels[1:], strict=True):
            if to == target:
                equal, either = (suffixed(label, f"cgra.{w}.{case.text}") for w in ("is", "or"))
                tests.append(Statement(equal, "i1", f"icmp eq {tested}, {case.text}"))
                tests.append(Statement(either, "i1", f"or i1 {matches}, {equal}"))
                matches = either
        body = (*tests, Branch(matches, taken, body))
    return body


def _last_values(
    loop: CountedLoop, inductions: Sequence[Assignment], tests_first: bool
) -> Iterator[Item]:
    """What the induction variables are at the test that ends the loop."""
    span, steps, runs, trips = (suffixed(loop.index, w) for w in ("span", "steps", "runs", "trips"))
    yield Assignment(span, "i64", loop.span + (abs(loop.step) - 1))
    yield Statement(steps, "i64", f"sdiv i64 {span}, {abs(loop.step)}")
    yield Statement(runs, "i1", f"icmp sgt i64 {steps}, 0")
    yield Statement(trips, "i64", f"select i1 {runs}, i64 {steps}, i64 0")
    done = symbol(trips) if tests_first else symbol(trips) - 1
    for each in inductions:
        value = substituted(each.value, {loop.index: loop.start + done * loop.step})
        yield replace(each, value=value)
