"""Total cycles of run configs with the default pipeline and with `--passes auto --unroll auto`.

    python benchmarks/passes.py [CONFIG...] [--model NAME] [--time-limit SECONDS]

Every run is simulated and compared with the CPU, and nothing is cached. It exits 1 if a result
differs, if auto is slower than the default, or if it does fewer iterations on the array.
"""

import argparse
import time
from pathlib import Path
from statistics import geometric_mean

from cgra.flow.compiling import compile_job
from cgra.flow.config.job import load_job
from cgra.flow.options import RunOptions
from cgra.flow.result import JobResult
from cgra.flow.running import run_job

AUTO = {"passes": "auto", "unroll": "auto"}


def iterations(result: JobResult) -> int:
    return sum(loop.totals.iterations for loop in result.mapped_loops if loop.totals)


def faults(default: JobResult, auto: JobResult) -> list[str]:
    checks = {
        "NO MATCH": {default.status, auto.status} != {"match"},
        "SLOWER": (auto.cycles or 0) > (default.cycles or 0),
        "WORK MOVED TO THE HOST": iterations(auto) != iterations(default),
    }
    return [name for name, failed in checks.items() if failed]


def compare(config: Path, settings: dict[str, object]) -> tuple[float | None, bool]:
    """The gain, if the model runs this config, and whether all is well."""
    job = load_job(config, settings | {"optimise": 1})
    kernel = compile_job(job, RunOptions().cache)
    default = run_job(job, compiled=kernel)
    if default.status == "unmapped":
        print(f"{config.stem:14} no loop runs on this model")
        return None, True
    start = time.process_time()
    auto = run_job(load_job(config, settings | AUTO), compiled=kernel)
    seconds, gain = time.process_time() - start, (default.cycles or 0) / (auto.cycles or 1)
    chosen = "; ".join(f"II {loop.ii} {loop.pipeline}" for loop in auto.mapped_loops)
    wrong = faults(default, auto)
    figures = f"{default.cycles:7} {auto.cycles:7} {gain:5.2f} {seconds:5.1f}"
    print(f"{config.stem:14} {figures}  {chosen}", *wrong, flush=True)
    return gain, not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    bundled = sorted((Path(__file__).parent.parent / "configs").glob("*.yaml"))
    parser.add_argument("configs", nargs="*", type=Path, default=bundled)
    parser.add_argument("--model", default="mesh4x4")
    parser.add_argument("--time-limit", type=float, help="per loop; by default, the config's")
    arguments = parser.parse_args()
    settings: dict[str, object] = {"model": arguments.model}
    if arguments.time_limit:
        settings["mapper.time_limit"] = arguments.time_limit
    print(f"{arguments.model:14} default    auto  gain CPU s  chosen")
    rows = [compare(config, settings) for config in arguments.configs]
    gains = [gain for gain, _ in rows if gain]
    print(f"geometric mean over {len(gains)} configs: {geometric_mean(gains):.2f}")
    return 0 if all(is_well for _, is_well in rows) else 1


if __name__ == "__main__":
    raise SystemExit(main())
