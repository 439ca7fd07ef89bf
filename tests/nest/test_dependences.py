"""The tree that is read from a nest, and the directions of its dependences."""

from dataclasses import replace

import pytest

from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.nest.dependences import carried_dependences
from cgra.nest.notes import ScheduleNotes
from cgra.nest.schedule import UnoptimisedCopy, nests_of
from cgra.nest.symbols import symbol
from cgra.nest.tree import loops_in

SQUARE = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)"
# Each nest, and the dependences that its outermost loop carries, as source, sink and directions.
NESTS = {
    f"{SQUARE} a[i][j] = a[i][j] + b[j][i];": set(),
    f"{SQUARE} a[i][j] = a[i - 1][j + 1];": {"store load <>"},
    f"{SQUARE} a[i][j] = a[i + 1][j];": {"load store <="},
    f"{SQUARE} p[i * m + j] = p[(i - 1) * m + j - 1];": {"store load <<"},
    f"{SQUARE} p[j] += 1;": {"load store <=", "store load <=", "store store <="},
    f"{SQUARE} a[i][j] = a[j][i];": {"store load <>", "load store <>"},
    f"{SQUARE} a[i][j] = a[i - 1][j] + a[j + n][j];": {"store load <="},
    # The stores stay below the diagonal, and the loads above it.
    "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[i][j] = a[j][i];": set(),
    "for (int i = 0; i < n; i++) p[2 * i] = p[2 * i + 3];": set(),
    "for (int i = 0; i < n; i++) p[i] = p[i + n];": set(),
    "for (int i = 0; i < n; i++) p[i] = p[i + m];": {"store load <", "load store <"},
    "for (int i = n; i > 0; i--) p[i] = p[i + 1];": {"store load <"},
    "for (int i = 0; i < n; i++) p[i] = ((char *)p)[4 * i + 7];": {"load store <"},
    "for (int i = 0; i < n; i++) p[i * i] = 1;": {"store store <"},
    "for (int i = 1; i < n; i++) { for (int j = 0; j < m; j++) a[i][j] = b[i - 1][j];"
    " for (int j = 0; j < m; j++) b[i][j] = 2; }": {"store load <"},
}


@pytest.fixture(scope="module")
def nests(tmp_path_factory):
    path = tmp_path_factory.mktemp("nests") / "all.c"
    head = "void f(int a[][99], int b[][99], int *p, int n, int m) {"
    path.write_text("\n".join([head, *NESTS, "}"]))
    cfg = UnoptimisedCopy(compile_kernel(Source(path))).cfg
    found = nests_of(cfg, (), ScheduleNotes(cfg, ()), joins_siblings=False)
    return dict(zip(NESTS, (nest for _, nest in found), strict=True))


def described(nest):
    def kind(site):
        return "store" if site.access.writes else "load"

    found = carried_dependences(nest, (), loops_in(nest.body)[0])
    return {f"{kind(each.source)} {kind(each.sink)} {each.directions}" for each in found}


@pytest.mark.parametrize("text", NESTS)
def test_directions_are_exact(nests, text):
    nest = nests[text]
    assert described(replace(nest, by_rows=frozenset(nest.row_conditions))) == NESTS[text]


def test_rows_are_not_taken_on_trust(nests):
    """With n above 99, row i runs on into row i + 1."""
    assert "store store <>" in described(nests[next(iter(NESTS))])


def test_a_triangle_has_the_outer_index_in_its_bound(nests):
    outer, inner = loops_in(next(n for text, n in nests.items() if "j < i" in text).body)
    assert (outer.stop, outer.level) == (symbol("%n"), 2)
    assert (inner.stop, inner.level) == (symbol(outer.index), 1)
