"""Proves that values fit in few bits, or says what a launch must check for that.

First, interval analysis gives every value a range from the ranges of its operands. That settles
whatever comes from narrow data. For the rest, `checks` walks back from the value through ops that
cannot enlarge it, until it meets values that the host knows: live-ins, and counters at their two
ends. A test of each becomes a launch check. If the walk meets any other op, two weaker arguments
are tried: a sum of small steps over a bounded number of trips, and a sum of two halves.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.analysis.polynomial import Polynomial
from cgra.dfg.analysis.trip_counts import OPPOSITE, Test, alternatives, defining
from cgra.dfg.formulas import FALSE, TRUE, any_of
from cgra.dfg.graph import Counter, Dfg, Node, Operand
from cgra.dfg.ops.intervals import hull, is_inside, kept, limits, whole
from cgra.dfg.ops.opcode import Const, Opcode, Range
from cgra.dfg.ops.table import opcode, result_range, traits
from cgra.dfg.scalars import Derived, LiveIn, Scalar
from cgra.dfg.types import PTR, bits, signed_value
from cgra.dfg.verify import type_of


class Ranges:
    """An interval for each value of a graph, and the launch checks that can tighten it.

    No object has `2 ** (address_bits - 1)` bytes or more.
    """

    def __init__(self, dfg: Dfg, address_bits: int) -> None:
        self._dfg = dfg
        self._affine = Affine(dfg)
        self._address_bits = address_bits
        self._ranges = {n.name: whole(n.opcode.type) for n in dfg.nodes if bits(n.opcode.type)}
        known = dict(self._indices()) | dict(self._differences())
        # The second round sees what the first found for carried values.
        for node in dfg.nodes * 2:
            if node.name in self._ranges:
                found = result_range(
                    node.opcode, [self.range(operand) for operand in node.operands]
                )
                # A node whose predicate is false gives 0.
                low, high = hull([found, (0, 0)]) if node.predicate else found
                least, most = known.get(node.name, (low, high))
                self._ranges[node.name] = max(low, least), min(high, most)

    def range(self, operand: Operand) -> Range:
        return hull(map(self._range, (operand.source, *operand.initial)))

    def checks(self, operands: Sequence[Operand], width: int, signed: bool) -> list[Scalar] | None:
        """The tests under which all these fit. None if no test at launch can tell."""
        low, high = limits(width, signed)
        tests = self._trace(operands, (low, high), partial(_bounding, signed=signed))
        if FALSE in tests:
            tests = self._slowly_growing(operands, (low // 2, high // 2), 1 << width // 2)
        if FALSE in tests:
            tests = [test for each in operands for test in self._sum(each, (low, high))]
        return None if FALSE in tests else [test for test in tests if test != TRUE]

    def _indices(self) -> Iterator[tuple[str, Range]]:
        """An index that every iteration uses stays within its object, as a binary search's does."""
        for access in filter(is_access, self._dfg.nodes):
            match None if access.predicate else defining(self._dfg, access.operands[0]):
                case Node(
                    opcode=Opcode(name="getelementptr", on=type),
                    operands=(
                        Operand(LiveIn(), 0),
                        Operand(str(index), 0),
                        Operand(Const() as scale, 0),
                    ),
                ) if scale.bits and self._dfg.by_name[index].opcode.type == type:
                    most = ((1 << self._address_bits - 1) - 1) // scale.bits
                    yield index, (-most, most)

    def _differences(self) -> Iterator[tuple[str, Range]]:
        """Where addresses are translated, only those of one object are subtracted."""
        if self._dfg.host_addresses:
            return
        most = (1 << self._address_bits - 1) - 1
        sub = opcode("sub", "i64")
        for node in self._dfg.nodes:
            if node.opcode == sub and all(type_of(self._dfg, use) == PTR for use in node.operands):
                yield node.name, (-most, most)

    def _sum(self, operand: Operand, bounds: Range) -> list[Scalar]:
        """A sum fits if each of its terms takes half the room."""
        node = defining(self._dfg, operand)
        half = bounds[1] // 2
        if node is None or node.opcode.name not in ("add", "sub") or bounds[0] >= 0:
            return self._trace([operand], bounds, _chosen)
        return self._trace(node.operands, (-half, half), _chosen)

    def _trace(
        self,
        operands: Sequence[Operand],
        bounds: Range,
        through: Callable[[Node], Sequence[Operand]],
    ) -> list[Scalar]:
        """Go back to values that are within bounds or can be tested."""
        pending = [part for operand in operands for part in (operand.source, *operand.initial)]
        seen = set()
        tests = []
        while pending:
            if (value := pending.pop()) in seen or is_inside(self._range(value), bounds):
                continue
            seen.add(value)
            if not isinstance(value, str):
                if value.type == PTR and self._dfg.host_addresses:
                    return [FALSE]
                tests.append(self._test(self._signed_form(value), bounds))
            elif sources := through(self._dfg.by_name[value]):
                pending += [part for each in sources for part in (each.source, *each.initial)]
            else:
                return [FALSE]
        return tests

    def _slowly_growing(self, operands: Sequence[Operand], half: Range, most: int) -> list[Scalar]:
        """For a count or a write index. Its start and its small steps each get half the room."""
        steps: dict[str, Range] = {}

        def through(node: Node) -> Sequence[Operand]:
            name = node.opcode.name
            for at in {"add": (1, 0), "sub": (1,)}.get(name, ()):
                low, high = self.range(node.operands[at])
                if is_inside((low, high), (-most, most)):
                    steps[node.name] = hull(
                        [(0, 0), (low, high) if name == "add" else (-high, -low)]
                    )
                    return [node.operands[1 - at]]
            return _chosen(node)

        tests = self._trace(operands, half, through)
        trips = self._affine.iteration + 1
        return tests + [
            self._test(trips * sum(each), half) for each in zip(*steps.values(), strict=True)
        ]

    def _range(self, value: str | Scalar | Counter) -> Range:
        if isinstance(value, str):
            return self._ranges[value]
        if isinstance(value, Const):
            return (signed_value(value.bits, value.type),) * 2
        if isinstance(value, Derived):
            return result_range(value.opcode, [self._range(operand) for operand in value.operands])
        if isinstance(value, Counter):
            least, most, exact = self._affine.span(self._affine.form(Operand(value))) or (None,) * 3
            if isinstance(least, Const) and isinstance(most, Const) and exact == TRUE:
                return kept((self._range(least)[0], self._range(most)[1]), value.type)
        return whole(value.type)

    def _signed_form(self, value: Scalar | Counter) -> Polynomial:
        return self._affine.form(Operand(value), "low" if isinstance(value, Counter) else "signed")

    def _test(self, form: Polynomial, bounds: Range) -> Scalar:
        if form.start.constant is not None and not is_inside((form.offset,) * 2, bounds):
            return FALSE
        ends = [self._affine.counts] if self._dfg.counts or form.is_invariant else []
        ends += [(Polynomial.of(self._most_trips),)] if self._most_trips else []
        return any_of(self._affine.within(form, *bounds, counts) for counts in ends)

    @cached_property
    def _most_trips(self) -> int | None:
        """A loop with an exit that walks through an object is no longer than the object."""
        if self._dfg.exit is None or len(self._dfg.counts) > 1:
            return None
        accesses = filter(is_access, self._dfg.nodes)
        addresses = [self._affine.form(n.operands[0]) for n in accesses if self._always_runs(n)]
        steps = [step.constant for form in addresses if (step := self._affine.flat_step(form))]
        longest = max((abs(step) for step in steps if step), default=0)
        return ((1 << self._address_bits - 1) - 2) // longest + 2 if longest else None

    def _always_runs(self, node: Node) -> bool:
        """In every iteration but the last."""
        if node.predicate is None:
            return True
        exits = alternatives(self._dfg, Test(Operand(str(self._dfg.exit)), True))
        ending = {self._meaning(test) for test in exits}
        skips = alternatives(self._dfg, Test(node.predicate, False))
        return all(self._meaning(test) in ending for test in skips)

    def _meaning(self, test: Test) -> object:
        node = defining(self._dfg, test.value)
        if node is None or node.opcode.name != "icmp":
            return test
        condition = node.opcode.condition
        return condition if test.wanted else OPPOSITE[condition], node.operands


def _chosen(node: Node) -> tuple[Operand, ...]:
    """The operands of which the node gives one, if it is such an op."""
    return _data_operands(node) if traits(node.opcode).chooses else ()


def _bounding(node: Node, signed: bool) -> tuple[Operand, ...]:
    """Operands that make the result fit if they do."""
    op = traits(node.opcode)
    if op.shrinks == "always" or (op.shrinks == "unsigned" and not signed):
        return node.operands[:1]
    return _data_operands(node) if op.chooses or op.bitwise else ()


def _data_operands(node: Node) -> tuple[Operand, ...]:
    """All but the test of a select."""
    return node.operands[traits(node.opcode).tests :]
