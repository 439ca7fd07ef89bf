"""Brings a graph into the form that passes work on: counted, with counters for affine values."""

from dataclasses import replace
from functools import reduce

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import is_access
from cgra.dfg.analysis.trip_counts import Test, trip_count
from cgra.dfg.edit.bodies import expand_nodes
from cgra.dfg.edit.editor import Additions, delayed, map_operands, remove_dead
from cgra.dfg.formulas import TRUE
from cgra.dfg.graph import Assumption, Dfg, Node, Operand
from cgra.dfg.ops.opcode import Body
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import Scalar
from cgra.dfg.types import bits
from cgra.lower.copies import restore_casts
from cgra.lower.remembering import remembered
from cgra.lower.waits import with_waits
from cgra.models.fabric import Fabric


@remembered
def prepare(dfg: Dfg, fabric: Fabric) -> Dfg:
    """It refuses nothing. A structure-only graph stays as it is."""
    if dfg.structural:
        return dfg
    dfg = with_waits(dfg, fabric)
    dfg = _with_counters(_counted(_with_bodies_inlined(restore_casts(dfg), fabric)))
    return _with_speculated_addresses(dfg, fabric)


def _with_bodies_inlined(dfg: Dfg, fabric: Fabric) -> Dfg:
    def body_of(node: Node) -> Body | None:
        code = node.opcode
        if code.body is None:
            return None
        fits = max(map(bits, (code.type, *code.body.parameters))) <= fabric.width
        is_unit = code.name in fabric.units_with and len(node.operands) <= fabric.operands
        return None if fits and is_unit else code.body

    while any(map(body_of, dfg.nodes)):
        dfg = expand_nodes(dfg, body_of)
    return dfg


def _counted(dfg: Dfg) -> Dfg:
    if (trips := trip_count(dfg)) is None:
        return dfg
    new = Additions(dfg)
    new.place = dfg.by_name[str(dfg.exit)].place
    exit = _any_of(new, trips.remaining) if trips.remaining else None
    assumptions = dfg.assumptions + trips.assumptions
    return new.into(replace(dfg, counts=(trips.count,), exit=exit, assumptions=assumptions))


def _any_of(new: Additions, tests: tuple[Test, ...]) -> str:
    def either(a: Operand, b: Test) -> Operand:
        if b.wanted:
            return new.op(opcode("or", "i1"), a, b.value)
        return new.op(opcode("select", "i1"), b.value, a, Operand(TRUE))

    first, *others = sorted(tests, key=lambda test: not test.wanted)
    start = first.value if first.wanted else new.op(opcode("xor", "i1"), first.value, Operand(TRUE))
    test = reduce(either, others, start)
    if test.distance or not isinstance(test.source, str):
        test = new.op(opcode("mov", "i1"), test)
    return str(test.source)


def _with_counters(dfg: Dfg) -> Dfg:
    affine = Affine(dfg)

    def change(use: Operand) -> Operand:
        if isinstance(use.source, Scalar) and not use.distance:
            return use
        if counter := affine.counter(use):
            return Operand(counter)
        if use.distance and (counter := affine.counter(Operand(use.source))):
            return delayed(Operand(counter), use)
        return use

    return remove_dead(map_operands(dfg, change))


def _with_speculated_addresses(dfg: Dfg, fabric: Fabric) -> Dfg:
    """Take an index not to wrap, and check that at launch, where the check loses no loop.

    An access that always runs would leave its array, and a generator cannot wrap at all.
    """
    accesses = [n for n in dfg.nodes if is_access(n) and (fabric.stream_depth or not n.predicate)]
    computed = [node for node in accesses if isinstance(node.operands[0].source, str)]
    if not computed:
        return dfg
    affine = Affine(dfg, speculative=True)
    nodes = dict(dfg.by_name)
    assumptions = {each.holds: each for each in dfg.assumptions}
    for node in computed:
        address, *others = node.operands
        if counter := affine.counter(address):
            nodes[node.name] = replace(node, operands=(Operand(counter), *others))
            text = f"the index at {node.place or node.name} does not wrap"
            assumptions |= {test: Assumption(test, text) for test in affine.needs(address)}
    changed = replace(dfg, nodes=tuple(nodes.values()), assumptions=tuple(assumptions.values()))
    return remove_dead(changed)
