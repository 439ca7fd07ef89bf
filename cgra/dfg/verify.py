"""The rules that every graph keeps."""

from collections import Counter as Tally
from collections.abc import Iterator

from cgra.dfg.control import ControlFlow
from cgra.dfg.graph import Counter, Dfg, LiveOut, Node, Operand
from cgra.dfg.ops.lookup import is_lookup
from cgra.dfg.ops.opcode import Const, Opcode
from cgra.dfg.ops.table import OPS, effect, is_level_test, operand_types
from cgra.dfg.regions import MOST_DIMENSIONS, MemoryRegion
from cgra.dfg.scalars import LiveIn, Scalar
from cgra.dfg.supplied import supplied
from cgra.dfg.types import PTR, VOID, Type, bits, is_float, is_type, mask
from cgra.errors import CheckError


def verify(dfg: Dfg, typed: bool = False) -> None:
    """`typed` demands of each operand the type that its op reads.

    Lowered graphs are not typed: they leave out the casts that change no bit that is read.
    """
    for problem in _Verifier(dfg, typed).problems():
        raise CheckError(f"graph '{dfg.name}': {problem}")


def type_of(dfg: Dfg, operand: Operand) -> Type:
    source = operand.source
    return dfg.by_name[source].opcode.type if isinstance(source, str) else source.type


def suits(given: Type, wanted: Type | None) -> bool:
    """None wants an address, which is any integer."""
    return given == wanted or {given, wanted} == {PTR, "i64"} if wanted else not is_float(given)


class _Verifier:
    """Later rules rely on earlier ones, so only the first problem means anything."""

    def __init__(self, dfg: Dfg, typed: bool) -> None:
        self._dfg = dfg
        self._typed = typed
        self._position = {node.name: at for at, node in enumerate(dfg.nodes)}
        self._sound: set[Scalar] = {*dfg.live_ins, *supplied(dfg)}

    def problems(self) -> Iterator[str]:
        dfg = self._dfg
        yield from self._names()
        if dfg.structural:
            return
        for node in dfg.nodes:
            is_test = is_level_test(node.opcode)
            problems = self._level_test(node) if is_test else opcode_problems(node.opcode)
            yield from (f"'{node.name}' {problem}" for problem in problems)
        for node in dfg.nodes:
            yield from (f"'{node.name}' {problem}" for problem in self._node(node))
        for out in dfg.live_outs:
            yield from (f"live-out '{out.name}' {problem}" for problem in self._live_out(out))
        yield from self._control()
        yield from self._jumps()
        for region in dfg.regions:
            yield from (f"a region of '{region.array}' {each}" for each in self._region(region))

    def _names(self) -> Iterator[str]:
        dfg = self._dfg
        for kind, items in (("nodes", dfg.nodes), ("live-ins", dfg.live_ins)):
            tally = Tally(item.name for item in items)
            yield from (f"two {kind} are called '{name}'" for name, n in tally.items() if n > 1)
        links = [(edge.source, edge.target, edge.distance) for edge in dfg.edges()]
        links += [(order.before, order.after, order.distance) for order in dfg.orders]
        for source, target, distance in links:
            if missing := [name for name in (source, target) if name not in self._position]:
                yield f"the edge '{source}' -> '{target}' names no node '{min(missing)}'"
            if distance < 0:
                yield f"the edge '{source}' -> '{target}' has the negative distance {distance}"
        if dfg.exit is not None and dfg.exit not in self._position:
            yield f"the exit '{dfg.exit}' is no node"

    def _node(self, node: Node) -> Iterator[str]:
        types = operand_types(node.opcode)
        if len(types) != len(node.operands):
            yield f"has {len(node.operands)} operands, and {node.opcode.name} takes {len(types)}"
        for operand, type in zip(node.inputs, (*types, "i1"), strict=False):
            yield from self._operand(operand, self._position[node.name])
            if self._typed and not suits(given := type_of(self._dfg, operand), type):
                yield f"needs {type or 'an address'} and is given {given}"
        if node.arrays and effect(node.opcode) not in ("reads", "writes"):
            yield "names arrays, but is no load or store"
        for name in set(node.arrays) - {array.name for array in self._dfg.arrays}:
            yield f"touches '{name}', which is no array of the graph"

    def _level_test(self, node: Node) -> Iterator[str]:
        code = node.opcode
        levels = len(self._dfg.counts)
        if levels < 2:
            yield "tests a level of a nest, and the graph has only one"
        if code.type != "i1" or not is_type(code.on) or is_float(code.on) or code.body:
            yield f"is {code.name} from {code.on} to {code.type}, which does not exist"
        if node.predicate is not None:
            yield "tests a level, so it cannot have a predicate"
        for use in node.operands:
            if use.distance or not isinstance(use.source, Scalar):
                yield "tests a level, so its operand must be the same in every iteration"
            is_inner = isinstance(use.source, Const) and 0 < use.source.bits < levels
            if code.condition in ("first", "last") and not is_inner:
                yield f"must name an inner level, from 1 to {levels - 1}"

    def _live_out(self, out: LiveOut) -> Iterator[str]:
        yield from self._operand(out.value, len(self._dfg.nodes))
        if bits(type := type_of(self._dfg, out.value)) > bits(out.type):
            yield f"needs {out.type} and is given {type}"

    def _operand(self, operand: Operand, position: int) -> Iterator[str]:
        source = operand.source
        if isinstance(source, Counter):
            yield from self._counter(source)
        elif not isinstance(source, str):
            yield from self._scalar(source, source.type)
        elif source not in self._position:
            yield f"reads '{source}', which is no node"
        elif not operand.distance and self._position[source] >= position:
            yield f"reads '{source}' at distance 0, but does not come after it"
        type = type_of(self._dfg, operand)
        if type == VOID:
            yield f"reads '{source}', which has no result"
        if len(operand.initial) != operand.distance:
            yield f"has {len(operand.initial)} initial values at distance {operand.distance}"
        for value in operand.initial:
            yield from self._scalar(value, type if self._typed else value.type)

    def _counter(self, counter: Counter) -> Iterator[str]:
        levels = max(1, len(self._dfg.counts))
        if len(counter.steps) != levels:
            yield f"has a counter of {len(counter.steps)} steps in a loop of {levels} levels"
        if is_float(counter.type):
            yield f"has a counter of type {counter.type}"
        for part in (counter.start, *counter.steps):
            yield from self._scalar(part, counter.type)

    def _scalar(self, scalar: Scalar, wanted: Type) -> Iterator[str]:
        if not suits(scalar.type, wanted):
            yield f"needs an immediate of {wanted} and is given {scalar.type}"
        if scalar in self._sound:
            return
        if isinstance(scalar, LiveIn):
            yield f"reads '{scalar.name}' as {scalar.type}, which is no live-in of the graph"
        elif isinstance(scalar, Const):
            if not is_type(scalar.type) or not 0 <= scalar.bits <= mask(scalar.type):
                yield f"has the constant {scalar.bits}, which is no {scalar.type}"
        else:
            yield from opcode_problems(scalar.opcode)
            types = operand_types(scalar.opcode)
            if len(types) != len(scalar.operands) or None in types:
                yield f"has an immediate that misuses {scalar.opcode.name}"
            for operand, type in zip(scalar.operands, types, strict=True):
                yield from self._scalar(operand, type or PTR)
        self._sound.add(scalar)

    def _control(self) -> Iterator[str]:
        dfg = self._dfg
        if not dfg.counts and dfg.exit is None:
            yield "it has neither a trip count nor an exit"
        if dfg.exit is not None and dfg.by_name[dfg.exit].opcode.type != "i1":
            yield f"the exit '{dfg.exit}' is not an i1"
        for count in (*dfg.counts, *filter(None, [dfg.source_trips])):
            yield from (f"a trip count {problem}" for problem in self._scalar(count, "i64"))
        for each in dfg.assumptions:
            yield from (f"an assumption {problem}" for problem in self._scalar(each.holds, "i1"))
        for array in dfg.arrays:
            yield from (f"array '{array.name}' {p}" for p in self._scalar(array.pointer, PTR))
        for order in dfg.orders:
            if not order.distance and self._position[order.before] >= self._position[order.after]:
                yield f"'{order.after}' is ordered after '{order.before}', but does not follow it"

    def _region(self, region: MemoryRegion) -> Iterator[str]:
        if all(array.name != region.array for array in self._dfg.arrays):
            yield "names no array"
        dimensions = region.extent.dimensions if region.extent else ()
        if len(dimensions) > MOST_DIMENSIONS:
            yield f"has more than {MOST_DIMENSIONS} dimensions"
        if (dimensions and not region.base) or (region.base and not region.extent):
            yield "needs both an extent and a base to be packed"
        for word in region.words():
            yield from self._scalar(word, "i1" if word is region.filled else "i64")

    def _jumps(self) -> Iterator[str]:
        control = self._dfg.control or ControlFlow()
        for jump in control.jumps:
            if max(jump.source, jump.target) >= len(control.stretches):
                yield f"the jump from {jump.source} to {jump.target} names no stretch"
            for name in jump.carriers:
                carrier = self._dfg.by_name.get(name)
                if carrier is None or carrier.opcode.name != "mov" or carrier.predicate:
                    yield f"a jump's carrier '{name}' is no plain mov"


def opcode_problems(code: Opcode) -> Iterator[str]:
    yield from (f"has the unknown type '{t}'" for t in (code.type, code.on) if not is_type(t))
    if code.body is not None:
        if code.name in OPS:
            yield f"has a body, so its op needs another name than the built-in '{code.name}'"
        steps = (step for step in code.body.steps if not is_lookup(step))
        yield from (problem for step in steps for problem in opcode_problems(step.opcode))
        return
    op = OPS.get(code.name)
    if op is None or (op.numpy is None and op.op_class != "memory"):
        yield f"has the op '{code.name}', which cannot be run"
    elif code.condition not in (op.conditions or ("",)):
        yield f"has the condition '{code.condition}', which {code.name} does not take"
    elif not _has_fitting_types(code):
        yield f"is {code.name} from {code.on} to {code.type}, which does not exist"


def _has_fitting_types(code: Opcode) -> bool:
    op = OPS[code.name]
    if (code.type == VOID) != (code.name == "store") or code.on == VOID:
        return False
    if ("S" not in op.signature and not op.is_packed and not suits(code.on, code.type)) or (
        op.signature.endswith("b") and code.type != "i1"
    ):
        return False
    return op.exists_at(code)
