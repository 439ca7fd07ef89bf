from dataclasses import replace

import pytest

from cgra.errors import UnsupportedError
from cgra.lower.lowering import lower
from cgra.lower.verdicts import verdicts
from tests.support.graphs import fabric, graph
from tests.support.lowering import parsed

STRICT = replace(
    fabric("stream8x8", ops={"div": {"at": "none"}}),
    conditionals=False,
    carried_dependences=False,
    stream_depth=2,
    width=32,
)
LOADED = "counts $n; %x = load counter.ptr($a, 4) in a; "


def violations(dfg, model=STRICT):
    return {each.check: each.reason for each in verdicts(dfg, model) if not each.passed}


@pytest.mark.parametrize(
    ("text", "check", "reason"),
    [
        (LOADED + "%c = icmp.eq %x, 0; %y = store $b, 1 if %c in b", "control flow", "conditional"),
        (LOADED + "%y = icmp.eq %x, 0; exit %y", "control flow", "ends on a test"),
        (LOADED + "%y = store %x, 0 in b", "affine access", "store in 'b' whose index"),
        ("counts 2, 2, 2; %y = store $a, 1 in a", "depth", "stream_depth=3"),
        (LOADED + "%y = add %y@1[0], %x; live-out r:i32 = %y", "dependences", "earlier iteration"),
        (LOADED + "%y = store counter.ptr((add.ptr $a, 4), 4), %x in a", "dependences", "memory"),
        (LOADED + "%y = store $b, counter.i32(0, 1) in b", "dependences", "counter as data"),
        ("counts 2; %y = sitofp.i32.f64 $s; live-out r:f64 = %y", "width", "64-bit"),
        (LOADED + "%y = udiv %x, $s; live-out r:i32 = %y", "ops", "'udiv'"),
    ],
)  # fmt: skip
def test_each_violation_is_under_its_own_check(text, check, reason):
    dfg = parsed(text)
    dfg = replace(dfg, nodes=tuple(replace(node, place=f"f.c:{node.name}") for node in dfg.nodes))
    found = violations(dfg)
    assert list(found) == [check]
    assert found[check].startswith("test:" if check == "depth" else "f.c:")
    assert reason in found[check]
    with pytest.raises(UnsupportedError) as refusal:
        lower(dfg, STRICT)
    assert str(refusal.value) == found[check]


def test_one_violation_hides_no_other():
    text = "counts 2; %x = load.i64 $a in a; %y = udiv.i64 %y@1[9], %x; live-out r:i64 = %y"
    assert list(violations(parsed(text))) == ["dependences", "width", "ops"]


def test_a_search_has_no_count_for_the_generators():
    dfg = parsed("%x = load counter.ptr($a, 4) in a; %c = icmp.eq %x, 0; exit %c")
    assert "no trip count" in violations(dfg, fabric("stream8x8"))["affine access"]


def test_only_the_checks_that_apply_are_listed():
    dfg = parsed(LOADED + "%y = store counter.ptr($a, 4), %x in a")
    assert [tuple(each) for each in verdicts(dfg, fabric())] == [
        (check, True, "") for check in ("control flow", "dependences", "width", "ops")
    ]
    assert not violations(dfg)
    assert list(violations(graph("a:load, d:udiv a a"))) == ["ops"]
