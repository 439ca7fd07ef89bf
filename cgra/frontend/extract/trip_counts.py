"""The trip count of each level of a nest, and the steps of its induction variables.

A level's exit test is copied into a small graph of its own, with only the values that the test
depends on. The analysis of single loops then gives that graph's trip count.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from cgra.dfg.analysis.trip_counts import Trips, trip_count
from cgra.dfg.formulas import apply, resize
from cgra.dfg.graph import Dfg
from cgra.dfg.ops.opcode import Const
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import LiveIn, Scalar, const, derive
from cgra.dfg.types import PTR, bits
from cgra.frontend.extract.equal_rows import RowCounter, equal_rows
from cgra.frontend.extract.nest import Nest
from cgra.frontend.lift.addresses import strides
from cgra.frontend.lift.builder import Ref, live_ins_of
from cgra.frontend.lift.finish import finish
from cgra.frontend.lift.lifter import Lifter
from cgra.frontend.lift.live_ins import HostValue
from cgra.frontend.lift.values import NotLiftableError, graph_type
from cgra.llvmir.instruction import IrInstruction, Value

# Ops between a counter and its exit test. Real tests have a handful; this bounds the recursion.
_MAX_TEST_DEPTH = 32
# Code that is unrolled by hand moves a pointer on so many times in one iteration.
_MAX_PARTS_OF_STEP = 32


def count_trips(nest: Nest, level: int, whole: Lifter) -> Trips:
    """`whole` lifts the nest. The count has to be the same each time that the level starts."""
    test = _ExitTest(nest, level, whole).graph()
    trips = trip_count(test)
    if trips is None or trips.remaining:
        raise NotLiftableError("has no trip count")
    if not _varying([trips.count, *(each.holds for each in trips.assumptions)], whole):
        return trips
    if level and (counters := _row_counters(nest, level - 1, test, whole)):
        rows = count_trips(nest, level - 1, whole).count
        if equal := equal_rows(test, trips.count, rows, counters):
            return equal
    raise NotLiftableError("has an inner loop whose trip count varies")


def _varying(refs: Iterable[Ref], whole: Lifter) -> dict[LiveIn, HostValue]:
    """The live-ins of one level that the nest as a whole changes."""
    sources = {each: whole.live_ins.sources[each] for ref in refs for each in live_ins_of(ref)}
    return {
        each: source
        for each, source in sources.items()
        if isinstance(source, HostValue) and whole.varies(source.value)
    }


def _row_counters(nest: Nest, outer: int, test: Dfg, whole: Lifter) -> dict[LiveIn, RowCounter]:
    """Empty unless all that varies in the inner exit test is a plain counter of level `outer`."""
    refs = (ref for use in test.uses() for ref in (use.source, *use.initial))
    counters = {}
    for live_in, source in _varying(refs, whole).items():
        phi = nest.cfg.definitions[source.value.text]
        is_own = nest.cfg.homes[phi.result] == nest.levels[outer].header
        if not is_own or phi.opcode != "phi" or phi.type == PTR or whole.varies(nest.initial(phi)):
            return {}
        following = nest.following(phi)
        op = nest.cfg.definitions.get(following.text) if following else None
        moved = _gain(nest, op, whole) if op else None
        if moved is None or moved[0].text != phi.result:
            return {}
        counters[live_in] = RowCounter(whole.scalar(nest.initial(phi)), moved[1])
    return counters


class _ExitTest:
    """One level as a loop of its own that has nothing but its exit test."""

    def __init__(self, nest: Nest, level: int, whole: Lifter) -> None:
        self._nest = nest
        self._level = level
        self._lifter = Lifter(nest.cfg, nest.levels[level].blocks, whole.live_ins)
        self._lifter.early = whole.early

    def graph(self) -> Dfg:
        inside, outside = self._nest.exit(self._level)
        branch = self._nest.cfg.blocks[inside].terminator
        builder = self._lifter.builder
        if branch.opcode != "br":
            raise NotLiftableError("has no trip count")
        test = self._value(branch.operands[0], depth=0)
        ends = test if branch.labels[0] == outside else builder.negate(test)
        if ends not in builder.nodes:
            raise NotLiftableError("has no trip count")
        nodes, (exit,), _ = finish(builder, [ends])
        return Dfg(
            "level", nodes, exit=str(exit.source), live_ins=tuple(self._lifter.live_ins.sources)
        )

    def _value(self, value: Value, depth: int) -> Ref:
        nest = self._nest
        lifter = self._lifter
        value = nest.plain(value)
        if value.text in lifter.values or not lifter.varies(value):
            return lifter.value(value)
        definition = nest.cfg.definitions[value.text]
        home = nest.cfg.homes[value.text]
        if definition.opcode == "phi" and home == nest.levels[self._level].header:
            return self._carry(definition, depth)
        is_pure = definition.opcode not in ("phi", "load", "extractvalue")
        if not is_pure or nest.level_of(home) != self._level or depth > _MAX_TEST_DEPTH:
            raise NotLiftableError("has no trip count")
        for operand in definition.operands:
            lifter.values[operand.text] = self._value(operand, depth + 1)
        lifter.lift(definition)
        return lifter.value(value)

    def _carry(self, phi: IrInstruction, depth: int) -> Ref:
        lifter = self._lifter
        following = self._nest.following(phi)
        if following is None:
            raise NotLiftableError("has no trip count")
        initial = lifter.scalar(self._nest.initial(phi))
        lifter.values[phi.result] = carry = lifter.builder.carry(graph_type(phi.type), initial)
        lifter.builder.carries[carry].next = self._value(following, depth + 1)
        return carry


def step_of(
    nest: Nest, phi: IrInstruction, lifter: Lifter, trips: Sequence[Trips]
) -> Scalar | None:
    """What a header's phi gains in each iteration, if that never changes; bytes for a pointer.

    It may gain that in parts, as a pointer does that walks along a row and then skips the next.
    """
    level = nest.level_of(nest.cfg.homes[phi.result])
    inner = nest.levels[level + 1].header if level + 1 < len(nest.levels) else None
    value = nest.following(phi)
    gains: list[Scalar] = []
    while value and value.text != phi.result and len(gains) < _MAX_PARTS_OF_STEP:
        op = nest.cfg.definitions.get(value.text)
        if op and op.opcode == "phi" and nest.cfg.homes[value.text] == inner:
            # Afterwards it has the value of the inner loop's last iteration.
            if (step := step_of(nest, op, lifter, trips)) is None:
                return None
            gains.append(
                apply("mul", step, resize(apply("sub", trips[level + 1].count, 1), step.type))
            )
            value = nest.initial(op)
        elif op and (found := _gain(nest, op, lifter)):
            value, gain = found
            gains.append(gain)
        else:
            return None
    if not gains or value is None or value.text != phi.result:
        return None
    return reduce(lambda a, b: derive(opcode("add", a.type), a, b), gains)


def _gain(nest: Nest, op: IrInstruction, lifter: Lifter) -> tuple[Value, Scalar] | None:
    """The varying operand, and the invariant amount that the op adds to it."""
    if op.opcode not in ("add", "sub", "getelementptr"):
        return None
    own, *others = map(nest.plain, op.operands)
    if op.opcode == "add" and not lifter.varies(own):
        own, others = others[0], [own]
    if not others or not lifter.varies(own) or any(map(lifter.varies, others)):
        return None
    amounts = [lifter.scalar(value) for value in others]
    if op.opcode == "getelementptr":
        terms = strides(nest.cfg.program.layout, op.detail, amounts)
        sizes = [_bytes(index, stride) for index, stride in terms]
        return own, reduce(lambda a, b: derive(opcode("add", "i64"), a, b), sizes)
    [amount] = amounts
    if op.opcode == "add":
        return own, amount
    return own, derive(opcode("sub", amount.type), Const(amount.type, 0), amount)


def _bytes(index: Ref, stride: int) -> Scalar:
    assert isinstance(index, Scalar)
    wide = derive(opcode("sext", "i64", index.type), index) if bits(index.type) < 64 else index
    return wide if stride == 1 else derive(opcode("mul", "i64"), wide, const("i64", stride))
