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
