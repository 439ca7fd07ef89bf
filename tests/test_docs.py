"""Each page of the docs runs from top to bottom in a fresh folder with the bundled examples.

A fence with `title="name"` is written to that file. A `console` fence runs its `$` lines, whose
output must have the lines below them, with `...` for anything. `python` fences share a namespace.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cgra import limits
from tests.support.mlir import use_mlir

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@each_page
def test_examples_run(page, tmp_path, monkeypatch, real_default):
    if page.stem == "mlir":
        use_mlir(monkeypatch)
    for examples in ("configs", "sweeps"):
        shutil.copytree(ROOT / examples, tmp_path / examples)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {"__name__": "__main__"}
    for language, title, body in FENCE.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body)
        elif language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        elif language == "console":
            for step in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                run_command(*step.split("\n"))


def run_command(command, *expected):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    stated = re.search(r"# exit (\d+)$", command)
    assert done.returncode == (int(stated[1]) if stated else 0), f"{command}\n{done.stdout}"
    assert not missing(expected, done.stdout), f"{command}\n{done.stdout}"


def missing(lines, output):
    """The first piece of the lines that does not follow the others in the output."""
    rest = " ".join(output.split())
    for piece in (" ".join(piece.split()) for line in lines for piece in line.split("...")):
        if piece not in rest:
            return piece
        rest = rest[rest.index(piece) + len(piece) :]
    return None


def test_output_is_compared_in_order():
    assert missing(["a  ... c", "d"], "a b\nc d") is None
    assert missing(["d", "c"], "a b\nc d") == "c"


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_page_of_limits_is_current():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text())
    units = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30}
    stated = {f"MAX_{name}": int(n.replace(",", "")) * units[unit] for n, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
