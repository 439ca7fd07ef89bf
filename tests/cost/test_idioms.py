"""A loop that the host's compiler could turn into a call of the library is still costed."""

import cgra


def test_a_search_for_a_zero_among_ints_costs_a_load_for_each(write):
    write("skip.c", "int *skip(int *p) { while (*p) p++; return p; }")
    short, long = (cgra.run("skip.c", [[*[1] * count, 0]]).to_json() for count in (10, 110))
    assert long["cpu_cycles"] - short["cpu_cycles"] >= 300
