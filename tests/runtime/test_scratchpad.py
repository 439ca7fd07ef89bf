"""The scratchpad is real memory: only a launch's regions move, and a wrong transfer shows."""

from dataclasses import replace
from itertools import pairwise

import pytest

from cgra.dfg.formulas import TRUE, apply
from cgra.runtime.execute import execute, profile
from cgra.runtime.native.layout import SpanKind
from cgra.runtime.transfers import SetUpCycles
from cgra.tune.profiler import Replacement, standing_in
from tests.runtime.harness import mapped, trial_of
from tests.support.c_kernels import graph_loops

SMALL = {"memory.size": 1024, "costs.dma_bytes_per_cycle": 8}
OVERLAP = SMALL | {"costs.dma_overlap": True}
SET_UP = SetUpCycles(region=7, transfer=16, dimension=6)


def arrays(*sizes):
    return [{"size": size} for size in sizes]


def traffic(text, args, model=SMALL, **fields):
    """By array, the bytes that were fetched and written back."""
    trial = trial_of(mapped(text, args, model, **fields))
    assert trial.verdict == "match", trial.difference
    found = {}
    for each in (each for loop in trial.events for each in loop.traffic):
        fetched, written_back = found.get(each.array, (0, 0))
        found[each.array] = fetched + each.fetched, written_back + each.written_back
    return found


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(
    ("statement", "moved"),
    [
        ("b[i + 100] = a[i + 7]", {"a": (80, 0), "b": (0, 80)}),
        ("b[50 - i] += a[19 - i]", {"a": (80, 0), "b": (80, 80)}),
        ("b[i * 100] = a[i * step]", {"a": (80, 0), "b": (0, 80)}),
        ("b[i] = a[9000 - i * step]", {"a": (80, 0), "b": (0, 80)}),
        ("b[i] = a[i] + a[i + 2]", {"a": (88, 0), "b": (0, 80)}),
        # A store that may not run, and a gap that moves with the data, keep what was there.
        ("if (a[i] & 1) b[i] = 1", {"a": (80, 0), "b": (80, 80)}),
        ("b[2 * i] = a[i]", {"a": (80, 0), "b": (156, 156)}),
        # An index from data keeps the range that it can have.
        ("b[i] = a[b[i] & 63]", {"a": (256, 0), "b": (80, 80)}),
    ],
)
def test_only_what_a_launch_touches_moves(statement, moved, engine):
    text = f"void k(int *a, int *b, int step) {{ for (int i = 0; i < 20; i++) {statement}; }}"
    assert traffic(text, [*arrays(10000, 10000), 300], engine=engine) == moved


def test_accesses_that_are_switched_off_may_leave_the_object():
    text = """void k(int *a, int *b, long step, int low, int high) {
      for (int i = 0; i < 20; i++)
        if (i * 3 % 61 >= low && i * 3 % 61 < high) b[i] = a[(i - 5) * step];
    }"""
    assert traffic(text, [*arrays(100, 20), 10, 15, 45])["a"] == (40, 0)
    assert traffic(text, [*arrays(100, 20), 1 << 55, 15, 16])["a"] == (4, 0)


def test_what_is_there_is_not_fetched_again():
    text = """void k(int a[][50], int *x, int *y) {
      for (int i = 0; i < 40; i++) for (int j = 0; j < 50; j++) y[j] += a[i][j] * x[j];
    }"""
    assert traffic(text, arrays(2000, 50, 50)) == {"a": (8000, 0), "x": (200, 0), "y": (200, 200)}


@pytest.mark.parametrize("index", ["i + j", "499 - i + j", "j * 600 + i"])
def test_a_sliding_window_keeps_its_overlap(index):
    """The last is three rows of a matrix, whose window slides along them."""
    rows, taps = (3, 8) if "600" in index else (1, 24)
    terms = " + ".join(f"x[{index} + {tap}]" for tap in range(taps if rows > 1 else 1))
    text = f"""void k(int *x, int *y, int n) {{
      for (int i = 0; i < 500; i++) {{
        int sum = 0;
        for (int j = 0; j < n; j++) sum += {terms};
        y[i] = sum;
      }}
    }}"""
    moved = traffic(text, [*arrays(1800, 500), rows if rows > 1 else taps])
    assert moved == {"x": (4 * rows * (500 + taps - 1), 0)}


@pytest.mark.parametrize("column", range(0, 12, 5))
def test_regions_that_meet_share_one_copy(column):
    """The row that is written crosses the column that is read."""
    text = """void k(int a[12][12], int r, int c) {
      for (int i = 0; i < 12; i++) a[r][i] += a[i][c] * 3;
      for (int i = 0; i < 12; i++) a[i][r] ^= a[c][11 - i];
    }"""
    assert traffic(text, [{}, 4, column])["a"][1] >= 2 * 48


def test_the_host_sees_what_the_array_wrote_and_the_other_way_round():
    text = """int k(int a[10][10], int n) {
      int sum = 0;
      for (int r = 0; r < 10; r++) {
        for (int i = 0; i < n; i++) a[i][r] += i;
        sum += ((volatile int *)a[9 - r])[r];
        ((volatile int *)a[r])[(r + 1) % 10] = sum;
        for (int i = 0; i < n; i++) sum ^= a[r][i];
      }
      return sum;
    }"""
    traffic(text, [{}, 10], SMALL | {"memory.size": 128})


SCALE = "void k(int *a, int *b) { for (int i = 0; i < 20; i++) b[i * 9] += a[i] + 1; }"


def _shifted(region):
    return replace(
        region, extent=replace(region.extent, start=apply("add", region.extent.start, 4))
    )


def _shorter(region):
    (rows,) = region.extent.dimensions
    fewer = replace(rows, count=apply("sub", rows.count, 1))
    return replace(region, extent=replace(region.extent, dimensions=(fewer,)))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda region: replace(region, filled=TRUE),
        lambda region: replace(region, use="reads"),
        _shifted,
        _shorter,
    ],
    ids=["not fetched", "not written back", "from the wrong place", "too short"],
)
def test_a_missing_or_wrong_transfer_is_a_mismatch(spoil):
    request = mapped(SCALE, arrays(20, 200), SMALL)
    assert trial_of(request).verdict == "match"
    (loop,) = request.loops
    regions = tuple(spoil(r) if r.array == "b" else r for r in loop.manifest.regions)
    wrong = replace(loop, manifest=replace(loop.manifest, regions=regions))
    assert trial_of(request, loops=(wrong,)).verdict == "mismatch"


def test_a_graph_without_regions_keeps_its_objects_whole():
    """As the mappings of the first release do."""
    request = mapped(SCALE, arrays(20, 200))
    fabric = mapped(SCALE, arrays(20, 200), SMALL).fabric
    trial = trial_of(request, fabric=fabric)
    assert (trial.verdict, trial.events[0].transfers.bytes) == ("match", 80 + 2 * 800)


def test_the_size_that_is_named_is_the_least_that_would_do():
    text = """void k(int *table, int *index, int *out) {
      for (int i = 0; i < 1; i++) out[i] = 0;
      for (int i = 0; index[i] < 1000; i++) out[index[i]] = table[index[index[i]]];
    }"""
    args = [{"size": 300}, {"values": [1, 2, 0, 1000]}, {"size": 51}]
    (failure,) = execute(mapped(text, args, {"memory.size": 64})).failures
    least = sum(size for _, size in failure.array_bytes)
    assert failure.reason.endswith(f"model.memory.size={least} would do")
    assert "all of table: 1,200" in failure.reason
    assert execute(mapped(text, args, {"memory.size": least - 1})).failures
    assert trial_of(mapped(text, args, {"memory.size": least})).verdict == "match"


ROWS = """int k(int a[][32], int b[][32], int n) {
  int sum = 0;
  for (int r = 0; r < 30; r++) {
    for (int i = 0; i < n; i++) { BODY }
    AFTER
    asm volatile("");
  }
  return sum;
}"""
STREAMING = ROWS.replace("BODY", "b[r][i] = a[r][i] / (a[r][i] | 1);").replace("AFTER", "")
SUMMING = ROWS.replace("BODY", "sum = sum * 5 + a[r][i];")


def timed(text, model):
    trial = trial_of(mapped(text, [*arrays(960, 960), 32], model), set_up=SET_UP)
    assert trial.verdict == "match"
    return trial.events[0], list(trial.timeline)


@pytest.mark.parametrize("model", [SMALL, OVERLAP], ids=["in turn", "overlap"])
def test_the_counts_add_up_to_the_timeline(model):
    events, spans = timed(STREAMING, model)
    transfers = events.transfers
    starting = sum(each.end - each.start for each in spans if each.kind is SpanKind.START)
    exposed = transfers.host_cycles - transfers.hidden_cycles
    assert (
        max(each.end for each in spans)
        == starting + events.cycles + transfers.wait_cycles + exposed
    )
    assert transfers.host_cycles == 30 * 2 * (SET_UP.region + SET_UP.transfer)
    assert transfers.busy_cycles == transfers.bytes // 8 == 2 * 30 * 16
    dma = [each for each in spans if each.kind in (SpanKind.FETCH, SpanKind.WRITE_BACK)]
    assert all(first.end <= second.start for first, second in pairwise(dma))
    if model is SMALL:
        assert (transfers.wait_cycles, transfers.hidden_cycles) == (transfers.busy_cycles, 0)


def test_overlap_needs_room_for_two_launches():
    roomy = timed(STREAMING, OVERLAP)[0].transfers
    tight = timed(STREAMING, OVERLAP | {"memory.size": 256})[0].transfers
    assert roomy.wait_cycles < 0.6 * tight.wait_cycles
    assert tight.wait_cycles + tight.host_cycles - tight.hidden_cycles >= tight.busy_cycles


def test_the_array_leaves_the_dma_only_the_banks_that_it_does_not_use():
    one_bank = {"memory.banks": 1, "memory.bank_bytes": 8}
    events, spans = timed(STREAMING, OVERLAP | one_bank)
    busy = events.transfers.busy_cycles + 2 * events.array_iterations
    assert max(each.end for each in spans) >= busy


def test_nothing_is_fetched_ahead_of_a_result_that_decides_it():
    free = timed(SUMMING.replace("AFTER", "b[r][0] = sum;"), OVERLAP)[0].transfers
    assert free.hidden_cycles > 0.9 * free.host_cycles
    for after in ("if (sum == 12345) break;", "r += sum == 12345;"):
        assert timed(SUMMING.replace("AFTER", after), OVERLAP)[0].transfers.hidden_cycles == 0
    fed = timed(SUMMING.replace("AFTER", "a[(r + 1) % 30][3] = sum;"), OVERLAP)[0].transfers
    assert fed.wait_cycles == fed.busy_cycles


def test_a_profile_counts_the_transfers_of_the_run():
    request = replace(mapped(STREAMING, [*arrays(960, 960), 32], SMALL), set_up=SET_UP)
    (loop,) = graph_loops(request.kernel)
    stand_in = standing_in(request, [Replacement(loop, 1, (), loop.graph(1, ()))], request.fabric)
    (predicted,) = profile(stand_in)
    (events,) = trial_of(request).events
    assert (predicted.transfers, predicted.peak_bytes) == (events.transfers, events.peak_bytes)
