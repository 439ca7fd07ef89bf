"""Loops on wide data keep their meaning on narrow models, and take few ops."""

import random

import pytest

from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from cgra.mapper.bounds.mii import find_bounds
from tests.support.graphs import fabric
from tests.support.lowering import assert_runs_on, case, op_names

UNITS = {name: {"at": "all"} for name in ("int", "mul", "div", "float", "memory")}
LOADED = (
    "counts $n; %x = load counter.ptr($a, 4) in a; %y = load counter.ptr($b, 4) in b;"
    "%u = sext.i32.i64 %x; %v = sext.i32.i64 %y; %m = mul.i64 %u, %v;"
)
CUT = "%t = trunc.i64.i32 %h; live-out r:i32 = %t"
SEEDS = 40


def model(width=32, contexts=512, wide=False, without=(), **keys):
    ops = UNITS | {name: {"at": "none"} for name in without}
    ops["wide_mul"] = {"at": "all" if wide else "none"}
    return fabric(width=width, contexts=contexts, ops=ops, **keys)


def lowered(made, machine, assume_fit=True):
    dfg = lower(made.dfg, machine, assume_fit)
    assert_runs_on(dfg, machine)
    assert made.outcome(dfg) == made.outcome()
    return dfg


@pytest.mark.parametrize(
    ("text", "ops"),
    [
        (f"%h = ashr.i64 %m, 32; {CUT}", "smul_high"),
        (f"%h = lshr.i64 %m, 31; {CUT}", "fshr mul smul_high"),
        (f"%r = add.i64 %m, 1073741824; %h = lshr.i64 %r, 31; {CUT}",
         "add add fshr icmp mul smul_high"),
        ("%z = add.i64 %m, %z@1[$k]; live-out r:i64 = %z", "add add add icmp mul smul_high"),
        ("%z = add.i64 %u, %v; %h = ashr.i64 %z, 1;" + CUT, "add add add ashr ashr fshr icmp"),
    ],
)  # fmt: skip
def test_fixed_point_idioms_take_few_ops(text, ops):
    dfg = lowered(case(LOADED + text, k=-(3**35)), model(wide=True))
    assert op_names(dfg) == " ".join(sorted(f"add add load load {ops}".split()))
    assert not dfg.assumptions


@pytest.mark.parametrize("width", [16, 32])
@pytest.mark.parametrize(
    "sum", ["add.i64 %m, %z@1[$k]", "add.i64 %z@1[$k], %m", "sub.i64 %z@1[$k], %m"]
)
def test_a_wide_accumulator_has_a_recurrence_of_one_cycle(sum, width):
    machine = model(width, wide=True)
    dfg = lowered(case(LOADED + f"%z = {sum}; live-out r:i64 = %z", k=-1), machine)
    assert find_bounds(dfg, machine).rec_mii == 1


def test_a_product_of_extended_values_takes_the_widening_multiply():
    made = case(
        "counts $n; %x = load.i16 counter.ptr($a, 2) in a; %y = load.i16 counter.ptr($b, 2) in b;"
        "%u = sext.i16.i32 %x; %v = sext.i16.i32 %y; %m = mul.i32 %u, %v; live-out r:i32 = %m"
    )
    assert op_names(lowered(made, model(wide=True))) == "add add load load smul_wide"


def test_a_double_that_is_only_moved_needs_no_wide_unit():
    made = case(
        "counts $n; %x = load.f64 counter.ptr($a, 8) in a; %y = load counter.ptr($b, 4) in b;"
        "%c = icmp.slt %y, 0; %g = fneg.f64 %x; %z = select.f64 %c, %g, %z@1[0.1];"
        "live-out r:f64 = %z"
    )
    assert "fneg" not in op_names(lowered(made, model(without=["float"])))


@pytest.mark.parametrize("counts", ["$n", "3, $n"])
@pytest.mark.parametrize("width", [16, 32])
def test_a_counter_that_does_not_fit_is_split_once_its_check_has_failed(counts, width):
    steps = "$k, " * counts.count(",") + "-1000000007"
    made = case(
        f"counts {counts}; %z = smin.i64 %z@1[$k], counter.i64($k, {steps}); live-out r:i64 = %z",
        k=2**40,
    )
    assert made.outcome(lower(made.dfg, model(width)))[0].kind == "assumption"
    lowered(made, model(width), assume_fit=False)


@pytest.mark.parametrize(
    ("op", "type", "most"),
    [("mul", "i8", 40), ("mul", "i32", 140), ("udiv", "i8", 80), ("srem", "i32", 300)],
)
def test_a_product_or_quotient_with_no_unit_takes_a_step_for_each_bit(op, type, most):
    extended = "mov.i32" if type == "i32" else f"zext.{type}.i32"
    made = case(
        f"counts $n; %x = load.{type} counter.ptr($a, 4) in a; %u = {extended} %x;"
        f"%y = load.{type} counter.ptr($b, 4) in b; %v = {extended} %y; %c = icmp.ne %v, 0;"
        f"%q = {op}.i32 %u, %v if %c; %s = store counter.ptr($a, 4), %q in a",
        n=30,
    )
    assert len(lowered(made, model(without=["mul", "div"])).nodes) <= most


@pytest.mark.parametrize(
    ("op", "without", "fix"),
    [("udiv.i64 %m, %v", [], "model.width=64"), ("udiv.i32 %x, %y", ["div"], "ops: {udiv:")],
)
def test_an_expansion_that_the_contexts_cannot_hold_is_named(op, without, fix):
    made = case(LOADED + f'%q = {op} at "f.c:4"; live-out r:{op[5:8]} = %q')
    with pytest.raises(UnsupportedError, match=r"^f\.c:4: .*'udiv' on .* 2 contexts hold 32") as e:
        lower(made.dfg, model(contexts=2, without=without))
    assert fix in e.value.hint


BINARY = ["add", "add", "add", "sub", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"]
BINARY += ["smin", "smax", "umin", "umax", "sadd_sat", "usub_sat", "udiv", "srem"]
UNARY = ["abs", "ctpop", "ctlz", "cttz", "bitreverse"]


def random_loop(rng):
    """Wide ops on loaded data, live-ins, counters and earlier iterations, with predicates."""
    type = rng.choice(["i64", "i64", "i64", "i48", "i33", "i32"])
    given = "$k" if type == "i64" else f"(trunc.i64.{type} $k)"
    small = rng.choice(["i8", "i16"])
    lines = [
        "counts $n",
        f"%p = load.{type} counter.ptr($a, {rng.choice([3, 8])}) in a",
        f"%q = load.{small} counter.ptr($a, 5) in a",
        f"%w = {rng.choice(['sext', 'zext'])}.{small}.{type} %q",
        f"%c = icmp.slt.{small} %q, 0",
    ]
    values = [given, f"counter.{type}({given}, {rng.choice([1, -77777])})", "%p", "%w"]
    count = rng.randint(1, 4)
    for number in range(count):
        constant = rng.choice([1, 3, 10, 16, 31, 32, -1, -9, 2**31, 1000003])
        earlier = f"%v{rng.randrange(count)}@" + rng.choice([f"1[{given}]", f"2[{constant}, 0]"])
        a = rng.choice(values[-3:])
        b = rng.choice([constant, earlier, *values])
        op = rng.choice(BINARY)
        if op in ("udiv", "srem"):
            lines.append(f"%d{number} = or.{type} {b}, 1")
            b = rng.choice([constant, f"%d{number}"])
        other = rng.choice([f"{rng.choice(UNARY)}.{type} {a}", f"select.{type} %c, {a}, {b}"])
        text = other if rng.random() < 0.25 else f"{op}.{type} {a}, {b}"
        lines.append(f"%v{number} = {text}" + " if %c" * (rng.random() < 0.15))
        values.append(f"%v{number}")
    last = rng.choice([values[-1], f"{values[-1]}@1[{given}]"])
    ends = [
        f"%s = store.{type} counter.ptr($a, {rng.choice([4, 8])}), {last} in a",
        f"%e = icmp.{rng.choice(['ne', 'slt', 'uge'])}.{type} {last}, {rng.choice(values)};"
        f"%z = store.{type} counter.ptr($b, 8), {rng.choice(values)} if %e in b",
        f"live-out r:{type} = {last}",
        f"live-out t:i64 = {rng.choice(values)}" + rng.choice(["", " signed"]),
    ]
    return "; ".join([*lines, *rng.sample(ends, 2)])


@pytest.mark.parametrize("width", [16, 24, 32])
def test_random_wide_loops_keep_their_meaning(width):
    machines = [
        model(width),
        model(width, wide=True),
        model(width, without=["div"], operands=2, immediates=1, initial_values=0),
    ]
    for seed in range(SEEDS):
        rng = random.Random(seed * width)
        made = case(random_loop(rng), n=5, k=rng.choice([5, -5, 2**31, -(3**39), 7**22]))
        machine = rng.choice(machines)
        fault, *_ = outcome = made.outcome(lower(made.dfg, machine))
        if fault and fault.kind == "assumption":
            lowered(made, machine, assume_fit=False)
        else:
            assert outcome == made.outcome(), seed
