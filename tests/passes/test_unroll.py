import pytest

from cgra.dfg.scalars import scalar_value
from cgra.lower.lowering import lower
from tests.support.lowering import case
from tests.support.pipelines import bounds, count, draft_of, fabric
from tests.support.rewrites import rewritten

LOAD = "%x = load.i32 counter.ptr($a, 4) in a;"
SUM = f"counts $n; {LOAD} %y = add.i32 %y@1[$s], %x; live-out out:i32 = %y"
COPY = f"counts $n; {LOAD} %t = store.i32 counter.ptr($b, 4), %x in b"
LOOPS = {
    "sum": SUM,
    "copy": COPY,
    "minimum": SUM.replace("add", "smin"),
    "difference": SUM.replace("add", "sub"),
    "second order": f"""counts $n; {LOAD} %m = mul.i32 %y@2[5, $s], 3; %u = xor.i32 %m, %y@1[$s]
        %y = add.i32 %u, %x; %t = store.i32 counter.ptr($b, 4), %y in b
        live-out before:i32 = %y@3[1, 2, 3]; live-out index:i64 = counter.i64($k, 2)""",
    "through memory": f"""counts $n; {LOAD} %y = add.i32 %x, 1
        %t = store.i32 counter.ptr((add.ptr $a, 8), 4), %y in a""",
    "division by the index": """counts $n; %y = udiv.i64 1000, counter.i64(1, 1)
        %t = store.i64 counter.ptr($b, 8), %y in b""",
}
ROW_SUMS = """counts 3, $n; %start = nest.first.i64 1; %first = select.i32 %start, $s, %y@1[0]
    %x = load.i32 counter.ptr($a, 64, 4) in a; %y = add.i32 %first, %x
    %end = nest.last.i64 1
    %t = store.i32 counter.ptr($b, 4, 0), %y if %end in b"""


def trips_at(dfg, n):
    return scalar_value(dfg.counts[-1], {"n": n})


def effects(dfg):
    """The loads, stores and divisions. Unrolling may add other ops, or fold them."""
    return len(dfg.nodes) - count(dfg, "none")


@pytest.mark.parametrize(
    ("factor", "paired"), [(2, False), (3, False), (4, False), (3, True), (5, True)]
)
@pytest.mark.parametrize("loop", LOOPS)
def test_every_number_of_left_over_iterations(loop, factor, paired):
    dfg = rewritten(LOOPS[loop], f"unroll({factor},{paired})", trips=range(1, 12))
    assert trips_at(dfg, 60) == 60 // factor
    assert effects(dfg) == factor * effects(case(LOOPS[loop]).dfg)


def test_unrolling_twice():
    dfg = rewritten(LOOPS["second order"], "unroll(3,true),unroll(2)", trips=range(1, 14))
    assert (trips_at(dfg, 60), count(dfg, "load"), count(dfg, "store")) == (10, 6, 6)


def test_left_overs_cost_no_op_and_the_source_trips_are_kept():
    plain, dfg = case(COPY).dfg, rewritten(COPY, "unroll(factor=4)")
    assert len(lower(dfg, fabric()).nodes) == 4 * len(lower(plain, fabric()).nodes)
    assert [scalar_value(each, {"n": 9}) for each in (*dfg.counts, dfg.source_trips)] == [3, 9]


def test_idle_copies_touch_no_memory():
    text = COPY.replace("counter.ptr($a, 4)", "counter.ptr((add.ptr $a, -512), 4)")
    assert count(rewritten(text, "unroll(factor=8)", trips=(1, 7)), "load") == 8
    backwards = text.replace("-512), 4", "508), -4")
    assert count(rewritten(backwards, "unroll(7,paired=true)", trips=(1, 2, 8)), "load") == 7


def test_an_unrolled_sum_keeps_a_recurrence_of_one():
    assert bounds(rewritten(SUM, "unroll(factor=4),balance-tree")).lower == 1


@pytest.mark.parametrize("factor", [2, 3, 5])
def test_rows_of_any_length_in_a_nest(factor):
    passes = f"unroll({factor}),balance-tree,shorten-recurrences"
    dfg = rewritten(ROW_SUMS, passes, trips=range(1, 8))
    assert (count(dfg, "load"), count(dfg, "store"), bounds(dfg).rec_mii) == (factor, 1, 1)


@pytest.mark.parametrize(("factor", "loads"), [(4, 4), (8, 8)])
def test_a_multiple_of_the_inner_count_dissolves_that_level(factor, loads):
    text = ROW_SUMS.replace("3, $n", "$n, 4").replace("(add.i64 $n, -1)", "3")
    dfg = rewritten(text, f"unroll({factor})", trips=(1, 2, 3))
    assert (len(dfg.counts), count(dfg, "load"), count(dfg, "select")) == (1, loads, 0)


def test_a_loop_that_ends_on_a_test_is_unrolled_once():
    text = f"{LOAD} %stop = icmp.eq.i32 %x, 0; exit %stop"
    draft = draft_of(case(text).dfg, "unroll(factor=4),unroll(factor=2)")
    assert draft.unroll == 4
    assert str(draft.skipped[0]).endswith("a loop that ends on a test can be unrolled only once")
