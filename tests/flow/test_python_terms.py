"""What a Python program is told speaks of no option or command of the command line."""

import ast
import re
from pathlib import Path

import pytest

import cgra
from cgra.api.python_terms import in_python_terms

ROOT = Path(__file__).parents[2]
COMMAND_LINE = re.compile(r"(?<![\w-])(--[a-z]|-O\d)|`cgra [a-z]")
# No public function of Python reaches these.
COMMAND_LINE_ONLY = ("cgra/cli/", "cgra/flow/hardware/", "cgra/flow/debug/tracing.py")
COMMAND_LINE_ONLY += ("cgra/flow/formats/log_writer.py", "cgra/api/python_terms.py")
OTHER_TOOLS = re.compile(r"compile it with --target=|`clang |`conda |^--[a-z]+: ")


def sentences(path):
    """Its strings that have a space, with an `x` for each value in them, but no docstring."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {id(v) for node in nodes if isinstance(node, ast.JoinedStr) for v in node.values}
    for node in (node for node in nodes if id(node) not in skipped):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        if isinstance(node, ast.JoinedStr | ast.Constant):
            values = (part.value for part in parts)
            text = "".join(value if isinstance(value, str) else "x" for value in values)
            if " " in text:
                yield text


def test_every_option_and_command_in_the_source_has_a_rule():
    paths = (p for top in ("cgra", "mapper", "models", "sim") for p in (ROOT / top).rglob("*.py"))
    texts = [
        text
        for path in paths
        if not path.relative_to(ROOT).as_posix().startswith(COMMAND_LINE_ONLY)
        and COMMAND_LINE.search(path.read_text())
        for text in sentences(path)
        if COMMAND_LINE.search(text) and not OTHER_TOOLS.search(text)
    ]
    assert "x, or widen the model:  --set model.width=64" in texts
    assert [text for text in texts if COMMAND_LINE.search(in_python_terms(text))] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("; --set model.memory.size=64 would do", '; settings={"model.memory.size": 64} would do'),
        ("give --unroll auto", 'give settings={"unroll": "auto"}'),
        ("such as --model stream8x8", 'such as model="stream8x8"'),
        ("add `a: 1`; `cgra init` writes them all", "add `a: 1`"),
        ("map it again with `cgra map`", "map it again with `cgra.map`"),
        ("gemm-O2.c:3: i--set", "gemm-O2.c:3: i--set"),
    ],
)
def test_the_rules(text, expected):
    assert in_python_terms(text) == expected


def test_a_loops_reason_gives_settings_that_work():
    kernel = "void f(int *a) { for (int i = 0; i < 16; i++) if (a[i] > 3) a[i] = 0; }"
    model = cgra.model(conditionals=False)
    result = cgra.map(kernel, model=model)
    assert result.reason.endswith('settings={"model.conditionals": True}')
    assert "--set" not in result._repr_html_() + result.loops[0].explanation
    assert cgra.map(kernel, model=model, settings={"model.conditionals": True}).status == "mapped"


def test_errors_of_any_public_function_are_rewritten(write):
    with pytest.raises(cgra.InputError, match=r"in the config or with function=$"):
        cgra.graphs("void f(void) {} void g(void) {}")
    with pytest.raises(cgra.InputError, match=r"^workers= sizes the local cluster"):
        cgra.run_sweep(write("s.yaml", "runs: []"), "out", workers=0)
