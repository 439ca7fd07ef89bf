"""Custom ops whose body the model gives, and bodies that read a constant table."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.verilog import make, require

SQUASH = Path(__file__).parents[2] / "configs" / "squash.yaml"
UNIT = '__attribute__((annotate("cgra_custom_inst")))'
MULQ31 = "(a: i32, b: i32) trunc.i32(ashr(mul(sext.i64(a), sext.i64(b)), 31))"
TABLE = "static const int t[4] = {5, -9, 70000, 2};"
READ = "(k: i32) t: i32 = [5, -9, 70000, 2] t[and(k, 3)]"
WHOLE_RANGE = {"size": 12, "range": [-(2**30), 2**30]}


def config(folder, value, body, head="", **keys):
    """A loop that stores `value`, of a = x[i], b = y[i] and an argument g, on a model with `op`."""
    (folder / "k.c").write_text(
        f"{head}\nvoid k(const int *x, const int *y, int *z, int g) {{\n"
        f"  for (int i = 0; i < 12; i++) {{ int a = x[i], b = y[i]; z[i] = {value}; }}\n}}\n"
    )
    op = {"at": keys.pop("at", "all")} | ({"body": body} if body else {})
    contents = {
        "kernel": "k.c",
        "function": "k",
        "passes": "fold,cse,dce,fuse",
        "require": "all",
        "model": {"extends": "hycube4x4", "custom_ops": {"op": op}},
        "args": {"x": WHOLE_RANGE, "y": WHOLE_RANGE, "z": {"size": 12}, "g": -123456789},
    }
    (folder / "k.yaml").write_text(yaml.safe_dump(contents | keys))
    return folder / "k.yaml"


def uses(cli, path):
    done = cli("dfg", path)
    assert done.code == 0, done.err
    return done.out.count("= op.")


@pytest.mark.parametrize(
    ("value", "body", "count"),
    [
        ("(long long)a * b >> 31", MULQ31, 1),
        ("(int)((long long)a * g >> 31) / 3 + (int)(a * -77777LL >> 31) / 5", MULQ31, 2),
        ("(long long)a * b >> 30", MULQ31, 0),
        ("(unsigned long long)(unsigned)a * (unsigned)b >> 31", MULQ31, 0),
        ("(a ^ b) + ((a ^ b) >> 3)", "(p: i32, q: i32) d = xor(p, q) add(ashr(d, 3), d)", 1),
        ("(a ^ b) + ((a ^ g) >> 3)", "(p: i32, q: i32) d = xor(p, q) add(ashr(d, 3), d)", 0),
        ("a > b ? g : a", "(p: i32, q: i32, r: i32) select(icmp.sge(q, p), p, r)", 1),
        ("a > b ? g : a", "(p: i32, q: i32, r: i32) select(icmp.sgt(q, p), p, r)", 0),
        ("(a >> 4) * 8 - 3", "(p: i32) sub(and(ashr(p, 1), -8), 3)", 1),
        ("t[a & 3] + b", READ, 1),
        ("t[a & 3] + b", READ.replace("70000", "70001"), 0),
    ],
)
def test_plain_code_is_matched_by_its_structure(cli, tmp_path, value, body, count):
    path = config(tmp_path, value, body, TABLE)
    assert uses(cli, path) == count
    assert cli("run", path).code == 0


def test_a_table_that_may_change_is_not_matched(cli, tmp_path):
    assert uses(cli, config(tmp_path, "t[a & 3]", READ, "int t[4] = {5, -9, 70000, 2};")) == 0


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(
    "function",
    [
        f"{TABLE} {UNIT} int op(int k) {{ return t[k & 3]; }}",
        "static const signed char t[2][3] = {{1, -2, 92}, {34, 5, 6}};"
        f"{UNIT} int op(int k) {{ return t[k & 1][1 + (k >> 1 & 1)]; }}",
        "static const struct { short s; float f; } t[2] = {{-3, 0.1f}, {4, 2.5f}};"
        f"{UNIT} int op(int k) {{ union {{ float f; int i; }} u = {{t[k & 1].f}};"
        "  return t[k >> 1 & 1].s + u.i; }",
    ],
    ids=["plain", "rows", "structs"],
)
def test_an_annotated_function_reads_a_constant_table(cli, tmp_path, function, engine):
    path = config(tmp_path, "op(a) ^ op(g)", None, function, engine=engine)
    assert uses(cli, path) == 1
    done = cli("run", path)
    assert done.code == 0, done.err


def test_a_table_becomes_selects_where_no_pe_has_the_op(cli, tmp_path):
    function = f"{TABLE} {UNIT} int op(int k) {{ return t[k & 3]; }}"
    path = config(tmp_path, "op(a)", None, function, at="none")
    assert uses(cli, path) == 0
    assert cli("run", path).code == 0


def test_an_annotated_function_may_not_read_a_variable(cli, tmp_path):
    function = f"int t[4]; {UNIT} int op(int k) {{ return t[k & 3]; }}"
    done = cli("run", config(tmp_path, "op(a)", None, function))
    assert done.code == 3
    assert "uses memory other than a const table" in done.out + done.err


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        (MULQ31, 0, "match"),
        (MULQ31.replace("31", "30"), 1, "mismatch"),
        ("(a: i32) add(a, a)", 3, "'op' is (i32, i32) -> i32, and that of model"),
    ],
)
def test_the_reference_never_runs_the_models_body(cli, tmp_path, body, code, message):
    function = f"{UNIT} int op(int a, int b) {{ return (long long)a * b >> 31; }}"
    done = cli("run", config(tmp_path, "op(a, b)", body, function))
    assert done.code == code
    assert message in (done.out + done.err).lower()


def test_a_saved_mapping_keeps_its_tables(cli, tmp_path):
    saved = tmp_path / "saved.json"
    assert cli("map", config(tmp_path, "t[a & 3]", READ, TABLE), "-o", saved).code == 0
    assert "lookup" in saved.read_text()
    assert cli("run", tmp_path / "k.yaml", f"--set=mapper.use={saved}").code == 0


def test_area_follows_the_body_of_the_kernels_function(cli, tmp_path):
    def area(value):
        path = config(tmp_path, "op(a, b)", None, f"{UNIT} int op(int a, int b) {{ {value}; }}")
        return json.loads(cli("run", path, "--json").out)["area_gates_estimate"]

    assert area("return (long long)a * b >> 32") - area("return a ^ b") > 16 * 10_000


def test_one_verilog_serves_every_kernel(cli, tmp_path):
    texts = []
    for value in ("t[a & 3]", "a + b"):
        out = tmp_path / f"out{len(texts)}"
        assert cli("rtl", config(tmp_path, value, READ, TABLE), "--out", out).code == 0
        texts.append({path.name: path.read_text() for path in (out / "rtl").iterdir()})
    assert texts[0] == texts[1]
    assert any("64'h11170" in text for text in texts[1].values())


def test_an_op_with_no_body_is_left_out_of_the_verilog(cli, tmp_path):
    assert cli("rtl", config(tmp_path, "a + b", None), "--out", tmp_path / "out").code == 0
    text = "".join(path.read_text() for path in (tmp_path / "out" / "rtl").iterdir())
    assert "assign result = 0" not in text
    assert "Left out" in text


def test_bodies_run_in_icarus(cli, tmp_path):
    require("iverilog")
    options = ["--passes=fold,cse,dce,fuse", "--set=args.n=12", "--set=model.ops.float.at=none"]
    assert cli("dfg", SQUASH, *options).out.count("{") == 2
    done = cli("rtl", SQUASH, "--out", tmp_path / "out", *options)
    assert done.code == 0, done.err
    code, output = make(tmp_path / "out")
    assert code == 0, output
    assert "PASS: 1 launches" in output
