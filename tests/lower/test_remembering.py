"""What lowering remembers is given back only for the very same question."""

from dataclasses import replace

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.graph import Dfg, MemoryObject, Node, Operand
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import LiveIn, const
from cgra.lower.remembering import remembered


def test_tables_fabrics_and_options_set_calls_apart():
    @remembered
    def fresh(dfg, fabric, option=0):
        return object()

    def graph(contents):
        table = MemoryObject("t", LiveIn("t", "ptr"), "t", contents=contents)
        return Dfg("loop", (), arrays=(table,))

    fabric = object()
    first = fresh(graph(b"a"), fabric)
    assert fresh(graph(b"a"), fabric) is first
    assert fresh(graph(b"b"), fabric) is not first
    assert fresh(graph(b"a"), object()) is not first
    assert fresh(graph(b"a"), fabric, 1) is not first
    assert fresh(replace(graph(b"a"), speculative=True), fabric) is not first


def test_the_form_at_the_end_of_a_long_chain_needs_no_deep_recursion():
    one = Operand(const("i32", 1))
    sources = [LiveIn("n", "i32"), *(f"v{k}" for k in range(1000))]
    nodes = tuple(
        Node(f"v{k}", opcode("add", "i32"), (Operand(sources[k]), one), flags=("nsw",))
        for k in range(1000)
    )
    assert Affine(Dfg("chain", nodes)).form(Operand("v999"), "signed").offset == 1000
