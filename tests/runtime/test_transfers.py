"""DMA is paid again for what the host writes, and for what it reads after the array changed it."""

import pytest

from tests.runtime.harness import mapped, totals_of

DMA = {"costs.dma_setup": 3, "costs.dma_bytes_per_cycle": 4}
TRANSFER = 3 + 16
ROUNDS = 5

KERNEL = """/*libc*/
volatile int sink;
void *(*volatile fill)(void *, int, size_t) = memset;
int k(int *v, int *other, int step, int changes, int rounds) {
  int sum = 0;
  while (rounds--) {
    switch (step) {
    case 1: *(volatile int *)&v[3] = v[3]; break;
    case 2: memcpy(v, other, 64); break;
    case 3: sscanf("4", "%d", v); break;
    case 4: fill(v, 1, 64); break;
    case 5: __atomic_fetch_add(v + 1, 0, __ATOMIC_SEQ_CST); break;
    case 6: asm volatile("" :: "r"(v) : "memory"); break;
    case 7: sink = v[rounds]; break;
    case 8: memcpy(other, v, 64); break;
    case 9: fwrite(v, 4, 16, stdout); break;
    case 10: other[rounds] = 1; break;
    }
    asm volatile("" ::: "memory");
    if (changes) for (int i = 0; i < 16; i++) v[i] += i;
    else for (int i = 0; i < 16; i++) sum += v[i];
  }
  return sum;
}"""
WRITES, READS, NEITHER = range(1, 7), range(7, 10), (0, 10)


def transfers(text, args, model=DMA):
    return sum(loop.dma_cycles for loop in totals_of(mapped(text, args, model))) / TRANSFER


@pytest.mark.parametrize(
    ("steps", "only_read", "changed"),
    [(NEITHER, 1, 2), (WRITES, ROUNDS, 2 * ROUNDS), (READS, 1, 1 + ROUNDS)],
)
def test_the_hosts_accesses_between_launches(steps, only_read, changed):
    for step in steps:
        args = [{"size": 16}, {"size": 16}, step]
        counted = [transfers(KERNEL, [*args, changes, ROUNDS]) for changes in (0, 1)]
        assert counted == [only_read, changed], step


@pytest.mark.parametrize(("written", "expected"), [(16, 64), (15, 60 + 4)])
def test_what_a_loop_has_not_written_must_still_come_in(written, expected):
    text = """int k(int *v, int n) {
      int sum = 0;
      for (int i = 0; i < n; i++) v[i] = i;
      for (int i = 0; i < 16; i++) sum += v[i];
      return sum;
    }"""
    loops = totals_of(mapped(text, [{"size": 16}, written], DMA))
    assert sum(loop.dma_bytes for loop in loops) == expected


def test_data_behind_stored_pointers_moves_again():
    text = """int k(int **rows, volatile int *v, int rounds) {
      int sum = 0;
      while (rounds--) { *v = 1; for (int i = 0; i < 4; i++) sum += *rows[i]; }
      return sum;
    }"""
    args = [{"into": "v", "values": [0, 1, 2, 3]}, {"size": 4}]
    assert transfers(text, [*args, 4]) == pytest.approx(4 * transfers(text, [*args, 1]))
