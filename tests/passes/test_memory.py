import pytest

from tests.support.pipelines import bounds, count, is_unchanged
from tests.support.rewrites import rewritten


def at(offset, array="a", steps="4"):
    return f"counter.ptr((add.ptr ${array}, {offset}), {steps})"


def stencil(offsets=(0, 4, 8), steps="4", target=("b", 0), counts="$n"):
    loads = "".join(f"%x{k} = load.i32 {at(o, 'a', steps)} in a;" for k, o in enumerate(offsets))
    array, offset = target
    store = f"%t = store.i32 {at(offset, array, steps)}, %y in {array}"
    return f"counts {counts}; {loads} %u = sub.i32 %x0, %x1; %y = xor.i32 %u, %x2; {store}"


@pytest.mark.parametrize(
    ("text", "loads"),
    [
        (stencil(), 1),
        (stencil(steps="-4"), 1),
        (stencil((0, 12, 16)), 1),
        (stencil(steps="8"), 2),
        (stencil((0, 4, 400)), 2),
        (stencil(steps="64, 4", counts="3, $n"), 1),
        (stencil(target=("a", -4)), 1),
        (stencil(target=("a", 4)), 2),
        (stencil(target=("a", 8)), 2),
    ],
)
def test_reuse_loads(text, loads):
    assert count(rewritten(text, "reuse-loads"), "load") == loads


def test_an_element_that_is_stored_to_on_the_way_is_loaded_again():
    assert not is_unchanged(stencil((0, 8, 400)), "reuse-loads")
    assert is_unchanged(stencil((0, 8, 400), target=("a", 4)), "reuse-loads")


def test_starting_early_stays_inside_the_array():
    dfg = rewritten(stencil((-512, -500, -496)), "reuse-loads,unroll(3)", trips=range(1, 6))
    assert count(dfg, "load") == 3


def test_a_load_under_a_predicate_is_not_reused():
    text = f"""counts $n; %x = load.i32 {at(0)} in a; %c = icmp.sgt.i32 %x, 0
        %y = load.i32 {at(4)} if %c in a; live-out out:i32 = %y; live-out sign:i1 = %c"""
    assert not is_unchanged(text.replace("if %c", ""), "reuse-loads")
    assert is_unchanged(text, "reuse-loads")


def scan(distance, counts="$n", steps="4", extra=""):
    return f"""counts {counts}; %x = load.i32 {at(0, "a", steps)} in a; %y = mul.i32 %x, 3
        %t = store.i32 {at(4 * distance, "a", steps)}, %y in a; {extra}"""


@pytest.mark.parametrize(("distance", "before", "left"), [(1, 4, 2), (2, 2, 1)])
def test_a_forwarded_store_takes_memory_off_the_recurrence(distance, before, left):
    graphs = (rewritten(scan(distance), passes) for passes in ("none", "forward-stores"))
    assert [bounds(dfg).rec_mii for dfg in graphs] == [before, left]


def test_forwarding_along_the_rows_of_a_nest():
    dfg = rewritten(scan(2, "3, $n", "8, 4"), "forward-stores")
    product = dfg.by_name["y"].operands[0]
    assert (dfg.by_name[product.source].opcode.name, product.distance) == ("select", 2)


def test_forwarding_within_an_iteration():
    text = scan(0, extra=f"%z = load.i32 {at(0)} in a; live-out out:i32 = %z")
    assert count(rewritten(text, "forward-stores"), "load") == 1


def test_a_store_that_may_come_between_stops_forwarding():
    other = "%i = and.i32 %y, 7; %p = getelementptr.i32.ptr $a, %i, 4; %v = store.i32 %p, 0 in a"
    assert not is_unchanged(scan(1), "forward-stores")
    assert is_unchanged(scan(1, extra=other), "forward-stores")


HISTOGRAM = f"""counts $n; %x = load.i8 {at(0, "b", "1")} in b; %i = and.i8 %x, 3
    %p = getelementptr.i8.ptr $a, %i, 4; %old = load.i32 %p in a; %y = add.i32 %old, $s
    %t = store.i32 %p, %y in a; live-out out:i32 = %y"""


@pytest.mark.parametrize("window", [1, 2, 3])
def test_a_histogram_bypasses_memory(window):
    dfg = rewritten(HISTOGRAM, f"bypass-stores(window={window})", trips=(1, 2, 40))
    assert bounds(dfg).rec_mii == (3 if window == 1 else 2)


def test_bins_that_overlap_are_not_bypassed():
    assert not is_unchanged(HISTOGRAM, "bypass-stores")
    assert is_unchanged(HISTOGRAM.replace("%i, 4", "%i, 2"), "bypass-stores")


@pytest.mark.parametrize(("type", "size", "left"), [("i32", 4, 2), ("i16", 2, 1), ("i8", 1, 1)])
def test_neighbours_move_in_one_access(type, size, left):
    text = f"""counts 8; %x = load.{type} {at(0, "a", size)} in a; %y = mul.{type} %x, %x
        %t = store.{type} {at(0, "b", size)}, %y in b"""
    dfg = rewritten(text, "unroll(factor=4),widen-accesses")
    assert (count(dfg, "load"), count(dfg, "store")) == (left, left)


def test_pairs_widen_at_any_trip_count():
    text = f"counts $n; %x = load.f32 {at(-512)} in a; %t = store.f32 {at(0, 'b')}, %x in b"
    dfg = rewritten(text, "unroll(factor=5,paired=true),widen-accesses", trips=range(1, 12))
    assert (count(dfg, "load"), count(dfg, "store")) == (3, 3)


def test_a_load_does_not_move_above_a_store_of_its_element():
    text = scan(1, steps="8", extra=f"%z = load.i32 {at(4, 'a', 8)} in a; live-out out:i32 = %z")
    elsewhere = text.replace(f"{at(4, 'a', 8)}, %y in a", f"{at(4, 'b', 8)}, %y in b")
    assert not is_unchanged(elsewhere, "widen-accesses")
    assert is_unchanged(text, "widen-accesses")


def test_nothing_is_widened_past_the_datapath():
    assert not is_unchanged(stencil(), "widen-accesses")
    assert is_unchanged(stencil(), "widen-accesses", "hetero4x4")


CARRIED = f"""counts 3, $n; %first = load.i32 {at(0, "a", "64, 0")} in a
    %start = nest.first.i64 1
    %x = select.i32 %start, %first, %next@1[0]; %next = load.i32 {at(4, "a", "64, 4")} in a
    %y = sub.i32 %next, %x; %t = store.i32 {at(0, "b", "64, 4")}, %y in b"""


def test_a_value_that_the_compiler_carries_along_a_row_is_loaded_again():
    dfg = rewritten(CARRIED, "reload,reuse-loads")
    assert (count(dfg, "load"), count(dfg, "select")) == (1, 0)
    assert is_unchanged(CARRIED.replace("$b", "$a").replace("in b", "in a"), "reload")
