"""`nest.first` and its kin keep their meaning through every step that changes a nest's counts."""

import pytest

from cgra.dfg.formats.text import from_text, to_text
from cgra.dfg.levels import LevelTest, level_tests
from cgra.dfg.verify import verify
from cgra.errors import CheckError
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.lower.lowering import lower
from tests.support.lowering import assert_runs_on, case, parsed
from tests.support.native import emitted_outcome
from tests.support.pipelines import draft_of, fabric

TESTS = ("first 1", "first 2", "last 1", "last 2", "at 2", "from 2", "at $k", "from $k")


def recording(counts, tests=TESTS):
    """A nest that stores one byte for each test in each iteration."""
    lines = [f"counts {counts}"]
    for at, test in enumerate(tests):
        address = f"counter.ptr((add.ptr $a, {at}), 128, 64, 8)"
        lines.append(f"%t{at} = nest.{test.replace(' ', '.i64 ')}; %z{at} = zext.i1.i8 %t{at}")
        lines.append(f"%s{at} = store.i8 {address}, %z{at} in a")
    return ";".join(lines)


def test_what_each_test_gives():
    given = case(recording("2, 2, $n"), n=4, k=1)
    stored = given.outcome()[2][0][512:]
    rows = [(0, 0), (0, 1), (1, 0), (1, 1)]
    found = [
        " ".join(
            "".join(str(stored[128 * i + 64 * j + 8 * k + at]) for k in range(4)) for i, j in rows
        )
        for at in range(len(TESTS))
    ]
    assert found == [
        "1000 0000 1000 0000",
        "1000 1000 1000 1000",
        "0000 0001 0000 0001",
        "0001 0001 0001 0001",
        "0010 0010 0010 0010",
        "0011 0011 0011 0011",
        "0100 0100 0100 0100",
        "0111 0111 0111 0111",
    ]
    assert emitted_outcome(given, given.dfg) == given.outcome()
    assert from_text(to_text(given.dfg)) == given.dfg


@pytest.mark.parametrize("counts", ["2, 2, $n", "2, 2, 3", "1, 2, $n", "2, 1, 4", "1, 1, 5"])
@pytest.mark.parametrize(
    "passes", ["addresses,fold", "unroll(3)", "pad-rows(2),unroll(2)", "unroll(2),pad-rows(1)"]
)
def test_passes_and_lowering_keep_them(counts, passes):
    # A load of what the nest stores gives `pad-rows` a reason to act.
    text = recording(counts) + "; %x = load.i8 $a in a; live-out x:i8 = %x"
    changed = draft_of(parsed(text), passes).dfg
    lowered = lower(changed, fabric("hetero4x4"))
    assert_runs_on(lowered, fabric("hetero4x4"))
    for n, k in ((1, 0), (2, 1), (4, 3), (5, 7)):
        given = case(text, n=n, k=k)
        assert given.outcome(changed) == given.outcome(lowered) == given.outcome(), (n, k)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("counts 4; %t = nest.from.i64 1", "the graph has only one"),
        ("counts 4, 4; %t = nest.first.i64 0", "an inner level, from 1 to 1"),
        ("counts 4, 4; %t = nest.last.i64 2", "an inner level, from 1 to 1"),
        ("counts 4, 4; %t = nest.at.i64 1@1[0]", "the same in every iteration"),
        ("counts 4, 4; %t = nest.at.i64 1 if 1", "cannot have a predicate"),
    ],
)
def test_a_test_of_no_level_is_refused(text, problem):
    with pytest.raises(CheckError, match=problem):
        verify(from_text(text.replace(";", "\n")))


def test_the_front_end_states_the_levels(write):
    source = """void sums(int a[3][4][5], int b[3][4], int c[3]) {
      for (int i = 0; i < 3; i++) {
        int plane = 1;
        for (int j = 0; j < 4; j++) {
          int row = 0;
          for (int k = 0; k < 5; k++) row += a[i][j][k];
          b[i][j] = row;
          plane *= row;
        }
        c[i] = plane;
      }
    }"""
    args = {name: {"range": [1, 9]} for name in "abc"}
    config = {"kernel": str(write("sums.c", source)), "args": args, "passes": "flatten"}
    result = run_job(load_job(config))
    assert result.status == "match"
    [loop] = result.loops
    assert loop.launches == 1
    stated = set(level_tests(loop.stages[0].dfg).values())
    assert stated == {LevelTest(kind, level) for kind in ("first", "last") for level in (1, 2)}
