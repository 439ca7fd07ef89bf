"""Times one `cgra run` of a generated kernel with many loops, all of about the same weight.

    python benchmarks/many_loops.py [--loops 200] [OPTION...]

Further options go to `cgra run`. Half of the loops stand in nests, which the search transforms.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

SHAPES = (
    """for (int i = 0; i < 16; i++) {
    float s = 0;
    for (int j = 0; j < 32; j++) s += a[i][j] * x[j + K % 7];
    y[i + K % 5] = s * 0.125f;
  }""",
    "for (int i = 0; i < 512; i++) x[i] = x[i] * 0.5f + y[i + K % 9];",
    """for (int i = 1; i < 15; i++)
    for (int j = 1; j < 31; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]) / K;""",
    "for (int i = 0; i < 512; i++) h[i] = (h[i + 1] ^ K) + (h[i + 2] >> 3);",
)
HEADER = """\
void many(float a[restrict 16][32], float b[restrict 16][32], float x[restrict 600],
          float y[restrict 600], unsigned h[restrict 600]) {
"""


def kernel(loops: int) -> str:
    shapes = enumerate(islice(cycle(SHAPES), loops), 1)
    return HEADER + "".join(f"  {shape.replace('K', str(k))}\n" for k, shape in shapes) + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=200)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "many.c")
        path.write_text(kernel(arguments.loops))
        command = [sys.executable, "-m", "cgra", "run", str(path), "--json", "--no-cache"]
        start = time.perf_counter()
        done = subprocess.run([*command, *options], stdout=subprocess.PIPE)
        seconds = time.perf_counter() - start
    result = json.loads(done.stdout)
    gain = result.get("o1_total_cycles", result["total_cycles"]) / result["total_cycles"]
    print(
        f"{arguments.loops} loops: {result['status']}, {gain:.2f}× as fast as -O1, "
        f"in {seconds:.0f} s ({sum(os.times()[2:4]):.0f} s of CPU)"
    )


if __name__ == "__main__":
    main()
