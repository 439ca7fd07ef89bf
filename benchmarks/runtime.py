"""How the cost of a run grows with the calls of its kernel, and with its trials.

    python benchmarks/runtime.py

Each time is the CPU time of `cgra.run` and its child processes, once the kernel is in the cache.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

import cgra

# Each call works on one row of 2 KB, so the data grows with the calls.
ROWS = """
unsigned char image[ROWS][2048];
void brighten(unsigned char *row) { for (int x = 0; x < 2048; x++) row[x] += x; }
int main(void) { for (int y = 0; y < ROWS; y++) brighten(image[y]); }
"""
TINY = "void triple(int v[8]) { for (int i = 0; i < 8; i++) v[i] *= 3; }"


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def timed(label: str, config: dict[str, Any]) -> float:
    config = config | {"optimise": 1}
    cgra.graphs(config)
    start = cpu_seconds()
    result = cgra.run(config)
    seconds = cpu_seconds() - start
    print(f"{label}: {seconds:.2f} s, {result.status}, {result.compared_bytes:,} bytes compared")
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows, tiny = Path(folder, "rows.c"), Path(folder, "tiny.c")
        rows.write_text(ROWS)
        tiny.write_text(TINY)
        trials = {"kernel": str(tiny), "args": {"v": {"range": [-99, 99]}}}
        calls = {"kernel": str(rows), "function": "brighten", "entry": "main"}
        timed("start-up", trials)
        few, many = (timed(f"{n:,} trials", trials | {"trials": n}) for n in (100, 1000))
        print(f"ten times the trials take {many / few:.1f} times as long")
        few, many = (timed(f"{n:,} calls", calls | {"defines": {"ROWS": n}}) for n in (2000, 20000))
        print(f"ten times the calls take {many / few:.1f} times as long")


if __name__ == "__main__":
    main()
