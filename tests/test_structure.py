"""The shape of the source that lets a newcomer find things."""

import ast
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import pytest

ROOT = Path(__file__).parent.parent
MOST_MODULES = 20


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    name = ".".join(parts if parts[0] == "cgra" else ("cgra", *parts))
    return name.removesuffix(".__init__")


PATHS = [path for top in ("cgra", "mapper", "models", "sim") for path in (ROOT / top).rglob("*.py")]
MODULES = {module_name(path): path for path in PATHS}


def imported_modules(node):
    """Inside functions too, but not those that only a type checker reads."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        for alias in node.names:
            whole = f"{node.module}.{alias.name}"
            yield whole if whole in MODULES else node.module
    for child in ast.iter_child_nodes(node):
        yield from imported_modules(child)


@pytest.fixture(scope="module")
def source():
    """The syntax trees are not kept: they would double a worker's memory, and so a fork's time."""
    classes = []
    imports = []
    for module, path in MODULES.items():
        tree = ast.parse(path.read_bytes())
        imports += [(module, other) for other in imported_modules(tree)]
        classes += [
            (module, node.name, ast.get_docstring(node))
            for node in tree.body
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
        ]
    return SimpleNamespace(public_classes=classes, imports=imports)


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in PATHS if path.stem != "__init__")
    assert [folder for folder, count in counts.items() if count > MOST_MODULES] == []


def test_a_public_class_name_means_one_thing(source):
    homes = defaultdict(list)
    for module, name, _ in source.public_classes:
        homes[name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_a_public_class_says_first_what_it_is(source):
    """A docstring that opens with a name in backticks is about a field."""
    texts = {f"{module}.{name}": text for module, name, text in source.public_classes}
    assert [name for name, text in texts.items() if not text or text.startswith("`")] == []


def test_imports_make_no_circle(source):
    groups = nx.strongly_connected_components(nx.DiGraph(source.imports))
    assert [sorted(group) for group in groups if len(group) > 1] == []
