"""CPU seconds of a command on loops with ten times as many branches or inlined calls.

python benchmarks/scaling.py [--command run] [--size 32] [SHAPE...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.support.large_loops import SHAPES


def cpu_seconds(command: str, text: str, count: int) -> tuple[float, int]:
    """Of a whole process with no cache, its compiler included, and its exit code."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.c").write_text(text)
        config = Path(folder, "k.yaml")
        arguments = f"{{a: {{size: {8 * count}}}, b: {{size: 8, range: [-99, 99]}}, n: 8}}"
        config.write_text(f"kernel: k.c\nfunction: k\nargs: {arguments}\noptimise: 1\n")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [sys.executable, "-m", "cgra", command, config, "--no-cache"], capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*")
    parser.add_argument("--command", choices=("verify", "run"), default="verify")
    parser.add_argument("--size", type=int, default=32)
    options = parser.parse_args()
    sizes = options.size, 10 * options.size
    print(f"| shape | {sizes[0]} steps | {sizes[1]} steps | ratio | exit codes |\n{'|---' * 5}|")
    for shape in SHAPES:
        if not options.shapes or shape.__name__ in options.shapes:
            runs = [cpu_seconds(options.command, shape(size), size) for size in sizes]
            (small, first), (large, second) = runs
            times = f"{small:.1f} s | {large:.1f} s | {large / small:.1f}"
            print(f"| {shape.__name__} | {times} | {first}, {second} |", flush=True)


if __name__ == "__main__":
    main()
