"""A loop that runs in a sibling's launch is no work of the host's, in a log or in a search."""

import re

PAIR = """\
void pair(int a[24][4], int b[24][4]) {
  for (int i = 0; i < 24; i++) {
    for (int j = 0; j < i % 4; j++) a[i][j] += 3;
    for (int j = i % 4; j < 4; j++) b[i][j] *= 5;
  }
}
"""


def test_a_replay_does_not_warn_of_it(write, cli):
    ran = cli("run", write("pair.c", PAIR), "--passes", "flatten,default", "--record", "run.log")
    replayed = cli("replay", "run.log")
    for finished in (ran, replayed):
        assert "no work is left for the host: pair.c:4: runs in the launch of" in finished.err
        assert "warning" not in finished.err
        assert "on the host" not in finished.out
        assert re.search(r"pair.c:4 +- +- +no launch of its own", finished.out)


def test_the_search_needs_no_round_to_join_it(write, cli):
    kernel = write("pair.c", PAIR)
    result = cli("run", kernel, "-O2", "--record", "run.log", "--json").json
    assert [loop.get("has_work") for loop in result["loops"]] == [None, False]
    # The search's one round, and then the line that names the chosen one.
    assert kernel.with_name("run.log").read_text().count("\nround ") == 2


PRODUCT = """\
void product(const short x[restrict 16][8], const short w[restrict 2][8], int y[restrict 16][2]) {
  for (int f = 0; f < 2; f++)
    for (int i = 0; i < 16; i++) {
      int sum = 0;
      for (int c = 0; c < 8; c++) sum += x[i][c] * w[f][c];
      y[i][f] = sum;
    }
}
"""


def test_an_unrolled_loop_costs_the_host_nothing_though_its_loads_are_hoisted(write, cli):
    kernel = write("product.c", PRODUCT)
    ran = cli("run", kernel, "--passes", "unroll-fully(at=5),default", "--json")
    assert "straight code, which is part of the loop at product.c:3" in ran.err
    loops = {loop["name"]: loop for loop in ran.json["loops"]}
    assert loops["product.c:5"]["total_cycles"] == 0
    assert ran.json["offloaded"] > 0.8
