"""One example of each pass: the text of a graph, and the text that the pass must make of it."""

import pytest

from cgra.dfg.formats.text import to_text
from cgra.passes.context import PassContext
from cgra.passes.pipeline import steps_of
from cgra.passes.registry import BUILT_IN
from tests.support.lowering import case
from tests.support.pipelines import fabric

EXAMPLES = {
    "pad-rows(idle=2)": (
        """
        counts 3, 4
        %end = nest.last.i64 1
        %x = load.i32 counter.ptr($a, 0, 4) in a
        %t = store.i32 counter.ptr($a, 4, 0), %x if %end in a
        """,
        """
        counts 3, 6
        source-trips 12
        %nest3 = nest.last.i64 1
        %nest4 = nest.from.i64 2
        %x = load.i32 counter.ptr((sub.ptr $a, 8), 0, 4) if %nest4 in a
        %t = store.i32 counter.ptr($a, 4, 0), %x if %nest3 in a
        """,
    ),
    "fold": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %m = mul.i32 %x, 1
        %c = smin.i32 $s, 9
        %y = xor.i32 %m, %c
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = xor.i32 %x, (smin.i32 $s, 9)
        live-out out:i32 = %y
        """,
    ),
    "cse": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %z = load.i32 counter.ptr($a, 4) in a
        %p = add.i32 %x, $s
        %q = add.i32 $s, %z
        %y = mul.i32 %p, %q
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %p = add.i32 %x, $s
        %y = mul.i32 %p, %p
        live-out out:i32 = %y
        """,
    ),
    "dce": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %unused = mul.i32 %x, %x
        %y = xor.i32 %x, $s
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = xor.i32 %x, $s
        live-out out:i32 = %y
        """,
    ),
    "addresses": (
        """
        counts $n
        %i = load.i8 counter.ptr($a, 1) in a
        %w = sext.i8.i64 %i
        %j = add.i64 %w, 3
        %p = getelementptr.i64.ptr $b, %j, 2
        %y = load.i32 %p in b
        live-out out:i32 = %y
        """,
        """
        counts $n
        %i = load.i8 counter.ptr($a, 1) in a
        %getelementptr5 = getelementptr.i8.ptr (add.ptr $b, 6), %i, 2
        %y = load.i32 %getelementptr5 in b
        live-out out:i32 = %y
        """,
    ),
    "reduce-strength": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = udiv.i32 %x, 3
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %zext2 = zext.i32.i64 %x
        %mul3 = mul.i64 %zext2, 2863311531
        %lshr4 = lshr.i64 %mul3, 33
        %y = trunc.i64.i32 %lshr4
        live-out out:i32 = %y
        """,
    ),
    "balance-tree": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %z = load.i32 counter.ptr($b, 4) in b
        %u = add.i32 %y@1[0], %x
        %y = add.i32 %u, %z
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %z = load.i32 counter.ptr($b, 4) in b
        %add4 = add.i32 %z, %x
        %y = add.i32 %add4, %y@1[0]
        live-out out:i32 = %y
        """,
    ),
    "split-reductions(ways=2)": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = add.i32 %y@1[$s], %x
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %add2 = add.i32 %add2@2[$s, 0], %x
        %y = add.i32 %add2@1[0], %add2
        live-out out:i32 = %y
        """,
    ),
    "shorten-recurrences": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %c = icmp.sgt.i32 %x, 0
        %u = add.i32 %y@1[0], %x
        %y = select.i32 %c, %u, %y@1[0]
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %c = icmp.sgt.i32 %x, 0
        %select4 = select.i32 %c, %x, 0
        %y = add.i32 %y@1[0], %select4
        live-out out:i32 = %y
        """,
    ),
    "unroll(factor=2)": (
        """
        counts 7
        %x = load.i32 counter.ptr($a, 4) in a
        %y = add.i32 %y@1[$s], %x
        live-out out:i32 = %y
        """,
        """
        counts 4
        source-trips 7
        %load2 = load.i32 counter.ptr((sub.ptr $a, 4), 8) if 1@1[0] in a
        %add3 = add.i32 %y@1[$s], %load2
        %x = load.i32 counter.ptr($a, 8) in a
        %y = add.i32 %add3, %x
        live-out out:i32 = %y
        """,
    ),
    "reload": (
        """
        counts 3, $n
        %first = load.i32 counter.ptr($a, 64, 0) in a
        %start = nest.first.i64 1
        %x = select.i32 %start, %first, %next@1[0]
        %next = load.i32 counter.ptr((add.ptr $a, 4), 64, 4) in a
        %y = sub.i32 %next, %x
        live-out out:i32 = %y
        """,
        """
        counts 3, $n
        %x = load.i32 counter.ptr($a, 64, 4) in a
        %next = load.i32 counter.ptr((add.ptr $a, 4), 64, 4) in a
        %y = sub.i32 %next, %x
        live-out out:i32 = %y
        """,
    ),
    "reuse-loads": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %z = load.i32 counter.ptr((add.ptr $a, 4), 4) in a
        %y = sub.i32 %z, %x
        live-out out:i32 = %y
        """,
        """
        counts (add.i64 $n, 1)
        source-trips $n
        %load3 = load.i32 counter.ptr($a, 4) in a
        %y = sub.i32 %load3, %load3@1[0]
        live-out out:i32 = %y
        """,
    ),
    "forward-stores": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = mul.i32 %x, 3
        %t = store.i32 counter.ptr((add.ptr $a, 4), 4), %y in a
        """,
        """
        counts (add.i64 $n, 1)
        source-trips $n
        %y = mul.i32 %select7@1[0], 3
        %load6 = load.i32 counter.ptr($a, 4) if 0@1[1] in a
        %select7 = select.i32 1@1[0], %y, %load6
        %t = store.i32 counter.ptr($a, 4), %y if 1@1[0] in a
        """,
    ),
    "bypass-stores(window=1)": (
        """
        counts $n
        %i = load.i8 counter.ptr($b, 1) in b
        %p = getelementptr.i8.ptr $a, %i, 4
        %x = load.i32 %p in a
        %y = add.i32 %x, 1
        %t = store.i32 %p, %y in a
        """,
        """
        counts (add.i64 $n, 1)
        source-trips $n
        %icmp5 = icmp.ult.i64 counter.i64(0, 1), $n
        %i = load.i8 counter.ptr($b, 1) if %icmp5 in b
        %p = getelementptr.i8.ptr $a, %i, 4
        %load6 = load.i32 %p if %icmp5 in a
        %icmp7 = icmp.eq.ptr %p, %p@1[0] if 1@1[0]
        %x = select.i32 %icmp7, %y@1[0], %load6
        %y = add.i32 %x, 1
        %t = store.i32 %p@1[0:ptr], %y@1[0] if 1@1[0] in a
        """,
    ),
    "pack": (
        """
        counts $n
        %x = load.i16 counter.ptr($a, 4) in a
        %y = load.i16 counter.ptr((add.ptr $a, 2), 4) in a
        %p = smax.i16 %x, 3
        %q = smax.i16 %y, 3
        %s = store.i16 counter.ptr($b, 4), %p in b
        %t = store.i16 counter.ptr((add.ptr $b, 2), 4), %q in b
        """,
        """
        counts $n
        %load6 = load.i32 counter.ptr($a, 4) in a
        %zext11 = zext.i32.i64 %load6
        %packed_smax12 = packed_smax.i16.i64 %zext11, 196611
        %trunc13 = trunc.i64.i32 %packed_smax12
        %t = store.i32 counter.ptr($b, 4), %trunc13 in b
        """,
    ),
    "widen-accesses": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 8) in a
        %z = load.i32 counter.ptr((add.ptr $a, 4), 8) in a
        %y = sub.i32 %z, %x
        live-out out:i32 = %y
        """,
        """
        counts $n
        %load3 = load.i64 counter.ptr($a, 8) in a
        %trunc4 = trunc.i64.i32 %load3
        %lshr5 = lshr.i64 %load3, 32
        %trunc6 = trunc.i64.i32 %lshr5
        %y = sub.i32 %trunc6, %trunc4
        live-out out:i32 = %y
        """,
    ),
    "fuse": (
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %m = mul.i32 %x, $s
        %y = add.i32 %y@1[0], %m
        live-out out:i32 = %y
        """,
        """
        counts $n
        %x = load.i32 counter.ptr($a, 4) in a
        %y = mac.i32{i32, i32, i32; mul.i32 #0, #1; add.i32 #3, #2} %x, $s, %y@1[0]
        live-out out:i32 = %y
        """,
    ),
}
# The graph's name, its live-ins and its two arrays, which `case` declares.
HEADER_LINES = 4


@pytest.mark.parametrize("call", EXAMPLES)
def test_a_pass_gives_the_expected_graph(call):
    before, expected = EXAMPLES[call]
    given = case(before)
    (step,) = steps_of(call)
    dfg = step.action.run(given.dfg, PassContext(given.dfg, fabric("compounds")))
    assert dfg != given.dfg
    assert lines(to_text(dfg))[HEADER_LINES:] == lines(expected)
    assert given.outcome(dfg) == given.outcome()


def test_every_pass_has_an_example():
    # `flatten` needs a nest from the front end, and is tested with the search.
    assert {call.partition("(")[0] for call in EXAMPLES} == BUILT_IN.keys() - {"flatten"}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]
