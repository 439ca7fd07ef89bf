from importlib import metadata
from pathlib import Path

import pytest

from cgra.errors import CheckError, InputError
from cgra.passes.pipeline import describe_passes, pass_settings
from tests.support.lowering import case
from tests.support.pipelines import draft_of

SUM = "counts $n; %x = load.i32 counter.ptr($a, 4) in a; %y = add.i32 %y@1[0], %x"
SUM += "; live-out out:i32 = %y"


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("cse,balance-tree,unroll(factor=2)", "cse,balance-tree,unroll(factor=2)"),
        (
            " CSE ,\r\n Balance_Tree\n, unroll ( Factor = '4' ),",
            "cse,balance-tree,unroll(factor=4)",
        ),
        ("unroll", "unroll(factor=2)"),
        ("unroll(3, paired=True)", "unroll(factor=3,paired=true)"),
        ("try(cse, reuse-loads(reach=2))", "try(cse),try(reuse-loads(reach=2))"),
        ("default,flatten", "fold,cse,dce,try(reduce-strength),try(fuse),flatten"),
        ("", "none"),
        ("None", "none"),
        (" AUTO ", "auto"),
        (None, "fold,cse,dce,try(reduce-strength),try(fuse)"),
    ],
)
def test_text(text, canonical):
    assert pass_settings(text).text == pass_settings(canonical).text == canonical


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("balance", "there is no pass 'balance'\n  did you mean 'balance-tree'?"),
        ("cse dce", "put commas between passes: cse,dce"),
        ("unroll(factr=2)", "'unroll' has no option 'factr'\n  did you mean 'factor'?"),
        ("cse(3)", "'cse' has no option '3'\n  it takes none"),
        ("unroll(factor=0)", "unroll(factor=0): input should be greater than or equal to 1"),
        ("unroll(factor=100000)", "less than or equal to 256"),
        ("unroll(factor=two)", "unroll(factor=two): input should be a valid integer"),
        ("unroll(factor=auto)", "--unroll auto"),
        ("unroll(2,factor=3)", "is given 'factor' twice"),
        ("unroll(2", "do not pair up"),
        ("cse),dce(", "do not pair up"),
        ("unroll=2", "cannot read 'unroll=2'"),
        ("cse,auto", "must stand alone"),
        ("try()", "must hold passes"),
        ("try(" * 5000 + "cse" + ")" * 5000, "no other 'try'"),
        ("cse," * 1001, "more than the limit"),
        ("try(" + "cse," * 1001 + ")", "more than the limit"),
        ("missing.py:Pass", "cannot read missing.py"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes(text, message):
    with pytest.raises(InputError) as raised:
        pass_settings(text)
    assert message in str(raised.value)
    assert len(str(raised.value)) < 400


def test_every_pass_is_in_the_manual():
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "passes.md").read_text() + (docs / "nests.md").read_text()
    assert all(f"| `{name}" in manual for name in describe_passes())


PLUGINS = """
from dataclasses import dataclass, replace

@dataclass(frozen=True)
class Probe:
    scale: int = 1
    def run(self, dfg, context):
        step = context.affine.flat_step(context.affine.form(dfg.nodes[0].operands[0])).constant
        seen = step * self.scale, context.bounds.lower, context.fabric.rows, len(context.orders)
        return replace(dfg, nodes=[replace(node, place=str(seen)) for node in dfg.nodes])

def reverses(dfg, context):
    return replace(dfg, nodes=dfg.nodes[::-1])

def drops_result(dfg, context):
    return replace(dfg, live_outs=())

def lists(dfg, context):
    return replace(dfg, nodes=[replace(n, operands=list(n.operands)) for n in dfg.nodes])

def forgets(dfg, context):
    pass

def crashes(dfg, context):
    return 1 / 0

class Plain:
    pass
"""


def build(text):
    return draft_of(case(SUM).dfg, text)


def test_a_plugin_has_options_and_sees_the_analyses_and_the_model(write):
    write("my.py", PLUGINS)
    draft = build("cse,my.py:Probe(scale=3)")
    assert draft.dfg.nodes[0].place == "(12, 1, 4, 0)"
    assert [stage.name for stage in draft.stages] == ["source", "prepare", "my.py:Probe(scale=3)"]


def test_a_plugin_from_an_entry_point(write, monkeypatch):
    write("site/their_passes.py", PLUGINS)
    write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    points = "[cgra.passes]\nprobe = their_passes:Probe\nlost = their_passes:Lost\n"
    write("site/theirs-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(Path("site").resolve())
    assert "probe" in metadata.entry_points(group="cgra.passes").names
    assert describe_passes()["probe"] == "Plugin their_passes:Probe."
    assert build("probe(2)").dfg.nodes[0].place == "(8, 1, 4, 0)"
    with pytest.raises(InputError, match="plugin 'lost' failed to load"):
        build("lost")


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        (
            "reverses",
            CheckError,
            "pass 'my.py:reverses' left a broken graph: .* does not come after",
        ),
        ("drops_result", CheckError, "live-outs or arrays changed"),
        ("lists", CheckError, "made of tuples"),
        ("forgets", InputError, "pass 'my.py:forgets' returned NoneType"),
        ("crashes", InputError, r"raised ZeroDivisionError at my.py:\d+: division by zero"),
        ("Plain", InputError, "is not a pass"),
        ("Probe(scale=big)", InputError, "valid integer"),
    ],
)
def test_a_faulty_plugin_is_named(write, name, error, message):
    write("my.py", PLUGINS)
    with pytest.raises(error, match=message):
        build(f"my.py:{name},cse")
