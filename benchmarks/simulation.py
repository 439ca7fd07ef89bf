"""The simulator's speed and scaling, each against its target. All times are CPU times.

python benchmarks/simulation.py [engines] [gemm] [batch] [scaling]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import yaml

from cgra.backends.verilog.layout import BitstreamLayout
from cgra.backends.verilog.project import write_project
from cgra.backends.verilog.testbench import Testbench
from cgra.flow.config.job import load_job
from cgra.flow.running import run_job
from cgra.runtime.execute import execute
from cgra.sim.launch import copy_of
from cgra.sim.native_engine.engine import NativeEngine
from cgra.sim.numpy_engine.engine import NumpyEngine

CONFIGS = Path(__file__).parents[1] / "configs"
# One launch each, from a sum at II 1 to a recurrence in floating point.
KERNELS = ("vadd", "stencil5", "histogram", "blend", "iir")
MODEL = "mesh4x4"
# A child's peak starts at its parent's size, so a small process has to start it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run(name, **overrides):
    settings = {"engine": "native", "optimise": 1} | overrides
    result = run_job(load_job(CONFIGS / f"{name}.yaml", settings))
    assert result.status == "match", result.reason
    return result


def sized(name, size):
    """Overrides that give each of the config's longest arrays, and its count, this size."""
    args = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())["args"]
    longest = args["n"]
    arrays = [key for key, v in args.items() if isinstance(v, dict) and v.get("size") == longest]
    return {f"args.{key}.size": size for key in arrays} | {"args.n": size}


def one_launch(name, size):
    """The fabric, the configuration and the launch."""
    result, launches = run(name, model=MODEL, **sized(name, size)), []
    execute(replace(result.request, watch=lambda seen: launches.append(copy_of(seen.launch))))
    return result.fabric, result.mapped_loops[0].configuration, launches[0]


def least(measure, repeats=5):
    return min(measure() for _ in range(repeats))


def seconds(engine, launches):
    copies = [copy_of(launch) for launch in launches]
    start = time.process_time()
    engine.run(copies)
    return time.process_time() - start


def rate(kind, fabric, configuration, launch):
    engine = kind(fabric, configuration)
    (outcome,) = engine.run([copy_of(launch)])
    return outcome.cycles / least(lambda: seconds(engine, [launch]), 3)


def child_seconds(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def verilator_rates(cases, folder):
    """One build serves all, since only the bitstream differs. Loading the data is not timed."""
    bench = Testbench(BitstreamLayout(cases[0][0]), [("loop", case[1]) for case in cases])
    script, cycles = [], []
    for loop, (fabric, configuration, launch) in enumerate(cases):
        (outcome,) = NativeEngine(fabric, configuration).run([ran := copy_of(launch)])
        bench.add(loop, launch, outcome, [segment.data for segment in ran.segments])
        script.append(bench.script_file())
        cycles.append(outcome.cycles)
    write_project(folder, bench)
    child_seconds(["make", "verilator", "VERILATOR_FLAGS=-j 2 -MAKEFLAGS OPT_FAST=-O2"], folder)

    def timed(text):
        (folder / "testbench/launches.hex").write_text(text)
        return least(lambda: child_seconds(["build/verilator/sim"], folder), 2)

    for loop, text in enumerate(script):
        unlaunched = text[: text.rindex("\n7 ")] + f"\n0 {loop:x} 0 0 0\n"
        yield cycles[loop] / (timed(text) - timed(unlaunched))


def verdict(figure, sign, target):
    met = figure >= target if sign == ">=" else figure <= target
    return f"{figure:9.1f}x {'ok' if met else 'MISSED'} ({sign} {target})"


def engines():
    print(f"cycles per second on {MODEL}")
    print(f"{'':10}{'II':>3}{'native':>14}{'Verilator':>11}{'numpy':>9}")
    cases = [one_launch(name, 20_000) for name in KERNELS]
    with tempfile.TemporaryDirectory() as folder:
        verilator = list(verilator_rates(cases, Path(folder)))
    for name, case, rtl in zip(KERNELS, cases, verilator, strict=True):
        native = rate(NativeEngine, *case)
        numpy = rate(NumpyEngine, *case[:2], replace(case[2], counts=(2000,)))
        print(
            f"{name:10}{case[1].ii:3}{native:14,.0f}{rtl:11,.0f}{numpy:9,.0f}",
            verdict(native / rtl, ">=", 20),
            verdict(native / numpy, ">=", 300),
        )


def gemm():
    result = run("gemm", **{"defines.N": 256})
    trials = [execute(result.request).trials[0] for _ in range(3)]
    cpu, simulated = min(x.cpu_seconds for x in trials), min(x.sim_seconds for x in trials)
    print(f"GEMM 256^3: {result.cycles:,} cycles in {simulated:.3f} s, CPU {cpu:.4f} s", end=" ")
    print(verdict(simulated / cpu, "<=", 30))


def batch():
    print("numpy, 64 trials against 1")
    for name in KERNELS:
        fabric, configuration, launch = one_launch(name, 1000)
        engine = NumpyEngine(fabric, configuration)
        one, many = (least(lambda n=n, e=engine, x=launch: seconds(e, [x] * n)) for n in (1, 64))
        print(f"{name:10}{one:8.3f} s{many:8.3f} s", verdict(many / one, "<=", 4))


def scaling():
    print("ten times the iterations")
    for kind, size in ((NumpyEngine, 4000), (NativeEngine, 400_000)):
        fabric, configuration, launch = one_launch("stencil5", 10 * size)
        engine = kind(fabric, configuration)
        tenth = replace(launch, counts=(launch.counts[0] // 10,))
        short, long = (least(lambda x=x, e=engine: seconds(e, [x])) for x in (tenth, launch))
        print(f"{kind.__name__:14}{short:8.4f} s{long:8.4f} s", verdict(long / short, "<=", 11))
    print("peak MiB of `cgra run`: at first, with 10x the iterations, and with 10x the data too")
    for engine, n in (("numpy", 2000), ("native", 400_000)):
        peaks = [peak_bytes(engine, *case) for case in ((n, n // 10), (n, n), (10 * n, 10 * n))]
        added = f"(the data grew by {9 * n * 8 / 2**20:.1f})"
        print(f"{engine:14}", *(f"{peak / 2**20:8.1f}" for peak in peaks), added)


def peak_bytes(engine, size, count):
    settings = sized("stencil5", size) | {"args.n": count, "engine": engine}
    command = [sys.executable, "-m", "cgra", "run", str(CONFIGS / "stencil5.yaml"), "-O1"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    subprocess.run(command, check=True, capture_output=True)  # Fills the cache.
    return int(subprocess.check_output([sys.executable, "-c", PEAK, *command])) * 1024


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engines, gemm, batch, scaling)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()
