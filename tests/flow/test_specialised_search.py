"""-O2 makes sizes constants where the host would otherwise do much of the work."""

import cgra

WINDOWS = """
#include <string.h>
char in[64][24], out[64][8];
void gather(int rows, int width, int shift) {
  for (int i = 0; i < rows; i++) memcpy(out[i], in[i] + (i & 7) + shift, width);
}
int main(void) {
  for (int i = 0; i < 64 * 24; i++) in[i / 24][i % 24] = i * 7;
  gather(64, 8, 1);
  gather(64, 8, 2);
}
"""


def test_only_sizes_that_never_change_become_constants(write):
    kernel = write("k.c", WINDOWS)
    result = cgra.run({"kernel": str(kernel), "function": "gather", "entry": "main", "optimise": 2})
    assert (result.status, result.schedule) == ("match", "specialise(sizes=rows:64 width:8,at=5)")
    assert result.total_cycles < result.o1_total_cycles / 3
    assert "line 5 is specialised for rows = 64, width = 8" in result.search_notes[0]


POOL = """
signed char in[8][8][16], out[4][4][16];
int pool(int size, int channels) {
  for (int y = 0; y < 4; y++) for (int x = 0; x < 4; x++)
    for (int c = 0; c < channels; c++) {
      int sum = 0, count = 0;
      for (int i = y * size; i < y * size + size; i++)
        for (int j = x * size; j < x * size + size; j++)
          if (i < 8 && j < 8) sum += in[i][j][c], count++;
      if (!count) return 1;
      out[y][x][c] = sum / count;
    }
  return 0;
}
int main(void) {
  for (int i = 0; i < 1024; i++) in[i / 128][i / 16 % 8][i % 16] = i * 37;
  return pool(2, 16);
}
"""


def test_a_small_window_dissolves_into_a_loop_that_may_exit(write):
    kernel = write("k.c", POOL)
    result = cgra.run({"kernel": str(kernel), "function": "pool", "entry": "main", "optimise": 2})
    assert result.status == "match"
    assert result.schedule.count("unroll-fully") == 2
    assert [loop.name for loop in result.loops if loop.iterations] == ["k.c:5"]
