import random

import pytest

from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from tests.support.graphs import fabric
from tests.support.lowering import assert_runs_on, case, op_names

NARROW = {width: fabric(width=width, contexts=256) for width in (16, 24, 32)}
SEEDS = 200
LOADED = "counts $n; %x = load counter.ptr($a, 4) in a; %w = sext.i32.i64 %x; "


def narrowed(made, width=32):
    dfg = lower(made.dfg, NARROW[width])
    assert_runs_on(dfg, NARROW[width])
    return dfg


@pytest.mark.parametrize(
    ("text", "ops"),
    [
        (LOADED + "%y = mul.i64 %w, $k; %z = trunc.i64.i32 %y; live-out r:i32 = %z", "mul"),
        (LOADED + "%y = smax.i64 %y@1[-5], %w; live-out r:i64 = %y", "smax"),
        (LOADED + "%y = lshr.i64 %w, 8; %z = trunc.i64.i32 %y; live-out r:i32 = %z", "ashr"),
        (LOADED + "%y = and.i64 %w, 31; %z = shl.i64 1, %y; %t = trunc.i64.i8 %z;"
         "%u = store.i8 $b, %t in b", "and shl store"),
        (LOADED + "%m = mul.i64 %w, %w; %u = shl.i64 %m, 32; %y = ashr.i64 %u, 32;"
         "live-out r:i64 = %y", "mul"),
    ],
)  # fmt: skip
def test_what_is_provable_needs_no_check(text, ops):
    made = case(text)
    dfg = narrowed(made)
    assert (op_names(dfg), dfg.assumptions) == (" ".join(sorted(f"add load {ops}".split())), ())
    assert made.outcome(dfg) == made.outcome()


@pytest.mark.parametrize(("k", "fits"), [(-9, True), (2**31 - 8, True), (2**31 - 7, False)])
def test_a_counter_that_is_compared_is_checked_at_launch(k, fits):
    made = case(LOADED + "%c = icmp.slt.i64 %w, counter.i64($k, 1); live-out r:i1 = %c", k=k)
    outcome = made.outcome(narrowed(made))
    assert outcome == made.outcome() if fits else "fit in 32 signed bits" in outcome[0].where
    assert "fit" in {each.guess for each in narrowed(made).assumptions}


def test_a_count_of_matches_is_no_more_than_the_trips():
    text = LOADED + "%c = icmp.slt %x, 0; %z = zext.i1.i64 %c; %y = add.i64 %y@1[$k], %z;"
    made, large = (case(text + "live-out r:i64 = %y", k=k) for k in (5, 2**31 - 1))
    assert made.outcome(narrowed(made)) == made.outcome()
    assert large.outcome(narrowed(made))[0].kind == "assumption"


def test_a_search_is_no_longer_than_its_array():
    search = "%x = load.i8 counter.ptr($a, {}) in a; %c = icmp.ult.i8 %x, 9; exit %c;"
    made = case(search.format(1) + "live-out r:i64 = counter.i64(1, 1)")
    assert made.outcome(narrowed(made)) == made.outcome()
    assert len(narrowed(made).live_outs) == 1
    endless = narrowed(case(search.format(0) + "live-out r:i64 = counter.i64(1, 1)"))
    assert len(endless.live_outs) == 2


def test_an_index_that_is_always_used_is_within_its_array():
    search = (
        "%d = sub.i64 %hi@1[$n], %lo@1[0]; %h = lshr.i64 %d, 1; %m = add.i64 %h, %lo@1[0];"
        "%p = getelementptr.i64.ptr $a, %m, 4; %odd = trunc.i64.i1 %m; %x = load %p {} in a;"
        "%c = icmp.slt %x, 0; %up = add.i64 %m, 1; %hi = select.i64 %c, %hi@1[$n], %m;"
        "%lo = select.i64 %c, %up, %lo@1[0]; %e = icmp.uge.i64 %lo, %hi; exit %e;"
        "live-out r:i64 = %lo"
    )
    made, huge = (case(search.format(""), n=n) for n in (50, 2**32 + 50))
    assert made.outcome(narrowed(made)) == made.outcome()
    assert huge.outcome(narrowed(made))[0].kind == "assumption"
    unproved = case(search.format("if %odd"), n=50)
    assert len(narrowed(unproved).nodes) > len(narrowed(made).nodes) + 5
    assert unproved.outcome(narrowed(unproved)) == unproved.outcome()


def test_the_pointers_of_one_object_are_less_than_half_a_word_apart():
    made = case(
        "%d = sub.i64 %hi@1[(add.ptr $a, 200)], %lo@1[$a]; %h = ashr.i64 %d, 1;"
        "%m = getelementptr.i64.ptr %lo@1[$a], %h, 1; %x = load.i8 %m in a; %c = icmp.slt.i8 %x, 0;"
        "%up = add.ptr %m, 1; %hi = select.ptr %c, %hi@1[(add.ptr $a, 200)], %m;"
        "%lo = select.ptr %c, %up, %lo@1[$a]; %e = icmp.uge.ptr %lo, %hi; exit %e;"
        "live-out r:ptr = %lo"
    )
    assert made.outcome(narrowed(made)) == made.outcome()


WIDE = "counts $n; %x = load.{0} counter.ptr($a, 8) in a; "


@pytest.mark.parametrize("step", [8, 3, 0])
@pytest.mark.parametrize(
    ("text", "type", "value", "width", "ops"),
    [
        (LOADED, "i64", "%w", 32, "ashr load store store"),
        (LOADED + "%y = zext.i32.i64 %x;", "i64", "%y", 32, "load store store"),
        ("counts $n;", "i64", "$k", 16, "store store store store"),
        ("counts $n;", "f64", "-2.5@1[0.1]", 32, "store store"),
        ("counts $n;", "i64", "counter.i64(-3, 1)", 32, "ashr store store"),
        (WIDE.format("f64"), "f64", "%x", 32, "load load store store"),
        (WIDE.format("i48"), "i48", "%x", 24, "load load store store"),
        (WIDE.format("i64") + "%y = xor.i64 %x, $k; %z = select.i64 1@2[0, 1], %y, $k;", "i64",
         "%z", 32, "load load select select store store xor xor"),
    ],
)  # fmt: skip
def test_a_wide_store_goes_word_by_word(text, type, value, width, ops, step):
    made = case(text + f"%s = store.{type} counter.ptr($a, {step}), {value} in a", k=-(3**30))
    dfg = narrowed(made, width)
    assert op_names(dfg).replace("add ", "") == ops
    assert made.outcome(dfg) == made.outcome()


def test_the_words_of_stores_that_overlap_keep_their_order():
    dfg = narrowed(case(LOADED + "%s = store.i64 counter.ptr($b, 4), %w in b"))
    assert [(order.after, order.distance) for order in dfg.orders] == [("s", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('%y = fadd.f64 %y@1[0.0], 1.5 at "f.c:4"; live-out r:f64 = %y', "'fadd' on 64-bit floats"),
        ('%y = sitofp.i32.f64 %x at "f.c:4"; live-out r:f64 = %y', "64-bit floats"),
    ],
)
def test_arithmetic_on_wide_floats_is_refused_with_the_line_and_the_fix(text, cause):
    with pytest.raises(UnsupportedError, match=rf"(?s)^f\.c:4: .*{cause}.*model\.width=64"):
        narrowed(case(LOADED + text))


def random_wide_text(rng, width):
    """64-bit ops on small data, counters and constants."""
    types = [f"i{bits}" for bits in (8, 16, 32) if bits <= width]
    lines, values = ["counts $n"], ["$k", f"counter.i64({rng.choice(['$k', 0, -3])}, 3)"]
    for name in "pq":
        type = rng.choice(types)
        lines.append(f"%{name} = load.{type} counter.ptr($a, {rng.randint(1, 9)}) in a")
        lines.append(f"%w{name} = {rng.choice(['sext', 'zext'])}.{type}.i64 %{name}")
        values.append(f"%w{name}")
    ops = "add add add sub sub mul and or xor shl lshr ashr udiv sdiv urem srem"
    ops += " smin smax umin umax usub_sat"
    for number in range(rng.randint(1, 3)):
        op = rng.choice(ops.split())
        other = rng.choice([1, 3, 7, 8, 15, 16, 31, 32, 40, 255, -1, -8, 2**width - 1])
        if op[1:] not in ("div", "rem") and rng.random() < 0.5:
            other = rng.choice([*values, f"%v{number}@1[{other}]"])
        lines.append(f"%v{number} = {op}.i64 {rng.choice(values[-2:])}, {other}")
        values.append(f"%v{number}")
    condition = rng.choice(["eq", "slt", "ult", "sge", "ugt"])
    ends = [
        f"%t = trunc.i64.i{width} {values[-1]}; %u = store.i{width} counter.ptr($b, 4), %t in b",
        f"%c = icmp.{condition}.i64 {values[-1]}, {rng.choice(values)};"
        "%u = store.i8 counter.ptr($b, 1), 0 if %c in b",
        f"%u = store.i64 counter.ptr($b, 8), {values[-1]} in b",
        f"live-out r:i64 = {values[-1]}",
    ]
    return "; ".join([*lines, rng.choice(ends)])


def test_narrowing_keeps_the_meaning():
    kept = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        width = rng.choice([16, 32])
        k = rng.choice([0, 5, -5, 2 ** (width - 1) - 9, 2**width - 9, 2**40])
        made = case(random_wide_text(rng, width), k=k)
        outcome = made.outcome(narrowed(made, width))
        if outcome[0] is None or outcome[0].kind != "assumption":
            assert outcome == made.outcome(), seed
            kept += 1
    assert kept > SEEDS // 2
