"""Tiling where it is legal and where it is not, run on the CPU."""

import random

import pytest

from cgra.nest.transform.step import Surroundings
from tests.support.random_nests import random_nests
from tests.support.schedules import notes_of, on_cpu, program

ROWS = "for (int i = 1; i < n; i++)"
COLUMNS = "for (int j = 2; j < m; j++)"
DEPTH = "for (int k = 0; k < 7; k++)"
# Odd sizes, less than a tile, empty loops, and arguments that overlap.
CALLS = [f"kernel(x, y, {n}, {m})" for n, m in ((13, 11), (7, 5), (2, 3), (0, 5), (5, 0), (-3, -1))]
CALLS += ["kernel(x, x, 9, 8)", "kernel(x + 1, x, 9, 8)"]
PRODUCT = f"{ROWS} {COLUMNS} {{ int s = i; {DEPTH} s = s / 2 + a[i][k] * b[k][j]; g[i][j] = s; }}"

LEGAL = [
    ("tile(4)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j - 1] + a[i][j - 1] + b[j][i];"),
    # The dependence leads three rows on, and so out of the tile.
    ("tile(3,2)", f"{ROWS} {COLUMNS} a[i + 3][j] = a[i][j + 1] + 1;"),
    ("tile(0,3)", f"{ROWS} {{ int s = b[i][4]; {COLUMNS} a[i][j] = a[i - 1][j] + s; }}"),
    ("tile(2,3)", f"{ROWS} {{ a[i][2] = i; {COLUMNS} a[i][j] += b[i][j]; b[i][3] = a[i][4]; }}"),
    ("tile(3,2)", f"{ROWS} for (int j = i - 1; j <= m; j += 2) a[i][j] += b[j][i];"),
    ("tile(2,3)", "for (int i = n; i > 0; i--) for (int j = i; j > 0; j--) a[i][j] ^= b[j][0];"),
    ("tile(2,3)", "for (int i = 0; i < 8; i++) for (int j = 0; j < 9; j++) a[i][j] ^= b[j][i];"),
    ("tile(2,3,4,level=3)", PRODUCT),
    ("tile(2,3,level=3)", PRODUCT),
    (
        "tile(0,4)",
        f"{ROWS} {{ int s = 1; {COLUMNS} s ^= s / 2 + b[i][j]; a[i][0] = s; g[i][0] = -s; }}",
    ),
    ("unroll-and-jam(2,level=3),unroll-and-jam(3),tile(2,2,4,level=3)", PRODUCT),
    ("tile(4,4,4,level=3),interchange(level=2)", PRODUCT),
    ("tile(4,5,4,level=3),unroll-and-jam(3,level=3),unroll-and-jam(2)", PRODUCT),
    ("interchange,tile(3)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j] + b[j][i];"),
    ("skew(2),tile(3)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] ^ a[i][j - 1] + b[i][j];"),
]
FORBIDDEN = [
    ("tile(4,2)", f"{ROWS} {COLUMNS} a[i][j] = a[i - 1][j + 1] + 1;", "(<, >)"),
    ("tile(4,2)", f"{ROWS} {{ int s = a[i][2]; {COLUMNS} a[i][j] += s; }}", "(<)"),
    ("tile(4,2)", f"{ROWS} {{ a[i][0] = a[i - 1][3]; {COLUMNS} a[i][j] += j; }}", "(<)"),
]
OTHER_SHAPES = [
    ("tile(2)", f"{ROWS} {COLUMNS} t ^= t / 2 + a[i][j];", "needs 't' from the one before"),
    ("tile(2)", f"{ROWS} {{ int s = 0; {COLUMNS} s += b[i][j]; a[i][0] += s; }}", "needs 's'"),
    ("tile(2)", f"{ROWS} {{ int s = 0; {COLUMNS} s += a[j][2]; a[i][2] = s; }}", "needs 's'"),
    ("tile(2)", f"{ROWS} {{ int s = a[i][0]; a[i][0] = 0; {COLUMNS} b[i][j] = s; }}", "hands"),
    ("tile(2)", f"{ROWS} if (a[i][0] & 1) {COLUMNS} b[i][j]++;", "always runs"),
    ("tile(8)", f"{ROWS} {DEPTH} b[i][k]++;", "longer than its tile"),
    ("tile(8,0)", f"{ROWS} {COLUMNS} b[i][j]++;", "would change no order"),
    ("tile(2,2,2)", f"{ROWS} {COLUMNS} b[i][j]++;", "there are more sizes"),
]


@pytest.mark.parametrize(("passes", "body"), LEGAL)
def test_legal_tiles_keep_the_results(write, passes, body):
    kernel, difference = on_cpu(write("k.c", program(body, CALLS)), passes)
    steps = passes.count("),") + passes.count("e,") + 1
    kept = [note for note in notes_of(kernel) if note.startswith("kept ") and "tile" in note]
    assert any(note.count("),") + note.count("e,") + 1 == steps for note in kept), notes_of(kernel)
    assert difference is None


@pytest.mark.parametrize(("passes", "body", "direction"), FORBIDDEN)
def test_a_dependence_forbids_tiles_that_would_be_wrong(
    write, monkeypatch, passes, body, direction
):
    path = write("k.c", program(body))
    kernel, _ = on_cpu(path, passes)
    assert not kernel.scheduled_ir
    assert any(note.endswith(f"with direction {direction}") for note in notes_of(kernel))
    monkeypatch.setattr(Surroundings, "require_order", lambda *args, **options: None)
    assert on_cpu(write("unchecked.c", program(body)), passes)[1] is not None


@pytest.mark.parametrize(("passes", "body", "reason"), OTHER_SHAPES)
def test_it_says_why_it_does_not_apply(write, passes, body, reason):
    kernel, _ = on_cpu(write("k.c", program(body)), passes)
    assert not kernel.scheduled_ir
    assert any(reason in note for note in notes_of(kernel)), notes_of(kernel)


@pytest.mark.parametrize("seed", range(4))
def test_random_nests_keep_their_results(write, seed):
    rng = random.Random(seed)
    sizes = [rng.randint(0, 3), rng.randint(1, 3), rng.randint(1, 3)]
    passes = "tile({},{},{},level=3),tile({},{})".format(*sizes, *sizes[1:])
    assert on_cpu(write("k.c", random_nests(rng)), passes)[1] is None
