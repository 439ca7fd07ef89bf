"""Times an uncached `cgra run` with the costing of the host and without it.

    python benchmarks/host_costing.py [--repeats 5] [CONFIG...]

Each run is a process of its own, and the fastest counts. With no config, it takes three bundled
ones and a 256x256x256 GEMM. Wall times mean something only on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIGS = Path(__file__).parent.parent / "configs"
RUN = "import sys; from cgra.cli.main import main; main(sys.argv[1:])"
NO_COSTING = """
from cgra.cost.host.costing import HostCosting, NotCostedError
def refuse(*arguments, **keywords):
    raise NotCostedError("it is being timed without")
HostCosting.prepare = lambda *arguments: None
HostCosting.cost = refuse
"""
GEMM = """void gemm(int n, const int *a, const int *b, int *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}"""
GEMM_CONFIG = "{kernel: gemm.c, args: {n: 256, a: &all {size: 65536}, b: *all, c: *all}}"


def seconds(code, config):
    """On the wall, and of the CPU with all the processes that the run starts."""
    before = sum(os.times()[2:4])
    start = time.perf_counter()
    command = [sys.executable, "-c", code, "run", config, "-O1", "--no-cache"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def compare(config, repeats):
    runs = [(*seconds(NO_COSTING + RUN, config), *seconds(RUN, config)) for _ in range(repeats)]
    wall, cpu, costed_wall, costed_cpu = map(min, zip(*runs, strict=True))
    print(
        f"{config.stem:12} wall {wall:.2f} s {costed_wall / wall - 1:+.0%}"
        f"   CPU {cpu:.2f} s {costed_cpu / cpu - 1:+.0%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gemm.c").write_text(GEMM)
        large = Path(folder, "gemm256.yaml")
        large.write_text(GEMM_CONFIG)
        usual = [*(CONFIGS / f"{name}.yaml" for name in ("dot", "conv2d", "program")), large]
        for config in arguments.configs or usual:
            compare(config, arguments.repeats)


if __name__ == "__main__":
    main()
