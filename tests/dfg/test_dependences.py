import random
from dataclasses import replace
from itertools import permutations, product

import networkx as nx
import pytest

from cgra.dfg.analysis.affine import Affine
from cgra.dfg.analysis.dependences import Dependences, is_access, orders
from cgra.dfg.graph import Node, Operand
from cgra.dfg.interpret import interpret
from cgra.dfg.ops.table import opcode
from cgra.dfg.scalars import scalar_value
from cgra.dfg.types import size
from cgra.errors import UnsupportedError
from tests.support.lowering import parsed
from tests.support.random_dfg import random_case


def at(offset, *steps):
    return f"counter.ptr((add.ptr $a, {offset}), {', '.join(map(str, steps))})"


def pair(counts, load, store, array="a"):
    return parsed(f"counts {counts}; %x = load {load} in a; %y = store {store}, 0 in {array}")


def listed(found):
    return sorted((order.before, order.after, order.distance) for order in found)


@pytest.mark.parametrize(
    ("counts", "load", "store", "expected"),
    [
        ("$n", at(0, 4), at(0, 4), [("x", "y", 0)]),
        ("$n", at(0, 4), at(12, 4), [("y", "x", 3)]),
        ("$n", at(8, 4), at(0, 4), [("x", "y", 2)]),
        ("$n", at(0, -4), at(-8, -4), [("y", "x", 2)]),
        ("$n", at(0, 4), at(400, 4), [("y", "x", 100)]),
        ("100", at(0, 4), at(400, 4), []),
        ("$n", at(0, 8), at(4, 8), []),
        ("$n", at(0, 4), at(2, 4), [("x", "y", 0), ("y", "x", 1)]),
        ("$n", at(0, 0), at(0, 0), [("x", "y", 0), ("y", "x", 1)]),
        ("$n", at(0, 4), at(8, 8), [("y", "x", 2)]),
        ("$n", at(0, 4), at("(mul.i64 $n, 4)", 0), []),
        ("$n", at(0, 4), at("$k", 4), [("x", "y", 0), ("y", "x", 1)]),
        ("$n", at(0, "$k"), at(0, "$k"), [("x", "y", 0), ("y", "x", 1)]),
        ("4, 5", at(0, 40, 4), at(40, 40, 4), [("y", "x", 5)]),
        ("40, 5", at(0, 4, 160), at(0, 4, 160), [("x", "y", 0)]),
        ("$n, $k", at(0, "(mul.i64 $k, 4)", 4), at(0, "(mul.i64 $k, 4)", 4), [("x", "y", 0)]),
    ],
)
def test_distances(counts, load, store, expected):
    found = [each for each in listed(orders(pair(counts, load, store))) if each[2] != 64]
    assert found == expected


def test_separate_arrays_have_no_order():
    assert not orders(pair("$n", at(0, 4), "$b", array="b"))


def test_orders_that_data_or_other_orders_imply_are_left_out():
    dfg = parsed(
        "counts $n; %p = load.ptr $b in b; %x = load %p in a; %y = store %p, %x in a;"
        "%z = store %p, 1 in a"
    )
    assert listed(orders(dfg)) == [("y", "z", 0), ("z", "x", 1)]


def test_a_sum_in_memory_round_an_inner_loop_carries_nothing():
    dfg = parsed(
        "counts $n, $k; %first = nest.first.i64 1; %last = nest.last.i64 1;"
        f"%x = load {at(0, 4, 0)} if %first in a; %y = store {at(0, 4, 0)}, %x if %last in a"
    )
    assert not orders(dfg)


def test_rows_of_a_matrix_are_a_row_apart_if_the_launch_sees_no_overflow():
    dfg = pair("$n", at(0, 4), at("(mul.i64 $k, 240)", 4))
    dependences = Dependences(dfg, checks=True)
    assert listed(dependences.orders()) == [("x", "y", 0), ("y", "x", 60)]
    (test,) = dependences.assumptions
    assert scalar_value(test, {"k": 2**64 - 3})
    assert not scalar_value(test, {"k": pow(15, -1, 2**64)})
    assert listed(orders(dfg)) == [("x", "y", 0), ("y", "x", 4)]


def test_hope_is_checked_at_launch():
    dependences = Dependences(pair("8", at(0, 4), at("$k", 4)), True, range(1, 9))
    assert listed(dependences.orders()) == [("x", "y", 0)]
    holds = [
        all(scalar_value(test, {"a": 4096, "k": k % 2**64}) for test in dependences.assumptions)
        for k in (0, 32, -32, 28, -4)
    ]
    # At -4 the second access trails the first, and their order within an iteration covers that.
    assert holds == [True, True, True, False, True]


def meetings(case):
    """The least distance of each pair that did touch the same bytes, predicates aside."""
    accesses = list(filter(is_access, case.dfg.nodes))
    probes = [Node(f"{n.name}.at", opcode("mov", "ptr"), n.operands[:1]) for n in accesses]
    dfg = replace(case.dfg, nodes=(*case.dfg.nodes, *probes))
    values = interpret(dfg, case.live_ins, case.segments(), record=True).values
    for a, b in permutations(accesses, 2):
        least = int(accesses.index(a) > accesses.index(b))
        addresses = product(enumerate(values[f"{a.name}.at"]), enumerate(values[f"{b.name}.at"]))
        window = range(1 - size(b.opcode.on), size(a.opcode.on))
        distances = [j - i for (i, p), (j, q) in addresses if j - i >= least and q - p in window]
        if distances and "store" in (a.opcode.name, b.opcode.name):
            yield a.name, b.name, min(distances)


@pytest.mark.parametrize("speculative", [False, True])
def test_accesses_that_meet_are_ordered(speculative):
    met = 0
    for seed in range(120):
        case = random_case(random.Random(seed), ops=12, plain=seed % 2)
        dependences = Dependences(case.dfg, True, range(1, 9 * speculative))
        found = dependences.orders() if speculative else orders(case.dfg)
        if all(scalar_value(test, case.live_ins) for test in dependences.assumptions):
            links = listed(found) + [(e.source, e.target, e.distance) for e in case.dfg.edges()]
            graph = nx.MultiDiGraph([(a, b, {"weight": distance}) for a, b, distance in links])
            for a, b, distance in meetings(case):
                assert nx.dijkstra_path_length(graph, a, b) <= distance, (seed, a, b)
                met += 1
    assert met > 30


def test_only_accesses_to_a_written_array_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr("cgra.dfg.analysis.dependences.MAX_ACCESS_PAIRS", 9)
    loads = "".join(f"%x{k} = load {at(4 * k, 4)} in a;" for k in range(10))
    assert not orders(parsed(f"counts $n; {loads} %y = store $b, 0 in b"))
    with pytest.raises(UnsupportedError, match="more than 9 pairs"):
        orders(parsed(f"counts $n; {loads} %y = store $a, 0 in a"))


def test_pairs_with_one_gap_share_their_check_at_launch():
    """A butterfly of radix 8 has 56 ordered pairs of different legs, and 14 gaps."""
    legs = [at(f"(mul.i64 $k, {leg})", "(sext.i32.i64 $s)") for leg in range(8)]
    loads = [f"%x{leg} = load {address} in a" for leg, address in enumerate(legs)]
    stores = [f"%y{leg} = store {address}, 0 in a" for leg, address in enumerate(legs)]
    dfg = parsed("; ".join(["counts $n", *loads, *stores]))
    dependences = Dependences(dfg, checks=True, speculated=range(64))
    assert not any(order.distance for order in dependences.orders())
    assert len(dependences.assumptions) <= 14 + 1

    def holds(half, step):
        values = {"a": 4096, "n": 5, "k": half, "s": step}
        return all(scalar_value(each, values) for each in dependences.assumptions)

    assert holds(half=4, step=32)
    assert holds(half=20, step=4)
    assert not holds(half=4, step=28)
    assert not holds(half=16, step=4)


@pytest.mark.parametrize(("start", "is_sound"), [(5, True), (2**32 - 3, False)])
def test_unsigned_indices_show_their_gap_unless_they_wrap(start, is_sound):
    dfg = parsed(
        "counts $n; %i = add.i32 counter.i32($s, 1), 0; %j = add.i32 %i, $s;"
        "%p = zext.i32.i64 %i; %q = zext.i32.i64 %j"
    )
    affine = Affine(dfg, speculative=True)
    gap = affine.form(Operand("q")) - affine.form(Operand("p"))
    assert gap == affine.form(Operand(dfg.live_ins[-1]))
    holds = [scalar_value(each, {"n": 8, "s": start}) for each in affine.needs(Operand("q"))]
    assert all(holds) == is_sound
