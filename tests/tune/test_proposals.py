"""The estimate of a nest, and the schedules that it proposes."""

import pytest

import cgra
from cgra.frontend.c.compile import compile_kernel
from cgra.frontend.kernel import Source
from cgra.nest.notes import ScheduleNotes
from cgra.nest.schedule import UnoptimisedCopy, nests_of
from cgra.tune.nests.estimate import Capacity, NestEstimator
from cgra.tune.nests.levels import chains, levels_of
from cgra.tune.nests.moves import MOVES
from cgra.tune.nests.operations import Jam
from cgra.tune.nests.proposals import proposals
from cgra.tune.nests.work import NestWork, delays_of

PRODUCT = """
  for (int i = 0; i < 48; i++)
    for (int j = 0; j < 48; j++) {
      double s = 0;
      for (int k = 0; k < 48; k++) s += a[i][k] * b[k][j];
      c[i][j] = s;
    }
"""
STENCIL = """
  for (int i = 1; i < 47; i++)
    for (int j = 1; j < 47; j++) c[i][j] = a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1];
"""


@pytest.fixture
def nest_of(write):
    def nest_of(body):
        arrays = ", ".join(f"double {name}[restrict 48][48]" for name in "abc")
        kernel = compile_kernel(Source(write("k.c", f"void k({arrays}, int n) {{{body}}}")))
        cfg = UnoptimisedCopy(kernel).cfg
        [(_, nest)] = nests_of(cfg, (), ScheduleNotes(cfg, ()), False)
        return nest

    return nest_of


def capacity(model="mesh4x4", **changes):
    array = cgra.model(model, **changes)
    return Capacity(array.fabric, array.description.host)


def jams(levels, *factors):
    return tuple(Jam(each.loop.index, 1, n) for each, n in zip(levels, factors, strict=False))


def test_a_triangle_has_half_the_iterations(nest_of):
    nest = nest_of("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) c[i][j] = 1;")
    [outer] = levels_of(nest, dict.fromkeys(nest.parameters, 42))
    assert outer.iterations == 42
    assert outer.left_over(4) == 2
    assert outer.inner[0].iterations == pytest.approx(42 * 41 / 2, rel=0.03)


def test_a_register_tile_shares_its_loads(nest_of):
    nest = nest_of(PRODUCT)
    *_, (*outer, inner) = chains(levels_of(nest, {}))
    counts = NestWork(nest, {}, {}).in_each_iteration(inner.loop, jams(outer, 3, 4))
    assert counts.by_name == {"load": 7, "fmul": 12, "fadd": 12}


@pytest.mark.parametrize(("length", "is_flattened"), [("8", True), ("i + 1", False)])
def test_a_row_that_is_updated_again_needs_a_known_length_to_flatten(nest_of, length, is_flattened):
    nest = nest_of(f"""
      for (int i = 7; i < 9; i++)
        for (int k = 0; k < 48; k++)
          for (int j = 0; j < {length}; j++) c[i][j] += a[k][j];
    """)
    array = capacity()
    cycles = NestEstimator(nest, {}, array).estimate({}).cycles
    row_by_row = 2 * 48 * (8 + array.fabric.costs.launch)
    assert (cycles < row_by_row) == is_flattened


def test_a_compound_op_counts_once(nest_of):
    nest = nest_of(PRODUCT)
    *_, (*outer, inner) = chains(levels_of(nest, {}))
    fma = {"at": "all", "pattern": "fadd(fmul(a, b), c)"}
    with_fma = capacity(custom_ops={"madd": fma})
    work = NestWork(nest, {}, with_fma.compounds)
    _, fused = work.forms_of_iteration(inner.loop, jams(outer, 3, 4))
    assert fused.by_name == {"load": 7, "madd": 12}

    def cycles(model):
        estimator = NestEstimator(nest, {}, model)
        *_, (i, j, _) = chains(estimator.levels)
        return estimator.estimate({i: 6, j: 6}).cycles

    assert cycles(with_fma) < 0.8 * cycles(capacity())


def test_a_product_with_a_second_user_stays_out_of_a_compound_op(nest_of):
    nest = nest_of(STENCIL.replace("c[i][j] =", "c[i][j] = (b[i][j] = a[i][j] * 3) +"))
    *_, (_, inner) = chains(levels_of(nest, {}))
    with_fma = capacity(custom_ops={"madd": {"at": "all", "pattern": "fadd(fmul(a, b), c)"}})
    plain, fused = NestWork(nest, {}, with_fma.compounds).forms_of_iteration(inner.loop, ())
    assert fused == plain


def test_the_rows_of_a_stencil_share_theirs(nest_of):
    nest = nest_of(STENCIL)
    *_, (*outer, inner) = chains(levels_of(nest, {}))
    counts = NestWork(nest, {}, {}).in_each_iteration(inner.loop, jams(outer, 4))
    assert counts.by_name == {"load": 6, "fadd": 12, "store": 4}


@pytest.mark.parametrize(
    ("statement", "cycles"),
    [
        ("c[0][j] = c[0][j - 1] * 3 + 1", 4),
        ("c[0][j] = c[0][j - 2] * 3 + 1", 2),
        ("c[0][j] = c[0][j + 1] * 3 + 1", 0),
        ("c[0][0] += a[0][j] * 3", 2),
    ],
)
def test_a_recurrence_is_found_with_its_distance(nest_of, statement, cycles):
    nest = nest_of(f"for (int j = 2; j < 47; j++) {statement};")
    [level] = levels_of(nest, {})
    assert delays_of(NestWork(nest, {}, {}), level.loop, capacity().latency).recurrence == cycles


def test_the_estimate_is_near_a_run(nest_of):
    estimate = NestEstimator(nest_of(PRODUCT), {}, capacity()).estimate({}).cycles
    data = [{"size": 48 * 48}] * 3
    result = cgra.run("k.c", [*data, 0], settings={"optimise": 1})
    assert estimate == pytest.approx(result.total_cycles, rel=0.25)


def test_a_larger_array_gets_a_larger_tile(nest_of):
    nest = nest_of(PRODUCT)
    small, large = (proposals(nest, {}, capacity(rows=n, cols=n))[0] for n in (2, 8))
    assert [step.partition("(")[0] for step in large.steps[-2:]] == ["unroll-and-jam"] * 2
    assert 4 * large.cycles < small.cycles


def test_what_the_dependences_forbid_is_not_proposed(nest_of):
    body = "for (int i = 1; i < 48; i++) for (int j = 1; j < 48; j++) c[i][j] = "
    free = nest_of(body + "c[i][j - 1] * c[i - 1][j];")
    bound = nest_of(body + "c[i][j - 1] * c[i - 1][48 - j];")
    assert proposals(free, {}, capacity())[0].steps
    assert [each.steps for each in proposals(bound, {}, capacity())] == [()]


def test_a_nest_that_clears_memory_has_an_estimate(nest_of):
    clearing = "for (int j = 0; j < 48; j++) __builtin_memset(&c[i][j], 0, 8);"
    nest = nest_of(f"for (int i = 0; i < 48; i++) {clearing}")
    assert proposals(nest, {}, capacity())[-1].cycles >= 48 * 48 / 4


@pytest.mark.parametrize(("stores", "is_tried"), [(2, True), (47, False)])
def test_a_body_with_very_many_accesses_is_not_distributed(nest_of, stores, is_tried):
    row = "for (int j = 0; j < 48; j++) a[i][j] = 0;"
    others = "".join(f"c[i][{k}] = b[i][{k}];" for k in range(stores))
    nest = nest_of(f"for (int i = 0; i < 48; i++) {{ {row}\n{others}\n{row} }}")
    estimator = NestEstimator(nest, {}, capacity())
    moves = [text for move in MOVES for text in move(estimator.levels[0], estimator)]
    assert any(text.startswith("distribute") for text in moves) == is_tried


def test_a_small_array_gets_no_more_sums_at_once_than_it_can_hold(nest_of):
    small = capacity(cols=2, registers=2)
    estimator = NestEstimator(nest_of(PRODUCT), {}, small)
    rows, cols, _ = max(chains(estimator.levels), key=len)
    assert estimator.estimate({rows: 8, cols: 4}).cycles == float("inf")
    assert estimator.estimate({rows: 4, cols: 4}).cycles < estimator.estimate({}).cycles
