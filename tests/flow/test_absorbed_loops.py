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
