"""Measures `cgra explore` against a grid of uniform arrays, random search, Yosys and Icarus.

    python benchmarks/explore.py FILE... --out DIR [--parts search grid random hardware]

FILE must limit `area_gates`. Points are saved in DIR, so parts can run one at a time, and a stopped
run goes on. The time of the search means something only in a fresh DIR, on an idle machine.
"""

import argparse
import itertools
import operator
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import psutil
from yosys import yosys_gates

import cgra
from cgra.backends.verilog.array import TOP, array_files
from cgra.cost.area import estimate_area
from cgra.explore.changes import outline
from cgra.explore.design import DesignProposal, MeasuredDesign, front_of
from cgra.explore.editing import class_of, edited
from cgra.explore.evaluating import DesignEvaluator
from cgra.explore.figures import AREA, CYCLES
from cgra.explore.running import space_of
from cgra.explore.search import DesignSearch
from cgra.models.schema import CLASSES, PACKED_CLASSES, Model
from cgra.sweep.store import Store

PARTS = ("search", "grid", "random", "hardware")
# A PE with whole classes is so large that five may be all that fit, so one column is a shape too.
SHAPES = [(rows, cols) for rows in range(1, 9) for cols in range(1, 9) if cols <= rows <= 5 * cols]
WIDTHS = (16, 32, 64)
MEMORY_SIZES = [1024 << power for power in range(8)]
# The grid is swept with the start's registers and contexts, and again with these.
LEAN = {"registers": 2, "contexts": 16}
# Then its best array is tried with each of these changes in turn, and keeps those that help.
TUNING = {
    "contexts": (8, 16, 32),
    "registers": (2, 4),
    "topology": ("mesh", "torus", "one-hop", "diagonal"),
    "memory_at": ("left", "all"),
    "banks": (4, 8, 16),
    "initial_values": (1, 2, 4),
}
# It is also tried with each of these classes taken away, or given to it.
TUNED_CLASSES = ("mul", "wide_mul", "packed", "packed_mul")
# Random search spends nothing on a design that has less than this share of the area it may have.
LEAST_FILL = 0.7
# It gives up on a space in which so few designs fit.
MOST_DRAWS = 100_000


@contextmanager
def peak_memory():
    """Of this process and all that it starts, with shared pages counted once."""
    peak = [0]
    done = threading.Event()

    def watch():
        me = psutil.Process()
        while not done.wait(1):
            with suppress(psutil.Error):
                family = [me, *me.children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_full_info().pss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def new_search(plan, evaluator):
    space = space_of(plan)
    return DesignSearch(plan, space, evaluator, lambda _: None), space


def run_designs(plan, evaluator, proposals):
    """Those that run every kernel. One that fails a kernel is not given the others."""
    for run in plan.runs:
        outcomes = evaluator.outcomes([each.model for each in proposals], [run], lambda _: None)
        if wrong := [each[run].reason for each in outcomes if each[run].status == "mismatch"]:
            sys.exit(f"{run}: mismatch: {wrong[0]}")
        pairs = zip(proposals, outcomes, strict=True)
        proposals = [proposal for proposal, each in pairs if each[run].status == "match"]
    outcomes = evaluator.outcomes([each.model for each in proposals], plan.runs, lambda _: None)
    pairs = zip(proposals, outcomes, strict=True)
    return [MeasuredDesign(0, *pair, plan.weights, frozenset()) for pair in pairs]


def fastest(plan, designs):
    """Of those that are as fast, the smallest."""
    front = front_of(designs, plan.aims)
    return min(front, key=lambda each: (each.figures[CYCLES], each.figures[AREA]), default=None)


def described(design):
    figures = design.figures
    return f"{figures[CYCLES]:,.0f} cycles, {figures[AREA]:,.0f} gates ({outline(design.model)})"


def uniform_array(start, choice, rows, cols, size):
    """Every PE has the same whole classes, but for memory, which may be on the left alone."""
    lanes = start.lanes if choice["classes"] & set(PACKED_CLASSES) else []
    ops = {}
    for name in (*CLASSES, *(PACKED_CLASSES if lanes else ())):
        entry = start.ops.get(name)
        place = choice["memory_at"] if name == "memory" else "all"
        place = place if name in choice["classes"] else "none"
        ops[name] = (entry.model_dump(exclude_none=True) if entry else {}) | {"at": place}
    memory = start.memory.model_dump() | {"size": size, "banks": choice["banks"]}
    keys = {key: value for key, value in choice.items() if key in Model.model_fields}
    keys |= {"rows": rows, "cols": cols, "lanes": lanes, "memory": memory, "ops": ops, "kinds": {}}
    model = edited(start, keys)
    return model and DesignProposal(model, "the grid", choice)


def largest_arrays(result, choice):
    """Those within the limit that cannot have one more row or column, nor more memory."""
    limit = result.plan.aims.limits[AREA]
    fitting = {}
    for rows, cols in SHAPES:
        for size in MEMORY_SIZES:
            array = uniform_array(result.start.model, choice, rows, cols, size)
            if array is None or sum(array.area(0).values()) > limit:
                break
            fitting[rows, cols, size] = array
    return [
        array
        for place, array in fitting.items()
        if not any(other != place and all(map(operator.ge, other, place)) for other in fitting)
    ]


def grid_choices(result):
    """A class that the start's graphs do not use is dropped. Wide products and lanes may be."""
    start = result.start
    used = set(map(class_of, start.needed_ops))
    optional = [{"wide_mul"}, set(PACKED_CLASSES)]
    drops = itertools.product(*([set(), each] for each in optional if each & used))
    keys = ("registers", "contexts", "topology", "initial_values")
    own = {key: getattr(start.model, key) for key in keys}
    own |= {"memory_at": "left", "banks": start.model.memory.banks}
    lean = own | LEAN | {"initial_values": result.best.model.initial_values}
    for dropped, width, others in itertools.product(drops, WIDTHS, (own, lean)):
        classes = (used | {"int", "memory"}).difference(*dropped)
        yield others | {"classes": classes, "width": width}


def against_grid(result, evaluator):
    plan = result.plan
    arrays = [array for each in grid_choices(result) for array in largest_arrays(result, each)]
    uniform = fastest(plan, run_designs(plan, evaluator, arrays))
    if uniform is None:
        print(f"grid: none of {len(arrays)} uniform arrays runs every kernel")
        return
    compare_with_uniform(result, uniform, f"grid of {len(arrays)} arrays")
    count = len(arrays)
    for key in ("classes", *TUNING):
        choice = uniform.proposal.parameters
        values = TUNING.get(key) or [choice["classes"] ^ {name} for name in TUNED_CLASSES]
        others = [choice | {key: value} for value in values if value != choice[key]]
        arrays = [array for each in others for array in largest_arrays(result, each)]
        uniform = fastest(plan, [uniform, *run_designs(plan, evaluator, arrays)])
        count += len(arrays)
    arrays = with_less_memory(result, uniform)
    uniform = fastest(plan, [uniform, *run_designs(plan, evaluator, arrays)])
    compare_with_uniform(result, uniform, f"tuned, {count + len(arrays)} in all")


def with_less_memory(result, uniform):
    """Memory that only fills the limit would flatter the designs that are as fast in less area."""
    model = uniform.model
    shape = uniform.proposal.parameters, model.rows, model.cols
    sizes = [size for size in MEMORY_SIZES if size < model.memory.size]
    return [uniform_array(result.start.model, *shape, size) for size in sizes]


def compare_with_uniform(result, uniform, title):
    model = uniform.model
    choice = dict(uniform.proposal.parameters, size=model.memory.size)
    choice["classes"] = "+".join(sorted(choice["classes"]))
    print(f"{title}: the best has {described(uniform)}")
    print("  " + " ".join(f"{key}={value}" for key, value in choice.items()))
    print(f"  cycles {result.best.figures[CYCLES] / uniform.figures[CYCLES]:.3f}x its (aim 0.8)")
    print(f"  summed over the kernels, {summed(result.best) / summed(uniform):.3f}x")
    loading = (f"{loading_share(design):.1%}" for design in (result.best, uniform))
    print("  loading configurations takes {} of the best's cycles, and {} of its".format(*loading))
    as_fast = [d for d in result.front if d.figures[CYCLES] <= uniform.figures[CYCLES]]
    if smallest := min(as_fast, key=lambda design: design.figures[AREA], default=None):
        share = smallest.figures[AREA] / uniform.figures[AREA]
        print(f"  as fast in {share:.3f}x its area (aim 0.7): {described(smallest)}", flush=True)
    else:
        print("  no design of the front is as fast", flush=True)


def summed(design):
    return sum(outcome.figure(CYCLES) for outcome in design.outcomes.values())


def loading_share(design):
    """A context loads in the same time on any array, which favours one with more PEs."""
    shares = (
        sum(loop.ii * loop.loads for loop in demand.loops) / design.outcomes[run].figure(CYCLES)
        for run, demand in design.demands.items()
    )
    return design.model.costs.configure_per_context * fmean(shares)


def random_search(result, evaluator, seed):
    """It gets the same first round, and the space that was learnt from it.

    It is also told the best design's width, and draws only designs that about fill the limit.
    """
    plan = result.plan
    limit = plan.aims.limits[AREA]
    search, space = new_search(plan, evaluator)
    search.begin()
    space.learn(search.designs)
    width = {"width": result.best.model.width} if "width" in space.values else {}
    draw = random.Random(seed)
    drawn = {}
    for _ in range(MOST_DRAWS):
        if len(search.designs) + len(drawn) == plan.designs:
            break
        parameters = {name: draw.choice(values) for name, values in space.values.items()} | width
        sketch = space.sketch(parameters)
        fits = sketch and LEAST_FILL * limit <= sketch.area <= limit
        if fits and (design := space.design(parameters)):
            drawn[design.key] = design
    else:
        print(f"random: NOT FAIR: only {len(drawn)} designs of {MOST_DRAWS:,} draws fit")
    return [*search.designs, *run_designs(plan, evaluator, list(drawn.values()))]


def against_random(result, evaluator, seeds):
    def cycles(designs):
        best = fastest(result.plan, designs)
        return best.figures[CYCLES] if best else float("inf")

    wins = 0
    for seed in range(seeds):
        search = result
        if seed != result.plan.seed:
            search, _ = new_search(replace(result.plan, seed=seed), evaluator)
            search.run()
        ours = cycles(search.designs)
        theirs = cycles(random_search(result, evaluator, seed))
        wins += ours < theirs
        print(f"random: seed {seed}: {ours:,.0f} cycles against {theirs:,.0f}", flush=True)
    print(f"random: beaten on {wins} seeds of {seeds}")


def against_hardware(result, out):
    """Yosys sees neither the memories nor floating-point units."""
    best = result.best
    fabric = best.proposal.fabric
    parts = estimate_area(fabric, best.model.area.model_copy(update={"float": 0}))
    logic = parts["units"] + parts["registers"] + parts["multiplexers"]
    gates = yosys_gates(array_files(fabric, {}), TOP)
    print(f"Yosys: {gates:,.0f} gates, estimated {logic:,.0f}: {logic / gates - 1:+.1%} (aim 15%)")
    print(f"Yosys: it did not see {1 - logic / best.figures[AREA]:.0%} of the estimated area")
    settings = [f"--set={k}={v}" for k, v in result.plan.fixed.items() if not k.startswith("model")]
    for run in result.plan.runs:
        folder = out / "rtl" / Path(run).stem
        config = result.plan.path.parent / run
        rtl = [sys.executable, "-m", "cgra", "rtl", config, "--model", out / "best.yaml", *settings]
        for command in ([*rtl, "--out", folder], ["make", "-s", "-C", folder]):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                break
        said = (done.stdout + done.stderr).strip().splitlines()[-1]
        print(f"Verilog: {run}: {'FAILED: ' if done.returncode else ''}{said}", flush=True)


def timed_search(file, out, workers):
    start = time.monotonic()
    cpu_start = sum(os.times()[:4])
    with peak_memory() as peak:
        result = cgra.run_explore(file, out, workers=workers)
    took = f"{time.monotonic() - start:.0f} s, {sum(os.times()[:4]) - cpu_start:.0f} CPU s"
    took += f" and {peak[0] / 2**30:.2f} GiB"
    print(f"{file}: {len(result.designs)} designs in {took}; {result.reused} points reused")
    if result.exit_code:
        sys.exit("; ".join(result.mismatches) or result.shortfall)
    print(f"search: the best has {described(result.best)}", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    for file in arguments.files:
        out = arguments.out / file.stem
        result = timed_search(file, out, arguments.workers)
        store = Store.create(out / "points")
        # One cluster serves all the opponents, so that its workers stay warm.
        with DesignEvaluator(result.plan, store, None, arguments.workers, True) as evaluator:
            if "grid" in arguments.parts:
                against_grid(result, evaluator)
            if "random" in arguments.parts:
                against_random(result, evaluator, arguments.seeds)
        if "hardware" in arguments.parts:
            against_hardware(result, out)


if __name__ == "__main__":
    main()
