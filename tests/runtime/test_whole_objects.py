"""A small object whose parts keep missing comes in whole, and what stays there is not cut up."""

import pytest

from tests.runtime.harness import mapped, trial_of

MODEL = {"memory.size": 8192, "costs.dma_bytes_per_cycle": 4, "costs.dma_setup": 20}
OVERLAP = MODEL | {"costs.dma_overlap": True}
WINDOWS = """void k(int *a, int *b, unsigned char *at) {
  for (int n = 0; n < 100; n++) {
    int from = at[n], to = at[n + 100];
    for (int i = 0; i < 8; i++) b[to + i] += a[from + i] ^ n;
    %s
  }
}"""


def events(text, sizes, model):
    trial = trial_of(mapped(text, [{"size": size} for size in sizes], model))
    assert trial.verdict == "match", trial.difference
    [loop] = trial.events
    return loop


@pytest.mark.parametrize("model", [MODEL, OVERLAP | {"memory.banks": 4}])
def test_a_wandering_window_takes_few_transfers(model):
    assert events(WINDOWS % "", (264, 264, 200), model).transfers.count < 40


def test_a_large_object_still_moves_in_parts():
    assert events(WINDOWS % "", (600, 264, 200), MODEL).transfers.count > 60


@pytest.mark.parametrize(
    "host", ["if (n % 9 == 8 && n > 40) a[to] = b[from];", "if (n % 45 == 44) b[from] ^= b[to];"]
)
def test_the_host_may_use_an_object_that_is_there_whole(host):
    events(WINDOWS % host, (264, 264, 200), OVERLAP)


def test_an_object_that_the_host_keeps_writing_moves_in_parts():
    assert events(WINDOWS % "a[263] = n;", (264, 264, 200), MODEL).transfers.count > 60


@pytest.mark.parametrize("use", ["b[i] = a[128 + at[i] % 64];", "a[128 + at[i] % 64] = b[i];"])
def test_an_indirect_access_finds_its_part_in_a_buffer_that_starts_earlier(use):
    text = f"""void k(int *a, int *b, unsigned char *at) {{
      for (int i = 0; i < 256; i++) b[i] ^= a[i];
      for (int i = 0; i < 64; i++) {use}
    }}"""
    trial = trial_of(mapped(text, [{"size": 256}] * 3, MODEL))
    assert trial.verdict == "match", trial.difference
    assert [loop.launches for loop in trial.events] == [1, 1]


def test_a_launch_that_writes_the_same_place_again_is_not_cut():
    text = """void k(char *a, int *b) {
      for (int n = 0; n < 20; n++) for (int i = 0; i < 200; i++) b[i] = a[i] + b[i] * n;
    }"""
    # Only the first has transfers for pieces to hide.
    assert events(text, (200, 200), OVERLAP).launches < 30
