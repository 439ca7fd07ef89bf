"""What the level of optimisation means for a file of answers, and for a sequenced array."""

import pytest

import cgra

DOT = """int dot(const int a[64], const int b[64]) {
  int sum = 0;
  for (int i = 0; i < 64; i++) sum += a[i] * b[i];
  return sum;
}"""
ARGS = {"a": {}, "b": {}}


def test_a_searched_mapping_as_an_answer_names_the_way_out(write):
    write("dot.c", DOT)
    cgra.map("dot.c", settings={"args": ARGS, "optimise": 2}).save("out")
    with pytest.raises(cgra.InputError, match="a search chose the graphs") as refused:
        cgra.run("dot.c", ARGS, settings={"mapper.use": "out/mapping.json"})
    assert '`cgra.map` and settings={"optimise": 1}' in refused.value.hint


@pytest.mark.parametrize("level", [1, 2])
def test_a_sequenced_array_reports_the_level_that_it_used(write, level):
    write("dot.c", DOT)
    result = cgra.map("dot.c", model="openedge-chip", settings={"optimise": level})
    assert result.to_json()["optimise"] == level


def test_a_sequenced_array_claims_no_modulo_schedule_for_a_graph(write):
    write("graph.dot", "digraph g { a [opcode=load]; b [opcode=add]; a -> b; }")
    result = cgra.map("graph.dot", model="openedge-chip")
    assert (result.status, "has only structure" in result.reason) == ("unmapped", True)
