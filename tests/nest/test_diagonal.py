"""`interchange` on triangles whose rows end with work of their own."""

from random import Random

import pytest

from cgra.nest.transform.step import Surroundings
from tests.support.schedules import loops_run, notes_of, on_cpu, program

CALLS = [f"kernel(x, y, {n}, 0)" for n in (12, 7, 2, 1, 0, -3)] + ["kernel(x, x, 9, 0)"]
UP = "for (int i = 1; i < n; i++) { int j; for (j = 1; j < i; j++)"
DOWN = "for (int i = n; i > 0; i--) { int j; for (j = n; j > i; j--)"
FACTORISE = f"""{UP} {{
  for (int k = 1; k < j; k++) a[i][j] -= a[i][k] * a[j][k] & 63;
  a[i][j] ^= a[j][j]; }}
  for (int k = 1; k < i; k++) a[i][i] -= a[i][k] & 15; }}"""


@pytest.mark.parametrize(
    ("passes", "body"),
    [
        ("interchange(level=3),distribute(at=3,level=2),unroll-and-jam(3)", FACTORISE),
        ("interchange", f"{DOWN} a[i][0] -= b[i][j] * a[j][0] & 63; a[i][0] ^= j; }}"),
    ],
)
def test_a_solver_runs_by_columns(write, passes, body):
    path = write("k.c", program(body, CALLS))
    kernel, difference = on_cpu(path, passes)
    assert any(note.startswith("kept interchange") for note in notes_of(kernel))
    assert "transformed" in loops_run(path, kernel)
    assert difference is None


@pytest.mark.parametrize(
    "closing",
    [
        # The next row needs it before that row's column of the same number.
        "b[i][0] = i;",
        # The same, from a loop that `distribute` or the source gives the row's own index.
        "for (j = 1; j < i; j++) b[i][0] += j;",
    ],
)
def test_a_row_that_needs_an_earlier_diagonal_too_soon_forbids_it(write, monkeypatch, closing):
    path = write("k.c", program(f"{UP} a[i][j] += b[i - 1][0]; {closing} }}"))
    kernel, _ = on_cpu(path, "interchange")
    assert any(note.endswith("with direction (<, >)") for note in notes_of(kernel))
    monkeypatch.setattr(Surroundings, "require_order", lambda *_, **__: None)
    assert on_cpu(path, "interchange")[1] is not None


def random_solver(rng):
    def element(indices):
        row, column = (rng.choice([*indices, "0"]) for _ in range(2))
        return f"{rng.choice('aab')}[{row}][{column}{rng.choice(['', '', '', ' + 1'])}]"

    def update(target, indices):
        return f"{target} = ({target} * 3 + {element(indices)}) & 1023;"

    def work(target, indices):
        if rng.random() < 0.6:
            return update(target, indices)
        return f"for (int k = 0; k < {indices[-1]}; k++) {update(target, [*indices, 'k'])}"

    in_row = work(rng.choice(["a[i][j]", "a[i][j]", "a[i][0]", "a[j][i]"]), "ij")
    closing = work(rng.choice(["a[i][i]", "a[i][0]", "b[i][0]", "a[i][j]"]), "i")
    return f"{rng.choice([UP, DOWN])} {in_row} {closing} }}"


def test_random_solvers_keep_their_results(write):
    changed = 0
    for seed in range(6):
        path = write(f"k{seed}.c", program(random_solver(Random(seed)), CALLS))
        kernel, difference = on_cpu(path, "interchange(at=3)")
        assert difference is None, seed
        changed += bool(kernel.scheduled_ir)
    assert changed >= 2
